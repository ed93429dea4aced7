//! Which VLANs exist, which interfaces route, and where routing leaves its VRF.

use rustc_hash::FxHashSet;

use super::config::is_enabled;
use super::interfaces::{self, vlan};
use crate::model::*;
use crate::syntax::tree::Place;

/// The interfaces on which BGP peers by link-local address.
pub struct Peering(Option<FxHashSet<&'static str>>);

impl Peering {
    pub fn new(root: Place<'_>) -> Self {
        let lists = || root.child("vrf").entries().map(|(_, vrf)| vrf.get("router bgp neighbor"));
        // Routing that NVUE does not show is in FRR's own file, and may use any interface.
        let is_shown = lists().any(Place::exists) && !lists().any(Place::is_invalidated);
        Self(is_shown.then(|| lists().flat_map(Place::entries).map(|(name, _)| name).collect()))
    }

    pub fn names(&self, interface: &str) -> bool {
        self.0.as_ref().is_some_and(|names| names.contains(interface))
    }

    pub fn is_unnumbered(&self, name: &str, interface: Place<'_>) -> bool {
        let is_leased = || ["ip address dhcp", "ipv4 dhcp-client"].iter().any(|path| interface.get(path).exists());
        self.names(name)
            || is_leased()
            || (self.0.is_none() || interface.get("router ospf").exists())
                && interfaces::addresses(interface).is_empty()
    }
}

/// Comes after the ports, the VTEP and its VNIs.
pub fn resolve(root: Place<'_>, device: &mut Device) {
    let vni = |vrf: Place<'_>| {
        let evpn = Some(vrf.child("evpn")).filter(|evpn| is_enabled(*evpn).is(true))?;
        evpn.child("vni").entries().find_map(|(key, _)| Vni::new(key.parse().ok()?))
    };
    let routed = root.child("vrf").entries().filter_map(|(name, vrf)| Some((Vrf::named(name), vni(vrf)?)));
    let (vnis, l3_vnis) = (interfaces::vnis(root), routed.collect::<Vec<_>>());
    let has_vnis = !vnis.is_empty() || !l3_vnis.is_empty();
    let forwarding = &mut device.forwarding;
    forwarding.vtep_shut = is_enabled(root.get("nve vxlan")).origin_if(false).filter(|_| has_vnis);
    if device.vtep.is_some() || forwarding.vtep_shut.is_some() {
        (device.vnis, forwarding.l3_vnis) = (vnis, l3_vnis);
    }
    forwarding.undecidable = forwarding.undecidable.or_else(|| undecidable(root));

    // Linux bridges a VLAN among the ports that have it, whether or not the bridge lists it.
    let bridges = || root.get("bridge domain").entries().map(|(_, bridge)| bridge);
    let on_ports: FxHashSet<VlanSet> = (device.ports.iter())
        .filter_map(|port| match port.interface.mode.value()? {
            Mode::Access(vlan) => Some(VlanSet::from_iter([*vlan])),
            Mode::Trunk { allowed, .. } => Some(allowed.clone()),
            _ => None,
        })
        .collect();
    let listed: Vec<_> = bridges().filter_map(|bridge| interfaces::bridge_vlans(bridge).value().cloned()).collect();
    let listed = VlanSet::union_of(&listed);
    let all = VlanSet::union_of(&Vec::from_iter(on_ports)).union(&listed);
    for id in all.without(&listed).iter() {
        let removed =
            |bridge: Place<'_>| bridge.child("vlan").numbered(id).absence.origin().filter(|at| at.is_written());
        forwarding.suspended.extend(bridges().find_map(removed).map(|at| (VlanSet::from_iter([id]), at)));
    }
    if bridges().all(|bridge| interfaces::bridge_vlans(bridge).value().is_some()) {
        forwarding.vlans = root.get("bridge domain").absence.map(|()| all);
    }
}

/// Route leaking, policy routing, double tags, or one VLAN number in two bridges.
fn undecidable(root: Place<'_>) -> Option<Origin> {
    let first = |list: Place<'_>| list.entries().next()?.1.line();
    let leaks = |(name, vrf): (&str, Place<'_>)| {
        let (bgp, routes) = (vrf.get("router bgp"), vrf.get("router static").entries());
        let imported =
            bgp.child("address-family").entries().find_map(|(_, own)| first(own.get("route-import from-vrf list")));
        // One target is the VRF's own.
        let targets = || bgp.get("route-import from-evpn route-target").entries().nth(1)?.1.line();
        let mut hops =
            routes.flat_map(|(_, route)| route.child("via").entries()).filter_map(|(_, hop)| hop.child("vrf").word());
        let routed = || Some(hops.find(|(other, _)| ![name, "auto", "mgmt"].contains(other))?.1);
        imported.or_else(targets).or_else(routed).filter(|_| name != "mgmt")
    };
    let by_policy = |(_, interface): (&str, Place<'_>)| first(interface.get("router pbr map"));
    let mut seen = FxHashSet::default();
    let translates = |(_, bridge): (&str, Place<'_>)| {
        let stacked = bridge.child("encap").word().filter(|(kind, _)| kind.ends_with("ad")).map(|(_, at)| at);
        stacked.or_else(|| bridge.child("vlan").entries().find(|(key, _)| !seen.insert(vlan(key)))?.1.line())
    };
    (root.child("vrf").entries().find_map(leaks))
        .or_else(|| root.child("interface").entries().find_map(by_policy))
        .or_else(|| root.get("bridge domain").entries().find_map(translates))
}
