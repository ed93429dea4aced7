//! What was checked and found to agree, for the summary under the verdict.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::context::{HopView, fault, is_on_path};
use super::gaps::small_gateways;
use super::{Verdict, Violation};
use crate::base::rule::Effect;
use crate::model::{Mtu, Pfc, Port, Priority, Topic};
use crate::network::flow::{FabricId, Fault, Flow, Hop, Outcome, Packet};
use crate::network::{Network, PortId, PortMap};

/// What keeps a marking from being dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Protection {
    Pfc(Priority),
    LinkPause,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub switch_ports: usize,
    pub nics: usize,
}

#[derive(Debug, Default)]
pub struct Agreement {
    /// The ports whose own settings are shown to agree, by marking.
    pub markings: BTreeMap<(String, Protection), Tally>,
    sizes: Sizes,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sizes {
    /// The largest packet and the smallest limit.
    pub extremes: Option<(Mtu, Mtu)>,
    /// Some limit is too small, which may be a gateway's or a host's.
    has_misfit: bool,
}

impl Sizes {
    pub fn widen(&mut self, sizes: Option<(Mtu, Mtu)>) {
        if let Some((size, limit)) = sizes {
            let (largest, smallest) = self.extremes.unwrap_or((size, limit));
            self.extremes = Some((largest.max(size), smallest.min(limit)));
        }
    }

    pub fn add_hop(&mut self, hop: &HopView<'_>) {
        let size = hop.size.filter(|_| is_on_path(hop));
        let limit = |port: &Port| port.nic.as_ref().map_or(port.interface.mtu.get(), |nic| nic.adapter_mtu.get());
        self.widen(size.zip(hop.sending.as_deref().and_then(limit)));
        if let Some(receiver) = hop.receiving.as_deref() {
            self.widen(size.zip(limit(receiver)));
            self.widen(size.zip(class_mtu(receiver, hop)).filter(|_| receiver.nic.is_none()));
        }
    }
}

/// What the hops show, before the findings are known.
pub(super) struct Passes {
    passed: PortMap<Option<(Packet, Protection)>>,
    /// A hop fails there, or agrees only by assumption.
    left_out: PortMap<bool>,
    /// The fabrics in which two ends pause different priorities.
    mismatched: FxHashSet<FabricId>,
    has_small_gateway: bool,
}

impl Passes {
    pub fn new(network: &Network, flow: &Flow) -> Self {
        let (mut passed, mut left_out) = (PortMap::<Option<_>>::new(&network.site), PortMap::new(&network.site));
        let mut mismatched = FxHashSet::default();
        for hop in flow.hops.iter().filter(|hop| is_on_path(hop)) {
            let agreed = hop.crossing.packet.zip(protection(hop));
            let mut visit = |id: Option<PortId>, end: usize| {
                let Some(id) = id else { return };
                let port = || network.port_through(id, hop.interface);
                let is_assumed = hop.stream.marking_assumed && hop.to != Some(id) && port().nic.is_some();
                let is_unproven =
                    hop.crossing.outcome == Outcome::Unproven && is_in_doubt(port(), hop.crossing.doubts[end].topics());
                if fault(hop).is_some() || is_assumed || is_unproven {
                    left_out[id] = true;
                }
                let first = &mut passed[id];
                *first = first.or(agreed);
                if fault(hop) == Some(Fault::PriorityMismatch) {
                    mismatched.extend(flow.roles[id].fabric);
                }
            };
            visit(hop.from, 0);
            visit(hop.to, 1);
        }
        let has_small_gateway = flow.fabrics.iter().any(|fabric| !small_gateways(network, flow, fabric).is_empty());
        Self { passed, left_out, mismatched, has_small_gateway }
    }
}

fn protection(hop: &Hop) -> Option<Protection> {
    if hop.crossing.outcome == Outcome::LinkPause {
        return Some(Protection::LinkPause);
    }
    // A marking agrees with a priority only where one end is known to put it there.
    let is_placed = hop.crossing.class.or(hop.crossing.packet.and_then(|packet| packet.class)).is_some();
    hop.crossing.priority.filter(|_| is_placed).map(Protection::Pfc)
}

/// A switch port's own settings agree whether or not its host tags.
fn is_in_doubt(port: &Port, mut doubts: impl Iterator<Item = Topic>) -> bool {
    !port.pfc.is(Pfc::On) || doubts.any(|topic| port.nic.is_some() || topic != Topic::Marking)
}

/// The limit of the packet's class at the receiver. Where its class is not known, any no-drop class may be it.
fn class_mtu(receiver: &Port, hop: &Hop) -> Option<Mtu> {
    match hop.crossing.class {
        Some(class) => receiver.class(class)?.mtu?.get(),
        None => receiver.classes.iter().filter(|class| class.is_lossless()).filter_map(|class| class.mtu?.get()).min(),
    }
}

impl Agreement {
    pub(super) fn new(network: &Network, flow: &Flow, passes: Passes, sizes: Sizes, violations: &[Violation]) -> Self {
        let Passes { passed, mut left_out, mismatched, has_small_gateway } = passes;
        let mut agreement = Self { sizes: Sizes { has_misfit: has_small_gateway, ..sizes }, ..Self::default() };
        for violation in violations.iter().filter(|violation| violation.ceiling() != Verdict::NoRoce) {
            match (violation.diagnostic.rule.manual().effect, violation.port) {
                (Effect::TooLarge, _) => agreement.sizes.has_misfit = true,
                (Effect::Lossy, Some(port)) => left_out[port] = true,
                _ => {}
            }
        }
        let is_counted = |id: PortId| {
            !left_out[id]
                && !network.device(id.device).stands_in
                && flow.roles[id].fabric.is_none_or(|own| !mismatched.contains(&own))
        };
        let mut tallies: FxHashMap<(Packet, Protection), Tally> = FxHashMap::default();
        for device in network.site.device_ids() {
            let ids = network.site.ports_of(device).map(|(id, _)| id);
            let found: Vec<_> = ids.filter_map(|id| passed[id].filter(|_| is_counted(id))).collect();
            for alike in found.chunk_by(PartialEq::eq) {
                let tally = tallies.entry(alike[0]).or_default();
                *(if network.device(device).is_switch() { &mut tally.switch_ports } else { &mut tally.nics }) +=
                    alike.len();
            }
        }
        for ((packet, protection), tally) in tallies {
            agreement.count((packet.to_string(), protection), tally);
        }
        agreement
    }

    /// The largest packet and the smallest limit, if every packet fitted.
    pub fn sizes(&self) -> Option<(Mtu, Mtu)> {
        self.sizes.extremes.filter(|(size, limit)| size <= limit && !self.sizes.has_misfit)
    }

    pub fn add(&mut self, other: &Self) {
        self.sizes.widen(other.sizes.extremes);
        self.sizes.has_misfit |= other.sizes.has_misfit;
        for (marking, tally) in &other.markings {
            self.count(marking.clone(), *tally);
        }
    }

    fn count(&mut self, marking: (String, Protection), tally: Tally) {
        let total = self.markings.entry(marking).or_default();
        (total.switch_ports, total.nics) = (total.switch_ports + tally.switch_ports, total.nics + tally.nics);
    }
}
