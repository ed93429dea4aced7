//! A switch's LLDP neighbours, from NVUE's tables.

use super::script::is_port;
use super::table::Table;
use crate::model::{Neighbour, Text, is_safe_name};
use crate::platform::lldpd::{name, set_port, unknown};

/// `nv show interface`, `nv show interface lldp` or `net show lldp`.
pub fn from_table(table: &Table, path: Text) -> impl Iterator<Item = Neighbour> {
    let (host, port) = (table.column("remotehost"), table.column("remoteport"));
    table.rows.iter().filter_map(move |row| {
        let local = row.cell(Some(0))?.trim_start_matches("+ ");
        let (host, port) = row.cell(host).zip(row.cell(port)).filter(|_| is_port(local))?;
        let mut neighbour = Neighbour { device: name(host), ..unknown(local, path, row.line) };
        set_port(&mut neighbour, port);
        let shown: Vec<&str> = [local, host, port].into_iter().filter(|cell| is_safe_name(cell)).collect();
        neighbour.at.text = shown.join("  ").into();
        Some(neighbour)
    })
}
