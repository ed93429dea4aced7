//! The settings that a device's statements add up to, whichever form they were written in.

mod children;
mod reshape;

use std::str::FromStr;

use self::children::Children;
use super::statement::{End, Statement, Verb};
use crate::base::error::{Error, Result};
use crate::base::{Fact, Origin, VlanSet};

/// Ranges within ranges multiply, so the settings that one device's statements visit are counted.
const MOST_VISITS: usize = 2_097_152;

#[derive(Clone, Debug, Default)]
enum State {
    #[default]
    Present,
    Value(&'static str),
    Vlans(VlanSet),
    /// Taken away by an `unset`.
    Removed,
    /// A line that could set it, or anything unwritten in it, was not understood.
    Unread,
    Refused,
}

#[derive(Clone, Debug, Default)]
pub struct Setting {
    /// The line that gave it its value, else the first that named it.
    at: Origin,
    state: State,
    children: Children,
    /// False if no line at or below it was ever refused or not understood.
    may_have_faults: bool,
    /// Its place among its siblings, in the order in which they were written.
    rank: u32,
    last_child_rank: u32,
    /// The line that keeps it in the config and out of force.
    deactivated: Option<Box<Origin>>,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    root: Setting,
    visits: usize,
}

impl Settings {
    pub fn apply(&mut self, statement: &Statement) -> Result<()> {
        let visits = statement.path.iter().fold(1, |all: usize, step| all.saturating_mul(step.keys().len()));
        self.spend(visits, statement.at)?;
        self.root.apply(statement, 0);
        Ok(())
    }

    fn spend(&mut self, visits: usize, at: Origin) -> Result<()> {
        self.visits = self.visits.saturating_add(visits);
        if self.visits > MOST_VISITS {
            let reason = "the ranges of one device expand to more than the limit of 2,097,152 settings";
            return Err(Error::on_line(at.path, at.line, reason));
        }
        Ok(())
    }

    /// How many entries a top-level section has had.
    pub fn count(&self, section: &str) -> usize {
        self.root.children.get(section).map_or(0, |setting| setting.children.all().len())
    }

    /// For a complete config, `whole` is the line to cite for a setting that is left at its default.
    pub fn root(&self, whole: Option<Origin>) -> Place<'_> {
        Place { setting: Some(&self.root), ..Place::nowhere(whole.map(|at| ((), at.by_default())).into()) }
    }
}

impl Setting {
    /// Applies the steps from this position on.
    fn apply(mut self: &mut Self, statement: &Statement, start: usize) {
        let is_fault = matches!(statement.end, End::Unknown | End::Unread | End::TooMany | End::Refused(_));
        self.may_have_faults |= is_fault;
        for (position, step) in statement.path.iter().enumerate().skip(start) {
            let Some((last, earlier)) = step.keys().split_last() else { return };
            for key in earlier {
                if let Some(child) = self.step(statement, position, key) {
                    child.apply(statement, position + 1);
                }
            }
            let Some(child) = self.step(statement, position, last) else { return };
            child.may_have_faults |= is_fault;
            self = child;
        }
        self.finish(statement);
    }

    #[inline]
    fn step(&mut self, statement: &Statement, position: usize, key: &'static str) -> Option<&mut Self> {
        if statement.verb == Verb::Unset {
            return self.children.get_mut(key);
        }
        let child = self.children.slot(key);
        if matches!(child.state, State::Removed) {
            self.last_child_rank += 1;
            *child = Self { at: statement.line_of_step(position), rank: self.last_child_rank, ..Self::default() };
        }
        Some(child)
    }

    fn finish(&mut self, statement: &Statement) {
        let state = match (statement.verb, &statement.end, &self.state) {
            (_, End::Unknown | End::Unread | End::TooMany, _) => State::Unread,
            (_, End::Refused(_), _) => State::Refused,
            (Verb::Set, End::Nothing | End::Skipped, _) => return,
            (Verb::Set, End::Value(value) | End::Prose(value), _) => State::Value(value),
            (Verb::Set, End::Vlans(more), State::Vlans(vlans)) => State::Vlans(vlans.union(more)),
            (Verb::Set, End::Vlans(vlans), _) => State::Vlans(vlans.clone()),
            (Verb::Unset, End::Vlans(fewer), State::Vlans(vlans)) if vlans.without(fewer) != VlanSet::default() => {
                State::Vlans(vlans.without(fewer))
            }
            (Verb::Unset, ..) => {
                self.children = Children::default();
                State::Removed
            }
        };
        if self.children.all().is_empty() {
            self.at = statement.at;
        }
        self.state = state;
    }
}

/// A position in the tree, at which there may be nothing.
#[derive(Clone, Copy, Debug)]
pub struct Place<'c> {
    setting: Option<&'c Setting>,
    /// Whether what is not written here is at its default, and the line to cite for that.
    pub absence: Fact<()>,
    sees_inactive: bool,
}

impl<'c> Place<'c> {
    pub fn nowhere(absence: Fact<()>) -> Self {
        Self { setting: None, absence, sees_inactive: false }
    }

    fn enter(self, child: &'c Setting) -> Self {
        let absence = match child.state {
            State::Removed => return Self::nowhere(Fact::Known((), child.at)),
            _ if child.deactivated.is_some() && !self.sees_inactive => {
                return Self::nowhere(child.deactivated.as_deref().map(|at| ((), *at)).into());
            }
            State::Unread => Fact::Unknown,
            State::Refused => Fact::Poisoned,
            _ => self.absence.and_then(|(), _| Fact::Known((), child.at.by_default())),
        };
        Self { setting: Some(child), absence, ..self }
    }

    /// Follows keys that are separated by spaces.
    pub fn get(self, path: &str) -> Self {
        let (mut place, mut rest) = (self, path);
        while place.exists() {
            let Some(end) = rest.bytes().position(|byte| byte == b' ') else { return place.child(rest) };
            (place, rest) = (place.child(&rest[..end]), &rest[end + 1..]);
        }
        place
    }

    pub fn child(self, key: &str) -> Self {
        self.setting
            .and_then(|setting| setting.children.get(key))
            .map_or(Self::nowhere(self.absence), |child| self.enter(child))
    }

    pub fn numbered(self, number: impl std::fmt::Display) -> Self {
        if self.exists() { self.child(&number.to_string()) } else { self }
    }

    fn children(self) -> impl Iterator<Item = (&'static str, Place<'c>)> {
        let children = self.setting.map_or(Children::NONE, |setting| &setting.children);
        children.in_key_order().map(move |(key, child)| (*key, self.enter(child)))
    }

    pub fn entries(self) -> impl Iterator<Item = (&'static str, Place<'c>)> {
        self.children().filter(|(_, place)| place.exists())
    }

    /// Whether a line puts something here.
    pub fn exists(self) -> bool {
        self.setting.is_some()
    }

    /// The line that puts something here.
    pub fn line(self) -> Option<Origin> {
        self.setting.map(|setting| setting.at)
    }

    /// A line here was refused or not understood.
    pub fn is_invalidated(self) -> bool {
        self.setting.is_some_and(|setting| matches!(setting.state, State::Unread | State::Refused))
    }

    /// Assumes that an excerpt which shows an object shows all of it.
    pub fn whole(self) -> Self {
        match self.line() {
            Some(at) if self.absence.is_unknown() && !self.is_invalidated() => {
                Self { absence: Fact::Known((), at.by_default()), ..self }
            }
            _ => self,
        }
    }

    /// Takes what is not written here to be at its default, whatever else is in doubt.
    pub fn trusting(self, at: Origin) -> Self {
        Self { absence: Fact::Known((), self.absence.origin().unwrap_or(at.by_default())), ..self }
    }

    pub fn word(self) -> Option<(&'static str, Origin)> {
        match self.setting? {
            Setting { state: State::Value(value), at, .. } => Some((value, *at)),
            _ => None,
        }
    }

    pub fn is(self, word: &str) -> bool {
        self.word().is_some_and(|(own, _)| own == word)
    }

    pub fn number<T: FromStr>(self) -> Option<(T, Origin)> {
        self.word().and_then(|(word, at)| Some((word.parse().ok()?, at)))
    }

    pub fn vlans(self) -> Option<(VlanSet, Origin)> {
        match self.setting? {
            Setting { state: State::Vlans(vlans), at, .. } => Some((vlans.clone(), *at)),
            _ => None,
        }
    }

    /// What holds if nothing is written here. A default is cited at the nearest block.
    pub fn inherit<T>(self, inherited: Fact<T>) -> Fact<T> {
        self.absence.and_then(|(), here| {
            inherited.and_then(|value, from| Fact::Known(value, if from.is_written() { from } else { here }))
        })
    }

    /// The value written here, else the inherited one.
    pub fn or<T>(self, parse: impl FnOnce(&'static str) -> Option<T>, inherited: Fact<T>) -> Fact<T> {
        match self.word().and_then(|(word, at)| Some((parse(word)?, at))) {
            Some((value, at)) => Fact::Known(value, at),
            None => self.inherit(inherited),
        }
    }

    pub fn or_default<T>(self, parse: impl FnOnce(&'static str) -> Option<T>, default: T) -> Fact<T> {
        self.or(parse, self.absence.map(|()| default))
    }
}
