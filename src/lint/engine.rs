//! Shows every rule each source, port, device, hop and fabric of a site.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::agreement::Sizes;
use super::blame::Blame;
use super::context::{Context, HopView, PortView, Source};
use super::gaps::{self, Gap, Unshown};
use super::rules::{AllRules, roce_filtered};
use super::violation::{Violation, Violations};
use super::{follow_on, platforms, silence};
use crate::base::rule::{Explanation, Rule, Severity};
use crate::model::{Origin, Text};
use crate::network::flow::{Fabric, Flow, Hop, Outcome, Reach};
use crate::network::{DeviceId, InterfaceId, Network, PortId};

/// Fewer sources or hops than this are not worth another thread.
const BATCH: usize = 256;

/// One fault at one port is shown by every stream that crosses it. Past this many, one counts only for a new line.
const MOST_WITNESSES: usize = 16;

/// A rule's code. It implements the hooks that it needs, which run in this order and on any thread.
pub trait Check {
    /// Each stream, as it leaves a NIC or the edge port of a host that is not among the inputs.
    fn source(_: &Context<'_>, _: &Source<'_>, _: &mut Violations) {}

    fn device(_: &Context<'_>, _: DeviceId, _: &mut Violations) {}

    /// Each port of a switch or host, whether or not it is meant for RoCE.
    fn port(_: &Context<'_>, _: PortView<'_>, _: &mut Violations) {}

    /// Each hop that is not proven lossless. What only follows from an earlier failure is dropped afterwards.
    fn failed_hop(_: &Context<'_>, _: &HopView<'_>, _: &mut Vec<Blame>) {}

    /// Each hop, on each interface of its link. A large fabric has 100,000s, so test the cheapest condition first.
    /// A hop like the one before is skipped if that had no finding: `flow/kind.rs` must compare what the hook tests.
    fn hop(_: &Context<'_>, _: &HopView<'_>, _: &mut Violations) {}

    fn fabric(_: &Context<'_>, _: &Fabric, _: &mut Violations) {}

    /// Once, with what the other hooks of all rules found.
    fn site(_: &Context<'_>, _: &[Violation], _: &mut Violations) {}
}

/// The order of the results follows the network's, whatever the threads do.
pub fn run(network: &Network, flow: &Flow) -> (Vec<Violation>, Vec<Gap>, Sizes) {
    let context = &Context::new(network, flow);
    let sources = flow.emissions.par_iter().with_min_len(BATCH);
    let mut found = pass(sources, |emission, found| AllRules::source(context, &context.source(emission), found));
    found.extend(pass(network.site.par_device_ids(), |device, found| {
        AllRules::device(context, device, found);
        for (id, _) in network.site.ports_of(device) {
            AllRules::port(context, context.port(id), found);
        }
    }));

    let hops = hop_pass(context, &silence::unplanned_markings(&found));
    found.extend(follow_on::first_causes(context, &found, hops.blames));
    found.extend(hops.violations.list);
    found.extend(pass(flow.fabrics.par_iter(), |fabric, found| AllRules::fabric(context, fabric, found)));
    silence::drop_explained(
        context,
        &mut found,
        &[Explanation::NoLosslessClass, Explanation::Link, Explanation::UnplannedMarking],
    );

    let site_wide = || {
        let mut more = Violations::default();
        AllRules::site(context, &found, &mut more);
        let undecided = roce_filtered::check(context, &mut more);
        (more, undecided)
    };
    let ((more, undecided), mut gaps) = rayon::join(site_wide, || gaps::find(context, &hops.unshown));
    gaps.extend(undecided);
    found.extend(more);
    silence::drop_explained(context, &mut found, &[Explanation::DormantProfile]);
    found.extend(platforms::violations(context));
    silence::drop_explained_lines(&mut found);
    (found, gaps, hops.sizes)
}

fn pass<T>(items: impl ParallelIterator<Item = T>, visit: impl Fn(T, &mut Violations) + Sync) -> Vec<Violation> {
    let batches = items.fold(Violations::default, |mut found, item| {
        visit(item, &mut found);
        found
    });
    batches.collect::<Vec<_>>().into_iter().flatten().collect()
}

/// A fault and its place, and whether an unplanned marking explains it.
type Fault = (Rule, Severity, Text, [Option<PortId>; 2], Option<DeviceId>, InterfaceId, Option<Origin>, bool);

/// What hops show, with a limited number of violations for each fault.
#[derive(Default)]
struct Witnessed {
    list: Vec<Violation>,
    counts: FxHashMap<Fault, usize>,
    /// A file is reported on only if a finding cites it, so no line may be lost to the limit.
    cited: FxHashSet<(Rule, Severity, bool, Origin)>,
}

impl Witnessed {
    fn add(&mut self, context: &Context<'_>, violation: Violation, unplanned: &FxHashSet<Origin>) {
        let Violation { ref diagnostic, severity, device, port, peer, interface, .. } = violation;
        let culprit = diagnostic.locations.first().map(|location| location.origin);
        let is_explained = silence::has_marking_of(context, &violation, unplanned);
        let fault =
            (diagnostic.rule, severity, diagnostic.cause, [port, peer], device, interface, culprit, is_explained);
        let count = self.counts.entry(fault).or_default();
        *count += 1;
        let mut is_kept = *count <= MOST_WITNESSES;
        for location in diagnostic.locations.iter() {
            is_kept |= self.cited.insert((diagnostic.rule, severity, is_explained, location.origin));
        }
        self.list.extend(is_kept.then_some(violation));
    }
}

#[derive(Default)]
struct HopResults<'a> {
    blames: Vec<(&'a Hop, Blame)>,
    violations: Witnessed,
    unshown: Vec<(PortId, Unshown)>,
    sizes: Sizes,
}

/// Whether the `hop` hooks find nothing on a hop if they found nothing on another. For tunnels and for headroom they
/// look beyond the two ports.
fn is_judged_alike(context: &Context<'_>, hop: &HopView<'_>, other: &HopView<'_>) -> bool {
    hop.is_like(other, context.flow.layout())
        && hop.size == other.size
        && !hop.stream.tunnelled
        && hop.receiving.is_none_or(|port| context.headroom_to_check(&port).is_none())
}

/// Fetching a hop's two ports from memory costs more than checking them, so each hop is visited once for all rules.
fn hop_pass<'a>(context: &Context<'a>, unplanned: &FxHashSet<Origin>) -> HopResults<'a> {
    let visit = |hops: &'a [Hop]| {
        let (mut results, mut blames, mut found) = (HopResults::default(), Vec::new(), Violations::default());
        let mut last_sound: Option<HopView<'_>> = None;
        for hop in hops {
            let view = context.hop(hop);
            if hop.crossing.outcome != Outcome::Lossless || hop.reach == Reach::Plain {
                AllRules::failed_hop(context, &view, &mut blames);
                results.blames.extend(blames.drain(..).map(|blame| (hop, blame)));
            }
            (found.sender, found.interface) = (Some(hop.sender), hop.interface);
            let is_repeat = last_sound.as_ref().is_some_and(|last| is_judged_alike(context, &view, last));
            if !is_repeat || cfg!(debug_assertions) {
                AllRules::hop(context, &view, &mut found);
            }
            let is_sound = found.is_empty();
            debug_assert!(is_sound || !is_repeat, "a rule tests something in which ports of one kind differ");
            for violation in found.take() {
                results.violations.add(context, violation, unplanned);
            }
            gaps::on_hop(context, &view, &mut results.unshown);
            results.sizes.add_hop(&view);
            last_sound = is_sound.then_some(view);
        }
        results
    };
    let hops = &context.flow.hops;
    let batches: Vec<_> =
        hops.par_chunks(BATCH.max(hops.len() / (4 * rayon::current_num_threads()))).map(visit).collect();
    let mut all = HopResults::default();
    for batch in batches {
        all.blames.extend(batch.blames);
        for violation in batch.violations.list {
            all.violations.add(context, violation, unplanned);
        }
        all.unshown.extend(batch.unshown);
        all.sizes.widen(batch.sizes.extremes);
    }
    all
}
