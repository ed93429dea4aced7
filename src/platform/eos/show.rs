//! Reads PFC status, trust modes and neighbours from `show` output, with or without the command in front.

use super::Eos;
use super::config::Trust;
use super::script::Script;
use crate::model::{Mac, Neighbour, Origin, Priority, PrioritySet, SetBy, Text, text};
use crate::platform::modal::Vendor;
use crate::platform::modal::neighbours::{name_or_mac, neighbour};
use crate::syntax::modal::InterfaceName;
use crate::syntax::transcript::{Document, Line};

/// A row of `show priority-flow-control`.
#[derive(Clone, Copy, Debug)]
pub struct PfcStatus {
    pub enabled: bool,
    pub priorities: PrioritySet,
    pub at: Origin,
}

#[derive(Clone, Debug, Default)]
pub struct Output {
    pub pfc: Vec<(InterfaceName, PfcStatus)>,
    /// The line that says PFC is off for the whole switch.
    pub pfc_off: Option<Origin>,
    pub trust: Vec<(InterfaceName, Trust, Origin)>,
}

impl Output {
    pub fn is_empty(&self) -> bool {
        self.pfc.is_empty() && self.pfc_off.is_none() && self.trust.is_empty()
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Table {
    #[default]
    None,
    Neighbours,
    NeighbourDetail,
    NeighbourJson,
    Pfc,
}

#[derive(Default)]
pub struct ShowReader {
    table: Table,
    /// The port that the lines being read are about, and the line that names it.
    port: Option<(InterfaceName, Origin)>,
    /// The last of the neighbours is still being read.
    is_in_record: bool,
}

fn table_of(text: &str) -> Option<Table> {
    let has_columns =
        |columns: &[&str]| text.split_ascii_whitespace().skip(1).take(columns.len()).eq(columns.iter().copied());
    match text.as_bytes().first()? {
        b'P' if text.starts_with("Port ") && has_columns(&["Neighbor", "Device", "ID"]) => Some(Table::Neighbours),
        b'P' if text.starts_with("Port ")
            && (has_columns(&["Enabled", "Priorities"]) || has_columns(&["Status", "Priorities"])) =>
        {
            Some(Table::Pfc)
        }
        b'T' if text.starts_with("The hardware supports PFC") => Some(Table::Pfc),
        b'G' if text.starts_with("Global PFC :") => Some(Table::Pfc),
        b'I' if text.ends_with("LLDP neighbors:") && text.contains(" detected ") => Some(Table::NeighbourDetail),
        b'"' if text.starts_with("\"lldpNeighbors\": [") => Some(Table::NeighbourJson),
        _ => None,
    }
}

/// A line that only EOS prints.
pub fn is_heading(text: &str) -> bool {
    table_of(text).is_some()
}

fn observed(document: &Document<'_>, line: &Line<'_>, understood: &str) -> Origin {
    document.origin(line, understood).set_by(SetBy::Output)
}

impl ShowReader {
    pub fn is_open(&self) -> bool {
        self.table != Table::None || self.port.is_some()
    }

    /// Whether the line was `show` output.
    pub fn read(&mut self, document: &Document<'_>, line: &Line<'_>, script: &mut Script) -> bool {
        let text = line.text;
        if let Some(table) = table_of(text) {
            let port = text.split(' ').nth(1).and_then(|name| Eos::NAMING.port(name));
            *self = Self {
                table,
                port: port.map(|port| (port, document.origin(line, &format!("Interface {}", port.name)))),
                is_in_record: false,
            };
            if text.starts_with("Global PFC") {
                script.own.output.pfc_off =
                    text.ends_with("Disabled").then(|| observed(document, line, "Global PFC : Disabled"));
            }
            return true;
        }
        let row = match self.table {
            Table::Neighbours => neighbour_row(document, line, script),
            Table::NeighbourDetail => self.detail(text, script),
            Table::NeighbourJson => self.json(document, line, script),
            Table::Pfc => pfc_row(document, line, script),
            Table::None => None,
        };
        row.or_else(|| self.trust(document, line, script)).is_some()
    }

    fn detail(&mut self, text: &str, script: &mut Script) -> Option<()> {
        if text.starts_with("Neighbor ") && text.contains(", age ") {
            script.neighbours.extend(self.port.map(|(port, at)| neighbour(port.name, at)));
            self.is_in_record = self.port.is_some();
            return Some(());
        }
        let record = script.neighbours.last_mut().filter(|_| self.is_in_record)?;
        let (key, value) = text.trim_start_matches("- ").split_once(':')?;
        let value = value.trim().trim_matches('"');
        match key.trim_end() {
            "Chassis ID" => record.mac = Mac::parse(value),
            // Link aggregation has a `Port ID` too, further down.
            "Port ID" if text.contains('"') || Mac::parse(value).is_some() => {
                name_or_mac(&mut record.port, &mut record.mac, value)
            }
            "System Name" => record.device = Some(value).filter(|name| !name.is_empty()).map(Text::new),
            "Port Description" => {
                record.port_description = Some(value).filter(|text| !text.contains(' ')).map(Text::new)
            }
            "System Description" => record.is_switch = Neighbour::describes_a_switch(value),
            _ => return text.starts_with("- ").then_some(()),
        }
        Some(())
    }

    /// `| json` prints one key on each line.
    fn json(&mut self, document: &Document<'_>, line: &Line<'_>, script: &mut Script) -> Option<()> {
        if line.text == "{" {
            script.neighbours.push(neighbour(Text::default(), document.origin(line, "")));
            self.is_in_record = true;
        } else if line.text.starts_with('}') && std::mem::take(&mut self.is_in_record) {
            script.neighbours.pop_if(|record| record.local_port.is_empty());
        } else {
            let record = script.neighbours.last_mut().filter(|_| self.is_in_record)?;
            let (key, value) = line.text.split_once(':')?;
            let value = value.trim_matches([' ', '"', ',']);
            match key.trim_matches('"') {
                "port" => {
                    record.local_port = Eos::NAMING.port(value)?.name;
                    record.at = document.origin(line, &format!("\"port\": \"{}\"", record.local_port));
                }
                "neighborDevice" => name_or_mac(&mut record.device, &mut record.mac, value),
                "neighborPort" => name_or_mac(&mut record.port, &mut record.mac, value),
                _ => {}
            }
        }
        Some(())
    }

    /// `show qos interfaces` names a port on a line of its own, then gives its trust mode.
    fn trust(&mut self, document: &Document<'_>, line: &Line<'_>, script: &mut Script) -> Option<()> {
        if let Some(name) =
            line.text.strip_suffix(':').filter(|name| name.starts_with(['E', 'P']) && !name.contains(' '))
        {
            self.port = Eos::NAMING.port(name).map(|port| (port, Origin::default()));
            return None;
        }
        let mode = line.text.strip_prefix("Trust Mode: ")?;
        let modes = [("DSCP", Trust::Dscp), ("COS", Trust::Cos), ("UNTRUSTED", Trust::Nothing)];
        let (_, trust) = modes.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(mode))?;
        script.own.output.trust.push((self.port.take()?.0, trust, observed(document, line, line.text)));
        Some(())
    }
}

/// `Et1  spine1  Ethernet3  120`. A port's name may hold a space.
fn neighbour_row(document: &Document<'_>, line: &Line<'_>, script: &mut Script) -> Option<()> {
    let words: Vec<&str> = line.text.split_ascii_whitespace().collect();
    let [local, device, port @ .., ttl] = &words[..] else { return None };
    let local = Eos::NAMING.port(local).filter(|_| ttl.parse::<u32>().is_ok())?.name;
    let port = port.join(" ");
    let mut record = neighbour(local, Origin::new(document.path, line.number, text!("{local} {device} {port}")));
    name_or_mac(&mut record.device, &mut record.mac, device);
    name_or_mac(&mut record.port, &mut record.mac, &port);
    script.neighbours.push(record);
    Some(())
}

/// `Et1  Yes  34  Yes`, or on newer releases `Et1  E A W  34  drop  0.20`. A port with no link is enabled but not active.
fn pfc_row(document: &Document<'_>, line: &Line<'_>, script: &mut Script) -> Option<()> {
    let mut words = line.text.split_ascii_whitespace();
    let (port, state) = (Eos::NAMING.port(words.next()?)?, words.next()?);
    let enabled = match state {
        "Yes" | "E" => true,
        "No" | "D" => false,
        _ => return None,
    };
    let is_list = |word: &&str| word.bytes().all(|byte| matches!(byte, b'0'..=b'7' | b','));
    let lists = words.skip_while(|flag| matches!(*flag, "A" | "W" | "-")).take_while(is_list);
    let priorities: PrioritySet =
        lists.flat_map(str::chars).filter_map(|digit| Priority::new(digit.to_digit(8)?.into())).collect();
    let at = observed(document, line, &format!("{} {state} {priorities}", port.name));
    script.own.output.pfc.push((port, PfcStatus { enabled, priorities, at }));
    Some(())
}
