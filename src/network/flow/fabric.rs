//! Groups ports and NICs into fabrics, and finds what each fabric's majority does.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Graph, Role};
use crate::config::Intent;
use crate::model::*;
use crate::network::{DeviceId, Network, PortId, PortMap};

/// How many subnets are remembered to tell whether a NIC has a peer outside its own.
const SUBNET_SAMPLES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FabricId(u32);

impl FabricId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FlowControl {
    /// PFC is used or intended, so every step of every hop is checked.
    Pfc,
    /// Some links use link pause, and none PFC.
    LinkPause,
    /// No flow control is shown anywhere.
    #[default]
    Lossy,
}

/// Switches that are connected or share a VNI or subnet, and the NICs on them. A host's NICs may be in different fabrics.
#[derive(Clone, Debug, Default)]
pub struct Fabric {
    pub devices: Vec<DeviceId>,
    /// Its RoCE NICs.
    pub nics: Vec<PortId>,
    /// Its switches' RoCE ports, before any path is followed.
    pub ports: Vec<PortId>,
    /// The switches that it has for sharing a VNI or a subnet, with no known link between them.
    pub unlinked_peers: Vec<DeviceId>,
    pub flow_control: FlowControl,
    /// The DSCPs that some switch keeps lossless.
    pub switch_dscps: DscpSet,
    pub largest_host_mtu: Option<(Mtu, Origin)>,
    /// The DSCP that most NICs, and more than one, give their CNPs.
    pub usual_cnp: Option<Dscp>,
    /// More devices use link pause than PFC.
    pub prefers_link_pause: bool,
    /// For each device, the priorities that it pauses and the DSCPs that it sends or protects.
    ballots: Vec<(DeviceId, PrioritySet, DscpSet)>,
    /// The same for each file of a profile, which is one opinion however many hosts hold it.
    profile_ballots: FxHashMap<Text, (PrioritySet, DscpSet)>,
    priority_votes: [u32; 8],
    dscp_votes: Vec<u32>,
    subnets: Vec<(Address, DeviceId)>,
}

impl Fabric {
    /// How many devices pause the best supported of these priorities. The intended one beats any count.
    pub fn support_for_priorities(&self, priorities: PrioritySet, intent: &Intent) -> u32 {
        let support = |priority: Priority| {
            if intent.priorities().contains(priority) { u32::MAX } else { self.priority_votes[priority.index()] }
        };
        priorities.iter().map(support).max().unwrap_or(0)
    }

    pub fn support_for_dscp(&self, dscp: Dscp, intent: &Intent) -> u32 {
        if intent.dscps().contains(dscp) {
            u32::MAX
        } else {
            self.dscp_votes.get(usize::from(dscp.get())).copied().unwrap_or(0)
        }
    }

    /// The best supported of these DSCPs.
    pub fn usual_dscp(&self, among: DscpSet, intent: &Intent) -> Option<Dscp> {
        // Of a whole block of eight, the third is the one that vendors' guides use.
        among
            .iter()
            .max_by_key(|dscp| (self.support_for_dscp(*dscp, intent), dscp.get() % 8 == 2, std::cmp::Reverse(*dscp)))
    }

    pub fn usual_priority(&self, intent: &Intent) -> Option<Priority> {
        let support = |priority: &Priority| self.support_for_priorities(PrioritySet::of(*priority), intent);
        Priority::all().filter(|priority| support(priority) > 0).max_by_key(support)
    }

    /// Whether another host of the fabric is in none of this NIC's subnets.
    pub fn is_routed(&self, nic: PortId, port: &Port) -> bool {
        let is_mine = |subnet: &Address| port.interface.addresses.iter().any(|(own, _)| own.subnet() == *subnet);
        let has_family =
            |subnet: &Address| port.interface.addresses.iter().any(|(own, _)| own.family() == subnet.family());
        self.subnets.iter().any(|(subnet, device)| *device != nic.device && has_family(subnet) && !is_mine(subnet))
    }

    fn add(&mut self, network: &Network, id: PortId, port: &Port) {
        let device = network.device(id.device);
        // Nothing shows that any host runs an unbound profile, so it has no say in what the fabric does.
        if device.stands_in {
            return self.nics.push(id);
        }
        let previous = self.ports.last().filter(|last| last.device == id.device);
        if previous.is_some_and(|last| network.port(*last).shares_qos_with(port)) {
            return self.ports.push(id);
        }
        let markings = port.nic.as_ref().map_or(&[][..], |nic| &nic.markings);
        let chosen = markings.iter().filter(|marking| !marking.is_default);
        let paused = port.paused_priorities();
        let mut dscps = if markings.is_empty() {
            port.lossless_dscps()
        } else {
            chosen.clone().map(|own| own.tos.dscp()).collect()
        };
        let mut priorities = paused.get().unwrap_or_default();
        // In a review, a profile that the change edits has no vote, and one that it leaves has one for each host.
        let edited = network.site.edited.as_ref();
        let is_edited = edited.map(|edited| device.profile_files.iter().any(|file| edited.contains(file)));
        if !device.profile_files.is_empty() && is_edited != Some(false) {
            let shared = |at: Origin| device.profile_files.contains(&at.path).then_some(at.path);
            let mut cast = |file: Text, paused: PrioritySet, sent: DscpSet| {
                if is_edited.is_none() {
                    let ballot = self.profile_ballots.entry(file).or_default();
                    *ballot = (ballot.0 | paused, ballot.1 | sent);
                }
            };
            if let Some(file) = paused.origin().and_then(shared) {
                let protected = if markings.is_empty() { std::mem::take(&mut dscps) } else { DscpSet::EMPTY };
                cast(file, std::mem::take(&mut priorities), protected);
            }
            for (file, sent) in chosen.filter_map(|own| Some((shared(own.at)?, DscpSet::of(own.tos.dscp())))) {
                dscps = dscps.without(sent);
                cast(file, PrioritySet::EMPTY, sent);
            }
        }
        match self.ballots.last_mut().filter(|(device, ..)| *device == id.device) {
            Some((_, all_priorities, all_dscps)) => {
                (*all_priorities, *all_dscps) = (*all_priorities | priorities, *all_dscps | dscps)
            }
            None => self.ballots.push((id.device, priorities, dscps)),
        }
        if port.nic.is_none() {
            self.switch_dscps = self.switch_dscps | dscps;
            return self.ports.push(id);
        }
        self.nics.push(id);
        self.largest_host_mtu = self
            .largest_host_mtu
            .filter(|(largest, _)| Some(*largest) >= port.interface.mtu.get())
            .or(port.interface.mtu.known());
        // A NIC with several addresses may use any of them, so it proves nothing about routing.
        if let [(address, _)] = port.interface.addresses[..]
            && self.subnets.len() < SUBNET_SAMPLES
        {
            let sample = (address.subnet(), id.device);
            if !self.subnets.contains(&sample)
                && self.subnets.iter().filter(|(subnet, _)| *subnet == sample.0).count() < 2
            {
                self.subnets.push(sample);
            }
        }
    }

    fn count_votes(&mut self, network: &Network) {
        self.dscp_votes = vec![0; 64];
        let of_devices =
            std::mem::take(&mut self.ballots).into_iter().map(|(_, priorities, dscps)| (priorities, dscps));
        for (priorities, dscps) in of_devices.chain(std::mem::take(&mut self.profile_ballots).into_values()) {
            for priority in priorities.iter() {
                self.priority_votes[priority.index()] += 1;
            }
            for dscp in dscps.iter() {
                self.dscp_votes[usize::from(dscp.get())] += 1;
            }
        }
        let mut cnps: Vec<Dscp> =
            self.nics.iter().filter_map(|id| network.port(*id).nic.as_ref()?.cnp_dscp.get()).collect();
        cnps.sort_unstable();
        let majority = cnps.chunk_by(Dscp::eq).find(|votes| votes.len() > 1 && votes.len() * 2 > cnps.len());
        self.usual_cnp = majority.map(|votes| votes[0]);
        let intent = &network.site.config.intent;
        let has_a_say = |id: &&PortId| self.ports.is_empty() || !network.device(id.device).stands_in;
        let all = || self.ports.par_iter().chain(self.nics.par_iter().filter(has_a_say)).map(|id| network.port(*id));
        let may_negotiate = |port: &Port| {
            port.nic.is_none()
                && !port.pfc.is(Pfc::Off)
                && port.link_pause_line().is_none()
                && port.lossless_class().is_some()
        };
        // With no host to say otherwise, PFC forced on shows what was meant even if nothing is paused.
        let is_hostless = !self.nics.iter().any(|id| has_a_say(&id));
        let is_meant = |port: &Port| port.pfc.is(Pfc::On) && is_hostless && intent.mode.get().is_none();
        let has_pfc = |port: &&Port| port.uses_pfc() || may_negotiate(port) || is_meant(port);
        let with_link_pause = all().filter(|port| port.uses_link_pause()).count();
        // Counting stops where the comparison is settled.
        let with_pfc = all().filter(has_pfc).take_any(with_link_pause + 1).count();
        let is_paused_link = |id: &PortId| {
            network.port(*id).uses_link_pause()
                && network.peer(*id).map_or(network.is_switch(*id), |peer| network.port(peer).uses_link_pause())
        };
        let has_paused_link = with_link_pause > 0 && self.ports.iter().chain(&self.nics).any(is_paused_link);
        let is_all_shown = || all().all(|port| port.pfc.value().is_some() && port.paused().is_some());
        self.prefers_link_pause = with_link_pause > with_pfc;
        self.flow_control = if with_pfc > 0 || intent.is_lossless() && (has_paused_link || !is_all_shown()) {
            FlowControl::Pfc
        } else if has_paused_link {
            FlowControl::LinkPause
        } else {
            FlowControl::Lossy
        };
    }
}

/// An edge port with nothing known on its far end.
pub fn is_vacant(network: &Network, roles: &PortMap<Role>, id: PortId) -> bool {
    roles[id].edge
        && network.peer(id).is_none()
        && network.unloaded_neighbour(id).is_none_or(|neighbour| !neighbour.is_switch)
}

/// A RoCE NIC that could be on any vacant port.
pub fn has_no_link(network: &Network, id: PortId) -> bool {
    network.peer(id).is_none() && network.unloaded_neighbour(id).is_none()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Switches(usize),
    BackToBack(PortId),
    /// NICs with no usable link, and the switches that they may be on.
    Loose,
}

pub fn find(network: &Network, graph: &Graph, roles: &mut PortMap<Role>) -> Vec<Fabric> {
    let site = &network.site;
    let component = graph.fabric_numbers();
    let mut is_loose = vec![false; site.devices.len()];
    let stands_in = |id: PortId| site.device(id.device).stands_in;
    let mut of_hosts = site.device_ids().filter(|id| !site.device(*id).is_switch()).flat_map(|id| site.ports_of(id));
    if of_hosts.any(|(id, port)| has_no_link(network, id) && roles[id].roce && port.nic.is_some() && !stands_in(id)) {
        for (id, _) in site.ports().filter(|(id, _)| is_vacant(network, roles, *id)) {
            is_loose[component[id.device.index()]] = true;
        }
    }
    let of_switch = |device: DeviceId| {
        let component = component[device.index()];
        graph.is_member[device.index()].then_some(if is_loose[component] {
            Key::Loose
        } else {
            Key::Switches(component)
        })
    };
    // An unbound profile is no reason to take two fabrics for one, so it joins the first that has PFC at its edge.
    let edges =
        site.devices.iter().any(|device| device.stands_in).then(|| site.ports().filter(|(id, _)| roles[*id].edge));
    let edge = edges.and_then(|edges| edges.min_by_key(|(_, port)| !port.uses_pfc()));
    let of_profiles = edge.and_then(|(id, _)| of_switch(id.device));
    let mut fabrics: Vec<Fabric> = Vec::new();
    let mut ids: FxHashMap<Key, FabricId> = FxHashMap::default();
    let (unlinked_peers, mut last) = (graph.unlinked_peers.iter().flatten().copied().collect::<FxHashSet<_>>(), None);
    for (id, port) in network.ports() {
        let key = match network.peer(id) {
            _ if network.is_switch(id) => of_switch(id.device),
            _ if !roles[id].roce && !port.is_iwarp() => None,
            Some(peer) if network.is_switch(peer) => of_switch(peer.device).or(roles[id].roce.then_some(Key::Loose)),
            Some(peer) => (roles[id].roce || roles[peer].roce).then_some(Key::BackToBack(id.min(peer))),
            None => roles[id].roce.then_some(of_profiles.filter(|_| stands_in(id)).unwrap_or(Key::Loose)),
        };
        let Some(key) = key else { continue };
        let fabric_id = match last {
            Some((same, id)) if same == key => id,
            _ => *ids.entry(key).or_insert_with(|| {
                fabrics.push(Fabric::default());
                FabricId(fabrics.len() as u32 - 1)
            }),
        };
        last = Some((key, fabric_id));
        roles[id].fabric = Some(fabric_id);
        let fabric = &mut fabrics[fabric_id.index()];
        if fabric.devices.last() != Some(&id.device) {
            fabric.devices.push(id.device);
            fabric.unlinked_peers.extend(unlinked_peers.contains(&id.device).then_some(id.device));
        }
        if roles[id].roce && roles[id].is_data {
            fabric.add(network, id, port);
        }
    }
    for fabric in &mut fabrics {
        fabric.count_votes(network);
    }
    fabrics
}
