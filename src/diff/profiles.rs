//! What an edit to a profile, or to `[[profile]]`, does to a review.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::sides::Sides;
use crate::base::rule::{Rule, Severity};
use crate::config::{Config, ProfileEntry};
use crate::lint::Violation;
use crate::load::Inputs;
use crate::model::{Port, Text};
use crate::network::{PortId, Site};

/// Whether a change edits some profile, or what it binds to.
pub fn differ(before: &[Site], after: &[Site], changed: &FxHashSet<Text>) -> bool {
    let sides = [before, after].map(|sites| sites.iter().flat_map(|site| &site.profiles));
    let is_edited = sides.clone().into_iter().flatten().flat_map(|own| &own.files).any(|file| changed.contains(file));
    let [old, new] = sides.map(|profiles| profiles.map(|own| (own.at, &own.hosts)));
    is_edited || !old.eq(new)
}

fn is_unmarked(violation: &Violation) -> bool {
    matches!(violation.diagnostic.rule, Rule::MarkingUnset | Rule::MarkingPartial)
}

/// The settings that mark a NIC's senders.
fn marked_by(port: &Port) -> Vec<Text> {
    let markings = port.nic.iter().flat_map(|nic| &nic.markings);
    markings.filter(|marking| !marking.is_default).map(|marking| marking.setting).collect()
}

/// The NICs on which every sender was marked, and from which an edit to a profile takes a marking.
pub fn losing_marking(sides: &Sides<'_>, changed: &FxHashSet<Text>) -> FxHashSet<PortId> {
    let (before, Some(after)) = (sides.before, sides.after) else { return FxHashSet::default() };
    let unmarked: FxHashSet<PortId> =
        before.violations.iter().filter(|own| is_unmarked(own)).filter_map(|own| own.port).collect();
    let loses = |(id, later): &(PortId, PortId)| {
        let is_edited = before.network.device(id.device).profile_files.iter().any(|file| changed.contains(file));
        let is_kept = |setting: &Text| marked_by(after.network.port(*later)).contains(setting);
        is_edited && !unmarked.contains(id) && !marked_by(before.network.port(*id)).iter().all(is_kept)
    };
    sides.touched_roce_ports(changed).into_iter().filter(loses).map(|(_, later)| later).collect()
}

/// Elsewhere an unmarked sender only warns, as it may set its own class. These relied on the profile.
pub fn refuse_unmarked(violations: &mut [Violation], nics: &FxHashSet<PortId>) {
    for own in violations.iter_mut().filter(|own| is_unmarked(own) && own.port.is_some_and(|id| nics.contains(&id))) {
        own.severity = Severity::Error;
    }
}

/// The earlier entry that a later one is an edit of.
fn earlier_entry<'c>(entry: &ProfileEntry, old: &'c Config) -> Option<&'c ProfileEntry> {
    let alike = || old.profiles.iter().filter(|own| own.has_files_of(entry));
    let by_hosts = || old.profiles.iter().find(|own| own.has_hosts_of(entry) && own.names_hosts());
    let shares_a_host = |own: &&ProfileEntry| own.hosts.first().is_some_and(|first| entry.hosts.contains(first));
    let by_files = || alike().find(shares_a_host).or_else(|| alike().next());
    alike()
        .find(|own| own.has_hosts_of(entry))
        .or_else(by_files)
        .or_else(|| by_hosts().filter(|_| alike().count() == 0))
}

fn earlier_config<'i>(config: &Config, earlier: &'i Inputs) -> &'i Config {
    earlier.config(&config.folder)
}

/// The paths, on both sides, of each `rocelint.toml` in which `vars` or `ports` change. That edits the hosts' setup.
pub fn edited_configs(earlier: &Inputs, later: &Inputs) -> Vec<Text> {
    let mut paths = Vec::new();
    for config in later.configs.values().chain([&later.root_config]) {
        for entry in &config.profiles {
            let old = earlier_entry(entry, earlier_config(config, earlier)).filter(|old| old.has_files_of(entry));
            paths.extend(
                old.filter(|old| !old.has_values_of(entry)).iter().flat_map(|old| [old.at.path, entry.at.path]),
            );
        }
    }
    paths
}

/// The later inputs with the earlier `vars` and `ports`, so that what new values break is not taken for an old fault.
pub fn with_earlier_values(earlier: &Inputs, later: &Inputs) -> Inputs {
    let mut inputs = later.clone();
    for config in inputs.configs.values_mut().chain([&mut inputs.root_config]).filter(|own| !own.profiles.is_empty()) {
        let old = earlier_config(config, earlier);
        for entry in &mut Arc::make_mut(config).profiles {
            if let Some(old) = earlier_entry(entry, old).filter(|old| old.has_files_of(entry)) {
                (entry.ports, entry.vars) = (old.ports.clone(), old.vars.clone());
            }
        }
    }
    inputs
}

/// The earlier entries whose files or hosts are no longer all bound, with the later values where there are any.
pub fn unbound(old: &Config, new: &Config) -> Vec<ProfileEntry> {
    let is_kept = |entry: &ProfileEntry| {
        let has_files = |own: &ProfileEntry| entry.files.iter().all(|a| own.files.iter().any(|b| a.text == b.text));
        new.profiles.iter().any(|own| has_files(own) && own.has_hosts_of(entry))
    };
    let with_later_values = |entry: &ProfileEntry| {
        let values = new.profiles.iter().find(|own| own.has_files_of(entry)).unwrap_or(entry);
        ProfileEntry { ports: values.ports.clone(), vars: values.vars.clone(), is_withdrawn: true, ..entry.clone() }
    };
    old.profiles.iter().filter(|entry| !is_kept(entry)).map(with_later_values).collect()
}
