//! The latest value of each setting of one netdev.

pub mod pollara;
pub mod sriov;

use self::pollara::Pollara;
use self::sriov::Sriov;
use super::ets::{Ets, update};
use super::observation::{Counter, FirmwareRow, Item, Trust};
use super::vendor::{QosTool, Vendor};
use crate::model::*;

/// Gives each of these fields the other's value, where it has none of its own.
macro_rules! fill {
    ($own:ident from $other:ident: $($($field:ident).+),*) => {$($own.$($field).+ = $own.$($field).+.or($other.$($field).+);)*};
}
pub(super) use fill;

/// The same for each fact of a table.
pub fn fill_each<T: Copy>(own: &mut [Fact<T>], other: &[Fact<T>]) {
    for (own, other) in own.iter_mut().zip(other) {
        *own = own.or(*other);
    }
}

/// Commands, each with the output that contradicts it.
type Drift = Vec<[Origin; 2]>;

fn drift<T: PartialEq + Copy>(meant: Fact<T>, shown: Fact<T>) -> Option<[Origin; 2]> {
    meant
        .known()
        .zip(shown.known())
        .filter(|(meant, shown)| meant.0 != shown.0)
        .map(|(meant, shown)| [meant.1, shown.1])
}

#[derive(Clone, Debug, Default)]
pub struct State {
    /// Known before any line is applied, as it decides what some of them mean.
    pub vendor: Option<Vendor>,
    pub tool: Option<QosTool>,
    pub kernel_driver: Fact<(u16, u16)>,
    pub first_line: Option<Origin>,
    pub up: Fact<bool>,
    pub mtu: Fact<Mtu>,
    pub sriov: Sriov,
    pub pollara: Option<Box<Pollara>>,
    /// Where a script contradicts the output on either of those.
    pub card_drift: Drift,
    pub mac: Option<Mac>,
    pub permanent_mac: Option<Mac>,
    /// May repeat until the state is settled.
    pub addresses: Vec<(Address, Origin)>,
    pub parent: Option<Text>,
    pub vlan: Fact<VlanId>,
    pub egress_map: Fact<[u8; 8]>,
    pub has_mqprio: bool,
    /// An entry of the egress map came from a variable.
    pub egress_is_open: bool,
    pub master: Fact<Text>,
    pub lacp: Fact<bool>,
    pub controller: Option<Text>,
    pub is_bridge: bool,
    pub is_vrf: bool,
    pub card_port: Option<u8>,
    pub speed: Fact<u32>,
    pub pause_receive: Fact<bool>,
    pub pause_send: Fact<bool>,
    pub trust: Fact<Trust>,
    /// The line of an `mlnx_qos` report that gives the trust.
    pub trust_report: Option<Origin>,
    /// The command that installed the default DSCP map.
    pub default_map_command: Option<Origin>,
    /// Later entries have taken their DSCPs out of earlier ones.
    pub dscp_map: Vec<(Priority, DscpSet, Origin)>,
    /// DSCPs whose priority is in doubt.
    pub open_dscps: DscpSet,
    pub roce_priority: Fact<Priority>,
    pub driver_dscp: Fact<Dscp>,
    pub driver_priority: Fact<Priority>,
    pub pfc: Fact<PrioritySet>,
    /// A command that set it by hand.
    pub pfc_command: Option<Origin>,
    /// Only commands say what PFC is.
    pub is_scripted: bool,
    /// The priorities that no command has named, and that are taken to be off.
    pub pfc_untouched: PrioritySet,
    /// A command that the firmware's LLDP agent keeps from taking effect.
    pub refused_by_firmware: Option<Origin>,
    pub buffers: Buffers,
    /// The line of an `mlnx_qos` report that gives each priority's buffer.
    pub buffer_report: Option<Origin>,
    pub ets: Ets,
    pub firmware_dcbx: Fact<bool>,
    pub lldpad: Fact<bool>,
    /// `mlnx_qos` has warned of it.
    pub lldpad_warning: bool,
    pub global_class: Fact<Option<Tos>>,
    pub flow_classes: Vec<(Tos, FlowScope, Origin)>,
    pub cma_tos: Fact<Tos>,
    pub unknown_marking: Option<Origin>,
    pub transport: Fact<Transport>,
    pub runs_iwarp: Fact<bool>,
    pub iwarp_enabled: Fact<bool>,
    /// Indexed by `Control`.
    pub controls: [Fact<bool>; 3],
    /// Whether RoCE is on, and whether that waits for a reload.
    pub roce_enabled: Fact<(bool, bool)>,
    /// For each priority: whether it sends CNPs, and whether it reacts to them.
    pub ecn: [[Fact<bool>; 2]; 8],
    pub cnp_dscp: Fact<Dscp>,
    pub cnp_pcp: Fact<Priority>,
    pub active_mtu: Fact<RdmaMtu>,
    pub infiniband: Fact<bool>,
    pub gids: Vec<(u32, GidKind, Origin)>,
    highest_gid: u32,
    pub gids_complete: bool,
    pub any_gid: Option<Origin>,
    pub firmware: Vec<(FirmwareRow, Origin)>,
    pub has_mstconfig: bool,
    pub counters: Vec<(Text, Counter, u64, Origin)>,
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
    pub fn new(vendor: Option<Vendor>) -> Self {
        Self { vendor, ..Self::default() }
    }

    pub fn apply(&mut self, item: Item, at: Origin) {
        self.first_line.get_or_insert(at);
        let conflicts = &mut self.conflicts;
        match item {
            Item::SameAs(_) | Item::GidNetdev(_) | Item::Exists | Item::Virtual | Item::Driver(_) | Item::Vendor(_) => {
            }
            Item::VfOf(..) | Item::DeviceId(_) => {}
            Item::MtuAtLeast(mtu) => self.sriov.raise(mtu, at),
            Item::Vf(id, setting) => self.sriov.set(id, setting, at),
            Item::Pollara(setting) => self.pollara.get_or_insert_default().set(setting, at),
            Item::Tool(tool) => (self.tool, self.vendor) = (self.tool.max(Some(tool)), self.vendor.or(tool.vendor())),
            Item::KernelDriver(version) => self.kernel_driver = Fact::Known(version, at),
            Item::PermanentMac(mac) => self.permanent_mac = Some(mac),
            Item::Up(up) => self.up = Fact::Known(up, at),
            Item::Mtu(mtu) => agree(&mut self.mtu, mtu, at, conflicts),
            Item::Mac(mac) => self.mac = Some(mac),
            Item::Address(address) => self.addresses.push((address, at)),
            Item::Parent(parent) => self.parent = Some(parent),
            Item::Vlan(vlan) => self.vlan = Fact::Known(vlan, at),
            Item::EgressMap(map) => self.egress_map = Fact::Known(map, at),
            Item::EgressEntry(Some((from, to))) if !self.egress_is_open => {
                let mut map = self.egress_map.get().unwrap_or_default();
                if let Some(slot) = map.get_mut(from) {
                    *slot = to;
                }
                self.egress_map = Fact::Known(map, at);
            }
            Item::EgressEntry(_) => (self.egress_map, self.egress_is_open) = (Fact::Unknown, true),
            Item::Mqprio => self.has_mqprio = true,
            Item::Master(master) => self.master = Fact::Known(master, at),
            Item::Lacp(runs) => self.lacp = Fact::Known(runs, at),
            Item::Controller(name) => self.controller = Some(name),
            Item::Bridge => self.is_bridge = true,
            Item::Vrf => self.is_vrf = true,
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
            Item::ReportedTrust(trust) => {
                self.trust_report = Some(at);
                self.apply(Item::Trust(Some(trust)), at);
            }
            Item::DefaultDscpMap if self.dscp_map.is_empty() => {
                self.default_map_command = Some(at);
                self.dscp_map
                    .extend(Priority::all().map(|priority| (priority, DscpSet::with_precedence(priority), at)));
            }
            Item::DefaultDscpMap => {}
            Item::DscpMap(priority, dscps) => self.map(priority, dscps, at),
            Item::DscpUnmap(priority, dscps) => {
                let had_entries = !self.dscp_map.is_empty();
                self.unmap(dscps, |own| own == priority);
                if had_entries && self.dscp_map.is_empty() {
                    self.trust = Fact::Unknown;
                    self.apply(Item::NoDscpEntry, at);
                }
            }
            Item::DscpsOpen(dscps) => self.open_dscps = self.open_dscps | dscps,
            Item::NewDscpTable => (self.dscp_map, self.open_dscps) = (Vec::new(), DscpSet::EMPTY),
            // Other NICs may keep their DSCP map in firmware, outside the kernel's table.
            Item::NoDscpEntry if !matches!(self.vendor, Some(Vendor::Nvidia | Vendor::Intel)) => {}
            Item::NoDscpEntry => self.apply(Item::Trust(Some(Trust::Pcp)), at),
            Item::RocePriority(priority) => self.roce_priority = Fact::Known(priority, at),
            Item::DriverDscp(dscp) => self.driver_dscp = Fact::Known(dscp, at),
            Item::DriverPriority(priority) => self.driver_priority = Fact::Known(priority, at),
            Item::PfcChange { .. } => self.run(item, at),
            Item::PfcDelay(metres) if self.vendor == Some(Vendor::Nvidia) => self.apply(Item::Cable(metres), at),
            Item::PfcDelay(_) => {}
            Item::BuffersUnknown => (self.buffers.of_priority, self.buffers.bytes) = (Fact::Unknown, Fact::Unknown),
            Item::Pfc(mask) => agree(&mut self.pfc, mask, at, conflicts),
            Item::BufferOf(buffers) => self.buffers.of_priority = Fact::Known(buffers, at),
            Item::ReportedBufferOf(buffers) => {
                (self.buffers.of_priority, self.buffer_report) = (Fact::Known(buffers, at), Some(at))
            }
            Item::BufferBytes(bytes) => self.buffers.bytes = Fact::Known(bytes, at),
            Item::Cable(metres) => self.buffers.cable_m = Fact::Known(metres, at),
            Item::ClassOf(priority, class) => self.ets.classes[priority.index()] = Fact::Known(class, at),
            Item::Scheduler(class, scheduler) => self.ets.set_scheduler(class, scheduler, at),
            Item::Classes(classes) => update(&mut self.ets.classes, classes, at),
            Item::Algorithms(algorithms) => update(&mut self.ets.algorithms, algorithms, at),
            Item::Shares(shares) => update(&mut self.ets.shares, shares, at),
            Item::FirmwareDcbx(on) => self.firmware_dcbx = Fact::Known(on, at),
            Item::Lldpad(running) => (self.lldpad, self.lldpad_warning) = (Fact::Known(running, at), false),
            Item::LldpadWarning => (self.lldpad, self.lldpad_warning) = (Fact::Known(true, at), true),
            Item::GlobalClass(tos) => agree(&mut self.global_class, Some(tos), at, conflicts),
            Item::FlowClass(tos, scope) => self.flow_classes.push((tos, scope, at)),
            Item::CmaTos(tos) => agree(&mut self.cma_tos, Some(tos), at, conflicts),
            Item::MarkingUnknown { global: true } => {
                (self.global_class, self.unknown_marking) = (Fact::Unknown, Some(at))
            }
            Item::MarkingUnknown { global: false } => (self.cma_tos, self.unknown_marking) = (Fact::Unknown, Some(at)),
            Item::RunsIwarp(runs) => self.runs_iwarp = Fact::Known(runs, at),
            Item::IwarpEnabled(on) => self.iwarp_enabled = Fact::Known(on, at),
            Item::Congestion(control, on) => self.controls[control as usize] = Fact::Known(on, at),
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
                if index <= self.highest_gid {
                    self.gids.retain(|(own, ..)| *own != index);
                }
                self.highest_gid = if index == 0 { 0 } else { self.highest_gid.max(index) };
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
                self.firmware.retain(|(own, _)| own.setting != row.setting);
                self.firmware.push((row, at));
            }
            Item::Mstconfig => self.has_mstconfig = true,
            Item::Counter { name, counter, count } => {
                self.counters.retain(|(own, ..)| *own != name);
                self.counters.push((name, counter, count, at));
            }
            Item::NeighbourName(name) => self.neighbour_name = Fact::Known(name, at),
            Item::NeighbourPort(port) => self.neighbour_port = Fact::Known(port, at),
        }
    }

    /// Takes the settings of VFs and of a Pollara's port that no output shows.
    pub fn fill_card_from(&mut self, intended: &mut Self) {
        self.vendor = self.vendor.or(intended.vendor);
        self.card_drift = self.sriov.fill_from(std::mem::take(&mut intended.sriov));
        if let Some(intended) = &intended.pollara {
            self.card_drift.extend(self.pollara.get_or_insert_default().fill_from(intended));
        }
    }

    fn unmap(&mut self, dscps: DscpSet, from: impl Fn(Priority) -> bool) {
        self.dscp_map.retain_mut(|(priority, own, _)| {
            *own = if from(*priority) { own.without(dscps) } else { *own };
            !own.is_empty()
        });
    }

    fn map(&mut self, priority: Priority, dscps: DscpSet, at: Origin) {
        // A report that says `pcp` means it, whatever table follows.
        let is_contradicted = |said: Origin| said.path == at.path && Some(said) == self.trust_report;
        if self.trust.origin_if(Trust::Pcp).is_some_and(is_contradicted) {
            return;
        }
        self.unmap(dscps, |_| true);
        // Most tables have a row for each priority.
        self.dscp_map.reserve(8_usize.saturating_sub(self.dscp_map.len()));
        self.dscp_map.push((priority, dscps, at));
        self.open_dscps = self.open_dscps.without(dscps);
        if !self.trust.is(Trust::Dscp) {
            self.trust = Fact::Known(Trust::Dscp, at);
        }
    }

    /// The driver's own marking for RoCE stands in for an APP table that is not shown.
    pub fn map_by_driver(&mut self) {
        if let (Some((dscp, at)), Some(priority), []) =
            (self.driver_dscp.known(), self.driver_priority.get(), &self.dscp_map[..])
        {
            self.map(priority, DscpSet::of(dscp), at);
        }
    }

    /// What the device runs beats what devlink was told.
    pub fn is_iwarp(&self) -> Fact<bool> {
        let by_roce = self.roce_enabled.known().filter(|((on, _), _)| *on).map(|(_, at)| (false, at));
        let by_iwarp = self.iwarp_enabled.origin_if(true).map(|at| (true, at));
        self.runs_iwarp.or(by_iwarp.or(by_roce).into())
    }

    /// Takes what a VF has from its PF.
    pub fn share_port(&mut self, pf: &Self) {
        (self.vendor, self.tool, self.trust, self.pfc) = (pf.vendor.or(self.vendor), pf.tool, pf.trust, pf.pfc);
        self.dscp_map.clone_from(&pf.dscp_map);
        if pf.vendor == Some(Vendor::Amd) {
            fill!(self from pf: global_class);
        }
    }

    /// Takes the settings that belong to an RDMA device, which a bond's members share.
    pub fn share_rdma_device(&mut self, owner: &Self) {
        self.global_class = owner.global_class.or(self.global_class);
        self.cma_tos = owner.cma_tos.or(self.cma_tos);
        self.unknown_marking = owner.unknown_marking.or(self.unknown_marking);
        self.flow_classes.clone_from(&owner.flow_classes);
        fill!(self from owner: transport, runs_iwarp, active_mtu, any_gid);
        fill_each(&mut self.controls, &owner.controls);
        if self.gids.is_empty() {
            (self.gids, self.gids_complete) = (owner.gids.clone(), owner.gids_complete);
        }
    }
}
