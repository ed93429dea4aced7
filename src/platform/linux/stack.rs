//! The bond, bridges and VLANs above a NIC, whose addresses its RDMA device uses.

use super::identity::{Groups, Identities, Identity};
use super::observation::{Subject, split_number};
use super::state::State;
use super::vendor::Vendor;
use crate::model::*;

#[derive(Clone, Copy)]
pub struct Netdev<'n> {
    pub identity: &'n Identity,
    pub state: &'n State,
}

/// All those of one host.
pub struct Netdevs<'n> {
    identities: &'n Identities,
    states: &'n [State],
    /// By the name of each netdev that they may be stacked on.
    uppers: Groups,
}

pub struct Vlan<'n> {
    pub netdev: Netdev<'n>,
    tag: (VlanId, Origin),
    /// The bridge that it is a port of, which has its addresses.
    bridge: Option<Netdev<'n>>,
    /// The bridge that it is stacked on.
    below: Option<Netdev<'n>>,
}

pub struct Stack<'n> {
    nic: Netdev<'n>,
    /// The NIC's bond if that is shown, or else the NIC.
    pub base: Netdev<'n>,
    /// The bridge that `base` is a port of.
    bridge: Option<Netdev<'n>>,
    /// Those with an address, or all of them if nothing has one.
    vlans: Vec<Vlan<'n>>,
}

impl<'n> Netdevs<'n> {
    pub fn new(identities: &'n Identities, states: &'n [State]) -> Self {
        let mut uppers = Groups::default();
        for (position, (identity, state)) in identities.iter().zip(states).enumerate() {
            uppers.add(state.parent.map(Subject::Netdev), position);
            let name = identity.netdev.filter(|_| state.parent.is_none()).unwrap_or_default();
            for (dot, _) in name.bytes().enumerate().filter(|(_, byte)| *byte == b'.') {
                uppers.add(Some(Subject::Netdev(name[..dot].into())), position);
            }
        }
        Self { identities, states, uppers }
    }

    pub fn at(&self, position: usize) -> Netdev<'n> {
        Netdev { identity: &self.identities[position], state: &self.states[position] }
    }

    pub fn iter(&self) -> impl Iterator<Item = Netdev<'n>> + use<'n> {
        self.identities.iter().zip(self.states).map(|(identity, state)| Netdev { identity, state })
    }

    fn named(&self, name: Option<Text>) -> Option<Netdev<'n>> {
        Some(self.at(self.identities.position(Subject::Netdev(name?))?)).filter(|own| own.identity.netdev == name)
    }
}

impl Netdev<'_> {
    /// Which port of its card this is, from 1.
    pub fn card_port(&self) -> u8 {
        self.state.card_port.unwrap_or_else(|| self.identity.card_port())
    }

    fn bridge<'n>(&self, all: &Netdevs<'n>) -> Option<Netdev<'n>> {
        all.named(self.state.controller).filter(|bridge| !bridge.state.is_vrf && self.state.addresses.is_empty())
    }

    fn tag_on(&self, parent: Text) -> Option<(VlanId, Origin)> {
        let (name, state) = (self.identity.netdev?, self.state);
        let by_name = name.strip_prefix(parent.as_str()).and_then(|rest| rest.strip_prefix('.'));
        let number = by_name.or(name.strip_prefix("vlan")).and_then(|number| VlanId::new(number.parse().ok()?));
        let is_child = state.parent.map_or(by_name.is_some(), |own| own == parent);
        state.vlan.known().or(number.zip(state.first_line)).filter(|_| is_child && !state.up.is(false))
    }

    /// The kernel's names for virtual functions end as `ens1f0v3` does.
    fn is_named_virtual_function(&self) -> bool {
        let (start, _) = split_number(self.identity.name().as_str());
        start.strip_suffix('v').is_some_and(|rest| rest.ends_with(|last: char| last.is_ascii_digit()))
    }
}

impl Vlan<'_> {
    fn addresses(&self) -> &[(Address, Origin)] {
        &self.bridge.unwrap_or(self.netdev).state.addresses
    }
}

impl<'n> Stack<'n> {
    pub fn new(nic: Netdev<'n>, all: &Netdevs<'n>) -> Self {
        let base = all.named(nic.state.master.get()).unwrap_or(nic);
        let bridge = base.bridge(all);
        let on = |parent: Text, below: Option<Netdev<'n>>| {
            all.uppers.get(Subject::Netdev(parent)).filter_map(move |position| {
                let netdev = all.at(position);
                Some(Vlan { tag: netdev.tag_on(parent)?, netdev, bridge: netdev.bridge(all), below })
            })
        };
        let on_bridge = bridge.into_iter().flat_map(|bridge| on(bridge.identity.name(), Some(bridge)));
        let vlans = on(nic.state.master.get().unwrap_or_else(|| nic.identity.name()), None).chain(on_bridge).collect();
        let mut stack = Self { nic, base, bridge, vlans };
        if stack.first_address().is_some() {
            stack.vlans.retain(|vlan| !vlan.addresses().is_empty());
        }
        stack
    }

    fn untagged(&self) -> &[(Address, Origin)] {
        &self.bridge.unwrap_or(self.base).state.addresses
    }

    fn each_address(&self) -> impl Iterator<Item = (Address, Origin)> {
        self.vlans.iter().flat_map(Vlan::addresses).chain(self.untagged()).copied()
    }

    fn first_address(&self) -> Option<Origin> {
        self.each_address().next().map(|(_, at)| at)
    }

    pub fn addresses(&self) -> Vec<(Address, Origin)> {
        let mut all = Vec::with_capacity(self.each_address().count());
        all.extend(self.each_address());
        all
    }

    /// The VLAN that has all of the NIC's RoCE.
    pub fn only_vlan(&self) -> Option<&Vlan<'n>> {
        self.vlans.first().filter(|_| self.vlans.len() == 1 && self.untagged().is_empty())
    }

    /// A bridge or bond with no address that is shown may carry any VLAN.
    pub fn vlans(&self, lists_every_netdev: bool) -> Fact<HostVlans> {
        let state = &self.nic.state;
        let untagged = self.untagged().first().map(|(_, at)| *at);
        let is_alone = lists_every_netdev && state.master.is_unknown() && state.controller.is_none();
        let at = self.vlans.first().map(|vlan| vlan.tag.1).or(untagged).or(state.mtu.origin().filter(|_| is_alone));
        let tagged = self.vlans.iter().map(|vlan| vlan.tag).collect();
        at.map(|at| (HostVlans { tagged, also_untagged: untagged.is_some() }, at)).into()
    }

    /// The netdevs above `base` that all RoCE passes, from the bottom.
    fn uppers(&self) -> impl Iterator<Item = Netdev<'n>> {
        let untagged = [self.bridge.filter(|_| self.vlans.is_empty() && !self.untagged().is_empty()), None, None];
        self.only_vlan().map_or(untagged, |vlan| [vlan.below, Some(vlan.netdev), vlan.bridge]).into_iter().flatten()
    }

    pub fn base_mtu(&self) -> Fact<Mtu> {
        self.base.state.mtu.or(self.nic.state.mtu)
    }

    /// No netdev sends more than those below it take.
    pub fn ip_mtu(&self) -> Fact<Mtu> {
        let narrower = |below: Fact<Mtu>, upper: Netdev<'_>| match (below.get(), upper.state.mtu.get()) {
            (Some(limit), Some(own)) if limit < own => below,
            _ => upper.state.mtu.or(below),
        };
        self.uppers().fold(self.base_mtu(), narrower)
    }

    /// The driver goes by the NIC's own MTU, for which that of a VLAN or bridge is only a floor.
    pub fn rdma_mtu(&self) -> Fact<RdmaMtu> {
        // Unlike other drivers, irdma leaves no room for headers.
        let derive = if self.nic.state.vendor == Some(Vendor::Intel) { RdmaMtu::at_most } else { RdmaMtu::from_ip_mtu };
        let floor = self.ip_mtu().map(derive).known().filter(|(size, _)| *size == RdmaMtu::LARGEST);
        self.nic.state.active_mtu.or(self.base_mtu().map(derive)).or(floor.into())
    }

    pub fn layer_mtus(&self) -> Vec<(Text, Option<Mtu>)> {
        let base = self.nic.state.master.get().unwrap_or_else(|| self.nic.identity.name());
        let uppers = self.uppers().map(|upper| (upper.identity.name(), upper.state.mtu.get()));
        self.uppers().next().map(|_| (base, self.base_mtu().get())).into_iter().chain(uppers).collect()
    }

    /// A bond's members hold no address. A virtual function does, even where its card's ports are bonded.
    pub fn lacp(&self) -> Fact<bool> {
        let state = &self.nic.state;
        if !state.master.is_unknown() {
            return self.base.state.lacp.or(state.lacp);
        }
        // A team is a controller as a bridge is, and does not show whether it runs LACP.
        let is_teamed = self.bridge.is_some_and(|bridge| !bridge.state.is_bridge);
        let is_bonded = self.nic.identity.rdma.is_some_and(|name| name.contains("bond"));
        let is_alone =
            !is_teamed && !is_bonded && !self.nic.identity.is_virtual && !self.nic.is_named_virtual_function();
        self.first_address().filter(|_| is_alone).map(|at| (false, at)).into()
    }
}
