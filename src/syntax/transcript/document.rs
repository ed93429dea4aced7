//! A file as clean lines, split into one section per command.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};

use super::banner::Banner;
use super::line::{Cursor, Line};
use super::prompt::{self, Prompt, Shell};
use super::syslog;
use crate::base::error::{Error, Result};
use crate::base::{Order, Origin, Text};

pub const MAX_LINE_BYTES: usize = 64 * 1024;
/// Bounds the memory that a file of very short lines takes.
const MAX_LINES: usize = 3_000_000;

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
    is_whole: bool,
    has_log_messages: bool,
    /// The last prompt that names a host, with its text. A session repeats it before every command.
    last_prompt: Option<(&'a str, Prompt)>,
    /// The first line that is beyond a limit, and the limit.
    excess: Option<(u32, &'static str)>,
    conflict_marker: Option<u32>,
    /// The banner that is being passed over, and in the end one that was never closed.
    banner: Option<Banner>,
    /// The devices whose collected output has a header and no last line.
    cut_captures: Vec<Text>,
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
            is_whole: true,
            has_log_messages: false,
            last_prompt: None,
            excess: None,
            conflict_marker: None,
            banner: None,
            cut_captures: Vec::new(),
        };
        document.split();
        document
    }

    /// Lines that were cut out of a file, with the number that each has there.
    pub fn excerpt(path: Text, text: &'a str, numbers: &[u32]) -> Self {
        let mut document = Self { is_whole: false, ..Self::new(path, text) };
        document.renumber(numbers);
        document
    }

    fn split(&mut self) {
        let (text, mut cursor) = (self.text, Cursor::default());
        let mut marks = prompt::Marks::new(text);
        while let Some(raw) = cursor.next_line(text) {
            self.push(cursor.number, raw, marks.pass(cursor.start - 1));
            if self.banner.is_none() && self.sections.last().is_some_and(|(_, body)| !body.is_empty()) {
                cursor.take_plain_lines(text, marks.next().min(cursor.start + MAX_LINE_BYTES), &mut self.lines);
                self.close_body();
            }
            if self.lines.len() + self.sections.len() > MAX_LINES {
                self.excess.get_or_insert((cursor.number, "the file has more than the limit of 3 million lines"));
                break;
            }
        }
    }

    fn close_body(&mut self) {
        if let Some((_, body)) = self.sections.last_mut() {
            body.end = self.lines.len();
        }
    }

    /// Lines that `numbers` does not reach keep their count.
    fn renumber(&mut self, numbers: &[u32]) {
        let prompts = self.sections.iter_mut().filter_map(|(prompt, _)| prompt.as_mut().map(|(_, line)| line));
        let lines = self.lines.iter_mut().chain(prompts).map(|line| &mut line.number);
        let marked = self.excess.iter_mut().map(|(line, _)| line).chain(&mut self.conflict_marker);
        for number in lines.chain(marked).chain(self.banner.iter_mut().map(|banner| &mut banner.line)) {
            *number = numbers.get(*number as usize - 1).copied().unwrap_or(*number);
        }
    }

    fn push(&mut self, number: u32, raw: &'a str, may_be_prompt: bool) {
        let line @ Line { text, .. } = Line::new(number, raw);
        if text.is_empty() {
            return;
        }
        if line.indent < 2 && syslog::is_message(raw) {
            self.has_log_messages = true;
            return;
        }
        if raw.len() > MAX_LINE_BYTES {
            // Compact JSON is one line of any length, which its readers take from `text`.
            if !text.starts_with(['{', '[']) {
                self.excess.get_or_insert((number, "the line is longer than the limit of 64 KiB"));
            }
            return;
        }
        if is_conflict_marker(raw) {
            self.conflict_marker.get_or_insert(number);
        }
        if let Some(banner) = self.banner {
            self.banner = Some(banner).filter(|banner| !banner.ends_at(text));
            return;
        }
        let next = self.lines.len();
        if text.starts_with("```") || text == "~~~" {
            self.sections.push((None, next..next));
        } else if may_be_prompt && let Some((prompt, command)) = self.split_prompt(text) {
            if text.starts_with(prompt::CAPTURE_HEADER) {
                self.cut_captures.push(prompt.device.unwrap_or_default());
            } else if text == prompt::CAPTURE_END {
                self.cut_captures.pop();
            }
            self.banner = Banner::opened_by(command, number).filter(|_| prompt.shell == Shell::Cli);
            self.sections.push((Some((prompt, Line { text: command, ..line })), next..next));
        } else {
            if self.sections.last().is_some_and(|(_, body)| body.start == next) && self.follows_false_prompt(&line) {
                self.sections.pop();
            }
            self.banner = Banner::opened_by(text, number);
            self.lines.push(line);
            self.close_body();
        }
    }

    fn split_prompt(&mut self, text: &'a str) -> Option<(Prompt, &'a str)> {
        if let Some((start, prompt)) = self.last_prompt
            && let Some(command) = text.strip_prefix(start)
        {
            return Some((prompt, prompt::typed(command)));
        }
        let (prompt, command) = prompt::split(text)?;
        if prompt.shell == Shell::Posix && prompt.device.is_some() && !command.is_empty() {
            self.last_prompt = text.strip_suffix(command).map(|start| (start, prompt));
        }
        Some((prompt, command))
    }

    /// `text` without the log messages that a console printed into it, if there are any. No line is one of them.
    pub fn text_without_log_messages(&self) -> Option<String> {
        self.has_log_messages.then(|| syslog::remove(self.text))
    }

    /// Nothing is printed after an empty command, so a lone `word#` with text on both sides may be a heading. It is
    /// taken for one in the middle of a block, and where it has no number in it as most devices' names do.
    fn follows_false_prompt(&self, line: &Line<'_>) -> bool {
        let [.., (earlier, _), (Some((prompt, command)), _)] = &self.sections[..] else { return false };
        let is_new_word = prompt.device.is_some_and(|name| !name.contains(|digit: char| digit.is_ascii_digit()))
            && earlier.is_none_or(|(earlier, _)| earlier.device != prompt.device);
        prompt.shell == Shell::Cli
            && command.text.is_empty()
            && (earlier.is_some() || !self.lines.is_empty())
            && (is_new_word || earlier.is_none() && line.indent > command.indent)
    }

    /// The same file, less the lines and prompts with these numbers. `text` stays whole.
    pub fn without(&self, numbers: &[RangeInclusive<u32>]) -> Self {
        let mut numbers = numbers.to_vec();
        numbers.order_by_key(|range| *range.start());
        let mut ranges = numbers.iter().peekable();
        // Lines come in order, so a range that ends before one of them is finished with.
        let mut is_kept = |line: &Line<'_>| {
            while ranges.next_if(|range| *range.end() < line.number).is_some() {}
            !ranges.peek().is_some_and(|range| range.contains(&line.number))
        };
        let mut rest =
            Self { lines: Vec::new(), sections: Vec::new(), cut_captures: Vec::new(), is_whole: false, ..*self };
        for (prompt, body) in &self.sections {
            let prompt = prompt.filter(|(_, line)| is_kept(line));
            let start = rest.lines.len();
            rest.lines.extend(self.lines[body.clone()].iter().filter(|line| is_kept(line)));
            rest.sections.push((prompt, start..rest.lines.len()));
        }
        rest
    }

    /// Every line that is neither blank, nor a prompt, nor a code fence, nor the text of a banner.
    pub fn lines(&self) -> &[Line<'a>] {
        &self.lines
    }

    pub fn sections(&self) -> impl Iterator<Item = Section<'_>> {
        self.sections.iter().map(|(prompt, body)| Section { prompt: *prompt, body: &self.lines[body.clone()] })
    }

    /// What was typed at each prompt.
    pub fn commands(&self) -> impl Iterator<Item = &Line<'a>> {
        self.sections.iter().filter_map(|(prompt, _)| prompt.as_ref().map(|(_, line)| line))
    }

    /// A command and its output as they stand in the file. `None` once lines have been taken out.
    pub fn text_of(&self, section: Section<'_>) -> Option<&'a str> {
        let (_, command) = section.prompt.as_ref().filter(|_| self.is_whole)?;
        let last = section.body.last().unwrap_or(command);
        let offset = |part: &str| part.as_ptr().addr().checked_sub(self.text.as_ptr().addr());
        self.text.get(offset(command.text)?..offset(last.text)? + last.text.len())
    }

    /// Whether this line opens a banner that hides the rest of the file.
    pub fn is_unclosed_banner(&self, line: &Line<'_>) -> bool {
        self.banner.is_some_and(|banner| banner.line == line.number)
    }

    /// Whether a collector started on this device and did not finish.
    pub fn is_cut_short(&self, device: Option<Text>) -> bool {
        self.cut_captures.contains(&device.unwrap_or_default())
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
        self.excess.map_or(Ok(()), |(line, limit)| Err(Error::on_line(self.path, line, limit)))
    }
}

/// A script's `>>>>>>> heading <<<<<<<` is none.
fn is_conflict_marker(line: &str) -> bool {
    let label = line.strip_prefix("<<<<<<<").or_else(|| line.strip_prefix(">>>>>>>"));
    label.is_some_and(|label| label.is_empty() || label.starts_with(' ') && !label.trim_end().ends_with(['<', '>']))
}
