//! How a host is meant to be set up: what its commands and job files say, apart from what its output shows.

use super::ets::{Algorithm, update};
use super::identity::{Identities, Matcher};
use super::jobs::{Job, resolve};
use super::observation::{Capture, Evidence, Item, Observation, Trust};
use super::state::{State, fill, fill_each};
use super::vendor::{QosTool, Vendor};
use crate::model::{Fact, Origin, PrioritySet};

/// It names NICs only as its commands do, and applying it changes nothing in it, so it fits any host.
pub struct HostProfile<'c> {
    /// In the order in which they run.
    commands: Vec<&'c Observation>,
    pub jobs: Vec<Job>,
}

impl<'c> HostProfile<'c> {
    pub fn new(scripts: &[&'c Capture], typed: &[&'c Capture], site_jobs: &[&Job]) -> Self {
        let observations = scripts.iter().flat_map(|capture| &capture.observations);
        let of_files = scripts.iter().flat_map(|capture| &capture.jobs).chain(site_jobs.iter().copied());
        let (mut own, mut later): (Vec<Job>, Vec<Job>) = (of_files.copied().collect(), Vec::new());
        for capture in typed {
            for replacement in &capture.replacements {
                own.iter_mut().chain(&mut later).for_each(|job| replacement.apply(job));
            }
            later.extend(&capture.jobs);
        }
        Self {
            commands: observations.filter(|observation| observation.evidence != Evidence::Shown).collect(),
            jobs: resolve(own.iter(), later.iter()),
        }
    }

    /// Whether any of its commands ran at a prompt.
    pub fn has_run(&self) -> bool {
        self.commands.iter().any(|command| command.evidence == Evidence::Ran)
    }

    /// What it sets on each netdev of one host. [`State::fill_from`] puts that under the netdev's own output.
    pub fn settings(&self, netdevs: &Identities) -> Vec<Option<Box<State>>> {
        let (mut matcher, mut settings) = (Matcher::new(netdevs), vec![None; netdevs.len()]);
        for command in &self.commands {
            for position in matcher.positions(command.subject) {
                let blank = || Box::new(State::new(netdevs[position].vendor()));
                settings[position].get_or_insert_with(blank).run(command.item, command.at);
            }
        }
        settings
    }
}

impl State {
    /// Takes from `intended` what no output shows. Gives each command that the output contradicts, with that output.
    pub fn fill_from(&mut self, mut intended: Self) -> Vec<[Origin; 2]> {
        self.fill_card_from(&mut intended);
        let mut drift = Vec::new();
        // lldpad is no rival to its own client.
        self.pfc_command = intended.pfc.origin().filter(|_| intended.tool != Some(QosTool::Lldptool));
        self.refused_by_firmware = self.refused_by_firmware.or(intended.refused_by_firmware);
        if self.is_left_to_firmware() && !intended.firmware_dcbx.is(false) {
            self.refused_by_firmware = intended.pfc.origin().or(intended.trust.origin()).or(self.refused_by_firmware);
            (intended.pfc, intended.trust, intended.dscp_map) = (Fact::Unknown, Fact::Unknown, Vec::new());
        }
        self.is_scripted = self.pfc.is_unknown() && !intended.pfc.is_unknown();
        let kept = self.pfc.get().unwrap_or_default() & intended.pfc_untouched;
        intended.pfc = intended.pfc.map(|mask| mask | kept);
        let mapped_otherwise = intended.dscp_map.iter().find_map(|(priority, dscps, at)| {
            let shown =
                self.dscp_map.iter().find(|(own, own_dscps, _)| own != priority && !(*own_dscps & *dscps).is_empty());
            shown.filter(|_| Some(*at) != intended.default_map_command).map(|(.., shown_at)| [*at, *shown_at])
        });
        drift.extend(mapped_otherwise);
        if self.dscp_map.is_empty() && !self.trust.is(Trust::Pcp) {
            (self.dscp_map, self.open_dscps) = (intended.dscp_map, intended.open_dscps);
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
        compare!(pfc, trust, pause_receive, pause_send);
        compare!(mtu, global_class, cma_tos, cnp_dscp, cnp_pcp, transport, egress_map);
        if pfc_shown {
            (self.pause_receive, self.pause_send) = own_pause;
        } else if pause_shown {
            self.pfc = own_pfc;
        }
        fill!(self from intended: first_line, parent, vlan, master, lacp, firmware_dcbx, roce_enabled, runs_iwarp, iwarp_enabled);
        fill!(self from intended: roce_priority, driver_dscp, buffers.of_priority, buffers.bytes, buffers.cable_m);
        fill!(self from intended: controller, mac, up);
        (self.is_bridge, self.is_vrf) = (self.is_bridge || intended.is_bridge, self.is_vrf || intended.is_vrf);
        for (shown, meant) in self.ecn.as_flattened().iter().zip(intended.ecn.as_flattened()) {
            let pair = meant.known().zip(shown.known()).filter(|(meant, shown)| meant.0 != shown.0);
            drift.extend(pair.map(|(meant, shown)| [meant.1, shown.1]));
        }
        fill_each(self.ecn.as_flattened_mut(), intended.ecn.as_flattened());
        fill_each(&mut self.controls, &intended.controls);
        fill_each(&mut self.ets.classes, &intended.ets.classes);
        fill_each(&mut self.ets.algorithms, &intended.ets.algorithms);
        fill_each(&mut self.ets.shares, &intended.ets.shares);
        self.tool = self.tool.max(intended.tool);
        self.has_mstconfig |= intended.has_mstconfig;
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
        intended.firmware.retain(|(row, _)| self.firmware.iter().all(|(own, _)| own.setting != row.setting));
        self.firmware.extend(intended.firmware);
        drift
    }

    /// Applies a command, with what it does to other settings.
    pub fn run(&mut self, item: Item, at: Origin) {
        let (item, untouched) = match item {
            Item::PfcChange { on, off } => {
                let untouched = if self.pfc.is_unknown() { PrioritySet::ALL } else { self.pfc_untouched };
                (Item::Pfc(Some(self.pfc.get().unwrap_or_default().without(off) | on)), untouched.without(on | off))
            }
            Item::Pfc(_) => (item, PrioritySet::EMPTY),
            _ => (item, self.pfc_untouched),
        };
        if self.vendor == Some(Vendor::Intel) && !self.run_on_e810(item, at) {
            return;
        }
        self.pfc_untouched = untouched;
        match item {
            Item::Pfc(_) | Item::Pause { .. } if self.vendor == Some(Vendor::Broadcom) => {}
            // The first entry switches a port to DSCP trust.
            Item::DscpMap(..) if !self.trust.is(Trust::Dscp) => self.trust = Fact::Known(Trust::Dscp, at),
            Item::NoDscpEntry => self.apply(Item::Trust(None), at),
            Item::RoceEnabled { .. } | Item::IwarpEnabled(_) => self.runs_iwarp = Fact::Unknown,
            // PFC and link pause share one register, so each clears the other.
            Item::Pfc(Some(mask)) if !mask.is_empty() => {
                (self.pause_receive, self.pause_send) = (Fact::Known(false, at), Fact::Known(false, at))
            }
            Item::Pause { on: true, .. } => self.pfc = Fact::Known(PrioritySet::EMPTY, at),
            Item::Mtu(_) => self.active_mtu = Fact::Unknown,
            _ => {}
        }
        if matches!(item, Item::Pfc(_))
            && self.buffer_report.is_some_and(|at| self.buffers.of_priority.origin() == Some(at))
        {
            // Firmware moves the buffers to suit the new mask.
            (self.buffers.of_priority, self.buffers.bytes) = (Fact::Unknown, Fact::Unknown);
        }
        let conflicts = self.conflicts.len();
        self.apply(item, at);
        self.conflicts.truncate(conflicts);
    }

    /// Entering DSCP mode gives each priority a class, and the whole link to the first.
    pub fn reset_e810_classes(&mut self, at: Origin) {
        update(&mut self.ets.classes, std::array::from_fn(|class| class.try_into().ok()), at);
        update(&mut self.ets.algorithms, [Some(Algorithm::Ets); 8], at);
        update(&mut self.ets.shares, std::array::from_fn(|class| Some(if class == 0 { 100 } else { 0 })), at);
    }

    /// An E810 leaves these settings to its firmware while the firmware's LLDP agent is on.
    fn is_left_to_firmware(&self) -> bool {
        self.vendor == Some(Vendor::Intel) && self.firmware_dcbx.is(true)
    }

    /// Whether an E810 takes a command, and what else the command changes there.
    fn run_on_e810(&mut self, item: Item, at: Origin) -> bool {
        let is_qos = matches!(item, Item::Pfc(_) | Item::DscpMap(..) | Item::Classes(_) | Item::Shares(_));
        match item {
            _ if is_qos && self.is_left_to_firmware() => self.refused_by_firmware = Some(at),
            Item::Pause { on: true, .. } if self.pfc.get().is_some_and(|mask| !mask.is_empty()) => {}
            // A DSCP keeps its entry until that is deleted.
            Item::DscpMap(_, dscps) if self.dscp_map.iter().any(|(_, own, _)| !(*own & dscps).is_empty()) => {}
            Item::DscpMap(..) if !self.trust.is(Trust::Dscp) => {
                self.reset_e810_classes(if self.ets.has_shares() { at } else { at.by_default() });
                return true;
            }
            _ => return true,
        }
        false
    }
}
