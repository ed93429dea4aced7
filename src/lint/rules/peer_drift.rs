//! Ports that do one job and differ in effect.

use super::prelude::*;
use crate::base::Order;

impl Check for super::PeerDrift {
    fn device(context: &Context<'_>, device: DeviceId, found: &mut Violations) {
        for pair in context.network.pairs_from(device) {
            paired_switches(context, *pair, found);
        }
        let room = || Vec::with_capacity(context.network.device(device).ports.len());
        let (mut bundles, mut alike) = (BTreeMap::<Text, Vec<_>>::new(), [room(), room()]);
        for port in context.roce_ports(device) {
            if let Some(bundle) = port.bundle {
                bundles.entry(bundle.name).or_default().push(port);
            }
            alike[usize::from(context.role(port.id).edge)].push(port);
        }
        for (name, members) in bundles {
            bundle(context, name, &members, found);
        }
        for ports in alike.iter().filter(|ports| ports.len() >= MANY) {
            odd_one_out(context, ports, found);
        }
    }

    /// With no switch to compare them with, the NICs that one command reported on are compared with each other.
    fn site(context: &Context<'_>, _: &[Violation], found: &mut Violations) {
        let site = &context.network.site;
        if site.devices.iter().any(Device::is_switch) {
            return;
        }
        let mut fleets = BTreeMap::<(Text, Text), Vec<_>>::new();
        for (id, port) in site.ports().filter(|(id, _)| context.peer(*id).is_none()) {
            if let Some(at) = port.pfc.origin() {
                fleets.entry((at.path, port.name)).or_default().push(context.port(id));
            }
        }
        for nics in fleets.values().filter(|nics| nics.len() >= MANY) {
            odd_hosts(context, nics, found);
        }
    }
}

/// With fewer ports than this, one that differs is not yet odd.
const MANY: usize = 5;

/// The first setting on which two ports differ.
struct Difference<'a> {
    setting: &'static Setting,
    ends: [(PortView<'a>, Value, Origin); 2],
}

impl<'a> Difference<'a> {
    fn between(first: PortView<'a>, second: PortView<'a>) -> Option<Self> {
        SETTINGS.iter().filter(|setting| setting.comparable).find_map(|setting| {
            let read = |port: PortView<'a>| (setting.read)(&port)?.known().map(|(value, at)| (port, value, at));
            let ends = [read(first)?, read(second)?];
            (ends[0].1 != ends[1].1).then_some(Self { setting, ends })
        })
    }

    fn diagnostic(&self, cause: Text, group: &str) -> Diagnostic {
        let (name, [(_, own, at), (_, other, other_at)]) = (self.setting.name, self.ends);
        let message = text!(
            "{group} differ in {name} ({own} against {other}), so RoCE fares differently depending on which one a flow takes."
        );
        diagnostic(Rule::PeerDrift, cause, message, at.says(text!("{name} {own}")))
            .citing([other_at.says(text!("{name} {other}"))])
    }

    /// Blames the end whose value fewer of `others` have.
    fn culprit(&self, others: &[Value]) -> Culprit {
        let support = self.ends.map(|(_, value, _)| others.iter().filter(|other| **other == value).count() as u32);
        outvoted(self.ends.map(|(port, ..)| port), support)
    }

    fn report(mut self, culprit: Culprit, cause: Text, group: &str, found: &mut Violations) {
        // The culprit comes first. On a tie the values give the order, so that names do not.
        self.ends.order_by_key(|(port, value, _)| (!culprit.includes(port.id), value.to_string()));
        found.between(self.ends.map(|(port, ..)| port.id), culprit, self.diagnostic(cause, group));
    }
}

fn values<'a>(setting: &Setting, ports: impl Iterator<Item = PortView<'a>>) -> Vec<Value> {
    ports.filter_map(|port| (setting.read)(&port)?.get()).collect()
}

/// Equal for ports that are alike, and far cheaper than comparing their settings.
fn signature(context: &Context<'_>, port: &PortView<'_>) -> impl PartialEq + use<> {
    let marking = port
        .nic
        .as_ref()
        .map(|nic| (nic.trusts_dscp.get(), nic.cnp_dscp.get(), nic.markings.first().map(|marking| marking.tos.dscp())));
    let policies =
        (port.classifier().map(|classifier| classifier.name), port.queues.first().map(|queue| queue.handle.policy));
    let pauses = (port.pfc.get(), port.link_pause.get(), port.watchdog.get(), context.role(port.id).paused);
    (port.interface.mtu.get(), pauses, marking, policies)
}

/// The fabric's other switches say which of the two is right, with one vote each.
fn paired_switches(context: &Context<'_>, pair: [DeviceId; 2], found: &mut Violations) {
    let twins: BTreeMap<Text, PortView<'_>> = context.roce_ports(pair[0]).map(|port| (port.name, port)).collect();
    let mut votes = BTreeMap::new();
    for port in context.roce_ports(pair[1]) {
        let twin = twins.get(&port.name).filter(|twin| context.role(twin.id).edge == context.role(port.id).edge);
        let Some(difference) = twin.and_then(|twin| Difference::between(port, *twin)) else { continue };
        let votes = votes.entry(difference.setting.name).or_insert_with(|| {
            let devices = context.flow.fabric_of(port.id).into_iter().flat_map(|fabric| &fabric.devices);
            let others = devices.filter(|id| !pair.contains(id) && context.network.device(**id).is_switch());
            values(difference.setting, others.filter_map(|id| context.roce_ports(*id).next()))
        });
        let culprit = difference.culprit(votes);
        let cause = match (culprit, pair.map(|id| context.network.device(id).name.lowercase())) {
            (Culprit::One(_), _) => "pair".into(),
            (Culprit::Either(_), [first, second]) => text!("pair {} {}", first.min(second), first.max(second)),
        };
        difference.report(culprit, cause, "The two switches of a pair", found);
    }
}

fn bundle(context: &Context<'_>, name: Text, members: &[PortView<'_>], found: &mut Violations) {
    for pair in members.windows(2).filter(|pair| signature(context, &pair[0]) != signature(context, &pair[1])) {
        if let Some(difference) = Difference::between(pair[1], pair[0]) {
            let culprit = difference.culprit(&values(difference.setting, members.iter().copied()));
            difference.report(culprit, name, &format!("The members of {name}"), found);
        }
    }
}

fn odd_one_out(context: &Context<'_>, ports: &[PortView<'_>], found: &mut Violations) {
    let signatures: Vec<_> = ports.iter().map(|port| signature(context, port)).collect();
    let usual = if signatures[0] == signatures[1] { 0 } else { 2 };
    let mut odd = ports.iter().zip(&signatures).filter(|(_, signature)| **signature != signatures[usual]);
    if let (Some((port, _)), None) = (odd.next(), odd.next())
        && let Some(difference) = Difference::between(*port, ports[usual])
    {
        let group = format!("This port and the {} others like it", ports.len() - 1);
        found.at_port(port.id, difference.diagnostic("odd port".into(), &group).with_severity(Severity::Note));
    }
}

/// The few NICs that differ from at least four in five of their fleet.
fn odd_hosts(context: &Context<'_>, nics: &[PortView<'_>], found: &mut Violations) {
    let signatures: Vec<_> = nics.iter().map(|nic| signature(context, nic)).collect();
    // Only a strict majority can be left with the lead.
    let (usual, _) = signatures.iter().enumerate().fold((0, 0), |(leader, lead), (position, own)| match lead {
        0 => (position, 1),
        _ if *own == signatures[leader] => (leader, lead + 1),
        _ => (leader, lead - 1),
    });
    let odd: Vec<_> = nics.iter().zip(&signatures).filter(|(_, own)| **own != signatures[usual]).collect();
    let group = format!("This NIC and those of {} other hosts", nics.len() - odd.len());
    for (nic, _) in odd.iter().filter(|_| odd.len() * MANY <= nics.len()) {
        let difference = Difference::between(**nic, nics[usual]);
        found.at_port(nic.id, difference.map(|difference| difference.diagnostic("odd host".into(), &group)));
    }
}
