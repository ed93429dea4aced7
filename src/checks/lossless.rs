//! Turns each failed hop into a finding against the side that the rest of the fabric contradicts.

use rustc_hash::FxHashSet;

use super::Checker;
use crate::flow::{Fault, Hop, Outcome, Packet, Reach};
use crate::model::*;
use crate::rules::{Rule, Severity};
use crate::topology::PortId;

/// A culprit, and what is wrong with it.
pub(super) type Blame = (PortId, Notice);

/// A hop that failed, with its receiver looked up.
pub(super) struct Failure<'a> {
    pub hop: &'a Hop,
    pub packet: Packet,
    pub to: PortId,
    pub receiver: &'a Port,
    pub entry: Option<&'a Entry>,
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
        for hop in &self.flow.hops {
            let nic = hop.from.filter(|from| !self.network.is_switch(*from));
            for (id, notice) in self.culprits(hop) {
                let peer = hop.other_end(id).filter(|_| [hop.from, hop.to].contains(&Some(id)));
                if notice.rule.severity() == Severity::Note {
                    self.blame(id, peer, notice);
                    continue;
                }
                let is_repeat = explained.contains(&id) && hop.from != Some(id);
                let is_moot = notice.rule == Rule::TrustMismatch && hop.to.is_some_and(|to| explained.contains(&to));
                if !is_repeat && !is_moot {
                    self.blame(id, peer, notice.certain(hop.is_certain()));
                }
                explained.extend(nic);
            }
        }
        self.forget_pfc_without_a_class();
        self.tunnel_exits();
    }

    fn culprits(&self, hop: &'a Hop) -> Vec<Blame> {
        if hop.reach == Reach::Plain {
            return [hop.to, hop.from].into_iter().flatten().map(|id| (id, self.classifier_missing(id))).collect();
        }
        let found = match hop.crossing.outcome {
            Outcome::Fault(Fault::PfcOff { at_sender, at_receiver }) => {
                return self.ends_without_pfc(hop, at_sender, at_receiver);
            }
            Outcome::Fault(kind) => self.culprit(hop, kind),
            Outcome::Unproven if hop.reach == Reach::OffPath => self.negotiating_receiver(hop),
            Outcome::Lossless => self.extra_priority(hop),
            _ => None,
        };
        found.into_iter().collect()
    }

    fn culprit(&self, hop: &'a Hop, kind: Fault) -> Option<Blame> {
        let (to, packet) = hop.to.zip(hop.crossing.packet)?;
        let failure = Failure { hop, packet, to, receiver: self.port(to), entry: hop.entry(self.network) };
        match kind {
            Fault::PauseConflict => self.pause_conflict(&failure),
            Fault::NoClassifier => Some((to, self.classifier_missing(to).certain(self.is_known_to_carry(&failure)))),
            Fault::CosLost => self.cos_lost(&failure),
            Fault::Unmatched => self.unmatched(&failure),
            Fault::ClassLossy => self.class_lossy(&failure),
            Fault::PriorityMismatch => self.lossy_priority(&failure).or_else(|| self.priority_mismatch(&failure)),
            Fault::PfcOff { .. } => None,
        }
    }

    pub(super) fn is_known_to_carry(&self, failure: &Failure<'_>) -> bool {
        self.flow.roles[failure.to].carries || failure.hop.reach == Reach::Guessed
    }

    /// A switch that has no lossless class has one fault, whatever its ports say of PFC.
    fn forget_pfc_without_a_class(&mut self) {
        let classless: FxHashSet<PortId> = self
            .records
            .iter()
            .filter(|record| record.severity == Severity::Error)
            .filter(|record| matches!(record.notice.rule, Rule::ClassNotLossless | Rule::ClassifierMissing))
            .filter_map(|record| record.port)
            .filter(|id| self.port(*id).paused_priorities().is(PrioritySet::EMPTY))
            .collect();
        self.records.retain(|record| {
            !matches!(record.notice.rule, Rule::PfcOff | Rule::PfcAuto)
                || record.port.is_none_or(|id| !classless.contains(&id))
        });
    }
}
