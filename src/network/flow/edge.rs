//! The first hop of every path, into an edge port, and the last, out of one.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use super::fabric::has_no_link;
use super::source::{Sent, Source};
use super::{Domain, Emission, Fabric, Layout, Reach, Traffic, Walker};
use crate::model::{Address, FlowScope, Mode, Port, VlanSet};
use crate::network::{DeviceId, InterfaceId, Network, PortId};

/// For each subnet, the one switch that all its NICs are on, if there is only one.
pub(super) struct LocalSubnets(FxHashMap<Address, Option<DeviceId>>);

impl LocalSubnets {
    fn new(network: &Network, layout: Layout<'_>) -> Self {
        let mut switches: FxHashMap<Address, Option<DeviceId>> = FxHashMap::default();
        let nics = layout.fabrics.iter().flat_map(|fabric| &fabric.nics);
        let linked = nics.filter_map(|nic| Some((*nic, network.peer(*nic)?)));
        for (nic, peer) in linked.filter(|(_, peer)| !layout.roles[*peer].is_routed) {
            for (address, _) in &network.port(nic).interface.addresses {
                switches.entry(address.subnet()).or_insert(Some(peer.device)).take_if(|only| *only != peer.device);
            }
        }
        Self(switches)
    }

    /// Whether all of a NIC's subnets are on its own switch, so that it reaches other switches only by routing.
    fn hold(&self, nic: &Port) -> bool {
        let addresses = &nic.interface.addresses;
        let is_local = |address: &Address| self.0.get(&address.subnet()).is_some_and(Option::is_some);
        !addresses.is_empty() && addresses.iter().all(|(address, _)| is_local(address))
    }
}

/// Whether a NIC has a peer to which none of its per-flow rules applies. With no peer known, its own subnet stands in.
fn misses_flow_rules(network: &Network, fabric: &Fabric, id: PortId) -> bool {
    let port = network.port(id);
    let Some(nic) = port.nic.as_ref().filter(|nic| !nic.unmatched_markings.is_empty()) else { return false };
    let holds = |range: Address, address: &Address| Address { ip: address.ip, ..range }.subnet() == range.subnet();
    let own = || port.interface.addresses.iter().map(|(address, _)| address);
    let is_own = |rule: &&FlowScope| {
        rule.source.is_none_or(|source| own().next().is_none() || own().any(|address| holds(source, address)))
    };
    let Some(ranges) = nic.flow_scopes.iter().filter(is_own).map(|rule| rule.destination).collect::<Option<Vec<_>>>()
    else {
        return false;
    };
    let is_matched = |peer: &PortId| {
        let addresses = &network.port(*peer).interface.addresses;
        addresses.iter().any(|(address, _)| ranges.iter().any(|range| holds(*range, address)))
    };
    let mut peers = fabric.nics.iter().filter(|peer| peer.device != id.device).peekable();
    if peers.peek().is_some() {
        return !peers.all(is_matched);
    }
    !own().any(|address| ranges.iter().any(|range| holds(*range, address) && range.prefix <= address.prefix))
}

/// The VLANs in which a switch port bridges what its host sends.
fn bridged_vlans(port: &Port, nic: Option<&Port>) -> VlanSet {
    match (port.interface.mode.value(), nic.and_then(|nic| nic.nic.as_ref()?.vlans.value())) {
        (Some(Mode::Access(vlan)), _) => VlanSet::from_iter([*vlan]),
        (Some(Mode::Trunk { native, .. }), Some(host)) => {
            host.tagged.iter().map(|(vlan, _)| *vlan).chain(host.tagged.is_empty().then_some(*native)).collect()
        }
        (Some(Mode::Trunk { allowed, .. }), None) => allowed.clone(),
        _ => VlanSet::default(),
    }
}

impl Walker<'_> {
    /// Takes what every NIC, and the unseen host of every other edge port, sends into its switch.
    pub(super) fn enter_all(&mut self) {
        let (network, roles) = (self.network, self.layout.roles);
        let faces_bystander =
            |id| network.peer(id).and_then(|peer| network.port(peer).nic.as_ref()).is_some_and(|nic| nic.is_bystander);
        let mut unlinked = Vec::new();
        for (id, _) in network.site.ports() {
            let peer = network.peer(id).filter(|peer| roles[*peer].roce);
            match (!network.is_switch(id), peer) {
                (true, None) if roles[id].roce && has_no_link(network, id) => unlinked.push(id),
                (true, _) if roles[id].roce => self.send(id, peer),
                (false, None) if roles[id].edge && !faces_bystander(id) => self.send_unseen(id),
                _ => {}
            }
        }
        self.guess_links(&unlinked);
    }

    fn come_in(&mut self, port: PortId, traffic: Traffic) {
        self.arrive(port.device, traffic);
        self.found.entered.push((port, traffic));
    }

    /// A NIC sends the same on every interface of its link.
    fn send(&mut self, nic: PortId, to: Option<PortId>) {
        for sent in self.emissions(nic, to, InterfaceId::FIRST) {
            let Some(to) = to else { return };
            for traffic in self.enter(Some(nic), to, sent.traffic()) {
                self.come_in(to, traffic);
            }
        }
    }

    /// A host that is not among the inputs is taken to send what each interface of its port expects.
    fn send_unseen(&mut self, to: PortId) {
        for interface in self.network.certain_interfaces(to) {
            for sent in self.emissions(to, None, interface) {
                let next = self.hop([None, Some(to)], interface, sent.traffic(), Reach::Hostless);
                self.come_in(to, self.forwarded(None, to, interface, next));
            }
        }
    }

    /// Records what a NIC sends towards an interface of `to`, or the unseen host of an edge port into one of its own.
    pub fn emissions(&mut self, id: PortId, to: Option<PortId>, interface: InterfaceId) -> Vec<Emission> {
        let first = self.found.emissions.len();
        for (stream, step, sender) in self.would_send(id, to, interface) {
            let sender = self.found.streams.add_sender(sender);
            self.found.emissions.push(Emission { sender, stream, step });
        }
        self.found.emissions[first..].to_vec()
    }

    /// Like `emissions`, but records nothing.
    pub(super) fn would_send(&mut self, id: PortId, to: Option<PortId>, interface: InterfaceId) -> Vec<Sent> {
        let Some(fabric) = self.layout.fabric_of(id) else { return Vec::new() };
        let network = self.network;
        let peer = to.filter(|peer| *peer != id).map(|peer| network.port_through(peer, interface));
        let port = network.port_through(id, interface);
        let (intent, jobs) = (&network.site.config.intent, &network.site.job_markings[..]);
        let misses_flow_rules = misses_flow_rules(network, fabric, id);
        Source { id, interface, port, peer, fabric, intent, jobs, misses_flow_rules }
            .emit(&mut self.found.streams.candidates)
    }

    /// The first hop. Gives the traffic as it goes on from each interface.
    pub fn enter(&mut self, nic: Option<PortId>, to: PortId, traffic: Traffic) -> Vec<Traffic> {
        let reach = if nic.is_some() { Reach::Certain } else { Reach::Hostless };
        let mut entered = Vec::new();
        self.cross_link([nic, Some(to)], traffic, reach, |interface, next| entered.push((interface, next)));
        entered.into_iter().map(|(interface, next)| self.forwarded(nic, to, interface, next)).collect()
    }

    /// Notes whether the switch tunnels or routes what has come in by an edge port.
    fn forwarded(&self, nic: Option<PortId>, to: PortId, interface: InterfaceId, traffic: Traffic) -> Traffic {
        let (network, (mut stream, sender)) = (self.network, traffic);
        let (device, port) = (network.device(to.device), network.port_through(to, interface));
        let nic = nic.map(|nic| network.port(nic));
        let vlans = LazyCell::new(|| bridged_vlans(port, nic));
        stream.tunnelled =
            device.vtep.as_ref().is_some_and(|vtep| port.interface.routes_into_overlay || vtep.vlans.overlaps(&vlans));
        let has_gateway =
            device.working_gateways().any(|gateway| vlans.contains(gateway.vlan) && !gateway.addresses.is_empty());
        let leaves_by_routing = || match nic {
            Some(nic) => self.local_subnets.get_or_init(|| LocalSubnets::new(network, self.layout)).hold(nic),
            None => matches!(port.interface.mode.value(), Some(Mode::Access(_))),
        };
        stream.routed |= has_gateway && !stream.bridged_only && port.untagged().is_some() && leaves_by_routing();
        (stream, sender)
    }

    /// Everything that reaches an edge switch may leave by any of its edge ports.
    pub(super) fn leave_all(&mut self) {
        let (network, roles) = (self.network, self.layout.roles);
        for device in network.site.device_ids().filter(|id| network.device(*id).is_switch()) {
            let arrived = self.found.arrived[device.index()].clone();
            for (from, _) in network.site.ports_of(device).filter(|(id, _)| roles[*id].edge) {
                let nic = network.peer(from).filter(|peer| roles[*peer].roce);
                let reach = if nic.is_some() { Reach::Certain } else { Reach::Hostless };
                for traffic in arrived.iter().filter(|(stream, _)| Domain::of(stream).includes(roles, &[from])) {
                    self.cross_link([Some(from), nic], *traffic, reach, |_, _| {});
                }
            }
        }
    }
}
