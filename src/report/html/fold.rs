//! Sorts a site's devices into tiers, and folds alike ones together until each tier fits the page.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rustc_hash::FxHashMap;

use crate::base::Order;
use crate::lint::Verdict;
use crate::model::Text;
use crate::report::contents::{DeviceSummary, LinkSummary};

const MOST_PER_TIER: usize = 6;

/// Hosts are tier 0, edge switches tier 1, and other switches are above them by distance.
pub type Tier = usize;

/// Devices drawn as one box.
pub struct Group {
    pub tier: Tier,
    pub verdict: Verdict,
    pub names: Vec<Text>,
}

pub struct Folded<'r> {
    pub groups: Vec<Group>,
    /// The links between each pair of groups, the worst first.
    pub bundles: BTreeMap<[usize; 2], Vec<&'r LinkSummary>>,
}

struct Graph<'r> {
    devices: &'r [DeviceSummary],
    neighbours: Vec<Vec<(usize, Verdict)>>,
    tiers: Vec<Tier>,
}

/// Gives equal keys equal numbers, counting up in order of first appearance.
fn number<K: Ord>(keys: impl Iterator<Item = K>) -> Vec<usize> {
    let mut numbers = BTreeMap::new();
    keys.map(|key| {
        let next = numbers.len();
        *numbers.entry(key).or_insert(next)
    })
    .collect()
}

fn tiers(devices: &[DeviceSummary], neighbours: &[Vec<(usize, Verdict)>]) -> Vec<Tier> {
    let is_host = |device: usize| !devices[device].platform.is_switch();
    let is_edge =
        |device: usize| devices[device].has_edge_port || neighbours[device].iter().any(|(far, _)| is_host(*far));
    let mut tiers: Vec<Option<Tier>> =
        (0..devices.len()).map(|device| if is_host(device) { Some(0) } else { is_edge(device).then_some(1) }).collect();
    let mut queue: VecDeque<(usize, Tier)> =
        (0..devices.len()).filter(|device| tiers[*device] == Some(1)).map(|device| (device, 1)).collect();
    while let Some((device, tier)) = queue.pop_front() {
        for &(far, _) in &neighbours[device] {
            if tiers[far].is_none() {
                tiers[far] = Some(tier + 1);
                queue.push_back((far, tier + 1));
            }
        }
    }
    tiers.into_iter().map(|tier| tier.unwrap_or(1)).collect()
}

impl Graph<'_> {
    /// Each device's group. Up to `alone` broken devices of a tier keep their own box. The others
    /// are alike if they have one tier and verdict.
    fn grouping(&self, alone: usize, split_by_neighbours: bool) -> Vec<usize> {
        let mut broken: FxHashMap<Tier, usize> = FxHashMap::default();
        let mut groups = number(self.devices.iter().zip(&self.tiers).enumerate().map(|(index, (device, tier))| {
            let is_alone = device.verdict == Verdict::Broken
                && *broken.entry(*tier).and_modify(|count| *count += 1).or_insert(1) <= alone;
            (*tier, device.verdict, is_alone.then_some(index))
        }));
        if split_by_neighbours {
            groups = number(self.neighbours.iter().zip(&groups).map(|(neighbours, own)| {
                (*own, neighbours.iter().map(|(far, verdict)| (groups[*far], *verdict)).collect::<BTreeSet<_>>())
            }));
        }
        groups
    }

    fn fits(&self, groups: &[usize]) -> bool {
        let boxes = Vec::from_iter(self.tiers.iter().zip(groups).collect::<BTreeSet<_>>());
        boxes.chunk_by(|left, right| left.0 == right.0).all(|row| row.len() <= MOST_PER_TIER)
    }

    /// The most detailed grouping that fits.
    fn best_grouping(&self) -> Vec<usize> {
        let folded = [(5, true), (5, false), (3, false)].into_iter().map(|(alone, split)| self.grouping(alone, split));
        let mut choices = std::iter::once((0..self.devices.len()).collect()).chain(folded);
        choices.find(|groups: &Vec<usize>| self.fits(groups)).unwrap_or_else(|| self.grouping(1, false))
    }
}

pub fn fold<'r>(devices: &'r [DeviceSummary], links: impl Iterator<Item = &'r LinkSummary>) -> Folded<'r> {
    let positions: FxHashMap<Text, usize> = devices.iter().map(|device| device.name).zip(0..).collect();
    let links: Vec<([usize; 2], &LinkSummary)> = links
        .filter_map(|link| Some(([*positions.get(&link.a.device)?, *positions.get(&link.b.device)?], link)))
        .collect();
    let mut neighbours = vec![Vec::new(); devices.len()];
    for &([near, far], link) in &links {
        neighbours[near].push((far, link.verdict));
        neighbours[far].push((near, link.verdict));
    }
    let graph = Graph { devices, tiers: tiers(devices, &neighbours), neighbours };
    let group_of = graph.best_grouping();
    let mut folded = Folded { groups: Vec::new(), bundles: BTreeMap::new() };
    for ((device, &tier), &group) in devices.iter().zip(&graph.tiers).zip(&group_of) {
        match folded.groups.get_mut(group) {
            Some(group) => group.names.push(device.name),
            None => folded.groups.push(Group { tier, verdict: device.verdict, names: vec![device.name] }),
        }
    }
    for (ends, link) in links {
        let mut pair = ends.map(|device| group_of[device]);
        pair.order_by_key(|group| (folded.groups[*group].tier, *group));
        folded.bundles.entry(pair).or_default().push(link);
    }
    folded.bundles.values_mut().for_each(|links| links.order_by_key(|link| link.verdict));
    folded
}
