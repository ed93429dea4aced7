//! Resolves interfaces, with their port-channels and VLANs, into the model.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::config::{Binding, Block, Config, FRAMING, Table};
use super::qos::{self, InForce};
use crate::model::*;
use crate::platform::modal::{MapKind, Slot, SwitchportMode, lacp, link_pause};
use crate::syntax::modal::InterfaceKind;

/// What a port's bindings come to. Ports that bind the same share it.
type Treatment = (Fact<Option<Arc<Classifier>>>, Arc<[Class]>, Arc<[Queue]>);
type Treatments = FxHashMap<([Option<Option<Text>>; Binding::ALL.len()], bool), Treatment>;

pub fn resolve(config: &Config, device: &mut Device) {
    let (mut shared, mut subinterfaces) = (Treatments::default(), FxHashMap::<Text, Vec<_>>::default());
    for (name, block) in config.interfaces.iter().filter(|(_, block)| !block.is_shut()) {
        if let InterfaceKind::Sub(parent) = name.kind {
            subinterfaces.entry(parent).or_default().push((name.name, block));
        }
    }
    for (name, block) in config.interfaces.iter().filter(|(name, _)| name.kind == InterfaceKind::Ethernet) {
        let mut port = port(config, name.name, block, &mut shared);
        for (name, block) in subinterfaces.get(&port.configured_as()).into_iter().flatten() {
            port.vlan_interfaces.extend(subinterface(config, &port, *name, block));
        }
        device.ports.push(port);
    }
    logical_interfaces(config, device);
    let trust_maps = config.own.maps.iter().filter(|((table, _), _)| *table != Table::GroupToQueue);
    device
        .classifiers
        .extend(trust_maps.map(|((table, name), map)| qos::trust_map(config, *table, *name, map.at).into()));
    let policies = config.policies(MapKind::Qos);
    let policies = policies.filter_map(|(name, policy)| qos::policy(config, name, Fact::Known(None, policy.at), &[]));
    device.classifiers.extend(policies.map(Arc::new));
    device.pairing = config.own.vlt.domain.map(|domain| Pairing { domain, partner: config.own.vlt.backup });
    let mut classes = config.policies(MapKind::NetworkQos).flat_map(|(_, policy)| &policy.classes);
    device.is_fragment = !config.complete && classes.any(|class| class.own.pause.set().is_some());
}

/// A member is switched or routed as its port-channel is, and keeps its own QoS.
fn with_channel(config: &Config, member: &Block, channel: Option<&Block>) -> Block {
    let mut merged = channel.cloned().unwrap_or_else(|| Block::new(member.at, false));
    if channel.is_none() {
        merged.mtu = member.mtu;
    } else if member.mtu.set().is_some_and(|(own, _)| Some(own) != default_mtu(config).get()) {
        merged.mtu.inherit(&Slot::Unread);
    }
    if !merged.is_shut() {
        merged.shutdown = member.shutdown;
    }
    merged
}

/// No source shows that QoS on a port-channel reaches its members.
fn qos_lines(member: &Block, channel: Option<&Block>) -> Block {
    let mut merged = member.clone();
    let Some(channel) = channel else { return merged };
    for (own, _) in merged.own.bindings.iter_mut().zip(channel.own.bindings).filter(|(_, far)| !far.is_default()) {
        own.doubt(false);
    }
    if !channel.own.pfc.is_default() {
        merged.own.pfc.doubt(false);
    }
    merged
}

fn port(config: &Config, name: Text, block: &Block, shared: &mut Treatments) -> Port {
    let channel = block.channel.and_then(|name| config.interface(name));
    let merged = block.channel.map(|_| with_channel(config, block, channel));
    let (settings, own) = (merged.as_ref().unwrap_or(block), qos_lines(block, channel));
    let peer_link = config.own.vlt.links.get(&name);
    // The VLT link carries each VLAN that both peers have.
    let of_peer_link = |at: &Origin| Fact::Known(Mode::Trunk { allowed: VlanSet::all(), native: VlanId::DEFAULT }, *at);
    let mode = peer_link.map_or_else(|| mode(config, settings), of_peer_link);
    let is_tagged = !matches!(mode.value(), Some(Mode::Routed | Mode::Access(_)));
    let (classifier, classes, queues) = treatment(InForce::new(config, &own), is_tagged, shared);
    let interface = Interface {
        routes_into_overlay: config.overlay.routes(settings),
        // A network-qos policy of its own shows the port's job as well as a classifier does.
        inherits_classifier: classifier.origin().is_some_and(|at| at.set_by == SetBy::Global)
            && block.bound(Binding::Policy(MapKind::NetworkQos)).is_default(),
        mtu: ip_mtu(config, settings),
        mode,
        classifier,
        ..Default::default()
    };
    let dcbx = config.own.dcbx.set().into();
    Port {
        name,
        at: block.at,
        down: settings.is_shut(),
        role: if peer_link.is_some() { PortRole::PeerLink } else { PortRole::Data },
        bundle: block.channel.map(|name| Parent { name, at: settings.at }),
        lacp: lacp(block, settings, block.channel.is_some(), settings.whole()),
        interface: config.with_forwarding(interface, settings, settings.whole()),
        description: block.description.clone(),
        pfc: own.own.pfc.or_default(false, block.whole()).map(|is_on| if is_on { Pfc::On } else { Pfc::Off }),
        negotiates: block.lldp_off_line().or(config.own.lldp_off).map_or(dcbx, |at| Fact::Known(false, at)),
        link_pause: link_pause(block.link_pause, block.whole()),
        classes,
        queues,
        ..Port::default()
    }
}

fn treatment(in_force: InForce<'_>, is_tagged: bool, shared: &mut Treatments) -> Treatment {
    let work_out = || {
        let classes = in_force.classes();
        (in_force.classifier(&classes, is_tagged), classes, in_force.queues())
    };
    // What a port leaves unbound, or binds with no definition to cite, cites the port itself.
    let cites_no_port = Binding::ALL.into_iter().all(|binding| match (binding, in_force.name(binding).get()) {
        (Binding::Policy(MapKind::NetworkQos | MapKind::Queuing), name) => name.flatten().is_some(),
        (Binding::Wred, name) => name == Some(None),
        (_, name) => name.is_some_and(|name| name.is_none_or(|name| !binding.is_built_in(name))),
    });
    if !cites_no_port {
        return work_out();
    }
    let key = (in_force.names.map(|name| name.get()), is_tagged);
    let (classifier, classes, queues) = shared.entry(key).or_insert_with(work_out).clone();
    let order = [Binding::Policy(MapKind::Qos), Binding::Map(Table::DscpToGroup), Binding::Map(Table::Dot1pToGroup)];
    let names = order.map(|binding| in_force.name(binding));
    let line = names.iter().find(|name| !name.is(None)).unwrap_or(&names[1]).origin();
    (classifier.and_then(|found, at| Fact::Known(found, line.unwrap_or(at))), classes, queues)
}

fn mode(config: &Config, block: &Block) -> Fact<Mode> {
    if let Slot::Set(false, at) = block.switchport {
        return Fact::Known(Mode::Routed, at);
    }
    let untagged = block.access_vlan.or_default(config.own.default_vlan.unwrap_or(VlanId::DEFAULT), block.whole());
    block.mode.or_default(SwitchportMode::Access, block.whole()).and_then(|mode, at| match mode {
        // A trunk's access VLAN is its untagged one.
        SwitchportMode::Trunk => untagged.or(Fact::Known(VlanId::DEFAULT, at)).and_then(|native, _| {
            let tagged = block.allowed_vlans.or_default(VlanSet::default(), block.whole().and(Some(at)));
            tagged.map(|tagged| Mode::Trunk { allowed: tagged.union(&VlanSet::from_iter([native])), native })
        }),
        _ => untagged.map(Mode::Access),
    })
}

fn default_mtu(config: &Config) -> Fact<Mtu> {
    let set = config.own.default_mtu.optional(config.top());
    set.and_then(|mtu, at| mtu.or(config.own.release_mtu).map(|mtu| (mtu, at)).into())
}

fn ip_mtu(config: &Config, block: &Block) -> Fact<Mtu> {
    let frame = block.mtu.optional(block.whole()).and_then(|own, at| match own {
        Some(own) => Fact::Known(own, at),
        None => default_mtu(config).and_then(|mtu, line| Fact::Known(mtu, if line.is_written() { line } else { at })),
    });
    frame.map(|frame| Mtu(frame.0.saturating_sub(FRAMING)))
}

fn subinterface(config: &Config, port: &Port, name: Text, block: &Block) -> Option<Interface> {
    let own = block.mtu.set().and(ip_mtu(config, block).known());
    let smaller = own.filter(|(own, _)| port.interface.mtu.get().is_none_or(|parent| *own < parent));
    let has_qos = block.own.bindings.iter().any(|binding| !binding.is_default());
    let interface = Interface {
        mtu: Fact::from(smaller).or(port.interface.mtu),
        classifier: if has_qos { Fact::Unknown } else { port.interface.classifier.clone() },
        ..Interface::tagged(block.encapsulation?, Some(Parent { name, at: block.at }))
    };
    Some(config.with_forwarding(interface, block, block.whole()))
}

fn logical_interfaces(config: &Config, device: &mut Device) {
    let networks = &config.own.networks;
    let mut vlans: Vec<VlanId> = networks.vlans.values().copied().collect();
    let (mut removed, mut overlay, mut tunnel) = (Vec::new(), config.overlay.vlans.clone(), None);
    for (name, block) in &config.interfaces {
        let vlan = match name.kind {
            InterfaceKind::Vlan(number) => VlanId::new(number),
            InterfaceKind::Other => networks.vlans.get(&name.name).copied(),
            _ => None,
        };
        match (vlan, name.kind) {
            (Some(vlan), InterfaceKind::Vlan(_)) if block.removed.is_some() => removed.push(vlan),
            (_, InterfaceKind::Vtep) => tunnel = Some(name.name),
            _ if block.removed.is_some() => {}
            (Some(vlan), _) => {
                vlans.push(vlan);
                if config.overlay.routes(block) {
                    overlay = overlay.union(&VlanSet::from_iter([vlan]));
                }
                vlan_interface(config, Gateway::new(name.name, vlan), block, device);
            }
            (_, InterfaceKind::Other) => device.other_addresses.extend(block.addresses.iter().map(|(own, _)| *own)),
            _ => {}
        }
    }
    device.vtep = tunnel.map(|name| Vtep { name, vlans: overlay, classifier: Fact::Unknown });
    device.forwarding.undecidable = device.forwarding.undecidable.or(networks.undecidable);
    if tunnel.is_none() {
        (device.vnis, device.forwarding.l3_vnis) = Default::default();
    }
    vlans.push(config.own.default_vlan.unwrap_or(VlanId::DEFAULT));
    let (mut vlans, removed) = (VlanSet::from_iter(vlans), VlanSet::from_iter(removed));
    let mut implied = VlanSet::default();
    for port in device.ports.iter().filter(|port| port.role == PortRole::Data && !port.down) {
        let named = match port.interface.mode.value() {
            Some(Mode::Access(vlan)) => VlanSet::from_iter([*vlan]),
            Some(Mode::Trunk { allowed, .. }) => allowed.clone(),
            _ => continue,
        };
        let missing = named.without(&vlans).without(&removed);
        if port.pfc.is(Pfc::On) && config.complete && missing.iter().next().is_some() {
            let message = text!(
                "no `interface vlan` line creates VLAN {missing}, so a port with PFC is only assumed to carry it"
            );
            let assumption = Assumption { topic: Topic::Path, message, collect: "show vlan".into() };
            device.assumptions.extend(Some(assumption).filter(|own| !device.assumptions.contains(own)));
        }
        implied = implied.union(&missing);
    }
    vlans = vlans.union(&implied);
    device.forwarding.vlans = config.top().map(|at| (vlans, at)).into();
}

fn vlan_interface(config: &Config, gateway: Gateway, block: &Block, device: &mut Device) {
    let mut gateway = config.gateway(Gateway { mtu: ip_mtu(config, block), ..gateway }, block, block.whole());
    // No source says whether a VLAN's access lists also see what is bridged.
    for filter in gateway.filters.ingress.iter().chain(&gateway.filters.egress) {
        let doubt = |entry: &FilterEntry| match entry.action {
            Action::Deny => FilterEntry { certainty: Certainty::Possible, ..entry.clone() },
            Action::Permit => entry.clone(),
        };
        let doubted = Filter { entries: filter.entries.iter().map(doubt).collect(), ..Filter::clone(filter) };
        device.forwarding.vlan_filters.push((VlanSet::from_iter([gateway.vlan]), doubted.into()));
    }
    // Every VLAN has an interface, and most route nothing.
    if gateway.addresses.is_empty() {
        return;
    }
    for port in &device.ports {
        if let Some((mtu, at)) = port.interface.mtu.known()
            && gateway.mtu.get().is_some_and(|own| mtu < own)
            && limits_mtu(port, gateway.vlan)
        {
            gateway.mtu = Fact::Known(mtu, at);
        }
    }
    device.gateways.push(gateway);
}

/// A VLAN takes the lowest MTU of its members. Those with PFC are left out, as each has a finding of its own.
pub fn limits_mtu(port: &Port, vlan: VlanId) -> bool {
    let is_member = || port.interface.mode.value().is_some_and(|mode| mode.carries(vlan));
    !port.down && port.role == PortRole::Data && !port.pfc.is(Pfc::On) && is_member()
}
