//! What was checked and found to agree, for the summary under the verdict.

use std::collections::BTreeMap;

use super::Analysis;
use crate::flow::{Outcome, Packet, Reach};
use crate::model::{Mtu, Priority};
use crate::topology::PortMap;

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
    /// The ports at which every step that could be checked passed, by marking.
    pub markings: BTreeMap<(String, Protection), Tally>,
    /// The largest packet and the smallest limit, if every packet fitted.
    pub sizes: Option<(Mtu, Mtu)>,
}

impl Agreement {
    pub fn new(analyses: &[Analysis]) -> Self {
        let mut agreement = Self::default();
        let mut all_fit = true;
        for Analysis { network, flow, .. } in analyses {
            let mut passed = PortMap::<Option<(Packet, Protection)>>::new(&network.site);
            let mut failed = PortMap::<bool>::new(&network.site);
            for hop in flow.hops.iter().filter(|hop| !matches!(hop.reach, Reach::OffPath | Reach::Plain)) {
                let protection = if hop.crossing.outcome == Outcome::LinkPause {
                    Some(Protection::LinkPause)
                } else {
                    hop.crossing.priority.map(Protection::Pfc)
                };
                for id in [hop.from, hop.to].into_iter().flatten() {
                    failed[id] |= matches!(hop.crossing.outcome, Outcome::Fault(_));
                    passed[id] = passed[id].or(hop.crossing.packet.zip(protection));
                    let port = network.port(id);
                    let class_mtu = hop
                        .crossing
                        .class
                        .filter(|_| hop.to == Some(id))
                        .and_then(|class| port.class(class)?.mtu?.get());
                    let limit = [port.mtu.get(), class_mtu].into_iter().flatten().min().filter(|_| port.nic.is_none());
                    if let Some((size, limit)) = hop.packet_size(network).zip(limit) {
                        all_fit &= size <= limit;
                        agreement.sizes = Some(
                            agreement
                                .sizes
                                .map_or((size, limit), |(largest, smallest)| (largest.max(size), smallest.min(limit))),
                        );
                    }
                }
            }
            let mut tallies: rustc_hash::FxHashMap<(Packet, Protection), Tally> = Default::default();
            for (id, found) in
                network.site.ports().filter_map(|(id, _)| Some((id, passed[id].filter(|_| !failed[id])?)))
            {
                let tally = tallies.entry(found).or_default();
                *(if network.is_switch(id) { &mut tally.switch_ports } else { &mut tally.nics }) += 1;
            }
            for ((packet, protection), tally) in tallies {
                let total = agreement.markings.entry((packet.to_string(), protection)).or_default();
                (total.switch_ports, total.nics) = (total.switch_ports + tally.switch_ports, total.nics + tally.nics);
            }
        }
        agreement.sizes.take_if(|(size, limit)| !all_fit || size > limit);
        agreement
    }
}
