//! Which forwarding class a unit gives each code point.

use super::bindings::{Bindings, Cos, Reference};
use super::classes::Field;
use super::pause::Profile;
use crate::model::*;
use crate::syntax::tree::Place;

/// How many classifiers may import one another.
const MOST_IMPORTS: usize = 8;

/// The code points that one line gives one class.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub class: &'static str,
    pub points: u64,
    pub at: Origin,
}

#[derive(Clone, Debug)]
pub struct Mapping {
    pub name: &'static str,
    pub field: Field,
    pub at: Origin,
    /// No two have a code point in common.
    pub rows: Vec<Row>,
    /// Those that two classes claim.
    pub contested: u64,
    /// The class of a unit that has a fixed one.
    pub fixed: Option<Reference>,
}

impl Mapping {
    pub fn built_in(field: Field, at: Origin) -> Self {
        let rows: &[(&str, u64)] = match field {
            Field::Dscp => &[("network-control", 1 << 48 | 1 << 56)],
            Field::Pcp => &[("fcoe", 1 << 3), ("no-loss", 1 << 4), ("network-control", 1 << 6 | 1 << 7)],
        };
        let rows = rows.iter().map(|(class, points)| Row { class, points: *points, at: at.by_default() }).collect();
        Self { name: "default", field, at, rows, contested: 0, fixed: None }
    }

    pub fn read(cos: Cos<'_>, field: Field, named: Reference, depth: usize) -> Fact<Self> {
        if named.name == "default" {
            return Fact::Known(Self::built_in(field, named.at), named.at);
        }
        if let Some(known) = cos.lookup.mappings.borrow().get(&(named.name, field)).filter(|_| depth == 0) {
            return Fact::Known(known.clone(), named.at);
        }
        let section = cos.place.child("classifiers").child(field.keyword());
        cos.lookup.object("classifier", section, named).and_then(|place, at| {
            let mut own = Self { name: named.name, field, at, rows: Vec::new(), contested: 0, fixed: None };
            let (mut taken, mut is_read) = (0, true);
            for (class, word, at) in listed(place) {
                let point = field.point(cos.place, word);
                let bit = point.map_or(0, |point| 1 << point);
                is_read &= point.is_some();
                own.contested |= bit & taken & !own.points_of(class);
                match own.rows.last_mut().filter(|row| (row.class, row.at) == (class, at)) {
                    _ if bit & !taken == 0 => {}
                    Some(row) => row.points |= bit,
                    None => own.rows.push(Row { class, points: bit, at }),
                }
                taken |= bit;
            }
            let imported = match place.child("import").word() {
                _ if !is_read || depth > MOST_IMPORTS => Fact::Unknown,
                Some((name, at)) => Self::read(cos, field, Reference { name, at }, depth + 1).map(|other| other.rows),
                None => Fact::Known(Vec::new(), at),
            };
            imported.and_then(|rows, _| {
                let rest = rows.into_iter().map(|row| Row { points: row.points & !taken, ..row });
                own.rows.extend(rest.filter(|row| row.points != 0));
                cos.lookup.mappings.borrow_mut().insert((named.name, field), own.clone());
                Fact::Known(own, named.at)
            })
        })
    }

    pub fn points_of(&self, class: &str) -> u64 {
        self.rows.iter().filter(|row| row.class == class).fold(0, |all, row| all | row.points)
    }

    /// A DSCP of a lossless class that the port's profile leaves out is not paused.
    pub fn classifier(&self, cos: Cos<'_>, profile: Option<&Profile<'_>>) -> Classifier {
        let class_of = |name: &'static str, at: Origin, is_paused: bool| match cos.classes.named(name) {
            Some(class) => Fact::from(class.unpaused_id.filter(|_| !is_paused).or(class.id).zip(Some(at))),
            None => cos.lookup.missing(
                "forwarding class",
                cos.place.get("forwarding-classes class"),
                Reference { name, at },
            ),
        };
        let entry = |takes, name: &str, class, at| Entry { takes, at, name: name.into(), class, effects: None };
        let contested = entry(self.field.matching(self.contested), "", Fact::Unknown, self.at);
        let mut entries = Vec::from_iter((self.contested != 0).then_some(contested));
        let listed =
            profile.filter(|own| self.field == Field::Dscp && own.field == Some(Field::Dscp)).map(|own| own.inputs);
        for Row { class, points, at } in self.rows.iter().copied() {
            let is_lossless = cos.classes.named(class).is_some_and(|class| class.no_loss.is(true));
            let paused = listed.filter(|listed| is_lossless && listed & self.points_of(class) != 0).unwrap_or(u64::MAX);
            let parts =
                [(points & paused, true), (points & !paused, false)].into_iter().filter(|(points, _)| *points != 0);
            entries.extend(parts.map(|(points, is_paused)| {
                entry(self.field.matching(points), class, class_of(class, at, is_paused), at)
            }));
        }
        let fallback = match self.fixed {
            Some(Reference { name, at }) => entry(Match::ANY, name, class_of(name, at, true), at),
            None => entry(Match::ANY, "best-effort", Fact::Known(ClassId::ZERO, self.at.by_default()), self.at),
        };
        Classifier { name: self.name.into(), at: self.at, entries, fallback }
    }
}

/// Each code point that a classifier lists, with its class.
fn listed(classifier: Place<'_>) -> impl Iterator<Item = (&'static str, &'static str, Origin)> {
    classifier.child("forwarding-class").entries().flat_map(|(class, place)| {
        let points = place.child("loss-priority").entries().flat_map(|(_, own)| own.child("code-points").in_order());
        points.filter_map(move |(word, point)| Some((class, word, point.line()?)))
    })
}

/// What classifies IP on a unit. A DSCP classifier leaves the 802.1p one only what is not IP.
/// `trusts_tags` says that the default classifier can lead to a paused class here.
pub fn of_unit(cos: Cos<'_>, bindings: &Bindings<'_>, unit: &str, trusts_tags: bool) -> Fact<Option<Mapping>> {
    if let Some(Some(fixed)) = bindings.find(Some(unit), "forwarding-class").get() {
        let mapping =
            Mapping { name: "", rows: Vec::new(), fixed: Some(fixed), ..Mapping::built_in(Field::Dscp, fixed.at) };
        return Fact::Known(Some(mapping), fixed.at);
    }
    let [by_dscp, by_pcp] =
        Field::BOTH.map(|field| bindings.find(Some(unit), &["classifiers ", field.keyword()].concat()));
    let by_precedence = |(_, entry): &(_, Place<'_>)| {
        super::bindings::places(*entry, Some(unit), "classifiers inet-precedence").any(Place::exists)
    };
    match (by_dscp, by_pcp) {
        (Fact::Known(Some(named), _), _) => Mapping::read(cos, Field::Dscp, named, 0).map(Some),
        _ if bindings.entries.iter().any(by_precedence) => Fact::Unknown,
        (Fact::Known(..) | Fact::Unknown, Fact::Known(Some(named), _)) => {
            Mapping::read(cos, Field::Pcp, named, 0).map(Some)
        }
        _ => by_dscp.and_then(|_, dscp_at| {
            by_pcp.and_then(|_, pcp_at| {
                let at = if pcp_at.is_written() { pcp_at } else { dscp_at };
                Fact::Known(trusts_tags.then(|| Mapping::built_in(Field::Pcp, at)), at)
            })
        }),
    }
}
