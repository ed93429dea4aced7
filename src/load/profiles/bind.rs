//! Binds each profile by `[[profile]]`, else by its tool's own selector, else by its name.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Setup;
use super::classes::{Class, Classes, definitions};
use super::known::Known;
use crate::base::Order;
use crate::config::{Config, Entries, ForDevices, Pattern, ProfileEntry};
use crate::model::{Origin, Text, name_key, natural_order, text};
use crate::network::{BoundBy, BoundProfile};
use crate::platform::FragmentKind;
use crate::platform::intent::{Binding, Selector};

impl Class {
    fn selected(&self) -> Option<&[Text]> {
        match &self.profile.as_ref()?.selector {
            Selector::Hosts(hosts) => Some(hosts),
            Selector::Unbound => None,
        }
    }

    fn sets_roce(&self) -> bool {
        self.profile.as_ref().is_none_or(|profile| profile.sets_roce())
    }

    fn bound(&self, bound_by: BoundBy, hosts: Vec<Text>, entry: Option<&ProfileEntry>) -> BoundProfile {
        let binding = self.profile.clone().map(|profile| Binding {
            profile,
            ports: entry.iter().flat_map(|entry| entry.ports.iter().copied()).collect(),
            vars: entry.into_iter().flat_map(definitions).collect(),
        });
        // A profile says all that its file's fragments do, but a host's own file also ranks among its copies.
        let fragments =
            if binding.is_none() || bound_by == BoundBy::Name { self.fragments.clone() } else { Vec::new() };
        let record = Arc::new(Setup {
            binding,
            fragments,
            config: entry.map(|entry| entry.at.path),
            location: self.location.clone(),
        });
        BoundProfile { at: self.at, files: self.files.clone(), bound_by, hosts, record }
    }
}

/// In the order in which a host runs them. Adds the patterns of hosts that match to those of files.
pub fn bind(classes: &mut Classes, config: &Config, known: &mut Known<'_>) -> Vec<BoundProfile> {
    let Classes { list, matched } = classes;
    let named = config.profiles.iter().flat_map(|entry| &entry.hosts);
    let selected = list.iter().filter(|class| class.sets_roce()).filter_map(Class::selected).flatten();
    for name in named.chain(selected) {
        known.add(*name);
    }
    let (mut profiles, mut is_bound) = (Vec::new(), vec![false; list.len()]);
    let mut claimed = vec![Vec::new(); config.profiles.len()];
    for (position, class) in list.iter().enumerate() {
        for (entry, pattern) in &class.claims {
            claimed[*entry].push((*pattern, position));
        }
    }
    for ((entry, hosts), mut own) in config.profiles.iter().zip(hosts_of(config, known, matched)).zip(claimed) {
        own.sort_unstable();
        let own: Vec<usize> = own.into_iter().map(|(_, class)| class).collect();
        // One play gives a profile for each set of values that its hosts have.
        for variants in own.chunk_by(|left, right| list[*left].at == list[*right].at) {
            let mut selecting: FxHashMap<Text, usize> = FxHashMap::default();
            for class in variants {
                selecting.extend(list[*class].selected().into_iter().flatten().map(|host| (name_key(host), *class)));
            }
            for class in variants {
                let gets = |host: &Text| selecting.get(&name_key(host)).unwrap_or(&variants[0]) == class;
                let hosts: Vec<Text> = hosts.iter().copied().filter(gets).collect();
                if !hosts.is_empty() {
                    is_bound[*class] = true;
                    profiles.push(list[*class].bound(BoundBy::Config, hosts, Some(entry)));
                }
            }
        }
    }
    let (mut rest, mut stand_ins) = (Vec::new(), FxHashMap::<Text, usize>::default());
    for (class, _) in list.iter().zip(is_bound).filter(|(_, is_bound)| !is_bound) {
        // Such a profile only keeps the scripts of tasks that never run from being profiles themselves.
        if class.profile.as_ref().is_some_and(|profile| profile.actions.is_empty() && class.selected() == Some(&[])) {
            continue;
        }
        let entry = class.claims.last().map(|(entry, _)| &config.profiles[*entry]);
        let own = if class.is_own { known.owners.get(&class.at.path).copied() } else { None };
        rest.push(if let Some(selected) = class.selected() {
            class.bound(BoundBy::Selector, distinct(selected.iter().filter_map(|name| known.host(name))), entry)
        } else if let Some(host) = own.or_else(|| known.named_by(class)) {
            class.bound(BoundBy::Name, vec![host], entry)
        } else {
            let count = stand_ins.entry(class.at.path).and_modify(|count| *count += 1).or_insert(1);
            let name = if *count == 1 { class.at.path } else { text!("{}#{count}", class.at.path) };
            let has_nics = class.profile.is_some() || class.fragments.iter().any(|own| own.kind != FragmentKind::Jobs);
            class.bound(BoundBy::Nothing, Vec::from_iter((class.sets_roce() && has_nics).then_some(name)), entry)
        });
    }
    // What is written for one host has the last word.
    rest.order_by_key(|profile| profile.bound_by == BoundBy::Name);
    [profiles, rest].concat()
}

fn distinct(hosts: impl Iterator<Item = Text>) -> Vec<Text> {
    let mut hosts: Vec<Text> = hosts.collect();
    hosts.order_by(|left, right| natural_order(left, right));
    hosts.dedup();
    hosts
}

struct HostPattern<'c> {
    entry: usize,
    pattern: &'c Pattern,
    at: Origin,
}

impl ForDevices for HostPattern<'_> {
    fn devices(&self) -> Option<&Pattern> {
        Some(self.pattern)
    }
}

/// The hosts of each `[[profile]]`.
fn hosts_of(config: &Config, known: &Known<'_>, matched: &mut FxHashSet<(Origin, Text)>) -> Vec<Vec<Text>> {
    let (mut hosts, mut patterns) = (Vec::<Vec<Text>>::new(), Vec::new());
    for (entry, own) in config.profiles.iter().enumerate() {
        hosts.push(own.hosts.iter().filter_map(|name| known.host(name)).collect());
        patterns.extend(own.host_patterns.iter().map(|(pattern, at)| HostPattern { entry, pattern, at: *at }));
    }
    let patterns = Entries::from(patterns);
    for host in known.hosts.values() {
        for (_, own) in patterns.of(Some(host)) {
            hosts[own.entry].push(*host);
            matched.insert((own.at, own.pattern.text));
        }
    }
    hosts.into_iter().map(|own| distinct(own.into_iter())).collect()
}
