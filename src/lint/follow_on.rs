//! One fault fails many hops. This keeps the blame for the fault, and drops what only follows from it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::blame::{Blame, Culprit};
use super::context::{Context, fault, is_on_path, other_end};
use super::engine::Check;
use super::rules::AllRules;
use super::violation::{Violation, Violations, ports_in_error};
use crate::base::rule::Severity;
use crate::model::{Diagnostic, Dscp, Text};
use crate::network::flow::{Fault, Hop, Reach};
use crate::network::{InterfaceId, PortId};

struct Sifter<'a> {
    context: &'a Context<'a>,
    /// NICs with an error in their own settings, which explains whatever else goes wrong at them.
    faulty_nics: FxHashSet<PortId>,
    /// NICs whose traffic has failed on their link. One fault is enough for a link.
    failed_senders: FxHashSet<PortId>,
    /// The step and the cause that each NIC was last blamed for.
    nic_causes: FxHashMap<PortId, (Option<Fault>, Text)>,
    /// Blame on edge ports for a marking that was only assumed from their classifiers.
    assumed: Vec<(PortId, InterfaceId, Diagnostic)>,
    /// Ports with an error in which class their classifier picks.
    misclassifying: Vec<(PortId, InterfaceId)>,
    kept: Violations,
}

/// `blames` are in the order of the hops, and `earlier` is what sources and ports showed by themselves.
pub fn first_causes(context: &Context<'_>, earlier: &[Violation], blames: Vec<(&Hop, Blame)>) -> Violations {
    let mut faulty_nics = ports_in_error(earlier);
    faulty_nics.retain(|id| !context.network.is_switch(*id));
    let mut sifter = Sifter {
        context,
        faulty_nics,
        failed_senders: FxHashSet::default(),
        nic_causes: FxHashMap::default(),
        assumed: Vec::new(),
        misclassifying: Vec::new(),
        kept: Violations::default(),
    };
    let shared = hops_of_alike_hosts(context, &blames);
    for (hop, blame) in blames {
        sifter.sift(hop, blame);
    }
    for hop in &shared {
        let mut blames = Vec::new();
        AllRules::failed_hop(context, &context.hop(hop), &mut blames);
        for blame in blames {
            sifter.sift(hop, blame);
        }
    }
    sifter.finish()
}

/// Hosts of one switch that mark alike share a stream, whose hops name only one of them. Where that
/// one is to blame, this gives the same hop for each of the others.
fn hops_of_alike_hosts(Context { network, flow, .. }: &Context<'_>, blames: &[(&Hop, Blame)]) -> Vec<Hop> {
    let origin = |sender| {
        let sender = flow.sender(sender);
        Some((network.peer(sender.port)?.device, sender.marking?.tos.dscp()))
    };
    let mut failures = FxHashMap::default();
    for (hop, blame) in blames.iter().filter(|(hop, _)| hop.reach == Reach::Certain) {
        let source = flow.sender(hop.sender).port;
        if blame.culprit == Culprit::One(source)
            && ![hop.from, hop.to].contains(&Some(source))
            && let Some(origin) = origin(hop.sender)
        {
            failures.entry(origin).or_insert(*hop);
        }
    }
    if failures.is_empty() {
        return Vec::new();
    }
    let sent = flow.emissions.iter().filter(|emission| !emission.stream.is_lost());
    sent.filter_map(|emission| Some(failures.get(&origin(emission.sender)?)?.sent_by(emission.sender))).collect()
}

impl Sifter<'_> {
    fn sift(&mut self, hop: &Hop, Blame { culprit, diagnostic }: Blame) {
        let is_switch = |id| self.context.network.is_switch(id);
        let source = self.context.flow.sender(hop.sender).port;
        let is_end = |id| [hop.from, hop.to].contains(&Some(id));
        let is_certain = is_on_path(hop) && !self.driver_may_mark(hop);
        let interface = self.interface_at_fault(hop, culprit);
        self.kept.interface = interface;
        match culprit {
            Culprit::One(id) if id == source && !is_end(id) && hop.stream.marking_assumed && is_switch(id) => {
                return self.assumed.push((id, interface, diagnostic.certain(is_on_path(hop))));
            }
            Culprit::One(id) if !self.follows_from_earlier(hop, id, diagnostic.cause) => {
                if is_on_path(hop) && !is_switch(id) {
                    self.nic_causes.insert(id, (fault(hop), diagnostic.cause));
                }
                let diagnostic = diagnostic.certain(is_certain);
                let is_error = diagnostic.severity.unwrap_or(diagnostic.rule.severity()) == Severity::Error;
                if is_error && matches!(fault(hop), Some(Fault::ClassLossy | Fault::Unmatched)) {
                    self.misclassifying.push((id, interface));
                }
                self.kept.against(id, other_end(hop, id).filter(|_| is_end(id)), diagnostic);
            }
            Culprit::Either(ends) if hop.to.is_none_or(|to| !self.faulty_nics.contains(&to)) => {
                self.kept.between(ends, culprit, diagnostic.certain(is_certain));
            }
            Culprit::One(_) | Culprit::Either(_) => {}
        }
        self.failed_senders.extend(hop.from.filter(|from| !is_switch(*from)));
    }

    /// A culprit is an end of the hop, or else the port that rewrote or first sent the marking.
    fn interface_at_fault(&self, hop: &Hop, culprit: Culprit) -> InterfaceId {
        if [hop.from, hop.to].into_iter().flatten().any(|end| culprit.includes(end)) {
            return hop.interface;
        }
        let sender = self.context.flow.sender(hop.sender);
        let rewrite = sender.rewrite.filter(|rewrite| culprit.includes(rewrite.port));
        rewrite.map_or(sender.interface, |rewrite| rewrite.interface)
    }

    fn follows_from_earlier(&self, hop: &Hop, culprit: PortId, cause: Text) -> bool {
        let is_explained = |id: PortId| self.faulty_nics.contains(&id) || self.failed_senders.contains(&id);
        let is_repeat = is_explained(culprit) && hop.from != Some(culprit);
        let is_moot = fault(hop) == Some(Fault::CosLost) && hop.to.is_some_and(is_explained);
        let has_other_cause = self.nic_causes.get(&culprit).is_some_and(|(_, earlier)| *earlier != cause);
        // A source on the wrong priority is also why the NICs that it reaches do not pause it.
        let source_cause = self.nic_causes.get(&self.context.flow.sender(hop.sender).port);
        let is_echo = fault(hop) == Some(Fault::PriorityMismatch)
            && source_cause.is_some_and(|(step, _)| *step == Some(Fault::PriorityMismatch))
            && hop.to == Some(culprit)
            && !self.context.network.is_switch(culprit);
        is_repeat || is_moot || has_other_cause || is_echo
    }

    /// Whether a packet was misclassified for want of a marking that a NIC's driver may add or read unseen.
    fn driver_may_mark(&self, hop: &Hop) -> bool {
        let context = self.context;
        let is_unshown = |id: PortId| context.port(id).nic.as_ref().is_some_and(|nic| nic.dscp_unshown);
        let Some((to, packet)) = context.hop(hop).receiving.zip(hop.crossing.packet) else { return false };
        let lacks_dscp = is_unshown(context.flow.sender(hop.sender).port) && packet.dscp == Dscp::ZERO;
        hop.crossing.outcome.is_misclassified()
            && (is_unshown(to.id) && packet.pcp.is_none() || lacks_dscp && !to.lossless_dscps().is_empty())
    }

    /// What a vacant port sends is assumed from its classifier, so a fault found in that classifier explains it.
    fn finish(mut self) -> Violations {
        let classifier = |(id, interface): (PortId, InterfaceId)| {
            Some((id.device, self.context.port_through(id, interface).classifier()?.name))
        };
        let faulty: FxHashSet<_> = self.misclassifying.iter().copied().filter_map(classifier).collect();
        for (id, interface, diagnostic) in self.assumed {
            if classifier((id, interface)).is_none_or(|own| !faulty.contains(&own)) {
                self.kept.on_interface(id, interface, None, diagnostic);
            }
        }
        self.kept
    }
}
