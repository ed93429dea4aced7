//! An access list in force drops RoCE, or may.

use super::prelude::*;
use crate::base::Order;
use crate::lint::{Collect, Gap};
use crate::network::Network;
use crate::network::filtering::{Block, Carriage, Filtering, PartyId, Point, Set, under_tunnels};

/// Gives the gaps for the lists that cannot be decided.
pub fn check(context: &Context<'_>, found: &mut Violations) -> Vec<Gap> {
    let Some(mut filtering) = Filtering::if_any(context.network, context.flow) else { return Vec::new() };
    let mut judge = Judge::new(&mut filtering);
    let blocks = judge.filtering.blocks.clone();
    let judged: Vec<_> = blocks.iter().map(|block| (*block, judge.harm(block))).collect();
    report(context.network, &filtering, judged, found);

    let undecided =
        filtering.doubts.iter().map(|(point, party)| (*point, filtering.party(*party).port, doubt(point.filter)));
    let on_tunnel = (
        "VXLAN crosses it, and it denies that port or what it does not name",
        "check by hand that it permits UDP to port 4789",
    );
    let tunnels = under_tunnels(context.network, context.flow, &filtering).into_iter();
    let mut seen = FxHashSet::default();
    let all = undecided.chain(tunnels.filter_map(|point| Some((point, point.port?, on_tunnel))));
    let gap = |(point, edge, (reason, advice)): (Point<'_>, PortId, (&str, &str))| Gap {
        fabric: context.role(edge).fabric,
        device: point.device,
        port: point.port_for(edge),
        topic: Topic::Path,
        message: text!("whether access list {} lets RoCE pass is not known: {reason}", point.filter.name),
        collect: Collect::Advice(advice.into()),
    };
    all.filter(|(point, edge, _)| seen.insert(key(point, *edge))).map(gap).collect()
}

fn key(point: &Point<'_>, edge: PortId) -> (DeviceId, Option<PortId>, Text, Origin) {
    (point.device, point.port_for(edge), point.filter.name, point.filter.bound_at)
}

/// Why a list cannot be decided, and what would settle it.
fn doubt(filter: &Filter) -> (&'static str, &'static str) {
    if filter.otherwise.is_none() {
        ("the list is not shown whole", "add the switch's whole config")
    } else if filter.entries.iter().any(|entry| entry.certainty != Certainty::Certain) {
        ("it tests something that is not evaluated", "check the list by hand, or permit UDP to port 4791 first")
    } else {
        ("it tests addresses or markings that are not shown", "add the hosts' output")
    }
}

/// What a block does, with the peer that shows it.
#[derive(Clone, Copy)]
pub struct Harm {
    pub severity: Severity,
    pub peer: Option<PartyId>,
    /// A sentence.
    pub outcome: &'static str,
}

struct Judge<'a, 'f> {
    filtering: &'f mut Filtering<'a>,
    /// The parties whose address is shown.
    addressed: Set,
    /// Those that may use another address or VLAN for RoCE.
    unsure: FxHashSet<PartyId>,
    /// Those left with no peer, each with the filters that are enough for that by themselves.
    isolated: FxHashMap<PartyId, Vec<Origin>>,
    /// The NICs among them that filters at their peers cut off.
    shunned: Set,
}

impl<'a, 'f> Judge<'a, 'f> {
    fn new(filtering: &'f mut Filtering<'a>) -> Self {
        let unsure = filtering.with_alternative();
        let addressed: Vec<_> = filtering.ids().filter(|id| filtering.party(*id).address.is_some()).collect();
        let (mut isolated, mut shunned) = (FxHashMap::<PartyId, Vec<Origin>>::default(), Vec::new());
        for id in filtering.ids() {
            let peers = filtering.peers(id);
            if filtering.has_other(id, peers) && filtering.first_reached(id, peers).is_none() {
                isolated.insert(id, Vec::new());
                let rest = filtering.unblocked(id, peers);
                let is_sure = filtering.party(id).address.is_some() && !unsure.contains(&id);
                shunned.extend((is_sure && filtering.has_other(id, rest)).then_some(id));
            }
        }
        let mut left: FxHashMap<(PartyId, Origin), Set> = FxHashMap::default();
        for Block { near, far, point, .. } in filtering.blocks.clone() {
            let Some(enough) = isolated.get_mut(&near) else { continue };
            let rest = left.entry((near, point.filter.bound_at)).or_insert_with(|| filtering.peers(near));
            *rest = filtering.sets.without(*rest, far);
            enough.extend((!filtering.has_other(near, *rest)).then_some(point.filter.bound_at));
        }
        let (addressed, shunned) = (filtering.sets.store(addressed), filtering.sets.store(shunned));
        Self { filtering, addressed, unsure, isolated, shunned }
    }

    /// The first of a block's peers in a set, and if it can be one whose address is shown.
    fn peer_in(&mut self, block: &Block<'_>, set: Set) -> Option<PartyId> {
        let all = self.filtering.sets.both(block.far, set);
        let shown = self.filtering.sets.both(all, self.addressed);
        [shown, all].into_iter().find_map(|set| self.filtering.others(block.near, set).next())
    }

    fn harm(&mut self, block: &Block<'_>) -> Harm {
        const ALONE: &str = "That leaves a host with no peer.";
        let (near, is_sure) = (block.near, !self.unsure.contains(&block.near));
        let bridged = self.filtering.peers_by(near, Carriage::Bridged);
        let [peer, neighbour, shunned] = [block.far, bridged, self.shunned].map(|set| self.peer_in(block, set));
        let is_shown = |id: PartyId| self.filtering.party(id).address.is_some();
        let severity = |is_certain: bool| match (is_sure, is_certain) {
            (true, true) => Severity::Error,
            (false, _) if !is_shown(near) => Severity::Note,
            _ => Severity::Warning,
        };
        let is_cause = |enough: &Vec<Origin>| enough.is_empty() || enough.contains(&block.point.filter.bound_at);
        let tests_no_address =
            || block.point.filter.entries.iter().all(|entry| entry.source.or(entry.destination).is_none());
        let (severity, peer, outcome) = if shunned.is_some() {
            (Severity::Error, shunned, ALONE)
        } else if self.isolated.get(&near).is_some_and(is_cause) && (is_sure || neighbour.is_none()) {
            (if is_sure { severity(is_shown(near)) } else { Severity::Note }, peer, ALONE)
        } else if let Some(neighbour) = neighbour {
            (
                severity(is_shown(near) && is_shown(neighbour)),
                Some(neighbour),
                "They are in one subnet, and cannot connect.",
            )
        } else if is_sure && (peer.is_none() || self.addressed == Set::default()) {
            (Severity::Warning, peer, "Unless the hosts are meant to be apart, their connections fail.")
        } else if is_sure && block.point.is_transit && tests_no_address() {
            (Severity::Warning, peer, "Every connection that takes this link fails, whatever its addresses.")
        } else {
            (Severity::Note, peer, "That is right if the two are meant to be apart.")
        };
        Harm { severity, peer, outcome }
    }
}

/// Gives each place and entry one violation, for the worst that it does.
pub fn report(network: &Network, filtering: &Filtering<'_>, mut harms: Vec<(Block<'_>, Harm)>, found: &mut Violations) {
    harms.order_by_key(|(_, harm)| std::cmp::Reverse(harm.severity));
    let name = |id: Option<PartyId>| match id.map(|id| filtering.party(id)) {
        Some(party) => {
            let port = network.peer(party.port).unwrap_or(party.port);
            let (device, own) = (network.device(port.device).name, network.site.port(port).name);
            party.address.map_or(format!("{device}:{own}"), |address| format!("{device} ({})", address.ip))
        }
        None => "any other host".to_owned(),
    };
    let mut seen = FxHashSet::default();
    let edge = |block: &Block<'_>| filtering.party(block.near).port;
    for (block, harm) in
        harms.into_iter().filter(|(block, _)| seen.insert((key(&block.point, edge(block)), block.entry)))
    {
        let (Point { filter, device, .. }, [near, far]) = (block.point, [Some(block.near), harm.peer].map(name));
        let (from, to) = if block.is_source { (near, far) } else { (far, near) };
        let message = text!("Access list {} drops RoCE from {from} to {to}. {}", filter.name, harm.outcome);
        let label =
            if block.entry.is_some() { "denies UDP to port 4791" } else { "permits no such RoCE, and denies the rest" };
        let dropped =
            diagnostic(Rule::RoceFiltered, filter.name, message, filter.dropping_line(block.entry).says(label));
        let dropped = dropped.citing([filter.bound_at.says("puts it in force")]).with_severity(harm.severity);
        found.add(Some(device), block.point.port_for(edge(&block)), None, dropped);
    }
}
