//! The last word on each setting of one netdev.

use super::observation::{Counter, FirmwareRow, Item, Trust};
use crate::model::*;

#[derive(Clone, Debug, Default)]
pub struct State {
    pub first_line: Option<Origin>,
    pub up: Fact<bool>,
    pub mtu: Fact<Mtu>,
    pub mac: Option<Mac>,
    pub addresses: Vec<(Address, Origin)>,
    pub parent: Option<Text>,
    pub vlan: Fact<VlanId>,
    pub egress_map: Fact<[u8; 8]>,
    pub has_mqprio: bool,
    /// An entry of the egress map came from a variable.
    pub egress_is_open: bool,
    pub master: Fact<Text>,
    pub card_port: Option<u8>,
    pub speed: Fact<u32>,
    pub pause_receive: Fact<bool>,
    pub pause_send: Fact<bool>,
    pub trust: Fact<Trust>,
    /// Later entries have taken their DSCPs out of earlier ones.
    pub dscp_map: Vec<(Priority, DscpSet, Origin)>,
    pub pfc: Fact<PrioritySet>,
    pub buffers: Buffers,
    pub class_of: [Fact<u8>; 8],
    pub schedulers: [Fact<Scheduler>; 8],
    pub firmware_dcbx: Fact<bool>,
    pub lldpad: Fact<bool>,
    pub global_class: Fact<Option<Tos>>,
    pub flow_classes: Vec<(Tos, Origin)>,
    pub cma_tos: Fact<Tos>,
    pub unknown_marking: Option<Origin>,
    pub transport: Fact<Transport>,
    /// Whether RoCE is on, and whether that waits for a reload.
    pub roce_enabled: Fact<(bool, bool)>,
    /// For each priority: whether it sends CNPs, and whether it reacts to them.
    pub ecn: [[Fact<bool>; 2]; 8],
    pub cnp_dscp: Fact<Dscp>,
    pub cnp_pcp: Fact<Priority>,
    pub active_mtu: Fact<RdmaMtu>,
    pub infiniband: Fact<bool>,
    pub gids: Vec<(u32, GidKind, Origin)>,
    pub gids_complete: bool,
    pub any_gid: Option<Origin>,
    pub firmware: Vec<(FirmwareRow, Origin)>,
    pub counters: Vec<(Counter, u64, Origin)>,
    pub neighbour_name: Fact<Text>,
    pub neighbour_port: Fact<Text>,
    /// Pairs of lines, from different files, that disagree.
    pub conflicts: Vec<[Origin; 2]>,
}

/// Sets a value that every capture of a NIC should agree on.
fn agree<T: PartialEq>(slot: &mut Fact<T>, value: Option<T>, at: Origin, conflicts: &mut Vec<[Origin; 2]>) {
    if let (Fact::Known(earlier, earlier_at), Some(value)) = (&*slot, &value)
        && earlier != value
        && earlier_at.path != at.path
    {
        conflicts.push([at, *earlier_at]);
    }
    *slot = value.map(|value| (value, at)).into();
}

impl State {
    pub fn apply(&mut self, item: Item, at: Origin) {
        self.first_line.get_or_insert(at);
        let conflicts = &mut self.conflicts;
        match item {
            Item::SameAs(_) | Item::GidNetdev(_) | Item::Exists | Item::Virtual | Item::Driver(_) => {}
            Item::Up(up) => self.up = Fact::Known(up, at),
            Item::Mtu(mtu) => agree(&mut self.mtu, mtu, at, conflicts),
            Item::Mac(mac) => self.mac = Some(mac),
            Item::Address(address) if self.addresses.iter().any(|(own, _)| *own == address) => {}
            Item::Address(address) => self.addresses.push((address, at)),
            Item::Parent(parent) => self.parent = Some(parent),
            Item::Vlan(vlan) => self.vlan = Fact::Known(vlan, at),
            Item::EgressMap(map) => self.egress_map = Fact::Known(map, at),
            Item::EgressEntry(Some((from, to))) if !self.egress_is_open => {
                let mut map = self.egress_map.get().unwrap_or_default();
                map.get_mut(from).into_iter().for_each(|slot| *slot = to);
                self.egress_map = Fact::Known(map, at);
            }
            Item::EgressEntry(_) => (self.egress_map, self.egress_is_open) = (Fact::Unknown, true),
            Item::Mqprio => self.has_mqprio = true,
            Item::Master(master) => self.master = Fact::Known(master, at),
            Item::CardPort(port) => self.card_port = Some(port),
            Item::Speed(speed) => self.speed = Fact::Known(speed, at),
            Item::Pause { receive: true, on } => agree(&mut self.pause_receive, Some(on), at, conflicts),
            Item::Pause { receive: false, on } => agree(&mut self.pause_send, Some(on), at, conflicts),
            Item::Trust(trust) => {
                if trust != Some(Trust::Dscp) {
                    self.dscp_map.clear();
                }
                agree(&mut self.trust, trust, at, conflicts);
            }
            Item::DefaultDscpMap if self.dscp_map.is_empty() => {
                self.dscp_map
                    .extend(Priority::all().map(|priority| (priority, DscpSet::with_precedence(priority), at)));
            }
            Item::DefaultDscpMap => {}
            Item::DscpMap(priority, dscps) => {
                self.dscp_map.retain_mut(|(_, earlier, _)| {
                    *earlier = earlier.without(dscps);
                    !earlier.is_empty()
                });
                self.dscp_map.push((priority, dscps, at));
                // The first entry switches a port to DSCP trust.
                if !self.trust.is(Trust::Dscp) {
                    self.trust = Fact::Known(Trust::Dscp, at);
                }
            }
            Item::Pfc(mask) => agree(&mut self.pfc, mask, at, conflicts),
            Item::BufferOf(buffers) => self.buffers.of_priority = Fact::Known(buffers, at),
            Item::BufferBytes(bytes) => self.buffers.bytes = Fact::Known(bytes, at),
            Item::Cable(metres) => self.buffers.cable_m = Fact::Known(metres, at),
            Item::ClassOf(priority, class) => self.class_of[priority.index()] = Fact::Known(class, at),
            Item::Scheduler(class, scheduler) => self
                .schedulers
                .get_mut(usize::from(class))
                .into_iter()
                .for_each(|slot| *slot = Fact::Known(scheduler, at)),
            Item::FirmwareDcbx(on) => self.firmware_dcbx = Fact::Known(on, at),
            Item::Lldpad(running) => self.lldpad = Fact::Known(running, at),
            Item::GlobalClass(tos) => agree(&mut self.global_class, Some(tos), at, conflicts),
            Item::FlowClass(tos) => self.flow_classes.push((tos, at)),
            Item::CmaTos(tos) => agree(&mut self.cma_tos, Some(tos), at, conflicts),
            Item::MarkingUnknown { global: true } => {
                (self.global_class, self.unknown_marking) = (Fact::Unknown, Some(at))
            }
            Item::MarkingUnknown { global: false } => (self.cma_tos, self.unknown_marking) = (Fact::Unknown, Some(at)),
            Item::Transport(_) if self.transport.is(Transport::Iwarp) => {}
            Item::Transport(transport) => self.transport = Fact::Known(transport, at),
            Item::RoceEnabled { on, at_next_reload } => self.roce_enabled = Fact::Known((on, at_next_reload), at),
            Item::Ecn { priority, reacts, on } => self.ecn[priority.index()][usize::from(reacts)] = Fact::Known(on, at),
            Item::CnpDscp(dscp) => agree(&mut self.cnp_dscp, Some(dscp), at, conflicts),
            Item::CnpPcp(pcp) => self.cnp_pcp = Fact::Known(pcp, at),
            Item::ActiveMtu(mtu) => agree(&mut self.active_mtu, Some(mtu), at, conflicts),
            Item::Infiniband(is) => self.infiniband = Fact::Known(is, at),
            Item::Gid(index, kind) => {
                // Index 0 starts a table, which replaces any earlier one.
                if index == 0 {
                    (self.gids, self.gids_complete) = (Vec::new(), false);
                }
                self.gids.retain(|(own, ..)| *own != index);
                self.gids.push((index, kind, at));
                self.any_gid = Some(at);
            }
            Item::GidTableEnd => self.gids_complete = true,
            // With no footer, a table counts as whole if it runs from index 0 to a routable address.
            Item::GidRowsEnd => {
                let has = |index: u32| self.gids.iter().any(|(own, ..)| *own == index);
                self.gids_complete |= has(0) && has(1) && matches!(self.gids.last(), Some((_, GidKind::Routable, _)));
            }
            Item::HasGid => self.any_gid = Some(at),
            Item::Firmware(row) => {
                self.firmware.retain(|(own, _)| own.name != row.name);
                self.firmware.push((row, at));
            }
            Item::Counter(counter, count) => {
                self.counters.retain(|(_, _, own)| own.text.split(':').next() != at.text.split(':').next());
                self.counters.push((counter, count, at));
            }
            Item::NeighbourName(name) => self.neighbour_name = Fact::Known(name, at),
            Item::NeighbourPort(port) => self.neighbour_port = Fact::Known(port, at),
        }
    }

    /// Applies a command, with what it does to other settings.
    pub fn run(&mut self, item: Item, at: Origin) {
        match item {
            // PFC and link pause share one register, so each clears the other.
            Item::Pfc(Some(mask)) if !mask.is_empty() => {
                (self.pause_receive, self.pause_send) = (Fact::Known(false, at), Fact::Known(false, at))
            }
            Item::Pause { on: true, .. } => self.pfc = Fact::Known(PrioritySet::EMPTY, at),
            Item::Mtu(_) => self.active_mtu = Fact::Unknown,
            _ => {}
        }
        if matches!(item, Item::Pfc(_))
            && self.buffers.of_priority.origin().is_some_and(|set| !set.text.contains("prio2buffer"))
        {
            // Firmware moves the buffers to suit the new mask.
            (self.buffers.of_priority, self.buffers.bytes) = (Fact::Unknown, Fact::Unknown);
        }
        self.apply(item, at);
        self.conflicts.clear();
    }

    /// Takes from `intended` what no output shows. Gives the commands that the output contradicts.
    pub fn fill_from(&mut self, intended: Self) -> Vec<[Origin; 2]> {
        let mut drift = Vec::new();
        let mapped_otherwise = intended.dscp_map.iter().find_map(|(priority, dscps, at)| {
            let shown =
                self.dscp_map.iter().find(|(own, own_dscps, _)| own != priority && !(*own_dscps & *dscps).is_empty());
            shown.filter(|_| at.text.contains("dscp2prio")).map(|(.., shown_at)| [*at, *shown_at])
        });
        drift.extend(mapped_otherwise);
        if self.dscp_map.is_empty() && !self.trust.is(Trust::Pcp) {
            self.dscp_map = intended.dscp_map;
        }
        macro_rules! compare {
            ($($field:ident),*) => {$(
                if let (Fact::Known(shown, shown_at), Fact::Known(meant, meant_at)) = (&self.$field, &intended.$field) && shown != meant {
                    drift.push([*meant_at, *shown_at]);
                }
                self.$field = self.$field.or(intended.$field);
            )*};
        }
        // A command cannot bring link pause and PFC together where output shows either.
        let (pfc_shown, pause_shown) =
            (self.pfc.get().is_some_and(|mask| !mask.is_empty()), self.pause_receive.is(true));
        let (own_pfc, own_pause) = (self.pfc, (self.pause_receive, self.pause_send));
        compare!(
            pfc,
            trust,
            pause_receive,
            pause_send,
            mtu,
            global_class,
            cma_tos,
            cnp_dscp,
            cnp_pcp,
            transport,
            egress_map
        );
        if pfc_shown {
            (self.pause_receive, self.pause_send) = own_pause;
        } else if pause_shown {
            self.pfc = own_pfc;
        }
        macro_rules! fill {
            ($($($field:ident).+),*) => {$(self.$($field).+ = self.$($field).+.or(intended.$($field).+);)*};
        }
        fill!(
            first_line,
            parent,
            vlan,
            master,
            firmware_dcbx,
            roce_enabled,
            buffers.of_priority,
            buffers.bytes,
            buffers.cable_m
        );
        for position in 0..8 {
            self.class_of[position] = self.class_of[position].or(intended.class_of[position]);
            self.schedulers[position] = self.schedulers[position].or(intended.schedulers[position]);
            self.ecn[position] = [0, 1].map(|side| self.ecn[position][side].or(intended.ecn[position][side]));
        }
        self.has_mqprio |= intended.has_mqprio;
        if self.global_class.is_unknown() {
            self.unknown_marking = intended.unknown_marking;
        }
        if self.addresses.is_empty() {
            self.addresses = intended.addresses;
        }
        if self.flow_classes.is_empty() {
            self.flow_classes = intended.flow_classes;
        }
        let unseen: Vec<_> = intended
            .firmware
            .into_iter()
            .filter(|(row, _)| self.firmware.iter().all(|(own, _)| own.name != row.name))
            .collect();
        self.firmware.extend(unseen);
        drift
    }

    /// Takes the settings that belong to an RDMA device, which a bond's members share.
    pub fn share_rdma_device(&mut self, owner: &Self) {
        self.global_class = owner.global_class.or(self.global_class);
        self.cma_tos = owner.cma_tos.or(self.cma_tos);
        self.unknown_marking = owner.unknown_marking.or(self.unknown_marking);
        self.flow_classes.clone_from(&owner.flow_classes);
        self.transport = self.transport.or(owner.transport);
        self.active_mtu = self.active_mtu.or(owner.active_mtu);
        self.any_gid = self.any_gid.or(owner.any_gid);
        if self.gids.is_empty() {
            (self.gids, self.gids_complete) = (owner.gids.clone(), owner.gids_complete);
        }
    }
}
