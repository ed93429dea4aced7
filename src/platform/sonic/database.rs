//! Rows as files give them, and the database that they add up to.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::table::Table;
use crate::base::Order;
use crate::model::{Origin, Text, clip, is_safe_name};
use crate::syntax::tree::{Node, shortened};

/// The most of a key or a value that is shown.
const WIDEST: usize = 80;
/// Up to this many are searched one by one.
const FEW_FIELDS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: Text,
    /// A list is joined with commas, as the database stores it.
    pub value: Text,
    pub path: Text,
    pub line: u32,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub table: Table,
    pub key: Text,
    path: Text,
    line: u32,
    /// In the order of their names.
    fields: Vec<(&'static str, Field)>,
}

/// An origin quotes one key and value and not its line, since a line of the file may hold the whole config.
impl Row {
    pub fn new(table: Table, key: Text, path: Text, line: u32) -> Self {
        Self { table, key, path, line, fields: Vec::new() }
    }

    pub fn read(table: Table, key: &str, node: &Node<'_>, path: Text) -> Self {
        let field = |member: &Node<'_>| {
            let items =
                || member.children.iter().filter_map(|item| item.value.as_deref()).collect::<Vec<_>>().join(",");
            let value = member.value.as_deref().map_or_else(|| items().into(), Text::new);
            Field { name: Text::new(&member.key), value, path, line: member.line }
        };
        let mut row = Self::new(table, key.into(), path, node.line);
        // The database cannot hold an empty row, so it gives one the field `NULL`.
        row.fields.reserve_exact(node.children.len());
        row.set(node.children.iter().filter(|member| member.key != "NULL").map(field));
        row
    }

    /// Later fields replace earlier ones.
    pub fn set(&mut self, fields: impl IntoIterator<Item = Field>) {
        self.fields.extend(fields.into_iter().map(|field| (field.name.as_str(), field)));
        if !self.fields.is_sorted_by(|(name, _), (next, _)| name < next) {
            self.fields.reverse();
            self.fields.order_by_key(|(name, _)| *name);
            self.fields.dedup_by_key(|(_, field)| field.name);
        }
    }

    pub fn with_fields(&self, is_kept: impl Fn(&Field) -> bool) -> Self {
        let mut row = self.clone();
        row.fields.retain(|(_, field)| is_kept(field));
        row
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().map(|(_, field)| field)
    }

    fn position(&self, name: &str) -> Option<usize> {
        if self.fields.len() <= FEW_FIELDS {
            return self.fields.iter().position(|(own, _)| *own == name);
        }
        self.fields.binary_search_by_key(&name, |(own, _)| own).ok()
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.position(name).map(|position| &self.fields[position].1)
    }

    pub fn value(&self, name: &str) -> Option<&'static str> {
        self.field(name).map(|field| field.value.as_str())
    }

    /// `TABLE|key`, as SONiC's tools name a row.
    pub fn title(&self) -> String {
        String::with_capacity(2 * WIDEST) + self.table.name() + "|" + &shortened(&self.key, WIDEST)
    }

    pub fn at(&self) -> Origin {
        Origin::new(self.path, self.line, self.title().into())
    }

    /// Cites a field without showing it.
    pub fn at_line_of(&self, field: &Field) -> Origin {
        Origin::new(field.path, field.line, self.title().into())
    }

    /// Cites a field whose value was understood.
    pub fn cite(&self, field: &Field) -> Origin {
        let shown = self.title() + " \"" + &field.name + "\": \"" + &shortened(&field.value, WIDEST) + "\"";
        Origin::new(field.path, field.line, shown.into())
    }

    /// Cites a field whose value may be anything, and shows it only if it is made of numbers.
    pub fn cite_unread(&self, field: &Field) -> Origin {
        let is_numbers = field.value.bytes().all(|byte| byte.is_ascii_digit() || b",-. ".contains(&byte));
        let name = if is_safe_name(&field.name) { clip(&field.name, WIDEST).into() } else { "…".into() };
        self.cite(&Field { name, value: if is_numbers { field.value } else { "…".into() }, ..*field })
    }

    /// The two halves of a key such as `Vlan10|Ethernet0`.
    pub fn key_pair(&self) -> Option<(&'static str, &'static str)> {
        self.key.as_str().split_once('|')
    }
}

/// The name in a reference, which releases before 202111 write as `[TABLE|name]`. `None` where it names nothing.
pub fn referenced(value: Text) -> Option<&'static str> {
    let value = value.as_str();
    let bare = value.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let name = bare.map_or(value, |inner| inner.split_once(['|', ':']).map_or(inner, |(_, name)| name));
    Some(name).filter(|name| !matches!(*name, "" | "NULL"))
}

#[derive(Clone, Debug, Default)]
pub struct Database {
    tables: BTreeMap<Table, BTreeMap<&'static str, Row>>,
    /// The file that it came from, if that shows the running database.
    pub live: Option<Text>,
    /// The rows of `BUFFER_PG` that a ticket sets or removes, which SONiC does not derive again.
    pub typed_groups: Vec<Row>,
}

impl Database {
    /// As `config load` does: field by field.
    pub fn merge(&mut self, row: &Row) {
        let rows = self.tables.entry(row.table).or_default();
        rows.entry(row.key.as_str())
            .and_modify(|known| known.set(row.fields().copied()))
            .or_insert_with(|| row.clone());
    }

    pub fn remove(&mut self, table: Table, key: &str) -> Option<Row> {
        self.tables.get_mut(&table)?.remove(key)
    }

    pub fn clear(&mut self, table: Table) {
        self.tables.remove(&table);
    }

    pub fn unset(&mut self, table: Table, key: &str, name: &str) -> Option<Field> {
        let row = self.tables.get_mut(&table)?.get_mut(key)?;
        row.position(name).map(|position| row.fields.remove(position).1)
    }

    pub fn row(&self, table: Table, key: &str) -> Option<&Row> {
        self.tables.get(&table)?.get(key)
    }

    pub fn rows(&self, table: Table) -> impl Iterator<Item = &Row> {
        self.tables.get(&table).into_iter().flat_map(BTreeMap::values)
    }

    pub fn has(&self, table: Table) -> bool {
        self.rows(table).next().is_some()
    }

    pub fn metadata(&self, name: &str) -> Option<&'static str> {
        self.row(Table::Metadata, "localhost")?.value(name)
    }

    /// Whether it is at least this version. One that states none is migrated when it is loaded.
    pub fn has_version(&self, least: [u32; 3]) -> bool {
        let version = self.row(Table::Versions, "DATABASE").and_then(|row| row.value("VERSION")).unwrap_or_default();
        version.split('_').filter_map(|part| part.parse::<u32>().ok()).ge(least)
    }

    /// The rows of a table that is keyed by a list of ports, for each port.
    pub fn by_port(&self, table: Table) -> FxHashMap<&'static str, Vec<&Row>> {
        let mut ports: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for row in self.rows(table) {
            for port in row.key.as_str().split(',') {
                ports.entry(port.trim()).or_default().push(row);
            }
        }
        ports
    }

    /// The same for keys such as `Ethernet0,Ethernet4|3-4`. A chassis puts a line card and an ASIC in front.
    pub fn by_port_and_range<'d>(
        &self,
        rows: impl Iterator<Item = &'d Row>,
    ) -> FxHashMap<&'static str, Vec<Ranged<'d>>> {
        let is_own = |part: Option<&str>, own: &str| {
            part.zip(self.metadata(own)).is_none_or(|(part, own)| part.eq_ignore_ascii_case(own))
        };
        let mut ports: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for row in rows {
            let mut parts = row.key.as_str().rsplit('|');
            if let (Some(range), Some(names)) = (parts.next().and_then(range), parts.next())
                && is_own(parts.next(), "asic_name")
                && is_own(parts.next(), "hostname")
            {
                for port in names.split(',') {
                    ports.entry(port.trim()).or_default().push((range.clone(), row));
                }
            }
        }
        ports
    }
}

/// A row, with the queues or priority groups that it covers.
pub type Ranged<'d> = (RangeInclusive<u8>, &'d Row);

fn range(text: &str) -> Option<RangeInclusive<u8>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(first.parse().ok()?..=last.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_and_new_references_name_the_same_row() {
        let names = ["AZURE", "[DSCP_TO_TC_MAP|AZURE]", "[]", "NULL", ""].map(|value| referenced(value.into()));
        assert_eq!(names, [Some("AZURE"), Some("AZURE"), None, None, None]);
    }
}
