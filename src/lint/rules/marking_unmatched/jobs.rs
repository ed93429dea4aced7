//! Checks job files against `[intent]` and the edge ports, where no host is known for them to run on.

use crate::config::RoceMode;
use crate::lint::Violation;
use crate::lint::rules::prelude::*;

pub fn check(context: &Context<'_>, found: &mut Violations) {
    let (site, fabrics) = (&context.network.site, &context.flow.fabrics);
    let runs_jobs = |nic: &PortId| site.device(nic.device).platform == Platform::Linux;
    if site.job_markings.is_empty()
        || context.intent.mode.is(RoceMode::Off)
        || fabrics.iter().flat_map(|fabric| &fabric.nics).any(runs_jobs)
    {
        return;
    }
    let with_pfc = fabrics.iter().filter(|fabric| fabric.flow_control == FlowControl::Pfc);
    let ids = with_pfc.flat_map(|fabric| &fabric.ports).filter(|id| context.role(**id).edge);
    let mut edges: Vec<PortView<'_>> = ids.map(|id| context.port(*id)).collect();
    edges.dedup_by(|later, earlier| later.id.device == earlier.id.device && later.shares_qos_with(earlier));
    // A port that goes by PCP, or whose classes are not shown, may keep any DSCP lossless.
    let is_decided = |port: &PortView<'_>| {
        port.lossless_pcps().is_empty()
            && port.paused().is_some()
            && !port.interface.classifier.is_unknown()
            && port.classifier().is_none_or(|own| own.entries.iter().all(|entry| entry.class.get().is_some()))
    };
    let protected = edges.iter().fold(DscpSet::EMPTY, |all, port| all | port.lossless_dscps());
    let protected = if edges.iter().all(is_decided) { protected } else { DscpSet::EMPTY };
    let cited = edges.iter().find(|port| !port.lossless_dscps().is_empty()).or(edges.first()).copied();
    for diagnostic in site.job_markings.iter().filter_map(|marking| fault(context, marking, protected, cited)) {
        let port = cited.map(|port| port.id);
        // The line is the job's, so the finding belongs to no switch.
        found.push(Some(Violation {
            severity: diagnostic.rule.severity(),
            diagnostic,
            device: port.map(|port| port.device),
            port,
            peer: None,
            interface: InterfaceId::FIRST,
            is_tied: true,
            sender: None,
        }));
    }
}

/// `protected` is what some edge port keeps lossless, and is empty where that is not known.
fn fault(
    context: &Context<'_>,
    marking: &Marking,
    protected: DscpSet,
    port: Option<PortView<'_>>,
) -> Option<Diagnostic> {
    let (Marking { sender, setting, tos, at, .. }, intent) = (*marking, context.intent);
    let sent = tos.dscp();
    let intended = intent.dscp.known().filter(|(dscps, _)| !dscps.contains(sent));
    let is_dropped = !protected.is_empty() && !protected.contains(sent) && !intent.dscps().contains(sent);
    let is_right = |dscp: &Dscp| *dscp != Dscp::ZERO && (protected.contains(*dscp) || intent.dscps().contains(*dscp));
    let unshifted = Dscp::new(tos.get().into()).filter(is_right).filter(|_| !protected.contains(sent));
    let (rule, message, right) = match (unshifted, intended) {
        _ if !is_dropped && intended.is_none() => return None,
        (Some(meant), _) => (Rule::TosIsDscp, crate::lint::rules::tos_is_dscp::message(tos, meant.tos()), Some(meant)),
        (_, Some((meant, _))) => {
            let message = text!(
                "This job marks RoCE with DSCP {sent} and the site intends DSCP {meant}, so any device set up to the plan alone will drop it under load."
            );
            (
                if is_dropped { Rule::MarkingUnmatched } else { Rule::IntentMismatch },
                message,
                (meant & protected).first().or(meant.first()),
            )
        }
        _ => {
            let message = text!(
                "{sender} sends DSCP {sent}, which no edge port keeps lossless, so it is dropped under load unless each host overrides it."
            );
            let fabric = port.and_then(|port| context.flow.fabric_of(port.id));
            (Rule::MarkingUnmatched, message, fabric.and_then(|fabric| fabric.usual_dscp(protected, intent)))
        }
    };
    let found = diagnostic(rule, setting, message, at.says(text!("sends DSCP {sent}")))
        .citing(port.as_deref().filter(|_| is_dropped).and_then(protecting_line))
        .citing(intended.map(|(meant, at)| at.says(text!("intends DSCP {meant}"))));
    Some(found.fixed_by(right.map(|dscp| marking.aim(Remedy::SetTos { setting, tos: dscp.tos() }))))
}
