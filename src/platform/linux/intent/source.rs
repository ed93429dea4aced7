//! Shell files as a repository holds them.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Action, Definition, Profile, Selector, holds};
use crate::base::Order;
use crate::model::{Origin, Text};
use crate::platform::file_name::FileName;
use crate::platform::linux::machine::Host;
use crate::platform::linux::observation::Item;
use crate::platform::linux::script::{Folded, mentions_roce};
use crate::syntax::shell::{basename, is_assignment};

/// A line of shell, or of an installed file, once its template is filled in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine {
    pub path: Text,
    pub number: u32,
    pub text: String,
    /// The variables whose values were put into it.
    pub definitions: Vec<Definition>,
}

impl SourceLine {
    /// What to write in its text for a value that is not known.
    pub const UNKNOWN: &str = "${_unknown_}";

    pub fn new(path: Text, number: u32, text: &str) -> Self {
        Self { path, number, text: text.to_owned(), definitions: Vec::new() }
    }

    pub fn quoting(&self, understood: Text) -> Origin {
        Origin::new(self.path, self.number, understood)
    }
}

#[derive(Debug)]
pub struct ShellFile {
    pub path: Text,
    pub text: String,
}

impl ShellFile {
    pub fn recognise(path: Text, text: &str) -> Option<Self> {
        let interpreter = text.strip_prefix("#!").and_then(|rest| rest.lines().next());
        let is_shell = match basename(&path).rsplit_once('.') {
            Some((_, "sh" | "bash" | "env" | "rc" | "conf" | "service")) => true,
            Some((_, "j2")) => false,
            _ if interpreter.is_some() => interpreter
                .into_iter()
                .flat_map(str::split_whitespace)
                .any(|word| matches!(basename(word), "sh" | "bash")),
            Some((_, "ini" | "toml" | "py" | "properties")) => false,
            _ => {
                let first = text.lines().find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default();
                is_assignment(first.trim_start_matches("export "))
            }
        };
        is_shell.then(|| Self { path, text: text.to_owned() })
    }

    pub fn lines(&self) -> Vec<SourceLine> {
        (1..).zip(self.text.lines()).map(|(number, text)| SourceLine::new(self.path, number, text)).collect()
    }

    /// Files are looked up by their name first.
    pub fn rank(&self) -> (&'static str, &'static str) {
        (basename(self.path.as_str()), self.path.as_str())
    }

    fn may_set_nics(&self) -> bool {
        let is_link = |line: &str| ["mtu", " down", "addr", "vlan"].iter().any(|word| line.contains(word));
        let is_tool = |line: &str| ["ip ", "ifconfig "].iter().any(|word| line.contains(word));
        mentions_roce(&self.text)
            || (holds(&self.text, "ip ") || holds(&self.text, "ifconfig "))
                && self.text.lines().any(|line| is_tool(line) && is_link(line))
    }
}

fn shell(path: Text, lines: Vec<SourceLine>) -> Profile {
    Profile::new(Origin::new(path, 1, Text::default()), vec![path], Selector::Unbound, vec![Action::Shell(lines)])
}

fn sets_nics(folded: &Folded) -> bool {
    folded.commands.iter().any(|command| command.item != Item::Up(true))
        || !folded.refused.is_empty()
        || folded.has_unread()
}

/// A profile for each setup script that no other, and none of `others`, draws on.
pub fn profiles(files: &[&Arc<ShellFile>], others: &[Arc<Profile>]) -> Vec<Profile> {
    let mut repository: Vec<Arc<ShellFile>> = files.iter().map(|&file| file.clone()).collect();
    repository.order_by_key(|file| file.rank());
    let mut used: FxHashSet<Text> = others.iter().flat_map(|other| other.files.iter().copied()).collect();
    let is_candidate = |file: &&&Arc<ShellFile>| !used.contains(&file.path) && !FileName::is_undo_script(file.rank().0);
    let (direct, rest): (Vec<&Arc<ShellFile>>, Vec<_>) =
        files.par_iter().filter(is_candidate).copied().partition(|file| file.may_set_nics());
    let names: FxHashSet<&str> = direct.iter().map(|file| file.rank().0).collect();
    let names_one = |file: &&Arc<ShellFile>| {
        !names.is_empty() && file.text.split([' ', '/', '"', '\'', '\n', '\r', ';']).any(|word| names.contains(word))
    };
    let mut candidates: Vec<_> = direct.iter().copied().chain(rest.into_iter().filter(names_one)).collect();
    candidates.order_by_key(|file| file.path);
    let read = |file: &&Arc<ShellFile>| {
        let profile = shell(file.path, file.lines());
        let folded = Folded::new(&profile, &repository, &[], &Host::default());
        let settings: Vec<_> = folded.commands.iter().map(|own| (own.subject, own.item, own.origin(&[]))).collect();
        let files = [file.path].into_iter().chain(folded.sourced.iter().map(|file| file.path)).collect();
        let (is_passive, is_setup) = (!folded.sets_roce, sets_nics(&folded));
        is_setup.then_some((Profile { files, is_passive, sourced: folded.sourced, ..profile }, settings))
    };
    let mut found: Vec<(Profile, Vec<_>)> = candidates.par_iter().filter_map(read).collect();
    // A script that adds nothing to one that it runs, such as a job's launcher, leaves that one to be the profile.
    let adds_nothing = |(profile, settings): &(Profile, Vec<_>)| {
        let inner = |path: &Text| found.binary_search_by_key(path, |(other, _)| other.at.path).ok();
        let is_same =
            |position: usize| found[position].1 == *settings && !found[position].0.files.contains(&profile.at.path);
        profile.files[1..].iter().filter_map(inner).any(is_same)
    };
    let wrappers: FxHashSet<Text> = found.iter().filter(|own| adds_nothing(own)).map(|(own, _)| own.at.path).collect();
    found.retain(|(profile, _)| !wrappers.contains(&profile.at.path));
    for (profile, _) in &found {
        // Of two scripts that run each other, the first stays.
        if !used.contains(&profile.at.path) {
            used.extend(&profile.files[1..]);
        }
    }
    found.into_iter().map(|(profile, _)| profile).filter(|profile| !used.contains(&profile.at.path)).collect()
}
