//! Lists that only their command or title explains: `ifconfig`, `ip -br`, `/proc/net/bonding` and
//! Broadcom's `pri2cos`. Most lines differ on every host, so they are scanned without a grammar.

use super::observation::{Item, Subject};
use crate::model::{Address, Mac, Mtu, Priority, Text, is_link_local};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Listing {
    #[default]
    None,
    /// With the netdev whose entry is being read.
    Ifconfig(Subject),
    Brief,
    PriorityClasses(Subject),
    Bond {
        name: Text,
        member: Option<Subject>,
    },
}

/// A loopback marks a list as complete, and these lists hide the VLANs and bonds that such a list must show.
fn netdev(name: &str) -> Subject {
    if name == "lo" { Subject::AMBIGUOUS } else { Subject::netdev(name) }
}

fn address(found: Option<Address>) -> Option<Item> {
    found.filter(|address| !is_link_local(address.ip)).map(Item::Address)
}

fn link(flags: &[&str], mtu: &str) -> Option<Vec<Item>> {
    let mut items = vec![Item::Mtu(Some(Mtu(mtu.parse().ok()?))), Item::Up(flags.contains(&"RUNNING"))];
    items.extend(flags.iter().any(|flag| matches!(*flag, "MASTER" | "POINTOPOINT" | "NOARP")).then_some(Item::Virtual));
    Some(items)
}

impl Listing {
    /// What a line says, about which netdev, and how much of it may be shown.
    pub fn read(&mut self, line: &str) -> Option<(Subject, Vec<Item>, String)> {
        let after_name = line.bytes().position(|byte| byte == b' ').map_or("", |end| line[end..].trim_ascii_start());
        let opens_entry = after_name.starts_with("flags=") || after_name.starts_with("Link encap:");
        if !opens_entry && *self == Self::None {
            return None;
        }
        let words: Vec<&str> = line.split_ascii_whitespace().take(64).collect();
        let (subject, items, understood) = match *self {
            _ if opens_entry => self.ifconfig_title(&words)?,
            Self::Ifconfig(subject) => ifconfig(&words).map(|(items, understood)| (subject, items, understood))?,
            Self::Brief => brief(&words)?,
            Self::PriorityClasses(subject) => (subject, vec![priority_class(&words)?], 3),
            _ => self.bond(&words)?,
        };
        Some((subject, items, words.get(..understood)?.join(" ")))
    }

    fn ifconfig_title(&mut self, words: &[&str]) -> Option<(Subject, Vec<Item>, usize)> {
        // `eth0:1` is only a further address of `eth0`.
        let subject = netdev(words.first()?.split(':').next()?);
        *self = Self::Ifconfig(Subject::AMBIGUOUS);
        let (items, understood) = match words {
            [_, flags, "mtu", mtu, ..] => (link(&flags.split(['<', ',', '>']).collect::<Vec<_>>(), mtu)?, 4),
            [_, "Link", "encap:Ethernet", "HWaddr", mac, ..] => (vec![Item::Mac(Mac::parse(mac)?)], 1),
            _ => return None,
        };
        *self = Self::Ifconfig(subject);
        Some((subject, items, understood))
    }

    fn bond(&mut self, words: &[&str]) -> Option<(Subject, Vec<Item>, usize)> {
        let Self::Bond { name, member } = self else { return None };
        let (item, understood) = match words {
            ["Slave", "Interface:", own, ..] => {
                *member = Some(Subject::netdev(own));
                (Item::Master(*name), 3)
            }
            ["MII", "Status:", state @ ("up" | "down"), ..] => (Item::Up(*state == "up"), 3),
            ["Speed:", speed, "Mbps", ..] => (Item::Speed(speed.parse().ok()?), 3),
            ["Permanent", "HW", "addr:", mac, ..] => (Item::PermanentMac(Mac::parse(mac)?), 3),
            _ => return None,
        };
        Some(((*member)?, vec![item], understood))
    }
}

fn ifconfig(words: &[&str]) -> Option<(Vec<Item>, usize)> {
    let field = |key: &str| words.iter().enumerate().find_map(|(at, word)| Some((at, word.strip_prefix(key)?)));
    let (item, understood) = match words {
        ["inet", ip, "netmask", mask, ..] => (address(Address::with_mask(ip, mask)), 4),
        ["inet6", ip, "prefixlen", prefix, ..] => (address(Address::parse(&format!("{ip}/{prefix}"))), 4),
        ["inet6", "addr:", ip, ..] => (address(Address::parse(ip)), 3),
        ["inet", ..] => (address(Address::with_mask(field("addr:")?.1, field("Mask:")?.1)), 2),
        ["ether", mac, ..] => (Mac::parse(mac).map(Item::Mac), 1),
        ["infiniband", ..] => (Some(Item::Infiniband(true)), 1),
        ["UP" | "BROADCAST", ..] => {
            let (position, mtu) = field("MTU:")?;
            return Some((link(words, mtu)?, position + 1));
        }
        _ => return None,
    };
    Some((item.into_iter().collect(), understood))
}

fn priority_class(words: &[&str]) -> Option<Item> {
    let [priority, class, queue] = words else { return None };
    queue.parse::<u16>().ok()?;
    Some(Item::ClassOf(Priority::new(priority.parse().ok()?)?, class.parse().ok()?))
}

fn brief(words: &[&str]) -> Option<(Subject, Vec<Item>, usize)> {
    let [name, state @ ("UP" | "DOWN" | "UNKNOWN" | "LOWERLAYERDOWN" | "DORMANT"), rest @ ..] = words else {
        return None;
    };
    let (name, parent) = name.split_once('@').map_or((*name, None), |(name, parent)| (name, Some(parent)));
    let mut items = vec![Item::Up(!state.ends_with("DOWN"))];
    items.extend(parent.map(|parent| Item::Parent(parent.into())));
    items.extend(rest.first().and_then(|mac| Mac::parse(mac)).map(Item::Mac));
    items.extend(rest.iter().filter_map(|word| address(Address::parse(word))));
    Some((netdev(name), items, 2 + rest.iter().take_while(|word| Address::parse(word).is_some()).count()))
}
