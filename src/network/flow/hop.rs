//! The hop check: the receiver classifies the packet, that class is lossless, PFC is on, and the
//! priority that it pauses stops the sender's queue.

use super::{Candidates, FlowControl, Packet, Packets, Stream};
use crate::model::*;

/// In the order of the steps, so that a later fault means that a packet got further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fault {
    /// One end uses link pause and the other PFC.
    PauseConflict,
    NoClassifier,
    /// The receiver classifies by PCP alone, and the packet has none.
    CosLost,
    Unmatched,
    ClassLossy,
    PfcOff {
        at_sender: bool,
        at_receiver: bool,
    },
    PriorityMismatch,
}

/// From worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Outcome {
    Fault(Fault),
    /// A finding made elsewhere covers it.
    Silenced,
    /// There is no flow control, and none is expected.
    Lossy,
    /// Nothing disagrees, but something is not shown or waits for DCBX.
    Unproven,
    LinkPause,
    Lossless,
}

/// What is not shown at one end of a hop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Doubts(u8);

impl Doubts {
    fn add(&mut self, topic: Topic) {
        self.0 |= 1 << topic as u8;
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn topics(self) -> impl Iterator<Item = Topic> {
        [Topic::Attachment, Topic::Classification, Topic::Pfc, Topic::Marking]
            .into_iter()
            .filter(move |topic| self.0 >> *topic as u8 & 1 == 1)
    }
}

/// How a stream fared on one hop. Of several candidate markings, the one that got furthest stands for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Crossing {
    pub outcome: Outcome,
    /// As on the wire, with its class at the sender. `None` for a stream that was lost before.
    pub packet: Option<Packet>,
    /// Its class at the receiver.
    pub class: Option<ClassId>,
    /// The priority that protects it.
    pub priority: Option<Priority>,
    /// The entry that takes it has a policer.
    pub is_policed: bool,
    /// At the sender, and at the receiver.
    pub doubts: [Doubts; 2],
    /// As it goes on from the receiver.
    pub next: Stream,
}

impl Outcome {
    pub fn is_misclassified(self) -> bool {
        matches!(self, Self::Fault(Fault::NoClassifier | Fault::CosLost | Fault::Unmatched | Fault::ClassLossy))
    }
}

impl Stream {
    /// What a receiver's classifier makes of one of its packets.
    pub fn classify<'p>(&self, packet: Packet, receiver: &'p Port, from_switch: bool) -> Option<Classified<'p>> {
        let pcp = packet.pcp.or(receiver.untagged_pcp).unwrap_or(Priority::ZERO);
        // Inside VXLAN the outer UDP port is not RoCE's.
        let is_roce = !(self.tunnelled && from_switch && receiver.nic.is_none() && receiver.is_routed());
        Some(receiver.classifier()?.classify(Header { dscp: packet.dscp, pcp, family: self.family, is_roce }))
    }

    /// A packet as it crosses the wire between two ports.
    pub fn on_wire(&self, packet: Packet, from: Option<&Port>, to: Option<&Port>) -> Packet {
        let is_routed = from.is_some_and(|from| from.nic.is_none() && (self.routed || from.is_routed()));
        let is_untagged = |port: &Port| port.untagged().is_some();
        let pcp = if from.is_some_and(Port::tags_priority) {
            packet.pcp
        } else if from.is_some_and(is_untagged) || to.is_some_and(is_untagged) {
            None
        } else if is_routed {
            Some(packet.dscp.precedence())
        } else {
            packet.pcp
        };
        Packet { pcp, ..packet }
    }
}

/// Either end may be a host that is not among the inputs.
pub fn cross(
    from: Option<&Port>,
    to: Option<&Port>,
    stream: Stream,
    flow_control: FlowControl,
    candidates: &mut Candidates,
) -> Crossing {
    let step = |packet: Packet| Step::new(from, to, &stream, packet, flow_control);
    let lost = Crossing {
        outcome: Outcome::Silenced,
        packet: None,
        class: None,
        priority: None,
        is_policed: false,
        doubts: Default::default(),
        next: stream,
    };
    let mut crossing = match stream.packets {
        Packets::Lost => return lost,
        Packets::One(packet) => step(packet).judged(None).onward(),
        Packets::AnyOf(_) => {
            let sent = candidates.get(&stream.packets);
            let (mut best, mut last, mut survivors) = (None::<Crossing>, None, Vec::with_capacity(sent.len()));
            for packet in sent {
                let judged = step(*packet).judged(last.as_ref());
                let crossing = last.insert(judged).onward();
                if best.is_none_or(|best| crossing.outcome > best.outcome) {
                    best = Some(crossing);
                    survivors.clear();
                }
                if let Packets::One(next) = crossing.next.packets
                    && best.is_some_and(|best| crossing.outcome == best.outcome)
                    && survivors.last() != Some(&next)
                {
                    survivors.push(next);
                }
            }
            let Some(best) = best else { return lost };
            let packets = if survivors == sent { stream.packets } else { candidates.store(&survivors) };
            Crossing { next: Stream { packets, ..best.next }, ..best }
        }
    };
    let packets = candidates.get(&crossing.next.packets);
    let is_pcp_only = !packets.is_empty() && packets.iter().all(|packet| packet.is_marked_by_pcp_only());
    // A port that expects any PCP also has 0 among its candidates, which marks nothing.
    let sent = candidates.get(&stream.packets);
    let was_pcp_only =
        sent.iter().all(|packet| packet.dscp == Dscp::ZERO) && sent.iter().any(|packet| packet.is_marked_by_pcp_only());
    crossing.next.bridged_only = stream.bridged_only
        || is_pcp_only
        || was_pcp_only && packets.iter().all(|packet| packet.dscp == Dscp::ZERO)
        || crossing.next.is_lost() && crossing.packet.is_some_and(|packet| packet.dscp == Dscp::ZERO);
    crossing.next.cnp = stream.cnp.filter(|_| !crossing.next.is_lost()).map(|cnp| stream.on_wire(cnp, from, to));
    if let Some((cnp, to)) = crossing.next.cnp.as_mut().zip(to).filter(|_| crossing.next.rewritten) {
        // A switch that gives untagged data a PCP may give CNPs one too.
        let written = || to.classify(cnp.dscp, None, stream.family)?.entry()?.effects.as_ref()?.pcp;
        cnp.pcp = cnp.pcp.or_else(|| Some(written()?.0));
    }
    crossing.next.routed = to.is_some_and(Port::is_routed);
    crossing
}

struct Step<'a> {
    from: Option<&'a Port>,
    to: Option<&'a Port>,
    flow_control: FlowControl,
    packet: Packet,
    classified: Option<Classified<'a>>,
    crossing: Crossing,
}

const SENDER: usize = 0;
const RECEIVER: usize = 1;

impl<'a> Step<'a> {
    fn new(
        from: Option<&'a Port>,
        to: Option<&'a Port>,
        stream: &Stream,
        packet: Packet,
        flow_control: FlowControl,
    ) -> Self {
        let packet = stream.on_wire(packet, from, to);
        let classified = to.and_then(|to| stream.classify(packet, to, from.is_some_and(|from| from.nic.is_none())));
        let unclassified = to.filter(|to| to.lacks_classifier()).map(|_| ClassId::ZERO);
        let class = classified.and_then(Classified::class).or(unclassified);
        let crossing = Crossing {
            outcome: Outcome::Unproven,
            packet: Some(packet),
            class,
            priority: None,
            is_policed: false,
            doubts: Default::default(),
            next: *stream,
        };
        Self { from, to, flow_control, packet, classified, crossing }
    }

    /// The checks never read the DSCP, so a packet that is classified like the last fares as that did.
    fn judged(mut self, last: Option<&Self>) -> Self {
        let is_alike = |last: &&Self| {
            let taker = |own: Classified<'a>| (std::mem::discriminant(&own), own.entry().map(std::ptr::from_ref));
            last.classified.map(taker) == self.classified.map(taker)
                && Packet { dscp: self.packet.dscp, ..last.packet } == self.packet
        };
        match last.filter(is_alike) {
            Some(last) => self.crossing = Crossing { packet: self.crossing.packet, ..last.crossing },
            None => self.crossing.outcome = self.judge().unwrap_or_else(|stopped| stopped),
        }
        self
    }

    fn onward(&self) -> Crossing {
        let (mut crossing, outcome) = (self.crossing, self.crossing.outcome);
        let is_poisoned = matches!(self.classified, Some(Classified::Poisoned))
            || self.to.is_some_and(|to| to.interface.classifier.is_poisoned());
        let mut onward = Packet {
            class: self.crossing.class,
            pcp: self.packet.pcp.or(self.to.and_then(|to| to.untagged_pcp)),
            ..self.packet
        };
        if let Some(effects) = self.classified.and_then(Classified::entry).and_then(|entry| entry.effects.as_ref()) {
            let before = onward;
            onward.dscp = effects.dscp.map_or(onward.dscp, |(dscp, _)| dscp);
            onward.pcp = effects.pcp.map(|(pcp, _)| pcp).or(onward.pcp);
            crossing.next.rewritten |= onward != before;
            crossing.is_policed = effects.policer.is_some();
        }
        let is_lost = outcome.is_misclassified()
            || is_poisoned
            || outcome == Outcome::Fault(Fault::PauseConflict) && self.packet.dscp == Dscp::ZERO;
        crossing.next.packets = if is_lost { Packets::Lost } else { Packets::One(onward) };
        crossing
    }

    fn ends(&self) -> impl Iterator<Item = (usize, &'a Port)> + use<'a> {
        [(SENDER, self.from), (RECEIVER, self.to)].into_iter().filter_map(|(end, port)| Some((end, port?)))
    }

    fn any_end(&self, test: impl Fn(&Port) -> bool) -> bool {
        self.from.is_some_and(&test) || self.to.is_some_and(&test)
    }

    fn doubt(&mut self, end: usize, topic: Topic) {
        self.crossing.doubts[end].add(topic);
    }

    /// A known value. An unknown one is noted, and a poisoned one stops the hop.
    fn read<T: Copy>(&mut self, fact: Fact<T>, end: usize, topic: Topic) -> Result<Option<T>, Outcome> {
        if fact.is_unknown() {
            self.doubt(end, topic);
        }
        if fact.is_poisoned() { Err(Outcome::Silenced) } else { Ok(fact.get()) }
    }

    /// `Err` is the outcome of a step that stops the later ones.
    fn judge(&mut self) -> Result<Outcome, Outcome> {
        if !self.any_end(|port| !port.uses_link_pause()) {
            return Ok(Outcome::LinkPause);
        }
        if self.flow_control != FlowControl::Pfc {
            return self.without_pfc();
        }
        if self.any_end(|port| port.link_pause_line().is_some()) {
            if self.any_end(|port| port.link_pause_line().is_some() && port.pfc.is(Pfc::On)) {
                return Err(Outcome::Silenced);
            }
            if self.any_end(|port| port.uses_pfc()) {
                return Err(Outcome::Fault(Fault::PauseConflict));
            }
        }
        let pauses = self.to.map(|to| self.lossless_class(to)).transpose()?.flatten();
        let obeys = self.from.map(|from| self.obeyed(from)).transpose()?.flatten();
        let is_forced = self.pfc_is_on(obeys)?;
        let agreed = pauses.unwrap_or(PrioritySet::ALL) & obeys.unwrap_or(PrioritySet::ALL);
        if agreed.is_empty() {
            return Err(Outcome::Fault(Fault::PriorityMismatch));
        }
        self.crossing.priority = pauses.or(obeys).and(agreed.first());
        let is_proven = is_forced
            && self.crossing.doubts == [Doubts::default(); 2]
            && (self.to.is_some() || self.packet.class.is_some());
        Ok(if is_proven { Outcome::Lossless } else { Outcome::Unproven })
    }

    fn without_pfc(&mut self) -> Result<Outcome, Outcome> {
        // One end known to have link pause off settles it for both.
        let may_pause = self.ends().all(|(_, port)| port.link_pause.get().is_none_or(|pause| pause == LinkPause::On));
        for (end, port) in self.ends() {
            self.read(port.pfc, end, Topic::Pfc)?;
            if may_pause {
                self.read(port.link_pause, end, Topic::Pfc)?;
            }
        }
        Ok(if self.crossing.doubts == [Doubts::default(); 2] { Outcome::Lossy } else { Outcome::Unproven })
    }

    /// The priorities that the receiver pauses for this packet, if known.
    fn lossless_class(&mut self, to: &Port) -> Result<Option<PrioritySet>, Outcome> {
        match (&to.interface.classifier, self.classified) {
            (Fact::Poisoned, _) | (_, Some(Classified::Poisoned)) => return Err(Outcome::Silenced),
            (Fact::Known(None, _), _) if !to.is_lossless(ClassId::ZERO) => {
                return Err(Outcome::Fault(Fault::NoClassifier));
            }
            // A NIC that pauses nothing has no lossless class to miss: PFC is what is wrong.
            _ if to.nic.is_some() && to.paused() == Some(PrioritySet::EMPTY) => return Ok(None),
            _ => {}
        }
        let Some(class) = self.crossing.class.and_then(|class| to.class(class)) else {
            self.doubt(RECEIVER, Topic::Classification);
            return Ok(to.paused().filter(|all| !all.is_empty()));
        };
        let entry = self.classified.and_then(Classified::entry);
        let is_by_tag = self.packet.pcp.is_some() && entry.is_some_and(|entry| entry.takes.tests_pcp());
        if is_by_tag && !self.from.is_some_and(Port::tags_priority) {
            let may_be_untagged = |port: &Port| {
                port.nic.as_ref().map_or(port.interface.mode.is_unknown(), |nic| {
                    nic.vlans.value().is_none_or(|vlans| vlans.also_untagged)
                })
            };
            for (end, _) in self.ends().filter(|(_, port)| may_be_untagged(port)) {
                self.doubt(end, Topic::Marking);
            }
        }
        match self.read(class.pauses, RECEIVER, if to.nic.is_some() { Topic::Pfc } else { Topic::Attachment })? {
            Some(PrioritySet::EMPTY) => Err(Outcome::Fault(self.why_lossy(to))),
            pauses => Ok(pauses),
        }
    }

    /// How the packet came to be in a class that the receiver never pauses.
    fn why_lossy(&self, to: &Port) -> Fault {
        let is_pcp_only = || to.lossless_dscps().is_empty() && !to.lossless_pcps().is_empty();
        let is_nic = to.nic.is_some();
        let is_default = matches!(self.classified, Some(Classified::Fallback(_)))
            || is_nic && self.crossing.class == Some(ClassId::ZERO);
        if self.packet.pcp.is_none() && is_pcp_only() {
            Fault::CosLost
        } else if is_default {
            Fault::Unmatched
        } else if is_nic {
            Fault::PriorityMismatch
        } else {
            Fault::ClassLossy
        }
    }

    /// The pause priorities that stop this packet at the sender, if known.
    fn obeyed(&mut self, from: &Port) -> Result<Option<PrioritySet>, Outcome> {
        let topic = if from.nic.is_some() { Topic::Pfc } else { Topic::Attachment };
        match self.packet.class.and_then(|class| from.class(class)) {
            Some(class) => self.read(class.stopped_by, SENDER, topic),
            None => {
                // A switch's unknown class was noted where the packet came in.
                if from.nic.is_some() {
                    self.doubt(SENDER, Topic::Classification);
                }
                self.read(from.obeyed_priorities(), SENDER, topic)
            }
        }
    }

    fn pfc_mode(&mut self, end: usize, port: Option<&Port>) -> Result<Option<Pfc>, Outcome> {
        let Some(port) = port else { return Ok(Some(Pfc::On)) };
        let mode = self.read(port.pfc, end, Topic::Pfc)?;
        let obeys_none =
            || !port.classes.is_empty() && port.classes.iter().all(|class| class.stopped_by.is(PrioritySet::EMPTY));
        // Link pause wins over a PFC that is only negotiated.
        let is_off = port.link_pause_line().is_some() || (end == SENDER || port.nic.is_some()) && obeys_none();
        Ok(if is_off { Some(Pfc::Off) } else { mode })
    }

    /// Whether PFC is on at both ends without any negotiation.
    fn pfc_is_on(&mut self, obeys: Option<PrioritySet>) -> Result<bool, Outcome> {
        let modes = [self.pfc_mode(SENDER, self.from)?, self.pfc_mode(RECEIVER, self.to)?];
        // A switch that queues the packet in a class that no pause stops has a finding where it came in.
        if obeys == Some(PrioritySet::EMPTY)
            && self.from.is_some_and(|from| from.nic.is_none() && from.classes.iter().any(Class::is_lossless))
            && self.to.is_none()
        {
            return Err(Outcome::Silenced);
        }
        match modes.map(|mode| mode == Some(Pfc::Off)) {
            [false, false] => Ok(modes == [Some(Pfc::On); 2]),
            [at_sender, at_receiver] => Err(Outcome::Fault(Fault::PfcOff { at_sender, at_receiver })),
        }
    }
}
