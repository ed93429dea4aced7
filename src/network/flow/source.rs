//! The first step: what each NIC, or each edge port's unseen host, sends.

use super::{Candidates, Fabric, FlowControl, Packet, Sender, SenderId, Stream, Traffic};
use crate::base::Order;
use crate::config::Intent;
use crate::model::*;
use crate::network::{InterfaceId, PortId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkingStep {
    /// The host or `[intent]` gives the marking.
    Known,
    Assumed,
    /// The ToS byte holds a DSCP, unshifted.
    TosIsDscp,
    /// On its own NIC it lands on this priority, which has no PFC.
    NotLossless(Priority),
    /// Nothing marks any sender.
    Unset,
    /// Other senders are marked, and this one is not.
    Partial,
    /// The NIC trusts PCP on an untagged link.
    UntaggedPcpTrust,
    VlanNotCarried,
    RdmaOff,
}

/// One stream as it leaves its source.
#[derive(Clone, Copy, Debug)]
pub struct Emission {
    pub sender: SenderId,
    pub stream: Stream,
    pub step: MarkingStep,
}

impl Emission {
    pub fn traffic(&self) -> Traffic {
        (self.stream, self.sender)
    }
}

/// An [`Emission`] whose sender has no number yet.
pub type Sent = (Stream, MarkingStep, Sender);

pub struct Source<'a> {
    pub id: PortId,
    pub interface: InterfaceId,
    pub port: &'a Port,
    /// The far end of a NIC's link, known or guessed.
    pub peer: Option<&'a Port>,
    pub fabric: &'a Fabric,
    pub intent: &'a Intent,
    /// What the site's job files choose, which the unseen host of an edge port may run.
    pub jobs: &'a [Marking],
    /// The NIC has per-flow rules, and they miss some of its traffic.
    pub misses_flow_rules: bool,
}

fn priority_of(class: ClassId) -> Option<Priority> {
    Priority::new(class.get().into())
}

/// The markings that a port's classifier keeps lossless, or failing that any that it names.
fn expected_by(port: &Port) -> Vec<Packet> {
    let (mut dscps, mut pcps) = (port.lossless_dscps(), port.lossless_pcps());
    if dscps.is_empty() && pcps.is_empty() && port.nic.is_none() {
        for takes in port.classifier().iter().flat_map(|classifier| &classifier.entries).map(|entry| entry.takes) {
            if takes.tests_pcp() { pcps = pcps | takes.pcps } else { dscps = dscps | takes.dscps }
        }
    }
    // A host that marks by DSCP never picks 0, and is likelier than one that marks by PCP.
    let dscps = Some(dscps.without(DscpSet::of(Dscp::ZERO))).filter(|marked| !marked.is_empty()).unwrap_or(dscps);
    // Reports name the first of equally good candidates, and vendors' guides use the third DSCP of a block of eight.
    let mut dscps: Vec<Dscp> = dscps.iter().collect();
    dscps.order_by_key(|dscp| (dscp.precedence(), dscp.get() % 8 != 2));
    let by_dscp = dscps.into_iter().map(|dscp| Packet { dscp, pcp: Some(dscp.precedence()), class: None });
    by_dscp.chain(pcps.iter().map(|pcp| Packet { dscp: Dscp::ZERO, pcp: Some(pcp), class: None })).collect()
}

impl Source<'_> {
    pub fn emit(&self, candidates: &mut Candidates) -> Vec<Sent> {
        let nic = self.port.nic.as_deref();
        let unmatched = nic.filter(|_| self.misses_flow_rules).map_or(&[][..], |nic| &nic.unmatched_markings);
        let markings = nic.map_or(&[][..], |nic| &nic.markings);
        let mut build = |packets: Vec<Packet>, step: MarkingStep, marking: Option<Marking>| {
            self.stream(&packets, step, marking, candidates)
        };
        if let Some(step) = nic.and_then(|nic| self.blocked(nic)) {
            return vec![build(Vec::new(), step, None)];
        }
        let pauses = self.port.paused().unwrap_or_default();
        let is_unset = markings.iter().all(|marking| marking.is_default);
        // Where nothing is set and no priority is paused, applications may yet mark, and PFC is the fault to report.
        let may_yet_mark = is_unset
            && pauses.is_empty()
            && self.fabric.flow_control == FlowControl::Pfc
            && !self.port.uses_link_pause();
        if markings.is_empty() || may_yet_mark {
            let unshown = if self.intent.marking().is_some() { self.intended() } else { vec![self.assumed()] };
            let mut emissions: Vec<Sent> =
                unshown.into_iter().map(|(packets, step)| build(packets, step, None)).collect();
            emissions
                .extend(self.accepted_jobs().map(|(packet, job)| build(vec![packet], MarkingStep::Known, Some(job))));
            return emissions;
        }
        let mut emissions: Vec<Sent> = Vec::with_capacity(1);
        for marking in markings.iter().chain(unmatched) {
            let (packets, step) = self.shown(marking, pauses, is_unset);
            let emission = build(packets, step, Some(*marking));
            let is_repeat = |(stream, other, _): &Sent| *stream == emission.0 && *other == MarkingStep::Known;
            if step != MarkingStep::Known || !emissions.iter().any(is_repeat) {
                emissions.push(emission);
            }
        }
        emissions
    }

    /// The jobs that an edge port keeps lossless, and that the rest of the fabric must then keep so too.
    fn accepted_jobs(&self) -> impl Iterator<Item = (Packet, Marking)> {
        let is_open = !self.jobs.is_empty() && self.fabric.nics.is_empty() && self.intent.marking().is_none();
        let accepted = if is_open { self.port.lossless_dscps() } else { DscpSet::EMPTY };
        accepted.iter().filter_map(|dscp| {
            let job = self.jobs.iter().find(|job| job.tos.dscp() == dscp)?;
            Some((Packet { dscp, pcp: Some(dscp.precedence()), class: None }, *job))
        })
    }

    fn is_untagged(&self) -> bool {
        self.port.untagged().or(self.peer.and_then(Port::untagged)).is_some()
    }

    /// Faults that stop every sender on a NIC.
    fn blocked(&self, nic: &Nic) -> Option<MarkingStep> {
        let tags = nic.vlans.value().filter(|vlans| !vlans.also_untagged).map_or(&[][..], |vlans| &vlans.tagged);
        let is_carried = |mode: &Mode| tags.iter().any(|(tag, _)| mode.carries(*tag));
        let trusts_pcp = self
            .port
            .classifier()
            .is_some_and(|classifier| classifier.entries.iter().all(|entry| entry.takes.tests_pcp()));
        let untagged_is_lossy = self.port.lossless_class().is_some()
            && self.port.class_of(Dscp::ZERO, None).is_some_and(|class| !self.port.is_lossless(class));
        let refuses_vlan = |peer: &Port| {
            !tags.is_empty() && peer.interface.mode.value().is_some_and(|mode| !is_carried(mode))
                || peer.subinterface_for_untagged(self.port).is_some()
        };
        if nic.rdma.disabled.is_some() && !nic.rdma.running.is(true) {
            Some(MarkingStep::RdmaOff)
        } else if self.peer.is_some_and(refuses_vlan) {
            Some(MarkingStep::VlanNotCarried)
        } else if nic.receives_by_tag && trusts_pcp && untagged_is_lossy && self.is_untagged() {
            Some(MarkingStep::UntaggedPcpTrust)
        } else {
            None
        }
    }

    /// The class that a NIC sends a DSCP in, given the priority that the sender picked, if any.
    fn own_class(&self, dscp: Dscp, picked: Option<Priority>) -> Option<ClassId> {
        let nic = self.port.nic.as_ref()?;
        match nic.trusts_dscp.get() {
            _ if nic.send_map.is_some() => self.port.sending_class(dscp, picked),
            Some(true) => self.port.class_of(dscp, None),
            Some(false) => picked.or(self.is_untagged().then_some(Priority::ZERO)).map(ClassId::from),
            None => None,
        }
    }

    fn packet(&self, dscp: Dscp, picked: Option<Priority>) -> Packet {
        let class = self.own_class(dscp, picked);
        // An unknown PCP gets the benefit of the doubt. The hop reports that it is unknown.
        let likely = || self.peer.and_then(|peer| peer.lossless_pcps().first()).unwrap_or(dscp.precedence());
        Packet { dscp, pcp: Some(class.and_then(priority_of).or(picked).unwrap_or_else(likely)), class }
    }

    fn shown(&self, marking: &Marking, pauses: PrioritySet, is_unset: bool) -> (Vec<Packet>, MarkingStep) {
        let is_unshown = self.port.nic.as_ref().is_some_and(|nic| nic.dscp_unshown);
        let dscp = self.intent.dscps().first().filter(|_| is_unshown).unwrap_or(marking.tos.dscp());
        let picks = self.port.nic.as_ref().is_some_and(|nic| nic.trusts_dscp.is(false));
        let unmarked = marking.is_default.then_some(Priority::ZERO);
        let intended = || self.intent.pcp.get().and_then(|pcps| (pcps & pauses).first().or(pcps.first()));
        let packet = self.packet(dscp, marking.priority.get().or(unmarked).or_else(intended));
        let is_lossy_here = packet.class.map(|class| !self.port.is_lossless(class)).filter(|_| !pauses.is_empty());
        let protected =
            if self.fabric.switch_dscps.is_empty() { self.port.lossless_dscps() } else { self.fabric.switch_dscps };
        let as_dscp = Dscp::new(marking.tos.get().into()).filter(|value| {
            *value != Dscp::ZERO && (protected.contains(*value) || self.intent.dscps().contains(*value))
        });
        let misses_the_fabric =
            !protected.contains(dscp) && (!protected.is_empty() || self.intent.dscp.get().is_some());
        let step = match is_lossy_here {
            _ if as_dscp.is_some() && is_lossy_here.unwrap_or(misses_the_fabric) => MarkingStep::TosIsDscp,
            _ if marking.is_default
                && is_lossy_here.unwrap_or(!pauses.is_empty() && !pauses.contains(Priority::ZERO)) =>
            {
                if is_unset && self.port.nic.as_ref().is_some_and(|nic| !nic.has_stray_marking) {
                    MarkingStep::Unset
                } else {
                    MarkingStep::Partial
                }
            }
            Some(true) => packet.class.and_then(priority_of).map_or(MarkingStep::Known, MarkingStep::NotLossless),
            None if picks && packet.class.is_none() => {
                let choices = if pauses.is_empty() { PrioritySet::ALL } else { pauses };
                return (choices.iter().map(|pcp| self.packet(dscp, Some(pcp))).collect(), MarkingStep::Assumed);
            }
            _ => MarkingStep::Known,
        };
        (if step == MarkingStep::Known { vec![packet] } else { Vec::new() }, step)
    }

    /// Each marking of `[intent]`. A NIC that keeps only some of them lossless is taken to use those.
    fn intended(&self) -> Vec<(Vec<Packet>, MarkingStep)> {
        let send = |(dscp, pcp): (Dscp, Option<Priority>)| {
            let packet = if self.port.nic.is_some() {
                self.packet(dscp, pcp)
            } else {
                Packet { dscp, pcp: pcp.or(Some(dscp.precedence())), class: None }
            };
            let is_lossy = |class: &ClassId| !self.port.is_lossless(*class) && self.port.lossless_class().is_some();
            match packet.class.filter(is_lossy).and_then(priority_of) {
                Some(priority) => (Vec::new(), MarkingStep::NotLossless(priority)),
                None => (vec![packet], MarkingStep::Known),
            }
        };
        let (kept, mut lossy): (Vec<_>, Vec<_>) =
            self.intent.markings().into_iter().map(send).partition(|(_, step)| *step == MarkingStep::Known);
        lossy.truncate(1);
        if kept.is_empty() { lossy } else { kept }
    }

    fn assumed(&self) -> (Vec<Packet>, MarkingStep) {
        if let Some(found) = self.unshown_by_send_map() {
            return found;
        }
        let mut expected = expected_by(self.port);
        let far = self.peer.map(expected_by).unwrap_or_default();
        if self.port.nic.as_ref().is_some_and(|nic| nic.trusts_dscp.is(false)) {
            // Such a NIC sends any DSCP that it is asked to, whatever the priority.
            let paired: Vec<Packet> =
                expected.iter().flat_map(|own| far.iter().map(|far| Packet { dscp: far.dscp, ..*own })).collect();
            expected.extend(paired);
        }
        if expected.is_empty() && self.port.nic.is_none() && self.port.interface.classifier.is_unknown() {
            // Nothing shows what this port expects, so no marking can be ruled out.
            expected.extend(DscpSet::ALL.iter().map(|dscp| Packet { dscp, pcp: Some(dscp.precedence()), class: None }));
        }
        if expected.is_empty() {
            expected = if far.is_empty() { vec![Packet { dscp: Dscp::ZERO, pcp: None, class: None }] } else { far };
        }
        if self.port.nic.is_some() {
            for packet in &mut expected {
                *packet = self.packet(packet.dscp, packet.pcp);
            }
        }
        (expected, MarkingStep::Assumed)
    }

    /// Where the DSCP alone picks the priority, there may be none that reaches a paused one.
    fn unshown_by_send_map(&self) -> Option<(Vec<Packet>, MarkingStep)> {
        let map = self.port.nic.as_ref()?.send_map.as_ref()?;
        let paused = self.port.paused().filter(|paused| !paused.is_empty())?;
        let possible = DscpSet::ALL.without(map.sent_on(PrioritySet::ALL.without(paused)));
        Some(match map.priority(Dscp::ZERO).filter(|_| possible.is_empty()) {
            Some(priority) => (Vec::new(), MarkingStep::NotLossless(priority)),
            None => (possible.iter().map(|dscp| self.packet(dscp, None)).collect(), MarkingStep::Assumed),
        })
    }

    fn stream(
        &self,
        packets: &[Packet],
        step: MarkingStep,
        marking: Option<Marking>,
        candidates: &mut Candidates,
    ) -> Sent {
        let nic = self.port.nic.as_deref();
        let size = nic.map_or(Fact::Unknown, |nic| nic.rdma_mtu).or(self.intent.rdma_mtu);
        let ip_mtu = self.port.interface.mtu.or(self.peer.map_or(Fact::Unknown, |peer| peer.interface.mtu));
        let likely_size = size.or(ip_mtu.map(RdmaMtu::fitting));
        let cnp_dscp = nic.map_or(Fact::Unknown, |nic| nic.cnp_dscp).or(self.intent.cnp_dscp);
        let cnp = Packet {
            dscp: cnp_dscp.get().unwrap_or(Dscp::USUAL_CNP),
            pcp: nic.and_then(|nic| nic.cnp_pcp.get()).or(Some(Priority::USUAL_CNP)),
            class: None,
        };
        let families = || self.port.interface.addresses.iter().map(|(address, _)| address.family());
        let stream = Stream {
            packets: candidates.store(packets),
            marking_assumed: step == MarkingStep::Assumed,
            family: families().min().filter(|least| families().all(|family| family == *least)),
            size: likely_size.get().filter(|_| step != MarkingStep::RdmaOff),
            size_assumed: size.is_unknown(),
            cnp: Some(cnp),
            cnp_assumed: cnp_dscp.is_unknown(),
            bridged_only: false,
            routed: false,
            tunnelled: false,
            rewritten: false,
        };
        let marked_at = marking.map(|marking| marking.at).or(self.intent.marking());
        let sender = Sender {
            port: self.id,
            interface: self.interface,
            marking,
            marked_at,
            sized_at: likely_size.origin(),
            cnp_at: cnp_dscp.origin(),
            rewrite: None,
        };
        (stream, step, sender)
    }
}
