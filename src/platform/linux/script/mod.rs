//! Applies a host's profiles and scripts, once it is known which NICs the host has.

mod files;
mod fold;
mod line_edit;
mod links;
mod nics;
mod origin;
mod reload;
mod shell;
mod unread;

use std::borrow::Cow;
use std::sync::Arc;

use self::fold::fold;
pub use self::fold::{Folded, Folds};
pub use self::line_edit::line_edits;
use self::nics::Nics;
pub use self::nics::is_roce;
pub use self::unread::mentions_roce;
use super::edits::Edits;
use super::intent::{Action, Binding, Profile, Selector, SourceLine};
use super::jobs::Job;
use super::machine::Host;
use super::observation::{Capture, Evidence, Item, Observation, Subject};
use super::tools::Meaning;
use super::{host, record};
use crate::base::rule::{Rule, Severity};
use crate::model::{Device, Origin, Sending, Text};
use crate::platform::{Fragment, Parts};
use crate::syntax::shell::read_script;

/// A host's own script, or a loop that was typed at its prompt.
#[derive(Clone, Debug)]
pub struct Script(Vec<SourceLine>);

impl Script {
    pub fn new<'t>(path: Text, lines: impl IntoIterator<Item = (u32, &'t str)>) -> Self {
        Self(lines.into_iter().map(|(number, text)| SourceLine::new(path, number, text)).collect())
    }

    /// Whether a text can hold more than reading it line by line would show.
    pub fn needs_folding(text: &str) -> bool {
        text.contains(['$', '`']) || [" down", "source ", ". ", ".sh", "exit"].iter().any(|mark| text.contains(mark))
    }

    fn as_binding(&self, path: Text) -> Binding {
        let (at, actions) = (Origin::new(path, 1, Text::default()), vec![Action::Shell(self.0.clone())]);
        let profile = Profile::new(at, vec![path], Selector::Unbound, actions).into();
        Binding { profile, ports: Arc::default(), vars: Arc::default() }
    }

    fn rounds(&self, host: &Host) -> Vec<Observation> {
        let mut found = Capture::default();
        for line in &self.0 {
            for step in read_script(&[(line.number, &line.text)], host) {
                let sets = Meaning::of_step(&step).sets.into_iter().filter(|_| step.command.remote.is_none());
                for (subject, item, shown) in sets.filter(|set| !matches!(set.1, Item::Up(_))) {
                    let fork = if step.is_conditional { u32::MAX } else { 0 };
                    let (item, at) = (found.alternative(subject, item, fork).unwrap_or(item), line.quoting(shown));
                    found.observations.push(Observation { subject, item, evidence: Evidence::Ran, at });
                }
            }
        }
        found.observations
    }
}

impl Capture {
    /// Replaces each loop that was typed at a prompt by the commands of its rounds.
    fn unroll(&mut self, host: &Host) {
        for commands in self.loops.iter().map(|script| script.rounds(host)) {
            let Some(line) = commands.first().map(|command| command.at.line) else { continue };
            let all = &mut self.observations;
            all.retain(|found| found.at.line != line);
            let place = all.iter().position(|found| found.at.line > line).unwrap_or(all.len());
            all.splice(place..place, commands);
        }
    }
}

/// What a host keeps of its folded scripts, to word fixes and to account for changed lines.
pub struct Applied {
    folds: Vec<Arc<Folded>>,
    earlier: Vec<Arc<Folded>>,
}

impl Applied {
    pub fn has_file(&self, name: &str) -> bool {
        let has =
            |folded: &Arc<Folded>| *folded.name == *name || folded.sourced.iter().any(|file| file.rank().0 == name);
        self.folds.iter().any(has)
    }

    /// Whether a line, of either side of a change, has given the host a setting and left nothing unread.
    pub fn has_read(&self, line: &str) -> bool {
        self.folds.iter().chain(&self.earlier).any(|folded| folded.applied.contains(&origin::key(line)))
    }
}

/// A file of a host: its path on each side of a change, and what it says.
type File<'c> = ([Text; 2], Cow<'c, Capture>);

/// A host's files and profiles on one side of a change.
#[derive(Default)]
struct Side<'c> {
    /// Those that are not folded.
    captures: Vec<&'c Capture>,
    /// The commands of all that are, each for the NICs that it sets.
    commands: Capture,
    jobs: Capture,
    /// Each with whether it is the host's own script.
    folds: Vec<(Arc<Folded>, bool)>,
    /// The commands that take links down and up, each with whether it is certain to run.
    links: Vec<(Observation, bool)>,
    has_unplaced_marking: bool,
}

impl<'c> Side<'c> {
    fn new(files: &'c [File<'c>], bindings: &[Binding], linked: &[Text], earlier: Option<&Side<'_>>) -> Self {
        let mut side = Self::default();
        let is_of = |(paths, _): &File<'_>, binding: &Binding| paths.contains(&binding.profile.at.path);
        let shared = bindings.iter().filter(|binding| !files.iter().any(|file| is_of(file, binding)));
        let mut scripts: Vec<(Binding, Option<&Capture>)> = shared.map(|binding| (binding.clone(), None)).collect();
        for file @ ([path, _], capture) in files {
            let bound = bindings.iter().find(|binding| is_of(file, binding)).cloned();
            match &capture.script {
                Some(script) => scripts.push((bound.unwrap_or_else(|| script.as_binding(*path)), Some(capture))),
                // A job's file has no commands that reading it line by line would show.
                None if capture.first_line().is_none() && bound.is_some() => {
                    scripts.extend(bound.map(|binding| (binding, None)))
                }
                None => side.captures.push(capture),
            }
        }
        if scripts.is_empty() {
            return side;
        }
        let nics = Nics::new(&side.captures, linked);
        let earlier: Vec<&Folded> = earlier.iter().flat_map(|side| &side.folds).map(|(folded, _)| &**folded).collect();
        for (binding, own) in scripts {
            let meant = nics.meant_by(&binding);
            let folded = fold(&binding.profile, &binding.vars, &meant);
            // Commands that an `exit` or a change has put out of reach are gone.
            let are_gone =
                folded.exits_early || earlier.iter().any(|old| old.name == folded.name && !old.commands.is_empty());
            if let Some(capture) = own.filter(|_| !folded.is_whole || folded.commands.is_empty() && !are_gone) {
                side.captures.push(capture);
                continue;
            }
            let was_called = |old: &&Folded| old.name == folded.name && !old.is_never_called;
            if !(folded.is_never_called && earlier.iter().any(was_called)) {
                nics.place(&binding, &meant, &folded, own.is_some(), &earlier, &mut side);
            }
            side.jobs.jobs.extend(own.map_or(&folded.jobs, |capture| &capture.jobs));
            side.commands.refused.extend_from_slice(&folded.refused);
            side.folds.push((folded, own.is_some()));
        }
        side.has_unplaced_marking = nics.join_names(&mut side.commands.observations);
        side
    }

    /// Of two jobs' files the first counts, so one that a change edits comes before a capture of it.
    fn all(&self, is_changed: bool) -> Vec<&Capture> {
        let mut all = vec![&self.commands];
        all.extend(&self.captures);
        all.insert(if is_changed { 0 } else { all.len() }, &self.jobs);
        all
    }

    fn unread_count(&self) -> usize {
        self.folds.iter().flat_map(|(folded, _)| &folded.unread).filter(|(_, level)| *level != Severity::Note).count()
    }
}

fn files<'c>(fragments: &'c [Fragment], now: Option<Text>) -> impl Iterator<Item = File<'c>> {
    fragments.iter().flat_map(move |fragment| {
        let paths = [fragment.at.path, now.unwrap_or(fragment.at.path)];
        record::captures(std::slice::from_ref(fragment)).into_iter().map(move |capture| (paths, capture))
    })
}

/// The host's files as they were before a change.
fn earlier_files(fragments: &[Fragment]) -> Vec<File<'_>> {
    let mut all = Vec::new();
    for (position, fragment) in fragments.iter().enumerate() {
        let Some(earlier) = &fragment.earlier else {
            all.extend(files(std::slice::from_ref(fragment), None));
            continue;
        };
        if fragments[..position].iter().all(|other| other.at.path != fragment.at.path) {
            let own = earlier.iter().filter(|old| earlier.len() == 1 || old.name == fragment.name);
            all.extend(own.flat_map(|old| files(std::slice::from_ref(old), Some(fragment.at.path))));
        }
    }
    all
}

pub fn build(device: &mut Device, parts: &Parts<'_>, captures: &[&Capture]) {
    let (site_jobs, typed) = (record::jobs(parts.site_jobs), record::captures(&parts.typed));
    let typed: Vec<&Capture> = typed.iter().map(AsRef::as_ref).collect();
    let is_changed = parts.earlier_profiles.is_some() || parts.fragments.iter().any(|own| own.earlier.is_some());
    let is_literal = |capture: &&Capture| capture.loops.is_empty() && capture.script.is_none();
    if !is_changed && parts.profiles.is_empty() && captures.iter().all(is_literal) {
        host::build(device, captures, &site_jobs, &Edits::default(), &typed);
        return add_next_boot(device, captures, &site_jobs);
    }
    let mut now: Vec<File<'_>> = files(&parts.fragments, None).collect();
    let side = |files, bindings, earlier| Side::new(files, bindings, &parts.linked_ports, earlier);
    let old_files = if is_changed { earlier_files(&parts.fragments) } else { Vec::new() };
    let before = is_changed.then(|| side(&old_files, parts.earlier_profiles.as_ref().unwrap_or(&parts.profiles), None));
    if captures.iter().any(|capture| !capture.loops.is_empty()) {
        let mut as_written = Device::new(device.name, device.platform, device.at);
        host::build(&mut as_written, captures, &[], &Edits::default(), &[]);
        let host = Host::of(&as_written);
        now.iter_mut().for_each(|(_, capture)| capture.to_mut().unroll(&host));
    }
    let mut after = side(&now, &parts.profiles, before.as_ref());
    let mut edits = Edits::default();
    if let Some(before) = &before {
        // The NICs outlast the last script that named them.
        if after.all(false).iter().all(|capture| capture.first_line().is_none()) {
            let commands = before.all(true).into_iter().flat_map(|capture| &capture.observations);
            let named = commands.filter(|found| {
                found.evidence == Evidence::Intended
                    && found.subject.is_one()
                    && nics::is_roce(found.subject, found.item)
            });
            after.commands.observations.extend(named.map(|found| Observation { item: Item::Exists, ..*found }));
        }
        let profile_files = parts.profiles.iter().flat_map(|binding| binding.profile.files.iter().copied());
        let paths = now.iter().map(|([path, _], _)| *path).chain(profile_files).collect();
        edits = Edits::new(&before.all(true), &after.all(true), paths, after.unread_count() > before.unread_count());
    }
    let all = after.all(is_changed);
    host::build(device, &all, &site_jobs, &edits, &typed);
    add_next_boot(device, &all, &site_jobs);
    links::add_left_down(&after.links, before.as_ref().map(|side| &side.links[..]), &after.captures, device);
    unread::add(&after, device);
    let folds = |side: &Side<'_>| side.folds.iter().map(|(folded, _)| folded.clone()).collect();
    let earlier = before.as_ref().map(folds).unwrap_or_default();
    device.own_record = Some(Arc::new(Applied { folds: folds(&after), earlier }));
}

/// Tells each drift what its NIC would send once the commands have run.
fn add_next_boot(device: &mut Device, captures: &[&Capture], site_jobs: &[&Job]) {
    if device.diagnostics.iter().all(|diagnostic| diagnostic.rule != Rule::SetupDrift) {
        return;
    }
    let mut booted = Device::new(device.name, device.platform, device.at);
    host::build(&mut booted, captures, site_jobs, &Edits::rerunning(captures), &[]);
    let is_drift = |rule: Rule, cause: Text| rule == Rule::SetupDrift && cause.as_str() == super::lints::DRIFT;
    for diagnostic in device.diagnostics.iter_mut().filter(|own| is_drift(own.rule, own.cause)) {
        let port = booted.ports.iter().find(|port| diagnostic.scope == crate::model::Scope::Port(port.name));
        diagnostic.next_boot = port.map(|port| Sending::of(port).into());
    }
}

/// Whether two commands may be for one NIC.
fn may_overlap(left: Subject, right: Subject) -> bool {
    let is_open = |subject: Subject| subject == Subject::Unnamed || !subject.is_one();
    left == right || is_open(left) || is_open(right)
}
