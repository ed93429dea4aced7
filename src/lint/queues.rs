//! The switch queues that RoCE waits in, for the rules about congestion.

use super::context::{Context, HopView};
use super::violation::Violations;
use crate::model::{ClassId, Diagnostic, Port};
use crate::network::flow::{FlowControl, Packet, Reach};

/// Runs `check` on each switch port that a hop shows RoCE to leave by, with the class that it leaves in.
#[inline]
pub fn check_egress(
    context: &Context<'_>,
    hop: &HopView<'_>,
    found: &mut Violations,
    check: impl Fn(&Port, ClassId) -> Option<Diagnostic>,
) {
    let Some(packet) = hop.delivered() else { return };
    // A port that lacks PFC and everything else has one finding, and not one more for its queue.
    let is_bare = |port: &Port, id| {
        port.is_bare()
            && !port.lacks_classifier()
            && !port.uses_link_pause()
            && context.flow.flow_control_at(id) == FlowControl::Pfc
    };
    if let Some((port, class)) = hop.sending.as_ref().filter(|port| port.is_switch).zip(packet.class)
        && let Some(diagnostic) = check(port, class)
    {
        // Where the marking is one of several, all must meet the same treatment.
        let congestion = |class| port.queue(class).map(|queue| queue.congestion.get());
        let agrees = |other: &Packet| other.class.is_none_or(|other| congestion(other) == congestion(class));
        if context.flow.candidates.get(&hop.stream.packets).iter().all(agrees) && !is_bare(port, port.id) {
            found.at_port(port.id, diagnostic);
        }
    }
    // The first hop's receiver also sends RoCE back, and no later hop says so of a guessed port.
    if hop.reach == Reach::Guessed
        && let Some((port, class)) = hop.receiving.zip(hop.crossing.class)
        && port.is_switch
        && !is_bare(&port, port.id)
    {
        found.at_port(port.id, check(&port, class));
    }
}
