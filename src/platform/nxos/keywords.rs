//! NX-OS's keywords, and how its text is laid out.

use std::sync::{Arc, LazyLock};
use std::thread::LocalKey;

use super::Nxos;
use crate::platform::commands::CommandTable;
use crate::platform::modal::{Cache, Cli, Fate, Fault, Home, Parsed, Statement, find_keyword};
use crate::syntax::modal::Subject::*;
use crate::syntax::modal::*;
use crate::syntax::transcript::Line;

const PORT: &[Mode] = &[Mode::Interface];
/// Pasted text is too loose for these to be told apart, so each takes the others' lines.
const QOS: &[Mode] = &[Mode::ClassMap, Mode::PolicyMap, Mode::SystemQos];
const PORT_OR_QOS: &[Mode] = &[Mode::Interface, Mode::ClassMap, Mode::PolicyMap, Mode::SystemQos];

const MAP_WORDS: &str = "type qos queuing network-qos control-plane match-any match-all match-first insert-before";
const DETECT_WORDS: &str = "minimum-threshold maximum-threshold drop-probability weight ecn kbytes mbytes bytes packets \
    threshold burst-optimized mesh-optimized cap-average non-ecn queue-desired random-detect tail-drop";

const PFC_WORDS: &str = "mode on off auto send-tlv watch-dog-interval watch-dog override-interface forced disable-action interface-multiplier";
const PFC: Keyword = keyword("priority-flow-control", 9, PFC_WORDS)
    .affects(Pfc, PORT)
    .narrowed_by(&[("watch-dog-interval", Watchdog), ("watch-dog", Watchdog)]);
const LINK_PAUSE: Keyword = keyword("flowcontrol", 5, "receive send on off desired").affects(LinkPause, PORT);

const KEYWORDS: &[Keyword] = &[
    keyword("afd", 3, DETECT_WORDS).affects(Congestion, QOS),
    keyword("bandwidth", 4, "remaining percent").affects(Scheduling, QOS),
    keyword("burst-detect", 5, "").affects(Tuning, QOS),
    keyword("channel-group", 4, "force mode active passive"),
    keyword("class", 3, MAP_WORDS).affects(Class, QOS),
    keyword("class-map", 6, MAP_WORDS).affects(Header, &[]),
    keyword("congestion-control", 4, DETECT_WORDS).affects(Congestion, QOS),
    keyword("description", 3, "").affects(Tuning, QOS),
    keyword("description:", 12, "").affects(Tuning, QOS),
    keyword("dpp", 3, "").affects(Tuning, QOS),
    keyword("encapsulation", 3, "dot1q"),
    keyword("feature", 4, "lldp"),
    keyword("fex", 3, "").affects(Tuning, QOS),
    LINK_PAUSE,
    // NetFlow's commands start with `flow` too.
    LINK_PAUSE.shortest(4).when(|command| command.second_is(&["receive", "send"], 1)),
    keyword("hostname", 5, ""),
    keyword("inherit", 3, "port-profile"),
    keyword("interface", 3, "breakout range").affects(Interface, &[]),
    keyword("ip", 2, "access-list").when(|command| command.opens_access_list()),
    keyword("ipv6", 4, "access-list").when(|command| command.opens_access_list()),
    keyword("lldp", 4, "transmit receive tlv-select dcbxp"),
    keyword("mac", 3, "access-list").when(|command| command.opens_access_list()),
    keyword("match", 3, "dscp cos precedence protocol qos-group access-group name not packet length")
        .affects(Match, QOS),
    keyword("mtu", 3, "").affects(Mtu, PORT_OR_QOS),
    keyword("multicast-optimize", 9, "").affects(Tuning, QOS),
    keyword("pause", 3, "pfc-cos no-drop buffer-size pause-threshold resume-threshold receive").affects(Pause, QOS),
    keyword("peer-keepalive", 6, "destination"),
    keyword("police", 6, "transmit drop conform exceed violate").affects(Set, QOS),
    keyword("policy-map", 3, MAP_WORDS).affects(Header, &[]),
    keyword("port-profile", 6, "type ethernet port-channel interface-vlan").affects(Header, &[]),
    PFC.shortest(3).when(|command| command.second_is(&["mode", "watch-dog-interval"], 1)),
    keyword("priority", 3, "level").affects(Scheduling, QOS),
    PFC,
    keyword("queue-buffers", 7, "").affects(Tuning, QOS),
    keyword("queue-limit", 5, "").affects(Tuning, QOS),
    keyword("random-detect", 4, DETECT_WORDS).affects(Congestion, QOS),
    keyword("service-policy", 8, "type qos queuing network-qos input output no-stats")
        .affects(Policy, PORT_OR_QOS)
        .narrowed_by(&[("qos", QosPolicy), ("network-qos", NetworkQosPolicy), ("queuing", QueuingPolicy)]),
    keyword("set", 3, "qos-group dscp cos precedence").affects(Set, QOS),
    keyword("shape", 4, "").affects(Tuning, QOS),
    keyword("shutdown", 3, ""),
    keyword("speed", 3, "auto").affects(Forwarding, &[]),
    keyword("state", 5, "enabled"),
    keyword("switchname", 7, ""),
    keyword("switchport", 2, "mode access trunk vlan native allowed all add remove except none monitor")
        .affects(Switchport, PORT)
        .narrowed_by(&[("allowed", AllowedVlans), ("access", AccessVlan), ("mode", PortMode)]),
    keyword("system", 3, "qos jumbomtu default switchport"),
    keyword("untagged", 5, "cos"),
    keyword("version", 7, "").opens(Mode::Top),
    keyword("vlan", 4, "configuration"),
    keyword("vn-segment", 4, ""),
    keyword("vni", 3, ""),
    keyword("vpc", 3, "domain peer-link"),
    keyword("vrf", 3, "context member"),
    other_block("control-plane").shortest(9),
    other_block("line").shortest(4),
    other_block("monitor").shortest(7),
    other_block("role").shortest(4),
    other_block("route-map").shortest(7),
    other_block("router").shortest(6),
    other_block("vdc").shortest(3),
    // These hold commands to run later, which are not in force.
    other_block("configure").when(|command| command.second() == "maintenance"),
    other_block("scheduler").when(|command| command.second() == "job"),
];

/// The words that start the rest of a wrapped line.
const CONTINUATIONS: &str = "minimum-threshold maximum-threshold drop-probability weight ecn kbytes mbytes bytes \
    packets cap-average pfc-cos pause-threshold resume-threshold conform exceed violate percent";

thread_local!(static CACHE: Cache<Nxos> = Cache::new(KEYWORDS));

impl Cli for Nxos {
    const NESTING_MODES: &[Mode] = QOS;
    const CACHE: &'static LocalKey<Cache<Self>> = &CACHE;

    fn commands() -> &'static CommandTable {
        static TABLE: LazyLock<CommandTable> =
            LazyLock::new(|| CommandTable::new(include_str!("../../../rules/data/commands/nxos.toml")));
        &TABLE
    }

    fn command<'a>(_: &ModeStack, text: &'a str) -> Option<Command<'a>> {
        Some(Command::new(text)).filter(|command| command.form != Form::Default || command.is("interface", 3))
    }

    fn may_misspell(keyword: &Keyword, modes: &ModeStack, place: Place) -> bool {
        keyword.subject == Pfc
            || keyword.subject != Switchport && modes.is_in(keyword.modes) && !(place.is_outside && modes.is_in(QOS))
    }

    fn names_ports(line: &str) -> bool {
        let is_prose =
            |word: &str| word.bytes().all(|byte| byte.is_ascii_alphabetic()) && !abbreviates(word, "ethernet");
        line.contains('/') && !line.ends_with(['.', ':']) && !line.split_ascii_whitespace().skip(2).any(is_prose)
    }

    fn exception(
        modes: &mut ModeStack,
        parsed: &Arc<Parsed<Self>>,
        keyword: Option<&Keyword>,
        place: Place,
    ) -> Option<Fate<Self>> {
        let may_be_global = matches!(
            (parsed.subject, &parsed.statement),
            (Watchdog, Statement::Set(Home::In(_), _)) | (Pfc | Watchdog, Statement::Unusable(Fault::Unread))
        );
        if may_be_global && (!modes.is_in(PORT) || place.is_outside && keyword.is_some()) {
            modes.leave();
            return Some(Fate::Statement(parsed.clone()));
        }
        let keyword = keyword.filter(|keyword| !keyword.modes.is_empty() && keyword.subject != Pfc)?;
        match parsed.statement {
            _ if !modes.is_in(keyword.modes) => Some(Fate::Stray),
            // `fex` is a global command too.
            _ if keyword.word == "fex" && place.is_outside => Some(Fate::Stray),
            _ if keyword.subject == Tuning => Some(Fate::Skipped),
            // A sentence after a block may well start with a short keyword.
            Statement::Unusable(_) if place.is_outside && keyword.word.len() <= 5 => Some(Fate::Stray),
            _ => None,
        }
    }

    fn misplaced(modes: &mut ModeStack, _: &Command<'_>, place: Place) -> Fate<Self> {
        match modes.mode() {
            _ if modes.is_in(QOS) && place.is_nested => return Fate::unknown_qos(),
            // Commands added to an indented config often have no indentation of their own.
            Mode::Interface if place.is_outside && modes.indentation != Indentation::Indented => {
                modes.indentation = Indentation::Doubtful
            }
            _ if place.is_outside || modes.is_in(QOS) => modes.leave(),
            _ => {}
        }
        Fate::Stray
    }

    fn continues(text: &str, next: &Line<'_>) -> bool {
        let word = next.first_word();
        let is_rest = || {
            word.bytes().all(|byte| byte.is_ascii_digit())
                || CONTINUATIONS.split(' ').any(|rest| rest.eq_ignore_ascii_case(word))
        };
        let wraps = |keyword: &Keyword| keyword.modes.contains(&Mode::PolicyMap) && !keyword.word.starts_with("desc");
        let starts_statement = find_keyword::<Self>(&Command::new(next.text)).is_some();
        text.ends_with('\\')
            || !starts_statement && is_rest() && find_keyword::<Self>(&Command::new(text)).is_some_and(wraps)
    }
}
