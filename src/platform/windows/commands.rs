//! What the setup cmdlets do.

use super::item::*;
use super::script::{Argument, Command};
use crate::model::*;

/// The parameters that a report may show. Others can hold credentials or a user's words.
const SHOWN: [&str; 25] = [
    "storage",
    "adaptername",
    "enablemulti",
    "name",
    "netdirect",
    "ndport",
    "pri",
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
];
const LONGEST_SHOWN: usize = 200;

/// One command, and the `Get-` command whose objects are piped into it.
pub struct Call<'c> {
    pub command: &'c Command,
    pub source: Option<&'c Command>,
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

fn name_of(command: &Command) -> Option<&Argument> {
    command.parameter("name", 2, &["n", "ifalias", "interfacealias"]).or(command.positional(0))
}

fn subjects(names: &Argument, subject: fn(&str) -> Subject) -> Vec<Subject> {
    names.values.iter().map(|name| name.as_deref().map_or(Subject::default(), subject)).collect()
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
        // A branch that takes settings away is usually a script's clean-up or its undo option.
        let verb = self.command.name.split('-').next().unwrap_or_default().to_ascii_lowercase();
        let may_undo = self.command.is_conditional && matches!(verb.as_str(), "remove" | "disable");
        if may_undo || self.command.parameter("whatif", 6, &[]).is_some() {
            return Vec::new();
        }
        self.qos()
            .unwrap_or_else(|reason| Some(vec![Item::Invalid(reason)]))
            .or_else(|| self.adapter())
            .unwrap_or_default()
    }

    /// The objects that it acts on, by name. All of them, where an unfiltered list is piped in.
    fn targets(&self) -> Vec<Subject> {
        match (name_of(self.command), self.source) {
            (Some(names), _) => subjects(names, Subject::named),
            (None, Some(source)) if source.arguments.is_empty() => vec![Subject::named("*")],
            (None, Some(source)) => {
                name_of(source).map_or(vec![Subject::default()], |names| subjects(names, Subject::named))
            }
            (None, None) if self.command.is_piped => vec![Subject::default()],
            (None, None)
                if self
                    .command
                    .arguments
                    .iter()
                    .any(|argument| argument.name.to_ascii_lowercase().starts_with("in")) =>
            {
                vec![Subject::default()]
            }
            (None, None) => vec![Subject::named("*")],
        }
    }

    /// The adapters that `-InterfaceAlias` or `-InterfaceIndex` name.
    fn interfaces(&self) -> Option<Vec<Subject>> {
        let by_name =
            self.command.parameter("interfacealias", 10, &["ifalias"]).map(|names| subjects(names, Subject::named));
        by_name.or_else(|| {
            let index = self.command.parameter("interfaceindex", 10, &["ifindex"])?.number();
            Some(vec![Subject { index: index.and_then(|index| index.try_into().ok()), ..Subject::default() }])
        })
    }

    fn dcb(&self, dcb: Dcb) -> Vec<Item> {
        self.interfaces().map_or(vec![Item::Dcb(dcb)], |adapters| each(adapters, Detail::Dcb(dcb)))
    }

    /// The policies or classes to remove. `None` stands for all.
    fn removed(&self) -> Vec<Option<Text>> {
        let names = self.targets().into_iter().filter_map(|subject| subject.name);
        names.map(|name| Some(name).filter(|name| name.as_str() != "*")).collect()
    }

    fn qos(&self) -> Checked<Option<Vec<Item>>> {
        let command = self.command;
        let own_name = command.parameter("name", 2, &["n"]).or(command.positional(0)).and_then(Argument::text);
        let name = own_name.map_or_else(|| text!("line {}", self.at.line), Text::new);
        let listed = command.parameter("priority", 3, &["p"]);
        let action = command.parameter("priorityvalue8021action", 3, &["dot1p"]);
        let lowercase = command.name.to_ascii_lowercase();
        Ok(Some(match lowercase.as_str() {
            "new-netqospolicy" => {
                let takes = if action.is_some() || command.is_splatted() { self.traffic() } else { Traffic::Other };
                let priority = priorities(action)?.and_then(PrioritySet::first);
                vec![Item::Policy(Policy { name, takes, priority, at: self.at })]
            }
            "set-netqospolicy" if action.is_some() => {
                vec![Item::ChangePolicy(name, priorities(action)?.and_then(PrioritySet::first))]
            }
            "remove-netqospolicy" => self.removed().into_iter().map(Item::RemovePolicy).collect(),
            "enable-netqosflowcontrol" | "disable-netqosflowcontrol" | "set-netqosflowcontrol" => {
                let is_on = match lowercase.starts_with("set") {
                    true => command.parameter("enabled", 2, &[]).and_then(Argument::flag),
                    false => Some(lowercase.starts_with("enable")),
                };
                let listed =
                    listed.or(command.positional(0)).or(self.source.and_then(|source| source.arguments.first()));
                let is_all = listed.is_none() && (self.source.is_some() || !command.is_piped);
                self.dcb(match priorities(listed)?.or(is_all.then_some(PrioritySet::ALL)) {
                    Some(priorities) => Dcb::Pfc(priorities, is_on),
                    None => Dcb::Pfc(PrioritySet::ALL, None),
                })
            }
            "set-netqosdcbxsetting" => {
                let willing = command.parameter("willing", 1, &[]).or(command.positional(0));
                self.dcb(Dcb::Willing(willing.and_then(Argument::flag)))
            }
            "new-netqostrafficclass" | "set-netqostrafficclass" => {
                let share = command.parameter("bandwidthpercentage", 1, &["bw"]).and_then(Argument::number);
                if let Some(share) = share.filter(|share| *share > 100) {
                    return Err(text!("a share is at most 100%, not {share}%"));
                }
                let algorithm = command.parameter("algorithm", 2, &["tsa"]).map_or(Some("ets"), Argument::text);
                let scheduler = algorithm.and_then(|algorithm| parse_scheduler(algorithm, share));
                self.dcb(match (lowercase.starts_with("new"), priorities(listed)?) {
                    (true, priorities) => {
                        let (priorities, is_conditional) = (priorities.unwrap_or_default(), command.is_conditional);
                        Dcb::Class(TrafficClass { name, priorities, scheduler, is_conditional, at: self.at })
                    }
                    (false, priorities) => Dcb::ChangeClass(name, priorities, scheduler),
                })
            }
            "remove-netqostrafficclass" => {
                self.removed().into_iter().flat_map(|name| self.dcb(Dcb::RemoveClass(name))).collect()
            }
            _ => return Ok(None),
        }))
    }

    fn traffic(&self) -> Traffic {
        let command = self.command;
        let has = |name: &str| command.parameter(name, name.len(), &[]).is_some();
        let template = command
            .parameter("templatematchcondition", 4, &[])
            .map(|template| template.text().map(str::to_ascii_lowercase));
        let ports = ["ipportmatchcondition", "ipdstportmatchcondition", "ipdstportstartmatchcondition"];
        let port = ports.into_iter().find_map(|name| command.parameter(name, 6, &["dp"])?.number());
        match command.parameter("netdirectportmatchcondition", 4, &["ndport", "networkdirectport"]) {
            Some(port) => {
                port.number().and_then(|port| port.try_into().ok()).map_or(Traffic::Unknown, Traffic::NetDirect)
            }
            None if has("smb") || template == Some(Some("smb".into())) || port == Some(SMB_PORT.into()) => Traffic::Smb,
            None if has("default") || template == Some(Some("default".into())) => Traffic::Default,
            None if has("cluster") || template == Some(Some("cluster".into())) => Traffic::Cluster,
            None if template == Some(None) || command.is_splatted() => Traffic::Unknown,
            None => Traffic::Other,
        }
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
        let vnics = || {
            let names = value("vmnetworkadaptername").filter(|_| value("managementos").is_some())?;
            Some(subjects(names, Subject::vnic))
        };
        Some(match (verb, noun) {
            ("enable" | "disable" | "set", "netadapterqos") => each(self.targets(), Detail::Qos(is_on?)),
            ("enable" | "disable" | "set", "netadapterrdma") => each(self.targets(), Detail::Rdma(is_on?)),
            ("set" | "new", "netadapteradvancedproperty") => {
                let keyword = value("registrykeyword").and_then(Argument::text);
                let property = keyword
                    .map_or_else(|| Property::by_display_name(value("displayname")?.text()?), Property::by_keyword)?;
                let displayed = || property.value_of(value("displayvalue")?.text()?);
                let number = value("registryvalue").and_then(Argument::number).or_else(displayed);
                each(self.targets(), Detail::Property(property, number, keyword.map(Text::new)))
            }
            ("set", "netadapter") => {
                each(self.targets(), Detail::Property(Property::VlanId, value("vlanid")?.number(), None))
            }
            ("set", "netipinterface") => {
                let mtu = Mtu(command.parameter("nlmtubytes", 5, &[])?.number()?.try_into().ok()?);
                each(self.interfaces().unwrap_or_else(|| self.targets()), Detail::Mtu { mtu, is_ipv4: true })
            }
            ("new", "netipaddress") => {
                let ip = value("ipaddress").or(command.positional(0))?.text()?;
                let address = Address::parse(&format!("{ip}/{}", value("prefixlength")?.number()?))?;
                each(self.interfaces()?, Detail::Address(address))
            }
            ("set", "vmnetworkadaptervlan") => {
                let vlan = if value("untagged").is_some() { 0 } else { value("vlanid")?.number()? };
                each(vnics()?, Detail::AccessVlan(VlanId::new(vlan)))
            }
            ("set", "vmnetworkadapterisolation") => {
                each(vnics()?, Detail::IsolationVlan(VlanId::new(value("defaultisolationid")?.number()?)))
            }
            ("set", "vmnetworkadapterteammapping") => {
                each(vnics()?, Detail::PinnedTo(value("physicalnetadaptername")?.text()?.into()))
            }
            ("add", "netintent") => super::intent::items(command, self.at)?,
            ("set", "netoffloadglobalsetting") => {
                vec![Item::NetworkDirect(command.parameter("networkdirect", 13, &[])?.flag()?)]
            }
            ("set", "smbclientconfiguration" | "smbserverconfiguration") => {
                vec![Item::Multichannel(value("enablemultichannel")?.flag()?)]
            }
            _ => return None,
        })
    }
}
