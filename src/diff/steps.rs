//! Compares each port with its earlier self, for what following the later traffic alone would miss: a step broken
//! behind an older fault, and a change to what was only assumed.

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::effect::{Fate, fates, same_interface};
use super::sides::{Pairing, Sides};
use crate::base::rule::{Rule, Severity};
use crate::config::{Intent, RoceMode};
use crate::lint::{Analysis, Violation, is_on_path};
use crate::model::*;
use crate::network::flow::{Carried, Flow, FlowControl, Hop, MarkingStep, Outcome, Packet, Reach};
use crate::network::{InterfaceId, Network, PortId};

/// The RoCE ports whose QoS the change alters. They stay RoCE ports and are known to carry it, so that stripping a
/// port cannot hide it. An untouched port keeps the benefit of the doubt it had.
pub fn carried(
    pairing: &Pairing,
    before: &Network,
    flow: &Flow,
    after: &Network,
    changed: &FxHashSet<Text>,
) -> Vec<Carried> {
    let ports = pairing.touched_ports(&before.site, &after.site, changed).into_iter();
    let weakened =
        ports.filter(|(id, later)| flow.roles[*id].roce && has_weakened(before.port(*id), after.port(*later)));
    let relied_on_pfc = |id: PortId| {
        flow.flow_control_at(id) == FlowControl::Pfc
            && has_pfc(before.port(id))
            && before.peer(id).is_none_or(|peer| !lacks_pfc(before.port(peer)))
    };
    weakened.map(|(id, port)| Carried { port, relied_on_pfc: relied_on_pfc(id) }).collect()
}

/// Whether a port's flow control or classification is no longer what it was.
fn has_weakened(before: &Port, after: &Port) -> bool {
    !before.lossless_dscps().without(after.lossless_dscps()).is_empty()
        || !before.lossless_pcps().without(after.lossless_pcps()).is_empty()
        || !paused(before).without(paused(after)).is_empty()
        || before.uses_pfc() && !after.uses_pfc()
        || has_pfc(before) && !has_pfc(after)
        || before.uses_link_pause() && !after.uses_link_pause()
        || before.is_set_up_for_roce() && !after.is_set_up_for_roce()
}

fn paused(port: &Port) -> PrioritySet {
    port.paused().unwrap_or_default()
}

/// PFC is on, or a switch has a class that waits for it to be negotiated.
fn has_pfc(port: &Port) -> bool {
    let may_negotiate =
        || !port.pfc.is(Pfc::Off) && port.link_pause_line().is_none() && port.lossless_class().is_some();
    if port.nic.is_some() { port.uses_pfc() } else { port.pfc.is(Pfc::On) || may_negotiate() }
}

fn lacks_pfc(port: &Port) -> bool {
    port.pfc.is(Pfc::Off) || port.paused_priorities().is(PrioritySet::EMPTY)
}

/// One interface of a port, before and after.
struct Step<'a> {
    old: &'a Port,
    new: &'a Port,
    /// The far end of its link, before and after.
    far: [Option<&'a Port>; 2],
    intents: [&'a Intent; 2],
}

fn diagnostic(rule: Rule, cause: impl Into<Text>, message: impl Into<Text>, culprit: Location) -> Diagnostic {
    Diagnostic::new(rule, Scope::Device, cause, message, culprit)
}

impl Step<'_> {
    fn is_switch(&self) -> bool {
        self.new.nic.is_none()
    }

    fn link_pause(&self) -> Option<Diagnostic> {
        let Self { old, new, far, .. } = self;
        if let Some(at) = new.link_pause_line().filter(|_| old.link_pause_line().is_none()) {
            let pfc = far[1].filter(|far| far.uses_pfc())?.pfc.origin()?.says("uses PFC");
            let message = "This port now uses link pause and its far end PFC. Each ignores the other's pause frames, so RoCE is dropped under load.";
            return Some(
                diagnostic(Rule::PauseConflict, "link pause", message, at.says("uses link pause")).citing([pfc]),
            );
        }
        let was_paused = old.uses_link_pause() && far[0].is_none_or(Port::uses_link_pause);
        let at =
            new.link_pause.origin().filter(|_| was_paused && !new.link_pause.is(LinkPause::On) && lacks_pfc(new))?;
        let message = "Link pause kept RoCE lossless here and no longer does, so RoCE is dropped under load. If that is meant, set mode = \"lossy\" under [intent] in rocelint.toml.";
        let off = diagnostic(Rule::NoFlowControl, "link pause", message, at.says("no longer pauses both ways"));
        Some(off.with_severity(Severity::Error))
    }

    fn classifier(&self) -> Option<Diagnostic> {
        let Self { old, new, .. } = self;
        let is_lost = old.lossless_class().is_some() && new.lacks_classifier() && !new.is_lossless(ClassId::ZERO);
        let at = new.interface.classifier.origin().filter(|_| is_lost)?;
        let cause = new.interface.subinterface.map_or("classifier".into(), |own| own.name);
        let message =
            "Nothing classifies what arrives here any more, so RoCE joins the default queue and is dropped under load.";
        Some(diagnostic(Rule::ClassifierMissing, cause, message, at.says("no classifier")))
    }

    fn pfc(&self) -> Option<Diagnostic> {
        let Self { old, new, far, .. } = self;
        if new.uses_link_pause() || !has_pfc(old) {
            return None;
        }
        let pauses_nothing = new.paused_priorities().origin_if(PrioritySet::EMPTY).filter(|_| !paused(old).is_empty());
        if let Some(at) = pauses_nothing.filter(|_| self.is_switch() && !new.pfc.is(Pfc::Off)) {
            let message = "No class on this port is paused any more, so RoCE is dropped when its buffer fills.";
            return Some(diagnostic(Rule::ClassNotLossless, "paused", message, at.says("pauses no priority")));
        }
        let cannot_negotiate = || [Some(*new), far[1]].into_iter().flatten().any(|end| end.negotiates.is(false));
        if let Some(at) = new.pfc.origin_if(Pfc::Auto).filter(|_| old.pfc.is(Pfc::On) && cannot_negotiate()) {
            let message = "PFC on this port now waits for a DCBX negotiation that cannot succeed, so it stays off.";
            let waits = diagnostic(Rule::PfcAuto, "pfc", message, at.says("PFC waits for DCBX"));
            return Some(waits.with_severity(Severity::Error).fixed_by(Remedy::EnablePfc(None)));
        }
        let obeyed = old.obeyed_priorities().get().is_some_and(|obeyed| !obeyed.is_empty());
        let deaf = new.obeyed_priorities().origin_if(PrioritySet::EMPTY).filter(|_| obeyed);
        let at = new.pfc.origin_if(Pfc::Off).or(pauses_nothing).or(deaf)?;
        // Output says "off" of an unplugged port too.
        let is_certain = at.set_by != SetBy::Output || far[1].is_some() || !self.is_switch();
        let message = "PFC no longer works on this port, so RoCE is dropped whenever a buffer on the link fills.";
        let off = diagnostic(Rule::PfcOff, "pfc", message, at.says("PFC off")).certain(is_certain);
        Some(off.fixed_by(Remedy::EnablePfc(paused(old).first())))
    }

    fn priority(&self) -> Option<Diagnostic> {
        let [was_wanted, wanted] = [0, 1].map(|side| {
            let intended = self.intents[side].priority.get().filter(|_| self.is_switch());
            intended.or(self.far[side].map(paused)).unwrap_or_default()
        });
        let (now, at) = self.new.paused_priorities().known()?;
        let had_agreed = !(paused(self.old) & was_wanted).is_empty();
        let is_moved = !now.is_empty() && !paused(self.old).without(now).is_empty();
        (had_agreed && is_moved && !wanted.is_empty() && (now & wanted).is_empty()).then(|| {
            let message =
                text!("This port now pauses priority {now} and RoCE needs {wanted}, so it is dropped under load.");
            diagnostic(Rule::PfcPriorityMismatch, "priority", message, at.says(text!("pauses priority {now}")))
        })
    }

    fn marking(&self) -> Option<Diagnostic> {
        let [was_wanted, wanted] = [0, 1].map(|side| {
            let intended = self.intents[side].dscp.get().filter(|_| self.is_switch());
            intended.or_else(|| self.far[side].map(Port::lossless_dscps)).unwrap_or_default()
        });
        let agreed = self.old.lossless_dscps() & was_wanted & wanted;
        let is_lost = !agreed.is_empty() && wanted.iter().all(|dscp| self.is_lossy(dscp, None));
        let classifier = self.new.classifier().filter(|_| is_lost && self.new.lossless_pcps().is_empty())?;
        let message = text!("This port no longer keeps DSCP {agreed} lossless, so RoCE is dropped under load.");
        let at = classifier.at.says(text!("has no lossless class for DSCP {agreed}"));
        Some(diagnostic(Rule::MarkingUnmatched, classifier.name, message, at))
    }

    fn is_lossy(&self, dscp: Dscp, pcp: Option<Priority>) -> bool {
        let class = self.new.class_of(dscp, pcp).and_then(|class| self.new.class(class));
        class.is_some_and(|class| class.pauses.is(PrioritySet::EMPTY))
    }

    /// `sent` is what the host was known or assumed to send before, the likeliest first.
    fn assumed_marking(&self, sent: &[Packet]) -> Option<Diagnostic> {
        let was_lossless = |packet: &&Packet| {
            self.old.class_of(packet.dscp, packet.pcp).is_some_and(|class| self.old.is_lossless(class))
        };
        let packet = sent.iter().find(was_lossless).filter(|packet| self.is_lossy(packet.dscp, packet.pcp))?;
        let classifier = self.new.classifier()?;
        let message = text!(
            "RoCE was taken to arrive with {packet}, which this port no longer keeps lossless. Unless the hosts change too, it is dropped under load."
        );
        let at = classifier.at.says(text!("has no lossless class for {packet}"));
        Some(diagnostic(Rule::MarkingUnmatched, classifier.name, message, at).certain(false))
    }

    fn assumed_priority(&self) -> Option<Diagnostic> {
        let (was, (now, at)) = (paused(self.old), self.new.paused_priorities().known()?);
        let is_assumed = self.far[1].is_none() && self.intents[1].priority.is_unknown();
        (is_assumed && !was.is_empty() && !now.is_empty() && (was & now).is_empty()).then(|| {
            let message = text!(
                "This port paused priority {was} and now pauses {now}. Unless the hosts change too, RoCE is dropped under load."
            );
            diagnostic(Rule::PfcPriorityMismatch, "priority", message, at.says(text!("pauses priority {now}"))).certain(false)
        })
    }

    fn assumed_size(&self) -> Option<Diagnostic> {
        let nic_size = |side: usize| self.far[side]?.nic.as_ref()?.rdma_mtu.get();
        let is_shown = self.intents[1].rdma_mtu.get().or(nic_size(1)).is_some()
            || self.far[1].is_some_and(|far| far.interface.mtu.get().is_some());
        let (was, (mtu, at)) =
            self.old.interface.mtu.get().zip(self.new.interface.mtu.known()).filter(|_| !is_shown)?;
        let size = nic_size(0).or(self.intents[0].rdma_mtu.get()).unwrap_or(RdmaMtu::fitting(was)).packet(None);
        (mtu < size && size <= was).then(|| {
            let message = text!(
                "RoCE packets of {size} bytes fitted this port, and do not fit its new MTU of {mtu}. Unless the hosts send smaller ones, large messages are lost."
            );
            let too_small = diagnostic(Rule::MtuTooSmall, "port", message, at.says(text!("MTU {mtu}")));
            too_small.certain(false).fixed_by(Remedy::SetMtu(was))
        })
    }
}

/// The markings that came into each switch port from a host, where the later side only assumes them.
fn markings_now_assumed<'a>(sides: &Sides<'a>, after: &Analysis) -> FxHashMap<PortId, &'a [Packet]> {
    let entry = |analysis: &Analysis, id: PortId| {
        if analysis.network.is_switch(id) { Some(id) } else { analysis.network.peer(id) }
    };
    let assumed = after.flow.emissions.iter().filter(|emission| emission.step == MarkingStep::Assumed);
    let assumed: FxHashSet<PortId> =
        assumed.filter_map(|own| entry(after, after.flow.sender(own.sender).port)).collect();
    let flow = &sides.before.flow;
    let sent = flow.emissions.iter().rev().filter_map(|emission| {
        let later = sides.later(entry(sides.before, flow.sender(emission.sender).port)?)?;
        assumed.contains(&later).then(|| (later, flow.candidates.get(&emission.stream.packets)))
    });
    sent.collect()
}

/// For each port that a switch sends assumed markings to, the likeliest that it got before, if it still gets that.
fn markings_passed_on(sides: &Sides<'_>, after: &Analysis) -> FxHashMap<PortId, Packet> {
    let arriving = |side: &Analysis| {
        let mut found: FxHashMap<PortId, Vec<Packet>> = FxHashMap::default();
        for hop in side.flow.hops.iter().filter(|hop| hop.stream.marking_assumed && is_on_path(hop)) {
            let Some((from, to)) = hop.from.zip(hop.to).filter(|(from, _)| side.network.is_switch(*from)) else {
                continue;
            };
            let on_wire =
                |own: &Packet| hop.stream.on_wire(*own, Some(side.network.port(from)), Some(side.network.port(to)));
            found.entry(to).or_default().extend(side.flow.candidates.get(&hop.stream.packets).iter().map(on_wire));
        }
        found
    };
    let now = arriving(after);
    let kept = |(id, packets): (PortId, Vec<Packet>)| {
        let (later, likeliest) = (sides.later(id)?, *packets.first()?);
        now.get(&later)?.iter().any(|own| own.dscp == likeliest.dscp).then_some((later, likeliest))
    };
    arriving(sides.before).into_iter().filter_map(kept).collect()
}

/// What the change breaks at its ports, unless a rule has already said so.
pub fn broken(sides: &Sides<'_>, changed: &FxHashSet<Text>) -> Vec<Violation> {
    let (before, Some(after)) = (sides.before, sides.after) else { return Vec::new() };
    let intents = [before, after].map(|side| &side.network.site.config.intent);
    let passes = |test: fn(&Hop) -> bool| -> FxHashSet<PortId> {
        let passing = after.flow.hops.iter().filter(|hop| hop.crossing.outcome >= Outcome::Unproven && test(hop));
        passing.filter_map(|hop| hop.to).collect()
    };
    let passing = LazyCell::new(|| passes(|_| true));
    let guessed = LazyCell::new(|| passes(|hop| hop.reach == Reach::Guessed && !hop.stream.marking_assumed));
    let sent = LazyCell::new(|| markings_now_assumed(sides, after));
    let passed_on = LazyCell::new(|| markings_passed_on(sides, after));
    let mut found = Vec::new();
    for (id, later) in sides.touched_roce_ports(changed).into_iter().filter(|(_, id)| after.flow.roles[*id].is_data) {
        let far = [(before, id), (after, later)].map(|(side, id)| Some(side.network.port(side.network.peer(id)?)));
        let needs_pfc = [(before, id), (after, later)].map(|(side, id)| side.flow.flow_control_at(id));
        let needs_pfc = needs_pfc[0] == FlowControl::Pfc && needs_pfc[1] != FlowControl::Lossy;
        let is_edge = after.flow.roles[later].edge;
        for interface in before.network.certain_interfaces(id) {
            let old = before.network.port_through(id, interface);
            let step = Step { old, new: &same_interface(old, &after.network, later), far, intents };
            let by_pfc = || {
                let unreached = || step.priority().or_else(|| step.marking()).filter(|_| !passing.contains(&later));
                let marking = || step.assumed_marking(sent.get(&later)?);
                let assumed = || marking().or_else(|| step.assumed_priority()).filter(|_| !guessed.contains(&later));
                let in_transit = || step.assumed_marking(&[*passed_on.get(&later)?]).filter(|_| step.is_switch());
                let assumed = || if is_edge { assumed() } else { in_transit() };
                step.classifier().or_else(|| step.pfc()).or_else(unreached).or_else(assumed)
            };
            let lossy = step.link_pause().or_else(|| (needs_pfc && !step.new.uses_link_pause()).then(by_pfc)?);
            let lossy = lossy.filter(|_| !intents[1].mode.is(RoceMode::Lossy));
            let too_large = step.assumed_size().filter(|_| is_edge);
            found.extend(lossy.into_iter().chain(too_large).map(|diagnostic| (id, later, diagnostic)));
        }
    }
    if found.is_empty() { Vec::new() } else { unreported(sides, after, changed, found) }
}

/// `found` has each port's earlier and later id.
fn unreported(
    sides: &Sides<'_>,
    after: &Analysis,
    changed: &FxHashSet<Text>,
    found: Vec<(PortId, PortId, Diagnostic)>,
) -> Vec<Violation> {
    let is_error = |own: &&Violation| own.severity == Severity::Error && own.diagnostic.rule != Rule::SitePolicy;
    let place = |own: &Violation| Some((own.port?, own.diagnostic.rule));
    let old_errors = sides.before.violations.iter().filter(is_error).filter_map(place);
    let old_errors: FxHashSet<_> = old_errors.filter_map(|(id, rule)| Some((sides.later(id)?, rule))).collect();
    // An error in lines that did not change may have been waiting behind an older one, and then counts as old.
    let is_certainly_new = |own: &&Violation| {
        old_errors.is_empty() || own.diagnostic.locations.iter().any(|cited| changed.contains(&cited.origin.path))
    };
    let new_errors = after.violations.iter().filter(is_error).filter(is_certainly_new);
    let new_errors = new_errors.filter(|own| place(own).is_some_and(|place| !old_errors.contains(&place)));
    let failed: FxHashSet<PortId> = new_errors.flat_map(|own| [own.port, own.peer]).flatten().collect();
    let failed_fabrics: FxHashSet<_> = failed.iter().map(|id| after.flow.roles[*id].fabric).collect();
    let reported: FxHashSet<_> = after.violations.iter().filter_map(place).collect();
    let fates = fates(sides.before);
    let is_unreported = |(id, later, diagnostic): &(PortId, PortId, Diagnostic)| {
        // Where RoCE passed before, the rules have followed it to the first cause.
        let is_follow_on =
            fates[*id].0 <= Fate::Unverified && failed_fabrics.contains(&after.flow.roles[*later].fabric);
        !is_follow_on && !failed.contains(later) && !reported.contains(&(*later, diagnostic.rule))
    };
    let violation = |(_, port, diagnostic): (PortId, PortId, Diagnostic)| Violation {
        severity: diagnostic.severity.unwrap_or(diagnostic.rule.severity()),
        diagnostic,
        device: Some(port.device),
        port: Some(port),
        peer: after.network.peer(port),
        interface: InterfaceId::FIRST,
        is_tied: false,
        sender: None,
    };
    found.into_iter().filter(is_unreported).map(violation).collect()
}
