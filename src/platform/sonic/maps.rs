//! The maps and PFC priorities that each port is bound to.

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::database::{Field, Row};
use super::lints;
use super::reader::Reader;
use super::table::{BINDINGS, PFC_ENABLE, Table, WATCHDOG_ENABLE};
use crate::base::Order;
use crate::model::*;

/// A row whose fields and values are all small numbers.
#[derive(Debug)]
pub struct Map {
    pub name: Text,
    pub at: Origin,
    /// In the order of their keys.
    pub entries: Vec<(u8, Fact<u8>)>,
    /// One of its entries is invalid, so SONiC would not load it as written.
    is_poisoned: bool,
}

impl Map {
    fn read(reader: &mut Reader<'_>, row: &Row) -> Self {
        let (last_key, last_value) = match row.table {
            Table::DscpToClass => (63, 15),
            Table::PcpToClass => (7, 15),
            Table::ClassToDscp | Table::ClassToQueue => (15, 63),
            Table::PauseToQueue => (7, 63),
            Table::PauseToGroup => (7, 7),
            _ => (15, 7),
        };
        let reported = reader.device.diagnostics.len();
        let entry = |field: &Field| match field.name.parse::<u8>().ok().filter(|key| *key <= last_key) {
            Some(key) => {
                Some((key, reader.number(row, &field.name, 0..=last_value, Scope::Device)?.map(|value| value as u8)))
            }
            None => {
                reader.invalid::<()>(row, field, Scope::Device, &format!("keys from 0 to {last_key}"));
                None
            }
        };
        let mut entries: Vec<_> = row.fields().filter(|field| !field.value.is_empty()).filter_map(entry).collect();
        entries.order_by_key(|(key, _)| *key);
        Self { name: row.key, at: row.at(), entries, is_poisoned: reader.device.diagnostics.len() > reported }
    }

    pub fn listed(&self, key: u8) -> Option<Fact<u8>> {
        self.entries.iter().find(|(listed, _)| *listed == key).map(|(_, value)| *value)
    }

    /// The ASIC takes what a map leaves out to 0.
    pub fn get(&self, key: u8) -> Fact<u8> {
        self.listed(key).unwrap_or(Fact::Known(0, self.at.by_default()))
    }
}

/// A class, a queue or a marking as text. Every port names several.
pub fn numeral(number: u8) -> Text {
    static SMALL: LazyLock<Vec<Text>> = LazyLock::new(|| (0..16).map(|number| text!("{number}")).collect());
    SMALL.get(usize::from(number)).copied().unwrap_or_else(|| text!("{number}"))
}

/// `Known(None)` where no map is bound.
pub type Bound<Held = Arc<Map>> = Fact<Option<Held>>;

/// One port's row of `PORT_QOS_MAP`, with its references followed.
#[derive(Clone, Debug, Default)]
pub struct Binding {
    maps: [Bound; BINDINGS.len()],
    pub pfc: Fact<PrioritySet>,
    /// The priorities that the watchdog covers, where they are listed.
    pub watched: Fact<PrioritySet>,
    /// The key of its row, which may list other ports too.
    pub key: Option<Text>,
}

impl Binding {
    fn uniform(state: Fact<()>) -> Self {
        let maps = std::array::from_fn(|_| state.map(|()| None));
        Self { maps, pfc: state.map(|()| PrioritySet::EMPTY), watched: Fact::Unknown, key: None }
    }

    pub fn paused(&self) -> PrioritySet {
        self.pfc.get().unwrap_or_default()
    }

    pub fn bound(&self, table: Table) -> Bound<&Map> {
        match BINDINGS.iter().position(|(_, own)| *own == table).map(|position| &self.maps[position]) {
            Some(Fact::Known(map, at)) => Fact::Known(map.as_deref(), *at),
            Some(Fact::Poisoned) => Fact::Poisoned,
            _ => Fact::Unknown,
        }
    }

    pub fn map(&self, table: Table) -> Option<&Map> {
        self.bound(table).get()?
    }
}

/// Reads each map once.
#[derive(Default)]
pub struct Maps(FxHashMap<(Table, Text), Arc<Map>>);

impl Maps {
    fn follow(&mut self, reader: &mut Reader<'_>, row: &Row, field: &Field, table: Table, scope: Scope) -> Bound {
        reader.follow(row, field, table, scope).and_then(|target, at| {
            let map = target.filter(|_| table != Table::Scheduler).map(|target| {
                self.0.entry((table, target.key)).or_insert_with(|| Map::read(reader, target).into()).clone()
            });
            if map.as_ref().is_some_and(|map| map.is_poisoned) { Fact::Poisoned } else { Fact::Known(map, at) }
        })
    }

    /// Takes the rows whose keys name a port, and the port's own line.
    pub fn bind(&mut self, reader: &mut Reader<'_>, rows: &[&Row], scope: Scope, port_at: Origin) -> Binding {
        let mut binding = Binding::uniform(reader.default((), rows.last().map_or(port_at, |row| row.at())));
        binding.key = rows.last().map(|row| row.key);
        for row in rows {
            if let Some(diagnostic) = lints::misspelt_field(row, scope) {
                reader.device.diagnostics.push(diagnostic);
                return Binding::uniform(Fact::Unknown);
            }
            for ((name, table), map) in BINDINGS.iter().zip(&mut binding.maps) {
                if let Some(field) = row.field(name) {
                    *map = self.follow(reader, row, field, *table, scope);
                }
            }
            for (name, priorities) in [(PFC_ENABLE, &mut binding.pfc), (WATCHDOG_ENABLE, &mut binding.watched)] {
                if let Some(field) = row.field(name) {
                    *priorities = reader.priorities(row, field, scope);
                }
            }
        }
        // Few platforms have a map from priority to group, so even an excerpt that shows the row means none.
        for ((_, table), map) in BINDINGS.iter().zip(&mut binding.maps) {
            if let Some(at) = binding.pfc.origin().filter(|_| *table == Table::PauseToGroup && map.is_unknown()) {
                let is_named = rows.iter().any(|row| row.field("pfc_to_pg_map").is_some());
                *map = if is_named { Fact::Unknown } else { Fact::Known(None, at.by_default()) };
            }
        }
        // SONiC waits for every map of a row before it applies any of it.
        let is_stuck = binding.maps.iter().any(Fact::is_poisoned) || binding.pfc.is_poisoned();
        if is_stuck { Binding::uniform(Fact::Poisoned) } else { binding }
    }

    /// One more than the highest traffic class that any bound map sends traffic to, and at least 8.
    pub fn class_count(&self) -> u8 {
        let classifying =
            self.0.iter().filter(|((table, _), _)| matches!(table, Table::DscpToClass | Table::PcpToClass));
        let classes = classifying.flat_map(|(_, map)| &map.entries).filter_map(|(_, class)| class.get());
        classes.fold(7, u8::max) + 1
    }
}
