//! Reads `show lldp neighbors`.

use super::interfaces::is_port;
use crate::model::{Mac, Neighbour, Origin, Text, text};
use crate::platform::modal::neighbours::{name_or_mac, neighbour};
use crate::syntax::table::Columns;
use crate::syntax::transcript::Line;

const HEADINGS: [&str; 5] = ["Local Interface", "Parent Interface", "Chassis Id", "Port info", "System Name"];

/// The neighbours, and how many lines the table takes, if the first line heads one.
pub fn read(lines: &[Line<'_>], path: Text) -> Option<(Vec<Neighbour>, usize)> {
    let (heading, rows) = lines.split_first().filter(|(first, _)| first.text.starts_with(HEADINGS[0]))?;
    let columns = Columns::from_headings(heading.text, &HEADINGS)?;
    let rows = rows.iter().take_while(|row| row.first_word().contains(|digit: char| digit.is_ascii_digit()));
    let rows: Vec<_> = rows.collect();
    Some((rows.iter().filter_map(|row| of_row(&columns, row, path)).collect(), 1 + rows.len()))
}

fn of_row(columns: &Columns, row: &Line<'_>, path: Text) -> Option<Neighbour> {
    let words: Vec<&str> = row.text.split_ascii_whitespace().collect();
    let cells =
        columns.split(0, row.text).filter(|cells| cells.iter().zip(&words).take(3).all(|(cell, word)| cell == word));
    // A long cell pushes the later ones to the right.
    let (local, chassis, port, name) = match (cells.as_deref(), &words[..]) {
        (Some([local, _, chassis, port, name]), _) if !name.contains(' ') => {
            (*local, *chassis, (*port).to_owned(), *name)
        }
        (_, [local, _, chassis, port @ .., name]) if !port.is_empty() => (*local, *chassis, port.join(" "), *name),
        _ => return None,
    };
    let local = Some(local.trim_end_matches(".0")).filter(|local| is_port(local))?;
    // The far end may send its port's description, or an SNMP index.
    let is_name = !port.contains(' ') && port.parse::<u32>().is_err();
    let port = if is_name { port.trim_end_matches(".0") } else { "" };
    let mut found = neighbour(local.into(), Origin::new(path, row.number, text!("{local} {port} {name}")));
    found.mac = Mac::parse(chassis);
    name_or_mac(&mut found.device, &mut found.mac, name);
    name_or_mac(&mut found.port, &mut found.mac, port);
    Some(found)
}
