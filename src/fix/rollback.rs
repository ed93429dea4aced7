//! The steps that take a plan back, and what replay shows them to leave.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::harm::{Symptom, symptoms};
use super::order::Stage;
use super::undo::undo;
use super::{State, Step, commands};
use crate::base::error::Result;
use crate::base::grouped;
use crate::base::rule::Rule;
use crate::load::{behave_alike, have_same_effect};
use crate::model::{Device, Impact, Text};
use crate::plan::Target;

/// One way in which a device is not as it was.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Difference {
    /// A command of the plan that nothing takes back.
    NoUndo(String),
    /// `None` for what is no port's setting.
    Setting(Option<Text>),
    /// A setting that is known only before the plan, or only after the rollback.
    Unconfirmed(Text),
    /// It is gone, or new.
    Finding(Rule),
}

#[derive(Default)]
pub struct Rollback {
    /// Each with the number of the step that it takes back. None is empty.
    pub steps: Vec<(usize, Step)>,
    pub impacts: BTreeMap<Target, Impact>,
    pub differences: Vec<(Difference, Text)>,
}

impl Rollback {
    /// Nothing is known to differ afterwards.
    pub fn is_complete(&self) -> bool {
        self.differences.iter().all(|(own, _)| matches!(own, Difference::Unconfirmed(_)))
    }

    pub fn new(start: &State, stages: &[Stage]) -> Result<Self> {
        let (mut rollback, Some(last)) = (Self::default(), stages.last()) else { return Ok(Self::default()) };
        let mut replay = last.after.replay.clone();
        for (position, Stage { step, .. }) in stages.iter().enumerate().rev() {
            for ((target, platform), own) in grouped(step.mends.iter().map(|own| ((own.target, own.platform), own))) {
                let undoing = undo(platform, own.iter().flat_map(|mend| &mend.fixes));
                rollback.impacts.insert(target, super::impact(platform, &undoing.fixes));
                rollback
                    .differences
                    .extend(undoing.lacking.into_iter().map(|own| (Difference::NoUndo(own), target.device)));
            }
            let back = Step::worded(&format!("undo{}", position + 1), step.mends.clone(), |platform, fixes| {
                commands(platform, &undo(platform, fixes).fixes)
            });
            if !back.scripts.is_empty() {
                replay = back.after(&replay)?;
                rollback.steps.push((position + 1, back));
            }
        }
        let restored = State::new(replay);
        for (before, after) in start.replay.sites().iter().zip(restored.replay.sites()) {
            let devices = before.devices.par_iter().zip(&after.devices).filter(|(_, now)| !now.typed_lines.is_empty());
            rollback
                .differences
                .par_extend(devices.flat_map_iter(|(was, now)| {
                    altered(was, now).into_iter().map(|difference| (difference, now.name))
                }));
        }
        let [was, now] = [start, &restored].map(|state| {
            state.findings.list.iter().flat_map(symptoms).map(|(own, at)| (own, at.severity)).collect::<Vec<_>>()
        });
        for (one, other) in [(&was, &now), (&now, &was)] {
            let other: FxHashSet<_> = other.iter().map(|(own, severity)| (own, severity)).collect();
            let only = one.iter().filter(|(own, severity)| !other.contains(&(own, severity)));
            let difference = |own: &Symptom| (Difference::Finding(own.rule), own.device.unwrap_or_default());
            rollback.differences.extend(only.map(|(own, _)| difference(own)));
        }
        let mut seen = FxHashSet::default();
        rollback.differences.retain(|own| seen.insert(own.clone()));
        Ok(rollback)
    }
}

/// The settings that are in effect on one and not on the other.
fn altered(was: &Device, now: &Device) -> Vec<Difference> {
    if have_same_effect(was, now) {
        return Vec::new();
    }
    let mut found = Vec::new();
    for (was, now) in was.ports.iter().zip(&now.ports) {
        let [was, now] = [was, now].map(|port| {
            port.settings().into_iter().map(|(name, value)| (name, value.get())).collect::<BTreeMap<_, _>>()
        });
        let differs = |name: &Text| match [&was, &now].map(|side| side.get(name).and_then(Option::as_ref)) {
            [was, now] if was == now => None,
            [Some(_), Some(_)] => Some(Difference::Setting(Some(*name))),
            _ => Some(Difference::Unconfirmed(*name)),
        };
        found.extend(was.keys().chain(now.keys()).filter_map(differs));
    }
    if found.is_empty() && !behave_alike(was, now) { vec![Difference::Setting(None)] } else { found }
}
