//! Checks the other copies of a device, where nothing shows which one is in force.

use rustc_hash::FxHashSet;

use super::{Violation, engine};
use crate::base::rule::{Rule, Severity};
use crate::network::flow::Flow;
use crate::network::{DeviceId, InterfaceId, Network, PortId, Site};

fn rounds(site: &Site) -> usize {
    site.devices.iter().map(|device| device.rivals.len()).max().unwrap_or(0)
}

/// Checks the site with each device's rival of this number in its place.
fn check(site: &Site, round: Option<usize>) -> (Network, Vec<Violation>) {
    let mut site = site.clone();
    for device in &mut site.devices {
        if let Some(rival) = round.and_then(|round| device.rivals.get(round)) {
            *device = rival.clone();
        }
    }
    let network = Network::new(site);
    let (violations, ..) = engine::run(&network, &Flow::new(&network, &[]));
    (network, violations)
}

/// Puts each device's faultiest copy first, so that the summary, the picture and the fixes are about that one.
pub fn worst_first(mut site: Site) -> Site {
    if rounds(&site) == 0 {
        return site;
    }
    let choices = (0..rounds(&site)).map(Some).chain([None]);
    let results: Vec<_> = choices.map(|round| (round, check(&site, round).1)).collect();
    for (id, device) in (0..).map(DeviceId).zip(&mut site.devices).filter(|(_, device)| !device.rivals.is_empty()) {
        let faults = |violations: &[Violation], severity: Severity| {
            let is_own =
                |found: &&Violation| found.device == Some(id) || found.peer.is_some_and(|end| end.device == id);
            let own = violations.iter().filter(is_own).filter(|found| found.diagnostic.rule != Rule::DuplicateDevice);
            own.filter(|found| found.severity == severity).count()
        };
        let own = results.iter().filter(|(round, _)| round.is_none_or(|round| round < device.rivals.len()));
        let worst = own.max_by_key(|(_, found)| (faults(found, Severity::Error), faults(found, Severity::Warning)));
        if let Some((Some(round), _)) = worst {
            let mut rivals = std::mem::take(&mut device.rivals);
            let warnings =
                device.diagnostics.extract_if(.., |found| found.rule == Rule::DuplicateDevice).collect::<Vec<_>>();
            std::mem::swap(device, &mut rivals[*round]);
            device.diagnostics.retain(|found| found.rule != Rule::DuplicateDevice);
            device.diagnostics.extend(warnings);
            device.rivals = rivals;
        }
    }
    site
}

/// Adds the errors and warnings that only a rival gives. They have no fix, which would be for another config.
pub fn add_violations(network: &Network, found: &mut Vec<Violation>) {
    let site = &network.site;
    for round in 0..rounds(site) {
        let key = |found: &Violation| {
            (found.diagnostic.rule, found.severity, found.device, found.diagnostic.cause, found.port)
        };
        let known: FxHashSet<_> = found.iter().map(key).collect();
        let (other, violations) = check(site, Some(round));
        let own = |id: PortId| {
            let name = other.site.port(id).name;
            site.ports_of(id.device).find(|(_, port)| port.name == name).map(|(own, _)| own)
        };
        let placed = violations.into_iter().map(|violation| Violation {
            port: violation.port.and_then(own),
            peer: violation.peer.and_then(own),
            interface: InterfaceId::FIRST,
            sender: None,
            diagnostic: violation.diagnostic.fixed_by(None),
            ..violation
        });
        let is_fault = |new: &Violation| new.severity > Severity::Note && new.diagnostic.rule != Rule::DuplicateDevice;
        found.extend(placed.filter(|new| is_fault(new) && !known.contains(&key(new))));
    }
}
