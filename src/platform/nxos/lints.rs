//! NX-OS's own findings: names that nothing defines, and combinations that the switch would refuse.

use super::config::{Attachment, Block, Config, Policies, PolicyClass, PolicyMap};
use super::policies::InForce;
use super::{builtin, undo};
use crate::base::Order;
use crate::base::rule::{Rule, Severity};
use crate::model::*;
use crate::platform::modal::diagnostics::References;
use crate::platform::modal::fix::{block, interface};
use crate::platform::modal::{Criterion, MapKind, Slot};

const MOST_NO_DROP_CLASSES: usize = 3;
const REFERENCES: References =
    References { scope: Scope::Device, consequence: "the switch refuses this line and it has no effect" };

/// Types a line into the block that is being checked.
type Retype<'a> = &'a dyn Fn(String) -> Option<Vec<Edit>>;

pub fn validate(config: &Config, diagnostics: &mut Vec<Diagnostic>) {
    let mut validator = Validator { config, diagnostics, last_defined: None };
    validator.attachments(&config.own.system_policies, REFERENCES, &|line| Some(block(&["system qos".into()], [line])));
    for (name, lines) in &config.interfaces {
        let scope = if lines.channel.is_none() { Scope::Port(name.name) } else { Scope::Device };
        validator.block(lines, References { scope, ..REFERENCES }, &|line| interface(name.name, &[&line]));
    }
    for (name, lines) in &config.profiles {
        validator.block(lines, REFERENCES, &|line| Some(block(&[format!("port-profile {}", safe(*name)?)], [line])));
    }
    for (vlans, lines) in &config.own.vlan_blocks {
        validator.block(lines, REFERENCES, &|line| Some(block(&[format!("vlan configuration {vlans}")], [line])));
    }
    for ((kind, name), policy) in config.policy_maps.iter().filter(|((_, name), _)| !builtin::is_policy(name)) {
        for class in &policy.classes {
            validator.class(*kind, *name, class);
        }
        validator.shares(*name, policy);
    }
    for ((_, name), map) in config.class_maps.iter().filter(|((kind, _), _)| *kind == MapKind::Qos && config.complete) {
        for (criterion, at) in &map.criteria {
            let Criterion::Acl(list) = *criterion else { continue };
            let fix = |meant| {
                let lines =
                    [format!("match access-group name {meant}"), format!("no match access-group name {}", safe(list)?)];
                Some(block(&[format!("class-map type qos {}", safe(*name)?)], lines))
            };
            diagnostics.extend(REFERENCES.check(
                "Access list",
                Some((list, *at)),
                config.access_lists.keys().map(|(name, _)| *name),
                fix,
            ));
        }
    }
}

struct Validator<'a> {
    config: &'a Config,
    diagnostics: &'a mut Vec<Diagnostic>,
    /// Port after port names the same policy.
    last_defined: Option<(MapKind, Text)>,
}

impl Validator<'_> {
    fn refused(&mut self, cause: Text, reason: &str, culprit: Location, others: impl IntoIterator<Item = Location>) {
        let message = text!("The switch refuses this, so the setting never takes effect: {reason}.");
        self.diagnostics
            .push(Diagnostic::new(Rule::InvalidSetting, Scope::Device, cause, message, culprit).citing(others));
    }

    fn attachments(&mut self, policies: &Policies, references: References, retype: Retype<'_>) {
        for attachment in Attachment::ALL.into_iter().filter(|_| self.config.own.maps_complete) {
            let (kind, Some(used @ (name, _))) = (attachment.kind(), policies[attachment].set()) else { continue };
            if self.last_defined == Some((kind, name)) || self.config.policy(kind, name).is_some() {
                self.last_defined = Some((kind, name));
            } else if !builtin::may_be_policy(&name) {
                let (what, defined) = (format!("The {} policy", kind.keyword()), self.config.policies(kind));
                let fix = |meant| retype(attachment.command(meant));
                self.diagnostics.extend(references.check(&what, Some(used), defined.map(|(name, _)| name), fix));
            }
        }
    }

    fn block(&mut self, block: &Block, references: References, retype: Retype<'_>) {
        self.attachments(&block.own.policies, references, retype);
        if let Some((name, at)) = block.own.policies[Attachment::NetworkQos].set() {
            let reason = "a network-qos policy attaches under `system qos` only";
            self.refused(name, reason, at.says("not possible on a port"), []);
        }
        let (used, defined) =
            (block.profile.set().filter(|_| self.config.complete), self.config.profiles.keys().copied());
        let fix = |meant| retype(format!("inherit port-profile {meant}"));
        self.diagnostics.extend(references.check("Port-profile", used, defined, fix));
        if block.switchport.value() == Some(true) {
            self.within_jumbo_mtu(block.mtu.set());
        }
    }

    fn within_jumbo_mtu(&mut self, mtu: Option<(Mtu, Origin)>) {
        if let (Some((mtu, at)), Some((ceiling, ceiling_at))) = (mtu, self.config.own.jumbo_mtu.set())
            && mtu > ceiling
        {
            let reason = format!("MTU {mtu} is above `system jumbomtu {ceiling}`");
            self.refused("system jumbomtu".into(), &reason, ceiling_at.says("the ceiling"), [at.says("above it")]);
        }
    }

    fn class(&mut self, kind: MapKind, policy: Text, class: &PolicyClass) {
        self.within_jumbo_mtu(class.own.mtu.set());
        let name = class.name;
        if name.is_empty() || builtin::is_class(kind, &name) || self.config.class_maps.contains_key(&(kind, name)) {
            return;
        }
        if builtin::is_invented_class(kind, &name) {
            let reason = format!(
                "{name} is not a built-in class (four-queue names stop at 3, and eight-queue names contain `8q`)"
            );
            self.refused(name, &reason, class.at.says("no such class"), []);
        } else if self.config.own.maps_complete {
            let header = safe(policy).map(|policy| format!("policy-map type {} {policy}", kind.keyword()));
            let fix = |meant| undo::maps(self.config).rename(header.as_ref()?, name, meant);
            let what = format!("The {} class", kind.keyword());
            self.diagnostics.extend(REFERENCES.check(
                &what,
                Some((name, class.at)),
                self.config.class_names(kind),
                fix,
            ));
        }
    }

    fn shares(&mut self, name: Text, policy: &PolicyMap) {
        for of_remaining in [false, true] {
            let shares = policy.classes.iter().filter_map(|class| class.own.share.set());
            let mut shares: Vec<_> =
                shares.filter(|((percent, kind), _)| *kind == of_remaining && *percent > 0).collect();
            shares.order_by_key(|((percent, _), _)| std::cmp::Reverse(*percent));
            let total: u32 = shares.iter().map(|((percent, _), _)| u32::from(*percent)).sum();
            let mut cited = shares.iter().map(|((percent, _), at)| at.says(text!("{percent}%")));
            if let Some(largest) = cited.next().filter(|_| total > 100) {
                self.refused(name, &format!("the bandwidth shares of {name} total {total}%"), largest, cited);
            }
        }
    }
}

/// Limits that only some models are known to apply, so they only warn.
pub fn model_limits(
    config: &Config,
    network_qos: InForce<'_>,
    queuing: InForce<'_>,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let InForce::Policy(name, policy) = network_qos else { return };
    let mut warn = |message: Text, culprit: Location, other: Option<Location>| {
        let diagnostic = Diagnostic::new(Rule::InvalidSetting, Scope::RocePorts, name, message, culprit);
        diagnostics.push(diagnostic.citing(other).with_severity(Severity::Warning));
    };
    let no_drop = policy.classes.iter().filter(|class| class.own.pause.set().is_some()).count();
    if no_drop > MOST_NO_DROP_CLASSES {
        let message = text!(
            "{name} has {no_drop} no-drop classes. Cloud Scale switches take at most {MOST_NO_DROP_CLASSES}, and may refuse the policy."
        );
        warn(message, policy.at.says("too many no-drop classes"), None);
    }
    let default_group = config.class_for(MapKind::NetworkQos, policy, ClassId::ZERO).get().flatten();
    if let Some((_, at)) = default_group.and_then(|class| class.own.pause.set()).filter(|_| !config.own.legacy) {
        let message = "NX-OS has an error for a pause on qos-group 0, so the switch may refuse this line. RoCE needs a group of its own.";
        warn(message.into(), at.says("pauses qos-group 0"), None);
    }
    if let InForce::Policy(_, queuing) = queuing {
        let detectors = |is_afd: bool| {
            queuing
                .classes
                .iter()
                .filter_map(|class| class.own.detect.set())
                .find(|(detect, _)| detect.is_afd == is_afd)
        };
        if let Some(((_, afd), (_, wred))) = detectors(true).zip(detectors(false)) {
            let message = "One queuing policy uses both AFD and WRED, which the switch may refuse.";
            warn(message.into(), afd.says("AFD"), Some(wred.says("WRED")));
        }
    }
    let input = config.own.system_policies[Attachment::QueuingInput].value();
    let input = input.and_then(|name| config.policy(MapKind::Queuing, name));
    let classes = input.into_iter().chain([policy]).flat_map(|policy| &policy.classes);
    for (_, at) in classes.filter_map(|class| class.own.pause.set()).filter(|(pause, _)| pause.lacks_headroom) {
        let message = "The sizes must fall from buffer-size to pause-threshold to resume-threshold. These leave no room for what is in flight after a pause, and the switch may refuse them.";
        warn(message.into(), at.says("out of order"), None);
    }
    let family = |policy: &PolicyMap| {
        policy.classes.iter().find_map(|class| Some((builtin::is_eight_queue(&class.name)?, class.at)))
    };
    let label = |eight: bool| if eight { "eight queues" } else { "four queues" };
    if let InForce::Policy(_, queuing) = queuing
        && let Some(((eight, at), (other, other_at))) = family(policy).zip(family(queuing))
        && eight != other
    {
        let message =
            "The network-qos and queuing policies mix four-queue and eight-queue classes, which the switch may refuse.";
        warn(message.into(), other_at.says(label(other)), Some(at.says(label(eight))));
    }
}

/// What is odd about the `pause` line of a lossless class.
pub fn pause(written: &PolicyClass, class: &Class, group: ClassId, diagnostics: &mut Vec<Diagnostic>) {
    let Some((pause, at)) = written.own.pause.set() else { return };
    let cause = text!("{}/{}", class.handle.policy, class.handle.entry);
    if pause.receive_only {
        let message =
            "This class obeys pause frames but is set never to send them, so RoCE is dropped when its buffer fills.";
        let diagnostic =
            Diagnostic::new(Rule::ClassNotLossless, Scope::Class(group), cause, message, at.says("receive only"));
        diagnostics.push(diagnostic.with_severity(Severity::Warning));
    }
    // A pause on group 0 has a finding of its own.
    let differs = |priorities: &PrioritySet| priorities.0 >> group.get() & 1 == 0 && group != ClassId::ZERO;
    if let Some(priorities) = pause.priorities.filter(differs) {
        let message = text!(
            "qos-group {group} pauses priority {priorities}. That works, but anything else put in the group is paused as priority {priorities} too."
        );
        let culprit = at.says(text!("pauses priority {priorities}"));
        let diagnostic = Diagnostic::new(Rule::GroupPriorityDiffer, Scope::Class(group), cause, message, culprit);
        diagnostics.push(diagnostic.citing([written.at.says(text!("qos-group {group}"))]));
    }
}

/// `in_force` shows what is attached in its place, and `spare` is the policy to attach, if only one will do.
pub fn unattached(name: Text, policy: &PolicyMap, in_force: Location, spare: Option<Text>) -> Diagnostic {
    let message = text!(
        "Network-qos policy {name} is not attached under `system qos`, so no class is lossless and RoCE is dropped under load."
    );
    let fix = spare.and_then(safe).map(|name| block(&["system qos".into()], [Attachment::NetworkQos.command(name)]));
    Diagnostic::new(Rule::PolicyUnattached, Scope::RocePorts, name, message, in_force)
        .citing([policy.at.says("has the pause, and is not attached")])
        .fixed_by(fix.map(|edits| Remedy::Edits(edits.into())))
}

pub fn profile_cycles(config: &Config, diagnostics: &mut Vec<Diagnostic>) {
    for (name, profile) in &config.profiles {
        let cycle: Vec<_> = config.profile_chain(profile).collect();
        let is_first_in_cycle = cycle.iter().map(|(own, _)| own).min() == Some(name);
        let lines = cycle.iter().take(4).filter_map(|(_, profile)| (*profile)?.profile.set());
        let mut lines = lines.map(|(_, at)| at.says("part of the cycle"));
        if let Some(first) = lines.next().filter(|_| is_first_in_cycle) {
            let message = text!("Port-profile {name} inherits from itself, which the switch refuses.");
            diagnostics.push(Diagnostic::new(Rule::InvalidSetting, Scope::Device, *name, message, first).citing(lines));
        }
    }
}

pub fn member_conflicts(name: Text, member: &Block, channel_name: Text, channel: &Block, device: &mut Device) {
    fn conflict<T: Clone + PartialEq>(member: &Slot<T>, channel: &Slot<T>) -> Option<(Origin, Origin)> {
        let ((own, own_at), (other, other_at)) = member.set().zip(channel.set())?;
        (own != other).then_some((own_at, other_at))
    }
    let policy = conflict(&member.own.policies[Attachment::QosInput], &channel.own.policies[Attachment::QosInput]);
    let conflicts = [
        (Topic::Pfc, conflict(&member.own.pfc, &channel.own.pfc)),
        (Topic::Mtu, conflict(&member.mtu, &channel.mtu)),
        (Topic::Classification, policy),
    ];
    for (topic, (own_at, channel_at)) in conflicts.into_iter().filter_map(|(topic, found)| Some((topic, found?))) {
        let message = text!(
            "A member's setting contradicts that of {channel_name}. The switch uses the port-channel's, or suspends the member."
        );
        let diagnostic =
            Diagnostic::new(Rule::PeerDrift, Scope::RocePort(name), channel_name, message, own_at.says("the member"));
        device.diagnostics.push(diagnostic.citing([channel_at.says("the port-channel")]));
        if topic != Topic::Classification {
            let message = text!("a member of {channel_name} contradicts it, and the port-channel's setting is assumed");
            device.assume(topic, message, "show port-channel summary");
        }
    }
}
