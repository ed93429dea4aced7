//! `ethtool`: link pause, speed, driver, counters and an E810's LLDP flag.

use super::*;
use crate::platform::linux::intel::FIRMWARE_AGENT;

pub const TOOL: Tool = Tool {
    programs: &["ethtool"],
    parse_command,
    first_words: &[
        "Pause",
        "Settings",
        "Private",
        "RX",
        "TX",
        "Speed",
        "Link",
        "driver",
        "version",
        "bus-info",
        FIRMWARE_AGENT,
    ],
    has_shape: |word, _| {
        word.starts_with("rx_prio") && (word.ends_with("discards:") || word.ends_with("discard:"))
            || word.starts_with("tx_pause_storm")
    },
    parse_output,
    ..Tool::DEFAULT
};

grammar!("../grammars/linux/words.pest", "../grammars/linux/ethtool.pest");

/// Which row named the driver. Compose files and the like have `driver:` and `version:` keys too.
#[derive(Clone)]
struct DriverRow(usize);

fn parse_output(line: &str) -> Option<Row> {
    let pair = parse_row(line)?;
    let (row, name, on) = (Row::unpadded(pair.as_str()), pair.text(Rule::name), pair.text(Rule::switch) == Some("on"));
    Some(match pair.as_rule() {
        Rule::ethtool_title => row.select(Subject::netdev(name?)),
        Rule::pause => row.items([Item::Pause { receive: pair.text(Rule::direction)? == "RX", on }]),
        Rule::speed => row.items([Item::Speed(pair.number(Rule::number)?.try_into().ok()?)]),
        Rule::no_link => row.details([Item::Up(false)]),
        Rule::driver => {
            let name = Text::new(name?);
            row.then(move |output| {
                if output.subject() != Subject::Unnamed || Vendor::of_driver(&name).is_some() {
                    output.remember(DriverRow(output.rows));
                    output.record(output.subject(), [Item::Driver(name)]);
                }
            })
        }
        Rule::kernel => {
            let mut numbers = pair.children(Rule::number).map(|number| number.as_str().parse::<u16>().ok());
            let version = numbers.next()?.zip(numbers.next()?)?;
            // Intel's own driver has lower numbers, and an Enterprise Linux kernel's say nothing of its drivers.
            let mainline = (version.0 >= 4 && !name?.contains(".el")).then_some(Item::KernelDriver(version))?;
            row.then(move |output| {
                let follows_driver = output.recall().is_some_and(|DriverRow(row)| row + 1 == output.rows);
                output.record(output.subject(), follows_driver.then_some(mainline));
            })
        }
        Rule::agent => row.items([Item::FirmwareDcbx(on), Item::Vendor(Vendor::Intel)]),
        Rule::bus => row.items([Item::SameAs(Subject::pci(pair.text(Rule::pci)?)?)]),
        _ => {
            let counter = match pair.child(Rule::discards) {
                Some(discards) => Counter::Discards(Priority::new(discards.number(Rule::number)?)?),
                None => Counter::PauseStorms,
            };
            let name = pair.text(Rule::discards).or(pair.text(Rule::storms))?.into();
            row.items([Item::Counter { name, counter, count: pair.number(Rule::count)? }])
        }
    })
}

fn handling(arguments: &[&str]) -> Handling {
    const READING: [&str; 20] = [
        "-a",
        "-c",
        "-d",
        "-g",
        "-h",
        "-i",
        "-k",
        "-l",
        "-m",
        "-n",
        "-p",
        "-u",
        "-x",
        "-P",
        "-S",
        "-T",
        "--statistics",
        "--driver",
        "--module-info",
        "--version",
    ];
    const TUNING: [&str; 12] =
        ["-s", "-C", "-G", "-K", "-L", "-N", "-U", "-X", "-r", "--change", "--offload", "--coalesce"];
    let is_pause = |pair: &[&str]| matches!(pair, ["rx" | "tx", "on" | "off"] | ["autoneg", "off"]);
    match arguments {
        [only] if is_placeholder(only) => Handling::Unknown,
        [] | [_] => Handling::Harmless,
        [option, ..] if READING.contains(option) || option.starts_with("--show-") => Handling::Harmless,
        ["-A" | "--pause", _, settings @ ..] if settings.chunks(2).all(is_pause) => Handling::Harmless,
        ["--set-priv-flags", _, FIRMWARE_AGENT, "on" | "off"] => Handling::Harmless,
        [option, ..] if TUNING.contains(option) || option.starts_with("--set-") => Handling::OutOfScope,
        _ => Handling::Unknown,
    }
}

fn parse_command(call: &mut Call<'_>, arguments: &[&str]) {
    call.account(handling(arguments));
    let Some(name) = arguments.iter().find(|word| !word.starts_with('-')) else { return };
    let subject = Subject::netdev(name);
    call.meaning.subject = Some(subject);
    if let Some(state @ ("on" | "off")) = after(arguments, FIRMWARE_AGENT) {
        let shown = format!("ethtool --set-priv-flags {} {FIRMWARE_AGENT} {state}", quotable(name));
        call.set(subject, [Item::FirmwareDcbx(state == "on"), Item::Vendor(Vendor::Intel)], &shown);
    }
    if arguments.iter().any(|word| matches!(*word, "-A" | "--pause")) {
        let states = ["rx", "tx"]
            .into_iter()
            .filter_map(|side| Some((side, after(arguments, side).filter(|state| matches!(*state, "on" | "off"))?)));
        let shown = states
            .clone()
            .fold(format!("ethtool -A {}", quotable(name)), |shown, (side, state)| format!("{shown} {side} {state}"));
        call.set(subject, states.map(|(side, state)| Item::Pause { receive: side == "rx", on: state == "on" }), &shown);
    }
}
