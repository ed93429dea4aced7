//! Traffic in flight. Senders whose packets look alike share one stream, so the work grows with
//! links and not with hosts.

use rustc_hash::FxHashMap;

use crate::model::{ClassId, Dscp, IpFamily, Marking, Origin, Priority, RdmaMtu, Text};
use crate::network::{InterfaceId, PortId};

/// One marking, and its class in the device that it is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Packet {
    pub dscp: Dscp,
    /// `None` without a tag, and after any hop that had none.
    pub pcp: Option<Priority>,
    pub class: Option<ClassId>,
}

impl Packet {
    pub fn is_marked_by_pcp_only(self) -> bool {
        self.dscp == Dscp::ZERO && self.pcp.is_some_and(|pcp| pcp != Priority::ZERO)
    }
}

impl std::fmt::Display for Packet {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.pcp.filter(|_| self.is_marked_by_pcp_only()) {
            Some(pcp) => write!(formatter, "PCP {pcp}"),
            None => write!(formatter, "DSCP {}", self.dscp),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packets {
    /// A finding has explained where it went wrong, so only its size is still checked.
    Lost,
    One(Packet),
    /// The sender's marking is not shown, and is one of these. All must fail for a finding.
    AnyOf(u32),
}

/// The lists behind [`Packets::AnyOf`].
#[derive(Clone, Debug, Default)]
pub struct Candidates {
    lists: Vec<Vec<Packet>>,
    positions: FxHashMap<Vec<Packet>, u32>,
}

impl Candidates {
    pub fn store(&mut self, packets: &[Packet]) -> Packets {
        match packets {
            [] => Packets::Lost,
            [only] => Packets::One(*only),
            _ => Packets::AnyOf(self.positions.get(packets).copied().unwrap_or_else(|| {
                let position = self.lists.len() as u32;
                self.lists.push(packets.to_vec());
                self.positions.insert(packets.to_vec(), position);
                position
            })),
        }
    }

    pub fn get<'a>(&'a self, packets: &'a Packets) -> &'a [Packet] {
        match packets {
            Packets::Lost => &[],
            Packets::One(packet) => std::slice::from_ref(packet),
            Packets::AnyOf(position) => &self.lists[*position as usize],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stream {
    pub packets: Packets,
    pub marking_assumed: bool,
    pub family: Option<IpFamily>,
    pub size: Option<RdmaMtu>,
    pub size_assumed: bool,
    /// The congestion notifications that the same sender returns.
    pub cnp: Option<Packet>,
    pub cnp_assumed: bool,
    /// Marked by PCP alone.
    pub bridged_only: bool,
    /// The switch that it is in routes it, which replaces its PCP.
    pub routed: bool,
    /// It crosses routed links inside VXLAN.
    pub tunnelled: bool,
    /// A switch has changed its marking.
    pub rewritten: bool,
}

impl Stream {
    pub fn is_lost(&self) -> bool {
        matches!(self.packets, Packets::Lost)
    }
}

/// A stream, with one of its senders.
pub type Traffic = (Stream, SenderId);

/// Streams mostly differ in their packets, which are quicker to compare.
pub(super) fn add_distinct(known: &mut Vec<Traffic>, traffic: Traffic) {
    if known.iter().all(|(stream, _)| stream.packets != traffic.0.packets || *stream != traffic.0) {
        known.push(traffic);
    }
}

/// The tables that traffic and hops refer to by number. They only grow.
#[derive(Debug, Default)]
pub struct Streams {
    pub(super) senders: Vec<Sender>,
    pub(super) candidates: Candidates,
}

impl Streams {
    pub fn sender(&self, id: SenderId) -> &Sender {
        &self.senders[id.index()]
    }

    pub(super) fn add_sender(&mut self, sender: Sender) -> SenderId {
        self.senders.push(sender);
        SenderId(self.senders.len() as u32 - 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SenderId(u32);

impl SenderId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A classifier entry that changed a stream's marking.
#[derive(Clone, Copy, Debug)]
pub struct Rewrite {
    pub port: PortId,
    pub interface: InterfaceId,
    pub entry: Text,
    /// The packet as it came in.
    pub before: Packet,
    pub at: Origin,
}

/// Where a stream came from, for findings to cite.
#[derive(Clone, Copy, Debug)]
pub struct Sender {
    /// A NIC, or an edge port that stands in for its host.
    pub port: PortId,
    pub interface: InterfaceId,
    /// The host's own setting, if that is what marks the stream.
    pub marking: Option<Marking>,
    pub marked_at: Option<Origin>,
    pub sized_at: Option<Origin>,
    pub cnp_at: Option<Origin>,
    pub rewrite: Option<Rewrite>,
}
