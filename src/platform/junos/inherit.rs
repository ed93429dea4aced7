//! Expands groups and interface ranges into the config that is in force.

use globset::{Glob, GlobMatcher};
use rustc_hash::{FxHashMap, FxHashSet};

use super::ranges;
use crate::base::error::{Error, Result};
use crate::model::Origin;
use crate::syntax::tree::{Place, Setting, Settings};

const MOST_VISITS: usize = 4_194_304;
/// Compiling a pattern costs as much as this many visits.
const PATTERN_COST: usize = 1024;
/// And adding a setting that is not written there, as much as this many.
const COPY_COST: usize = 16;
/// What says where settings come from, and is no setting itself.
const PLUMBING: [&str; 7] =
    ["groups", "apply-groups", "apply-groups-except", "apply-flags", "apply-macro", "interface-range", "when"];

/// What one source says at the current path.
#[derive(Clone, Copy)]
struct Layer<'c> {
    place: Place<'c>,
    group: Option<&'static str>,
    /// From a group or a range.
    is_inherited: bool,
}

#[derive(Default)]
pub struct Patterns(FxHashMap<&'static str, Option<GlobMatcher>>);

impl Patterns {
    pub fn fits(&mut self, pattern: &'static str, name: &str) -> bool {
        match pattern.split_once('*') {
            _ if !pattern.contains(['*', '?', '[']) => pattern == name,
            Some((start, "")) if !start.contains(['?', '[']) => name.starts_with(start),
            _ => {
                let compile =
                    || Glob::new(pattern).ok().filter(|_| pattern.len() < 256).map(|glob| glob.compile_matcher());
                self.0.entry(pattern).or_insert_with(compile).as_ref().is_some_and(|glob| glob.is_match(name))
            }
        }
    }
}

struct Expansion<'c> {
    groups: Place<'c>,
    path: Vec<&'static str>,
    patterns: Patterns,
    visits: usize,
    doubts: Doubts,
}

#[derive(Default)]
pub struct Doubts {
    /// A group that is applied although its content or its condition is not known.
    pub unknown_group: Option<(&'static str, Origin)>,
    /// A range's line and a group's that give one setting of a port different values.
    pub contested: Option<[Origin; 2]>,
}

/// The config in force.
pub fn expand(written: &Settings) -> Result<(Settings, Doubts)> {
    let root = written.root(None);
    let mut expansion = Expansion {
        groups: root.child("groups"),
        path: Vec::new(),
        patterns: Patterns::default(),
        visits: 0,
        doubts: Doubts::default(),
    };
    let tree = expansion.node(vec![Layer { place: root, group: None, is_inherited: false }])?;
    Ok((Settings::new(tree), expansion.doubts))
}

fn pattern(key: &'static str) -> Option<&'static str> {
    key.strip_prefix('<')?.strip_suffix('>')
}

fn is_setting(key: &'static str) -> bool {
    pattern(key).is_none() && !PLUMBING.contains(&key)
}

/// The entries of a layer whose keys are patterns.
fn patterned(layer: Layer<'_>) -> Vec<(&'static str, Layer<'_>)> {
    let entries = layer.group.map(|_| layer.place.in_order()).unwrap_or_default().into_iter();
    entries.filter_map(|(key, place)| Some((pattern(key)?, Layer { place, ..layer }))).collect()
}

/// No source says whether a range's value or a group's wins.
fn contested(layers: &[Layer<'_>]) -> Option<[Origin; 2]> {
    let mut values = layers.iter().filter_map(|layer| Some((layer, layer.place.word()?)));
    let (_, (value, at)) = values.next().filter(|(layer, _)| layer.is_inherited && layer.group.is_none())?;
    let (_, (other, other_at)) = values.find(|(layer, _)| layer.group.is_some())?;
    (value != other).then_some([at, other_at])
}

impl<'c> Expansion<'c> {
    fn spend(&mut self, visits: usize, place: Place<'_>) -> Result<()> {
        self.visits += visits;
        if self.visits + self.patterns.0.len() * PATTERN_COST <= MOST_VISITS {
            return Ok(());
        }
        let at = place.line().filter(|at| at.line > 0).or(self.groups.line()).unwrap_or_default();
        Err(Error::on_line(
            at.path,
            at.line,
            "groups and ranges expand to more than the limit of about 250,000 settings",
        ))
    }

    /// What a layer has under a key: by that name, then by each pattern that fits it.
    fn below(&mut self, layer: Layer<'c>, patterns: &[(&'static str, Layer<'c>)], key: &str) -> Result<Vec<Layer<'c>>> {
        let mut found =
            Vec::from_iter(Some(Layer { place: layer.place.child(key), ..layer }).filter(|own| own.place.exists()));
        self.spend(1, layer.place)?;
        for (pattern, layer) in patterns {
            self.spend(1, layer.place)?;
            found.extend(self.patterns.fits(pattern, key).then_some(*layer));
        }
        Ok(found)
    }

    /// A group that is applied here ranks below the layer that applies it, and above those applied further up.
    fn apply_groups(&mut self, layers: &mut Vec<Layer<'c>>) -> Result<()> {
        let (mut position, mut applied) = (0, FxHashSet::default());
        while let Some(layer) = layers.get(position).copied() {
            position += 1;
            let mut added = Vec::new();
            for (name, listed) in layer.place.child("apply-groups").in_order() {
                let group = self.groups.child(name);
                let is_switched_off = group.absence.origin().is_some();
                if !group.exists() && !is_switched_off && name != "junos-defaults" || group.child("when").exists() {
                    self.doubts.unknown_group = self.doubts.unknown_group.or(listed.line().map(|at| (name, at)));
                }
                if !applied.insert(name) {
                    continue;
                }
                let mut found = vec![Layer { place: group, group: Some(name), is_inherited: true }];
                for key in self.path.clone() {
                    let mut next = Vec::new();
                    for layer in found {
                        self.spend(layer.place.entries().count(), layer.place)?;
                        next.extend(self.below(layer, &patterned(layer), key)?);
                    }
                    found = next;
                }
                added.extend(found);
            }
            let own = layers.iter().take_while(|layer| layer.group.is_none()).count().max(position);
            self.spend(if added.is_empty() { 0 } else { layers.len() }, layer.place)?;
            layers.splice(own..own, added);
        }
        let excepted = layers.iter().flat_map(|layer| layer.place.child("apply-groups-except").keys());
        let excepted: FxHashSet<&str> = excepted.collect();
        layers.retain(|layer| layer.group.is_none_or(|name| !excepted.contains(name)));
        Ok(())
    }

    /// The ranges that each port is a member of.
    fn members(&mut self, layers: &[Layer<'c>]) -> Result<FxHashMap<&'static str, Vec<Layer<'c>>>> {
        let mut members: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (_, place) in layers.iter().flat_map(|layer| layer.place.child("interface-range").in_order()) {
            let names = ranges::members(place)?;
            self.spend(names.len() * COPY_COST, place)?;
            names.into_iter().for_each(|name| {
                members.entry(name).or_default().push(Layer { place, group: None, is_inherited: true })
            });
        }
        Ok(members)
    }

    fn node(&mut self, mut layers: Vec<Layer<'c>>) -> Result<Setting> {
        if let [Layer { place, is_inherited: false, .. }] = layers[..]
            && let Some(copy) = place.copy_if_plain(is_setting)
        {
            return Ok(copy);
        }
        if let Some(first) = layers.first().filter(|first| first.is_inherited) {
            self.spend(COPY_COST, first.place)?;
        }
        self.apply_groups(&mut layers)?;
        let mut setting = Setting::of_layers(layers.iter().map(|layer| layer.place));
        if let Some(lines) = contested(&layers).filter(|_| self.path.last() != Some(&"description")) {
            (setting, self.doubts.contested) = (Setting::unknown(lines[0]), Some(lines));
        }
        let members = if self.path == ["interfaces"] { self.members(&layers)? } else { FxHashMap::default() };
        let mut created: Vec<&'static str> = members.keys().copied().collect();
        created.sort_unstable();
        let is_port = matches!(self.path[..], ["interfaces", _]);
        let is_setting = |key: &&'static str| is_setting(key) && !(is_port && key.starts_with("member"));
        let named = layers.iter().flat_map(|layer| layer.place.in_order()).map(|(key, _)| key);
        let mut seen = FxHashSet::default();
        let keys: Vec<_> = named.chain(created).filter(is_setting).filter(|key| seen.insert(*key)).collect();
        let patterns: Vec<_> = layers.iter().map(|layer| patterned(*layer)).collect();
        for key in keys {
            let mut below = Vec::new();
            for (layer, patterns) in layers.iter().zip(&patterns) {
                below.extend(self.below(*layer, patterns, key)?);
            }
            let own = below.iter().take_while(|layer| layer.group.is_none()).count();
            below.splice(own..own, members.get(key).into_iter().flatten().copied());
            self.path.push(key);
            setting.add(key, self.node(below)?);
            self.path.pop();
        }
        for (key, at) in layers.iter().flat_map(|layer| layer.place.lost_entries()).filter(|(key, _)| is_setting(key)) {
            if seen.insert(key) {
                setting.add(key, Setting::removed(at));
            }
        }
        Ok(setting)
    }
}
