//! Which VLANs exist, which interfaces route, and where routing leaves its VRF.

use super::database::{Database, Row};
use super::reader::Reader;
use super::table::Table;
use crate::model::*;

pub fn vlan_id(name: &str) -> Option<VlanId> {
    VlanId::new(name.strip_prefix("Vlan")?.parse().ok()?)
}

/// Takes an interface's first row.
pub fn vrf(reader: &Reader<'_>, row: &Row) -> Fact<Vrf> {
    match row.field("vrf_name") {
        Some(field) => Fact::Known(Vrf::named(&field.value), row.cite(field)),
        None => reader.default(Vrf::default(), row.at()),
    }
}

/// Whether it is told to route by a link-local or borrowed address.
pub fn is_unnumbered(row: &Row) -> bool {
    row.value("ipv6_use_link_local_only") == Some("enable") || row.field("unnumbered").is_some()
}

/// FRR's own file may give interfaces their addresses, and peer on any of them.
pub fn has_own_routing_file(database: &Database) -> bool {
    database.metadata("docker_routing_config_mode").is_some_and(|mode| mode.starts_with("split"))
}

pub fn resolve(reader: &mut Reader<'_>) {
    let database = reader.database;
    let vlans: VlanSet = database.rows(Table::Vlan).filter_map(|row| vlan_id(&row.key)).collect();
    let known = reader.default((), reader.device.at);
    let forwarding = &mut reader.device.forwarding;
    // Each ASIC adds its own.
    let vlans = forwarding.vlans.value().map_or(vlans.clone(), |earlier| earlier.union(&vlans));
    forwarding.vlans = known.map(|()| vlans);
    let vni = |row: &Row| Some((Vrf::named(&row.key), Vni::new(row.value("vni")?.parse().ok()?)?));
    forwarding.l3_vnis.extend(database.rows(Table::Vrf).filter(|_| database.has(Table::Tunnel)).filter_map(vni));
    forwarding.undecidable = forwarding.undecidable.or_else(|| leak(database));
}

fn leak(database: &Database) -> Option<Origin> {
    let leaks = |row: &&Row| match row.table {
        Table::StaticRoute => {
            let own = row.key_pair().map_or("default", |(vrf, _)| vrf);
            let mut others = row.value("nexthop-vrf").unwrap_or_default().split(',');
            own != "mgmt" && others.any(|other| !["", "mgmt", own].contains(&other))
        }
        Table::BgpFamily => row.fields().any(|field| field.name.starts_with("import_vrf")),
        Table::VlanTranslation | Table::VlanStacking => true,
        Table::Vrf => row.value("fallback") == Some("true"),
        _ => row.field("vnet_name").is_some(),
    };
    let tables = [Table::StaticRoute, Table::BgpFamily, Table::Vrf, Table::VlanTranslation, Table::VlanStacking];
    tables.into_iter().chain(Table::ROUTED).flat_map(|table| database.rows(table)).find(leaks).map(Row::at)
}
