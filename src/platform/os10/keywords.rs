//! OS10's keywords, and how its text is laid out.
//!
//! Scripts for it are indented anyhow, so the reader goes by the commands, as the switch does.

use std::sync::{Arc, LazyLock};
use std::thread::LocalKey;

use super::Os10;
use super::config::{Binding, OwnOpener, Table};
use super::parse::bind;
use crate::platform::commands::CommandTable;
use crate::platform::modal::{Cache, Cli, Fate, Fault, Home, Opener, Parsed, Statement};
use crate::syntax::modal::Subject::*;
use crate::syntax::modal::*;
use crate::syntax::transcript::Line;

const PORT: &[Mode] = &[Mode::Interface];
const CLASS: &[Mode] = &[Mode::PolicyMap];
/// Trust maps, qos-maps and WRED profiles.
pub const MAP: &[Mode] = &[Mode::QosProfile];
pub const PORT_OR_SYSTEM: &[Mode] = &[Mode::Interface, Mode::SystemQos];
pub const DETECTING: &[Mode] = &[Mode::Interface, Mode::SystemQos, Mode::PolicyMap, Mode::QosProfile];

const KINDS: &str = "type qos network-qos queuing application control-plane match-any match-all";
const DETECT_WORDS: &str =
    "ecn color green yellow red minimum-threshold maximum-threshold drop-probability weight pool";
const MATCH_WORDS: &str = "qos-group queue cos dscp ip ipv6 ip-any mac access-group name vlan precedence not all";
const POLICIES: &[(&str, Subject)] =
    &[("qos", QosPolicy), ("network-qos", NetworkQosPolicy), ("queuing", QueuingPolicy)];
const SWITCHPORT_SETTINGS: &[(&str, Subject)] =
    &[("allowed", AllowedVlans), ("mode", PortMode), ("access", AccessVlan)];
const PFC: Keyword = keyword("priority-flow-control", 9, "mode on off").affects(Pfc, Mode::ANY);

const fn tuning(word: &'static str, shortest: usize) -> Keyword {
    keyword(word, shortest, "").affects(Tuning, &[])
}

const KEYWORDS: &[Keyword] = &[
    other_block("control-plane"),
    other_block("line"),
    other_block("monitor").when(|command| command.second() == "session"),
    other_block("openflow"),
    other_block("port-group"),
    other_block("route-map"),
    other_block("router"),
    other_block("spanning-tree").when(|command| command.rest == "mst configuration"),
    other_block("support-assist"),
    other_block("telemetry"),
    other_block("uplink-state-group"),
    keyword("backup", 3, "destination ipv6 vrf interval"),
    keyword("bandwidth", 3, "percent").affects(Scheduling, CLASS),
    tuning("buffer-statistics-tracking", 7),
    keyword("channel-group", 3, "mode active passive on").affects(Switchport, &[]),
    keyword("class", 3, KINDS).affects(Class, CLASS),
    keyword("class-map", 6, KINDS).affects(Header, &[]),
    keyword("dcbx", 3, "enable").when(|command| command.second_is(&["enable"], 1)),
    keyword("default", 3, "mtu vlan-id"),
    keyword("discovery-interface", 4, ""),
    keyword("encapsulation", 3, "dot1q vlan"),
    tuning("ets", 3),
    keyword("evi", 3, ""),
    keyword("evpn", 4, ""),
    keyword("flowcontrol", 4, "receive transmit on off").affects(LinkPause, PORT),
    keyword("hostname", 5, ""),
    keyword("interface", 9, "breakout map").when(|command| command.second_is(&["breakout"], 2)),
    keyword("interface", 3, "range").affects(Interface, &[]),
    keyword("ip", 2, "access-list").when(|command| command.opens_access_list()),
    keyword("ip", 2, "vrf forwarding").when(|command| command.second() == "vrf"),
    keyword("ipv6", 4, "access-list").when(|command| command.opens_access_list()),
    keyword("lldp", 4, "transmit receive enable"),
    keyword("mac", 3, "access-list").when(|command| command.opens_access_list()),
    keyword("match", 3, MATCH_WORDS).affects(Match, &[Mode::ClassMap]),
    keyword("member-interface", 7, "vlan-tag untagged"),
    keyword("mtu", 3, "").affects(Mtu, PORT),
    keyword("nve", 3, ""),
    keyword("pause", 3, "buffer-size pause-threshold resume-threshold").affects(Pause, CLASS),
    keyword("pfc-cos", 5, "").affects(Pause, CLASS),
    tuning("pfc-max-buffer-size", 5),
    tuning("pfc-shared-buffer-size", 6),
    tuning("pfc-shared-headroom-buffer-size", 12),
    keyword("police", 6, "").affects(Set, CLASS),
    keyword("policy-map", 3, KINDS).affects(Header, &[]),
    PFC.shortest(3).when(|command| command.second_is(&["mode"], 1)),
    keyword("priority", 3, "").affects(Scheduling, CLASS),
    PFC,
    keyword("qos-group", 5, "dscp dot1p color green").affects(DscpMap, MAP),
    keyword("qos-map", 5, "traffic-class").affects(QueueMap, PORT_OR_SYSTEM),
    tuning("qos-rate-adjust", 5),
    keyword("queue", 5, "qos-group type ucast mcast").affects(QueueMap, MAP),
    tuning("queue-limit", 6),
    keyword("random-detect", 3, DETECT_WORDS).affects(Congestion, DETECTING),
    keyword("service-policy", 8, "input output type qos network-qos queuing application control-plane")
        .affects(Policy, PORT_OR_SYSTEM)
        .narrowed_by(POLICIES),
    keyword("set", 3, "qos-group dscp cos color").affects(Set, CLASS),
    tuning("shape", 3),
    keyword("shutdown", 4, ""),
    keyword("switchport", 2, "mode access trunk vlan allowed")
        .affects(Switchport, PORT)
        .narrowed_by(SWITCHPORT_SETTINGS),
    keyword("system", 3, "qos").when(|command| command.second_is(&["qos"], 1)),
    keyword("trust", 5, "dscp-map dot1p-map").affects(Header, &[]).when(|command| command.second().contains('-')),
    keyword("trust", 5, "").affects(Trust, &[Mode::Interface, Mode::SystemQos, Mode::PolicyMap]),
    keyword("trust-map", 6, "dscp dot1p").affects(Trust, PORT_OR_SYSTEM),
    keyword("virtual-network", 9, ""),
    keyword("vlan-id", 7, ""),
    keyword("vlt-domain", 5, ""),
    keyword("vni", 3, ""),
    keyword("vrf", 3, ""),
    keyword("vxlan-vni", 7, ""),
    keyword("wred", 4, "").affects(Header, &[]),
];

thread_local!(static CACHE: Cache<Os10> = Cache::new(KEYWORDS));

/// Whether a line that both a block and the whole switch take is meant for the block.
fn is_inside(modes: &ModeStack, own: &[Mode], place: Place) -> bool {
    let is_set_off = modes.indentation == Indentation::Indented || place.next_indent > Some(place.indent);
    modes.is_in(own) && (place.is_nested || !is_set_off)
}

impl Cli for Os10 {
    const NESTING_MODES: &[Mode] = &[Mode::PolicyMap];
    const CACHE: &'static LocalKey<Cache<Self>> = &CACHE;

    fn commands() -> &'static CommandTable {
        static TABLE: LazyLock<CommandTable> =
            LazyLock::new(|| CommandTable::new(include_str!("../../../rules/data/commands/os10.toml")));
        &TABLE
    }

    fn command<'a>(_: &ModeStack, text: &'a str) -> Option<Command<'a>> {
        Some(Command::new(text))
    }

    fn may_misspell(keyword: &Keyword, modes: &ModeStack, _: Place) -> bool {
        matches!(keyword.subject, LinkPause | Pfc | Policy | Trust | QueueMap | Congestion | Pause)
            && modes.is_in(keyword.modes)
    }

    fn names_ports(line: &str) -> bool {
        line.to_ascii_lowercase().contains(" eth") && line.contains('/')
    }

    fn exception(
        modes: &mut ModeStack,
        parsed: &Arc<Parsed<Self>>,
        keyword: Option<&Keyword>,
        place: Place,
    ) -> Option<Fate<Self>> {
        let instead = |statement| {
            let Parsed { subject, form, shown, command, .. } = **parsed;
            Some(Fate::Statement(Arc::new(Parsed { statement, subject, form, shown, command })))
        };
        match (parsed.subject, &parsed.statement) {
            // The line that opens a qos-map also binds it.
            (_, Statement::Open(Opener::Own(_, OwnOpener::Map(table @ Table::GroupToQueue, name))))
                if is_inside(modes, PORT_OR_SYSTEM, place) =>
            {
                instead(bind(Binding::Map(*table), Some(*name).filter(|name| !name.is_empty())))
            }
            // The line that opens a virtual network also puts a VLAN into it.
            (_, Statement::Set(..)) if keyword?.word == "virtual-network" && !is_inside(modes, PORT, place) => {
                modes.leave();
                Some(Fate::Statement(parsed.clone()))
            }
            (Pfc, Statement::Set(Home::In(own), _)) if !modes.is_in(own) && parsed.command.ends_with(" on") => {
                instead(Statement::Unusable(Fault::Unread))
            }
            (Tuning, _) if modes.is_in(Mode::QOS) || modes.is_in(PORT) => Some(Fate::Skipped),
            _ => None,
        }
    }

    fn misplaced(modes: &mut ModeStack, command: &Command<'_>, place: Place) -> Fate<Self> {
        let may_set_qos = modes.is_in(Mode::QOS) && !command.is("description", 3);
        if place.is_nested {
            return if may_set_qos { Fate::unknown_qos() } else { Fate::Skipped };
        }
        if modes.indentation == Indentation::Indented || may_set_qos {
            modes.leave();
        }
        Fate::Stray
    }

    fn continues(text: &str, next: &Line<'_>) -> bool {
        const STARTS: [&str; 5] = ["minimum-t", "maximum-t", "drop-prob", "pause-thr", "resume-thr"];
        (text.starts_with("ran") || text.starts_with("pause"))
            && (next.first_word().bytes().all(|byte| byte.is_ascii_digit())
                || STARTS.iter().any(|start| next.text.starts_with(start)))
    }
}
