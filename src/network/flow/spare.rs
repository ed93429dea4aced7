//! Links between switches that are on no shortest path, which traffic takes only after a failure.

use std::cell::LazyCell;
use std::collections::VecDeque;

use super::{Domain, Graph, Reach, Walker};
use crate::base::Order;
use crate::network::PortId;
use crate::network::reach::Domains;

impl Walker<'_> {
    /// Sends what has reached each switch over its spare links, if they are in a VLAN or VRF that RoCE uses.
    pub(super) fn cross_spare_links(&mut self, graph: &Graph, domains: &Domains) {
        let roles = self.layout.roles;
        let is_spare = |ends: &[PortId; 2]| {
            ends.iter().any(|end| roles[*end].roce) && !ends.iter().all(|end| roles[*end].is_on_path)
        };
        let is_used = LazyCell::new(|| domains.within_reach());
        let spare = domains.joints.iter().filter(|joint| {
            is_spare(&joint.ports)
                && roles[joint.ports[0]].is_data
                && graph.has(roles, joint.ports)
                && joint.nodes.iter().all(|node| is_used[node.index()])
        });
        let mut cables: Vec<[PortId; 2]> = spare.flat_map(|joint| [joint.ports, joint.reversed().ports]).collect();
        cables.order_by_key(|[near, far]| (far.device, *near));
        cables.dedup();
        let mut leaving = vec![Vec::new(); graph.is_member.len()];
        for cable in cables {
            leaving[cable[0].device.index()].push(cable);
        }
        // A switch that no path crosses passes on what its neighbours could send it.
        let is_idle: Vec<bool> = self.found.arrived.iter().map(Vec::is_empty).collect();
        let mut pending: VecDeque<usize> = (0..is_idle.len()).filter(|device| !is_idle[*device]).collect();
        while let Some(device) = pending.pop_front() {
            for [from, to] in std::mem::take(&mut leaving[device]) {
                let reach = if roles[to].carries && !is_idle[device] { Reach::Certain } else { Reach::OffPath };
                for traffic in self.found.arrived[device].clone() {
                    if !Domain::of(&traffic.0).includes(roles, &[from, to]) {
                        continue;
                    }
                    let mut arrived = Vec::new();
                    self.cross_link([Some(from), Some(to)], traffic, reach, |_, next| arrived.push(next));
                    for next in
                        arrived.into_iter().filter(|(stream, _)| is_idle[to.device.index()] && !stream.is_lost())
                    {
                        self.arrive(to.device, next);
                        pending.push_back(to.device.index());
                    }
                }
            }
        }
    }
}
