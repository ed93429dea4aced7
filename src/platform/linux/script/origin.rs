//! Which line gives each setting of a command its value.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::base::Order;
use crate::model::Origin;
use crate::platform::linux::intent::{Definition, SourceLine};
use crate::platform::linux::observation::Subject;
use crate::platform::linux::tools::Meaning;
use crate::syntax::shell::{Step, UNKNOWN};

/// A line that a setting's value comes from.
#[derive(Clone, Debug)]
pub struct Source {
    pub at: Origin,
    /// Tells whether the other side of a change has the line too.
    pub key: u64,
    /// The text in which a fix may replace the value.
    pub written: Option<String>,
}

/// A variable behind a word, and whether its line holds the value itself.
#[derive(Clone, Copy)]
pub struct Variable {
    definition: Definition,
    key: u64,
    is_literal: bool,
}

impl Variable {
    pub fn literal(&self) -> Option<Definition> {
        self.is_literal.then_some(self.definition)
    }
}

pub fn key(line: &str) -> u64 {
    FxBuildHasher.hash_one(line.trim())
}

pub fn definition_key(definition: &Definition) -> u64 {
    FxBuildHasher.hash_one((definition.name.as_str(), definition.value.as_str()))
}

/// How often a text has a value that is no part of a longer number or name.
pub fn occurrences(text: &str, value: &str) -> usize {
    let is_inner = |letter: char| letter.is_ascii_alphanumeric() || "_.".contains(letter);
    let is_apart = |(start, _): &(usize, &str)| {
        !text[..*start].ends_with(is_inner) && !text[start + value.len()..].starts_with(is_inner)
    };
    text.match_indices(value).filter(|_| !value.is_empty()).filter(is_apart).count()
}

/// A 0 or 1 inside a longer word is as likely to be there by chance.
fn holds(word: &str, value: &str) -> bool {
    word.rsplit('=').next() == Some(value)
        || word == value
        || !matches!(value, "0" | "1") && occurrences(word, value) == 1
}

/// Only such a value is shown, since any other may be a secret.
fn is_plain(value: &str) -> bool {
    let is_known = |part: &str| {
        ["dscp", "pcp", "on", "off", "all", "ets", "strict", "vendor", "set", "true", "false"].contains(&part)
            || part.strip_prefix("0x").is_some_and(|hex| hex.len() <= 2)
            || part.len() <= 7 && part.bytes().all(|byte| byte.is_ascii_digit())
    };
    !value.is_empty() && value.len() <= 80 && value.split([',', ':', ' ']).all(is_known)
}

fn substituted(definition: &Definition) -> Variable {
    Variable { definition: *definition, key: definition_key(definition), is_literal: true }
}

/// The variables that a word comes from, those that hold a literal first. `takes_any` is for the only word that a
/// value which is nowhere in the command can have become.
pub fn variables(step: &Step, word: &str, takes_any: bool, lines: &[SourceLine]) -> Vec<Variable> {
    let texts = || step.command.words.iter().chain(&step.command.targets).chain(&step.assignments);
    let is_behind = |value: &str| holds(word, value) || takes_any && texts().all(|text| !text.contains(value));
    let mut found = Vec::new();
    for trace in step.traces.iter().filter(|trace| is_behind(&trace.word)) {
        let Some(line) = lines.get(trace.line as usize) else { continue };
        let all = || line.definitions.iter();
        let is_exact = all().any(|definition| holds(&trace.value, &definition.value));
        found.extend(all().filter(|definition| !is_exact || holds(&trace.value, &definition.value)).map(substituted));
        if is_plain(&trace.value) {
            let (name, value) = (trace.name.as_str().into(), trace.value.as_str().into());
            let definition = Definition { name, value, path: line.path, line: line.number };
            let is_literal = trace.is_literal && line.definitions.is_empty();
            found.push(Variable { definition, key: key(&line.text), is_literal });
        }
    }
    // A command may go on over the lines below its first.
    let own = lines.get(step.line as usize..).unwrap_or_default();
    let length = 1 + own.iter().take_while(|line| line.text.ends_with('\\')).count();
    let definitions = own.iter().take(length).flat_map(|line| &line.definitions);
    found.extend(definitions.filter(|definition| is_behind(&definition.value)).map(substituted));
    found.retain(|variable| is_plain(&variable.definition.value));
    found.order_by_key(|variable| !variable.is_literal);
    found
}

/// The lines of these variables, and last the line that uses them.
pub fn sources(variables: &[Variable], line: &SourceLine, used: Origin) -> Vec<Source> {
    let is_elsewhere = |own: &&Variable| (own.definition.path, own.definition.line) != (used.path, used.line);
    let source = |&Variable { definition, key, is_literal }: &Variable| Source {
        at: definition.behind(used),
        key,
        written: is_literal.then(|| definition.value.to_string()),
    };
    let written = line.definitions.is_empty().then(|| line.text.split(" #").next().unwrap_or_default().to_owned());
    variables
        .iter()
        .filter(is_elsewhere)
        .map(source)
        .chain([Source { at: used, key: key(&line.text), written }])
        .collect()
}

/// For each word with variables behind it: those, and what the command means without it.
pub fn by_word(step: &Step, meaning: &Meaning, lines: &[SourceLine]) -> Vec<(Vec<Variable>, Meaning)> {
    let names_nic = |word: &str| {
        meaning.sets.iter().any(|(subject, ..)| match subject {
            Subject::Netdev(name) | Subject::Rdma(name) | Subject::Mst(name) => word.ends_with(name.as_str()),
            _ => false,
        })
    };
    let values = || step.command.words.iter().enumerate().skip(1).filter(|(_, word)| !names_nic(word));
    let has_digit = |word: &str| word.contains(|letter: char| letter.is_ascii_digit());
    let has_one_number = values().filter(|(_, word)| has_digit(word)).count() == 1;
    let without = |(position, word): (usize, &String)| {
        let mut found = variables(step, word, false, lines);
        if found.is_empty() && has_one_number && has_digit(word) {
            found = variables(step, word, true, lines);
        }
        found.first()?;
        let mut altered = step.clone();
        altered.command.words[position] = UNKNOWN.to_owned();
        Some((found, Meaning::of_step(&altered)))
    };
    values().filter_map(without).collect()
}
