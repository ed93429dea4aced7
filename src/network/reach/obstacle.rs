//! Why two hosts cannot reach each other, and the line that is most likely at fault.

use super::attachment::host_sides;
use super::nodes::{Side, are_neighbours};
use super::scan::Scan;
use super::{Attachment, Domains, Leg, Place};
use crate::base::Order;
use crate::model::*;
use crate::network::{DeviceId, Network, PortId};

/// The likeliest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    VlanMissing(VlanId),
    HostPort,
    GatewayShut,
    NotRouting,
    VtepShut,
    WrongSubnet,
    VlanPruned(VlanId),
    Vni,
    OtherVrf,
    Switchport,
    LinkAddress,
    PortShut,
    OtherVlan,
    NoGateway,
    NoLink,
}

impl Cause {
    /// Part of a finding's fingerprint.
    pub fn name(self) -> Text {
        Text::new(match self {
            Self::VlanMissing(vlan) => return text!("vlan {vlan}"),
            Self::VlanPruned(vlan) => return text!("trunk {vlan}"),
            Self::HostPort => "host port",
            Self::GatewayShut => "gateway shut",
            Self::NotRouting => "routing",
            Self::VtepShut => "vtep",
            Self::WrongSubnet => "subnet",
            Self::Vni => "vni",
            Self::OtherVrf => "vrf",
            Self::Switchport => "switchport",
            Self::LinkAddress => "link address",
            Self::PortShut => "shut",
            Self::OtherVlan => "other vlan",
            Self::NoGateway => "gateway",
            Self::NoLink => "link",
        })
    }

    /// Completes "... cannot reach each other:".
    pub fn reason(self) -> Text {
        Text::new(match self {
            Self::VlanMissing(vlan) => return text!("VLAN {vlan} is not active on a switch that must bridge it"),
            Self::VlanPruned(vlan) => return text!("a link between them does not carry VLAN {vlan}"),
            Self::HostPort => "a host's port neither bridges nor routes what the host sends",
            Self::GatewayShut => "a VLAN interface that must route between them is shut down",
            Self::NotRouting => "a switch between them has routing off",
            Self::VtepShut => "a VTEP between them is shut down",
            Self::WrongSubnet => "a host's address is not in the subnet of its gateway",
            Self::Vni => "their switches do not carry them in the same VNI",
            Self::OtherVrf => "they are routed in different VRFs",
            Self::Switchport => "a switchport faces a routed port on the way",
            Self::LinkAddress => "the two ends of a routed link between them share no subnet",
            Self::PortShut => "the links between them are shut down",
            Self::OtherVlan => "they are in one subnet and not in one VLAN",
            Self::NoGateway => "a host's VLAN has no gateway",
            Self::NoLink => "no link joins their VLANs or VRFs",
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Obstacle {
    pub cause: Cause,
    pub device: DeviceId,
    pub port: Option<PortId>,
    pub at: Location,
}

impl Obstacle {
    pub(super) fn at_port(cause: Cause, id: PortId, at: Location) -> Self {
        Self { cause, device: id.device, port: Some(id), at }
    }

    pub(super) fn on(cause: Cause, device: DeviceId, at: Location) -> Self {
        Self { cause, device, port: None, at }
    }

    /// At the line that gives a port its mode.
    pub(super) fn at_mode(cause: Cause, network: &Network, id: PortId, label: impl Into<Text>) -> Self {
        let port = network.site.port(id);
        Self::at_port(cause, id, port.interface.mode.origin().unwrap_or(port.at).says(label))
    }

    pub fn missing_vlan(network: &Network, id: PortId, vlan: VlanId) -> Self {
        let cause = Cause::VlanMissing(vlan);
        match network.device(id.device).forwarding.suspension(vlan) {
            Some(at) => Self::at_port(cause, id, at.says(text!("suspends VLAN {vlan}"))),
            None => Self::at_mode(cause, network, id, text!("this switch has no VLAN {vlan}")),
        }
    }
}

impl Domains {
    /// The VLAN that a host's port puts it in, if none of its VLANs is active on that switch.
    pub fn missing_vlan(&self, network: &Network, attachment: &Attachment) -> Option<Obstacle> {
        let (port, nic) = (network.site.port(attachment.port), attachment.nic.map(|nic| network.site.port(nic)));
        let mut sides = host_sides(self, port, nic).filter(|_| self.legs(attachment).is_empty());
        match sides.next()? {
            Side::Bridged(vlan) => Some(Obstacle::missing_vlan(network, attachment.port, vlan)),
            Side::Routed(_) => None,
        }
    }

    /// What keeps two hosts apart, the likeliest first and never nothing. `peer` gives the far end of a port's cable.
    pub fn obstacles(
        &self,
        network: &Network,
        ends: [&Attachment; 2],
        peer: &dyn Fn(PortId) -> Option<PortId>,
    ) -> Vec<Obstacle> {
        let mut scan = Scan { network, domains: self, peer, found: Vec::new() };
        for end in ends.into_iter().filter(|end| self.legs(end).is_empty()) {
            let refuses = || Obstacle::at_mode(Cause::HostPort, network, end.port, "discards the host's frames");
            scan.found.push(self.missing_vlan(network, end).unwrap_or_else(refuses));
        }
        let [near, far] = ends.map(|end| self.legs(end));
        let best =
            |legs: &[Leg]| legs.iter().copied().min_by_key(|leg| (leg.domain.is_none(), self.is_default_vlan(leg)));
        let shared = |own: &[Leg], other: &[Leg]| {
            let other = best(other)?;
            Some([best(&own.iter().copied().filter(|leg| leg.shares_subnet(&other)).collect::<Vec<_>>())?, other])
        };
        if let Some(legs) = shared(near, far).or_else(|| shared(far, near).map(|[far, near]| [near, far])) {
            scan.within_subnet(ends, legs);
        } else if let Some((near, far)) = best(near).zip(best(far)) {
            scan.between_subnets(ends, [near, far]);
        }
        let mut found = scan.found;
        if found.is_empty() {
            found.extend(ends.map(|end| Obstacle::at_mode(Cause::NoLink, network, end.port, "a host that is cut off")));
        }
        found.order_by_key(|own| (own.cause, own.device, own.port, own.at.origin));
        found.dedup_by_key(|own| (own.cause, own.port, own.at.origin));
        found
    }

    /// A trunk has VLAN 1 whether or not its host uses it.
    pub fn is_default_vlan(&self, leg: &Leg) -> bool {
        self.nodes.place(leg.entry) == Place::Vlan(VlanId::DEFAULT)
    }
}

impl Scan<'_> {
    fn within_subnet(&mut self, ends: [&Attachment; 2], legs: [Leg; 2]) {
        let places = legs.map(|leg| self.domains.nodes.place(leg.entry));
        for (own, other) in [(0, 1), (1, 0)] {
            if legs[own].domain.is_none() && legs[other].domain.is_some() {
                self.wrong_subnet(ends[own], legs[own]);
            }
            if places[0] != places[1] {
                let label = text!("in {}", places[own]);
                self.found.push(Obstacle::at_mode(Cause::OtherVlan, self.network, ends[own].port, label));
            }
        }
        if let [Some(near), Some(far)] = legs.map(|leg| leg.segment) {
            self.tunnels(ends, [near, far]);
            if places[0] == places[1] {
                self.border([near, far]);
            }
        }
    }

    fn between_subnets(&mut self, ends: [&Attachment; 2], legs: [Leg; 2]) {
        if let [Some(near), Some(far)] = legs.map(|leg| leg.domain) {
            self.tunnels(ends, [near, far]);
            return self.border([near, far]);
        }
        // Hosts with no subnet and no gateway can only have been meant to share a VLAN.
        if legs.iter().all(|leg| leg.subnet.is_none() && leg.segment.is_some()) {
            self.within_subnet(ends, legs);
        }
        for (end, leg) in ends.into_iter().zip(legs).filter(|(_, leg)| leg.domain.is_none()) {
            self.wrong_subnet(end, leg);
            match leg.segment {
                Some(segment) => self.no_gateway(end, leg, segment),
                None => self.no_address(end, leg),
            }
        }
    }

    /// The routed interface that a host is on works, and is in another subnet.
    fn wrong_subnet(&mut self, end: &Attachment, leg: Leg) {
        let Some(subnet) = leg.subnet else { return };
        let label = text!("not in the host's subnet, {subnet}");
        let port = self.network.site.port(end.port);
        if let Some(segment) = leg.segment {
            let routers = self.domains.routers_in(segment).iter();
            let own = routers.min_by_key(|router| self.domains.nodes.device(router.vrf) != end.port.device);
            let device = |router: &super::Router| self.domains.nodes.device(router.vrf);
            self.found
                .extend(own.map(|router| Obstacle::on(Cause::WrongSubnet, device(router), router.at.says(label))));
        } else if let Some((_, at)) = port.interface.addresses.first().filter(|(own, _)| !are_neighbours(*own, subnet))
        {
            self.found.push(Obstacle::at_port(Cause::WrongSubnet, end.port, at.says(label)));
        }
    }

    fn no_address(&mut self, end: &Attachment, leg: Leg) {
        let port = self.network.site.port(end.port);
        if !self.not_routing(end.port.device, self.domains.nodes.place(leg.entry))
            && port.interface.addresses.is_empty()
        {
            self.found.push(Obstacle::at_port(Cause::HostPort, end.port, port.at.says("routed, with no address")));
        }
    }
}
