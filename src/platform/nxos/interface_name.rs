//! Interface names and ranges, in the switch's own long spelling.

use super::keywords::abbreviates;
use crate::model::{Text, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InterfaceKind {
    Ethernet,
    Channel,
    /// A subinterface of the named port or port-channel.
    Sub(Text),
    Vlan(u64),
    Nve,
    Management,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InterfaceName {
    pub kind: InterfaceKind,
    pub name: Text,
}

impl InterfaceName {
    /// Stands for a port that a template leaves open.
    pub fn placeholder() -> Self {
        Self { kind: InterfaceKind::Ethernet, name: "(unnamed)".into() }
    }

    pub fn channel(number: u32) -> Text {
        text!("port-channel{number}")
    }

    pub fn new(kind: &str, path: &str) -> Self {
        const KINDS: [&str; 7] = ["Ethernet", "port-channel", "Vlan", "nve", "mgmt", "loopback", "Tunnel"];
        let long = KINDS.into_iter().find(|long| abbreviates(kind, long)).unwrap_or(kind);
        let kind = match (long, path.split_once('.')) {
            ("Ethernet" | "port-channel", Some((parent, _))) => InterfaceKind::Sub(text!("{long}{parent}")),
            ("Ethernet", _) if path.contains('/') => InterfaceKind::Ethernet,
            ("port-channel", _) => InterfaceKind::Channel,
            ("Vlan", _) => InterfaceKind::Vlan(path.parse().unwrap_or_default()),
            ("nve", _) => InterfaceKind::Nve,
            ("mgmt", _) => InterfaceKind::Management,
            _ => InterfaceKind::Other,
        };
        Self { kind, name: text!("{long}{path}") }
    }

    /// Reads one name, such as `Eth1/1`.
    pub fn parse(name: &str) -> Option<Self> {
        let (kind, path) = name.split_at(name.find(|character: char| character.is_ascii_digit())?);
        (!kind.is_empty()).then(|| Self::new(kind, path))
    }
}
