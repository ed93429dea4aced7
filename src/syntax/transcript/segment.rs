//! Cuts a file into pieces that are each about one device at most.

use super::{Document, Line, Prompt, Shell};
use crate::base::Text;

/// How the comments start that switches and backup tools put above a config.
const CONFIG_HEADERS: [&str; 5] =
    ["!Command:", "! Command:", "!RANCID-CONTENT-TYPE", "! boot system flash:", "! Startup-config last modified"];

/// A command with its output, or a run of text with no prompt. A `#` comment does not end it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Segment<'a> {
    pub prompt: Option<(Prompt, Line<'a>)>,
    pub lines: &'a [Line<'a>],
    /// From its `hostname` line. A second one starts another segment.
    pub hostname: Option<Text>,
}

impl<'a> Segment<'a> {
    /// What was typed at a switch's prompt.
    pub fn command(&self) -> Option<Line<'a>> {
        self.prompt.filter(|(prompt, _)| prompt.shell == Shell::Cli).map(|(_, line)| line)
    }

    /// The name in a switch's prompt.
    pub fn device(&self) -> Option<Text> {
        self.prompt.filter(|(prompt, _)| prompt.shell == Shell::Cli)?.0.device
    }

    /// Whether the switch answered the command with an error.
    pub fn is_refused(&self) -> bool {
        let refusals = ["% Invalid", "% Incomplete", "% Ambiguous", "% Error", "ERROR:", "Error:"];
        self.lines.iter().take(2).any(|reply| refusals.iter().any(|start| reply.text.starts_with(start)))
    }
}

fn hostname(text: &str) -> Option<&str> {
    text.as_bytes().first_chunk::<5>().filter(|start| start.eq_ignore_ascii_case(b"hostn"))?;
    let mut words = text.split_ascii_whitespace();
    words.next().filter(|word| "hostname".starts_with(&word.to_ascii_lowercase()))?;
    words.next().filter(|_| words.next().is_none_or(|comment| comment.starts_with('!')))
}

impl<'a> Document<'a> {
    /// Splits the file at its prompts and code fences, and between configs that follow each other.
    pub fn segments(&'a self) -> Vec<Segment<'a>> {
        // Each segment, with the position of its first line.
        let mut starts: Vec<(Segment<'a>, usize)> = Vec::with_capacity(self.commands().count() + 1);
        let mut position = 0;
        // Where the next config would start.
        let mut seam = None;
        for section in self.sections() {
            if section.prompt.is_none_or(|(prompt, _)| prompt.shell != Shell::Hash) {
                starts.push((Segment { prompt: section.prompt, ..Segment::default() }, position));
                seam = None;
            }
            for line in section.body {
                if !matches!(line.text.as_bytes(), [b'h' | b'H' | b'!', ..] | b"end") {
                    // Most lines are neither a `hostname`, nor an `end`, nor a header.
                } else if let Some(name) = hostname(line.text).map(Text::new)
                    && let Some((segment, _)) = starts.last_mut()
                {
                    if *segment.hostname.get_or_insert(name) != name || seam.is_some() {
                        starts.push((
                            Segment { hostname: Some(name), ..Segment::default() },
                            seam.take().unwrap_or(position),
                        ));
                    }
                } else if let Some(start) = next_config(line.text, position)
                    && starts.last().is_some_and(|(segment, _)| segment.hostname.is_some())
                {
                    seam.get_or_insert(start);
                }
                position += 1;
            }
        }
        let ends = starts.iter().skip(1).map(|(_, start)| *start).chain([position]);
        let filled = |((segment, start), end): (&(Segment<'a>, usize), usize)| Segment {
            lines: self.lines().get(*start..end).unwrap_or_default(),
            ..*segment
        };
        starts.iter().zip(ends).map(filled).collect()
    }
}

/// Where another config could start, if the line at `position` ends one or heads one.
fn next_config(text: &str, position: usize) -> Option<usize> {
    let is_header = text.starts_with('!') && CONFIG_HEADERS.iter().any(|start| text.starts_with(start));
    if text == "end" { Some(position + 1) } else { is_header.then_some(position) }
}
