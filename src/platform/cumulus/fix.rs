//! Words a remedy as `nv` commands, in spellings that every 5.x release with the setting accepts.

use std::fmt::Display;

use rustc_hash::FxHashMap;

use super::preset::ROCE_PRIORITY;
use super::profiles::GLOBAL;
use super::undo::Written;
use crate::base::Order;
use crate::model::*;
use crate::syntax::tree::Verb;

/// What a fix has to name and the model does not hold.
#[derive(Debug, Default)]
pub struct FixNames {
    pub ports: FxHashMap<Text, PortFixNames>,
    /// No line sets up the global PFC profile, so the macro decides.
    pub pfc_is_by_macro: bool,
    /// A line turns the macro off, in one release's spelling or another's.
    pub macro_is_off: bool,
    pub written: Written,
}

#[derive(Clone, Copy, Debug)]
pub struct PortFixNames {
    pub bridge: Option<Text>,
    pub remark_profile: Text,
    pub has_link_pause_profile: bool,
}

pub fn set(setting: impl Display) -> Edit {
    Edit::new(format!("nv set {setting}"))
}

pub fn unset(setting: impl Display) -> Edit {
    Edit::new(format!("nv unset {setting}"))
}

/// The verb is the edit's context, since the names of the interfaces are printed between it and the setting.
pub fn on_interface(verb: Verb, name: Text, setting: impl Into<String>) -> Option<Edit> {
    let verb = if verb == Verb::Set { "nv set" } else { "nv unset" };
    Some(Edit { context: vec![verb.to_owned()], ..Edit::on(safe(name)?, setting) })
}

pub fn lossless_mode() -> Edit {
    set("qos roce mode lossless")
}

/// `None` where there is no single right fix, or a name is not safe to paste.
pub fn edits(device: &Device, port: Option<&Port>, remedy: &Remedy) -> Option<Vec<Edit>> {
    let set_mtu = |name: Text, mtu: &Mtu| on_interface(Verb::Set, name, format!("link mtu {mtu}"));
    if let Remedy::SetGatewayMtu { gateway, mtu } = remedy {
        return Some(vec![set_mtu(*gateway, mtu)?]);
    }
    let (port, names) = (port?, device.own_record::<FixNames>()?);
    let own = names.ports.get(&port.name)?;
    match remedy {
        Remedy::SetMtu(mtu) => {
            let interfaces = [port.configured_as()].into_iter().chain(port.interface.subinterface.map(|sub| sub.name));
            interfaces.map(|name| set_mtu(name, mtu)).collect()
        }
        Remedy::EnablePfc(priority) => enable_pfc(names, port, port.paused_priorities().get()?.first().or(*priority)?),
        Remedy::ReplaceLinkPause(priority) => replace_link_pause(device, names, port, *priority),
        Remedy::PausePriority { class, priority } => move_class(names, port, *class, *priority),
        Remedy::MapDscp { dscp, class } => map_dscps(port, DscpSet::of(*dscp), *class),
        Remedy::MapPcp { pcp, class } => {
            // Where DSCP is trusted at all, it decides for every IP packet.
            let classifier =
                port.classifier().filter(|found| found.entries.iter().all(|entry| entry.takes.tests_pcp()))?;
            let map = set(format!("qos mapping {} pcp {pcp} switch-priority {class}", safe(classifier.name)?));
            (!classifier.entries.is_empty()).then(|| vec![map])
        }
        Remedy::MoveEntry { entry, class } => {
            let field = if entry.as_str() == "port-default-sp" { "" } else { " switch-priority" };
            Some(vec![set(format!("qos mapping {} {entry}{field} {class}", safe(port.classifier()?.name)?))])
        }
        Remedy::EnableEcn(class) => {
            let queue = port.queue(*class)?;
            let profile = safe(queue.handle.policy)?;
            Some(vec![set(format!("qos congestion-control {profile} traffic-class {} ecn enable", queue.number))])
        }
        Remedy::EnableWatchdog => Some(vec![on_interface(Verb::Set, port.name, "qos pfc-watchdog state enable")?]),
        Remedy::AllowVlan(vlan) => allow_vlan(&names.written, port, safe(own.bridge?)?, *vlan),
        Remedy::RemoveRewrite { entry } => stop_rewriting(port, safe(own.remark_profile)?, *entry),
        _ => None,
    }
}

pub fn map_queue(priority: impl Display, queue: u8) -> Edit {
    set(format!("qos egress-queue-mapping {GLOBAL} switch-priority {priority} traffic-class {queue}"))
}

pub fn share_memory(pool: &str) -> Edit {
    set(format!("qos traffic-pool {pool} memory-percent 50"))
}

fn pfc_profile(port: &Port) -> Option<&'static str> {
    Some(port.class(ClassId::ZERO)?.handle.policy.as_str())
}

fn enable_pfc(names: &FixNames, port: &Port, priority: Priority) -> Option<Vec<Edit>> {
    let profile = pfc_profile(port)?;
    if profile == GLOBAL && names.pfc_is_by_macro {
        let reset = names.macro_is_off.then(|| unset("qos roce"));
        let is_on = port.pfc.is(Pfc::On);
        let moved =
            (priority.get() != ROCE_PRIORITY).then(|| set(format!("qos pfc {GLOBAL} switch-priority {priority}")));
        return Some(reset.into_iter().chain((!is_on).then(lossless_mode)).chain(moved).collect());
    }
    let profile = safe(profile.into())?;
    let mut settings = Vec::new();
    settings.extend((!port.is_lossless(priority.into())).then(|| format!("switch-priority {priority}")));
    settings.extend(port.paused_priorities().is(PrioritySet::EMPTY).then(|| "tx enable".to_owned()));
    settings.extend(port.obeyed_priorities().is(PrioritySet::EMPTY).then(|| "rx enable".to_owned()));
    Some(settings.iter().map(|setting| set(format!("qos pfc {profile} {setting}"))).collect())
}

fn replace_link_pause(device: &Device, names: &FixNames, port: &Port, priority: Option<Priority>) -> Option<Vec<Edit>> {
    let mut edits = Vec::new();
    if names.ports.get(&port.name)?.has_link_pause_profile {
        for name in [port.name].into_iter().chain(port.bundle.map(|bond| bond.name)) {
            edits.push(on_interface(Verb::Unset, name, "qos link-pause")?);
        }
    } else {
        edits.push(unset(format!("qos link-pause {GLOBAL}")));
    }
    if !device.ports.iter().any(|other| other.pfc.is(Pfc::On) && pfc_profile(other) == pfc_profile(port)) {
        edits.extend(enable_pfc(names, port, priority?)?);
    }
    Some(edits)
}

fn trust_dscp(classifier: &Classifier) -> Option<Edit> {
    Some(set(format!("qos mapping {} trust both", safe(classifier.name)?)))
}

fn map_dscps(port: &Port, dscps: DscpSet, class: ClassId) -> Option<Vec<Edit>> {
    let classifier = port.classifier()?;
    let profile = safe(classifier.name)?;
    let trusts_dscp = classifier.entries.iter().any(|entry| !entry.takes.tests_pcp());
    let map = set(format!("qos mapping {profile} dscp {dscps} switch-priority {class}"));
    Some(if trusts_dscp { vec![map] } else { vec![trust_dscp(classifier)?, map] })
}

/// A switch priority can pause only its own number, so the traffic moves to the one that is wanted.
fn move_class(names: &FixNames, port: &Port, class: ClassId, priority: Priority) -> Option<Vec<Edit>> {
    let (wanted, classifier) = (ClassId::from(priority), port.classifier()?);
    let entries = || classifier.entries.iter().filter(|entry| entry.class.is(class));
    let mut edits = Vec::new();
    let profile = safe(pfc_profile(port)?.into())?;
    if class != wanted && port.is_lossless(class) && !(profile.as_str() == GLOBAL && names.pfc_is_by_macro) {
        edits.push(unset(format!("qos pfc {profile} switch-priority {class}")));
    }
    edits.extend(enable_pfc(names, port, priority)?);
    // Where the macro or a default picked the class, the lossless macro's own map takes over.
    let is_preset = |at: Origin| !at.is_written() || port.pfc.origin() == Some(at);
    let is_mapped_by_macro = edits.contains(&lossless_mode()) && priority.get() == ROCE_PRIORITY;
    if is_mapped_by_macro && entries().all(|entry| is_preset(entry.at)) && is_preset(classifier.at) {
        return Some(edits);
    }
    if class == ClassId::ZERO {
        // Nothing tells RoCE from other traffic, so only its usual DSCP can be provided for.
        let is_by_pcp = entries().all(|entry| entry.takes.tests_pcp()) && priority.get() == ROCE_PRIORITY;
        edits.push(trust_dscp(classifier)?);
        return is_by_pcp.then_some(edits);
    }
    if class != wanted {
        let by_dscp = entries().filter(|entry| !entry.takes.tests_pcp());
        // Where a line picks out single values, those are RoCE's.
        let dscps = by_dscp.map(|entry| entry.takes.dscps).min_by_key(|dscps| dscps.iter().count())?;
        edits.extend(map_dscps(port, dscps, wanted)?);
        let (old, new) = (port.queue(class)?, port.queue(wanted)?);
        if old.number != new.number && old.number != 0 && old.marks() {
            edits.extend([map_queue(priority, old.number), map_queue(class, new.number)]);
        }
    }
    Some(edits)
}

/// Rewriting is on for all priorities or none, so it is turned off only where it serves no other.
fn stop_rewriting(port: &Port, profile: Text, entry: Text) -> Option<Vec<Edit>> {
    let entries = &port.classifier()?.entries;
    let class = entries.iter().find(|found| found.name == entry)?.class.get()?;
    let serves_no_other = entries.iter().all(|other| other.effects.is_none() || other.class.is(class));
    serves_no_other.then(|| vec![unset(format!("qos remark {profile} rewrite"))])
}

/// A port that lists no VLANs of its own carries all of its bridge's.
fn allow_vlan(written: &Written, port: &Port, bridge: Text, vlan: VlanId) -> Option<Vec<Edit>> {
    let Mode::Trunk { .. } = port.interface.mode.value()? else { return None };
    let own = on_interface(Verb::Set, port.configured_as(), format!("bridge domain {bridge} vlan {vlan}"))?;
    let on_bridge = set(format!("bridge domain {bridge} vlan {vlan}"));
    Some(if written.lists_vlans(port.configured_as(), bridge) { vec![on_bridge, own] } else { vec![on_bridge] })
}

/// Ports that get the same setting share one command, and the list ends by applying them.
pub fn print(batches: &[Batch<'_>]) -> Vec<String> {
    let mut lines = Vec::new();
    for batch in batches {
        let mut names: Vec<&str> = batch.interfaces.iter().map(|name| name.as_str()).collect();
        names.order_by(|left, right| natural_order(left, right));
        lines.extend(batch.edits.iter().map(|edit| match &edit.context[..] {
            [verb] => format!("{verb} interface {} {}", as_ranges(&names), edit.command),
            _ => edit.command.clone(),
        }));
    }
    lines.extend((!batches.is_empty()).then(|| "nv config apply".to_owned()));
    lines
}

/// Takes names in order: `swp1`, `swp2` and `swp3s0` give `swp1-2,swp3s0`.
fn as_ranges(names: &[&str]) -> String {
    fn numbered(name: &str) -> Option<(&str, u32)> {
        let (prefix, digits) = name.split_at(name.trim_end_matches(|last: char| last.is_ascii_digit()).len());
        Some((prefix, digits.parse().ok()?)).filter(|_| digits == "0" || !digits.starts_with('0'))
    }
    let follows = |left: &&str, right: &&str| {
        numbered(left)
            .zip(numbered(right))
            .is_some_and(|(left, right)| left.0 == right.0 && left.1.checked_add(1) == Some(right.1))
    };
    let run = |run: &[&str]| match run {
        [first, .., last] => format!("{first}-{}", numbered(last).map_or(0, |(_, number)| number)),
        _ => run.concat(),
    };
    names.chunk_by(follows).map(run).collect::<Vec<_>>().join(",")
}
