//! Each class's egress queue, with its scheduler and ECN.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::bindings::{Bindings, Cos, SCHEDULER_MAP, reference};
use crate::model::*;
use crate::syntax::tree::Place;

const MOST_COMPARED: usize = 16;

type Object<'c> = Fact<Option<(&'static str, Place<'c>)>>;

/// The scheduler map that covers a class on a port: its own, or that of the set which has the class.
pub fn map_of<'c>(cos: Cos<'c>, bindings: &Bindings<'_>, class: &str) -> Object<'c> {
    let (maps, sets) = (cos.place.child("scheduler-maps"), bindings.place(None, "forwarding-class-set"));
    let has_class =
        |set: &str| cos.place.child("forwarding-class-sets").child(set).child("class").child(class).exists();
    let in_set =
        sets.entries().find(|(set, _)| has_class(set)).map(|(_, set)| set.child("output-traffic-control-profile"));
    let profile = in_set.unwrap_or_else(|| bindings.place(None, "output-traffic-control-profile"));
    let bound = match profile.word() {
        Some(_) => (cos.lookup.follow(
            "traffic control profile",
            cos.place.child("traffic-control-profiles"),
            reference(profile),
        ))
        .and_then(|own, at| own.map_or(Fact::Known(None, at), |(_, own)| reference(own.child(SCHEDULER_MAP)))),
        None => bindings.find(None, SCHEDULER_MAP),
    };
    cos.lookup.follow("scheduler map", maps, bound)
}

pub fn scheduler_of<'c>(cos: Cos<'c>, map: Object<'c>, class: &str) -> Object<'c> {
    map.and_then(|map, at| {
        let named = |(_, map): (_, Place<'c>)| reference(map.child("forwarding-class").child(class).child("scheduler"));
        cos.lookup.follow("scheduler", cos.place.child("schedulers"), map.map_or(Fact::Known(None, at), named))
    })
}

/// Ports with equal queues share them.
#[derive(Default)]
pub struct Queues {
    /// For the ports on which one scheduler map alone decides.
    by_map: FxHashMap<&'static str, Arc<[Queue]>>,
    others: Vec<Arc<[Queue]>>,
}

impl Queues {
    pub fn of_port(&mut self, cos: Cos<'_>, bindings: &Bindings<'_>) -> Arc<[Queue]> {
        let is_simple = ["forwarding-class-set", "output-traffic-control-profile"]
            .iter()
            .all(|key| !bindings.place(None, key).exists());
        let map = is_simple.then(|| bindings.place(None, SCHEDULER_MAP).word()).flatten();
        if let Some((name, _)) = map.filter(|(name, _)| cos.place.child("scheduler-maps").child(name).exists()) {
            return self.by_map.entry(name).or_insert_with(|| queues(cos, bindings)).clone();
        }
        let own = queues(cos, bindings);
        let shared = self.others.iter().find(|other| **other == own).cloned();
        self.others.extend((shared.is_none() && self.others.len() < MOST_COMPARED).then(|| own.clone()));
        shared.unwrap_or(own)
    }
}

fn queues(cos: Cos<'_>, bindings: &Bindings<'_>) -> Arc<[Queue]> {
    let sets = bindings.place(None, "forwarding-class-set");
    let queue = |id: ClassId| {
        let number = cos.classes.with_id(id).map_or(id.get(), |class| class.queue);
        let sharing = cos.classes.all.iter().filter(|class| class.queue == number);
        let found: Vec<_> =
            sharing.map(|class| scheduler_of(cos, map_of(cos, bindings, class.name), class.name)).collect();
        let found = found
            .iter()
            .find(|own| !matches!(own, Fact::Known(None, _)))
            .or(found.first())
            .copied()
            .unwrap_or_default();
        let mut members =
            sets.keys().flat_map(|set| cos.place.child("forwarding-class-sets").child(set).child("class").keys());
        let is_in_set = members.any(|name| cos.classes.named(name).is_some_and(|class| class.queue == number));
        let left_out = sets.line().filter(|_| !is_in_set && cos.place.absence.origin().is_some());
        Queue {
            handle: Handle {
                policy: found.get().flatten().map_or("", |(name, _)| name).into(),
                entry: text!("queue {number}"),
            },
            number,
            scheduler: Fact::from(left_out.map(|at| (Scheduler::Share(0), at)))
                .or(found
                    .and_then(|own, at| own.map_or(Fact::Known(Scheduler::Automatic, at), |(_, own)| scheduler(own)))),
            congestion: found
                .and_then(|own, at| own.map_or(Fact::Known(Congestion::Ignores, at), |(_, own)| congestion(cos, own))),
        }
    };
    cos.classes.ids().map(queue).collect()
}

fn scheduler(own: Place<'_>) -> Fact<Scheduler> {
    let strict =
        own.child("priority").word().filter(|(word, _)| *word == "strict-high").map(|(_, at)| (Scheduler::Strict, at));
    let share = |word: &str| word.parse::<f32>().ok().map(|percent| Scheduler::Share(percent.ceil() as u8));
    Fact::from(strict).or(own.get("transmit-rate percent").or_default(share, Scheduler::Automatic))
}

/// The first line of a scheduler that names a drop profile.
pub fn drop_profile(scheduler: Place<'_>) -> Option<Place<'_>> {
    let by_protocol =
        scheduler.get("drop-profile-map loss-priority").entries().flat_map(|(_, own)| own.child("protocol").entries());
    by_protocol.map(|(_, own)| own.child("drop-profile")).find(|own| own.word().is_some())
}

/// ECN needs both the flag and a drop profile. Its thresholds are shares of the queue, which the model does not hold.
fn congestion(cos: Cos<'_>, own: Place<'_>) -> Fact<Congestion> {
    let flag = own.child("explicit-congestion-notification");
    let Some(at) = flag.line() else { return flag.absence.map(|()| Congestion::Ignores) };
    let Some(named) = drop_profile(own) else { return Fact::Known(Congestion::Ignores, at) };
    cos.lookup.follow("drop profile", cos.place.child("drop-profiles"), reference(named)).and_then(|profile, _| {
        let Some((_, profile)) = profile else { return Fact::Unknown };
        let stepped =
            profile.child("fill-level").entries().filter_map(|(_, own)| Some(own.child("drop-probability").word()?.0));
        let listed = profile.get("interpolate drop-probability").keys().chain(stepped);
        match listed.filter_map(|word| word.parse().ok()).max() {
            Some(0) => Fact::Known(Congestion::Ignores, profile.line().unwrap_or(at)),
            probability => Fact::Known(Congestion::Marks(Thresholds { probability, ..Thresholds::default() }), at),
        }
    })
}
