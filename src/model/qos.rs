//! How a port sorts traffic into classes, and what each class gets.

use std::sync::Arc;

use super::{ClassId, Dscp, DscpSet, Fact, IpFamily, Mtu, Origin, Priority, PrioritySet, Text};

/// A platform's names for a policy and an entry in it. Checks pass them on unread, to name a
/// finding's cause and to word its fix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Handle {
    pub policy: Text,
    pub entry: Text,
}

/// What a classifier can see of a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Header {
    pub dscp: Dscp,
    pub pcp: Priority,
    pub family: Option<IpFamily>,
    /// UDP to port 4791.
    pub is_roce: bool,
}

/// The packets that one classifier entry takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Match {
    pub dscps: DscpSet,
    pub pcps: PrioritySet,
    pub family: Option<IpFamily>,
    pub only_roce: bool,
    pub certainty: Certainty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certainty {
    Certain,
    /// The entry also tests something that the input does not show, such as addresses.
    Possible,
    Poisoned,
}

impl Match {
    pub const ANY: Self = Self {
        dscps: DscpSet::ALL,
        pcps: PrioritySet::ALL,
        family: None,
        only_roce: false,
        certainty: Certainty::Certain,
    };
    pub const UNDECIDABLE: Self = Self { certainty: Certainty::Possible, ..Self::ANY };
    pub const POISONED: Self = Self { certainty: Certainty::Poisoned, ..Self::ANY };

    pub fn dscps(dscps: DscpSet) -> Self {
        Self { dscps, ..Self::ANY }
    }

    pub fn pcps(pcps: PrioritySet) -> Self {
        Self { pcps, ..Self::ANY }
    }

    pub fn tests_pcp(self) -> bool {
        self.pcps != PrioritySet::ALL
    }

    fn admits(self, header: Header) -> bool {
        self.dscps.contains(header.dscp)
            && self.pcps.contains(header.pcp)
            && (header.is_roce || !self.only_roce)
            && self.family.zip(header.family).is_none_or(|(wanted, sent)| wanted == sent)
    }
}

/// What a classifier entry does besides picking a class.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SideEffects {
    pub dscp: Option<(Dscp, Origin)>,
    pub pcp: Option<(Priority, Origin)>,
    /// A policer that can drop.
    pub policer: Option<Origin>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub takes: Match,
    /// The line that says what it takes.
    pub at: Origin,
    pub name: Text,
    pub class: Fact<ClassId>,
    pub effects: Option<Arc<SideEffects>>,
}

/// Entries tried in order. The first that takes a packet decides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Classifier {
    pub name: Text,
    pub at: Origin,
    pub entries: Vec<Entry>,
    /// Takes whatever no entry does.
    pub fallback: Entry,
}

#[derive(Clone, Copy, Debug)]
pub enum Classified<'a> {
    Matched(&'a Entry),
    Fallback(&'a Entry),
    Undecidable,
    Poisoned,
}

impl<'a> Classified<'a> {
    pub fn entry(self) -> Option<&'a Entry> {
        match self {
            Self::Matched(entry) | Self::Fallback(entry) => Some(entry),
            Self::Undecidable | Self::Poisoned => None,
        }
    }

    pub fn class(self) -> Option<ClassId> {
        self.entry()?.class.get()
    }
}

impl Classifier {
    pub fn classify(&self, header: Header) -> Classified<'_> {
        let mut possible: Option<&Entry> = None;
        let takers = self.entries.iter().filter(|entry| entry.takes.admits(header));
        for entry in takers.chain([&self.fallback]) {
            if entry.takes.certainty == Certainty::Poisoned || entry.class.is_poisoned() {
                return Classified::Poisoned;
            }
            // An entry that may or may not match is harmless while the outcome is the same.
            let differs = |other: &Entry| other.class.get() != entry.class.get() || other.effects != entry.effects;
            if entry.class.is_unknown() || possible.is_some_and(differs) {
                return Classified::Undecidable;
            }
            match entry.takes.certainty {
                Certainty::Possible => possible = Some(entry),
                _ if std::ptr::eq(entry, &self.fallback) => return Classified::Fallback(entry),
                _ => return Classified::Matched(entry),
            }
        }
        Classified::Undecidable
    }
}

/// The flow control of one class at one port.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Class {
    pub handle: Handle,
    /// The priorities paused when the class backs up. None means that it drops instead.
    pub pauses: Fact<PrioritySet>,
    /// The received pause priorities that stop its queue.
    pub stopped_by: Fact<PrioritySet>,
    /// A size limit of its own, where it has one.
    pub mtu: Option<Fact<Mtu>>,
}

impl Class {
    pub fn is_lossless(&self) -> bool {
        self.pauses.get().is_some_and(|pauses| !pauses.is_empty())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scheduler {
    Strict,
    /// A percentage, or a relative weight.
    Share(u8),
    /// The platform's own choice.
    Automatic,
}

/// Queue depths in bytes, where the platform states them in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Thresholds {
    pub min: Option<u32>,
    pub max: Option<u32>,
    pub probability: Option<u8>,
}

/// What a queue does as it fills. On a NIC, `Marks` means that it reacts to marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Congestion {
    Ignores,
    Marks(Thresholds),
    Drops,
}

/// The egress queue that one class uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Queue {
    pub handle: Handle,
    pub number: u8,
    pub scheduler: Fact<Scheduler>,
    pub congestion: Fact<Congestion>,
}

impl Queue {
    pub fn marks(&self) -> bool {
        matches!(self.congestion, Fact::Known(Congestion::Marks(_), _))
    }
}
