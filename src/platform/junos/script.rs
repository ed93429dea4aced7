//! The changes that one file makes to one device, and the tree that they add up to.

use rustc_hash::FxHashSet;

use crate::base::error::Result;
use crate::model::{Neighbour, Origin, Platform, Text};
use crate::platform::fragment::records;
use crate::platform::{Fragment, FragmentKind};
use crate::syntax::tree::{End, Settings, Statement, Verb, is_backout};

/// What is done at a statement's path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Write,
    Deactivate,
    Activate,
    Copy(Text),
    Rename(Text),
    Before(Text),
    After(Text),
}

#[derive(Clone, Debug)]
pub struct Change {
    pub action: Action,
    pub statement: Statement,
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub prompt: Option<Text>,
    pub at: Option<Origin>,
    pub changes: Vec<Change>,
    pub neighbours: Vec<Neighbour>,
    /// Its last `host-name` outside any group.
    pub host_name: Option<(Text, Origin)>,
    /// It has text that starts at the top of the tree, and that no filter has thinned.
    pub is_from_top: bool,
    pub has_gaps: bool,
}

impl Change {
    pub fn keys(&self) -> Vec<&'static str> {
        self.statement.keys().collect()
    }

    /// False if the switch would not find what it names.
    pub fn apply(&self, settings: &mut Settings) -> Result<bool> {
        let Statement { verb, end, at, .. } = &self.statement;
        match self.action {
            _ if *end == End::Skipped && *verb == Verb::Unset => Ok(true),
            Action::Write => settings.apply(&self.statement).map(|()| true),
            Action::Deactivate => Ok(settings.deactivate(&self.keys(), Some(*at))),
            Action::Activate => Ok(settings.deactivate(&self.keys(), None)),
            Action::Copy(name) => settings.copy(&self.keys(), name.as_str(), false, *at),
            Action::Rename(name) => settings.copy(&self.keys(), name.as_str(), true, *at),
            Action::Before(name) => settings.reorder(&self.keys(), name.as_str(), false, *at),
            Action::After(name) => settings.reorder(&self.keys(), name.as_str(), true, *at),
        }
    }

    fn meaning(&self) -> String {
        format!("{:?} {}", self.action, self.statement.meaning())
    }
}

impl Script {
    pub fn push(&mut self, change: Change) {
        let Statement { end, at, .. } = &change.statement;
        self.at.get_or_insert(*at);
        if let End::Value(name) = end
            && change.statement.path.len() == 2
            && change.statement.keys().eq(["system", "host-name"])
        {
            self.host_name = Some(((*name).into(), *at));
        }
        // Routing is most of a config, and one note that a block holds more is enough.
        if !self
            .changes
            .last()
            .is_some_and(|last| last.action == change.action && change.statement.repeats(&last.statement))
        {
            self.changes.push(change);
        }
    }

    /// The last line may go on in one that was not understood.
    pub fn doubt_last(&mut self) {
        self.has_gaps = true;
        if let Some(last) = self.changes.last_mut().filter(|last| last.statement.end != End::Skipped) {
            last.statement.end = End::Unread;
        }
    }

    pub fn has(&self, section: &str) -> bool {
        self.changes.iter().any(|change| change.statement.is_in(section))
    }

    fn name_in_group(&self) -> Option<Text> {
        self.changes.iter().find_map(|change| match (&change.statement.end, change.statement.keys().last()) {
            (End::Value(name), Some("host-name")) => Some((*name).into()),
            _ => None,
        })
    }

    pub fn is_whole(&self) -> bool {
        // A switch prints `version` first, and some of these after its class of service.
        let last = ["protocols", "routing-options", "routing-instances", "switch-options", "vlans"];
        let is_framed = match self.has("version") {
            true => last.iter().any(|section| self.has(section)),
            false => self.host_name.is_some() || self.name_in_group().is_some(),
        };
        self.is_from_top && !self.has_gaps && is_framed && self.has("interfaces")
    }

    pub fn into_fragment(mut self) -> Option<Fragment> {
        let kind = match self.changes.is_empty() {
            true => FragmentKind::Status,
            false if self.is_whole() => FragmentKind::CompleteConfig,
            false => FragmentKind::Partial,
        };
        let name = self.host_name.map(|(name, _)| name).or(self.prompt).or_else(|| self.name_in_group());
        let at = self.host_name.map(|(_, at)| at).or(self.at)?;
        let neighbours = std::mem::take(&mut self.neighbours);
        Some(Fragment::new(Platform::Junos, kind, at, self).named(name).seeing(neighbours))
    }
}

/// What a change to an excerpt's file alters, to put on top of a complete config that lacks it. Only a capture loses
/// what the excerpt loses: a config file keeps its own lines.
pub fn edits(fragment: &Fragment, on_capture: bool) -> Vec<Change> {
    fn changes(fragments: &[Fragment]) -> Vec<&Change> {
        records::<Script>(fragments).into_iter().flat_map(|script| &script.changes).collect()
    }
    let Some(earlier) = fragment.earlier.as_deref() else { return Vec::new() };
    let (old, new) = (changes(earlier), changes(std::slice::from_ref(fragment)));
    if old.is_empty() && is_backout(&fragment.at.path) {
        return Vec::new();
    }
    let without = |all: &[&Change], others: &[&Change]| -> Vec<Change> {
        let others: FxHashSet<String> = others.iter().map(|other| other.meaning()).collect();
        all.iter().copied().filter(|own| !others.contains(&own.meaning())).cloned().collect()
    };
    let undoing = |Change { action, statement }: Change| match (action, statement.verb) {
        (Action::Deactivate, _) => Some(Change { action: Action::Activate, statement }),
        // A block that the excerpt no longer opens may hold more on the device.
        (Action::Write, Verb::Set) if statement.end != End::Nothing || statement.path.len() > 3 => {
            Some(Change { action, statement: Statement { verb: Verb::Unset, ..statement } })
        }
        _ => None,
    };
    without(&old, &new).into_iter().filter(|_| on_capture).filter_map(undoing).chain(without(&new, &old)).collect()
}
