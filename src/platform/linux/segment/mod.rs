//! Parses one command and its output, or a stretch of a script. The result depends on nothing but the
//! [`HostSegment`]: not on its file, its host or what came before it.

mod assignments;
mod classes;
mod settings;

use std::rc::Rc;
use std::sync::Arc;

use self::settings::Settings;
use super::observation::{Evidence, Found, Subject};
use super::tools::{Meaning, Output, could_start_command, names_program};
use super::values::Values;
use super::{cache, json};
use crate::syntax::transcript::{Continuation, Line};
use crate::syntax::words::is_elision;

#[derive(Default)]
pub struct HostSegment<'a> {
    /// As typed at a prompt.
    pub command: Option<Line<'a>>,
    /// In several runs where comments, code fences or a script's teardown come between them.
    pub lines: Vec<&'a [Line<'a>]>,
    /// Set if the command and the lines stand together in the file.
    pub seen: Option<&'a cache::Seen>,
    pub hints: Hints,
}

/// What the file says about how to read a segment.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Hints {
    /// The NIC that the file's name mentions.
    pub named_port: Option<Subject>,
    /// The command that the file is named for.
    pub named_command: Option<&'static str>,
    pub may_have_jobs: bool,
    /// Nothing follows the command's output, so it may have been cut off.
    pub ends_file: bool,
}

pub enum Event {
    Command {
        meaning: Rc<Meaning>,
        line: u32,
        evidence: Evidence,
        is_at_prompt: bool,
    },
    Found(Arc<[Found]>),
    /// A command or a file's lines, with a sender's settings in them.
    Variables {
        line: u32,
        text: Box<str>,
        in_nccl_conf: bool,
    },
    /// A loop that ran at a prompt, and may have set something.
    Loop {
        line: u32,
        text: Box<str>,
    },
    /// A job is started on other hosts.
    Launch,
    /// From here on, a script's commands may be alternatives.
    Branch,
}

pub struct Parsed {
    pub events: Vec<Event>,
    /// The line of the command, in the file where it was first seen. The events' lines are that file's too.
    pub command_line: u32,
}

struct Parser {
    hints: Hints,
    events: Vec<Event>,
    output: Output,
    values: Values,
    settings: Settings,
}

pub fn parse(segment: &HostSegment<'_>) -> Parsed {
    let hints = segment.hints;
    let mut parser = Parser {
        hints,
        events: Vec::new(),
        output: Output::default(),
        values: Values::default(),
        settings: Settings::default(),
    };
    let (first, later) = segment.lines.split_first().map_or((&[][..], &[][..]), |(first, later)| (*first, later));
    let taken = match &segment.command {
        Some(command) => parser.typed_command(command, first),
        None => {
            parser.named_command(first.is_empty() && hints.ends_file);
            0
        }
    };
    for mut rest in [&first[taken..]].into_iter().chain(later.iter().copied()) {
        while let Some((line, later)) = rest.split_first() {
            rest = if line.text.starts_with('#') {
                parser.settings.directive(line, &mut parser.events);
                later
            } else {
                &later[parser.line(line, later)..]
            };
        }
    }
    parser.finish_output();
    Parsed { events: parser.events, command_line: segment.command.map_or(0, |line| line.number) }
}

fn reports_failure(line: &Line<'_>) -> bool {
    let text = line.text.to_ascii_lowercase();
    ["error", "invalid", "fail", "not ", "no such", "denied", "usage"].iter().any(|mark| text.contains(mark))
}

impl Parser {
    fn start_output(&mut self, meaning: Rc<Meaning>, line: u32) {
        self.values = Values::of(&meaning);
        self.output = Output::new(meaning, line, self.hints.named_port);
    }

    fn finish_output(&mut self) {
        self.events.extend(self.settings.finish());
        self.values.finish(&mut self.output);
        let found = self.output.finish();
        if !found.is_empty() {
            self.events.push(Event::Found(found.into()));
        }
    }

    /// Only the file's name can say whose output comes before the first prompt.
    fn named_command(&mut self, is_empty_file: bool) {
        let subject = self.hints.named_port.unwrap_or(Subject::Unnamed);
        let meaning = self.hints.named_command.map(|command| Meaning::of_file_name(command, subject));
        self.start_output(Rc::new(meaning.unwrap_or_default()), 1);
        self.output.heed_silence();
        if is_empty_file {
            self.values.printed_nothing("(empty)", &mut self.output);
        }
    }

    /// Gives the number of later lines that the command takes too.
    fn typed_command(&mut self, line: &Line<'_>, later: &[Line<'_>]) -> usize {
        let (text, taken) = Continuation::POSIX.join(line.text, later);
        let (meaning, (continued, printed)) = (cache::command(&text), later.split_at(taken));
        let may_set =
            !meaning.sets.is_empty() || text.starts_with("for ") && text.contains("echo ") && text.contains("/sys/");
        let has_run =
            may_set && (printed.is_empty() || !meaning.reports_its_result()) && !printed.iter().any(reports_failure);
        self.command(meaning, line, continued, Some(has_run));
        if has_run && text.starts_with("for ") {
            self.events.push(Event::Loop { line: line.number, text: text.into() });
        }
        if !self.output.filtered && !self.hints.ends_file {
            self.output.heed_silence();
        }
        if !self.output.filtered && printed.is_empty() {
            self.values.printed_nothing("cat …/tc/1/traffic_class", &mut self.output);
        }
        taken
    }

    /// `has_run` is `None` for a command with no prompt.
    fn command(&mut self, meaning: Rc<Meaning>, first: &Line<'_>, continued: &[Line<'_>], has_run: Option<bool>) {
        let (line, evidence) = (first.number, if has_run == Some(true) { Evidence::Ran } else { Evidence::Intended });
        self.events.push(Event::Command { meaning: meaning.clone(), line, evidence, is_at_prompt: has_run.is_some() });
        if self.hints.may_have_jobs {
            self.settings.command(first, continued, &mut self.events);
            self.settings.expect_nccl_conf(has_run.is_some() && meaning.shows_nccl_conf, first.text);
        }
        self.start_output(meaning, line);
    }

    /// Gives the number of later lines that it took too.
    fn line(&mut self, line: &Line<'_>, later: &[Line<'_>]) -> usize {
        let output = &mut self.output;
        if self.values.read(line, output)
            || output.scan(line)
            || cache::line(line).is_some_and(|rows| output.read(line, &rows))
        {
            return 0;
        }
        if let Some(taken) = json::read_object(line, later, output) {
            return taken;
        }
        // Anything else in place of a table may be an error message.
        output.if_silent.take_if(|_| !line.text.trim_matches(['{', '}', ' ']).is_empty());
        let word = line.first_word();
        output.filtered |= is_elision(line.text);
        if matches!(word, "else" | "elif" | "case" | "function") || line.text.ends_with("() {") {
            self.events.push(Event::Branch);
        }
        if could_start_command(word) {
            let (text, taken) = Continuation::POSIX.join(line.text, later);
            if let Some(meaning) = names_program(&text).then(|| cache::command(&text)).filter(|own| own.is_known()) {
                self.finish_output();
                self.command(meaning, line, &later[..taken], None);
                return taken;
            }
        }
        if self.hints.may_have_jobs {
            self.settings.line(line, later, &mut self.events);
        }
        0
    }
}
