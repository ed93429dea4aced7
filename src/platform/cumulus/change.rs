//! Reads a ticket of shell commands and NVUE YAML, and says what becomes of each line.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::command::{self, Call, Revision};
use super::script::{Script, is_startup_file};
use super::statement::Recall;
use super::{session, startup, wrapping};
use crate::base::error::Result;
use crate::model::{ChangedLine, Handling, Origin, Platform, Text};
use crate::platform::commands::CommandTable;
use crate::platform::{Fragment, FragmentKind, Ticket};
use crate::syntax::shell::Step;
use crate::syntax::transcript::Document;
use crate::syntax::tree::{Cues, Data, End, Piece, Pieces, Statement, Verb};

static COMMANDS: LazyLock<CommandTable> =
    LazyLock::new(|| CommandTable::new(include_str!("../../../rules/data/commands/cumulus.toml")));
static SETTINGS: LazyLock<CommandTable> =
    LazyLock::new(|| CommandTable::new(include_str!("../../../rules/data/commands/cumulus-settings.toml")));

/// Keywords of the schema whose values no rule evaluates.
const UNEVALUATED: [&str; 15] = [
    "advance-buffer-config",
    "auto-negotiate",
    "description",
    "do-spx",
    "egress-shaper",
    "fec",
    "headroom",
    "mlag",
    "port-buffer",
    "router",
    "shared-headroom-pool",
    "small-packet-probability",
    "speed",
    "xoff-threshold",
    "xon-threshold",
];

#[derive(Default)]
struct Reader {
    path: Text,
    recall: Recall,
    statements: Vec<Statement>,
    lines: Vec<ChangedLine>,
    /// How many statements there were at the last `nv config apply`.
    applied: usize,
}

pub fn read(document: &Document<'_>) -> Result<Ticket> {
    let mut reader = Reader { path: document.path, ..Reader::default() };
    let pieces = Pieces::of(document, session::hash_is_prompt(document), &mut reader);
    reader.list(pieces.plain_lines, "", Handling::NoCommand);
    reader.list(pieces.routing_lines, "vtysh", Handling::OutOfScope);
    for piece in &pieces.all {
        match piece {
            Piece::Data(data) => drop(reader.patch(data)?),
            Piece::Step(step, files) => reader.step(step, files)?,
        }
    }
    reader.drop_pending_backout();
    let at = Origin::new(document.path, 1, Text::default());
    let script = Script { changes: reader.statements, ..Script::default() };
    Ok(Ticket {
        fragments: vec![Fragment::new(Platform::Cumulus, FragmentKind::Partial, at, script)],
        lines: reader.lines,
    })
}

impl Cues for Reader {
    fn is_command(&self, text: &str) -> bool {
        command::arguments(text).is_some()
    }

    fn prints_other_config(&self, command: &str) -> bool {
        let is_other = |call: &Call<'_>| {
            call.is(&["config", "diff"]) || call.is(&["config", "show"]) && call.revision() != Revision::Applied
        };
        command.contains("cat ") && is_startup_file(command) || command::calls(command).iter().any(is_other)
    }

    fn data_length(&self, lines: &[&str]) -> Option<usize> {
        let first =
            lines.first().filter(|first| first.trim_start().starts_with(['-', '[']) && startup::starts(lines))?;
        Some(session::document_length(lines, first.len() - first.trim_start().len()))
    }

    fn unwrap(&mut self, text: &str, width: usize, later: &[&str]) -> Option<(String, usize)> {
        command::arguments(text)?;
        let (joined, taken) = wrapping::join(text, width, later, &mut self.recall);
        // The shell follows a quote over several lines by itself.
        (taken > 0 && wrapping::open_quote(None, &joined).is_none()).then(|| (joined.into_owned(), taken))
    }
}

/// `words` are those after the verb, and `statement` is what the schema made of them.
fn account(verb: Verb, words: &[&str], statement: Option<&Statement>, path: Text, line: u32) -> ChangedLine {
    if let Some(statement) = statement {
        // Unsetting a VRF takes its routing away too.
        let is_whole_vrf = statement.is_in("vrf") && statement.path.len() <= 2;
        let is_pause_cable = ["link-pause", "cable-length"].iter().all(|key| statement.keys().any(|own| own == *key));
        let is_evaluated = !is_whole_vrf && !is_pause_cable && !statement.keys().any(|key| UNEVALUATED.contains(&key));
        let handling = match statement.end {
            End::Unknown if statement.keys().any(|key| key == "router") => None,
            End::Unknown | End::Unread | End::TooMany => Some(Handling::Unknown),
            End::Refused(_) => Some(Handling::Applied),
            End::Skipped => None,
            _ => is_evaluated.then_some(Handling::Applied),
        };
        if let Some(handling) = handling {
            return ChangedLine { at: Origin { line, ..statement.at }, handling, disrupts: None };
        }
    }
    // One command may hold several settings, of which the statement has its own.
    let own: Option<Vec<&str>> =
        statement.filter(|found| found.end != End::Skipped).map(|found| found.keys().collect());
    let listed = SETTINGS.account(own.as_deref().unwrap_or(words), path, line);
    let keywords = listed.at.text.as_cause(if verb == Verb::Set { "nv set " } else { "nv unset " });
    ChangedLine { at: Origin::new(path, line, keywords.trim_end().into()), ..listed }
}

impl Reader {
    fn list(&mut self, lines: impl IntoIterator<Item = u32>, keywords: &str, handling: Handling) {
        let (path, keywords) = (self.path, Text::new(keywords));
        self.lines.extend(lines.into_iter().map(|line| ChangedLine {
            at: Origin::new(path, line, keywords),
            handling,
            disrupts: None,
        }));
    }

    /// What is staged after the last `nv config apply` must not hide what that put in force.
    fn drop_pending_backout(&mut self) {
        let pending = self.statements.split_off(self.applied);
        let applied = self.statements.len();
        for statement in pending {
            let replaces = |earlier: &Statement| {
                let mut steps = earlier.path.iter().zip(&statement.path);
                let sets_value = |own: &Statement| own.verb == Verb::Unset || matches!(own.end, End::Value(_));
                (earlier.verb, &earlier.end) != (statement.verb, &statement.end)
                    && [earlier, &statement].iter().any(|own| sets_value(own) && own.path.len() == steps.len())
                    && steps.all(|(old, new)| old.keys().iter().any(|key| new.keys().contains(key)))
            };
            if self.statements[..applied].iter().any(replaces) {
                self.lines.push(ChangedLine { at: statement.at, handling: Handling::Unknown, disrupts: None });
            } else {
                self.statements.push(statement);
            }
        }
    }

    /// Whether the text is NVUE's.
    fn patch(&mut self, data: &Data) -> Result<bool> {
        let (text, path): (Vec<&str>, _) = (data.text.split('\n').collect(), self.path);
        let mut lines = Vec::new();
        let mut leaf = |verb, words: &[&str], line, statement: Option<&Statement>| {
            lines.push(account(verb, words, statement, path, line));
        };
        if !startup::starts(&text) {
            return Ok(false);
        }
        let Some(found) = startup::read(&text, path, data.line, &mut self.recall, Some(&mut leaf))? else {
            return Ok(false);
        };
        self.list(data.lines(), "", Handling::NoCommand);
        self.list(found.has_gaps.then_some(data.line), "", Handling::Unknown);
        self.lines.extend(lines);
        self.statements.extend(found.statements);
        Ok(true)
    }

    fn step(&mut self, step: &Step, files: &[Data]) -> Result<()> {
        let call = Call::new(step.command.words.iter().skip(1).map(|word| word.as_str().into()).collect(), false);
        if !command::is_nv(step.command.program()) {
            self.lines.push(COMMANDS.account_shell(step, self.path));
        } else if let Some(verb) = call.verb() {
            self.setting(verb, &call, step);
        } else if !self.revision_command(&call, step, files)? {
            self.lines.push(COMMANDS.account_shell(step, self.path));
        }
        Ok(())
    }

    fn setting(&mut self, verb: Verb, call: &Call<'_>, step: &Step) {
        let statements = call.statements(self.path, step.line, &mut self.recall);
        let words = call.words_after_verb();
        let mut lines: Vec<_> =
            statements.iter().map(|found| account(verb, &words, Some(found), self.path, step.line)).collect();
        // Words that follow the last setting are accounted for as a whole.
        let has_more =
            matches!(&statements[..], [only] if only.path.len() + 1 < words.len() && matches!(only.end, End::Value(_)));
        if statements.is_empty() || has_more {
            lines.push(account(verb, &words, None, self.path, step.line));
        }
        for line in &mut lines {
            if line.handling == Handling::Applied && !step.is_certain() || step.command.remote.is_some() {
                line.handling = Handling::Unknown;
            }
        }
        self.lines.extend(lines);
        self.statements.extend(statements.into_iter().filter(|_| step.is_certain()));
    }

    /// Whether it was one of the `nv config` commands that decide which settings take effect.
    fn revision_command(&mut self, call: &Call<'_>, step: &Step, files: &[Data]) -> Result<bool> {
        let is = |action: &str| call.is(&["config", action]);
        let (keywords, handling) = if is("apply") && (call.revision() != Revision::Applied || call.has("empty")) {
            ("nv config apply …", Handling::Unknown)
        } else if is("apply") {
            self.applied = self.statements.len();
            ("nv config apply", Handling::Harmless)
        } else if is("detach") && step.is_certain() {
            let dropped: FxHashSet<u32> = self.statements.drain(self.applied..).map(|found| found.at.line).collect();
            for line in self.lines.iter_mut().filter(|line| dropped.contains(&{ line.at.line })) {
                line.handling = line.handling.min(Handling::Harmless);
            }
            ("nv config detach", Handling::Harmless)
        } else if let ([file], true) = (files, step.is_certain() && (is("patch") || is("replace"))) {
            let (start, at) = (self.statements.len(), Origin::new(self.path, step.line, "nv config replace".into()));
            if !self.patch(file)? {
                return Ok(false);
            }
            if is("replace") {
                self.statements.insert(start, Statement::new(Verb::Unset, Vec::new(), End::Nothing, at));
            }
            // A replacement also drops whatever the model does not hold.
            if is("replace") {
                ("nv config replace", Handling::OutOfScope)
            } else {
                ("nv config patch", Handling::Applied)
            }
        } else {
            return Ok(false);
        };
        self.list([step.line], keywords, handling);
        Ok(true)
    }
}
