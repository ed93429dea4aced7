//! Firewall filters. Terms are tried in order, and what matches none is discarded.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::interfaces::FAMILIES;
use super::statement::{UNREAD, intern};
use crate::model::*;
use crate::platform::packet_test::{self, Test};
use crate::syntax::tree::Place;

/// A term with more combinations of addresses and DSCPs than this is taken to match some packets or other.
const MOST_COMBINATIONS: usize = 256;
const SWITCHING: &str = "ethernet-switching";

/// What a filter does to RoCE, besides passing or dropping it.
#[derive(Clone, Copy, Default)]
pub struct Effects {
    pub classifies: bool,
    pub remarks_or_polices: Option<&'static str>,
    pub steers: Option<Origin>,
}

impl Effects {
    fn add(&mut self, other: Self) {
        self.classifies |= other.classifies;
        self.remarks_or_polices = self.remarks_or_polices.or(other.remarks_or_polices);
        self.steers = self.steers.or(other.steers);
    }
}

type Terms = (Arc<[FilterEntry]>, Effects);

/// Reads each filter once for each family.
pub struct Firewall<'c> {
    root: Place<'c>,
    terms: FxHashMap<(&'static str, &'static str, IpFamily), Terms>,
    /// Of all the filters that are bound.
    pub effects: Effects,
}

impl<'c> Firewall<'c> {
    pub fn new(root: Place<'c>) -> Self {
        Self { root, terms: FxHashMap::default(), effects: Effects::default() }
    }

    /// A unit's filters, and whether one of them picks RoCE's class as it arrives.
    pub fn of_unit(&mut self, unit: Place<'_>) -> (Filters, bool) {
        let kinds = FAMILIES.into_iter().chain(FAMILIES.map(|(_, family)| (SWITCHING, family)));
        let (mut filters, mut classifies) = (Filters::default(), false);
        let families = unit.child("family");
        for (kind, family) in kinds {
            let bound = families.child(kind).child("filter");
            let ingress = self.bound(bound, "input", kind, family);
            classifies |= ingress.as_ref().is_some_and(|(_, effects)| effects.classifies);
            filters.ingress.extend(ingress.map(|(filter, _)| filter));
            filters.egress.extend(self.bound(bound, "output", kind, family).map(|(filter, _)| filter));
        }
        (filters, classifies)
    }

    pub fn of_vlan(&mut self, vlan: Place<'_>) -> Vec<Arc<Filter>> {
        let bound = vlan.get("forwarding-options filter");
        let ways =
            ["input", "output"].into_iter().flat_map(|direction| FAMILIES.map(|(_, family)| (direction, family)));
        ways.filter_map(|(direction, family)| Some(self.bound(bound, direction, SWITCHING, family)?.0)).collect()
    }

    /// A filter on the forwarding table of the switch or of an instance, unless it accepts all RoCE.
    pub fn of_table(&mut self, scope: Place<'_>) -> Option<Arc<Filter>> {
        let takes_all = |entry: &FilterEntry| {
            entry.source.is_none()
                && entry.destination.is_none()
                && entry.dscps == DscpSet(u64::MAX)
                && entry.certainty != Certainty::Possible
        };
        let may_drop = |filter: &Arc<Filter>| {
            let decisive = filter.entries.iter().find(|entry| entry.action == Action::Deny || takes_all(entry));
            decisive.is_none_or(|entry| entry.action == Action::Deny)
        };
        let families = scope.get("forwarding-options family");
        let ways = ["input", "output"].into_iter().flat_map(|direction| FAMILIES.map(|own| (direction, own)));
        ways.filter_map(|(direction, (kind, family))| {
            Some(self.bound(families.child(kind).child("filter"), direction, kind, family)?.0)
        })
        .find(may_drop)
    }

    /// A list of filters acts as one.
    fn bound(
        &mut self,
        bound: Place<'_>,
        direction: &str,
        kind: &'static str,
        family: IpFamily,
    ) -> Option<(Arc<Filter>, Effects)> {
        bound.line()?;
        let (single, list) = (bound.child(direction), bound.child(&format!("{direction}-list")));
        let names: Vec<_> = single
            .word()
            .map(|(name, _)| name)
            .into_iter()
            .chain(list.in_order().into_iter().map(|(name, _)| name))
            .collect();
        let is_unread = single.is_invalidated() || list.is_invalidated();
        let bound_at = single.line().or(list.line()).filter(|_| !names.is_empty() || is_unread)?;
        let (mut lists, mut effects, mut end) = (Vec::new(), Effects::default(), None);
        for name in names.iter().filter(|_| !is_unread) {
            let firewall = self.root.child("firewall");
            let place = Some(firewall.child("family").child(kind).child("filter").child(name))
                .filter(|own| own.exists() || kind != "inet");
            let found = place.unwrap_or(firewall.child("filter").child(name)).sound().known();
            end = found.map(|(_, at)| (Action::Deny, at));
            let Some((place, _)) = found else { break };
            let (entries, own) =
                self.terms.entry((kind, name, family)).or_insert_with(|| terms(self.root, name, place, family));
            lists.push(entries.clone());
            effects.add(*own);
        }
        self.effects.add(effects);
        let entries = match &lists[..] {
            [only] => only.clone(),
            [] => Arc::default(),
            _ => {
                let key = (kind, intern(&names.join("\" \"")), family);
                self.terms.entry(key).or_insert_with(|| (lists.concat().into(), effects)).0.clone()
            }
        };
        let name = names.first().copied().unwrap_or_default().into();
        Some((Arc::new(Filter { name, bound_at, family: Some(family), entries, otherwise: end }), effects))
    }
}

fn terms(root: Place<'_>, name: &'static str, filter: Place<'_>, family: IpFamily) -> Terms {
    let terms = filter.child("term").in_order();
    let (mut entries, mut effects) = (Vec::with_capacity(terms.len()), Effects::default());
    for (_, term) in terms {
        let (then, is_nested) = (term.child("then"), term.child("filter").exists());
        let line = |keys: &[&str]| keys.iter().find_map(|key| then.child(key).line());
        let drops = line(&["discard", "reject"]);
        let action = if drops.is_some() || is_nested { Action::Deny } else { Action::Permit };
        let at = drops.or(term.line()).unwrap_or_default();
        let mut own = matching(root, term.child("from"), action, at, family);
        if own.is_empty() {
            continue;
        }
        effects.add(Effects {
            classifies: line(&["forwarding-class"]).is_some(),
            remarks_or_polices: line(&["policer", "three-color-policer", "dscp", "traffic-class", "forwarding-class"])
                .map(|_| name),
            steers: line(&[
                "routing-instance",
                "next-ip",
                "next-ip6",
                "next-interface",
                "decapsulate",
                "vlan",
                "interface",
            ]),
        });
        if is_nested {
            // The filter that it names may discard a packet, accept it, or leave it to the next term.
            own.extend(matching(root, term.child("from"), Action::Permit, at, family));
            own = packet_test::doubted(&own).collect();
        }
        entries.extend(own.into_iter().filter(|_| !then.child("next").exists()));
    }
    (entries.into(), effects)
}

/// Every condition must hold, by any one of its values.
fn matching(root: Place<'_>, from: Place<'_>, action: Action, at: Origin, family: IpFamily) -> Vec<FilterEntry> {
    let (mut sources, mut destinations, mut conditions) = (Vec::new(), Vec::new(), Vec::<Vec<Test<'_>>>::new());
    for (key, condition) in from.entries() {
        let words: Vec<&'static str> = condition.keys().collect();
        let each = |test: fn(&'static str) -> Test<'static>| words.iter().copied().map(test).collect();
        let side = if key.contains("source") { &mut sources } else { &mut destinations };
        conditions.push(match key {
            UNREAD => vec![Test::Unknown],
            // A list whose last value was deleted.
            _ if words.is_empty() => continue,
            _ if condition.entries().any(|(_, own)| own.child("except").exists()) => vec![Test::Unknown],
            "source-address" | "destination-address" | "ip-source-address" | "ip-destination-address" => {
                side.extend(words);
                continue;
            }
            "source-prefix-list" | "destination-prefix-list" => {
                let lists = words.iter().map(|name| root.get("policy-options prefix-list").child(name));
                side.extend(
                    lists.flat_map(|list| if list.keys().next().is_some() { list.keys().collect() } else { vec![""] }),
                );
                continue;
            }
            "protocol" | "next-header" | "ip-protocol" => each(Test::Protocol),
            "dscp" | "traffic-class" => each(|word| if word.len() == 6 { Test::Unknown } else { Test::Dscp(word) }),
            "ether-type" => each(Test::Kind),
            "source-port" => vec![Test::SourcePorts(words)],
            "destination-port" => vec![Test::DestinationPorts(words)],
            "port" => vec![Test::DestinationPorts(words.clone()), Test::SourcePorts(words)],
            "destination-mac-address" => each(|word| if is_multicast(word) { Test::NotRoce } else { Test::Unknown }),
            _ => vec![Test::NotRoce],
        });
    }
    let addresses = [
        sources.into_iter().map(Test::Source).collect::<Vec<_>>(),
        destinations.into_iter().map(Test::Destination).collect(),
    ];
    conditions.extend(addresses.into_iter().filter(|tests| !tests.is_empty()));
    let mut combinations = vec![Vec::new()];
    for mut choices in conditions.into_iter().filter(|choices| !choices.is_empty()) {
        if choices.len() * combinations.len() > MOST_COMBINATIONS {
            choices = vec![Test::Unknown];
        }
        let longer = |tests: &Vec<Test<'static>>| {
            choices.iter().map(|test| [&tests[..], std::slice::from_ref(test)].concat()).collect::<Vec<_>>()
        };
        combinations = combinations.iter().flat_map(longer).collect();
    }
    combinations.iter().filter_map(|tests| packet_test::entry(action, at, family, tests)).collect()
}

fn is_multicast(prefix: &str) -> bool {
    let length = prefix.split_once('/').map_or(Some(48), |(_, length)| length.parse::<u8>().ok());
    length >= Some(8)
        && prefix.get(..2).and_then(|octet| u8::from_str_radix(octet, 16).ok()).is_some_and(|octet| octet % 2 == 1)
}
