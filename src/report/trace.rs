//! `rocelint trace`: a table that reads well in a terminal and, being Markdown, in a ticket.

use std::io::{self, Write};

use serde_json::json;

use super::{Style, concise, words};
use crate::base::rule::Severity;
use crate::lint::{Analysis, End, Finding};
use crate::model::{Origin, ProbeStep, SetBy, clip};
use crate::trace::{COLUMNS, Direction, QOS_COLUMNS, Row, Standing, Stop, Trace};

const WIDEST_NOTE: usize = 110;

fn heading(step: ProbeStep) -> &'static str {
    match step {
        ProbeStep::Ping => {
            "Sweep packet sizes with RoCE's marking. An unmarked jumbo ping tests only the default class."
        }
        ProbeStep::Listen | ProbeStep::Load => "Run RDMA at every message size. Start the first command first.",
        ProbeStep::Counters => {
            "Read the counters before and after. RoCE must count on its own priority, with no discards."
        }
        ProbeStep::Capture => "Capture RoCE.",
    }
}

fn side(ends: &[End]) -> String {
    if ends.is_empty() { "(host not shown)".to_owned() } else { words::ends(ends) }
}

/// Cited lines, numbered as they first appear.
#[derive(Default)]
struct Notes(Vec<Vec<Origin>>);

impl Notes {
    fn mark(&mut self, origins: &[Origin]) -> String {
        if origins.is_empty() {
            return String::new();
        }
        let position = self.0.iter().position(|known| known == origins).unwrap_or(self.0.len());
        self.0.extend((position == self.0.len()).then(|| origins.to_vec()));
        format!(" [{}]", position + 1)
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        for (number, origins) in (1..).zip(&self.0) {
            let places: Vec<String> = origins.iter().copied().map(words::line).collect();
            let default = if origins[0].set_by == SetBy::Default { " (not set here)" } else { "" };
            let quote = clip(&origins[0].text.for_report().replace('`', "'"), WIDEST_NOTE);
            writeln!(out, "- [{number}] {}: `{quote}`{default}", words::list(&places))?;
        }
        Ok(())
    }
}

/// `columns` has the positions of those to show.
fn table(
    direction: &Direction,
    columns: &[usize],
    notes: &mut Notes,
    style: Style,
    out: &mut dyn Write,
) -> io::Result<()> {
    let assumed = if direction.marking_assumed { " (marking assumed; --dscp gives it)" } else { "" };
    writeln!(out, "{}{assumed}\n", style.bold(format_args!("{} to {}", direction.from, direction.to)))?;
    let header: Vec<String> = ["Hop", "From", "To"]
        .into_iter()
        .chain(columns.iter().map(|column| COLUMNS[*column]))
        .chain(["Result"])
        .map(str::to_owned)
        .collect();
    let mut texts = |row: &Row| {
        let parallel: usize =
            direction.rows.iter().filter(|other| other.stage == row.stage).map(|other| other.links).sum();
        let share = match row.links {
            _ if parallel == 1 => String::new(),
            links if links == parallel => format!(" (all {links} links)"),
            links => format!(" ({links} of {parallel} links)"),
        };
        let result = format!("{}{}{share}", if row.standing == Standing::Bad { "!! " } else { "" }, row.result);
        let cells = columns
            .iter()
            .map(|column| &row.cells[*column])
            .map(|cell| format!("{}{}", cell.value, notes.mark(&cell.origins)));
        [(row.stage + 1).to_string(), side(&row.from), side(&row.to)]
            .into_iter()
            .chain(cells)
            .chain([result])
            .map(|text| text.replace('|', "\\|"))
            .collect::<Vec<_>>()
    };
    let rows: Vec<(Vec<String>, Standing)> = direction.rows.iter().map(|row| (texts(row), row.standing)).collect();
    let all_rows = || rows.iter().map(|(texts, _)| texts).chain([&header]);
    let width = |column: usize| all_rows().map(|texts| texts[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..header.len()).map(width).collect();
    let line = |texts: &[String]| {
        texts.iter().zip(&widths).fold("|".to_owned(), |line, (text, width)| format!("{line} {text:<width$} |"))
    };
    writeln!(out, "{}\n{}", line(&header), line(&widths.iter().map(|width| "-".repeat(*width)).collect::<Vec<_>>()))?;
    for (texts, standing) in &rows {
        let text = line(texts);
        writeln!(out, "{}", if *standing == Standing::Bad { style.by_severity(Severity::Error, text) } else { text })?;
    }
    if let Some(Stop { device, reason, at, is_certain }) = direction.stop {
        let ends = if is_certain { "ends" } else { "may end" };
        writeln!(out, "\nThe path {ends} at {device}: {reason}{}.", notes.mark(&[at]))?;
    }
    writeln!(out)
}

pub fn human(trace: &Trace, findings: &[Finding], style: Style, out: &mut dyn Write) -> io::Result<()> {
    let mut notes = Notes::default();
    let rows = || trace.directions.iter().flat_map(|direction| &direction.rows);
    let is_used = |column: &usize| *column < QOS_COLUMNS || rows().any(|row| !row.cells[*column].is_blank());
    let columns: Vec<usize> = (0..COLUMNS.len()).filter(is_used).collect();
    trace.directions.iter().try_for_each(|direction| table(direction, &columns, &mut notes, style, out))?;
    let legend = "Class and pause priority are the receiver's, queue and ECN the sender's, and MTU the smallest on the link. ? is not shown.";
    writeln!(out, "{}\n", style.wrap("", legend))?;
    notes.write(out)?;
    if !findings.is_empty() {
        writeln!(out, "\n{}\n", style.bold("Findings on this path"))?;
    }
    findings.iter().try_for_each(|finding| writeln!(out, "- {}", concise::line(finding, style)))?;
    writeln!(out, "\n{}", style.bold("Test it on the wire"))?;
    for (number, (step, commands)) in (1..).zip(&trace.tests) {
        writeln!(out, "\n{number}. {}\n", heading(*step))?;
        for (position, (device, command)) in commands.iter().enumerate() {
            match command.strip_prefix("# ") {
                Some(_) if commands[..position].iter().any(|(_, earlier)| earlier == command) => {}
                Some(note) => writeln!(out, "   {note}")?,
                None => writeln!(out, "       {device}# {command}")?,
            }
        }
    }
    Ok(())
}

pub fn json(trace: &Trace, findings: &[Finding], analyses: &[Analysis], out: &mut dyn Write) -> io::Result<()> {
    let row = |row: &Row| {
        let lines = |origins: &[Origin]| {
            origins.iter().map(|at| json!({ "path": at.path, "line": ({ at.line }) })).collect::<Vec<_>>()
        };
        let values = COLUMNS.iter().zip(&row.cells).map(|(column, cell)| {
            (column.to_lowercase(), json!({ "value": cell.value, "lines": lines(&cell.origins) }))
        });
        json!({ "hop": row.stage + 1, "from": row.from, "to": row.to, "links": row.links, "values": values.collect::<serde_json::Map<_, _>>(), "result": row.result })
    };
    let end = |Stop { device, reason, at, is_certain }| json!({ "device": device, "reason": reason, "certain": is_certain, "path": at.path, "line": ({ at.line }) });
    let directions = trace.directions.iter().map(|direction| json!({ "from": direction.from, "to": direction.to, "rows": direction.rows.iter().map(row).collect::<Vec<_>>(), "end": direction.stop.map(end) }));
    let tests = trace
        .tests
        .iter()
        .flat_map(|(_, commands)| commands)
        .map(|(device, command)| json!({ "device": device, "command": command }));
    let findings = super::json::findings(findings, analyses);
    super::json::print(
        &json!({ "directions": directions.collect::<Vec<_>>(), "findings": findings, "tests": tests.collect::<Vec<_>>() }),
        out,
    )
}
