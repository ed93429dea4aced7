//! The two ends of a link use different PFC priorities for RoCE.

use super::class_not_lossless::citing_maps;
use super::prelude::*;
use crate::base::Order;

impl Check for super::PfcPriorityMismatch {
    fn failed_hop(context: &Context<'_>, hop: &HopView<'_>, blames: &mut Vec<Blame>) {
        if let Some(failure) = Failure::at(Fault::PriorityMismatch, context, hop) {
            blames.extend(lossy_priority(&failure).or_else(|| unequal_ends(&failure)));
        }
    }
}

const RULE: Rule = Rule::PfcPriorityMismatch;

/// The priorities that one end of a link uses for RoCE.
#[derive(Clone, Copy)]
struct Side<'a> {
    port: PortView<'a>,
    class: Option<ClassId>,
    priorities: PrioritySet,
    at: Origin,
}

impl<'a> Side<'a> {
    fn new(port: PortView<'a>, class: Option<ClassId>, read: fn(&Class) -> Fact<PrioritySet>) -> Option<Self> {
        let own = class.and_then(|class| read(port.class(class)?).known());
        let (priorities, at) = own.filter(|(own, _)| !own.is_empty()).or(port.paused_priorities().known())?;
        Some(Self { port, class, priorities, at })
    }

    fn pauses(&self) -> Location {
        self.at.says(text!("pauses priority {}", self.priorities))
    }

    /// Where a chain of maps leads from the marking to the priority, adds each entry.
    fn citing_chain(&self, found: Diagnostic, dscp: Dscp) -> Diagnostic {
        let Some(class) = self.class.filter(|_| !self.port.map_entries.is_empty()) else { return found };
        let entry =
            self.port.classify(dscp, None, None).and_then(Classified::entry).filter(|entry| entry.class.is(class));
        let first = entry.map(|entry| entry.at.says(text!("puts DSCP {dscp} in class {class}")));
        citing_maps(found.citing(first), &self.port, class)
    }
}

/// A NIC that has PFC, but not on the priority that it gives this packet.
fn lossy_priority(failure: &Failure<'_>) -> Option<Blame> {
    let (receiver, packet) = (failure.receiver, failure.packet);
    let class = failure.hop.crossing.class.filter(|class| !receiver.is_lossless(*class))?;
    let maps = failure.entry?.at.says(text!("puts {packet} on priority {class}"));
    let message = text!(
        "RoCE arrives with {packet}, which the receiving NIC puts on priority {class}, where it has no PFC, so it is dropped under load."
    );
    if let Some(upstream) = failure.harmful_rewrite(RULE, maps).or_else(|| failure.odd_source(RULE, message, maps)) {
        return Some(upstream);
    }
    let paused = receiver.paused().and_then(PrioritySet::first);
    let found = diagnostic(RULE, "priority", message, maps).citing(pfc_line(&receiver)).citing(failure.sent_line());
    Some(failure.blame_receiver(found.fixed_by(map_to(failure, paused.map(ClassId::from)))))
}

fn unequal_ends(failure: &Failure<'_>) -> Option<Blame> {
    let receiver = Side::new(failure.receiver, failure.hop.crossing.class, |class| class.pauses)?;
    let sender = Side::new(failure.hop.sending?, failure.packet.class, |class| class.stopped_by)?;
    let sides = [receiver, sender];
    let culprit = outvoted(sides.map(|side| side.port), sides.map(|side| failure.support(side.priorities)));
    // A receiver that also pauses the right priority was misled by the marking.
    let pauses_both = !(receiver.port.paused().unwrap_or_default() & sender.priorities).is_empty();
    if culprit.includes(receiver.port.id)
        && pauses_both
        && let Some(rewrite) = failure.harmful_rewrite(RULE, receiver.pauses())
    {
        return Some(rewrite);
    }
    Some(match culprit {
        Culprit::One(id) if id == receiver.port.id => wrong_end(failure, receiver, sender),
        Culprit::One(_) => wrong_end(failure, sender, receiver),
        Culprit::Either(_) => tie(sides, failure.packet.dscp),
    })
}

fn wrong_end(failure: &Failure<'_>, wrong: Side<'_>, right: Side<'_>) -> Blame {
    let message = text!(
        "This end pauses RoCE on priority {} and the other on priority {}. Each ignores the other's pause frames, so RoCE is dropped under load.",
        wrong.priorities,
        right.priorities
    );
    let class = wrong.class.and_then(|class| wrong.port.class(class)).filter(|_| wrong.port.nic.is_none());
    let cause = class.map_or("priority".into(), |class| cause_of(class.handle));
    let dscp = failure.packet.dscp;
    let remedy = right.priorities.first().and_then(|priority| match &wrong.port.nic {
        Some(nic) if nic.dscp_unshown => Some(Remedy::UsePriority(priority)),
        Some(_) => (dscp != Dscp::ZERO).then_some(Remedy::MapDscp { dscp, class: priority.into() }),
        None => Some(Remedy::PausePriority { class: wrong.class?, priority }),
    });
    let obeys = right.at.says(text!("obeys priority {}", right.priorities));
    let found = diagnostic(RULE, cause, message, wrong.pauses()).citing([obeys]).fixed_by(remedy);
    Blame::on(wrong.port.id, wrong.citing_chain(found, dscp))
}

fn tie(mut sides: [Side<'_>; 2], dscp: Dscp) -> Blame {
    // Both directions of the link must give the same words.
    sides.order_by_key(|side| side.priorities.first());
    let [low, high] = sides.map(|side| side.priorities);
    let message = text!(
        "One end of this link pauses RoCE on priority {low} and the other on priority {high}. Each ignores the other's pause frames, so RoCE is dropped under load. To say which is right, set priority under [intent] in rocelint.toml."
    );
    let found = diagnostic(RULE, text!("priority {low} or {high}"), message, sides[0].pauses());
    let diagnostic = sides.iter().fold(found.citing([sides[1].pauses()]), |found, side| side.citing_chain(found, dscp));
    Blame { culprit: Culprit::Either(sides.map(|side| side.port.id)), diagnostic }
}
