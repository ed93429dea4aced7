//! Sorts resources into the clusters that they are applied to, and finds the nodes that each selects there.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::kustomize::{self, Patch, Patched};
use super::nodes::{self, Machine};
use super::patch::PatchLines;
use super::{File, Kind, Resource};
use crate::base::Order;
use crate::base::error::{Error, Result};
use crate::model::{Origin, Text, text};
use crate::platform::linux::intent::manifest::folder;
use crate::platform::linux::intent::{Action, Profile, Selector};
use crate::platform::linux::observation::Observation;
use crate::syntax::shell::basename;

/// The folders inside these are named for clusters.
const PARENTS: [&str; 4] = ["overlays", "clusters", "environments", "envs"];
/// Resources are compared in pairs.
const MOST_RESOURCES: usize = 10_000;

type Labels<'f> = Vec<(&'f str, Option<&'f str>)>;

#[derive(Default)]
pub struct Cluster<'f> {
    resources: Vec<&'f Resource>,
    /// Those that a patch changes in an unknown way, with the line that does so.
    pub unread: Vec<(&'f Resource, Origin)>,
    /// Those that the kustomization beside them does not list, with that.
    pub left_out: Vec<(&'f Resource, Origin)>,
    nodes: Vec<&'f Machine>,
    /// The files that a kustomization takes in.
    built: FxHashSet<Text>,
    /// The files whose patches change those of each file.
    patched_by: FxHashMap<Text, BTreeSet<Text>>,
    /// The nodes that each selector has been found to select.
    selected: RefCell<FxHashMap<Labels<'f>, Rc<[Text]>>>,
}

impl<'f> Cluster<'f> {
    pub fn of(&self, kind: Kind) -> impl Iterator<Item = &'f Resource> {
        self.resources.iter().copied().filter(move |resource| resource.kind == kind)
    }

    /// Whether both are certainly applied, and are not two examples to choose from.
    pub fn applies_both(&self, one: &Resource, other: &Resource) -> bool {
        let [one, other] = [one.at.path, other.at.path];
        one == other || self.built.contains(&one) && self.built.contains(&other) || !self.nodes.is_empty()
    }

    /// Sorted by name.
    fn hosts(&self, resource: &'f Resource) -> Rc<[Text]> {
        let labels = resource.node_selector();
        let find = || {
            let is_unlisted = |name: &Text| self.nodes.iter().all(|node| node.name != *name);
            let listed = self.nodes.iter().filter(|node| node.has(labels)).map(|node| node.name);
            let hosts: BTreeSet<Text> = listed.collect();
            let named = nodes::named_by(labels).filter(|name| hosts.is_empty() && is_unlisted(name));
            hosts.into_iter().chain(named).collect()
        };
        let key = labels.iter().map(|label| (&*label.key, label.value.as_deref())).collect();
        self.selected.borrow_mut().entry(key).or_insert_with(find).clone()
    }

    /// Saved labels may be old, so a resource that selects none of them is unbound and still checked.
    pub fn selector(&self, resource: &'f Resource) -> Selector {
        let hosts = self.hosts(resource);
        if hosts.is_empty() { Selector::Unbound } else { Selector::Hosts(hosts.to_vec()) }
    }

    /// The nodes of a resource, grouped by which of its rivals select them too.
    pub fn groups(&self, resource: &'f Resource, rivals: &[&'f Resource]) -> Vec<(Selector, Vec<usize>)> {
        let is_wider = |place: &usize| nodes::includes(rivals[*place].node_selector(), resource.node_selector());
        let Selector::Hosts(hosts) = self.selector(resource) else {
            return vec![(Selector::Unbound, (0..rivals.len()).filter(is_wider).collect())];
        };
        let selected: Vec<Rc<[Text]>> = rivals.iter().map(|rival| self.hosts(rival)).collect();
        let mut groups = BTreeMap::<Vec<usize>, Vec<Text>>::new();
        for host in hosts {
            let selects = |place: &usize| selected[*place].binary_search(&host).is_ok() || is_wider(place);
            groups.entry((0..rivals.len()).filter(selects).collect()).or_default().push(host);
        }
        groups.into_iter().map(|(rivals, hosts)| (Selector::Hosts(hosts), rivals)).collect()
    }
}

/// The name of the overlay that a path is in.
fn overlay(path: Text) -> Option<&'static str> {
    let mut parts = folder(path).split_terminator('/').skip_while(|part| !PARENTS.contains(part));
    parts.nth(1).filter(|name| !matches!(*name, "base" | "common"))
}

/// Each by its place among the resources of its file.
type PatchedResources = FxHashMap<(Text, usize), Patched>;

/// A file that a kustomization takes in.
struct Built<'f> {
    file: &'f File,
    /// The place of the kustomization that lists it.
    parent: Option<usize>,
    /// For all that it takes in, each with the depth of the component that brings it.
    patches: Vec<(usize, &'f Patch)>,
}

/// The files that a kustomization takes in at any depth, and what patches make of their resources.
fn build<'f>(
    root: &'f File,
    listed: &FxHashMap<&str, &'f File>,
    lines: &mut PatchLines,
) -> (Vec<&'f File>, PatchedResources) {
    let mut all = vec![Built { file: root, parent: None, patches: Vec::new() }];
    let (mut seen, mut next) = (FxHashSet::from_iter([root.path]), 0);
    while let Some(&Built { file, .. }) = all.get(next) {
        if let Some(kustomization) = &file.kustomization {
            let found = kustomization.resources.iter().filter_map(|path| listed.get(path.as_str()).copied());
            let new = found.filter(|file| seen.insert(file.path));
            all.extend(new.map(|file| Built { file, parent: Some(next), patches: Vec::new() }));
            let (mut owner, mut depth) = (next, 0);
            while let (Some(parent), true) =
                (all[owner].parent, all[owner].file.kustomization.as_ref().is_some_and(|own| own.is_component))
            {
                (owner, depth) = (parent, depth + 1);
            }
            all[owner].patches.extend(kustomization.patches.iter().map(|patch| (depth, patch)));
        }
        next += 1;
    }
    all.iter_mut().for_each(|own| own.patches.order_by_key(|(depth, _)| Reverse(*depth)));
    let mut patched = PatchedResources::default();
    for own in all.iter().filter(|own| !own.file.resources.is_empty()) {
        let above = std::iter::successors(own.parent, |place| all[*place].parent).flat_map(|place| &all[place].patches);
        let file_of = |patch: &Patch| listed.get(patch.file.as_deref()?).copied();
        let patches: Vec<_> = above.map(|&(_, patch)| (patch, file_of(patch))).collect();
        for (place, resource) in own.file.resources.iter().enumerate() {
            patched.extend(kustomize::patched(resource, &patches, lines).map(|new| ((own.file.path, place), new)));
        }
    }
    (all.into_iter().map(|own| own.file).collect(), patched)
}

/// Where files that define the same resource part ways. Each such folder or file is a cluster.
fn forks(files: &[&File]) -> BTreeSet<&'static str> {
    let mut paths = FxHashMap::<_, BTreeSet<&'static str>>::default();
    for resource in files.iter().flat_map(|file| &file.resources).filter(|resource| resource.kind != Kind::Payload) {
        let namespace = resource.root.get("metadata").and_then(|metadata| metadata.text("namespace"));
        paths.entry((resource.kind, namespace, resource.name())).or_default().insert(resource.at.path.as_str());
    }
    let fork = |path: &'static str, other: &str| {
        let same = path.bytes().zip(other.bytes()).take_while(|(own, other)| own == other).count();
        path.match_indices('/').find(|(end, _)| *end >= same).map_or(path, |(end, _)| &path[..=end])
    };
    let pairs = paths.values().flat_map(|paths| paths.iter().zip(paths.iter().skip(1)));
    pairs.flat_map(|(one, other)| [fork(one, other), fork(other, one)]).collect()
}

/// Files that are applied together: a kustomization with all that it takes in, or one that none lists.
struct Unit<'f> {
    path: Text,
    files: Vec<&'f File>,
    patched: PatchedResources,
    /// Its cluster, unless it is common to all.
    home: Option<&'static str>,
}

fn units<'f>(files: &[&'f File], listed: &FxHashMap<&str, &'f File>, lines: &mut PatchLines) -> Vec<Unit<'f>> {
    let kustomizations = || files.iter().filter_map(|file| file.kustomization.as_ref());
    let patches = kustomizations().flat_map(|own| &own.patches).filter_map(|patch| patch.file.as_ref());
    let used = kustomizations().flat_map(|own| &own.resources).chain(patches);
    let used: FxHashSet<Text> = used.filter_map(|path| Some(listed.get(path.as_str())?.path)).collect();
    let mut units = Vec::new();
    for root in files.iter().filter(|file| !used.contains(&file.path)) {
        let (mut files, patched) = build(root, listed, lines);
        files.retain(|file| !file.resources.is_empty() || !file.nodes.is_empty());
        if !files.is_empty() {
            units.push(Unit { path: root.path, files, patched, home: overlay(root.path) });
        }
    }
    let homeless: Vec<&File> =
        units.iter().filter(|unit| unit.home.is_none()).flat_map(|unit| unit.files.clone()).collect();
    let (forks, mut users) = (forks(&homeless), FxHashMap::<Text, usize>::default());
    for file in homeless {
        *users.entry(file.path).or_default() += 1;
    }
    for unit in units.iter_mut().filter(|unit| unit.home.is_none()) {
        let shares_a_base = unit.files.iter().any(|file| users.get(&file.path) > Some(&1));
        let fork = forks.iter().copied().filter(|fork| unit.path.starts_with(fork)).max_by_key(|fork| fork.len());
        unit.home = if shares_a_base { Some(folder(unit.path)) } else { fork };
    }
    units
}

/// What `lower` makes of each cluster.
pub fn profiles(files: &[&File], lower: fn(&Cluster<'_>) -> Vec<Profile>) -> Result<Vec<Vec<Profile>>> {
    if let Some(excess) = files.iter().flat_map(|file| &file.resources).nth(MOST_RESOURCES) {
        let reason = "more than the limit of 10,000 Kubernetes resources that set up NICs";
        return Err(Error::on_line(excess.at.path, excess.at.line, reason));
    }
    // A kustomization is listed by its folder.
    let key = |file: &File| match file.kustomization {
        Some(_) => folder(file.path).trim_end_matches('/'),
        None => file.path.as_str(),
    };
    let listed: FxHashMap<&str, &File> = files.iter().map(|file| (key(file), *file)).collect();
    let mut lines = PatchLines::default();
    let units = units(files, &listed, &mut lines);
    let has_resources = |unit: &&Unit<'_>| unit.files.iter().any(|file| !file.resources.is_empty());
    let homes: BTreeSet<&str> = units.iter().filter(has_resources).filter_map(|unit| unit.home).collect();
    let is_alone = homes.len() <= 1;
    let cluster = |home: Option<&str>| {
        let (mut cluster, mut seen) = (Cluster::default(), FxHashSet::default());
        for unit in units.iter().filter(|unit| home.is_none() || unit.home.is_none() || unit.home == home) {
            for file in unit.files.iter().filter(|file| seen.insert(file.path)) {
                // Labels that belong to no one cluster do not say which of several has these nodes.
                cluster.nodes.extend(file.nodes.iter().filter(|_| is_alone || unit.home.is_some()));
                cluster.add(file, unit, &listed);
            }
        }
        let mut profiles = lower(&cluster);
        profiles.iter_mut().for_each(|profile| cluster.credit_patches(profile, &lines));
        profiles
    };
    Ok(if homes.is_empty() { vec![cluster(None)] } else { homes.into_iter().map(|home| cluster(Some(home))).collect() })
}

impl<'f> Cluster<'f> {
    fn add(&mut self, file: &'f File, unit: &'f Unit<'_>, listed: &FxHashMap<&str, &File>) {
        let is_built = file.path != unit.path;
        self.built.extend(is_built.then_some(file.path));
        let beside = listed.get(folder(file.path).trim_end_matches('/')).filter(|_| !is_built);
        let left_out =
            beside.map(|other| Origin::new(other.path, 1, text!("(does not list {})", basename(&file.path))));
        for (place, resource) in file.resources.iter().enumerate() {
            match (unit.patched.get(&(file.path, place)), left_out) {
                (_, Some(at)) => self.left_out.push((resource, at)),
                (Some(&Patched::Unread(at)), _) => self.unread.push((resource, at)),
                (Some(Patched::Deleted), _) => {}
                (Some(Patched::Into(resource, files)), _) => {
                    self.patched_by.entry(file.path).or_default().extend(files);
                    self.resources.push(resource);
                }
                (None, None) => self.resources.push(resource),
            }
        }
    }

    /// Makes a profile draw on the patches of its resources, and cite their lines.
    fn credit_patches(&self, profile: &mut Profile, lines: &PatchLines) {
        let patches = profile.files.iter().filter_map(|file| self.patched_by.get(file)).flatten().copied();
        let patches: BTreeSet<Text> = patches.filter(|file| !profile.files.contains(file)).collect();
        profile.files.extend(patches);
        for action in &mut profile.actions {
            match action {
                Action::Set(Observation { at, .. }) | Action::Unread(at) | Action::Refused(at, _) => lines.locate(at),
                Action::Shell(script) => {
                    for line in script {
                        let mut at = line.quoting(Text::default());
                        lines.locate(&mut at);
                        (line.path, line.number) = (at.path, at.line);
                    }
                }
                _ => {}
            }
        }
    }
}
