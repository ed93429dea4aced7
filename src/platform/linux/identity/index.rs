//! Finds a host's netdevs by name, since a host with containers or VFs has thousands.

use std::ops::{Deref, DerefMut};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Identity;
use crate::platform::linux::observation::Subject;

/// In the order in which they are first named.
pub struct Identities {
    all: Vec<Identity>,
    positions: FxHashMap<Subject, usize>,
}

impl Identities {
    pub(super) fn new() -> Self {
        // Eight NICs, each under three names.
        const USUAL: usize = 24;
        Self { all: Vec::with_capacity(USUAL), positions: FxHashMap::with_capacity_and_hasher(USUAL, FxBuildHasher) }
    }

    pub fn position(&self, subject: Subject) -> Option<usize> {
        self.positions.get(&subject).copied()
    }

    pub fn named(&self, subject: Subject) -> Option<&Identity> {
        self.all.get(self.position(subject)?)
    }

    pub(super) fn position_or_add(&mut self, subject: Subject) -> usize {
        *self.positions.entry(subject).or_insert_with(|| {
            self.all.push(Identity::new(subject));
            self.all.len() - 1
        })
    }

    /// The earlier absorbs the later, whose place stays empty until [`Self::close_gaps`].
    pub(super) fn merge(&mut self, first: usize, second: usize) {
        let (kept, absorbed) = (first.min(second), std::mem::take(&mut self.all[first.max(second)]));
        for subject in &absorbed.subjects {
            self.positions.insert(*subject, kept);
        }
        self.all[kept].absorb(absorbed);
    }

    pub(super) fn remove(&mut self, position: usize) {
        for subject in std::mem::take(&mut self.all[position]).subjects {
            self.positions.remove(&subject);
        }
    }

    pub(super) fn close_gaps(&mut self) {
        let (mut moved, mut kept) = (Vec::with_capacity(self.all.len()), 0);
        for identity in &self.all {
            moved.push(kept);
            kept += usize::from(!identity.subjects.is_empty());
        }
        if kept < self.all.len() {
            self.all.retain(|identity| !identity.subjects.is_empty());
            self.positions.values_mut().for_each(|position| *position = moved[*position]);
        }
    }

    /// The positions of those that have each key.
    pub fn grouped(&self, key: fn(&Identity) -> Option<Subject>) -> Groups {
        let mut groups = Groups::default();
        for (position, identity) in self.all.iter().enumerate() {
            groups.add(key(identity), position);
        }
        groups
    }
}

impl Deref for Identities {
    type Target = [Identity];

    fn deref(&self) -> &[Identity] {
        &self.all
    }
}

impl DerefMut for Identities {
    fn deref_mut(&mut self) -> &mut [Identity] {
        &mut self.all
    }
}

/// Positions among a host's netdevs, by a name that several may have in common.
#[derive(Default)]
pub struct Groups(FxHashMap<Subject, Vec<usize>>);

impl Groups {
    pub fn add(&mut self, key: Option<Subject>, position: usize) {
        if let Some(key) = key {
            self.0.entry(key).or_default().push(position);
        }
    }

    pub fn get(&self, key: Subject) -> impl Iterator<Item = usize> + use<'_> {
        self.0.get(&key).map_or(&[][..], Vec::as_slice).iter().copied()
    }
}
