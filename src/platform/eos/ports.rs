//! Resolves interfaces, with their profiles and port-channels, into the model's ports.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::config::{Block, Config, Qos, Trust};
use super::flow_control::{self, Effective};
use super::{classify, lints};
use crate::model::*;
use crate::platform::modal::{Slot, SwitchportMode, lacp, link_pause};
use crate::syntax::modal::InterfaceKind;

/// What a switchport bridges, whatever its `mtu` line says.
pub const BRIDGED_MTU: Mtu = Mtu(9214);
/// The Ethernet header and checksum, which `l2 mtu` counts.
const FRAMING: u32 = 18;

pub fn resolve(config: &Config, device: &mut Device) {
    let is_trunk = |block: &Block| block.mode.value() == Some(SwitchportMode::Trunk);
    let blocks = config.interfaces.iter().map(|(_, block)| block);
    let mut resolver = Resolver {
        config,
        has_trunks: blocks.chain(config.profiles.values()).any(is_trunk),
        subinterfaces: FxHashMap::default(),
        vlan_policies: Vec::new(),
        shared: FxHashMap::default(),
        device,
    };
    resolver.logical_interfaces();
    for (name, block) in config.interfaces.iter().filter(|(name, _)| name.kind == InterfaceKind::Ethernet) {
        let port = resolver.port(name.name, block);
        resolver.device.ports.push(port);
    }
    // A fix that makes a port trust DSCP needs to know where each DSCP would go.
    device.classifiers.push(classify::by_dscp(config).into());
    device.pairing = config.own.mlag.domain.map(|domain| Pairing {
        domain: FxBuildHasher.hash_one(domain.as_str()) as u32,
        partner: config.own.mlag.peer_address,
    });
    let mut blocks = config.interfaces.iter().map(|(_, block)| block).chain(config.own.qos_profiles.values());
    device.is_fragment = !config.complete && blocks.any(|block| block.own.qos.first_no_drop().is_some());
    lints::assumptions(config, device);
}

/// What a port's QoS lines come to. Ports with nothing but a profile share it.
#[derive(Clone)]
struct Treatment {
    classifier: Fact<Option<Arc<Classifier>>>,
    classes: Arc<[Class]>,
    queues: Arc<[Queue]>,
}

struct Resolver<'a> {
    config: &'a Config,
    device: &'a mut Device,
    has_trunks: bool,
    subinterfaces: FxHashMap<Text, Vec<(Text, Cow<'a, Block>)>>,
    /// The policies on VLAN interfaces, which cover ports that have none.
    vlan_policies: Vec<(VlanId, Slot<Text>)>,
    /// By profile, and whether the port is routed.
    shared: FxHashMap<(Text, bool), Treatment>,
}

impl<'a> Resolver<'a> {
    fn logical_interfaces(&mut self) {
        let config = self.config;
        let mut overlay = config.overlay.vlans.clone();
        let mut tunnel = None;
        for (name, block) in config.interfaces.iter().filter(|(_, block)| block.removed.is_none()) {
            match name.kind {
                InterfaceKind::Vlan(number) => {
                    let Some(vlan) = VlanId::new(number) else { continue };
                    let block = self.with_interface_profile(block);
                    let gateway = Gateway { mtu: self.routed_mtu(&block), ..Gateway::new(name.name, vlan) };
                    self.device.gateways.push(config.gateway(gateway, &block, block.whole()));
                    if block.is_shut() {
                        continue;
                    }
                    if config.overlay.routes(&block) {
                        overlay = overlay.union(&VlanSet::from_iter([vlan]));
                    }
                    self.vlan_policies
                        .extend((!block.own.qos.policy.is_default()).then_some((vlan, block.own.qos.policy)));
                }
                _ if block.is_shut() => {}
                InterfaceKind::Sub(parent) => {
                    let block = self.with_interface_profile(block);
                    self.subinterfaces.entry(parent).or_default().push((name.name, block));
                }
                InterfaceKind::Vtep => tunnel = Some(name.name),
                InterfaceKind::Other => self.device.other_addresses.extend(block.addresses.iter().map(|(own, _)| *own)),
                InterfaceKind::Ethernet | InterfaceKind::Channel => {}
            }
        }
        // Traffic keeps the class that the uplink gave it as it leaves the tunnel.
        self.device.vtep = tunnel.map(|name| Vtep { name, vlans: overlay, classifier: Fact::Unknown });
    }

    fn with_interface_profile(&self, block: &'a Block) -> Cow<'a, Block> {
        let Some(name) = block.profile.value() else { return Cow::Borrowed(block) };
        let mut merged = block.clone();
        match self.config.profiles.get(&name) {
            Some(profile) => {
                merged.inherit_forwarding(profile);
                merged.inherit_link(profile);
                merged.shutdown.inherit(&profile.shutdown);
                merged.complete &= profile.complete;
            }
            None => {
                merged.own.qos.inherit(&Qos::invalidated(self.config.complete));
                merged.mtu.inherit(&Slot::invalidated(self.config.complete));
                merged.complete = false;
            }
        }
        Cow::Owned(merged)
    }

    /// A member is switched or routed as its port-channel is. QoS counts in either place.
    fn with_channel(&self, member: &Block, channel: Option<&'a Block>) -> Block {
        let Some(channel) = channel else {
            return Block { complete: member.complete && self.config.complete, ..member.clone() };
        };
        let mut merged = self.with_interface_profile(channel).into_owned();
        if !merged.complete {
            merged.inherit_forwarding(member);
        } else if !member.mtu.is_default() {
            // No source says whether a member's own MTU counts.
            merged.mtu.inherit(&Slot::Unread);
        }
        merged.inherit_link(member);
        if let Some(profile) =
            member.own.service_profile.value().filter(|name| Some(*name) != merged.own.service_profile.value())
        {
            let channel_profile =
                merged.own.service_profile.value().and_then(|name| self.config.own.qos_profiles.get(&name));
            if let Some(found) = channel_profile {
                merged.own.qos.inherit(&found.own.qos);
            }
            merged.own.service_profile =
                Slot::Set(profile, member.own.service_profile.set().map_or(member.at, |(_, at)| at));
        }
        merged.complete &= member.complete;
        merged.shutdown = if merged.is_shut() { merged.shutdown } else { member.shutdown };
        (merged.lldp_off, merged.own.pfc_status, merged.own.trust_status) =
            (member.lldp_off, member.own.pfc_status, member.own.trust_status);
        merged
    }

    fn port(&mut self, name: Text, block: &'a Block) -> Port {
        let config = self.config;
        let mut settings = self.with_interface_profile(block);
        if let Some(channel) = block.channel {
            settings = Cow::Owned(self.with_channel(&settings, config.interface(channel)));
        }
        let (mode, configured_as) = (self.mode(&settings), block.channel.unwrap_or(name));
        let mut effective = Effective::new(config, &settings);
        let vlan_policies = if effective.qos.policy.is_default() { self.vlan_policies.clone() } else { Vec::new() };
        if let Some((_, policy)) = vlan_policies.iter().find(|(vlan, _)| mode.is(Mode::Access(*vlan))) {
            effective.qos.to_mut().policy = *policy;
        }
        lints::references(config, name, configured_as, &settings, &effective.qos, &mut self.device.diagnostics);
        self.device.diagnostics.extend(lints::undone_profile(name, &settings, &effective));
        let is_routed = self.is_routed(&settings);
        let Treatment { classifier, classes, queues } = self.treatment(&settings, &effective, is_routed);
        let is_shut = settings.shutdown.value().or(config.own.interface_defaults.shutdown.value()) == Some(true);
        let interface = Interface {
            routes_into_overlay: config.overlay.routes(&settings),
            mtu: self.mtu(&settings, is_routed),
            mode,
            classifier,
            ..Default::default()
        };
        let mut port = Port {
            name,
            at: block.at,
            down: is_shut || settings.mode.value() == Some(SwitchportMode::Monitor),
            role: if config.own.mlag.peer_link == Some(configured_as) { PortRole::PeerLink } else { PortRole::Data },
            bundle: block.channel.map(|name| Parent { name, at: settings.at }),
            lacp: lacp(block, &settings, block.channel.is_some(), settings.whole()),
            interface: config.with_forwarding(interface, &settings, settings.whole()),
            description: block.description.clone(),
            pfc: effective.pfc(config, &settings),
            negotiates: flow_control::negotiates(config, &settings),
            link_pause: link_pause(settings.link_pause, settings.whole()),
            watchdog: effective.watchdog(config),
            untagged_pcp: effective.qos.default_cos.value().filter(|cos| *cos != Priority::ZERO),
            classes,
            queues,
            ..Port::default()
        };
        self.add_vlans(&mut port, &settings, &effective, &vlan_policies);
        port
    }

    fn treatment(&mut self, block: &Block, effective: &Effective<'_>, is_routed: Fact<bool>) -> Treatment {
        let is_plain = matches!(effective.qos, Cow::Borrowed(_)) && block.complete && !block.own.has_traffic_policy;
        let has_output = block.own.pfc_status.is_some() || block.own.trust_status.is_some();
        let key = effective.profile.zip(is_routed.get()).filter(|_| is_plain && !has_output);
        if let Some(shared) = key.and_then(|key| self.shared.get(&key)) {
            return shared.clone();
        }
        let classes = effective.classes(self.config, block);
        let classifier = self.classifier(block, effective, is_routed, &classes);
        let treatment = Treatment { classifier, classes, queues: effective.queues(self.config, block) };
        self.shared.extend(key.map(|key| (key, treatment.clone())));
        treatment
    }

    fn classifier(
        &self,
        block: &Block,
        effective: &Effective<'_>,
        is_routed: Fact<bool>,
        classes: &[Class],
    ) -> Fact<Option<Arc<Classifier>>> {
        if block.own.has_traffic_policy && (self.config.own.has_marking_policy || !self.config.complete) {
            return Fact::Unknown;
        }
        let usual = is_routed.get().map(|is_routed| if is_routed { Trust::Dscp } else { Trust::Cos });
        let trust = effective
            .qos
            .trust
            .optional(effective.whole)
            .and_then(|trust, at| trust.or(usual).map(|trust| (trust, at)).into());
        let observed = block.own.trust_status.filter(|(observed, _)| !trust.is(*observed));
        let builder =
            classify::Builder { config: self.config, qos: &effective.qos, classes, sends_tags: self.has_trunks };
        Fact::from(observed).or(trust).and_then(|trust, at| builder.classifier(trust, at))
    }

    fn is_routed(&self, block: &Block) -> Fact<bool> {
        let vlan_line = (block.mode.set().map(|(_, at)| at))
            .or(block.access_vlan.set().map(|(_, at)| at))
            .or(block.allowed_vlans.set().map(|(_, at)| at));
        let is_switchport = block.switchport.or_default(!self.config.own.routed_by_default, block.whole());
        is_switchport.or(vlan_line.map(|at| (true, at)).into()).map(|is_switchport| !is_switchport)
    }

    fn mode(&self, block: &Block) -> Fact<Mode> {
        self.is_routed(block).and_then(|is_routed, at| {
            if is_routed {
                return Fact::Known(Mode::Routed, at);
            }
            let native = block.native_vlan.value().unwrap_or(VlanId::DEFAULT);
            let implied = block.access_vlan.set().filter(|_| block.allowed_vlans.is_default());
            let mode = block.mode.or_default(SwitchportMode::Access, block.whole());
            mode.or(implied.map(|(_, at)| (SwitchportMode::Access, at)).into()).and_then(|mode, at| match mode {
                SwitchportMode::Trunk if !block.own.translates_vlans => {
                    let allowed = block.allowed_vlans.or_default(VlanSet::all(), Some(at));
                    allowed.map(|allowed| Mode::Trunk { allowed, native })
                }
                SwitchportMode::Trunk | SwitchportMode::Tunnel => {
                    Fact::Known(Mode::Trunk { allowed: VlanSet::all(), native }, at)
                }
                SwitchportMode::Access | SwitchportMode::Monitor => {
                    block.access_vlan.or_default(VlanId::DEFAULT, block.whole()).map(Mode::Access)
                }
            })
        })
    }

    fn routed_mtu(&self, block: &Block) -> Fact<Mtu> {
        let mut mtu = block.mtu;
        if block.complete {
            mtu.inherit(&self.config.own.interface_defaults.mtu);
        }
        // `show running-config interfaces` does not show the switch's own default.
        let is_shown = self.config.complete || self.config.is_at_hostname;
        mtu.or_default(Mtu::STANDARD, block.whole().filter(|_| is_shown))
    }

    fn mtu(&self, block: &Block, is_routed: Fact<bool>) -> Fact<Mtu> {
        let written = block.mtu.set();
        let own = match is_routed.get() {
            Some(true) => self.routed_mtu(block),
            Some(false) => Fact::from(written.filter(|(mtu, _)| *mtu >= BRIDGED_MTU))
                .or(Fact::Known(BRIDGED_MTU, block.at.by_default())),
            None => written.filter(|(mtu, _)| mtu.is_jumbo()).into(),
        };
        block.own.frame_limits.iter().fold(own, |least, limit| match limit.optional(Some(block.at)) {
            Fact::Known(Some(frame), at) => {
                let mtu = Mtu(frame.saturating_sub(FRAMING));
                if least.get().is_some_and(|least| mtu < least) { Fact::Known(mtu, at) } else { least }
            }
            limit => limit.and_then(|_, _| least),
        })
    }

    /// A subinterface has its parent's settings, except for what it sets itself.
    fn add_vlans(&self, port: &mut Port, parent: &Block, effective: &Effective<'_>, policies: &[(VlanId, Slot<Text>)]) {
        let classifier = |own: &Qos, is_routed: bool| {
            let mut qos = own.clone();
            qos.inherit(&effective.qos);
            let effective = Effective { qos: Cow::Owned(qos), ..*effective };
            self.classifier(parent, &effective, Fact::Known(is_routed, parent.at), &port.classes)
        };
        let mut vlans = Vec::new();
        for (name, block) in self.subinterfaces.get(&port.configured_as()).into_iter().flatten() {
            let Some(vlan) = block.encapsulation else { continue };
            let smaller =
                block.mtu.set().filter(|(own, _)| port.interface.mtu.get().is_none_or(|parent| *own < parent));
            let interface = Interface {
                mtu: Fact::from(smaller).or(port.interface.mtu),
                classifier: if block.own.qos.has_lines {
                    classifier(&block.own.qos, true)
                } else {
                    port.interface.classifier.clone()
                },
                ..Interface::tagged(vlan, Some(Parent { name: *name, at: block.at }))
            };
            vlans.push(self.config.with_forwarding(interface, block, block.whole()));
        }
        if let Some(Mode::Trunk { allowed, .. }) = port.interface.mode.value() {
            vlans.extend(policies.iter().filter(|(vlan, _)| allowed.contains(*vlan)).map(|(vlan, policy)| Interface {
                mtu: port.interface.mtu,
                classifier: classifier(&Qos { policy: *policy, ..Qos::default() }, false),
                addresses: Vec::new(),
                ..Interface::tagged(*vlan, None)
            }));
        }
        port.vlan_interfaces = vlans.into();
    }
}
