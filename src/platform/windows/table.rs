//! PowerShell's tables, whose headers and cells may wrap over several lines.

use std::borrow::Cow;
use std::rc::Rc;

use super::object::{Field, Object, Spacing, Wanted};
use super::shape::{Shape, regroup};
use crate::syntax::table::{self, Columns};
use crate::syntax::transcript::Line;

/// A header can wrap down to one letter a line.
const TALLEST_HEADER: usize = 32;

struct Table {
    columns: Columns,
    keys: Vec<Rc<str>>,
    shapes: Vec<Shape>,
}

type Cells<'a> = Vec<Cow<'a, str>>;

/// A cell that PowerShell shortened has `...`, whichever ellipsis was printed.
fn split<'a>(columns: &Columns, indent: u32, text: &'a str) -> Option<Cells<'a>> {
    let is_ascii = text.is_ascii();
    let cell = |cell: &'a str| if is_ascii { cell.into() } else { cell.replace('…', "...").into() };
    Some(columns.split(indent, text)?.into_iter().map(cell).collect())
}

impl Table {
    /// The table whose dashes are the last of these lines, and the number of its first line.
    fn new(lines: &[Line<'_>], spacing: Spacing) -> Option<(Self, u32)> {
        let rule = lines.last()?;
        let columns = Columns::from_dashes(rule)?;
        let mut header: Vec<(u32, Cells<'_>)> = Vec::new();
        let is_full = |pieces: &[Cow<'_, str>]| pieces.iter().all(|piece| !piece.is_empty());
        for pair in lines.windows(2).rev().take(TALLEST_HEADER).take_while(|pair| spacing.joins(&pair[0], &pair[1])) {
            // A paste often loses the indentation of its first line alone.
            let split = |indent| split(&columns, indent, pair[0].text);
            let Some(pieces) = split(pair[0].indent).or_else(|| split(rule.indent)) else { break };
            // A header's top line names every column. Above it is other text.
            if header.last().is_some_and(|(_, below)| is_full(below) && (!is_full(&pieces) || pieces.len() == 1)) {
                break;
            }
            header.push((pair[0].number, pieces));
        }
        let (first, _) = header.last().filter(|(_, top)| is_full(top))?;
        let key = |column: usize| {
            let pieces = header.iter().rev().filter_map(|(_, pieces)| pieces.get(column));
            pieces.map(|piece| table::key(piece)).collect::<String>().into()
        };
        let keys: Vec<Rc<str>> = (0..columns.count()).map(key).collect();
        let shapes = keys.iter().map(|key| Shape::of(key)).collect();
        Some((Self { columns, keys, shapes }, *first))
    }

    /// The ways in which a line splits at the columns: PowerShell 5 prints three dots where 7 prints one character.
    fn aligned<'a>(&self, line: &Line<'a>) -> impl Iterator<Item = Cells<'a>> {
        let narrow = || {
            let text = line.text.contains("...").then(|| table::narrow_ellipses(line.text))?;
            Some(split(&self.columns, line.indent, &text)?.into_iter().map(|cell| cell.into_owned().into()).collect())
        };
        split(&self.columns, line.indent, line.text).into_iter().chain(std::iter::once_with(narrow).flatten())
    }

    fn row<'a>(&self, line: &Line<'a>, mut aligned: impl Iterator<Item = Cells<'a>>) -> Option<Cells<'a>> {
        let fits = |cells: &Cells<'a>| cells.iter().zip(&self.shapes).all(|(cell, shape)| shape.admits(cell));
        aligned.find(fits).or_else(|| Some(regroup(line.text, &self.shapes)?.into_iter().map(Cow::from).collect()))
    }

    /// A row that could not be split has no cells.
    fn object<'a>(&self, cells: Option<Cells<'a>>, lines: (u32, u32)) -> Object<'a> {
        let (is_garbled, mut values) = (cells.is_none(), cells.unwrap_or_default().into_iter());
        let field = |key: &Rc<str>| Field {
            key: key.clone(),
            value: values.next().unwrap_or_default(),
            line: lines.1,
            more: &[],
            label: "",
        };
        Object { fields: self.keys.iter().map(field).collect(), lines, is_garbled }
    }

    /// Adds a line that `-Wrap` made to the row above it, if it is one.
    fn continue_row(&self, above: &mut Object<'_>, pieces: &[Cow<'_, str>], line: u32) -> Option<()> {
        let width = |column: usize| self.columns.width(column);
        let filled = || pieces.iter().enumerate().filter(|(_, piece)| !piece.is_empty());
        let overflows = |(column, piece): (usize, &Cow<'_, str>)| {
            let word = piece.split(' ').next().unwrap_or_default();
            let used = above.fields.get(column).map_or(0, |field| field.value.len());
            used > 0 && width(column).is_none_or(|width| used + 1 + word.len() > width)
        };
        let lacks_a_cell =
            pieces.iter().zip(&self.shapes).any(|(piece, shape)| piece.is_empty() && shape.is_required());
        // A property may have no value, so such a line continues a row only if that row's keyword fills its column.
        let column_of = |key: &str| self.keys.iter().position(|own| &**own == key);
        let ends_keyword =
            column_of("registrykeyword").zip(column_of("registryvalue")).is_some_and(|(keyword, value)| {
                pieces.get(value).is_some_and(|piece| piece.is_empty())
                    && above.fields.get(keyword).map(|field| field.value.len()) == width(keyword)
                    && pieces.first() != above.fields.first().map(|field| &field.value)
            });
        if !(lacks_a_cell || ends_keyword) || !filled().all(overflows) {
            return None;
        }
        for (column, piece) in filled() {
            let value = above.fields.get_mut(column)?.value.to_mut();
            if width(column).is_some_and(|width| value.chars().count() % width.max(1) != 0) {
                value.push(' ');
            }
            value.push_str(piece);
        }
        above.lines.1 = line;
        Some(())
    }
}

/// Adds the rows of the table whose dashes are at position `rule`, if there is one, and gives the position after it.
pub fn read<'a>(
    lines: &[Line<'a>],
    rule: usize,
    spacing: Spacing,
    is_wanted: Wanted<'_>,
    objects: &mut Vec<Object<'a>>,
) -> Option<usize> {
    let (table, header) = Table::new(lines.get(..=rule)?, spacing)?;
    let (first_row, is_wanted) = (objects.len(), is_wanted(&table.object(None, (header, header))));
    let mut end = rule + 1;
    let is_row = |line: &Line<'_>| {
        line.text.contains("  ") && !line.text.contains(" : ") && table.row(line, table.aligned(line)).is_some()
    };
    let goes_on = |pair: &&[Line<'_>]| {
        spacing.joins(&pair[0], &pair[1]) || spacing.nearly_joins(&pair[0], &pair[1]) && is_row(&pair[1])
    };
    for pair in lines[rule..].windows(2).take_while(goes_on) {
        let line = &pair[1];
        if lines.get(end + 1).is_some_and(|next| spacing.joins(line, next) && Columns::from_dashes(next).is_some()) {
            break;
        }
        end += 1;
        if !is_wanted {
            continue;
        }
        let mut aligned = table.aligned(line).peekable();
        let above = objects[first_row..].last_mut().zip(aligned.peek());
        if above.and_then(|(above, pieces)| table.continue_row(above, pieces, line.number)).is_none() {
            let first = if objects.len() == first_row { header } else { line.number };
            objects.push(table.object(table.row(line, aligned), (first, line.number)));
        }
    }
    Some(end)
}

#[cfg(test)]
mod tests {
    use super::super::object::{self, Spacing};
    use crate::syntax::transcript::Document;

    /// Each row as `key=value|key=value`.
    fn rows(text: &str) -> Vec<String> {
        let text = Document::clean(text.into());
        let document = Document::new("test".into(), &text);
        let objects = object::read(document.lines(), Spacing::of(document.lines()), &|_| true);
        let cells = |object: &object::Object<'_>| {
            object.fields.iter().map(|field| format!("{}={}", field.key, field.value)).collect::<Vec<_>>().join("|")
        };
        objects.iter().map(cells).collect()
    }

    #[test]
    fn a_wrapped_header_is_joined() {
        let table =
            "Some words\nInterface RDMA    Dh\nIndex     Capable cp\n--------- ------- --\n7         True    E…\n";
        assert_eq!(rows(table), ["interfaceindex=7|rdmacapable=True|dhcp=E..."]);
    }

    #[test]
    fn wide_characters_and_both_ellipses_keep_their_columns() {
        let table = "Name     Enabled\n----     -------\n存储网络 True\nStorage… False\nStora... True\n";
        assert_eq!(
            rows(table),
            ["name=存储网络|enabled=True", "name=Storage...|enabled=False", "name=Stora...|enabled=True"]
        );
    }

    #[test]
    fn a_right_aligned_value_may_start_before_its_dashes() {
        let table = "Status      LinkSpeed\n------      ---------\nUp         866.7 Mbps\n";
        assert_eq!(rows(table), ["status=Up|linkspeed=866.7 Mbps"]);
    }

    #[test]
    fn a_wrapped_cell_is_joined() {
        let table = "Name   RegistryKeyword RegistryValue\n----   --------------- -------------\nPort   *NetworkDirectT {4}\n12     echnology\n";
        assert_eq!(rows(table), ["name=Port 12|registrykeyword=*NetworkDirectTechnology|registryvalue={4}"]);
    }

    #[test]
    fn a_row_that_lost_its_blanks_is_read_only_if_it_has_one_reading() {
        let table =
            "Priority Enabled PolicySet IfIndex IfAlias\n-------- ------- --------- ------- -------\n3 True Global\n";
        assert_eq!(rows(table), ["priority=3|enabled=True|policyset=Global|ifindex=|ifalias="]);
        let table = "Name InterfaceDescription Enabled\n---- -------------------- -------\nPort 1 Some Card True\n";
        assert_eq!(rows(table), ["name=|interfacedescription=|enabled="]);
    }
}
