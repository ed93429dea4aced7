//! Which port is cabled to which.

mod description;
mod directory;
pub mod filtering;
pub mod flow;
mod interfaces;
mod links;
mod peers;
mod profile;
pub mod reach;
mod site;

use std::ops::{Index, IndexMut};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

pub use description::phrases;
pub use directory::Directory;
pub use interfaces::InterfaceId;
pub use links::is_switch_port;
pub use profile::{BoundBy, BoundProfile};
pub use site::Site;

use self::interfaces::LogicalPort;
use crate::model::{Cable, Device, Origin, Port, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeviceId(pub u32);

impl DeviceId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PortId {
    pub device: DeviceId,
    pub port: u32,
}

/// One value for every port of a site.
#[derive(Clone, Debug)]
pub struct PortMap<T>(Vec<Vec<T>>);

impl<T: Clone + Default> PortMap<T> {
    pub fn new(site: &Site) -> Self {
        Self(site.devices.iter().map(|device| vec![T::default(); device.ports.len()]).collect())
    }
}

impl<T: Send> PortMap<T> {
    /// Looks at the ports on all threads.
    pub fn from_ports(network: &Network, value: impl Fn(&Device, &Port) -> T + Sync) -> Self {
        let of_device = |id| network.ports_of(id).map(|(_, port)| value(network.device(id), port)).collect();
        Self(network.site.par_device_ids().map(of_device).collect())
    }
}

impl<T> Index<PortId> for PortMap<T> {
    type Output = T;

    fn index(&self, id: PortId) -> &T {
        &self.0[id.device.index()][id.port as usize]
    }
}

impl<T> IndexMut<PortId> for PortMap<T> {
    fn index_mut(&mut self, id: PortId) -> &mut T {
        &mut self.0[id.device.index()][id.port as usize]
    }
}

/// Best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LinkSource {
    Config,
    Cabling,
    Lldp,
    /// A cabling plan inside a switch's config.
    #[serde(rename = "cabling")]
    Planned,
    Subnet,
    Description,
}

impl LinkSource {
    pub fn label(self) -> &'static str {
        match self {
            Self::Config => "rocelint.toml",
            Self::Cabling => "the cabling file",
            Self::Lldp => "LLDP or CDP",
            Self::Planned => "a switch's table of neighbours",
            Self::Subnet => "a shared subnet",
            Self::Description => "a description",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub ends: [PortId; 2],
    pub source: LinkSource,
    pub at: Origin,
    pub metres: Option<u32>,
}

/// Something on the far end of a port that is not among the inputs.
#[derive(Clone, Copy, Debug)]
pub struct UnloadedNeighbour {
    pub name: Text,
    pub is_switch: bool,
    /// Its config was found, and is of this unsupported platform.
    pub platform: Option<&'static str>,
}

/// The position of a port's link in [`Network::links`], and the port at its other end.
type FarEnd = (u32, PortId);

/// A site with its cables.
#[derive(Clone, Debug)]
pub struct Network {
    pub site: Site,
    pub links: Vec<Link>,
    /// A link, and a claim from another source that contradicts it.
    pub conflicts: Vec<[Link; 2]>,
    /// The `[[link]]` entries that name no loaded port.
    pub unmatched_links: Vec<Cable>,
    /// Switches that act as one. Each pair is sorted, and so is the list.
    pub pairs: Vec<[DeviceId; 2]>,
    far_ends: PortMap<Option<FarEnd>>,
    unloaded_neighbours: FxHashMap<PortId, UnloadedNeighbour>,
    /// By [`InterfaceId`]. A port that is not listed uses only its own interface.
    logical_ports: FxHashMap<PortId, Vec<LogicalPort>>,
}

impl Network {
    pub fn new(site: Site) -> Self {
        let network = links::connect(site);
        Self { logical_ports: interfaces::find(&network), ..network }
    }

    pub fn device(&self, id: DeviceId) -> &Device {
        self.site.device(id)
    }

    /// A port with the first of its `interfaces`. [`Site::port`] gives it as it is configured.
    pub fn port(&self, id: PortId) -> &Port {
        self.port_through(id, InterfaceId::FIRST)
    }

    pub fn ports_of(&self, device: DeviceId) -> impl Iterator<Item = (PortId, &Port)> + Clone {
        self.site.ports_of(device).map(|(id, own)| (id, self.tagged_port(id, InterfaceId::FIRST).unwrap_or(own)))
    }

    pub fn ports(&self) -> impl Iterator<Item = (PortId, &Port)> {
        self.site.device_ids().flat_map(|device| self.ports_of(device))
    }

    /// The interfaces that RoCE can use on a port and on its far end. There is at least one.
    pub fn interfaces(&self, id: PortId) -> impl Iterator<Item = InterfaceId> + use<> {
        (0..self.logical_ports_of(id).map_or(1, Vec::len) as u16).map(InterfaceId)
    }

    /// The `interfaces` that are not in doubt.
    pub fn certain_interfaces(&self, id: PortId) -> impl Iterator<Item = InterfaceId> {
        self.interfaces(id).filter(move |interface| self.is_certain(id, *interface))
    }

    /// A port's physical settings, with the mode, addresses, MTU and classifier of one of its `interfaces`.
    #[inline]
    pub fn port_through(&self, id: PortId, interface: InterfaceId) -> &Port {
        self.tagged_port(id, interface).unwrap_or_else(|| self.site.port(id))
    }

    /// Whether an interface is surely meant for RoCE, if its port is.
    fn is_certain(&self, id: PortId, interface: InterfaceId) -> bool {
        self.logical_port(id, interface).is_none_or(|found| found.is_certain)
    }

    fn logical_port(&self, id: PortId, interface: InterfaceId) -> Option<&LogicalPort> {
        self.logical_ports_of(id)?.get(usize::from(interface.0))
    }

    /// Most sites have none, and every look at a port asks.
    #[inline]
    fn logical_ports_of(&self, id: PortId) -> Option<&Vec<LogicalPort>> {
        if self.logical_ports.is_empty() { None } else { self.logical_ports.get(&id) }
    }

    fn tagged_port(&self, id: PortId, interface: InterfaceId) -> Option<&Port> {
        self.logical_port(id, interface)?.port.as_deref()
    }

    /// The pairs in which a switch is the first.
    pub fn pairs_from(&self, switch: DeviceId) -> &[[DeviceId; 2]] {
        let rest = &self.pairs[self.pairs.partition_point(|pair| pair[0] < switch)..];
        &rest[..rest.partition_point(|pair| pair[0] == switch)]
    }

    pub fn is_switch(&self, id: PortId) -> bool {
        self.device(id.device).is_switch()
    }

    pub fn peer(&self, id: PortId) -> Option<PortId> {
        self.far_ends[id].map(|(_, peer)| peer)
    }

    pub fn link(&self, id: PortId) -> Option<&Link> {
        self.links.get(self.far_ends[id]?.0 as usize)
    }

    pub fn unloaded_neighbour(&self, id: PortId) -> Option<&UnloadedNeighbour> {
        self.unloaded_neighbours.get(&id).filter(|_| self.peer(id).is_none())
    }
}
