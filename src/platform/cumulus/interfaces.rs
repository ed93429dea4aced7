//! What an interface's own lines say of its addresses, VLANs, MTU and VXLAN tunnel.

use super::config::is_enabled;
use crate::model::*;
use crate::syntax::tree::Place;

pub const DEFAULT_MTU: Mtu = Mtu(9216);

pub fn vlan(word: &str) -> Option<VlanId> {
    VlanId::new(word.parse().ok()?)
}

/// Release 5.15 split `ip` into `ipv4` and `ipv6`.
const FAMILIES: [&str; 3] = ["ip", "ipv4", "ipv6"];

pub fn addresses(interface: Place<'_>) -> Vec<(Address, Origin)> {
    let listed = FAMILIES.into_iter().flat_map(|family| interface.child(family).child("address").entries());
    let mut addresses: Vec<_> = listed.filter_map(|(key, place)| Address::parse(key).zip(place.line())).collect();
    addresses.sort_unstable();
    addresses
}

/// Those that it shares with other switches.
pub fn virtual_addresses(interface: Place<'_>) -> impl Iterator<Item = Address> {
    let listed = FAMILIES.into_iter().flat_map(move |family| interface.child(family).get("vrr address").entries());
    listed.filter_map(|(key, _)| Address::parse(key))
}

pub fn vrf(interface: Place<'_>) -> Fact<Vrf> {
    let older = interface.get("ip vrf").or_default(|name| Some(Vrf::named(name)), Vrf::default());
    match interface.child("vrf") {
        newer if newer.exists() => newer.word().map(|(name, at)| (Vrf::named(name), at)).into(),
        _ => older,
    }
}

/// With bypass, a bond forwards with or without LACP.
pub fn needs_lacp(bond: Place<'_>) -> Fact<bool> {
    let bypass = super::config::is_on(bond.get("bond lacp-bypass"), false);
    let mode = bond.get("bond mode").or_default(|mode| Some(mode != "static"), true);
    if bypass.is(false) || mode.is(false) { mode } else { Fact::Unknown }
}

pub fn mtu(interface: Place<'_>, inherited: Fact<Mtu>) -> Fact<Mtu> {
    interface.get("link mtu").or(|word| word.parse().ok().map(Mtu), inherited)
}

pub fn own_mtu(interface: Place<'_>) -> Fact<Mtu> {
    mtu(interface, interface.absence.map(|()| DEFAULT_MTU))
}

/// A bond's MTU replaces its members'. No source says whether its default does too.
pub fn member_mtu(member: Place<'_>, bond: Place<'_>) -> Fact<Mtu> {
    let (own, shared) = (own_mtu(member), own_mtu(bond));
    let is_written = |mtu: Fact<Mtu>| mtu.origin().is_some_and(Origin::is_written);
    match own.get() {
        Some(mtu) if is_written(own) && !is_written(shared) && !shared.is_poisoned() => {
            if mtu.is_jumbo() && !shared.is_unknown() { own } else { Fact::Unknown }
        }
        _ => shared,
    }
}

/// An interface that the config names is up unless a line says otherwise.
pub fn is_down(interface: Place<'_>) -> bool {
    interface.get("link state").is("down") || interface.get("link breakout").is("disabled")
}

pub fn speed_mbps(interface: Place<'_>) -> Fact<u32> {
    let speed =
        |(word, at): (&str, Origin)| Some((word.strip_suffix('G')?.parse::<u32>().ok()?.checked_mul(1000)?, at));
    interface.get("link speed").word().and_then(speed).into()
}

/// Split into lanes, which are ports of their own.
pub fn is_broken_out(interface: Place<'_>) -> bool {
    let lanes = interface.get("link breakout").word().and_then(|(mode, _)| mode.split_once('x'));
    lanes.is_some_and(|(count, _)| count != "1")
}

/// The interface below a subinterface, and the VLAN: `swp1.100`, or any name with `base-interface`.
pub fn subinterface(name: &'static str, interface: Place<'_>) -> Option<(&'static str, VlanId)> {
    let (parent, tag) = name.rsplit_once('.').unzip();
    let parent = interface.child("base-interface").word().map(|(parent, _)| parent).or(parent)?;
    let tag = interface.child("vlan").word().map(|(tag, _)| tag).or(tag)?;
    Some((parent, vlan(tag)?)).filter(|_| !interface.child("type").is("svi"))
}

/// The VLAN that an interface routes for, if it is an SVI.
pub fn routed_vlan(name: &'static str, interface: Place<'_>) -> Option<VlanId> {
    let written = interface.child("vlan").word().and_then(|(tag, _)| vlan(tag));
    let is_typed = interface.child("type").is("svi");
    let named = name.strip_prefix("vlan").and_then(vlan);
    written.filter(|_| is_typed || named.is_some()).or(named)
}

/// A bridge's VLANs, which a trunk carries unless it lists its own.
pub fn bridge_vlans(bridge: Place<'_>) -> Fact<VlanSet> {
    let listed = bridge.child("vlan");
    listed.absence.map(|()| {
        let vlans: VlanSet = listed.entries().filter_map(|(key, _)| vlan(key)).collect();
        if vlans == VlanSet::default() { VlanSet::from_iter([VlanId::DEFAULT]) } else { vlans }
    })
}

/// `vlans_of` gives a bridge's VLANs.
pub fn mode(
    root: Place<'_>,
    interface: Place<'_>,
    addresses: &[(Address, Origin)],
    vlans_of: impl FnOnce(&'static str) -> Fact<VlanSet>,
) -> Fact<Mode> {
    let Some((bridge, member)) = interface.get("bridge domain").entries().next() else {
        let addressed = addresses.first().map(|(_, at)| (Mode::Routed, *at));
        return Fact::from(addressed).or(interface.get("bridge domain").absence.map(|()| Mode::Routed));
    };
    let access = member.child("access");
    if let Some((vlan, at)) = access.word().and_then(|(tag, at)| Some((vlan(tag)?, at))) {
        return Fact::Known(Mode::Access(vlan), at);
    }
    let untagged = [member, root.get("bridge domain").child(bridge)].map(|parent| parent.child("untagged").word());
    let untagged = untagged.into_iter().flatten().find(|(tag, _)| *tag != "auto");
    let native = untagged.map_or(Some(VlanId::DEFAULT), |(tag, _)| vlan(tag));
    // The untagged VLAN is carried whether or not it is listed.
    let trunk = |listed: VlanSet| Mode::Trunk {
        allowed: listed.union(&native.into_iter().collect()),
        native: native.unwrap_or(VlanId::DEFAULT),
    };
    let listed = member.child("vlan");
    let inherited = || access.absence.and_then(|(), _| listed.inherit(vlans_of(bridge)));
    listed.vlans().map_or_else(inherited, |own| Some(own).into()).map(trunk)
}

/// Whether an interface's VRF is stretched over the fabric.
pub fn routes_into_overlay(root: Place<'_>, interface: Place<'_>) -> bool {
    let evpn = |Vrf(name): Vrf| root.child("vrf").child(&name).child("evpn");
    vrf(interface).get().map(evpn).is_some_and(|evpn| evpn.child("vni").exists() && is_enabled(evpn).is(true))
}

pub fn vtep(root: Place<'_>) -> Option<Vtep> {
    is_enabled(root.get("nve vxlan")).origin_if(true)?;
    let bridged = root.get("bridge domain").entries().flat_map(|(_, bridge)| bridge.child("vlan").entries());
    let bridged =
        bridged.filter(|(_, listed)| listed.child("vni").entries().next().is_some()).filter_map(|(key, _)| vlan(key));
    let routed = root.child("interface").entries().filter(|(_, interface)| routes_into_overlay(root, *interface));
    let routed = routed.filter_map(|(name, interface)| routed_vlan(name, interface));
    Some(Vtep { name: "vxlan".into(), vlans: bridged.chain(routed).collect(), classifier: Fact::Unknown })
}

/// The VNI of each bridged VLAN. `auto` adds the bridge's offset to the VLAN's number.
pub fn vnis(root: Place<'_>) -> Vec<(VlanId, Vni)> {
    let mut vnis = Vec::new();
    for (_, bridge) in root.get("bridge domain").entries() {
        let offset = bridge.child("vlan-vni-offset").number::<u32>().map_or(0, |(offset, _)| u64::from(offset));
        vnis.extend(bridge.child("vlan").entries().filter_map(|(key, listed)| {
            let (id, (vni, _)) = vlan(key).zip(listed.child("vni").entries().next())?;
            Some((id, Vni::new(if vni == "auto" { offset + u64::from(id.get()) } else { vni.parse().ok()? })?))
        }));
    }
    vnis
}
