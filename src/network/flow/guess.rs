//! Places the NICs whose links are not known.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::fabric::is_vacant;
use super::{Outcome, Reach, Walker, cross};
use crate::base::Order;
use crate::model::{SETTINGS, Value, VlanId};
use crate::network::{InterfaceId, PortId};

/// An interface of a vacant port.
type Place = (PortId, InterfaceId);

/// How well a NIC would fare on a port. Greater is better, and earlier fields count for more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Fit {
    has_no_fault: bool,
    leaves_the_nic: bool,
    outcome: Outcome,
    ip_packets_fit: bool,
}

impl Walker<'_> {
    /// Compares each NIC with every distinct kind of vacant port, and takes it to be on the kind
    /// that suits it best. So a finding means that every port disagrees.
    pub(super) fn guess_links(&mut self, nics: &[PortId]) {
        let (network, roles) = (self.network, self.layout.roles);
        // A profile that is bound to no host may be for any, even one whose link is known.
        let (profiles, hosts): (Vec<PortId>, Vec<PortId>) =
            nics.iter().partition(|id| network.device(id.device).stands_in);
        self.place(&hosts, |id| is_vacant(network, roles, id));
        self.place(&profiles, |id| roles[id].edge);
    }

    fn place(&mut self, nics: &[PortId], is_free: impl Fn(PortId) -> bool) {
        let kinds = if nics.is_empty() { Vec::new() } else { self.kinds_of_port(nics, is_free) };
        let mut listed = FxHashSet::default();
        for nic in nics {
            let fits = kinds.iter().rev().map(|kind| (self.fit(*nic, kind[0]), kind));
            let Some((fit, kind)) = fits.max_by_key(|(fit, _)| *fit) else {
                self.emissions(*nic, None, InterfaceId::FIRST);
                continue;
            };
            // Every port of a kind is cited once, not once for each NIC.
            let places = if listed.insert((kind[0], fit)) { &kind[..] } else { &kind[..1] };
            let (first, interface) = kind[0];
            for sent in self.emissions(*nic, Some(first), interface) {
                for (port, interface) in places {
                    self.hop([Some(*nic), Some(*port)], *interface, sent.traffic(), Reach::Guessed);
                }
            }
        }
    }

    /// The interfaces of the free ports, grouped by their settings. The commonest kind comes first, and wins a tie.
    fn kinds_of_port(&self, nics: &[PortId], is_free: impl Fn(PortId) -> bool) -> Vec<Vec<Place>> {
        let vlans = nics.iter().filter_map(|id| self.network.port(*id).nic.as_ref()?.vlans.value());
        let tags: BTreeSet<VlanId> = vlans.flat_map(|vlans| &vlans.tagged).map(|(tag, _)| *tag).collect();
        let mut kinds: BTreeMap<_, Vec<Place>> = BTreeMap::new();
        let network = self.network;
        let vacant = network.site.ports().map(|(id, _)| id).filter(|id| is_free(*id));
        for (id, interface) in vacant.flat_map(|id| network.interfaces(id).map(move |interface| (id, interface))) {
            let port = network.port_through(id, interface);
            let settings = SETTINGS.iter().filter(|setting| setting.comparable || setting.name == "mode");
            let kind: Vec<Option<Value>> = settings.map(|setting| (setting.read)(port)?.get()).collect();
            // A VLAN that no such NIC tags with tells no ports apart, so a VLAN for each rack adds no kind.
            let carried: Vec<bool> =
                tags.iter().map(|tag| port.interface.mode.value().is_none_or(|mode| mode.carries(*tag))).collect();
            kinds.entry((kind, carried)).or_default().push((id, interface));
        }
        let mut kinds: Vec<Vec<Place>> = kinds.into_values().collect();
        kinds.order_by_key(|kind| std::cmp::Reverse(kind.len()));
        kinds
    }

    fn fit(&mut self, nic: PortId, (to, interface): Place) -> Option<Fit> {
        let (from, port) = (self.network.port(nic), self.network.port_through(to, interface));
        let flow_control = self.layout.flow_control_at(nic);
        let fits = self.would_send(nic, Some(to), interface).into_iter().map(|(stream, ..)| {
            let crossing = cross(Some(from), Some(port), stream, flow_control, &mut self.found.streams.candidates);
            let class_mtu = crossing.class.and_then(|class| port.class(class)?.mtu?.get());
            let limit = port.interface.mtu.get().into_iter().chain(class_mtu).min();
            let roce_fits = stream.size.zip(limit).is_none_or(|(size, limit)| size.packet(stream.family) <= limit);
            Fit {
                has_no_fault: roce_fits && crossing.outcome >= Outcome::Silenced,
                leaves_the_nic: !stream.is_lost(),
                outcome: crossing.outcome,
                ip_packets_fit: from.interface.mtu.get() <= port.interface.mtu.get(),
            }
        });
        fits.min()
    }
}
