//! What one file says about one switch, in order.

use std::sync::Arc;

use super::forwarding::Unapplied;
use super::{Fault, Parsed, Statement, Vendor};
use crate::model::{Neighbour, Origin, Platform, Text, short_name};
use crate::platform::fragment::without_spare_room;
use crate::platform::{Fragment, FragmentKind};

/// How much of the configuration some text holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Everything,
    /// The maps and `system qos`.
    QosMaps,
    /// All of each interface listed.
    Interfaces,
    /// The policies in force for the whole switch.
    SystemPolicies,
    /// Some lines, with no promise about the others.
    Part,
}

#[derive(Clone)]
pub enum Step<V: Vendor> {
    Statement(u32, Arc<Parsed<V>>),
    LeaveBlock,
    Begin(Extent),
    Elision,
    /// The file stops here, too early.
    Cut,
    /// The whole configuration is erased.
    Wipe,
}

#[derive(Clone, Default)]
pub struct Script<V: Vendor> {
    pub name: Option<Text>,
    /// The `hostname` line, else the first line that concerns the switch.
    pub at: Origin,
    pub steps: Vec<Step<V>>,
    pub neighbours: Vec<Neighbour>,
    pub has_hostname: bool,
    pub has_interface: bool,
    /// About how many blocks of interfaces it opens.
    pub interface_headers: usize,
    pub has_gaps: bool,
    /// Its config is the one saved for the next boot.
    pub is_saved: bool,
    pub unapplied: Unapplied,
    pub own: V::Script,
}

impl<V: Vendor> Script<V> {
    pub fn named(name: Option<Text>) -> Self {
        Self { name, ..Self::default() }
    }

    pub fn is_named(&self, name: Text) -> bool {
        self.name.is_some_and(|own| short_name(&own).eq_ignore_ascii_case(short_name(&name)))
    }

    pub fn is_empty(&self) -> bool {
        self.at.line == 0
    }

    pub fn seen_at(&mut self, at: Origin) -> &mut Self {
        if self.is_empty() {
            self.at = at;
        }
        self
    }

    pub fn is_whole(&self) -> bool {
        self.has_hostname && self.has_interface && !self.has_gaps
    }

    pub fn lines(&self) -> impl Iterator<Item = &Parsed<V>> {
        self.steps.iter().filter_map(|step| if let Step::Statement(_, parsed) = step { Some(&**parsed) } else { None })
    }

    /// Forgets a well-formed setting that the switch answered with an error, and says whether it did.
    pub(super) fn take_back(&mut self, line: u32) -> bool {
        let taken = self.steps.pop_if(|step| {
            let Step::Statement(own, parsed) = step else { return false };
            *own == line
                && !matches!(
                    parsed.statement,
                    Statement::Open(_) | Statement::Unusable(Fault::Refused(_) | Fault::Unread)
                )
        });
        taken.is_some()
    }

    pub fn into_fragment(mut self, platform: Platform, has_config: bool) -> Fragment {
        let config = if self.is_whole() { FragmentKind::CompleteConfig } else { FragmentKind::Partial };
        let kind = if has_config { config } else { FragmentKind::Status };
        self.steps = without_spare_room(self.steps);
        let (name, neighbours) = (self.name, std::mem::take(&mut self.neighbours));
        let is_saved = self.is_saved;
        let mut fragment = Fragment::new(platform, kind, self.at, self).named(name).seeing(neighbours);
        fragment.is_saved = is_saved;
        fragment
    }
}
