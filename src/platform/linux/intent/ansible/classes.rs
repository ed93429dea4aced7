//! The hosts that get the same actions, which become one profile.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::files::{Entry, Files, Kind, stem};
use super::run::Outcome;
use super::signs::Bearing;
use super::{Action, Profile, Selector};
use crate::base::Order;
use crate::model::{Origin, Text};

/// A position in [`Classes`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct HostClass(usize);

#[derive(Default)]
pub struct Classes {
    /// Each with the playbook or role that gives it.
    list: Vec<(Text, Outcome)>,
    by_actions: FxHashMap<String, HostClass>,
    by_host: BTreeMap<Text, BTreeSet<HostClass>>,
    unbound: BTreeSet<HostClass>,
    /// Every file that a task names, whether or not it runs.
    pub named: BTreeSet<Text>,
}

impl Classes {
    /// `None` for an outcome that sets nothing.
    pub fn add(&mut self, mut outcome: Outcome, path: Text) -> Option<HostClass> {
        self.named.extend(std::mem::take(&mut outcome.named));
        if outcome.actions.is_empty() {
            return None;
        }
        let id = *self.by_actions.entry(format!("{:?}", outcome.actions)).or_insert(HostClass(self.list.len()));
        outcome.files.insert(path);
        match self.list.get_mut(id.0) {
            Some((_, known)) => known.files.extend(outcome.files),
            None => self.list.push((path, outcome)),
        }
        Some(id)
    }

    pub fn add_unbound(&mut self, outcome: Outcome, path: Text) {
        let id = self.add(outcome, path);
        self.unbound.extend(id);
    }

    pub fn bind(&mut self, id: HostClass, host: &str) {
        if ["localhost", "127.0.0.1"].contains(&host) {
            self.unbound.insert(id);
        } else {
            self.by_host.entry(host.into()).or_default().insert(id);
        }
    }

    /// Nothing says which of a host's playbooks runs last, so where they disagree the setting is unknown.
    fn profile(&self, ids: &BTreeSet<HostClass>, selector: Selector) -> Profile {
        let mut parts: Vec<&(Text, Outcome)> = ids.iter().map(|id| &self.list[id.0]).collect();
        parts.order_by_key(|(path, outcome)| (outcome.bearing != Bearing::Roce, stem(path) != "site"));
        let (mut actions, mut seen) = (Vec::new(), FxHashSet::default());
        for (place, (_, outcome)) in parts.iter().enumerate() {
            let is_new = |action: &&Action| parts.len() == 1 || seen.insert(format!("{action:?}")) || place == 0;
            let own: Vec<Action> = outcome.actions.iter().filter(is_new).cloned().collect();
            if place == 0 { actions = own } else { actions.push(Action::Maybe(own)) }
        }
        let files: BTreeSet<Text> = parts.iter().flat_map(|(_, outcome)| outcome.files.iter().copied()).collect();
        let at = Origin::new(parts.first().map(|(path, _)| *path).unwrap_or_default(), 1, Text::default());
        let is_passive = parts.iter().all(|(_, outcome)| outcome.bearing != Bearing::Roce);
        Profile { is_passive, ..Profile::new(at, Vec::from_iter(files), selector, actions) }
    }

    pub fn profiles(&self, files: &Files<'_>) -> Vec<Profile> {
        let mut hosts: BTreeMap<&BTreeSet<HostClass>, Vec<Text>> = BTreeMap::new();
        for (host, ids) in &self.by_host {
            hosts.entry(ids).or_default().push(*host);
        }
        let bound: BTreeSet<HostClass> = hosts.keys().flat_map(|ids| ids.iter().copied()).collect();
        let unbound = self.unbound.difference(&bound).map(|id| self.profile(&BTreeSet::from([*id]), Selector::Unbound));
        let bound = hosts.into_iter().map(|(ids, hosts)| self.profile(ids, Selector::Hosts(hosts)));
        let mut profiles: Vec<Profile> = bound.chain(unbound).collect();
        // A script whose task is skipped on every host is no setup of its own.
        let used: FxHashSet<Text> = profiles.iter().flat_map(|profile| profile.files.iter().copied()).collect();
        let is_payload = |entry: Entry<'_>| entry.kind == Kind::Other && entry.bearing != Bearing::None;
        let is_unused = |path: &Text| !used.contains(path) && files.get(path).is_some_and(is_payload);
        let unused: Vec<Text> = self.named.iter().copied().filter(is_unused).collect();
        if let Some(first) = unused.first() {
            let at = Origin::new(*first, 1, Text::default());
            profiles.push(Profile::new(at, unused, Selector::Hosts(Vec::new()), Vec::new()));
        }
        profiles
    }
}
