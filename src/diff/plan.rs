//! Reviews a change after each of its steps.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::{Baseline, Reviewed, compare};
use crate::base::Order;
use crate::base::error::Result;
use crate::base::rule::{Rule, Severity};
use crate::lint::{self, Finding, Occurrence};
use crate::model::Text;
use crate::plan::{Plan, Replay, Stage, unsafe_transitions};

/// A rule at a port of a site, or else at a device with some cause.
type Fault = (Text, Rule, Severity, Option<Text>, Text);

fn fault(finding: &Finding, own: &Occurrence) -> Fault {
    let (device, place) = own.port.map_or((own.device, finding.cause), |end| (Some(end.device), end.port));
    (finding.site, finding.rule, own.severity, device, place)
}

fn faults(findings: &[Finding]) -> FxHashSet<Fault> {
    findings.iter().flat_map(|finding| finding.occurrences.iter().map(|own| fault(finding, own))).collect()
}

fn without(mut findings: Vec<Finding>, known: &FxHashSet<Fault>) -> Vec<Finding> {
    for finding in &mut findings {
        let all = std::mem::take(&mut finding.occurrences);
        finding.occurrences = all.into_iter().filter(|own| !known.contains(&fault(finding, own))).collect();
    }
    findings.retain(|finding| !finding.occurrences.is_empty());
    findings
}

fn between(before: &Replay, after: &Replay, changed: FxHashSet<Text>) -> Reviewed {
    let baseline = Baseline { sites: before.sites().to_vec(), changed, ..Baseline::default() };
    compare(Some(baseline), after.sites().to_vec(), &before.inputs().selection)
}

/// The review spans the first state to the last, and its findings are those that any step brings.
pub fn review_plan(start: &Replay, plan: &Plan) -> Result<(Reviewed, Vec<Stage>)> {
    let is_selected = |path| start.inputs().selection.includes(path);
    let (mut state, mut changed, mut standing) = (start.clone(), FxHashSet::default(), FxHashSet::default());
    let (mut findings, mut stages, mut last) = (Vec::new(), Vec::<Stage>::new(), None::<Reviewed>);
    // A drain that a later step undoes is still felt.
    let mut summaries = Vec::new();
    for (step, typed) in plan.steps.iter().zip(plan.resolve(start)?) {
        let (next, files) = (state.after(&typed)?, typed.iter().map(|(_, source)| source.path));
        changed.extend(files.clone());
        // The start shows a fault that an earlier step hid, and the state before shows one that a step brings back.
        let so_far = between(start, &next, changed.clone());
        let Some((name, at)) = step.name else { return Ok((so_far, stages)) };
        let mut new = without(so_far.findings.list.clone(), &standing);
        let previous = std::mem::replace(&mut standing, faults(&so_far.findings.list));
        if last.is_some() {
            let alone = between(&state, &next, files.collect());
            new.extend(without(alone.findings.list, &(&previous | &standing)));
            summaries.extend(alone.review.summaries);
        } else {
            summaries.clone_from(&so_far.review.summaries);
        }
        let before = last.as_ref().map_or(&so_far.review.before, |last| &last.after);
        let midway = unsafe_transitions(before, &so_far.after, at);
        if !midway.is_empty() {
            let kept = lint::findings(&so_far.after, midway, is_selected).list;
            new.extend(kept.into_iter().filter(|finding| finding.rule == Rule::UnsafeTransition));
        }
        if let Some((stage, last)) = stages.last_mut().zip(last)
            && findings.last().is_some_and(|own: &Finding| own.step == Some(stage.name))
        {
            stage.analyses = last.after;
        }
        findings.extend(new.into_iter().map(|finding| Finding { step: Some(name), ..finding }));
        stages.push(Stage::new(name, lint::verdict(&so_far.after, is_selected), &typed));
        (state, last) = (next, Some(so_far));
    }
    let mut reviewed = last.unwrap_or_else(|| between(start, start, changed));
    findings.order_by_key(|finding| Reverse(finding.severity()));
    reviewed.findings.list = findings;
    reviewed.review.summaries = summaries;
    Ok((reviewed, stages))
}
