//! Reads what OS10 prints around a configuration, and its table of neighbours.

use super::Os10;
use crate::model::{Mac, Mtu, Origin, Text, text};
use crate::platform::modal::neighbours::{name_or_mac, neighbour};
use crate::platform::modal::{self, Extent, Fate, Opener, Statement, Transcript, Vendor};
use crate::syntax::modal::Command;
use crate::syntax::table::Columns;
use crate::syntax::transcript::{Document, Line, Segment};
use crate::syntax::words::is_elision;

pub type Script = modal::Script<Os10>;
pub type Builder<'d> = modal::Builder<'d, Os10>;

const HEADINGS: [&str; 4] = ["Loc PortID", "Rem Host Name", "Rem Port Id", "Rem Chassis Id"];

#[derive(Clone, Debug, Default)]
pub struct Notes {
    /// The default of the release that its header names.
    pub release_mtu: Option<Mtu>,
    pub match_all: Vec<Text>,
}

impl Script {
    pub fn has_config(&self) -> bool {
        self.lines().any(|line| matches!(line.statement, Statement::Open(_)))
    }
}

/// The second and third numbers of `! Version 10.5.5.7` or `! Version 10.4.0E(R1)`.
pub fn release(line: &str) -> Option<[u32; 2]> {
    let (major, rest) = line.strip_prefix("! Version 10.")?.split_once('.')?;
    Some([major.parse().ok()?, rest.split(|next: char| !next.is_ascii_digit()).next()?.parse().ok()?])
}

/// It changed in 10.5.1 or 10.5.2.
fn default_mtu(release: [u32; 2]) -> Option<Mtu> {
    if release < [5, 1] { Some(Mtu(1532)) } else { (release > [5, 2]).then_some(Mtu(9216)) }
}

impl Transcript for Os10 {
    type State = ();
    /// The columns of `show lldp neighbors`.
    type Output = Option<Columns>;

    fn start(builder: &mut Builder<'_>, segment: &Segment<'_>) {
        if let Some(name) = segment.hostname.or(segment.device()) {
            builder.script.name.get_or_insert(name);
            builder.select(name);
        }
        match segment.command() {
            Some(line) if !Command::new(line.text.trim_start_matches("do ")).is_show() => {
                builder.extent = Some(Extent::Everything);
                builder.typed(segment, &Line { indent: 0, ..line });
            }
            typed => drop(builder.begin(segment, typed.map(|line| line.text.trim_start_matches("do ")), false)),
        }
    }

    fn aside(builder: &mut Builder<'_>, _: &Segment<'_>, line: &Line<'_>) -> bool {
        if let Some(release) = release(line.text).filter(|_| builder.extent.is_some()) {
            builder.script.own.release_mtu = default_mtu(release);
        }
        line.text.starts_with('!') && !is_elision(line.text)
    }

    fn is_in_status(columns: &Option<Columns>) -> bool {
        columns.is_some()
    }

    fn status(columns: &mut Option<Columns>, document: &Document<'_>, line: &Line<'_>, script: &mut Script) -> bool {
        if line.text.starts_with(HEADINGS[0]) {
            *columns = Columns::from_headings(line.text, &HEADINGS);
            script.seen_at(document.origin(line, ""));
            return columns.is_some();
        }
        let Some(columns) = columns else { return false };
        line.text.starts_with("--") || line.text.starts_with("mgmt") || row(columns, document, line, script).is_some()
    }

    fn observe(builder: &mut Builder<'_>, line: &Line<'_>, fate: &Fate<Self>, _: bool) {
        if let Fate::Statement(parsed) = fate
            && let Statement::Open(Opener::ClassMap(_, name)) = parsed.statement
            && line.text.contains(" match-al")
        {
            builder.script.own.match_all.push(name);
        }
    }
}

/// A cell may hold a space, and a clipped one is followed by only one.
fn row(columns: &Columns, document: &Document<'_>, line: &Line<'_>, script: &mut Script) -> Option<()> {
    let local = Os10::NAMING.port(line.first_word())?.name;
    let spaced: Vec<&str> = line.text.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect();
    let cells = <[&str; 4]>::try_from(spaced).ok();
    let words = || line.text.split_ascii_whitespace().collect();
    let [_, device, port, chassis] =
        cells.or_else(|| columns.split(0, line.text).unwrap_or_else(words).try_into().ok())?;
    let mut record = neighbour(local, Origin::new(document.path, line.number, text!("{local} {device} {port}")));
    record.mac = Mac::parse(chassis);
    record.is_switch = Os10::NAMING.port(port).is_some();
    record.device = Some(Text::new(device)).filter(|name| !matches!(name.as_str(), "" | "Not Advertised"));
    name_or_mac(&mut record.port, &mut record.mac, port);
    script.neighbours.push(record);
    Some(())
}
