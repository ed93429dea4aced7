//! The numbers that cross a wire, and sets of them.

mod vlan_set;

use std::fmt;
use std::ops::{BitAnd, BitOr};

pub use vlan_set::VlanSet;

macro_rules! bounded {
    ($(#[$doc:meta])* $name:ident($inner:ty), $range:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name($inner);

        impl $name {
            pub fn new(value: u64) -> Option<Self> {
                <$inner>::try_from(value).ok().filter(|value| $range.contains(value)).map(Self)
            }

            pub fn get(self) -> $inner {
                self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.get().fmt(formatter)
            }
        }
    };
}

macro_rules! bit_set {
    ($name:ident($bits:ty) of $item:ident) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $bits);

        impl $name {
            pub const EMPTY: Self = Self(0);
            pub const ALL: Self = Self(<$bits>::MAX);

            pub fn of(item: $item) -> Self {
                Self(1 << item.0)
            }

            pub fn contains(self, item: $item) -> bool {
                self.0 >> item.0 & 1 == 1
            }

            pub fn is_empty(self) -> bool {
                self.0 == 0
            }

            pub fn without(self, other: Self) -> Self {
                Self(self.0 & !other.0)
            }

            pub fn first(self) -> Option<$item> {
                (self.0 != 0).then(|| $item(self.0.trailing_zeros() as u8))
            }

            pub fn iter(self) -> impl Iterator<Item = $item> + Clone {
                let mut rest = self;
                std::iter::from_fn(move || rest.first().inspect(|_| rest.0 &= rest.0 - 1))
            }
        }

        impl From<$item> for $name {
            fn from(item: $item) -> Self {
                Self::of(item)
            }
        }

        impl BitOr for $name {
            type Output = Self;

            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl BitAnd for $name {
            type Output = Self;

            fn bitand(self, other: Self) -> Self {
                Self(self.0 & other.0)
            }
        }

        impl FromIterator<$item> for $name {
            fn from_iter<I: IntoIterator<Item = $item>>(items: I) -> Self {
                items.into_iter().fold(Self::EMPTY, |set, item| set | Self::of(item))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                write_ranges(formatter, &runs(self.iter().map(|item| (item.0.into(), item.0.into()))))
            }
        }
    };
}

bounded!(Dscp(u8), 0..=63);
bounded!(
    /// The IP header's whole byte: a DSCP and two ECN bits.
    Tos(u8), 0..=255
);
bounded!(
    /// An 802.1p priority: a tag's PCP, or what a PFC frame pauses.
    Priority(u8), 0..=7
);
bounded!(
    /// A device's own number for a kind of traffic. It is never compared between devices.
    ClassId(u8), 0..=15
);
bounded!(VlanId(u16), 1..=4094);
bounded!(
    /// A VXLAN network identifier.
    Vni(u32),
    1..=16_777_215
);
bit_set!(DscpSet(u64) of Dscp);
bit_set!(PrioritySet(u8) of Priority);

impl Dscp {
    pub const ZERO: Self = Self(0);
    /// What NICs give congestion notifications unless told otherwise.
    pub const USUAL_CNP: Self = Self(48);

    /// Reads a number, or a name such as `af31`, `cs6` or `ef`.
    pub fn parse(word: &str) -> Option<Self> {
        let digit = |byte: &u8| byte - b'0';
        match word.to_ascii_lowercase().as_bytes() {
            b"default" => Some(Self(0)),
            b"ef" => Some(Self(46)),
            [b'c', b's', class @ b'0'..=b'7'] => Some(Self(digit(class) * 8)),
            [b'a', b'f', class @ b'1'..=b'4', drop @ b'1'..=b'3'] => Some(Self(digit(class) * 8 + digit(drop) * 2)),
            _ => Self::new(word.parse().ok()?),
        }
    }

    /// The top three bits, which most devices use as the priority by default.
    pub fn precedence(self) -> Priority {
        Priority(self.0 >> 3)
    }

    /// The ToS byte with ECN-capable transport set.
    pub fn tos(self) -> Tos {
        Tos(self.0 << 2 | 2)
    }
}

impl DscpSet {
    pub fn with_precedence(precedence: Priority) -> Self {
        Self(0xff << (precedence.0 * 8))
    }
}

impl Tos {
    pub const ZERO: Self = Self(0);

    pub fn dscp(self) -> Dscp {
        Dscp(self.0 >> 2)
    }
}

impl Priority {
    pub const ZERO: Self = Self(0);
    pub const USUAL_CNP: Self = Self(6);

    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (0..8).map(Self)
    }

    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl ClassId {
    pub const ZERO: Self = Self(0);

    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl From<Priority> for ClassId {
    fn from(priority: Priority) -> Self {
        Self(priority.0)
    }
}

impl VlanId {
    pub const DEFAULT: Self = Self(1);
}

/// The size of an IP packet, or a limit on it, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mtu(pub u32);

impl Mtu {
    pub const STANDARD: Self = Self(1500);
    const VXLAN_HEADERS: u32 = 50;

    pub fn in_vxlan(self) -> Self {
        Self(self.0.saturating_add(Self::VXLAN_HEADERS))
    }

    pub fn is_jumbo(self) -> bool {
        self >= RdmaMtu::LARGEST.packet(None)
    }
}

impl fmt::Display for Mtu {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum IpFamily {
    V4,
    V6,
}

/// The largest payload of one RoCE packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RdmaMtu(u16);

impl RdmaMtu {
    pub const LARGEST: Self = Self(4096);
    const SIZES: [u16; 5] = [4096, 2048, 1024, 512, 256];
    /// What the kernel reserves for the headers of any RoCE packet.
    const DRIVER_RESERVE: u32 = 96;

    pub fn new(bytes: u64) -> Option<Self> {
        Self::SIZES.into_iter().find(|size| u64::from(*size) == bytes).map(Self)
    }

    pub fn bytes(self) -> u16 {
        self.0
    }

    /// What a driver derives from an interface's IP MTU.
    pub fn from_ip_mtu(mtu: Mtu) -> Self {
        Self::largest_where(|size| u32::from(size.0) + Self::DRIVER_RESERVE <= mtu.0)
    }

    /// What a driver that leaves no room for headers derives from it.
    pub fn at_most(mtu: Mtu) -> Self {
        Self::largest_where(|size| u32::from(size.0) <= mtu.0)
    }

    /// Whether every driver derives this from an IP MTU, whether or not it leaves room for headers.
    pub fn follows_from(self, mtu: Mtu) -> bool {
        Self::from_ip_mtu(mtu) == self && Self::at_most(mtu) == self
    }

    /// A small IP MTU from which it follows: 4200 for 4096.
    pub fn roomy_mtu(self) -> Option<Mtu> {
        let mtu = Mtu((u32::from(self.0) + Self::DRIVER_RESERVE).next_multiple_of(100)).max(Mtu::STANDARD);
        self.follows_from(mtu).then_some(mtu)
    }

    /// The largest whose packets pass a port with this MTU.
    pub fn fitting(mtu: Mtu) -> Self {
        Self::largest_where(|size| size.packet(None) <= mtu)
    }

    fn largest_where(fits: impl Fn(&Self) -> bool) -> Self {
        Self::SIZES.into_iter().map(Self).find(fits).unwrap_or(Self(256))
    }

    /// The largest IP packet: IP, UDP, BTH, RETH, immediate data and ICRC around the payload.
    pub fn packet(self, family: Option<IpFamily>) -> Mtu {
        Mtu(u32::from(self.0) + if family == Some(IpFamily::V6) { 84 } else { 64 })
    }
}

impl fmt::Display for RdmaMtu {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Joins sorted ranges that touch or overlap.
fn runs(ranges: impl IntoIterator<Item = (u16, u16)>) -> Vec<(u16, u16)> {
    let mut joined: Vec<(u16, u16)> = Vec::new();
    for (first, last) in ranges {
        match joined.last_mut() {
            Some(run) if first <= run.1 + 1 => run.1 = run.1.max(last),
            _ => joined.push((first, last)),
        }
    }
    joined
}

fn write_ranges(formatter: &mut fmt::Formatter<'_>, ranges: &[(u16, u16)]) -> fmt::Result {
    if ranges.is_empty() {
        return formatter.write_str("none");
    }
    for (position, (first, last)) in ranges.iter().enumerate() {
        let comma = if position == 0 { "" } else { "," };
        match last - first {
            0 => write!(formatter, "{comma}{first}")?,
            1 => write!(formatter, "{comma}{first},{last}")?,
            _ => write!(formatter, "{comma}{first}-{last}")?,
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dscp_names_have_their_numbers() {
        let numbers = ["af31", "CS6", "ef", "default", "63", "64", "af51"].map(|name| Dscp::parse(name).map(Dscp::get));
        assert_eq!(numbers, [Some(26), Some(48), Some(46), Some(0), Some(63), None, None]);
    }

    #[test]
    fn the_driver_needs_96_bytes_beyond_the_payload() {
        let sizes = [1500, 4096, 4191, 4192, 9000].map(|mtu| RdmaMtu::from_ip_mtu(Mtu(mtu)).0);
        assert_eq!(sizes, [1024, 2048, 2048, 4096, 4096]);
    }
}
