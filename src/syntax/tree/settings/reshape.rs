//! What a tree does beyond `set` and `unset`: inactive branches, copies, order, and layers that add up to one tree.

use super::{Place, Setting, Settings, State};
use crate::base::error::Result;
use crate::base::{Fact, Order, Origin};

impl Settings {
    pub fn new(root: Setting) -> Self {
        Self { root, visits: 0 }
    }

    /// The top of the tree, with its inactive branches.
    pub fn as_written(&self) -> Place<'_> {
        Place { sees_inactive: true, ..self.root(None) }
    }

    fn find(&mut self, keys: &[&str]) -> Option<&mut Setting> {
        keys.iter().try_fold(&mut self.root, |setting, key| {
            setting.children.get_mut(key).filter(|child| !matches!(child.state, State::Removed))
        })
    }

    /// Takes a branch out of force, or with `None` puts it back. False if there is no such branch.
    pub fn deactivate(&mut self, keys: &[&str], by: Option<Origin>) -> bool {
        self.find(keys).map(|setting| setting.deactivated = by.map(Box::new)).is_some()
    }

    /// Copies or moves a branch to a sibling's name. False if there is no such branch, or the name is taken.
    pub fn copy(&mut self, keys: &[&str], name: &'static str, is_move: bool, at: Origin) -> Result<bool> {
        let Some((key, parents)) = keys.split_last() else { return Ok(false) };
        let is_taken = self.find(&[parents, &[name]].concat()).is_some();
        let Some(mut copy) = self.find(keys).filter(|_| !is_taken).cloned() else { return Ok(false) };
        self.spend(copy.size(), at)?;
        let Some(parent) = self.find(parents) else { return Ok(false) };
        copy.at = at;
        match parent.children.get_mut(key).filter(|_| is_move) {
            Some(old) => {
                *old = Setting::removed(at);
                *parent.children.slot(name) = copy;
            }
            None => parent.add(name, copy),
        }
        Ok(true)
    }

    /// Puts a branch just before or after a sibling. False if either is missing.
    pub fn reorder(&mut self, keys: &[&str], sibling: &str, is_after: bool, at: Origin) -> Result<bool> {
        let parents = &keys[..keys.len().saturating_sub(1)];
        let rank = self.find(&[parents, &[sibling]].concat()).map(|sibling| sibling.rank + u32::from(is_after));
        let (Some(rank), true) = (rank, self.find(keys).is_some()) else { return Ok(false) };
        let Some(parent) = self.find(parents) else { return Ok(false) };
        parent.last_child_rank += 1;
        for (key, child) in parent.children.all_mut() {
            child.rank = if keys.last() == Some(&*key) { rank } else { child.rank + u32::from(child.rank >= rank) };
        }
        let visits = parent.children.all().len();
        self.spend(visits, at).map(|()| true)
    }
}

impl Setting {
    /// Has the value of the first layer that has one, and no children yet.
    pub fn of_layers<'c>(layers: impl Iterator<Item = Place<'c>> + Clone) -> Self {
        let mut settings = layers.filter_map(|layer| layer.setting);
        let decisive = settings.clone().find(|own| !matches!(own.state, State::Present)).or(settings.next());
        decisive.map_or_else(Self::default, |own| Self {
            at: own.at,
            state: own.state.clone(),
            may_have_faults: own.may_have_faults,
            ..Self::default()
        })
    }

    pub fn unknown(at: Origin) -> Self {
        Self { at, state: State::Unread, may_have_faults: true, ..Self::default() }
    }

    pub fn removed(at: Origin) -> Self {
        Self { at, state: State::Removed, ..Self::default() }
    }

    /// Adds a child after the others.
    pub fn add(&mut self, key: &'static str, child: Self) {
        self.last_child_rank += 1;
        self.may_have_faults |= child.may_have_faults;
        *self.children.slot(key) = Self { rank: self.last_child_rank, ..child };
    }

    fn size(&self) -> usize {
        1 + self.children.all().iter().map(|(_, child)| child.size()).sum::<usize>()
    }

    fn is_plain(&self, is_plain_key: fn(&'static str) -> bool) -> bool {
        self.deactivated.is_none()
            && self.children.all().iter().all(|(key, child)| is_plain_key(key) && child.is_plain(is_plain_key))
    }
}

impl<'c> Place<'c> {
    /// A copy of this branch, if all of it is active and all its keys pass a test.
    pub fn copy_if_plain(self, is_plain_key: fn(&'static str) -> bool) -> Option<Setting> {
        self.setting.filter(|setting| setting.is_plain(is_plain_key)).cloned()
    }

    /// Its entries in the order in which they were written.
    pub fn in_order(self) -> Vec<(&'static str, Place<'c>)> {
        let mut entries: Vec<_> = self.entries().collect();
        entries.order_by_key(|(_, place)| place.setting.map(|setting| setting.rank));
        entries
    }

    pub fn keys(self) -> impl Iterator<Item = &'static str> {
        self.entries().map(|(key, _)| key)
    }

    /// The entries that a line removed or deactivated, with that line.
    pub fn lost_entries(self) -> impl Iterator<Item = (&'static str, Origin)> {
        let lost = self.children().filter(|(_, place)| !place.exists());
        lost.filter_map(|(key, place)| Some((key, place.absence.origin()?)))
    }

    pub fn is_inactive(self) -> bool {
        self.setting.is_some_and(|setting| setting.deactivated.is_some())
    }

    /// This place, unless a line anywhere in it was refused or not understood.
    pub fn sound(self) -> Fact<Self> {
        if self.is_invalidated() {
            return self.absence.map(|()| self);
        }
        let first_fault = |_| self.entries().map(|(_, child)| child.sound()).find(|child| child.value().is_none());
        let fault = self.setting.filter(|setting| setting.may_have_faults).and_then(first_fault);
        fault.unwrap_or_else(|| self.line().map(|at| (self.whole(), at)).into())
    }
}
