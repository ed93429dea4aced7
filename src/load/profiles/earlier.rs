//! Tells each host on the later side of a change what its profiles were before.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Setup, Shares, key};
use crate::config::Config;
use crate::model::{Text, name_key, text};
use crate::network::{BoundBy, BoundProfile, Site};
use crate::platform::intent::Binding;

/// What both sides of a change under review know about it.
#[derive(Clone, Debug, Default)]
pub struct Change {
    pub edited: FxHashSet<Text>,
    /// The later path of each file that moved.
    pub renamed: FxHashMap<Text, Text>,
    /// Only on the later side: the earlier side's profiles, each with its site.
    pub earlier: Option<Vec<(Text, BoundProfile)>>,
}

fn by_host<'p>(profiles: impl Iterator<Item = &'p BoundProfile>) -> FxHashMap<Text, Vec<&'p BoundProfile>> {
    let mut hosts: FxHashMap<Text, Vec<&BoundProfile>> = FxHashMap::default();
    for profile in profiles {
        for host in &profile.hosts {
            hosts.entry(key(profile, *host)).or_default().push(profile);
        }
    }
    hosts
}

fn binding(profile: &BoundProfile) -> Option<&Binding> {
    Setup::of(profile)?.binding.as_ref()
}

/// The host's name, if `[[profile]]` still says that it runs this profile's file.
fn still_listed(old: &BoundProfile, host: Text, config: &Config) -> Option<Text> {
    let name = old.hosts.iter().find(|name| name_key(name) == host)?;
    let mut entries = config.profiles_with(&Setup::of(old)?.location);
    entries.any(|entry| !entry.is_withdrawn && entry.lists(name)).then_some(*name)
}

pub fn add_earlier(change: &Change, site: &Site, shares: &mut Shares) {
    let (Some(earlier), later) = (&change.earlier, &site.profiles) else { return };
    let path = |old: &BoundProfile| change.renamed.get(&old.at.path).copied().unwrap_or(old.at.path);
    let remaining: FxHashSet<Text> = later.iter().flat_map(|profile| profile.files.iter().copied()).collect();
    let earlier = earlier.iter().filter(|(own, old)| *own == site.name || remaining.contains(&path(old)));
    let earlier: Vec<&BoundProfile> = earlier.map(|(_, old)| old).collect();
    let is_deleted = |old: &BoundProfile| {
        !remaining.contains(&path(old)) && Setup::of(old).is_some_and(|setup| !site.config.excludes(&setup.location))
    };
    let is_edited = |profile: &&BoundProfile| {
        let config = Setup::of(profile).and_then(|setup| setup.config);
        profile.files.iter().chain(&config).any(|file| change.edited.contains(file))
    };
    let (before, after) = (by_host(earlier.iter().copied()), by_host(later.iter()));
    for host in before.keys().chain(after.keys().filter(|host| !before.contains_key(host))) {
        let [old, new] = [&before, &after].map(|side| side.get(host).map_or(&[][..], Vec::as_slice));
        let gained: Vec<_> = new.iter().filter(|new| old.iter().all(|old| path(old) != new.at.path)).collect();
        // To swap a profile, or delete one that the host is still meant to run, is an edit. Any other may still run.
        let orphaned = |old: &BoundProfile| is_deleted(old).then(|| still_listed(old, *host, &site.config))?;
        let (kept, lost): (Vec<&BoundProfile>, Vec<_>) = old.iter().partition(|old| {
            new.iter().any(|new| new.at.path == path(old) || is_deleted(old) && new.bound_by == old.bound_by)
                || gained.iter().any(|new| new.bound_by == old.bound_by)
                || is_deleted(old) && old.bound_by == BoundBy::Name
                || orphaned(old).is_some()
        });
        let share = shares.entry(*host).or_default();
        for (old, name) in kept.iter().filter_map(|old| Some((old, orphaned(old)?))) {
            share.name = name;
            share.profile_files.push(old.at.path);
        }
        share.files.extend(kept.iter().filter(|old| is_deleted(old)).map(|old| old.at.path));
        for old in lost.iter().filter(|old| Setup::of(old).is_some_and(Setup::sets_roce)) {
            share
                .doubts
                .push(text!("{} no longer applies to these hosts, so how they are set up is not known", old.at.path));
        }
        if gained.is_empty() && !kept.iter().chain(new).any(is_edited) {
            continue;
        }
        // To bind a profile in rocelint.toml only says what the hosts ran all along.
        let all_along = gained.iter().filter(|new| new.bound_by != BoundBy::Selector).filter_map(|new| {
            let old = earlier.iter().find(|old| path(old) == new.at.path)?;
            Some(Binding { profile: binding(old)?.profile.clone(), ..binding(new)?.clone() })
        });
        share.earlier = Some(kept.iter().filter_map(|old| binding(old).cloned()).chain(all_along).collect());
    }
}
