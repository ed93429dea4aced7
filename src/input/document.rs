//! A file as clean lines, split into one section per command.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};

use super::prompt::{self, Prompt};
use crate::error::{Error, Result};
use crate::model::{Origin, Text};

const MAX_LINE_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    /// Counts from 1.
    pub number: u32,
    pub indent: u32,
    /// Without white space at either end, and never empty except as a command.
    pub text: &'a str,
}

impl<'a> Line<'a> {
    pub fn first_word(&self) -> &'a str {
        let end = self.text.bytes().position(|byte| byte == b' ' || byte == b'\t');
        &self.text[..end.unwrap_or(self.text.len())]
    }
}

/// A prompt, and what was typed at it.
type Command<'a> = (Prompt, Line<'a>);

/// A prompt with its command and output, or the text between prompts and code fences.
#[derive(Clone, Copy, Debug)]
pub struct Section<'a> {
    pub prompt: Option<Command<'a>>,
    pub body: &'a [Line<'a>],
}

pub struct Document<'a> {
    pub path: Text,
    pub text: &'a str,
    lines: Vec<Line<'a>>,
    sections: Vec<(Option<Command<'a>>, Range<usize>)>,
    overlong_line: Option<u32>,
    conflict_marker: Option<u32>,
}

impl<'a> Document<'a> {
    /// The text to give to [`Document::new`].
    pub fn clean(text: Cow<'_, str>) -> Cow<'_, str> {
        super::clean::clean(text)
    }

    pub fn new(path: Text, text: &'a str) -> Self {
        let mut document = Self {
            path,
            text,
            lines: Vec::with_capacity(text.len() / 24),
            sections: vec![(None, 0..0)],
            overlong_line: None,
            conflict_marker: None,
        };
        let mut start = 0;
        for (end, number) in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]).zip(1..) {
            document.push(number, &text[start..end]);
            start = end + 1;
        }
        document
    }

    fn push(&mut self, number: u32, raw: &'a str) {
        let unindented = raw.trim_ascii_start();
        let text = unindented.trim_ascii_end();
        if text.is_empty() {
            return;
        }
        if raw.len() > MAX_LINE_BYTES {
            self.overlong_line.get_or_insert(number);
            return;
        }
        if raw.starts_with("<<<<<<< ") || raw.starts_with(">>>>>>> ") || matches!(raw, "<<<<<<<" | ">>>>>>>") {
            self.conflict_marker.get_or_insert(number);
        }
        let line = Line { number, indent: (raw.len() - unindented.len()) as u32, text };
        let next = self.lines.len();
        if text.starts_with("```") || text == "~~~" {
            self.sections.push((None, next..next));
        } else if let Some((prompt, command)) = prompt::split(text) {
            self.sections.push((Some((prompt, Line { text: command, ..line })), next..next));
        } else if let Some((_, body)) = self.sections.last_mut() {
            self.lines.push(line);
            body.end = next + 1;
        }
    }

    /// The same file, less the lines and prompts with these numbers. `text` stays whole.
    pub fn without(&self, numbers: &[RangeInclusive<u32>]) -> Self {
        let mut numbers = numbers.to_vec();
        numbers.sort_by_key(|range| *range.start());
        let mut ranges = numbers.iter().peekable();
        // Lines come in order, so a range that ends before one of them is finished with.
        let mut is_kept = |line: &Line<'_>| {
            while ranges.next_if(|range| *range.end() < line.number).is_some() {}
            !ranges.peek().is_some_and(|range| range.contains(&line.number))
        };
        let mut rest = Self { lines: Vec::new(), sections: Vec::new(), ..*self };
        for (prompt, body) in &self.sections {
            let prompt = prompt.filter(|(_, line)| is_kept(line));
            let start = rest.lines.len();
            rest.lines.extend(self.lines[body.clone()].iter().filter(|line| is_kept(line)));
            rest.sections.push((prompt, start..rest.lines.len()));
        }
        rest
    }

    /// Every line that is neither blank, nor a prompt, nor a code fence.
    pub fn lines(&self) -> &[Line<'a>] {
        &self.lines
    }

    pub fn sections(&self) -> impl Iterator<Item = Section<'_>> {
        self.sections.iter().map(|(prompt, body)| Section { prompt: *prompt, body: &self.lines[body.clone()] })
    }

    /// Cites a line, of which `understood` may be shown.
    pub fn origin(&self, line: &Line<'_>, understood: &str) -> Origin {
        Origin::new(self.path, line.number, Text::new(understood))
    }

    pub fn file_name(&self) -> &'static str {
        self.path.as_str().rsplit('/').next().unwrap_or_default()
    }

    /// Refuses a recognised file that cannot be read with confidence.
    pub fn check_limits(&self) -> Result<()> {
        if let Some(line) = self.conflict_marker {
            let error = Error::on_line(self.path, line, "merge-conflict marker: the file holds two versions at once");
            return Err(error.with_help("finish the merge, then run rocelint again"));
        }
        match self.overlong_line {
            Some(line) => Err(Error::on_line(self.path, line, "the line is longer than the limit of 64 KiB")),
            None => Ok(()),
        }
    }
}
