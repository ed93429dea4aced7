//! Where each RoCE host enters the fabric, and whom it can reach from there.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::hash::Hash;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::nodes::{Side, are_neighbours, is_trunk};
use super::{Domains, Node};
use crate::base::Order;
use crate::model::*;
use crate::network::flow::{Role, is_vacant};
use crate::network::{DeviceId, Network, PortId, PortMap};

/// An edge port, with the RoCE NIC on it if that is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attachment {
    pub port: PortId,
    pub nic: Option<PortId>,
    /// `None` where the port leads to a switch that is not loaded, or to a NIC that sends no RoCE.
    pub host: Option<Host>,
    pub(super) legs: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Host {
    Known(DeviceId),
    /// Behind the port or port-channel of this name, on a switch or on either half of a pair.
    Unseen(DeviceId, Text),
}

/// One VLAN or routed interface that a host may use, with one of its subnets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leg {
    /// The VLAN or VRF of its switch that it enters.
    pub entry: Node,
    /// `None` on a routed port.
    pub segment: Option<Node>,
    /// `None` where it has no working gateway.
    pub domain: Option<Node>,
    /// The host's, or else that of its gateway or its neighbours.
    pub subnet: Option<Address>,
    pub is_addressed: bool,
}

/// Legs that reach each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Group {
    Bridged(Node, Option<Address>),
    Routed(Node),
}

impl Leg {
    pub fn bridged(&self) -> Option<Group> {
        Some(Group::Bridged(self.segment?, self.subnet))
    }

    pub fn routed(&self) -> Option<Group> {
        self.domain.map(Group::Routed)
    }

    pub fn groups(&self) -> impl Iterator<Item = Group> + use<> {
        self.routed().into_iter().chain(self.bridged())
    }

    /// Such hosts never ask a gateway for each other.
    pub fn shares_subnet(&self, other: &Self) -> bool {
        self.subnet.is_some() && self.subnet == other.subnet && self.segment.or(other.segment).is_some()
    }
}

/// Which groups and segments have more than one host.
#[derive(Default)]
pub struct Peers {
    /// The only host of each, or `None` if there are more.
    groups: FxHashMap<Group, Option<Host>>,
    segments: FxHashMap<Node, Option<Host>>,
}

impl Peers {
    pub fn new(domains: &Domains) -> Self {
        let mut peers = Self::default();
        for own in domains.attachments.iter().filter(|own| own.host.is_some()) {
            for leg in domains.legs(own) {
                for group in leg.groups() {
                    peers.groups.entry(group).or_insert(own.host).take_if(|only| Some(*only) != own.host);
                }
                if let Some(segment) = leg.segment {
                    peers.segments.entry(segment).or_insert(own.host).take_if(|only| Some(*only) != own.host);
                }
            }
        }
        peers
    }

    /// Whether a host reaches any other.
    pub fn has(&self, domains: &Domains, host: &Attachment) -> bool {
        domains.legs(host).iter().flat_map(Leg::groups).any(|group| self.groups.get(&group) == Some(&None))
    }

    pub fn shares_segment(&self, domains: &Domains, host: &Attachment) -> bool {
        domains.legs(host).iter().filter_map(|leg| leg.segment).any(|own| self.segments.get(&own) == Some(&None))
    }
}

/// Sorts members into parts by their keys, and pairs every other part with the best. On a tie the best is paired with
/// the next too, so that no name decides which is cut off.
pub fn parts<T, K: Clone + Eq + Hash, R: Ord>(
    members: impl IntoIterator<Item = (K, T)>,
    rank: impl Fn(&[T]) -> R,
) -> (Vec<Vec<T>>, Vec<[usize; 2]>) {
    let mut parts: Vec<Vec<T>> = grouped(members.into_iter()).into_iter().map(|(_, part)| part).collect();
    parts.order_by_cached_key(|part| Reverse(rank(part)));
    let tie = matches!(&parts[..], [best, next, ..] if rank(best) == rank(next)).then_some([0, 1]);
    let pairs = tie.into_iter().chain((1..parts.len()).map(|part| [part, 0])).collect();
    (parts, pairs)
}

pub(super) fn attach(network: &Network, roles: &PortMap<Role>, domains: &Domains) -> (Vec<Attachment>, Vec<Leg>) {
    let switches = network.site.par_device_ids().filter(|id| network.device(*id).is_switch());
    let batches: Vec<_> = switches.map(|id| on_switch(network, roles, domains, id)).collect();
    let (mut attachments, mut legs) = (Vec::new(), Vec::new());
    for (own, own_legs) in batches {
        let shift =
            |own: Attachment| Attachment { legs: own.legs.start + legs.len()..own.legs.end + legs.len(), ..own };
        attachments.extend(own.into_iter().map(shift));
        legs.extend(own_legs);
    }
    // Where no gateway gives the subnet, a host that shows none is taken to share that of all the others.
    let mut subnets: FxHashMap<Node, Option<Address>> = FxHashMap::default();
    for (segment, own) in legs.iter().filter(|leg| leg.domain.is_none()).filter_map(|leg| leg.segment.zip(leg.subnet)) {
        let usual = subnets.entry(segment).or_insert(Some(own));
        *usual = usual.filter(|usual| are_neighbours(*usual, own));
    }
    for leg in legs.iter_mut().filter(|leg| leg.domain.is_none()) {
        leg.subnet = leg.segment.and_then(|segment| *subnets.get(&segment)?).or(leg.subnet);
    }
    (attachments, legs)
}

fn on_switch(network: &Network, roles: &PortMap<Role>, domains: &Domains, id: DeviceId) -> (Vec<Attachment>, Vec<Leg>) {
    let (mut attachments, mut legs) = (Vec::new(), Vec::new());
    let mut trunks: Vec<(Option<&Mode>, Range<usize>)> = Vec::new();
    let first_half = LazyCell::new(|| network.pairs.iter().find(|pair| pair[1] == id).map_or(id, |pair| pair[0]));
    for (edge, port) in network.site.ports_of(id).filter(|(edge, _)| roles[*edge].edge) {
        let nic = network.peer(edge).filter(|nic| roles[*nic].roce);
        let unseen = || Host::Unseen(if port.bundle.is_some() { *first_half } else { id }, port.configured_as());
        let host = nic.map(|nic| Host::Known(nic.device)).or_else(|| is_vacant(network, roles, edge).then(unseen));
        // Trunks that are alike share their legs, of which each may have thousands.
        let mode = port.interface.mode.value().filter(|_| nic.is_none() && is_trunk(port));
        let range =
            trunks.iter().find(|(other, _)| *other == mode).map(|(_, range)| range.clone()).unwrap_or_else(|| {
                let start = legs.len();
                let nic = nic.map(|nic| network.site.port(nic));
                let functions = nic.and_then(|port| port.nic.as_ref()).map_or(&[][..], |nic| &nic.functions);
                if functions.is_empty() {
                    add_legs(network, domains, edge, nic, &mut legs);
                }
                // A NIC is reached if its PF or any of its VFs is.
                for function in functions.iter().filter(|own| own.usage != Usage::Idle) {
                    add_legs(network, domains, edge, Some(&function.port), &mut legs);
                }
                trunks.extend(mode.map(|_| (mode, start..legs.len())));
                start..legs.len()
            });
        attachments.push(Attachment { port: edge, nic, host, legs: range });
    }
    (attachments, legs)
}

/// What a switch port does with each tag that its host may use.
pub(super) fn host_sides<'a>(
    domains: &'a Domains,
    port: &'a Port,
    nic: Option<&'a Port>,
) -> impl Iterator<Item = Side<'a>> {
    let vlans = nic.and_then(|nic| nic.nic.as_ref()?.vlans.value());
    let tags = vlans.into_iter().flat_map(|vlans| {
        let untagged = (vlans.tagged.is_empty() || vlans.also_untagged).then_some(None);
        vlans.tagged.iter().map(|(tag, _)| Some(*tag)).chain(untagged)
    });
    // An access port also lets in the tag of its own VLAN.
    let shown = tags.filter_map(|tag| Side::of(port, tag.filter(|tag| !port.interface.mode.is(Mode::Access(*tag)))));
    shown.chain(domains.nodes.sides(port).take_while(move |_| vlans.is_none()).map(|(_, side)| side))
}

fn add_legs(network: &Network, domains: &Domains, edge: PortId, nic: Option<&Port>, legs: &mut Vec<Leg>) {
    let (port, start) = (network.site.port(edge), legs.len());
    let shown = || {
        let addresses = nic.iter().flat_map(|nic| &nic.interface.addresses).map(|(address, _)| *address);
        addresses.filter(|address| !is_link_local(address.ip))
    };
    let is_addressed = shown().next().is_some();
    for side in host_sides(domains, port, nic) {
        let Some(entry) = domains.nodes.find(edge.device, side.place()) else { continue };
        for own in shown().map(Some).chain((!is_addressed).then_some(None)) {
            let serves = |gateway: &Address| own.is_none_or(|own| are_neighbours(own, *gateway));
            let (segment, gateway) = match side {
                Side::Bridged(_) => {
                    let mut routers = domains.routers_in(domains.set_of(entry)).iter();
                    let gateway = routers
                        .find_map(|router| Some((router.vrf, Some(router.addresses.iter().copied().find(serves)?))));
                    (Some(domains.set_of(entry)), gateway)
                }
                Side::Routed(interface) => {
                    let address = interface.addresses.iter().map(|(address, _)| *address).find(serves);
                    let works = (address.is_some() || interface.is_unnumbered)
                        && network.device(edge.device).forwarding.routes(interface.vrf);
                    (None, works.then_some((entry, address)))
                }
            };
            let subnet = gateway.and_then(|(_, address)| address).or(own).map(Address::subnet);
            legs.push(Leg {
                entry,
                segment,
                domain: gateway.map(|(vrf, _)| domains.set_of(vrf)),
                subnet,
                is_addressed,
            });
        }
    }
    if legs.len() == start && domains.is_on_vague_switch(domains.nodes.default_vrf(edge.device)) {
        let entry = domains.nodes.default_vrf(edge.device);
        legs.push(Leg { entry, segment: None, domain: None, subnet: None, is_addressed });
    }
}
