//! Resolves interfaces, with their profiles and port-channels, into the model's ports.

mod flow_control;
mod headroom;
mod inherit;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::config::{Attachment, Block, Config};
use super::lints;
use super::policies::{self, InForce};
use crate::model::*;
use crate::platform::modal::{MapKind, Slot, SwitchportMode, lacp};
use crate::syntax::modal::{InterfaceKind, InterfaceName};

const PEER_LINK_MTU: Mtu = Mtu(9216);

/// Gives the line that decides the MTU of switchports, where network-qos does.
pub fn resolve(config: &Config, device: &mut Device) -> Option<Origin> {
    let classifiers: Vec<Arc<Classifier>> = config
        .policies(MapKind::Qos)
        .filter(|(name, _)| !super::builtin::is_policy(name))
        .map(|(name, policy)| policies::classifier(config, name, policy).into())
        .collect();
    let network_qos = policies::network_qos(config, device);
    let system_queuing = policies::system_queuing(config);
    lints::model_limits(config, network_qos, system_queuing, &mut device.diagnostics);
    let mut resolver = Resolver {
        config,
        classes: policies::classes(config, network_qos, &classifiers, device),
        system_queues: policies::queues(config, system_queuing, network_qos),
        own_queues: FxHashMap::default(),
        headrooms: FxHashMap::default(),
        subinterfaces: FxHashMap::default(),
        network_qos,
        device,
    };
    resolver.device.classifiers = classifiers;
    resolver.run();
    lints::profile_cycles(config, &mut device.diagnostics);
    policy_mtu(config, network_qos).origin().filter(|_| config.own.legacy)
}

/// On a Nexus 3000 or 5000, network-qos sets the MTU of switchports.
fn policy_mtu(config: &Config, network_qos: InForce<'_>) -> Fact<Mtu> {
    match network_qos {
        InForce::Policy(_, policy) => {
            let largest = policy.classes.iter().filter_map(|class| class.own.mtu.set()).max();
            Fact::from(largest).or(config.top().map(|_| (Mtu::STANDARD, policy.at.by_default())).into())
        }
        InForce::Builtin(at) => Fact::Known(Mtu::STANDARD, at),
        InForce::Unknown => Fact::Unknown,
        InForce::Poisoned => Fact::Poisoned,
    }
}

struct Resolver<'a> {
    config: &'a Config,
    device: &'a mut Device,
    network_qos: InForce<'a>,
    classes: Arc<[Class]>,
    system_queues: Arc<[Queue]>,
    own_queues: FxHashMap<Text, Arc<[Queue]>>,
    /// By input queuing policy.
    headrooms: FxHashMap<Option<Text>, Option<Arc<Headroom>>>,
    subinterfaces: FxHashMap<Text, Vec<(Text, &'a Block)>>,
}

impl<'a> Resolver<'a> {
    fn run(&mut self) {
        let config = self.config;
        for (name, block) in &config.interfaces {
            if let InterfaceKind::Sub(parent) = name.kind
                && !block.is_shut()
            {
                self.subinterfaces.entry(parent).or_default().push((name.name, block));
            }
        }
        let mut overlay_vlans = config.overlay.vlans.clone();
        self.device.ports.reserve_exact(config.interfaces.len());
        for (name, block) in &config.interfaces {
            match name.kind {
                InterfaceKind::Ethernet => {
                    let port = self.port(*name, block);
                    self.device.ports.push(port);
                }
                InterfaceKind::Vlan(number) => {
                    let profiled = self.with_profiles(block);
                    let block = profiled.as_deref().unwrap_or(block);
                    let Some(vlan) = VlanId::new(number).filter(|_| block.removed.is_none()) else { continue };
                    if self.config.overlay.routes(block) && !block.is_shut() {
                        overlay_vlans = overlay_vlans.union(&VlanSet::from_iter([vlan]));
                    }
                    let whole = self.whole(block);
                    let mtu = block.mtu.or_default(Mtu::STANDARD, whole);
                    let gateway = Gateway { mtu, ..Gateway::new(name.name, vlan) };
                    self.device.gateways.push(config.gateway(gateway, block, whole));
                }
                InterfaceKind::Other => {
                    self.device.other_addresses.extend(block.addresses.iter().map(|(address, _)| *address));
                }
                InterfaceKind::Channel | InterfaceKind::Sub(_) | InterfaceKind::Vtep => {}
            }
        }
        let is_tunnel = |(name, block): &&(InterfaceName, Block)| {
            name.kind == InterfaceKind::Vtep && block.has_lines && !block.is_shut()
        };
        self.device.vtep = config.interfaces.iter().find(is_tunnel).map(|(name, block)| Vtep {
            name: name.name,
            vlans: overlay_vlans,
            classifier: self.classifier(block.own.policies[Attachment::QosInput].optional(self.whole(block))),
        });
    }

    /// Where a block's absent lines are known to be absent, if they are.
    fn whole(&self, block: &Block) -> Option<Origin> {
        ((self.config.complete || block.complete) && !block.is_cut).then_some(block.at)
    }

    fn port(&mut self, name: InterfaceName, block: &'a Block) -> Port {
        let profiled = self.with_profiles(block);
        let own = profiled.as_deref().unwrap_or(block);
        let channel = own.channel;
        let merged = channel.and_then(|channel| self.as_member(name.name, own, channel));
        let settings = merged.as_deref().unwrap_or(own);
        let whole = self.whole(settings);
        let mode = self.mode(settings, whole);
        let own_policy = settings.own.policies[Attachment::QosInput].optional(whole);
        let interface = Interface {
            routes_into_overlay: self.config.overlay.routes(settings),
            mtu: self.mtu(settings, &mode, whole),
            classifier: self.classifier(own_policy),
            mode,
            ..Default::default()
        };
        let mut port = Port {
            name: name.name,
            at: block.at,
            down: settings.is_shut() || settings.own.is_monitor || !settings.has_lines && whole.is_some(),
            role: if settings.own.is_peer_link { PortRole::PeerLink } else { PortRole::Data },
            bundle: channel.map(|name| Parent { name, at: settings.at }),
            // Older models let a member forward alone.
            lacp: lacp(block, settings, channel.is_some(), whole.filter(|_| !self.config.own.legacy)),
            interface: self.config.with_forwarding(interface, settings, whole),
            description: block.description.clone(),
            pfc: self.pfc(settings, whole),
            pfc_is_auto: settings.own.pfc_status.is_some_and(|status| status.mode == Pfc::Auto),
            negotiates: self.negotiates(settings),
            link_pause: self.link_pause(settings, whole),
            watchdog: self.watchdog(settings, whole),
            untagged_pcp: settings.own.untagged_cos,
            classes: self.running_classes(settings),
            queues: self.queues(settings),
            ..Port::default()
        };
        if port.lacks_classifier() {
            self.inherit_classifier(&mut port, block);
            self.doubt_system_classifier(&port);
        }
        self.add_subinterfaces(&mut port, whole);
        if !port.down && !port.pfc.is(Pfc::Off) {
            port.headroom = self.headroom(settings);
        }
        if port.pfc.is(Pfc::On) && !port.down {
            self.note_egress_rewrite(settings);
        }
        port
    }

    /// `None` where a whole config has no such port-channel.
    fn as_member(&mut self, member: Text, own: &Block, name: Text) -> Option<Box<Block>> {
        let Some(channel) = self.config.interface(name) else {
            return (!self.config.complete).then(|| Box::new(Block { complete: false, ..own.clone() }));
        };
        let profiled = self.with_profiles(channel);
        Some(Box::new(self.with_channel(member, own, name, profiled.as_deref().unwrap_or(channel))))
    }

    fn mode(&self, block: &Block, whole: Option<Origin>) -> Fact<Mode> {
        let has_vlans =
            !block.access_vlan.is_default() || !block.mode.is_default() || !block.allowed_vlans.is_default();
        let is_switchport = block.switchport.or_default(
            has_vlans || self.config.own.default_switchport || self.config.own.legacy,
            whole.or(has_vlans.then_some(block.at)),
        );
        is_switchport.and_then(|is_switchport, at| {
            if !is_switchport {
                return Fact::Known(Mode::Routed, at);
            }
            let implied = match (whole, block.access_vlan.set(), block.allowed_vlans.set()) {
                (None, Some((_, at)), None) => Fact::Known(false, at),
                (None, None, Some((_, at))) => Fact::Known(true, at),
                _ => Fact::Unknown,
            };
            let mode = block.mode.or_default(SwitchportMode::Access, whole);
            mode.map(|mode| mode == SwitchportMode::Trunk).or(implied).and_then(|is_trunk, trunk_at| {
                match (is_trunk, block.allowed_vlans.set()) {
                    (false, _) => block.access_vlan.or_default(VlanId::DEFAULT, whole.map(|_| at)).map(Mode::Access),
                    (true, allowed) => {
                        let (allowed, at) = allowed.unwrap_or_else(|| (VlanSet::all(), trunk_at));
                        Fact::Known(
                            Mode::Trunk { allowed, native: block.native_vlan.value().unwrap_or(VlanId::DEFAULT) },
                            at,
                        )
                    }
                }
            })
        })
    }

    fn mtu(&self, block: &Block, mode: &Fact<Mode>, whole: Option<Origin>) -> Fact<Mtu> {
        if block.own.is_peer_link {
            return Fact::Known(PEER_LINK_MTU, block.at.by_default());
        }
        if !self.config.own.legacy
            || mode.is(Mode::Routed)
            || !block.mtu.is_default() && block.mtu.value() != Some(Mtu::STANDARD)
        {
            return block.mtu.or_default(Mtu::STANDARD, whole);
        }
        policy_mtu(self.config, self.network_qos)
    }

    fn classifier(&self, attached: Fact<Option<Text>>) -> Fact<Option<Arc<Classifier>>> {
        attached.and_then(|name, at| match self.device.classifiers.iter().find(|found| Some(found.name) == name) {
            Some(classifier) => Fact::Known(Some(classifier.clone()), at),
            None => match self.config.in_force(MapKind::Qos, attached) {
                InForce::Builtin(_) | InForce::Policy(..) => Fact::Known(None, at),
                InForce::Unknown => Fact::Unknown,
                InForce::Poisoned => Fact::Poisoned,
            },
        })
    }

    /// The model has rewrites on the way in only.
    fn note_egress_rewrite(&mut self, block: &Block) {
        let Some(name) = block.own.policies[Attachment::QosOutput].value() else { return };
        let mut classes = self.config.policy(MapKind::Qos, name).into_iter().flat_map(|policy| &policy.classes);
        if classes.any(|class| !class.dscp.is_default() || !class.cos.is_default()) {
            let message = text!("output policy {name} rewrites markings, and is assumed to leave RoCE's alone");
            self.device.assume(Topic::Marking, message, "show policy-map interface output type qos");
        }
    }

    fn add_subinterfaces(&self, port: &mut Port, whole: Option<Origin>) {
        for (name, block) in self.subinterfaces.get(&port.configured_as()).into_iter().flatten() {
            let Some(vlan) = block.encapsulation else { continue };
            let own = self.classifier(block.own.policies[Attachment::QosInput].optional(whole.and(self.whole(block))));
            // No source says whether a parent's policy covers its subinterfaces.
            let classifier =
                if matches!(own, Fact::Known(None, _)) && !port.lacks_classifier() { Fact::Unknown } else { own };
            let mtu = block.mtu.or_default(Mtu::STANDARD, self.whole(block));
            let mtu = if mtu.get().zip(port.interface.mtu.get()).is_some_and(|(own, parent)| parent < own) {
                port.interface.mtu
            } else {
                mtu
            };
            let subinterface = Some(Parent { name: *name, at: block.at });
            let interface = Interface { mtu, classifier, ..Interface::tagged(vlan, subinterface) };
            port.vlan_interfaces.push(self.config.with_forwarding(interface, block, self.whole(block)));
            port.down &= whole.is_none_or(|_| self.config.interface(port.name).is_none_or(|parent| parent.has_lines));
        }
    }

    fn queues(&mut self, block: &Block) -> Arc<[Queue]> {
        let attached = block.own.policies[Attachment::QueuingOutput];
        let resolve = || {
            policies::queues(
                self.config,
                self.config.in_force(MapKind::Queuing, attached.optional(None)),
                self.network_qos,
            )
        };
        match attached {
            Slot::Absent | Slot::Reset(_) => self.system_queues.clone(),
            Slot::Set(name, _) => self.own_queues.entry(name).or_insert_with(resolve).clone(),
            Slot::Unread | Slot::Invalid => resolve(),
        }
    }
}
