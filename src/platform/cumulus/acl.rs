//! The ACLs bound to an interface. Rules are tried by number, and what matches none is forwarded.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::base::Order;
use crate::model::*;
use crate::platform::packet_test::{self, Test};
use crate::syntax::tree::Place;

/// One ACL's entries for one family.
struct List {
    entries: Arc<[FilterEntry]>,
    /// The same, behind a list that may permit first.
    doubted: Option<Arc<[FilterEntry]>>,
    permits: bool,
    denies: bool,
}

/// Reads each list once for each family.
pub struct Acls<'c> {
    place: Place<'c>,
    lists: FxHashMap<(&'static str, IpFamily), List>,
}

impl<'c> Acls<'c> {
    pub fn new(root: Place<'c>) -> Self {
        Self { place: root.child("acl"), lists: FxHashMap::default() }
    }

    pub fn filters(&mut self, interfaces: &[Place<'_>]) -> Filters {
        if !interfaces.iter().any(|interface| interface.child("acl").exists()) {
            return Filters::default();
        }
        let [ingress, egress]: [Vec<_>; 2] = ["inbound", "outbound"].map(|direction| {
            let bound = interfaces.iter().flat_map(|interface| interface.child("acl").entries());
            let bound = bound.map(|(name, binding)| (name, binding.child(direction)));
            let bound = bound.filter(|(_, binding)| !binding.child("control-plane").exists());
            let bound: Vec<_> = bound.filter_map(|(name, binding)| Some((name, binding.line()?))).collect();
            [IpFamily::V4, IpFamily::V6].into_iter().flat_map(|family| self.of_family(&bound, family)).collect()
        });
        Filters { ingress: ingress.into(), egress: egress.into() }
    }

    fn list(&mut self, name: &'static str, family: IpFamily) -> &mut List {
        self.lists.entry((name, family)).or_insert_with(|| {
            let entries = entries(self.place.child(name), family);
            let [permits, denies] =
                [Action::Permit, Action::Deny].map(|action| entries.iter().any(|own| own.action == action));
            List { entries, doubted: None, permits, denies }
        })
    }

    fn of_family(&mut self, bound: &[(&'static str, Origin)], family: IpFamily) -> Vec<Arc<Filter>> {
        let permitting = bound.iter().filter(|(name, _)| self.list(name, family).permits).count();
        let filter = |(name, at): &(&'static str, Origin)| {
            let otherwise = self.place.child(name).whole().absence.origin().map(|at| (Action::Permit, at));
            let list = Some(self.list(name, family)).filter(|list| otherwise.is_none() || list.denies)?;
            // The lists form one chain, in an order that no source gives, so another's permit may come first.
            let entries = match permitting > usize::from(list.permits) {
                true => list.doubted.get_or_insert_with(|| packet_test::doubted(&list.entries).collect()).clone(),
                false => list.entries.clone(),
            };
            Some(Arc::new(Filter { name: (*name).into(), bound_at: *at, family: Some(family), entries, otherwise }))
        };
        bound.iter().filter_map(filter).collect()
    }
}

fn entries(acl: Place<'_>, family: IpFamily) -> Arc<[FilterEntry]> {
    let kind = acl.child("type").word().map(|(kind, _)| kind);
    let mut rules: Vec<_> = acl.child("rule").entries().collect();
    rules.order_by(|(left, _), (right, _)| natural_order(left, right));
    let entry = |(_, rule): (&str, Place<'_>)| {
        let mut tests = vec![kind.map_or(Test::Unknown, |kind| Test::Kind(if kind == "mac" { "any" } else { kind }))];
        add_tests(rule.child("match"), &mut tests);
        let action = rule.child("action");
        let (action, at) = match (action.child("deny").line(), action.child("permit").line()) {
            // NVUE keeps only the later of two actions.
            (Some(denies), permits) => {
                tests.extend(permits.map(|_| Test::Unknown));
                (Action::Deny, denies)
            }
            (_, Some(permits)) => (Action::Permit, permits),
            // Marking, logging or policing may end the search, or not.
            (_, None) => {
                tests.push(Test::Unknown);
                (Action::Permit, rule.line()?)
            }
        };
        tests.extend(rule.is_invalidated().then_some(Test::Unknown));
        packet_test::entry(action, at, family, &tests)
    };
    let mut entries = Vec::with_capacity(rules.len());
    entries.extend(rules.into_iter().filter_map(entry));
    entries.into()
}

fn add_tests(fields: Place<'_>, tests: &mut Vec<Test<'static>>) {
    for (name, field) in fields.entries() {
        let ports = || field.entries().map(|(port, _)| port).collect::<Vec<_>>();
        let test = match (name, field.word().map(|(word, _)| word)) {
            _ if field.is_invalidated() => Test::Unknown,
            ("ip" | "udp" | "mac", _) => {
                add_tests(field, tests);
                continue;
            }
            ("source-ip", Some(word)) => Test::Source(word),
            ("dest-ip", Some(word)) => Test::Destination(word),
            ("protocol", Some(word @ ("ipv4" | "ipv6" | "arp"))) => Test::Kind(word),
            ("protocol", Some(word)) => Test::Protocol(word),
            ("dscp", Some(word)) => Test::Dscp(word),
            ("source-mac" | "dest-mac", Some("any" | "ANY")) => continue,
            ("source-port" | "dest-port", _) if ports().is_empty() => continue,
            ("source-port", _) => Test::SourcePorts(ports()),
            ("dest-port", _) => Test::DestinationPorts(ports()),
            ("tcp", _) if field.entries().next().is_none() => continue,
            ("tcp" | "icmp-type" | "icmpv6-type" | "fragment", _) => Test::NotRoce,
            _ => Test::Unknown,
        };
        tests.push(test);
    }
}
