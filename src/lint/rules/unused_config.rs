//! An entry in `rocelint.toml` matches nothing. That is known only once every site's findings are in.

use super::prelude::*;
use super::site_policy::{covered_ports, with_devices};
use crate::lint::{Analysis, Finding, Occurrence};

/// `sites` share one `rocelint.toml`.
pub fn findings(sites: &[Analysis], used_ignores: &FxHashSet<Origin>) -> Vec<Finding> {
    let site = &sites[0].network.site;
    let config = &site.config;
    let mut findings = Vec::new();
    let mut add = |at: Origin, table: &str, problem: &str| {
        let rule = Rule::UnusedConfig;
        let occurrence = Occurrence::new(rule, text!("This {table} entry {problem}."), at.says("matches nothing"));
        let cause = at.text.as_cause(&format!("{table} "));
        findings.push(Finding {
            site: site.name,
            rule,
            device: None,
            cause,
            step: None,
            occurrences: vec![occurrence],
        });
    };
    for ignore in config.ignores.iter().filter(|ignore| !used_ignores.contains(&ignore.at)) {
        if !ignore.rule.manual().keeps_ignores {
            add(ignore.at, "[[ignore]]", "excuses no finding, and would hide a new one");
        }
    }
    let unmatched: Vec<FxHashSet<Origin>> =
        sites.iter().map(|analysis| analysis.network.unmatched_links.iter().map(|link| link.at).collect()).collect();
    for link in config.links.iter().filter(|link| unmatched.iter().all(|site| site.contains(&link.at))) {
        add(link.at, "[[link]]", "names a device or port that is not among the inputs, so that cable is not checked");
    }
    let mut is_used = vec![false; config.devices.len()];
    for device in sites.iter().flat_map(|own| &own.network.site.devices) {
        for (position, entry) in config.devices.of(Some(&device.name)) {
            is_used[position] |= entry.ports.is_empty() || device.ports.iter().any(|port| entry.covers(port));
        }
    }
    for (entry, _) in config.devices.iter().zip(is_used).filter(|(_, is_used)| !is_used) {
        add(entry.at, "[[device]]", "matches no loaded device or port, so it has no effect");
    }
    let is_matched = |at: Origin, text| sites.iter().any(|own| own.network.site.matched_patterns.contains(&(at, text)));
    for entry in config.profiles.iter().filter(|entry| !entry.is_withdrawn) {
        let files = entry.files.iter().map(|own| (own.at, own.text, "file that sets up hosts"));
        let hosts = entry.host_patterns.iter().map(|(own, at)| (*at, own.text, "host that other input names"));
        let mut unmatched: Vec<_> = files.chain(hosts).filter(|(at, text, _)| !is_matched(*at, *text)).collect();
        unmatched.dedup_by_key(|(at, ..)| *at);
        for (at, text, kind) in unmatched {
            add(at, "[[profile]]", &format!("has `{text}`, which matches no {kind}, so that part binds nothing"));
        }
    }
    let mut is_used = vec![false; config.requirements.len()];
    for Analysis { network, flow, .. } in sites {
        for ((requirement, devices), is_used) in with_devices(&network.site).zip(&mut is_used) {
            *is_used = *is_used || covered_ports(&Context::new(network, flow), requirement, &devices).next().is_some();
        }
    }
    for (requirement, _) in config.requirements.iter().zip(is_used).filter(|(_, is_used)| !is_used) {
        add(requirement.at, "[[require]]", "covers no RoCE port that has this setting, so it checks nothing");
    }
    findings
}
