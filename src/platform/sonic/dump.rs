//! Finds config database JSON in a file, alone or inside a session.

use std::ops::RangeInclusive;

use super::database::Row;
use super::table::Table;
use crate::base::Order;
use crate::base::error::Result;
use crate::model::{Origin, Text};
use crate::syntax::transcript::{Document, Line};
use crate::syntax::tree::{self, LineCounter, Malformed, Node};

/// How the names of the tables start that sort before `DEVICE_METADATA`, and can be long.
const EARLY_TABLES: [&str; 6] = ["AAA", "ACL_RULE", "ACL_TABLE", "AUTO_TECHSUPPORT", "BGP_", "BREAKOUT_CFG"];

/// The rows of one database. A switch with several ASICs has one for each.
#[derive(Clone, Debug, Default)]
pub struct Dump {
    pub rows: Vec<Row>,
    /// In lower case, such as `asic0`.
    pub asic: Option<Text>,
    /// A command printed it from the running database.
    pub is_live: bool,
}

impl Dump {
    fn metadata(&self, name: &str) -> Option<(Text, Origin)> {
        let mut rows = self.rows.iter().filter(|row| row.table == Table::Metadata && row.key.as_str() == "localhost");
        rows.find_map(|row| row.field(name).map(|field| (field.value, row.cite(field))))
    }

    pub fn hostname(&self) -> Option<(Text, Origin)> {
        self.metadata("hostname").filter(|(name, _)| !name.is_empty())
    }

    pub fn has(&self, table: Table) -> bool {
        self.rows.iter().any(|row| row.table == table)
    }

    pub fn is_complete(&self) -> bool {
        self.hostname().is_some() && self.has(Table::Port)
    }

    /// Takes tables that hold rows, or the `TABLE|key` members that `redis-dump` writes.
    fn read(node: &Node<'_>, path: Text) -> Option<Self> {
        let mut dump = Self::default();
        for member in node.members() {
            let (name, key) = member.key.split_once('|').map_or((&*member.key, None), |(name, key)| (name, Some(key)));
            let Some(table) = Table::named(name) else { continue };
            match key {
                Some(key) => dump.rows.push(Row::read(table, key, member.get("value").unwrap_or(member), path)),
                None => {
                    let rows = member.members().into_iter().filter(|row| row.value.is_none() && !row.key.is_empty());
                    dump.rows.extend(rows.map(|row| Row::read(table, &row.key, row, path)));
                }
            }
        }
        dump.asic = dump.metadata("asic_name").map(|(name, _)| name.lowercase());
        dump.rows.iter().any(is_distinctive).then_some(dump)
    }
}

fn is_distinctive(row: &Row) -> bool {
    match row.table {
        Table::Metadata => row.key.as_str() == "localhost",
        Table::Scheduler => matches!(row.value("type"), Some("DWRR" | "WRR" | "STRICT")),
        table => !table.has_common_name() || row.key.contains("Ethernet") || row.key.starts_with("Vlan"),
    }
}

pub fn is_namespace(key: &str) -> bool {
    key == "localhost" || key.strip_prefix("asic").is_some_and(|number| number.parse::<u8>().is_ok())
}

fn dumps_in(root: &Node<'_>, path: Text) -> Vec<Dump> {
    let namespaces = root.members().into_iter().filter(|member| is_namespace(&member.key)).filter_map(|member| {
        let asic = (member.key != "localhost").then(|| Text::new(&member.key));
        Dump::read(member, path).map(|dump| Dump { asic: asic.or(dump.asic), ..dump })
    });
    Dump::read(root, path).into_iter().chain(namespaces).collect()
}

/// The keys of objects, whatever else is wrong with the text.
fn object_keys(text: &str) -> impl Iterator<Item = &str> {
    memchr::memchr_iter(b'{', text.as_bytes()).filter_map(|brace| {
        Some(text[..brace].trim_end().strip_suffix(':')?.trim_end().strip_suffix('"')?.rsplit_once('"')?.1)
    })
}

fn is_table_name(key: &str) -> bool {
    key.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
}

/// Whether JSON that cannot be read was meant to be a config, and is no template for one.
fn is_broken_config(text: &str, fault: &Malformed) -> bool {
    let table_name = |key: &str| key.split('|').next().unwrap_or(key).to_owned();
    let first = text.split('"').nth(1).map(table_name).unwrap_or_default();
    let is_ours = |key: &str| Table::named(&table_name(key)).is_some_and(|table| !table.has_common_name());
    let is_named = || object_keys(text).find(|key| !key.is_empty()).is_some_and(|key| is_table_name(&table_name(key)));
    let is_cut_early = fault.is_cut_short && EARLY_TABLES.iter().any(|start| first.starts_with(start));
    let has_ports = || first == "PORT" && object_keys(text).nth(1).is_some_and(|key| key.starts_with("Ethernet"));
    (is_table_name(&first) || is_named() || is_namespace(&first))
        && (is_cut_early || has_ports() || object_keys(text).any(is_ours))
        && !["{%", "{#", "{{ ", ": {{"].iter().any(|mark| text.contains(mark))
}

/// Tables that were copied out of a config without its outer braces. They are skipped unless they are whole.
fn excerpt(path: Text, lines: &[Line<'_>]) -> Option<(Dump, RangeInclusive<u32>)> {
    let (first, last) = lines.first().zip(lines.last())?;
    Table::named(first.text.strip_prefix('"')?.split_once('"')?.0)?;
    let (mut text, mut reached) = (String::from("{"), first.number);
    for line in lines {
        text.extend((reached..line.number).map(|_| '\n'));
        text.push_str(line.text);
        reached = line.number;
    }
    let text = format!("{}}}", text.trim_end_matches(','));
    let (root, length) = tree::parse(&text, first.number).ok()?;
    // What is left over shows that these lines are the middle of something larger.
    Some((Dump::read(&root, path).filter(|_| length == text.len())?, first.number..=last.number))
}

/// Each piece of JSON that is a config, with its lines.
pub fn find(document: &Document<'_>) -> Result<Vec<(Dump, RangeInclusive<u32>)>> {
    let text = document.text;
    let opens_section = std::cell::LazyCell::new(|| {
        document.sections().filter_map(|section| Some(section.body.first()?.number)).collect::<Vec<u32>>()
    });
    let mut found: Vec<_> = document.sections().filter_map(|section| excerpt(document.path, section.body)).collect();
    // The text before the offset `read` is done with.
    let (mut counter, mut read) = (LineCounter::new(text), 0);
    for start in memchr::memchr_iter(b'{', text.as_bytes()) {
        let before = text[..start].trim_end_matches([' ', '\t']);
        if start < read || !(before.is_empty() || before.ends_with('\n')) {
            continue;
        }
        let line = counter.line_at(start);
        // An indented brace in the middle of other text belongs to a program or to other JSON.
        if before.len() < start && !before.is_empty() && opens_section.binary_search(&line).is_err() {
            continue;
        }
        let rest = &text[start..];
        match tree::parse(rest, line) {
            Ok((root, length)) => {
                let lines = line..=counter.line_at(start + length);
                found.extend(dumps_in(&root, document.path).into_iter().map(|dump| (dump, lines.clone())));
                read = start + length;
            }
            Err(fault) => {
                let mut braces = rest.match_indices("\n{").map(|(position, _)| position);
                let next = braces.find(|position| !rest[position + 2..].starts_with(['%', '#', '{']));
                let own = next.map_or(rest, |next| &rest[..next]);
                if is_broken_config(own, &fault) {
                    return Err(fault.in_file(document.path).with_help("correct the file, or save the config again"));
                }
                read = start + own.len();
            }
        }
    }
    found.order_by_key(|(_, lines)| *lines.start());
    Ok(found)
}
