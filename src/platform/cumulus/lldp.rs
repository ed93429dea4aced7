//! A switch's LLDP neighbours, from NVUE's tables and from lldpd's own report.

use super::script::is_port;
use super::table::Table;
use crate::input::Line;
use crate::model::{Mac, Neighbour, Origin, Text, is_safe_name, text};

const SWITCH_SYSTEMS: [&str; 6] = ["Cumulus", "Cisco", "Arista", "SONiC", "Juniper", "Onyx"];

fn unknown(local: &str, path: Text, line: u32) -> Neighbour {
    let at = Origin::new(path, line, local.into());
    let local_port = local.into();
    Neighbour { local_port, device: None, port: None, port_description: None, mac: None, is_switch: false, at }
}

/// A name that a narrow column cut short is no name.
fn name(cell: &str) -> Option<Text> {
    is_safe_name(cell).then(|| cell.into())
}

/// Servers give a MAC as their port.
fn set_port(neighbour: &mut Neighbour, id: &str) {
    match Mac::parse(id) {
        Some(mac) => neighbour.mac = Some(mac),
        None => neighbour.port = Some(id).filter(|id| !id.contains('…')).map(Text::new),
    }
}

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

/// `nv show interface lldp-detail`, `lldpctl` or `lldpcli show neighbors`.
pub fn from_report(lines: &[Line<'_>], path: Text) -> Vec<Neighbour> {
    let mut neighbours = Vec::new();
    let mut current: Option<Neighbour> = None;
    for (line, (key, value)) in lines.iter().filter_map(|line| Some((line, line.text.split_once(':')?))) {
        let value = value.trim();
        if key == "Interface" {
            let local = value.split([',', ' ']).next().filter(|local| is_port(local));
            neighbours.extend(current);
            current = local.map(|local| unknown(local, path, line.number));
        }
        let Some(neighbour) = &mut current else { continue };
        match key {
            "Interface" => neighbour.at.text = text!("Interface: {}", neighbour.local_port),
            "SysName" => neighbour.device = name(value),
            "SysDescr" => neighbour.is_switch = SWITCH_SYSTEMS.iter().any(|system| value.contains(system)),
            "PortID" => set_port(neighbour, value.split_once(' ').map_or(value, |(_, id)| id.trim())),
            "PortDescr" => neighbour.port_description = Some(value.into()),
            _ => {}
        }
    }
    neighbours.extend(current);
    neighbours.retain(|neighbour| neighbour.port.is_some() || neighbour.mac.is_some());
    neighbours
}
