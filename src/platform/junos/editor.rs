//! Configuration mode: the level that is being edited, the commands that change the tree, and commits.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::script::{Action, Change, Script};
use super::statement::{Spelling, Walk};
use crate::base::error::Result;
use crate::model::{ChangedLine, Handling, Origin, Text};
use crate::platform::commands::CommandTable;
use crate::syntax::transcript::Line;
use crate::syntax::tree::braces::{self, Ending, TAGS};
use crate::syntax::tree::{End, Statement, Step, Verb, Word, remembered_at};
use crate::syntax::words::is_elision;

static COMMANDS: LazyLock<CommandTable> =
    LazyLock::new(|| CommandTable::new(include_str!("../../../rules/data/commands/junos.toml")));
static SETTINGS: LazyLock<CommandTable> =
    LazyLock::new(|| CommandTable::new(include_str!("../../../rules/data/commands/junos-settings.toml")));

const VERBS: [&str; 19] = [
    "set",
    "delete",
    "deactivate",
    "activate",
    "edit",
    "top",
    "up",
    "exit",
    "quit",
    "configure",
    "commit",
    "rollback",
    "load",
    "rename",
    "copy",
    "insert",
    "run",
    "replace",
    "wildcard",
];
/// With the name that follows it, each of these is one level.
const NAMING: [&str; 16] = [
    "unit",
    "family",
    "address",
    "interface-range",
    "forwarding-class",
    "loss-priority",
    "code-point",
    "class",
    "term",
    "buffer-partition",
    "prefix-list",
    "policy-statement",
    "group",
    "neighbor",
    "interface",
    "area",
];
/// Keywords that are read, and also have effects that no rule evaluates.
const UNEVALUATED: [&str; 8] = [
    "speed",
    "channel-speed",
    "shared-buffer",
    "fill-level",
    "prefix-list",
    "vrf-target",
    "routing-options",
    "instance-type",
];
const MOST_LEVEL_WORDS: usize = 64;

type Level<'a> = Vec<Word<'a>>;

#[derive(Default)]
pub struct Editor<'a> {
    pub path: Text,
    pub script: Script,
    /// What became of each line, if that is wanted.
    pub lines: Option<Vec<ChangedLine>>,
    pub is_configuring: bool,
    /// How many changes there were at the last commit.
    pub committed: usize,
    walk: Walk<'a>,
    level: Level<'a>,
    /// Where `exit` returns to.
    earlier_levels: Vec<Level<'a>>,
    /// The text that follows a `load`: whether it starts at the top, and whether `replace:` tags count in it.
    load: Option<(bool, bool)>,
}

fn verb(word: &str) -> Option<&'static str> {
    VERBS.into_iter().find(|verb| *verb == word || word.len() >= 3 && verb.starts_with(word))
}

fn texts<'a>(words: &[Word<'a>]) -> Vec<&'a str> {
    words.iter().map(|(word, _)| *word).collect()
}

impl<'a> Editor<'a> {
    pub fn note(&mut self, line: u32, keywords: &str, handling: Handling) {
        if let Some(lines) = &mut self.lines {
            lines.push(ChangedLine { at: Origin::new(self.path, line, keywords.into()), handling, disrupts: None });
        }
    }

    pub fn is_at_top(&self) -> bool {
        self.level.is_empty()
    }

    pub fn is_command(&self, line: &Line<'_>) -> bool {
        verb(line.first_word()).is_some() && !line.text.ends_with('{')
    }

    /// Forgets the config so far, for a newer one.
    pub fn restart(&mut self) {
        let Script { prompt, neighbours, .. } = std::mem::take(&mut self.script);
        (self.script, self.committed) = (Script { prompt, neighbours, ..Script::default() }, 0);
    }

    pub fn enter_shown_level(&mut self, level: &'a str, line: u32) {
        self.level = level.split_ascii_whitespace().take(MOST_LEVEL_WORDS).map(|word| (word, line)).collect();
        self.is_configuring = true;
        self.script.is_from_top = self.script.is_from_top && (self.level.is_empty() || self.script.has("interfaces"));
    }

    /// Moves to the level that a `show` prints from, and gives the one to return to.
    pub fn begin_output(&mut self, path: &[&'a str], is_absolute: bool, line: u32) -> Level<'a> {
        let below = self.level.iter().copied().chain(path.iter().map(|word| (*word, line)));
        let level = below.filter(|_| !is_absolute).take(MOST_LEVEL_WORDS).collect();
        std::mem::replace(&mut self.level, level)
    }

    pub fn end_output(&mut self, level: Level<'a>) {
        (self.level, self.committed) = (level, self.script.changes.len());
    }

    /// Reads a statement in braces, and gives how many lines it takes.
    pub fn block(&mut self, lines: &[Line<'a>]) -> Result<usize> {
        let (is_from_top, replaces) = self.load.unwrap_or((false, true));
        let level = if is_from_top { Vec::new() } else { self.level.clone() };
        let mut untagged: Vec<Word<'a>> = Vec::new();
        let length = braces::read(lines, |path, start, ending| {
            let is_tag = |word: &&Word<'_>| word.0.ends_with(':') && TAGS.contains(&word.0);
            let (mut tags, mut words, mut own) = (Vec::new(), path, start);
            if !level.is_empty() || path.iter().any(|word| is_tag(&word)) {
                tags.extend(path[start..].iter().filter(is_tag).map(|(tag, _)| *tag));
                untagged.clear();
                untagged.extend(level.iter().chain(&path[..start]).filter(|word| !is_tag(word)));
                own = untagged.len();
                untagged.extend(path[start..].iter().filter(|word| !is_tag(word)));
                words = &untagged;
            }
            let (is_block, lead) = (ending == Ending::Block, tags.join(" "));
            let spelling = Spelling { lead: &lead, own, is_block, tail: if is_block { " {" } else { ";" } };
            match words.get(own) {
                Some((word, line)) if is_elision(word) || word.starts_with("{%") => {
                    self.script.has_gaps = true;
                    self.note(*line, "", Handling::Unknown);
                }
                Some(_) => self.tagged(words, spelling, &tags, replaces, ending),
                None => {}
            }
        });
        let length = length.map_err(|fault| fault.in_file(self.path))?;
        lines[..length].iter().for_each(|line| self.note(line.number, "", Handling::NoCommand));
        Ok(length)
    }

    fn tagged(&mut self, words: &[Word<'a>], spelling: Spelling<'_>, tags: &[&str], replaces: bool, ending: Ending) {
        let reading = match tags {
            [] => self.walk.read_untagged(words, spelling, self.path),
            _ => self.walk.read(Verb::Set, words, spelling, self.path),
        };
        let Some(first) = reading.statements.last() else { return };
        let is_whole = !spelling.is_block || first.end == End::Nothing;
        let covered = reading
            .tagged
            .filter(|_| is_whole && !tags.is_empty())
            .and_then(|length| first.path.get(..length))
            .map(|path| Statement::new(Verb::Unset, path.to_vec(), End::Nothing, first.at));
        if let Some(statement) =
            covered.clone().filter(|_| tags.contains(&"delete:") || replaces && tags.contains(&"replace:"))
        {
            self.change(Action::Write, statement, words);
        }
        // A line with no end that is not understood either may be the debris of one that matters.
        let is_debris = ending == Ending::Nothing && first.end == End::Skipped;
        self.script.has_gaps |= is_debris && matches!(first.keys().next(), Some("interfaces" | "class-of-service"));
        for statement in reading.statements {
            if spelling.is_block && tags.is_empty() && statement.end != End::Skipped {
                self.script.push(Change { action: Action::Write, statement });
            } else if !tags.contains(&"delete:") || covered.is_none() {
                self.change(Action::Write, statement, words);
            }
        }
        for (tag, action) in [("inactive:", Action::Deactivate), ("active:", Action::Activate)] {
            if let Some(statement) = covered.clone().filter(|_| tags.contains(&tag)) {
                self.change(action, statement, words);
            }
        }
    }

    fn change(&mut self, action: Action, statement: Statement, words: &[Word<'_>]) {
        // A ticket's changes are compared path by path.
        if let (Some(_), [parents @ .., Step::Many(keys)]) = (&self.lines, &statement.path[..]) {
            for key in keys.iter() {
                let path = [parents, &[Step::One(key)]].concat();
                self.change(action, Statement { path, ..statement.clone() }, words);
            }
            return;
        }
        if let Some(lines) = &mut self.lines {
            let (at, words) = (statement.at, texts(words));
            let words = if let ["groups", _, inner @ ..] = &words[..] { inner } else { &words };
            let listed = || SETTINGS.account(words, at.path, at.line).handling;
            let handling = match statement.end {
                End::Skipped => listed(),
                End::Unknown | End::Unread if listed() == Handling::Harmless => Handling::Harmless,
                End::Unknown | End::Unread => Handling::Unknown,
                _ if statement.keys().any(|key| UNEVALUATED.contains(&key)) => Handling::OutOfScope,
                _ => Handling::Applied,
            };
            lines.push(ChangedLine { at, handling, disrupts: None });
        }
        // Whatever a path that was not understood leads to is now unknown.
        let action = if matches!(statement.end, End::Unknown | End::Unread) { Action::Write } else { action };
        self.script.push(Change { action, statement });
    }

    /// Runs the command on the first line, and gives how many lines it takes.
    pub fn command(&mut self, lines: &[Line<'a>]) -> usize {
        let line = lines[0];
        let is_plain = self.lines.is_none() && self.level.is_empty() && line.text.starts_with("set ");
        if is_plain {
            let (path, walk) = (self.path, &mut self.walk);
            let mut read = || match braces::whole_command(&line).as_deref() {
                Some([_, words @ ..]) if words.first().is_some_and(|(first, _)| *first != "cli") => {
                    walk.read(Verb::Set, words, Spelling { lead: "set", own: 0, is_block: false, tail: "" }, path)
                        .statements
                }
                _ => Vec::new(),
            };
            let statements = remembered_at(line.text, path, line.number, &mut read);
            if !statements.is_empty() {
                statements
                    .into_iter()
                    .for_each(|statement| self.script.push(Change { action: Action::Write, statement }));
                return 1;
            }
        }
        let (words, length) = braces::command(lines);
        lines[..length].iter().for_each(|line| self.note(line.number, "", Handling::NoCommand));
        self.run(&words);
        length
    }

    fn run(&mut self, words: &[Word<'a>]) {
        let [(first, line), rest @ ..] = words else { return };
        let (verb, arguments) = (verb(first).unwrap_or_default(), texts(rest));
        if !matches!(verb, "set" | "delete" | "deactivate" | "activate") {
            self.load = None;
        }
        match (verb, &arguments[..]) {
            ("set", ["cli", ..]) => return self.account(words),
            ("set", [_, ..]) => return self.write(verb, Verb::Set, Action::Write, rest, *line),
            ("delete", _) => return self.write(verb, Verb::Unset, Action::Write, rest, *line),
            ("deactivate", [_, ..]) => return self.write(verb, Verb::Unset, Action::Deactivate, rest, *line),
            ("activate", [_, ..]) => return self.write(verb, Verb::Unset, Action::Activate, rest, *line),
            ("rename" | "copy" | "insert", [_, _, .., name]) => {
                let is_link = |word: &&str| matches!(*word, "to" | "before" | "after");
                let Some(link) = arguments.iter().rposition(is_link).filter(|link| *link > 0) else {
                    return self.account(words);
                };
                let action = match (verb, arguments[link]) {
                    _ if arguments.len() > link + 3 => return self.account(words),
                    ("rename", "to") => Action::Rename,
                    ("copy", "to") => Action::Copy,
                    ("insert", "before") => Action::Before,
                    ("insert", "after") => Action::After,
                    _ => return self.account(words),
                };
                return self.write(verb, Verb::Unset, action(Text::new(name)), &rest[..link], *line);
            }
            ("configure", _) | ("edit", [] | ["private" | "exclusive"]) => self.is_configuring = true,
            ("edit", _) if self.level.len() + rest.len() <= MOST_LEVEL_WORDS => {
                self.earlier_levels.push(self.level.clone());
                self.level.extend(rest);
            }
            ("top", []) | ("exit" | "quit", [_]) => (self.level, self.earlier_levels) = Default::default(),
            ("top", [next, ..]) if *next != "top" && self::verb(next) != Some("run") => {
                let level = std::mem::take(&mut self.level);
                self.run(rest);
                if self::verb(next) != Some("edit") {
                    self.level = level;
                }
            }
            ("up", []) => self.up(1),
            ("up", [count]) if count.parse::<u8>().is_ok() => self.up(count.parse().unwrap_or(1)),
            ("exit" | "quit", []) => {
                self.is_configuring &= !self.level.is_empty();
                self.level = self.earlier_levels.pop().unwrap_or_default();
            }
            ("commit", ["check", ..]) => {}
            ("commit", _) => self.committed = self.script.changes.len(),
            ("rollback", [] | ["0"]) => self.discard(),
            ("load", [how @ ("set" | "merge" | "replace"), "terminal", options @ ..]) => {
                self.load = Some((options != ["relative"], *how == "replace"));
            }
            ("run", _) => return self.account(rest),
            _ => return self.account(words),
        }
        self.note(*line, verb, Handling::Harmless);
    }

    fn account(&mut self, words: &[Word<'_>]) {
        let Some((_, line)) = words.first() else { return };
        let listed = COMMANDS.account(&texts(words), self.path, *line);
        // After these, a captured config is no longer the switch's.
        self.script.has_gaps |= matches!(verb(words[0].0), Some("rollback" | "load" | "replace" | "wildcard"));
        self.lines.iter_mut().for_each(|lines| lines.push(listed));
    }

    fn write(&mut self, lead: &str, verb: Verb, action: Action, own: &[Word<'a>], line: u32) {
        let level = if self.load.is_some_and(|(is_from_top, _)| is_from_top) { &[][..] } else { &self.level };
        let at_level = || level.iter().chain(own).map(|(word, _)| (*word, line)).collect::<Vec<_>>();
        let words = if level.is_empty() { own } else { &at_level() };
        if words.is_empty() {
            return self.note(line, lead, Handling::Unknown);
        }
        let spelling = Spelling { lead, own: 0, is_block: false, tail: "" };
        for statement in self.walk.read(verb, words, spelling, self.path).statements {
            self.change(action, statement, words);
        }
    }

    fn up(&mut self, count: u8) {
        self.earlier_levels.push(self.level.clone());
        for _ in 0..count {
            let words = match texts(&self.level)[..] {
                [.., "classifiers" | "rewrite-rules", _, _] | ["firewall", .., "filter", _] => 2,
                [.., keyword, _] if NAMING.contains(&keyword) => 2,
                _ => 1,
            };
            self.level.truncate(self.level.len().saturating_sub(words));
        }
    }

    /// Drops what is not committed.
    fn discard(&mut self) {
        let dropped: FxHashSet<u32> =
            self.script.changes.drain(self.committed..).map(|own| own.statement.at.line).collect();
        let first = dropped.iter().copied().min().unwrap_or(u32::MAX);
        let recent = self.lines.iter_mut().flatten().rev().take_while(|line| line.at.line >= first);
        for line in recent.filter(|line| dropped.contains(&{ line.at.line })) {
            line.handling = line.handling.min(Handling::Harmless);
        }
    }
}
