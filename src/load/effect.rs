//! What a device does to traffic, apart from its names and from the lines that say so.

use crate::base::Order;
use crate::base::rule::Rule;
use crate::model::{Classified, Device, DscpSet, Entry, Port, Priority};

/// Whether two copies of a device behave alike.
pub fn have_same_effect(one: &Device, other: &Device) -> bool {
    compare(one, other, entries)
}

/// Slower, but true also where their classifiers say the same in other entries.
pub fn behave_alike(one: &Device, other: &Device) -> bool {
    compare(one, other, outcomes)
}

fn compare(one: &Device, other: &Device, classifier: fn(&Port) -> Vec<String>) -> bool {
    let is_same: Vec<bool> = one.ports.iter().zip(&other.ports).map(|(one, other)| is_same(one, other)).collect();
    effect(one, &is_same, classifier) == effect(other, &is_same, classifier)
}

/// Whether the same lines give two switch ports the same settings, which spares spelling those out. It compares
/// every field that `of_port` and `SETTINGS` read.
fn is_same(one: &Port, other: &Port) -> bool {
    macro_rules! agree {
        ($($($field:ident).+),*) => { $(one.$($field).+ == other.$($field).+)&&* };
    }
    [one, other].iter().all(|port| port.nic.is_none() && port.vlan_interfaces.is_empty())
        && agree!(name, down, role, bundle, lacp, pfc, link_pause, watchdog, negotiates, untagged_pcp, headroom)
        && agree!(interface.vlan, interface.mode, interface.mtu, interface.addresses, interface.vrf)
        && agree!(interface.classifier, classes, queues)
}

/// Leaves out the ports that are the same in the other copy.
fn effect(device: &Device, is_same: &[bool], classifier: fn(&Port) -> Vec<String>) -> Vec<String> {
    let mut facts = Vec::new();
    for (_, port) in device.ports.iter().enumerate().filter(|(position, _)| is_same.get(*position) != Some(&true)) {
        facts.push(of_port(port, classifier));
        facts.extend(port.vlan_interfaces.iter().map(|tagged| of_port(&port.through(tagged), classifier)));
    }
    facts.extend(device.gateways.iter().map(|own| format!("{:?}", (own.vlan, &own.addresses, own.mtu.get()))));
    facts.extend(device.other_addresses.iter().map(|address| format!("{address}")));
    facts.extend(device.vtep.iter().map(|vtep| format!("{}", vtep.vlans)));
    facts.extend(device.vnis.iter().map(|mapping| format!("{mapping:?}")));
    let faults = device.diagnostics.iter().filter(|found| found.rule != Rule::DuplicateDevice);
    facts.extend(faults.map(|found| format!("{:?}", (found.rule, found.severity, found.scope))));
    facts.order();
    facts
}

fn of_port(port: &Port, classifier: fn(&Port) -> Vec<String>) -> String {
    let settings = port.settings().into_iter().filter(|(name, _)| name.as_str() != "classifier");
    let mut settings: Vec<_> = settings.map(|(name, value)| (name, value.get())).collect();
    settings.order();
    let classes = port.classes.iter().map(|own| (own.pauses.get(), own.stopped_by.get(), own.mtu.map(|mtu| mtu.get())));
    let queues = port.queues.iter().map(|own| (own.number, own.scheduler.get(), own.congestion.get()));
    let (classes, queues) = (classes.collect::<Vec<_>>(), queues.collect::<Vec<_>>());
    let place = (port.name, port.interface.vlan, port.configured_as(), port.role, port.down);
    format!("{:?}", (place, settings, classifier(port), classes, queues))
}

fn action(entry: &Entry) -> String {
    let effects = entry.effects.as_ref();
    let effects = effects.map(|own| (own.dscp.map(|set| set.0), own.pcp.map(|set| set.0), own.policer.is_some()));
    format!("{:?}", (entry.class.get(), effects))
}

fn entries(port: &Port) -> Vec<String> {
    let entries = port.classifier().into_iter().flat_map(|own| own.entries.iter().chain([&own.fallback]));
    let mut entries: Vec<_> = entries.map(|entry| format!("{:?} {}", entry.takes, action(entry))).collect();
    entries.order();
    entries
}

/// What becomes of every marking.
fn outcomes(port: &Port) -> Vec<String> {
    let markings = DscpSet::ALL.iter().flat_map(|dscp| Priority::all().map(move |pcp| (dscp, Some(pcp))));
    markings
        .map(|(dscp, pcp)| port.classify(dscp, pcp, None).and_then(Classified::entry).map(action).unwrap_or_default())
        .collect()
}
