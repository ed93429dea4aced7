//! What PowerShell prints, as objects with named fields, whether it came as a table or as a list.

use std::borrow::Cow;
use std::rc::Rc;

use super::table;
use crate::model::Text;
use crate::syntax::table::key;
use crate::syntax::transcript::Line;

#[derive(Clone, Debug)]
pub struct Field<'a> {
    /// In lower case and without blanks, so that a header and a list's key are spelt alike.
    pub key: Rc<str>,
    pub value: Cow<'a, str>,
    /// The number of its line.
    pub line: u32,
    /// The further lines of a list's value.
    pub more: &'a [Line<'a>],
    /// The key as a list prints it, with its colon. Empty in a table.
    pub label: &'a str,
}

#[derive(Clone, Debug, Default)]
pub struct Object<'a> {
    pub fields: Vec<Field<'a>>,
    /// The numbers of its first and last lines. A table's first row includes the header.
    pub lines: (u32, u32),
    /// A table's row that could not be split into its columns. Its values are empty.
    pub is_garbled: bool,
}

/// Tells from an object's keys whether the rows of its table are of use.
pub type Wanted<'w> = &'w dyn Fn(&Object<'_>) -> bool;

/// The keys of `Get-NetAdapterQos` whose value is a table.
const NESTED: [&str; 5] = [
    "capabilities",
    "operationaltrafficclasses",
    "operationalclassifications",
    "remotetrafficclasses",
    "remoteclassifications",
];
/// No cmdlet prints more, and the search for a repeated key is linear.
const MOST_FIELDS: usize = 256;

impl<'a> Object<'a> {
    /// The first of these fields that it has.
    pub fn field(&self, keys: &[&str]) -> Option<&Field<'a>> {
        keys.iter().find_map(|key| self.fields.iter().find(|field| *field.key == **key))
    }

    pub fn has(&self, keys: &[&str]) -> bool {
        self.field(keys).is_some()
    }

    /// A value, even if it is empty or cut.
    pub fn value(&self, keys: &[&str]) -> Option<Text> {
        self.field(keys).map(|field| Text::new(&field.value))
    }

    /// A value that is neither empty nor cut.
    pub fn text(&self, keys: &[&str]) -> Option<&str> {
        Some(&*self.field(keys)?.value).filter(|value| !value.is_empty() && !is_cut(value))
    }

    pub fn number(&self, keys: &[&str]) -> Option<u64> {
        self.text(keys)?.parse().ok()
    }

    pub fn flag(&self, keys: &[&str]) -> Option<bool> {
        parse_flag(self.text(keys)?)
    }
}

pub fn is_cut(value: &str) -> bool {
    value.as_bytes().windows(3).any(|three| three == b"...")
}

pub fn parse_flag(word: &str) -> Option<bool> {
    [("true", true), ("false", false)].into_iter().find(|(name, _)| word.eq_ignore_ascii_case(name)).map(|(_, on)| on)
}

/// How far apart the numbers of neighbouring lines are: 2 in a paste whose line ends were doubled.
#[derive(Clone, Copy)]
pub struct Spacing(u32);

impl Spacing {
    pub fn of(lines: &[Line<'_>]) -> Self {
        let gaps = lines.iter().zip(lines.iter().skip(1)).map(|(line, next)| next.number - line.number);
        Self(gaps.min().unwrap_or(1).min(2))
    }

    /// Whether no blank line lies between two lines.
    pub fn joins(self, line: &Line<'_>, next: &Line<'_>) -> bool {
        next.number - line.number <= self.0
    }

    /// Whether at most one blank line lies between them, as a log message leaves once it is taken out.
    pub fn nearly_joins(self, line: &Line<'_>, next: &Line<'_>) -> bool {
        next.number - line.number <= 2 * self.0
    }
}

/// Splits `Key   : value` into the key with its colon, and the value.
fn entry(text: &str) -> Option<(&str, &str)> {
    let colon = memchr::memchr(b':', text.as_bytes())?;
    let (key, value) = (&text[..colon], &text[colon + 1..]);
    let is_key_byte = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'(' | b')' | b'/' | b'%' | b'_');
    let is_key = key.starts_with(|first: char| first.is_ascii_alphabetic())
        && key.trim_ascii_end().trim_end().bytes().all(is_key_byte);
    // A paste may lose the blanks round a colon. A drive, an address or a link has none either.
    let is_address = key.len() <= 4 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_tight = key.len() > 1 && !is_address && !value.starts_with(['/', '\\', ':']);
    (is_key && (value.is_empty() || value.starts_with([' ', '\t']) || is_tight))
        .then(|| (&text[..=key.len()], value.trim_ascii().trim()))
}

/// Every object among some lines, in order. Other lines are passed over.
pub fn read<'a>(lines: &'a [Line<'a>], spacing: Spacing, is_wanted: Wanted<'_>) -> Vec<Object<'a>> {
    let mut objects = Vec::new();
    // Lines before `free` belong to an object, and so to no table's header.
    let (mut free, mut next) = (0, 0);
    while next < lines.len() {
        let end = match table::read(&lines[free..], next - free, spacing, is_wanted, &mut objects) {
            Some(end) => Some(free + end),
            None => record(&lines[next..], spacing).map(|(object, taken)| {
                objects.push(object);
                next + taken
            }),
        };
        free = end.unwrap_or(free);
        next = end.unwrap_or(next + 1);
    }
    objects
}

fn key_of(label: &str) -> String {
    key(label.trim_end_matches(':'))
}

/// The tables inside a record end in a blank line, after which these keys go on with it.
fn is_inside(key: &str) -> bool {
    key.starts_with("operational") || key.starts_with("remote")
}

/// Whether a line is one of the fields that can follow a table inside a record.
fn is_field(line: &Line<'_>) -> bool {
    entry(line.text).map(|(label, _)| key_of(label)).is_some_and(|key| {
        is_inside(&key) || ["name", "macsecbypass", "dcbxsupport"].contains(&&*key) || key.starts_with("numtcs")
    })
}

/// The line at a place with its label, key and value, if it is a further field of a record.
fn next_field<'a>(
    object: &Object<'_>,
    lines: &'a [Line<'a>],
    place: usize,
    spacing: Spacing,
) -> Option<(&'a Line<'a>, &'a str, String, &'a str)> {
    let line = lines.get(place)?;
    let (label, value) = entry(line.text)?;
    let key = key_of(label);
    // The colons of one record line up, and the next record starts with a key that this one has.
    let lines_up = || {
        object.fields.iter().all(|field| field.label.len() == label.len())
            && spacing.nearly_joins(&lines[place - 1], line)
    };
    let is_joined = place == 0 || spacing.joins(&lines[place - 1], line) || is_inside(&key) || lines_up();
    (is_joined && !object.has(&[&key]) && object.fields.len() < MOST_FIELDS).then_some((line, label, key, value))
}

/// One record of a list, and how many lines it takes.
fn record<'a>(lines: &'a [Line<'a>], spacing: Spacing) -> Option<(Object<'a>, usize)> {
    let mut object = Object::default();
    let mut taken = 0;
    loop {
        // A line of a log, or a note, inside a record does not end it.
        let is_next = |place: usize| next_field(&object, lines, place, spacing).is_some();
        let is_repeat = || entry(lines[taken].text).is_some_and(|(label, _)| object.has(&[&key_of(label)]));
        let mut next = next_field(&object, lines, taken, spacing);
        if taken > 0 && next.is_none() && is_next(taken + 1) && !is_repeat() {
            let is_inside = entry(lines[taken + 1].text).is_some_and(|(label, _)| is_inside(&key_of(label)));
            taken += usize::from(is_inside || spacing.joins(&lines[taken - 1], &lines[taken]));
            next = next_field(&object, lines, taken, spacing);
        }
        let Some((line, label, key, value)) = next else { break };
        let is_nested = NESTED.contains(&key.as_str());
        let is_indented = |row: &Line<'_>| row.indent as usize > line.indent as usize + label.len();
        let is_row = |place: usize| {
            lines.get(place).is_some_and(|row| {
                let above = &lines[place - 1];
                (spacing.joins(above, row) || is_indented(row) && spacing.nearly_joins(above, row))
                    && entry(row.text).is_none()
            })
        };
        let continues = |place: &usize| match is_nested {
            true => {
                is_row(*place)
                    || is_row(place + 1)
                        && spacing.joins(&lines[place - 1], &lines[*place])
                        && !is_field(&lines[*place])
            }
            false => lines.get(*place).is_some_and(is_indented) && is_row(*place),
        };
        let further = (taken + 1..).take_while(continues).count();
        let more = &lines[taken + 1..][..further];
        // A note that someone added after a name is no part of it.
        let note = value.find('#').and_then(|_| value.find("  #"));
        let mut value = Cow::from(&value[..note.unwrap_or(value.len())]);
        more.iter().filter(|_| !is_nested).for_each(|line| value += line.text);
        object.fields.push(Field { key: key.into(), value, line: line.number, more, label });
        taken += 1 + further;
    }
    object.lines = (lines.first()?.number, lines.get(taken.checked_sub(1)?)?.number);
    Some((object, taken))
}
