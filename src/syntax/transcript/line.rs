//! Cuts text into numbered lines.

use super::syslog;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    /// Counts from 1.
    pub number: u32,
    pub indent: u32,
    /// Without white space at either end, and never empty except as a command.
    pub text: &'a str,
}

impl<'a> Line<'a> {
    #[inline(always)]
    pub(super) fn new(number: u32, raw: &'a str) -> Self {
        let unindented = raw.trim_ascii_start();
        Self { number, indent: (raw.len() - unindented.len()) as u32, text: unindented.trim_ascii_end() }
    }

    pub fn first_word(&self) -> &'a str {
        let end = self.text.bytes().position(|byte| byte == b' ' || byte == b'\t');
        &self.text[..end.unwrap_or(self.text.len())]
    }
}

#[derive(Clone, Copy, Default)]
pub struct Cursor {
    /// Where the next line starts, and the number of the last.
    pub start: usize,
    pub number: u32,
}

impl Cursor {
    pub fn next_line<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let rest = text.get(self.start..)?;
        let raw = &rest[..memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len())];
        (self.start, self.number) = (self.start + raw.len() + 1, self.number + 1);
        Some(raw)
    }

    /// Takes the lines up to `limit`, or up to one that may be a fence, a conflict marker, a banner or a log message.
    /// Nearly every line of every file comes through here.
    #[inline(never)]
    pub fn take_plain_lines<'a>(&mut self, text: &'a str, limit: usize, lines: &mut Vec<Line<'a>>) {
        let (Self { mut start, mut number }, bytes) = (*self, text.as_bytes());
        loop {
            let mut first = start;
            while let Some(b' ' | b'\t') = bytes.get(first) {
                first += 1;
            }
            let Some(rest @ [letter, second, ..]) = bytes.get(first..) else { break };
            if *letter == b'\n' && first < limit {
                (start, number) = (first + 1, number + 1);
                continue;
            }
            let Some(end) = line_feed(rest).map(|length| first + length).filter(|end| *end <= limit) else { break };
            let Some(unindented) = text.get(first..end) else { break };
            let is_plain = match letter {
                b'a' | b'c'..=b'j' | b'l'..=b'z' => true,
                b'b' => *second != b'a',
                ..=b' ' | b'`' | b'~' | b'<' | b'>' => false,
                _ => first - start >= 2 || !syslog::is_message(&text[start..end]),
            };
            if !is_plain {
                break;
            }
            number += 1;
            lines.push(Line { number, indent: (first - start) as u32, text: unindented.trim_ascii_end() });
            start = end + 1;
        }
        *self = Self { start, number };
    }
}

/// Most lines are too short to repay a call to `memchr`, and comparing a chunk is one vector instruction.
/// It misses a line feed in the last few bytes.
#[inline(always)]
fn line_feed(text: &[u8]) -> Option<usize> {
    const CHUNK: usize = size_of::<u128>();
    let chunks = text.as_chunks::<CHUNK>().0;
    let position = chunks.iter().position(|chunk| chunk.iter().fold(false, |found, byte| found | (*byte == b'\n')))?;
    let found = std::array::from_fn(|at| if chunks[position][at] == b'\n' { u8::MAX } else { 0 });
    Some(position * CHUNK + (u128::from_le_bytes(found).trailing_zeros() / u8::BITS) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_of_cutting_give_the_same_lines() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces =
            ["\n", "\n", " ", "\t", "\r", "\u{c}", "mtu 9216", "é", "b", "ba", "%", "A line of more than a chunk"];
        for _ in 0..500 {
            let text: String = (0..60).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let (mut cursor, mut lines) = (Cursor::default(), Vec::new());
            while let Some(raw) = cursor.next_line(&text) {
                lines.extend(Some(Line::new(cursor.number, raw)).filter(|line| !line.text.is_empty()));
                cursor.take_plain_lines(&text, cursor.start + random.usize(..200), &mut lines);
            }
            let all = (1..).zip(text.split('\n')).map(|(number, raw)| Line::new(number, raw));
            assert_eq!(lines, all.filter(|line| !line.text.is_empty()).collect::<Vec<_>>(), "{text:?}");
        }
    }
}
