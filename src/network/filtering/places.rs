//! Finds the filters in force, and whose traffic each of them sees.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::party::overlap;
use super::ways::Ways;
use super::{Carriage, Filtering, PartyId, Point, Set};
use crate::model::*;
use crate::network::flow::Flow;
use crate::network::reach::{Domains, Node, Place};
use crate::network::{DeviceId, Network, PortId};

/// Whether a switch has a filter in force that may drop RoCE.
pub(super) fn has_strict_filter(device: &Device) -> bool {
    let is_strict = |filter: &Filter| filter.is_strict() || filter.is_closed();
    let has_strict = |own: &Filters| own.ingress.iter().chain(&own.egress).any(|filter| is_strict(filter));
    let on_port = |port: &Port| {
        has_strict(&port.interface.filters) || port.vlan_interfaces.iter().any(|own| has_strict(&own.filters))
    };
    device.ports.iter().any(on_port)
        || device.gateways.iter().any(|own| has_strict(&own.filters))
        || device.forwarding.vlan_filters.iter().any(|(_, filter)| is_strict(filter))
}

/// The filters that a port applies to the traffic of one VLAN or VRF, and of one subnet if that is given.
pub fn on_port(port: &Port, place: Place, subnet: Option<Address>, is_ingress: bool) -> Vec<&Filter> {
    let in_vrf = |own: &&Interface| {
        let serves = |subnet| own.addresses.is_empty() || own.addresses.iter().any(|(own, _)| overlap(*own, subnet));
        place == Place::Vrf(own.vrf.get().unwrap_or_default()) && subnet.is_none_or(serves)
    };
    let subinterfaces = port.vlan_interfaces.iter().filter(|own| own.subinterface.is_some());
    let mut used: Vec<&Interface> = subinterfaces.filter(in_vrf).collect();
    if used.is_empty() || !port.interface.addresses.is_empty() && in_vrf(&&port.interface) {
        used.push(&port.interface);
    }
    used.into_iter().flat_map(|own| own.filters.of(is_ingress)).map(Arc::as_ref).collect()
}

pub fn on_vlan(device: &Device, place: Place) -> impl Iterator<Item = &Filter> {
    let covers = move |vlans: &VlanSet| matches!(place, Place::Vlan(vlan) if vlans.contains(vlan));
    device.forwarding.vlan_filters.iter().filter(move |(vlans, _)| covers(vlans)).map(|(_, filter)| &**filter)
}

/// The filters that may stop the tunnels in which RoCE crosses a link.
pub fn under_tunnels<'a>(network: &'a Network, flow: &Flow, filtering: &Filtering<'_>) -> Vec<Point<'a>> {
    let (domains, mut found) = (&flow.domains, Vec::new());
    let legs = filtering.ids().map(|id| filtering.party(id).leg);
    let used: FxHashSet<Node> = legs.flat_map(|leg| [leg.segment, leg.domain]).flatten().collect();
    let underlay = |switch: DeviceId| domains.set_of(domains.nodes.default_vrf(switch));
    let carried = domains.tunnelled.iter().filter(|node| used.contains(&domains.set_of(**node)));
    let underlays: FxHashSet<Node> = carried.map(|node| underlay(domains.nodes.device(*node))).collect();
    for (id, port) in network.site.ports().filter(|(id, port)| flow.roles[*id].roce && port.is_routed()) {
        let is_uplink = port.interface.vrf.is(Vrf::default()) && filtering.on_edge(id).next().is_none();
        if is_uplink && network.is_switch(id) && underlays.contains(&underlay(id.device)) {
            let bound = port.interface.filters.ingress.iter().chain(&port.interface.filters.egress);
            let closed = bound.filter(|filter| filter.sees(IpFamily::V4) && filter.is_closed());
            found.extend(closed.map(|filter| Point { filter, device: id.device, port: Some(id), is_transit: true }));
        }
    }
    found
}

pub(super) struct Survey<'a, 'f> {
    network: &'a Network,
    domains: &'a Domains,
    filtering: &'f mut Filtering<'a>,
    entering: BTreeMap<Node, Vec<PartyId>>,
    ways: FxHashMap<Carriage, Ways<'a>>,
    /// The parties that enter at some nodes.
    behind: FxHashMap<Vec<Node>, Set>,
}

impl<'a, 'f> Survey<'a, 'f> {
    pub fn run(network: &'a Network, domains: &'a Domains, filtering: &'f mut Filtering<'a>) {
        let mut entering: BTreeMap<Node, Vec<PartyId>> = BTreeMap::new();
        for id in filtering.ids() {
            entering.entry(filtering.party(id).leg.entry).or_default().push(id);
        }
        let mut survey =
            Self { network, domains, filtering, entering, ways: FxHashMap::default(), behind: FxHashMap::default() };
        survey.edges();
        survey.gateways();
        survey.cables();
    }

    fn edges(&mut self) {
        for id in self.filtering.ids() {
            let party = *self.filtering.party(id);
            let (port, place) = (self.network.site.port(party.port), self.domains.nodes.place(party.leg.entry));
            for is_source in [true, false] {
                let own = on_port(port, place, party.leg.subnet, is_source).into_iter();
                for filter in
                    own.chain(on_vlan(self.network.device(party.port.device), place)).filter(|own| own.is_strict())
                {
                    let point = Point { filter, device: party.port.device, port: Some(party.port), is_transit: false };
                    let peers = self.filtering.peers(id);
                    self.filtering.apply(point, id, is_source, peers);
                }
            }
        }
    }

    /// A host is routed by its own switch if that has a gateway for it, and else by any gateway of its segment.
    fn gateways(&mut self) {
        let domains = self.domains;
        let has_gateway: FxHashSet<Node> = domains.routers().iter().map(|router| router.vlan).collect();
        let mut remote: FxHashMap<Node, Vec<PartyId>> = FxHashMap::default();
        for (entry, parties) in self.entering.iter().filter(|(entry, _)| !has_gateway.contains(entry)) {
            remote.entry(domains.set_of(*entry)).or_default().extend(parties);
        }
        for (router, is_ingress) in domains.routers().iter().flat_map(|router| [(router, true), (router, false)]) {
            for filter in router.filters.of(is_ingress).iter().filter(|own| own.is_strict()) {
                let point = Point { filter, device: domains.nodes.device(router.vrf), port: None, is_transit: false };
                let served =
                    self.entering.get(&router.vlan).into_iter().chain(remote.get(&domains.set_of(router.vlan)));
                let served: Vec<PartyId> = served.flatten().copied().collect();
                for id in &served {
                    let leg = self.filtering.party(*id).leg;
                    let is_in_subnet = |subnet| router.addresses.iter().any(|own| overlap(*own, subnet));
                    if leg.domain == Some(domains.set_of(router.vrf)) && leg.subnet.is_some_and(is_in_subnet) {
                        let peers = self.filtering.peers_by(*id, Carriage::Routed);
                        self.filtering.apply(point, *id, is_ingress, peers);
                    }
                }
                // Hosts' own VLANs are taken to carry no routes between switches.
                if served.is_empty() && domains.is_transit(router.vlan) {
                    let ends = if is_ingress { [router.vlan, router.vrf] } else { [router.vrf, router.vlan] };
                    self.link(filter, point.device, None, ends);
                }
            }
        }
    }

    fn cables(&mut self) {
        let (network, nodes) = (self.network, &self.domains.nodes);
        let is_vlan = |node: Node| matches!(nodes.place(node), Place::Vlan(_));
        for (joint, end) in self.domains.joints.iter().flat_map(|joint| [(joint, 0), (joint, 1)]) {
            let (id, own, other) = (joint.ports[end], joint.nodes[end], joint.nodes[1 - end]);
            // A routed port that faces a VLAN is one of the gateways.
            if !is_vlan(own) && is_vlan(other) {
                continue;
            }
            for (is_ingress, ends) in [(true, [other, own]), (false, [own, other])] {
                let bound = on_port(network.site.port(id), nodes.place(own), None, is_ingress).into_iter();
                for filter in
                    bound.chain(on_vlan(network.device(id.device), nodes.place(own))).filter(|own| own.is_strict())
                {
                    self.link(filter, id.device, Some(id), ends);
                }
            }
        }
    }

    /// Applies a filter to the traffic that goes from one node straight to another.
    fn link(&mut self, filter: &'a Filter, device: DeviceId, port: Option<PortId>, ends: [Node; 2]) {
        let point = Point { filter, device, port, is_transit: true };
        for carriage in [Carriage::Bridged, Carriage::Routed] {
            let ways = self.ways.entry(carriage).or_insert_with(|| {
                let legs = self.filtering.ids().map(|id| self.filtering.party(id).leg);
                let sets = legs.flat_map(|leg| [leg.segment, leg.domain]).flatten().collect();
                Ways::new(self.network, self.domains, carriage, self.entering.keys().copied().collect(), &sets)
            });
            let (sides, is_source) = ways.across(ends);
            for (entry, beyond) in sides {
                let beyond = *self.behind.entry(beyond).or_insert_with_key(|entries| {
                    self.filtering.sets.store(entries.iter().flat_map(|entry| &self.entering[entry]).copied().collect())
                });
                for id in &self.entering[&entry] {
                    let peers = self.filtering.peers_by(*id, carriage);
                    let peers = self.filtering.sets.both(peers, beyond);
                    self.filtering.apply(point, *id, is_source, peers);
                }
            }
        }
    }
}
