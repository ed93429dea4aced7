//! Takes traffic across links, and keeps a list of the hops. It changes nothing in the network or the roles.

use std::cell::OnceCell;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::edge::LocalSubnets;
use super::stream::add_distinct;
use super::{Emission, FlowControl, Hop, Layout, Passage, Reach, Rewrite, Sender, Stream, Streams, Traffic, cross};
use crate::network::{DeviceId, InterfaceId, Network, PortId};

/// What following some traffic found.
#[derive(Debug)]
pub struct Hops {
    pub list: Vec<Hop>,
    pub emissions: Vec<Emission>,
    /// What the hops refer to: the tables that the walk began with, and what it added.
    pub streams: Streams,
    /// For each switch, the distinct streams that reached it.
    pub arrived: Vec<Vec<Traffic>>,
    /// What came in by each edge port.
    pub(super) entered: Vec<(PortId, Traffic)>,
}

pub struct Walker<'a> {
    pub(super) network: &'a Network,
    pub(super) layout: Layout<'a>,
    pub(super) local_subnets: OnceCell<LocalSubnets>,
    passages: FxHashSet<Arc<Passage>>,
    pub found: Hops,
}

impl<'a> Walker<'a> {
    pub fn new(network: &'a Network, layout: Layout<'a>, streams: Streams) -> Self {
        let arrived = vec![Vec::new(); network.site.devices.len()];
        Self::resume(
            network,
            layout,
            Hops { list: Vec::new(), emissions: Vec::new(), streams, arrived, entered: Vec::new() },
        )
    }

    /// Goes on from where an earlier walk ended.
    pub(super) fn resume(network: &'a Network, layout: Layout<'a>, found: Hops) -> Self {
        Self { network, layout, local_subnets: OnceCell::new(), passages: FxHashSet::default(), found }
    }

    /// Takes traffic across a link on every interface that RoCE can use, and gives `arrive` what goes on from those
    /// that it is certain to use.
    pub fn cross_link(
        &mut self,
        ends: [Option<PortId>; 2],
        traffic: Traffic,
        reach: Reach,
        mut arrive: impl FnMut(InterfaceId, Traffic),
    ) {
        let Some(port) = ends[0].or(ends[1]) else { return };
        for interface in self.network.interfaces(port) {
            if self.network.is_certain(port, interface) {
                arrive(interface, self.hop(ends, interface, traffic, reach));
            } else {
                self.hop(ends, interface, traffic, Reach::OffPath);
            }
        }
    }

    /// Checks and records one hop. Gives the traffic as it goes on.
    pub(super) fn hop(
        &mut self,
        [from, to]: [Option<PortId>; 2],
        interface: InterfaceId,
        (stream, sender): Traffic,
        reach: Reach,
    ) -> Traffic {
        let is_alike = |last: &&Hop| last.has_ends_like([from, to], interface, self.layout) && last.stream == stream;
        let passage = match self.found.list.last().filter(is_alike).map(|last| last.passage.clone()) {
            Some(passage) => {
                debug_assert_eq!(passage, self.passage([from, to], interface, stream));
                passage
            }
            None => self.passage([from, to], interface, stream),
        };
        let (next, hop) = (passage.crossing.next, Hop { from, to, interface, reach, sender, passage });
        let rewrite = self.rewrite_on(&hop);
        self.found.list.push(hop);
        let Some(rewrite) = rewrite else { return (next, sender) };
        let streams = &mut self.found.streams;
        (next, streams.add_sender(Sender { rewrite: Some(rewrite), ..*streams.sender(sender) }))
    }

    fn passage(&mut self, [from, to]: [Option<PortId>; 2], interface: InterfaceId, stream: Stream) -> Arc<Passage> {
        let [from_port, to_port] = [from, to].map(|end| end.map(|end| self.network.port_through(end, interface)));
        let flow_control = to.or(from).map_or(FlowControl::Lossy, |end| self.layout.flow_control_at(end));
        let crossing = cross(from_port, to_port, stream, flow_control, &mut self.found.streams.candidates);
        let passage = Passage { stream, crossing };
        self.passages.get(&passage).cloned().unwrap_or_else(|| {
            let new = Arc::new(passage);
            self.passages.insert(new.clone());
            new
        })
    }

    pub(super) fn arrive(&mut self, device: DeviceId, traffic: Traffic) {
        add_distinct(&mut self.found.arrived[device.index()], traffic);
    }

    /// The line at a hop's receiver that changes the marking, if one does.
    fn rewrite_on(&self, hop: &Hop) -> Option<Rewrite> {
        let (port, before) = hop.to.zip(hop.crossing.packet).filter(|_| hop.crossing.next.rewritten)?;
        let entry = hop.entry(self.network)?;
        let effects = entry.effects.as_ref()?;
        let new_dscp = effects.dscp.filter(|(dscp, _)| *dscp != before.dscp).map(|(_, at)| at);
        let new_pcp = effects.pcp.filter(|(pcp, _)| Some(*pcp) != before.pcp).map(|(_, at)| at);
        Some(Rewrite { port, interface: hop.interface, entry: entry.name, before, at: new_dscp.or(new_pcp)? })
    }
}
