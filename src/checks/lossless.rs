//! Turns each failed hop into a finding against the side that the rest of the fabric contradicts.

use super::{Checker, fault};
use crate::flow::{Fault, Hop, Outcome, Packet, Reach};
use crate::model::*;
use crate::rules::{Rule, Severity};
use crate::topology::PortId;

/// A hop that failed, with both ends looked up.
struct Failure<'a> {
    hop: &'a Hop,
    packet: Packet,
    to: PortId,
    receiver: &'a Port,
    entry: Option<&'a Entry>,
}

impl Handle {
    pub(super) fn cause(self) -> Text {
        text!("{}/{}", self.policy, self.entry)
    }
}

impl<'a> Checker<'a> {
    pub(super) fn lossless_steps(&mut self) {
        // A NIC's own error explains whatever else goes wrong at it, and one fault is enough for its link.
        let mut explained = self.ports_in_error();
        explained.retain(|id| !self.network.is_switch(*id));
        explained.extend(
            self.records
                .iter()
                .filter(|record| record.severity == Severity::Error)
                .filter_map(|record| record.peer.filter(|_| record.notice.rule == Rule::VlanNotCarried)),
        );
        for hop in &self.flow.hops {
            let blamed = match hop.crossing.outcome {
                _ if hop.reach == Reach::Plain => hop
                    .to
                    .map(|to| (to, self.classifier_missing(to)))
                    .into_iter()
                    .chain(hop.from.map(|from| (from, self.classifier_missing(from))))
                    .collect(),
                Outcome::Fault(kind) => self.culprits(hop, kind),
                Outcome::Unproven if hop.reach == Reach::OffPath => {
                    self.negotiating_receiver(hop).into_iter().collect()
                }
                Outcome::Lossless => self.extra_priority(hop).into_iter().collect(),
                _ => continue,
            };
            let nic = hop.from.filter(|from| !self.network.is_switch(*from));
            for (id, notice) in blamed {
                let is_repeat = explained.contains(&id) && hop.to == Some(id)
                    || hop.to.is_some_and(|to| explained.contains(&to)) && notice.rule == Rule::TrustMismatch;
                let is_note = notice.rule.severity() == Severity::Note;
                if !is_repeat {
                    self.blame(
                        id,
                        hop.other_end(id).filter(|_| [hop.from, hop.to].contains(&Some(id))),
                        if is_note { notice } else { notice.certain(hop.is_certain()) },
                    );
                }
                explained.extend(nic.filter(|_| !is_note));
            }
        }
        self.tunnel_exits();
    }

    fn culprits(&self, hop: &'a Hop, kind: Fault) -> Vec<(PortId, Notice)> {
        if let Fault::PfcOff { at_sender, at_receiver } = kind {
            let off = [hop.from.filter(|_| at_sender), hop.to.filter(|_| at_receiver)].into_iter().flatten();
            // With both ends off, the switch is the one that shows PFC was meant.
            let is_reported = |id: &PortId| {
                !(at_sender && at_receiver)
                    || self.network.is_switch(*id)
                    || hop.other_end(*id).is_some_and(|far| !self.network.is_switch(far))
            };
            let is_certain = |id: PortId| {
                hop.reach != Reach::Hostless
                    || self.port(id).pfc.origin().is_none_or(|at| at.basis != Basis::Observed)
                        && (self.flow.roles[id].carries || self.port(id).lossless_class().is_some())
            };
            return off
                .filter(is_reported)
                .map(|id| (id, self.pfc_off(id, hop.other_end(id)).certain(is_certain(id))))
                .collect();
        }
        let failure = hop.to.zip(hop.crossing.packet).map(|(to, packet)| {
            let receiver = self.port(to);
            let entry = hop
                .stream
                .classify(packet, receiver, hop.from.is_some_and(|from| self.network.is_switch(from)))
                .and_then(Classified::entry);
            Failure { hop, packet, to, receiver, entry }
        });
        let found = failure.and_then(|failure| match kind {
            Fault::PauseConflict => self.pause_conflict(&failure),
            Fault::NoClassifier => {
                Some((failure.to, self.classifier_missing(failure.to).certain(self.is_known_to_carry(&failure))))
            }
            Fault::CosLost => self.cos_lost(&failure),
            Fault::Unmatched => self.unmatched(&failure),
            Fault::ClassLossy => self.class_lossy(&failure),
            Fault::PriorityMismatch => self.priority_mismatch(&failure),
            Fault::PfcOff { .. } => None,
        });
        found.into_iter().collect()
    }

    fn is_known_to_carry(&self, failure: &Failure<'_>) -> bool {
        self.flow.roles[failure.to].carries || failure.hop.reach == Reach::Guessed
    }

    fn sent_line(&self, failure: &Failure<'_>) -> Option<Location> {
        let sender = self.flow.sender(failure.hop.sender);
        let (at, verb) =
            sender.rewrite.map(|rewrite| (rewrite.at, "rewrites to")).or(sender.marked_at.map(|at| (at, "sends")))?;
        Some(at.says(text!("{verb} {}", failure.packet)))
    }

    /// A rewrite is to blame for whatever goes wrong after it.
    fn rewrite(&self, failure: &Failure<'_>, rule: Rule, other: Option<Location>) -> Option<(PortId, Notice)> {
        let rewrite = self.flow.sender(failure.hop.sender).rewrite?;
        let message = text!(
            "This switch rewrites RoCE to {}, which the next device does not keep lossless, so it is dropped under load from there on.",
            failure.packet
        );
        let notice = fault(rule, text!("rewrite {}", rewrite.entry), message, self.sent_line(failure)?);
        Some((rewrite.port, notice.citing(other).fixed_by(Remedy::RemoveRewrite { entry: rewrite.entry })))
    }

    fn pause_conflict(&self, failure: &Failure<'_>) -> Option<(PortId, Notice)> {
        let from = failure.hop.from?;
        let (pauser, other) =
            if failure.receiver.link_pause_line().is_some() { (failure.to, from) } else { (from, failure.to) };
        let pause = self.port(pauser).link_pause_line()?.says("uses link pause");
        let pfc = self.port(other).pfc.origin()?.says("uses PFC");
        let message = "One end of this link uses link pause and the other PFC. Each ignores the other's pause frames, so RoCE is dropped under load.";
        if self.flow.fabric_of(pauser)?.prefers_link_pause {
            return Some((other, fault(Rule::PauseConflict, "link pause", message, pfc).citing([pause])));
        }
        let priority = self.port(other).paused_priorities().get().and_then(PrioritySet::first);
        Some((
            pauser,
            fault(Rule::PauseConflict, "link pause", message, pause)
                .citing([pfc])
                .fixed_by(Remedy::ReplaceLinkPause(priority)),
        ))
    }

    fn cos_lost(&self, failure: &Failure<'_>) -> Option<(PortId, Notice)> {
        let receiver = failure.receiver;
        let far_untagged = failure.hop.from.and_then(|from| Some((from, self.port(from).untagged()?)));
        let untagged = receiver
            .untagged()
            .or(far_untagged.map(|(_, at)| at))
            .or_else(|| self.port(self.flow.sender(failure.hop.sender).port).untagged());
        let (trusts, untagged) = (receiver.protecting_line()?, untagged.map(|at| at.says("no tag here, so no PCP")));
        let message = "This port classifies by PCP alone, but RoCE reaches it without one, so RoCE joins the default queue and is dropped under load.";
        // A host that sets no DSCP can be classified only by a tag, so the missing tag is its fault.
        if let (Some((host, _)), Some(untagged)) = (
            far_untagged.filter(|(from, _)| {
                failure.packet.dscp == Dscp::ZERO && !self.network.is_switch(*from) && receiver.untagged().is_none()
            }),
            untagged,
        ) {
            let message = "This host sends RoCE without a VLAN tag, so it has no PCP for the switch to classify by, and is dropped under load.";
            return Some((host, fault(Rule::TrustMismatch, "untagged", message, untagged).citing([trusts])));
        }
        let remedy = match receiver
            .lossless_class()
            .filter(|_| failure.packet.dscp != Dscp::ZERO && !failure.hop.stream.marking_assumed)
        {
            _ if receiver.nic.is_some() => Some(Remedy::TrustDscp),
            class => class.map(|class| Remedy::MapDscp { dscp: failure.packet.dscp, class }),
        };
        let notice = fault(Rule::TrustMismatch, receiver.classifier()?.name, message, trusts)
            .citing(untagged)
            .citing(self.sent_line(failure));
        Some((failure.to, notice.fixed_by(remedy).certain(self.is_known_to_carry(failure))))
    }

    /// The host, if the fabric agrees with the receiver against its marking.
    fn odd_sender(&self, failure: &Failure<'_>) -> Option<(PortId, Marking)> {
        let (sender, fabric) = (self.flow.sender(failure.hop.sender), self.flow.fabric_of(failure.to)?);
        let support = |dscp| fabric.support_for_dscp(dscp, self.intent);
        let expected = fabric.usual_dscp(failure.receiver.lossless_dscps(), self.intent)?;
        Some((sender.port, sender.marking?)).filter(|_| support(failure.packet.dscp) < support(expected))
    }

    fn unmatched(&self, failure: &Failure<'_>) -> Option<(PortId, Notice)> {
        let (receiver, packet) = (failure.receiver, failure.packet);
        let classifier = receiver.classifier()?;
        let matched = receiver
            .protecting_line()
            .or(classifier.entries.first().map(|entry| entry.at.says(text!("does not match {packet}"))));
        let matched = matched.unwrap_or(classifier.at.says(text!("has no class for {packet}")));
        if let Some(rewrite) = self.rewrite(failure, Rule::MarkingUnmatched, Some(matched)) {
            return Some(rewrite);
        }
        let message = text!(
            "RoCE arrives with {packet}, which matches no class, so it joins the default queue and is dropped under load."
        );
        if let Some((host, marking)) = self.odd_sender(failure) {
            let notice =
                fault(Rule::MarkingUnmatched, marking.setting, message, self.sent_line(failure)?).citing([matched]);
            return Some((host, notice.fixed_by(self.right_tos(host, marking.setting))));
        }
        let class = receiver.lossless_class().or(receiver
            .classes
            .iter()
            .position(Class::is_lossless)
            .and_then(|class| ClassId::new(class as u64)));
        let remedy = class
            .filter(|_| packet.dscp != Dscp::ZERO && !failure.hop.stream.marking_assumed)
            .map(|class| Remedy::MapDscp { dscp: packet.dscp, class });
        let is_evident = !failure.hop.stream.marking_assumed || self.is_known_to_carry(failure);
        let notice = fault(Rule::MarkingUnmatched, classifier.name, message, matched).citing(self.sent_line(failure));
        Some((failure.to, notice.fixed_by(remedy).certain(is_evident)))
    }

    fn class_lossy(&self, failure: &Failure<'_>) -> Option<(PortId, Notice)> {
        let (receiver, packet, entry) = (failure.receiver, failure.packet, failure.entry?);
        let (id, picked_at) = entry.class.known()?;
        let class = receiver.class(id)?;
        let picks = picked_at.says(text!("puts {packet} in class {id}"));
        let lossy = class.pauses.origin()?.says(text!("class {id} is never paused"));
        if let Some(rewrite) = self.rewrite(failure, Rule::ClassNotLossless, Some(picks)) {
            return Some(rewrite);
        }
        let message = text!(
            "RoCE ({packet}) is put in a class that is never paused, so it is dropped when that class's buffer fills."
        );
        let lossless = (0..)
            .zip(receiver.classes.iter())
            .find(|(_, class)| class.is_lossless())
            .and_then(|(id, class)| Some((ClassId::new(id)?, class)));
        let priority = self.flow.fabric_of(failure.to).and_then(|fabric| fabric.usual_priority(self.intent));
        // The queue that marks with ECN shows which class the switch's author meant for RoCE.
        let was_meant = receiver.queue(id).is_some_and(Queue::marks) && receiver.lossless_class().is_none();
        let notice = match lossless.filter(|_| !was_meant) {
            Some((right, right_class)) => {
                let only_roce = entry.takes.dscps.iter().count() == 1 || receiver.lossless_class().is_none();
                let remedy = if only_roce {
                    Remedy::MoveEntry { entry: entry.name, class: right }
                } else {
                    Remedy::MapDscp { dscp: packet.dscp, class: right }
                };
                let others = [
                    Some(entry.at.says(text!("matches {packet}"))),
                    right_class.pauses.origin().map(|at| at.says(text!("class {right} is the lossless one"))),
                ];
                fault(Rule::ClassNotLossless, text!("{}/{}", receiver.classifier()?.name, entry.name), message, picks)
                    .citing(others.into_iter().flatten())
                    .fixed_by(remedy)
            }
            None => fault(Rule::ClassNotLossless, class.handle.cause(), message, lossy)
                .citing([picks])
                .fixed_by(priority.map(|priority| Remedy::PausePriority { class: id, priority })),
        };
        let is_evident = !failure.hop.stream.marking_assumed
            || self.is_known_to_carry(failure)
            || lossless.is_some() && receiver.queues.iter().any(Queue::marks);
        Some((failure.to, notice.citing(self.sent_line(failure)).certain(is_evident)))
    }

    fn priority_mismatch(&self, failure: &Failure<'_>) -> Option<(PortId, Notice)> {
        let (to, fabric) = (failure.to, self.flow.fabric_of(failure.to)?);
        let side = |id: PortId, class: Option<ClassId>, read: fn(&Class) -> Fact<PrioritySet>| {
            let port = self.port(id);
            let own = class
                .and_then(|class| read(port.class(class)?).known())
                .filter(|(priorities, _)| !priorities.is_empty());
            own.or(port.paused_priorities().known()).map(|(priorities, at)| (id, class, priorities, at))
        };
        let receiver = side(to, failure.hop.crossing.class, |class| class.pauses)?;
        let sender = side(failure.hop.from?, failure.packet.class, |class| class.stopped_by)?;
        if let Some(class) = receiver.1.filter(|class| !failure.receiver.is_lossless(*class)) {
            let maps = failure.entry?.at.says(text!("puts {} on priority {class}", failure.packet));
            let message = text!(
                "RoCE arrives with {}, which this NIC puts on priority {class}, where it has no PFC, so it is dropped under load.",
                failure.packet
            );
            let notice = fault(Rule::PfcPriorityMismatch, "priority", message, maps)
                .citing(failure.receiver.pfc_line())
                .citing(self.sent_line(failure));
            let remedy = receiver
                .2
                .first()
                .map(|priority| Remedy::MapDscp { dscp: failure.packet.dscp, class: priority.into() });
            return self
                .rewrite(failure, Rule::PfcPriorityMismatch, Some(maps))
                .or(Some((to, notice.fixed_by(remedy))));
        }
        // On a tie the switch is the likelier culprit, as its one policy serves many ports.
        let standing = |(id, _, priorities, _): &(PortId, _, PrioritySet, _)| {
            (fabric.support_for_priorities(*priorities, self.intent), !self.network.is_switch(*id), id.device)
        };
        let ((id, class, wrong, at), (_, _, right, right_at)) =
            if standing(&receiver) <= standing(&sender) { (receiver, sender) } else { (sender, receiver) };
        let port = self.port(id);
        let message = text!(
            "This end pauses RoCE on priority {wrong} and the other on priority {right}. Each ignores the other's pause frames, so RoCE is dropped under load."
        );
        let cause = class
            .and_then(|class| port.class(class))
            .filter(|_| port.nic.is_none())
            .map_or("priority".into(), |class| class.handle.cause());
        let remedy = right.first().and_then(|priority| match port.nic {
            Some(_) => (failure.packet.dscp != Dscp::ZERO)
                .then_some(Remedy::MapDscp { dscp: failure.packet.dscp, class: priority.into() }),
            None => Some(Remedy::PausePriority { class: class?, priority }),
        });
        let notice = fault(Rule::PfcPriorityMismatch, cause, message, at.says(text!("pauses priority {wrong}")));
        let notice = notice.citing([right_at.says(text!("obeys priority {right}"))]).fixed_by(remedy);
        self.rewrite(failure, Rule::PfcPriorityMismatch, Some(at.says(text!("pauses priority {wrong}"))))
            .filter(|_| {
                !self.network.is_switch(to)
                    && id == to
                    && port.paused_priorities().get().is_some_and(|all| all != wrong)
            })
            .or(Some((id, notice)))
    }

    /// The far end of a spare link is no RoCE port, so no other check looks at its PFC mode.
    fn negotiating_receiver(&self, hop: &Hop) -> Option<(PortId, Notice)> {
        let to = hop.to.filter(|to| !self.flow.roles[*to].roce)?;
        Some((to, self.pfc_auto(self.port(to), self.port(to).pfc.origin_if(Pfc::Auto)?, hop.from, true)))
    }

    fn extra_priority(&self, hop: &Hop) -> Option<(PortId, Notice)> {
        let (from, to) = hop.from.zip(hop.to).filter(|_| hop.reach == Reach::Certain)?;
        let ((own, at), (far, far_at)) =
            self.port(from).paused_priorities().known().zip(self.port(to).paused_priorities().known())?;
        let extra = Some(own.without(far)).filter(|extra| !extra.is_empty())?;
        let extra_at = self
            .port(from)
            .classes
            .iter()
            .filter_map(|class| class.pauses.known())
            .find(|(pauses, _)| !(*pauses & extra).is_empty())
            .map_or(at, |(_, at)| at);
        let message = text!(
            "This end also has PFC on priority {extra} and the other does not. RoCE does not use it, but whatever does is not lossless."
        );
        let notice =
            fault(Rule::PfcExtraPriority, "priorities", message, extra_at.says(text!("PFC on priority {own}")));
        Some((from, notice.citing([far_at.says(text!("PFC on priority {far}"))])))
    }

    /// Traffic is classified again as it leaves a tunnel. That rests on one vendor's practice, so it only warns.
    fn tunnel_exits(&mut self) {
        let arrivals = self.flow.hops.iter().filter(|hop| {
            hop.stream.tunnelled && hop.reach == Reach::Certain && hop.crossing.outcome == Outcome::Lossless
        });
        for (hop, to) in arrivals.filter_map(|hop| Some((hop, hop.to?))).filter(|(hop, to)| {
            self.network.is_switch(*to) && hop.from.is_some_and(|from| self.network.is_switch(from))
        }) {
            let (device, port) = (self.network.device(to.device), self.port(to));
            let Some((Fact::Known(classifier, at), packet)) =
                device.vtep.as_ref().filter(|_| port.is_routed()).map(|vtep| &vtep.classifier).zip(hop.crossing.packet)
            else {
                continue;
            };
            let header = Header { dscp: packet.dscp, pcp: Priority::ZERO, family: hop.stream.family, is_roce: true };
            let rule = match classifier.as_ref().map(|classifier| classifier.classify(header).class()) {
                None => Rule::ClassifierMissing,
                Some(Some(class)) if port.class(class).is_some_and(|class| class.pauses.is(PrioritySet::EMPTY)) => {
                    Rule::ClassNotLossless
                }
                Some(_) => continue,
            };
            let message = text!(
                "Nothing puts {packet} in a lossless class as it leaves the VXLAN tunnel, so RoCE may reach its host through the default queue."
            );
            let remedy = port.classifier().map(|found| Remedy::AttachTunnelClassifier(found.name));
            self.record(
                Some(to.device),
                None,
                None,
                fault(rule, "tunnel", message, at.says("the tunnel's end")).fixed_by(remedy).certain(false),
            );
        }
    }
}
