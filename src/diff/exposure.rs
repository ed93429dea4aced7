//! The hosts that notice a change, and the uplinks that it takes away.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::coverage::new_port_gaps;
use super::effect::{Fate, fates};
use super::reach::is_spare_on_spine;
use super::sides::Sides;
use crate::base::Order;
use crate::lint::Analysis;
use crate::model::{PortRole, Text, Topic};
use crate::network::reach::Host;
use crate::network::{DeviceId, Network, PortId};

/// The worst first. A host has only its worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Harm {
    Isolated,
    /// RoCE fails at its own link, or at one that leads up from its switch.
    Fails,
    MayBeIsolated,
    Unverified,
    FewerPaths,
    Interrupted,
    Mended,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Affected {
    pub harm: Harm,
    pub device: Text,
    /// The switch's port, where its host is not among the inputs.
    pub port: Option<Text>,
}

#[derive(Clone, Copy, Debug)]
pub struct Uplinks {
    pub switch: Text,
    pub before: usize,
    pub after: usize,
}

/// The earlier side's switches, by how many links they are from one that has hosts.
struct Tiers<'a> {
    network: &'a Network,
    tier: FxHashMap<DeviceId, usize>,
}

/// The switch port at the far end of a link that is up.
fn far_switch(network: &Network, id: PortId) -> Option<PortId> {
    network.peer(id).filter(|far| network.is_switch(*far) && !network.port(id).down && !network.port(*far).down)
}

/// It leads to a switch, among the inputs or not, and is no peer link.
fn is_fabric_link(network: &Network, id: PortId) -> bool {
    let port = network.port(id);
    let is_unloaded = || network.peer(id).is_none() && network.unloaded_neighbour(id).is_some_and(|far| far.is_switch);
    port.role == PortRole::Data && !port.down && (far_switch(network, id).is_some() || is_unloaded())
}

impl<'a> Tiers<'a> {
    fn new(network: &'a Network, edges: impl Iterator<Item = DeviceId>) -> Self {
        let mut tier: FxHashMap<DeviceId, usize> = edges.map(|id| (id, 0)).collect();
        let mut queue: VecDeque<(DeviceId, usize)> = tier.keys().map(|id| (*id, 0)).collect();
        while let Some((id, own)) = queue.pop_front() {
            for far in network.site.ports_of(id).filter_map(|(port, _)| far_switch(network, port)) {
                tier.entry(far.device).or_insert_with(|| {
                    queue.push_back((far.device, own + 1));
                    own + 1
                });
            }
        }
        Self { network, tier }
    }

    fn leads_down(&self, id: PortId) -> bool {
        self.network.peer(id).is_some_and(|far| self.tier.get(&far.device) < self.tier.get(&id.device))
    }

    /// Gives each switch the worst harm of those above it.
    fn spread_down(&self, harms: &mut FxHashMap<DeviceId, Harm>) {
        let mut switches: Vec<DeviceId> = self.tier.keys().copied().collect();
        switches.order_by_key(|id| std::cmp::Reverse(self.tier.get(id)));
        for id in switches {
            let Some(harm) = harms.get(&id).copied() else { continue };
            let down = self.network.site.ports_of(id).filter(|(port, _)| self.leads_down(*port));
            for far in down.filter_map(|(port, _)| far_switch(self.network, port)) {
                worsen(harms, far.device, harm);
            }
        }
    }
}

fn worsen<Key: Eq + std::hash::Hash>(harms: &mut FxHashMap<Key, Harm>, key: Key, harm: Harm) {
    harms.entry(key).and_modify(|own| *own = harm.min(*own)).or_insert(harm);
}

/// What became of each earlier RoCE port. One that no longer carries anything is `Isolated`.
fn at_ports(sides: &Sides<'_>, after: &Analysis, interrupted: &[PortId]) -> FxHashMap<PortId, Harm> {
    let (old, new) = rayon::join(|| fates(sides.before), || fates(after));
    let doubted: FxHashSet<PortId> =
        new_port_gaps(sides, after).filter(|(_, gap)| gap.topic == Topic::Path).map(|(id, _)| id).collect();
    let is_roce = |id: &PortId| sides.before.flow.roles[*id].roce;
    let mut harms: FxHashMap<_, _> =
        interrupted.iter().copied().filter(is_roce).map(|id| (id, Harm::Interrupted)).collect();
    for id in sides.before.network.site.ports().map(|(id, _)| id).filter(is_roce) {
        let later = sides.later(id);
        let harm = match (old[id].0, later.map_or(Fate::Down, |later| new[later].0)) {
            // A host whose output is gone is listed as removed.
            _ if later.is_none() && !sides.before.network.is_switch(id) || !sides.owns(id.device) => continue,
            (old, Fate::Down | Fate::CutOff) if old < Fate::CutOff => Harm::Isolated,
            (old, new @ (Fate::Lossy | Fate::TooLarge)) if old < new => Harm::Fails,
            _ if later.is_some_and(|later| doubted.contains(&later)) => Harm::MayBeIsolated,
            (Fate::Lossless, Fate::Unverified) => Harm::Unverified,
            (old, Fate::Lossless | Fate::Unverified) if old >= Fate::Lossy => Harm::Mended,
            _ => continue,
        };
        worsen(&mut harms, id, harm);
    }
    harms
}

/// `interrupted` has the earlier ports whose traffic stops for a while.
pub fn of(sides: &Sides<'_>, interrupted: &[PortId]) -> (Vec<Affected>, Vec<Uplinks>) {
    let (before, network) = (sides.before, &sides.before.network);
    let Some(after) = sides.after else { return Default::default() };
    let harms = at_ports(sides, after, interrupted);
    if harms.is_empty() {
        return Default::default();
    }
    let on_link =
        |id: PortId| [Some(id), network.peer(id)].into_iter().filter_map(|end| harms.get(&end?).copied()).min();
    let edges = before.flow.domains.attachments.iter().filter(|own| !is_spare_on_spine(before, own));
    let mut legs: Vec<(Host, PortId)> = edges.filter_map(|own| Some((own.host?, own.port))).collect();
    let tiers = Tiers::new(network, legs.iter().map(|(_, port)| port.device));
    let is_off_fabric =
        |id: &PortId| !network.is_switch(*id) && network.peer(*id).is_none_or(|far| !network.is_switch(far));
    let nics = network.site.ports().map(|(id, _)| id).filter(|id| before.flow.roles[*id].roce).filter(is_off_fabric);
    legs.extend(nics.filter(|id| !network.device(id.device).stands_in).map(|id| (Host::Known(id.device), id)));

    let (mut switches, mut uplinks) = (FxHashMap::default(), Vec::new());
    for id in network.site.device_ids().filter(|id| tiers.tier.contains_key(id)) {
        let ports = network.site.ports_of(id).map(|(port, _)| port).filter(|port| before.flow.roles[*port].roce);
        let up: Vec<PortId> = ports.filter(|port| is_fabric_link(network, *port) && !tiers.leads_down(*port)).collect();
        let lost = up.iter().filter(|port| on_link(**port) == Some(Harm::Isolated)).count();
        let left = up.len() - lost + if lost > 0 { new_links(sides, after, id) } else { 0 };
        for harm in up.iter().filter_map(|port| on_link(*port)) {
            match harm {
                Harm::Isolated if left >= up.len() => {}
                Harm::Isolated => worsen(&mut switches, id, Harm::FewerPaths),
                harm => worsen(&mut switches, id, harm),
            }
        }
        let Some(later) = sides.later_device(id).filter(|_| left < up.len()) else { continue };
        uplinks.push(Uplinks { switch: after.network.device(later).name, before: up.len(), after: left });
        let mut ports = after.network.site.ports_of(later);
        if left == 0
            && tiers.tier.get(&id) == Some(&0)
            && ports.all(|(port, _)| far_switch(&after.network, port).is_none())
        {
            worsen(&mut switches, id, Harm::Isolated);
        }
    }
    tiers.spread_down(&mut switches);

    let on_leg = |port: PortId| on_link(port).into_iter().chain(switches.get(&port.device).copied()).min();
    let attached: FxHashSet<Host> =
        legs.iter().filter(|(_, port)| on_leg(*port) != Some(Harm::Isolated)).map(|(host, _)| *host).collect();
    let mut hosts = FxHashMap::default();
    for (host, port) in &legs {
        match on_leg(*port) {
            Some(Harm::Isolated) if attached.contains(host) => worsen(&mut hosts, *host, Harm::FewerPaths),
            Some(harm) => worsen(&mut hosts, *host, harm),
            None => {}
        }
    }
    let affected = |(host, _): &(Host, PortId)| {
        let (id, port) = match *host {
            Host::Known(id) => (id, None),
            Host::Unseen(id, port) => (id, Some(port)),
        };
        let is_removed = port.is_none() && sides.later_device(id).is_none();
        Some(Affected { harm: hosts.remove(host).filter(|_| !is_removed)?, device: network.device(id).name, port })
    };
    (legs.iter().filter_map(affected).collect(), uplinks)
}

/// How many RoCE links to other switches a switch has only after the change.
fn new_links(sides: &Sides<'_>, after: &Analysis, id: DeviceId) -> usize {
    let network = &sides.before.network;
    let old = network.site.ports_of(id).filter(|(port, _)| is_fabric_link(network, *port));
    let old: FxHashSet<PortId> = old.filter_map(|(port, _)| sides.later(port)).collect();
    let ports = sides.later_device(id).into_iter().flat_map(|later| after.network.site.ports_of(later));
    ports
        .filter(|(port, _)| {
            after.flow.roles[*port].roce && is_fabric_link(&after.network, *port) && !old.contains(port)
        })
        .count()
}
