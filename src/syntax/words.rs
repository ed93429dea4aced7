//! Small helpers that every platform's parser needs.

use aho_corasick::{AhoCorasick, MatchKind};
use pest::RuleType;
use pest::iterators::Pair;

/// Looks up the direct children of a parsed rule.
pub trait PairExt<'i, R: RuleType> {
    fn children(&self, rule: R) -> impl Iterator<Item = Pair<'i, R>> + use<'i, R, Self>;

    fn child(&self, rule: R) -> Option<Pair<'i, R>> {
        self.children(rule).next()
    }

    fn text(&self, rule: R) -> Option<&'i str> {
        self.child(rule).map(|child| child.as_str().trim_end())
    }

    /// A number too large to hold reads as the largest, so that range checks refuse it.
    fn number(&self, rule: R) -> Option<u64> {
        self.text(rule).map(|digits| digits.parse().unwrap_or(u64::MAX))
    }
}

impl<'i, R: RuleType> PairExt<'i, R> for Pair<'i, R> {
    fn children(&self, rule: R) -> impl Iterator<Item = Pair<'i, R>> + use<'i, R> {
        self.clone().into_inner().filter(move |child| child.as_rule() == rule)
    }
}

/// Words that few files have. One search for all of them spares most files a search for each.
pub struct RareWords(Option<AhoCorasick>);

impl RareWords {
    pub fn new(words: &[impl AsRef<[u8]>]) -> Self {
        let words: Vec<&[u8]> = words.iter().map(AsRef::as_ref).collect();
        // Only this kind of match is searched for with vector instructions.
        Self(AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(words).ok())
    }

    pub fn may_be_in(&self, text: &str) -> bool {
        self.0.as_ref().is_none_or(|words| words.is_match(text))
    }
}

/// A `$variable`, `<placeholder>`, `{{ template }}` or `...` in place of a value.
pub fn is_placeholder(word: &str) -> bool {
    let bytes = word.as_bytes();
    bytes.iter().enumerate().any(|(at, byte)| match byte {
        b'$' | b'`' => true,
        b'{' => bytes[at..].starts_with(b"{{"),
        b'.' => bytes[at..].starts_with(b"..."),
        b'<' => bytes.len() > 1,
        b'[' => at == 0,
        _ => false,
    })
}

/// A whole line that stands for text left out.
#[inline]
pub fn is_elision(line: &str) -> bool {
    matches!(line.as_bytes(), [b'.' | b'<' | b'(' | b'[' | b'!' | b'-', ..]) && says_elided(line)
}

fn says_elided(line: &str) -> bool {
    let bare = line.trim_matches(['<', '>', '(', ')', '[', ']', '!', '-', ' ']);
    let words = bare.trim_matches(['.', ' ']).to_ascii_lowercase();
    let marks = ["snip", "snipped", "omitted", "output omitted", "truncated", "output truncated", "cut"];
    words.is_empty() && bare.matches('.').count() >= 3 || marks.contains(&words.as_str())
}

/// Decimal, or hexadecimal after `0x`.
pub fn parse_number(word: &str) -> Option<u64> {
    match word.strip_prefix("0x").or(word.strip_prefix("0X")) {
        Some(hex) => u64::from_str_radix(hex, 16).ok(),
        None => word.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn elision_marks_are_told_from_comments() {
        assert!(
            ["...", "(...)", "<snip>", "! ...", "--- snip ---", "[output omitted]", ". . ."]
                .into_iter()
                .all(is_elision)
        );
        assert!(!["!", "!!!", "! uplinks...", "-----"].into_iter().any(is_elision));
    }
}
