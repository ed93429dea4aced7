//! Joins VLANs and VRFs over cables, peer-links and gateways.

use std::cell::LazyCell;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::nodes::{Side, are_neighbours, can_peer, is_trunk, routed_interfaces, vrf_place};
use super::{Domains, Exit, Joint, Node, Nodes, Partition, Place, Router, tunnel};
use crate::base::Order;
use crate::model::*;
use crate::network::flow::Role;
use crate::network::{DeviceId, Network, PortId, PortMap};

/// How much a switch's config says about where it forwards.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Clarity {
    Clear,
    /// Its routed RoCE ports route nothing. Their QoS is checked for the day that they do.
    NotRouting,
    Undecided,
}

/// What one batch of cables or switches contributes.
#[derive(Default)]
struct Found {
    joints: Vec<Joint>,
    joined: Vec<[Node; 2]>,
    routers: Vec<Router>,
    exits: Vec<(Node, Exit)>,
    vague: Vec<Node>,
}

struct Joiner<'a> {
    network: &'a Network,
    roles: &'a PortMap<Role>,
    nodes: &'a Nodes,
    clarity: Vec<Clarity>,
}

/// The sets as they grow.
pub(super) struct Sets {
    pub partition: Partition,
    /// Each node's own, until `spread_exits` gives a set's first node the widest.
    pub exits: Vec<Exit>,
    is_transit: Vec<bool>,
    routers: Vec<Router>,
}

pub(super) fn join(network: &Network, roles: &PortMap<Role>) -> Domains {
    let (site, nodes) = (&network.site, Nodes::new(network, roles));
    let clarity = site.par_device_ids().map(|id| clarity(network, roles, id)).collect();
    let joiner = Joiner { network, roles, nodes: &nodes, clarity };
    let cables =
        || network.links.iter().map(|link| link.ends).filter(|ends| ends.iter().all(|end| network.is_switch(*end)));
    let switches = site.par_device_ids().filter(|id| site.device(*id).is_switch());
    let mut batches: Vec<Found> = switches.fold(Found::default, |found, id| joiner.switch(found, id)).collect();
    batches.push(network.pairs.iter().fold(Found::default(), |found, pair| joiner.pair(found, *pair)));

    let count = nodes.count();
    let (partition, exits) = (Partition::new(count), vec![Exit::Closed; count]);
    let mut sets = Sets { partition, exits, is_transit: vec![false; count], routers: Vec::new() };
    let (mut joints, mut vague) = (Vec::with_capacity(batches.iter().map(|own| own.joints.len()).sum()), Vec::new());
    for found in batches {
        joints.extend(found.joints);
        vague.extend(found.vague);
        sets.routers.extend(found.routers);
        for pair in found.joined {
            sets.partition.join(pair.map(Node::index));
        }
        for (node, exit) in found.exits {
            sets.widen(node, exit);
        }
    }
    let mut clusters = Partition::new(site.devices.len());
    for pair in cables().map(|ends| ends.map(|end| end.device)).chain(network.pairs.iter().copied()) {
        clusters.join(pair.map(DeviceId::index));
    }
    // Tunnels need the underlay, and then extend the segments that routers share.
    sets.join_routers();
    let tunnelled = tunnel::join(network, &nodes, &mut sets, &mut clusters);
    if !tunnelled.is_empty() {
        sets.join_routers();
    }

    let mut is_vague = vec![false; count];
    for node in vague {
        is_vague[sets.partition.find(node.index())] = true;
    }
    let vague_switches = site.device_ids().filter(|id| joiner.clarity[id.index()] != Clarity::Clear).collect();
    let Sets { partition, exits, is_transit, routers } = sets;
    Domains {
        nodes,
        joints,
        tunnelled,
        sets: partition.into_sets().into_iter().map(|first| Node(first as u32)).collect(),
        exits,
        is_vague,
        is_transit,
        vague_switches,
        clusters: clusters.into_sets(),
        routers,
        attachments: Vec::new(),
        legs: Vec::new(),
        members: OnceLock::new(),
    }
}

fn clarity(network: &Network, roles: &PortMap<Role>, id: DeviceId) -> Clarity {
    let device = network.device(id);
    if !device.is_switch() {
        return Clarity::Clear;
    }
    let ports = || {
        network.site.ports_of(id).filter(|(id, port)| !port.down && (roles[*id].roce || network.peer(*id).is_some()))
    };
    let is_shown = |port: &Port| {
        port.interface.mode.value().is_some()
            && routed_interfaces(port).all(|interface| interface.vrf.value().is_some())
    };
    let hides_vnis = |vtep: &Vtep| tunnel::vnis(device).next().is_none() && vtep.vlans.iter().next().is_some();
    let is_decided = device.complete
        && device.forwarding.undecidable.is_none()
        && device.gateways.iter().all(|gateway| gateway.vrf.value().is_some())
        && (device.forwarding.vtep_shut.is_some() || !device.vtep.as_ref().is_some_and(hides_vnis))
        && ports().all(|(_, port)| is_shown(port));
    let is_idle = |(id, port): (PortId, &Port)| {
        roles[id].roce && routed_interfaces(port).any(|interface| !device.forwarding.routes(interface.vrf))
    };
    if !is_decided {
        Clarity::Undecided
    } else if !device.forwarding.not_routing.is_empty() && ports().any(is_idle) {
        Clarity::NotRouting
    } else {
        Clarity::Clear
    }
}

/// Where a port with no known link may lead to another switch. An access port is taken to lead to a host.
pub(super) fn exits_at(network: &Network, nodes: &Nodes, id: PortId) -> Vec<Node> {
    let port = network.site.port(id);
    if port.down || network.peer(id).is_some() {
        return Vec::new();
    }
    let may_face_switch = network
        .unloaded_neighbour(id)
        .map_or_else(|| is_trunk(port) || routed_interfaces(port).next().is_some(), |neighbour| neighbour.is_switch);
    let works = |side: &Side<'_>| !matches!(side, Side::Routed(own) if own.addresses.is_empty() && !own.is_unnumbered);
    let sides = nodes.sides(port).take_while(|_| may_face_switch).map(|(_, side)| side);
    sides.filter(works).filter_map(|side| nodes.find(id.device, side.place())).collect()
}

impl Joiner<'_> {
    fn switch(&self, mut found: Found, id: DeviceId) -> Found {
        let (network, nodes, device) = (self.network, self.nodes, self.network.device(id));
        if self.clarity[id.index()] != Clarity::Clear {
            found.vague.extend(nodes.on(id));
        }
        if self.clarity[id.index()] == Clarity::Undecided {
            found.exits.extend(nodes.on(id).map(|node| (node, Exit::Open)));
        }
        for gateway in device.working_gateways().filter(|own| device.forwarding.routes(own.vrf)) {
            let places = nodes.find(id, vrf_place(gateway.vrf)).zip(nodes.find(id, Place::Vlan(gateway.vlan)));
            found.routers.extend(places.filter(|_| !gateway.addresses.is_empty()).map(|(vrf, vlan)| Router {
                at: gateway.at,
                vrf,
                vlan,
                addresses: gateway.addresses.clone(),
                is_unnumbered: false,
                filters: gateway.filters.clone(),
            }));
        }
        let is_paired = LazyCell::new(|| network.pairs.iter().any(|pair| pair.contains(&id)));
        let mut last_trunk = None;
        for (near, port) in network.site.ports_of(id) {
            match network.peer(near) {
                Some(far) if near < far && network.is_switch(far) => self.cable(&mut found, [near, far]),
                Some(_) => {}
                None if port.role == PortRole::PeerLink && *is_paired => {}
                None if port.down => {}
                None => {
                    let is_uplink = self.roles[near].roce && network.unloaded_neighbour(near).is_some();
                    let exit = if is_uplink || port.role == PortRole::PeerLink { Exit::Open } else { Exit::Perhaps };
                    // Most trunks of a switch are alike, and each may have thousands of VLANs.
                    let kind =
                        (port.interface.mode.value(), exit, network.unloaded_neighbour(near).map(|far| far.is_switch));
                    if !is_trunk(port) || last_trunk.replace(kind) != Some(kind) {
                        found.exits.extend(exits_at(network, nodes, near).into_iter().map(|node| (node, exit)));
                    }
                }
            }
        }
        found
    }

    /// Two switches that act as one are joined by their peer-link, whether or not its cables are known.
    fn pair(&self, mut found: Found, pair: [DeviceId; 2]) -> Found {
        let site = &self.network.site;
        let peer_link = |id: DeviceId| {
            let members = site.ports_of(id).filter(|(_, port)| port.role == PortRole::PeerLink);
            members.min_by_key(|(_, port)| port.down).map(|(id, _)| id)
        };
        if let [Some(near), Some(far)] = pair.map(peer_link) {
            self.cable(&mut found, [near, far]);
        } else {
            let vlans = self.nodes.on(pair[0]).filter(|node| matches!(self.nodes.place(*node), Place::Vlan(_)));
            found
                .joined
                .extend(vlans.filter_map(|near| Some([near, self.nodes.find(pair[1], self.nodes.place(near))?])));
        }
        found
    }

    fn cable(&self, found: &mut Found, ends: [PortId; 2]) {
        let (nodes, ports) = (self.nodes, ends.map(|end| self.network.site.port(end)));
        if ports.iter().any(|port| port.down) {
            return;
        }
        for (tag, near) in nodes.sides(ports[0]) {
            let Some(far) = Side::of(ports[1], tag) else { continue };
            if let Some((a, b)) = nodes.find(ends[0].device, near.place()).zip(nodes.find(ends[1].device, far.place()))
            {
                self.cross(found, Joint { nodes: [a, b], ports: ends }, [near, far]);
            }
        }
        let clarity_at = |end: usize| self.clarity[ends[end].device.index()];
        for vague in (0..2).filter(|end| clarity_at(*end) != Clarity::Clear) {
            let (other, clarity, other_clarity) = (1 - vague, clarity_at(vague), clarity_at(1 - vague));
            let any = (other_clarity != Clarity::Clear).then(|| nodes.default_vrf(ends[other].device));
            for node in
                any.into_iter().chain(nodes.behind(ends[other].device, ports[other]).take_while(|_| any.is_none()))
            {
                let inside = nodes.default_vrf(ends[vague].device);
                found.joints.push(Joint { nodes: [inside, node], ports: [ends[vague], ends[other]] });
                found.vague.push(node);
                found.exits.extend((clarity == Clarity::Undecided).then_some((node, Exit::Open)));
            }
        }
    }

    fn cross(&self, found: &mut Found, joint: Joint, sides: [Side<'_>; 2]) {
        let routes =
            |end: usize, own: &Interface| self.network.device(joint.ports[end].device).forwarding.routes(own.vrf);
        let is_bare = |own: &Interface| own.addresses.is_empty() && !own.is_unnumbered;
        match sides {
            [Side::Bridged(_), Side::Bridged(_)] => found.joined.push(joint.nodes),
            [Side::Routed(near), Side::Routed(far)] if can_peer([near, far]) => {
                found.joined.extend((routes(0, near) && routes(1, far)).then_some(joint.nodes));
            }
            // A template that leaves out all addresses still shows which links are meant.
            [Side::Routed(near), Side::Routed(far)] if is_bare(near) && is_bare(far) => {
                if self.nodes.sides(self.network.site.port(joint.ports[0])).count() > 1 {
                    return;
                }
                found.vague.extend(joint.nodes);
                found.exits.extend(joint.nodes.map(|node| (node, Exit::Perhaps)));
            }
            [Side::Routed(_), Side::Routed(_)] => return,
            [Side::Routed(own), Side::Bridged(_)] | [Side::Bridged(_), Side::Routed(own)] => {
                let end = usize::from(matches!(sides[0], Side::Bridged(_)));
                if is_bare(own) || !routes(end, own) {
                    return;
                }
                let port = self.network.site.port(joint.ports[end]);
                found.routers.push(Router {
                    at: own.subinterface.map_or(port.at, |block| block.at),
                    vrf: joint.nodes[end],
                    vlan: joint.nodes[1 - end],
                    addresses: own.addresses.iter().map(|(address, _)| *address).collect(),
                    is_unnumbered: own.is_unnumbered,
                    filters: own.filters.clone(),
                });
            }
        }
        found.joints.push(joint);
    }
}

impl Sets {
    pub fn widen(&mut self, node: Node, exit: Exit) {
        self.exits[node.index()] = self.exits[node.index()].max(exit);
    }

    fn spread_exits(&mut self) {
        for node in 0..self.exits.len() {
            let first = self.partition.find(node);
            self.exits[first] = self.exits[first].max(self.exits[node]);
        }
    }

    /// Joins the VRFs of the routers that share a segment and a subnet.
    fn join_routers(&mut self) {
        let mut routers = std::mem::take(&mut self.routers);
        routers.order_by_cached_key(|router| self.partition.find(router.vlan.index()));
        self.spread_exits();
        let (mut current, mut subnets) = (None, Vec::<(Option<Address>, Node)>::new());
        for router in &routers {
            let segment = self.partition.find(router.vlan.index());
            if current.replace(segment) != Some(segment) {
                subnets.clear();
            }
            self.widen(router.vrf, self.exits[segment]);
            for own in router.addresses.iter().copied().map(Some).chain(router.is_unnumbered.then_some(None)) {
                let is_shared =
                    |other: Option<Address>| own.zip(other).map_or(own == other, |(a, b)| are_neighbours(a, b));
                match subnets.iter().find(|(other, _)| is_shared(*other)) {
                    Some((_, vrf)) if *vrf == router.vrf => {}
                    Some((_, vrf)) => {
                        self.partition.join([vrf.index(), router.vrf.index()]);
                        self.is_transit[segment] = true;
                    }
                    None => subnets.push((own, router.vrf)),
                }
            }
        }
        self.routers = routers;
        self.spread_exits();
    }
}
