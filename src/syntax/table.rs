//! Tables that a command prints in aligned columns. A cell may be blank or hold spaces.

use std::ops::Range;

use unicode_width::UnicodeWidthChar;

use super::transcript::Line;

const MOST_COLUMNS: usize = 64;

/// A line as the terminal showed it.
struct Screen<'t> {
    indent: usize,
    text: &'t str,
    /// For each position after the indent, where the first character from there on starts. Empty for ASCII.
    offsets: Vec<usize>,
}

impl<'t> Screen<'t> {
    fn new(indent: u32, text: &'t str) -> Self {
        let mut offsets = Vec::new();
        if !text.is_ascii() {
            for (offset, character) in text.char_indices() {
                offsets.push(offset);
                offsets.extend((character.width() == Some(2)).then_some(offset + character.len_utf8()));
            }
        }
        Self { indent: indent as usize, text, offsets }
    }

    fn offset(&self, position: usize) -> usize {
        let position = position.saturating_sub(self.indent);
        let offset = if self.offsets.is_empty() { Some(position) } else { self.offsets.get(position).copied() };
        offset.map_or(self.text.len(), |offset| offset.min(self.text.len()))
    }

    fn is_blank(&self, position: usize) -> bool {
        let is_second_half = || !self.offsets.is_empty() && self.offset(position) == self.offset(position + 1);
        match self.text.as_bytes().get(self.offset(position)) {
            _ if position < self.indent => true,
            Some(byte) => *byte == b' ' && !is_second_half(),
            None => position - self.indent >= self.offsets.len(),
        }
    }

    fn cell(&self, start: usize, end: usize) -> &'t str {
        self.text.get(self.offset(start)..self.offset(end)).unwrap_or_default().trim_ascii().trim()
    }
}

/// Where each column's dashes are on the screen.
pub struct Columns(Vec<Range<usize>>);

impl Columns {
    /// `None` unless the line holds only runs of dashes.
    pub fn from_dashes(line: &Line<'_>) -> Option<Self> {
        if !line.text.starts_with('-') || !line.text.bytes().all(|byte| matches!(byte, b'-' | b' ')) {
            return None;
        }
        let mut runs = Vec::new();
        let mut start = line.indent as usize;
        for run in line.text.as_bytes().chunk_by(u8::eq) {
            runs.extend(run.starts_with(b"-").then_some(start..start + run.len()));
            start += run.len();
        }
        (runs.len() <= MOST_COLUMNS).then_some(Self(runs))
    }

    /// Left-aligned columns that start where their headings do. `None` if a heading is missing or out of order.
    pub fn from_headings(line: &str, headings: &[&str]) -> Option<Self> {
        let mut passed = 0;
        let column = |heading: &&str| {
            let start = passed + line.get(passed..)?.find(heading)?;
            passed = start + heading.len();
            Some(start..start)
        };
        headings.iter().map(column).collect::<Option<_>>().map(Self)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The most characters that fit in a column. `None` for the last, which has no limit.
    pub fn width(&self, column: usize) -> Option<usize> {
        self.0.get(column + 1)?.start.checked_sub(self.0.get(column)?.start + 1)
    }

    /// A cell for each column. `None` where a word runs from one column into the next.
    pub fn split<'t>(&self, indent: u32, text: &'t str) -> Option<Vec<&'t str>> {
        let screen = Screen::new(indent, text);
        let (mut cells, mut passed) = (Vec::with_capacity(self.0.len()), 0);
        for (before, column) in self.0.iter().zip(self.0.iter().skip(1)) {
            let mut start = column.start;
            if !screen.is_blank(start.checked_sub(1)?) {
                // A right-aligned value ends with its dashes, and may start before them.
                let is_right_aligned =
                    !column.is_empty() && !screen.is_blank(column.end - 1) && screen.is_blank(column.end);
                start = (before.end..start).rev().find(|at| screen.is_blank(*at)).filter(|_| is_right_aligned)?;
            }
            cells.push(screen.cell(std::mem::replace(&mut passed, start), start));
        }
        cells.push(screen.cell(passed, usize::MAX));
        Some(cells)
    }

    /// Cuts a line where the columns start, even in the middle of a word.
    fn cut(&self, line: &Line<'_>) -> Row {
        let text = narrow_ellipses(line.text);
        let (screen, starts) = (Screen::new(line.indent, &text), self.0.iter().map(|column| column.start));
        let cells = starts.clone().zip(starts.skip(1).chain([usize::MAX]));
        Row { line: line.number, cells: cells.map(|(start, end)| screen.cell(start, end).to_owned()).collect() }
    }
}

/// Cleaning a file turns the one-character `…` of a shortened cell into three dots, which shifts the later columns.
pub fn narrow_ellipses(text: &str) -> String {
    text.replace("...", "…")
}

/// A heading in lower case and without spaces, by which its column is looked up.
pub fn key(heading: &str) -> String {
    let mut key = heading.trim_ascii_end().to_ascii_lowercase();
    if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        key.retain(|character| !character.is_whitespace());
    }
    key
}

pub struct Row {
    pub line: u32,
    cells: Vec<String>,
}

impl Row {
    /// `None` for a blank cell, or a column that the table lacks.
    pub fn cell(&self, column: impl Into<Option<usize>>) -> Option<&str> {
        self.cells.get(column.into()?).map(String::as_str).filter(|cell| !cell.is_empty())
    }
}

/// One line of headings, a line of dashes, and every line from there to the next table.
pub struct Table {
    columns: Columns,
    keys: Vec<String>,
    pub rows: Vec<Row>,
}

impl Table {
    pub fn all_in(lines: &[Line<'_>]) -> Vec<Self> {
        let rule = |line: &Line<'_>| Columns::from_dashes(line).filter(|columns| columns.count() > 1);
        let mut tables: Vec<Self> = Vec::new();
        for (position, line) in lines.iter().enumerate() {
            if let Some(columns) = lines.get(position + 1).and_then(rule) {
                let keys = columns.cut(line).cells.iter().map(|heading| key(heading)).collect();
                tables.push(Self { columns, keys, rows: Vec::new() });
            } else if let Some(table) = tables.last_mut().filter(|_| rule(line).is_none()) {
                table.rows.push(table.columns.cut(line));
            }
        }
        tables
    }

    /// Takes a heading as [`key`] spells it.
    pub fn column(&self, key: &str) -> Option<usize> {
        self.keys.iter().position(|own| own == key)
    }
}
