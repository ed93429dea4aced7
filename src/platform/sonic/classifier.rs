//! Turns a port's DSCP and PCP maps into a classifier.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::maps::{Binding, Bound, Map, numeral};
use super::table::Table;
use crate::base::Order;
use crate::model::*;

/// The names of the two maps, and one bit for each lossless class.
type Key = (Option<Text>, Option<Text>, u16);

/// Ports with the same maps share a classifier.
#[derive(Default)]
pub struct Classifiers(FxHashMap<Key, Arc<Classifier>>);

impl Classifiers {
    /// `global` is the DSCP map of ports that have no map of their own.
    pub fn attach(&mut self, port: &mut Port, binding: &Binding, global: Bound<&Map>) {
        let (own_dscp, by_pcp) = (binding.bound(Table::DscpToClass), binding.map(Table::PcpToClass));
        port.interface.inherits_classifier =
            matches!(own_dscp, Fact::Known(None, _)) && by_pcp.is_none() && !matches!(global, Fact::Known(None, _));
        let deciding = match own_dscp.value() {
            _ if port.interface.inherits_classifier => global,
            Some(Some(_)) => own_dscp,
            _ if by_pcp.is_some() => binding.bound(Table::PcpToClass),
            _ => own_dscp,
        };
        let by_dscp = if port.interface.inherits_classifier { global } else { own_dscp }.get().flatten();
        let lossless = port.classes.iter().rev().fold(0, |bits, class| bits << 1 | u16::from(class.is_lossless()));
        let key = (by_dscp.map(|map| map.name), by_pcp.map(|map| map.name), lossless);
        port.interface.classifier = deciding.map(|main| {
            let main = main?;
            let build = || Arc::new(classifier(port, main, by_dscp, by_pcp));
            Some(self.0.entry(key).or_insert_with(build).clone())
        });
    }

    pub fn all(self) -> Vec<Arc<Classifier>> {
        let mut all: Vec<_> = self.0.into_iter().collect();
        all.order_by_key(|(key, _)| *key);
        all.into_iter().map(|(_, classifier)| classifier).collect()
    }
}

fn entries(map: Option<&Map>, takes: fn(u64) -> Option<Match>) -> Vec<Entry> {
    let entry = |map: &Map, (key, class): &(u8, Fact<u8>)| {
        Some(Entry {
            takes: takes((*key).into())?,
            at: class.origin().unwrap_or(map.at),
            name: numeral(*key),
            class: class.and_then(|class, at| ClassId::new(class.into()).map(|class| (class, at)).into()),
            effects: None,
        })
    };
    map.into_iter().flat_map(|map| map.entries.iter().filter_map(move |found| entry(map, found))).collect()
}

fn classifier(port: &Port, main: &Map, by_dscp: Option<&Map>, by_pcp: Option<&Map>) -> Classifier {
    let is_lossless = |entry: &Entry| entry.class.get().is_some_and(|class| port.is_lossless(class));
    let dscps = entries(by_dscp, |key| Some(Match::dscps(DscpSet::of(Dscp::new(key)?))));
    let mut pcps = entries(by_pcp, |key| Some(Match::pcps(PrioritySet::of(Priority::new(key)?))));
    // With both maps DSCP is said to win. That is unconfirmed, so a PCP that would save the packet leaves it open.
    if by_dscp.is_some() {
        pcps.retain(is_lossless);
        for entry in &mut pcps {
            entry.takes.certainty = Certainty::Possible;
        }
    }
    let (mut lossless, lossy): (Vec<Entry>, Vec<Entry>) = dscps.into_iter().partition(is_lossless);
    // Reports cite the first, and stock maps keep DSCP 3 and 4 beside the one that somebody added for RoCE.
    lossless.reverse();
    let at = main.at.by_default();
    let fallback =
        Entry { takes: Match::ANY, at, name: "default".into(), class: Fact::Known(ClassId::ZERO, at), effects: None };
    Classifier { name: main.name, at: main.at, entries: [lossless, pcps, lossy].concat(), fallback }
}
