//! ACL rules that are lists of fields, as Cumulus and SONiC write them, reduced to what they do with RoCE.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use crate::model::*;

const UDP: u32 = 17;
/// No NIC sends RoCE from a well-known port.
const FIRST_SOURCE_PORT: u32 = 1024;

/// One thing that a rule asks of a packet.
#[derive(Clone)]
pub enum Test<'a> {
    Source(&'a str),
    Destination(&'a str),
    Protocol(&'a str),
    /// Ports or ranges, of which one must match.
    SourcePorts(Vec<&'a str>),
    DestinationPorts(Vec<&'a str>),
    Dscp(&'a str),
    /// An EtherType, or a name for a kind of packet.
    Kind(&'a str),
    NotRoce,
    Unknown,
}

/// `None` if no RoCE packet of this family passes the tests.
pub fn entry(action: Action, at: Origin, family: IpFamily, tests: &[Test<'_>]) -> Option<FilterEntry> {
    let (dscps, certainty) = (DscpSet::ALL, Certainty::Certain);
    let mut entry = FilterEntry { action, source: None, destination: None, dscps, certainty, is_for_vxlan: false, at };
    for test in tests {
        match test.narrow(&mut entry, family) {
            Some(true) => {}
            Some(false) => return None,
            None => entry.certainty = Certainty::Possible,
        }
    }
    Some(entry)
}

impl Test<'_> {
    /// Whether RoCE passes, once the entry has the addresses or DSCP asked for. `None` if that cannot be told.
    fn narrow(&self, entry: &mut FilterEntry, family: IpFamily) -> Option<bool> {
        let is_v4 = family == IpFamily::V4;
        match self {
            Self::Source(word) | Self::Destination(word) | Self::Protocol(word) | Self::Dscp(word) if is_any(word) => {
                Some(true)
            }
            Self::Source(word) | Self::Destination(word) => {
                let found = addresses(word)?;
                let is_all = found.wildcard == all_bits(found.ip);
                let side = if matches!(self, Self::Source(_)) { &mut entry.source } else { &mut entry.destination };
                *side = Some(found).filter(|_| !is_all);
                Some(found.ip.is_ipv4() == is_v4)
            }
            Self::Protocol(word) => number(word).map(|number| number == UDP).or_else(|| {
                let is_name = word.starts_with(char::is_alphabetic);
                is_name.then(|| word.eq_ignore_ascii_case("udp"))
            }),
            Self::DestinationPorts(words) => {
                let ranges = ports(words)?;
                let has = |port: u32| ranges.iter().any(|range| range.contains(&port));
                entry.is_for_vxlan = entry.action == Action::Deny && !has(ROCE_PORT.into()) && has(VXLAN_PORT.into());
                Some(has(ROCE_PORT.into()) || entry.is_for_vxlan)
            }
            Self::SourcePorts(words) => {
                let ranges = ports(words)?;
                let has_all = ranges.iter().any(|range| range.contains(&FIRST_SOURCE_PORT) && range.contains(&65_535));
                (has_all || ranges.iter().all(|range| *range.end() < FIRST_SOURCE_PORT)).then_some(has_all)
            }
            Self::Dscp(word) => {
                entry.dscps = DscpSet::of(Dscp::parse(word)?);
                Some(true)
            }
            Self::Kind(word) => match (word.to_ascii_lowercase().as_str(), number(word)) {
                ("any" | "ip", _) => Some(true),
                ("ipv4" | "ipv4any" | "non_ipv6", _) | (_, Some(0x0800)) => Some(is_v4),
                ("ipv6" | "ipv6any" | "non_ipv4", _) | (_, Some(0x86dd)) => Some(!is_v4),
                (_, Some(0x8100)) => None,
                ("non_ip" | "arp" | "arp_request" | "arp_reply", _) | (_, Some(_)) => Some(false),
                _ => None,
            },
            Self::NotRoce => Some(false),
            Self::Unknown => None,
        }
    }
}

fn is_any(word: &str) -> bool {
    word.eq_ignore_ascii_case("any") || word == "all"
}

fn number(word: &str) -> Option<u32> {
    word.strip_prefix("0x").map_or_else(|| word.parse(), |digits| u32::from_str_radix(digits, 16)).ok()
}

/// A name stands for a well-known port.
fn ports(words: &[&str]) -> Option<Vec<RangeInclusive<u32>>> {
    let range = |word: &&str| match word.split_once(['-', ':']).unwrap_or((word, word)) {
        _ if is_any(word) => Some(0..=65_535),
        _ if word.starts_with(char::is_alphabetic) => Some(0..=0),
        (first, last) => Some(number(first)?..=number(last)?),
    };
    words.iter().map(range).collect()
}

fn all_bits(ip: IpAddr) -> u128 {
    if ip.is_ipv4() { u32::MAX.into() } else { u128::MAX }
}

/// An address, alone or with a prefix length or a mask.
fn addresses(word: &str) -> Option<AddressMatch> {
    let (ip, mask) = word.split_once('/').map_or((word, None), |(ip, mask)| (ip, Some(mask)));
    let ip: IpAddr = ip.parse().ok()?;
    let wildcard = match mask.map(str::parse) {
        None => 0,
        Some(Ok(IpAddr::V4(mask))) => (!mask.to_bits()).into(),
        Some(Ok(IpAddr::V6(mask))) => !mask.to_bits(),
        Some(Err(_)) => all_bits(ip).checked_shr(Address::parse(word)?.prefix.into()).unwrap_or(0),
    };
    Some(AddressMatch { ip, wildcard })
}

/// For rules that may not see the packet at all, or not in this order.
pub fn doubted(entries: &[FilterEntry]) -> impl Iterator<Item = FilterEntry> {
    entries.iter().map(|entry| FilterEntry { certainty: Certainty::Possible, ..entry.clone() })
}
