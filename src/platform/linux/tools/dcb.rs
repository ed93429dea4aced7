//! iproute2's `dcb`: its commands, and what it shows as text or as JSON.

use super::*;
use crate::model::ROCE_PORT;
use crate::platform::linux::ets::{Algorithm, Table};

pub const TOOL: Tool = Tool {
    programs: &["dcb"],
    parse_command,
    first_words: &[
        "pfc-cap",
        "prio-pfc",
        "willing",
        "prio-tc",
        "tc-bw",
        "tc-tsa",
        "prio-buffer",
        "buffer-size",
        "host",
        "lld-managed",
        "dscp-prio",
        "ethtype-prio",
        "default-prio",
        "pcp-prio",
        "port-prio",
        "stream-port-prio",
        "dgram-port-prio",
    ],
    parse_output,
    parse_json: Some(parse_json),
    ..Tool::DEFAULT
};

grammar!("../grammars/linux/dcb.pest");

const TABLES: [&str; 6] = ["prio-pfc", "prio-tc", "tc-bw", "tc-tsa", "prio-buffer", "buffer-size"];

fn parse_output(line: &str) -> Option<Row> {
    let pair = parse_row(line)?;
    let entries: Vec<(&str, &str)> =
        pair.children(Rule::entry).filter_map(|entry| entry.as_str().split_once(':')).collect();
    let items = match pair.as_rule() {
        Rule::pfc_limits => vec![Item::PfcDelay(pair.number(Rule::delay)?.try_into().ok()?)],
        Rule::mode => vec![Item::FirmwareDcbx(pair.text(Rule::owner)? != "host")],
        Rule::table => vec![table_item(pair.text(Rule::table_name)?, &entries)?, Item::Tool(QosTool::Dcb)],
        Rule::dscps => dscp_table(&entries)?,
        Rule::udp_ports => roce_port(&entries).into_iter().collect(),
        _ => Vec::new(),
    };
    let mut row = Row::new(line).items(items);
    row.is_aside = pair.as_rule() != Rule::dscps;
    Some(row)
}

/// `KEY:VALUE` pairs, in which a later one wins and the key `all` sets all eight.
fn table<T: Copy>(entries: &[(&str, &str)], read: impl Fn(&str) -> Option<T>) -> Option<Table<T>> {
    let mut table = [None; 8];
    for (key, value) in entries {
        let value = Some(read(value)?);
        match *key {
            "all" => table = [value; 8],
            _ => *table.get_mut(key.parse::<usize>().ok()?)? = value,
        }
    }
    Some(table)
}

fn whole<T: Copy + Default>(table: Table<T>) -> Option<[T; 8]> {
    table.iter().all(Option::is_some).then(|| table.map(Option::unwrap_or_default))
}

/// Sizes are in bytes, despite the `b`.
fn bytes(size: &str) -> Option<u32> {
    let (digits, unit) = size.split_at(size.find(|next: char| !next.is_ascii_digit()).unwrap_or(size.len()));
    let scale = match unit.to_ascii_lowercase().as_str() {
        "" | "b" => 1,
        "k" | "kb" => 1 << 10,
        "m" | "mb" => 1 << 20,
        _ => return None,
    };
    digits.parse::<u32>().ok()?.checked_mul(scale)
}

/// A table as it is shown, or as it is given to `dcb ... set`.
pub fn table_item(name: &str, entries: &[(&str, &str)]) -> Option<Item> {
    let up_to = |highest: u8| table(entries, move |value| value.parse().ok().filter(|number| *number <= highest));
    Some(match name {
        "prio-pfc" => {
            let flags = table(entries, |value| matches!(value, "on" | "off").then_some(value == "on"))?;
            let [on, off] =
                [true, false].map(|state| Priority::all().filter(|own| flags[own.index()] == Some(state)).collect());
            if whole(flags).is_some() { Item::Pfc(Some(on)) } else { Item::PfcChange { on, off } }
        }
        "prio-tc" => Item::Classes(up_to(7)?),
        "tc-bw" => Item::Shares(up_to(100)?),
        "tc-tsa" => Item::Algorithms(table(entries, Algorithm::named)?),
        "prio-buffer" => whole(up_to(7)?).map_or(Item::BuffersUnknown, Item::BufferOf),
        "buffer-size" => table(entries, bytes).and_then(whole).map_or(Item::BuffersUnknown, Item::BufferBytes),
        _ => return None,
    })
}

fn dscp_entry((dscp, priority): (&str, &str)) -> Option<(Dscp, Priority)> {
    Some((Dscp::parse(dscp)?, Priority::new(priority.parse().ok()?)?))
}

fn roce_port(entries: &[(&str, &str)]) -> Option<Item> {
    let (_, priority) = entries.iter().find(|(port, _)| port.parse() == Ok(ROCE_PORT))?;
    Some(Item::RocePriority(Priority::new(priority.parse().ok()?)?))
}

fn dscp_table(entries: &[(&str, &str)]) -> Option<Vec<Item>> {
    let mut items = vec![Item::NewDscpTable, Item::Trust(Some(Trust::Dscp))];
    let (mut by_priority, mut seen, mut repeated) = ([DscpSet::EMPTY; 8], DscpSet::EMPTY, DscpSet::EMPTY);
    for entry in entries {
        let (dscp, priority) = dscp_entry(*entry)?;
        let (own, dscp) = (&mut by_priority[priority.index()], DscpSet::of(dscp));
        repeated = repeated | (seen.without(*own) & dscp);
        (*own, seen) = (*own | dscp, seen | dscp);
    }
    let mapped = Priority::all().zip(by_priority).filter(|(_, dscps)| !dscps.is_empty());
    items.extend(mapped.map(|(priority, dscps)| Item::DscpMap(priority, dscps)));
    items.extend((!repeated.is_empty()).then_some(Item::DscpsOpen(repeated)));
    Some(items)
}

/// Each member is read, and shown, as the line that `dcb` prints for it without `-j`.
fn parse_json(object: &Node<'_>, output: &mut Output) -> bool {
    if !object.children.first().is_some_and(|first| TOOL.has_first_word(&first.key.replace('_', "-"))) {
        return false;
    }
    for member in json::sorted_members(object) {
        if let Some(row) = as_line(member, object).and_then(|line| parse_output(&line)) {
            output.apply(member.line, &row);
        }
    }
    true
}

fn as_line(member: &Node<'_>, object: &Node<'_>) -> Option<String> {
    let word = |node: &Node<'_>| match node.value.as_deref().unwrap_or_default() {
        "true" => "on".to_owned(),
        "false" => "off".to_owned(),
        other => other.to_owned(),
    };
    let name = member.key.replace('_', "-");
    let entry = |(position, entry): (usize, &Node<'_>)| match &entry.children[..] {
        // Since iproute2 6.5 a pair has a third, blank element.
        [key, value, ..] => format!(" {}:{}", word(key), word(value)),
        _ if name == "default-prio" => format!(" {}", word(entry)),
        _ => format!(" {position}:{}", word(entry)),
    };
    Some(match name.as_str() {
        "pfc-cap" => {
            let (bypass, delay) = (word(object.get("macsec_bypass")?), word(object.get("delay")?));
            format!("{name} {} macsec-bypass {bypass} delay {delay}", word(member))
        }
        "host" | "lld-managed" if word(member) == "on" => {
            format!("{name} {}", ["ieee", "cee"].into_iter().find(|version| object.text(version) == Some("true"))?)
        }
        _ => format!("{name}{}", member.children.iter().enumerate().map(entry).collect::<String>()),
    })
}

fn parse_command(call: &mut Call<'_>, arguments: &[&str]) {
    let words: Vec<&str> = arguments.iter().copied().skip_while(|word| word.starts_with('-')).collect();
    let [object, verb, "dev", name, settings @ ..] = &words[..] else { return };
    let subject = Subject::netdev(name);
    call.meaning.subject = Some(subject);
    let Some(verb) = ["show", "set", "add", "del", "replace", "flush"].into_iter().find(|own| abbreviates(verb, own))
    else {
        return;
    };
    let start = format!("dcb {} {verb} dev {}", quotable(object), quotable(name));
    if verb == "show" {
        call.account(Handling::Harmless);
    } else {
        call.account_if(
            settings,
            &["tc-maxrate", "stream-port-prio", "reco-tc-bw", "reco-tc-tsa"],
            Handling::OutOfScope,
        );
        call.account_if(settings, &["default-prio", "ethtype-prio", "pcp-prio", "port-prio"], Handling::Unknown);
        if after(settings, "willing") == Some("on") {
            call.account(Handling::Unknown);
        }
    }
    let covers_dscps = *object == "app" && (settings.is_empty() || settings.contains(&"dscp-prio"));
    match verb {
        "show" if covers_dscps && call.command.targets.is_empty() => {
            call.meaning.if_silent = Some((Item::NoDscpEntry, text!("{start}  (no DSCP entry)")));
        }
        "show" => {}
        "flush" if covers_dscps => call.set(subject, [Item::NoDscpEntry], &start),
        _ if *object == "dcbx" => {
            let owner = settings.iter().find(|word| matches!(**word, "host" | "lld-managed"));
            if let Some(owner) = owner {
                call.set(subject, [Item::FirmwareDcbx(*owner != "host")], &format!("{start} {owner}"));
            }
        }
        _ => change(call, subject, &start, verb, settings),
    }
}

/// The tool checks every setting before it changes any.
fn change(call: &mut Call<'_>, subject: Subject, start: &str, verb: &str, settings: &[&str]) {
    let (mut items, mut shown) = (Vec::new(), start.to_owned());
    for (position, name) in settings.iter().enumerate() {
        if !TABLES.contains(name) && !matches!(*name, "dscp-prio" | "dgram-port-prio") {
            continue;
        }
        let values = settings[position + 1..].iter().take_while(|word| word.contains(':') || is_placeholder(word));
        shown += &values.clone().fold(format!(" {name}"), |shown, value| format!("{shown} {}", quotable(value)));
        let entries: Vec<(&str, &str)> = values.clone().filter_map(|value| value.split_once(':')).collect();
        if values.clone().any(|value| is_placeholder(value)) {
            items.extend(unknown(name));
        } else if let Some(found) = effects(name, verb, &entries) {
            items.extend(found);
        } else if entries.iter().all(|(key, _)| key.starts_with(|first: char| first.is_ascii_digit())) {
            return call.refuse(&shown, expectation(name));
        } else {
            items.extend(unknown(name));
        }
    }
    items.extend(after(settings, "delay").and_then(|delay| delay.parse().ok()).map(Item::PfcDelay));
    if !items.is_empty() {
        call.set(subject, items.into_iter().chain([Item::Tool(QosTool::Dcb)]), &shown);
    }
}

fn unknown(name: &str) -> Option<Item> {
    match name {
        "prio-pfc" => Some(Item::Pfc(None)),
        "dscp-prio" => Some(Item::Trust(None)),
        _ => None,
    }
}

fn effects(name: &str, verb: &str, entries: &[(&str, &str)]) -> Option<Vec<Item>> {
    let dscp = |entry: &(&str, &str)| {
        let (dscp, priority) = dscp_entry(*entry)?;
        Some(match verb {
            "del" => Item::DscpUnmap(priority, DscpSet::of(dscp)),
            _ => Item::DscpMap(priority, DscpSet::of(dscp)),
        })
    };
    match name {
        _ if entries.is_empty() => Some(Vec::new()),
        "dscp-prio" => entries.iter().map(dscp).collect(),
        "dgram-port-prio" => Some(roce_port(entries).filter(|_| verb != "del").into_iter().collect()),
        _ => Some(vec![table_item(name, entries)?]),
    }
}

fn expectation(name: &str) -> &'static str {
    match name {
        "dscp-prio" => "dscp-prio takes a DSCP from 0 to 63, then a priority from 0 to 7",
        "prio-pfc" => "prio-pfc takes a priority from 0 to 7, then on or off",
        "tc-bw" => "tc-bw takes a class from 0 to 7, then a share of at most 100",
        "tc-tsa" => "tc-tsa takes a class from 0 to 7, then strict, cbs, ets or vendor",
        _ => "priorities, classes and buffers are numbered 0 to 7",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dscps_are_read_by_name_or_number() {
        assert_eq!(items_in("dscp-prio default:0 AF31:3 CS6:7"), items_in("dscp-prio 0:0 26:3 48:7"));
        assert_eq!(items_in("dscp-prio 26:3 26:4").pop(), Some(Item::DscpsOpen(DscpSet(1 << 26))));
    }

    #[test]
    fn a_cut_table_is_not_read() {
        assert_eq!(items_in("prio-pfc 0:off 1:off 2:off 3:on"), []);
        assert_eq!(items_in("prio-pfc 0:off 1:off 2:off 3:on 4:off 5:off 6:off 7:o"), []);
    }

    #[test]
    fn buffer_sizes_are_bytes_in_any_unit() {
        let sizes = items_in("buffer-size 0:100b 1:128Kb 2:1Mb 3:0b 4:0b 5:0b 6:0b 7:0b").remove(0);
        assert_eq!(sizes, Item::BufferBytes([100, 131_072, 1_048_576, 0, 0, 0, 0, 0]));
    }
}
