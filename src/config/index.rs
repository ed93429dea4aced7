//! Finds the patterns that match a name without trying them all, since a file may have one for each host.

use std::ops::Deref;

use rustc_hash::FxHashMap;

use super::Pattern;
use crate::model::short_name;

/// Lists each pattern under its rarest piece of plain text, which whatever it matches must have too.
#[derive(Clone, Debug, Default)]
pub(super) struct Index {
    by_piece: FxHashMap<String, Vec<usize>>,
    lengths: Vec<usize>,
}

/// The text between a pattern's wildcards and slashes. What stands among brackets or after an escape is left out.
fn pieces(pattern: &str) -> impl Iterator<Item = &str> {
    let (head, rest) = pattern.split_once(['[', '{', '\\']).unwrap_or((pattern, ""));
    let tail = rest.rsplit_once([']', '}']).filter(|_| !pattern.contains('\\')).map_or("", |(_, tail)| tail);
    // A space and U+FFFD may stand for a control character.
    let all = [head, tail].into_iter().flat_map(|part| part.split(['*', '?', '/', ' ', '\u{fffd}']));
    all.filter(|piece| !matches!(*piece, "" | "."))
}

impl Index {
    pub fn new(patterns: Vec<&str>) -> Self {
        let patterns: Vec<String> = patterns.into_iter().map(str::to_ascii_lowercase).collect();
        let mut counts: FxHashMap<&str, usize> = FxHashMap::default();
        for piece in patterns.iter().flat_map(|pattern| pieces(pattern)) {
            *counts.entry(piece).or_default() += 1;
        }
        let mut index = Self::default();
        for (position, pattern) in patterns.iter().enumerate() {
            let rarest = pieces(pattern).min_by_key(|piece| counts[piece]).unwrap_or_default();
            for piece in [rarest, short_name(pattern)] {
                index.by_piece.entry(piece.to_owned()).or_default().push(position);
                index.lengths.push(piece.len());
            }
        }
        index.lengths.sort_unstable();
        index.lengths.dedup();
        index
    }

    /// The positions, in order, of the patterns that may match.
    pub fn candidates(&self, name: &str) -> Vec<usize> {
        let mut found = Vec::new();
        if self.lengths.is_empty() {
            return found;
        }
        let name = name.to_ascii_lowercase();
        for &length in self.lengths.iter().take_while(|length| **length <= name.len()) {
            let last = if length == 0 { 0 } else { name.len() - length };
            for piece in (0..=last).filter_map(|start| name.get(start..start + length)) {
                found.extend(self.by_piece.get(piece).into_iter().flatten());
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}

/// An entry that may be limited to some devices.
pub trait ForDevices {
    fn devices(&self) -> Option<&Pattern>;
}

/// The entries of one table, in the order of the file.
#[derive(Clone, Debug)]
pub struct Entries<T> {
    list: Vec<T>,
    index: Index,
}

impl<T: ForDevices> Entries<T> {
    /// Those that apply to a device, with their positions. With no device, those that are not limited to any.
    pub fn of<'e>(&'e self, device: Option<&'e str>) -> impl DoubleEndedIterator<Item = (usize, &'e T)> {
        let candidates = self.index.candidates(device.unwrap_or_default()).into_iter();
        candidates.map(|position| (position, &self.list[position])).filter(move |(_, entry)| {
            entry.devices().is_none_or(|pattern| device.is_some_and(|device| pattern.matches_device(device)))
        })
    }
}

impl<T: ForDevices> From<Vec<T>> for Entries<T> {
    fn from(list: Vec<T>) -> Self {
        let patterns = list.iter().map(|entry| entry.devices().map_or("", |pattern| pattern.text.as_str()));
        Self { index: Index::new(patterns.collect()), list }
    }
}

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self { list: Vec::new(), index: Index::default() }
    }
}

impl<T> Deref for Entries<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.list
    }
}

#[cfg(test)]
mod tests {
    use globset::GlobBuilder;

    use super::*;

    impl ForDevices for Pattern {
        fn devices(&self) -> Option<&Pattern> {
            Some(self)
        }
    }

    #[test]
    fn the_index_finds_what_trying_every_glob_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut word = |parts: &[&str]| -> String {
            (0..random.usize(1..5)).map(|_| parts[random.usize(..parts.len())]).collect()
        };
        let plain = ["g", "G", "u", "1", "12", ".", "é"];
        let wild = [&plain[..], &["*", "*", "?", "[1u]", "{g,12}", "\\g", "**/"]].concat();
        let texts: Vec<String> = (0..300).map(|_| word(&wild)).collect();
        let glob = |text: &String| GlobBuilder::new(text).case_insensitive(true).build().unwrap().compile_matcher();
        let globs: Vec<_> = texts.iter().map(glob).collect();
        let entries = Entries::from(texts.iter().map(|text| Pattern::new(text).unwrap()).collect::<Vec<_>>());
        for name in (0..200).map(|_| word(&plain)) {
            let matches = |position: &usize| {
                [&name, short_name(&name)].iter().any(|own| globs[*position].is_match(own))
                    || short_name(&texts[*position]).eq_ignore_ascii_case(&name)
            };
            let found: Vec<usize> = entries.of(Some(&name)).map(|(position, _)| position).collect();
            assert_eq!(found, (0..texts.len()).filter(matches).collect::<Vec<_>>(), "{name}");
        }
    }

    #[test]
    fn a_name_has_few_candidates_among_a_pattern_for_each_host() {
        for form in ["gpu#", "g*u#", "*gpu#*", "gpu#.example.net", "[gh]pu#", "hosts/gpu#/setup.sh"] {
            let patterns: Vec<String> = (1..=1000).map(|host| form.replace('#', &host.to_string())).collect();
            let index = Index::new(patterns.iter().map(String::as_str).collect());
            assert_eq!(index.candidates("hosts/gpu512/setup.sh"), [4, 50, 511], "{form}");
        }
    }
}
