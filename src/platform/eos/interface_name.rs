//! Interface names and ranges, in the switch's own long spelling.

use crate::model::{MAX_PORTS, Text, natural_order, text};
use crate::platform::modal::{Span, abbreviates};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InterfaceKind {
    Ethernet,
    Channel,
    /// A subinterface of the named port or port-channel.
    Sub(Text),
    Vlan(u64),
    Vxlan,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InterfaceName {
    pub kind: InterfaceKind,
    pub name: Text,
}

impl InterfaceName {
    pub fn new(kind: &str, path: &str) -> Self {
        const KINDS: [&str; 7] = ["Ethernet", "Port-Channel", "Vlan", "Vxlan", "Management", "Loopback", "Tunnel"];
        let long = KINDS.into_iter().find(|long| abbreviates(kind, long)).unwrap_or(kind);
        let kind = match (long, path.split_once('.')) {
            ("Ethernet" | "Port-Channel", Some((parent, _))) => InterfaceKind::Sub(text!("{long}{parent}")),
            ("Ethernet", _) => InterfaceKind::Ethernet,
            ("Port-Channel", _) => InterfaceKind::Channel,
            ("Vlan", _) => InterfaceKind::Vlan(path.parse().unwrap_or_default()),
            ("Vxlan", _) => InterfaceKind::Vxlan,
            _ => InterfaceKind::Other,
        };
        Self { kind, name: text!("{long}{path}") }
    }

    /// Reads one physical port's name, such as `Et1/1`.
    pub fn port(name: &str) -> Option<Self> {
        let (kind, path) = name.split_at(name.find(|character: char| character.is_ascii_digit())?);
        let is_name = kind.len() >= 2 && path.bytes().all(|byte| byte.is_ascii_digit() || byte == b'/');
        is_name.then(|| Self::new(kind, path)).filter(|port| port.kind == InterfaceKind::Ethernet)
    }
}

/// The interfaces of one `interface` line.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    pub names: Vec<InterfaceName>,
    /// The ends of ranges such as `Ethernet1/1-32/1`, which also take in whatever lanes exist between them.
    sweeps: Vec<[Text; 2]>,
}

pub enum BadRange {
    Malformed,
    TooLong,
}

impl Selection {
    /// Stands for a port that a template leaves open.
    pub fn placeholder() -> Self {
        let names = vec![InterfaceName { kind: InterfaceKind::Ethernet, name: "(unnamed)".into() }];
        Self { names, sweeps: Vec::new() }
    }

    pub fn sweeps_over(&self, name: Text) -> bool {
        self.sweeps
            .iter()
            .any(|[first, last]| natural_order(first, &name).is_le() && natural_order(&name, last).is_le())
    }

    pub fn has_sweeps(&self) -> bool {
        !self.sweeps.is_empty()
    }

    pub fn add(&mut self, kind: &str, first: &str, last: Option<&str>) -> Result<(), BadRange> {
        if let Some(span) = Span::new(kind, first, last) {
            return self.extend(&span, "");
        }
        // The ends differ before their last number: `1/1-32/1`, or `1-32/1` for short.
        let (last, last_lane) = last.and_then(|last| last.rsplit_once('/')).ok_or(BadRange::Malformed)?;
        let (first, lane) = first.rsplit_once('/').unwrap_or((first, last_lane));
        let span = Span::new(kind, first, Some(last));
        if let Some(span) = &span {
            self.extend(span, &format!("/{lane}"))?;
        } else if natural_order(first, last).is_gt() {
            return Err(BadRange::Malformed);
        }
        let last = span.and_then(|span| span.members().last()).map_or(last.to_owned(), |(_, path)| path);
        let end = |stem: &str, lane: &str| InterfaceName::new(kind, &format!("{stem}/{lane}")).name;
        self.sweeps.push([end(first, lane), end(&last, last_lane)]);
        Ok(())
    }

    fn extend(&mut self, span: &Span<'_>, lane: &str) -> Result<(), BadRange> {
        if span.count().saturating_add(self.names.len() as u64) > MAX_PORTS as u64 {
            return Err(BadRange::TooLong);
        }
        self.names.extend(span.members().map(|(kind, path)| InterfaceName::new(kind, &(path + lane))));
        Ok(())
    }
}
