//! Reads PFC status and neighbours from `show` output, with or without the command in front.

use pest::Parser;

use super::Nxos;
use super::script::Script;
use crate::model::{Mac, Neighbour, Origin, Pfc, PrioritySet, SetBy, Text, text};
use crate::platform::modal::Vendor;
use crate::platform::modal::neighbours::{name_or_mac, neighbour};
use crate::syntax::modal::InterfaceName;
use crate::syntax::transcript::{Document, Line};

#[derive(pest_derive::Parser)]
#[grammar = "../grammars/nxos_show.pest"]
struct Grammar;

/// A row of `show interface priority-flow-control`.
#[derive(Clone, Copy, Debug)]
pub struct PfcStatus {
    pub port: InterfaceName,
    pub mode: Pfc,
    pub running: bool,
    pub priorities: Option<PrioritySet>,
    pub at: Origin,
}

#[derive(Default)]
pub struct ShowReader {
    in_neighbours: bool,
    /// The table's last line was not a row. A second such line ends the table.
    missed_row: bool,
    /// The port of the `priority-flow-control detail` record that is being read, and its admin mode.
    pfc_detail: Option<(InterfaceName, Option<Pfc>)>,
    /// A device name that filled its line.
    long_name: Option<Text>,
    /// The record of `detail` output that is being read, until it names its local port.
    record: Option<Neighbour>,
    /// That record has been stored, and later lines add to it.
    stored: bool,
}

impl ShowReader {
    pub fn is_open(&self) -> bool {
        self.in_neighbours || self.record.is_some()
    }

    /// Outside a table or a record, output starts with a capital or a rule, and config does not.
    #[inline]
    pub fn may_read(&self, line: &Line<'_>) -> bool {
        self.is_open() || matches!(line.text.as_bytes(), [b'A'..=b'Z' | b'|', ..])
    }

    /// Whether the line was `show` output.
    pub fn read(&mut self, document: &Document<'_>, line: &Line<'_>, script: &mut Script) -> bool {
        let text = line.text;
        if matches!(text.as_bytes()[0], b'|' | b'E' | b'I' | b'P' | b'T')
            && let Some(at) = script.own.counters.read(document, line)
        {
            script.seen_at(at);
            return true;
        }
        match text.as_bytes()[0] {
            b'D' if text.starts_with("Device") && text.contains("Local Int") => {
                *self = Self { in_neighbours: true, ..Self::default() };
                true
            }
            b'T' if text.starts_with("Total entries displayed") => {
                *self = Self::default();
                true
            }
            b'C' if text.starts_with("Chassis id:") => self.start_record(document, line, None),
            b'D' if text.starts_with("Device ID:") => {
                self.start_record(document, line, known(&text["Device ID:".len()..]))
            }
            _ if self.record.is_some() && self.detail(document, line, script) => true,
            _ if self.in_neighbours && self.neighbour_row(document, line, script) => true,
            b'A' | b'O' | b'V' if self.pfc_detail.is_some() => self.pfc_detail_line(document, line, script).is_some(),
            b'E' if text.starts_with("Ethernet") && !text.contains(' ') => {
                self.pfc_detail = Nxos::NAMING.port(text.trim_end_matches(':')).map(|port| (port, None));
                script.own.counters.select(text.trim_end_matches(':'));
                false
            }
            b'E' if text.starts_with("Eth") => {
                pfc_row(document, line).map(|status| script.seen_at(status.at).own.pfc_status.push(status)).is_some()
            }
            _ => false,
        }
    }

    fn pfc_detail_line(&mut self, document: &Document<'_>, line: &Line<'_>, script: &mut Script) -> Option<()> {
        let (port, admin) = self.pfc_detail.as_mut()?;
        let (key, value) = line.text.split_once(':')?;
        match key.trim_end() {
            "Admin Mode" => *admin = pfc_mode(value.trim()),
            "Oper Mode" => {
                let (mode, running) = ((*admin)?, pfc_mode(value.trim())? == Pfc::On);
                let at = document.origin(line, line.text).set_by(SetBy::Output);
                script.seen_at(at).own.pfc_status.push(PfcStatus { port: *port, mode, running, priorities: None, at });
            }
            "VL bitmap" => {
                let status =
                    script.own.pfc_status.last_mut().filter(|status| status.port == *port && status.running)?;
                status.priorities = u8::from_str_radix(value.trim_matches([' ', '(', ')']), 16).ok().map(PrioritySet);
            }
            _ => return None,
        }
        Some(())
    }

    fn start_record(&mut self, document: &Document<'_>, line: &Line<'_>, device: Option<Text>) -> bool {
        let mac = line.text.rsplit(' ').next().and_then(Mac::parse);
        let record = Neighbour { device, mac, ..neighbour(Text::default(), document.origin(line, "")) };
        *self = Self { record: Some(record), ..Self::default() };
        true
    }

    fn detail(&mut self, document: &Document<'_>, line: &Line<'_>, script: &mut Script) -> bool {
        let (Some(record), Some((key, value))) = (&mut self.record, line.text.split_once(':')) else { return false };
        let value = value.trim();
        match key {
            "Port id" => set_port(record, value),
            "Port Description" => {
                record.port_description = known(value).filter(|description| !description.contains(' '))
            }
            "System Name" => record.device = known(value).or(record.device),
            "System Description" | "Platform" => record.is_switch |= Neighbour::describes_a_switch(value),
            "Local Port id" | "Interface" => {
                // CDP has both ends on one line: `Interface: Ethernet1/1, Port ID (outgoing port): Ethernet1/2`.
                let (local, remote) = value.split_once(',').unwrap_or((value, ""));
                if let Some((_, port)) = remote.split_once(": ") {
                    set_port(record, port);
                }
                let Some(local) = data_port(local) else { return true };
                record.local_port = local;
                record.at = document.origin(line, &format!("{key}: {local}"));
            }
            _ => return false,
        }
        if std::mem::replace(&mut self.stored, !record.local_port.is_empty()) {
            script.neighbours.pop();
        }
        if self.stored {
            script.seen_at(record.at).neighbours.push(*record);
        }
        true
    }

    fn neighbour_row(&mut self, document: &Document<'_>, line: &Line<'_>, script: &mut Script) -> bool {
        let long_name = self.long_name.take();
        let Ok(pairs) = Grammar::parse(Rule::neighbour_row, line.text) else {
            self.long_name = known(line.text).filter(|_| !line.text.contains(' '));
            self.in_neighbours = self.long_name.is_some() || !self.missed_row;
            self.missed_row = self.long_name.is_none();
            return self.long_name.is_some();
        };
        self.missed_row = false;
        let (mut device, mut local, mut words) = (long_name, None, Vec::new());
        for pair in pairs {
            match pair.as_rule() {
                Rule::device => device = known(pair.as_str()),
                Rule::port => local = data_port(pair.as_str()),
                Rule::word => words.push(pair.as_str()),
                _ => {}
            }
        }
        if let (Some(local_port), Some(remote)) = (local, words.last()) {
            let at =
                Origin::new(document.path, line.number, text!("{} {local_port} {remote}", device.unwrap_or_default()));
            let mut record = neighbour(local_port, at);
            name_or_mac(&mut record.device, &mut record.mac, &device.unwrap_or_default());
            set_port(&mut record, remote);
            script.seen_at(at).neighbours.push(record);
        }
        true
    }
}

fn set_port(record: &mut Neighbour, id: &str) {
    name_or_mac(&mut record.port, &mut record.mac, &known(id).unwrap_or_default());
}

/// A name without the serial number that CDP appends, unless none was advertised.
fn known(value: &str) -> Option<Text> {
    let name = value.split('(').next().unwrap_or(value).trim();
    (!matches!(name, "" | "null" | "not advertised")).then(|| name.into())
}

fn data_port(name: &str) -> Option<Text> {
    Nxos::NAMING.port(name).map(|port| port.name)
}

pub fn pfc_mode(word: &str) -> Option<Pfc> {
    let modes = [("on", Pfc::On), ("off", Pfc::Off), ("auto", Pfc::Auto)];
    modes.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, mode)| mode)
}

fn pfc_row(document: &Document<'_>, line: &Line<'_>) -> Option<PfcStatus> {
    let mut fields = Grammar::parse(Rule::pfc_row, line.text).ok()?;
    let port = Nxos::NAMING.port(fields.next()?.as_str())?;
    let mode = pfc_mode(fields.next()?.as_str())?;
    let running = fields.next()?.as_str().eq_ignore_ascii_case("on");
    let bitmap = fields.next().filter(|field| field.as_rule() == Rule::bitmap);
    let priorities = bitmap.and_then(|bitmap| u8::from_str_radix(bitmap.as_str(), 16).ok()).map(PrioritySet);
    let at = document.origin(line, line.text).set_by(SetBy::Output);
    Some(PfcStatus { port, mode, running, priorities, at })
}
