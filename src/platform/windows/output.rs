//! Tells from its fields which cmdlet printed an object, and takes the facts from it.

use super::card;
use super::item::*;
use super::object::{Object, is_cut};
use crate::model::*;

const NAME: &[&str] = &["name", "interfacealias", "ifalias"];
const INDEX: &[&str] = &["ifindex", "interfaceindex"];
const DESCRIPTION: &[&str] = &["interfacedescription"];
const BUILD: &[&str] = &["currentbuild", "currentbuildnumber"];
const MTU: &[&str] = &["nlmtu(bytes)", "nlmtu"];
const POLICY_PRIORITY: &[&str] = &["priorityvalue", "priorityvalue8021action"];
const NET_DIRECT_PORT: &[&str] = &["netdirectport", "netdirectportmatchcondition"];
const TEMPLATE: &[&str] = &["template", "templatematchcondition"];
/// The keys whose value has several words. Of any other, only the first word is understood and shown.
const PHRASES: [&str; 6] =
    ["name", "displayvalue", "linkspeed", "status", "operationalflowcontrol", "remoteflowcontrol"];
const SHARE: &[&str] = &["bandwidth(%)", "bandwidth", "bandwidthpercentage"];

/// `None` if no known cmdlet printed it. `typed` is the cmdlet at the prompt, in lower case, which decides where
/// fields alone do not.
pub fn read(path: Text, object: &Object<'_>, typed: &str) -> Option<Vec<(Item, Origin)>> {
    let mut reader = Reader { path, object, items: Vec::new(), is_known: true };
    reader.read(typed);
    reader.is_known.then_some(reader.items)
}

/// One object, and the facts found in it so far.
pub struct Reader<'o, 'a> {
    pub path: Text,
    pub object: &'o Object<'a>,
    pub items: Vec<(Item, Origin)>,
    is_known: bool,
}

impl Reader<'_, '_> {
    /// Cites a list's line for the last of these keys, or those cells of a table's row.
    pub fn cite(&self, keys: &[&[&str]]) -> Origin {
        let fields: Vec<_> = keys.iter().filter_map(|keys| self.object.field(keys)).collect();
        let Some(last) = fields.last() else { return Origin::new(self.path, self.object.lines.1, Text::default()) };
        let cells = || self.object.fields.iter().filter(|cell| fields.iter().any(|field| field.key == cell.key));
        let text = match last.label {
            "" => cells().map(|cell| &*cell.value).collect::<Vec<_>>().join("  "),
            label if !last.more.is_empty() => label.to_owned(),
            label if PHRASES.contains(&&*last.key) => [label, &last.value].join(" "),
            label => [label, last.value.split_whitespace().next().unwrap_or_default()].join(" "),
        };
        Origin::new(self.path, last.line, text.trim_end().into())
    }

    pub fn subject(&self, name: &[&str], index: &[&str]) -> Subject {
        let index = self.object.number(index).and_then(|index| index.try_into().ok());
        Subject { name: self.object.value(name).filter(|name| !name.is_empty()), index, ..Subject::default() }
    }

    fn add(&mut self, item: Item, keys: &[&[&str]]) {
        self.items.push((item, self.cite(keys)));
    }

    pub fn set(&mut self, subject: Subject, detail: Option<Detail>, keys: &[&[&str]]) {
        if let Some(detail) = detail {
            self.add(Item::Adapter(subject, detail), keys);
        }
    }

    /// A row of QoS output that cannot be read leaves a step of the check in doubt.
    fn report_if_garbled(&mut self) {
        let at = Origin::new(self.path, self.object.lines.1, "...".into());
        self.items.extend(self.object.is_garbled.then_some((Item::Unread, at)));
    }

    fn read(&mut self, typed: &str) -> Option<()> {
        let (object, own) = (self.object, self.subject(NAME, INDEX));
        let has = |key: &str| object.has(&[key]);
        let has_only = |keys: &[&str]| {
            object.fields.iter().all(|field| &*field.key == "pscomputername" || keys.contains(&&*field.key))
        };
        let is_adapter = has("name") && has("interfacedescription");
        // Other cmdlets print these three columns too, so they count only where no prompt says which it was.
        let is_rdma = || {
            typed.is_empty() && is_adapter && has_only(&["name", "interfacedescription", "enabled"])
                || typed == "get-netadapterrdma"
                || has("maxqueuepaircount")
                || is_adapter && has("pfc")
        };
        let is_dcb = || {
            typed.starts_with("get-netqos")
                || object.fields.iter().any(|field| field.key.starts_with("policyset"))
                || has_only(&["priority", "enabled", "willing"])
        };
        if card::is_shown(object) || typed == "get-netadapterqos" && has("enabled") {
            card::read(self, own);
        } else if has("registrykeyword") || has("displayname") && has("displayvalue") {
            self.property(own)?;
        } else if has("name") && (object.has(POLICY_PRIORITY) || has("precedence") && has("networkprofile")) {
            self.report_if_garbled();
            self.policy()?;
        } else if has("name") && has("priority") && has("algorithm") {
            self.traffic_class()?;
        } else if has("priority") && has("enabled") && !has("name") && is_dcb() {
            self.report_if_garbled();
            let priority = PrioritySet::of(Priority::new(object.number(&["priority"])?)?);
            self.dcb(Dcb::Pfc(priority, object.flag(&["enabled"])), &[&["priority"], &["enabled"]])?;
        } else if has("willing") && is_dcb() {
            self.report_if_garbled();
            self.dcb(Dcb::Willing(object.flag(&["willing"])), &[&["willing"]])?;
        } else if has("interfacealias") && object.has(MTU) {
            self.ip_interface();
        } else if has("ipaddress") && has("prefixlength") && (object.has(INDEX) || has("interfacealias")) {
            self.ip_address()?;
        } else if has("vmnetworkadaptername") && has("mode") || has("operationmode") && has("parentadapter") {
            self.vnic_vlan(&["mode", "operationmode"], &["vlanlist", "accessvlanid"], Detail::AccessVlan)?;
        } else if has("isolationmode") && has("parentadapter") {
            self.vnic_vlan(&["isolationmode"], &["defaultisolationid"], Detail::IsolationVlan)?;
        } else if has("netadaptername") && has("parentadapter") {
            let pinned = object.value(&["netadaptername"]).map(Detail::PinnedTo);
            self.set(self.vnic()?, pinned, &[&["netadaptername"]]);
        } else if has("servername") && has("selected") {
            self.connection()?;
        } else if has("interfaceindex") && has("rdmacapable") {
            let capable = object.flag(&["rdmacapable"]).map(Detail::SmbCapable);
            self.set(self.subject(&["friendlyname"], INDEX), capable, &[INDEX, &["friendlyname"], &["rdmacapable"]]);
        } else if has("enablemultichannel") {
            self.add(
                Item::Multichannel(SmbSide::of(typed), Some(object.flag(&["enablemultichannel"])?)),
                &[&["enablemultichannel"]],
            );
        } else if has("networkdirect") && (has("receivesidescaling") || typed == "get-netoffloadglobalsetting") {
            let is_on = Property::NetworkDirect.value_of(object.text(&["networkdirect"])?)? == 1;
            self.add(Item::NetworkDirect(Some(is_on)), &[&["networkdirect"]]);
        } else if has("hotfixid") {
            let id = object.text(&["hotfixid"]).filter(|id| id.starts_with("KB"))?;
            self.add(Item::HotFix(id.into()), &[&["hotfixid"]]);
        } else if has("ubr") && object.has(BUILD) {
            let build = text!("{}.{}", object.number(BUILD)?, object.number(&["ubr"])?);
            self.add(Item::Build(build), &[&["currentbuild"], &["ubr"]]);
        } else if has("name") && has("enabled") && is_rdma() {
            self.describe(own);
            self.set(own, object.flag(&["enabled"]).map(Detail::Rdma), &[NAME, DESCRIPTION, &["enabled"]]);
            self.set(own, object.flag(&["operational"]).map(Detail::RdmaRuns), &[NAME, &["operational"]]);
            self.set(own, object.flag(&["pfc"]).map(Detail::RdmaHasPfc), &[NAME, &["pfc"]]);
        } else if has("name") && has("status") && (is_adapter && object.has(INDEX) || typed == "get-netadapter") {
            self.adapter(own);
        } else {
            self.is_known = false;
        }
        Some(())
    }

    fn traffic_class(&mut self) -> Option<()> {
        let (object, keys) = (self.object, [NAME, &["algorithm"], SHARE, &["priority"]]);
        let (name, priorities) = (object.value(NAME)?, parse_priorities(object.text(&["priority"])?)?);
        let scheduler = parse_scheduler(object.text(&["algorithm"])?, object.number(SHARE));
        let class = TrafficClass { name, priorities, scheduler, is_conditional: false, at: self.cite(&keys) };
        self.dcb(Dcb::Class(class), &keys)
    }

    fn describe(&mut self, subject: Subject) {
        self.set(subject, self.object.value(DESCRIPTION).map(Detail::Description), &[DESCRIPTION, NAME]);
    }

    fn adapter(&mut self, own: Subject) {
        let object = self.object;
        self.describe(own);
        self.set(own, Some(Detail::Listed), &[NAME]);
        let up = object.text(&["status"]).and_then(|status| match status {
            "Up" => Some(true),
            "Disconnected" | "Disabled" | "Not Present" => Some(false),
            _ => None,
        });
        self.set(own, up.map(Detail::Up), &[NAME, &["status"]]);
        self.set(own, object.text(&["macaddress"]).and_then(Mac::parse).map(Detail::Mac), &[NAME]);
        self.set(own, object.text(&["linkspeed"]).and_then(megabits).map(Detail::SpeedMbps), &[NAME, &["linkspeed"]]);
    }

    fn property(&mut self, own: Subject) -> Option<()> {
        let object = self.object;
        let keyword = object.text(&["registrykeyword"]);
        let property = keyword.and_then(Property::by_keyword).or_else(|| {
            let property = Property::by_display_name(&object.field(&["displayname"])?.value)?;
            // Each vendor has a keyword of its own for the RDMA MTU, and some give it an index for a value.
            (keyword.is_none() || property == Property::RoceFrameSize).then_some(property)
        })?;
        let displayed = object.text(&["displayvalue"]).and_then(|value| property.value_of(value));
        let stored = object.text(&["registryvalue"]).and_then(|value| value.trim_matches(['{', '}']).parse().ok());
        let stored = stored.filter(|_| property != Property::RoceFrameSize || displayed.is_none());
        let value: &[&str] = if stored.is_some() { &["registryvalue"] } else { &["displayvalue"] };
        let label: &[&str] = if keyword.is_some() { &["registrykeyword"] } else { &["displayname"] };
        self.describe(own);
        let setting = Detail::Property(property, Some(stored.or(displayed)?), keyword.map(Text::new));
        self.set(own, Some(setting), &[NAME, label, value]);
        Some(())
    }

    fn policy(&mut self) -> Option<()> {
        let object = self.object;
        let ports: &[&str] = &["ipdstportstart", "ipport", "ipdstportstartmatchcondition", "ipportmatchcondition"];
        let is_smb_port = ports.iter().any(|key| object.number(&[key]) == Some(SMB_PORT.into()));
        let is_chosen = !object.has(&["precedence"]) && !object.has(NET_DIRECT_PORT);
        // Columns that the user chose, or that did not fit, may leave the condition out.
        let may_be_hidden = is_chosen || object.field(NET_DIRECT_PORT).is_some_and(|port| is_cut(&port.value));
        let is_table = object.field(NAME)?.label.is_empty();
        let template = object.text(TEMPLATE).map(str::to_ascii_lowercase);
        let (takes, keys) = match (object.number(NET_DIRECT_PORT), template.as_deref()) {
            (Some(port @ 1..), _) => (Traffic::NetDirect(port.try_into().ok()?), NET_DIRECT_PORT),
            (_, Some("smb")) => (Traffic::Smb, TEMPLATE),
            (_, Some("default")) => (Traffic::Default, TEMPLATE),
            (_, Some("cluster")) => (Traffic::Cluster, TEMPLATE),
            _ if is_smb_port => (Traffic::Smb, ports),
            (_, None | Some("none")) if may_be_hidden => (Traffic::Unknown, NAME),
            (None, None) if is_table && !object.has(NET_DIRECT_PORT) => (Traffic::Unknown, NAME),
            _ => (Traffic::Other, NAME),
        };
        let priority = object.number(POLICY_PRIORITY).and_then(Priority::new);
        // A policy that sets only a DSCP or a rate gives no priority.
        let has_other_action = object.has(&["dscpvalue", "dscpaction", "throttlerate", "minbandwidthweight"]);
        let takes = if priority.is_none() && has_other_action { Traffic::Other } else { takes };
        // A value that was not understood is not shown.
        let action = if priority.is_some() { POLICY_PRIORITY } else { &[] };
        let keys = if matches!(takes, Traffic::Smb) { [NAME, action, keys] } else { [NAME, keys, action] };
        let precedence = object.number(&["precedence"]).and_then(|number| number.try_into().ok());
        let policy = Policy { name: object.value(NAME)?, takes, priority, precedence, at: self.cite(&keys) };
        self.add(Item::Policy(policy), &keys);
        Some(())
    }

    fn dcb(&mut self, dcb: Dcb, keys: &[&[&str]]) -> Option<()> {
        let set = self.object.fields.iter().find(|field| field.key.starts_with("policyset"));
        let own = self.subject(&["ifalias", "interfacealias"], INDEX);
        let item = if set.is_some_and(|set| set.value.starts_with("Adapter")) {
            Item::Adapter(Some(own).filter(|own| *own != Subject::default())?, Detail::Dcb(dcb))
        } else {
            Item::Dcb(dcb)
        };
        let scope: &[&[&str]] = &[&["policyset"], &["ifalias"]];
        self.add(item, &[scope, keys].concat());
        Some(())
    }

    fn ip_interface(&mut self) {
        let object = self.object;
        let own = self.subject(&["interfacealias"], INDEX);
        let is_ipv4 = object.text(&["addressfamily"]) != Some("IPv6");
        let mtu = object.number(MTU).and_then(|mtu| u16::try_from(mtu).ok()).filter(|mtu| *mtu >= 576);
        let keys = [&["interfacealias"], &["addressfamily"], MTU];
        self.set(own, Some(Detail::HasIp), &keys);
        self.set(own, mtu.map(|mtu| Detail::Mtu { mtu: Mtu(mtu.into()), is_ipv4 }), &keys);
        let is_down = object.text(&["connectionstate"]) == Some("Disconnected");
        self.set(own, is_down.then_some(Detail::Up(false)), &[&["interfacealias"], &["connectionstate"]]);
    }

    fn ip_address(&mut self) -> Option<()> {
        let object = self.object;
        let own = self.subject(&["interfacealias"], INDEX);
        let address =
            Address::parse(&format!("{}/{}", object.text(&["ipaddress"])?, object.number(&["prefixlength"])?))?;
        let is_usable = !is_link_local(address.ip) && !address.ip.is_loopback();
        self.set(own, is_usable.then_some(Detail::Address(address)), &[&["interfacealias"], &["ipaddress"]]);
        Some(())
    }

    /// A virtual machine's adapter is not the host's.
    fn vnic(&self) -> Option<Subject> {
        let object = self.object;
        let parent = object.text(&["parentadapter"]).filter(|parent| parent.starts_with("VMInternalNetworkAdapter"));
        let listed = object.field(&["vmnetworkadaptername"]).map(|field| &*field.value);
        let listed = listed.filter(|_| object.field(&["vmname"]).is_none_or(|machine| machine.value.is_empty()));
        listed.or_else(|| parent?.split('\'').nth(1)).filter(|name| !name.is_empty()).map(Subject::vnic)
    }

    fn vnic_vlan(&mut self, mode: &[&str], vlan: &[&str], detail: fn(Option<VlanId>) -> Detail) -> Option<()> {
        let tag = match self.object.text(mode)? {
            "Access" | "Vlan" => VlanId::new(self.object.number(vlan)?),
            "Untagged" | "None" => None,
            _ => return None,
        };
        self.set(self.vnic()?, Some(detail(tag)), &[&["vmnetworkadaptername"], mode, vlan]);
        Some(())
    }

    fn connection(&mut self) -> Option<()> {
        let object = self.object;
        let own = self.subject(&["clientinterfacefriendlyname"], &["clientinterfaceindex"]);
        let server_lacks_rdma = object.flag(&["serverrdmacapable"]) == Some(false);
        let has_rdma = object.flag(&["clientrdmacapable"])? && !server_lacks_rdma;
        let connection = Detail::Connection { server: object.value(&["servername"])?, has_rdma };
        let deciding = &[if server_lacks_rdma { "serverrdmacapable" } else { "clientrdmacapable" }];
        let is_selected = object.flag(&["selected"])? && own != Subject::default();
        self.set(own, is_selected.then_some(connection), &[&["servername"], &["clientip"], &["serverip"], deciding]);
        Some(())
    }
}

/// Reads `25 Gbps` or `866.7 Mbps`.
fn megabits(speed: &str) -> Option<u32> {
    let (number, unit) = speed.split_once(' ')?;
    let scale = match unit.trim() {
        "Gbps" => 1000.0,
        "Mbps" => 1.0,
        _ => return None,
    };
    Some((number.replace(',', ".").parse::<f64>().ok()? * scale) as u32)
}
