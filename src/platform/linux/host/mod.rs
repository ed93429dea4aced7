//! Assembles a host from its captures: NICs, what is stacked on them, and their jobs.

mod functions;

use std::sync::Arc;

use super::edits::Edits;
use super::firmware::Firmware;
use super::fix::Before;
use super::identity::{Groups, Identities};
use super::intel::{E810, Egress};
use super::jobs::Job;
use super::marking::Senders;
use super::observation::{Capture, Subject};
use super::profile::HostProfile;
use super::settle::settle;
use super::stack::{Netdev, Netdevs, Stack};
use super::state::State;
use super::vendor::Vendor;
use super::{lints, nic};
use crate::model::*;

/// `typed` holds commands that are run after everything captured.
pub fn build(device: &mut Device, captures: &[&Capture], site_jobs: &[&Job], edits: &Edits, typed: &[&Capture]) {
    let profile = HostProfile::new(captures, typed, site_jobs);
    let (mut identities, mut states) = settle(captures, &profile, edits, typed, device);
    share_bond_devices(&mut identities, &mut states);
    for state in states.iter_mut().filter(|state| state.vendor == Some(Vendor::Amd)) {
        state.settle_pollara();
    }

    let netdevs = Netdevs::new(&identities, &states);
    let addresses = || states.iter().flat_map(|state| &state.addresses);
    let builder = Builder {
        jobs: profile.jobs.iter().map(|job| (job, job.is_near(addresses()))).collect(),
        with_firmware: netdevs.iter().filter(|netdev| !netdev.state.firmware.is_empty()).collect(),
        lists_every_netdev: identities.position(Subject::Netdev("lo".into())).is_some(),
        names_rdma_devices: identities.iter().any(|identity| identity.rdma.is_some()),
        netdevs,
    };
    // QoS output that names a VLAN or a bond is all that is known of its NIC.
    let are_virtual = identities.iter().all(|identity| identity.is_virtual);
    let is_port = |Netdev { identity, state }: &Netdev<'_>| {
        identity.parentage.is_none()
            && (!identity.is_virtual || !state.pfc.is_unknown() || are_virtual && identity.is_nic)
    };
    device.ports.reserve_exact(builder.netdevs.iter().filter(is_port).count());
    for netdev in builder.netdevs.iter().filter(is_port) {
        let port = builder.port(netdev, device);
        device.ports.push(port);
    }
    lints::add_refused_commands(captures.iter().chain(typed).copied(), device);
}

/// A bond has one RDMA device, which tools list under the bond or under its first member.
fn share_bond_devices(identities: &mut Identities, states: &mut [State]) {
    if states.iter().all(|state| state.master.is_unknown()) {
        return;
    }
    let mut bonds = Groups::default();
    for (position, (identity, state)) in identities.iter().zip(&*states).enumerate() {
        bonds.add(identity.netdev.map(Subject::Netdev), position);
        bonds.add(state.master.get().map(Subject::Netdev), position);
    }
    for member in 0..states.len() {
        let Some(bond) = states[member].master.get().filter(|_| identities[member].rdma.is_none()) else { continue };
        let owns_device = |&at: &usize| {
            identities[at].rdma.is_some_and(|name| identities[at].netdev == Some(bond) || name.contains("bond"))
        };
        if let Some(owner) = bonds.get(Subject::Netdev(bond)).find(owns_device)
            && let Ok([own, shared]) = states.get_disjoint_mut([member, owner])
        {
            own.share_rdma_device(shared);
            (identities[member].rdma, identities[member].is_nic) = (identities[owner].rdma, true);
        }
    }
}

struct Builder<'h> {
    netdevs: Netdevs<'h>,
    with_firmware: Vec<Netdev<'h>>,
    /// Each with whether it is a mount that goes by the NICs in its server's subnet, as the host has some.
    jobs: Vec<(&'h Job, bool)>,
    lists_every_netdev: bool,
    /// Otherwise nothing shows which netdevs lack RDMA.
    names_rdma_devices: bool,
}

impl Builder<'_> {
    fn port(&self, netdev: Netdev<'_>, device: &mut Device) -> Port {
        let Netdev { identity, state } = netdev;
        let siblings = (self.with_firmware.iter())
            .filter(|other| !std::ptr::eq(other.identity, identity) && identity.shares_card(other.identity));
        let firmware =
            Firmware::new(&state.firmware, siblings.flat_map(|other| &other.state.firmware), netdev.card_port());
        let stack = Stack::new(netdev, &self.netdevs);
        let (mut port, senders) = self.function(netdev, &stack, &firmware, device);
        let egress = match (stack.only_vlan(), port.untagged()) {
            (Some(child), _) => Egress::Vlan(child.netdev.state.egress_map),
            (None, Some(_)) => Egress::Untagged,
            (None, None) => Egress::Unknown,
        };
        functions::fold(&mut port, netdev, self, device);
        match state.vendor {
            Some(Vendor::Intel) => E810 { state, egress }.complete(&mut port, device),
            Some(Vendor::Broadcom) => {
                device.diagnostics.extend(lints::broadcom_disagreement(state, &port));
                nic::infer_broadcom_cnps(state, &mut port);
            }
            Some(Vendor::Amd) => nic::complete_pollara(state, &mut port, device),
            Some(Vendor::Nvidia) | None => {}
        }
        device.diagnostics.extend(lints::pauses_ordinary_traffic(&port));
        senders.size_by_benchmark(&mut port, device);
        device.diagnostics.extend(lints::stray_control_class(&senders, &port));
        device.diagnostics.extend(lints::too_many_priorities(port.name, state, &firmware));
        device.diagnostics.extend(lints::pending_firmware(port.name, &firmware));
        device.diagnostics.extend(lints::dcbx_conflict(port.name, state, &firmware));
        device.diagnostics.extend(lints::counter_evidence(port.name, state));
        lints::add_disagreements(port.name, state.card_drift.clone(), Vec::new(), device);
        device.neighbours.extend(neighbour(port.name, state));
        port
    }

    fn virtual_function(&self, netdev: Netdev<'_>, device: &mut Device) -> Port {
        let firmware = Firmware::new(&netdev.state.firmware, [].iter(), netdev.card_port());
        self.function(netdev, &Stack::new(netdev, &self.netdevs), &firmware, device).0
    }

    /// What a PF and a VF each have: addresses, VLANs, an MTU and senders.
    fn function<'n>(
        &'n self,
        netdev: Netdev<'n>,
        stack: &Stack<'_>,
        firmware: &Firmware,
        device: &mut Device,
    ) -> (Port, Senders<'n>) {
        let Netdev { identity, state } = netdev;
        let mut port = nic::port(identity, state, firmware);
        let only_vlan = stack.only_vlan().map(|vlan| vlan.netdev);
        port.bundle = state.master.known().map(|(name, at)| Parent { name, at });
        port.lacp = stack.lacp();
        port.interface.mtu = stack.ip_mtu();
        port.interface.addresses = stack.addresses();
        port.interface.subinterface =
            only_vlan.and_then(|child| Some(Parent { name: child.identity.name(), at: child.state.first_line? }));
        let covering = self.jobs.iter().filter(|(job, is_near)| {
            identity.is_nic && job.covers(identity.rdma) && (!is_near || job.is_near(port.interface.addresses.iter()))
        });
        let covering = covering.map(|(job, _)| *job).collect();
        let senders = Senders {
            port: port.name,
            state,
            egress_map: only_vlan
                .filter(|_| !state.has_mqprio && !stack.base.state.has_mqprio)
                .map_or(Fact::Unknown, |child| child.state.egress_map),
            jobs: covering,
        };
        if let Some(nic) = &mut port.nic {
            nic.vlans = stack.vlans(self.lists_every_netdev);
            nic.rdma_mtu = stack.rdma_mtu();
            nic.layers = stack.layer_mtus();
            let before = Before::new(state, firmware, stack.base_mtu(), &senders.jobs);
            // Most of a host's NICs are set up alike.
            let alike = device.ports.last().filter(|last| Before::of(last) == Some(&before));
            nic.own_record =
                alike.and_then(|last| last.nic.as_ref()?.own_record.clone()).or_else(|| Some(Arc::new(before)));
            senders.mark(nic, device);
        }
        (port, senders)
    }
}

fn neighbour(local_port: Text, state: &State) -> Option<Neighbour> {
    let (remote, at) = state.neighbour_port.known()?;
    let mac = Mac::parse(&remote);
    let (device, port) = (state.neighbour_name.get(), mac.is_none().then_some(remote));
    Some(Neighbour { local_port, device, port, port_description: None, mac, is_switch: false, at })
}
