//! Sorts a site's fragments and profiles into devices.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::naming::{job_host, name_fragments};
use super::profiles::{self, Known, Share, Shares};
use super::{Inputs, ParsedFile, Typed, copies, folders, unread};
use crate::base::Order;
use crate::base::error::Result;
use crate::config::Config;
use crate::input::display_path;
use crate::model::*;
use crate::network::Site;
use crate::platform::{FileName, Fragment, FragmentKind, Parts, job_markings};

/// A device's name, and what the files say about it.
type Group = (Text, Vec<Fragment>);

/// What is typed into each device, by the names of its site and itself.
type TypedInto<'a> = FxHashMap<[Text; 2], Vec<&'a Typed>>;

pub fn site(
    folder: &Path,
    config: &Arc<Config>,
    mut files: Vec<ParsedFile>,
    typed: &TypedInto<'_>,
    inputs: &Inputs,
) -> Result<Site> {
    let mut classes = profiles::set_aside(&mut files, config)?;
    let own_names = files.iter().flat_map(|file| &file.contents.fragments).filter_map(|fragment| fragment.name);
    let unread: Vec<ParsedFile> = files.iter().filter(|file| file.unread.is_some()).cloned().collect();
    let own_names: FxHashSet<Text> = own_names.filter(|_| !unread.is_empty()).map(|name| name_key(&name)).collect();
    let edited = files.iter().filter(|file| file.is_edited).map(|file| file.path).collect();
    name_fragments(&mut files, config);
    let mut site = Site {
        name: display_path(folder, &inputs.working_directory),
        config: config.clone(),
        devices: Vec::new(),
        cables: files.iter_mut().flat_map(|file| std::mem::take(&mut file.contents.cables)).collect(),
        unsupported: files.iter().filter_map(unsupported).collect(),
        unread: unread.iter().map(|file| file.path).collect(),
        job_markings: Vec::new(),
        lone_jobs: Vec::new(),
        profiles: Vec::new(),
        matched_patterns: FxHashSet::default(),
        edited: inputs.change.as_ref().map(|change| change.edited.clone()),
    };
    let named = files.iter().flat_map(|file| &file.contents.fragments).filter_map(|own| Some((own.name?, own.clone())));
    let (switches, hosts): (Vec<Group>, _) =
        group(named.collect()).into_iter().partition(|(_, fragments)| fragments[0].platform.is_switch());
    // What was read of a switch is then freed as soon as that switch is built.
    for file in &mut files {
        file.contents.fragments.retain(|own| own.name.is_none() || !own.platform.is_switch());
    }
    let builder = Builder { site: site.name, config, typed, edited };
    // The switches come first, since their neighbours and descriptions name hosts.
    site.devices = builder.build(switches.into_iter().map(|group| (group, Share::default())).collect(), &[])?;
    if !classes.list.is_empty() {
        site.profiles = profiles::bind(&mut classes, config, &mut Known::new(&site, folder, &files));
        site.matched_patterns = classes.matched;
    }
    let mut shares = profiles::shares(&site.profiles);
    if let Some(change) = &inputs.change {
        profiles::add_earlier(change, &site, &mut shares);
    }
    profiles::add_linked_ports(&site, &mut shares);
    let mut site_jobs = Vec::new();
    for (file, jobs) in files.iter().flat_map(|file| file.contents.fragments.iter().map(move |own| (file, own))) {
        if jobs.name.is_none() {
            let host =
                job_host(file, |key| shares.get(&key).filter(|own| own.is_a_device() && !own.stands_in).and(Some(key)));
            host.and_then(|key| shares.get_mut(&key))
                .map_or(&mut site_jobs, |share| &mut share.jobs)
                .push(jobs.clone());
        }
    }
    drop(files);
    let hosts = with_shares(hosts, shares, &mut site_jobs);
    let built: FxHashSet<Text> = hosts.iter().flat_map(|(_, share)| &share.jobs).map(|jobs| jobs.at.path).collect();
    site_jobs.extend(profiles::jobs(&site.profiles).filter(|jobs| !built.contains(&jobs.at.path)).cloned());
    site.job_markings = job_markings(&site_jobs);
    if hosts.iter().all(|(_, share)| share.stands_in) && site.devices.is_empty() {
        site.lone_jobs = site_jobs.iter().map(|jobs| jobs.at.path).collect();
        site.lone_jobs.sort_unstable();
        site.lone_jobs.dedup();
    }
    site.devices.extend(builder.build(hosts, &site_jobs)?);
    site.devices.order_by(|left, right| natural_order(&left.name, &right.name));
    for file in &unread {
        let is_named = |name: Text| folders::has_digit(&name) || own_names.contains(&name_key(&name));
        unread::cast_doubt(file, &mut site.devices, is_named);
    }
    Ok(site)
}

fn unsupported(file: &ParsedFile) -> Option<Unsupported> {
    let (platform, name) = file.contents.unsupported?;
    let name = name.unwrap_or_else(|| FileName::new(file.name()).stem.into());
    Some(Unsupported { name, path: file.path, platform, requested: file.requested })
}

/// Each host with what it gets from profiles, and then the hosts that only profiles describe.
fn with_shares(groups: Vec<Group>, mut shares: Shares, site_jobs: &mut Vec<Fragment>) -> Vec<(Group, Share)> {
    let mut hosts = Vec::new();
    for (name, mut fragments) in groups {
        let share = shares.get(&name_key(&name)).filter(|share| !share.stands_in).cloned().unwrap_or_default();
        if share.is_a_device() || fragments.iter().any(|fragment| fragment.kind != FragmentKind::Jobs) {
            hosts.push(((name, fragments), share));
        } else if fragments.iter().any(|fragment| fragment.launches_elsewhere) {
            // A login node has no NIC of its own to cover.
            site_jobs.append(&mut fragments);
        }
    }
    for (_, share) in hosts.iter().filter(|(_, share)| share.is_a_device()) {
        shares.remove(&name_key(&share.name));
    }
    let rest = shares.into_values().filter(Share::is_a_device);
    hosts.extend(rest.map(|share| ((share.name, Vec::new()), share)));
    hosts
}

struct Builder<'a> {
    site: Text,
    config: &'a Config,
    typed: &'a TypedInto<'a>,
    edited: copies::Edited,
}

impl Builder<'_> {
    fn build(&self, devices: Vec<(Group, Share)>, site_jobs: &[Fragment]) -> Result<Vec<Device>> {
        let build = |((name, mut fragments), mut share): (Group, Share)| {
            if !share.fragments.is_empty() {
                fragments.append(&mut share.fragments);
                fragments.order_by_key(|fragment| fragment.at.path);
            }
            let with_own_jobs = (!share.jobs.is_empty()).then(|| [&share.jobs, site_jobs].concat());
            let typed = self.typed.get(&[self.site, name]).into_iter().flatten();
            let parts = Parts {
                name,
                fragments,
                profiles: std::mem::take(&mut share.bindings),
                earlier_profiles: share.earlier.take(),
                linked_ports: std::mem::take(&mut share.linked_ports),
                typed: typed.clone().flat_map(|typed| typed.ticket.fragments.iter().cloned()).collect(),
                typed_lines: typed.flat_map(|typed| typed.ticket.lines.iter().copied()).collect(),
                site_jobs: with_own_jobs.as_deref().unwrap_or(site_jobs),
                declared_complete: self.config.entries_for(&name).find_map(|entry| entry.complete),
            };
            Ok(copies::build(parts, &self.edited)?.map(|device| share.marked(device)))
        };
        let built: Vec<Result<Option<Device>>> =
            devices.into_par_iter().with_max_len(super::SHARE).map(build).collect();
        built.into_iter().filter_map(Result::transpose).collect()
    }
}

/// A domain suffix tells devices apart only where two of them share a short name.
fn group(named: Vec<(Text, Fragment)>) -> Vec<Group> {
    let mut domains: FxHashMap<Text, BTreeSet<Text>> = FxHashMap::default();
    for (name, fragment) in named.iter().filter(|(name, _)| short_name(name) != name.as_str()) {
        // The dots in a file's name need not be a domain.
        if !fragment.at.path.contains(name.as_str()) || fragment.kind == FragmentKind::CompleteConfig {
            domains.entry(name_key(name)).or_default().insert(name.lowercase());
        }
    }
    let mut positions: FxHashMap<(Text, bool), usize> = FxHashMap::default();
    let mut groups: Vec<Group> = Vec::new();
    for (name, fragment) in named {
        let is_ambiguous = domains.get(&name_key(&name)).is_some_and(|domains| domains.len() > 1);
        let shown = if is_ambiguous { name } else { short_name(&name).into() };
        let position = *positions.entry((shown.lowercase(), fragment.platform.is_switch())).or_insert(groups.len());
        if position == groups.len() {
            groups.push((shown, Vec::new()));
        }
        if fragment.kind == FragmentKind::CompleteConfig {
            groups[position].0 = shown;
        }
        groups[position].1.push(fragment);
    }
    for ((key, _), position) in
        positions.iter().filter(|((key, is_switch), _)| !is_switch && positions.contains_key(&(*key, true)))
    {
        groups[*position].0 = text!("{key}-host");
    }
    groups
}
