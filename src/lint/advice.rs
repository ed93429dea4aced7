//! Remedies that several rules choose alike.

use super::blame::Failure;
use super::context::{Context, PortView};
use crate::model::*;
use crate::network::PortId;
use crate::network::flow::Packets;

/// What a fix sets where no other port of the switch shows a better value.
const JUMBO: Mtu = Mtu(9216);

/// The ToS that would put a NIC's traffic where the fabric protects it.
pub fn right_tos(context: &Context<'_>, nic: PortView<'_>, setting: Text) -> Option<Remedy> {
    let fabric = context.flow.fabric_of(nic.id)?;
    let own = nic.sends_lossless();
    let far = context.peer(nic.id).map_or(fabric.switch_dscps, |peer| peer.lossless_dscps());
    let choices = if fabric.switch_dscps.is_empty() && far.is_empty() { own } else { own & far };
    Some(Remedy::SetTos { setting, tos: fabric.usual_dscp(choices, context.intent)?.tos() })
}

/// The MTU that the switch's other ports use, if that is enough.
pub fn ample_mtu(context: &Context<'_>, id: PortId, size: Mtu) -> Mtu {
    context.largest_mtu(id.device).filter(|largest| *largest >= size && largest.is_jumbo()).unwrap_or(JUMBO)
}

/// Gives a bare port all that a RoCE port of the same switch has.
pub fn make_like(port: &Port, example: &Port) -> Option<Remedy> {
    let classifier = Remedy::AttachClassifier(example.classifier()?.name);
    let is_larger = |mtu: &Mtu| port.interface.mtu.get().is_some_and(|own| own < *mtu);
    let mtu = example.interface.mtu.get().filter(is_larger).map(Remedy::SetMtu);
    let watchdog =
        (example.watchdog.is(Watchdog::On) && !port.watchdog.is(Watchdog::On)).then_some(Remedy::EnableWatchdog);
    Some(Remedy::Several([classifier].into_iter().chain(mtu).chain(watchdog).collect()))
}

/// The class that suits CNPs: served first, and never paused.
pub fn cnp_class(port: &Port) -> Option<ClassId> {
    let strict = port.queues.iter().rposition(|queue| queue.scheduler.is(Scheduler::Strict))?;
    ClassId::new(strict as u64).filter(|class| !port.is_lossless(*class))
}

/// Maps the packet's marking to a class, if it is sure to have that one.
pub fn map_to(failure: &Failure<'_>, class: Option<ClassId>) -> Option<Remedy> {
    let (packet, stream) = (failure.packet, failure.hop.stream);
    let is_only_one = matches!(stream.packets, Packets::One(_)) && failure.is_known_to_carry();
    let class = class.filter(|_| !stream.marking_assumed || is_only_one)?;
    match packet.pcp {
        _ if packet.dscp != Dscp::ZERO => Some(Remedy::MapDscp { dscp: packet.dscp, class }),
        Some(pcp) if packet.is_marked_by_pcp_only() => Some(Remedy::MapPcp { pcp, class }),
        _ => None,
    }
}

/// Of the receiver's lossless classes, the one whose priority most of the fabric pauses.
pub fn likeliest_lossless<'a>(failure: &'a Failure<'_>) -> Option<(ClassId, &'a Class)> {
    let port = &failure.receiver;
    let classes = (0..).map_while(ClassId::new).zip(port.classes.iter()).filter(|(_, class)| class.is_lossless());
    classes.min_by_key(|(id, class)| {
        let is_reached = port.classifier().iter().flat_map(|found| &found.entries).any(|entry| entry.class.is(*id));
        std::cmp::Reverse((class.pauses.get().map(|own| failure.support(own)), is_reached))
    })
}

/// Moving RoCE to a class is no fix if the sender ignores the priority that the class pauses, unless the sender is
/// the odd one and has a fix of its own.
pub fn would_stop_sender(failure: &Failure<'_>, class: &Class) -> bool {
    let sent_in = failure.hop.sending.as_ref().zip(failure.packet.class).and_then(|(from, own)| from.class(own));
    let obeyed = sent_in.and_then(|own| own.stopped_by.get()).filter(|obeyed| !obeyed.is_empty());
    obeyed.zip(class.pauses.get()).is_none_or(|(obeyed, paused)| {
        !(obeyed & paused).is_empty() || failure.support(paused) > failure.support(obeyed)
    })
}
