//! Builds a device from the copies that count, where several files describe it.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::backup::{Staleness, Unchecked};
use super::effect::have_same_effect;
use crate::base::Order;
use crate::base::error::Result;
use crate::base::rule::Rule;
use crate::model::{Device, Diagnostic, Origin, Platform, Scope, Text, text};
use crate::platform::{self, Fragment, FragmentKind, Parts};

/// Each rival costs one more check of its site.
const MOST_RIVALS: usize = 16;
/// With more captures than this, only the first and the last are each given the last word.
const MOST_ROTATED: usize = 4;

/// The paths of the files that a change edits.
pub type Edited = FxHashSet<Text>;

/// The least counts.
type Rank = (Staleness, bool);

fn is_complete(fragment: &Fragment) -> bool {
    fragment.kind == FragmentKind::CompleteConfig
}

fn rank(fragment: &Fragment, edited: &Edited) -> Rank {
    let (mut staleness, is_edited) = (Staleness::of(fragment), edited.contains(&fragment.at.path));
    // An edit to a saved config is meant to come into force, and an older capture does not vouch for it.
    staleness.is_saved &= !is_edited;
    (staleness, !is_edited)
}

pub fn build(mut parts: Parts<'_>, edited: &Edited) -> Result<Option<Device>> {
    if parts.fragments.len() <= 1 {
        return platform::build(&parts);
    }
    let rank = |fragment: &Fragment| rank(fragment, edited);
    let mut configs: Vec<Fragment> = parts.fragments.iter().rev().filter(|own| is_complete(own)).cloned().collect();
    configs.order_by_key(|config| (rank(config), Staleness::of(config), config.earlier.is_none()));
    let (mut rivals, mut outranked) = (Vec::new(), Vec::new());
    if let Some((used, others)) = configs.split_first_mut() {
        (rivals, outranked) = others.iter().partition(|other| rank(other) == rank(used));
        if used.neighbours.is_empty() {
            let mut plain = others.iter().filter(|other| Staleness::of(other).has_plain_name());
            let seeing = plain.find(|other| !other.neighbours.is_empty());
            used.neighbours = seeing.map(|other| other.neighbours.clone()).unwrap_or_default();
        }
        // An excerpt with a date in its name may be the very change that is under review.
        let is_under_review =
            |own: &Fragment| !Staleness::of(own).is_backup && (own.earlier.is_some() || edited.contains(&own.at.path));
        let is_stale_excerpt =
            |own: &Fragment| own.kind == FragmentKind::Partial && rank(own).0 > rank(used).0 && !is_under_review(own);
        parts.fragments.retain(|own| if is_complete(own) { own.at == used.at } else { !is_stale_excerpt(own) });
        put_config(&mut parts, used);
    }
    let Some(mut device) = with_captures(&mut parts, edited)? else { return Ok(None) };
    let Some(used) = parts.fragments.iter().find(|own| is_complete(own)).map(|config| config.at) else {
        return Ok(Some(device));
    };

    let mut build_from = |config: &Fragment| {
        put_config(&mut parts, config);
        platform::build(&parts)
    };
    let mut differing = Vec::new();
    for rival in rivals {
        if let Some(copy) = build_from(rival)?.filter(|copy| !have_same_effect(copy, &device)) {
            differing.push(rival.at);
            add_rival(&mut device, copy);
        }
    }
    if !differing.is_empty() {
        let message = text!(
            "{} complete configs are named {} and differ in effect. Nothing shows which is in force.",
            differing.len() + 1,
            device.name
        );
        device.diagnostics.push(duplicate("configs", message, used, &differing));
    }
    for backup in outranked.into_iter().filter(|other| other.earlier.is_some()) {
        if !edited.contains(&used.path) && build_from(backup)?.is_some_and(|copy| !have_same_effect(&copy, &device)) {
            device.diagnostics.push(Unchecked { backup: backup.at, used }.note());
        }
    }
    Ok(Some(device))
}

/// Makes this the device's one complete config.
fn put_config(parts: &mut Parts<'_>, config: &Fragment) {
    parts.fragments.dedup_by(|later, earlier| is_complete(later) && is_complete(earlier));
    if let Some(slot) = parts.fragments.iter_mut().find(|own| is_complete(own)) {
        *slot = config.clone();
    }
}

fn duplicate(cause: &str, message: Text, first: Origin, others: &[Origin]) -> Diagnostic {
    let diagnostic = Diagnostic::new(Rule::DuplicateDevice, Scope::Device, cause, message, first.says("one copy"));
    diagnostic.citing(others.iter().map(|at| at.says("another")))
}

fn add_rival(device: &mut Device, copy: Device) {
    if device.rivals.len() < MOST_RIVALS && device.rivals.iter().all(|known| !have_same_effect(known, &copy)) {
        device.rivals.push(copy);
    }
}

/// Output, of which the later overrides the earlier. Scripts and excerpts add up, so they are not copies.
fn is_capture(fragment: &Fragment) -> bool {
    if fragment.platform.is_switch() {
        return fragment.kind == FragmentKind::Status && fragment.neighbours.is_empty();
    }
    let is_script = [".sh", ".bash", ".ps1", ".conf", ".service"].iter().any(|end| fragment.at.path.ends_with(end));
    fragment.kind != FragmentKind::Jobs && !is_script
}

/// Builds the device with its best captures last. Equal ones disagree if their order matters.
fn with_captures(parts: &mut Parts<'_>, edited: &Edited) -> Result<Option<Device>> {
    let is_conflict = |found: &Diagnostic| found.rule == Rule::DuplicateDevice;
    let Some(device) = platform::build(parts)? else { return Ok(None) };
    // Linux reports its conflicts, which spares most hosts a second build.
    if device.platform == Platform::Linux && !device.diagnostics.iter().any(is_conflict) {
        return Ok(Some(device));
    }
    let mut captures: Vec<Fragment> = parts.fragments.iter().filter(|own| is_capture(own)).cloned().collect();
    if captures.iter().all(|capture| capture.at.path == captures[0].at.path) {
        return Ok(Some(device));
    }
    captures.order_by_key(|capture| (Reverse(rank(capture, edited)), capture.earlier.is_some()));
    let rank_of = |path: Text| captures.iter().find(|own| own.at.path == path).map(|own| rank(own, edited));
    let mut build_in = |order: &[Fragment]| {
        for (slot, capture) in parts.fragments.iter_mut().filter(|own| is_capture(own)).zip(order) {
            *slot = capture.clone();
        }
        platform::build(parts)
    };
    let files: Vec<&[Fragment]> = captures.chunk_by(|left, right| left.at.path == right.at.path).collect();
    let mut copies = Vec::new();
    for turn in 1..files.len().min(MOST_ROTATED) {
        let mut order = files.clone();
        if files.len() > MOST_ROTATED && turn == 1 {
            order.reverse();
        } else {
            order.rotate_left(turn);
        }
        let mut order = order.concat();
        order.order_by_key(|capture| Reverse(rank(capture, edited)));
        copies.extend(build_in(&order)?);
    }
    let Some(mut device) = build_in(&captures)? else { return Ok(None) };

    let is_settled = |found: &Diagnostic| match &found.locations[..] {
        [used, other] => rank_of(used.origin.path).zip(rank_of(other.origin.path)).is_some_and(|(a, b)| a != b),
        _ => false,
    };
    device.diagnostics.retain(|found| !(is_conflict(found) && is_settled(found)));
    for copy in copies.into_iter().filter(|copy| !have_same_effect(copy, &device)).collect::<Vec<_>>() {
        add_rival(&mut device, copy);
    }
    let message = text!("Captures of {} disagree, and nothing shows which is current.", device.name);
    let mut is_reported = false;
    for conflict in device.diagnostics.iter_mut().filter(|found| is_conflict(found)) {
        (conflict.message, is_reported) = (message, true);
        for (location, label) in conflict.locations.iter_mut().zip(["one copy", "another"]) {
            location.label = label.into();
        }
    }
    if let [first, others @ ..] = &files.iter().map(|file| file[0].at).collect::<Vec<_>>()[..]
        && !is_reported
        && !device.rivals.is_empty()
    {
        device.diagnostics.push(duplicate("captures", message, *first, others));
    }
    Ok(Some(device))
}
