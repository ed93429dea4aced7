//! EOS's keywords, and how its text is laid out.
//!
//! Like the switch, the reader goes by the commands. Indentation only shows what lies in a block that is not read.

use std::sync::{Arc, LazyLock};
use std::thread::LocalKey;

use super::Eos;
use crate::platform::commands::CommandTable;
use crate::platform::modal::{Cache, Cli, Fate, Fault, Home, Opener, Parsed, Statement};
use crate::syntax::modal::Subject::*;
use crate::syntax::modal::*;
use crate::syntax::transcript::Line;

/// What EOS indents each level by.
pub const INDENT: u32 = 3;

const PORT: &[Mode] = &[Mode::Interface];
pub const PORT_OR_PROFILE: &[Mode] = &[Mode::Interface, Mode::QosProfile];

const DETECT_WORDS: &str = "ecn drop count minimum-threshold maximum-threshold max-mark-probability drop-probability \
    drop-precedence weight segments kbytes mbytes bytes microseconds milliseconds delay threshold non-ect";

const PFC_WORDS: &str = "on off priority no-drop drop mode all pause watchdog default timeout port timer action";
const QOS_WORDS: &str = "to trust dscp cos map profile traffic-class tx-queue uc-tx-queue mc-tx-queue rewrite \
    drop-precedence exp random-detect ecn global-buffer";
const SWITCHPORT_WORDS: &str =
    "mode access trunk vlan native allowed all add remove except none default routed translation dot1q-tunnel";

const PFC: Keyword = keyword("priority-flow-control", 9, PFC_WORDS).affects(Pfc, Mode::ANY).narrowed_by(&[
    ("pause", Watchdog),
    ("watchdog", Watchdog),
    ("watch-dog-interval", Watchdog),
]);
const LINK_PAUSE: Keyword = keyword("flowcontrol", 5, "receive send on off desired").affects(LinkPause, PORT);
const SWITCHPORT_SETTINGS: &[(&str, Subject)] =
    &[("allowed", AllowedVlans), ("access", AccessVlan), ("mode", PortMode), ("vlan", Plain)];
const QOS: Keyword = keyword("qos", 2, QOS_WORDS);

const KEYWORDS: &[Keyword] = &[
    other_block("control-plane"),
    other_block("cvx"),
    other_block("daemon"),
    other_block("event-handler"),
    other_block("flow").when(|command| command.second() == "tracking"),
    other_block("group"),
    other_block("hardware").when(|command| command.second() == "tcam"),
    other_block("maintenance"),
    other_block("management"),
    other_block("mcs"),
    other_block("monitor").when(|command| !matches!(command.second(), "link-flap" | "session")),
    other_block("mpls").when(|command| command.second() == "rsvp"),
    other_block("patch"),
    other_block("queue-monitor").when(|command| command.second() == "streaming"),
    other_block("role"),
    other_block("route-map"),
    other_block("router"),
    other_block("system").when(|command| matches!(command.second(), "control-plane" | "l1")),
    other_block("traffic-policies"),
    other_block("vrf").when(|command| matches!(command.second(), "instance" | "definition")),
    keyword("bandwidth", 3, "percent guaranteed weight").affects(Scheduling, &[Mode::Queue]),
    keyword("buffer", 3, "").affects(Tuning, &[]),
    keyword("channel-group", 3, "mode active passive on").affects(Switchport, &[]),
    keyword("class", 3, "insert-before").affects(Class, &[Mode::PolicyMap]),
    keyword("class-map", 6, "type qos match-any match-all"),
    keyword("comment", 7, "").affects(Tuning, &[]),
    keyword("counter", 7, "").affects(Tuning, &[]),
    keyword("dcbx", 3, "mode ieee cee none"),
    keyword("domain-id", 3, ""),
    keyword("drop-precedence", 4, "").affects(Tuning, &[]),
    keyword("encapsulation", 3, "dot1q vlan inner"),
    LINK_PAUSE,
    // Flow tracking's commands start with `flow` too.
    LINK_PAUSE.shortest(4).when(|command| command.second_is(&["receive", "send"], 2)),
    keyword("hostname", 5, ""),
    keyword("interface", 3, "range defaults profile").affects(Interface, &[]),
    keyword("ip", 2, "access-list standard").when(|command| command.opens_access_list()),
    keyword("ipv6", 4, "access-list standard").when(|command| command.opens_access_list()),
    keyword("l2", 2, "mtu mru").affects(FrameLimit, PORT).when(|command| command.second_is(&["mtu", "mru"], 1)),
    keyword("latency", 3, "").affects(Tuning, &[]),
    keyword("lldp", 4, "transmit receive run"),
    keyword("mac", 3, "access-list").when(|command| command.opens_access_list()),
    keyword("match", 3, "dscp cos ip ipv6 mac access-group vlan ecn mpls").affects(Match, &[Mode::ClassMap]),
    keyword("mc-tx-queue", 2, "").affects(Queue, PORT_OR_PROFILE),
    keyword("mlag", 4, "configuration"),
    keyword("mtu", 3, "").affects(Mtu, PORT),
    keyword("peer-address", 6, "heartbeat"),
    keyword("peer-link", 6, ""),
    keyword("police", 6, "").affects(Set, &[Mode::PolicyMap]),
    keyword("policy-map", 3, "type qos quality-of-service"),
    PFC.shortest(3).when(|command| command.second_is(&["on", "priority", "pause", "mode", "all"], 2)),
    keyword("priority", 3, "strict").affects(Scheduling, &[Mode::Queue]),
    PFC,
    keyword("priority-group", 10, "").affects(Tuning, &[]),
    keyword("profile", 4, "").affects(Profile, &[]),
    QOS.affects(Trust, PORT_OR_PROFILE).when(|command| command.second_is(&["trust", "cos"], 1)),
    // A map that a port names takes the place of its trust.
    QOS.affects(Trust, PORT_OR_PROFILE)
        .when(|command| command.second_is(&["map"], 1) && command.rest.split(' ').nth(2) == Some("to")),
    QOS.affects(DscpMap, Mode::ANY)
        .narrowed_by(&[("dscp", DscpMap), ("cos", CosMap), ("traffic-class", QueueMap)])
        .when(|command| command.second_is(&["map"], 1)),
    QOS.affects(Tuning, &[]),
    keyword("queue", 5, "").affects(Tuning, &[]),
    keyword("random-detect", 3, DETECT_WORDS).affects(Congestion, PORT_OR_PROFILE),
    keyword("scheduler", 8, "").affects(Tuning, &[]),
    keyword("service-policy", 10, "type qos input output").affects(Policy, PORT_OR_PROFILE),
    keyword("service-profile", 10, "").affects(Profile, PORT),
    keyword("set", 3, "traffic-class dscp cos drop-precedence").affects(Set, &[Mode::PolicyMap]),
    keyword("shape", 3, "").affects(Tuning, &[]),
    keyword("shutdown", 3, ""),
    keyword("switchport", 2, SWITCHPORT_WORDS).affects(Switchport, PORT).narrowed_by(SWITCHPORT_SETTINGS),
    keyword("traffic-policy", 14, "input"),
    keyword("tx-queue", 2, "").affects(Queue, PORT_OR_PROFILE),
    keyword("uc-tx-queue", 2, "").affects(Queue, PORT_OR_PROFILE),
    keyword("vlan", 4, "").when(|command| command.rest.starts_with(|first: char| first.is_ascii_digit())),
    keyword("vrf", 3, "forwarding"),
    keyword("vxlan", 3, "vlan vrf vni add remove qos dscp propagation encapsulation"),
];

thread_local!(static CACHE: Cache<Eos> = Cache::new(KEYWORDS));

impl Cli for Eos {
    const NESTING_MODES: &[Mode] = &[Mode::PolicyMap];
    const CACHE: &'static LocalKey<Cache<Self>> = &CACHE;

    fn commands() -> &'static CommandTable {
        static TABLE: LazyLock<CommandTable> =
            LazyLock::new(|| CommandTable::new(include_str!("../../../rules/data/commands/eos.toml")));
        &TABLE
    }

    fn command<'a>(modes: &ModeStack, text: &'a str) -> Option<Command<'a>> {
        // An interface profile holds its lines behind this word.
        Some(Command::new(text.strip_prefix("command ").filter(|_| modes.is_in(PORT)).unwrap_or(text)))
    }

    fn may_misspell(keyword: &Keyword, _: &ModeStack, _: Place) -> bool {
        matches!(keyword.subject, LinkPause | Pfc | Profile | Policy | Queue | Congestion)
    }

    fn names_ports(line: &str) -> bool {
        let mut words = line.split_ascii_whitespace().skip(1);
        words.next().is_some_and(|first| abbreviates(first.get(..2).unwrap_or(first), "ethernet"))
            && !words.any(|word| word.trim_end_matches([':', '.', ',']).bytes().all(|byte| byte.is_ascii_alphabetic()))
    }

    fn exception(
        modes: &mut ModeStack,
        parsed: &Arc<Parsed<Self>>,
        _: Option<&Keyword>,
        place: Place,
    ) -> Option<Fate<Self>> {
        let turns_on = || !parsed.form.undoes() && !parsed.command.ends_with(" off");
        match (parsed.subject, &parsed.statement) {
            // `router bgp` has a `vlan` command too, and only indentation or `exit` shows that the block has ended.
            (_, Statement::Open(Opener::Vlans(_))) => {
                let may_be_inside = modes.mode() == Mode::Other && modes.indentation != Indentation::Indented;
                (place.is_nested || may_be_inside && parsed.form.undoes()).then_some(Fate::Stray)
            }
            // Only a port or a profile takes these, though some guides show them as global.
            (Pfc, Statement::Set(Home::In(own), _)) if !modes.is_in(own) && turns_on() => {
                modes.leave();
                Some(Fate::Statement(Parsed::new(Statement::Unusable(Fault::Unread), Pfc, parsed.form, parsed.shown)))
            }
            (Tuning, Statement::Unusable(Fault::Unread)) if modes.is_in(Mode::QOS) => Some(Fate::Skipped),
            // An interface has a `bandwidth` command of its own.
            (Scheduling, Statement::Unusable(_)) if place.is_nested && modes.queue >= Some(place.indent) => {
                Some(Fate::Stray)
            }
            _ => None,
        }
    }

    fn misplaced(modes: &mut ModeStack, command: &Command<'_>, place: Place) -> Fate<Self> {
        modes.queue.take_if(|indent| place.indent <= *indent);
        let may_set_qos = modes.is_in(Mode::QOS) && !command.is("description", 3);
        if place.is_nested {
            return if may_set_qos && !command.form.undoes() { Fate::unknown_qos() } else { Fate::Skipped };
        }
        let is_command =
            command.text.starts_with(|first: char| first.is_ascii_lowercase()) && !command.text.ends_with([':', '.']);
        if is_command && place.next_indent == Some(place.indent + INDENT) {
            modes.enter(Mode::Other, place);
        } else if modes.indentation == Indentation::Indented || may_set_qos {
            modes.leave();
        }
        Fate::Stray
    }

    fn continues(text: &str, next: &Line<'_>) -> bool {
        const STARTS: [&str; 8] = ["max", "drop-prob", "weight", "kbytes", "mbytes", "bytes", "segments", "mi"];
        text.starts_with("ran")
            && (next.first_word().bytes().all(|byte| byte.is_ascii_digit())
                || STARTS.iter().any(|start| next.text.starts_with(start)))
    }
}
