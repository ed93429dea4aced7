//! Follows RoCE from every NIC and edge port across every link that it can take.
//!
//! The result is a list of hops, which `check`, `diff`, `trace` and the verdict all read.

mod domain;
mod edge;
mod fabric;
mod graph;
mod guess;
mod hop;
mod kind;
mod paths;
mod roles;
mod routes;
mod source;
mod spare;
mod stream;
mod walk;

pub use domain::Domain;
pub use fabric::{Fabric, FabricId, FlowControl, is_vacant};
pub use graph::Graph;
pub use hop::{Crossing, Fault, Outcome, cross};
pub use roles::{Carried, Role, declared_off};
pub use routes::{Routes, Step, Vertex};
pub use source::{Emission, MarkingStep};
pub use stream::{Candidates, Packet, Packets, Rewrite, Sender, SenderId, Stream, Streams, Traffic};
pub use walk::{Hops, Walker};

use std::ops::Deref;
use std::sync::Arc;

use crate::config::RoceMode;
use crate::model::{Entry, Port};
use crate::network::reach::Domains;
use crate::network::{DeviceId, InterfaceId, Network, PortId, PortMap};

/// How sure it is that RoCE takes a hop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// A known link from a NIC, to one, or on a shortest path.
    Certain,
    /// From a NIC with no known link to a port that it may be on.
    Guessed,
    /// Into or out of an edge port whose host is not among the inputs.
    Hostless,
    /// A link on no shortest path, which traffic takes only after a failure, or an interface that may be meant
    /// for other traffic.
    OffPath,
    /// On a shortest path, but with no QoS at either end, so perhaps never meant for RoCE.
    Plain,
}

/// One stream crossing one link in one direction.
#[derive(Clone, Debug)]
pub struct Hop {
    pub from: Option<PortId>,
    pub to: Option<PortId>,
    /// The interface that both ends use.
    pub interface: InterfaceId,
    pub reach: Reach,
    /// One of the senders whose traffic this is.
    pub sender: SenderId,
    passage: Arc<Passage>,
}

/// A stream and how it fared. A site may have millions of hops and has few of these, so hops share them.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Passage {
    /// As it leaves the hop's sender.
    pub stream: Stream,
    pub crossing: Crossing,
}

impl Deref for Hop {
    type Target = Passage;

    fn deref(&self) -> &Passage {
        &self.passage
    }
}

impl Hop {
    /// Whether it takes the same stream between ports that treat traffic alike, and is as certain to.
    pub fn is_like(&self, other: &Self, layout: Layout<'_>) -> bool {
        Arc::ptr_eq(&self.passage, &other.passage)
            && self.reach == other.reach
            && other.has_ends_like([self.from, self.to], self.interface, layout)
    }

    fn has_ends_like(&self, [from, to]: [Option<PortId>; 2], interface: InterfaceId, layout: Layout<'_>) -> bool {
        let kind = |end: Option<PortId>| end.map(|id| &layout.roles[id]).map(|role| (role.kind, role.fabric));
        (self.interface, interface) == (InterfaceId::FIRST, InterfaceId::FIRST)
            && kind(self.from) == kind(from)
            && kind(self.to) == kind(to)
    }

    /// The same hop, for another host that sends alike.
    pub fn sent_by(&self, sender: SenderId) -> Self {
        Self { sender, ..self.clone() }
    }

    /// The sending and the receiving port, each with the interface that this hop uses.
    pub fn ports<'n>(&self, network: &'n Network) -> [Option<&'n Port>; 2] {
        [self.from, self.to].map(|end| Some(network.port_through(end?, self.interface)))
    }

    /// The entry of the receiver's classifier that takes the packet.
    pub fn entry<'n>(&self, network: &'n Network) -> Option<&'n Entry> {
        let from_switch = self.from.is_some_and(|from| network.is_switch(from));
        let receiver = network.port_through(self.to?, self.interface);
        self.stream.classify(self.crossing.packet?, receiver, from_switch)?.entry()
    }
}

/// What each port is for and which fabric it is in, which is all that following traffic needs besides the network.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub roles: &'a PortMap<Role>,
    pub fabrics: &'a [Fabric],
}

impl<'a> Layout<'a> {
    fn fabric_of(self, port: PortId) -> Option<&'a Fabric> {
        self.fabrics.get(self.roles[port].fabric?.index())
    }

    fn flow_control_at(self, port: PortId) -> FlowControl {
        self.fabric_of(port).map_or(FlowControl::Lossy, |fabric| fabric.flow_control)
    }
}

/// All the RoCE traffic of a site.
#[derive(Debug)]
pub struct Flow {
    pub roles: PortMap<Role>,
    pub fabrics: Vec<Fabric>,
    pub domains: Domains,
    pub routes: Routes,
    pub emissions: Vec<Emission>,
    pub hops: Vec<Hop>,
    pub candidates: Candidates,
    senders: Vec<Sender>,
    /// Edge switches that some other edge switch of the site has no path to.
    pub cut_off: Vec<DeviceId>,
}

impl Flow {
    /// `carried` is in the order of the ports.
    pub fn new(network: &Network, carried: &[Carried]) -> Self {
        let find_fabrics = || {
            let mut roles = roles::assign(network, carried);
            let graph = Graph::new(network, &roles);
            (fabric::find(network, &graph, &mut roles), graph, roles)
        };
        let ((mut fabrics, graph, mut roles), kinds) = rayon::join(find_fabrics, || kind::of_ports(network));
        kinds.into_iter().for_each(|(id, kind)| roles[id].kind = kind);
        // Taking PFC from every port is no better than taking it from one.
        let needs_pfc = |own: &&Carried| own.relied_on_pfc && roles[own.port].roce;
        for id in carried.iter().filter(needs_pfc).filter_map(|own| roles[own.port].fabric) {
            let flow_control = &mut fabrics[id.index()].flow_control;
            if *flow_control == FlowControl::Lossy && !network.site.config.intent.mode.is(RoceMode::Lossy) {
                *flow_control = FlowControl::Pfc;
            }
        }
        let layout = Layout { roles: &roles, fabrics: &fabrics };

        let enter = || {
            let mut walker = Walker::new(network, layout, Streams::default());
            // One stream, both ways over each link, is the usual case.
            walker.found.list.reserve(2 * network.links.len());
            walker.found.streams.senders.reserve(fabrics.iter().map(|fabric| fabric.nics.len()).sum());
            walker.enter_all();
            walker.found
        };
        let find_routes = || {
            let domains = Domains::new(network, &roles);
            (Routes::new(&domains, &graph, &roles), domains)
        };
        let (all, (routes, domains)) = rayon::join(enter, find_routes);

        let cut_off = cut_off(network, &roles, &graph, &all.arrived);
        let entering = paths::entering(&domains, &routes, &all.entered);
        let (first_on_path, mut walker) = (all.list.len(), Walker::resume(network, layout, all));
        for domain in Domain::ALL {
            walker.follow_paths(domain, &routes, &entering);
        }
        let all = walker.found;
        for hop in all.list[first_on_path..].iter().filter(|hop| hop.reach == Reach::Certain) {
            for id in hop.from.into_iter().chain(hop.to) {
                let role = &mut roles[id];
                (role.roce, role.carries, role.is_on_path) = (true, true, true);
            }
        }

        let mut walker = Walker::resume(network, Layout { roles: &roles, fabrics: &fabrics }, all);
        walker.leave_all();
        walker.cross_spare_links(&graph, &domains);
        let Hops { list: hops, emissions, streams: Streams { senders, candidates }, .. } = walker.found;
        Self { roles, fabrics, domains, routes, emissions, hops, candidates, senders, cut_off }
    }

    pub fn layout(&self) -> Layout<'_> {
        Layout { roles: &self.roles, fabrics: &self.fabrics }
    }

    pub fn fabric_of(&self, port: PortId) -> Option<&Fabric> {
        self.layout().fabric_of(port)
    }

    pub fn flow_control_at(&self, port: PortId) -> FlowControl {
        self.layout().flow_control_at(port)
    }

    pub fn sender(&self, id: SenderId) -> &Sender {
        &self.senders[id.index()]
    }
}

/// All the edge switches, unless the traffic that enters them can get from each to every other.
fn cut_off(network: &Network, roles: &PortMap<Role>, graph: &Graph, entering: &[Vec<Traffic>]) -> Vec<DeviceId> {
    let edges: Vec<DeviceId> = network.site.device_ids().filter(|id| graph.is_edge[id.index()]).collect();
    let mut live = edges.iter().flat_map(|id| &entering[id.index()]).filter(|(stream, _)| !stream.is_lost()).peekable();
    let is_all_bridged = live.peek().is_some() && live.all(|(stream, _)| Domain::of(stream) == Domain::Bridged);
    let component = graph.components(network, roles, if is_all_bridged { Domain::Bridged } else { Domain::Any });
    let is_joined = edges.windows(2).all(|pair| component[pair[0].index()] == component[pair[1].index()]);
    if is_joined { Vec::new() } else { edges }
}
