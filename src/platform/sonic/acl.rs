//! The ACL tables bound to ports, port-channels and VLANs. The rule with the highest priority wins.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::database::{Field, Row};
use super::reader::Reader;
use super::table::Table;
use crate::base::Order;
use crate::model::*;
use crate::platform::packet_test::{self, Test};

/// The starts of the types of table that guard the CPU, copy packets or mark them.
const HARMLESS_TYPES: [&str; 4] = ["CTRLPLANE", "MIRROR", "DTEL", "UNDERLAY_SET_DSCP"];

/// Field names and most values may be in either case.
fn field<'d>(row: &'d Row, name: &str) -> Option<&'d Field> {
    row.fields().find(|field| field.name.trim_end_matches('@').eq_ignore_ascii_case(name))
}

fn keyword(row: &Row, name: &str) -> String {
    field(row, name).map(|field| field.value.to_ascii_uppercase()).unwrap_or_default()
}

/// The filters of each interface, by its name.
pub fn bindings(reader: &mut Reader<'_>) -> FxHashMap<&'static str, Filters> {
    let database = reader.database;
    let mut rules: FxHashMap<&str, Vec<&Row>> = FxHashMap::default();
    for row in database.rows(Table::AclRule) {
        rules.entry(row.key_pair().unwrap_or_default().0).or_default().push(row);
    }
    // The community's builds forward what no rule matches, and some releases of Broadcom's drop it.
    let is_enterprise =
        ["default_config_profile", "intf_naming_mode"].iter().any(|name| database.metadata(name).is_some());
    let mut bound: FxHashMap<_, Filters> = FxHashMap::default();
    for table in database.rows(Table::Acl) {
        let kind = keyword(table, "type");
        let is_harmless = HARMLESS_TYPES.iter().any(|start| kind.starts_with(start));
        let Some(ports) = field(table, "ports").filter(|ports| !is_harmless && !ports.value.is_empty()) else {
            continue;
        };
        let mut rules = rules.remove(table.key.as_str()).unwrap_or_default();
        rules.order_by_cached_key(|rule| Reverse(priority(rule)));
        let redirects = |rule: &&&Row| {
            keyword(rule, "PACKET_ACTION").starts_with("REDIRECT") || field(rule, "REDIRECT_ACTION").is_some()
        };
        let undecidable = &mut reader.device.forwarding.undecidable;
        *undecidable = undecidable.or(rules.iter().find(redirects).map(|rule| rule.at()));
        let otherwise =
            Some((Action::Permit, table.at())).filter(|_| !is_enterprise && (reader.complete || !rules.is_empty()));
        for (family, other) in [(IpFamily::V4, "L3V6"), (IpFamily::V6, "L3")] {
            let mut entries = entries(&rules, family);
            if !["L2", "L3", "L3V6", "L3V4V6"].contains(&kind.as_str()) {
                entries = packet_test::doubted(&entries).collect();
            }
            if kind == other || otherwise.is_some() && entries.iter().all(|entry| entry.action == Action::Permit) {
                continue;
            }
            let (bound_at, family) = (table.at_line_of(ports), Some(family));
            let filter = Arc::new(Filter { name: table.key, bound_at, family, entries: entries.into(), otherwise });
            let is_egress = keyword(table, "stage") == "EGRESS";
            for name in ports.value.as_str().split(',') {
                let filters = bound.entry(name.trim()).or_default();
                if is_egress { &mut filters.egress } else { &mut filters.ingress }.push(filter.clone());
            }
        }
    }
    bound
}

/// A table on a VLAN sees one direction of its bridged traffic, which the model cannot say where addresses matter.
pub fn for_whole_vlan(filter: &Arc<Filter>) -> Arc<Filter> {
    if filter.entries.iter().all(|entry| entry.source.or(entry.destination).is_none()) {
        return filter.clone();
    }
    Arc::new(Filter { entries: packet_test::doubted(&filter.entries).collect(), ..Filter::clone(filter) })
}

fn priority(rule: &Row) -> Option<u32> {
    field(rule, "PRIORITY")?.value.parse().ok()
}

fn entries(rules: &[&Row], family: IpFamily) -> Vec<FilterEntry> {
    let mut entries = Vec::new();
    for equals in rules.chunk_by(|left, right| priority(left) == priority(right)) {
        let own: Vec<FilterEntry> = equals.iter().filter_map(|rule| entry(rule, family)).collect();
        // The ASIC picks among rules of equal priority.
        if own.windows(2).all(|pair| pair[0].action == pair[1].action) {
            entries.extend(own);
        } else {
            entries.extend(packet_test::doubted(&own));
        }
    }
    entries
}

fn entry(rule: &Row, family: IpFamily) -> Option<FilterEntry> {
    let test = |field: &Field| {
        let value = field.value.as_str();
        Some(match field.name.to_ascii_uppercase().as_str() {
            "PRIORITY" | "PACKET_ACTION" | "REDIRECT_ACTION" | "DESCRIPTION" | "RULE_DESCRIPTION" => return None,
            "SRC_IP" | "SRC_IPV6" => Test::Source(value),
            "DST_IP" | "DST_IPV6" => Test::Destination(value),
            "IP_PROTOCOL" | "NEXT_HEADER" => Test::Protocol(value),
            "L4_SRC_PORT" | "L4_SRC_PORT_RANGE" => Test::SourcePorts(vec![value]),
            "L4_DST_PORT" | "L4_DST_PORT_RANGE" => Test::DestinationPorts(vec![value]),
            "DSCP" => Test::Dscp(value),
            "ETHER_TYPE" | "IP_TYPE" => Test::Kind(value),
            "TCP_FLAGS" | "ICMP_TYPE" | "ICMP_CODE" | "ICMPV6_TYPE" | "ICMPV6_CODE" => Test::NotRoce,
            _ => Test::Unknown,
        })
    };
    let mut tests: Vec<Test<'_>> = rule.fields().filter_map(test).collect();
    // SONiC refuses a rule that tests nothing.
    tests.extend((tests.is_empty() || priority(rule).is_none()).then_some(Test::Unknown));
    let (action, at) = match (keyword(rule, "PACKET_ACTION").as_str(), field(rule, "PACKET_ACTION")) {
        ("DROP" | "DISCARD", Some(field)) => (Action::Deny, rule.cite(field)),
        ("FORWARD" | "ACCEPT" | "TRANSIT" | "DO_NOT_NAT", Some(field)) => (Action::Permit, rule.cite(field)),
        _ => {
            tests.push(Test::Unknown);
            (Action::Permit, rule.at())
        }
    };
    packet_test::entry(action, at, family, &tests)
}
