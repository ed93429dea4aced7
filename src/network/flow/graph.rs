//! The switches that RoCE can cross, and which of them cables join.

use super::{Domain, Role};
use crate::model::PortRole;
use crate::network::reach::Partition;
use crate::network::{DeviceId, Network, PortId, PortMap, peers};

#[derive(Clone, Debug)]
pub struct Graph {
    /// Indexed by device, as `is_edge` is.
    pub is_member: Vec<bool>,
    pub is_edge: Vec<bool>,
    /// The members that links of any kind join.
    cabled: Partition,
    /// Switches that share a VNI or a RoCE subnet, and that no known link joins.
    pub(super) unlinked_peers: Vec<[DeviceId; 2]>,
}

impl Graph {
    pub fn new(network: &Network, roles: &PortMap<Role>) -> Self {
        let site = &network.site;
        let any_port = |test: fn(&Role) -> bool| {
            site.device_ids()
                .map(move |id| site.device(id).is_switch() && site.ports_of(id).any(|(port, _)| test(&roles[port])))
        };
        let has_roce: Vec<bool> = any_port(|role| role.roce).collect();
        let is_edge = any_port(|role| role.edge).collect();
        let mut graph =
            Self { is_member: has_roce.clone(), is_edge, unlinked_peers: Vec::new(), cabled: Partition::new(0) };
        // The neighbours of every switch with a RoCE port are members too.
        let is_usable = |end: &PortId| network.is_switch(*end) && roles[*end].is_usable;
        let differ = |[a, b]: [PortId; 2]| has_roce[a.device.index()] != has_roce[b.device.index()];
        for link in network.links.iter().filter(|link| differ(link.ends) && link.ends.iter().all(is_usable)) {
            let [a, b] = link.ends.map(|end| end.device.index());
            graph.is_member[a] |= has_roce[b];
            graph.is_member[b] |= has_roce[a];
        }
        graph.cabled = graph.joined(network, roles, Domain::Any);
        let component = graph.cabled.clone().into_sets();
        let switches = site.device_ids().filter(|id| site.device(*id).is_switch());
        let mut numbers = switches.map(|id| component[id.index()]);
        if numbers.next().is_none_or(|first| numbers.all(|other| other == first)) {
            return graph;
        }
        let mut pairs = peers::find(network, roles, &has_roce);
        for [_, peer] in &pairs {
            graph.is_member[peer.index()] = true;
        }
        graph.cabled = graph.joined(network, roles, Domain::Any);
        let component = graph.cabled.clone().into_sets();
        pairs.retain(|[a, b]| component[a.index()] != component[b.index()]);
        Self { unlinked_peers: pairs, ..graph }
    }

    /// Whether RoCE may take a cable or peer-link, whatever its VLANs and VRFs.
    pub fn has(&self, roles: &PortMap<Role>, ends: [PortId; 2]) -> bool {
        let (near, far) = (&roles[ends[0]], &roles[ends[1]]);
        self.is_member[ends[0].device.index()]
            && self.is_member[ends[1].device.index()]
            && ends[0].device != ends[1].device
            && near.is_data == far.is_data
            && (near.is_usable && far.is_usable || !near.is_data)
    }

    /// A number for each device that is equal for those of one fabric.
    pub fn fabric_numbers(&self) -> Vec<usize> {
        let mut fabrics = self.cabled.clone();
        for pair in &self.unlinked_peers {
            fabrics.join(pair.map(DeviceId::index));
        }
        fabrics.into_sets()
    }

    /// A number for each device that is equal for connected ones.
    pub fn components(&self, network: &Network, roles: &PortMap<Role>, domain: Domain) -> Vec<usize> {
        if domain == Domain::Any { self.cabled.clone() } else { self.joined(network, roles, domain) }.into_sets()
    }

    fn joined(&self, network: &Network, roles: &PortMap<Role>, domain: Domain) -> Partition {
        let cables = network.links.iter().map(|link| link.ends);
        let cables =
            cables.filter(|ends| self.has(roles, *ends) && roles[ends[0]].is_data && domain.includes(roles, ends));
        let has_peer_link = |id: &DeviceId| {
            self.is_member[id.index()]
                && network.site.ports_of(*id).any(|(_, port)| port.role == PortRole::PeerLink && !port.down)
        };
        let pairs = network.pairs.iter().copied().filter(|pair| pair.iter().all(has_peer_link));
        let mut joined = Partition::new(self.is_member.len());
        for pair in cables.map(|ends| ends.map(|end| end.device)).chain(pairs) {
            joined.join(pair.map(DeviceId::index));
        }
        joined
    }
}
