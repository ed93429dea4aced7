//! Finds the parts of a file that are about Cumulus switches, and which switch each is about.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;

use super::command::{self, Call, Revision};
use super::script::{Script, is_port, is_startup_file};
use super::statement::Recall;
use super::{startup, wrapping};
use crate::base::error::Result;
use crate::model::Text;
use crate::syntax::transcript::{ByDevice, Document, Line, Position, Section, Shell};
use crate::syntax::tree::remembered_at;
use crate::syntax::words::is_elision;

pub struct Found {
    pub scripts: Vec<Script>,
    pub lines: Vec<RangeInclusive<u32>>,
}

/// What the lines after a prompt are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Output {
    Config,
    /// The config that is saved for the next boot.
    Startup,
    /// Part of the config.
    Filtered,
    /// What `nv show` prints, which holds no commands, so any below it were added.
    Status,
    /// Pending changes, or an old revision.
    NotInForce,
}

struct Reader<'d> {
    document: &'d Document<'d>,
    raw: Vec<&'d str>,
    /// Indented commands are an Ansible task's or a CI job's.
    is_other_yaml: bool,
    hash_is_prompt: bool,
    switches: FxHashSet<Text>,
    scripts: ByDevice<Script>,
    recall: Recall,
    found: Found,
    /// The last line that a quoted value or a YAML document took.
    taken: u32,
    /// The switch whose prompt came last, and how many of its changes have been applied.
    owner: Option<Text>,
    applied: usize,
    output: Output,
}

pub fn read(document: &Document<'_>) -> Result<Found> {
    let (text, mut start) = (document.text, 0);
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
    let raw: Vec<&str> = ends.map(|end| &text[std::mem::replace(&mut start, end + 1)..end]).collect();
    let is_other_yaml = [".yaml", ".yml"].iter().any(|extension| document.path.ends_with(extension))
        || raw.first().is_some_and(|first| first.trim_end() == "---")
        || document.lines().first().is_some_and(|first| is_yaml_key(first.text));
    let mut reader = Reader {
        document,
        is_other_yaml,
        hash_is_prompt: !is_other_yaml && hash_is_prompt(document),
        switches: document.sections().filter_map(|section| switch_name(&section, &raw)).collect(),
        raw,
        scripts: ByDevice::default(),
        recall: Recall::default(),
        found: Found { scripts: Vec::new(), lines: Vec::new() },
        taken: 0,
        owner: None,
        applied: 0,
        output: Output::Config,
    };
    document.sections().try_for_each(|section| reader.section(section))?;
    Ok(Found { scripts: reader.scripts.into_records().into_iter().map(Script::in_force).collect(), ..reader.found })
}

fn is_yaml_key(line: &str) -> bool {
    let key = line.strip_prefix("- ").unwrap_or(line).split_once(':').map_or("", |(key, _)| key);
    key.starts_with(|first: char| first.is_ascii_lowercase()) && key.bytes().all(|byte| byte.is_ascii_alphabetic())
}

/// A line of YAML such as `swp1:` or `mtu: 9216`.
fn is_setting(line: &str) -> bool {
    let mut words = line.split_ascii_whitespace();
    words.next().is_some_and(|key| key.ends_with(':') && !key.starts_with(char::is_uppercase)) && words.count() <= 1
}

/// `# nv set` is a comment, except in a transcript in which every command has that prompt.
pub fn hash_is_prompt(document: &Document<'_>) -> bool {
    let commands = document.sections().filter_map(|section| section.prompt);
    let mut hashed = commands.filter(|(prompt, _)| prompt.shell == Shell::Hash);
    hashed.any(|(_, line)| command::arguments(line.text).is_some_and(|rest| !rest.contains("set ")))
        && !document.text.starts_with("#!")
        && document.lines().iter().all(|line| !line.text.starts_with("nv config"))
}

/// Output of `ip`, `ethtool` or `lldpctl` about one of the device's own switch ports.
fn shows_own_port(line: &Line<'_>) -> bool {
    let mut words = line.text.split_ascii_whitespace();
    let is_named = |word: Option<&str>| word.is_some_and(|word| is_port(word.trim_end_matches([',', ':'])));
    match words.next() {
        Some("Interface:") => is_named(words.next()),
        Some("ethtool" | "ip" | "sudo") => words.any(is_port),
        Some("Settings" | "Pause") => is_named(words.next_back()),
        Some(index) => {
            index.strip_suffix(':').is_some_and(|index| index.parse::<u32>().is_ok()) && is_named(words.next())
        }
        None => false,
    }
}

fn is_on_switch(section: &Section<'_>) -> bool {
    let command = section.prompt.map(|(_, line)| line);
    command.is_some_and(|line| command::arguments(line.text).is_some())
        || command.iter().chain(section.body).any(shows_own_port)
}

/// The name in a section's prompt, if that is a Cumulus switch's. Its shell names the management VRF.
fn switch_name(section: &Section<'_>, raw: &[&str]) -> Option<Text> {
    let (prompt, line) = section.prompt?;
    let typed = raw.get((line.number as usize).checked_sub(1)?)?;
    let has_vrf = typed.split_once(['$', '#']).is_some_and(|(prompt, _)| prompt.contains(":mgmt:"));
    let is_remote = line.first_word() == "ssh";
    prompt.device.filter(|_| has_vrf || !is_remote && is_on_switch(section))
}

impl<'d> Reader<'d> {
    fn script(&mut self) -> &mut Script {
        let start = || Script { prompt: self.owner, ..Script::default() };
        let position = self.owner.map_or(Position::UNNAMED, |name| self.scripts.select(&name, start));
        &mut self.scripts[position]
    }

    /// Where the config that is being printed goes.
    fn printed(&mut self) -> &mut Script {
        if self.output == Output::Startup { self.script().startup.get_or_insert_default() } else { self.script() }
    }

    fn raw_from(&self, line: u32) -> &[&'d str] {
        self.raw.get((line as usize).saturating_sub(1)..).unwrap_or_default()
    }

    fn take(&mut self, first: u32, more: usize) {
        self.taken = first.saturating_add(u32::try_from(more).unwrap_or(u32::MAX));
        let earlier = self.found.lines.pop_if(|earlier| earlier.end().saturating_add(1) == first);
        self.found.lines.push(earlier.map_or(first, |earlier| *earlier.start())..=self.taken);
    }

    fn section(&mut self, section: Section<'d>) -> Result<()> {
        let mut shown = None;
        match section.prompt.filter(|(_, line)| line.number > self.taken) {
            Some((prompt, line)) if prompt.shell != Shell::Hash || self.hash_is_prompt => {
                let owner = prompt.device.filter(|name| self.switches.contains(name));
                if owner != self.owner {
                    self.owner = owner;
                    self.applied = self.script().changes.len();
                }
                self.output = Output::Config;
                shown = self.prompted(&line);
            }
            Some((_, comment)) if is_elision(comment.text) => self.script().has_gaps = true,
            _ => {}
        }
        let mut other = Vec::new();
        for (position, line) in section.body.iter().enumerate() {
            if line.number > self.taken && !self.config_line(line, position == 0)? {
                other.push(*line);
            }
        }
        let (path, is_owned) = (self.document.path, self.owner.is_some());
        let mut status = std::mem::take(&mut self.script().status);
        let is_status = status.read(&other, shown.as_ref(), path, &mut self.recall);
        self.script().status = status;
        let is_nameless = section.prompt.is_none_or(|(prompt, _)| prompt.device.is_none());
        let is_prompted = section.prompt.is_some_and(|(prompt, _)| prompt.shell != Shell::Hash);
        let is_switch_output = is_nameless && (is_status || is_prompted && is_on_switch(&section));
        // The older NCLU is left to be reported as unsupported.
        let is_ours = |line: &&Line<'_>| {
            (is_owned || is_switch_output || is_nameless && shows_own_port(line)) && !line.text.starts_with("net add ")
        };
        let lines = section.prompt.iter().map(|(_, line)| line).chain(&other);
        self.found.lines.extend(lines.filter(is_ours).map(|line| line.number..=line.number));
        Ok(())
    }

    /// Gives the `nv show` that was typed, if one was.
    fn prompted(&mut self, line: &Line<'_>) -> Option<Call<'static>> {
        if line.text.contains("grep ") || line.text.contains("head ") || line.text.contains("tail ") {
            self.output = Output::Filtered;
        }
        if is_startup_file(line.text) && command::arguments(line.text).is_none() {
            self.start_startup();
        }
        let mut shown = None;
        for call in command::calls(&self.command(line)?) {
            let statements = call.statements(self.document.path, line.number, &mut self.recall);
            self.script().changes.extend(statements);
            if call.is(&["show"]) {
                self.output = Output::Status;
                shown = Some(call.into_owned());
            } else if call.is(&["config", "apply"]) {
                self.applied = self.script().changes.len();
            } else if call.is(&["config", "detach"]) {
                let applied = self.applied;
                self.script().changes.truncate(applied);
            } else if call.is(&["config", "diff"]) && !call.has("empty") {
                self.output = Output::NotInForce;
            } else if call.is(&["config", "find"]) || call.is_piped && line.text.contains("sed ") {
                self.output = Output::Filtered;
            } else if call.is(&["config", "show"]) || call.is(&["config", "diff"]) {
                match call.revision() {
                    Revision::Applied if self.output == Output::Config => self.start_dump(line),
                    Revision::Applied => {}
                    Revision::Startup => {
                        self.start_startup();
                        let is_whole = self.output == Output::Startup;
                        self.printed().is_dump |= is_whole;
                    }
                    Revision::Other => self.output = Output::NotInForce,
                }
            }
        }
        shown
    }

    /// A few lines of the startup revision say nothing of what is in force.
    fn start_startup(&mut self) {
        self.output = if self.output == Output::Config { Output::Startup } else { Output::NotInForce };
    }

    /// The last output wins, unless it went to a file.
    fn start_dump(&mut self, command: &Line<'_>) {
        if !command.text.contains('>') && self.owner.is_some() {
            let script = self.script();
            let Script { prompt, status, startup, .. } = std::mem::take(script);
            *script = Script { prompt, status, startup, ..Script::default() };
            self.applied = 0;
        }
        self.script().is_dump = true;
    }

    /// The whole text of the `nv` command that starts on a line, if one does.
    fn command<'l>(&mut self, line: &Line<'l>) -> Option<Cow<'l, str>> {
        command::arguments(line.text)?;
        let (own, later) = self.raw.get((line.number as usize).checked_sub(1)?..)?.split_first()?;
        let (text, more) = wrapping::join(line.text, own.len(), later, &mut self.recall);
        self.take(line.number, more);
        Some(text)
    }

    /// Whether a line without a prompt is configuration, or starts some.
    fn config_line(&mut self, line: &Line<'_>, is_first: bool) -> Result<bool> {
        let is_nested = line.indent > 0 && self.is_other_yaml;
        let mut statements = Vec::new();
        if let Some(text) = Some(line).filter(|_| !is_nested).and_then(|line| self.command(line)) {
            let (path, recall) = (self.document.path, &mut self.recall);
            let mut read = || {
                let mut statements = Vec::new();
                command::calls(&text)
                    .iter()
                    .for_each(|call| call.add_statements(path, line.number, recall, &mut statements));
                statements
            };
            statements =
                if text.starts_with("nv set ") { remembered_at(&text, path, line.number, &mut read) } else { read() };
        } else if self.starts_document(line, is_first) {
            let length = document_length(self.raw_from(line.number), line.indent as usize);
            self.take(line.number, length.saturating_sub(1));
            let lines = &self.raw[(line.number as usize).saturating_sub(1)..][..length];
            if !matches!(self.output, Output::NotInForce | Output::Status)
                && let Some(found) = startup::read(lines, self.document.path, line.number, &mut self.recall, None)?
            {
                // A stray line that looks like a command cuts off the rest of the YAML.
                let mut after = self.raw_from(self.taken).iter().skip(2).filter(|raw| !raw.trim().is_empty());
                let is_cut = after.next().is_some_and(|raw| raw.starts_with("  ") && is_setting(raw));
                let script = self.printed();
                script.is_dump |= found.has_header;
                script.has_gaps |= found.has_gaps || is_cut;
                script.release = found.release.or(script.release);
                statements = found.statements;
            }
        } else {
            if matches!(self.output, Output::Config | Output::Startup) && is_elision(line.text) {
                self.printed().has_gaps = true;
            }
            return Ok(false);
        }
        match self.output {
            Output::Config | Output::Startup => self.printed().add_config(statements),
            Output::Filtered | Output::Status => self.script().changes.extend(statements),
            Output::NotInForce => {}
        }
        Ok(true)
    }

    fn starts_document(&self, line: &Line<'_>, is_first: bool) -> bool {
        let is_outermost = line.indent == 0 || is_first && self.document.lines().first() == Some(line);
        is_outermost && line.text.starts_with(['-', '[']) && startup::starts(self.raw_from(line.number))
    }
}

/// How many lines there are up to the next command or code fence, or to words such as `logout` that no YAML follows.
pub fn document_length(lines: &[&str], indent: usize) -> usize {
    let is_inside = |raw: &str| raw.as_bytes().get(..=indent).is_some_and(|start| start.iter().all(|own| *own == b' '));
    let is_outermost = |raw: &str| !is_inside(raw) && raw.len() - raw.trim_start().len() <= indent;
    let ends = |(position, raw): (usize, &&str)| {
        if !is_outermost(raw) {
            return false;
        }
        let text = raw.trim_start();
        let is_prompt = || {
            let alone = Document::new(Text::default(), text);
            alone.sections().any(|section| section.prompt.is_some_and(|(prompt, _)| prompt.shell != Shell::Hash))
        };
        let is_prose = || {
            let next = lines.iter().skip(position + 1).find(|next| !next.trim().is_empty());
            text.starts_with(char::is_alphabetic) && !is_yaml_key(text) && next.is_none_or(|next| is_outermost(next))
        };
        let is_fence = text.starts_with("```") || text == "~~~" || text.starts_with("sudo ");
        is_fence || command::arguments(text).is_some() || is_prose() || is_prompt()
    };
    lines.iter().enumerate().position(ends).unwrap_or(lines.len())
}
