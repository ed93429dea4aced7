//! Resolves the tree's interfaces, with their bonds and profiles, into the model's ports.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::acl::Acls;
use super::classify::{self, Classification};
use super::config::is_enabled;
use super::fix::{FixNames, PortFixNames};
use super::forwarding::Peering;
use super::pause::{self, Pausing};
use super::profiles::{Binding, Qos};
use super::script::is_port;
use super::undo::Written;
use super::{interfaces, queues};
use crate::base::Order;
use crate::base::error::{Error, Result};
use crate::model::*;
use crate::syntax::tree::Place;

/// Beyond this many remark profiles in use, their tables are not compared.
const MOST_REMARK_PROFILES: usize = 64;

type Named<'c> = (&'static str, Place<'c>);

/// Ports with the same profiles share what those resolve to.
struct Resolver<'c> {
    root: Place<'c>,
    qos: Qos<'c>,
    acls: Acls<'c>,
    peering: Peering,
    bonds: FxHashMap<&'static str, Named<'c>>,
    subinterfaces: FxHashMap<&'static str, Vec<(Named<'c>, VlanId)>>,
    remark_profiles: Vec<Binding>,
    classifications: FxHashMap<[Binding; 2], Classification>,
    pausings: FxHashMap<(Binding, Option<Origin>), Pausing>,
    queues: FxHashMap<[Binding; 2], Arc<[Queue]>>,
    bridge_vlans: FxHashMap<&'static str, Fact<VlanSet>>,
    /// Some lossless class is remarked to a value that is not known.
    has_unknown_remark: bool,
    fix_names: FixNames,
}

pub fn resolve<'c>(root: Place<'c>, qos: Qos<'c>, device: &mut Device) -> Result<()> {
    let mut resolver = Resolver {
        root,
        qos,
        acls: Acls::new(root),
        peering: Peering::new(root),
        bonds: FxHashMap::default(),
        subinterfaces: FxHashMap::default(),
        remark_profiles: Vec::new(),
        classifications: FxHashMap::default(),
        pausings: FxHashMap::default(),
        queues: FxHashMap::default(),
        bridge_vlans: FxHashMap::default(),
        has_unknown_remark: false,
        fix_names: FixNames {
            pfc_is_by_macro: !qos.profile("pfc", Binding::Global).place.exists(),
            macro_is_off: qos.place.get("roce enable").is("off"),
            written: Written::new(root),
            ..FixNames::default()
        },
    };
    let ports = resolver.group_interfaces(device);
    resolver.check_size(&ports, device.at)?;
    let remark = |port: &Named<'c>| qos.binding("remark", &resolver.parents(*port)).0;
    let mut seen = FxHashSet::default();
    resolver.remark_profiles = ports.iter().map(remark).filter(|binding| seen.insert(*binding)).collect();
    if resolver.remark_profiles.len() > MOST_REMARK_PROFILES {
        resolver.remark_profiles = vec![Binding::Unknown];
    }
    device.ports = ports.into_iter().map(|port| resolver.port(port)).collect();
    device.own_record = Some(Arc::new(resolver.fix_names));
    let classifiers = resolver.classifications.into_values().filter_map(|found| found.classifier.value()?.clone());
    device.classifiers = classifiers.collect();
    device.classifiers.order_by_key(|classifier| classifier.name);
    if resolver.has_unknown_remark {
        let message = "lossless traffic is remarked, by a table that is not shown or differs between ports, and is assumed to keep its marking";
        device.assume(Topic::Marking, message, "nv show qos remark");
    }
    Ok(())
}

impl<'c> Resolver<'c> {
    /// Records bonds, subinterfaces and gateways, and gives the physical ports.
    fn group_interfaces(&mut self, device: &mut Device) -> Vec<Named<'c>> {
        let (all, mut ports) = (self.root.child("interface"), Vec::new());
        for (name, interface) in all.entries() {
            let members: Vec<Named<'c>> = interface.get("bond member").entries().collect();
            for (member, listed) in members.iter().filter(|(member, _)| is_port(member)) {
                // Being a member is enough to bring a port up.
                if self.bonds.insert(member, (name, interface)).is_none() && !all.child(member).exists() {
                    ports.push((*member, *listed));
                }
            }
            let addresses = || interfaces::addresses(interface).into_iter().map(|(address, _)| address);
            if is_port(name) {
                ports.extend(Some((name, interface)).filter(|_| !interfaces::is_broken_out(interface)));
            } else if !members.is_empty() {
                continue;
            } else if let Some(vlan) = interfaces::routed_vlan(name, interface) {
                let at = interface.line().unwrap_or_default();
                if self.peering.names(name) {
                    device.forwarding.undecidable = Some(at);
                }
                device.gateways.push(Gateway {
                    at,
                    addresses: addresses().chain(interfaces::virtual_addresses(interface)).collect(),
                    mtu: interfaces::own_mtu(interface),
                    vrf: interfaces::vrf(interface),
                    shut: interface.get("link state").line().filter(|_| interfaces::is_down(interface)),
                    filters: self.acls.filters(&[interface]),
                    ..Gateway::new(name.into(), vlan)
                });
            } else if interfaces::is_down(interface) {
                continue;
            } else if let Some((parent, vlan)) = interfaces::subinterface(name, interface) {
                self.subinterfaces.entry(parent).or_default().push(((name, interface), vlan));
                if is_port(parent) && !all.child(parent).exists() && self.subinterfaces[parent].len() == 1 {
                    ports.push((parent, Place::nowhere(interface.absence)));
                }
            } else {
                device.other_addresses.extend(addresses());
            }
        }
        ports.order_by_key(|(name, _)| *name);
        ports.dedup_by_key(|(name, _)| *name);
        ports
    }

    /// Each member of a bond gets a copy of its subinterfaces and addresses, so those count as ports too.
    fn check_size(&self, ports: &[Named<'c>], at: Origin) -> Result<()> {
        let mut room = MAX_PORTS;
        for (name, _) in ports {
            let copies = self.bonds.get(name).map_or(0, |(bond, place)| {
                let subinterfaces = self.subinterfaces.get(bond).into_iter().flatten().map(|((_, sub), _)| *sub);
                let parents = subinterfaces.chain([*place]);
                parents.map(|parent| interfaces::addresses(parent).len().max(1)).sum::<usize>() - 1
            });
            room = room.checked_sub(1 + copies).ok_or_else(|| Error::on_line(at.path, at.line, TOO_MANY_PORTS))?;
        }
        Ok(())
    }

    /// A port, and its bond if it has one.
    fn parents(&self, (name, own): Named<'c>) -> Vec<Place<'c>> {
        [own].into_iter().chain(self.bonds.get(name).map(|(_, bond)| *bond)).collect()
    }

    fn port(&mut self, (name, own): Named<'c>) -> Port {
        let bond = self.bonds.get(name).copied();
        let (logical_name, logical) = bond.unwrap_or((name, own));
        let is_peer_link = logical_name == "peerlink" || logical.child("type").is("peerlink");
        let (parents, addresses) = (self.parents((name, own)), interfaces::addresses(logical));
        let (root, bridge_vlans) = (self.root, &mut self.bridge_vlans);
        let vlans_of = |bridge: &'static str| {
            let read = || interfaces::bridge_vlans(root.get("bridge domain").child(bridge));
            bridge_vlans.entry(bridge).or_insert_with(read).clone()
        };
        let watchdog = is_enabled(own.get("qos pfc-watchdog"));
        let mut port = Port {
            name: name.into(),
            at: own.line().or(own.absence.origin()).unwrap_or_default(),
            down: interfaces::is_down(own) || bond.is_some() && interfaces::is_down(logical),
            role: if is_peer_link && bond.is_some() { PortRole::PeerLink } else { PortRole::Data },
            bundle: bond.and_then(|(name, bond)| Some(Parent { name: name.into(), at: bond.line()? })),
            lacp: bond.map_or_else(|| own.absence.map(|()| false), |(_, bond)| interfaces::needs_lacp(bond)),
            interface: Interface {
                vrf: interfaces::vrf(logical),
                is_unnumbered: self.peering.is_unnumbered(logical_name, logical),
                filters: self.acls.filters(&parents),
                mode: interfaces::mode(root, logical, &addresses, vlans_of),
                addresses,
                routes_into_overlay: interfaces::routes_into_overlay(root, logical),
                mtu: bond.map_or_else(|| interfaces::own_mtu(own), |(_, bond)| interfaces::member_mtu(own, bond)),
                ..Default::default()
            },
            description: own.child("description").word().map(|(text, at)| (text.into(), at)),
            watchdog: watchdog.map(|is_on| if is_on { Watchdog::On } else { Watchdog::Off }),
            ..Port::default()
        };
        self.add_qos(&mut port, &parents);
        let names = PortFixNames {
            bridge: logical.get("bridge domain").entries().next().map(|(name, _)| name.into()),
            remark_profile: self.qos.profile("remark", self.qos.binding("remark", &parents).0).name,
            has_link_pause_profile: self.qos.binding("link-pause", &parents).1.is_some(),
        };
        self.fix_names.ports.insert(port.name, names);
        self.add_subinterfaces(&mut port, logical_name);
        port
    }

    fn add_qos(&mut self, port: &mut Port, parents: &[Place<'c>]) {
        let qos = &self.qos;
        let bound = |kind: &str| qos.binding(kind, parents);
        let (link_pause, link_pause_line) = bound("link-pause");
        port.link_pause = pause::link_pause(qos, link_pause, link_pause_line);
        let (pfc, pfc_line) = bound("pfc");
        // A port runs one kind of pause, and its own profile is the more specific.
        let displaced = link_pause_line.filter(|_| port.link_pause_line().is_some() && pfc_line.is_none());
        let pausing = self.pausings.entry((pfc, displaced)).or_insert_with(|| pause::pausing(qos, pfc, displaced));
        (port.pfc, port.classes) = (pausing.pfc, pausing.classes.clone());
        let speed_mbps = parents.first().map(|own| interfaces::speed_mbps(*own)).unwrap_or_default();
        if port.pfc.is(Pfc::On) {
            let cable_m = pausing.cable_m;
            port.headroom = Some(Headroom { cable_m, speed_mbps, ..Headroom::default() }.into());
        }

        let key @ [scheduling, marking] = [bound("egress-scheduler").0, bound("congestion-control").0];
        port.queues = self.queues.entry(key).or_insert_with(|| queues::queues(qos, scheduling, marking)).clone();

        let key @ [mapping, remark] = [bound("mapping").0, bound("remark").0];
        let classify = || classify::classification(qos, mapping, remark, &self.remark_profiles);
        let found = self.classifications.entry(key).or_insert_with(classify);
        (port.interface.classifier, port.untagged_pcp) = (found.classifier.clone(), found.untagged_pcp);
        port.interface.inherits_classifier = mapping == Binding::Global;
        self.has_unknown_remark |= !port.down && found.remarked.iter().any(|class| port.is_lossless(class.into()));
    }

    fn add_subinterfaces(&mut self, port: &mut Port, parent: &str) {
        for ((name, interface), vlan) in self.subinterfaces.get(parent).into_iter().flatten() {
            let own = interfaces::mtu(*interface, port.interface.mtu);
            let exceeds_parent = own.get().zip(port.interface.mtu.get()).is_some_and(|(own, parent)| parent < own);
            port.interface.routes_into_overlay |= interfaces::routes_into_overlay(self.root, *interface);
            port.vlan_interfaces.push(Interface {
                mtu: if exceeds_parent { port.interface.mtu } else { own },
                classifier: port.interface.classifier.clone(),
                addresses: interfaces::addresses(*interface),
                vrf: interfaces::vrf(*interface),
                is_unnumbered: self.peering.is_unnumbered(name, *interface),
                filters: self.acls.filters(&[*interface]),
                ..Interface::tagged(*vlan, interface.line().map(|at| Parent { name: (*name).into(), at }))
            });
        }
    }
}
