//! Carries every stream along every shortest path of one domain, a batch of source switches at a time.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::routes::{Adjacency, Level, Sources};
use super::stream::add_distinct;
use super::{Domain, FlowControl, Packet, Reach, Routes, SenderId, Stream, Traffic, Vertex, Walker};
use crate::network::reach::Domains;
use crate::network::{DeviceId, InterfaceId, PortId};

/// A search that goes no farther than this is a short one. Only a ring or a chain of switches has longer paths.
const NEARBY: usize = 16;

/// A stream by its position in [`Wave::streams`], with one of its senders.
type Numbered = (usize, SenderId);

/// The streams at one vertex, each with a bit for every source that sends it.
type Load = Vec<(Numbered, Sources)>;

/// For each adjacency of a vertex that one stream has crossed, what it became: a part of [`Wave::arrivals`].
type Crossed = Vec<Option<Range<u32>>>;

type Shared = FxHashMap<(PortId, Stream), Vec<Traffic>>;

/// For each vertex, the streams that come in by the edge ports of its VLANs and VRFs.
pub fn entering(domains: &Domains, routes: &Routes, entered: &[(PortId, Traffic)]) -> Vec<Vec<Traffic>> {
    let mut entering = vec![Vec::new(); routes.neighbours.len()];
    for (attachment, traffic) in entered.iter().filter_map(|(port, own)| Some((domains.attachment(*port)?, own))) {
        for vertex in domains.legs(attachment).iter().flat_map(|leg| routes.vertices_of(leg.entry)) {
            add_distinct(&mut entering[vertex.index()], *traffic);
        }
    }
    entering
}

/// The tables are indexed by vertex, and reused from batch to batch.
struct Wave<'g> {
    routes: &'g Routes,
    domain: Domain,
    streams: Vec<Stream>,
    numbers: FxHashMap<Stream, usize>,
    /// Kept so that a stream crosses each cable once, however many sources send it.
    crossed: Vec<Vec<(usize, Crossed)>>,
    arrivals: Vec<Numbered>,
    /// The same by cable, where several VLANs or VRFs of a switch may share one.
    shared: Shared,
    has_twin: Vec<bool>,
    /// The sources for which a vertex is one step farther along a shortest path.
    onward: Vec<Sources>,
    here: Vec<Load>,
    there: Vec<Load>,
}

impl<'g> Wave<'g> {
    fn new(routes: &'g Routes, domain: Domain) -> Self {
        let vertices = routes.neighbours.len();
        Self {
            routes,
            domain,
            streams: Vec::new(),
            numbers: FxHashMap::default(),
            crossed: vec![Vec::new(); vertices],
            arrivals: Vec::new(),
            shared: Shared::default(),
            has_twin: routes.twins(),
            onward: vec![0; vertices],
            here: vec![Vec::new(); vertices],
            there: vec![Vec::new(); vertices],
        }
    }

    fn numbered(&mut self, (stream, sender): Traffic) -> Numbered {
        if let Some(last) = self.arrivals.last().filter(|(last, _)| self.streams[*last] == stream) {
            return (last.0, sender);
        }
        let number = *self.numbers.entry(stream).or_insert(self.streams.len());
        self.streams.extend((number == self.streams.len()).then_some(stream));
        (number, sender)
    }

    /// Follows the paths of at most `radius` steps. Gives the length of the longest search.
    fn spread(&mut self, walker: &mut Walker<'_>, sources: &[(Vertex, Vec<Numbered>)], radius: usize) -> usize {
        let mut longest = 0;
        for batch in sources.chunks(Sources::BITS as usize) {
            for (bit, (source, sent)) in batch.iter().enumerate() {
                self.here[source.index()] = sent.iter().map(|traffic| (*traffic, 1 << bit)).collect();
            }
            let batch: Vec<Vertex> = batch.iter().map(|(source, _)| *source).collect();
            let levels = self.routes.shortest_paths(&batch, self.domain, &self.routes.is_edge, radius);
            for (distance, level) in levels.iter().enumerate() {
                self.advance(walker, level, levels.get(distance + 1).unwrap_or(&Level::new()));
            }
            longest = longest.max(levels.len());
        }
        longest
    }

    fn advance(&mut self, walker: &mut Walker<'_>, level: &Level, beyond: &Level) {
        for (vertex, bits) in beyond {
            self.onward[vertex.index()] = *bits;
        }
        for (vertex, _) in level {
            let mut load = std::mem::take(&mut self.here[vertex.index()]);
            for (traffic, bits) in load.drain(..).filter(|_| !beyond.is_empty()) {
                self.send(walker, *vertex, traffic, bits);
            }
            self.here[vertex.index()] = load;
        }
        for (vertex, _) in beyond {
            self.onward[vertex.index()] = 0;
        }
        std::mem::swap(&mut self.here, &mut self.there);
    }

    fn send(&mut self, walker: &mut Walker<'_>, vertex: Vertex, (number, sender): Numbered, bits: Sources) {
        let (neighbours, mut all) =
            (&self.routes.neighbours[vertex.index()], std::mem::take(&mut self.crossed[vertex.index()]));
        let position = all.iter().position(|(own, _)| *own == number).unwrap_or_else(|| {
            all.push((number, vec![None; neighbours.len()]));
            all.len() - 1
        });
        let mut arrived = Vec::new();
        for (adjacency, crossed) in neighbours.iter().zip(&mut all[position].1) {
            let bits = bits & self.onward[adjacency.to.index()];
            if bits == 0 || !adjacency.serves(self.domain) {
                continue;
            }
            let part = crossed.get_or_insert_with(|| {
                let (start, to) = (self.arrivals.len() as u32, self.routes.device(adjacency.to));
                let shared = self.has_twin[vertex.index()].then_some(&mut self.shared);
                walker.forward(adjacency, to, (self.streams[number], sender), shared, &mut arrived);
                for traffic in arrived.drain(..) {
                    let numbered = self.numbered(traffic);
                    self.arrivals.push(numbered);
                }
                start..self.arrivals.len() as u32
            });
            for arrival in &self.arrivals[part.start as usize..part.end as usize] {
                merge(&mut self.there[adjacency.to.index()], *arrival, bits);
            }
        }
        self.crossed[vertex.index()] = all;
    }

    /// For each stream, whether it or any that it becomes could still reach a cable that it has not crossed.
    fn unfinished(&self) -> Vec<bool> {
        let (mut pending, mut comes_from) = (Vec::new(), vec![Vec::new(); self.streams.len()]);
        for (neighbours, all) in self.routes.neighbours.iter().zip(&self.crossed) {
            for (number, crossed) in all {
                for (adjacency, part) in neighbours.iter().zip(crossed).filter(|(own, _)| own.serves(self.domain)) {
                    let Some(part) = part else {
                        pending.push(*number);
                        continue;
                    };
                    for (next, _) in &self.arrivals[part.start as usize..part.end as usize] {
                        comes_from[*next].push(*number);
                        pending.extend((!self.has_left(adjacency.to, *next)).then_some(*next));
                    }
                }
            }
        }
        let mut is_unfinished = vec![false; self.streams.len()];
        while let Some(number) = pending.pop() {
            is_unfinished[number] = true;
            pending.append(&mut comes_from[number]);
        }
        is_unfinished
    }

    fn has_left(&self, vertex: Vertex, number: usize) -> bool {
        self.crossed[vertex.index()].iter().any(|(own, _)| *own == number)
    }
}

fn merge(load: &mut Load, traffic: Numbered, bits: Sources) {
    match load.iter_mut().find(|((number, _), _)| *number == traffic.0) {
        Some((_, known)) => *known |= bits,
        None => load.push((traffic, bits)),
    }
}

impl Walker<'_> {
    /// Adds the hops between edge switches that the streams of one domain take.
    pub(super) fn follow_paths(&mut self, domain: Domain, routes: &Routes, entering: &[Vec<Traffic>]) {
        let is_own = |(stream, _): &&Traffic| Domain::of(stream) == domain;
        if !entering.iter().flatten().any(|traffic| is_own(&traffic)) {
            return;
        }
        let (mut wave, mut first) = (Wave::new(routes, domain), Vec::new());
        for (vertex, all) in routes.vertices().zip(entering) {
            let sent: Vec<Numbered> = all.iter().filter(is_own).map(|traffic| wave.numbered(*traffic)).collect();
            first.extend((!sent.is_empty()).then_some((vertex, sent)));
        }
        let mut rest = first.split_off(first.len().min(Sources::BITS as usize));
        let (longest, mut radius) = (wave.spread(self, &first, usize::MAX), NEARBY);
        // Sources share no steps around a ring, but short searches may take their streams over all of its cables.
        while radius * 4 < longest && !rest.is_empty() {
            wave.spread(self, &rest, radius);
            let is_unfinished = wave.unfinished();
            rest.retain(|(source, sent)| {
                sent.iter().any(|(own, _)| is_unfinished[*own] || !wave.has_left(*source, *own))
            });
            radius *= 4;
        }
        wave.spread(self, &rest, usize::MAX);
    }

    /// Sends traffic over every cable to one neighbour, and puts the distinct streams that arrive in `arrived`.
    fn forward(
        &mut self,
        adjacency: &Adjacency,
        to: DeviceId,
        traffic: Traffic,
        mut shared: Option<&mut Shared>,
        arrived: &mut Vec<Traffic>,
    ) {
        let roles = self.layout.roles;
        for cable in
            adjacency.joints.iter().map(|joint| joint.ports).filter(|ends| Domain::of(&traffic.0).includes(roles, ends))
        {
            let Some(shared) = &mut shared else {
                self.cross_cable(cable, traffic, arrived);
                continue;
            };
            let beyond = shared.entry((cable[0], traffic.0)).or_insert_with(|| {
                let mut beyond = Vec::new();
                self.cross_cable(cable, traffic, &mut beyond);
                beyond
            });
            for next in beyond {
                add_distinct(arrived, *next);
            }
        }
        if adjacency.has_peer_link {
            add_distinct(arrived, (self.across_peer_link(to, traffic.0), traffic.1));
        }
        for traffic in arrived {
            self.arrive(to, *traffic);
        }
    }

    fn cross_cable(&mut self, cable: [PortId; 2], traffic: Traffic, arrived: &mut Vec<Traffic>) {
        if self.is_plain(cable) {
            self.hop(cable.map(Some), InterfaceId::FIRST, traffic, Reach::Plain);
        } else {
            self.cross_link(cable.map(Some), traffic, Reach::Certain, |_, next| add_distinct(arrived, next));
        }
    }

    /// A link in a PFC fabric that nothing sets up, or declares, for RoCE.
    fn is_plain(&self, ends: [PortId; 2]) -> bool {
        let has_no_qos = || ends.iter().all(|end| self.network.port(*end).is_bare());
        let has_link_pause = || ends.iter().all(|end| self.network.port(*end).uses_link_pause());
        let is_meant =
            self.network.site.config.intent.is_lossless() || ends.iter().any(|end| self.layout.roles[*end].carries);
        !is_meant && has_no_qos() && !has_link_pause() && self.layout.flow_control_at(ends[0]) == FlowControl::Pfc
    }

    /// Traffic that crosses a peer-link is not checked there. It is followed further only if the
    /// partner would keep it lossless, and in the class that the partner uses for it.
    fn across_peer_link(&mut self, partner: DeviceId, stream: Stream) -> Stream {
        let (network, roles) = (self.network, self.layout.roles);
        let ports = || network.ports_of(partner).filter(|(id, _)| roles[*id].edge).map(|(_, port)| port);
        let reclassify = |packet: &Packet| {
            let class = ports()
                .find_map(|port| port.class_of(packet.dscp, packet.pcp).filter(|class| port.is_lossless(*class)))?;
            Some(Packet { class: Some(class), ..*packet })
        };
        let candidates = &mut self.found.streams.candidates;
        let packets: Vec<Packet> = candidates.get(&stream.packets).iter().filter_map(reclassify).collect();
        Stream { packets: candidates.store(&packets), ..stream }
    }
}
