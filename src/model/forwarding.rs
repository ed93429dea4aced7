//! Where a switch forwards traffic, apart from how it queues it.

use std::sync::Arc;

use super::{Address, Fact, Filter, Filters, Mtu, Origin, Text, VlanId, VlanSet, Vni};

/// A routing table, by its name on one device. The default one has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Vrf(pub Text);

impl Vrf {
    pub fn named(name: &str) -> Self {
        if name == "default" { Self::default() } else { Self(name.into()) }
    }
}

/// A VLAN's routed interface.
#[derive(Clone, Debug)]
pub struct Gateway {
    pub name: Text,
    pub at: Origin,
    pub vlan: VlanId,
    /// With the virtual ones that it shares with other switches.
    pub addresses: Vec<Address>,
    pub mtu: Fact<Mtu>,
    pub vrf: Fact<Vrf>,
    /// The line that shuts it, or its block if it is shut by default.
    pub shut: Option<Origin>,
    /// They see only routed traffic.
    pub filters: Filters,
}

impl Gateway {
    pub fn new(name: Text, vlan: VlanId) -> Self {
        let (at, addresses, mtu, vrf, shut, filters) = Default::default();
        Self { name, at, vlan, addresses, mtu, vrf, shut, filters }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Forwarding {
    /// The VLANs that exist. Unknown in an excerpt, and where the switch can learn them.
    pub vlans: Fact<VlanSet>,
    /// Those that are suspended or shut, with the line that says so.
    pub suspended: Vec<(VlanSet, Origin)>,
    /// They see all the traffic of these VLANs, bridged or routed.
    pub vlan_filters: Vec<(VlanSet, Arc<Filter>)>,
    /// The VNI in which its VTEP carries each VRF's routed traffic.
    pub l3_vnis: Vec<(Vrf, Vni)>,
    /// The line that shuts the VTEP, or its source interface.
    pub vtep_shut: Option<Origin>,
    /// The VRFs in which routing is turned off, or never on.
    pub not_routing: Vec<(Vrf, Origin)>,
    /// A line after which configs cannot tell what reaches what: route leaking, policy routing or VLAN translation.
    pub undecidable: Option<Origin>,
}

impl Forwarding {
    /// The line that suspends a VLAN.
    pub fn suspension(&self, vlan: VlanId) -> Option<Origin> {
        self.suspended.iter().find(|(vlans, _)| vlans.contains(vlan)).map(|(_, at)| *at)
    }

    /// Unless it is shown not to.
    pub fn bridges(&self, vlan: VlanId) -> bool {
        self.vlans.value().is_none_or(|vlans| vlans.contains(vlan)) && self.suspension(vlan).is_none()
    }

    /// Unless it is shown not to.
    pub fn routes(&self, vrf: Fact<Vrf>) -> bool {
        self.not_routing.iter().all(|(off, _)| !vrf.is(*off))
    }
}
