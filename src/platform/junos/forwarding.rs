//! VLANs, their gateways, routing instances and VXLAN.

use rustc_hash::{FxHashMap, FxHashSet};

use super::bindings::{Lookup, Reference};
use super::filters::Firewall;
use super::interfaces;
use crate::model::*;
use crate::syntax::tree::Place;

pub struct Domains<'c> {
    root: Place<'c>,
    /// Those of every routing instance too.
    pub vlans: Vec<(&'static str, Place<'c>, VlanSet)>,
    by_name: FxHashMap<&'static str, VlanSet>,
    all: VlanSet,
    /// By a unit's full name, such as `irb.10`.
    instances: FxHashMap<String, (&'static str, Origin)>,
}

fn routes(instance: Place<'_>) -> bool {
    instance.child("instance-type").word().is_none_or(|(kind, _)| matches!(kind, "vrf" | "virtual-router"))
}

fn l3_vni(instance: Place<'_>) -> Option<Vni> {
    Vni::new(instance.get("protocols evpn ip-prefix-routes vni").number()?.0)
}

fn full_name(unit: &str) -> String {
    if unit.contains('.') { unit.to_owned() } else { format!("{unit}.0") }
}

impl<'c> Domains<'c> {
    pub fn new(root: Place<'c>) -> Self {
        let instances = || root.child("routing-instances").entries();
        let scopes = [root].into_iter().chain(instances().map(|(_, instance)| instance));
        let ids = |vlan: Place<'_>| {
            let words = vlan.child("vlan-id-list").keys().chain(vlan.child("vlan-id").word().map(|(id, _)| id));
            VlanSet::parse(&words.collect::<Vec<_>>().join(",")).unwrap_or_default()
        };
        let vlans: Vec<_> = scopes
            .flat_map(|scope| scope.child("vlans").entries())
            .map(|(name, vlan)| (name, vlan, ids(vlan)))
            .collect();
        let default = VlanSet::from_iter([VlanId::DEFAULT]);
        let all = VlanSet::union_of(&vlans.iter().map(|(.., ids)| ids.clone()).collect::<Vec<_>>()).union(&default);
        let by_name =
            [("default", default)].into_iter().chain(vlans.iter().map(|(name, _, ids)| (*name, ids.clone()))).collect();
        let members = instances().filter(|(_, instance)| routes(*instance)).flat_map(|(name, instance)| {
            instance
                .child("interface")
                .entries()
                .filter_map(move |(unit, own)| Some((full_name(unit), (name, own.line()?))))
        });
        Self { root, vlans, by_name, all, instances: members.collect() }
    }

    pub fn vrf(&self, interface: &str, number: &str, unit: Place<'_>) -> Fact<Vrf> {
        let named = self.instances.get(&[interface, ".", number].concat()).map(|(name, at)| (Vrf((*name).into()), *at));
        let default =
            self.root.child("routing-instances").absence.and_then(|(), _| unit.absence.map(|()| Vrf::default()));
        Fact::from(named).or(default)
    }

    pub fn is_overlay(&self, vrf: Fact<Vrf>) -> bool {
        vrf.get().is_some_and(|Vrf(name)| l3_vni(self.root.child("routing-instances").child(&name)).is_some())
    }

    /// Of a unit with `family ethernet-switching`.
    pub fn mode(&self, interface: Place<'_>, family: Place<'_>, lookup: &Lookup) -> Fact<Mode> {
        let (list, mut listed) = (family.get("vlan members"), Vec::new());
        let is_removed = self.root.child("vlans").absence.origin().is_some_and(Origin::is_written);
        for (name, member) in list.entries() {
            let all = || (name == "all").then(|| self.all.clone()).filter(|_| self.root.absence.origin().is_some());
            match self.by_name.get(name).cloned().or_else(|| VlanSet::parse(name)).or_else(all) {
                Some(more) if more.iter().next().is_some() => listed.push(more),
                Some(_) => return Fact::Unknown,
                // `vlans` is printed last, so a config without it may have been cut short.
                None if self.vlans.is_empty() && !self.root.child("vlans").exists() && !is_removed => {
                    return Fact::Unknown;
                }
                None => {
                    return lookup.missing(
                        "VLAN",
                        self.root.child("vlans"),
                        Reference { name, at: member.line().unwrap_or_default() },
                    );
                }
            }
        }
        let allowed = VlanSet::union_of(&listed);
        let is_trunk = ["interface-mode", "port-mode"].iter().any(|key| family.child(key).is("trunk"));
        let native = interfaces::vlan(interface.child("native-vlan-id")).map(|(id, _)| id);
        let is_unread = ["interface-mode", "port-mode"].iter().any(|key| family.child(key).is_invalidated());
        if is_unread || !is_trunk && allowed.iter().nth(1).is_some() {
            return Fact::Unknown;
        }
        let shown = if list.is_invalidated() { list.absence } else { family.whole().absence };
        shown.and_then(|(), block| {
            let removal = list.lost_entries().map(|(_, at)| at).next();
            let at =
                removal.or(list.entries().filter_map(|(_, own)| own.line()).min()).or(family.line()).unwrap_or(block);
            let first = allowed.iter().next().unwrap_or(VlanId::DEFAULT);
            Fact::Known(
                if is_trunk {
                    Mode::Trunk { allowed, native: native.unwrap_or(VlanId::DEFAULT) }
                } else {
                    Mode::Access(first)
                },
                at,
            )
        })
    }

    pub fn resolve(&self, firewall: &mut Firewall<'_>, device: &mut Device) {
        let (root, instances) = (self.root, || self.root.child("routing-instances").entries());
        for (_, vlan, ids) in &self.vlans {
            device
                .forwarding
                .vlan_filters
                .extend(firewall.of_vlan(*vlan).into_iter().map(|filter| (ids.clone(), filter)));
            let Some(id) = ids.iter().next() else { continue };
            device.gateways.extend(self.gateway(*vlan, id, firewall));
            device.vnis.extend(vlan.get("vxlan vni").number().and_then(|(vni, _)| Some((id, Vni::new(vni)?))));
        }
        let tables = instances().filter(|(name, _)| *name != "mgmt_junos").map(|(_, own)| own);
        if let Some(filter) = [root].into_iter().chain(tables).find_map(|scope| firewall.of_table(scope)) {
            let message = text!("filter {} on a forwarding table may discard RoCE, and is assumed not to", filter.name);
            device.assume(Topic::Path, message, "check the filter by hand");
        }
        let is_numbered = |(_, vlan, _): &(_, Place<'_>, _)| {
            !["vlan-id", "vlan-id-list"].iter().any(|key| vlan.child(key).is_invalidated())
        };
        if self.vlans.iter().all(is_numbered) {
            device.forwarding.vlans = root.child("vlans").absence.map(|()| self.all.clone());
        }
        device.forwarding.l3_vnis =
            instances().filter_map(|(name, own)| Some((Vrf(name.into()), l3_vni(own)?))).collect();
        let mut scopes = [root.child("switch-options")].into_iter().chain(instances().map(|(_, own)| own));
        let has_source = scopes.any(|scope| scope.child("vtep-source-interface").exists());
        if !device.forwarding.l3_vnis.is_empty() || !device.vnis.is_empty() && (has_source || !device.complete) {
            let routed =
                device.gateways.iter().filter(|gateway| self.is_overlay(gateway.vrf)).map(|gateway| gateway.vlan);
            let vlans = device.vnis.iter().map(|(vlan, _)| *vlan).chain(routed).collect();
            device.vtep = Some(Vtep { name: "vtep".into(), vlans, classifier: Fact::Unknown });
            device.forwarding.vtep_shut = ["interfaces lo0 disable", "interfaces lo0 unit 0 disable"]
                .iter()
                .find_map(|path| root.get(path).line());
            if root.get("forwarding-options vxlan-disable-copy-tos-encap").exists() {
                let message =
                    "VXLAN's outer header does not get RoCE's DSCP, and is assumed to be treated as if it did";
                device.assume(Topic::Marking, message, "check the outer DSCP on the wire");
            }
        } else {
            device.vnis.clear();
        }
        device.forwarding.undecidable =
            device.forwarding.undecidable.or(firewall.effects.steers).or_else(|| self.undecidable());
    }

    fn gateway(&self, vlan: Place<'_>, id: VlanId, firewall: &mut Firewall<'_>) -> Option<Gateway> {
        let (name, _) = vlan.child("l3-interface").word()?;
        let (kind, number) = name.split_once('.')?;
        let interface = self.root.child("interfaces").child(kind);
        let unit = interface.child("unit").child(number);
        let own = interfaces::addresses(unit).into_iter().map(|(address, _)| address);
        // With no line of its own, its size may follow the ports of its VLAN.
        let stated = interfaces::family_mtu(unit).1.number().map(|(size, at)| (Mtu(size), at));
        let mtu = if interface.child("mtu").exists() { interfaces::mtu(interface, unit) } else { stated.into() };
        Some(Gateway {
            at: unit.line()?,
            addresses: own.chain(interfaces::virtual_addresses(unit)).collect(),
            mtu,
            vrf: self.vrf(kind, number, unit),
            shut: unit.child("disable").line().or(interface.child("disable").line()),
            filters: firewall.of_unit(unit).0,
            ..Gateway::new(name.into(), id)
        })
    }

    /// Route leaking, private VLANs, VLANs that list their own ports, or one VLAN number in two instances.
    fn undecidable(&self) -> Option<Origin> {
        let instances = || self.root.child("routing-instances").entries().map(|(_, own)| own);
        let leaks = |scope: Place<'_>| {
            let options = scope.child("routing-options");
            let tables = [options].into_iter().chain(options.child("rib").entries().map(|(_, rib)| rib));
            let mut hops = tables
                .flat_map(|table| table.get("static route").entries())
                .filter_map(|(_, route)| route.child("next-table").word());
            let imports =
                ["routing-options instance-import", "routing-options rib-groups", "vrf-import", "vrf-target import"];
            let imported = imports.iter().find_map(|path| scope.get(path).line());
            imported.or_else(|| hops.find(|(table, _)| !table.starts_with("mgmt_junos")).map(|(_, at)| at))
        };
        let (mut targets, mut ids) = (FxHashSet::default(), FxHashSet::default());
        let shares_target = |own: Place<'_>| {
            own.child("vrf-target")
                .word()
                .filter(|(target, _)| routes(own) && !targets.insert(*target))
                .map(|(_, at)| at)
        };
        let is_odd = |(_, vlan, own): &(_, Place<'_>, VlanSet)| {
            let listed =
                ["interface", "isolated-vlan", "community-vlans"].iter().find_map(|key| vlan.child(key).line());
            listed.or(vlan.line().filter(|_| own.iter().any(|id| !ids.insert(id))))
        };
        ([self.root].into_iter().chain(instances().filter(|own| routes(*own))).find_map(leaks))
            .or_else(|| instances().find_map(shares_target))
            .or_else(|| self.vlans.iter().find_map(is_odd))
    }
}
