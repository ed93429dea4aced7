//! Which RoCE packets an access list picks out for a QoS class, and which it lets through.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use pest::Parser;
use pest::iterators::Pair;

use super::field_value;
use crate::model::*;
use crate::syntax::modal::{Command, Form};
use crate::syntax::words::PairExt;

#[derive(pest_derive::Parser)]
#[grammar = "../grammars/acl.pest"]
struct Grammar;

/// RoCE's source port is a hash, from here up.
const FIRST_SOURCE_PORT: u64 = 49152;

/// What the switch adds to the last entry's number.
const STEP: u64 = 10;

#[derive(Clone, Debug)]
struct Line {
    number: u64,
    /// Kept as typed, because few lists are ever used.
    text: Text,
    at: Origin,
    /// Another entry was given its number, which some releases refuse and others take as a replacement.
    is_contested: bool,
}

impl Line {
    fn rule(&self) -> &'static str {
        without_number(self.text.as_str())
    }

    fn cited(&self, is_understood: bool) -> Origin {
        Origin::new(self.at.path, self.at.line, if is_understood { self.text } else { "…".into() })
    }
}

fn without_keyword(entry: &str) -> &str {
    entry.strip_prefix("seq ").unwrap_or(entry)
}

fn without_number(entry: &str) -> &str {
    without_keyword(entry).trim_start_matches(|first: char| first.is_ascii_digit()).trim_start()
}

#[derive(Clone, Debug)]
pub struct AccessList {
    /// `None` for a MAC list.
    family: Option<IpFamily>,
    pub at: Origin,
    /// In the order of their numbers.
    lines: Vec<Line>,
    /// Worked out once, for all the ports that have the list.
    filter_entries: OnceLock<Arc<[FilterEntry]>>,
}

impl AccessList {
    pub fn new(family: Option<IpFamily>, at: Origin) -> Self {
        Self { family, at, lines: Vec::new(), filter_entries: OnceLock::new() }
    }

    /// Adds an entry, or removes the one that a `no` form names.
    pub fn edit(&mut self, text: Text, form: Form, at: Origin) {
        self.filter_entries.take();
        let undone = form.undoes().then(|| text.as_str().split_once(' ')).flatten();
        let entry = undone.map_or(text.as_str(), |(_, rest)| rest.trim());
        let number = without_keyword(entry).split_ascii_whitespace().next().and_then(|word| word.parse().ok());
        let rule = || without_number(entry);
        if form.undoes() {
            return self.lines.retain(|own| number.map_or(own.rule() != rule(), |number| own.number != number));
        }
        let number = number.unwrap_or_else(|| self.lines.last().map_or(STEP, |last| last.number.saturating_add(STEP)));
        let is_last = self.lines.last().is_none_or(|last| last.number <= number);
        let place = if is_last { self.lines.len() } else { self.lines.partition_point(|own| own.number <= number) };
        let rival = self.lines[..place].last_mut().filter(|own| own.number == number);
        let is_contested = match rival {
            Some(rival) if rival.rule() == rule() => return,
            Some(rival) => {
                rival.is_contested = true;
                true
            }
            None => false,
        };
        self.lines.insert(place, Line { number, text, at, is_contested });
    }

    pub fn resequence(&mut self, first: Option<u64>, step: Option<u64>) {
        let mut number = first.unwrap_or(STEP);
        for line in &mut self.lines {
            (line.number, number) = (number, number.saturating_add(step.unwrap_or(STEP)));
        }
    }

    fn rules(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(|line| !Command::new(line.rule()).is("remark", 3))
    }

    pub fn has_rules(&self) -> bool {
        self.rules().next().is_some()
    }

    pub fn matches(&self) -> impl Iterator<Item = (Match, Origin)> {
        self.rules().filter_map(|line| {
            let text = line.text.to_ascii_lowercase();
            let takes = match Grammar::parse(Rule::acl_entry, &text).ok().filter(|_| self.family.is_some()) {
                Some(mut fields) => fields
                    .try_fold(Match { family: self.family, ..Match::ANY }, |takes, field| narrow(takes, &field))?,
                None => Match::UNDECIDABLE,
            };
            Some((takes, line.cited(takes.certainty == Certainty::Certain)))
        })
    }

    pub fn filter_entries(&self) -> Arc<[FilterEntry]> {
        self.filter_entries.get_or_init(|| self.rules().filter_map(filter_entry).collect()).clone()
    }
}

/// `None` for an entry that RoCE cannot match.
fn filter_entry(line: &Line) -> Option<FilterEntry> {
    let text = line.text.to_ascii_lowercase();
    let action = if without_number(&text).starts_with("permit") { Action::Permit } else { Action::Deny };
    let fields = Grammar::parse(Rule::acl_entry, &text).or_else(|_| Grammar::parse(Rule::acl_standard, &text)).ok();
    let (mut takes, mut hosts) = (if fields.is_some() { Match::ANY } else { Match::UNDECIDABLE }, [None; 2]);
    let mut is_for_vxlan = false;
    for field in fields.into_iter().flatten() {
        match field.as_rule() {
            Rule::acl_deny => {}
            Rule::acl_source | Rule::acl_target => {
                let found = addresses(&field);
                hosts[usize::from(field.as_rule() == Rule::acl_target)] = found;
                let ports = field.child(Rule::acl_ports).filter(|_| field.as_rule() == Rule::acl_target);
                let has = |port: u64| ports.as_ref().and_then(|ports| covers(ports, [port; 2]));
                is_for_vxlan = action == Action::Deny
                    && has(ROCE_PORT.into()) == Some(false)
                    && has(VXLAN_PORT.into()) == Some(true);
                if !is_for_vxlan {
                    takes = narrow_by_ports(takes, &field)?;
                }
                if found.is_none() && field.child(Rule::acl_any).is_none() {
                    takes.certainty = Certainty::Possible;
                }
            }
            _ => takes = narrow(takes, &field)?,
        }
    }
    let ([source, destination], at) = (hosts, line.cited(takes.certainty == Certainty::Certain));
    let certainty = if line.is_contested { Certainty::Possible } else { takes.certainty };
    Some(FilterEntry { action, source, destination, dscps: takes.dscps, certainty, is_for_vxlan, at })
}

/// `None` for any address, for a group, and for what is not understood.
fn addresses(side: &Pair<'_, Rule>) -> Option<AddressMatch> {
    if let Some(prefix) = side.text(Rule::acl_prefix) {
        let Address { ip, prefix } = Address::parse(prefix)?;
        let every_bit = if ip.is_ipv4() { u32::MAX.into() } else { u128::MAX };
        return Some(AddressMatch { ip, wildcard: every_bit.checked_shr(prefix.into()).unwrap_or(0) });
    }
    let mut words = side.children(Rule::name).map(|word| word.as_str().parse::<IpAddr>().ok());
    let ip = words.next()??;
    let wildcard = match words.next() {
        Some(wildcard) => match wildcard? {
            IpAddr::V4(bits) => bits.to_bits().into(),
            IpAddr::V6(bits) => bits.to_bits(),
        },
        None => 0,
    };
    Some(AddressMatch { ip, wildcard })
}

/// `None` once the entry cannot match RoCE.
fn narrow(takes: Match, field: &Pair<'_, Rule>) -> Option<Match> {
    let possible = Match { certainty: Certainty::Possible, ..takes };
    match field.as_rule() {
        // QoS matching is said to ignore `deny`, which no source confirms.
        Rule::acl_deny | Rule::acl_other => Some(possible),
        Rule::acl_protocol => match field.as_str() {
            "ip" | "ipv6" => Some(takes),
            "udp" | "17" => Some(Match { only_roce: true, ..takes }),
            "0" => Some(possible),
            _ => None,
        },
        // RoCE is never fragmented.
        Rule::acl_fragments => None,
        Rule::acl_source | Rule::acl_target => {
            narrow_by_ports(if field.child(Rule::acl_any).is_some() { takes } else { possible }, field)
        }
        Rule::acl_marking => {
            let name = field.text(Rule::field)?;
            let value = field_value(name, field.text(Rule::name)?);
            let Ok(value) = value else { return Some(possible) };
            let dscps =
                if name == "dscp" { DscpSet(1 << value) } else { DscpSet::with_precedence(Priority::new(value)?) };
            Some(Match { dscps, ..takes })
        }
        _ => Some(takes),
    }
}

fn narrow_by_ports(takes: Match, side: &Pair<'_, Rule>) -> Option<Match> {
    let Some(ports) = side.child(Rule::acl_ports) else { return Some(takes) };
    let sent = if side.as_rule() == Rule::acl_source { [FIRST_SOURCE_PORT, 65535] } else { [ROCE_PORT.into(); 2] };
    match covers(&ports, sent) {
        Some(is_covered) => is_covered.then_some(takes),
        None => Some(Match { certainty: Certainty::Possible, ..takes }),
    }
}

/// Whether a port test passes for every port from `low` to `high`, for none, or (`None`) for some.
fn covers(ports: &Pair<'_, Rule>, [low, high]: [u64; 2]) -> Option<bool> {
    let test = ports.child(Rule::acl_range).or(ports.child(Rule::acl_compare))?;
    // Every port that has a name is a low one.
    let numbers: Vec<u64> = test.children(Rule::acl_port).map(|port| port.as_str().parse().unwrap_or(1)).collect();
    let (first, last) = (*numbers.first()?, *numbers.last()?);
    let within = |first: u64, last: u64| {
        if first <= low && high <= last { Some(true) } else { (last < low || high < first).then_some(false) }
    };
    let is_listed = || {
        let mut tests = numbers.iter().map(|port| within(*port, *port));
        tests.try_fold(false, |is_listed, is_equal| Some(is_listed | is_equal?))
    };
    match test.text(Rule::acl_operator) {
        Some("lt") => within(0, first.saturating_sub(1)),
        Some("gt") => within(first.saturating_add(1), u64::MAX),
        Some("eq") => is_listed(),
        Some("neq") => is_listed().map(|is_listed| !is_listed),
        _ => within(first, last),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn certainty(entry: &str) -> Option<Certainty> {
        let mut list = AccessList::new(Some(IpFamily::V4), Origin::default());
        list.edit(entry.into(), Form::Plain, Origin::default());
        list.matches().next().map(|(takes, _)| takes.certainty)
    }

    #[test]
    fn only_udp_to_port_4791_is_roce() {
        for entry in
            ["10 permit udp any any eq 4791", "permit ip any any dscp af31", "permit udp any any range 4000 5000"]
        {
            assert_eq!(certainty(entry), Some(Certainty::Certain), "{entry}");
        }
        for entry in
            ["10 permit udp 10.0.0.0/8 any eq 4791", "10 deny udp any any eq 4791", "permit udp any any portgroup G"]
        {
            assert_eq!(certainty(entry), Some(Certainty::Possible), "{entry}");
        }
        for entry in [
            "10 permit tcp any any eq 4791",
            "10 permit udp any eq 4791 any",
            "permit udp any any eq ntp",
            "5 remark x",
        ] {
            assert_eq!(certainty(entry), None, "{entry}");
        }
    }
}
