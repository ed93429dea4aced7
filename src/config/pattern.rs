//! A name with `*` and `?` wildcards, matched without regard to case.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::model::{Text, port_key, short_name};

#[derive(Clone, Debug)]
pub struct Pattern {
    pub text: Text,
    glob: GlobSet,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self, globset::Error> {
        let glob = GlobBuilder::new(text).case_insensitive(true).build()?;
        // A set reports a pattern that is too complex to compile, where a single matcher panics.
        Ok(Self { text: text.into(), glob: GlobSetBuilder::new().add(glob).build()? })
    }

    /// A domain suffix on the pattern does not matter.
    pub fn matches_device(&self, name: &str) -> bool {
        self.glob.is_match(name)
            || self.glob.is_match(short_name(name))
            || short_name(&self.text).eq_ignore_ascii_case(name)
    }

    /// `Eth1/*` matches `Ethernet1/1` too.
    pub fn matches_port(&self, name: &str) -> bool {
        let shortened = name.strip_prefix("Ethernet").map(|number| format!("Eth{number}"));
        self.glob.is_match(name)
            || shortened.is_some_and(|name| self.glob.is_match(name))
            || port_key(&self.text) == port_key(name)
    }
}
