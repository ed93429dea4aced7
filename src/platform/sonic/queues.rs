//! The scheduler and WRED profile of each egress queue.

use rustc_hash::FxHashMap;

use super::database::{Database, Ranged, Row, referenced};
use super::maps::numeral;
use super::reader::Reader;
use super::table::Table;
use crate::model::*;

pub struct Queues<'d> {
    rows: FxHashMap<&'static str, Vec<Ranged<'d>>>,
    /// Each scheduler and profile is read once.
    schedulers: FxHashMap<Text, Fact<Scheduler>>,
    profiles: FxHashMap<Text, Fact<Congestion>>,
}

impl<'d> Queues<'d> {
    pub fn new(database: &'d Database) -> Self {
        Self {
            rows: database.by_port_and_range(database.rows(Table::Queue)),
            schedulers: Default::default(),
            profiles: Default::default(),
        }
    }

    pub fn queue(&mut self, reader: &mut Reader<'_>, port: &Port, number: u8) -> Queue {
        let rows = self.rows.get(port.name.as_str()).map_or(&[][..], Vec::as_slice);
        let rows = || rows.iter().rev().filter(|(range, _)| range.contains(&number)).map(|(_, row)| *row);
        let setting = |name: &str| rows().find_map(|row| Some((row, row.field(name)?)));
        let block = std::cell::LazyCell::new(|| rows().next().map_or(port.at, Row::at));
        let mut follow = |name: &str, table: Table| match setting(name) {
            Some((row, field)) => reader.follow(row, field, table, Scope::Port(port.name)),
            None => reader.default(None, *block),
        };
        let (scheduler_row, profile_row) = (follow("scheduler", Table::Scheduler), follow("wred_profile", Table::Wred));
        let scheduler = scheduler_row.and_then(|row, at| match row {
            Some(row) => *self.schedulers.entry(row.key).or_insert_with(|| scheduler(reader, row)),
            None => Fact::Known(Scheduler::Automatic, at),
        });
        let congestion = profile_row.and_then(|row, at| match row {
            Some(row) => *self.profiles.entry(row.key).or_insert_with(|| congestion(reader, row)),
            None => Fact::Known(Congestion::Ignores, at),
        });
        let policy = setting("wred_profile").and_then(|(_, field)| referenced(field.value)).unwrap_or_default().into();
        Queue { handle: Handle { policy, entry: numeral(number) }, number, scheduler, congestion }
    }
}

fn scheduler(reader: &mut Reader<'_>, row: &Row) -> Fact<Scheduler> {
    match row.field("type") {
        Some(field) if field.value.as_str() == "STRICT" => Fact::Known(Scheduler::Strict, row.cite(field)),
        Some(field) if !matches!(field.value.as_str(), "DWRR" | "WRR") => {
            reader.invalid(row, field, Scope::Device, "DWRR, WRR or STRICT")
        }
        _ => match reader.number(row, "weight", 0..=u8::MAX.into(), Scope::Device) {
            Some(weight) => {
                // A weight of 0 is reported where it starves RoCE.
                reader.warn_above(row, "weight", weight, 100, Scope::Device);
                weight.map(|weight| Scheduler::Share(weight as u8))
            }
            None => reader.default(Scheduler::Automatic, row.at()),
        },
    }
}

/// Packets are green unless a policer says otherwise, so only green's settings count.
fn congestion(reader: &mut Reader<'_>, row: &Row) -> Fact<Congestion> {
    const MODES: [&str; 8] = ["none", "green", "yellow", "red", "green_yellow", "green_red", "yellow_red", "all"];
    let mut number = |names: [&'static str; 2], most: u64| {
        names
            .into_iter()
            .find_map(|name| Some((name, reader.number(row, name, 0..=most, Scope::Device)?)))
            .unwrap_or_default()
    };
    let (_, min) = number(["ecn_green_min_threshold", "green_min_threshold"], u64::MAX);
    let (max_name, max) = number(["ecn_green_max_threshold", "green_max_threshold"], u64::MAX);
    let (_, probability) = number(["ecn_green_mark_probability", "green_drop_probability"], 100);
    if [min, max, probability].iter().any(Fact::is_poisoned) {
        return Fact::Poisoned;
    }
    if let Some(field) = row.field(max_name).filter(|_| max.get().is_some() && min.get() > max.get()) {
        return reader.invalid(row, field, Scope::Device, "a maximum threshold that is not below the minimum");
    }
    let bytes = |threshold: Fact<u64>| u32::try_from(threshold.get()?).ok();
    let thresholds =
        Thresholds { min: bytes(min), max: bytes(max), probability: probability.get().map(|percent| percent as u8) };
    let dropping = row.field("wred_green_enable").filter(|field| field.value.eq_ignore_ascii_case("true"));
    let Some(ecn) = row.field("ecn") else {
        let congestion =
            dropping.filter(|_| reader.complete).map(|field| Fact::Known(Congestion::Drops, row.cite(field)));
        return congestion.unwrap_or(reader.default(Congestion::Ignores, row.at()));
    };
    match ecn.value.strip_prefix("ecn_").filter(|mode| MODES.contains(mode)) {
        None => reader.invalid(row, ecn, Scope::Device, "a mode such as ecn_all, ecn_green or ecn_none"),
        Some(mode) if mode == "all" || mode.starts_with("green") => {
            Fact::Known(Congestion::Marks(thresholds), row.cite(ecn))
        }
        Some(_) => Fact::Known(if dropping.is_some() { Congestion::Drops } else { Congestion::Ignores }, row.cite(ecn)),
    }
}
