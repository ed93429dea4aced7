//! The findings that only a Linux host can have.

use super::firmware::Firmware;
use super::intel::{Egress, HONOURS_MAPS};
use super::marking::{CONTROL_SETTING, DRIVER_SETTING, Senders, socket_priority};
use super::observation::{Capture, Counter, Evidence, Trust};
use super::state::State;
use crate::base::rule::{Rule, Severity};
use crate::model::*;

pub fn refused_command(path: Text, line: u32, (command, reason): (Text, Text)) -> Diagnostic {
    let message = text!("This command is refused, so the setting never takes effect: {reason}.");
    Diagnostic::new(
        Rule::InvalidSetting,
        Scope::Device,
        command,
        message,
        Origin::new(path, line, command).says("refused"),
    )
}

pub fn add_refused_commands<'c>(captures: impl Iterator<Item = &'c Capture>, device: &mut Device) {
    for capture in captures.filter(|capture| !capture.refused.is_empty()) {
        // A refused command that was followed by a working one has left no trace.
        let shown = capture.observations.iter().filter(|found| found.evidence == Evidence::Shown);
        let last_shown = shown.map(|found| found.at.line).max().unwrap_or(0);
        let is_last =
            |own: &&Diagnostic| own.locations.first().map_or(0, |location| location.origin.line) >= last_shown;
        device.diagnostics.extend(capture.refused.iter().filter(is_last).cloned());
    }
    // A refused command may be the one that was meant to add the entry.
    if device
        .diagnostics
        .iter()
        .any(|diagnostic| diagnostic.rule == Rule::InvalidSetting && diagnostic.scope == Scope::Device)
    {
        device.diagnostics.retain(|diagnostic| diagnostic.cause.as_str() != NO_DSCP_ENTRY);
    }
}

pub fn add_missing_nic(name: Text, at: Origin, device: &mut Device) {
    let message =
        text!("The host's inputs do not show {name}, so this command fails or changes a NIC that is not known.");
    let diagnostic =
        Diagnostic::new(Rule::UnreadLine, Scope::Device, text!("no {name}"), message, at.says("no such NIC"));
    if device.diagnostics.last() != Some(&diagnostic) {
        device.diagnostics.push(diagnostic);
    }
    device.assume(Topic::Attachment, "a typed command names a NIC that is not shown", "ip -d addr; rdma link");
}

/// The cause of a difference between a command and the output.
pub const DRIFT: &str = "setup";

pub fn add_disagreements(port: Text, drift: Vec<[Origin; 2]>, conflicts: Vec<[Origin; 2]>, device: &mut Device) {
    for [command, output] in drift {
        let message = "The captured state differs from what this command sets, so the NIC changes when the command next runs, or it never took effect.";
        let diagnostic =
            Diagnostic::new(Rule::SetupDrift, Scope::Port(port), DRIFT, message, command.says("sets one thing"));
        device.diagnostics.push(diagnostic.citing([output.says("shows another")]));
    }
    for [used, earlier] in conflicts {
        let message =
            "Two captures of this NIC disagree. The one whose path sorts last is used, and may be the stale one.";
        let diagnostic =
            Diagnostic::new(Rule::DuplicateDevice, Scope::Port(port), "captures", message, used.says("used"));
        device.diagnostics.push(diagnostic.citing([earlier.says("ignored")]));
    }
}

pub fn dcbx_conflict(port: Text, state: &State, firmware: &Firmware) -> Option<Diagnostic> {
    let diagnostic =
        |message: &str, culprit| Diagnostic::new(Rule::DcbxConflict, Scope::RocePort(port), "dcbx", message, culprit);
    if let Some((refused, agent)) = state.refused_by_firmware.zip(state.firmware_dcbx.origin()) {
        let message = "The firmware's LLDP agent is on, so this NIC refuses local PFC, ETS and DSCP settings and takes only what a switch advertises.";
        return Some(diagnostic(message, agent.says("the firmware runs DCBX")).citing([refused.says("refused")]));
    }
    let by_hand = state.pfc_command.map(|at| at.says("set by hand"));
    if let Some(at) = state
        .lldpad
        .origin_if(true)
        .filter(|_| state.lldpad_warning || by_hand.is_some() || firmware.runs_dcbx().is(true))
    {
        return Some(
            diagnostic(
                "lldpad is running, and can replace this NIC's PFC and ETS settings at any time.",
                at.says("a second owner"),
            )
            .citing(by_hand),
        );
    }
    let running = firmware.runs_dcbx().origin_if(true).or(state.firmware_dcbx.origin_if(true))?;
    let willing = firmware.get("DCBX_WILLING");
    let is_static = by_hand.or(state.firmware_dcbx.origin_if(false).map(|at| at.says("set from the host")))?;
    let message = "The firmware runs DCBX and accepts the switch's settings, which can replace the static PFC settings at any time.";
    let others = willing.origin().map(|at| at.says("willing")).into_iter().chain([is_static]);
    (!willing.is(0)).then(|| diagnostic(message, running.says("runs DCBX")).citing(others))
}

/// A dedicated RoCE link may do this on purpose, so it is only a note.
pub fn pauses_ordinary_traffic(port: &Port) -> Option<Diagnostic> {
    let (_, at) = port.paused_priorities().known().filter(|(paused, _)| *paused == PrioritySet::ALL)?;
    let message = "PFC is on for all eight priorities, so ordinary traffic and congestion notifications are paused as RoCE is, and one slow receiver can stall them.";
    let diagnostic = Diagnostic::new(
        Rule::LosslessClassShared,
        Scope::RocePort(port.name),
        "every priority",
        message,
        at.says("PFC on priority 0-7"),
    );
    Some(diagnostic.with_severity(Severity::Note))
}

/// Only a command can ask for more, since the NIC refuses it.
pub fn too_many_priorities(port: Text, state: &State, firmware: &Firmware) -> Option<Diagnostic> {
    let (limit, limit_at) = firmware.get("NUM_OF_PFC").known().filter(|(limit, _)| *limit > 0)?;
    let (mask, at) = state.pfc.known().filter(|(_, at)| Some(*at) == state.pfc_command)?;
    let count = mask.iter().count() as u64;
    let message = text!("This asks for PFC on {count} priorities, but the firmware allows it on only {limit} at once.");
    let diagnostic =
        Diagnostic::new(Rule::InvalidSetting, Scope::Port(port), "pfc count", message, at.says("too many"));
    (count > limit).then(|| diagnostic.citing([limit_at.says("the limit")]).with_severity(Severity::Warning))
}

pub fn counter_evidence(port: Text, state: &State) -> impl Iterator<Item = Diagnostic> {
    let storm = "The NIC has been in a pause storm: it kept pausing its link without draining its buffer.";
    state.counters.iter().filter(|(_, _, count, _)| *count > 0).filter_map(move |(_, counter, count, at)| {
        let (cause, message, other) = match counter {
            Counter::PauseStorms => ("storms", storm.into(), None),
            Counter::Discards(priority) => {
                let (_, pfc_at) = state.pfc.known().filter(|(mask, _)| mask.contains(*priority))?;
                let message = text!("The NIC has dropped packets on priority {priority}, which PFC should keep lossless. The count runs from boot.");
                ("discards", message, Some(pfc_at.says(text!("PFC on priority {priority}"))))
            }
        };
        let culprit = at.says(text!("{count} so far"));
        Some(Diagnostic::new(Rule::CounterEvidence, Scope::RocePort(port), cause, message, culprit).citing(other))
    })
}

pub fn pending_firmware(port: Text, firmware: &Firmware) -> impl Iterator<Item = Diagnostic> {
    firmware.rows.iter().filter_map(move |(base, row, at)| {
        let (current, next) = row.current.zip(row.next).filter(|(current, next)| current != next)?;
        if current == 0 && (row.has_device_default || *base == "ROCE_CONTROL") {
            return None;
        }
        let message = text!("{} changes from {current} to {next} at the next reboot or firmware reset, and nothing has checked the new value.", row.name());
        let culprit = at.says(text!("{current} now, {next} at next boot"));
        Some(Diagnostic::new(Rule::FirmwarePending, Scope::Port(port), *base, message, culprit))
    })
}

/// `forced` is the sysfs class, set at `at`.
pub fn overridden(port: Text, asked: &[Marking], forced: Tos, at: Origin) -> Vec<Diagnostic> {
    let (sent, mut diagnostics) = (forced.dscp(), Vec::new());
    for marking in asked.iter().filter(|own| !own.is_default && own.at.is_written() && own.tos.dscp() != sent) {
        let (sender, wanted) = (marking.sender, marking.tos.dscp());
        let message = text!(
            "The sysfs traffic class overrides every connection, so {sender} traffic leaves with DSCP {sent} and not the DSCP {wanted} asked for."
        );
        let culprit = marking.at.says(text!("asks for DSCP {wanted}"));
        let diagnostic =
            Diagnostic::new(Rule::MarkingOverridden, Scope::RocePort(port), marking.setting, message, culprit);
        diagnostics.push(diagnostic.citing([at.says(text!("forces DSCP {sent}"))]));
    }
    diagnostics
}

/// Sites move NCCL's control messages to a lossy priority of their own on purpose, but not to priority 0.
pub fn stray_control_class(senders: &Senders<'_>, port: &Port) -> Option<Diagnostic> {
    let marking @ Marking { tos, at, .. } =
        senders.control_class().filter(|_| !matches!(senders.state.global_class, Fact::Known(Some(_), _)))?;
    let (protected, dscp) = (port.sends_lossless(), tos.dscp());
    let meant = Dscp::new(tos.get().into()).filter(|meant| protected.contains(*meant));
    let is_default = port.class_of(dscp, None) == Some(ClassId::ZERO) && senders.state.trust.is(Trust::Dscp);
    if protected.is_empty() || protected.contains(dscp) || !is_default && meant.is_none() {
        return None;
    }
    let (rule, advice) = match meant {
        Some(meant) => {
            (Rule::TosIsDscp, format!(" The setting takes a ToS byte, and DSCP {meant} is ToS {}.", meant.tos()))
        }
        None => (Rule::MarkingPartial, String::new()),
    };
    let message = text!(
        "NCCL's control messages leave with DSCP {dscp}, among ordinary traffic, and a transfer stalls whenever one is dropped.{advice}"
    );
    let culprit = at.says(text!("sends DSCP {dscp}"));
    let remedy = meant.map(|meant| marking.aim(Remedy::SetTos { setting: marking.setting, tos: meant.tos() }));
    let diagnostic = Diagnostic::new(rule, Scope::RocePort(port.name), CONTROL_SETTING, message, culprit);
    Some(diagnostic.with_severity(Severity::Warning).fixed_by(remedy))
}

/// The cause of the warning about a script that leaves an E810 in VLAN mode.
const NO_DSCP_ENTRY: &str = "no DSCP entry";
const APP_TABLE: &str = "app table";

/// `map` is what the NIC would do in VLAN mode.
pub fn e810_without_dscp_entry(state: &State, map: &SendMap, port: &Port) -> Option<Diagnostic> {
    let (paused, markings) = (state.pfc.get()?, &port.nic.as_ref()?.markings);
    let chosen = markings.iter().filter(|marking| !marking.is_default && state.is_scripted);
    let mut sent = chosen.filter_map(|marking| Some((marking, map.priority(marking.tos.dscp())?)));
    let (Marking { tos, at, .. }, priority) = sent.find(|(_, priority)| !paused.contains(*priority))?;
    let message = text!(
        "The commands that set up this E810 add no DSCP entry. Unless it has one already, it is in VLAN mode and sends ToS {tos} on priority {priority}, which has no PFC."
    );
    Some(warning(state, port.name, NO_DSCP_ENTRY, message, at.says(text!("priority {priority} in VLAN mode"))))
}

pub fn e810_class_gap(state: &State, port: Text) -> Option<Diagnostic> {
    let (classes, at) = state.ets.classes_in_use().known().filter(|_| !state.trust.is(Trust::Dscp))?;
    let missing = classes.trailing_ones();
    let message = text!(
        "An E810's traffic classes must run from 0 without a gap, but no priority is in class {missing}, so the driver turns DCB off."
    );
    let culprit = at.says(text!("skips class {missing}"));
    (missing != classes.count_ones())
        .then(|| Diagnostic::new(Rule::InvalidSetting, Scope::RocePort(port), "classes", message, culprit))
}

/// Only a warning, because a distribution may have backported the change.
pub fn old_irdma(state: &State, egress: Egress, port: &Port) -> Option<Diagnostic> {
    let (_, version_at) = state.kernel_driver.known().filter(|(version, _)| *version < HONOURS_MAPS)?;
    let (nic, promised, paused) = (port.nic.as_ref()?, port.sends_lossless(), state.pfc.get()?);
    let is_missed = |dscp: &Dscp| promised.contains(*dscp) && !paused.contains(socket_priority(dscp.tos()));
    let is_mapped = state.trust.is(Trust::Dscp) || matches!(egress, Egress::Vlan(_));
    let mut marked = nic.markings.iter().map(|marking| marking.tos.dscp());
    let dscp = match nic.markings[..] {
        _ if !is_mapped => return None,
        [] => promised.iter().find(is_missed)?,
        _ => marked.find(is_missed)?,
    };
    let priority = socket_priority(dscp.tos());
    let message = text!(
        "Before Linux 6.5, the kernel's own irdma ignores the DSCP map and VLAN egress maps, so it sends DSCP {dscp} on priority {priority}, which has no PFC. Use a newer kernel or Intel's driver."
    );
    Some(warning(state, port.name, "driver", message, version_at.says("the kernel's own driver")))
}

/// How the firmware settles these is not documented, so they only warn.
pub fn broadcom_disagreement(state: &State, port: &Port) -> Option<Diagnostic> {
    other_roce_priority(state, port.name)
        .or_else(|| unmapped_marking(state, port))
        .or_else(|| other_driver_marking(state, port))
}

/// Traffic that may miss the priority with PFC, where what the NIC really does is not certain.
fn warning(state: &State, port: Text, cause: &str, message: Text, culprit: Location) -> Diagnostic {
    let pfc = state.pfc.known().map(|(paused, at)| at.says(text!("PFC on priority {paused}")));
    Diagnostic::new(Rule::MarkingNotLossless, Scope::RocePort(port), cause, message, culprit)
        .citing(pfc)
        .with_severity(Severity::Warning)
}

fn other_roce_priority(state: &State, port: Text) -> Option<Diagnostic> {
    let (paused, (priority, at)) = state.pfc.get().zip(state.roce_priority.known())?;
    let is_dscp_protected = state.dscp_map.iter().any(|(own, ..)| paused.contains(*own));
    let message = text!(
        "The entry for UDP port 4791 puts RoCE on priority {priority}, which has no PFC, while the DSCP entry puts it on one that has."
    );
    (is_dscp_protected && !paused.contains(priority))
        .then(|| warning(state, port, APP_TABLE, message, at.says(text!("puts RoCE on priority {priority}"))))
}

/// A 0 in the driver's settings means that nobody chose a value.
fn other_driver_marking(state: &State, port: &Port) -> Option<Diagnostic> {
    let (protected, paused) = (port.lossless_dscps(), state.pfc.get()?);
    let right = protected.first()?;
    let entry = port.classify(right, None, None)?.entry()?.at.says(text!("the entry for DSCP {right}"));
    if let Some((dscp, at)) =
        state.driver_dscp.known().filter(|(dscp, _)| *dscp != Dscp::ZERO && !protected.contains(*dscp))
    {
        let message = text!(
            "The driver's congestion settings mark RoCE with DSCP {dscp}, but the APP table keeps DSCP {protected} lossless, so traffic that sets no class of its own may miss the priority with PFC."
        );
        let diagnostic = warning(state, port.name, APP_TABLE, message, at.says(text!("marks RoCE with DSCP {dscp}")))
            .citing([entry]);
        return Some(diagnostic.fixed_by(Remedy::SetTos { setting: DRIVER_SETTING.into(), tos: right.tos() }));
    }
    let (priority, at) =
        state.driver_priority.known().filter(|(own, _)| *own != Priority::ZERO && !paused.contains(*own))?;
    let message = text!(
        "The driver's congestion settings put RoCE on priority {priority}, which has no PFC, while the DSCP entry puts it on one that has."
    );
    Some(
        warning(state, port.name, APP_TABLE, message, at.says(text!("puts RoCE on priority {priority}")))
            .citing([entry]),
    )
}

fn unmapped_marking(state: &State, port: &Port) -> Option<Diagnostic> {
    let protected = port.lossless_dscps();
    let right = protected.first()?;
    let is_mapped = |dscp: Dscp| state.dscp_map.iter().any(|(_, dscps, _)| dscps.contains(dscp));
    // A ToS that is itself the DSCP has a rule of its own.
    let is_unshifted = |tos: Tos| Dscp::new(tos.get().into()).is_some_and(|dscp| protected.contains(dscp));
    let mut markings = port.nic.as_ref()?.markings.iter();
    let marking = markings.find(|own| !own.is_default && !is_mapped(own.tos.dscp()) && !is_unshifted(own.tos))?;
    let dscp = marking.tos.dscp();
    let message = text!(
        "{} traffic has DSCP {dscp}, for which this NIC has no entry, so it may miss the priority with PFC. The NIC keeps DSCP {protected} lossless.",
        marking.sender
    );
    let diagnostic = warning(state, port.name, APP_TABLE, message, marking.at.says(text!("sends DSCP {dscp}")));
    Some(diagnostic.fixed_by(marking.aim(Remedy::SetTos { setting: marking.setting, tos: right.tos() })))
}
