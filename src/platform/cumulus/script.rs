//! What one file says about one switch.

use super::preset::Release;
use super::status::Status;
use crate::model::{Origin, Platform, Text};
use crate::platform::{Fragment, FragmentKind};
use crate::syntax::tree::{End, Statement, Verb};

/// What a switch is called until it is given a name.
const FACTORY_NAME: &str = "cumulus";

#[derive(Debug, Default)]
pub struct Script {
    /// The name in its prompt.
    pub prompt: Option<Text>,
    /// A saved config, or a list of commands.
    pub config: Vec<Statement>,
    /// Commands at a prompt, and filtered output, which never make a whole config.
    pub changes: Vec<Statement>,
    pub status: Status,
    /// The switch printed the config itself.
    pub is_dump: bool,
    pub has_gaps: bool,
    pub release: Option<Release>,
    /// The startup revision, where a session printed it.
    pub startup: Option<Box<Script>>,
    pub is_saved: bool,
}

pub fn is_port(name: &str) -> bool {
    let is_number = |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    name.strip_prefix("swp").is_some_and(|rest| rest.splitn(2, 's').all(is_number))
}

fn hostname(statement: &Statement) -> Option<&'static str> {
    match statement.end {
        End::Value(name) if statement.verb == Verb::Set && statement.keys().eq(["system", "hostname"]) => Some(name),
        _ => None,
    }
}

impl Script {
    pub fn statements(&self) -> impl DoubleEndedIterator<Item = &Statement> {
        self.config.iter().chain(&self.changes)
    }

    /// Routing is most of a config, and one note that a block holds more is enough.
    pub fn add_config(&mut self, mut statements: Vec<Statement>) {
        match (&statements[..], self.config.last()) {
            ([only], Some(last)) if last.end == End::Skipped && only.repeats(last) => {}
            (_, None) => self.config = statements,
            _ => self.config.append(&mut statements),
        }
    }

    fn hostname(&self) -> Option<(&'static str, Origin)> {
        self.statements().rev().find_map(|statement| Some((hostname(statement)?, statement.at)))
    }

    pub fn is_complete(&self) -> bool {
        let has = |section: &str| self.config.iter().any(|statement| statement.is_in(section));
        // NVUE sorts its sections, so a dump that reaches `system` has not lost `qos`.
        let is_named = self.config.iter().any(|statement| hostname(statement).is_some());
        let has_unknown_ports =
            self.config.iter().any(|statement| statement.end == End::Unknown && statement.keys().eq(["interface"]));
        (is_named || self.is_dump && has("system")) && has("interface") && !self.has_gaps && !has_unknown_ports
    }

    /// Other systems use NVUE too, and name their ports otherwise.
    fn is_about_a_switch(&self) -> bool {
        let names_port = |statement: &Statement| {
            statement.end == End::TooMany
                || !statement.is_in("vrf")
                    && statement.path.iter().any(|step| step.keys().iter().any(|key| is_port(key)))
        };
        self.statements().any(|statement| statement.is_in("qos") || names_port(statement))
    }

    /// The startup revision counts only where the session does not show the one in force.
    pub fn in_force(mut self) -> Self {
        match self.startup.take().filter(|_| !self.is_dump && !self.is_complete()) {
            Some(mut startup) => {
                startup.config.append(&mut self.config);
                Self { prompt: self.prompt, changes: self.changes, status: self.status, is_saved: true, ..*startup }
            }
            None => self,
        }
    }

    /// Splits several switches' configs that were pasted into one file, by their host names.
    pub fn split(mut self) -> Vec<Self> {
        let names = self.config.iter().enumerate();
        let mut names: Vec<_> = names.filter_map(|(position, found)| Some((position, hostname(found)?))).collect();
        names.dedup_by_key(|(_, name)| *name);
        let leads = names.first().is_some_and(|(first, _)| !self.config[..*first].iter().any(|s| s.is_in("interface")));
        let mut scripts = Vec::new();
        for pair in names.windows(2).rev() {
            let (earlier, later) = (pair[0].0, pair[1].0);
            let is_next = |position: &usize| !["system", "vrf"].iter().any(|last| self.config[*position].is_in(last));
            // With no setting between them, the second name replaces the first.
            let Some(next) = (earlier..later).find(is_next) else { continue };
            let config = self.config.split_off(if leads { later } else { next });
            scripts.push(Self { config, is_dump: self.is_dump, has_gaps: self.has_gaps, ..Self::default() });
        }
        scripts.push(self);
        scripts.reverse();
        scripts
    }

    /// `None` if it says nothing of use.
    pub fn into_fragment(mut self) -> Option<Fragment> {
        let kind = if !self.is_about_a_switch() {
            FragmentKind::Status
        } else if self.is_complete() {
            FragmentKind::CompleteConfig
        } else {
            FragmentKind::Partial
        };
        let first = self.statements().next().map(|first| first.line_of_step(0));
        let hostname = self.hostname();
        let configured = hostname.map(|(_, at)| at).or(first).filter(|_| kind != FragmentKind::Status);
        let at = configured.or(self.status.first_line())?;
        let names = hostname.map(|(name, _)| Text::new(name)).into_iter().chain(self.prompt);
        let name = names.into_iter().find(|name| name.as_str() != FACTORY_NAME).or_else(|| named_by_folder(at.path));
        let neighbours = std::mem::take(&mut self.status.neighbours);
        let is_saved =
            self.is_saved || self.prompt.is_none() && at.path.rsplit('/').next().is_some_and(is_startup_file);
        let mut fragment = Fragment::new(Platform::Cumulus, kind, at, self).named(name).seeing(neighbours);
        fragment.is_saved = is_saved;
        Some(fragment)
    }
}

pub fn is_startup_file(name: &str) -> bool {
    name.contains("startup.yaml") || name.contains("startup.yml")
}

/// Every switch calls its file `startup.yaml`, so a copy is named by its folder.
fn named_by_folder(path: Text) -> Option<Text> {
    let mut parts = path.rsplit('/');
    parts.next().filter(|file| matches!(*file, "startup.yaml" | "startup.yml"))?;
    parts.find(|folder| !matches!(*folder, "nvue.d" | "etc")).filter(|folder| !folder.starts_with('.')).map(Text::new)
}
