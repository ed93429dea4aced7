//! Checks the words of a command, or of a leaf of YAML, against the schema.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::ranges::{self, BadRange, Names, Ranges};
use super::schema::{self, Key, Kind, Shape};
use crate::model::{Address, Dscp, Origin, Text, VlanSet, closest, is_safe_name, text};
use crate::syntax::tree::{End, Statement, Step, Verb};
use crate::syntax::words;

/// A statement before it has a place in a file. Its path has one step for each of the first words.
pub struct Reading {
    pub path: Vec<Step>,
    pub end: End,
    /// How many words may be shown.
    pub understood: usize,
}

/// What earlier lines of a file came to, since later ones repeat much of it.
#[derive(Default)]
pub struct Recall {
    ranges: Ranges,
    /// Each list of numbers, by the highest that it may hold.
    numbers: FxHashMap<(String, u64), Result<Names, End>>,
    /// The start of the last path, and the shape that each key led to.
    path: Vec<(&'static str, Shape)>,
}

impl Reading {
    /// `None` for words that are about nothing of interest.
    pub fn new(verb: Verb, words: &[&str], recall: &mut Recall) -> Option<Self> {
        let shared = recall.path.iter().zip(words).take_while(|((key, _), word)| key == *word).count();
        recall.path.truncate(shared);
        let mut shape = recall.path.last().map_or(schema::ROOT, |(_, shape)| *shape);
        let mut path = Vec::with_capacity(words.len());
        path.extend(recall.path.iter().map(|(key, _)| Step::One(key)));
        let mut has_typo = false;
        let end = loop {
            let Some(word) = words.get(path.len()) else {
                break match shape {
                    Shape::Leaf(Kind::Word | Kind::Prose | Kind::Vlans) if verb == Verb::Set => return None,
                    Shape::Leaf(_) if verb == Verb::Set => End::Unknown,
                    Shape::Misplaced => End::Unread,
                    _ => End::Nothing,
                };
            };
            let mut taken = next(shape, word, recall);
            if let Some(meant) = taken.is_err().then(|| schema::misspelt(shape, word)).flatten() {
                (taken, has_typo) = (next(shape, meant, recall), true);
            }
            match taken {
                Ok((step, inner)) => {
                    if let (Step::One(key), true) = (&step, recall.path.len() == path.len()) {
                        recall.path.push((key, inner));
                    }
                    path.push(step);
                    shape = inner;
                }
                Err(end) => break end,
            }
        };
        let end = if has_typo && end != End::Skipped { End::Unread } else { end };
        let is_number = |word: &&str| word.bytes().all(|byte| byte.is_ascii_digit() || b",-".contains(&byte));
        let shows_value = match end {
            End::Value(_) | End::Vlans(_) => true,
            End::Refused(_) => words.get(path.len()).is_some_and(|word| is_number(word) || is_foreign_value(word)),
            _ => false,
        };
        let is_moot = path.is_empty() || verb == Verb::Unset && end == End::Skipped;
        (!is_moot).then(|| Self { understood: path.len() + usize::from(shows_value), path, end })
    }

    pub fn has_value(&self) -> bool {
        matches!(self.end, End::Value(_) | End::Vlans(_))
    }

    pub fn located(self, verb: Verb, at: Origin) -> Statement {
        Statement::new(verb, self.path, self.end, at)
    }
}

/// Values that people bring from other platforms, and which are safe to show.
fn is_foreign_value(word: &str) -> bool {
    ["dscp", "cos", "pcp", "802.1p", "wrr", "sp"].contains(&word)
}

fn is_placeholder(word: &str) -> bool {
    !word.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && (words::is_placeholder(word) || word.bytes().any(|byte| matches!(byte, b'{' | b'%')))
}

/// The step that a word takes from a shape, or else how the statement ends.
fn next(shape: Shape, word: &str, recall: &mut Recall) -> Result<(Step, Shape), End> {
    let named = |(name, inner)| (Step::One(name), inner);
    match shape {
        Shape::Skipped => Err(End::Skipped),
        Shape::Leaf(Kind::Prose) => Err(End::Prose(Text::new(word).as_str())),
        Shape::Open(fields) => schema::field(fields, word).map(named).ok_or(End::Skipped),
        _ if is_placeholder(word) => Err(End::Unknown),
        Shape::Noted(fields) => {
            Ok(schema::field(fields, word).map_or_else(|| (Step::One(Text::new(word).as_str()), Shape::Skipped), named))
        }
        Shape::Closed(fields) => schema::field(fields, word).map(named).ok_or(End::Unread),
        Shape::Each(key, inner) => Ok((keys(key, word, recall)?, *inner)),
        Shape::Leaf(kind) => Err(value(kind, word)),
        Shape::Misplaced => Err(End::Unread),
    }
}

fn keys(key: Key, word: &str, recall: &mut Recall) -> Result<Step, End> {
    match key {
        Key::Name => Ok(Step::One(Text::new(word).as_str())),
        Key::Peers if !word.starts_with(char::is_alphabetic) || word.contains(':') => Err(End::Skipped),
        Key::Address if word == "dhcp" => Ok(Step::One("dhcp")),
        Key::Address => Ok(Step::One(text!("{}", Address::parse(word).ok_or(End::Skipped)?).as_str())),
        Key::Interfaces | Key::Peers => {
            let is_shouted = word.starts_with("SWP") || word.starts_with("Swp");
            let word = if is_shouted { &word.to_ascii_lowercase() } else { word };
            if ranges::is_single(word) {
                return Ok(Step::One(Text::new(word).as_str()));
            }
            match recall.ranges.expand(word) {
                Ok(names) => Ok(Step::Many(names)),
                Err(BadRange::Unreadable) => Err(End::Unknown),
                Err(BadRange::TooMany) => Err(End::TooMany),
            }
        }
        Key::Numbers(most) => {
            if let Some(only) = number(word).filter(|only| *only <= most && ranges::is_single(word)) {
                return Ok(Step::One(decimal(only, word)));
            }
            let key = (word.to_owned(), most);
            let checked = recall.numbers.get(&key).cloned().unwrap_or_else(|| numbers(word, most, &mut recall.ranges));
            recall.numbers.entry(key).or_insert(checked).clone().map(Step::Many)
        }
    }
}

fn numbers(list: &str, most: u64, ranges: &mut Ranges) -> Result<Names, End> {
    let refused = || End::Refused(text!("the highest number here is {most}"));
    let numbers = ranges.expand(list).map_err(|bad| if bad == BadRange::TooMany { refused() } else { End::Unread })?;
    let checked = numbers.iter().map(|digits| match number(digits).ok_or(End::Unread)? {
        number if number > most => Err(refused()),
        number => Ok(decimal(number, digits)),
    });
    checked.collect::<Result<_, _>>().map(Arc::new)
}

/// A number that was written with these digits, without any zeros in front.
fn decimal(number: u64, digits: &str) -> &'static str {
    if digits.starts_with('0') { text!("{number}") } else { Text::new(digits) }.as_str()
}

/// A number too large to hold reads as the largest.
fn number(word: &str) -> Option<u64> {
    (!word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())).then(|| word.parse().unwrap_or(u64::MAX))
}

fn value(kind: Kind, word: &str) -> End {
    let is_lower = !word.bytes().any(|byte| byte.is_ascii_uppercase());
    let lower = if is_lower { word } else { &word.to_ascii_lowercase() };
    let bounded = |least: u64, most: u64| match number(word) {
        Some(number) if (least..=most).contains(&number) => End::Value(decimal(number, word)),
        Some(_) => End::Refused(text!("the value must be from {least} to {most}")),
        None => End::Unread,
    };
    match kind {
        Kind::Number(least, most) => bounded(least, most),
        Kind::Choice(choices) | Kind::OpenChoice(choices) => match choices.iter().find(|choice| **choice == lower) {
            Some(choice) => End::Value(choice),
            None if matches!(kind, Kind::OpenChoice(_)) && closest(word, choices.iter().copied()).is_none() => {
                End::Unread
            }
            None => End::Refused(text!("the value must be one of {}", choices.join(", "))),
        },
        Kind::Switch => match lower {
            "on" | "enable" | "enabled" | "true" | "yes" => End::Value("on"),
            "off" | "disable" | "disabled" | "false" | "no" => End::Value("off"),
            _ => End::Unread,
        },
        Kind::Dscp => match Dscp::parse(if lower == "be" { "0" } else { word }) {
            Some(dscp) => End::Value(text!("{dscp}").as_str()),
            None => bounded(0, 63),
        },
        Kind::Vlan if lower == "auto" => End::Value("auto"),
        Kind::Vlan if lower == "none" => End::Value("none"),
        Kind::Vlan => bounded(1, 4094),
        Kind::Vlans if lower == "all" => End::Value("auto"),
        Kind::Vlans => VlanSet::parse(word).map_or(End::Unread, End::Vlans),
        Kind::Word if is_safe_name(word) => End::Value(Text::new(word).as_str()),
        Kind::Word | Kind::Prose => End::Unknown,
    }
}
