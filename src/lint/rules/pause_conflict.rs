//! Link pause and PFC are mixed on one port or one link.

use super::prelude::*;

impl Check for super::PauseConflict {
    fn port(context: &Context<'_>, port: PortView<'_>, found: &mut Violations) {
        if let Some(pause_at) = port.link_pause_line()
            && let Some(pfc_at) = port.pfc.origin_if(Pfc::On)
            && context.is_roce_port(port.id)
        {
            let role = context.role(port.id);
            let message = "Link pause and PFC are both on, and a port runs only one. Where link pause wins, congestion stops all traffic on the link and PFC frames are ignored.";
            let both = diagnostic(Rule::PauseConflict, "link pause", message, pause_at.says("link pause on"))
                .citing([pfc_at.says("PFC on")])
                .fixed_by(Remedy::ReplaceLinkPause(None));
            found.at_port(port.id, both.certain(role.carries || role.edge));
        }
    }

    fn failed_hop(context: &Context<'_>, hop: &HopView<'_>, blames: &mut Vec<Blame>) {
        blames.extend(Failure::at(Fault::PauseConflict, context, hop).as_ref().and_then(across_link));
    }
}

fn across_link(failure: &Failure<'_>) -> Option<Blame> {
    let (from, to) = (failure.hop.sending?, failure.receiver);
    let (pauser, other) = if to.link_pause_line().is_some() { (to, from) } else { (from, to) };
    let pause = pauser.link_pause_line()?.says("uses link pause");
    let pfc = other.pfc.origin()?.says("uses PFC");
    let message = "One end of this link uses link pause and the other PFC. Each ignores the other's pause frames, so RoCE is dropped under load.";
    let conflict = |wrong, right| diagnostic(Rule::PauseConflict, "link pause", message, wrong).citing([right]);
    let culprit = failure.odd_way_to_pause(pauser.id, other.id)?;
    let remedy = Remedy::ReplaceLinkPause(other.paused().and_then(PrioritySet::first));
    Some(Blame::on(
        culprit,
        if culprit == pauser.id { conflict(pause, pfc).fixed_by(remedy) } else { conflict(pfc, pause) },
    ))
}
