//! Findings about SONiC's own settings.

use super::database::{Database, Field, Row};
use super::fix;
use super::maps::Binding;
use super::table::{BINDINGS, PFC_ENABLE, Table, WATCHDOG_ENABLE};
use crate::base::rule::{Rule, Severity};
use crate::model::*;

pub fn invalid_value(row: &Row, field: &Field, scope: Scope, expected: &str) -> Diagnostic {
    let message = text!("SONiC needs {expected} here, so this setting does not have the effect that was meant.");
    let cause = text!("{} {expected}", row.table.name());
    Diagnostic::new(Rule::InvalidSetting, scope, cause, message, row.cite_unread(field).says("invalid"))
}

pub fn missing_target(at: Origin) -> Diagnostic {
    let message = "This line edits a port or row that the config does not have, so what it leaves is unknown.";
    Diagnostic::new(Rule::UnreadLine, Scope::Device, "missing target", message, at.says("not found"))
}

pub fn beyond_model(cause: Text, at: Origin, most: u64, scope: Scope) -> Diagnostic {
    let message =
        text!("SONiC's models allow at most {most} here, so the config is refused unless this build allows more.");
    Diagnostic::new(Rule::InvalidSetting, scope, cause, message, at.says("too high")).with_severity(Severity::Warning)
}

/// The watchdog runs on the port, and leaves out what this class pauses.
pub fn unwatched(port: Text, class: ClassId, at: Origin) -> Diagnostic {
    let message =
        "The PFC watchdog does not cover RoCE's priority, so a NIC that is stuck pausing can stall the fabric.";
    Diagnostic::new(Rule::PfcWatchdogOff, Scope::PortClass(port, class), "watchdog", message, at.says("no watchdog"))
        .fixed_by(Remedy::EnableWatchdog)
}

/// A field of `row` gives a name that `table` lacks.
pub fn undefined_row(
    database: &Database,
    row: &Row,
    field: &Field,
    table: Table,
    name: &str,
    scope: Scope,
) -> Diagnostic {
    let consequence = if row.table == Table::PortQos { ", not even PFC" } else { "" };
    let (shown, at) = if is_safe_name(&name.replace('@', "_")) {
        (clip(name, 64), row.cite(field))
    } else {
        ("of that name".to_owned(), row.cite_unread(field))
    };
    let message =
        text!("{} has no row {shown}, so SONiC applies nothing of the row that names it{consequence}.", table.name());
    let (meant, only) = guess(name, database.rows(table).map(|row| row.key.as_str()));
    let label = meant.map_or("not defined".into(), |meant| text!("not defined; did you mean {meant}?"));
    Diagnostic::new(Rule::UndefinedReference, scope, text!("{}|{shown}", table.name()), message, at.says(label))
        .fixed_by(only.and_then(|meant| fix::rename(row, field, table, meant)))
}

/// SONiC skips a field that it does not know, without a word.
pub fn misspelt_field(row: &Row, scope: Scope) -> Option<Diagnostic> {
    let known = || BINDINGS.iter().map(|(name, _)| *name).chain([PFC_ENABLE, WATCHDOG_ENABLE]);
    let unknown = row.fields().take(32).filter(|field| {
        let own = field.name.as_str();
        known().all(|name| name != own)
    });
    let (field, meant) = unknown
        .filter_map(|field| Some((field, closest(&field.name, known().filter(|name| row.field(name).is_none()))?)))
        .next()?;
    let message = text!("SONiC has no such field in PORT_QOS_MAP and would skip it. Did you mean {meant}?");
    Some(Diagnostic::new(Rule::UnreadLine, scope, meant, message, row.cite_unread(field).says("not understood")))
}

/// Without these maps an ASIC most likely keeps everything in priority group 0 and queue 0.
pub fn unbound_maps(port: Text, binding: &Binding) -> impl Iterator<Item = Diagnostic> {
    let needed = [
        (Table::ClassToGroup, "tc_to_pg_map", "lossless buffer"),
        (Table::ClassToQueue, "tc_to_queue_map", "queue that pauses stop"),
    ];
    needed.into_iter().filter_map(move |(table, field, what)| {
        let (_, pfc_at) = binding.pfc.known().filter(|(enabled, _)| !enabled.is_empty())?;
        let Fact::Known(None, at) = binding.bound(table) else { return None };
        let message = text!(
            "This port has PFC but no {field}, so nothing puts RoCE in a {what} unless the ASIC does by default."
        );
        let culprit = at.says(text!("no {field}"));
        let diagnostic = Diagnostic::new(Rule::ClassNotLossless, Scope::RocePort(port), field, message, culprit);
        Some(diagnostic.citing([pfc_at.says("PFC on")]).with_severity(Severity::Warning))
    })
}

/// A class sends pauses, but no received pause stops its queue.
pub fn unstopped_queue(
    port: Text,
    binding: &Binding,
    class: ClassId,
    paused: (PrioritySet, Origin),
    at: Origin,
    entries: impl Iterator<Item = Location>,
) -> Diagnostic {
    let (pauses, pauses_at) = paused;
    let message = text!(
        "RoCE is paused on priority {pauses}, but leaves this port through a queue that no pause stops, so the far end drops it under load."
    );
    let (cause, culprit) = (text!("queue of class {class}"), at.says("no pause stops this queue"));
    Diagnostic::new(Rule::PfcPriorityMismatch, Scope::PortClass(port, class), cause, message, culprit)
        .citing([pauses_at.says(text!("class {class} pauses priority {pauses}"))])
        .citing(entries.filter(|entry| ![at, pauses_at].contains(&entry.origin)))
        .fixed_by(pauses.first().map(|priority| Remedy::PausePriority { class, priority }))
        .certain(binding.map(Table::PauseToQueue).is_some())
}

pub fn no_headroom(scope: Scope, group: u8, culprit: Location) -> Diagnostic {
    let message = text!(
        "RoCE's priority group {group} has no headroom on this port, so what is still in flight after a pause is dropped."
    );
    Diagnostic::new(Rule::ClassNotLossless, scope, "headroom", message, culprit)
}

/// Some platforms keep their buffers out of the database, so this only warns.
pub fn no_buffers(scope: Scope, pauses_at: Origin, missing: &str) -> Diagnostic {
    let message = "The config sets up no lossless buffers. Unless the platform does so itself, what is still in flight after a pause is dropped.";
    let culprit = pauses_at.says(text!("PFC on, but the config has no {missing}"));
    Diagnostic::new(Rule::ClassNotLossless, scope, "headroom", message, culprit).with_severity(Severity::Warning)
}
