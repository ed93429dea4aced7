//! The 802.1Qaz report and settings that `lldptool`, `niccli` and `bnxtqos` share.

use super::*;
use crate::model::ROCE_PORT;

pub const TOOL: Tool = Tool {
    first_words: &[
        "IEEE", "Willing", "PRIO_MAP", "TC", "TSA_MAP", "PFC", "Priority", "Sel", "DSCP", "UDP", "Reserved", "Prio",
        "Ifname", "Local", "MAC",
    ],
    has_shape: |word, line| line.ends_with(" TLV") || word.starts_with(char::is_numeric) && line.contains(":("),
    parse_output,
    ..Tool::DEFAULT
};

grammar!("../grammars/linux/qaz.pest");

const SELECTS_UDP: u64 = 3;
const SELECTS_DSCP: u64 = 5;
/// What `niccli` takes for "no priority".
const NO_PFC: &str = "0xFF";

/// One `key=value` or `--key value`.
pub type Setting<'a> = (&'a str, &'a str);

/// Whose settings a report holds. `lldptool` prints its own and its neighbour's alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Own(QosTool),
    Neighbour,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Block {
    Ets,
    Pfc,
    App,
    PortId,
    SystemName,
    Other,
}

/// A line whose meaning depends on those before it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Field {
    Title { block: Block, is_broadcom: bool },
    Willing(bool),
    Setting(Item),
    PortId(Text),
    AppPriority(Priority),
    AppSelector(u64),
    AppValue(u64),
}

/// The part of the report that is being read.
#[derive(Clone, Copy, Default)]
struct Report {
    view: Option<View>,
    block: Option<Block>,
    is_willing: bool,
    app: (Option<Priority>, Option<u64>),
}

fn parse_output(line: &str) -> Option<Row> {
    let pair = parse_row(line)?;
    let numbers: Option<Vec<u64>> = pair.children(Rule::number).map(|number| number.as_str().parse().ok()).collect();
    let field = field(&pair, &numbers?)?;
    Some(Row::unpadded(pair.as_str()).then(move |output| {
        let mut report = output.recall().unwrap_or(Report { view: output.command.view, ..Report::default() });
        match field {
            Field::Title { block: Block::Ets, .. } => output.start_report(),
            Field::Title { block: Block::SystemName, .. } => output.scan_entry(neighbour_name),
            _ => {}
        }
        report.read(field, |item| output.record(output.subject(), [item]));
        output.remember(report);
    }))
}

/// The line after `System Name TLV`.
fn neighbour_name(output: &mut Output, line: &str) -> bool {
    let Some(report) = output.recall::<Report>().filter(|report| report.block == Some(Block::SystemName)) else {
        return false;
    };
    output.remember(Report { block: Some(Block::Other), ..report });
    let (subject, is_name) = (output.command_subject(), report.view == Some(View::Neighbour) && is_safe_name(line));
    if is_name && subject != Subject::AMBIGUOUS {
        output.quote(line).record(subject, [Item::NeighbourName(line.into())]);
    }
    is_name
}

impl Report {
    fn read(&mut self, field: Field, mut found: impl FnMut(Item)) {
        match field {
            Field::Title { block, is_broadcom } => {
                let view = self.view.or(is_broadcom.then_some(View::Own(QosTool::Niccli)));
                *self = Self { view, block: Some(block), ..Self::default() };
                match (view, block) {
                    (Some(View::Own(QosTool::Lldptool)), Block::Ets | Block::Pfc | Block::App) => {
                        found(Item::Tool(QosTool::Lldptool));
                        found(Item::Lldpad(true));
                    }
                    (Some(View::Own(tool)), Block::Ets | Block::Pfc) => found(Item::Tool(tool)),
                    (Some(View::Own(_)), Block::App) => found(Item::NewDscpTable),
                    _ => {}
                }
            }
            Field::PortId(port) if self.view == Some(View::Neighbour) && self.block == Some(Block::PortId) => {
                self.block = Some(Block::Other);
                found(Item::NeighbourPort(port));
            }
            _ if !matches!(self.view, Some(View::Own(_))) || self.block == Some(Block::Other) => {}
            Field::PortId(_) => {}
            Field::Willing(is_willing) => self.is_willing = is_willing,
            // A willing port may advertise no PFC of its own, and run its neighbour's.
            Field::Setting(Item::Pfc(Some(PrioritySet::EMPTY))) if self.is_willing => {}
            Field::Setting(item) => found(item),
            Field::AppPriority(priority) => self.app = (Some(priority), None),
            Field::AppSelector(selector) => self.app.1 = Some(selector),
            Field::AppValue(value) => {
                if let (Some(priority), Some(selector)) = std::mem::take(&mut self.app)
                    && let Some(item) = app_entry(priority, selector, value)
                {
                    found(item);
                }
            }
        }
    }
}

/// `None` for an entry that has no bearing on RoCE.
fn app_entry(priority: Priority, selector: u64, value: u64) -> Option<Item> {
    match selector {
        SELECTS_DSCP => Some(Item::DscpMap(priority, DscpSet::of(Dscp::new(value)?))),
        SELECTS_UDP if value == u64::from(ROCE_PORT) => Some(Item::RocePriority(priority)),
        _ => None,
    }
}

pub fn dscp_row(numbers: &[u64]) -> Option<Item> {
    let (priority, dscps) = numbers.split_first()?;
    Some(Item::DscpMap(Priority::new(*priority)?, dscps.iter().map(|dscp| Dscp::new(*dscp)).collect::<Option<_>>()?))
}

fn field(pair: &Pair<'_, Rule>, numbers: &[u64]) -> Option<Field> {
    let entries = || pair.children(Rule::entry).filter_map(|entry| entry.as_str().split_once(':'));
    let first = numbers.first().copied();
    Some(match pair.as_rule() {
        Rule::title => {
            let block = match pair.text(Rule::topic)? {
                "ETS Configuration" => Block::Ets,
                "PFC" => Block::Pfc,
                "APP" => Block::App,
                "Port ID" => Block::PortId,
                "System Name" => Block::SystemName,
                _ => Block::Other,
            };
            Field::Title { block, is_broadcom: pair.child(Rule::colon).is_some() && pair.as_str().starts_with("IEEE") }
        }
        Rule::willing => Field::Willing(pair.text(Rule::word)? == "yes"),
        Rule::classes => Field::Setting(table("prio-tc", entries())?),
        Rule::algorithms => Field::Setting(table("tc-tsa", entries())?),
        Rule::shares => Field::Setting(shares(numbers)?),
        Rule::pfc => Field::Setting(pfc(numbers)?),
        Rule::port_id => Field::PortId(pair.text(Rule::name)?.into()),
        Rule::app_priority => Field::AppPriority(Priority::new(first?)?),
        Rule::app_selector => Field::AppSelector(first?),
        Rule::app_value => Field::AppValue(first?),
        Rule::app_dscps => Field::Setting(dscp_row(numbers)?),
        Rule::app_tuple => Field::Setting(app_entry(Priority::new(first?)?, *numbers.get(1)?, *numbers.get(2)?)?),
        _ => return None,
    })
}

/// One of the tables that `dcb` has too, though with no key `all`.
fn table<'a>(name: &str, entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> Option<Item> {
    let entries: Vec<_> = entries.into_iter().collect();
    dcb::table_item(name, &entries).filter(|_| entries.iter().all(|(key, _)| *key != "all"))
}

fn shares(percents: &[u64]) -> Option<Item> {
    let mut shares = [None; 8];
    for (class, percent) in percents.iter().enumerate() {
        *shares.get_mut(class)? = Some(u8::try_from(*percent).ok().filter(|percent| *percent <= 100)?);
    }
    Some(Item::Shares(shares))
}

/// The numbers are priorities, so a `0` means that priority 0 has PFC.
fn pfc(priorities: &[u64]) -> Option<Item> {
    Some(Item::Pfc(Some(priorities.iter().map(|priority| Priority::new(*priority)).collect::<Option<_>>()?)))
}

/// For a command that prints a report.
pub fn expect_report(call: &mut Call<'_>, subject: Subject, view: View) {
    // The output of a line that asks for both views cannot be told apart.
    let is_mixed = call.meaning.view.is_some_and(|own| (own == View::Neighbour) != (view == View::Neighbour));
    call.meaning.subject = Some(if is_mixed { Subject::AMBIGUOUS } else { subject });
    call.meaning.view = Some(view);
}

/// For a command that changes settings. `start` is how it is shown, up to the first of them.
pub fn change(call: &mut Call<'_>, subject: Subject, tool: QosTool, start: String, all: &[Setting<'_>], deletes: bool) {
    let (mut items, mut shown) = (Vec::new(), start);
    for (key, value) in all.iter().copied() {
        let Some(expected) = expectation(key) else { continue };
        let is_numeric = value.bytes().all(|byte| byte.is_ascii_digit() || b",:".contains(&byte));
        let found = effect(key, value).filter(|_| !is_placeholder(value));
        let joiner = if matches!(tool, QosTool::Niccli | QosTool::OldNiccli) { ' ' } else { '=' };
        shown += &format!(" {key}{joiner}{}", if is_numeric || found.is_some() { value } else { "…" });
        match (found, key) {
            (Some(Some(Item::DscpMap(priority, dscps))), _) if deletes => {
                items.push(Item::DscpUnmap(priority, dscps));
            }
            (Some(item), _) => items.extend(item.filter(|_| !deletes)),
            (None, _) if is_numeric && !value.is_empty() => return call.refuse(&shown, expected),
            (None, "enabled" | "enable") => items.push(Item::Pfc(None)),
            (None, "app") if !matches!(value.split(',').nth(1), Some("1" | "2" | "3" | "4")) => {
                items.push(Item::Trust(None));
            }
            (None, _) => call.account(Handling::Unknown),
        }
    }
    // The neighbour now decides PFC.
    if tool == QosTool::Lldptool && all.contains(&("willing", "yes")) {
        items.push(Item::Pfc(None));
        shown += " willing=yes";
    }
    if !items.is_empty() {
        call.set(subject, items.into_iter().chain([Item::Tool(tool)]), &shown);
    }
}

fn expectation(key: &str) -> Option<&'static str> {
    Some(match key {
        "enabled" | "enable" => "PFC takes a list of priorities from 0 to 7",
        "up2tc" | "priority2tc" => "priorities and classes are numbered 0 to 7",
        "tsa" => "each class from 0 to 7 takes strict, ets or vendor",
        "tcbw" => "the shares must total 100",
        "app" => "an entry is a priority from 0 to 7, a selector and a value, so DSCP 26 on priority 3 is 3,5,26",
        _ => return None,
    })
}

/// `None` if the value is not valid, and `Some(None)` if it has no bearing on RoCE.
fn effect(key: &str, value: &str) -> Option<Option<Item>> {
    let numbers = || value.split(',').map(parse_number).collect::<Option<Vec<u64>>>();
    let entries = || value.split(',').map(|entry| entry.split_once(':')).collect::<Option<Vec<_>>>();
    let item = match key {
        "enabled" | "enable" if value == "none" || value.eq_ignore_ascii_case(NO_PFC) => pfc(&[]),
        "enabled" | "enable" => pfc(&numbers()?),
        "up2tc" | "priority2tc" => table("prio-tc", entries()?),
        "tsa" => table("tc-tsa", entries()?),
        "tcbw" => {
            let percents = numbers()?;
            shares(&percents).filter(|_| matches!(percents.iter().sum::<u64>(), 0 | 100))
        }
        _ => {
            let [priority, selector @ 1..=5, value] = numbers()?[..] else { return None };
            let is_valid = selector != 5 || Dscp::new(value).is_some();
            return Some(app_entry(Priority::new(priority).filter(|_| is_valid)?, selector, value));
        }
    };
    item.map(Some)
}
