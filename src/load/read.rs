//! Reads files into fragments, in parallel and within the limits.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::text::CleanText;
use super::{Inputs, SHARE, unread};
use crate::base::error::Result;
use crate::config::Config;
use crate::input::{DETECTION_BYTES, MAX_FILE_BYTES, Skipped, Source, decode, display_path, file_type};
use crate::model::{Text, text};
use crate::platform::intent::{self, IntentFile};
use crate::platform::{self, Contents, FragmentKind};
use crate::syntax::transcript::{Document, MAX_LINE_BYTES};

#[derive(Clone)]
pub struct ParsedFile {
    pub path: Text,
    /// The path of `location`. It differs only for a file of `--base-dir`, whose profiles must find the files beside it.
    pub own_path: Text,
    pub location: PathBuf,
    pub requested: bool,
    pub contents: Contents,
    /// Both sides of a change have it, and it differs. Of several copies, both sides then use this one.
    pub is_edited: bool,
    /// Its text, if it sets RoCE in a form that cannot be read.
    pub unread: Option<Arc<str>>,
    /// What it may add to a profile, which only the site's other files can tell.
    pub intent: Option<IntentFile>,
}

impl ParsedFile {
    fn new(source: &Source, contents: Contents, unread: Option<Arc<str>>) -> Self {
        let (path, location, requested) = (source.path, source.location.clone(), source.requested);
        Self { path, own_path: path, location, requested, contents, is_edited: false, unread, intent: None }
    }

    /// A file of a type that is no input.
    fn other(source: &Source, kind: &'static str) -> Self {
        Self::new(source, Contents { lookalike: Some(kind), ..Contents::default() }, None)
    }

    /// Whether it describes a device or cabling, if only of a platform that is not supported.
    pub fn is_input(&self) -> bool {
        self.contents.is_recognised() || self.contents.unsupported.is_some()
    }

    /// Whether it bears on a report even if no profile draws on it.
    pub fn matters_alone(&self) -> bool {
        self.is_input() || self.unread.is_some()
    }

    fn is_of_interest(&self) -> bool {
        self.matters_alone() || self.intent.is_some()
    }

    pub fn name(&self) -> &'static str {
        file_name(self.path)
    }

    pub fn folder(&self) -> &Path {
        self.location.parent().unwrap_or(&self.location)
    }
}

fn file_name(path: Text) -> &'static str {
    path.as_str().rsplit('/').next().unwrap_or_default()
}

/// For the earlier side of a change, where a file that would be refused is merely left out.
pub fn parse_leniently(sources: &[Source], inputs: &Inputs) -> Vec<ParsedFile> {
    sources.par_iter().filter_map(|source| read_file(source, inputs).ok()).filter(ParsedFile::is_of_interest).collect()
}

/// Whether a file can be read, and holds nothing that could bear on a report.
pub fn is_inert(source: &Source, inputs: &Inputs) -> bool {
    read_file(source, inputs).is_ok_and(|file| !file.is_of_interest())
}

/// The files that hold something, in the order of their paths. Those that are not read are added to `skipped`.
pub fn read_all(inputs: &mut Inputs) -> Result<Vec<ParsedFile>> {
    let results: Vec<Result<ParsedFile>> =
        inputs.sources.par_iter().with_max_len(SHARE).map(|source| read_file(source, inputs)).collect();
    let mut files = Vec::new();
    for file in results {
        let file = file?;
        let reason = match &file.contents {
            Contents { unsupported: Some((platform, _)), .. } => {
                Some(text!("a {platform} config, which is not supported"))
            }
            Contents { lookalike: Some(kind), .. } => Some(Text::new(kind)),
            contents => (!contents.is_recognised()).then(|| "no switch config or host output recognised".into()),
        };
        inputs.skipped.extend(reason.map(|reason| Skipped { path: file.path, reason }));
        files.extend(Some(file).filter(ParsedFile::is_of_interest));
    }
    Ok(files)
}

fn read_file(source: &Source, inputs: &Inputs) -> Result<ParsedFile> {
    let start = source.read(if is_stream(source) { MAX_FILE_BYTES + 1 } else { DETECTION_BYTES + 1 })?;
    let name = file_name(source.path);
    if file_type::is_environment(name) {
        return Ok(read_environment(source, &decode(&start)));
    }
    if let Some(kind) = file_type::by_start(&start).filter(|kind| !source.requested || *kind == file_type::ARCHIVE) {
        return Ok(ParsedFile::other(source, kind));
    }
    let moved = source.stored_at.as_ref().map(|_| display_path(&source.location, &inputs.working_directory));
    let own_path = moved.unwrap_or(source.path);
    let is_whole = start.len() <= DETECTION_BYTES;
    let sample = CleanText::new(&start[..start.len().min(DETECTION_BYTES)]);
    let intent = match &sample {
        Some(whole) if is_whole => read_intent(own_path, whole)?,
        Some(_) => read_long_intent(source, own_path, &start)?,
        None => None,
    };
    let file = if intent.as_ref().is_some_and(IntentFile::is_exclusive) {
        let unread = unread::text_if_roce(name, &decode(&start), &Contents::default());
        ParsedFile { unread, ..ParsedFile::other(source, "sets up no RoCE host") }
    } else if !source.requested && file_type::is_template(&source.location, &start) {
        let unread = unread::text_if_roce(name, &decode(&start), &Contents::default());
        ParsedFile { unread, ..ParsedFile::other(source, file_type::TEMPLATE) }
    } else {
        let config = inputs.config(&source.location);
        match parse(source, sample, config, is_whole) {
            file if is_whole => file?,
            Ok(sample) if !sample.contents.is_recognised() => sample,
            // A fault in the sample may be no more than the cut, so the whole file decides.
            _ => parse(source, CleanText::new(&whole_file(source, &start)?), config, true)?,
        }
    };
    Ok(ParsedFile { own_path, intent, ..file })
}

fn is_stream(source: &Source) -> bool {
    source.content.is_none() && source.requested && !source.location.is_file()
}

/// A stream can be read only once, so `start` is all of it.
fn whole_file<'a>(source: &'a Source, start: &'a [u8]) -> Result<Cow<'a, [u8]>> {
    if is_stream(source) { source.within_limit(start.into()) } else { source.read_whole() }
}

fn read_intent(path: Text, clean: &CleanText<'_>) -> Result<Option<IntentFile>> {
    let typeset = clean.keeping_typography();
    match intent::recognise(path, &typeset)? {
        // A script may have been pasted from a terminal or a document, like any other command.
        Some(IntentFile::Shell(_)) if typeset != clean.text => intent::recognise(path, &clean.text),
        other => Ok(other),
    }
}

/// Of the files that are longer than a sample, only rendered resources and inventories can be part of a profile.
fn read_long_intent(source: &Source, path: Text, start: &[u8]) -> Result<Option<IntentFile>> {
    let is_inventory =
        ["inventor", "_vars/"].iter().any(|word| path.contains(word)) || file_name(path).starts_with("hosts");
    if !is_inventory && memchr::memmem::find(start, b"apiVersion").is_none() {
        return Ok(None);
    }
    let whole = if is_stream(source) { start.into() } else { source.read(MAX_FILE_BYTES + 1)? };
    let clean = (whole.len() <= MAX_FILE_BYTES).then(|| CleanText::new(&whole)).flatten();
    clean.map_or(Ok(None), |clean| read_intent(path, &clean))
}

/// Such a file is full of secrets, so no parser sees any line but a job's variables.
fn read_environment(source: &Source, text: &str) -> ParsedFile {
    let sets_job = |line: &&str| {
        let assignment = line.trim_start().trim_start_matches("export ").trim_start();
        ["NCCL_", "UCX_", "NVSHMEM_", "MORI_"].iter().any(|prefix| assignment.starts_with(prefix))
    };
    let lines: Vec<&str> = text.lines().map(|line| Some(line).filter(sets_job).unwrap_or_default()).collect();
    let mut contents = platform::read(&Document::new(source.path, &lines.join("\n")), &|_| None).unwrap_or_default();
    contents.fragments.retain(|fragment| fragment.kind == FragmentKind::Jobs);
    ParsedFile::new(source, contents, None)
}

fn parse(source: &Source, clean: Option<CleanText<'_>>, config: &Config, is_whole: bool) -> Result<ParsedFile> {
    let Some(clean) = clean else { return Ok(ParsedFile::other(source, "not text")) };
    // A sample ends in the middle of a line, which is kept only if it is long enough to be minified JSON.
    let cut = clean.text.rsplit_once('\n').filter(|(_, last)| !is_whole && last.len() <= MAX_LINE_BYTES);
    let text = cut.map_or(&*clean.text, |(lines, _)| lines);
    let document = Document::new(source.path, text);
    let contents = platform::read(&document, &|device| config.entries_for(device).find_map(|entry| entry.platform));
    if contents.as_ref().map_or(true, Contents::is_recognised) {
        clean.check(&document)?;
    }
    let contents = contents?;
    let without_logs =
        (!contents.is_recognised() || contents.unsupported.is_some()).then(|| document.text_without_log_messages());
    let unread =
        unread::text_if_roce(file_name(source.path), without_logs.flatten().as_deref().unwrap_or(text), &contents);
    Ok(ParsedFile::new(source, contents, unread))
}
