//! Folds a profile into settings. Hosts with the same NICs share the result.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use super::files::{Files, is_run, is_unit};
use super::origin::{self, Source};
use super::{may_overlap, nics, unread};
use crate::base::Order;
use crate::base::rule::{Rule, Severity};
use crate::model::{Diagnostic, Origin, Scope, Text, text};
use crate::platform::file_name::FileName;
use crate::platform::linux::intent::{Action, Definition, Profile, ShellFile, SourceLine};
use crate::platform::linux::jobs::{self, Job};
use crate::platform::linux::machine::Host;
use crate::platform::linux::observation::{Item, Observation, Subject};
use crate::syntax::shell::{Step, basename};

/// How far back a command's alternative is looked for, and how many files that scripts write are followed.
const MOST_ALTERNATIVES: usize = 2000;
const MOST_INSTALLED: usize = 256;

#[derive(Debug)]
pub struct Command {
    pub subject: Subject,
    pub item: Item,
    /// The likeliest place to change it first. Never empty.
    pub sources: Vec<Source>,
    pub is_certain: bool,
    /// It is a shell command, and no declaration.
    pub is_typed: bool,
}

impl Command {
    /// In a change, the line that the change edits.
    pub fn origin(&self, earlier: &[&Folded]) -> Origin {
        let is_new = |source: &&Source| earlier.iter().all(|folded| !folded.keys.contains(&source.key));
        self.sources.iter().find(is_new).or(self.sources.first()).map(|source| source.at).unwrap_or_default()
    }
}

#[derive(Debug, Default)]
pub struct Folded {
    /// The name of the profile's file.
    pub name: Text,
    pub commands: Vec<Command>,
    pub jobs: Vec<Job>,
    pub job_sources: Vec<Source>,
    pub refused: Vec<Diagnostic>,
    pub unread: Vec<(Origin, Severity)>,
    /// The files of the repository that it sources or runs.
    pub sourced: Vec<Arc<ShellFile>>,
    /// The keys of all its lines and variables, and of the lines that gave a setting.
    pub keys: FxHashSet<u64>,
    pub applied: FxHashSet<u64>,
    /// All of it is valid shell, within the limits.
    pub is_whole: bool,
    /// Its commands are in functions that it does not call.
    pub is_never_called: bool,
    pub exits_early: bool,
    pub sets_roce: bool,
}

/// All that folding a profile depends on: its variables and the NICs.
type Shape = (Arc<[Definition]>, Host);

#[derive(Debug, Default)]
pub struct Folds(Mutex<FxHashMap<Shape, Arc<Folded>>>);

pub fn fold(profile: &Profile, vars: &Arc<[Definition]>, host: &Host) -> Arc<Folded> {
    let (key, known) =
        ((vars.clone(), host.clone()), || profile.folds.0.lock().unwrap_or_else(PoisonError::into_inner));
    if let Some(folded) = known().get(&key) {
        return folded.clone();
    }
    let folded = Arc::new(Folded::new(profile, &profile.sourced, vars, host));
    known().entry(key).or_insert(folded).clone()
}

pub struct Folder<'a> {
    pub files: Files<'a>,
    pub vars: &'a [Definition],
    pub folded: Folded,
    /// How many commands come before the undecided action that is being read.
    pub fork: Option<usize>,
    /// The variables that stand for a RoCE NIC, as a QoS command takes them for its own.
    pub nic_variables: FxHashSet<String>,
    pub has_link_down: bool,
}

impl Folded {
    pub fn new(profile: &Profile, repository: &[Arc<ShellFile>], vars: &[Definition], host: &Host) -> Self {
        let path = profile.at.path;
        let files = Files { host, path, repository, installed: Vec::new(), loaded: Default::default() };
        let folded = Self { name: basename(&path).into(), is_whole: true, ..Self::default() };
        let mut folder =
            Folder { files, vars, folded, fork: None, nic_variables: FxHashSet::default(), has_link_down: false };
        folder.install_all(&profile.actions);
        folder.act(&profile.actions);
        folder.read_installed();
        let (mut folded, loaded) = (folder.folded, folder.files.loaded.into_inner());
        let definitions = loaded.lines.iter().flat_map(|line| &line.definitions).map(origin::definition_key);
        folded.keys.extend(loaded.lines.iter().map(|line| origin::key(&line.text)).chain(definitions));
        let mut seen = FxHashSet::default();
        folded.unread.retain(|(at, _)| seen.insert((at.path, at.line)));
        folded.sourced = loaded.beside;
        folded.sourced.order_by_key(|file| file.rank());
        folded.sourced.dedup_by_key(|file| file.path);
        let is_roce = |own: &Command| nics::is_roce(own.subject, own.item);
        folded.sets_roce = folded.commands.iter().any(is_roce)
            || !folded.refused.is_empty()
            || !folded.jobs.is_empty()
            || folded.has_unread();
        folded
    }

    pub fn has_unread(&self) -> bool {
        self.unread.iter().any(|(_, severity)| *severity != Severity::Note)
    }
}

impl Folder<'_> {
    fn install_all(&mut self, actions: &[Action]) {
        for action in actions {
            match action {
                Action::Install { target, lines, appends } => self.files.install(target, lines.clone(), *appends),
                Action::Maybe(actions) => self.install_all(actions),
                _ => {}
            }
        }
    }

    fn act(&mut self, actions: &[Action]) {
        for action in actions {
            match action {
                Action::Shell(lines) => self.run(self.files.path.as_str(), lines),
                Action::Set(Observation { subject, item, at, .. }) => {
                    let sources = vec![Source { at: *at, key: 0, written: None }];
                    let is_certain = self.fork.is_none();
                    self.add(
                        Command { subject: *subject, item: *item, sources, is_certain, is_typed: false },
                        self.fork,
                    );
                }
                Action::Maybe(actions) => {
                    let outer = self.fork.replace(self.folded.commands.len());
                    self.act(actions);
                    self.fork = outer;
                }
                Action::Unread(at) => self.folded.unread.push((*at, Severity::Warning)),
                Action::Refused(at, reason) => {
                    let message = text!("This setting is refused, so it never takes effect: {reason}.");
                    let (cause, culprit) = (at.text.as_cause(""), at.says("refused"));
                    self.folded.refused.push(Diagnostic::new(
                        Rule::InvalidSetting,
                        Scope::Device,
                        cause,
                        message,
                        culprit,
                    ));
                }
                Action::Install { .. } => {}
            }
        }
    }

    /// Units come first, as they run scripts with their arguments. A script that nothing is seen to run still counts.
    fn read_installed(&mut self) {
        let mut done: Vec<String> = Vec::new();
        while let Some((target, lines)) = (self.files.installed.iter())
            .filter(|(target, _)| !done.contains(target) && done.len() < MOST_INSTALLED)
            .min_by_key(|(target, _)| !is_unit(target) && !target.ends_with(".rules") && !target.ends_with("rc.local"))
            .cloned()
        {
            let has_run = self.files.loaded.borrow().run.contains(&target);
            if is_run(&target, &lines) {
                if !has_run && !FileName::is_undo_script(basename(&target)) {
                    self.run(&target, &lines);
                }
            } else if !has_run {
                self.read_data(&target, &lines);
            }
            done.push(target);
        }
    }

    /// An installed file that is no program.
    fn read_data(&mut self, target: &str, lines: &[SourceLine]) {
        let text: String = lines.iter().flat_map(|line| [line.text.replace('\n', " "), "\n".to_owned()]).collect();
        let source = |number: u32, shown: Text| {
            let line = lines.get((number as usize).checked_sub(1)?)?;
            let value = line.text.rsplit(['=', ' ']).next().unwrap_or_default().trim_matches(['"', '\'']);
            let variables = origin::variables(&Step::default(), value, true, std::slice::from_ref(line));
            origin::sources(&variables, line, line.quoting(shown)).into_iter().next()
        };
        let sources = std::cell::RefCell::new(Vec::new());
        let at = |number: u32, shown: Text| {
            let found = source(number, shown);
            sources.borrow_mut().extend(found.clone());
            found.map(|source| source.at).unwrap_or_default()
        };
        if target.contains("netplan/") {
            self.act(&Profile::of_netplan(lines, &text));
        } else if let Some(jobs) = jobs::from_file(target, &text, at) {
            self.folded.jobs.extend(jobs);
            self.folded.job_sources.extend(sources.into_inner());
        } else if target.starts_with("/etc/") {
            self.list_unread(lines.iter());
        }
    }

    pub fn list_unread<'l>(&mut self, lines: impl Iterator<Item = &'l SourceLine>) {
        for line in lines.filter(|line| !line.text.trim_start().starts_with('#')) {
            let found = unread::keyword(&line.text).map(|word| (line.quoting(text!("{word} …")), Severity::Warning));
            self.folded.unread.extend(found);
        }
    }

    /// A command that may not run leaves in doubt what was set before its branch.
    pub fn add(&mut self, mut command: Command, fork: Option<usize>) {
        let earlier = self.folded.commands.iter().take(fork.unwrap_or(0)).rev().take(MOST_ALTERNATIVES);
        let mut rivals = earlier.filter(|other| may_overlap(other.subject, command.subject));
        if let Some(item) = rivals.find_map(|other| command.item.either(other.item)) {
            command.item = item;
        }
        self.has_link_down |= command.item == Item::Up(false);
        self.folded.commands.push(command);
    }
}
