//! Interned text that is safe to print.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Deref;

use serde::{Serialize, Serializer};

use super::interner::Id;

/// A name or a line from the input. It never holds control or bidirectional characters, and
/// equal texts share one allocation, so it is copied and compared as a number.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Text(Id);

impl Text {
    pub fn new(text: &str) -> Self {
        Self(Id::of(text, is_plain_ascii).or_else(|| Id::of(&printable(text), |_| true)).unwrap_or_default())
    }

    pub fn as_str(self) -> &'static str {
        self.0.as_str()
    }

    pub fn lowercase(self) -> Self {
        if self.bytes().any(|byte| byte.is_ascii_uppercase()) { Self::new(&self.to_ascii_lowercase()) } else { self }
    }
}

/// `format!` into a [`Text`].
macro_rules! text {
    ($($argument:tt)*) => { $crate::base::Text::new(&format!($($argument)*)) };
}
pub(crate) use text;

fn is_plain_ascii(text: &str) -> bool {
    text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte))
}

/// Replaces the characters that could steer a terminal or reorder what a reader sees.
pub fn printable(text: &str) -> String {
    let replace = |character: char| match character {
        '\t' => ' ',
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        '\u{fffe}' | '\u{ffff}' => '\u{fffd}',
        other if other.is_control() => '\u{fffd}',
        other => other,
    };
    text.chars().map(replace).collect()
}

/// The first `columns` characters, with an ellipsis where some were cut.
pub fn clip(text: &str, columns: usize) -> String {
    match text.char_indices().nth(columns) {
        None => text.to_owned(),
        Some(_) => text.chars().take(columns.saturating_sub(1)).chain(['…']).collect(),
    }
}

/// The candidate that `word` is most likely a typo of.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let allowed = (word.len() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}

/// The same, unless another candidate is as close.
pub fn only_closest<'a>(word: &str, candidates: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    let distance = |candidate: &str| strsim::osa_distance(&word.to_lowercase(), &candidate.to_lowercase());
    let best = closest(word, candidates.clone())?;
    let rival = closest(word, candidates.filter(|other| *other != best));
    rival.is_none_or(|rival| distance(rival) > distance(best)).then_some(best)
}

/// [`closest`] and [`only_closest`], in a bounded time: of very many candidates, none is sure to be the only one.
pub fn guess<'a>(word: &str, candidates: impl Iterator<Item = &'a str>) -> (Option<&'a str>, Option<&'a str>) {
    const MOST: usize = 64;
    let first: Vec<&str> = candidates.take(MOST + 1).collect();
    (closest(word, first.iter().copied()), only_closest(word, first.iter().copied()).filter(|_| first.len() <= MOST))
}

impl Ord for Text {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other { Ordering::Equal } else { self.as_str().cmp(other.as_str()) }
    }
}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self::new(&text)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), formatter)
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_and_bidirectional_characters_are_replaced() {
        assert_eq!(Text::new("a\u{1b}[1m\u{202e}b\tc").as_str(), "a\u{fffd}[1m\u{fffd}b c");
    }

    #[test]
    fn a_typo_finds_its_word_and_an_unrelated_word_does_not() {
        assert_eq!(closest("dcsp", ["pcp", "dscp"]), Some("dscp"));
        assert_eq!(closest("colour", ["pcp", "dscp"]), None);
    }
}
