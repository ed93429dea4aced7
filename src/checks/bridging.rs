//! Whether hosts of one subnet can reach each other through the trunks between their switches.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Checker, fault};
use crate::model::*;
use crate::rules::Rule;
use crate::topology::{DeviceId, PortId};

/// The switches that a VLAN reaches, and the trunk ports at which it stops.
#[derive(Default)]
struct Extent {
    switches: FxHashSet<DeviceId>,
    /// Each with the switch beyond it.
    barriers: Vec<(PortId, DeviceId)>,
}

impl Checker<'_> {
    /// A cable that the input does not show could carry the VLAN, so this only warns.
    pub(super) fn bridging(&mut self) {
        let mut subnets: BTreeMap<(VlanId, Address), Vec<(PortId, DeviceId)>> = BTreeMap::new();
        for nic in self.flow.fabrics.iter().flat_map(|fabric| &fabric.nics) {
            if let Some((key, switch)) = self.bridged_subnet(*nic) {
                subnets.entry(key).or_default().push((*nic, switch));
            }
        }
        for ((vlan, _), members) in subnets {
            let (first, start) = members[0];
            if members.iter().all(|(_, switch)| *switch == start) {
                continue;
            }
            let near = self.extent(start, vlan);
            let Some((_, stranded)) = members.iter().find(|(_, switch)| !near.switches.contains(switch)) else {
                continue;
            };
            let far = self.extent(*stranded, vlan);
            let between = |from: &Extent, to: &Extent| -> Vec<PortId> {
                from.barriers.iter().filter(|(_, beyond)| to.switches.contains(beyond)).map(|(id, _)| *id).collect()
            };
            let mut culprits = [between(&near, &far), between(&far, &near)].concat();
            if culprits.is_empty() {
                culprits = near.barriers.iter().chain(&far.barriers).map(|(id, _)| *id).collect();
            }
            for id in culprits {
                self.barrier(id, vlan, first).into_iter().for_each(|notice| self.blame(id, None, notice));
            }
        }
    }

    /// The VLAN and subnet of a NIC that has one of each, and its switch. A tunnel may bridge any VLAN.
    fn bridged_subnet(&self, id: PortId) -> Option<((VlanId, Address), DeviceId)> {
        let (port, peer) = (self.port(id), self.network.peer(id)?);
        let [(address, _)] = port.addresses[..] else { return None };
        let vlan = match (self.port(peer).mode.value()?, &port.nic.as_ref()?.vlans.value()?.tagged[..]) {
            (Mode::Access(vlan) | Mode::Trunk { native: vlan, .. }, []) => *vlan,
            (Mode::Trunk { allowed, .. }, [(vlan, _)]) if allowed.contains(*vlan) => *vlan,
            _ => return None,
        };
        self.network.device(peer.device).vtep.is_none().then_some(((vlan, address.subnet()), peer.device))
    }

    fn extent(&self, start: DeviceId, vlan: VlanId) -> Extent {
        let network = self.network;
        let prunes = |id: &PortId| matches!(self.port(*id).mode.value(), Some(Mode::Trunk { allowed, .. }) if !allowed.contains(vlan));
        let mut extent = Extent::default();
        let mut pending = vec![start];
        while let Some(switch) = pending.pop() {
            if !extent.switches.insert(switch) {
                continue;
            }
            pending.extend(network.pairs.iter().filter(|pair| pair.contains(&switch)).flatten());
            let cables = network.site.ports_of(switch).filter_map(|(id, _)| Some([id, network.peer(id)?]));
            let is_bridged =
                |id: &PortId| network.is_switch(*id) && !self.port(*id).down && !self.port(*id).is_routed();
            for ends in cables.filter(|ends| ends.iter().all(is_bridged)) {
                match ends.into_iter().find(prunes) {
                    Some(barrier) => extent.barriers.push((barrier, ends[1].device)),
                    None => pending.push(ends[1].device),
                }
            }
        }
        extent
    }

    fn barrier(&self, id: PortId, vlan: VlanId, nic: PortId) -> Option<Notice> {
        let message = text!(
            "RoCE hosts of one subnet are on both sides of this trunk, but neither it nor any other known link carries their VLAN {vlan}, so they cannot reach each other."
        );
        let culprit = self.port(id).mode.origin()?.says(text!("does not carry VLAN {vlan}"));
        let host = self.port(self.network.peer(nic)?).mode.origin().map(|at| at.says(text!("a host in VLAN {vlan}")));
        let notice = fault(Rule::VlanNotCarried, text!("trunk {vlan}"), message, culprit).citing(host);
        Some(notice.fixed_by(Remedy::AllowVlan(vlan)).certain(false))
    }
}
