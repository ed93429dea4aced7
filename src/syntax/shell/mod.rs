//! Turns a shell line, or a whole script, into simple commands, and reads their options. Nothing is executed.

mod arithmetic;
mod builtins;
mod expand;
mod filters;
mod jump;
mod parse;
mod script;
mod setup;
mod simple;
mod step;
mod variables;

pub use expand::UNKNOWN;
use pest::Parser;
use pest::iterators::Pair;
pub use script::read_script;
pub use setup::{Given, read_setup};
pub use simple::is_assignment;
pub use step::{Machine, Step, Unseen};

use super::words::PairExt;

#[derive(pest_derive::Parser)]
#[grammar = "../grammars/shell.pest"]
struct Grammar;

/// How many levels of `sh -c` and `ssh` are unwrapped.
const DEEPEST: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    /// From the program's name on, without its folder. `sudo` and the like are gone.
    pub words: Vec<String>,
    /// The files that its output is written to.
    pub targets: Vec<String>,
    /// The host that `ssh` runs it on.
    pub remote: Option<String>,
    /// Its output goes through a filter.
    pub piped: bool,
}

impl Command {
    pub fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    pub fn arguments(&self) -> Vec<&str> {
        self.words.iter().skip(1).map(String::as_str).collect()
    }
}

/// Unwraps `sh -c`, `ssh` and `| tee`. Nothing is expanded.
pub fn split(line: &str) -> Vec<Command> {
    split_nested(line, 0)
}

fn split_nested(line: &str, depth: usize) -> Vec<Command> {
    let mut commands: Vec<Command> = Vec::new();
    for pair in Grammar::parse(Rule::line, line).into_iter().flatten() {
        match pair.as_rule() {
            Rule::pipe => {
                if let Some(last) = commands.last_mut() {
                    last.piped = true;
                }
            }
            Rule::command => {
                let command = simple(&pair);
                match (command.program(), &command.arguments()[..], commands.last_mut()) {
                    ("sh" | "bash", [flag, inner, ..], _) if flag.ends_with('c') && depth < DEEPEST => {
                        commands.extend(split_nested(inner, depth + 1))
                    }
                    ("ssh", arguments, _) if depth < DEEPEST => commands.extend(over_ssh(arguments, depth)),
                    ("tee", targets, Some(last)) if last.piped => {
                        (last.targets, last.piped) = (targets.iter().map(|&target| target.to_owned()).collect(), false)
                    }
                    _ => commands.push(command),
                }
            }
            _ => {}
        }
    }
    commands
}

/// The host that `ssh` logs in to, and the command that it runs there.
fn ssh_login(mut arguments: &[&str]) -> Option<(String, String)> {
    while let [option, rest @ ..] = arguments
        && option.starts_with('-')
    {
        let takes_value = option.len() == 2 && option.ends_with(['o', 'i', 'l', 'p', 'F', 'J']);
        arguments = rest.get(usize::from(takes_value)..).unwrap_or_default();
    }
    let (login, words) = arguments.split_first()?;
    Some((login.rsplit('@').next()?.to_owned(), words.join(" ")))
}

fn over_ssh(arguments: &[&str], depth: usize) -> Vec<Command> {
    let Some((host, line)) = ssh_login(arguments) else { return Vec::new() };
    split_nested(&line, depth + 1)
        .into_iter()
        .map(|command| Command { remote: Some(host.clone()), ..command })
        .collect()
}

/// Whether a name fits a pattern with `*`, `?` or `[...]`.
pub fn fits(pattern: &str, name: &str) -> bool {
    if pattern.contains(['*', '?', '[']) {
        globset::Glob::new(pattern).is_ok_and(|glob| pattern.len() < 256 && glob.compile_matcher().is_match(name))
    } else {
        pattern == name
    }
}

fn simple(pair: &Pair<'_, Rule>) -> Command {
    let unquote = |word: Pair<'_, Rule>| word.into_inner().map(|part| part.as_str()).collect::<String>();
    let mut words: Vec<String> = pair.children(Rule::word).map(unquote).collect();
    let is_wrapper = |word: &String| {
        let is_assignment = word.split_once('=').is_some_and(|(name, _)| !name.contains(['/', '-']));
        is_assignment
            || word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
            || matches!(word.as_str(), "root" | "timeout" | "chroot" | "/host")
            || matches!(basename(word), "sudo" | "env" | "time" | "exec" | "do" | "then" | "else" | "{" | "!" | "if")
    };
    words.drain(..words.iter().take_while(|word| is_wrapper(word)).count());
    if let Some(program) = words.first_mut() {
        *program = basename(program).to_owned();
    }
    let target = pair.children(Rule::redirect).filter_map(|redirect| redirect.child(Rule::word)).last().map(unquote);
    Command {
        words,
        targets: target.into_iter().filter(|target| target != "/dev/null").collect(),
        ..Command::default()
    }
}

/// `for name in a b; do ...; done`, as one command after another, if every item is a short literal.
pub fn unroll(line: &str, is_literal: impl Fn(&str) -> bool) -> Option<String> {
    const MOST_ROUNDS: usize = 64;
    let (variable, rest) = line.strip_prefix("for ")?.split_once(" in ")?;
    let (list, body) = rest.split_once(';')?;
    let names: Vec<&str> = list.split_whitespace().collect();
    let round = |name: &&str| {
        format!("{};", body.replace(&format!("${{{variable}}}"), name).replace(&format!("${variable}"), name))
    };
    let is_plain = names.len() <= MOST_ROUNDS && names.iter().all(|name| name.len() < 32 && is_literal(name));
    is_plain.then(|| names.iter().map(round).collect())
}

pub fn basename(path: &str) -> &str {
    &path[path.bytes().rposition(|byte| byte == b'/').map_or(0, |slash| slash + 1)..]
}

/// Options in the usual forms: `--name v`, `--name=v`, `-n v`, `-nv` and unambiguous prefixes.
#[derive(Debug, Default)]
pub struct Options<'a> {
    pub values: Vec<(&'static str, &'a str)>,
    pub positional: Vec<&'a str>,
    pub has_unknown: bool,
}

impl<'a> Options<'a> {
    /// `known` has each option's long name, its letter, and whether it takes a value.
    pub fn parse(arguments: &[&'a str], known: &[(&'static str, char, bool)]) -> Self {
        let mut options = Self::default();
        let mut rest = arguments.iter().copied();
        while let Some(argument) = rest.next() {
            let (option, attached) = if let Some(long) = argument.strip_prefix("--") {
                let (name, attached) = long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
                let mut prefixed = known.iter().filter(|option| option.0.starts_with(name));
                let only = prefixed.next().filter(|_| prefixed.next().is_none());
                (known.iter().find(|option| option.0 == name).or(only), attached)
            } else if let Some(short) = argument.strip_prefix('-') {
                let attached =
                    short.get(1..).filter(|value| !value.is_empty()).map(|value| value.trim_start_matches('='));
                (known.iter().find(|option| short.starts_with(option.1)), attached)
            } else {
                options.positional.push(argument);
                continue;
            };
            match option {
                Some((name, _, true)) => {
                    options.values.extend(attached.or_else(|| rest.next()).map(|value| (*name, value)))
                }
                Some((name, _, false)) => options.values.push((name, "")),
                None => options.has_unknown = true,
            }
        }
        options
    }

    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.values.iter().rev().find(|(own, _)| *own == name).map(|(_, value)| *value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_writing_a_file_gives_the_same_command() {
        let expected =
            Command { words: vec!["echo".into(), "106".into()], targets: vec!["/sys/x".into()], ..Command::default() };
        for line in [
            "echo 106 > /sys/x",
            "sudo sh -c ' echo 106 >/sys/x' # set",
            "echo \"106\" | sudo tee /sys/x >/dev/null",
            "timeout 5 sudo -u root echo 106 > /sys/x",
            "do /bin/echo 106 > /sys/x 2>&1",
        ] {
            assert_eq!(split(line), std::slice::from_ref(&expected), "{line}");
        }
    }

    #[test]
    fn a_1_before_a_redirection_is_a_word() {
        assert_eq!(split("echo 1 > /sys/x")[0].words, ["echo", "1"]);
        assert_eq!(split("echo 0 1>/sys/x")[0].words, ["echo", "0"]);
    }

    #[test]
    fn options_take_values_in_every_form() {
        for arguments in [&["--pfc", "1"][..], &["--pfc=1"], &["-f1"], &["-f", "1"], &["--pf", "1"]] {
            assert_eq!(Options::parse(arguments, &[("pfc", 'f', true), ("prio", 'p', true)]).get("pfc"), Some("1"));
        }
    }
}
