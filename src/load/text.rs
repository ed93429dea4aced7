//! A file as clean text.

use std::borrow::Cow;

use crate::base::error::{Error, Result};
use crate::config::Config;
use crate::input::{Source, decode, is_binary};
use crate::syntax::transcript::{Document, clean_keeping_typography, first_edited_line, has_typography};

pub struct CleanText<'a> {
    pub text: Cow<'a, str>,
    /// The text before cleaning, if that may have respelt its quotes or dashes.
    typeset: Option<Cow<'a, str>>,
    edited_line: Option<u32>,
}

impl<'a> CleanText<'a> {
    /// `None` for binary data.
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        if is_binary(bytes) {
            return None;
        }
        let decoded = decode(bytes);
        Some(match Document::clean(Cow::Borrowed(&decoded)) {
            Cow::Owned(cleaned) => Self {
                text: cleaned.into(),
                edited_line: first_edited_line(&decoded),
                typeset: has_typography(&decoded).then_some(decoded),
            },
            Cow::Borrowed(_) => Self { text: decoded, typeset: None, edited_line: None },
        })
    }

    pub fn keeping_typography(&self) -> Cow<'_, str> {
        self.typeset.as_deref().map_or(Cow::Borrowed(&self.text), |text| clean_keeping_typography(text.into()))
    }

    /// Refuses a document whose text is uncertain or beyond a limit.
    pub fn check(&self, document: &Document<'_>) -> Result<()> {
        if let Some(line) = self.edited_line {
            let error =
                Error::on_line(document.path, line, "the line was edited with cursor keys, so its text is uncertain");
            return Err(error.with_help("retype the line, or save the output of `rocelint collect`'s commands"));
        }
        document.check_limits()
    }
}

/// Reads a file that must be text that can be read with confidence, within the limits.
pub fn read_document<T>(source: &Source, read: impl FnOnce(&Document<'_>) -> Result<T>) -> Result<T> {
    let bytes = source.read_whole()?;
    let clean = CleanText::new(&bytes).ok_or_else(|| Error::in_file(source.path, "is not text"))?;
    let document = Document::new(source.path, &clean.text);
    clean.check(&document)?;
    read(&document)
}

pub fn read_config(source: &Source) -> Result<Config> {
    let folder = source.location.parent().unwrap_or(&source.location);
    read_document(source, |document| Config::parse(source.path, folder, document.text))
}
