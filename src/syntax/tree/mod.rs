//! Configuration that has the shape of a tree.
//!
//! JSON and YAML are read into [`Node`]s, which hold the text as written. Each leaf of those, like each `set` command,
//! is a path of words. A platform checks a path and makes it a [`Statement`], and statements add up to [`Settings`].

pub mod braces;
mod data;
mod json;
mod plain_yaml;
mod settings;
mod statement;
mod ticket;
mod yaml;

use std::borrow::Cow;

pub use self::data::parse as parse_data;
pub use self::json::parse;
pub use self::settings::{Place, Setting, Settings};
pub use self::statement::{End, Statement, Step, Verb, remembered, remembered_at};
pub use self::ticket::{Cues, Data, Piece, Pieces, is_backout};
pub use self::yaml::parse as parse_yaml;
use crate::base::error::Error;
use crate::base::{Text, clip};

const MAX_DEPTH: usize = 64;
const TOO_DEEP: &str = "it is nested deeper than the limit of 64 levels";

/// A key or a value, and the number of its line.
pub type Word<'a> = (&'a str, u32);

/// How a value is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// A number, a boolean, a string with no quotes, or nothing.
    #[default]
    Plain,
    Quoted,
    /// After `|`, so each line of it is a line of the file.
    Literal,
    /// After `>`.
    Folded,
    List,
    Map,
}

/// What a YAML tag says of a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tag {
    #[default]
    None,
    /// Ansible's `!unsafe`: the text is no template.
    Unsafe,
    /// Encrypted, or looked up elsewhere, as with `!vault`.
    Opaque,
}

/// A member of an object, an item of an array, or the whole value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node<'a> {
    /// Empty except in an object.
    pub key: Cow<'a, str>,
    /// Of its key, else of the last string before it.
    pub line: u32,
    /// A string, number or boolean, as text.
    pub value: Option<Cow<'a, str>>,
    /// Where the value starts. For an alias, that is at its anchor.
    pub value_line: u32,
    pub form: Form,
    pub tag: Tag,
    /// JSON's `null`, which is otherwise like an empty object.
    pub is_null: bool,
    /// In the order written. A key may repeat.
    pub children: Vec<Node<'a>>,
}

impl<'a> Node<'a> {
    /// The last member with this key, which is the one that JSON readers keep.
    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        self.children.iter().rfind(|child| child.key == key)
    }

    /// The value of the member with this key.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.value.as_deref()
    }

    /// The member that these keys lead to.
    pub fn find(&self, keys: &[&str]) -> Option<&Node<'a>> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    /// The items or members under this key. Empty where it is missing.
    pub fn items(&self, key: &str) -> &[Node<'a>] {
        self.get(key).map_or(&[], |node| &node.children)
    }

    /// YAML 1.1's booleans, which netplan, Ansible and Kubernetes all take.
    pub fn boolean(&self) -> Option<bool> {
        match &*self.value.as_deref()?.to_ascii_lowercase() {
            "true" | "yes" | "on" | "y" => Some(true),
            "false" | "no" | "off" | "n" => Some(false),
            _ => None,
        }
    }

    /// Each line of its value, with the number of that line in the file. Folded text counts as on its first line.
    pub fn lines(&self) -> impl Iterator<Item = (u32, &str)> {
        let step = u32::from(self.form == Form::Literal);
        let lines = (0..).zip(self.value.as_deref().unwrap_or_default().lines());
        lines.map(move |(count, text)| (self.value_line + count * step, text))
    }

    pub fn into_owned(self) -> Node<'static> {
        let Self { key, line, value, value_line, form, tag, is_null, children } = self;
        let (key, value) = (key.into_owned().into(), value.map(|value| value.into_owned().into()));
        let children = children.into_iter().map(Self::into_owned).collect();
        Node { key, line, value, value_line, form, tag, is_null, children }
    }

    /// Its members, without those that a later one with the same key replaces.
    pub fn members(&self) -> Vec<&Node<'a>> {
        let mut seen = rustc_hash::FxHashSet::default();
        let mut kept: Vec<_> = self.children.iter().rev().filter(|child| seen.insert(&child.key)).collect();
        kept.reverse();
        kept
    }

    /// Calls `visit` for each leaf below it, with the keys that lead there and the leaf's value. Those are the words
    /// of the `set` command that would give the same setting.
    pub fn visit_leaves<'n>(&'n self, visit: &mut dyn FnMut(&[Word<'n>], Option<Word<'n>>)) {
        self.descend(&mut Vec::new(), visit);
    }

    fn descend<'n>(&'n self, keys: &mut Vec<Word<'n>>, visit: &mut dyn FnMut(&[Word<'n>], Option<Word<'n>>)) {
        if self.children.is_empty() {
            return visit(keys, self.value.as_deref().map(|value| (value, self.line)));
        }
        // In YAML, a mapping's own keys beat those that it merges in with `<<`.
        let merging = |is_merged: bool| self.children.iter().filter(move |child| (child.key == "<<") == is_merged);
        for child in merging(true).chain(merging(false)) {
            let depth = keys.len();
            match &*child.key {
                // A template's `{{ name }}` parses as a mapping whose key is a mapping.
                "" if child.value.is_none() && child.children.is_empty() => keys.push(("{{", child.line)),
                "" | "<<" => {}
                key => keys.push((key, child.line)),
            }
            child.descend(keys, visit);
            keys.truncate(depth);
        }
    }
}

/// Why and where some text is not JSON or YAML. It quotes nothing from the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Malformed {
    format: &'static str,
    pub line: u32,
    column: usize,
    reason: String,
    /// JSON that ended too early.
    pub is_cut_short: bool,
}

impl Malformed {
    pub fn in_file(&self, path: Text) -> Error {
        let Self { format, line, column, reason, .. } = self;
        Error::new(format!("{path}:{line}:{column}: the {format} cannot be read: {reason}"))
    }
}

/// The bytes that a word is made of.
pub struct WordBytes([bool; 256]);

impl WordBytes {
    /// Printable ASCII, without the space and these marks.
    pub const fn without(mut marks: &[u8]) -> Self {
        let (mut table, mut byte) = ([false; 256], b'!');
        while byte <= b'~' {
            table[byte as usize] = true;
            byte += 1;
        }
        while let [mark, rest @ ..] = marks {
            table[*mark as usize] = false;
            marks = rest;
        }
        Self(table)
    }

    /// How many of them a text starts with.
    pub fn length(&self, text: &[u8]) -> usize {
        text.iter().position(|byte| !self.0[usize::from(*byte)]).unwrap_or(text.len())
    }
}

/// A word as it is quoted, in at most this many columns.
pub fn shortened(word: &str, columns: usize) -> Cow<'_, str> {
    if word.len() > columns { clip(word, columns).into() } else { word.into() }
}

/// A parser counts lines from the start of the text that it was given, which is on `first_line`.
fn line_in_file(first_line: u32, line: usize) -> u32 {
    first_line.saturating_add(u32::try_from(line.saturating_sub(1)).unwrap_or(u32::MAX))
}

/// The number of the line at each of a series of rising offsets.
pub struct LineCounter<'t> {
    text: &'t [u8],
    offset: usize,
    line: u32,
}

impl<'t> LineCounter<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text: text.as_bytes(), offset: 0, line: 1 }
    }

    pub fn line_at(&mut self, offset: usize) -> u32 {
        let passed = self.text.get(self.offset..offset).unwrap_or_default();
        self.line += memchr::memchr_iter(b'\n', passed).count() as u32;
        self.offset += passed.len();
        self.line
    }
}
