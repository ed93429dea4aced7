//! One cause, one finding: drops the violations that others explain, by `explains` and `explained-by` in `rules/`.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::context::Context;
use super::violation::{Violation, ports_in_error};
use crate::base::rule::{Effect, Explanation, Rule, Severity};
use crate::model::{Location, Origin, PrioritySet, Quote, Text};
use crate::network::PortId;

fn is_explained_by(violation: &Violation, explanation: Explanation) -> bool {
    violation.diagnostic.rule.manual().explained_by.contains(&explanation)
}

fn is_error(violation: &&Violation) -> bool {
    violation.severity == Severity::Error
}

/// Applies each explanation in turn, so that what one drops explains nothing in the next.
pub fn drop_explained(context: &Context<'_>, found: &mut Vec<Violation>, explanations: &[Explanation]) {
    for &explanation in explanations {
        let is_open = |violation: &Violation| is_explained_by(violation, explanation);
        if !found.iter().any(is_open) {
            continue;
        }
        if explanation == Explanation::UnplannedMarking {
            let lines = unplanned_markings(found);
            found.retain(|violation| !has_marking_of(context, violation, &lines));
            continue;
        }
        let mut ports = explained_ports(context, found, explanation);
        found.retain(|violation| {
            let Some(port) = violation.port.filter(|_| is_open(violation)) else { return true };
            match (explanation, violation.sender) {
                // The first hop to show it also explains the port's other hops.
                (Explanation::Link, Some(_)) => ports.insert(port),
                // A gateway's MTU is not the profile's to set.
                (Explanation::DormantProfile, None) => true,
                _ => !ports.contains(&port),
            }
        });
    }
}

/// The lines that give a marking which `[intent]` does not.
pub fn unplanned_markings(found: &[Violation]) -> FxHashSet<Origin> {
    let causes = found.iter().filter(|cause| cause.explains(Explanation::UnplannedMarking));
    causes.filter_map(|cause| Some(cause.diagnostic.locations.first()?.origin)).collect()
}

/// Whether one of those lines explains a violation.
pub fn has_marking_of(context: &Context<'_>, violation: &Violation, unplanned: &FxHashSet<Origin>) -> bool {
    let marked_at = violation.sender.and_then(|sender| context.flow.sender(sender).marked_at);
    is_explained_by(violation, Explanation::UnplannedMarking) && marked_at.is_some_and(|at| unplanned.contains(&at))
}

fn explained_ports(context: &Context<'_>, found: &[Violation], explanation: Explanation) -> FxHashSet<PortId> {
    let errors = found.iter().filter(is_error);
    match explanation {
        Explanation::NoLosslessClass => errors
            .filter(|error| error.explains(explanation))
            .filter_map(|error| error.port)
            .filter(|id| context.port(*id).paused_priorities().is(PrioritySet::EMPTY))
            .collect(),
        Explanation::Link => errors
            .filter(|error| error.explains(Explanation::Port) && !is_explained_by(error, explanation))
            .flat_map(|error| [error.port, error.peer])
            .flatten()
            .collect(),
        Explanation::DormantProfile => {
            let is_dormant = |id: &PortId| {
                let port = context.port(*id);
                port.dormant_profile.is_some() && port.interface.mtu.origin().is_some_and(|at| !at.is_written())
            };
            ports_in_error(found).into_iter().filter(is_dormant).collect()
        }
        _ => FxHashSet::default(),
    }
}

/// With its text, as one line of minified JSON holds many settings.
type Line = (Text, u32, Quote);

fn line(location: &Location) -> Option<Line> {
    let at = location.origin;
    // A variable is one setting, whichever command uses it.
    at.is_written().then(|| (at.path, at.line, if at.used_at().is_some() { Quote::default() } else { at.text }))
}

/// Leaves one error on each line, and drops the warnings and notes that it explains.
pub fn drop_explained_lines(found: &mut Vec<Violation>) {
    let mut errors: FxHashMap<Line, Rule> = FxHashMap::default();
    let mut troubles: FxHashMap<PortId, BTreeSet<(Severity, Rule)>> = FxHashMap::default();
    for violation in found.iter().filter(|found| found.severity > Severity::Note && found.explains(Explanation::Line)) {
        if let Some(port) = violation.port {
            troubles.entry(port).or_default().insert((violation.severity, violation.diagnostic.rule));
        }
        if let Some(line) = violation.diagnostic.locations.first().and_then(line).filter(|_| is_error(&violation)) {
            // An error that harms traffic says more than one that does not. After that, the earliest step wins.
            let rank = |rule: &Rule| (rule.manual().effect == Effect::None, *rule);
            let first = errors.entry(line).or_insert(violation.diagnostic.rule);
            *first = std::cmp::min_by_key(violation.diagnostic.rule, *first, rank);
        }
    }
    found.retain(|violation| {
        let (rule, locations) = (violation.diagnostic.rule, &violation.diagnostic.locations);
        let has_other_error =
            |at: &Location| line(at).and_then(|at| errors.get(&at)).is_some_and(|first| *first != rule);
        !rule.manual().explained_by.iter().any(|explanation| match explanation {
            Explanation::Line => locations.first().is_some_and(has_other_error),
            Explanation::CitedLine => locations.iter().any(has_other_error),
            Explanation::Port => {
                // A warning that both ends have does not say why they differ.
                let [own, other] = [violation.port, violation.peer].map(|id| troubles.get(&id?));
                own != other || own.into_iter().flatten().any(|(severity, _)| *severity == Severity::Error)
            }
            _ => false,
        })
    });
}
