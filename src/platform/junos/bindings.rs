//! What `class-of-service interfaces` binds to a port, by its name or by a wildcard.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use super::classes::Field;
use super::classify::Mapping;
use super::inherit::Patterns;
use crate::base::Order;
use crate::model::*;
use crate::syntax::tree::Place;

pub const PROFILE: &str = "congestion-notification-profile";
pub const SCHEDULER_MAP: &str = "scheduler-map";

/// A name that a line refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reference {
    pub name: &'static str,
    pub at: Origin,
}

pub struct Bindings<'c> {
    /// The entries that fit the port or its bundle, the closest first. Some may be inactive or deleted.
    pub entries: Vec<(&'static str, Place<'c>)>,
    /// Those that fit only a bundle's member.
    of_member: Vec<(&'static str, Place<'c>)>,
    absence: Fact<()>,
    /// A binding came from an entry that may not apply to this port.
    pub is_doubtful: Cell<bool>,
}

fn has_setting(place: Place<'_>) -> bool {
    place.word().is_some()
        || place.keys().any(|key| key == super::statement::UNREAD)
        || place.entries().any(|(_, own)| has_setting(own))
}

/// The entries of `class-of-service interfaces`.
pub struct Table<'c> {
    all: Place<'c>,
    wildcards: Vec<&'static str>,
    patterns: RefCell<Patterns>,
}

impl<'c> Table<'c> {
    pub fn new(cos: Place<'c>) -> Self {
        const MOST_WILDCARDS: usize = 1024;
        let all = cos.child("interfaces");
        let keys = all.keys().chain(all.lost_entries().map(|(key, _)| key));
        let mut wildcards: Vec<_> = keys.filter(|key| key.contains(['*', '[', '?']) || *key == "all").collect();
        wildcards.order_by_key(|key| (*key == "all", std::cmp::Reverse(key.len())));
        let all = if wildcards.len() > MOST_WILDCARDS { Place::nowhere(Fact::Unknown) } else { all };
        wildcards.truncate(MOST_WILDCARDS);
        Self { all, wildcards, patterns: RefCell::default() }
    }

    fn fitting(&self, name: &'static str) -> Vec<(&'static str, Place<'c>)> {
        let fits = |key: &&'static str| *key == "all" || self.patterns.borrow_mut().fits(key, name);
        [name]
            .into_iter()
            .chain(self.wildcards.iter().copied().filter(fits))
            .map(|key| (key, self.all.child(key)))
            .collect()
    }

    pub fn bindings(&self, port: &Port) -> Bindings<'c> {
        let (entries, shown) = (self.fitting(port.configured_as().as_str()), self.all.absence);
        let own_at = port.bundle.map_or(port.at, |bundle| bundle.at).by_default();
        let at = entries.iter().find_map(|(_, entry)| entry.line()).map_or(own_at, Origin::by_default);
        Bindings {
            entries,
            of_member: port.bundle.map(|_| self.fitting(port.name.as_str())).unwrap_or_default(),
            absence: shown.and_then(|(), _| Fact::Known((), at)),
            is_doubtful: Cell::new(false),
        }
    }
}

/// Where in an entry a unit's binding may stand, the closest first.
pub fn places<'c>(entry: Place<'c>, unit: Option<&str>, leaf: &str) -> impl Iterator<Item = Place<'c>> {
    let in_units = unit.into_iter().flat_map(|unit| [unit, "*"]).map(move |unit| entry.child("unit").child(unit));
    in_units.chain([entry]).map(move |parent| parent.get(leaf))
}

impl<'c> Bindings<'c> {
    /// No source says whether a closer entry hides all of a wildcard's, or whether a member's entry counts.
    pub fn place(&self, unit: Option<&str>, leaf: &str) -> Place<'c> {
        let (mut absence, entries) = (self.absence, || self.entries.iter().chain(&self.of_member));
        for (position, (_, entry)) in entries().enumerate() {
            for place in places(*entry, unit, leaf) {
                if place.word().is_some() || leaf == "forwarding-class-set" && place.entries().next().is_some() {
                    let is_hidden = entries().take(position).any(|(_, closer)| has_setting(*closer));
                    self.is_doubtful.set(self.is_doubtful.get() || is_hidden || position >= self.entries.len());
                    return place;
                }
                // A line that removes it, or may have set it, says more than the default does.
                if absence.origin().is_some_and(|at| !at.is_written())
                    && place.absence.origin().is_none_or(Origin::is_written)
                {
                    absence = place.absence;
                }
            }
        }
        Place::nowhere(absence)
    }

    pub fn find(&self, unit: Option<&str>, leaf: &str) -> Fact<Option<Reference>> {
        reference(self.place(unit, leaf))
    }
}

pub fn reference(place: Place<'_>) -> Fact<Option<Reference>> {
    match place.word() {
        Some((name, at)) => Fact::Known(Some(Reference { name, at }), at),
        None => place.absence.map(|()| None),
    }
}

pub struct Undefined {
    pub kind: &'static str,
    pub reference: Reference,
    /// The defined name that is closest to it, and that name again if no other is as close.
    pub meant: (Option<&'static str>, Option<&'static str>),
}

/// Follows references, and keeps those that lead nowhere.
#[derive(Default)]
pub struct Lookup {
    pub undefined: RefCell<Vec<Undefined>>,
    /// The classifiers that have been read.
    pub mappings: RefCell<FxHashMap<(&'static str, Field), Mapping>>,
}

impl Lookup {
    /// Poisoned where a complete config lacks the object.
    pub fn object<'c>(&self, kind: &'static str, section: Place<'c>, reference: Reference) -> Fact<Place<'c>> {
        let place = section.child(reference.name);
        if place.exists() { place.sound() } else { self.missing(kind, section, reference) }
    }

    pub fn missing<T>(&self, kind: &'static str, section: Place<'_>, reference: Reference) -> Fact<T> {
        section.absence.and_then(|(), _| {
            let mut undefined = self.undefined.borrow_mut();
            if undefined.last().is_none_or(|last| last.reference != reference) {
                undefined.push(Undefined { kind, reference, meant: guess(reference.name, section.keys()) });
            }
            Fact::Poisoned
        })
    }

    /// The object that a binding names, if there is a binding.
    pub fn follow<'c>(
        &self,
        kind: &'static str,
        section: Place<'c>,
        bound: Fact<Option<Reference>>,
    ) -> Fact<Option<(&'static str, Place<'c>)>> {
        bound.and_then(|bound, at| match bound {
            Some(own) => self.object(kind, section, own).and_then(|place, _| Fact::Known(Some((own.name, place)), at)),
            None => Fact::Known(None, at),
        })
    }
}

/// What all ports of a switch resolve their class of service against.
#[derive(Clone, Copy)]
pub struct Cos<'c> {
    pub place: Place<'c>,
    pub classes: &'c super::classes::Classes,
    pub lookup: &'c Lookup,
}
