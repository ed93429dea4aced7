//! Reads `show lldp table` and `show lldp neighbors`.

use crate::input::{Document, Line};
use crate::model::{Mac, Neighbour, Text};

const HEADINGS: [&str; 5] = ["LocalPort", "RemoteDevice", "RemotePortID", "Capability", "RemotePortDescr"];

pub fn is_heading(line: &Line<'_>) -> bool {
    line.text.starts_with(HEADINGS[0]) && line.text.split_whitespace().eq(HEADINGS)
}

/// A description is kept only where it could be a port's name, and is never shown.
fn neighbour(
    document: &Document<'_>,
    line: &Line<'_>,
    [local, device, port, description]: [&str; 4],
) -> Option<Neighbour> {
    let name = |cell: &str| (!cell.is_empty() && !cell.contains(' ')).then(|| Text::new(cell));
    let local_port =
        name(local).filter(|port| port.as_str() != "eth0" && port.contains(|digit: char| digit.is_ascii_digit()))?;
    let (device, mac) = (name(device), Mac::parse(port));
    let shown = [Some(local_port), device, name(port)].into_iter().flatten().map(Text::as_str).collect::<Vec<_>>();
    Some(Neighbour {
        local_port,
        device,
        port: (mac.is_none() && !port.is_empty()).then(|| port.into()),
        port_description: name(description),
        mac,
        is_switch: false,
        at: document.origin(line, &shown.join(" ")),
    })
}

/// Cells may be empty or hold spaces, so rows are cut where the headings start.
fn cells<'a>(heading: &Line<'_>, line: &Line<'a>) -> Option<[&'a str; 4]> {
    let starts = HEADINGS.map(|name| heading.text.find(name).unwrap_or(0).min(line.text.len()));
    let is_gap =
        |start: &usize| *start == line.text.len() || line.text.as_bytes().get(start.wrapping_sub(1)) == Some(&b' ');
    let cell = |column: usize| {
        line.text.get(starts[column]..*starts.get(column + 1).unwrap_or(&line.text.len())).map(str::trim)
    };
    if heading.text.contains("  ") && starts[1..].iter().all(is_gap) {
        return Some([cell(0)?, cell(1)?, cell(2)?, cell(4)?]);
    }
    match line.text.split_whitespace().collect::<Vec<_>>()[..] {
        [local, device, port, _, description] => Some([local, device, port, description]),
        [local, device, port, _, ..] => Some([local, device, port, ""]),
        _ => None,
    }
}

/// Takes lines that start with the heading.
pub fn table(document: &Document<'_>, lines: &[Line<'_>]) -> Vec<Neighbour> {
    let [heading, rows @ ..] = lines else { return Vec::new() };
    rows.iter().filter_map(|line| neighbour(document, line, cells(heading, line)?)).collect()
}

/// Takes lldpd's records, each of which starts with `Interface:`.
pub fn records(document: &Document<'_>, lines: &[Line<'_>]) -> Vec<Neighbour> {
    let record = |lines: &[Line<'_>]| {
        let value = |key: &str| lines.iter().find_map(|line| line.text.strip_prefix(key)).unwrap_or_default().trim();
        let local = value("Interface:").split(',').next()?;
        // The id follows its kind, as in `ifname eth2` or `mac 02:00:00:00:00:01`.
        let port = value("PortID:").split_once(' ').map_or("", |(_, id)| id.trim());
        neighbour(document, lines.first()?, [local, value("SysName:"), port, value("PortDescr:")])
    };
    lines.chunk_by(|_, next| !next.text.starts_with("Interface:")).filter_map(record).collect()
}
