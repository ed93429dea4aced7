//! Each switch's VLANs and VRFs, and which of them a frame enters at a port.

use std::fmt;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::model::*;
use crate::network::flow::Role;
use crate::network::links::bits;
use crate::network::{DeviceId, Network, PortMap};

/// How many VLANs of a trunk to an unseen host count as used for that alone.
const VLANS_PER_TRUNK: usize = 16;

/// One VLAN or VRF of one switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(pub(super) u32);

impl Node {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    Vrf(Vrf),
    Vlan(VlanId),
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vrf(Vrf(name)) if name.is_empty() => formatter.write_str("the default VRF"),
            Self::Vrf(Vrf(name)) => write!(formatter, "VRF {name}"),
            Self::Vlan(vlan) => write!(formatter, "VLAN {vlan}"),
        }
    }
}

/// What a switch port does with the frames of one tag.
#[derive(Clone, Copy)]
pub(super) enum Side<'a> {
    Bridged(VlanId),
    Routed(&'a Interface),
}

impl<'a> Side<'a> {
    /// `None` where the port discards them.
    pub fn of(port: &'a Port, tag: Option<VlanId>) -> Option<Self> {
        let own = &port.interface;
        let Some(tag) = tag else {
            return match own.mode.value() {
                Some(Mode::Routed) => Some(Self::Routed(own)),
                Some(Mode::Access(vlan)) => Some(Self::Bridged(*vlan)),
                Some(Mode::Trunk { allowed, native }) => allowed.contains(*native).then_some(Self::Bridged(*native)),
                Some(Mode::Subinterface(_)) => None,
                None => (!own.addresses.is_empty()).then_some(Self::Routed(own)),
            };
        };
        let is_for_tag = |own: &&Interface| matches!(own.mode.value(), Some(Mode::Subinterface(own)) if *own == tag);
        let subinterface = Some(own).filter(is_for_tag).or_else(|| subinterfaces(port).find(is_for_tag));
        subinterface.map(Self::Routed).or_else(|| match own.mode.value() {
            Some(Mode::Trunk { allowed, .. }) => allowed.contains(tag).then_some(Self::Bridged(tag)),
            Some(_) => None,
            None => Some(Self::Bridged(tag)),
        })
    }

    pub fn place(self) -> Place {
        match self {
            Self::Bridged(vlan) => Place::Vlan(vlan),
            Self::Routed(interface) => vrf_place(interface.vrf),
        }
    }
}

pub(super) fn vrf_place(vrf: Fact<Vrf>) -> Place {
    Place::Vrf(vrf.get().unwrap_or_default())
}

fn subinterfaces(port: &Port) -> impl Iterator<Item = &Interface> {
    port.vlan_interfaces.iter().filter(|interface| interface.subinterface.is_some())
}

pub(super) fn routed_interfaces(port: &Port) -> impl Iterator<Item = &Interface> {
    port.is_routed().then_some(&port.interface).into_iter().chain(subinterfaces(port))
}

fn subinterface_tags(port: &Port) -> impl Iterator<Item = VlanId> {
    routed_interfaces(port).filter_map(|interface| match interface.mode.value()? {
        Mode::Subinterface(tag) => Some(*tag),
        _ => None,
    })
}

/// Whether a port has just one side, as most do.
fn is_untagged(port: &Port) -> bool {
    port.vlan_interfaces.is_empty() && matches!(port.interface.mode.value(), Some(Mode::Routed | Mode::Access(_)))
}

pub(super) fn is_trunk(port: &Port) -> bool {
    matches!(port.interface.mode.value(), Some(Mode::Trunk { .. }))
}

/// Whether two addresses can be neighbours, which they are if either's subnet holds the other.
pub(super) fn are_neighbours(a: Address, b: Address) -> bool {
    let unused = if a.ip.is_ipv4() { u128::BITS - u32::BITS } else { 0 };
    a.family() == b.family() && (bits(a.ip) ^ bits(b.ip)).leading_zeros() >= unused + u32::from(a.prefix.min(b.prefix))
}

/// Whether two routed interfaces on one cable can exchange routes.
pub(super) fn can_peer([a, b]: [&Interface; 2]) -> bool {
    let is_up = |own: &Interface| own.is_unnumbered || !own.addresses.is_empty();
    a.addresses.iter().any(|(near, _)| b.addresses.iter().any(|(far, _)| are_neighbours(*near, *far)))
        || (a.is_unnumbered || b.is_unnumbered) && is_up(a) && is_up(b)
}

#[derive(Debug, PartialEq, Eq)]
pub struct Nodes {
    /// Sorted. A switch's first is its default VRF.
    places: Vec<(DeviceId, Place)>,
    /// Where each device's begin, and where the last one's end.
    starts: Vec<u32>,
    /// The VLANs that a host, gateway, tunnel or untagged port uses anywhere in the site.
    used: Vec<VlanId>,
    /// By a VLAN's number, how many of those are that one or a later one.
    from_end: Vec<u16>,
}

impl Nodes {
    pub(super) fn new(network: &Network, roles: &PortMap<Role>) -> Self {
        let site = &network.site;
        let named: Vec<Vec<Place>> = site.par_device_ids().map(|id| named_places(network, roles, id)).collect();
        let vlan = |place: &Place| if let Place::Vlan(vlan) = place { Some(*vlan) } else { None };
        let mut used: Vec<VlanId> = FxHashSet::from_iter(named.iter().flatten().filter_map(vlan)).into_iter().collect();
        used.sort_unstable();
        let (mut places, mut starts) = (Vec::new(), vec![0]);
        for (id, named) in site.device_ids().zip(named) {
            let device = site.device(id);
            if device.is_switch() {
                let vrfs = named.into_iter().filter(|place| vlan(place).is_none());
                let vlans = used.iter().copied().filter(|vlan| device.forwarding.bridges(*vlan)).map(Place::Vlan);
                places.extend(vrfs.chain(vlans).map(|place| (id, place)));
            }
            starts.push(places.len() as u32);
        }
        let mut from_end = Vec::new();
        for (position, vlan) in used.iter().enumerate() {
            from_end.resize(usize::from(vlan.get()) + 1, (used.len() - position) as u16);
        }
        Self { places, starts, used, from_end }
    }

    pub fn count(&self) -> usize {
        self.places.len()
    }

    pub fn all(&self) -> impl Iterator<Item = Node> + use<> {
        (0..self.count() as u32).map(Node)
    }

    pub fn device(&self, node: Node) -> DeviceId {
        self.places[node.index()].0
    }

    pub fn place(&self, node: Node) -> Place {
        self.places[node.index()].1
    }

    fn range(&self, device: DeviceId) -> Range<u32> {
        self.starts[device.index()]..self.starts[device.index() + 1]
    }

    pub fn on(&self, device: DeviceId) -> impl Iterator<Item = Node> + use<> {
        self.range(device).map(Node)
    }

    /// Of a switch. It is also the underlay of its tunnels.
    pub fn default_vrf(&self, switch: DeviceId) -> Node {
        Node(self.range(switch).start)
    }

    /// `None` for a VLAN that the switch does not bridge.
    pub fn find(&self, device: DeviceId, place: Place) -> Option<Node> {
        let Range { start, end } = self.range(device);
        let own = &self.places[start as usize..end as usize];
        // Most switches have one VRF, and bridge every VLAN that is used.
        let likely = match place {
            Place::Vrf(_) => 0,
            Place::Vlan(vlan) => own.len().saturating_sub(usize::from(*self.from_end.get(usize::from(vlan.get()))?)),
        };
        let position = if own.get(likely)?.1 == place { likely } else { own.binary_search(&(device, place)).ok()? };
        Some(Node(start + position as u32))
    }

    /// Each tag that a port lets in, or none, with what becomes of its frames.
    pub(super) fn sides<'a>(&'a self, port: &'a Port) -> impl Iterator<Item = (Option<VlanId>, Side<'a>)> {
        let vlans = if is_trunk(port) || port.interface.mode.value().is_none() { &self.used[..] } else { &[] };
        let own: Vec<VlanId> = if is_untagged(port) { Vec::new() } else { subinterface_tags(port).collect() };
        let tags = own.into_iter().chain(vlans.iter().copied()).map(Some);
        std::iter::once(None).chain(tags).filter_map(|tag| Some((tag, Side::of(port, tag)?)))
    }

    /// The VLANs and VRFs that a port leads into.
    pub(super) fn behind<'a>(&'a self, device: DeviceId, port: &'a Port) -> impl Iterator<Item = Node> {
        self.sides(port).filter_map(move |(_, side)| self.find(device, side.place()))
    }
}

/// The VRFs that a device has and the VLANs that it uses, sorted.
fn named_places(network: &Network, roles: &PortMap<Role>, id: DeviceId) -> Vec<Place> {
    let device = network.device(id);
    let mut places = Vec::from_iter(device.is_switch().then_some(Place::Vrf(Vrf::default())));
    for (id, port) in network.site.ports_of(id).filter(|(id, _)| device.is_switch() || roles[*id].roce) {
        if let Some(nic) = &port.nic {
            let nics = nic.functions.iter().filter_map(|own| own.port.nic.as_ref()).chain([nic]);
            let tags = nics.filter_map(|nic| nic.vlans.value()).flat_map(|vlans| &vlans.tagged);
            places.extend(tags.map(|(tag, _)| Place::Vlan(*tag)));
            continue;
        }
        places.extend(Side::of(port, None).map(Side::place).filter(|own| places.last() != Some(own)));
        if is_untagged(port) {
            continue;
        }
        places.extend(routed_interfaces(port).map(|interface| vrf_place(interface.vrf)));
        places.extend(subinterface_tags(port).map(Place::Vlan));
        if let Some(Mode::Trunk { allowed, .. }) = port.interface.mode.value().filter(|_| roles[id].edge) {
            let existing = device.forwarding.vlans.value().unwrap_or(allowed);
            let carried = existing.iter().filter(|vlan| allowed.contains(*vlan));
            places.extend(carried.take(VLANS_PER_TRUNK).map(Place::Vlan));
        }
    }
    places.extend(device.gateways.iter().flat_map(|gateway| [Place::Vlan(gateway.vlan), vrf_place(gateway.vrf)]));
    places.extend(device.vnis.iter().map(|(vlan, _)| Place::Vlan(*vlan)));
    places.extend(device.forwarding.l3_vnis.iter().map(|(vrf, _)| Place::Vrf(*vrf)));
    places.sort_unstable();
    places.dedup();
    places
}
