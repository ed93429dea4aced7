//! Findings about NVUE's own settings.

use rustc_hash::{FxHashMap, FxHashSet};

use super::fix;
use super::preset::{Preset, ROCE_PRIORITY};
use super::profiles::{GLOBAL, KINDS, Qos, ignored_file, qos_snippet};
use super::queues::queue_of;
use super::script::is_port;
use super::status::Discards;
use crate::base::Order;
use crate::base::rule::{Rule, Severity};
use crate::model::*;
use crate::syntax::tree::{End, Place, Statement, Step, Verb};

const COPY: &str = "nv set nve vxlan encapsulation dscp action copy";

fn unread(cause: impl Into<Text>, message: &str, culprit: Location) -> Diagnostic {
    Diagnostic::new(Rule::UnreadLine, Scope::Device, cause, message, culprit)
}

fn refused(cause: Text, reason: &str, culprit: Location) -> Diagnostic {
    let message = text!("The switch refuses this, so the setting never takes effect: {reason}.");
    Diagnostic::new(Rule::InvalidSetting, Scope::Device, cause, message, culprit)
}

/// The finding for a line that is refused, or concerns QoS and is not understood.
pub fn of_statement(statement: &Statement) -> Option<Diagnostic> {
    let cause = || text!("{}", statement.keys().collect::<Vec<_>>().join(" "));
    match &statement.end {
        End::Refused(reason) => Some(refused(cause(), reason, statement.at.says("refused"))),
        End::Unread if statement.keys().any(|key| ["qos", "mtu", "pfc", "roce"].contains(&key)) => {
            let message = "This line concerns QoS but was not understood, so whatever it sets is unknown.";
            Some(unread(cause(), message, statement.at.says("not understood")))
        }
        _ => None,
    }
}

/// Typed lines for an interface that the switch does not have, and which they do not create.
pub fn missing_interfaces<'s>(
    root: Place<'_>,
    all: impl Iterator<Item = &'s Statement>,
    typed: impl Iterator<Item = &'s Statement>,
) -> Vec<Diagnostic> {
    let mut typed = typed.filter(|statement| statement.is_in("interface")).peekable();
    let all = all.take(if typed.peek().is_some() { usize::MAX } else { 0 });
    let set = all.filter(|statement| statement.verb == Verb::Set && statement.is_in("interface"));
    let named: FxHashSet<&str> = set.flat_map(|statement| &statement.path).flat_map(Step::keys).copied().collect();
    let exists = |name: &'static str, verb: Verb| {
        let place = root.child("interface").child(name);
        let is_made = ["bond member", "type", "base-interface"].iter().any(|path| place.get(path).exists());
        let is_usual =
            is_port(name) || name.contains('.') || ["eth", "lo", "vlan"].iter().any(|start| name.starts_with(start));
        let is_foreign = name.starts_with("ethernet") || name.contains('/');
        if verb == Verb::Unset { named.contains(name) } else { is_made || is_usual && !is_foreign || !place.exists() }
    };
    let lacks = |statement: &&Statement| {
        statement.path.get(1).is_some_and(|names| !names.keys().iter().any(|name| exists(name, statement.verb)))
    };
    let message = "This line names an interface that the config does not have, so what it leaves is unknown.";
    typed.filter(lacks).map(|statement| unread("missing interface", message, statement.at.says("not found"))).collect()
}

pub fn of_config(root: Place<'_>, qos: &Qos<'_>, device: &mut Device) {
    outer_dscp(root, device);
    undefined_profiles(root, qos, &mut device.diagnostics);
    impossible_sums(qos, &mut device.diagnostics);
    crossed_thresholds(qos, &mut device.diagnostics);
    for priority in Priority::all() {
        let classes = device.ports.iter().filter_map(|port| port.class(priority.into()));
        if let Some(at) = classes.filter(|class| class.is_lossless()).find_map(|class| class.pauses.origin()) {
            device.diagnostics.extend(missing_pool(qos, priority, at).or_else(|| lossy_pool(qos, priority, at)));
            device.diagnostics.extend(shared_queue(qos, priority, at));
        }
    }
    if let Some(name) = marking_acl(root) {
        let message = text!("ACL {name} remarks or polices traffic, and is assumed to leave RoCE alone");
        device.assume(Topic::Classification, message, "nv show acl");
    }
    if let Some(at) = qos_snippet(root) {
        let message =
            "This snippet writes into a QoS file and may override any QoS line, so the switch's QoS is unknown.";
        device.diagnostics.push(unread("snippet", message, at.says("not read")));
    } else if ignored_file(root).and(qos.place.line()).is_some() {
        let message = "NVUE is told not to write a QoS file, which is assumed to agree with the config";
        device.assume(Topic::Pfc, message, "nv show qos roce");
    }
}

fn undefined_profiles(root: Place<'_>, qos: &Qos<'_>, diagnostics: &mut Vec<Diagnostic>) {
    for kind in KINDS.into_iter().filter(|kind| qos.is_undefined(kind)) {
        let mut guesses = FxHashMap::default();
        let defined: Vec<_> = qos.place.child(kind).keys().chain([GLOBAL]).collect();
        for (port, interface) in root.child("interface").entries() {
            let named = interface.child("qos").child(kind).child("profile").word();
            let Some((name, at)) = named.filter(|(name, _)| !qos.is_defined(kind, name)) else { continue };
            let (meant, only) = *guesses.entry(name).or_insert_with(|| guess(name, defined.iter().copied()));
            let hint = meant.map(|meant| format!(" Did you mean {meant}?")).unwrap_or_default();
            let message = text!("No {kind} profile is named {name}, so the switch refuses this line.{hint}");
            let bind = |meant| fix::on_interface(Verb::Set, port.into(), format!("qos {kind} profile {meant}"));
            let fix = only.filter(|meant| is_safe_name(meant)).and_then(bind).map(|edit| Remedy::Edits([edit].into()));
            let (scope, culprit) = (Scope::Port(port.into()), at.says("not defined"));
            diagnostics.push(Diagnostic::new(Rule::UndefinedReference, scope, name, message, culprit).fixed_by(fix));
        }
    }
}

fn impossible_sums(qos: &Qos<'_>, diagnostics: &mut Vec<Diagnostic>) {
    let mut check = |cause: Text, what: &str, mut shares: Vec<(u64, Origin)>| {
        let total: u64 = shares.iter().map(|(share, _)| share).sum();
        shares.order_by_key(|(_, at)| std::cmp::Reverse(*at));
        let mut lines = shares.iter().take(8).map(|(share, at)| at.says(text!("{share}%")));
        if let Some(last) = lines.next().filter(|_| total > 100) {
            diagnostics.push(refused(cause, &format!("{what} add up to {total}%"), last).citing(lines));
        }
    };
    let pools = qos.place.child("traffic-pool").entries().filter_map(|(_, pool)| pool.child("memory-percent").number());
    check("traffic-pool".into(), "the pools' shares of memory", pools.collect());
    for (name, profile) in qos.place.child("egress-scheduler").entries() {
        let queues = profile.child("traffic-class").entries().map(|(_, queue)| queue);
        let weighted = queues.filter(|queue| !queue.child("mode").is("strict"));
        let shares = weighted.filter_map(|queue| queue.child("bw-percent").number()).collect();
        check(text!("egress-scheduler {name}"), "the queues' shares of bandwidth", shares);
    }
}

fn crossed_thresholds(qos: &Qos<'_>, diagnostics: &mut Vec<Diagnostic>) {
    for (name, profile) in qos.place.child("congestion-control").entries() {
        for (_, queue) in profile.child("traffic-class").entries() {
            if let [Some((min, min_at)), Some((max, max_at))] =
                ["min-threshold", "max-threshold"].map(|field| queue.child(field).number::<u64>())
                && min > max
            {
                let (cause, reason) =
                    (text!("congestion-control {name}"), "the minimum threshold is above the maximum");
                diagnostics.push(refused(cause, reason, min_at.says("minimum")).citing([max_at.says("maximum")]));
            }
        }
    }
}

/// The manual asks for the pool and does not say what happens without it, so this only warns.
fn missing_pool(qos: &Qos<'_>, priority: Priority, paused: Origin) -> Option<Diagnostic> {
    let preset = qos.preset.get().filter(|preset| !preset.is_lossless())?;
    let pools = qos.place.child("traffic-pool");
    pools.absence.origin()?;
    if pools.entries().any(|(name, _)| name.ends_with("-lossless")) || qos.place.child("advance-buffer-config").exists()
    {
        return None;
    }
    let message =
        "PFC is on, but no buffer memory is set aside for lossless traffic, so RoCE may be dropped despite it.";
    let fix = match preset {
        Preset::Factory if pools.exists() => None,
        Preset::Factory => Some(Remedy::Edits(["default-lossy", "default-lossless"].map(fix::share_memory).into())),
        _ => Some(Remedy::Edits([fix::lossless_mode()].into())),
    };
    let scope = Scope::Class(priority.into());
    let diagnostic =
        Diagnostic::new(Rule::ClassNotLossless, scope, "traffic-pool", message, paused.says("no lossless pool"));
    Some(diagnostic.with_severity(Severity::Warning).fixed_by(fix))
}

/// The manual moves a paused priority into the lossless pool, and does not say what happens if it stays outside.
fn lossy_pool(qos: &Qos<'_>, priority: Priority, paused: Origin) -> Option<Diagnostic> {
    let lists = |ending: &'static str| {
        let pools = qos.place.child("traffic-pool").entries().filter(move |(name, _)| name.ends_with(ending));
        pools.map(|(_, pool)| pool.child("switch-priority"))
    };
    if lists("-lossless").any(|list| list.numbered(priority).exists()) {
        return None;
    }
    let in_lossy = lists("-lossy").find_map(|list| list.numbered(priority).line());
    let left_out = || lists("-lossless").find_map(|list| list.entries().find_map(|(_, other)| other.line()));
    let culprit = in_lossy.or_else(left_out)?.says(text!("leaves switch priority {priority} in a lossy pool"));
    let message = "PFC is on, but RoCE's switch priority is not in a lossless pool, so RoCE may be dropped despite it.";
    let diagnostic =
        Diagnostic::new(Rule::ClassNotLossless, Scope::Class(priority.into()), "lossy pool", message, culprit);
    Some(diagnostic.citing([paused.says("PFC on")]).with_severity(Severity::Warning))
}

/// The macro sends every priority but 3 and 6 to queue 0, which is easy to miss when moving RoCE.
fn shared_queue(qos: &Qos<'_>, priority: Priority, paused: Origin) -> Option<Diagnostic> {
    let (queue, at) = queue_of(qos, priority).known()?;
    if priority == Priority::ZERO || !queue_of(qos, Priority::ZERO).is(queue) {
        return None;
    }
    let message = text!(
        "Switch priority {priority} shares queue {queue} with unmarked traffic, so every pause for RoCE stops that traffic too, and RoCE waits behind it."
    );
    let fix = (queue != ROCE_PRIORITY).then(|| Remedy::Edits([fix::map_queue(priority, ROCE_PRIORITY)].into()));
    let mut lines =
        [paused.says(text!("PFC on switch priority {priority}")), at.says(text!("puts it in queue {queue}"))];
    // The culprit is the line that departs from the macro.
    if Some(at) != qos.preset.origin() {
        lines.reverse();
    }
    let diagnostic =
        Diagnostic::new(Rule::LosslessClassShared, Scope::Class(priority.into()), "queue", message, lines[0]);
    Some(diagnostic.citing([lines[1]]).fixed_by(fix))
}

/// The name of an ACL on a data port that remarks or polices. Its rules are not evaluated.
fn marking_acl(root: Place<'_>) -> Option<&'static str> {
    let acts = |rule: Place<'_>| ["action set", "action police"].iter().any(|path| rule.get(path).exists());
    let acting: FxHashSet<&str> = (root.child("acl").entries())
        .filter(|(name, acl)| {
            !name.starts_with("acl-default-") && acl.child("rule").entries().any(|(_, rule)| acts(rule))
        })
        .map(|(name, _)| name)
        .collect();
    let data = root.child("interface").entries().filter(|(name, _)| !matches!(*name, "eth0" | "lo"));
    data.flat_map(|(_, port)| port.child("acl").entries()).map(|(name, _)| name).find(|name| acting.contains(name))
}

pub fn of_discards(device: &Device, Discards { port, count, at }: Discards) -> Option<Diagnostic> {
    let pfc = device.ports.iter().find(|found| found.name == port)?.pfc.origin_if(Pfc::On)?;
    let message = "The port has dropped RoCE packets for lack of buffer, which PFC should prevent. The count runs from when it was last cleared.";
    let culprit = at.says(text!("{count} so far"));
    let diagnostic = Diagnostic::new(Rule::CounterEvidence, Scope::RocePort(port), "discards", message, culprit);
    Some(diagnostic.citing([pfc.says("PFC on")]))
}

/// Paths are followed with the inner DSCP, which is the outer one only under `copy`.
fn outer_dscp(root: Place<'_>, device: &mut Device) {
    let Some(vtep) = &device.vtep else { return };
    let is_tunnelled = |port: &&Port| match port.interface.mode.value() {
        Some(Mode::Access(vlan)) => vtep.vlans.contains(*vlan),
        Some(Mode::Trunk { allowed, .. }) => vtep.vlans.overlaps(allowed),
        _ => port.interface.routes_into_overlay,
    };
    let mut ports = device.ports.iter().filter(|port| !port.down && port.lossless_class().is_some());
    let Some(port) = ports.find(is_tunnelled) else { return };
    let outer = root.get("nve vxlan encapsulation dscp");
    let fixed = outer.child("value").number().and_then(|(value, at)| Some((Dscp::new(value)?, at)));
    let message = match (outer.child("action").word(), fixed) {
        (Some(("copy", _)), _) => return,
        (Some(("set", _)), Some((dscp, at))) if !port.lossless_dscps().contains(dscp) => {
            let message = text!(
                "Everything inside VXLAN crosses the fabric with DSCP {dscp}, which this switch does not keep lossless, so tunnelled RoCE may be dropped under load."
            );
            let diagnostic =
                Diagnostic::new(Rule::ClassNotLossless, Scope::RocePorts, "vxlan", message, at.says("the outer DSCP"));
            let fix = Remedy::Edits([Edit::new(COPY)].into());
            return device.diagnostics.push(diagnostic.with_severity(Severity::Warning).fixed_by(fix));
        }
        (Some(("set", _)), _) => "VXLAN's outer DSCP is fixed, and is assumed to be treated as RoCE's own",
        _ => "VXLAN's outer DSCP is derived from the switch priority, and is assumed to be treated as RoCE's own",
    };
    device.assume(Topic::Marking, message, text!("check the outer DSCP on the wire, or use `{COPY}`"));
}
