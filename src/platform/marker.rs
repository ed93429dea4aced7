//! The signs by which text is known to be a platform's.

use crate::syntax::transcript::{Document, Line, Shell};

/// How surely a marker shows its platform, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    #[default]
    None,
    /// The text is worth reading, and the platform's reader decides.
    Hint,
    /// A command that someone used to this platform may type into another.
    Habit,
    /// Syntax that only this platform and its imitators have.
    Family,
    /// Syntax that only this platform has.
    Syntax,
    /// What the device or a backup tool writes about it.
    Header,
}

/// A closer look at a line that starts as a marker does. It is given the next line too.
pub type Test = fn(&Line<'_>, Option<&Line<'_>>) -> bool;

#[derive(Clone, Copy)]
pub enum Sign {
    /// A line starts so. It has at least three bytes.
    Line {
        start: &'static str,
        is_any_case: bool,
        test: Option<Test>,
    },
    Prompt(Shell),
    /// A command at any prompt starts so, with or without `sudo`.
    Typed(&'static str),
    /// Anywhere in the file.
    Text(&'static str),
    /// Anywhere in the file, with one of these after it. One search serves them all.
    Stem(&'static str, &'static [&'static str]),
    /// In the file's first 4 KiB.
    Head(&'static str),
    Extension(&'static str),
}

#[derive(Clone, Copy)]
pub struct Marker {
    pub sign: Sign,
    pub strength: Strength,
    /// Borrowed from the platform that this one imitates, so it counts only beside a marker that is not.
    pub is_borrowed: bool,
}

impl Strength {
    /// A line that starts with exactly this text.
    pub const fn line(self, start: &'static str) -> Marker {
        self.sign(Sign::Line { start, is_any_case: false, test: None })
    }

    /// A line that starts with this text in any case, as typed commands may.
    pub const fn command(self, start: &'static str) -> Marker {
        self.sign(Sign::Line { start, is_any_case: true, test: None })
    }

    pub const fn sign(self, sign: Sign) -> Marker {
        Marker { sign, strength: self, is_borrowed: false }
    }
}

impl Marker {
    pub const fn when(mut self, closer_look: Test) -> Self {
        if let Sign::Line { test, .. } = &mut self.sign {
            *test = Some(closer_look);
        }
        self
    }

    pub const fn borrowed(self) -> Self {
        Self { is_borrowed: true, ..self }
    }

    pub fn is_on_line(&self, line: &Line<'_>, next: Option<&Line<'_>>) -> bool {
        let Sign::Line { start, is_any_case, test } = self.sign else { return false };
        let is_start =
            |own: &[u8]| own == start.as_bytes() || is_any_case && own.eq_ignore_ascii_case(start.as_bytes());
        line.text.as_bytes().get(..start.len()).is_some_and(is_start) && test.is_none_or(|test| test(line, next))
    }

    /// What a search of the whole file looks for. A single byte is found faster alone.
    pub fn rare_words(&self) -> Vec<String> {
        match self.sign {
            Sign::Text(text) | Sign::Head(text) if text.len() > 1 => vec![text.to_owned()],
            Sign::Stem(stem, endings) => endings.iter().map(|ending| format!("{stem}{ending}")).collect(),
            _ => Vec::new(),
        }
    }

    /// False for the signs of a line or a prompt.
    pub fn is_in_file(&self, document: &Document<'_>, has_rare_word: bool) -> bool {
        const HEAD_BYTES: usize = 4096;
        let bytes = document.text.as_bytes();
        let holds = |bytes: &[u8], text: &str| memchr::memmem::find(bytes, text.as_bytes()).is_some();
        match self.sign {
            Sign::Typed(start) => document.commands().any(|line| {
                let command = line.text.strip_prefix("sudo ").unwrap_or(line.text);
                command.as_bytes().first() == start.as_bytes().first() && command.starts_with(start)
            }),
            Sign::Text(text) | Sign::Head(text) | Sign::Stem(text, _) if text.len() > 1 && !has_rare_word => false,
            Sign::Text(text) => holds(bytes, text),
            Sign::Stem(stem, endings) => memchr::memmem::find_iter(bytes, stem)
                .any(|start| endings.iter().any(|ending| bytes[start + stem.len()..].starts_with(ending.as_bytes()))),
            Sign::Head(text) => holds(bytes.get(..HEAD_BYTES).unwrap_or(bytes), text),
            Sign::Extension(extension) => document.path.ends_with(extension),
            Sign::Line { .. } | Sign::Prompt(_) => false,
        }
    }
}
