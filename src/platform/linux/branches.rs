//! Finds the parts of a shell script that undo its setup, and those that run only on a condition.

use std::ops::RangeInclusive;

use crate::base::Order;
use crate::syntax::transcript::Document;

const DEEPEST: usize = 64;
/// Words that mean undoing wherever they are tested.
const UNDO: [&str; 7] = ["stop", "undo", "teardown", "revert", "rollback", "uninstall", "cleanup"];
/// Words that mean it only as the script's argument, since a state may be tested for them too.
const UNDO_ARGUMENTS: [&str; 11] =
    ["down", "off", "disable", "reset", "restore", "remove", "clean", "clear", "delete", "del", "unset"];
const SETUP: [&str; 7] = ["start", "restart", "up", "on", "enable", "apply", "setup"];
const ARGUMENTS: [&str; 10] = ["1", "2", "action", "arg", "cmd", "command", "mode", "op", "opt", "verb"];
/// What may stand beside an undoing word in a name. `stop_lldpad` is a step of the setup.
const FILLERS: [&str; 10] = ["do", "is", "cmd", "all", "qos", "roce", "rdma", "config", "pre", "post"];

#[derive(Default)]
pub struct Branches {
    /// Each list is in order, and its ranges do not overlap.
    teardown: Vec<RangeInclusive<u32>>,
    conditional: Vec<RangeInclusive<u32>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind<'a> {
    If { else_undoes: bool },
    Case { is_on_argument: bool },
    Arm,
    Braces { function: Option<&'a str> },
}

struct Block<'a> {
    kind: Kind<'a>,
    start: u32,
    undoes: bool,
}

#[derive(Default)]
struct Scanner<'a> {
    open: Vec<Block<'a>>,
    found: Branches,
    /// Undoing functions, which count as teardown unless the script always calls them.
    functions: Vec<(&'a str, RangeInclusive<u32>)>,
}

fn holding(ranges: &[RangeInclusive<u32>], line: u32) -> Option<&RangeInclusive<u32>> {
    ranges.get(ranges.partition_point(|range| *range.end() < line)).filter(|range| range.contains(&line))
}

/// Blocks close from the inside out, so a range swallows the last few.
fn add(ranges: &mut Vec<RangeInclusive<u32>>, range: RangeInclusive<u32>) {
    ranges.truncate(ranges.partition_point(|earlier| earlier.start() < range.start()));
    ranges.push(range);
}

impl Branches {
    pub fn find(document: &Document<'_>) -> Self {
        let mut scanner = Scanner::default();
        for line in document.lines().iter().filter(|line| !line.text.starts_with('#')) {
            if memchr::memchr2(b'#', b';', line.text.as_bytes()).is_none() {
                scanner.statement(line.text.trim(), line.number);
                continue;
            }
            let code = line.text.split(" #").next().unwrap_or_default();
            for (position, arm) in code.split(";;").enumerate() {
                if position > 0 {
                    scanner.close(line.number, |kind| kind == Kind::Arm);
                }
                for statement in arm.split(';') {
                    scanner.statement(statement.trim(), line.number);
                }
            }
        }
        let Scanner { mut found, functions, .. } = scanner;
        let mut ranges = std::mem::take(&mut found.teardown);
        ranges.extend(functions.into_iter().map(|(_, lines)| lines));
        ranges.order_by_key(|range| *range.end());
        for range in ranges {
            add(&mut found.teardown, range);
        }
        found
    }

    pub fn has_teardown(&self) -> bool {
        !self.teardown.is_empty()
    }

    pub fn is_teardown(&self, line: u32) -> bool {
        holding(&self.teardown, line).is_some()
    }

    /// Where the `if` that holds a line starts.
    pub fn condition_of(&self, line: u32) -> Option<u32> {
        holding(&self.conditional, line).map(|range| *range.start()).filter(|start| *start < line)
    }
}

fn is_among(word: &str, words: &[&str]) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_-".contains(letter))
        .map(|name| name.trim_matches('-'))
}

fn names_undoing(name: &str, is_argument: bool) -> bool {
    let mut words = name.split(['_', '-']).filter(|word| !is_among(word, &FILLERS));
    let undoes = |word: &str| is_among(word, &UNDO) || is_argument && is_among(word, &UNDO_ARGUMENTS);
    words.next().is_some_and(undoes) && words.next().is_none()
}

fn reads_argument(text: &str) -> bool {
    text.split('$')
        .skip(1)
        .any(|rest| names(rest.trim_start_matches('{')).next().is_some_and(|name| is_among(name, &ARGUMENTS)))
}

fn asks_to_undo(text: &str, is_argument: bool) -> bool {
    names(text).any(|name| names_undoing(name, is_argument)) && !names(text).any(|name| is_among(name, &SETUP))
}

/// For a test of whether to undo, the outcome that means yes.
fn undoes_when(test: &str) -> Option<bool> {
    let test_words = || test.split_ascii_whitespace().map(|word| word.trim_matches(['"', '\'']));
    // A command such as `systemctl stop lldpad` is run, whatever comes of it.
    let first = test_words().find(|word| *word != "!")?;
    let is_test = first == "test" || first.starts_with(['[', '(', '$']);
    let negations = test_words().filter(|word| is_among(word, &["!", "!=", "-ne", "-z", "0", "false", "no", ""]));
    (is_test && asks_to_undo(test, reads_argument(test))).then(|| negations.count() % 2 == 0)
}

impl<'a> Scanner<'a> {
    fn begin(&mut self, kind: Kind<'a>, start: u32, undoes: bool) {
        if self.open.len() < DEEPEST {
            self.open.push(Block { kind, start, undoes });
        }
    }

    /// Ends the innermost block, if it is of this kind.
    fn close(&mut self, end: u32, is_kind: impl Fn(Kind<'a>) -> bool) -> Option<Kind<'a>> {
        let Block { kind, start, undoes } = self.open.pop_if(|block| is_kind(block.kind))?;
        let lines = start..=end.max(start);
        match kind {
            Kind::Braces { function: Some(name) } if undoes && self.functions.len() < DEEPEST => {
                self.functions.push((name, lines))
            }
            _ if undoes => add(&mut self.found.teardown, lines),
            Kind::If { .. } => add(&mut self.found.conditional, lines),
            _ => {}
        }
        Some(kind)
    }

    fn statement(&mut self, text: &'a str, line: u32) {
        let text = text.strip_prefix("then ").or(text.strip_prefix("do ")).unwrap_or(text);
        let (first, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
        let is_if = |kind| matches!(kind, Kind::If { .. });
        let innermost = self.open.last().map(|block| block.kind);
        match (first, innermost) {
            ("esac", _) => {
                self.close(line, |kind| kind == Kind::Arm);
                self.close(line, |kind| matches!(kind, Kind::Case { .. }));
            }
            (_, Some(Kind::Case { is_on_argument })) => {
                if let Some((patterns, body)) = text.split_once(')') {
                    self.begin(Kind::Arm, line, asks_to_undo(patterns, is_on_argument));
                    self.statement(body.trim(), line);
                }
            }
            ("case", _) if rest.ends_with(" in") => {
                self.begin(Kind::Case { is_on_argument: reads_argument(rest) }, line, false)
            }
            // Python, in a here-document.
            ("if" | "elif", _) if text.ends_with(':') => {}
            ("if" | "elif", _) => {
                let opens_branch = first == "if" || self.close(line.saturating_sub(1), is_if).is_some();
                if opens_branch {
                    let undoes = undoes_when(rest);
                    self.begin(Kind::If { else_undoes: undoes == Some(false) }, line, undoes == Some(true));
                }
            }
            ("else", Some(Kind::If { else_undoes })) => {
                self.close(line.saturating_sub(1), is_if);
                self.begin(Kind::If { else_undoes: false }, line, else_undoes);
            }
            ("fi", _) => drop(self.close(line, is_if)),
            ("}", _) => drop(self.close(line, |kind| matches!(kind, Kind::Braces { .. }))),
            // The brace of a function whose name is on the line above.
            ("{", Some(Kind::Braces { function: Some(_) })) if rest.is_empty() => {}
            _ if first == "function" || first.ends_with("()") || first.ends_with("(){") || rest.starts_with("()") => {
                let name = names(if first == "function" { rest } else { first }).next().unwrap_or_default();
                self.begin(Kind::Braces { function: Some(name) }, line, names_undoing(name, true));
            }
            _ if text.ends_with('{') || text.contains("&& { ") || text.contains("|| { ") => {
                let undoes = text.rsplit_once("&& {").is_some_and(|(test, _)| undoes_when(test) == Some(true));
                self.begin(Kind::Braces { function: None }, line, undoes);
            }
            _ if first.starts_with("ExecStop") => add(&mut self.found.teardown, line..=line),
            (_, None) => self.functions.retain(|(name, _)| *name != first),
            _ => {}
        }
    }
}
