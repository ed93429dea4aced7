//! What every output format is made from. The fields that are serialised belong to the JSON report's schema.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::Versions;
use crate::base::Order;
use crate::diff::Review;
use crate::lint::{self, Agreement, Analysis, End, Finding, Findings, Gap, Health, Verdict};
use crate::load::Selection;
use crate::model::{Platform, Text, Topic, text};
use crate::network::{DeviceId, LinkSource, PortId};
use crate::plan::Stage;

#[derive(Serialize)]
pub struct FabricSummary {
    pub site: Text,
    pub verdict: Verdict,
    pub devices: Vec<Text>,
}

/// One kind of missing input, wherever it is missing.
#[derive(Serialize)]
pub struct Unverified {
    pub site: Text,
    pub topic: Topic,
    pub devices: Vec<Text>,
    #[serde(skip)]
    pub ports: Vec<End>,
    /// Its devices are all hosts of profiles.
    #[serde(skip)]
    pub has_profile: bool,
    pub message: Text,
    pub collect: Text,
}

#[derive(Serialize)]
pub struct DeviceSummary {
    pub site: Text,
    pub name: Text,
    pub platform: Platform,
    pub files: Vec<Text>,
    #[serde(skip)]
    pub verdict: Verdict,
    #[serde(skip)]
    pub has_edge_port: bool,
}

#[derive(Serialize)]
pub struct LinkSummary {
    pub site: Text,
    /// The switch, where only one end is one.
    pub a: End,
    pub b: End,
    pub source: LinkSource,
    #[serde(skip)]
    pub verdict: Verdict,
}

#[derive(Default)]
pub struct Report<'a> {
    pub analyses: &'a [Analysis],
    pub verdict: Verdict,
    /// Of a review's earlier side.
    pub verdict_before: Verdict,
    pub fabrics: Vec<FabricSummary>,
    /// The most severe first.
    pub findings: &'a [Finding],
    /// How many more `rocelint.toml` ignores or turns off.
    pub excused: usize,
    pub unverified: Vec<Unverified>,
    pub agreement: Agreement,
    pub devices: Vec<DeviceSummary>,
    pub link_count: usize,
    /// Present for `diff`, whose findings are only the new ones.
    pub review: Option<&'a Review>,
    pub versions: Option<Versions>,
    /// Empty unless a plan was given.
    pub steps: &'a [Stage],
    /// One for each analysis.
    health: Vec<Health>,
}

impl<'a> Report<'a> {
    pub fn new(
        analyses: &'a [Analysis],
        selection: &Selection,
        findings: &'a Findings,
        review: Option<&'a Review>,
    ) -> Self {
        let mut report =
            Self { analyses, findings: &findings.list, excused: findings.excused, review, ..Self::default() };
        for analysis in analyses {
            report.add_site(analysis, selection);
        }
        let before = review.map_or(&[][..], |review| &review.before);
        report.verdict_before = lint::verdict(before, |path| selection.includes(path));
        report
    }

    pub fn about(self, versions: Versions) -> Self {
        Self { versions: Some(versions), ..self }
    }

    pub fn with_steps(self, steps: &'a [Stage]) -> Self {
        Self { steps, ..self }
    }

    fn add_site(&mut self, analysis: &Analysis, selection: &Selection) {
        let site = &analysis.network.site;
        let is_selected = |device: DeviceId| site.device(device).files.iter().any(|file| selection.includes(*file));
        let (verdicts, outside_fabrics) = lint::verdicts(analysis, is_selected);
        self.verdict = self.verdict.min(outside_fabrics);
        for (fabric, verdict) in analysis.flow.fabrics.iter().zip(verdicts) {
            if fabric.devices.iter().copied().any(is_selected) {
                let mut seen = FxHashSet::default();
                let devices = fabric
                    .devices
                    .iter()
                    .filter(|id| seen.insert(**id) && !site.device(**id).stands_in)
                    .map(|id| site.device(*id).name);
                self.fabrics.push(FabricSummary { site: site.name, verdict, devices: devices.collect() });
                self.verdict = self.verdict.min(verdict);
            }
        }
        self.agreement.add(&analysis.agreement);
        self.unverified.extend(unverified(analysis, is_selected));
        let health = Health::new(analysis);
        let devices = site.device_ids().zip(&site.devices).filter(|(_, device)| !device.stands_in);
        self.devices.extend(devices.map(|(id, device)| DeviceSummary {
            site: site.name,
            name: device.name,
            platform: device.platform,
            files: device.files.clone(),
            verdict: health.device(id),
            has_edge_port: site.ports_of(id).any(|(port, _)| analysis.flow.roles[port].edge),
        }));
        self.health.push(health);
        self.link_count += analysis.network.links.len();
    }

    /// Made on demand, since few formats list them and a large fabric has many.
    pub fn links(&self) -> Vec<LinkSummary> {
        let mut summaries = Vec::with_capacity(self.link_count);
        for (analysis, health) in self.analyses.iter().zip(&self.health) {
            let network = &analysis.network;
            let switch_first = |mut ends: [PortId; 2]| {
                ends.order_by_key(|end| (!network.is_switch(*end), *end));
                ends
            };
            let mut links: Vec<_> = network.links.iter().map(|link| (switch_first(link.ends), link.source)).collect();
            links.par_sort_unstable();
            summaries.par_extend(links.into_par_iter().map(|(ends, source)| LinkSummary {
                site: network.site.name,
                a: analysis.end(ends[0]),
                b: analysis.end(ends[1]),
                source,
                verdict: health.link(ends),
            }));
        }
        summaries
    }
}

fn unverified(analysis: &Analysis, is_selected: impl Fn(DeviceId) -> bool) -> Vec<Unverified> {
    let site = &analysis.network.site;
    let mut groups: BTreeMap<(Topic, Text, Platform), Vec<&Gap>> = BTreeMap::new();
    for gap in analysis.gaps.iter().filter(|gap| is_selected(gap.device)) {
        groups.entry((gap.topic, gap.message, site.device(gap.device).platform)).or_default().push(gap);
    }
    let entry = |((topic, message, platform), mut gaps): ((Topic, Text, Platform), Vec<&Gap>)| {
        gaps.order_by_key(|gap| (gap.device, gap.port));
        gaps.dedup_by_key(|gap| (gap.device, gap.port));
        let mut devices: Vec<Text> = gaps.iter().map(|gap| site.device(gap.device).name).collect();
        devices.dedup();
        let collect = super::wanted::of(site, platform, topic, &gaps);
        let ports = gaps.iter().filter_map(|gap| gap.port).map(|id| analysis.end(id)).collect();
        let has_profile = gaps.iter().all(|gap| !site.device(gap.device).profile_files.is_empty());
        Unverified { site: site.name, topic, devices, ports, has_profile, message, collect }
    };
    let unsupported = site.unsupported.iter().filter(|device| device.requested).map(|device| Unverified {
        site: site.name,
        topic: Topic::Platform,
        devices: vec![device.name],
        ports: Vec::new(),
        has_profile: false,
        message: text!("{} is a {} config, which rocelint does not read", device.path, device.platform),
        collect: "check that switch's QoS by hand".into(),
    });
    groups.into_iter().map(entry).chain(unsupported).collect()
}
