//! What an edit to `rocelint.toml` does to a review.

use rustc_hash::{FxHashMap, FxHashSet};

use super::effect::{Fate, fates};
use super::profiles;
use super::sides::Sides;
use crate::base::rule::{Rule, Severity};
use crate::config::{Config, DeviceEntry, Intent, RoceMode};
use crate::lint::Finding;
use crate::load::Inputs;
use crate::model::{Fact, Text};
use crate::network::Site;

/// The rules whose faults a fabric without flow control does not mind.
const ABOUT_FLOW_CONTROL: [Rule; 11] = [
    Rule::MarkingNotLossless,
    Rule::PolicyUnattached,
    Rule::ClassifierMissing,
    Rule::TrustMismatch,
    Rule::MarkingUnmatched,
    Rule::ClassNotLossless,
    Rule::PauseConflict,
    Rule::AdapterQosOff,
    Rule::PfcOff,
    Rule::PfcAuto,
    Rule::PfcPriorityMismatch,
];

/// The later config, less what the edit concedes: a value taken out of `[intent]`, RoCE declared off, a config
/// declared incomplete, or a profile unbound. `None` if it concedes nothing.
fn unconceded(old: &Config, new: &Config, before: &[Site]) -> Option<Config> {
    let (was, now) = (old.intent, new.intent);
    let marked = if now.marking().is_some() { now } else { was };
    let mode = if now.mode.is(RoceMode::Off) { was.mode } else { now.mode };
    let intent = Intent { mode, dscp: marked.dscp, pcp: marked.pcp, rdma_mtu: now.rdma_mtu.or(was.rdma_mtu), ..now };
    let terms = |own: &DeviceEntry| {
        let names: Vec<Text> = own.ports.iter().chain([&own.device]).map(|name| name.text).collect();
        (names, own.complete, own.mode.get())
    };
    let old_terms: FxHashSet<_> = old.devices.iter().map(terms).collect();
    let is_new_concession = |entry: &DeviceEntry| {
        (entry.mode.is(RoceMode::Off) || entry.complete == Some(false))
            && !old_terms.contains(&terms(entry))
            && before.iter().flat_map(|site| &site.devices).any(|device| entry.device.matches_device(&device.name))
    };
    let kept: Vec<&DeviceEntry> = new.devices.iter().filter(|entry| !is_new_concession(entry)).collect();
    let values = |own: &Intent| (own.mode.get(), own.marking(), own.rdma_mtu.get());
    let unbound = profiles::unbound(old, new);
    (values(&intent) != values(&now) || kept.len() < new.devices.len() || !unbound.is_empty()).then(|| {
        let mut config = new.clone();
        config.profiles.splice(..0, unbound);
        (config.intent, config.devices) = (intent, old.devices.iter().chain(kept).cloned().collect::<Vec<_>>().into());
        config
    })
}

/// The later inputs without the concessions that the change makes in any `rocelint.toml`, if it makes one.
pub fn without_concessions(earlier: &Inputs, later: &Inputs, before: &[Site]) -> Option<Inputs> {
    let (mut inputs, mut concedes) = (later.clone(), false);
    for folder in later.configs.keys().chain(earlier.configs.keys().filter(|own| !later.configs.contains_key(*own))) {
        let [old, new] = [earlier, later].map(|side| side.config(folder));
        let Some(mut config) = unconceded(old, new, before) else { continue };
        config.folder.clone_from(folder);
        inputs.configs.insert(folder.clone(), config.into());
        concedes = true;
    }
    if let Some(config) = unconceded(&earlier.root_config, &later.root_config, before) {
        (inputs.root_config, concedes) = (config.into(), true);
    }
    concedes.then_some(inputs)
}

fn is_altered(old: &Intent, new: &Intent) -> bool {
    fn differs<T: Copy + PartialEq>(old: Fact<T>, new: Fact<T>) -> bool {
        old.get().zip(new.get()).is_some_and(|(old, new)| old != new)
    }
    differs(old.dscp, new.dscp)
        || differs(old.pcp, new.pcp)
        || differs(old.priority, new.priority)
        || differs(old.rdma_mtu, new.rdma_mtu)
}

/// The ports, by later site, device and name, that worked under the earlier settings and fail under the later.
/// It only warns where the edit merely states what was assumed, and no port has changed.
pub fn newly_failing(sides: &[Sides<'_>], has_weakened: bool) -> FxHashMap<(Text, (Text, Text)), Severity> {
    let mut failing = FxHashMap::default();
    for sides in sides {
        let (before, Some(after)) = (sides.before, sides.after) else { continue };
        let is_changed =
            has_weakened || is_altered(&before.network.site.config.intent, &after.network.site.config.intent);
        let unproven: FxHashSet<_> = before.gaps.iter().map(|gap| gap.fabric).collect();
        let (old, new) = (fates(before), fates(after));
        for (id, later) in before.network.site.ports().filter_map(|(id, _)| Some((id, sides.later(id)?))) {
            let worked = matches!(old[id].0, Fate::Lossless | Fate::Unverified);
            if worked
                && matches!(new[later].0, Fate::Lossy | Fate::TooLarge | Fate::CutOff)
                && after.flow.roles[later].roce
            {
                let is_certain = is_changed || !unproven.contains(&before.flow.roles[id].fabric);
                let severity = if is_certain { Severity::Error } else { Severity::Warning };
                // A port that is recabled worked before, although its new far end had no RoCE.
                let was = before.network.peer(id).map(|peer| sides.later(peer));
                let recabled = after.network.peer(later).filter(|peer| was.is_some_and(|was| was != Some(*peer)));
                for end in [later].into_iter().chain(recabled) {
                    failing.insert((sides.site_name(), after.end(end).name()), severity);
                }
            }
        }
    }
    failing
}

/// A change that sets `mode = "lossy"` means to give up flow control, even if it does so a device at a time.
pub fn excuse_going_lossy(findings: &mut [Finding], sides: &[Sides<'_>]) {
    for sides in sides {
        let is_lossy = |site: &Site| site.config.intent.mode.is(RoceMode::Lossy);
        if !is_lossy(&sides.before.network.site) && sides.after.is_some_and(|after| is_lossy(&after.network.site)) {
            let is_meant = |own: &&mut Finding| own.site == sides.site_name() && ABOUT_FLOW_CONTROL.contains(&own.rule);
            for occurrence in findings.iter_mut().filter(is_meant).flat_map(|finding| &mut finding.occurrences) {
                occurrence.severity = occurrence.severity.min(Severity::Warning);
            }
        }
    }
}
