//! `rocelint diff`: what a change breaks, fixes and alters.

mod before;
mod coverage;
mod effect;
mod exposure;
mod filters;
mod findings;
mod lines;
mod moves;
mod plan;
mod profiles;
mod reach;
mod settings;
mod sides;
mod steps;
mod summary;

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

pub use before::{Before, EarlierFiles};
pub use coverage::advice as drain_advice;
pub use effect::Change;
pub use exposure::{Affected, Harm};
pub use lines::{DeviceLines, edited as edited_lines};
pub use plan::review_plan;
pub use summary::{Cause, Status, Summary};

use self::findings::{Earlier, Exposed};
use self::moves::Moves;
use self::sides::Sides;
use crate::base::Order;
use crate::base::rule::{Effect, Rule, Severity};
use crate::lint::{self, Analysis, Finding, Findings};
use crate::load::Selection;
use crate::model::Text;
use crate::network::flow::{Carried, Flow};
use crate::network::{Network, Site};

/// What a report has beyond its findings, which are then only the new ones.
#[derive(Default)]
pub struct Review {
    pub resolved: Vec<Finding>,
    /// How many findings were there before and still are.
    pub unchanged: usize,
    pub changes: Vec<Change>,
    /// A site may have several, and a plan has those of all its steps.
    pub summaries: Vec<Summary>,
    /// Lines added to or removed from a `rocelint.toml`.
    pub config_changes: Vec<ConfigChange>,
    /// What became of the lines that were typed or edited.
    pub lines: Vec<DeviceLines>,
    /// The submodules that differ and could not be read.
    pub not_compared: Vec<Text>,
    /// No config, capture or setting differs.
    pub is_idle: bool,
    /// The sites before the change, in which the resolved findings were made.
    pub before: Vec<Analysis>,
}

#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct ConfigChange {
    pub path: Text,
    pub added: bool,
    pub line: Text,
}

pub struct Reviewed {
    /// Only the new ones.
    pub findings: Findings,
    pub review: Review,
    pub after: Vec<Analysis>,
    pub selection: Selection,
}

/// The earlier side of a change.
#[derive(Clone, Default)]
pub struct Baseline {
    /// Under the earlier `rocelint.toml`.
    pub sites: Vec<Site>,
    /// The same files under the later one, if it differs.
    pub under_later_config: Option<Vec<Site>>,
    /// The later files without what the change concedes in it, if it concedes anything.
    pub unconceded: Option<Vec<Site>>,
    /// The paths that differ.
    pub changed: FxHashSet<Text>,
    pub moves: Moves,
}

/// `before` is `None` where nothing differs.
pub fn compare(before: Option<Baseline>, after: Vec<Site>, selection: &Selection) -> Reviewed {
    let Some(mut before) = before else {
        let after: Vec<Analysis> = after.into_iter().map(Analysis::new).collect();
        let mut findings = lint::findings(&after, Vec::new(), |path| selection.includes(path));
        let review = Review { unchanged: std::mem::take(&mut findings.list).len(), is_idle: true, ..Review::default() };
        return Reviewed { findings, review, after, selection: selection.clone() };
    };
    let Some(unconceded) = before.unconceded.take() else { return review(before, after, selection) };
    // An edit that makes rocelint look away must not hide what the same change does to the devices.
    let harms = |reviewed: &Reviewed| {
        let mut errors = reviewed.findings.list.iter().filter(|new| new.severity() == Severity::Error);
        errors.any(|new| new.rule.manual().effect != Effect::None)
    };
    let plain = review(before.clone(), after, selection);
    if harms(&plain) {
        return plain;
    }
    let strict = review(before, unconceded, selection);
    let retires_roce = strict.findings.list.iter().any(|new| new.rule == Rule::RoceDisabled);
    if harms(&strict) && !retires_roce { strict } else { plain }
}

fn follow(sites: Vec<Site>) -> Vec<(Network, Flow)> {
    let follow = |site: Site| {
        let network = Network::new(site);
        let flow = Flow::new(&network, &[]);
        (network, flow)
    };
    sites.into_iter().map(follow).collect()
}

fn judge(sites: Vec<(Network, Flow)>) -> Vec<Analysis> {
    sites.into_iter().map(|(network, flow)| Analysis::of_flow(network, flow)).collect()
}

fn sites(followed: &[(Network, Flow)]) -> Vec<&Site> {
    followed.iter().map(|(network, _)| &network.site).collect()
}

fn review(
    Baseline { sites: before, under_later_config, changed, moves, .. }: Baseline,
    after: Vec<Site>,
    selection: &Selection,
) -> Reviewed {
    let (before, mut after) = rayon::join(|| follow(before), || follow(after));
    let pairings = sides::pair(&sites(&before), &sites(&after), &moves);
    let exposing =
        under_later_config.map(follow).map(|own| (sides::pair(&sites(&own), &sites(&after), &moves), judge(own)));

    let mut has_weakened = false;
    for (position, (network, flow)) in after.iter_mut().enumerate() {
        let mut carried: Vec<Carried> = Vec::new();
        for pairing in pairings.iter().filter(|pairing| pairing.later == Some(position)) {
            let (earlier, earlier_flow) = &before[pairing.earlier];
            carried.extend(steps::carried(pairing, earlier, earlier_flow, network, &changed));
        }
        if !carried.is_empty() {
            carried.order_by_key(|own| own.port);
            (*flow, has_weakened) = (Flow::new(network, &carried), true);
        }
    }
    let (before, mut after) = rayon::join(|| judge(before), || judge(after));
    let compare = |sides: &Sides<'_>| {
        let broken = [steps::broken(sides, &changed), filters::newly_dropped(sides)].concat();
        (broken, reach::losses(sides, &changed), profiles::losing_marking(sides, &changed))
    };
    let broken: Vec<_> = Sides::all(&pairings, &before, &after).iter().map(compare).collect();
    for (later, (steps, losses, unmarked)) in
        pairings.iter().zip(broken).filter_map(|(pairing, own)| Some((pairing.later?, own)))
    {
        profiles::refuse_unmarked(&mut after[later].violations, &unmarked);
        after[later].violations.extend(steps);
        losses.add_to(&mut after[later]);
    }

    let sides = Sides::all(&pairings, &before, &after);
    let all_findings = |analyses: &[Analysis]| lint::findings(analyses, Vec::new(), |_| true).list;
    let (mut later, (mut earlier, changes)): (_, (_, Vec<Change>)) = rayon::join(
        || lint::findings(&after, sides.iter().flat_map(coverage::lost).collect(), |path| selection.includes(path)),
        || {
            (
                all_findings(&before),
                sides.iter().flat_map(|sides| effect::changes(sides, &changed, selection)).collect(),
            )
        },
    );
    let exposed_findings = exposing.as_ref().map(|(_, analyses)| all_findings(analyses)).unwrap_or_default();
    let exposed = exposing.as_ref().map(|(pairings, analyses)| Exposed {
        findings: Earlier::new(&exposed_findings, &Sides::all(pairings, analyses, &after)),
        newly_failing: settings::newly_failing(&sides, has_weakened),
    });
    let remaining = if earlier.is_empty() { Vec::new() } else { later.list.clone() };
    let unchanged = findings::keep_new(&mut later.list, &Earlier::new(&earlier, &sides), exposed.as_ref(), &changed);
    earlier.retain(|old| old.locations().iter().any(|cited| selection.includes(cited.origin.path)));
    let resolved = findings::resolved(earlier, &remaining, &later.list, &sides);
    settings::excuse_going_lossy(&mut later.list, &sides);
    later.list.order_by_key(|new| Reverse(new.severity()));
    let summaries = summary::of_sites(&sides, &after, &changes, &changed, selection);
    let review =
        Review { resolved, unchanged, changes, summaries, lines: lines::typed(&after), before, ..Review::default() };
    Reviewed { findings: later, review, after, selection: selection.clone() }
}
