//! Access lists, reduced to what they do with UDP to port 4791.

use std::net::IpAddr;
use std::sync::Arc;

use super::{Address, Certainty, DscpSet, IpFamily, Origin, Sparse, Text};

pub const VXLAN_PORT: u16 = 4789;
pub const ROCE_PORT: u16 = 4791;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Permit,
    Deny,
}

/// The addresses that equal `ip` in every bit that `wildcard` lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AddressMatch {
    pub ip: IpAddr,
    pub wildcard: u128,
}

/// An entry that RoCE can match, or that denies VXLAN. Those for other protocols and ports are left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilterEntry {
    pub action: Action,
    /// `None` for any address.
    pub source: Option<AddressMatch>,
    pub destination: Option<AddressMatch>,
    pub dscps: DscpSet,
    /// `Possible` where it also tests something that is not modelled, or was not understood.
    pub certainty: Certainty,
    /// It denies UDP to port 4789 and not RoCE itself, so it can stop only a tunnel.
    pub is_for_vxlan: bool,
    pub at: Origin,
}

/// An access list as it is bound in one place. The first entry that matches decides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter {
    pub name: Text,
    /// The line that puts it in force.
    pub bound_at: Origin,
    /// `None` if it sees both.
    pub family: Option<IpFamily>,
    pub entries: Arc<[FilterEntry]>,
    /// What becomes of the rest, and the line that opens the list. `None` if the list is not shown whole.
    pub otherwise: Option<(Action, Origin)>,
}

/// A packet must pass all the filters of its direction.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filters {
    pub ingress: Sparse<Arc<Filter>>,
    pub egress: Sparse<Arc<Filter>>,
}

/// What is known of some RoCE packets.
#[derive(Clone, Copy, Debug)]
pub struct Datagram {
    pub family: IpFamily,
    /// The subnet that the address lies in, which is of one address where that is known.
    pub source: Option<Address>,
    pub destination: Option<Address>,
    pub dscps: DscpSet,
}

/// Whether an entry takes some packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fit {
    No,
    Maybe,
    Yes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decision {
    Passes,
    Undecided,
    /// By the entry at this position, or else for want of one.
    Drops(Option<usize>),
}

fn bits(ip: IpAddr) -> (u128, u32) {
    match ip {
        IpAddr::V4(ip) => (ip.to_bits().into(), 32),
        IpAddr::V6(ip) => (ip.to_bits(), 128),
    }
}

impl AddressMatch {
    fn fit(self, subnet: Option<Address>) -> Fit {
        let (wanted, width) = bits(self.ip);
        let (own, prefix) = match subnet {
            Some(subnet) if subnet.ip.is_ipv4() != self.ip.is_ipv4() => return Fit::No,
            Some(subnet) => (bits(subnet.ip).0, subnet.prefix.into()),
            None => (0, 0),
        };
        let all = u128::MAX >> (128 - width);
        let (tested, unknown) = (all & !self.wildcard, all.checked_shr(prefix).unwrap_or(0));
        if (wanted ^ own) & tested & !unknown != 0 {
            Fit::No
        } else if tested & unknown != 0 {
            Fit::Maybe
        } else {
            Fit::Yes
        }
    }
}

impl FilterEntry {
    pub fn fit_of_source(&self, subnet: Option<Address>, dscps: DscpSet) -> Fit {
        if (dscps & self.dscps).is_empty() {
            return Fit::No;
        }
        let by_marking = if dscps.without(self.dscps).is_empty() { Fit::Yes } else { Fit::Maybe };
        self.fit_of(self.source, subnet).min(by_marking)
    }

    pub fn fit_of_destination(&self, subnet: Option<Address>) -> Fit {
        self.fit_of(self.destination, subnet)
    }

    fn fit_of(&self, wanted: Option<AddressMatch>, subnet: Option<Address>) -> Fit {
        let best = if self.certainty == Certainty::Certain { Fit::Yes } else { Fit::Maybe };
        if self.is_for_vxlan { Fit::No } else { wanted.map_or(best, |wanted| wanted.fit(subnet).min(best)) }
    }
}

impl Filter {
    pub fn sees(&self, family: IpFamily) -> bool {
        self.family.is_none_or(|own| own == family)
    }

    pub fn decide(&self, datagram: Datagram) -> Decision {
        if !self.sees(datagram.family) {
            return Decision::Passes;
        }
        let (mut may_pass, mut may_drop) = (false, false);
        let fit = |entry: &FilterEntry| {
            entry.fit_of_source(datagram.source, datagram.dscps).min(entry.fit_of_destination(datagram.destination))
        };
        let entries =
            self.entries.iter().enumerate().map(|(position, entry)| (Some(position), entry.action, fit(entry)));
        for (position, action, fit) in entries.chain(self.otherwise.map(|(action, _)| (None, action, Fit::Yes))) {
            match (action, fit) {
                (_, Fit::No) => {}
                (Action::Permit, Fit::Maybe) => may_pass = true,
                (Action::Deny, Fit::Maybe) => may_drop = true,
                (Action::Permit, Fit::Yes) if !may_drop => return Decision::Passes,
                (Action::Deny, Fit::Yes) if !may_pass => return Decision::Drops(position),
                (_, Fit::Yes) => break,
            }
        }
        Decision::Undecided
    }

    /// Whether it may drop any RoCE at all.
    pub fn is_strict(&self) -> bool {
        let family = self.family.unwrap_or(IpFamily::V4);
        self.decide(Datagram { family, source: None, destination: None, dscps: DscpSet::ALL }) != Decision::Passes
    }

    /// Whether it denies VXLAN's port, or what it does not name.
    pub fn is_closed(&self) -> bool {
        let takes_all = |entry: &&FilterEntry| {
            entry.fit_of_source(None, DscpSet::ALL).min(entry.fit_of_destination(None)) == Fit::Yes
        };
        let last = self.entries.iter().rfind(takes_all).map(|entry| entry.action);
        last.or(self.otherwise.map(|(action, _)| action)) != Some(Action::Permit)
            || self.entries.iter().any(|entry| entry.is_for_vxlan)
    }

    /// The line behind a [`Decision::Drops`].
    pub fn dropping_line(&self, entry: Option<usize>) -> Origin {
        let line = entry.and_then(|position| self.entries.get(position)).map(|entry| entry.at);
        line.or(self.otherwise.map(|(_, at)| at)).unwrap_or(self.bound_at)
    }
}

impl Filters {
    pub fn of(&self, is_ingress: bool) -> &[Arc<Filter>] {
        if is_ingress { &self.ingress } else { &self.egress }
    }
}
