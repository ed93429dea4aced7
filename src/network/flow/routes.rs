//! The cables that RoCE can take inside its VLANs and VRFs, and the shortest paths over them.
//!
//! A switch has one vertex for each group of VLANs and VRFs that its gateways and tunnels join. Bridged and routed
//! traffic have vertices of their own, so that a routed link is no short cut within a subnet.

use rustc_hash::FxHashMap;

use super::{Domain, Graph, Role};
use crate::network::reach::{Domains, Joint, Node, Partition};
use crate::network::{DeviceId, PortId, PortMap};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Vertex(u32);

impl Vertex {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// All the cables from one vertex to one neighbour.
#[derive(Clone, Debug)]
pub struct Adjacency {
    pub to: Vertex,
    /// Each with its near end first. A peer-link's are not listed.
    pub joints: Vec<Joint>,
    pub has_peer_link: bool,
    is_bridged: bool,
}

impl Adjacency {
    pub fn serves(&self, domain: Domain) -> bool {
        domain == Domain::Any || self.is_bridged
    }
}

#[derive(Debug, Default)]
pub struct Routes {
    /// Indexed by vertex, as the next two are.
    pub(super) neighbours: Vec<Vec<Adjacency>>,
    pub(super) is_edge: Vec<bool>,
    devices: Vec<DeviceId>,
    /// Each node's vertex, for bridged and for routed traffic.
    layers: Vec<Vec<Option<Vertex>>>,
}

/// One bit for each source of a batch.
pub type Sources = u128;

/// The vertices at one distance from a batch of sources.
pub type Level = Vec<(Vertex, Sources)>;

/// One step of a path.
pub type Step<'a> = (Vertex, &'a Adjacency);

impl Routes {
    pub fn new(domains: &Domains, graph: &Graph, roles: &PortMap<Role>) -> Self {
        let mut routes = Self::default();
        for is_used in [domains.bridged_between_switches(), domains.routed_between_switches()] {
            if is_used.contains(&true) {
                let layer = routes.add_vertices(domains, &is_used);
                for joint in domains
                    .joints
                    .iter()
                    .filter(|joint| is_used[joint.nodes[0].index()] && graph.has(roles, joint.ports))
                {
                    routes.connect(&layer, roles, *joint);
                }
                for vertex in domains.all_legs().iter().filter_map(|leg| layer[leg.entry.index()]) {
                    routes.is_edge[vertex.index()] = true;
                }
                routes.layers.push(layer);
            }
        }
        routes
    }

    fn add_vertices(&mut self, domains: &Domains, is_used: &[bool]) -> Vec<Option<Vertex>> {
        let nodes = &domains.nodes;
        let routed = domains.routers().iter().map(|router| [router.vrf, router.vlan]);
        let inside_vague = domains.vague_switches.iter().flat_map(|id| nodes.on(*id));
        let with_default = |node: Node| [node, nodes.default_vrf(nodes.device(node))];
        let mut groups = Partition::new(nodes.count());
        for [a, b] in routed.chain(domains.tunnelled.iter().copied().chain(inside_vague).map(with_default)) {
            if nodes.device(a) == nodes.device(b) && is_used[a.index()] && is_used[b.index()] {
                groups.join([a.index(), b.index()]);
            }
        }
        let mut layer = vec![None; nodes.count()];
        for node in nodes.all().filter(|node| is_used[node.index()]) {
            layer[node.index()] = layer[groups.find(node.index())].or_else(|| {
                self.devices.push(nodes.device(node));
                Some(Vertex(self.devices.len() as u32 - 1))
            });
        }
        self.neighbours.resize(self.devices.len(), Vec::new());
        self.is_edge.resize(self.devices.len(), false);
        layer
    }

    fn connect(&mut self, layer: &[Option<Vertex>], roles: &PortMap<Role>, joint: Joint) {
        let [Some(a), Some(b)] = joint.nodes.map(|node| layer[node.index()]) else { return };
        let is_peer_link = !roles[joint.ports[0]].is_data;
        let is_bridged = is_peer_link || Domain::Bridged.includes(roles, &joint.ports);
        for (from, to, joint) in [(a, b, joint), (b, a, joint.reversed())] {
            let neighbours = &mut self.neighbours[from.index()];
            let position = neighbours.binary_search_by_key(&to, |adjacency| adjacency.to).unwrap_or_else(|position| {
                neighbours.insert(
                    position,
                    Adjacency { to, joints: Vec::with_capacity(1), has_peer_link: false, is_bridged },
                );
                position
            });
            let adjacency = &mut neighbours[position];
            adjacency.has_peer_link |= is_peer_link;
            adjacency.is_bridged |= is_bridged;
            // The joints of one cable come together.
            if !is_peer_link && adjacency.joints.last().is_none_or(|last| last.ports != joint.ports) {
                adjacency.joints.push(joint);
            }
        }
    }

    pub fn device(&self, vertex: Vertex) -> DeviceId {
        self.devices[vertex.index()]
    }

    pub(super) fn vertices(&self) -> impl Iterator<Item = Vertex> + use<> {
        (0..self.devices.len() as u32).map(Vertex)
    }

    pub(super) fn vertices_of(&self, node: Node) -> impl Iterator<Item = Vertex> {
        self.layers.iter().filter_map(move |layer| layer[node.index()])
    }

    /// For each vertex, whether another may have the same cables.
    pub(super) fn twins(&self) -> Vec<bool> {
        let mut counts: FxHashMap<DeviceId, usize> = FxHashMap::default();
        for vertex in self.vertices().filter(|vertex| !self.neighbours[vertex.index()].is_empty()) {
            *counts.entry(self.device(vertex)).or_default() += 1;
        }
        self.devices.iter().map(|device| counts.get(device).is_some_and(|count| *count > 1)).collect()
    }

    fn adjacent(&self, vertex: Vertex, domain: Domain) -> impl Iterator<Item = &Adjacency> {
        self.neighbours[vertex.index()].iter().filter(move |adjacency| adjacency.serves(domain))
    }

    /// The stages of all shortest paths between two edge ports. `None` if they are on two switches and have none.
    pub fn between(&self, domains: &Domains, ports: [PortId; 2], domain: Domain) -> Option<Vec<Vec<Step<'_>>>> {
        let [near, far] = domains.entries(ports);
        let in_layer = |layer: &Vec<Option<Vertex>>| {
            let mut is_target = vec![false; self.devices.len()];
            for vertex in far.iter().filter_map(|node| layer[node.index()]) {
                is_target[vertex.index()] = true;
            }
            let sources = near.iter().filter_map(|node| layer[node.index()]);
            let mut found = sources.map(|source| self.shortest_paths(&[source], domain, &is_target, usize::MAX));
            found.find(|levels| levels.first().is_some_and(|first| !first.is_empty()))
        };
        let skipped = usize::from(self.layers.len() > 1 && domains.is_routed(ports));
        let Some(levels) = self.layers.iter().skip(skipped).find_map(in_layer) else {
            return (ports[0].device == ports[1].device).then(Vec::new);
        };
        let stage = |pair: &[Level]| -> Vec<Step<'_>> {
            let steps = pair[0].iter().flat_map(|(from, _)| self.adjacent(*from, domain).map(|next| (*from, next)));
            steps.filter(|(_, next)| pair[1].iter().any(|(to, _)| *to == next.to)).collect()
        };
        Some(levels.windows(2).map(stage).filter(|steps| !steps.is_empty()).collect())
    }

    /// Searches from a batch of sources at once. In each level, a vertex keeps a source's bit only if it
    /// lies at that distance on a shortest path from that source to a target within `radius` steps.
    pub(super) fn shortest_paths(
        &self,
        sources: &[Vertex],
        domain: Domain,
        is_target: &[bool],
        radius: usize,
    ) -> Vec<Level> {
        let adjacent = |vertex: Vertex| self.adjacent(vertex, domain).map(|adjacency| adjacency.to.index());
        let mut seen = vec![Sources::MIN; self.neighbours.len()];
        let mut scratch = vec![Sources::MIN; self.neighbours.len()];
        let mut levels: Vec<Level> = Vec::new();
        let mut frontier: Level =
            sources.iter().zip(0..Sources::BITS).map(|(source, bit)| (*source, 1 << bit)).collect();
        let mut reached = Vec::new();
        while !frontier.is_empty() && levels.len() <= radius {
            for (vertex, bits) in &frontier {
                seen[vertex.index()] |= bits;
            }
            for (vertex, bits) in &frontier {
                for next in adjacent(*vertex) {
                    let new = bits & !seen[next];
                    if new != 0 {
                        if scratch[next] == 0 {
                            reached.push(next);
                        }
                        scratch[next] |= new;
                    }
                }
            }
            let next = reached.drain(..).map(|next| (Vertex(next as u32), std::mem::take(&mut scratch[next])));
            levels.push(std::mem::replace(&mut frontier, next.collect()));
        }
        for distance in (0..levels.len()).rev() {
            let (nearer, farther) = levels.split_at_mut(distance + 1);
            let beyond = farther.first().map_or(&[][..], Vec::as_slice);
            for (vertex, bits) in beyond {
                scratch[vertex.index()] = *bits;
            }
            nearer[distance].retain_mut(|(vertex, bits)| {
                if !is_target[vertex.index()] {
                    *bits &= adjacent(*vertex).fold(0, |onward, next| onward | scratch[next]);
                }
                *bits != 0
            });
            for (vertex, _) in beyond {
                scratch[vertex.index()] = 0;
            }
        }
        levels
    }
}
