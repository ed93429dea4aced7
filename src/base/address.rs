//! MAC and IP addresses.

use std::fmt;
use std::net::IpAddr;
use std::num::NonZeroU64;

use ipnet::IpNet;

use super::IpFamily;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mac(NonZeroU64);

impl Mac {
    /// Reads `02:00:00:00:01:10`, `02-00-00-00-01-10` or `0200.0000.0110`.
    pub fn parse(text: &str) -> Option<Self> {
        if !matches!(text.len(), 14 | 17) {
            return None;
        }
        let mut digits = text.chars().filter(|character| !matches!(character, ':' | '-' | '.'));
        let (value, count) = digits.try_fold((0_u64, 0), |(value, count), digit| {
            Some((value << 4 | u64::from(digit.to_digit(16)?), count + 1))
        })?;
        NonZeroU64::new(value).filter(|_| count == 12).map(Self)
    }
}

/// An interface's address with its prefix length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub ip: IpAddr,
    pub prefix: u8,
}

impl Address {
    /// Reads `10.0.0.1/31` or `2001:db8::1/127`.
    pub fn parse(text: &str) -> Option<Self> {
        let slash = text.bytes().rposition(|byte| byte == b'/')?;
        IpNet::new(text[..slash].parse().ok()?, text[slash + 1..].parse().ok()?).ok().map(Self::from)
    }

    /// Reads `10.0.0.1` with `255.255.255.254`.
    pub fn with_mask(ip: &str, mask: &str) -> Option<Self> {
        ipnet::Ipv4Net::with_netmask(ip.parse().ok()?, mask.parse().ok()?).ok().map(|net| IpNet::V4(net).into())
    }

    fn net(self) -> IpNet {
        IpNet::new(self.ip, self.prefix).unwrap_or_else(|_| self.ip.into())
    }

    pub fn family(self) -> IpFamily {
        if self.ip.is_ipv4() { IpFamily::V4 } else { IpFamily::V6 }
    }

    pub fn subnet(self) -> Self {
        self.net().trunc().into()
    }

    /// A /30, /31, /126 or /127: room for one cable's two ends.
    pub fn is_point_to_point(self) -> bool {
        matches!(self.net().max_prefix_len().saturating_sub(self.prefix), 1 | 2)
    }
}

impl From<IpNet> for Address {
    fn from(net: IpNet) -> Self {
        Self { ip: net.addr(), prefix: net.prefix_len() }
    }
}

/// Whether an address is valid on its own link only.
pub fn is_link_local(ip: IpAddr) -> bool {
    match ip.to_canonical() {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.ip, self.prefix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_mac_is_the_same_mac() {
        assert!(Mac::parse("02:00:00:00:01:1a").is_some());
        assert_eq!(Mac::parse("02:00:00:00:01:1a"), Mac::parse("0200.0000.011A"));
        assert_eq!(Mac::parse("Ethernet1/49/1"), None);
    }

    #[test]
    fn both_ends_of_a_slash_31_share_a_subnet() {
        let [near, far] = ["10.0.0.2/31", "10.0.0.3/31"].map(|text| Address::parse(text).unwrap());
        assert_eq!(near.subnet(), far.subnet());
        assert_eq!(Address::with_mask("10.0.0.2", "255.255.255.254"), Some(near));
    }
}
