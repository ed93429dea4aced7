//! Hosts, their groups, and the variables that an inventory gives them.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::files::{Entry, Files, Kind, Yaml, folder_of, join, stem};
use super::signs;
use super::variables::Source;
use crate::base::error::Result;
use crate::base::{MAX_HOSTS, Order, expand_hosts};
use crate::model::Text;
use crate::syntax::shell::{basename, fits};

/// Bounds the work on ranges that are listed again and again.
const MOST_MEMBERS: usize = 16 * MAX_HOSTS;

#[derive(Default)]
struct Group<'a> {
    parents: BTreeSet<&'a str>,
    variables: Vec<Yaml<'a>>,
}

#[derive(Default)]
pub struct Host<'a> {
    pub name: String,
    /// Those that list it.
    pub groups: BTreeSet<&'a str>,
    variables: Vec<Yaml<'a>>,
}

#[derive(Default)]
pub struct Inventory<'a> {
    pub folder: &'a str,
    pub files: BTreeSet<Text>,
    pub hosts: Vec<Host<'a>>,
    groups: BTreeMap<&'a str, Group<'a>>,
    places: FxHashMap<String, usize>,
    members: usize,
}

impl<'a> Inventory<'a> {
    /// Each file with hosts is an inventory of its own, unless `ansible.cfg` names its folder.
    pub fn all(files: &Files<'a>) -> Result<Vec<Self>> {
        let mut folders: BTreeMap<&str, Vec<Entry<'a>>> = BTreeMap::new();
        for entry in files.all() {
            if entry.kind == Kind::Inventory && !signs::is_example(&entry.path) && !files.is_role_test(entry) {
                folders.entry(folder_of(entry.path.as_str())).or_default().push(entry);
            } else if let Some((above, _)) = entry.path.as_str().split_once("/group_vars/")
                && above.contains("inventor")
            {
                // Its hosts come from a plugin.
                folders.entry(above).or_default();
            }
        }
        let whole: Vec<String> = setting(files, "inventory").map(|(folder, value)| join(folder, value)).collect();
        let mut inventories = Vec::new();
        for (folder, entries) in folders {
            let roots = entries.iter().filter_map(|entry| entry.yaml()).collect::<Result<Vec<_>>>()?;
            let is_whole = whole.iter().any(|named| named == folder);
            let (own, shared): (Vec<_>, Vec<_>) = roots.into_iter().partition(|root| !is_whole && has_hosts(*root));
            if own.is_empty() {
                inventories.push(Self::read(folder, shared.iter())?);
            }
            for root in &own {
                inventories.push(Self::read(folder, shared.iter().chain([root]))?);
            }
        }
        Ok(inventories)
    }

    fn read<'r>(folder: &'a str, roots: impl Iterator<Item = &'r Yaml<'a>>) -> Result<Self>
    where
        'a: 'r,
    {
        let mut inventory = Self { folder, ..Self::default() };
        for group in roots.flat_map(|root| root.children()) {
            inventory.files.insert(group.path);
            inventory.add_group(group, None)?;
        }
        Ok(inventory)
    }

    fn add_group(&mut self, yaml: Yaml<'a>, parent: Option<&'a str>) -> Result<()> {
        let group = self.groups.entry(yaml.key()).or_default();
        group.parents.extend(parent);
        group.variables.extend(yaml.get("vars"));
        for entry in yaml.get("hosts").into_iter().flat_map(Yaml::children) {
            // A port may follow the name.
            let has_port = |(name, port): &(&str, &str)| port.parse::<u16>().is_ok() && !name.ends_with(':');
            let pattern = entry.key().rsplit_once(':').filter(has_port).map_or(entry.key(), |(name, _)| name);
            if pattern.is_empty() || pattern.contains("{{") {
                continue;
            }
            for name in expand_hosts(pattern).map_err(|fault| entry.error(&fault.to_string()))? {
                let place = *self.places.entry(name.clone()).or_insert(self.hosts.len());
                if place == self.hosts.len() {
                    self.hosts.push(Host { name, ..Host::default() });
                }
                self.members += 1;
                if self.hosts.len() > MAX_HOSTS || self.members > MOST_MEMBERS {
                    return Err(entry.error("the inventory is past the limit of 65,536 hosts or a million entries"));
                }
                self.hosts[place].groups.insert(yaml.key());
                self.hosts[place].variables.extend(Some(entry).filter(|entry| !entry.node.children.is_empty()));
            }
        }
        let mut children = yaml.get("children").into_iter().flat_map(Yaml::children);
        children.try_for_each(|child| self.add_group(child, Some(yaml.key())))
    }

    pub fn has_group(&self, name: &str) -> bool {
        !self.hosts.is_empty() && self.groups.contains_key(name)
    }

    /// These groups and those above them, in the order in which their variables apply.
    pub fn lineage(&self, direct: &BTreeSet<&'a str>) -> Vec<&'a str> {
        let parents = |name: &str| self.groups.get(name).into_iter().flat_map(|group| group.parents.iter().copied());
        let (mut depths, mut open) = (BTreeMap::new(), Vec::from_iter(direct.iter().copied()));
        while let Some(name) = open.pop() {
            if name != "all" && depths.insert(name, 1).is_none() {
                open.extend(parents(name));
            }
        }
        let mut names: Vec<&str> = depths.keys().copied().collect();
        // Groups that contain each other would deepen for ever.
        for _ in 0..names.len().min(32) {
            for name in &names {
                let depth = parents(name).filter_map(|parent| depths.get(parent)).max().map_or(1, |above| above + 1);
                depths.insert(name, depth);
            }
        }
        let priority = |name: &str| {
            let mut variables = self.groups.get(name).into_iter().flat_map(|group| &group.variables);
            variables.find_map(|own| own.node.text("ansible_group_priority")?.parse::<i64>().ok()).unwrap_or(1)
        };
        names.order_by_key(|name| (depths.get(name).copied(), priority(name)));
        names.insert(0, "all");
        names
    }

    /// Lowest precedence first. `folders` are those that may have a `group_vars`.
    pub fn group_variables(&self, lineage: &[&str], folders: &[&str], files: &Files<'a>) -> Vec<Source<'a>> {
        let inline = lineage.iter().filter_map(|name| self.groups.get(name)).flat_map(|group| &group.variables);
        let mut sources: Vec<Source<'a>> = inline.copied().map(Source::Members).collect();
        let (all, others) = lineage.split_at(lineage.len().min(1));
        for (names, folder) in [all, others].into_iter().flat_map(|names| folders.iter().map(move |own| (names, own))) {
            let entries = names.iter().flat_map(|name| files.named(&join(folder, &format!("group_vars/{name}"))));
            sources.extend(entries.map(Source::of_file));
        }
        sources
    }
}

impl<'a> Host<'a> {
    pub fn variables(&self, folders: &[&str], files: &Files<'a>) -> Vec<Source<'a>> {
        let entries = folders.iter().flat_map(|folder| files.named(&join(folder, &format!("host_vars/{}", self.name))));
        self.variables.iter().copied().map(Source::Members).chain(entries.map(Source::of_file)).collect()
    }
}

fn has_hosts(yaml: Yaml<'_>) -> bool {
    yaml.key() == "hosts" && !yaml.node.children.is_empty() || yaml.key() != "vars" && yaml.children().any(has_hosts)
}

/// The values that a key has in any `ansible.cfg`, each with the folder of that file.
pub fn setting<'a>(files: &Files<'a>, key: &str) -> impl Iterator<Item = (&'a str, &'a str)> {
    files.all().filter(|entry| basename(&entry.path) == "ansible.cfg").filter_map(move |entry| {
        ini_roundtrip::Parser::new(entry.text).find_map(|item| match item {
            ini_roundtrip::Item::Property { key: own, val, .. } if own == key => {
                Some((folder_of(entry.path.as_str()), val?))
            }
            _ => None,
        })
    })
}

/// The groups that have a file in `group_vars`.
pub fn groups_with_files<'a>(folders: &[&str], files: &Files<'a>) -> BTreeSet<&'a str> {
    let entries = folders.iter().flat_map(|folder| files.under(&join(folder, "group_vars")));
    entries.filter_map(|entry| entry.path.as_str().rsplit("group_vars/").next()?.split('/').next()).map(stem).collect()
}

/// A play's `hosts`, such as `gpu:&rack1:!gpu07`.
#[derive(Default)]
pub struct Pattern {
    pub any: Vec<String>,
    every: Vec<String>,
    none: Vec<String>,
}

impl Pattern {
    /// `None` for a regular expression, and for a subscript such as `gpu[0]`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut pattern = Self::default();
        for term in text.split([',', ':']).map(str::trim).filter(|term| !term.is_empty()) {
            match term.split_at_checked(1) {
                _ if term.contains(['~', '[', ']', '$']) => return None,
                Some(("&", name)) => pattern.every.push(name.to_owned()),
                Some(("!", name)) => pattern.none.push(name.to_owned()),
                _ => pattern.any.push(term.to_owned()),
            }
        }
        Some(pattern)
    }

    pub fn selects(&self, name: &str, lineage: &[&str]) -> bool {
        let matches = |term: &String| lineage.iter().chain([&name]).any(|own| has_shape(term, own));
        (self.any.is_empty() || self.any.iter().any(matches))
            && self.every.iter().all(matches)
            && !self.none.iter().any(matches)
    }
}

/// The usual `gpu*` needs no glob to be compiled for each host.
fn has_shape(term: &str, name: &str) -> bool {
    term.strip_suffix('*')
        .filter(|start| !start.contains(['*', '?']))
        .map_or_else(|| fits(term, name), |start| name.starts_with(start))
}
