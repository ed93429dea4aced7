//! One change to a tree of settings, from a `set` command or from a leaf of a file.

use std::cell::RefCell;
use std::sync::Arc;

use crate::base::{Origin, Text, VlanSet};
use crate::syntax::Memo;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verb {
    #[default]
    Set,
    Unset,
}

/// The children that one word of a path selects.
#[derive(Clone, Debug, Eq)]
pub enum Step {
    One(&'static str),
    Many(Arc<Vec<&'static str>>),
}

/// Keys are interned or keywords, so equal ones are mostly the very same text.
impl PartialEq for Step {
    fn eq(&self, other: &Self) -> bool {
        matches!((self, other), (Self::One(key), Self::One(other)) if std::ptr::eq(*key, *other))
            || self.keys() == other.keys()
    }
}

impl Step {
    pub fn keys(&self) -> &[&'static str] {
        match self {
            Self::One(key) => std::slice::from_ref(key),
            Self::Many(keys) => keys,
        }
    }
}

/// What follows the path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    Nothing,
    /// More words, which do not bear on RoCE.
    Skipped,
    Value(&'static str),
    /// Free text, which is never shown.
    Prose(&'static str),
    Vlans(VlanSet),
    /// A variable or placeholder.
    Unknown,
    /// Words that were not understood.
    Unread,
    /// The device would refuse it, for this reason.
    Refused(Text),
    /// A range stands for too many names.
    TooMany,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    pub verb: Verb,
    pub path: Vec<Step>,
    /// The line that names each step. Empty where the statement's own line stands for all.
    pub step_lines: Box<[Origin]>,
    pub end: End,
    pub at: Origin,
}

impl Statement {
    pub fn new(verb: Verb, path: Vec<Step>, end: End, at: Origin) -> Self {
        Self { verb, path, step_lines: Box::default(), end, at }
    }

    pub fn line_of_step(&self, position: usize) -> Origin {
        self.step_lines.get(position).copied().unwrap_or(self.at)
    }

    /// Whether it only notes that a block, which the earlier one has named, holds something that is not read.
    pub fn repeats(&self, earlier: &Self) -> bool {
        self.end == End::Skipped && self.verb == earlier.verb && self.path == earlier.path
    }

    pub fn keys(&self) -> impl Iterator<Item = &'static str> {
        self.path.iter().filter_map(|step| step.keys().first().copied())
    }

    /// Equal for statements that do the same, wherever they are written.
    pub fn meaning(&self) -> String {
        let steps: Vec<&[&str]> = self.path.iter().map(Step::keys).collect();
        format!("{:?}", (self.verb, steps, &self.end))
    }

    pub fn is_in(&self, section: &str) -> bool {
        self.keys().next() == Some(section)
    }
}

const LONGEST_REMEMBERED: usize = 512;

/// The statements that some text came to before, in any file, since a fabric repeats nearly all of them. The caller
/// gives them their places. No two forms of config may have a key in common.
pub fn remembered(key: &str, read: &mut dyn FnMut() -> Vec<Statement>) -> Vec<Statement> {
    thread_local!(static KNOWN: RefCell<Memo<Vec<Statement>>> = RefCell::default());
    // What a range comes to depends on how much of its file's limit is left.
    let is_simple = |statement: &Statement| {
        matches!(statement.end, End::Nothing | End::Skipped | End::Value(_) | End::Prose(_))
            && statement.path.iter().all(|step| matches!(step, Step::One(_)))
    };
    KNOWN.with_borrow(|known| known.peek(key)).unwrap_or_else(|| {
        let statements = read();
        if key.len() > LONGEST_REMEMBERED || statements.is_empty() || !statements.iter().all(is_simple) {
            return statements;
        }
        KNOWN.with_borrow_mut(|known| known.get(key, |_| statements))
    })
}

/// The same, for statements that are all on one line.
pub fn remembered_at(key: &str, path: Text, line: u32, read: &mut dyn FnMut() -> Vec<Statement>) -> Vec<Statement> {
    let mut statements = remembered(key, read);
    statements.iter_mut().for_each(|statement| statement.at = Origin { path, line, ..statement.at });
    statements
}
