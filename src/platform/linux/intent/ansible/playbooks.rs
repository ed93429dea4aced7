//! Which hosts run which plays. Hosts that differ in nothing that the plays look at are evaluated once.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Profile;
use super::classes::{Classes, HostClass};
use super::files::{Entry, Kind, Yaml, folder_of, join, nearest, stem};
use super::inventory::{Inventory, Pattern, groups_with_files, setting};
use super::project::{Project, role_of};
use super::roles::Play;
use super::run::{Outcome, Run, Runs};
use super::signs;
use super::variables::{Level, MOST_STEPS, Scope, Shared, Source, Target};
use crate::base::Order;
use crate::base::error::Result;
use crate::model::Text;
use crate::syntax::shell::basename;

const MOST_PLAYS: usize = 10_000;
const DEEPEST_IMPORT: usize = 16;
/// For all hosts together.
const MOST_STEPS_IN_ALL: usize = 200 * MOST_STEPS;

/// For each set of variables that was looked up, the class of each fingerprint.
type Known = BTreeMap<Vec<String>, FxHashMap<Vec<usize>, Option<HostClass>>>;

struct Evaluation {
    outcome: Outcome,
    /// The variables that it looked up.
    asked: Vec<String>,
    needs_group: bool,
}

struct Planner<'a, 'p> {
    project: &'p Project<'a>,
    inventories: &'p [Inventory<'a>],
    shared: Shared,
    classes: Classes,
    steps: usize,
}

pub fn profiles(project: &Project<'_>) -> Result<Vec<Profile>> {
    let inventories = Inventory::all(&project.files)?;
    let mut shared = Shared::default();
    shared.merges_maps = setting(&project.files, "hash_behaviour").any(|(_, value)| value == "merge");

    let mut planner = Planner { project, inventories: &inventories, shared, classes: Classes::default(), steps: 0 };
    let mut playbooks = Vec::new();
    for entry in project.files.all().filter(|entry| entry.kind == Kind::Playbook && !project.files.is_role_test(*entry))
    {
        let mut plays = Vec::new();
        add_plays(project, entry, &[], &mut plays)?;
        playbooks.push((entry, plays));
    }
    let imported = playbooks.iter().flat_map(|(_, plays)| plays).filter(|play| !play.imports.is_empty());
    let imported: BTreeSet<Text> = imported.map(|play| play.yaml.path).collect();
    let is_part = |entry: &Entry<'_>| {
        let mut imports = playbooks.iter().flat_map(|(_, plays)| plays).flat_map(|play| play.imports.iter().skip(1));
        imported.contains(&entry.path) || imports.any(|import| import.path == entry.path)
    };
    for (entry, plays) in playbooks.iter().filter(|(entry, _)| !is_part(entry)) {
        planner.playbook(*entry, plays)?;
    }
    planner.strays()?;
    Ok(planner.classes.profiles(&project.files))
}

fn add_plays<'a>(
    project: &Project<'a>,
    entry: Entry<'a>,
    imports: &[Yaml<'a>],
    plays: &mut Vec<Play<'a>>,
) -> Result<()> {
    let root = match entry.yaml() {
        Some(Ok(root)) => root,
        Some(Err(fault)) if project.depends_on(entry) => return Err(fault),
        _ => return Ok(()),
    };
    for yaml in root.children() {
        if imports.len() > DEEPEST_IMPORT || plays.len() > MOST_PLAYS {
            return Err(yaml.error("playbooks import each other, or are past the limit of 16 levels or 10,000 plays"));
        }
        let import =
            yaml.children().find(|member| member.key().ends_with("import_playbook") || member.key() == "include");
        let name = import.and_then(Yaml::text).map(|name| name.replace("{{ playbook_dir }}/", ""));
        match name.and_then(|name| project.files.get(&join(folder_of(&entry.path), &name))) {
            Some(other) => add_plays(project, other, &[imports, &[yaml]].concat(), plays)?,
            None => plays.push(Play { yaml, imports: imports.to_vec() }),
        }
    }
    Ok(())
}

impl<'a: 'p, 'p> Planner<'a, 'p> {
    fn evaluate(
        &mut self,
        target: &Target<'a, '_>,
        follow: &dyn Fn(&mut Run<'a, '_>) -> Result<()>,
    ) -> Result<Evaluation> {
        loop {
            let mut run = Run::new(self.project, Scope::new(target, &mut self.shared));
            follow(&mut run)?;
            self.steps += MOST_STEPS - run.scope.budget;
            if self.steps > MOST_STEPS_IN_ALL {
                return Err(run.scope.refuse("the plays of all hosts take more than the limit of 20 million steps"));
            }
            if !run.scope.is_stale {
                let mut asked = Vec::from_iter(run.scope.asked);
                asked.order();
                return Ok(Evaluation { outcome: run.outcome, asked, needs_group: run.scope.needs_group });
            }
        }
    }

    /// `None` where it cannot be told which hosts a play is for.
    fn pattern(&mut self, play: &Play<'a>) -> Result<Option<Pattern>> {
        let target = Target::default();
        let mut scope = Scope::new(&target, &mut self.shared);
        for variables in [&play.yaml].into_iter().chain(&play.imports).filter_map(|yaml| yaml.get("vars")) {
            scope.push(Level::Play, Source::Members(variables));
        }
        let Some(hosts) = play.yaml.get("hosts") else { return Ok(None) };
        let data = scope.resolve(hosts, "")?;
        let terms: Vec<String> =
            data.items().unwrap_or(std::slice::from_ref(&data)).iter().map(|term| term.text()).collect();
        Ok(Pattern::parse(&terms.join(",")))
    }

    /// The inventories that go with a playbook, each with the folders whose `group_vars` apply.
    fn inventories_for(&self, folders: &[&'a str]) -> Vec<(Option<&'p Inventory<'a>>, Vec<&'a str>)> {
        let has_variables = |folder: &&str| {
            ["group_vars", "host_vars"]
                .iter()
                .any(|name| self.project.files.under(&join(folder, name)).next().is_some())
        };
        let top = folders.first().copied().unwrap_or_default();
        let found = nearest(top, self.inventories.iter().collect(), |inventory| inventory.folder);
        let with_folders = |inventory: Option<&'p Inventory<'a>>| {
            let mut own: Vec<&str> = Vec::new();
            for folder in
                inventory.map(|inventory| inventory.folder).iter().chain(folders).copied().filter(has_variables)
            {
                own.extend((!own.contains(&folder)).then_some(folder));
            }
            // A folder of playbooks often has a symbolic link to the variables above it.
            let above = std::iter::successors(Some(top), |folder| (!folder.is_empty()).then(|| folder_of(folder)));
            own.extend(above.take(if own.is_empty() { 3 } else { 0 }).find(has_variables));
            (inventory, own)
        };
        if found.is_empty() {
            vec![with_folders(None)]
        } else {
            found.into_iter().map(Some).map(with_folders).collect()
        }
    }

    fn playbook(&mut self, entry: Entry<'a>, plays: &[Play<'a>]) -> Result<()> {
        let runs = Runs::unless(signs::is_teardown(&entry.path));
        let patterns = plays.iter().map(|play| self.pattern(play)).collect::<Result<Vec<_>>>()?;
        let paths = [entry.path].into_iter().chain(plays.iter().map(|play| play.yaml.path));
        let inventories = self.inventories_for(&paths.map(|path| folder_of(path.as_str())).collect::<Vec<_>>());
        let follow = |run: &mut Run<'a, '_>, chosen: &[usize], runs| {
            chosen.iter().try_for_each(|play| run.play(&plays[*play], runs))
        };
        let mut idle: BTreeSet<usize> = (0..plays.len()).collect();
        for (inventory, folders) in inventories.iter().filter_map(|(own, folders)| Some(((*own)?, folders))) {
            let mut lineages = FxHashMap::default();
            // By the plays that select a host.
            let mut known: BTreeMap<Vec<usize>, Known> = BTreeMap::new();
            for host in &inventory.hosts {
                let (groups, sources) = lineages.entry(&host.groups).or_insert_with(|| {
                    let groups: Rc<[&str]> = inventory.lineage(&host.groups).into();
                    (groups.clone(), inventory.group_variables(&groups, folders, &self.project.files))
                });
                let selects =
                    |play: &usize| patterns[*play].as_ref().is_some_and(|own| own.selects(&host.name, groups));
                let chosen: Vec<usize> = (0..plays.len()).filter(selects).collect();
                if chosen.is_empty() {
                    continue;
                }
                let sources = [&sources[..], &host.variables(folders, &self.project.files)].concat();
                if sources.iter().any(|source| source.defines("ansible_network_os")) {
                    continue;
                }
                let target = Target { name: &host.name, groups: groups.clone(), sources, possible: Vec::new() };
                let earlier = known.entry(chosen.clone()).or_default();
                let class = match earlier.iter().find_map(|(asked, classes)| classes.get(&target.fingerprint(asked))) {
                    Some(class) => *class,
                    None => {
                        idle.retain(|play| !chosen.contains(play));
                        let Evaluation { mut outcome, asked, .. } =
                            self.evaluate(&target, &|run| follow(run, &chosen, runs))?;
                        outcome.files.extend(&inventory.files);
                        let (class, fingerprint) = (self.classes.add(outcome, entry.path), target.fingerprint(&asked));
                        earlier.entry(asked).or_default().insert(fingerprint, class);
                        class
                    }
                };
                if let Some(class) = class {
                    self.classes.bind(class, &host.name);
                }
            }
        }
        // A group that an inventory leaves empty has no hosts. One that it lacks has unknown hosts.
        let is_listed = |term: &String| inventories.iter().any(|(own, _)| own.is_some_and(|own| own.has_group(term)));
        let is_empty = |play: &usize| patterns[*play].as_ref().is_some_and(|own| own.any.iter().all(is_listed));
        let (empty, open): (Vec<usize>, Vec<usize>) = idle.into_iter().partition(is_empty);
        let unused = self.evaluate(&Target::default(), &|run| follow(run, &empty, Runs::Never))?;
        self.classes.add(unused.outcome, entry.path);
        let terms = |play: &usize| patterns[*play].as_ref().map_or(vec!["all".to_owned()], |own| own.any.clone());
        let mut groups: BTreeSet<Text> = open.iter().flat_map(terms).map(Text::from).collect();
        groups.extend(open.iter().take(1).map(|_| Text::new("all")));
        for (group, (inventory, folders)) in
            groups.iter().flat_map(|group| inventories.iter().map(move |own| (group, own)))
        {
            let outcomes = self.unbound(group.as_str(), *inventory, folders, &|run| {
                let groups = run.scope.target.groups.clone();
                let selects = |play: &&usize| patterns[**play].as_ref().is_none_or(|own| own.selects("", &groups));
                follow(run, &open.iter().filter(selects).copied().collect::<Vec<_>>(), runs)
            })?;
            for outcome in outcomes {
                self.classes.add_unbound(outcome, entry.path);
            }
        }
        Ok(())
    }

    /// For the unknown hosts of a group. Those of `all` may be in any group that has variables which matter.
    fn unbound(
        &mut self,
        group: &'a str,
        inventory: Option<&Inventory<'a>>,
        folders: &[&str],
        follow: &dyn Fn(&mut Run<'a, '_>) -> Result<()>,
    ) -> Result<Vec<Outcome>> {
        let (files, none) = (&self.project.files, Inventory::default());
        let inventory = inventory.unwrap_or(&none);
        let names = folders.iter().flat_map(|folder| ["group_vars", "host_vars"].map(|name| join(folder, name)));
        let possible: Vec<Source<'a>> =
            names.flat_map(|name| files.under(&name).map(Source::of_file).collect::<Vec<_>>()).collect();
        let target = |group: &'a str| {
            let groups: Rc<[&str]> = inventory.lineage(&BTreeSet::from([group])).into();
            let sources = inventory.group_variables(&groups, folders, files);
            Target { name: "", groups, sources, possible: possible.clone() }
        };
        let plain = self.evaluate(&target(group), follow)?;
        let mut outcomes = Vec::new();
        for other in groups_with_files(folders, files).into_iter().filter(|other| group == "all" && *other != "all") {
            let own = inventory.group_variables(&[other], folders, files);
            if own.iter().any(|source| plain.asked.iter().any(|name| source.defines(name))) {
                outcomes.push(self.evaluate(&target(other), follow)?.outcome);
            }
        }
        outcomes.extend((outcomes.is_empty() || !plain.needs_group).then_some(plain.outcome));
        Ok(outcomes)
    }

    /// The roles that no play calls, and then the files of tasks that nothing includes.
    fn strays(&mut self) -> Result<()> {
        for is_main in [true, false] {
            let mut found = Vec::new();
            for entry in self.project.files.all().filter(|entry| entry.kind == Kind::Tasks) {
                let Some(role) = role_of(entry.path.as_str()) else { continue };
                let is_tasks = entry.path.starts_with(&join(role, "tasks"));
                if self.classes.named.contains(&entry.path) || !is_tasks || (stem(&entry.path) == "main") != is_main {
                    continue;
                }
                let runs = Runs::unless(signs::is_teardown(&entry.path) || signs::is_teardown(basename(role)));
                for (inventory, folders) in self.inventories_for(&[folder_of(folder_of(role))]) {
                    let outcomes = self.unbound("all", inventory, &folders, &|run| run.stray(entry, role, runs))?;
                    found.extend(outcomes.into_iter().map(|outcome| (entry.path, outcome)));
                }
            }
            let is_called = |(path, own): &(Text, Outcome)| {
                found.iter().any(|(other, outcome)| outcome.named.contains(path) && !own.named.contains(other))
            };
            let called: Vec<bool> = found.iter().map(is_called).collect();
            for ((path, outcome), _) in found.into_iter().zip(called).filter(|(_, is_called)| !is_called) {
                self.classes.add_unbound(outcome, path);
            }
        }
        Ok(())
    }
}
