//! Resolves interfaces, with their profiles and port-channels, into the model's ports.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::config::{Block, Config, Slot};
use super::interface_name::{InterfaceKind, InterfaceName};
use super::policies::{self, InForce};
use super::statement::{Attachment, MapKind};
use super::validate;
use crate::model::*;
use crate::rules::Rule;

const PEER_LINK_MTU: Mtu = Mtu(9216);
/// Far more levels than the switch allows; the bound only ends cycles.
const DEEPEST_PROFILE: usize = 64;

pub fn resolve(config: &Config, device: &mut Device) {
    let classifiers: Vec<Arc<Classifier>> = config
        .policies(MapKind::Qos)
        .filter(|(name, _)| !super::builtin::is_policy(name))
        .map(|(name, policy)| policies::classifier(config, name, policy).into())
        .collect();
    let network_qos = policies::network_qos(config, device);
    let system_queuing = policies::system_queuing(config);
    validate::model_limits(network_qos, system_queuing, &mut device.notices);
    let mut resolver = Resolver {
        config,
        classes: policies::classes(config, network_qos, &classifiers, device),
        system_queues: policies::queues(config, system_queuing, network_qos),
        own_queues: FxHashMap::default(),
        subinterfaces: FxHashMap::default(),
        network_qos,
        device,
    };
    resolver.device.classifiers = classifiers;
    resolver.run();
}

struct Resolver<'a> {
    config: &'a Config,
    device: &'a mut Device,
    network_qos: InForce<'a>,
    classes: Arc<[Class]>,
    system_queues: Arc<[Queue]>,
    own_queues: FxHashMap<Text, Arc<[Queue]>>,
    subinterfaces: FxHashMap<Text, Vec<(Text, &'a Block)>>,
}

impl<'a> Resolver<'a> {
    fn run(&mut self) {
        let config = self.config;
        for (name, block) in &config.interfaces {
            if let InterfaceKind::Sub(parent) = name.kind
                && block.shutdown.set().is_none()
            {
                self.subinterfaces.entry(parent).or_default().push((name.name, block));
            }
        }
        let mut overlay_vlans = config.overlay_vlans.clone();
        self.device.ports.reserve_exact(config.interfaces.len());
        for (name, block) in &config.interfaces {
            match name.kind {
                InterfaceKind::Ethernet => {
                    let port = self.port(*name, block);
                    self.device.ports.push(port);
                }
                InterfaceKind::Vlan(number) => {
                    let block = self.with_profiles(block);
                    let Some(vlan) = VlanId::new(number).filter(|_| block.shutdown.set().is_none()) else { continue };
                    if self.routes_into_overlay(&block) {
                        overlay_vlans = overlay_vlans.union(&VlanSet::from_iter([vlan]));
                    }
                    let addresses = block.addresses.iter().map(|(address, _)| *address).collect();
                    let mtu = block.mtu.or_default(Mtu::STANDARD, self.whole(&block));
                    self.device.gateways.push(Gateway { name: name.name, vlan, addresses, mtu });
                }
                InterfaceKind::Management | InterfaceKind::Other => {
                    self.device.other_addresses.extend(block.addresses.iter().map(|(address, _)| *address));
                }
                InterfaceKind::Channel | InterfaceKind::Sub(_) | InterfaceKind::Nve => {}
            }
        }
        let is_tunnel = |(name, block): &&(InterfaceName, Block)| {
            name.kind == InterfaceKind::Nve && block.has_lines && block.shutdown.set().is_none()
        };
        self.device.vtep = config.interfaces.iter().find(is_tunnel).map(|(name, block)| Vtep {
            name: name.name,
            vlans: overlay_vlans,
            classifier: self.classifier(block.policies[Attachment::QosInput].optional(self.whole(block))),
        });
        for (name, profile) in &config.profiles {
            self.report_cycle(*name, profile);
        }
    }

    /// Where a block's absent lines are known to be absent, if they are.
    fn whole(&self, block: &Block) -> Option<Origin> {
        (self.config.complete || block.complete).then_some(block.at)
    }

    fn routes_into_overlay(&self, block: &Block) -> bool {
        block.vrf.is_some_and(|vrf| self.config.overlay_vrfs.contains(&vrf))
    }

    fn profile_chain(&self, block: &Block) -> impl Iterator<Item = (Text, Option<&'a Block>)> + use<'a> {
        let profiles = &self.config.profiles;
        let look_up = move |(name, _): (Text, Origin)| (name, profiles.get(&name));
        std::iter::successors(block.profile.map(look_up), move |(_, profile)| (*profile)?.profile.map(look_up))
            .take(DEEPEST_PROFILE + 1)
    }

    fn report_cycle(&mut self, name: Text, profile: &Block) {
        let cycle: Vec<_> = self.profile_chain(profile).collect();
        let is_first_in_cycle = cycle.iter().any(|(own, _)| *own == name) && cycle.iter().all(|(own, _)| name <= *own);
        let mut lines = cycle
            .iter()
            .take(4)
            .filter_map(|(_, profile)| (*profile)?.profile)
            .map(|(_, at)| at.says("part of the cycle"));
        if let Some(first) = lines.next().filter(|_| is_first_in_cycle) {
            let message = text!("Port-profile {name} inherits from itself, which the switch refuses.");
            self.device
                .notices
                .push(Notice::new(Rule::InvalidSetting, Scope::Device, name, message, first).citing(lines));
        }
    }

    fn with_profiles(&self, block: &'a Block) -> Cow<'a, Block> {
        let mut resolved = Cow::Borrowed(block);
        let is_cyclic = self.profile_chain(block).count() > DEEPEST_PROFILE;
        // A profile passes on its own lines and its parents' only if it is the enabled one.
        let is_enabled = self
            .profile_chain(block)
            .next()
            .is_some_and(|(_, profile)| profile.is_none_or(|profile| profile.is_enabled_profile));
        for (_, profile) in self.profile_chain(block) {
            match profile {
                Some(profile) if is_enabled && !is_cyclic => resolved.to_mut().inherit(profile),
                Some(_) if !is_cyclic && self.config.complete => break,
                _ => {
                    resolved.to_mut().inherit(&spoilt(self.config.complete || is_cyclic));
                    break;
                }
            }
        }
        resolved
    }

    /// A member's settings are its port-channel's, where the channel has them.
    fn with_channel(&mut self, member: Text, own: &Block, channel_name: Text, channel: &Block) -> Block {
        let mut merged = channel.clone();
        merged.inherit(own);
        if self.whole(channel).is_some() {
            merged.policies = channel.policies.clone();
        }
        merged.complete = channel.complete && own.complete;
        merged.pfc_status = own.pfc_status;
        merged.lldp_off = own.lldp_off;
        merged.shutdown = if own.shutdown.set().is_some() { own.shutdown } else { channel.shutdown };
        merged.has_lines = true;
        fn conflict<T: Clone + PartialEq>(own: &Slot<T>, channel: &Slot<T>) -> Option<(Origin, Origin)> {
            own.set()
                .zip(channel.set())
                .filter(|(own, channel)| own.0 != channel.0)
                .map(|(own, channel)| (own.1, channel.1))
        }
        let policy = conflict(&own.policies[Attachment::QosInput], &channel.policies[Attachment::QosInput]);
        let conflicts = [
            (Topic::Pfc, conflict(&own.pfc, &channel.pfc)),
            (Topic::Mtu, conflict(&own.mtu, &channel.mtu)),
            (Topic::Classification, policy),
        ];
        for (topic, (own_at, channel_at)) in conflicts.into_iter().filter_map(|(topic, found)| Some((topic, found?))) {
            let message = text!(
                "A member's setting contradicts that of {channel_name}. The switch uses the port-channel's, or suspends the member."
            );
            let notice =
                Notice::new(Rule::PeerDrift, Scope::RocePort(member), channel_name, message, own_at.says("the member"));
            self.device.notices.push(notice.citing([channel_at.says("the port-channel")]));
            if topic != Topic::Classification {
                let message =
                    text!("a member of {channel_name} contradicts it, and the port-channel's setting is assumed");
                self.device.assumptions.push(Assumption {
                    topic,
                    message,
                    collect: "show port-channel summary".into(),
                });
            }
        }
        merged
    }

    fn port(&mut self, name: InterfaceName, block: &'a Block) -> Port {
        let own = self.with_profiles(block);
        let channel =
            own.channel.map(|name| (name, self.config.interface(name).map(|channel| self.with_profiles(channel))));
        let settings = match &channel {
            Some((channel_name, Some(channel))) => {
                Cow::Owned(self.with_channel(name.name, &own, *channel_name, channel))
            }
            Some((_, None)) if !self.config.complete => Cow::Owned(Block { complete: false, ..own.into_owned() }),
            _ => own,
        };
        let whole = self.whole(&settings);
        let mode = self.mode(&settings, whole);
        let own_policy = settings.policies[Attachment::QosInput].optional(whole);
        let mut port = Port {
            name: name.name,
            at: block.at,
            down: settings.shutdown.set().is_some() || settings.is_monitor || !settings.has_lines && whole.is_some(),
            role: if settings.is_peer_link { PortRole::PeerLink } else { PortRole::Data },
            bundle: channel.as_ref().map(|(name, _)| Holder { name: *name, at: settings.at }),
            addresses: settings.addresses.clone(),
            description: block.description,
            routes_into_overlay: self.routes_into_overlay(&settings),
            mtu: self.mtu(&settings, &mode, whole),
            pfc: self.pfc(&settings, whole),
            negotiates: self.negotiates(&settings),
            link_pause: link_pause(&settings, whole),
            watchdog: self.watchdog(&settings, whole),
            classifier: self.classifier(own_policy),
            untagged_pcp: settings.untagged_cos,
            classes: self.classes.clone(),
            queues: self.queues(&settings),
            mode,
            ..Port::default()
        };
        if port.lacks_classifier() {
            self.inherit_classifier(&mut port, block);
        }
        self.add_subinterfaces(&mut port, whole);
        port
    }

    fn mode(&self, block: &Block, whole: Option<Origin>) -> Fact<Mode> {
        let has_vlans =
            !block.access_vlan.is_default() || !block.trunk.is_default() || !block.allowed_vlans.is_default();
        let is_switchport = block.switchport.or_default(
            has_vlans || self.config.default_switchport || self.config.legacy,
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
            block.trunk.or_default(false, whole).or(implied).and_then(|is_trunk, trunk_at| {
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
        if block.is_peer_link {
            return Fact::Known(PEER_LINK_MTU, block.at.by_default());
        }
        if !self.config.legacy
            || mode.is(Mode::Routed)
            || !block.mtu.is_default() && block.mtu.value() != Some(Mtu::STANDARD)
        {
            return block.mtu.or_default(Mtu::STANDARD, whole);
        }
        match self.network_qos {
            InForce::Policy(_, policy) => {
                let largest = policy.classes.iter().filter_map(|class| class.mtu.set()).max();
                Fact::from(largest).or(self.config.top().map(|_| (Mtu::STANDARD, policy.at.by_default())).into())
            }
            InForce::Builtin(at) => Fact::Known(Mtu::STANDARD, at),
            InForce::Unknown => Fact::Unknown,
            InForce::Poisoned => Fact::Poisoned,
        }
    }

    fn pfc(&self, block: &Block, whole: Option<Origin>) -> Fact<Pfc> {
        if let Some(at) = self.config.pfc_override {
            return Fact::Known(Pfc::Off, at);
        }
        let configured = block.pfc.or_default(Pfc::Auto, whole);
        let Some(status) = block.pfc_status.filter(|_| !configured.is(Pfc::Off) && !configured.is_poisoned()) else {
            return configured;
        };
        let paused = self
            .classes
            .iter()
            .filter_map(|class| class.pauses.get())
            .fold(PrioritySet::EMPTY, |all, pauses| all | pauses);
        let runs_on_other_priorities =
            !paused.is_empty() && status.priorities.is_some_and(|running| (running & paused).is_empty());
        match status.running && !runs_on_other_priorities {
            true if configured.is(Pfc::On) => configured,
            true => Fact::Known(Pfc::On, status.at),
            // A port forced on reports off only while it has no link or no class to pause.
            false if !status.running && status.mode == Pfc::On && paused.is_empty() => {
                configured.or(Fact::Known(Pfc::On, status.at))
            }
            false => Fact::Known(Pfc::Off, status.at),
        }
    }

    fn negotiates(&self, block: &Block) -> Fact<bool> {
        match block.lldp_off.into_iter().flatten().chain(self.config.dcbx_off).next() {
            Some(at) => Fact::Known(false, at),
            None => self.config.lldp.or_default(false, self.config.top()),
        }
    }

    fn watchdog(&self, block: &Block, whole: Option<Origin>) -> Fact<Watchdog> {
        if let Some(at) = self.config.watchdog_forced {
            return Fact::Known(Watchdog::On, at);
        }
        self.config.watchdog.or_default(false, self.config.top()).and_then(|global, global_at| {
            block.watchdog.or_default(false, whole).and_then(|own, own_at| match (global, own) {
                (true, true) => Fact::Known(Watchdog::On, own_at),
                (true, false) => Fact::Known(Watchdog::Partial, own_at),
                (false, true) => Fact::Known(Watchdog::Partial, global_at),
                (false, false) => Fact::Known(Watchdog::Off, global_at),
            })
        })
    }

    fn classifier(&self, attached: Fact<Option<Text>>) -> Fact<Option<Arc<Classifier>>> {
        attached.and_then(|name, at| match (name, self.config.in_force(MapKind::Qos, attached)) {
            (None, _) | (_, InForce::Builtin(_)) => Fact::Known(None, at),
            (_, InForce::Policy(name, _)) => {
                Fact::Known(self.device.classifiers.iter().find(|found| found.name == name).cloned(), at)
            }
            (_, InForce::Unknown) => Fact::Unknown,
            (_, InForce::Poisoned) => Fact::Poisoned,
        })
    }

    /// A VLAN's policy, else the whole switch's, covers a port that has none.
    fn inherit_classifier(&self, port: &mut Port, block: &Block) {
        let config = self.config;
        let system = config.system_policies[Attachment::QosInput];
        if !system.is_default() {
            port.classifier = self.classifier(system.optional(None));
        }
        for (vlans, vlan_block) in
            config.vlan_blocks.iter().filter(|(_, block)| !block.policies[Attachment::QosInput].is_default())
        {
            let classifier = self.classifier(vlan_block.policies[Attachment::QosInput].optional(None));
            match port.mode.value() {
                Some(Mode::Access(vlan)) if vlans.contains(*vlan) => port.classifier = classifier,
                Some(Mode::Trunk { allowed, .. }) => {
                    port.vlan_overrides.extend(vlans.iter().filter(|vlan| allowed.contains(*vlan)).map(|vlan| {
                        VlanOverride {
                            vlan,
                            subinterface: None,
                            mtu: port.mtu,
                            classifier: classifier.clone(),
                            addresses: Vec::new(),
                        }
                    }))
                }
                _ => {}
            }
        }
        port.inherits_classifier = !port.lacks_classifier();
        // The line to fix is the profile's, when a disabled profile holds the policy.
        let disabled = self
            .profile_chain(block)
            .next()
            .and_then(|(_, profile)| profile)
            .filter(|profile| !profile.is_enabled_profile);
        if let Some(profile) =
            disabled.filter(|profile| port.lacks_classifier() && profile.policies[Attachment::QosInput].set().is_some())
        {
            port.dormant_profile = block.profile.map(|(name, _)| Holder { name, at: profile.at });
        }
    }

    fn add_subinterfaces(&self, port: &mut Port, whole: Option<Origin>) {
        for (name, block) in self.subinterfaces.get(&port.configured_as()).into_iter().flatten() {
            let Some(vlan) = block.encapsulation else { continue };
            let own = self.classifier(block.policies[Attachment::QosInput].optional(whole.and(self.whole(block))));
            // No source says whether a parent's policy covers its subinterfaces.
            let classifier =
                if matches!(own, Fact::Known(None, _)) && !port.lacks_classifier() { Fact::Unknown } else { own };
            let mtu = block.mtu.or_default(Mtu::STANDARD, self.whole(block));
            let mtu =
                if mtu.get().zip(port.mtu.get()).is_some_and(|(own, parent)| parent < own) { port.mtu } else { mtu };
            let subinterface = Some(Holder { name: *name, at: block.at });
            port.vlan_overrides.push(VlanOverride {
                vlan,
                subinterface,
                mtu,
                classifier,
                addresses: block.addresses.clone(),
            });
            port.down &= whole.is_none_or(|_| self.config.interface(port.name).is_none_or(|parent| parent.has_lines));
        }
    }

    fn queues(&mut self, block: &Block) -> Arc<[Queue]> {
        let attached = block.policies[Attachment::QueuingOutput];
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

/// Stands for a profile whose lines cannot be known.
fn spoilt(has_finding: bool) -> Block {
    fn slot<T>(has_finding: bool) -> Slot<T> {
        if has_finding { Slot::Invalid } else { Slot::Unread }
    }
    let mut block = Block {
        mtu: slot(has_finding),
        pfc: slot(has_finding),
        watchdog: slot(has_finding),
        switchport: slot(has_finding),
        ..Block::default()
    };
    block.policies[Attachment::QosInput] = slot(has_finding);
    block
}

fn link_pause(block: &Block, whole: Option<Origin>) -> Fact<LinkPause> {
    match [block.pause_receive, block.pause_send].map(|slot| slot.or_default(false, whole)) {
        [Fact::Known(receive, receive_at), Fact::Known(send, send_at)] => {
            Fact::Known(LinkPause::new(receive, send), if send && !receive { send_at } else { receive_at })
        }
        [Fact::Known(true, at), _] | [_, Fact::Known(true, at)] => Fact::Known(LinkPause::OneWay, at),
        [Fact::Poisoned, _] | [_, Fact::Poisoned] => Fact::Poisoned,
        _ => Fact::Unknown,
    }
}
