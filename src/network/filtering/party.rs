//! The addresses that RoCE runs between.

use rustc_hash::FxHashMap;

use crate::base::Order;
use crate::model::*;
use crate::network::flow::Flow;
use crate::network::reach::{Attachment, Host, Leg, Place};
use crate::network::{Network, PortId};

/// How many VLANs of a trunk to an unseen host are followed. Those with a filter come first.
const VLANS_PER_TRUNK: usize = 16;

/// One address of a NIC in one VLAN or VRF, or an edge port that stands in for what is behind it.
#[derive(Clone, Copy, Debug)]
pub struct Party {
    pub port: PortId,
    pub host: Option<Host>,
    pub leg: Leg,
    /// The NIC's address, if that is shown.
    pub address: Option<Address>,
    pub dscps: DscpSet,
}

impl Party {
    /// All that is known of its address. Any address may lie behind a switch that is not loaded.
    pub fn subnet(&self) -> Option<Address> {
        let alone = |own: Address| Address { prefix: if own.ip.is_ipv4() { 32 } else { 128 }, ..own };
        self.address.map(alone).or(self.leg.subnet.filter(|_| self.host.is_some()))
    }

    pub fn family(&self) -> IpFamily {
        self.address.or(self.leg.subnet).map_or(IpFamily::V4, Address::family)
    }

    /// `None` stands for a peer that is not among the inputs.
    pub fn sending_to(&self, other: Option<&Self>) -> Datagram {
        let destination = other.and_then(Self::subnet);
        Datagram { family: self.family(), source: self.subnet(), destination, dscps: self.dscps }
    }

    pub fn receiving_from(&self, other: Option<&Self>) -> Datagram {
        let (source, dscps) = other.map_or((None, self.dscps), |other| (other.subnet(), other.dscps));
        Datagram { family: self.family(), source, destination: self.subnet(), dscps }
    }

    /// The parties on one leg of an edge port. There is at least one.
    pub fn on_leg(network: &Network, attachment: &Attachment, leg: Leg, dscps: DscpSet) -> Vec<Self> {
        let shown = attachment.nic.iter().flat_map(|nic| &network.site.port(*nic).interface.addresses);
        let own =
            shown.map(|(address, _)| *address).filter(|own| leg.subnet.is_some_and(|subnet| overlap(subnet, *own)));
        let party = |address| Self { port: attachment.port, host: attachment.host, leg, address, dscps };
        let parties: Vec<Self> = own.map(Some).map(party).collect();
        if parties.is_empty() { vec![party(None)] } else { parties }
    }
}

pub(super) fn overlap(a: Address, b: Address) -> bool {
    let prefix = a.prefix.min(b.prefix);
    Address { prefix, ..a }.subnet() == Address { prefix, ..b }.subnet()
}

/// What each NIC, or each edge port's unseen host, sends. Nothing is listed where a switch changes markings.
fn markings(flow: &Flow) -> FxHashMap<PortId, DscpSet> {
    let mut markings: FxHashMap<PortId, DscpSet> = FxHashMap::default();
    let is_kept = flow.hops.iter().all(|hop| !hop.crossing.next.rewritten);
    for emission in flow.emissions.iter().filter(|_| is_kept) {
        let sent: DscpSet = flow.candidates.get(&emission.stream.packets).iter().map(|packet| packet.dscp).collect();
        let known = markings.entry(flow.sender(emission.sender).port).or_default();
        *known = *known | sent;
    }
    markings
}

/// In the order of their ports.
pub(super) fn all(network: &Network, flow: &Flow) -> Vec<Party> {
    let (domains, markings, mut parties) = (&flow.domains, markings(flow), Vec::new());
    for attachment in &domains.attachments {
        let nic = attachment.nic.and_then(|id| network.site.port(id).nic.as_deref());
        let uses_udp = |nic: &Nic| nic.transport.get().is_none_or(|own| own == Transport::RoceV2);
        if network.peer(attachment.port).is_some() && !nic.is_some_and(uses_udp) {
            continue;
        }
        let sent = markings.get(&attachment.nic.unwrap_or(attachment.port)).copied();
        let dscps = sent.filter(|sent| !sent.is_empty() && nic.is_none_or(|nic| !nic.dscp_unshown));
        for leg in likely_legs(network, flow, attachment) {
            parties.extend(Party::on_leg(network, attachment, leg, dscps.unwrap_or(DscpSet::ALL)));
        }
    }
    parties
}

fn likely_legs(network: &Network, flow: &Flow, attachment: &Attachment) -> Vec<Leg> {
    let (nodes, device) = (&flow.domains.nodes, network.device(attachment.port.device));
    let all = flow.domains.legs(attachment);
    // A host's addresses are not tied to its VLANs, but a gateway shows where one belongs.
    let is_misplaced = |leg: &Leg| {
        let is_served = |other: &Leg| other.subnet.zip(leg.subnet).is_some_and(|(a, b)| overlap(a, b));
        leg.is_addressed && all.iter().any(|other| other.domain.is_some() && is_served(other))
    };
    let is_idle =
        |leg: &Leg| all.len() > 1 && nodes.place(leg.entry) == Place::Vlan(VlanId::DEFAULT) && leg.subnet.is_none();
    // A VTEP's routed port with no known far end is an uplink, on which RoCE is wrapped.
    let is_underlay = |leg: &Leg| {
        attachment.nic.is_none() && device.vtep.is_some() && leg.entry == nodes.default_vrf(attachment.port.device)
    };
    let is_likely = |leg: &Leg| !is_underlay(leg) && (leg.domain.is_some() || !is_misplaced(leg) && !is_idle(leg));
    let mut legs: Vec<Leg> = all.iter().copied().filter(is_likely).collect();
    legs.dedup();
    if attachment.nic.is_none() && legs.len() > VLANS_PER_TRUNK {
        let has_filter = |vlan: VlanId| {
            device.forwarding.vlan_filters.iter().any(|(vlans, _)| vlans.contains(vlan))
                || device.gateways.iter().any(|own| own.vlan == vlan && own.filters != Filters::default())
        };
        legs.order_by_cached_key(|leg| !matches!(nodes.place(leg.entry), Place::Vlan(vlan) if has_filter(vlan)));
        legs.truncate(VLANS_PER_TRUNK);
    }
    legs
}
