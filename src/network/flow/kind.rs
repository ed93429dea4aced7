//! Ports that treat traffic alike, whatever their names and lines. A hop between two such ports as the hop before is
//! not worked out again, except in a debug build, which asserts that the result is the same.

use std::sync::Arc;

use crate::model::{Class, Classifier, Entry, Fact, Nic, Port, Queue};
use crate::network::{Network, PortId};

/// How many kinds a port is compared with. A fabric has few, and they alternate.
const MOST_RECENT: usize = 4;

/// Equal only for ports that agree in all that `cross` and the rules' `hop` hooks test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kind(u32);

/// The kind of the first interface of each port.
pub fn of_ports(network: &Network) -> Vec<(PortId, Kind)> {
    let mut kinds = Vec::new();
    let (mut recent, mut count) = (Vec::<(Kind, &Port)>::new(), 0);
    for device in network.site.device_ids() {
        for (id, port) in network.ports_of(device) {
            let known = recent.iter().position(|(_, other)| are_alike(port, other));
            let position = known.unwrap_or_else(|| {
                count += 1;
                recent.truncate(MOST_RECENT - 1);
                recent.push((Kind(count), port));
                recent.len() - 1
            });
            recent.swap(0, position);
            // The next port most likely shares this one's policies, which is quick to see.
            recent[0].1 = port;
            kinds.push((id, recent[0].0));
        }
    }
    kinds
}

fn agree_by<T>(one: &Fact<T>, other: &Fact<T>, agree: impl Fn(&T, &T) -> bool) -> bool {
    match (one, other) {
        (Fact::Known(one, at), Fact::Known(other, other_at)) => at.set_by == other_at.set_by && agree(one, other),
        (Fact::Unknown, Fact::Unknown) | (Fact::Poisoned, Fact::Poisoned) => true,
        _ => false,
    }
}

fn agree<T: PartialEq>(one: &Fact<T>, other: &Fact<T>) -> bool {
    agree_by(one, other, T::eq)
}

fn both<T>(one: Option<&T>, other: Option<&T>, agree: impl Fn(&T, &T) -> bool) -> bool {
    one.zip(other)
        .map_or(one.is_none() && other.is_none(), |(one, other)| std::ptr::eq(one, other) || agree(one, other))
}

fn each<T>(one: &[T], other: &[T], agree: impl Fn(&T, &T) -> bool) -> bool {
    std::ptr::eq(one, other) || one.len() == other.len() && one.iter().zip(other).all(|(one, other)| agree(one, other))
}

fn are_alike(one: &Port, other: &Port) -> bool {
    let nics = |one: &Nic, other: &Nic| {
        one.tags_priority == other.tags_priority
            && agree_by(&one.vlans, &other.vlans, |one, other| {
                (one.tagged.is_empty(), one.also_untagged) == (other.tagged.is_empty(), other.also_untagged)
            })
    };
    let entries = |one: &Entry, other: &Entry| {
        one.takes == other.takes && agree(&one.class, &other.class) && one.effects == other.effects
    };
    let classifiers = |one: &Option<Arc<Classifier>>, other: &Option<Arc<Classifier>>| {
        both(one.as_deref(), other.as_deref(), |one, other| {
            each(&one.entries, &other.entries, entries) && entries(&one.fallback, &other.fallback)
        })
    };
    let classes = |one: &Class, other: &Class| {
        agree(&one.pauses, &other.pauses)
            && agree(&one.stopped_by, &other.stopped_by)
            && both(one.mtu.as_ref(), other.mtu.as_ref(), agree)
    };
    let queues = |one: &Queue, other: &Queue| {
        one.number == other.number
            && agree(&one.scheduler, &other.scheduler)
            && agree(&one.congestion, &other.congestion)
    };
    both(one.nic.as_deref(), other.nic.as_deref(), nics)
        && one.untagged_pcp == other.untagged_pcp
        && agree(&one.pfc, &other.pfc)
        && agree(&one.link_pause, &other.link_pause)
        && agree(&one.interface.mtu, &other.interface.mtu)
        && agree(&one.interface.mode, &other.interface.mode)
        && agree_by(&one.interface.classifier, &other.interface.classifier, classifiers)
        && each(&one.classes, &other.classes, classes)
        && each(&one.queues, &other.queues, queues)
}
