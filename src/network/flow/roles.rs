//! Which ports and NICs are meant for RoCE.

use rayon::prelude::*;

use super::FabricId;
use super::kind::Kind;
use crate::config::{Config, RoceMode};
use crate::model::{Device, Fact, Origin, Port, PortRole, PrioritySet};
use crate::network::{DeviceId, Network, PortId, PortMap};

#[derive(Clone, Copy, Debug, Default)]
pub struct Role {
    /// A RoCE port, or a RoCE NIC.
    pub roce: bool,
    /// Known to carry RoCE, and not merely set up for it.
    pub carries: bool,
    /// On a shortest path between two switches.
    pub is_on_path: bool,
    /// A RoCE port that is not known to face another switch.
    pub edge: bool,
    /// RoCE is meant to be disabled here.
    pub declared_off: bool,
    /// Neither down nor declared off. This and the next three repeat the port, which is far slower to fetch.
    pub is_usable: bool,
    pub is_data: bool,
    pub is_routed: bool,
    pub paused: Option<PrioritySet>,
    pub fabric: Option<FabricId>,
    pub(super) kind: Kind,
}

/// A port that was a RoCE port before a change, and counts as carrying it whatever its settings now say.
#[derive(Clone, Copy, Debug)]
pub struct Carried {
    pub port: PortId,
    pub relied_on_pfc: bool,
}

/// The mode that `[[device]]` gives a port, and whether the entry names ports.
fn declared_mode(config: &Config, device: &Device, port: &Port) -> Option<(Fact<RoceMode>, bool)> {
    let entry = config.entries_for(&device.name).find(|entry| !entry.mode.is_unknown() && entry.covers(port))?;
    Some((entry.mode, !entry.ports.is_empty()))
}

/// The line that declares RoCE off for a port.
pub fn declared_off(config: &Config, device: &Device, port: &Port) -> Option<Origin> {
    declared_mode(config, device, port).map_or(config.intent.mode, |(mode, _)| mode).origin_if(RoceMode::Off)
}

pub fn assign(network: &Network, carried: &[Carried]) -> PortMap<Role> {
    let site = &network.site;
    let config = &site.config;
    let has_modes = config.devices.iter().any(|entry| !entry.mode.is_unknown());
    let may_be_off = has_modes || config.intent.mode.is(RoceMode::Off);
    let declares_lossless = |device: &Device, port: &Port| {
        has_modes
            && declared_mode(config, device, port)
                .is_some_and(|(mode, names_ports)| names_ports && mode.is(RoceMode::Lossless))
    };
    let mut roles = PortMap::from_ports(network, |device, port| {
        let declared_off = may_be_off && declared_off(config, device, port).is_some();
        let is_usable = !port.down && !declared_off;
        Role {
            roce: device.is_switch() && is_usable && (declares_lossless(device, port) || port.is_set_up_for_roce()),
            declared_off,
            is_usable,
            is_data: port.role == PortRole::Data,
            is_routed: port.is_routed(),
            paused: port.paused(),
            ..Role::default()
        }
    });
    for id in carried.iter().map(|own| own.port) {
        if roles[id].is_usable && network.is_switch(id) {
            (roles[id].roce, roles[id].carries) = (true, true);
        }
    }
    let roce_nics = |host: DeviceId| {
        let is_usable = |(id, port): &(PortId, &Port)| {
            roles[*id].is_usable
                && !port.is_iwarp()
                && port.nic.as_ref().is_some_and(|nic| nic.infiniband.is_none() && !nic.is_bystander)
        };
        let is_meant = |(id, port): &(PortId, &Port)| {
            port.is_set_up_for_roce()
                || declares_lossless(site.device(host), port)
                || network.peer(*id).is_some_and(|peer| roles[peer].roce)
                || carried.binary_search_by_key(id, |own| own.port).is_ok()
        };
        let usable = site.ports_of(host).filter(is_usable);
        // A NIC that is down or disabled still shows which ports the host means for RoCE.
        let has_meant_nic =
            site.ports_of(host).any(|port| port.1.is_set_up_for_roce()) || usable.clone().any(|port| is_meant(&port));
        let is_capable = |port: &Port| {
            port.nic
                .as_ref()
                .is_some_and(|nic| nic.rdma_capable && (nic.rdma.disabled.is_none() || nic.rdma.running.is(true)))
        };
        usable
            .filter(|port| is_meant(port) || !has_meant_nic && is_capable(port.1))
            .map(|(id, _)| id)
            .collect::<Vec<_>>()
    };
    let hosts = site.par_device_ids().filter(|id| !site.device(*id).is_switch());
    let nics: Vec<PortId> = hosts.flat_map_iter(roce_nics).collect();
    for nic in nics {
        let switch_port = network.peer(nic).filter(|peer| network.is_switch(*peer) && roles[*peer].is_usable);
        for id in switch_port.into_iter().chain([nic]) {
            (roles[id].roce, roles[id].carries) = (true, true);
        }
    }
    for switch in site.device_ids().filter(|id| site.device(*id).is_switch()) {
        for (id, _) in site.ports_of(switch) {
            let role = &mut roles[id];
            role.edge = role.roce && role.is_data && !network.peer(id).is_some_and(|peer| network.is_switch(peer));
            role.carries |= role.edge && config.intent.is_lossless();
        }
    }
    roles
}
