//! What a setup script has beyond typed commands: an environment, other files, and functions that others call.

use super::jump::Reach;
use super::parse::parse;
use super::script::{Outcome, Reader};
use super::step::{Machine, Step};
use super::variables::Entry;
use super::{Command, basename};
use crate::base::Order;

/// Files that scripts source for what is none of their own settings.
const SYSTEM_FILES: [&str; 5] = ["os-release", "lsb-release", "profile", "init-functions", "functions"];

/// A variable of the environment: its name, its value and its line.
pub type Given<'a> = (&'a str, &'a str, u32);

pub struct Setup {
    pub steps: Vec<Step>,
    /// Where the steps of the functions that it never calls begin.
    pub called: usize,
    /// It is certain to exit before its last command.
    pub exits_early: bool,
}

pub fn read_setup(lines: &[(u32, &str)], given: &[Given<'_>], machine: &dyn Machine) -> Setup {
    let mut reader = Reader::new(lines, machine);
    reader.is_setup = true;
    for (name, value, line) in given {
        reader.variables.give(name, value, *line);
    }
    let is_program = lines.iter().any(|(_, text)| text.starts_with("#!"));
    let mut exits_early = false;
    for node in parse(lines) {
        exits_early = is_program && reader.jump.is_some_and(|jump| jump.is_certain);
        if exits_early {
            break;
        }
        reader.run_top(&node);
    }
    let called = reader.steps.len();
    if reader.jump.take().is_none_or(|jump| !jump.is_certain) {
        // Those that call the others usually come last.
        let mut functions: Vec<_> = reader.functions.iter().map(|(name, body)| (name.clone(), body.clone())).collect();
        functions.order_by(|left, right| (right.1.line, &right.0).cmp(&(left.1.line, &left.0)));
        for (name, body) in functions {
            if reader.called.insert(name) {
                reader.maybe(|reader| reader.subshell(|reader| reader.run(&body)));
            }
        }
    }
    Setup { steps: reader.steps, called, exits_early }
}

impl Reader<'_> {
    /// Follows `source FILE`, `bash FILE` or `./FILE`, whose first word is `program`. `None` for any other command.
    pub fn other_file(&mut self, program: &str, command: &Command, step: &Step) -> Option<Outcome> {
        let arguments = command.arguments();
        let is_sourced = matches!(command.program(), "source" | ".");
        let operands = arguments.iter().copied().skip_while(|word| word.starts_with('-'));
        let mut words: Vec<&str> = match command.program() {
            _ if !self.is_setup => return None,
            "source" | "." | "sh" | "bash" => operands.collect(),
            name if program.contains('/') || name.ends_with(".sh") => [program].into_iter().chain(arguments).collect(),
            _ => return None,
        };
        let path = (!words.is_empty()).then(|| words.remove(0))?;
        let Some(script) = self.machine.script(path) else {
            return (is_sourced && SYSTEM_FILES.contains(&basename(path))).then_some(Outcome::Hoped);
        };
        let lines: Vec<(u32, &str)> = script.iter().map(|(number, text)| (*number, text.as_str())).collect();
        self.add_step(Step { command: Command::default(), ..step.clone() });
        if is_sourced {
            return Some(self.catching(Reach::Function, |reader| reader.run_text(&lines)));
        }
        let mut variables = self.variables.inherited(true);
        let words = words.into_iter().map(str::to_owned).collect();
        if step.is_folded || !command.words.iter().any(|word| word == super::UNKNOWN) {
            variables.put("@", Entry::traced("@", words, &step.traces, self.line));
        } else {
            variables.set("@", None);
        }
        for (name, value) in step.assignments.iter().filter_map(|assignment| assignment.split_once('=')) {
            variables.put(name, Entry::traced(name, vec![value.to_owned()], &self.variables.used, self.line));
        }
        let (outer, functions) = (std::mem::replace(&mut self.variables, variables), self.functions.clone());
        self.spend(functions.len());
        self.subshell(|reader| reader.catching(Reach::Shell, |reader| reader.run_text(&lines)));
        (self.variables, self.functions) = (outer, functions);
        Some(Outcome::Hoped)
    }
}
