//! The lossless queue is configured to drop packets.

use super::prelude::*;

impl Check for super::LosslessDropAction {
    fn hop(context: &Context<'_>, hop: &HopView<'_>, found: &mut Violations) {
        check_egress(context, hop, found, |port, class| early_drop(hop, port, class));
        if let Some(port) =
            hop.to.filter(|_| hop.crossing.is_policed && hop.delivered().and(hop.crossing.class).is_some())
        {
            found.at_port(port, policer(context, hop));
        }
    }
}

pub fn early_drop(hop: &HopView<'_>, port: &Port, class: ClassId) -> Option<Diagnostic> {
    let queue = port.queue(class)?;
    let is_lossless = || port.is_lossless(class) || hop.crossing.outcome == Outcome::LinkPause;
    let at = queue.congestion.origin_if(Congestion::Drops).filter(|_| is_lossless())?;
    let message = "Without ECN, early detection drops packets from RoCE's lossless queue instead of marking them, before PFC can pause anything.";
    let lossless = port.class(class).filter(|class| class.is_lossless()).and_then(|class| class.pauses.origin());
    let found =
        diagnostic(Rule::LosslessDropAction, cause_of(queue.handle), message, at.says("drops, as it has no ECN"));
    Some(found.citing(lossless.map(|at| at.says("meant to be lossless"))).fixed_by(Remedy::EnableEcn(class)))
}

fn policer(context: &Context<'_>, hop: &HopView<'_>) -> Option<Diagnostic> {
    let entry = hop.entry(context.network)?;
    let at = entry.effects.as_ref()?.policer.filter(|_| hop.crossing.outcome >= Outcome::Unproven)?;
    let message = "A policer drops RoCE that exceeds its rate, whatever PFC does.";
    Some(
        diagnostic(Rule::LosslessDropAction, text!("policer {}", entry.name), message, at.says("can drop"))
            .certain(false),
    )
}
