//! What the setup cmdlets do.

use super::command::{Argument, Command};
use super::intent::{self, Intent};
use super::item::*;
use super::target::{self, Feed};
use crate::model::*;

/// The parameters that a report may show. Others can hold credentials or a user's words.
pub const SHOWN: [&str; 29] = [
    "storage",
    "adaptername",
    "enablemulti",
    "name",
    "netdirect",
    "ndport",
    "pri",
    "prec",
    "dot1p",
    "default",
    "smb",
    "cluster",
    "template",
    "band",
    "bw",
    "algorithm",
    "tsa",
    "willing",
    "interfacealias",
    "registry",
    "display",
    "nlmtu",
    "vlanid",
    "enabled",
    "networkdirect",
    "defaultiso",
    "qosconfig",
    "setuproceqosconfig",
    "configure",
];
const LONGEST_SHOWN: usize = 200;

/// One command, and the `Get-` command whose objects are piped into it.
pub struct Call<'c> {
    pub command: &'c Command,
    pub feed: Option<Feed<'c>>,
    /// The intent that it names, if the file has added that.
    pub intent: Option<&'c Intent>,
    pub at: Origin,
}

/// The command with those of its arguments that are understood.
pub fn understood(command: &Command) -> Text {
    let mut shown = command.name.clone();
    for (place, argument) in command.arguments.iter().enumerate() {
        let name = argument.name.to_ascii_lowercase();
        if shown.len() > LONGEST_SHOWN
            || !(name.is_empty() && place == 0 || SHOWN.iter().any(|start| name.starts_with(start)))
        {
            continue;
        }
        shown.extend((!name.is_empty()).then(|| format!(" -{}", argument.name)));
        for (place, value) in argument.values.iter().enumerate() {
            shown.push(if place == 0 { ' ' } else { ',' });
            shown.push_str(&match value.as_deref() {
                None => "...".to_owned(),
                Some(flag @ ("true" | "false")) => format!("${flag}"),
                Some(value) if value.contains([' ', '(']) => format!("'{value}'"),
                Some(value) => value.to_owned(),
            });
        }
    }
    shown.into()
}

fn each(subjects: Vec<Subject>, setting: Detail) -> Vec<Item> {
    subjects.into_iter().map(|subject| Item::Adapter(subject, setting.clone())).collect()
}

/// `Err` is the reason why Windows would refuse a value.
type Checked<T> = Result<T, Text>;

/// `None` where a variable decides.
fn priorities(argument: Option<&Argument>) -> Checked<Option<PrioritySet>> {
    let numbers = argument.and_then(|argument| {
        argument.values.iter().map(|value| value.as_deref()?.parse::<u64>().ok()).collect::<Option<Vec<_>>>()
    });
    let priority = |number: u64| Priority::new(number).ok_or_else(|| text!("a priority is 0 to 7, not {number}"));
    numbers.filter(|numbers| !numbers.is_empty()).map(|numbers| numbers.into_iter().map(priority).collect()).transpose()
}

impl Call<'_> {
    /// Nothing for a command that does not concern RoCE.
    pub fn items(&self) -> Vec<Item> {
        if self.command.is_dry_run() != Some(false) {
            return Vec::new();
        }
        match self.qos() {
            Ok(items) => items.or_else(|| self.adapter()).unwrap_or_default(),
            Err(reason) => vec![Item::Invalid(reason)],
        }
    }

    fn targets(&self) -> Vec<Subject> {
        target::adapters(self.command, self.feed)
    }

    fn objects(&self) -> impl Iterator<Item = Subject> {
        target::objects(self.command, self.feed).into_iter()
    }

    fn dcb(&self, dcb: Dcb) -> Vec<Item> {
        let adapters = target::interfaces(self.command).or_else(|| target::interfaces(self.feed?.source));
        adapters.map_or(vec![Item::Dcb(dcb)], |adapters| each(adapters, Detail::Dcb(dcb)))
    }

    /// The priorities whose flow control it sets. `None` where that is not shown.
    fn chosen_priorities(&self) -> Checked<Option<PrioritySet>> {
        let listed = |command: &Command| command.parameter("priority", 3, &["p"]).or(command.positional(0)).cloned();
        let chosen = match (listed(self.command), self.feed) {
            (None, Some(Feed { source, filter: Restriction::None })) => listed(source),
            (None, _) if self.command.has_input() => return Ok(None),
            (own, _) => own,
        };
        chosen.map_or(Ok(Some(PrioritySet::ALL)), |chosen| priorities(Some(&chosen)))
    }

    fn qos(&self) -> Checked<Option<Vec<Item>>> {
        let command = self.command;
        let own_name = command.parameter("name", 2, &["n"]).or(command.positional(0)).and_then(Argument::text);
        let name = own_name.map_or_else(|| text!("line {}", { self.at.line }), Text::new);
        let listed = command.parameter("priority", 3, &["p"]);
        let action = command.parameter("priorityvalue8021action", 3, &["dot1p"]);
        let precedence = command.parameter("precedence", 3, &[]).map(Argument::number);
        let precedence = precedence.or(command.is_splatted().then_some(None));
        let lowercase = command.name.to_ascii_lowercase();
        Ok(Some(match lowercase.as_str() {
            "new-netqospolicy" => {
                let takes = if action.is_some() || command.is_splatted() { self.traffic() } else { Traffic::Other };
                let priority = priorities(action)?.and_then(PrioritySet::first);
                let precedence = precedence.unwrap_or(Some(USUAL_PRECEDENCE));
                vec![Item::Policy(Policy { name, takes, priority, precedence, at: self.at })]
            }
            "set-netqospolicy" => {
                let takes = Some(self.traffic()).filter(|takes| *takes != Traffic::Other);
                let priority = priorities(action)?.and_then(PrioritySet::first);
                let priority = (action.is_some() || command.is_splatted()).then_some(priority);
                let changed = self.objects().filter(|_| takes.is_some() || priority.is_some() || precedence.is_some());
                changed
                    .map(|subject| Item::ChangePolicy(subject, PolicyChange { takes, priority, precedence }))
                    .collect()
            }
            "remove-netqospolicy" => self.objects().map(Item::RemovePolicy).collect(),
            "enable-netqosflowcontrol" | "disable-netqosflowcontrol" | "set-netqosflowcontrol" => {
                let is_on = if lowercase.starts_with("set") {
                    command.parameter("enabled", 2, &[]).and_then(Argument::flag)
                } else {
                    Some(lowercase.starts_with("enable"))
                };
                self.dcb(match self.chosen_priorities()? {
                    Some(priorities) => Dcb::Pfc(priorities, is_on),
                    None => Dcb::Pfc(PrioritySet::ALL, None),
                })
            }
            "set-netqosdcbxsetting" => {
                let willing = command.parameter("willing", 1, &[]).or(command.positional(0));
                self.dcb(Dcb::Willing(willing.and_then(Argument::flag)))
            }
            "new-netqostrafficclass" | "set-netqostrafficclass" => {
                let share = command.parameter("bandwidthpercentage", 1, &["bw"]).and_then(Argument::number::<u64>);
                if let Some(share) = share.filter(|share| *share > 100) {
                    return Err(text!("a share is at most 100%, not {share}%"));
                }
                let algorithm = command.parameter("algorithm", 2, &["tsa"]).map_or(Some("ets"), Argument::text);
                let scheduler = algorithm.and_then(|algorithm| parse_scheduler(algorithm, share));
                let priorities = priorities(listed)?;
                if lowercase.starts_with("new") {
                    let (priorities, is_conditional) = (priorities.unwrap_or_default(), command.is_conditional());
                    self.dcb(Dcb::Class(TrafficClass { name, priorities, scheduler, is_conditional, at: self.at }))
                } else {
                    let is_literal = |argument: &Argument| argument.values.iter().all(Option::is_some);
                    let is_plain = command.arguments.iter().all(is_literal);
                    let change = |subject: Subject| match subject.only().filter(|_| is_plain) {
                        Some(name) => Dcb::ChangeClass(name, priorities, scheduler),
                        None => Dcb::UnknownClasses,
                    };
                    self.objects().flat_map(|subject| self.dcb(change(subject))).collect()
                }
            }
            "remove-netqostrafficclass" => {
                let removal = |subject: Subject| match subject.only() {
                    None if !subject.is_all() => Dcb::UnknownClasses,
                    name => Dcb::RemoveClass(name),
                };
                self.objects().flat_map(|subject| self.dcb(removal(subject))).collect()
            }
            "switch-netqosflowcontrol" | "switch-netqosdcbxsetting" | "switch-netqostrafficclass" => {
                each(self.targets(), Detail::Unknown(Aspect::PolicySet))
            }
            _ => return Ok(None),
        }))
    }

    fn traffic(&self) -> Traffic {
        let command = self.command;
        let template = command.parameter("templatematchcondition", 4, &[]).map(Argument::text);
        let is_for =
            |name: &str| command.has(name) || template.flatten().is_some_and(|own| own.eq_ignore_ascii_case(name));
        let ports = ["ipportmatchcondition", "ipdstportmatchcondition", "ipdstportstartmatchcondition"];
        let port = ports.into_iter().find_map(|name| command.parameter(name, 6, &["dp"])?.number::<u64>());
        match command.parameter("netdirectportmatchcondition", 4, &["ndport", "networkdirectport"]) {
            Some(port) => port.number().map_or(Traffic::Unknown, Traffic::NetDirect),
            None if is_for("smb") || port == Some(SMB_PORT.into()) => Traffic::Smb,
            None if is_for("default") => Traffic::Default,
            None if is_for("cluster") => Traffic::Cluster,
            None if template == Some(None) || command.is_splatted() => Traffic::Unknown,
            None => Traffic::Other,
        }
    }

    /// The advanced properties that it may act on, and the driver's keyword. `None` for a property of no interest.
    fn properties(&self) -> Option<(Vec<Property>, Option<Text>)> {
        let given = |name: &str| {
            let own = self.command.parameter(name, 9, &[]);
            own.or_else(|| self.feed?.source.parameter(name, 9, &[])).map(Argument::text)
        };
        // A keyword may start with a star of its own.
        let is_plain = |text: &&str| !text.trim_start_matches('*').contains('*') && *text != "*";
        Some(match (given("registrykeyword").flatten().filter(is_plain), given("displayname").flatten()) {
            (Some(keyword), _) => (vec![Property::by_keyword(keyword)?], Some(keyword.into())),
            (_, Some(name)) if !name.contains('*') => (vec![Property::by_display_name(name)?], None),
            _ => (Property::all(), None),
        })
    }

    fn set_properties(&self, is_reset: bool) -> Option<Vec<Item>> {
        let (properties, keyword) = self.properties()?;
        let value = |name: &str| self.command.parameter(name, 9, &[]);
        let detail = |property: Property| {
            let displayed = || property.value_of(value("displayvalue")?.text()?);
            let number = value("registryvalue").and_then(Argument::number).or_else(displayed);
            match number.filter(|_| !is_reset && properties.len() == 1) {
                None => Detail::Unknown(Aspect::Property(property)),
                number => Detail::Property(property, number, keyword),
            }
        };
        Some(properties.iter().flat_map(|property| each(self.targets(), detail(*property))).collect())
    }

    fn adapter(&self) -> Option<Vec<Item>> {
        let command = self.command;
        let value = |name: &str| command.parameter(name, name.len().min(9), &[]);
        let lowercase = command.name.to_ascii_lowercase();
        let (verb, noun) = lowercase.split_once('-')?;
        let is_on = match verb {
            "enable" => Some(true),
            "disable" => Some(false),
            _ => value("enabled").and_then(Argument::flag),
        };
        let on_vnics = |detail: Option<Detail>, aspect: Aspect| {
            each(target::vnics(command, self.feed), detail.unwrap_or(Detail::Unknown(aspect)))
        };
        let turn = |detail: fn(bool) -> Detail, property: Property| {
            let is_changed = verb != "set" || value("enabled").is_some() || command.is_splatted();
            is_changed.then(|| each(self.targets(), is_on.map_or(Detail::Unknown(Aspect::Property(property)), detail)))
        };
        Some(match (verb, noun) {
            ("enable" | "disable" | "set", "netadapterqos") => turn(Detail::Qos, Property::Qos)?,
            ("enable" | "disable" | "set", "netadapterrdma") => turn(Detail::Rdma, Property::NetworkDirect)?,
            ("set" | "new", "netadapteradvancedproperty") => self.set_properties(false)?,
            ("reset" | "remove", "netadapteradvancedproperty") => self.set_properties(true)?,
            // A driver's registry key does not tell its adapter.
            ("set" | "new", "itemproperty") => {
                let property = Property::by_keyword(value("name").or(command.positional(1))?.text()?)?;
                let number = value("value").and_then(Argument::number);
                vec![Item::Adapter(Subject::unknown(), Detail::Property(property, number, None))]
            }
            ("set", "netadapter") => {
                each(self.targets(), Detail::Property(Property::VlanId, value("vlanid")?.number(), None))
            }
            ("set", "netipinterface") => {
                let bytes = command.parameter("nlmtubytes", 5, &[])?.number();
                let mtu = bytes.map(|bytes| Detail::Mtu { mtu: Mtu(bytes), is_ipv4: true });
                each(self.targets(), mtu.unwrap_or(Detail::Unknown(Aspect::Mtu)))
            }
            ("new", "netipaddress") => {
                let ip = value("ipaddress").or(command.positional(0))?.text()?;
                let address = Address::parse(&format!("{ip}/{}", value("prefixlength")?.number::<u64>()?))?;
                each(target::interfaces(command)?, Detail::Address(address))
            }
            ("set", "vmnetworkadaptervlan") => {
                let vlan = value("untagged").map_or(value("vlanid").and_then(Argument::number), |_| Some(0));
                on_vnics(vlan.map(|vlan| Detail::AccessVlan(VlanId::new(vlan))), Aspect::AccessVlan)
            }
            ("set", "vmnetworkadapterisolation") => {
                let vlan = value("defaultisolationid").and_then(Argument::number);
                on_vnics(vlan.map(|vlan| Detail::IsolationVlan(VlanId::new(vlan))), Aspect::IsolationVlan)
            }
            ("set" | "remove", "vmnetworkadapterteammapping") => {
                let pin = value("physicalnetadaptername").and_then(Argument::text);
                on_vnics(pin.map(|name| Detail::PinnedTo(name.into())), Aspect::Pin)
            }
            ("add", "netintent") => intent::add(command, self.at)?,
            ("set", "netintent") | ("update", "netintentadapter") => intent::change(command, self.intent),
            ("set", "netoffloadglobalsetting") => {
                vec![Item::NetworkDirect(command.parameter("networkdirect", 13, &[])?.flag())]
            }
            ("set", "smbclientconfiguration" | "smbserverconfiguration") => {
                vec![Item::Multichannel(SmbSide::of(noun), value("enablemultichannel")?.flag())]
            }
            _ => return None,
        })
    }
}
