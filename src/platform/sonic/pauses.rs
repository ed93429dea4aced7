//! Follows each traffic class to the priority that it pauses, and to the pauses that stop it.

use std::sync::Arc;

use super::buffers::Buffers;
use super::lints;
use super::maps::{Binding, numeral};
use super::reader::Reader;
use super::table::Table;
use crate::model::*;

/// The maps from a class to its priority group, and from a pause priority to a group.
pub const INGRESS: [Table; 2] = [Table::ClassToGroup, Table::PauseToGroup];
/// The same for queues.
pub const EGRESS: [Table; 2] = [Table::ClassToQueue, Table::PauseToQueue];

pub struct PortMaps<'c> {
    pub port: Text,
    pub binding: &'c Binding,
    /// With `pfc_asym`, a port obeys every priority.
    pub obeys_all: bool,
}

impl PortMaps<'_> {
    /// What a bound map makes of a class. Where none is bound, the ASIC decides.
    pub fn look_up(&self, table: Table, class: ClassId) -> Fact<u8> {
        self.binding.bound(table).and_then(|map, _| map.map_or(Fact::Unknown, |map| map.get(class.get())))
    }

    /// Those of the priorities that a map ties to a priority group or queue. `None` if that rests on the ASIC's default.
    fn tied(&self, table: Table, priorities: PrioritySet, target: u8) -> Option<PrioritySet> {
        let Fact::Known(map, _) = self.binding.bound(table) else { return None };
        let tie = |priority: Priority| map.map_or(Some(priority.get()), |map| map.listed(priority.get())?.get());
        let tied: PrioritySet = priorities.iter().filter(|priority| tie(*priority) == Some(target)).collect();
        let is_left_out = priorities.iter().any(|priority| priority.get() == target && tie(priority).is_none());
        Some(tied).filter(|tied| !tied.is_empty() || !is_left_out)
    }

    /// Cites the map entry that departs from the usual one-to-one numbering, else the list of priorities.
    fn through(&self, class: ClassId, tables: [Table; 2], obeys_all: bool) -> Fact<PrioritySet> {
        self.binding.pfc.and_then(|enabled, enabled_at| {
            if enabled.is_empty() {
                return Fact::Known(enabled, enabled_at);
            }
            self.look_up(tables[0], class).and_then(|target, target_at| {
                let tied = self.tied(tables[1], if obeys_all { PrioritySet::ALL } else { enabled }, target);
                let retied = self.binding.map(tables[1]).and_then(|map| map.listed(target)?.known());
                let at = match retied.filter(|(other, _)| *other != target) {
                    _ if target != class.get() => target_at,
                    Some((_, at)) => at,
                    None => enabled_at,
                };
                tied.map(|tied| (tied, at)).into()
            })
        })
    }

    /// The entries that lead from a DSCP, through a class, to the priorities that PFC is on for, or should be.
    pub fn entries(&self, class: ClassId, tables: [Table; 2]) -> impl Iterator<Item = Location> + use<> {
        // Stock maps keep DSCP 3 and 4 beside the higher one that somebody added for RoCE.
        let by_dscp = self.binding.map(Table::DscpToClass);
        let mut dscps = by_dscp.into_iter().flat_map(|map| &map.entries).rev();
        let first = dscps
            .find_map(|(dscp, own)| Some(own.origin_if(class.get())?.says(text!("puts DSCP {dscp} in class {class}"))));
        first.into_iter().chain(self.entries_from(class, tables))
    }

    /// The same from each class on. Only a lossless one's queue matters.
    pub fn all_entries(&self, port: &Port, classes: &[ClassId]) -> Arc<[(ClassId, Location)]> {
        let of_class = |class: &ClassId| {
            let sides = [INGRESS, EGRESS].into_iter().take(1 + usize::from(port.is_lossless(*class)));
            sides.flat_map(|tables| self.entries_from(*class, tables)).map(|entry| (*class, entry)).collect::<Vec<_>>()
        };
        classes.iter().flat_map(of_class).filter(|(_, entry)| entry.origin.is_written()).collect()
    }

    fn entries_from(&self, class: ClassId, tables: [Table; 2]) -> Vec<Location> {
        let mut entries = Vec::new();
        if let Some((target, at)) = self.look_up(tables[0], class).known() {
            let what = if tables == INGRESS { "priority group" } else { "queue" };
            entries.push(at.says(text!("puts class {class} in {what} {target}")));
            for (priority, tied) in self.binding.map(tables[1]).into_iter().flat_map(|map| &map.entries) {
                let is_own =
                    *priority == class.get() && self.binding.paused().iter().any(|paused| paused.get() == *priority);
                if let Some((tied, at)) = tied.known().filter(|(tied, _)| *tied == target || is_own) {
                    entries.push(at.says(text!("ties pause priority {priority} to {what} {tied}")));
                }
            }
        }
        entries
    }

    pub fn class(&self, reader: &mut Reader<'_>, buffers: &Buffers<'_>, id: ClassId) -> Class {
        let policy = self.binding.map(Table::ClassToGroup).map(|map| map.name).unwrap_or_default();
        let mut class = Class {
            handle: Handle { policy, entry: numeral(id.get()) },
            pauses: self.through(id, INGRESS, false),
            stopped_by: self.through(id, EGRESS, self.obeys_all),
            mtu: None,
        };
        let Some(paused @ (_, pauses_at)) = class.pauses.known().filter(|(pauses, _)| !pauses.is_empty()) else {
            return class;
        };
        if let Some(group) = self.look_up(Table::ClassToGroup, id).get() {
            buffers.check_headroom(reader, self, id, group, pauses_at);
        }
        if let Some(at) = class.stopped_by.origin_if(PrioritySet::EMPTY) {
            reader.device.diagnostics.push(lints::unstopped_queue(
                self.port,
                self.binding,
                id,
                paused,
                at,
                self.entries(id, EGRESS),
            ));
            class.stopped_by = Fact::Poisoned;
        }
        if self.binding.map(Table::ClassToDscp).is_some_and(|map| map.listed(id.get()).is_some()) {
            let message = "a tc_to_dscp_map rewrites a lossless class as it leaves, and the new DSCP is not followed";
            reader.device.assume(
                Topic::Marking,
                message,
                "check by hand that the next device keeps the new DSCP lossless",
            );
        }
        class
    }
}
