//! The part of NVUE's object model that bears on RoCE. Commands and YAML both spell paths through it.

type Fields = &'static [(&'static str, Shape)];

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// An object whose other fields do not matter.
    Open(Fields),
    /// An object with no other fields, so that a line with one is unread.
    Closed(Fields),
    /// An object whose other fields matter only by being there.
    Noted(Fields),
    /// A collection.
    Each(Key, &'static Shape),
    Leaf(Kind),
    /// It exists, and nothing in it matters.
    Skipped,
    /// A QoS keyword that NVUE does not have here.
    Misplaced,
}

#[derive(Clone, Copy, Debug)]
pub enum Key {
    Name,
    Interfaces,
    /// Lists and ranges of numbers up to this one.
    Numbers(u64),
    Address,
    /// BGP's neighbours, of which only interfaces are kept.
    Peers,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Number(u64, u64),
    Choice(&'static [&'static str]),
    /// A choice to which releases keep adding.
    OpenChoice(&'static [&'static str]),
    /// On or off, in any release's spelling.
    Switch,
    Dscp,
    /// A VLAN, `auto` or `none`.
    Vlan,
    /// VLANs, which add up over several lines.
    Vlans,
    Word,
    /// Free text, which is never shown.
    Prose,
}

use Shape::{Closed, Each, Leaf, Misplaced, Noted, Open, Skipped};

const SWITCH: Shape = Leaf(Kind::Switch);
const WORD: Shape = Leaf(Kind::Word);
const PRIORITY: Shape = Leaf(Kind::Number(0, 7));
const BYTES: Shape = Leaf(Kind::Number(0, u32::MAX as u64));
const PERCENT: Shape = Leaf(Kind::Number(0, 100));
const PRIORITIES: Shape = Each(Key::Numbers(7), &Closed(&[]));
const NAMES: Shape = Each(Key::Name, &Skipped);
/// Some releases call it `state`.
const ENABLE: (&str, Shape) = ("enable", SWITCH);

pub const ROOT: Shape = Open(&[
    ("interface", Each(Key::Interfaces, &INTERFACE)),
    ("qos", QOS),
    ("bridge", Open(&[("domain", Each(Key::Name, &BRIDGE))])),
    ("mlag", Open(&[ENABLE, ("backup", Each(Key::Name, &Skipped))])),
    ("nve", Open(&[("vxlan", VXLAN)])),
    ("vrf", Each(Key::Name, &Open(&[("evpn", Open(&[ENABLE, ("vni", NAMES)])), ("router", ROUTER)]))),
    ("acl", Each(Key::Name, &Open(&[("type", WORD), ("rule", Each(Key::Name, &ACL_RULE))]))),
    (
        "system",
        Open(&[("hostname", WORD), ("do-spx", Skipped), ("config", Open(&[("apply", APPLY), ("snippet", SNIPPETS)]))]),
    ),
]);

/// The top-level objects that tell NVUE's YAML from other YAML.
pub const SECTIONS: [&str; 13] = [
    "acl",
    "bridge",
    "evpn",
    "interface",
    "maintenance",
    "mlag",
    "nve",
    "platform",
    "qos",
    "router",
    "service",
    "system",
    "vrf",
];

const APPLY: Shape = Open(&[("ignore", Each(Key::Name, &Skipped))]);
const SNIPPETS: Shape = Each(Key::Name, &Open(&[("file", Leaf(Kind::Prose))]));
const ACL_RULE: Shape = Open(&[
    ("action", Open(&[("permit", Skipped), ("deny", Skipped), ("set", Skipped), ("police", Skipped)])),
    (
        "match",
        Noted(&[("ip", IP_MATCH), ("mac", Noted(&[("protocol", WORD), ("source-mac", WORD), ("dest-mac", WORD)]))]),
    ),
]);
const IP_MATCH: Shape = Noted(&[
    ("source-ip", WORD),
    ("dest-ip", WORD),
    ("protocol", WORD),
    ("dscp", WORD),
    ("source-port", NAMES),
    ("dest-port", NAMES),
    ("udp", Noted(&[("source-port", NAMES), ("dest-port", NAMES)])),
    ("tcp", Noted(&[])),
]);
const ACL_DIRECTION: Shape = Open(&[("control-plane", Skipped)]);
const ROUTER: Shape = Open(&[
    ("static", Each(Key::Name, &Open(&[("via", Each(Key::Name, &Open(&[("vrf", WORD)])))]))),
    (
        "bgp",
        Open(&[
            ("neighbor", Each(Key::Peers, &Skipped)),
            (
                "address-family",
                Each(Key::Name, &Open(&[("route-import", Open(&[("from-vrf", Open(&[("list", NAMES)]))]))])),
            ),
            ("route-import", Open(&[("from-evpn", Open(&[("route-target", NAMES)]))])),
        ]),
    ),
]);
const BRIDGE: Shape = Open(&[
    ("vlan", Each(Key::Numbers(4094), &Open(&[("vni", Each(Key::Name, &Skipped))]))),
    ("untagged", Leaf(Kind::Vlan)),
    ("vlan-vni-offset", WORD),
    ("encap", WORD),
]);
const OUTER_DSCP: Shape =
    Open(&[("action", Leaf(Kind::Choice(&["derive", "copy", "set"]))), ("value", Leaf(Kind::Dscp))]);
const VXLAN: Shape = Open(&[ENABLE, ("encapsulation", Open(&[("dscp", OUTER_DSCP)]))]);

const ADDRESS: (&str, Shape) = ("address", Each(Key::Address, &Skipped));
const IP: Shape = Open(&[ADDRESS, ("vrf", WORD), ("vrr", Open(&[ADDRESS])), ("dhcp-client", Skipped)]);
const LINK: Shape = Open(&[
    ("mtu", Leaf(Kind::Number(552, 9216))),
    ("state", Leaf(Kind::OpenChoice(&["up", "down"]))),
    ("breakout", WORD),
    ("speed", WORD),
    ("fec", WORD),
    ("auto-negotiate", WORD),
]);
const BRIDGE_PORT: Shape =
    Open(&[("access", Leaf(Kind::Vlan)), ("untagged", Leaf(Kind::Vlan)), ("vlan", Leaf(Kind::Vlans))]);
const BINDING: Shape = Closed(&[("profile", WORD)]);

const INTERFACE: Shape = Open(&[
    ("type", WORD),
    ("description", Leaf(Kind::Prose)),
    ("link", LINK),
    ("ip", IP),
    ("ipv4", IP),
    ("ipv6", IP),
    ("vrf", WORD),
    ("vlan", Leaf(Kind::Vlan)),
    ("base-interface", WORD),
    ("bond", Open(&[("member", Each(Key::Interfaces, &Skipped)), ("mode", WORD), ("lacp-bypass", SWITCH)])),
    ("bridge", Open(&[("domain", Each(Key::Name, &BRIDGE_PORT))])),
    ("acl", Each(Key::Name, &Open(&[("inbound", ACL_DIRECTION), ("outbound", ACL_DIRECTION)]))),
    ("router", Open(&[("ospf", Skipped), ("pbr", Open(&[("map", NAMES)]))])),
    (
        "qos",
        Closed(&[
            ("mapping", BINDING),
            ("pfc", BINDING),
            ("link-pause", BINDING),
            ("congestion-control", BINDING),
            ("egress-scheduler", BINDING),
            ("remark", BINDING),
            ("pfc-watchdog", Closed(&[ENABLE])),
            ("egress-shaper", Skipped),
            ("headroom", Skipped),
            ("shared-headroom-pool", Skipped),
        ]),
    ),
    ("mtu", Misplaced),
    ("pfc", Misplaced),
    ("roce", Misplaced),
]);

pub const ROCE_MODES: &[&str] = &["lossless", "lossy", "lossless-single-ipool", "lossy-multi-tc", "dci-1"];

const QOS: Shape = Closed(&[
    ("roce", Closed(&[ENABLE, ("mode", Leaf(Kind::OpenChoice(ROCE_MODES))), ("cable-length", CABLE)])),
    ("mapping", Each(Key::Name, &MAPPING)),
    ("pfc", Each(Key::Name, &PAUSE)),
    ("link-pause", Each(Key::Name, &PAUSE)),
    ("congestion-control", Each(Key::Name, &Closed(&[("traffic-class", Each(Key::Numbers(7), &CONGESTION))]))),
    ("egress-scheduler", Each(Key::Name, &Closed(&[("traffic-class", Each(Key::Numbers(7), &SCHEDULER))]))),
    ("egress-queue-mapping", Each(Key::Name, &Closed(&[("switch-priority", Each(Key::Numbers(7), &QUEUE))]))),
    ("remark", Each(Key::Name, &REMARK)),
    ("traffic-pool", Each(Key::Name, &POOL)),
    ("advance-buffer-config", Skipped),
    ("egress-shaper", Skipped),
    ("pfc-watchdog", Skipped),
]);

const POOL: Shape = Closed(&[("memory-percent", Leaf(Kind::Number(1, 100))), ("switch-priority", PRIORITIES)]);
const CABLE: Shape = Leaf(Kind::Number(1, 100_000));
const TRUST: Shape = Leaf(Kind::Choice(&["l2", "l3", "both", "port"]));
const TO_PRIORITY: Shape = Closed(&[("switch-priority", PRIORITY)]);
const MAPPING: Shape = Closed(&[
    ("trust", TRUST),
    ("dscp", Each(Key::Numbers(63), &TO_PRIORITY)),
    ("pcp", Each(Key::Numbers(7), &TO_PRIORITY)),
    ("port-default-sp", PRIORITY),
]);
const PAUSE: Shape = Closed(&[
    ("switch-priority", PRIORITIES),
    ("tx", SWITCH),
    ("rx", SWITCH),
    ("cable-length", CABLE),
    ("port-buffer", WORD),
    ("xoff-threshold", WORD),
    ("xon-threshold", WORD),
    ("small-packet-probability", WORD),
]);
const CONGESTION: Shape = Closed(&[
    ("ecn", SWITCH),
    ("red", SWITCH),
    ("min-threshold", BYTES),
    ("max-threshold", BYTES),
    ("probability", PERCENT),
]);
const SCHEDULER: Shape = Closed(&[("mode", Leaf(Kind::Choice(&["dwrr", "strict"]))), ("bw-percent", PERCENT)]);
const QUEUE: Shape = Closed(&[("traffic-class", PRIORITY)]);
const REMARK: Shape = Closed(&[
    ("rewrite", Leaf(Kind::OpenChoice(&["l2", "l3", "both"]))),
    ("switch-priority", Each(Key::Numbers(7), &Closed(&[("dscp", Leaf(Kind::Dscp)), ("pcp", PRIORITY)]))),
]);

/// The shortest start of a keyword that is taken for it.
const SHORTEST_ABBREVIATION: usize = 3;

/// The keyword that a word which names no field misspells, where skipping it would lose a setting that RoCE needs.
pub fn misspelt(shape: Shape, word: &str) -> Option<&'static str> {
    let Open(fields) = shape else { return None };
    ["interface", "link", "mtu", "qos"].into_iter().find(|keyword| {
        keyword.len().abs_diff(word.len()) <= 1
            && fields.iter().any(|(name, _)| name == keyword)
            && strsim::osa_distance(keyword, word) == 1
    })
}

/// The field that a word names or abbreviates.
pub fn field(fields: Fields, word: &str) -> Option<(&'static str, Shape)> {
    let spelt_otherwise = || {
        let switch = fields.iter().find(|field| field.0 == ENABLE.0);
        let spellings = || fields.iter().map(|field| (field.0, field)).chain(switch.map(|field| ("state", field)));
        let starts = |name: &str| name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        let mut candidates = spellings().filter(|(name, _)| word.len() >= SHORTEST_ABBREVIATION && starts(name));
        let abbreviated = || candidates.next().filter(|_| candidates.next().is_none());
        Some(spellings().find(|(name, _)| name.eq_ignore_ascii_case(word)).or_else(abbreviated)?.1)
    };
    fields.iter().find(|(name, _)| *name == word).or_else(spelt_otherwise).copied()
}
