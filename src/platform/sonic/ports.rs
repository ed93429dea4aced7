//! Ports with their port-channels, VLANs and addresses, and what else makes up the topology.

use rustc_hash::{FxHashMap, FxHashSet};

use super::acl;
use super::database::{Database, Row};
use super::forwarding::{self, vlan_id};
use super::reader::Reader;
use super::table::Table;
use crate::base::Order;
use crate::model::*;

const DEFAULT_MTU: Mtu = Mtu(9100);
/// SONiC's own models stop here, but vendors' builds go higher.
const MODELLED_MTU: u64 = 9216;
const MTUS: std::ops::RangeInclusive<u64> = 68..=16_383;

/// The roles of ports that join a switch's own ASICs, or lead nowhere.
const INTERNAL_ROLES: [&str; 3] = ["Int", "Inb", "Rec"];

type Addresses = Vec<(Address, Origin)>;

/// What the tables say of each interface, by its name.
#[derive(Default)]
pub struct Interfaces<'d> {
    bundles: FxHashMap<&'static str, &'static str>,
    routed: FxHashMap<&'static str, (&'d Row, Addresses)>,
    /// Each VLAN, whether it is tagged, and the line that says so.
    vlans: FxHashMap<&'static str, Vec<(VlanId, bool, Origin)>>,
    subinterfaces: FxHashMap<String, Vec<(VlanId, &'static str)>>,
    peer_links: FxHashSet<&'static str>,
    /// Those with a link-local address of their own choice.
    link_local: FxHashSet<&'static str>,
    filters: FxHashMap<&'static str, Filters>,
}

/// `Eth4.10` and `Po1.10` are subinterfaces of `Ethernet4` and `PortChannel0001`.
fn parent_key(name: &str) -> String {
    let kind: String = name.chars().take(1).collect();
    kind + name.trim_start_matches(char::is_alphabetic).trim_start_matches('0')
}

/// Whether routed traffic from an interface enters a VRF that VXLAN carries.
fn is_in_overlay(database: &Database, row: &Row) -> bool {
    let vrf = row.value("vrf_name").and_then(|name| database.row(Table::Vrf, name));
    vrf.and_then(|vrf| vrf.value("vni")).is_some_and(|vni| vni != "0")
}

fn mtu(reader: &mut Reader<'_>, row: &Row, scope: Scope) -> Fact<Mtu> {
    let written = reader.number(row, "mtu", MTUS, scope);
    reader.warn_above(row, "mtu", written.unwrap_or_default(), MODELLED_MTU, scope);
    written.map_or_else(|| reader.default(DEFAULT_MTU, row.at()), |bytes| bytes.map(|bytes| Mtu(bytes as u32)))
}

fn is_down(reader: &Reader<'_>, row: &Row) -> bool {
    row.value("admin_status").map_or(reader.complete, |status| status.eq_ignore_ascii_case("down"))
}

/// With fallback, a port-channel forwards with or without LACP.
fn needs_lacp(reader: &Reader<'_>, row: &Row) -> Fact<bool> {
    let set = |name: &str| row.field(name).filter(|field| field.value.eq_ignore_ascii_case("true"));
    match (set("static"), set("fallback")) {
        (Some(field), _) => Fact::Known(false, row.cite(field)),
        (None, Some(_)) => Fact::Unknown,
        (None, None) => reader.default(true, row.at()),
    }
}

impl<'d> Interfaces<'d> {
    pub fn new(reader: &mut Reader<'d>) -> Self {
        let database = reader.database;
        let mut found = Self { filters: acl::bindings(reader), ..Self::default() };
        // Older releases list members in the parent's row.
        let members = |row: &Row| row.value("members").unwrap_or_default().split(',');
        for row in database.rows(Table::PortChannel) {
            found.bundles.extend(members(row).map(|member| (member, row.key.as_str())));
        }
        let pairs = database.rows(Table::PortChannelMember).filter_map(Row::key_pair);
        found.bundles.extend(pairs.map(|(bundle, member)| (member, bundle)));
        for row in Table::ROUTED.into_iter().flat_map(|table| database.rows(table)) {
            let (name, address) = row.key_pair().unwrap_or((row.key.as_str(), ""));
            let mut address = Address::parse(address);
            found.link_local.extend(address.take_if(|address| is_link_local(address.ip)).map(|_| name));
            found.routed.entry(name).or_insert((row, Vec::new())).1.extend(address.map(|address| (address, row.at())));
        }
        for row in database.rows(Table::Anycast) {
            let Some((name, _)) = row.key_pair() else { continue };
            let listed = row.value("gwip").or(row.value("gwip@")).unwrap_or_default().split(',');
            let addresses = listed.filter_map(Address::parse).map(|address| (address, row.at()));
            found.routed.entry(name).or_insert((row, Vec::new())).1.extend(addresses);
        }
        for row in database.rows(Table::VlanMember) {
            let Some((vlan, member)) = row.key_pair().and_then(|(vlan, member)| Some((vlan_id(vlan)?, member))) else {
                continue;
            };
            found.vlans.entry(member).or_default().push((vlan, row.value("tagging_mode") == Some("tagged"), row.at()));
        }
        for row in database.rows(Table::Vlan).filter(|_| !database.has(Table::VlanMember)) {
            let Some(vlan) = vlan_id(&row.key) else { continue };
            for member in members(row) {
                found.vlans.entry(member).or_default().push((vlan, false, row.at()));
            }
        }
        for (name, (row, _)) in found.routed.iter().filter(|(_, (row, _))| row.table == Table::Subinterface) {
            if let Some((parent, suffix)) = name.split_once('.')
                && let Some(vlan) = row.value("vlan").unwrap_or(suffix).parse().ok().and_then(VlanId::new)
            {
                found.subinterfaces.entry(parent_key(parent)).or_default().push((vlan, *name));
            }
        }
        for list in found.subinterfaces.values_mut() {
            list.sort_unstable();
        }
        found.peer_links = database.rows(Table::Mclag).filter_map(|row| row.value("peer_link")).collect();
        found
    }

    /// Where the whole `PORT` table may not be shown, a row of `PORT_QOS_MAP` proves a port too.
    pub fn ports(&self, reader: &mut Reader<'_>) -> Vec<Port> {
        let database = reader.database;
        let is_internal = |row: &&Row| row.value("role").is_some_and(|role| INTERNAL_ROLES.contains(&role));
        if database.rows(Table::Port).any(|row| row.value("role") == Some("Int")) {
            reader.device.assume(
                Topic::Link,
                "the links between this switch's ASICs are not checked",
                "check them by hand",
            );
        }
        let listed = database.rows(Table::Port).filter(|row| !is_internal(row));
        let mut ports: Vec<Port> = listed.map(|row| self.listed_port(reader, row)).collect();
        for (name, rows) in database.by_port(Table::PortQos).into_iter().filter(|_| !reader.complete) {
            if name.starts_with("Eth") && database.row(Table::Port, name).is_none() {
                ports.extend(rows.first().map(|row| Port { name: name.into(), at: row.at(), ..Port::default() }));
            }
        }
        ports.order_by(|left, right| natural_order(&left.name, &right.name));
        for port in &mut ports {
            self.connect(reader, port);
        }
        ports
    }

    fn listed_port(&self, reader: &mut Reader<'_>, row: &Row) -> Port {
        let alias = row.field("alias").map(|field| field.value).filter(|alias| *alias != row.key && !alias.is_empty());
        Port {
            name: row.key,
            aliases: alias.into_iter().collect(),
            at: row.at(),
            down: is_down(reader, row),
            description: row.field("description").map(|field| (field.value.as_str().into(), row.at_line_of(field))),
            interface: Interface { mtu: mtu(reader, row, Scope::Port(row.key)), ..Default::default() },
            ..Port::default()
        }
    }

    fn connect(&self, reader: &mut Reader<'_>, port: &mut Port) {
        port.link_pause = Fact::Known(LinkPause::Off, port.at.by_default());
        port.lacp = reader.default(false, port.at);
        if let Some(name) = self.bundles.get(port.name.as_str()) {
            let row = reader.database.row(Table::PortChannel, name);
            port.bundle = Some(Parent { name: (*name).into(), at: row.map_or(port.at, Row::at) });
            port.interface.mtu = row.map_or(Fact::Unknown, |row| mtu(reader, row, Scope::Port(row.key)));
            port.lacp = row.map_or(Fact::Unknown, |row| needs_lacp(reader, row));
            port.down |= row.is_some_and(|row| is_down(reader, row));
        }
        let name = port.configured_as().as_str();
        if self.peer_links.contains(name) {
            port.role = PortRole::PeerLink;
        }
        port.interface.filters = self.filters_of(name);
        if let Some((row, _)) = self.routed.get(name) {
            port.interface.mode = Fact::Known(Mode::Routed, row.at());
            self.route(reader, name, &mut port.interface);
            port.interface.routes_into_overlay = is_in_overlay(reader.database, row);
        } else if let Some(vlans @ [(first, _, at), ..]) = self.vlans.get(name).map(Vec::as_slice) {
            let native = vlans.iter().find(|(_, is_tagged, _)| !is_tagged).map(|(vlan, ..)| *vlan);
            let allowed = vlans.iter().map(|(vlan, ..)| *vlan).collect();
            port.interface.mode = match vlans.iter().find(|(_, is_tagged, _)| *is_tagged) {
                Some((.., at)) => Fact::Known(Mode::Trunk { allowed, native: native.unwrap_or(VlanId::DEFAULT) }, *at),
                None => Fact::Known(Mode::Access(*first), *at),
            };
        } else if !self.routed.is_empty() || reader.database.has(Table::Vlan) {
            // It forwards nothing. Where no port does, the file holds only QoS.
            port.interface.mode = reader.default(Mode::Routed, port.at);
            port.interface.vrf = reader.default(Vrf::default(), port.at);
            port.interface.is_unnumbered = forwarding::has_own_routing_file(reader.database);
        }
    }

    fn filters_of(&self, name: &str) -> Filters {
        self.filters.get(name).cloned().unwrap_or_default()
    }

    fn route(&self, reader: &Reader<'_>, name: &str, interface: &mut Interface) {
        let Some((row, addresses)) = self.routed.get(name) else { return };
        interface.addresses = addresses.clone();
        interface.vrf = forwarding::vrf(reader, row);
        interface.is_unnumbered = forwarding::is_unnumbered(row)
            || self.link_local.contains(name)
            || addresses.is_empty() && forwarding::has_own_routing_file(reader.database);
    }

    /// A subinterface has its parent's QoS, so this comes after that is known.
    pub fn add_subinterfaces(&self, reader: &Reader<'_>, port: &mut Port) {
        if self.subinterfaces.is_empty() {
            return;
        }
        for (vlan, name) in self.subinterfaces.get(&parent_key(&port.configured_as())).into_iter().flatten() {
            let Some((row, _)) = self.routed.get(name) else { continue };
            port.interface.mode = port.interface.mode.clone().or(Fact::Known(Mode::Routed, row.at()));
            if row.value("admin_status") == Some("down") {
                continue;
            }
            port.interface.routes_into_overlay |= is_in_overlay(reader.database, row);
            let mut interface = Interface {
                mtu: port.interface.mtu,
                classifier: port.interface.classifier.clone(),
                filters: port.interface.filters.clone(),
                ..Interface::tagged(*vlan, Some(Parent { name: (*name).into(), at: row.at() }))
            };
            self.route(reader, name, &mut interface);
            port.vlan_interfaces.push(interface);
        }
    }

    /// Gateways, the tunnel, the MC-LAG partner and the planned cables.
    pub fn describe(&self, reader: &mut Reader<'_>) {
        let database = reader.database;
        let mapped = database.rows(Table::TunnelMap).filter_map(|row| vlan_id(row.value("vlan")?));
        let mut tunnelled: Vec<VlanId> = mapped.collect();
        for row in database.rows(Table::Vlan) {
            let Some(vlan) = vlan_id(&row.key) else { continue };
            let (filters, forwarding) = (self.filters_of(&row.key), &mut reader.device.forwarding);
            let bridged = filters.ingress.iter().chain(&filters.egress).map(acl::for_whole_vlan);
            forwarding.vlan_filters.extend(bridged.map(|filter| (VlanSet::from_iter([vlan]), filter)));
            let Some((interface, addresses)) = self.routed.get(row.key.as_str()) else { continue };
            if addresses.is_empty() && forwarding::is_unnumbered(interface) {
                forwarding.undecidable = Some(interface.at());
            }
            let addresses = addresses.iter().map(|(address, _)| *address).collect();
            let mtu = mtu(reader, row, Scope::Device);
            let shut =
                row.field("admin_status").filter(|field| field.value.as_str() == "down").map(|field| row.cite(field));
            let (name, at, vrf) = (row.key, interface.at(), forwarding::vrf(reader, interface));
            reader.device.gateways.push(Gateway { name, at, vlan, addresses, mtu, vrf, shut, filters });
            tunnelled.extend(is_in_overlay(database, interface).then_some(vlan));
        }
        let device = &mut *reader.device;
        if let Some(tunnel) = database.rows(Table::Tunnel).next().filter(|_| !tunnelled.is_empty()) {
            device.vtep =
                Some(Vtep { name: tunnel.key, vlans: tunnelled.into_iter().collect(), classifier: Fact::Unknown });
            let vni = |row: &Row| vlan_id(row.value("vlan")?).zip(Vni::new(row.value("vni")?.parse().ok()?));
            device.vnis.extend(database.rows(Table::TunnelMap).filter_map(vni));
            let message = "VXLAN is assumed to copy RoCE's DSCP to the outer header, which depends on the ASIC";
            device.assume(Topic::Marking, message, "capture a packet on an uplink");
        }
        let others = [Table::Loopback, Table::Management].into_iter().flat_map(|table| database.rows(table));
        device.other_addresses.extend(others.filter_map(|row| Address::parse(row.key_pair()?.1)));
        device.pairing = database.rows(Table::Mclag).find_map(|row| {
            Some(Pairing {
                domain: row.key.parse().ok()?,
                partner: row.value("peer_ip").and_then(|ip| ip.parse().ok()),
            })
        });
        let own = device.name;
        let cable = |row: &Row| {
            let (name, port) = row.field("name").zip(row.field("port"))?;
            let ends = [NamedEnd { device: own, port: row.key }, NamedEnd { device: name.value, port: port.value }];
            Some(Cable { ends, metres: None, at: row.cite(name) })
        };
        let is_data_port = |row: &&Row| database.row(Table::Port, &row.key).is_some();
        device.planned_cables.extend(database.rows(Table::Neighbour).filter(is_data_port).filter_map(cable));
    }
}
