//! Expands NVUE's lists and ranges of names.

use std::sync::Arc;

use pest::Parser;
use pest::iterators::Pair;
use rustc_hash::FxHashMap;

use crate::model::{MAX_PORTS, Text};
use crate::syntax::words::PairExt;

#[derive(pest_derive::Parser)]
#[grammar = "../grammars/cumulus.pest"]
struct Grammar;

/// The most names that all the distinct lists of one file may stand for.
const MOST_NAMES: usize = 16 * MAX_PORTS;
const LONGEST_NAME: usize = 64;

pub type Names = Arc<Vec<&'static str>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadRange {
    Unreadable,
    TooMany,
}

/// Remembers each list, since a config repeats long ones on many lines.
#[derive(Default)]
pub struct Ranges {
    known: FxHashMap<String, Names>,
    expanded: usize,
}

impl Ranges {
    pub fn expand(&mut self, list: &str) -> Result<Names, BadRange> {
        if let Some(names) = self.known.get(list) {
            return Ok(names.clone());
        }
        if self.expanded > MOST_NAMES {
            return Err(BadRange::TooMany);
        }
        let names = expand(list, &mut self.expanded)?;
        if self.expanded > MOST_NAMES {
            return Err(BadRange::TooMany);
        }
        self.known.insert(list.to_owned(), names.clone());
        Ok(names)
    }
}

/// Whether a word is one name, and neither a list nor a range.
pub fn is_single(word: &str) -> bool {
    (1..=LONGEST_NAME).contains(&word.len())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'/' | b':'))
}

/// `expanded` counts the names, also those before a fault.
fn expand(list: &str, expanded: &mut usize) -> Result<Names, BadRange> {
    let items = Grammar::parse(Rule::names, list).map_err(|_| BadRange::Unreadable)?;
    let mut names: Vec<String> = Vec::new();
    for item in items.filter(|item| item.as_rule() == Rule::name) {
        // In `swp1,6-9` the prefix carries over.
        let is_bare = item.as_str().starts_with(|first: char| first.is_ascii_digit());
        let previous = names.last().filter(|_| is_bare).map_or("", String::as_str);
        let mut own = vec![previous.trim_end_matches(|last: char| last.is_ascii_digit()).to_owned()];
        if own[0].len() + item.as_str().len() > LONGEST_NAME {
            return Err(BadRange::Unreadable);
        }
        for part in item.into_inner() {
            let endings = endings(&part, MAX_PORTS.saturating_sub(names.len()) / own.len())?;
            own = own.iter().flat_map(|start| endings.iter().map(move |ending| format!("{start}{ending}"))).collect();
        }
        *expanded += own.len();
        names.extend(own);
    }
    Ok(Arc::new(names.iter().map(|name| Text::new(name).as_str()).collect()))
}

/// What one part of a name stands for, counted before it is expanded.
fn endings(part: &Pair<'_, Rule>, room: usize) -> Result<Vec<String>, BadRange> {
    let mut bounds = part.children(Rule::number).map(|number| number.as_str());
    let (first, last) = (bounds.next().unwrap_or_default(), bounds.next().unwrap_or_default());
    let number = |digits: &str| digits.parse().unwrap_or(u64::MAX);
    let (from, to) = (number(first), number(last));
    let is_range = part.as_rule() == Rule::range && from <= to;
    if room == 0 || is_range && to - from >= room as u64 {
        return Err(BadRange::TooMany);
    }
    let width = if first.starts_with('0') { first.len() } else { 0 };
    Ok(if is_range {
        (from..=to).map(|number| format!("{number:0width$}")).collect()
    } else {
        vec![part.as_str().into()]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefixes_carry_over_and_ranges_multiply() {
        for (list, names) in [
            ("swp1,6-8", "swp1 swp6 swp7 swp8"),
            ("swp1-2,swp6s0-1,bond01-02", "swp1 swp2 swp6s0 swp6s1 bond01 bond02"),
            ("swp1-2s0-1", "swp1s0 swp1s1 swp2s0 swp2s1"),
            ("swp1-swp2", "swp1 swp2"),
            ("peerlink.4094", "peerlink.4094"),
            ("to-server-1", "to-server-1"),
            ("0-2,7", "0 1 2 7"),
        ] {
            assert_eq!(expand(list, &mut 0).unwrap().join(" "), names);
        }
    }

    #[test]
    fn ranges_are_counted_before_they_are_expanded() {
        for list in ["swp1-99999999999999999999999", "swp1-300s1-300", "swp1-65536,bond1"] {
            assert_eq!(expand(list, &mut 0), Err(BadRange::TooMany), "{list}");
        }
    }
}
