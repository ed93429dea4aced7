//! The tools that list RDMA devices: `ibv_devinfo`, `ibstat`, `ibdev2netdev`, `rdma link`, `show_gids` and
//! `mst status`. Pastes mix their lines, which are all about the device that was named last.

use std::net::{IpAddr, Ipv6Addr};

use super::*;
use crate::syntax::shell::Command;

pub const TOOL: Tool = Tool {
    programs: &["ibv_devinfo", "show_gids", "ibdev2netdev", "rdma"],
    parse_command,
    first_words: &[
        "hca_id",
        "CA",
        "port",
        "Port",
        "state",
        "State",
        "active_mtu",
        "link_layer",
        "Link",
        "transport",
        "vendor_id",
        "vendor_part_id",
        "Rate",
        "GID",
        "link",
        "n_gids_found",
    ],
    has_shape,
    parse_output,
    parse_json: Some(|links, output| links.children.iter().filter_map(|link| json_link(link, output)).count() > 0),
};

grammar!("../grammars/linux/words.pest", "../grammars/linux/rdma.pest");

fn parse_command(call: &mut Call<'_>, arguments: &[&str]) {
    if call.command.program() == "ibv_devinfo" {
        call.meaning.subject = after(arguments, "-d").map(|device| Subject::rdma(device, 1));
    }
}

fn has_shape(word: &str, line: &str) -> bool {
    if word.ends_with(':') {
        return false;
    }
    let has = |rare: u8, marks: &[&str]| has_byte(line, rare) && marks.iter().any(|mark| line.contains(mark));
    let names_device =
        word.starts_with("mlx5_") || word.starts_with("roce") || has_byte(word, b':') && word.contains("(rev:");
    names_device || has(b'>', &["==>"]) || has(b':', &[":0000:"]) || has(b'2', &["\tv2", "  v2"])
}

fn parse_output(line: &str) -> Option<Row> {
    let pair = parse_row(line)?;
    let (row, number) = (Row::unpadded(pair.as_str()), pair.number(Rule::number));
    let device = || Some(Subject::rdma(pair.text(Rule::name)?, number.unwrap_or(1)));
    let is_up = |state: &str| Item::Up(!state.to_ascii_lowercase().starts_with("down"));
    let (netdev, pci) = (pair.text(Rule::netdev), pair.text(Rule::pci).and_then(Subject::pci));
    Some(match pair.as_rule() {
        Rule::adapter | Rule::rdma_link | Rule::pairing => {
            let names = netdev.map(Subject::netdev).into_iter().chain(pci).map(Item::SameAs);
            row.select(device()?).items(names).items(pair.text(Rule::state).map(is_up)).items([Item::Exists])
        }
        Rule::adapter_port => {
            let port = number?;
            row.then(move |output| {
                if let Some(Subject::Rdma(name)) = *output.selected() {
                    *output.selected() = Some(Subject::rdma(name.split('/').next().unwrap_or_default(), port));
                }
            })
        }
        Rule::port_state => row.details([is_up(pair.text(Rule::name)?)]),
        Rule::active_mtu => row.items([Item::ActiveMtu(RdmaMtu::new(number?)?)]),
        Rule::link_layer => row.items([Item::Infiniband(pair.text(Rule::layer)? != "Ethernet")]),
        Rule::transport if pair.child(Rule::iwarp).is_some() => row.items([Item::RunsIwarp(true)]),
        Rule::transport => row.details([Item::RunsIwarp(false)]),
        Rule::vendor => row.details([Item::Vendor(Vendor::of_id(parse_number(pair.text(Rule::name)?)?)?)]),
        Rule::part => row.details([Item::DeviceId(number?.try_into().ok()?)]),
        Rule::rate => row.details([Item::Speed(u32::try_from(number?).ok()?.checked_mul(1000)?)]),
        Rule::verbose_gid => {
            let (index, kind) = (number?.try_into().ok()?, gid_kind(&pair)?);
            let mac = pair.text(Rule::ip).and_then(mac_in_gid);
            row.then(move |output| {
                let device = output.selected().unwrap_or_else(|| headless_table(output, index, mac));
                output.record(device, [Item::Gid(index, kind)]);
                extend_gid_table(output, device);
            })
        }
        Rule::gid => {
            let gid = Item::Gid(pair.children(Rule::number).nth(1)?.as_str().parse().ok()?, gid_kind(&pair)?);
            row.select(device()?)
                .items([gid])
                .items(netdev.map(|name| Item::GidNetdev(name.into())))
                .then(|output| extend_gid_table(output, output.subject()))
        }
        Rule::gid_count => row.then(|output| {
            for table in std::mem::take(&mut output.if_whole) {
                output.record(table.subject, (!output.filtered).then_some(Item::GidTableEnd));
            }
        }),
        _ => {
            // A bond's RDMA device is listed on both of its ports, which remain two NICs.
            let rdma =
                pair.text(Rule::rdma_name).filter(|name| !name.contains("bond")).map(|name| Subject::rdma(name, 1));
            let names = [pair.text(Rule::mst_path).map(Subject::guess), rdma, netdev.map(Subject::netdev)];
            row.select(pci?).items(names.into_iter().flatten().map(Item::SameAs)).items([Item::Exists])
        }
    })
}

/// Notes the current row as the last of its device's GID table.
fn extend_gid_table(output: &mut Output, device: Subject) {
    output.if_whole.pop_if(|last| last.subject == device);
    output.if_whole.push(output.here(device, Item::GidRowsEnd));
}

/// GID rows that `grep` has cut from their device's heading.
#[derive(Clone, Copy)]
struct HeadlessTable {
    device: Subject,
    by_mac: Subject,
    last_index: u32,
}

/// One table is the device's that the command names, or the host's only one. Several are told apart by their MACs.
fn headless_table(output: &mut Output, index: u32, mac: Option<Mac>) -> Subject {
    let by_mac = mac.map_or(Subject::AMBIGUOUS, Subject::Mac);
    let table = match output.recall::<HeadlessTable>() {
        None => HeadlessTable { device: output.command_subject(), by_mac, last_index: index },
        Some(table) if index > table.last_index => HeadlessTable { last_index: index, ..table },
        Some(earlier) => {
            let is_first = earlier.device == Subject::Unnamed;
            let found = output.found.iter_mut().chain(&mut output.if_whole).take_while(|_| is_first);
            for row in found.filter(|row| matches!(row.item, Item::Gid(..) | Item::GidRowsEnd)) {
                row.subject = if row.subject == Subject::Unnamed { earlier.by_mac } else { row.subject };
            }
            HeadlessTable { device: by_mac, by_mac, last_index: index }
        }
    };
    output.remember(table);
    table.device
}

/// A NIC's default GID is made from its MAC, with `ff:fe` in the middle and one bit flipped.
fn mac_in_gid(gid: &str) -> Option<Mac> {
    let [0xfe, 0x80, .., a, b, c, 0xff, 0xfe, d, e, f] = gid.parse::<Ipv6Addr>().ok()?.octets() else { return None };
    Mac::parse(&[a ^ 2, b, c, d, e, f].map(|byte| format!("{byte:02x}")).join(":"))
}

/// Whether a pipeline is one whose `grep` passes every GID row of each device that it shows.
pub fn keeps_gid_tables(pipeline: &[Command]) -> bool {
    let [source, filter] = pipeline else { return false };
    let mut arguments = filter.arguments();
    arguments.retain(|word| !matches!(*word, "-i" | "-E" | "-w" | "-iE" | "-Ei"));
    let [pattern] = arguments[..] else { return false };
    let mut alternatives = pattern.split('|').map(|word| word.trim_end_matches(['\\', '[']));
    matches!(filter.program(), "grep" | "egrep")
        && !filter.piped
        && match source.program() {
            "ibv_devinfo" => alternatives.any(|word| word.eq_ignore_ascii_case("gid")),
            "show_gids" => alternatives.all(|word| matches!(Subject::guess(word), Subject::Rdma(_))),
            _ => false,
        }
}

fn gid_kind(pair: &Pair<'_, Rule>) -> Option<GidKind> {
    let address: IpAddr = pair.text(Rule::ip)?.parse().ok().filter(|address: &IpAddr| !address.is_unspecified())?;
    Some(match pair.text(Rule::version)? {
        "v1" => GidKind::RoceV1,
        _ if is_link_local(address) => GidKind::LinkLocal,
        _ => GidKind::Routable,
    })
}

fn json_link(link: &Node<'_>, output: &mut Output) -> Option<()> {
    let (name, port) = (link.text("ifname").filter(|_| link.key.is_empty())?, link.text("port")?.parse().ok()?);
    let row = Row::new(&format!("\"ifname\": \"{name}\""))
        .select(Subject::rdma(name, port))
        .items([Item::Exists])
        .items(link.text("state").map(|state| Item::Up(state != "DOWN")))
        .items(link.text("netdev").map(|netdev| Item::SameAs(Subject::netdev(netdev))));
    output.apply(link.get("ifname")?.line, &row);
    Some(())
}
