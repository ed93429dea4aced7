//! Reads `nv show` output. Settings become the statements that would produce them.

use super::command::Call;
use super::profiles::GLOBAL;
use super::script::is_port;
use super::statement::{Reading, Recall};
use crate::model::{Neighbour, Origin, Text, text};
use crate::platform::lldpd;
use crate::syntax::table::{Row, Table};
use crate::syntax::transcript::Line;
use crate::syntax::tree::{End, Statement, Verb};

/// Packets that a port dropped from RoCE's buffer.
#[derive(Clone, Copy, Debug)]
pub struct Discards {
    pub port: Text,
    pub count: u64,
    pub at: Origin,
}

#[derive(Debug, Default)]
pub struct Status {
    pub settings: Vec<Statement>,
    pub neighbours: Vec<Neighbour>,
    pub discards: Vec<Discards>,
}

struct Reader<'r> {
    status: &'r mut Status,
    recall: &'r mut Recall,
    path: Text,
    /// The port that the output is about, if it is not about the whole switch.
    port: Option<&'r str>,
}

impl Status {
    pub fn first_line(&self) -> Option<Origin> {
        let lines = self.settings.iter().map(|setting| setting.at);
        lines
            .chain(self.neighbours.iter().map(|found| found.at))
            .chain(self.discards.iter().map(|found| found.at))
            .next()
    }

    /// Whether the lines, which `command` printed if that is known, held anything.
    pub fn read(&mut self, lines: &[Line<'_>], command: Option<&Call<'_>>, path: Text, recall: &mut Recall) -> bool {
        let before = self.settings.len() + self.discards.len();
        let mut neighbours = lldpd::from_report(lines, path, is_port);
        let named = command.filter(|call| call.is(&["show", "interface"])).map(|call| call.word(2).unwrap_or_default());
        let mut reader = Reader { status: self, recall, path, port: named.filter(|name| is_port(name)) };
        for table in Table::all_in(lines) {
            if table.column("remotehost").is_some() {
                neighbours.extend(neighbours_in(&table, path));
                reader.interfaces(&table);
            } else if named.is_none() || reader.port.is_some() {
                reader.roce(&table, command.is_some_and(|call| call.has("roce")));
                reader.maps(&table);
            }
        }
        // A later report on a port replaces an earlier one.
        let seen: rustc_hash::FxHashSet<Text> = neighbours.iter().map(|found| found.local_port).collect();
        if !seen.is_empty() {
            self.neighbours.retain(|earlier| !seen.contains(&earlier.local_port));
        }
        self.neighbours.extend(neighbours);
        !seen.is_empty() || self.settings.len() + self.discards.len() > before
    }
}

/// The port that a row of `nv show interface` is about. Early releases print `+` before it.
fn port_of(row: &Row) -> Option<&str> {
    Some(row.cell(0)?.trim_start_matches("+ ")).filter(|name| is_port(name))
}

/// Reads `nv show interface`, `nv show interface lldp` or `net show lldp`.
fn neighbours_in(table: &Table, path: Text) -> impl Iterator<Item = Neighbour> {
    let (host, port) = (table.column("remotehost"), table.column("remoteport"));
    let neighbour =
        move |row: &Row| Some(lldpd::from_row(path, row.line, [port_of(row)?, row.cell(host)?, row.cell(port)?]));
    table.rows.iter().filter_map(neighbour)
}

/// Output rounds sizes, so that 150,000 bytes show as `146.48 KB`.
fn bytes(size: &str) -> Option<String> {
    let (number, unit) = size.split_once(' ')?;
    let unit = ["B", "KB", "MB"].iter().position(|known| *known == unit)?;
    let bytes = number.parse::<f64>().ok()? * 1024_f64.powi(unit as i32);
    Some(format!("{:.0}", if unit == 0 { bytes } else { format!("{bytes:.2e}").parse().ok()? }))
}

impl Reader<'_> {
    /// `words` are split at spaces, and `*` stands for the profile in force.
    fn set(&mut self, row: &Row, shown: &str, words: &str) {
        // A name with a space is no profile's, so no fix will name it.
        let profile = self.port.map_or(GLOBAL.to_owned(), |port| format!("{port} status"));
        let words: Vec<&str> = words.split(' ').map(|word| if word == "*" { &profile } else { word }).collect();
        let Some(reading) = Reading::new(Verb::Set, &words, self.recall) else { return };
        if !matches!(reading.end, End::Nothing | End::Value(_)) {
            return;
        }
        let at = Origin::new(self.path, row.line, shown.into());
        self.status.settings.push(reading.located(Verb::Set, at));
        if let (Some(port), ["qos", kind, name, ..]) = (self.port, &words[..])
            && *name == profile
            && let Some(mut binding) =
                Reading::new(Verb::Set, &["interface", port, "qos", kind, "profile", "x"], self.recall)
        {
            binding.end = End::Value(Text::new(&profile).as_str());
            self.status.settings.push(binding.located(Verb::Set, at));
        }
    }

    fn interfaces(&mut self, table: &Table) {
        let state = table.column("operstatus").or(table.column("state"));
        for row in &table.rows {
            let Some(name) = port_of(row) else { continue };
            self.set(row, name, &format!("interface {name}"));
            for (field, column) in [("mtu", table.column("mtu")), ("state", state)] {
                if let Some(value) = row.cell(column) {
                    self.set(row, &format!("{name}  {value}"), &format!("interface {name} link {field} {value}"));
                }
            }
        }
    }

    /// The first table of `nv show qos roce` and of a port's `qos roce status`, and its `qos roce counters`.
    fn roce(&mut self, table: &Table, is_asked: bool) {
        // The heading starts with blanks, which a paste tends to lose.
        let columns = [Some(1), Some(2).filter(|second| table.column("description") != Some(*second))];
        if !is_asked && table.rows.iter().all(|row| row.cell(0) != Some("pfc-priority")) {
            return;
        }
        let (mut group, mut queues) = ("", "");
        for row in &table.rows {
            let Some(key) = row.cell(0) else { continue };
            let Some(value) = columns.iter().find_map(|column| row.cell(*column)) else {
                group = key;
                continue;
            };
            let congestion = format!("congestion-control * traffic-class {queues} {key}");
            let words = match key {
                "enable" | "state" | "mode" => format!("roce {key} {value}"),
                "pfc-priority" => format!("pfc * switch-priority {value}"),
                "rx-enabled" | "tx-enabled" => format!("pfc * {} {value}", &key[..2]),
                "trust-mode" => match (value.contains("pcp"), value.contains("dscp")) {
                    (true, true) => "mapping * trust both".to_owned(),
                    (true, false) => "mapping * trust l2".to_owned(),
                    (false, true) => "mapping * trust l3".to_owned(),
                    (false, false) => format!("mapping * trust {value}"),
                },
                "enabled-tc" => {
                    queues = value;
                    format!("congestion-control * traffic-class {value} ecn on")
                }
                "min-threshold" | "max-threshold" => format!("{congestion} {}", bytes(value).unwrap_or_default()),
                "probability" => format!("{congestion} {value}"),
                "no-buffer-discard" | "unicast-no-buffer-discard" if group.ends_with("x-roce-stats") => {
                    self.discards(row, key, value);
                    continue;
                }
                _ => continue,
            };
            self.set(row, &format!("{key}  {value}"), &format!("qos {words}"));
        }
    }

    fn discards(&mut self, row: &Row, key: &str, value: &str) {
        if let Some((port, count)) = self.port.zip(value.parse().ok()).filter(|(_, count)| *count > 0) {
            let at = Origin::new(self.path, row.line, text!("{key}  {count}"));
            self.status.discards.push(Discards { port: port.into(), count, at });
        }
    }

    /// The tables from marking to switch priority, and from that to queue.
    fn maps(&mut self, table: &Table) {
        for row in &table.rows {
            let cell = |heading: &str| row.cell(table.column(heading));
            let Some(priority) = cell("switch-prio") else { continue };
            for (kind, marks) in ["pcp", "dscp"].into_iter().filter_map(|kind| Some((kind, cell(kind)?))) {
                let words = format!("qos mapping * {kind} {marks} switch-priority {priority}");
                self.set(row, &format!("{marks}  {priority}"), &words);
            }
            let Some((queue, weight)) = cell("traffic-class").zip(cell("scheduler-weight")) else { continue };
            let shown = format!("{priority}  {queue}");
            let words = format!("qos egress-queue-mapping {GLOBAL} switch-priority {priority} traffic-class {queue}");
            self.set(row, &shown, &words);
            let setting = match weight.to_ascii_lowercase().strip_prefix("dwrr-") {
                Some(share) => format!("bw-percent {}", share.trim_end_matches('%')),
                None if weight.starts_with("strict") => "mode strict".to_owned(),
                None => continue,
            };
            self.set(row, &shown, &format!("qos egress-scheduler * traffic-class {queue} {setting}"));
        }
    }
}
