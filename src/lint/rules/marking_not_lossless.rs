//! A host marks RoCE for a priority on which its own NIC has no PFC.

use super::prelude::*;

impl Check for super::MarkingNotLossless {
    fn source(context: &Context<'_>, source: &Source<'_>, found: &mut Violations) {
        if let MarkingStep::NotLossless(priority) = source.step {
            found.at_port(source.port.id, not_lossless(context, source, priority));
        }
    }
}

/// Whether a NIC should pause the priority that it sends on. `[intent]` decides, else its switch, else the majority.
fn is_better_priority(context: &Context<'_>, nic: PortId, sent: Priority, paused: PrioritySet) -> bool {
    let intended = context.intent.priorities();
    let switch = context.network.peer(nic).filter(|peer| context.network.is_switch(*peer));
    let far =
        switch.map_or_else(|| context.paused_by_switches(nic), |id| context.port(id).paused().unwrap_or_default());
    let standing = |priorities: PrioritySet| {
        let is_intended = !(intended & priorities).is_empty();
        (is_intended, !(far & priorities).is_empty(), context.support(nic, priorities))
    };
    standing(PrioritySet::of(sent)) >= standing(paused)
}

fn not_lossless(context: &Context<'_>, source: &Source<'_>, priority: Priority) -> Option<Diagnostic> {
    let (port, sender, intent) = (source.port, source.sender, context.intent);
    let (nic, fabric) = (port.nic.as_ref()?, context.flow.fabric_of(port.id)?);
    let dscp = sender.marking.map(|marking| marking.tos.dscp()).or(intent.dscps().first()).unwrap_or(Dscp::ZERO);
    let paused = port.paused()?;
    let by_dscp = nic.trusts_dscp.is(true) || nic.send_map.is_some();
    let sent = if nic.dscp_unshown { text!("sends on priority {priority}") } else { text!("sends DSCP {dscp}") };
    let marked = sender.marked_at.map(|at| at.says(sent));
    let mapping = if let Some(map) = &nic.send_map {
        Some(map.at)
    } else if by_dscp {
        port.classify(dscp, None, None).and_then(Classified::entry).map(|entry| entry.at)
    } else {
        sender.marking.and_then(|marking| marking.priority.origin())
    };
    let mapped =
        mapping.filter(|at| Some(*at) != sender.marked_at).map(|at| at.says(text!("puts it on priority {priority}")));
    let pfc = pfc_line(&port);
    // Whichever of the three settings the rest of the fabric contradicts is the likeliest culprit.
    let dscp_is_right = fabric.switch_dscps.contains(dscp) || intent.dscps().contains(dscp);
    let is_unreachable = dscp != Dscp::ZERO && fabric.switch_dscps.is_empty() && port.sends_lossless().is_empty();
    let (lines, remedy) = if is_better_priority(context, port.id, priority, paused)
        && (dscp_is_right || fabric.switch_dscps.is_empty() && priority != Priority::ZERO)
    {
        ([pfc, marked, mapped], Some(Remedy::PausePriority { class: priority.into(), priority }))
    } else if !by_dscp {
        ([mapped, marked, pfc], paused.first().map(Remedy::UsePriority))
    } else if let Some(right) = paused.first().filter(|_| dscp_is_right || is_unreachable) {
        ([mapped, marked, pfc], Some(Remedy::MapDscp { dscp, class: right.into() }))
    } else {
        (
            [marked, mapped, pfc],
            sender.marking.and_then(|marking| Some(marking.aim(right_tos(context, port, marking.setting)?))),
        )
    };
    let mut lines = lines.into_iter().flatten();
    let message = text!(
        "RoCE leaves this NIC on priority {priority}, but the NIC has PFC only on priority {paused}, so nothing pauses it and it is dropped under load."
    );
    Some(diagnostic(Rule::MarkingNotLossless, "marking", message, lines.next()?).citing(lines).fixed_by(remedy))
}
