//! Reads `show lldp table`.

use crate::model::Neighbour;
use crate::platform::lldpd;
use crate::syntax::table::Columns;
use crate::syntax::transcript::{Document, Line};

const HEADINGS: [&str; 5] = ["LocalPort", "RemoteDevice", "RemotePortID", "Capability", "RemotePortDescr"];

pub fn is_heading(line: &Line<'_>) -> bool {
    line.text.starts_with(HEADINGS[0]) && line.text.split_whitespace().eq(HEADINGS)
}

/// By its name or its alias. `eth0` is the management port.
pub fn is_port(name: &str) -> bool {
    name != "eth0" && !name.contains(' ') && name.contains(|digit: char| digit.is_ascii_digit())
}

/// Takes lines that start with the heading.
pub fn table(document: &Document<'_>, lines: &[Line<'_>]) -> Vec<Neighbour> {
    let [heading, rows @ ..] = lines else { return Vec::new() };
    let columns = Columns::from_headings(heading.text, &HEADINGS).filter(|_| heading.text.contains("  "));
    let neighbour = |line: &Line<'_>| {
        // A paste may have lost its runs of spaces, and then each word is a cell.
        let aligned = columns.as_ref().and_then(|columns| columns.split(0, line.text));
        let cells = aligned.unwrap_or_else(|| line.text.split_whitespace().collect());
        let [local, device, port, _, rest @ ..] = &cells[..] else { return None };
        let port_description = if let [description] = rest { lldpd::name(description) } else { None };
        is_port(local).then(|| Neighbour {
            port_description,
            ..lldpd::from_row(document.path, line.number, [local, device, port])
        })
    };
    rows.iter().filter_map(neighbour).collect()
}
