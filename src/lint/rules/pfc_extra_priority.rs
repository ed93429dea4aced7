//! The two ends of a link differ on a PFC priority that RoCE does not use.

use super::prelude::*;

impl Check for super::PfcExtraPriority {
    fn hop(context: &Context<'_>, hop: &HopView<'_>, found: &mut Violations) {
        if hop.reach == Reach::Certain
            && hop.crossing.outcome == Outcome::Lossless
            && let (Some(from), Some(to)) = (&hop.sending, &hop.receiving)
            && context.role(from.id).paused != context.role(to.id).paused
        {
            found.against(from.id, Some(to.id), extra_priority(from, to));
        }
    }
}

fn extra_priority(from: &Port, to: &Port) -> Option<Diagnostic> {
    let ((own, at), (far, far_at)) = from.paused_priorities().known().zip(to.paused_priorities().known())?;
    let extra = Some(own.without(far)).filter(|extra| !extra.is_empty())?;
    let mut classes = from.classes.iter().filter_map(|class| class.pauses.known());
    let extra_at = classes.find(|(pauses, _)| !(*pauses & extra).is_empty()).map_or(at, |(_, at)| at);
    let message = text!(
        "This end also has PFC on priority {extra} and the other does not. RoCE does not use it, but whatever does is not lossless."
    );
    let found =
        diagnostic(Rule::PfcExtraPriority, "priorities", message, extra_at.says(text!("PFC on priority {own}")));
    Some(found.citing([far_at.says(text!("PFC on priority {far}"))]))
}
