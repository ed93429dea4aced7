//! Cabling plans: PTM's `topology.dot`, and CSV sheets with rocelint's or NetBox's columns.

use pest::Parser;

use crate::error::{Error, Result};
use crate::input::{Document, Line};
use crate::model::{Cable, NamedEnd, Origin, Text, text};
use crate::platform::syntax::PairExt;

#[derive(pest_derive::Parser)]
#[grammar = "../grammars/dot.pest"]
struct Grammar;

/// How many title rows may stand above a sheet's header.
const MOST_TITLE_ROWS: usize = 10;

/// The headings of the four columns, as letters only.
const HEADINGS: [&[&str]; 4] = [
    &["devicea", "adevice", "sideadevice", "terminationadevice"],
    &["porta", "aport", "interfacea", "sideaname", "terminationaname", "terminationa", "aterminations"],
    &["deviceb", "bdevice", "sidebdevice", "terminationbdevice"],
    &["portb", "bport", "interfaceb", "sidebname", "terminationbname", "terminationb", "bterminations"],
];

/// `None` if the file is no cabling plan.
pub fn read(document: &Document<'_>) -> Result<Option<Vec<Cable>>> {
    let start = &document.lines()[..document.lines().len().min(MOST_TITLE_ROWS)];
    let opens_graph =
        |line: &Line<'_>| matches!(line.first_word().trim_end_matches('{'), "graph" | "digraph" | "strict");
    if start.iter().any(opens_graph) {
        return Ok(Some(graph(document)).filter(|cables| !cables.is_empty()));
    }
    start
        .iter()
        .enumerate()
        .find_map(|(row, line)| Some((row, header(line.text)?)))
        .map(|(row, layout)| sheet(document, row, layout))
        .transpose()
}

fn cable(document: &Document<'_>, line: &Line<'_>, [a, a_port, b, b_port]: [Text; 4]) -> Cable {
    let at = Origin::new(document.path, line.number, text!("{a}:{a_port} -- {b}:{b_port}"));
    Cable { ends: [NamedEnd { device: a, port: a_port }, NamedEnd { device: b, port: b_port }], metres: None, at }
}

fn graph(document: &Document<'_>) -> Vec<Cable> {
    let mut cables = Vec::new();
    let mut in_comment = false;
    for line in document.lines() {
        let is_commented = in_comment || line.text.starts_with("/*");
        in_comment = (in_comment || line.text.contains("/*")) && !line.text.contains("*/");
        if is_commented || !line.text.contains("--") && !line.text.contains("->") {
            continue;
        }
        for edge in Grammar::parse(Rule::edges, line.text).into_iter().flatten() {
            let names = edge
                .children(Rule::end)
                .flat_map(|end| end.children(Rule::name))
                .map(|name| Text::new(name.as_str().trim_matches('"')));
            cables.extend(names.collect::<Vec<_>>().try_into().ok().map(|names| cable(document, line, names)));
        }
    }
    cables
}

fn cells(line: &str, delimiter: u8) -> Vec<String> {
    if !line.contains('"') {
        return line.split(char::from(delimiter)).map(|cell| cell.trim().to_owned()).collect();
    }
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(delimiter)
        .buffer_capacity(line.len())
        .from_reader(line.as_bytes());
    reader
        .records()
        .next()
        .and_then(|record| record.ok())
        .iter()
        .flatten()
        .map(|cell| cell.trim().trim_matches('"').to_owned())
        .collect()
}

/// The delimiter, and the position of each of the four columns.
fn header(line: &str) -> Option<(u8, [usize; 4])> {
    if !line.as_bytes().windows(6).any(|word| word.eq_ignore_ascii_case(b"device")) {
        return None;
    }
    [b',', b';', b'\t', b'|'].into_iter().find_map(|delimiter| {
        let letters =
            |cell: String| cell.to_ascii_lowercase().chars().filter(char::is_ascii_alphabetic).collect::<String>();
        let headings: Vec<String> = cells(line, delimiter).into_iter().map(letters).collect();
        let [a, a_port, b, b_port] =
            HEADINGS.map(|names| headings.iter().position(|heading| names.contains(&heading.as_str())));
        Some((delimiter, [a?, a_port?, b?, b_port?]))
    })
}

fn sheet(document: &Document<'_>, header_row: usize, (delimiter, columns): (u8, [usize; 4])) -> Result<Vec<Cable>> {
    let mut cables = Vec::new();
    for line in document.lines().iter().skip(header_row + 1).filter(|line| !line.text.starts_with('#')) {
        let cells = cells(line.text, delimiter);
        let names = columns.map(|column| cells.get(column).map_or("", String::as_str));
        let has_end = |end: &[&str]| end.iter().all(|name| !name.is_empty());
        match (has_end(&names[..2]), has_end(&names[2..])) {
            (true, true) if header(line.text).is_none() => cables.push(cable(document, line, names.map(Text::new))),
            (true, false) | (false, true)
                if cells.len() <= columns.into_iter().max().unwrap_or(0) && delimiter != b'\t' =>
            {
                return Err(Error::on_line(document.path, line.number, "the row has fewer cells than the header"));
            }
            // A note, a spare port, or a cable to something that is no device.
            _ => {}
        }
    }
    Ok(cables)
}
