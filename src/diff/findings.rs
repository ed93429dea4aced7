//! Tells new findings from old ones, and resolved ones from those that are merely no longer checked.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::coverage::new_port_gaps;
use super::sides::Sides;
use crate::base::Order;
use crate::base::rule::{Effect, Rule, Severity};
use crate::lint::{Analysis, Finding, Occurrence};
use crate::model::{Pfc, Text};
use crate::network::PortId;
use crate::network::flow::{Hop, Outcome};

/// A site, and a device in it or none.
type DeviceName = (Text, Option<Text>);

/// A device and its port.
type PortName = (Text, Text);

/// A site, and a rule at a device's port. Where a finding has no port, its cause stands in for one.
type Key = (Text, Rule, Option<Text>, Text);

type Index<'a> = FxHashMap<Key, Vec<(&'a Finding, &'a Occurrence)>>;

/// The later names of sites, and of the devices in them. By default every name is its own.
#[derive(Default)]
struct Names(FxHashMap<DeviceName, DeviceName>);

impl Names {
    fn new(sides: &[Sides<'_>]) -> Self {
        let mut names = FxHashMap::default();
        for sides in sides {
            let (site, Some(after)) = (&sides.before.network.site, sides.after) else { continue };
            names.entry((site.name, None)).or_insert((sides.site_name(), None));
            for (id, later) in site.device_ids().filter_map(|id| Some((id, sides.later_device(id)?))) {
                let later = (sides.site_name(), Some(after.network.device(later).name));
                names.insert((site.name, Some(site.device(id).name)), later);
            }
        }
        Self(names)
    }

    fn later(&self, site: Text, device: Option<Text>) -> DeviceName {
        self.0.get(&(site, device)).copied().unwrap_or((site, device))
    }

    fn key(&self, finding: &Finding, occurrence: &Occurrence) -> Key {
        let (site, device) = self.later(finding.site, occurrence.port.map(|end| end.device).or(occurrence.device));
        (site, finding.rule, device, occurrence.port.map_or(finding.cause, |end| end.port))
    }

    fn index<'a>(&self, findings: &'a [Finding]) -> Index<'a> {
        let mut index = Index::default();
        for finding in findings {
            for occurrence in &finding.occurrences {
                index.entry(self.key(finding, occurrence)).or_default().push((finding, occurrence));
            }
        }
        index
    }
}

/// What tells apart the faults of one rule at one port: the cause, and the subinterface.
fn identity(finding: &Finding, occurrence: &Occurrence) -> (Text, Option<Text>) {
    (finding.cause, occurrence.port.and_then(|end| end.parent).filter(|parent| parent.contains('.')))
}

fn keep(findings: &mut Vec<Finding>, is_kept: impl Fn(&Finding, &Occurrence) -> bool) {
    for finding in findings.iter_mut() {
        let occurrences = std::mem::take(&mut finding.occurrences);
        finding.occurrences = occurrences.into_iter().filter(|occurrence| is_kept(finding, occurrence)).collect();
    }
    findings.retain(|finding| !finding.occurrences.is_empty());
}

fn stopped(sides: &Sides<'_>) -> Vec<((Text, PortName), bool)> {
    let (before, Some(after)) = (sides.before, sides.after) else { return Vec::new() };
    let is_stopped = |hop: &&Hop| hop.crossing.packet.is_none() || hop.crossing.outcome.is_misclassified();
    let mut ports: FxHashSet<PortId> = before.flow.hops.iter().filter(is_stopped).filter_map(|hop| hop.to).collect();
    for id in before.flow.hops.iter().filter(|hop| !is_stopped(hop)).filter_map(|hop| hop.to) {
        ports.remove(&id);
    }
    let entry = |id: PortId| {
        let later = sides.later(id)?;
        let has_same_peer = before.network.peer(id).and_then(|peer| sides.later(peer)) == after.network.peer(later);
        has_same_peer.then(|| ((sides.site_name(), after.end(later).name()), before.network.port(id).pfc.is(Pfc::Off)))
    };
    ports.into_iter().filter_map(entry).collect()
}

/// The findings of the earlier side, under later names.
pub struct Earlier<'a> {
    index: Index<'a>,
    causes: FxHashSet<(DeviceName, Rule, Text, Severity)>,
    /// The ports, with their sites, that RoCE did not reach intact because of a finding upstream.
    masked: FxHashSet<(Text, PortName)>,
    /// The ports at which an older fault stopped all RoCE short of the later steps, and whether PFC was off there.
    stopped: FxHashMap<(Text, PortName), bool>,
}

impl<'a> Earlier<'a> {
    pub fn new(findings: &'a [Finding], sides: &[Sides<'_>]) -> Self {
        let sides = if findings.is_empty() { &[] } else { sides };
        let (names, mut masked) = (Names::new(sides), FxHashSet::default());
        for sides in sides {
            let lost = sides.before.flow.hops.iter().filter(|hop| hop.crossing.packet.is_none());
            masked.extend(
                lost.filter_map(|hop| Some((sides.site_name(), sides.after?.end(sides.later(hop.to?)?).name()))),
            );
        }
        let cause = |old: &Finding| (names.later(old.site, old.device), old.rule, old.cause, old.severity());
        Self {
            index: names.index(findings),
            causes: findings.iter().map(cause).collect(),
            masked,
            stopped: sides.iter().flat_map(stopped).collect(),
        }
    }

    /// `now` has all the later faults of the same rule at the same port.
    fn has(
        &self,
        finding: &Finding,
        occurrence: &Occurrence,
        now: &[(&Finding, &Occurrence)],
        changed: &FxHashSet<Text>,
    ) -> bool {
        let own = identity(finding, occurrence);
        let is_untouched = || occurrence.locations.iter().all(|cited| !changed.contains(&cited.origin.path));
        let is_same = |(old, at): &(&Finding, &Occurrence)| {
            let was = identity(old, at);
            let quote = |at: &Occurrence| at.locations.first().map(|culprit| culprit.origin.text);
            // A renamed policy or a renumbered subinterface gives an old fault a new identity.
            let is_renamed = || {
                now.iter().all(|(finding, occurrence)| identity(finding, occurrence) != was)
                    && at.message == occurrence.message
                    && (was.1 == own.1 || quote(at) == quote(occurrence))
            };
            at.severity >= occurrence.severity && (was == own || is_renamed() || is_untouched())
        };
        // Mending one switch lets RoCE reach more ports of the next. An old fault that now shows there is not new.
        let is_unmasked = || {
            self.causes.contains(&((finding.site, finding.device), finding.rule, finding.cause, occurrence.severity))
                && occurrence.port.is_some_and(|end| self.masked.contains(&(finding.site, end.name())))
                && occurrence.locations.first().is_some_and(|culprit| !changed.contains(&culprit.origin.path))
        };
        // Nor is one that was waiting behind the fault that the change mends.
        let was_behind = || {
            let had_no_pfc = occurrence.port.and_then(|end| self.stopped.get(&(finding.site, end.name())));
            had_no_pfc.is_some_and(|had_no_pfc| match finding.rule {
                Rule::PfcOff => *had_no_pfc,
                Rule::MarkingUnmatched | Rule::ClassNotLossless | Rule::PfcPriorityMismatch => is_untouched(),
                _ => false,
            })
        };
        self.index.get(&Names::default().key(finding, occurrence)).is_some_and(|old| old.iter().any(is_same))
            || is_unmasked()
            || was_behind()
    }
}

/// What the earlier files give under the later `rocelint.toml`, which is old too except at a port that it makes fail.
pub struct Exposed<'a> {
    pub findings: Earlier<'a>,
    pub newly_failing: FxHashMap<(Text, PortName), Severity>,
}

/// Leaves only the new findings, and counts those that are old in whole or in part.
pub fn keep_new(
    findings: &mut Vec<Finding>,
    earlier: &Earlier<'_>,
    exposed: Option<&Exposed<'_>>,
    changed: &FxHashSet<Text>,
) -> usize {
    let (all, names) = (std::mem::take(findings), Names::default());
    let now = names.index(&all);
    let as_new = |finding: &Finding, occurrence: &Occurrence| {
        let key = names.key(finding, occurrence);
        let is_in = |side: &Earlier<'_>| side.has(finding, occurrence, &now[&key], changed);
        let mut new = (!is_in(earlier)).then(|| occurrence.clone())?;
        if let Some(exposed) = exposed.filter(|exposed| is_in(&exposed.findings)) {
            let harms = finding.rule.manual().effect != Effect::None && occurrence.severity == Severity::Error;
            let port = occurrence.port.filter(|_| harms && !earlier.index.contains_key(&key))?;
            new.severity = *exposed.newly_failing.get(&(finding.site, port.name()))?;
        }
        // Code review tools show a finding only where its first line is in the change.
        if let Some(position) = new.locations.iter().position(|location| changed.contains(&location.origin.path)) {
            new.locations[..=position].rotate_right(1);
        }
        Some(new)
    };
    let mut unchanged = 0;
    for finding in &all {
        let mut occurrences: Vec<Occurrence> =
            finding.occurrences.iter().filter_map(|own| as_new(finding, own)).collect();
        occurrences.order_by_key(|own| Reverse(own.severity));
        unchanged += usize::from(occurrences.len() < finding.occurrences.len());
        findings.extend((!occurrences.is_empty()).then_some(Finding { occurrences, ..*finding }));
    }
    unchanged
}

/// The earlier findings that are gone, and whose steps pass. One that is only excused is still there.
pub fn resolved(mut earlier: Vec<Finding>, later: &[Finding], new: &[Finding], sides: &[Sides<'_>]) -> Vec<Finding> {
    if earlier.is_empty() {
        return earlier;
    }
    let (names, mut remaining) =
        (Names::new(sides), Names::default().index(later).into_keys().collect::<FxHashSet<Key>>());
    for (sides, after) in sides.iter().filter_map(|sides| Some((sides, sides.after?))) {
        remaining.extend(after.violations.iter().map(|own| {
            let device = own.port.map(|id| id.device).or(own.device).map(|id| after.network.device(id).name);
            let place = own.port.map_or(own.diagnostic.cause, |id| after.network.port(id).name);
            (sides.site_name(), own.diagnostic.rule, device, place)
        }));
    }
    keep(&mut earlier, |finding, occurrence| !remaining.contains(&names.key(finding, occurrence)));
    let mut checked: FxHashMap<Text, StillChecked> = FxHashMap::default();
    for sides in sides.iter().filter(|_| !earlier.is_empty()) {
        checked.entry(sides.before.network.site.name).or_default().add(sides, new);
    }
    keep(&mut earlier, |finding, occurrence| {
        checked.get(&finding.site).is_some_and(|checked| checked.shows_passing(finding.rule, occurrence))
    });
    earlier
}

/// The ports at either end of the hops that pass a test.
fn hop_ends(side: &Analysis, test: fn(&Hop) -> bool) -> FxHashSet<PortId> {
    side.flow.hops.iter().filter(|hop| test(hop)).flat_map(|hop| [hop.from, hop.to]).flatten().collect()
}

/// What is still checked after the change, and so can show that a finding is gone.
/// Ports and devices go by their earlier names.
#[derive(Default)]
struct StillChecked {
    devices: FxHashSet<Text>,
    /// The ports that are still there, with no new gap and no new error.
    clear: FxHashSet<PortName>,
    /// The ports that RoCE reaches intact.
    reached: FxHashSet<PortName>,
}

impl StillChecked {
    fn add(&mut self, sides: &Sides<'_>, new_findings: &[Finding]) {
        let (before, Some(after)) = (sides.before, sides.after) else { return };
        let site = &before.network.site;
        let occurrences =
            new_findings.iter().filter(|new| new.site == sides.site_name()).flat_map(|new| &new.occurrences);
        let errors = occurrences.filter(|occurrence| occurrence.severity == Severity::Error);
        let place =
            |error: &Occurrence| error.port.map_or((error.device, None), |end| (Some(end.device), Some(end.port)));
        let blocked: FxHashSet<_> = errors.map(place).collect();
        // A port that has only now become a RoCE port had no checks to lose.
        let was_checked: FxHashSet<_> =
            site.ports().filter(|(id, _)| before.flow.roles[*id].roce).filter_map(|(id, _)| sides.later(id)).collect();
        let new_gaps: FxHashSet<_> =
            new_port_gaps(sides, after).map(|(port, _)| port).filter(|port| was_checked.contains(port)).collect();
        let judged = hop_ends(after, |hop| hop.crossing.outcome > Outcome::Silenced);
        // Where RoCE is now lost on the way, what it showed further on is only out of sight.
        let [passed, passes] = [before, after].map(|side| hop_ends(side, |hop| hop.crossing.packet.is_some()));
        let lost = &hop_ends(after, |hop| hop.crossing.packet.is_none()) - &passes;
        self.devices
            .extend(site.device_ids().filter(|id| sides.later_device(*id).is_some()).map(|id| site.device(id).name));
        for (id, later) in site.ports().filter_map(|(id, _)| Some((id, sides.later(id)?))) {
            let (end, device) = (before.end(id), after.network.device(later.device).name);
            let is_blocked = [Some(end.port), None].into_iter().any(|port| blocked.contains(&(Some(device), port)));
            let has_dropped_out = before.flow.roles[id].roce && !after.flow.roles[later].roce;
            let is_out_of_sight = passed.contains(&id) && lost.contains(&later);
            if !is_blocked && !has_dropped_out && !is_out_of_sight && !new_gaps.contains(&later) {
                self.clear.insert(end.name());
            }
            if judged.contains(&later) {
                self.reached.insert(end.name());
            }
        }
    }

    fn shows_passing(&self, rule: Rule, occurrence: &Occurrence) -> bool {
        occurrence.device.is_none_or(|name| self.devices.contains(&name))
            && [occurrence.port, occurrence.peer].into_iter().flatten().all(|end| self.clear.contains(&end.name()))
            && (!rule.manual().needs_traffic || occurrence.port.is_none_or(|end| self.reached.contains(&end.name())))
    }
}
