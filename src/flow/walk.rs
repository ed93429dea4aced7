//! Carries every stream from its source along every shortest path, and records the hops.

use rustc_hash::{FxHashMap, FxHashSet};

use super::fabric::{is_adrift, is_vacant};
use super::graph::Trunkline;
use super::source::Source;
use super::stream::Rewrite;
use super::*;
use crate::model::*;

/// A stream inside a switch, with one of its senders.
pub type Traffic = (Stream, SenderId);

/// What one stream becomes beyond each trunkline of a switch, once it has crossed it.
type Arrivals = Vec<Option<Vec<Traffic>>>;

pub struct Walker<'a> {
    network: &'a Network,
    flow: &'a mut Flow,
    /// The streams that reach each switch, from its own edge ports or from other switches.
    present: Vec<Vec<Traffic>>,
    /// For each subnet, the one switch that all its NICs are on, if there is only one.
    subnet_switches: FxHashMap<Address, Option<DeviceId>>,
}

fn insert(streams: &mut Vec<Traffic>, traffic: Traffic) {
    if streams.iter().all(|(stream, _)| *stream != traffic.0) {
        streams.push(traffic);
    }
}

impl<'a> Walker<'a> {
    pub fn new(network: &'a Network, flow: &'a mut Flow) -> Self {
        let mut subnet_switches: FxHashMap<Address, Option<DeviceId>> = FxHashMap::default();
        for (nic, peer) in
            flow.fabrics.iter().flat_map(|fabric| &fabric.nics).filter_map(|nic| Some((*nic, network.peer(*nic)?)))
        {
            for (address, _) in network.port(nic).addresses.iter().filter(|_| !network.port(peer).is_routed()) {
                subnet_switches
                    .entry(address.subnet())
                    .or_insert(Some(peer.device))
                    .take_if(|only| *only != peer.device);
            }
        }
        Self { network, flow, present: vec![Vec::new(); network.site.devices.len()], subnet_switches }
    }

    pub(super) fn run(&mut self, graph: &Graph) {
        let network = self.network;
        let mut adrift = Vec::new();
        for (id, port) in network.site.ports() {
            let role = self.flow.roles[id];
            let peer = network.peer(id).filter(|peer| self.flow.roles[*peer].roce);
            match (port.nic.is_some(), peer) {
                (true, None) if role.roce && is_adrift(network, id) => adrift.push(id),
                (true, _) if role.roce => self.inject(id, peer),
                (false, None) if role.edge => self.inject(id, Some(id)),
                _ => {}
            }
        }
        self.guess_links(&adrift);
        let local = self.present.clone();
        for layer in [Layer::Any, Layer::Bridged] {
            self.spread(graph, layer, &local);
        }
        self.deliver();
        self.off_path(graph);
        self.find_cut_off(graph, &local);
    }

    fn emit(&mut self, id: PortId, peer: Option<PortId>) -> Vec<(Stream, MarkingStep, Sender)> {
        let Some(fabric) = self.flow.roles[id].fabric.and_then(|fabric| self.flow.fabrics.get(fabric.index())) else {
            return Vec::new();
        };
        let peer = peer.filter(|peer| *peer != id).map(|peer| self.network.port(peer));
        Source { id, port: self.network.port(id), peer, fabric, intent: &self.network.site.config.intent }
            .emit(&mut self.flow.candidates)
    }

    /// What a NIC, or the unseen host of an edge port, sends towards `to`.
    pub fn emissions(&mut self, id: PortId, to: Option<PortId>) -> Vec<Traffic> {
        let register = |flow: &mut Flow, (stream, step, sender)| {
            flow.senders.push(sender);
            let sender = SenderId(flow.senders.len() as u32 - 1);
            flow.emissions.push(Emission { sender, stream, step });
            (stream, sender)
        };
        self.emit(id, to).into_iter().map(|emitted| register(self.flow, emitted)).collect()
    }

    fn inject(&mut self, id: PortId, to: Option<PortId>) {
        for traffic in self.emissions(id, to) {
            if let Some(to) = to {
                let traffic = self.enter(Some(id).filter(|id| *id != to), to, traffic);
                insert(&mut self.present[to.device.index()], traffic);
            }
        }
    }

    /// The first hop, into the edge port, and how the switch forwards what comes in there.
    pub fn enter(&mut self, nic: Option<PortId>, to: PortId, traffic: Traffic) -> Traffic {
        let (mut stream, sender) =
            self.hop(nic, Some(to), traffic, if nic.is_some() { Reach::Certain } else { Reach::Hostless });
        let (device, port, nic) =
            (self.network.device(to.device), self.network.port(to), nic.map(|nic| self.network.port(nic)));
        let host_vlans = nic.and_then(|nic| nic.nic.as_ref()?.vlans.value());
        let vlans = match (port.mode.value(), host_vlans) {
            (Some(Mode::Access(vlan)), _) => VlanSet::from_iter([*vlan]),
            (Some(Mode::Trunk { native, .. }), Some(host)) => {
                host.tagged.iter().map(|(vlan, _)| *vlan).chain(host.tagged.is_empty().then_some(*native)).collect()
            }
            (Some(Mode::Trunk { allowed, .. }), None) => allowed.clone(),
            _ => VlanSet::default(),
        };
        stream.tunnelled =
            device.vtep.as_ref().is_some_and(|vtep| port.routes_into_overlay || vtep.vlans.overlaps(&vlans));
        let stays_here =
            |(address, _): &(Address, Origin)| self.subnet_switches.get(&address.subnet()).is_some_and(Option::is_some);
        let has_gateway =
            device.gateways.iter().any(|gateway| vlans.contains(gateway.vlan) && !gateway.addresses.is_empty());
        let leaves_by_routing = nic.map_or(matches!(port.mode.value(), Some(Mode::Access(_))), |nic| {
            !nic.addresses.is_empty() && nic.addresses.iter().all(stays_here)
        });
        stream.routed |= has_gateway && leaves_by_routing && !stream.bridged_only && port.untagged().is_some();
        (stream, sender)
    }

    /// Checks and records one hop. Gives the traffic as it goes on.
    pub fn hop(
        &mut self,
        from: Option<PortId>,
        to: Option<PortId>,
        (stream, sender): Traffic,
        reach: Reach,
    ) -> Traffic {
        let [from_port, to_port] = [from, to].map(|end| end.map(|end| self.network.port(end)));
        let regime = to.or(from).and_then(|end| self.flow.fabric_of(end)).map_or(Regime::Lossy, |fabric| fabric.regime);
        let crossing = cross(from_port, to_port, stream, regime, &mut self.flow.candidates);
        self.flow.hops.push(Hop { from, to, reach, stream, sender, crossing });
        let rewrite = || {
            let entry = stream.classify(crossing.packet?, to_port?, false)?.entry()?;
            let effects = entry.effects.as_ref()?;
            let at = effects
                .dscp
                .filter(|(dscp, _)| Some(*dscp) != crossing.packet.map(|packet| packet.dscp))
                .map(|(_, at)| at);
            Some(Rewrite { port: to?, entry: entry.name, at: at.or(effects.pcp.map(|(_, at)| at))? })
        };
        match crossing.next.rewritten.then(rewrite).flatten() {
            Some(rewrite) => {
                self.flow.senders.push(Sender { rewrite: Some(rewrite), ..*self.flow.sender(sender) });
                (crossing.next, SenderId(self.flow.senders.len() as u32 - 1))
            }
            None => (crossing.next, sender),
        }
    }

    /// Compares each NIC that has no known link with every distinct kind of vacant port, and takes
    /// it to be on the kind that suits it best. So a finding means that every port disagrees.
    fn guess_links(&mut self, nics: &[PortId]) {
        let network = self.network;
        let mut kinds: Vec<Vec<PortId>> = Vec::new();
        let mut positions = FxHashMap::default();
        for (id, port) in
            network.site.ports().filter(|(id, _)| !nics.is_empty() && is_vacant(network, &self.flow.roles, *id))
        {
            let settings = SETTINGS.iter().filter(|setting| setting.comparable || setting.name == "mode");
            let kind: Vec<Option<Value>> = settings.map(|setting| (setting.read)(port)?.get()).collect();
            let position = *positions.entry(kind).or_insert(kinds.len());
            kinds.resize_with(kinds.len().max(position + 1), Vec::new);
            kinds[position].push(id);
        }
        let mut listed = FxHashSet::default();
        for nic in nics {
            let best =
                (0..kinds.len()).rev().map(|kind| (self.fit(*nic, kinds[kind][0]), kind)).max_by_key(|(fit, _)| *fit);
            let Some((fit, kind)) = best else {
                self.emissions(*nic, None);
                continue;
            };
            // Every port of a kind is cited once, not once for each NIC.
            let ports = if listed.insert((kind, fit)) { &kinds[kind][..] } else { &kinds[kind][..1] };
            for traffic in self.emissions(*nic, Some(ports[0])) {
                for port in ports {
                    self.hop(Some(*nic), Some(*port), traffic, Reach::Guessed);
                }
            }
        }
    }

    /// How well a NIC would fare on a port. Greater is better.
    fn fit(&mut self, nic: PortId, to: PortId) -> (bool, bool, Outcome, bool) {
        let (from, port) = (self.network.port(nic), self.network.port(to));
        let regime = self.flow.fabric_of(nic).map_or(Regime::Lossy, |fabric| fabric.regime);
        let emitted = self.emit(nic, Some(to));
        let mut each = |(stream, ..): (Stream, MarkingStep, Sender)| {
            let crossing = cross(Some(from), Some(port), stream, regime, &mut self.flow.candidates);
            let limits = [port.mtu.get(), crossing.class.and_then(|class| port.class(class)?.mtu?.get())];
            let fits = stream
                .size
                .is_none_or(|size| limits.into_iter().flatten().all(|limit| size.packet(stream.family) <= limit));
            (
                fits && crossing.outcome >= Outcome::Silenced,
                !stream.is_lost(),
                crossing.outcome,
                from.mtu.get() <= port.mtu.get(),
            )
        };
        emitted.into_iter().map(&mut each).min().unwrap_or((true, true, Outcome::Unproven, true))
    }

    fn spread(&mut self, graph: &Graph, layer: Layer, local: &[Vec<Traffic>]) {
        let is_wanted = |(stream, _): &&Traffic| stream.bridged_only == (layer == Layer::Bridged);
        let has_traffic =
            |id: &DeviceId| graph.is_edge[id.index()] && local[id.index()].iter().any(|traffic| is_wanted(&traffic));
        let sources: Vec<DeviceId> = self.network.site.device_ids().filter(has_traffic).collect();
        if sources.is_empty() {
            return;
        }
        let mut crossed: Vec<Vec<(Stream, Arrivals)>> = vec![Vec::new(); local.len()];
        let mut onward = vec![0_u64; local.len()];
        let mut here: Vec<Vec<(Traffic, u64)>> = vec![Vec::new(); local.len()];
        let mut there = here.clone();
        for batch in sources.chunks(u64::BITS as usize) {
            let levels = graph.shortest_paths(batch, layer, &graph.is_edge);
            for (bit, source) in batch.iter().enumerate() {
                here[source.index()] =
                    local[source.index()].iter().filter(is_wanted).map(|traffic| (*traffic, 1 << bit)).collect();
            }
            for (distance, level) in levels.iter().enumerate() {
                let beyond = levels.get(distance + 1).map_or(&[][..], Vec::as_slice);
                beyond.iter().for_each(|(device, bits)| onward[device.index()] = *bits);
                for device in level.iter().map(|(device, _)| device.index()) {
                    let lines = &graph.neighbours[device];
                    for (traffic, bits) in std::mem::take(&mut here[device]).into_iter().filter(|_| !beyond.is_empty())
                    {
                        let known = &mut crossed[device];
                        let position = known.iter().position(|(stream, _)| *stream == traffic.0).unwrap_or(known.len());
                        known.resize_with(known.len().max(position + 1), || (traffic.0, vec![None; lines.len()]));
                        for (line, result) in lines.iter().zip(&mut known[position].1) {
                            let bits = bits & onward[line.to.index()];
                            if bits != 0 && line.serves(layer) {
                                let result = result.get_or_insert_with(|| self.forward(line, traffic));
                                result.iter().for_each(|traffic| merge(&mut there[line.to.index()], *traffic, bits));
                            }
                        }
                    }
                }
                beyond.iter().for_each(|(device, _)| onward[device.index()] = 0);
                std::mem::swap(&mut here, &mut there);
            }
        }
    }

    /// Sends traffic over every cable to one neighbour. Gives the distinct streams that arrive.
    pub fn forward(&mut self, line: &Trunkline, traffic: Traffic) -> Vec<Traffic> {
        let mut arrived = Vec::new();
        for [from, to] in
            line.cables.iter().copied().filter(|cable| self.can_enter(traffic.0, *cable)).collect::<Vec<_>>()
        {
            let ports = [from, to].map(|end| self.network.port(end));
            let is_plain = ports.iter().all(|port| !port.pfc.is(Pfc::On) && port.lacks_classifier())
                && !ports.iter().all(|port| port.uses_link_pause());
            let expects_pfc = self.flow.fabric_of(from).is_some_and(|fabric| fabric.regime == Regime::Pfc);
            let was_carrying = self.flow.roles[from].carries || self.flow.roles[to].carries;
            if is_plain && expects_pfc && !was_carrying && !self.network.site.config.intent.is_lossless() {
                self.hop(Some(from), Some(to), traffic, Reach::Plain);
                continue;
            }
            for end in [from, to] {
                (self.flow.roles[end].roce, self.flow.roles[end].carries) = (true, true);
            }
            insert(&mut arrived, self.hop(Some(from), Some(to), traffic, Reach::Certain));
        }
        if line.has_peer_link {
            insert(&mut arrived, (self.as_classified_by(line.to, traffic.0), traffic.1));
        }
        arrived.iter().for_each(|traffic| insert(&mut self.present[line.to.index()], *traffic));
        arrived
    }

    /// Traffic that crosses a peer-link is not checked there. It is followed further only if the
    /// partner would keep it lossless, and in the class that the partner uses for it.
    fn as_classified_by(&mut self, partner: DeviceId, stream: Stream) -> Stream {
        let ports =
            || self.network.site.ports_of(partner).filter(|(id, _)| self.flow.roles[*id].edge).map(|(_, port)| port);
        let reclassify = |packet: &Packet| {
            let class = ports()
                .find_map(|port| port.class_of(packet.dscp, packet.pcp).filter(|class| port.is_lossless(*class)))?;
            Some(Packet { class: Some(class), ..*packet })
        };
        let packets: Vec<Packet> = self.flow.candidates.get(&stream.packets).iter().filter_map(reclassify).collect();
        Stream { packets: self.flow.candidates.store(&packets), ..stream }
    }

    fn can_enter(&self, stream: Stream, ends: impl IntoIterator<Item = PortId>) -> bool {
        !stream.bridged_only || ends.into_iter().all(|end| !self.network.port(end).is_routed())
    }

    /// Everything that reaches an edge switch may leave by any of its edge ports.
    fn deliver(&mut self) {
        for (id, _) in self.network.site.ports() {
            for position in 0..if self.flow.roles[id].edge { self.present[id.device.index()].len() } else { 0 } {
                self.leave(id, self.present[id.device.index()][position]);
            }
        }
    }

    /// The last hop, out of an edge port.
    pub fn leave(&mut self, from: PortId, traffic: Traffic) {
        let nic = self.network.peer(from).filter(|peer| self.flow.roles[*peer].roce);
        if self.can_enter(traffic.0, [from]) {
            self.hop(Some(from), nic, traffic, if nic.is_some() { Reach::Certain } else { Reach::Hostless });
        }
    }

    fn off_path(&mut self, graph: &Graph) {
        let roles = &self.flow.roles;
        let cables = graph.neighbours.iter().flatten().flat_map(|line| &line.cables).copied();
        let unused: Vec<[PortId; 2]> = cables
            .filter(|ends| ends.iter().any(|end| roles[*end].roce) && !ends.iter().all(|end| roles[*end].carries))
            .collect();
        for [from, to] in unused {
            let reach = if self.flow.roles[to].carries { Reach::Certain } else { Reach::OffPath };
            for traffic in self.present[from.device.index()].clone() {
                if self.can_enter(traffic.0, [from, to]) {
                    self.hop(Some(from), Some(to), traffic, reach);
                }
            }
        }
    }

    fn find_cut_off(&mut self, graph: &Graph, local: &[Vec<Traffic>]) {
        let edges = || self.network.site.device_ids().filter(|id| graph.is_edge[id.index()]);
        let is_all_bridged = edges()
            .flat_map(|id| &local[id.index()])
            .filter(|(stream, _)| !stream.is_lost())
            .all(|(stream, _)| stream.bridged_only);
        let component = graph.components(
            if is_all_bridged && edges().any(|id| local[id.index()].iter().any(|(stream, _)| !stream.is_lost())) {
                Layer::Bridged
            } else {
                Layer::Any
            },
        );
        let first = edges().next().map(|id| component[id.index()]);
        if edges().any(|id| Some(component[id.index()]) != first) {
            self.flow.cut_off = edges().collect();
        }
    }
}

fn merge(streams: &mut Vec<(Traffic, u64)>, traffic: Traffic, bits: u64) {
    match streams.iter_mut().find(|((stream, _), _)| *stream == traffic.0) {
        Some((_, known)) => *known |= bits,
        None => streams.push((traffic, bits)),
    }
}
