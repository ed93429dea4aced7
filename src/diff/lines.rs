//! What became of the lines that a change types or edits, device by device.

use std::hash::BuildHasher;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::base::Order;
use crate::input::Source;
use crate::lint::{Analysis, Collect, Gap};
use crate::load::read_document;
use crate::model::{ChangedLine, Device, Handling, Origin, Text, Topic};
use crate::platform::{FileName, Ticket};

use crate::syntax::transcript::Document;

pub struct DeviceLines {
    pub site: Text,
    /// The file, if it is a profile's.
    pub device: Text,
    /// Typed by `--apply`, and not edited in a file.
    pub is_typed: bool,
    pub lines: Vec<ChangedLine>,
}

impl DeviceLines {
    pub fn count(&self, handling: Handling) -> usize {
        self.lines.iter().filter(|line| line.handling == handling).count()
    }

    pub fn not_evaluated(&self) -> impl Iterator<Item = &ChangedLine> {
        self.lines.iter().filter(|line| line.handling >= Handling::OutOfScope)
    }
}

/// One file before and after a change. It may be missing from either side.
pub type Versions<'a> = [Option<&'a Source>; 2];

fn devices(analyses: &[Analysis]) -> impl Iterator<Item = (Text, &Device)> {
    let sites = analyses.iter().map(|analysis| &analysis.network.site);
    sites.flat_map(|site| site.devices.iter().map(|device| (site.name, device)))
}

pub fn typed(after: &[Analysis]) -> Vec<DeviceLines> {
    let with_lines = devices(after).filter(|(_, device)| !device.typed_lines.is_empty());
    with_lines
        .map(|(site, device)| DeviceLines {
            site,
            device: device.name,
            is_typed: true,
            lines: device.typed_lines.clone(),
        })
        .collect()
}

/// The edited lines of the devices that both sides have. A file of several devices counts for the first.
pub fn edited(files: &[Versions<'_>], before: &[Analysis], after: &mut [Analysis]) -> Vec<DeviceLines> {
    let [earlier_owners, later_owners] = [before, &*after].map(|analyses| {
        let mut owners: FxHashMap<Text, (Text, &Device)> = FxHashMap::default();
        for (site, device) in devices(analyses) {
            for file in &device.files {
                owners.entry(*file).or_insert((site, device));
            }
        }
        owners
    });
    let mut sides: FxHashMap<(Text, Text), [bool; 2]> = FxHashMap::default();
    for (side, owners) in [&earlier_owners, &later_owners].into_iter().enumerate() {
        for (site, device) in owners.values() {
            sides.entry((*site, device.name)).or_default()[side] = true;
        }
    }
    let of_file = |versions: &Versions<'_>| {
        let later = versions[1].and_then(|file| later_owners.get(&file.path));
        let earlier = versions[0].and_then(|file| earlier_owners.get(&file.path));
        let (site, device) = *later.or(earlier)?;
        // The lines of a play or a resource are no commands. What they do shows in the profile.
        let path = versions[1].or(versions[0])?.path;
        if !device.is_switch() && is_data(path) {
            return None;
        }
        let is_on_both = later.and(earlier).is_some() || sides.get(&(site, device.name)) == Some(&[true; 2]);
        let lines = is_on_both.then(|| changed_lines(versions, device)).filter(|lines| !lines.is_empty())?;
        let name = if device.profile_files.contains(&path) { path } else { device.name };
        Some(DeviceLines { site, device: name, is_typed: false, lines })
    };
    let mut found: Vec<DeviceLines> = files.par_iter().filter_map(of_file).collect();
    found.order_by_key(|own| (own.site, own.device));
    found.dedup_by(|next, kept| {
        let is_same = (next.site, next.device) == (kept.site, kept.device);
        if is_same {
            kept.lines.append(&mut next.lines);
        }
        is_same
    });
    let is_unread = |line: &ChangedLine| line.handling == Handling::Unknown && is_setup_script(line.at.path);
    for own in found.iter().filter(|own| own.lines.iter().any(is_unread)) {
        for analysis in after.iter_mut().filter(|analysis| analysis.network.site.name == own.site) {
            analysis.gaps.extend(unread_setup(analysis, own.device));
        }
    }
    found
}

fn is_data(path: Text) -> bool {
    let name = path.as_str().rsplit('/').next().unwrap_or_default();
    [".yml", ".yaml", ".ini", ".j2"].iter().any(|extension| name.ends_with(extension))
        || ["hosts", "inventory"].contains(&name)
        || ["group_vars/", "host_vars/"].iter().any(|folder| path.contains(folder))
}

fn is_setup_script(path: Text) -> bool {
    let name = path.as_str().rsplit('/').next().unwrap_or_default();
    [".sh", ".ps1", ".service"].iter().any(|extension| name.ends_with(extension)) && !FileName::is_undo_script(name)
}

/// A host's capture stays the same whatever its scripts do, so it cannot vouch for a command that is not known.
fn unread_setup(Analysis { network, flow, .. }: &Analysis, name: Text) -> Option<Gap> {
    let device = network
        .site
        .device_ids()
        .find(|id| network.device(*id).name == name || network.device(*id).profile_files.contains(&name))?;
    let mut ports = network.site.ports_of(device).filter(|(_, port)| port.nic.is_some());
    let fabric = ports.find_map(|(id, _)| flow.roles[id].fabric)?;
    let message = "the change edits a command of its script that is not known, or may not run".into();
    let collect = Collect::Advice("run the script on a spare host, and capture that host".into());
    Some(Gap { fabric: Some(fabric), device, port: None, topic: Topic::Attachment, message, collect })
}

/// A line that is replaced by another of its kind counts once.
fn changed_lines(versions: &Versions<'_>, device: &Device) -> Vec<ChangedLine> {
    let text = |source| read_document(source, |document| Ok(document.text.to_owned())).ok();
    let texts = versions.map(|source| source.and_then(text).unwrap_or_default());
    let keys = texts.each_ref().map(|text| keys(text));
    let [removed, added] = [0, 1].map(|side| {
        let numbers: Vec<u32> =
            unmatched(&keys[side], &keys[1 - side], |(_, key)| *key).map(|(line, _)| *line).collect();
        let Some(source) = versions[side].filter(|_| !numbers.is_empty()) else { return Vec::new() };
        let unknown = |line: &u32| ChangedLine {
            at: Origin::new(source.path, *line, Text::default()),
            handling: Handling::Unknown,
            disrupts: None,
        };
        let ticket = Ticket::read(device, &Document::new(source.path, &texts[side]));
        let mut lines = ticket.map_or_else(|_| numbers.iter().map(unknown).collect(), |ticket| ticket.lines);
        lines.retain(|line| numbers.binary_search(&{ line.at.line }).is_ok());
        lines
    });
    let mut lines: Vec<_> = added.iter().chain(unmatched(&removed, &added, |line| line.handling)).copied().collect();
    // An `exit` or a new test puts in doubt lines that stay as they were.
    if let [Some(_), Some(source)] = versions
        && is_setup_script(source.path)
        && !lines.is_empty()
    {
        let [before, mut after] = texts.each_ref().map(|text| {
            let all = Ticket::read(device, &Document::new(source.path, text)).map(|ticket| ticket.lines);
            all.into_iter().flatten().filter(|line| line.handling == Handling::Unknown).collect::<Vec<_>>()
        });
        after.retain(|line| lines.iter().all(|changed| changed.at.line != line.at.line));
        lines.extend(unmatched(&after, &before, |line| line.at.text));
    }
    lines
}

/// Those of `these` that are left when each of `those` has cancelled one with its key.
pub fn unmatched<'a, T, Key: Eq + std::hash::Hash>(
    these: &'a [T],
    those: &[T],
    key: impl Fn(&T) -> Key,
) -> impl Iterator<Item = &'a T> {
    let mut left: FxHashMap<Key, isize> = FxHashMap::default();
    for item in those {
        *left.entry(key(item)).or_default() += 1;
    }
    these.iter().filter(move |item| *left.entry(key(item)).and_modify(|count| *count -= 1).or_insert(-1) < 0)
}

/// Each line's number, and a hash of it and the blocks that it is in. So a line that goes to another port has changed.
fn keys(text: &str) -> Vec<(u32, u64)> {
    let mut blocks: Vec<(usize, u64)> = Vec::new();
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    let key = |(number, line): (u32, &str)| {
        let indent = line.len() - line.trim_start().len();
        while blocks.last().is_some_and(|(outer, _)| *outer >= indent) {
            blocks.pop();
        }
        let key = FxBuildHasher.hash_one((blocks.last().map(|(_, key)| key), line.trim().trim_end_matches(',')));
        blocks.push((indent, key));
        (number, key)
    };
    lines.map(key).collect()
}
