//! Turns hops into a table's rows. Parallel links that fare alike share a row.

use rustc_hash::FxHashSet;

use super::path::Path;
use super::steering::{Links, Steering, Stop};
use crate::base::Order;
use crate::base::rule::{Rule, Severity};
use crate::lint::{Analysis, End, packet_size};
use crate::model::*;
use crate::network::flow::{Fault, Hop, Outcome, Reach, Sender};
use crate::network::{InterfaceId, PortId};

pub const COLUMNS: [&str; 10] = ["DSCP", "PCP", "Class", "Pause", "Queue", "ECN", "MTU", "VLAN", "VRF", "Filter"];

/// How many of the columns every fabric has values for.
pub const QOS_COLUMNS: usize = 7;

const DEFAULT_VRF: &str = "default";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Good,
    Doubtful,
    Bad,
}

#[derive(Clone, Debug)]
pub struct Cell {
    pub value: String,
    /// One for each device that the row covers.
    pub origins: Vec<Origin>,
}

#[derive(Clone, Debug)]
pub struct Row {
    /// Counts from 0. Rows of one stage are alternative paths.
    pub stage: usize,
    pub from: Vec<End>,
    pub to: Vec<End>,
    pub links: usize,
    pub cells: [Cell; COLUMNS.len()],
    pub result: String,
    pub standing: Standing,
    /// Where a filter drops the traffic.
    stop: Option<Stop>,
}

impl Cell {
    /// Whether it says nothing of a VLAN, VRF or filter.
    pub fn is_blank(&self) -> bool {
        self.value == "-" || self.value == DEFAULT_VRF && self.origins.is_empty()
    }

    fn plain(value: &str) -> Self {
        Self { value: value.to_owned(), origins: Vec::new() }
    }

    fn cited(value: impl ToString, at: Option<Origin>) -> Self {
        Self { value: value.to_string(), origins: at.into_iter().collect() }
    }

    /// `None` where the hop has no such value.
    fn of<T: ToString>(fact: Option<Fact<T>>) -> Self {
        match fact {
            Some(Fact::Known(value, at)) => Self::cited(value, Some(at)),
            Some(_) => Self::plain("?"),
            None => Self::plain("-"),
        }
    }
}

pub fn fold(analysis: &Analysis, path: &Path, links: &Links<'_>, marking_given: bool) -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::new();
    let errors = analysis.violations.iter().filter(|found| found.severity == Severity::Error && !marking_given);
    let errors: FxHashSet<(Rule, PortId, InterfaceId)> =
        errors.filter_map(|found| Some((found.diagnostic.rule, found.port?, found.interface))).collect();
    // What the hop check does not look at, such as a gateway's MTU or a buffer.
    let other_error = |hop: &Hop| {
        let at_receiver = [Rule::ClassNotLossless, Rule::MtuTooSmall, Rule::VlanNotCarried].map(|rule| (rule, hop.to));
        let at_sender = [Rule::LosslessDropAction, Rule::VlanNotCarried].map(|rule| (rule, hop.from));
        let mut suspects =
            at_receiver.into_iter().chain(at_sender).filter_map(|(rule, port)| Some((rule, port?, hop.interface)));
        suspects.find(|suspect| errors.contains(suspect)).map(|(rule, ..)| rule)
    };
    for (hop, stage) in path.hops.list.iter().zip(&path.stages) {
        let (network, unsteered) = (&analysis.network, Steering::default());
        let steering =
            links.get(&[hop.from, hop.to].map(|end| end.filter(|id| network.is_switch(*id)))).unwrap_or(&unsteered);
        let mut row = row(analysis, hop, path.hops.streams.sender(hop.sender), steering, *stage, marking_given);
        if let Some(rule) = other_error(hop).filter(|_| row.standing == Standing::Good) {
            (row.result, row.standing) = (format!("see {rule}"), Standing::Bad);
        }
        if let Some((filter, ..)) =
            steering.filters.iter().find(|(.., decision)| matches!(decision, Decision::Drops(_)))
        {
            (row.result, row.standing) = (format!("dropped by {}", filter.name), Standing::Bad);
        } else if row.standing == Standing::Good && steering.filters.iter().any(|(.., own)| *own == Decision::Undecided)
        {
            (row.result, row.standing) = ("filter not decided".to_owned(), Standing::Doubtful);
        }
        let same_values =
            |other: &Row| other.cells.iter().zip(&row.cells).all(|(left, right)| left.value == right.value);
        let is_same_link = |other: &Row| {
            other.from.iter().zip(&other.to).any(|link| Some(link) == row.from.first().zip(row.to.first()))
        };
        // A link that traffic reaches in two classes, after a fault upstream, is shown once.
        if row.cells[4].value == "-" && rows.iter().any(is_same_link) {
            continue;
        }
        let port = row.from.iter().chain(&row.to).next().map(|end| (end.device, end.port));
        match rows.iter_mut().find(|other| other.stage == row.stage && other.result == row.result && same_values(other))
        {
            // Subinterfaces of one link that fare alike count once.
            Some(other)
                if hop.interface != InterfaceId::FIRST
                    && other.from.iter().chain(&other.to).any(|end| Some((end.device, end.port)) == port) => {}
            Some(other) => {
                other.from.extend(row.from);
                other.to.extend(row.to);
                other.links += 1;
                for (cell, origin) in other
                    .cells
                    .iter_mut()
                    .zip(row.cells)
                    .filter_map(|(cell, more)| Some((cell, *more.origins.first()?)))
                {
                    cell.origins.extend(
                        Some(origin).filter(|origin| cell.origins.iter().all(|known| known.path != origin.path)),
                    );
                }
            }
            None => rows.push(row),
        }
    }
    for (stage, devices) in &path.peer_links {
        let [from, to] = devices.map(|id| {
            vec![End {
                device: analysis.network.device(id).name,
                port: "peer-link".into(),
                parent: None,
                alias: None,
                has_profile: false,
            }]
        });
        let cells = COLUMNS.map(|_| Cell::plain("-"));
        rows.push(Row {
            stage: *stage,
            from,
            to,
            links: 1,
            cells,
            result: "see peer-link-lossy".to_owned(),
            standing: Standing::Doubtful,
            stop: None,
        });
    }
    rows.order_by_key(|row| (row.stage, row.standing, std::cmp::Reverse(row.links)));
    rows
}

/// Removes what follows the first stage at which filters drop the traffic on every link.
pub fn cut_at_filter(rows: &mut Vec<Row>) -> Option<Stop> {
    let mut stages = rows.chunk_by(|a, b| a.stage == b.stage);
    let &Row { stage, stop, .. } = stages.find(|rows| rows.iter().all(|row| row.stop.is_some()))?.first()?;
    rows.retain(|row| row.stage <= stage);
    stop
}

fn filters(steering: &Steering<'_>) -> Cell {
    let names: Vec<&str> = steering.filters.iter().map(|(filter, ..)| filter.name.as_str()).collect();
    let worst = steering.filters.iter().rev().max_by_key(|(.., decision)| decision);
    worst.map_or(Cell::plain("-"), |(filter, ..)| Cell::cited(names.join(", "), Some(filter.bound_at)))
}

fn row(
    analysis: &Analysis,
    hop: &Hop,
    sender: &Sender,
    steering: &Steering<'_>,
    stage: usize,
    marking_given: bool,
) -> Row {
    let network = &analysis.network;
    let [from, to] = hop.ports(network);
    let packet = hop.crossing.packet;
    let marked_at = sender.rewrite.map(|rewrite| rewrite.at).or(sender.marked_at.filter(|_| !marking_given));
    let untagged = [to, from].into_iter().flatten().find_map(Port::untagged);
    let tagged = || [to, from].into_iter().flatten().find_map(|port| port.interface.mode.origin());
    let queue = from.zip(packet.and_then(|packet| packet.class)).and_then(|(from, class)| from.queue(class));
    let class = to.zip(packet).map(|(to, packet)| {
        let entry = hop
            .stream
            .classify(packet, to, hop.from.is_some_and(|from| network.is_switch(from)))
            .and_then(Classified::entry);
        entry.map_or_else(|| hop.crossing.class.zip(to.interface.classifier.origin()).into(), |entry| entry.class)
    });
    let class_mtu = to.zip(hop.crossing.class).and_then(|(to, class)| to.class(class)?.mtu);
    let limits = [from, to]
        .into_iter()
        .flatten()
        .filter(|port| port.nic.is_none() || [from, to].iter().flatten().all(|end| end.nic.is_some()));
    let mtu = limits.map(|port| port.interface.mtu).chain(class_mtu).min_by_key(Fact::get);
    let is_unshown = !marking_given && network.port(sender.port).nic.as_ref().is_some_and(|nic| nic.dscp_unshown);
    let dscp = packet.map(|packet| packet.dscp).filter(|dscp| !is_unshown || dscp.get() != 0);
    let cells = [
        dscp.map_or(Cell::plain("?"), |dscp| Cell::cited(dscp, marked_at)),
        packet.and_then(|packet| packet.pcp).map_or(Cell::cited("none", untagged), |pcp| Cell::cited(pcp, tagged())),
        Cell::of(class),
        pause(hop, from, to),
        queue.map_or(Cell::plain("-"), |queue| Cell::cited(queue.number, queue.scheduler.origin())),
        Cell::of(queue.map(|queue| queue.congestion.map(Congestion::name))),
        Cell::of(mtu),
        steering.vlan.map_or(Cell::plain("-"), |vlan| {
            Cell::cited(
                vlan,
                [to, from]
                    .into_iter()
                    .flatten()
                    .filter(|port| port.nic.is_none())
                    .find_map(|port| port.interface.mode.origin()),
            )
        }),
        match steering.vrf {
            Some((Vrf(name), _)) if name.is_empty() => Cell::plain(DEFAULT_VRF),
            Some((Vrf(name), at)) => Cell::cited(name, at),
            None => Cell::plain("-"),
        },
        filters(steering),
    ];
    let too_large =
        packet_size(network, hop).filter(|size| mtu.and_then(|mtu| mtu.get()).is_some_and(|mtu| mtu < *size));
    let (result, standing) = match (result(hop.crossing.outcome), too_large) {
        ((fault, Standing::Bad), Some(size)) => (format!("{fault}; {size} bytes do not fit"), Standing::Bad),
        (_, Some(size)) => (
            format!("{size} bytes do not fit"),
            if hop.stream.size_assumed { Standing::Doubtful } else { Standing::Bad },
        ),
        ((_, Standing::Good), None) if mtu.is_some_and(|mtu| mtu.is_unknown()) => {
            ("not all shown".to_owned(), Standing::Doubtful)
        }
        ((result, standing), None) => (result.to_owned(), standing),
    };
    // The interface may be meant for other traffic.
    let standing = if hop.reach == Reach::OffPath { standing.min(Standing::Doubtful) } else { standing };
    let ends = |end: Option<_>| end.map(|end| analysis.end_through(end, hop.interface)).into_iter().collect();
    Row {
        stage,
        from: ends(hop.from),
        to: ends(hop.to),
        links: 1,
        cells,
        result,
        standing,
        stop: steering.stop(network),
    }
}

fn pause(hop: &Hop, from: Option<&Port>, to: Option<&Port>) -> Cell {
    let ends = || [to, from].into_iter().flatten();
    if hop.crossing.outcome == Outcome::LinkPause {
        return Cell::cited("link", ends().find_map(Port::link_pause_line));
    }
    if let Some((mode, at)) = [Pfc::Off, Pfc::Auto]
        .into_iter()
        .find_map(|mode| Some((mode, ends().find_map(|port| port.pfc.origin_if(mode))?)))
    {
        return Cell::cited(mode.name(), Some(at));
    }
    let paused = to.zip(hop.crossing.class).and_then(|(to, class)| to.class(class)).map(|class| class.pauses);
    let obeyed = || {
        from.zip(hop.crossing.packet?.class).and_then(|(from, class)| from.class(class)).map(|class| class.stopped_by)
    };
    Cell::of(Some(paused.or_else(obeyed).unwrap_or_default()))
}

fn result(outcome: Outcome) -> (&'static str, Standing) {
    match outcome {
        Outcome::Lossless | Outcome::LinkPause => ("lossless", Standing::Good),
        Outcome::Unproven => ("not all shown", Standing::Doubtful),
        Outcome::Lossy => ("no flow control", Standing::Doubtful),
        Outcome::Silenced => ("see the findings", Standing::Doubtful),
        Outcome::Fault(Fault::PauseConflict) => ("link pause against PFC", Standing::Bad),
        Outcome::Fault(Fault::NoClassifier) => ("no classifier", Standing::Bad),
        Outcome::Fault(Fault::CosLost) => ("no PCP to classify by", Standing::Bad),
        Outcome::Fault(Fault::Unmatched) => ("matches no class", Standing::Bad),
        Outcome::Fault(Fault::ClassLossy) => ("class is not lossless", Standing::Bad),
        Outcome::Fault(Fault::PfcOff { .. }) => ("PFC off", Standing::Bad),
        Outcome::Fault(Fault::PriorityMismatch) => ("pause is not obeyed", Standing::Bad),
    }
}
