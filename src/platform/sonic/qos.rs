//! Gives each port its classifier, classes, queues and watchdog.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::buffers::Buffers;
use super::classifier::Classifiers;
use super::fix::FixNames;
use super::lints;
use super::maps::{Binding, Maps};
use super::pauses::{EGRESS, INGRESS, PortMaps};
use super::queues::Queues;
use super::reader::Reader;
use super::table::Table;
use crate::model::*;

/// From this version of the database, nothing fills in a missing list of watched priorities.
const LISTS_WATCHED_PRIORITIES: [u32; 3] = [3, 0, 5];

pub fn resolve(reader: &mut Reader<'_>, ports: &mut [Port], names: &mut FixNames) {
    let database = reader.database;
    let (rows, watchdogs) = (database.by_port(Table::PortQos), database.by_port(Table::Watchdog));
    names.has_brackets |=
        database.rows(Table::PortQos).flat_map(|row| row.fields()).any(|field| field.value.starts_with('['));
    let rows_of = |name: &str| rows.get(name).map_or(&[][..], Vec::as_slice);
    let mut maps = Maps::default();
    let global = maps.bind(reader, rows_of("global"), Scope::Device, reader.device.at);
    let bindings: Vec<Binding> =
        ports.iter().map(|port| maps.bind(reader, rows_of(&port.name), Scope::Port(port.name), port.at)).collect();
    let classes: Vec<ClassId> = (0..maps.class_count()).filter_map(|class| ClassId::new(class.into())).collect();
    let (buffers, mut queues, mut classifiers) =
        (Buffers::new(database), Queues::new(database), Classifiers::default());
    let mut entries: FxHashMap<_, Arc<[_]>> = FxHashMap::default();
    for (port, binding) in ports.iter_mut().zip(bindings) {
        let obeys_all = database.row(Table::Port, &port.name).is_some_and(|row| row.value("pfc_asym") == Some("on"));
        let port_maps = PortMaps { port: port.name, binding: &binding, obeys_all };
        reader.device.diagnostics.extend(lints::unbound_maps(port.name, &binding));
        buffers.check_references(reader, port.name);
        port.pfc = binding.pfc.map(|enabled| if enabled.is_empty() { Pfc::Off } else { Pfc::On });
        port.classes = classes.iter().map(|class| port_maps.class(reader, &buffers, *class)).collect();
        if port.pfc.is(Pfc::On) {
            let bound = [INGRESS, EGRESS].map(|tables| tables.map(|table| binding.map(table).map(|map| map.name)));
            let shared =
                entries.entry((bound, binding.paused())).or_insert_with(|| port_maps.all_entries(port, &classes));
            port.map_entries = shared.clone();
            let lossless = classes.iter().filter(|class| port.is_lossless(**class));
            let groups =
                lossless.filter_map(|class| Some((*class, port_maps.look_up(Table::ClassToGroup, *class).get()?)));
            port.headroom = Some(buffers.headroom(database, port.name, groups).into());
        }
        let queue = |class: &ClassId| {
            let number = port_maps.look_up(Table::ClassToQueue, *class).get();
            number.map(|number| queues.queue(reader, port, number)).unwrap_or_default()
        };
        port.queues = classes.iter().map(queue).collect();
        classifiers.attach(port, &binding, global.bound(Table::DscpToClass));
        port.watchdog = match watchdogs.get(port.name.as_str()).and_then(|rows| rows.last()) {
            Some(row) => watchdog(reader, port, &binding, row.at()),
            None => reader.default(Watchdog::Off, port.at),
        };
        names.ports.insert(port.name, binding);
    }
    reader.device.classifiers.extend(classifiers.all());
}

/// For a port with a row in `PFC_WD`. Only the priorities that its own row lists are watched.
fn watchdog(reader: &mut Reader<'_>, port: &Port, binding: &Binding, row_at: Origin) -> Fact<Watchdog> {
    match (binding.watched, binding.pfc.origin()) {
        (Fact::Known(watched, at), _) if watched.is_empty() => {
            return Fact::Known(Watchdog::Off, at);
        }
        (Fact::Known(watched, at), _) => {
            let is_unwatched =
                |class: &Class| class.is_lossless() && class.pauses.map(|own| own & watched).is(PrioritySet::EMPTY);
            let classes = port.classes.iter().zip(0..).filter(|(class, _)| is_unwatched(class));
            let ids = classes.filter_map(|(_, id)| ClassId::new(id));
            reader.device.diagnostics.extend(ids.map(|id| lints::unwatched(port.name, id, at)));
        }
        (Fact::Unknown, Some(at)) if reader.database.has_version(LISTS_WATCHED_PRIORITIES) => {
            return reader.default(Watchdog::Off, at);
        }
        _ => {}
    }
    Fact::Known(Watchdog::On, row_at)
}
