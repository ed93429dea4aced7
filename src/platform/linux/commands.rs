//! What a command sets, and what its output will be about.

use std::cell::RefCell;
use std::sync::Arc;

use super::jobs::{self, Job};
use super::observation::{FirmwareRow, Item, Subject};
use super::shell::{self, Command, Options};
use super::sysfs::Attribute;
use super::{mlnx_qos, mlxconfig, tools};
use crate::input::Memo;
use crate::model::*;

const PROGRAMS: [&str; 17] = [
    "mlnx_qos",
    "cma_roce_tos",
    "cma_roce_mode",
    "mlxconfig",
    "mstconfig",
    "ethtool",
    "ip",
    "ifconfig",
    "echo",
    "cat",
    "devlink",
    "ibv_devinfo",
    "show_gids",
    "ibdev2netdev",
    "rdma",
    "systemctl",
    "lldpcli",
];
const WRAPPERS: [&str; 9] = ["sudo", "sh", "bash", "do", "then", "else", "for", "if", "env"];

#[derive(Clone, Debug, Default)]
pub struct Meaning {
    /// One of its programs is known.
    pub is_known: bool,
    /// The NIC that its output is about.
    pub subject: Option<Subject>,
    /// The files whose bare values it prints, in order.
    pub prints: Vec<(Subject, Attribute)>,
    /// Some of its output may have been filtered out.
    pub filtered: bool,
    /// Each with the command's text as far as it was understood.
    pub sets: Vec<(Subject, Item, Text)>,
    pub refused: Vec<(Text, Text)>,
    pub perftest: Option<Job>,
}

/// Whether a line with no prompt could be a command.
pub fn could_start_command(first_word: &str) -> bool {
    let program = shell::basename(first_word);
    PROGRAMS.contains(&program)
        || WRAPPERS.contains(&program)
        || first_word.starts_with("Exec")
        || jobs::is_perftest(program)
}

thread_local! {
    static MEMO: RefCell<Memo<Arc<Meaning>>> = RefCell::default();
}

pub fn meaning(line: &str) -> Arc<Meaning> {
    MEMO.with_borrow_mut(|memo| memo.get(line, |line| Arc::new(interpret(line))))
}

fn interpret(line: &str) -> Meaning {
    let in_unit = line
        .split_once('=')
        .filter(|(key, _)| key.starts_with("ExecStart"))
        .map(|(_, command)| command.trim_start_matches(['-', '+', '@']));
    let mut meaning = Meaning::default();
    for command in shell::split(in_unit.unwrap_or(line)) {
        meaning.is_known |= PROGRAMS.contains(&command.program());
        meaning.filtered |= command.piped;
        Interpreter { meaning: &mut meaning, command: &command }.run();
    }
    meaning
}

struct Interpreter<'a> {
    meaning: &'a mut Meaning,
    command: &'a Command,
}

/// The word after a keyword.
fn after<'a>(words: &[&'a str], keyword: &str) -> Option<&'a str> {
    words.iter().position(|word| *word == keyword).and_then(|position| words.get(position + 1)).copied()
}

fn abbreviates(word: &str, keyword: &str) -> bool {
    !word.is_empty() && keyword.starts_with(word)
}

impl Interpreter<'_> {
    fn set(&mut self, subject: Subject, items: impl IntoIterator<Item = Item>, shown: &str) {
        let shown = Text::new(shown);
        self.meaning.sets.extend(items.into_iter().map(|item| (subject, item, shown)));
    }

    fn run(&mut self) {
        let arguments = self.command.arguments();
        match self.command.program() {
            "mlnx_qos" => self.mlnx_qos(&arguments),
            "cma_roce_tos" => self.cma(&arguments, Attribute::CmaTos, 't'),
            "cma_roce_mode" => self.cma(&arguments, Attribute::CmaMode, 'm'),
            "mlxconfig" | "mstconfig" => self.mlxconfig(&arguments),
            "ethtool" => self.ethtool(&arguments),
            "ip" => self.ip(&arguments),
            "ifconfig" => self.link(arguments.first().copied().unwrap_or_default(), &arguments),
            "devlink" => self.devlink(&arguments),
            "echo" => self.echo(&arguments),
            "cat" => self.meaning.prints.extend(
                arguments.iter().map(|path| Attribute::at(path)).collect::<Option<Vec<_>>>().unwrap_or_default(),
            ),
            "ibv_devinfo" => self.meaning.subject = after(&arguments, "-d").map(|device| Subject::rdma(device, 1)),
            "systemctl"
                if arguments.contains(&"is-active") && arguments.iter().any(|unit| unit.starts_with("lldpad")) =>
            {
                self.meaning.prints.push((Subject::Host, Attribute::Lldpad));
            }
            _ => self.meaning.perftest = jobs::perftest(&self.command.words).or(self.meaning.perftest.take()),
        }
    }

    fn mlnx_qos(&mut self, arguments: &[&str]) {
        let options = Options::parse(arguments, mlnx_qos::OPTIONS);
        let Some(subject) = options.get("interface").map(Subject::netdev) else { return };
        self.meaning.subject = Some(subject);
        let is_plain = |value: &str| value.bytes().all(|byte| byte.is_ascii_digit() || b",x".contains(&byte));
        let spell = |(name, value): &(&str, &str)| match *name {
            "interface" => format!(" -i {value}"),
            "trust" | "tsa" | "dscp2prio" | "dcbx"
                if value.bytes().all(|byte| b"pcdsetlriv,0123456789nofwuh".contains(&byte)) =>
            {
                format!(" --{name} {value}")
            }
            _ if is_plain(value) => format!(" --{name} {value}"),
            _ => format!(" --{name} …"),
        };
        let shown = format!("mlnx_qos{}", options.values.iter().map(spell).collect::<String>());
        match mlnx_qos::effects(&options) {
            Ok(items) => self.set(subject, items, &shown),
            Err(reason) => self.meaning.refused.push((shown.into(), reason.into())),
        }
    }

    fn write(&mut self, subject: Subject, attribute: Attribute, value: &str, shown: impl Fn(&str) -> String) {
        match attribute.write(value) {
            Ok(items) => self.set(
                subject,
                items.clone(),
                &shown(if items.contains(&Item::MarkingUnknown) { "…" } else { value }),
            ),
            Err(reason) => self.meaning.refused.push((shown(value).into(), reason.into())),
        }
    }

    fn cma(&mut self, arguments: &[&str], attribute: Attribute, letter: char) {
        let options = Options::parse(arguments, &[("device", 'd', true), ("port", 'p', true), ("value", letter, true)]);
        if !options.positional.is_empty() {
            return;
        }
        let device = options.get("device").unwrap_or("mlx5_0");
        let subject = Subject::rdma(device, options.get("port").and_then(|port| port.parse().ok()).unwrap_or(1));
        self.meaning.prints.push((subject, attribute));
        if let Some(value) = options.get("value") {
            let program = self.command.program();
            self.write(subject, attribute, value, |value| format!("{program} -d {device} -{letter} {value}"));
        }
    }

    fn echo(&mut self, arguments: &[&str]) {
        let Some((target, (subject, attribute))) =
            self.command.target.as_ref().and_then(|target| Some((target, Attribute::at(target)?)))
        else {
            return;
        };
        let value =
            arguments.iter().filter(|word| !matches!(**word, "-n" | "-e")).copied().collect::<Vec<_>>().join(" ");
        let subject = if matches!(subject, Subject::Every(_)) { Subject::Every(usize::MAX) } else { subject };
        self.write(subject, attribute, &value, |value| format!("echo {value} > {target}"));
    }

    fn mlxconfig(&mut self, arguments: &[&str]) {
        let options = Options::parse(arguments, &[("dev", 'd', true), ("device", ' ', true)]);
        let Some(subject) = options.get("dev").or(options.get("device")).map(Subject::guess) else { return };
        self.meaning.subject = Some(subject);
        let assignments = options
            .positional
            .iter()
            .skip_while(|word| !matches!(**word, "s" | "set"))
            .filter_map(|word| word.split_once('='));
        for (name, value) in
            assignments.filter(|(name, _)| mlxconfig::is_parameter(name) && mlxconfig::is_relevant(name))
        {
            if let Some(next) = mlxconfig::typed_value(value) {
                let row = FirmwareRow { name: name.into(), current: None, next: Some(next) };
                self.set(subject, [Item::Firmware(row)], &format!("mlxconfig set {name}={next}"));
            }
        }
    }

    fn ethtool(&mut self, arguments: &[&str]) {
        let Some(name) = arguments.iter().find(|word| !word.starts_with('-')) else { return };
        let subject = Subject::netdev(name);
        self.meaning.subject = Some(subject);
        if arguments.iter().any(|word| matches!(*word, "-A" | "--pause")) {
            let states = ["rx", "tx"].into_iter().filter_map(|side| {
                Some((side, after(arguments, side).filter(|state| matches!(*state, "on" | "off"))?))
            });
            let shown = states
                .clone()
                .fold(format!("ethtool -A {name}"), |shown, (side, state)| format!("{shown} {side} {state}"));
            self.set(
                subject,
                states.map(|(side, state)| Item::Pause { receive: side == "rx", on: state == "on" }),
                &shown,
            );
        }
    }

    fn devlink(&mut self, arguments: &[&str]) {
        let subject = arguments.iter().find_map(|word| Subject::pci(word));
        self.meaning.subject = subject;
        if let (Some(subject), Some("enable_roce"), Some(value @ ("true" | "false"))) =
            (subject, after(arguments, "name"), after(arguments, "value"))
        {
            let item = Item::RoceEnabled { on: value == "true", at_next_reload: false };
            self.set(subject, [item], &format!("devlink dev param set … name enable_roce value {value}"));
        }
    }

    fn ip(&mut self, arguments: &[&str]) {
        let words: Vec<&str> = arguments.iter().copied().skip_while(|word| word.starts_with('-')).collect();
        let [object, verb, rest @ ..] = &words[..] else { return };
        let device = after(rest, "dev").or(after(rest, "name"));
        if abbreviates(object, "address") && matches!(*verb, "a" | "add" | "replace") {
            if let (Some(device), Some(address)) = (device, rest.iter().find_map(|word| Address::parse(word))) {
                self.set(
                    Subject::netdev(device),
                    [Item::Address(address)],
                    &format!("ip addr add {address} dev {device}"),
                );
            }
        } else if abbreviates(object, "link") && matches!(*verb, "set" | "add") && !rest.contains(&"vf") {
            let positional = if rest.first() == Some(&"link") { rest.get(2) } else { rest.first() };
            self.link(device.or(positional.copied()).unwrap_or_default(), rest);
        }
    }

    /// The settings that `ip link` and `ifconfig` share.
    fn link(&mut self, name: &str, words: &[&str]) {
        let subject = Subject::netdev(name);
        let name = if subject == Subject::Unnamed { "…" } else { name };
        if let Some(mtu) = after(words, "mtu") {
            let mtu = mtu.parse().ok().map(Mtu);
            self.set(
                subject,
                [Item::Mtu(mtu)],
                &format!("ip link set dev {name} mtu {}", mtu.map_or("…".to_owned(), |mtu| mtu.to_string())),
            );
        }
        if subject == Subject::Unnamed {
            return;
        }
        if let (Some(parent), Some(vlan)) =
            (after(words, "link"), after(words, "id").and_then(|id| VlanId::new(id.parse().ok()?)))
        {
            let items = [Item::Parent(parent.into()), Item::Vlan(vlan), Item::EgressMap([0; 8])];
            self.set(subject, items, &format!("ip link add {name} type vlan id {vlan}"));
        }
        if let Some(position) = words.iter().position(|word| word.starts_with("egress")) {
            let map = tools::egress_map(words[position + 1..].iter().map_while(|word| word.split_once(':')));
            let pairs: String =
                (0..).zip(map).filter(|(_, to)| *to != 0).map(|(from, to): (u8, u8)| format!(" {from}:{to}")).collect();
            self.set(subject, [Item::EgressMap(map)], &format!("ip link set {name} type vlan egress-qos-map{pairs}"));
        }
        if let Some(master) = after(words, "master").filter(|master| master.contains("bond")) {
            self.set(subject, [Item::Master(master.into())], &format!("ip link set dev {name} master {master}"));
        }
        if after(words, "type").is_some_and(|kind| kind != "vlan") {
            self.set(subject, [Item::Virtual], &format!("ip link add {name}"));
        }
    }
}
