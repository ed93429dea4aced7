//! A name with `*` and `?` wildcards, matched without regard to case.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::model::{Text, port_key, short_name};

const LONGEST_PLAIN: usize = 255;

#[derive(Clone, Debug)]
pub struct Pattern {
    pub text: Text,
    /// Compiling takes long, so only a pattern with more than `*` and `?` is compiled.
    glob: Option<GlobSet>,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self, globset::Error> {
        let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"[]{}\\".contains(&byte);
        if text.len() <= LONGEST_PLAIN && text.bytes().all(is_plain) && !text.contains("**") {
            return Ok(Self { text: text.into(), glob: None });
        }
        let glob = GlobBuilder::new(text).case_insensitive(true).build()?;
        // A set reports a pattern that is too complex to compile, where a single matcher panics.
        Ok(Self { text: text.into(), glob: Some(GlobSetBuilder::new().add(glob).build()?) })
    }

    fn is_match(&self, name: &str) -> bool {
        self.glob.as_ref().map_or_else(|| fits(self.text.as_bytes(), name.as_bytes()), |glob| glob.is_match(name))
    }

    /// A domain suffix on the pattern does not matter.
    pub fn matches_device(&self, name: &str) -> bool {
        self.is_match(name) || self.is_match(short_name(name)) || short_name(&self.text).eq_ignore_ascii_case(name)
    }

    /// `Eth1/*` matches `Ethernet1/1` too.
    pub fn matches_port(&self, name: &str) -> bool {
        let shortened = name.strip_prefix("Ethernet").map(|number| format!("Eth{number}"));
        self.is_match(name)
            || shortened.is_some_and(|name| self.is_match(&name))
            || port_key(&self.text) == port_key(name)
    }
}

/// Each run between two stars takes the first place where it fits, which leaves the most for the others.
fn fits(pattern: &[u8], name: &[u8]) -> bool {
    let is_same = |run: &[u8], part: &[u8]| {
        run.len() == part.len() && run.iter().zip(part).all(|(own, far)| *own == b'?' || own.eq_ignore_ascii_case(far))
    };
    let mut runs = pattern.split(|byte| *byte == b'*');
    let (Some(first), Some(last)) = (runs.next(), runs.next_back()) else { return is_same(pattern, name) };
    let Some(between) = name.len().checked_sub(first.len() + last.len()) else { return false };
    let (start, rest) = name.split_at(first.len());
    let (middle, end) = rest.split_at(between);
    let take = |left: usize, run: &[u8]| {
        Some(left + middle[left..].windows(run.len()).position(|part| is_same(run, part))? + run.len())
    };
    is_same(first, start) && is_same(last, end) && runs.filter(|run| !run.is_empty()).try_fold(0, take).is_some()
}
