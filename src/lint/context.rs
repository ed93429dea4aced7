//! What a rule can see: the network, the traffic, and the port, source or hop in hand.

use std::ops::Deref;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::config::Intent;
use crate::model::{ClassId, Headroom, Mtu, Port, PrioritySet, RdmaMtu};
use crate::network::flow::{
    Emission, FabricId, Fault, Flow, FlowControl, Hop, MarkingStep, Outcome, Packet, Reach, Role, Sender, Stream,
};
use crate::network::{DeviceId, InterfaceId, Network, PortId};

pub struct Context<'a> {
    pub network: &'a Network,
    pub flow: &'a Flow,
    pub intent: &'a Intent,
    indexes: Indexes,
}

/// Each is built from all hops, sources or ports when a rule first asks, which on a healthy fabric is never.
#[derive(Default)]
struct Indexes {
    stopped_at_classifier: OnceLock<FxHashSet<PortId>>,
    with_unproven_hop: OnceLock<FxHashSet<FabricId>>,
    guessed_ports: OnceLock<FxHashMap<PortId, PortId>>,
    with_carried_vlan: OnceLock<FxHashSet<DeviceId>>,
    largest_mtus: OnceLock<Vec<Option<Mtu>>>,
    paused_by_switches: OnceLock<Vec<PrioritySet>>,
}

/// A port with its id.
#[derive(Clone, Copy)]
pub struct PortView<'a> {
    pub id: PortId,
    pub is_switch: bool,
    port: &'a Port,
}

/// A stream as it leaves its source.
pub struct Source<'a> {
    pub port: PortView<'a>,
    pub sender: &'a Sender,
    pub step: MarkingStep,
    /// Its marking, or the likeliest one.
    pub packet: Option<Packet>,
}

/// A hop with its two ports. Either is missing where its host is not among the inputs.
pub struct HopView<'a> {
    hop: &'a Hop,
    pub sending: Option<PortView<'a>>,
    pub receiving: Option<PortView<'a>>,
    /// The largest RoCE packet.
    pub size: Option<Mtu>,
}

impl Deref for PortView<'_> {
    type Target = Port;

    fn deref(&self) -> &Port {
        self.port
    }
}

impl Deref for HopView<'_> {
    type Target = Hop;

    fn deref(&self) -> &Hop {
        self.hop
    }
}

impl<'a> Context<'a> {
    pub fn new(network: &'a Network, flow: &'a Flow) -> Self {
        Self { network, flow, intent: &network.site.config.intent, indexes: Indexes::default() }
    }

    /// A port with the first of the interfaces that RoCE can use on it.
    pub fn port(&self, id: PortId) -> PortView<'a> {
        self.port_through(id, InterfaceId::FIRST)
    }

    pub fn port_through(&self, id: PortId, interface: InterfaceId) -> PortView<'a> {
        PortView { id, is_switch: self.network.is_switch(id), port: self.network.port_through(id, interface) }
    }

    /// The one place where a hop's ports are looked up.
    pub fn hop(&self, hop: &'a Hop) -> HopView<'a> {
        let port = |id| self.port_through(id, hop.interface);
        let (sending, receiving) = (hop.from.map(port), hop.to.map(port));
        let size = largest_packet(&hop.stream, sending.as_deref(), receiving.as_deref(), self.intent);
        HopView { hop, sending, receiving, size }
    }

    pub fn source(&self, emission: &'a Emission) -> Source<'a> {
        let sender = self.flow.sender(emission.sender);
        let packet = self.flow.candidates.get(&emission.stream.packets).first().copied();
        Source { port: self.port_through(sender.port, sender.interface), sender, step: emission.step, packet }
    }

    pub fn peer(&self, id: PortId) -> Option<PortView<'a>> {
        self.network.peer(id).map(|peer| self.port(peer))
    }

    pub fn role(&self, id: PortId) -> Role {
        self.flow.roles[id]
    }

    /// A RoCE port or NIC that is no member of a peer-link.
    pub fn is_roce_port(&self, id: PortId) -> bool {
        self.role(id).roce && self.role(id).is_data
    }

    pub fn roce_ports(&self, device: DeviceId) -> impl Iterator<Item = PortView<'a>> {
        let ids = self.network.site.ports_of(device).map(|(id, _)| id);
        ids.filter(|id| self.is_roce_port(*id)).map(|id| self.port(id))
    }

    /// How many devices of a port's fabric pause one of these priorities. `[intent]` beats any count.
    pub fn support(&self, id: PortId, priorities: PrioritySet) -> u32 {
        self.flow.fabric_of(id).map_or(0, |fabric| fabric.support_for_priorities(priorities, self.intent))
    }

    /// A switch's RoCE port in a fabric that relies on PFC, unless its link uses link pause instead.
    pub fn needs_pfc(&self, port: PortView<'_>) -> bool {
        let is_paused_link = || port.uses_link_pause() && self.peer(port.id).is_none_or(|peer| peer.uses_link_pause());
        self.is_roce_port(port.id)
            && port.nic.is_none()
            && self.flow.flow_control_at(port.id) == FlowControl::Pfc
            && !is_paused_link()
    }

    /// Like `needs_pfc`, less the ports where a missing classifier is the one error to report.
    pub fn is_ready_for_pfc(&self, port: PortView<'_>) -> bool {
        self.needs_pfc(port) && !(classifies_nothing(&port) && self.role(port.id).carries)
    }

    /// Whether a port misclassifies what arrives, so that no RoCE there gets as far as needing PFC.
    pub fn is_stopped_at_classifier(&self, id: PortId) -> bool {
        let find = || {
            let arrivals =
                self.flow.hops.iter().filter(|hop| hop.reach == Reach::Certain && hop.crossing.packet.is_some());
            let is_stopped = |hop: &&Hop| hop.crossing.outcome.is_misclassified();
            let mut stopped: FxHashSet<PortId> = arrivals.clone().filter(is_stopped).filter_map(|hop| hop.to).collect();
            if !stopped.is_empty() {
                for id in arrivals.filter(|hop| !is_stopped(hop)).flat_map(|hop| [hop.from, hop.to]).flatten() {
                    stopped.remove(&id);
                }
            }
            stopped
        };
        self.indexes.stopped_at_classifier.get_or_init(find).contains(&id)
    }

    /// Whether a port's fabric has a hop that the input does not show enough of.
    pub fn has_unproven_hop(&self, id: PortId) -> bool {
        let unproven = self.flow.hops.iter().filter(|hop| hop.crossing.outcome == Outcome::Unproven);
        let find = || unproven.filter_map(|hop| self.role(hop.to.or(hop.from)?).fabric).collect();
        self.role(id).fabric.is_some_and(|fabric| self.indexes.with_unproven_hop.get_or_init(find).contains(&fabric))
    }

    /// The first port that a NIC with no known link may be on.
    pub fn guessed_port(&self, nic: PortId) -> Option<PortId> {
        let find = || self.flow.hops.iter().rev().filter_map(guessed_link).map(|[nic, port]| (nic, port)).collect();
        self.indexes.guessed_ports.get_or_init(find).get(&nic).copied()
    }

    /// A switch port's headroom, if its size or its cable's length is known.
    pub fn headroom_to_check<'p>(&self, port: &'p PortView<'_>) -> Option<&'p Headroom> {
        let has_length = || self.network.link(port.id).is_some_and(|link| link.metres.is_some());
        port.headroom.as_deref().filter(|headroom| !headroom.bytes.is_empty() || has_length())
    }

    /// The largest MTU of a device's ports.
    pub fn largest_mtu(&self, device: DeviceId) -> Option<Mtu> {
        let largest = |id| self.network.ports_of(id).filter_map(|(_, port)| port.interface.mtu.get()).max();
        self.indexes.largest_mtus.get_or_init(|| self.network.site.device_ids().map(largest).collect())[device.index()]
    }

    /// The priorities that any switch of a port's fabric pauses.
    pub fn paused_by_switches(&self, id: PortId) -> PrioritySet {
        let add = |all, id: &PortId| all | self.network.port(*id).paused().unwrap_or_default();
        let find = || self.flow.fabrics.iter().map(|own| own.ports.iter().fold(PrioritySet::EMPTY, add)).collect();
        let all = self.indexes.paused_by_switches.get_or_init(find);
        self.role(id).fabric.map_or(PrioritySet::EMPTY, |fabric| all[fabric.index()])
    }

    /// Whether some NIC of a host has a VLAN that its switch port carries.
    pub fn has_carried_vlan(&self, host: DeviceId) -> bool {
        let carried = self.flow.emissions.iter().filter(|emission| emission.step != MarkingStep::VlanNotCarried);
        let find = || carried.map(|emission| self.flow.sender(emission.sender).port.device).collect();
        self.indexes.with_carried_vlan.get_or_init(find).contains(&host)
    }
}

impl Source<'_> {
    /// The class in which a NIC sends it.
    pub fn nic_class(&self) -> Option<ClassId> {
        self.packet?.class.filter(|_| !self.port.is_switch)
    }
}

impl HopView<'_> {
    pub fn fault(&self) -> Option<Fault> {
        fault(self.hop)
    }

    /// The end that is not `port`.
    pub fn far_from(&self, port: PortId) -> Option<PortView<'_>> {
        if self.to == Some(port) { self.sending } else { self.receiving }
    }

    /// The packet, if RoCE is known to take this hop and goes on from it.
    pub fn delivered(&self) -> Option<Packet> {
        self.crossing.packet.filter(|_| is_on_path(self.hop) && !self.crossing.next.is_lost())
    }
}

/// The step at which a hop fails. A link with no QoS at all is judged as a whole, and not step by step.
pub fn fault(hop: &Hop) -> Option<Fault> {
    match hop.crossing.outcome {
        Outcome::Fault(fault) if hop.reach != Reach::Plain => Some(fault),
        _ => None,
    }
}

/// Whether RoCE takes a hop while every link is up.
pub fn is_on_path(hop: &Hop) -> bool {
    !matches!(hop.reach, Reach::OffPath | Reach::Plain)
}

/// The end of a hop that is not `port`.
pub fn other_end(hop: &Hop, port: PortId) -> Option<PortId> {
    if hop.to == Some(port) { hop.from } else { hop.to }
}

pub fn guessed_link(hop: &Hop) -> Option<[PortId; 2]> {
    (hop.reach == Reach::Guessed).then_some([hop.from?, hop.to?])
}

/// A port with no classifier puts everything in class 0, which is rarely lossless.
pub fn classifies_nothing(port: &Port) -> bool {
    port.lacks_classifier() && !port.is_lossless(ClassId::ZERO)
}

/// The largest RoCE packet on a hop.
pub fn packet_size(network: &Network, hop: &Hop) -> Option<Mtu> {
    let [from, to] = hop.ports(network);
    largest_packet(&hop.stream, from, to, &network.site.config.intent)
}

/// Two NICs settle on the smaller of their RDMA MTUs.
pub fn largest_packet(stream: &Stream, from: Option<&Port>, to: Option<&Port>, intent: &Intent) -> Option<Mtu> {
    let intended = intent.rdma_mtu.get();
    let far_limit = match to {
        Some(to) => to
            .nic
            .as_ref()
            .and_then(|nic| nic.rdma_mtu.get().or(intended).or(from?.interface.mtu.get().map(RdmaMtu::fitting))),
        None => intended.or(from?.interface.mtu.get().map(RdmaMtu::fitting)),
    };
    let size = stream.size?.min(far_limit.unwrap_or(RdmaMtu::LARGEST)).packet(stream.family);
    let in_tunnel =
        stream.tunnelled && [from, to].iter().all(|end| end.is_some_and(|port| port.nic.is_none() && port.is_routed()));
    Some(if in_tunnel { size.in_vxlan() } else { size })
}
