//! Which interfaces of a link RoCE can use, where a port has subinterfaces or a policy for each VLAN.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Network, PortId};
use crate::base::Order;
use crate::model::{Classified, Device, DscpSet, Interface, Mode, Port, VlanId};

/// One of the interfaces of a link that RoCE can use. Both ends of the link have the same number for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InterfaceId(pub(super) u16);

impl InterfaceId {
    /// Every port has this one, and RoCE is certain to use it if it uses the port.
    pub const FIRST: Self = Self(0);
}

/// One end of a link, for the traffic of one VLAN tag.
#[derive(Clone, Debug)]
pub(super) struct LogicalPort {
    /// The port's physical settings with the tag's interface. `None` where that is the port's own.
    pub port: Option<Box<Port>>,
    /// Otherwise the interface may be meant for other traffic, and a fault on it only warns.
    pub is_certain: bool,
}

/// Lists, for both ends of each link that has a choice, the interfaces that RoCE can use.
pub(super) fn find(network: &Network) -> FxHashMap<PortId, Vec<LogicalPort>> {
    let site = &network.site;
    let mut found = FxHashMap::default();
    for (id, _) in site.ports().filter(|(_, port)| !port.vlan_interfaces.is_empty()) {
        if found.contains_key(&id) {
            continue;
        }
        let ids: Vec<PortId> = [id].into_iter().chain(network.peer(id)).collect();
        let ends: Vec<End<'_>> = ids.iter().map(|id| End::new(site.device(id.device), site.port(*id))).collect();
        for (choice, is_certain) in meant_for_roce(choices(&ends)) {
            for (id, side) in ids.iter().zip(choice.sides) {
                found.entry(*id).or_insert_with(Vec::new).push(LogicalPort { port: side.tagged, is_certain });
            }
        }
    }
    found
}

/// One end of a link, with its interfaces by tag.
struct End<'a> {
    port: &'a Port,
    tagged: BTreeMap<VlanId, &'a Interface>,
    has_subinterfaces: bool,
    is_complete: bool,
}

impl<'a> End<'a> {
    fn new(device: &Device, port: &'a Port) -> Self {
        Self {
            port,
            tagged: port.vlan_interfaces.iter().filter_map(|interface| Some((interface.vlan?, interface))).collect(),
            has_subinterfaces: port.vlan_interfaces.iter().any(|interface| interface.subinterface.is_some()),
            is_complete: device.complete,
        }
    }

    fn tags(&self) -> impl Iterator<Item = VlanId> {
        let on_host = self.port.nic.iter().filter_map(|nic| nic.vlans.value()).flat_map(|vlans| &vlans.tagged);
        self.tagged.keys().copied().chain(on_host.map(|(tag, _)| *tag))
    }

    /// `None` where the port's own interface has this tag's traffic.
    fn interface(&self, tag: Option<VlanId>) -> Option<&'a Interface> {
        self.tagged.get(&tag?).copied()
    }

    /// Whether this end may carry a tag. `None` stands for the traffic that is left to its own interface.
    fn may_use(&self, tag: Option<VlanId>) -> bool {
        match (self.port.nic.as_ref().and_then(|nic| nic.vlans.value()), tag) {
            (Some(_), Some(tag)) => self.tags().any(|own| own == tag),
            (Some(host), None) => host.tagged.is_empty() || host.also_untagged,
            (None, Some(tag)) => !self.has_subinterfaces || self.tagged.contains_key(&tag),
            (None, None) if self.has_subinterfaces => !self.port.interface.addresses.is_empty(),
            (None, None) => match self.port.interface.mode.value() {
                Some(Mode::Trunk { allowed, .. }) => allowed.iter().any(|vlan| !self.tagged.contains_key(&vlan)),
                _ => true,
            },
        }
    }

    /// Whether a port with no subinterfaces is shown to discard a tag. An excerpt may leave subinterfaces out.
    fn discards(&self, tag: VlanId) -> bool {
        let mode = self.port.interface.mode.value().filter(|mode| self.is_complete || **mode != Mode::Routed);
        !self.has_subinterfaces && mode.is_some_and(|mode| !mode.carries(tag))
    }

    fn side(&self, tag: Option<VlanId>) -> Side<'a> {
        let (own, interface) = (&self.port.interface, self.interface(tag));
        let has_own_classifier = match interface {
            Some(interface) => interface.classifier != own.classifier,
            None => self.has_subinterfaces && self.tagged.values().all(|other| other.classifier != own.classifier),
        };
        let tagged = interface.map(|interface| Box::new(self.port.through(interface)));
        Side { own: self.port, tagged, has_own_classifier }
    }
}

/// What one end does with the traffic of one tag.
struct Side<'a> {
    own: &'a Port,
    tagged: Option<Box<Port>>,
    /// Its classifier is not simply that of the whole port.
    has_own_classifier: bool,
}

impl Side<'_> {
    fn port(&self) -> &Port {
        self.tagged.as_deref().unwrap_or(self.own)
    }
}

/// One way across a link: a tag, or none.
struct Choice<'a> {
    sides: Vec<Side<'a>>,
}

impl Choice<'_> {
    fn ports(&self) -> impl Iterator<Item = &Port> {
        self.sides.iter().map(Side::port)
    }

    /// How many ends have a classifier that reaches a lossless class, how many have any, and how many may have.
    fn readiness(&self) -> [usize; 3] {
        [
            self.ports().filter(|port| port.lossless_class().is_some()).count(),
            self.ports().filter(|port| port.classifier().is_some()).count(),
            self.ports().filter(|port| !port.lacks_classifier()).count(),
        ]
    }

    /// Somebody gave this very interface a classifier.
    fn is_singled_out(&self) -> bool {
        self.sides.iter().any(|side| side.has_own_classifier && side.port().classifier().is_some())
    }

    /// Whether one end picks out a DSCP that the other choice keeps lossless, and keeps nothing lossless itself.
    fn misplaces_roce_of(&self, other: &Self) -> bool {
        self.ports().zip(other.ports()).any(|(port, other)| {
            let is_named = |dscp| {
                let classified = port.classify(dscp, None, None);
                matches!(classified, Some(Classified::Matched(entry)) if entry.takes.dscps != DscpSet::ALL)
            };
            port.lossless_class().is_none() && other.lossless_dscps().iter().any(is_named)
        })
    }
}

/// The distinct ways across a link that both ends allow, in the order of their tags.
fn choices<'a>(ends: &[End<'a>]) -> Vec<Choice<'a>> {
    let mut tags: Vec<Option<VlanId>> = ends.iter().flat_map(End::tags).map(Some).chain([None]).collect();
    tags.sort_unstable();
    tags.dedup();
    tags.retain(|tag| ends.iter().all(|end| end.may_use(*tag)));
    let is_let_in = |tag: &Option<VlanId>| tag.is_none_or(|tag| !ends.iter().any(|end| end.discards(tag)));
    if tags.iter().any(is_let_in) {
        tags.retain(is_let_in);
    }
    // One policy often covers many VLANs of a trunk, and checking it once is enough.
    let mut seen = FxHashSet::default();
    let identity = |interface: &Interface| (interface.subinterface.and(interface.vlan), interface.classifier.origin());
    tags.retain(|tag| seen.insert(ends.iter().map(|end| end.interface(*tag).map(identity)).collect::<Vec<_>>()));
    tags.into_iter().map(|tag| Choice { sides: ends.iter().map(|end| end.side(tag)).collect() }).collect()
}

/// Leaves out the choices that are plainly for other traffic, and says of the rest whether RoCE is certain to use them.
fn meant_for_roce(mut choices: Vec<Choice<'_>>) -> Vec<(Choice<'_>, bool)> {
    // RoCE uses at least one. Where nothing says which, the first is the one that it fits best, so that a fault
    // there is a fault on all of them.
    choices.order_by_cached_key(|choice| {
        let mtu = choice.ports().filter(|port| port.nic.is_none()).filter_map(|port| port.interface.mtu.get()).min();
        Reverse((choice.readiness(), choice.is_singled_out(), mtu))
    });
    let mut choices = choices.into_iter();
    let Some(first) = choices.next() else { return Vec::new() };
    let judge = |choice: &Choice<'_>| {
        if choice.readiness() < first.readiness() {
            return choice.misplaces_roce_of(&first).then_some(false);
        }
        // Streams do not know their VLAN, so one of a trunk's several policies may never see them.
        let is_certain = choice.is_singled_out() && choice.ports().any(Port::is_routed);
        // Where no interface has the classifier that PFC needs, one finding is enough.
        let lacks_classifier = choice.ports().any(|port| port.lacks_classifier() && !port.uses_link_pause());
        (is_certain || !lacks_classifier).then_some(is_certain)
    };
    let others: Vec<_> = choices.filter_map(|choice| judge(&choice).map(|is_certain| (choice, is_certain))).collect();
    [(first, true)].into_iter().chain(others).collect()
}
