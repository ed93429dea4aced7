//! Groups violations into findings, under the site's `[rules]` and `[[ignore]]`.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::rules::unused_config;
use super::{Analysis, End, Finding, Occurrence, Repair, Violation};
use crate::base::Order;
use crate::base::rule::{Rule, Severity};
use crate::config::{Config, Ignore};
use crate::model::{Location, Origin, Text, natural_order};

pub struct Findings {
    /// The most severe first.
    pub list: Vec<Finding>,
    /// How many more `rocelint.toml` ignores or turns off.
    pub excused: usize,
}

/// The findings that cite a selected file. `extra` ones come from outside the rules, and can be excused like any other.
pub fn findings(analyses: &[Analysis], mut extra: Vec<Finding>, is_selected: impl Fn(Text) -> bool) -> Findings {
    let mut list = Vec::new();
    let mut used_ignores: FxHashSet<Origin> = FxHashSet::default();
    let mut excused = 0;
    for (position, analysis) in analyses.iter().enumerate() {
        let site = &analysis.network.site;
        let own_extra = extra.extract_if(.., |finding| finding.site == site.name);
        for finding in group(analysis, position).into_iter().chain(own_extra) {
            let kept = apply(&site.config, finding, &mut used_ignores);
            excused += usize::from(kept.is_none());
            list.extend(kept);
        }
    }
    list.extend(extra);
    // Sites that were split off share their parent's config, and an entry need match in only one of them.
    for sites in analyses.chunk_by(|left, right| Arc::ptr_eq(&left.network.site.config, &right.network.site.config)) {
        for finding in unused_config::findings(sites, &used_ignores) {
            list.extend(apply(&sites[0].network.site.config, finding, &mut used_ignores));
        }
    }
    list.retain(|finding| {
        finding.occurrences.iter().flat_map(|own| &own.locations).any(|location| is_selected(location.origin.path))
    });
    list.order_by(|left, right| {
        let rank = |finding: &Finding| (std::cmp::Reverse(finding.severity()), finding.site, finding.rule);
        rank(left)
            .cmp(&rank(right))
            .then_with(|| natural_order(&left.device.unwrap_or_default(), &right.device.unwrap_or_default()))
    });
    Findings { list, excused }
}

/// What `[[ignore]]` and `[rules]` leave of a finding.
fn apply(config: &Config, mut finding: Finding, used_ignores: &mut FxHashSet<Origin>) -> Option<Finding> {
    finding.occurrences.retain(|occurrence| {
        let mut is_kept = true;
        for ignore in excusing(config, occurrence).filter(|ignore| ignore.rule == finding.rule) {
            used_ignores.insert(ignore.at);
            is_kept = false;
        }
        is_kept
    });
    if let Some(level) = config.rules.get(&finding.rule) {
        let severity: Severity = (*level)?;
        for occurrence in &mut finding.occurrences {
            occurrence.severity = severity;
        }
    }
    finding.occurrences.order_by_key(|occurrence| std::cmp::Reverse(occurrence.severity));
    Some(finding).filter(|finding| !finding.occurrences.is_empty())
}

/// An entry that names either end of a link excuses it.
fn excusing<'c>(config: &'c Config, occurrence: &Occurrence) -> impl Iterator<Item = &'c Ignore> + use<'c> {
    let at_end = |end: End| {
        let names = [end.port, end.parent.unwrap_or(end.port), end.alias.unwrap_or(end.port)];
        config.ignores.of(Some(end.device.as_str())).filter(move |(_, ignore)| ignore.filter.admits_port(&names))
    };
    let whole = config.ignores.of(occurrence.device.map(Text::as_str)).filter(|(_, own)| own.filter.port.is_none());
    whole.chain([occurrence.port, occurrence.peer].into_iter().flatten().flat_map(at_end)).map(|(_, ignore)| ignore)
}

fn group(analysis: &Analysis, site_position: usize) -> Vec<Finding> {
    let site = &analysis.network.site;
    let mut positions: FxHashMap<(Rule, Option<Text>, Text), usize> = FxHashMap::default();
    let mut seen = FxHashSet::default();
    let mut first_interfaces = FxHashMap::default();
    let mut line_causes = FxHashMap::default();
    let mut findings: Vec<Finding> = Vec::new();
    for violation in &analysis.violations {
        let diagnostic = &violation.diagnostic;
        let culprit = diagnostic.locations.first().map(|location| location.origin).unwrap_or_default();
        // A line that is in none of the device's files, such as a job's, is one cause for all hosts.
        let owner = violation.device.filter(|_| !violation.is_tied).map(|id| site.device(id));
        let is_shared = owner.is_some_and(|device| device.profile_files.contains(&culprit.path));
        let owner = owner.filter(|device| device.is_switch() || device.files.contains(&culprit.path));
        let (rule, mut device, mut cause) = (diagnostic.rule, owner.map(|device| device.name), diagnostic.cause);
        // So is a line of a profile, however many of its commands use the value.
        if is_shared {
            device = Some(site.relative(culprit.path));
            cause = *line_causes.entry((rule, culprit.path, culprit.line)).or_insert(cause);
        }
        let position = *positions.entry((rule, device, cause)).or_insert(findings.len());
        if position == findings.len() {
            findings.push(Finding { site: site.name, rule, device, cause, step: None, occurrences: Vec::new() });
        }
        // A line that all of a port's interfaces share is reported for the first of them.
        if *first_interfaces.entry((position, violation.port, culprit.line)).or_insert(violation.interface)
            < violation.interface
        {
            continue;
        }
        let others = diagnostic.locations.last().map(|location| (location.origin.path, location.origin.line));
        let others = (others, culprit.used_at());
        if seen.insert((position, violation.port, violation.peer, violation.severity, culprit.line, others)) {
            findings[position].occurrences.push(occurrence(analysis, site_position, violation));
        }
    }
    findings
}

/// A line that sets a variable is followed by the line that uses it.
fn with_use(location: &Location) -> impl Iterator<Item = Location> {
    [*location].into_iter().chain(location.origin.used_at().map(|at| at.says("uses that value")))
}

fn occurrence(analysis: &Analysis, site: usize, violation: &Violation) -> Occurrence {
    let Violation { diagnostic, severity, device, port, peer, interface, .. } = violation;
    Occurrence {
        severity: *severity,
        message: diagnostic.message,
        device: device.map(|id| analysis.network.device(id).name),
        port: port.map(|id| analysis.end_through(id, *interface)),
        peer: peer.map(|id| analysis.end_through(id, *interface)),
        locations: diagnostic.locations.iter().flat_map(with_use).collect(),
        repair: device.zip(diagnostic.remedy.clone()).map(|(device, remedy)| Repair {
            site,
            device,
            port: *port,
            interface: *interface,
            remedy,
        }),
    }
}
