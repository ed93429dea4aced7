//! Switches and hosts.

use std::any::Any;
use std::sync::Arc;

use super::{
    Address, ChangedLine, Classifier, Diagnostic, Fact, Forwarding, Gateway, Mac, Origin, Platform, Port, Text, Topic,
    VlanId, VlanSet, Vni,
};

/// The most ports that one device may have.
pub const MAX_PORTS: usize = 65_536;
pub const TOO_MANY_PORTS: &str = "more than the limit of 65,536 ports on one device";

/// A VXLAN tunnel endpoint.
#[derive(Clone, Debug)]
pub struct Vtep {
    pub name: Text,
    /// The VLANs whose traffic leaves the switch inside the tunnel.
    pub vlans: VlanSet,
    /// Classifies traffic that leaves the tunnel. Unknown where the platform needs none.
    pub classifier: Fact<Option<Arc<Classifier>>>,
}

/// One half of two switches that act as one, such as a vPC pair.
#[derive(Clone, Debug)]
pub struct Pairing {
    pub domain: u32,
    /// An address of the other half.
    pub partner: Option<std::net::IpAddr>,
}

/// A row of LLDP or CDP output.
#[derive(Clone, Copy, Debug)]
pub struct Neighbour {
    pub local_port: Text,
    pub device: Option<Text>,
    pub port: Option<Text>,
    /// Hosts often give their port's name only as its description.
    pub port_description: Option<Text>,
    pub mac: Option<Mac>,
    pub is_switch: bool,
    pub at: Origin,
}

impl Neighbour {
    /// Whether the description that a neighbour gives of its system is a switch's.
    pub fn describes_a_switch(system: &str) -> bool {
        ["NX-OS", "Arista", "Cumulus", "SONiC", "Juniper", "N9K"].iter().any(|name| system.contains(name))
    }
}

/// Something taken for granted in reading a device, which keeps its fabric unverified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assumption {
    pub topic: Topic,
    pub message: Text,
    pub collect: Text,
}

#[derive(Clone, Debug)]
pub struct Device {
    pub name: Text,
    pub platform: Platform,
    pub files: Vec<Text>,
    /// Those of its files that are written for a class of hosts.
    pub profile_files: Vec<Text>,
    /// It is no host. It stands for whichever hosts get an unbound profile, and has that profile's path for a name.
    pub stands_in: bool,
    /// Its `hostname` line, or its first.
    pub at: Origin,
    /// Absent lines are absent on the device, not merely unseen.
    pub complete: bool,
    /// An excerpt that defines a lossless class, so RoCE ports may exist beyond those shown.
    pub is_fragment: bool,
    pub ports: Vec<Port>,
    pub gateways: Vec<Gateway>,
    pub forwarding: Forwarding,
    /// Addresses that are on no data port, such as management addresses.
    pub other_addresses: Vec<Address>,
    pub vtep: Option<Vtep>,
    /// The VNI that its VTEP carries each VLAN in.
    pub vnis: Vec<(VlanId, Vni)>,
    pub pairing: Option<Pairing>,
    /// Every classifier defined, in use or not.
    pub classifiers: Vec<Arc<Classifier>>,
    pub neighbours: Vec<Neighbour>,
    /// Where its own config says that its ports lead.
    pub planned_cables: Vec<Cable>,
    pub diagnostics: Vec<Diagnostic>,
    pub assumptions: Vec<Assumption>,
    /// The commands whose output its files have below a prompt. They may hold secrets and are never shown.
    pub captured: Vec<Text>,
    /// Each command that a change types into it.
    pub typed_lines: Vec<ChangedLine>,
    /// The device as other copies of equal rank describe it, where they differ in effect.
    pub rivals: Vec<Device>,
    /// What its platform keeps in order to word fixes. Nothing else reads it.
    pub own_record: Option<Arc<dyn Any + Send + Sync>>,
}

impl Device {
    pub fn new(name: Text, platform: Platform, at: Origin) -> Self {
        Self {
            name,
            platform,
            files: Vec::new(),
            profile_files: Vec::new(),
            stands_in: false,
            at,
            complete: false,
            is_fragment: false,
            ports: Vec::new(),
            gateways: Vec::new(),
            forwarding: Forwarding::default(),
            other_addresses: Vec::new(),
            vtep: None,
            vnis: Vec::new(),
            pairing: None,
            classifiers: Vec::new(),
            neighbours: Vec::new(),
            planned_cables: Vec::new(),
            diagnostics: Vec::new(),
            assumptions: Vec::new(),
            captured: Vec::new(),
            typed_lines: Vec::new(),
            rivals: Vec::new(),
            own_record: None,
        }
    }

    pub fn own_record<Record: Any>(&self) -> Option<&Record> {
        self.own_record.as_ref()?.downcast_ref()
    }

    /// Records something taken for granted, once.
    pub fn assume(&mut self, topic: Topic, message: impl Into<Text>, collect: impl Into<Text>) {
        let assumption = Assumption { topic, message: message.into(), collect: collect.into() };
        if !self.assumptions.contains(&assumption) {
            self.assumptions.push(assumption);
        }
    }

    /// Those that are not shut down.
    pub fn working_gateways(&self) -> impl Iterator<Item = &Gateway> + Clone {
        self.gateways.iter().filter(|gateway| gateway.shut.is_none())
    }

    pub fn is_switch(&self) -> bool {
        self.platform.is_switch()
    }
}

/// One end of a cable, as a cabling file or `rocelint.toml` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamedEnd {
    pub device: Text,
    pub port: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cable {
    pub ends: [NamedEnd; 2],
    pub metres: Option<u32>,
    pub at: Origin,
}

/// A config of a platform that rocelint does not read.
#[derive(Clone, Copy, Debug)]
pub struct Unsupported {
    pub name: Text,
    pub path: Text,
    pub platform: &'static str,
    /// Named on the command line, so the user expects a word on it.
    pub requested: bool,
}
