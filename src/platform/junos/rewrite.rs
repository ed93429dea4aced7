//! Rewrite rules act at the egress port and the model's at the ingress, so a rewrite is known where all ports agree.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::bindings::{Bindings, Cos};
use super::classes::Field;
use crate::model::*;

/// A code point, and the line that sets it.
type Written = Option<(u8, Origin)>;

/// What the ports that run PFC write into each class's packets.
#[derive(Default)]
pub struct Rewrites {
    /// The different values. `None` for a port that leaves the field alone.
    values: FxHashMap<(&'static str, Field), Vec<Written>>,
    /// The rules that have been added, and `None` for a port with none.
    added: FxHashSet<(Option<&'static str>, Field)>,
    is_unknown: bool,
}

impl Rewrites {
    pub fn add(&mut self, cos: Cos<'_>, bindings: &Bindings<'_>, unit: &str) {
        for field in Field::BOTH {
            let bound = bindings.find(Some(unit), &["rewrite-rules ", field.keyword()].concat());
            let is_built_in = bound.get().flatten().is_some_and(|own| own.name == "default");
            let section = cos.place.child("rewrite-rules").child(field.keyword());
            let rule = if is_built_in { Fact::Unknown } else { cos.lookup.follow("rewrite rule", section, bound) };
            self.is_unknown |= bound.get().flatten().is_some() && rule.is_unknown();
            let (name, rule) = rule.get().flatten().unzip();
            if !self.added.insert((name, field)) {
                continue;
            }
            for class in &cos.classes.all {
                let own = rule
                    .map(|rule| rule.child("forwarding-class").child(class.name).get("loss-priority low code-point"));
                let written = own.and_then(|own| own.word());
                let value = written.and_then(|(word, at)| Some((field.point(cos.place, word)?, at)));
                let is_imported = written.is_none() && rule.is_some_and(|rule| rule.child("import").exists());
                self.is_unknown |=
                    class.is_written && class.no_loss.is(true) && (is_imported || written.is_some() && value.is_none());
                let values = self.values.entry((class.name, field)).or_default();
                if values.iter().all(|other| other.map(|(own, _)| own) != value.map(|(own, _)| own)) {
                    values.push(value);
                }
            }
        }
    }

    pub fn sets(&self, field: Field) -> bool {
        self.values.iter().any(|((_, own), values)| *own == field && values.iter().any(Option::is_some))
    }

    /// Adds them to a classifier. False if a lossless class may leave with a marking that is not known.
    pub fn apply(&self, cos: Cos<'_>, classifier: &mut Classifier) -> bool {
        let mut is_known = !self.is_unknown;
        for entry in classifier.entries.iter_mut().chain([&mut classifier.fallback]) {
            let [dscp, pcp] =
                Field::BOTH.map(|field| match self.values.get(&(entry.name.as_str(), field)).map(|own| &own[..]) {
                    Some([agreed]) => *agreed,
                    values => {
                        let keeps = |(value, _): &(u8, Origin)| {
                            entry.takes == field.matching(1 << value) || field == Field::Pcp && !entry.takes.tests_pcp()
                        };
                        let is_lossless = cos.classes.named(&entry.name).is_some_and(|class| class.no_loss.is(true));
                        is_known &= !is_lossless || values.unwrap_or_default().iter().flatten().all(keeps);
                        None
                    }
                });
            let dscp = dscp.and_then(|(value, at)| Some((Dscp::new(value.into())?, at)));
            let pcp = pcp.and_then(|(value, at)| Some((Priority::new(value.into())?, at)));
            entry.effects =
                (dscp.is_some() || pcp.is_some()).then(|| Arc::new(SideEffects { dscp, pcp, policer: None }));
        }
        is_known
    }
}
