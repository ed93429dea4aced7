//! Resolves the tree's interfaces, with their bundles, units and class of service, into the model's ports.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::bindings::{Bindings, Cos, Lookup, Reference, Table};
use super::classes::{Classes, Field};
use super::classify::{self, Mapping};
use super::filters::Firewall;
use super::forwarding::Domains;
use super::interfaces::{self, is_port};
use super::pause::{self, Profile, Profiles};
use super::queues::Queues;
use super::rewrite::Rewrites;
use super::{SHOW_CONFIG, chassis, lints};
use crate::base::error::{Error, Result};
use crate::model::*;
use crate::syntax::tree::Place;

pub type Unit<'c> = (&'static str, Place<'c>);

struct Resolver<'c> {
    root: Place<'c>,
    cos: Cos<'c>,
    domains: Domains<'c>,
    firewall: Firewall<'c>,
    rewrites: Rewrites,
    /// By the names of the classifier and of the profile.
    classifiers: FxHashMap<(&'static str, Field, Option<Reference>, &'static str), Arc<Classifier>>,
    profiles: Profiles<'c>,
    queues: Queues,
    peer_links: FxHashSet<&'static str>,
    has_unknown_rewrite: bool,
}

/// The unit that has a port's untagged or switched traffic, and the routed ones that have a tag each.
pub fn units(interface: Place<'_>) -> (Unit<'_>, Vec<(Unit<'_>, VlanId)>) {
    let (mut own, mut tagged) = (None, Vec::new());
    let native = interfaces::vlan(interface.child("native-vlan-id")).map(|(id, _)| id);
    for (number, unit) in interface.child("unit").entries() {
        let tag = interfaces::vlan(unit.child("vlan-id")).map(|(id, _)| id);
        match tag.filter(|tag| Some(*tag) != native && interfaces::families(unit).any(Place::exists)) {
            Some(tag) => tagged.extend((!unit.child("disable").exists()).then_some(((number, unit), tag))),
            None => own = own.or(Some((number, unit))),
        }
    }
    (own.unwrap_or(("0", Place::nowhere(interface.get("unit 0").absence))), tagged)
}

/// `named` are the interfaces that the config has or had. One that is no longer in force is down.
pub fn resolve(
    root: Place<'_>,
    classes: &Classes,
    lookup: &Lookup,
    named: &[&'static str],
    device: &mut Device,
) -> Result<()> {
    let all = root.child("interfaces");
    let cos = Cos { place: root.child("class-of-service"), classes, lookup };
    let protections = all.entries().map(|(_, own)| own).chain([root.child("multi-chassis")]);
    let protections = protections.flat_map(|own| own.child("multi-chassis-protection").entries());
    let mut resolver = Resolver {
        root,
        cos,
        domains: Domains::new(root),
        firewall: Firewall::new(root),
        rewrites: Rewrites::default(),
        classifiers: FxHashMap::default(),
        profiles: Profiles::default(),
        queues: Queues::default(),
        peer_links: protections.filter_map(|(_, peer)| Some(peer.child("interface").word()?.0)).collect(),
        has_unknown_rewrite: false,
    };
    let (table, mut ports) = (Table::new(cos.place), resolver.physical_ports(named, device)?);
    for port in ports.iter().filter(|port| !port.down) {
        let bindings = table.bindings(port);
        if bindings.find(None, super::bindings::PROFILE).get().flatten().is_some() {
            let ((own, unit), tagged) = units(all.child(&port.configured_as()));
            let numbers = tagged
                .iter()
                .map(|((number, _), _)| *number)
                .chain((unit.exists() || tagged.is_empty()).then_some(own));
            numbers.for_each(|number| resolver.rewrites.add(cos, &bindings, number));
        }
    }
    for port in &mut ports {
        let bindings = table.bindings(port);
        resolver.fill(port, &bindings, device);
    }
    device.ports = ports;
    resolver.domains.resolve(&mut resolver.firewall, device);
    resolver.list_classifiers(device);
    resolver.note_doubts(device);
    Ok(())
}

impl<'c> Resolver<'c> {
    /// With their bundles, and whether they are down.
    fn physical_ports(&self, named: &[&'static str], device: &mut Device) -> Result<Vec<Port>> {
        let (all, mut ports, mut room) = (self.root.child("interfaces"), Vec::new(), MAX_PORTS);
        // An excerpt may show only a port's class of service.
        let in_cos = self
            .cos
            .place
            .child("interfaces")
            .entries()
            .filter(|(name, _)| !device.complete && !all.child(name).exists());
        let listed: Vec<_> = all.entries().chain(in_cos).filter_map(|(name, own)| Some((name, own.line()?))).collect();
        let lost = named.iter().filter(|name| device.complete && !all.child(name).exists());
        let lost: std::collections::BTreeMap<_, _> =
            lost.filter_map(|name| Some((*name, all.child(name).absence.origin()?))).collect();
        for (name, at) in listed.into_iter().chain(lost) {
            let own = all.child(name);
            if !is_port(name) {
                let units =
                    own.child("unit").entries().filter(|_| !name.starts_with("ae") && !matches!(name, "irb" | "vlan"));
                device
                    .other_addresses
                    .extend(units.flat_map(|(_, unit)| interfaces::addresses(unit)).map(|(address, _)| address));
                continue;
            }
            let bundle = interfaces::bundle(own)
                .map(|(name, at)| Parent { name: name.into(), at: all.child(name).line().unwrap_or(at) });
            let logical = bundle.map_or(own, |bundle| all.child(&bundle.name));
            let ((_, unit), tagged) = units(logical);
            let addresses = interfaces::addresses(unit).len();
            let copies = tagged.iter().map(|((_, unit), _)| interfaces::addresses(*unit).len().max(1));
            room = room
                .checked_sub(addresses.max(1) + copies.sum::<usize>())
                .ok_or_else(|| Error::on_line(at.path, at.line, TOO_MANY_PORTS))?;
            // Wildcards give class of service to dozens of ports that nobody has set up, and that forward nothing.
            let forwards =
                addresses > 0 || interfaces::is_unnumbered(unit) || unit.get("family ethernet-switching").exists();
            let is_set_up = forwards
                || !tagged.is_empty()
                || ["mtu", "encapsulation"].iter().any(|key| logical.child(key).exists());
            let is_idle = device.complete && !is_set_up && (!logical.exists() || logical.sound().value().is_some());
            let is_disabled = [own, logical]
                .iter()
                .chain(tagged.is_empty().then_some(&unit))
                .any(|own| own.child("disable").exists());
            let is_split = own.child("number-of-sub-ports").exists() || chassis::is_split(self.root, name);
            if !is_disabled && !is_idle && chassis::is_joined(self.root, name) {
                let message = "a port is no longer set to be split, and its channels are assumed to remain";
                device.assume(Topic::Path, message, "show interfaces terse");
            }
            if !is_split || forwards {
                ports.push(Port {
                    name: name.into(),
                    at,
                    bundle,
                    down: is_disabled || is_idle || is_split,
                    ..Port::default()
                });
            }
        }
        Ok(ports)
    }

    fn fill(&mut self, port: &mut Port, bindings: &Bindings<'_>, device: &mut Device) {
        let all = self.root.child("interfaces");
        let (own, logical_name) = (all.child(&port.name), port.configured_as());
        let logical = all.child(&logical_name);
        let (unit, tagged) = units(logical);
        let bound = Profile::of_port(self.cos, bindings, &mut self.profiles);
        let profile = bound.value().and_then(Option::as_ref);
        let (interface, mut mapping) = self.interface(logical_name, unit, bindings, profile);
        port.interface = interface;
        if let Some(at) = interfaces::translation(logical) {
            (port.interface.mode, device.forwarding.undecidable) = (Fact::Unknown, Some(at));
        }
        for ((number, place), tag) in tagged {
            let (interface, own) = self.interface(logical_name, (number, place), bindings, profile);
            let parent = place.line().map(|at| Parent { name: text!("{logical_name}.{number}"), at });
            let Interface { vlan, subinterface, mode, .. } = Interface::tagged(tag, parent);
            if port.vlan_interfaces.is_empty() && !unit.1.exists() {
                (port.interface.classifier, mapping) = (interface.classifier.clone(), own);
            }
            port.interface.routes_into_overlay |= interface.routes_into_overlay;
            port.vlan_interfaces.push(Interface { vlan, subinterface, mode, ..interface });
        }
        let faults = pause::resolve(self.cos, &bound, mapping.as_ref(), port);
        let options = [interfaces::options(logical), interfaces::options(own)].concat();
        port.link_pause = pause::link_pause(&options, logical.absence);
        if !port.down {
            device.diagnostics.extend(faults);
            lints::of_access(unit.1.get("family ethernet-switching"), port, device);
            lints::of_port(profile, port, device);
            device.diagnostics.extend(lints::of_shared_queues(self.cos, port));
        }
        if let Some(profile) = profile {
            // The switch then uses PFC or refuses the config, and `lints` has said so.
            port.link_pause = port.link_pause.map(|_| LinkPause::Off);
            let cable_m = profile.place.get("input cable-length").or_default(|word| word.parse().ok(), 100);
            port.headroom =
                Some(Headroom { cable_m, speed_mbps: interfaces::speed_mbps(own), ..Headroom::default() }.into());
            if profile.field == Some(Field::Pcp) {
                pause::negotiate(self.root.get("protocols dcbx"), port);
            }
        }
        port.queues = self.queues.of_port(self.cos, bindings);
        port.lacp =
            if port.bundle.is_some() { interfaces::needs_lacp(own, logical) } else { own.absence.map(|()| false) };
        port.role = if self.peer_links.contains(logical_name.as_str()) { PortRole::PeerLink } else { PortRole::Data };
        let description = own.child("description").word().or(logical.child("description").word());
        port.description = description.map(|(text, at)| (text.into(), at));
        if bindings.is_doubtful.get() && !port.down {
            let message = "a port takes class of service from a wildcard although a closer entry, or its bundle, should decide, and is assumed to get it";
            device.assume(
                Topic::Attachment,
                message,
                "show class-of-service interface, or repeat the wildcard's lines for the port",
            );
        }
    }

    fn interface(
        &mut self,
        name: Text,
        (number, unit): Unit<'c>,
        bindings: &Bindings<'_>,
        profile: Option<&Profile<'_>>,
    ) -> (Interface, Option<Mapping>) {
        let parent = self.root.child("interfaces").child(&name);
        let switching = unit.get("family ethernet-switching");
        let mode = match interfaces::families(unit).find_map(Place::line) {
            _ if switching.exists() => self.domains.mode(parent, switching, self.cos.lookup),
            Some(at) => Fact::Known(Mode::Routed, at),
            None => unit.child("family").absence.map(|()| Mode::Routed),
        };
        let trusts_tags =
            profile.is_some_and(|own| own.field == Some(Field::Pcp)) && !matches!(mode.value(), Some(Mode::Access(_)));
        let (filters, is_classified_by_filter) = self.firewall.of_unit(unit);
        let mapping = classify::of_unit(self.cos, bindings, number, trusts_tags);
        let classifier = mapping.clone().map(|mapping| mapping.map(|own| self.classifier(&own, profile)));
        let vrf = self.domains.vrf(&name, number, unit);
        let interface = Interface {
            mode,
            mtu: interfaces::mtu(parent, unit),
            classifier: if is_classified_by_filter { Fact::Unknown } else { classifier },
            routes_into_overlay: self.domains.is_overlay(vrf),
            addresses: if unit.child("disable").exists() { Vec::new() } else { interfaces::addresses(unit) },
            vrf,
            is_unnumbered: interfaces::is_unnumbered(unit),
            filters,
            ..Interface::default()
        };
        (interface, mapping.value().cloned().flatten())
    }

    fn classifier(&mut self, mapping: &Mapping, profile: Option<&Profile<'_>>) -> Arc<Classifier> {
        let key = (mapping.name, mapping.field, mapping.fixed, profile.map_or("", |own| own.name));
        let build = || {
            let mut classifier = mapping.classifier(self.cos, profile);
            self.has_unknown_rewrite |= !self.rewrites.apply(self.cos, &mut classifier);
            Arc::new(classifier)
        };
        self.classifiers.entry(key).or_insert_with(build).clone()
    }

    fn list_classifiers(&self, device: &mut Device) {
        for field in Field::BOTH {
            for (name, place) in self.cos.place.child("classifiers").child(field.keyword()).entries() {
                let mapping =
                    Mapping::read(self.cos, field, Reference { name, at: place.line().unwrap_or_default() }, 0);
                device.classifiers.extend(mapping.value().map(|own| Arc::new(own.classifier(self.cos, None))));
                device.diagnostics.extend(mapping.value().and_then(lints::of_mapping));
            }
        }
    }

    fn note_doubts(&self, device: &mut Device) {
        if self.has_unknown_rewrite {
            let message = "lossless traffic is rewritten by a rule that is not shown or differs between ports, and is assumed to keep its marking";
            device.assume(Topic::Marking, message, "show class-of-service rewrite-rule");
        }
        if let Some(name) = self.firewall.effects.remarks_or_polices {
            let message =
                text!("filter {name} classifies, remarks or polices traffic, and is assumed to leave RoCE alone");
            device.assume(Topic::Classification, message, "check the filter by hand");
        }
        let is_unplaced = |port: &Port| !port.down && port.uses_pfc() && port.interface.mode.is_unknown();
        if device.complete && device.forwarding.undecidable.is_none() && device.ports.iter().any(is_unplaced) {
            device.assume(
                Topic::Path,
                "the VLANs of a port are not known, and it is assumed to carry RoCE's",
                SHOW_CONFIG,
            );
        }
        let lossless = || device.ports.iter().filter(|port| !port.down && port.pfc.is(Pfc::On));
        let carries = |port: &Port, vlan| port.interface.mode.value().is_some_and(|mode| mode.carries(vlan));
        let used: Vec<&Gateway> =
            device.working_gateways().filter(|own| lossless().any(|port| carries(port, own.vlan))).collect();
        let routes = used.len() + usize::from(lossless().any(Port::is_routed)) > 1;
        let has_unsized = routes && device.complete && used.iter().any(|gateway| gateway.mtu.is_unknown());
        let loses_tags =
            routes && !self.rewrites.sets(Field::Pcp) && lossless().any(|port| !port.lossless_pcps().is_empty());
        if has_unsized {
            device.assume(
                Topic::Mtu,
                "an irb unit has no mtu, and is assumed to route RoCE's largest packets",
                "show interfaces irb",
            );
        }
        if loses_tags {
            let message = "no ieee-802.1 rewrite rule is bound, and routed RoCE is assumed to keep its priority";
            device.assume(Topic::Marking, message, SHOW_CONFIG);
        }
    }
}
