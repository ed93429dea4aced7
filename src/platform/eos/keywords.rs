//! EOS keywords and their abbreviations.

use crate::platform::modal::abbreviates;

/// What a line could set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// Read if the grammar knows the line, else skipped.
    Plain,
    Interface,
    Switchport,
    Mtu,
    LinkPause,
    Pfc,
    Watchdog,
    Trust,
    Map,
    Profile,
    Policy,
    Queue,
    Scheduling,
    Congestion,
    Class,
    Match,
    Set,
    /// Valid in a QoS block and of no consequence.
    Tuning,
    /// An unknown word in a QoS block.
    Anything,
}

pub struct Keyword {
    pub word: &'static str,
    shortest: usize,
    pub subject: Subject,
    /// The keywords that can follow, likeliest first.
    follows: &'static str,
}

const fn keyword(word: &'static str, shortest: usize, subject: Subject, follows: &'static str) -> Keyword {
    Keyword { word, shortest, subject, follows }
}

const DETECT_WORDS: &str = "ecn drop count minimum-threshold maximum-threshold max-mark-probability drop-probability \
    drop-precedence weight segments kbytes mbytes bytes microseconds milliseconds delay threshold non-ect";

const KEYWORDS: &[Keyword] = &[
    keyword("bandwidth", 3, Subject::Scheduling, "percent guaranteed weight"),
    keyword("buffer", 3, Subject::Tuning, ""),
    keyword("channel-group", 3, Subject::Plain, "mode active passive on"),
    keyword("class", 3, Subject::Class, "insert-before"),
    keyword("class-map", 6, Subject::Plain, "type qos match-any match-all"),
    keyword("comment", 7, Subject::Tuning, ""),
    keyword("counter", 7, Subject::Tuning, ""),
    keyword("dcbx", 3, Subject::Plain, "mode ieee cee none"),
    keyword("domain-id", 3, Subject::Plain, ""),
    keyword("drop-precedence", 4, Subject::Tuning, ""),
    keyword("encapsulation", 3, Subject::Plain, "dot1q vlan inner"),
    keyword("flowcontrol", 4, Subject::LinkPause, "receive send on off desired"),
    keyword("hostname", 5, Subject::Plain, ""),
    keyword("interface", 3, Subject::Interface, "range defaults profile"),
    keyword("ip", 2, Subject::Plain, "access-list standard"),
    keyword("ipv6", 4, Subject::Plain, "access-list standard"),
    keyword("l2", 2, Subject::Plain, "mtu mru"),
    keyword("latency", 3, Subject::Tuning, ""),
    keyword("lldp", 4, Subject::Plain, "transmit receive run"),
    keyword("mac", 3, Subject::Plain, "access-list"),
    keyword("match", 3, Subject::Match, "dscp cos ip ipv6 mac access-group vlan ecn mpls"),
    keyword("mc-tx-queue", 2, Subject::Queue, ""),
    keyword("mlag", 4, Subject::Plain, "configuration"),
    keyword("mtu", 3, Subject::Mtu, ""),
    keyword("peer-address", 6, Subject::Plain, "heartbeat"),
    keyword("peer-link", 6, Subject::Plain, ""),
    keyword("police", 6, Subject::Set, ""),
    keyword("policy-map", 3, Subject::Plain, "type qos quality-of-service"),
    keyword("priority", 3, Subject::Scheduling, "strict"),
    keyword(
        "priority-flow-control",
        9,
        Subject::Pfc,
        "on off priority no-drop drop mode all pause watchdog default timeout port timer action",
    ),
    keyword("priority-group", 10, Subject::Tuning, ""),
    keyword("profile", 4, Subject::Plain, ""),
    keyword(
        "qos",
        2,
        Subject::Plain,
        "to trust dscp cos map profile traffic-class tx-queue uc-tx-queue mc-tx-queue rewrite drop-precedence exp \
        random-detect ecn global-buffer",
    ),
    keyword("queue", 5, Subject::Tuning, ""),
    keyword("random-detect", 3, Subject::Congestion, DETECT_WORDS),
    keyword("scheduler", 8, Subject::Tuning, ""),
    keyword("service-policy", 10, Subject::Policy, "type qos input output"),
    keyword("service-profile", 10, Subject::Profile, ""),
    keyword("set", 3, Subject::Set, "traffic-class dscp cos drop-precedence"),
    keyword("shape", 3, Subject::Tuning, ""),
    keyword("shutdown", 3, Subject::Plain, ""),
    keyword(
        "switchport",
        2,
        Subject::Switchport,
        "mode access trunk vlan native allowed all add remove except none default routed translation dot1q-tunnel",
    ),
    keyword("traffic-policy", 14, Subject::Plain, "input"),
    keyword("tx-queue", 2, Subject::Queue, ""),
    keyword("uc-tx-queue", 2, Subject::Queue, ""),
    keyword("vrf", 3, Subject::Plain, "forwarding"),
    keyword("vxlan", 3, Subject::Plain, "vlan vrf vni add remove qos dscp propagation encapsulation"),
];

/// The keyword that a first word spells or abbreviates.
pub fn find(word: &str, next: &str) -> Option<&'static Keyword> {
    let next_is = |keywords: &[&str]| next.len() > 1 && keywords.iter().any(|full| abbreviates(next, full));
    let initial = word.as_bytes().first()?.to_ascii_lowercase();
    let mut candidates = KEYWORDS.iter().filter(|keyword| keyword.word.as_bytes().first() == Some(&initial));
    let keyword = candidates.find(|keyword| word.len() >= keyword.shortest && abbreviates(word, keyword.word))?;
    match keyword.word {
        "priority" if next_is(&["on", "priority", "pause", "mode", "all"]) => find("priority-flow-control", next),
        // Flow tracking's commands start with `flow` too.
        "flowcontrol" if word.len() == "flow".len() && !next_is(&["receive", "send"]) => None,
        "ip" | "ipv6" | "mac" if next.len() < "access-l".len() || !next_is(&["access-list"]) => None,
        _ => Some(keyword),
    }
}

/// The QoS keyword that a first word is one edit away from.
pub fn find_misspelt(word: &str) -> Option<&'static Keyword> {
    let is_qos = |keyword: &&Keyword| {
        use Subject::*;
        matches!(keyword.subject, LinkPause | Pfc | Profile | Policy | Queue | Congestion)
    };
    let is_near = |keyword: &&Keyword| {
        keyword.word.len().abs_diff(word.len()) <= 1
            && (word.get(..2) == keyword.word.get(..2) || word.ends_with(&keyword.word[keyword.word.len() - 3..]))
            && strsim::osa_distance(&word.to_ascii_lowercase(), keyword.word) == 1
    };
    KEYWORDS.iter().filter(is_qos).find(is_near)
}

/// Whether a line opens a block that has lines, such as `shutdown`, that an interface would take too.
pub fn opens_other_block(word: &str, next: &str) -> bool {
    match word {
        "router" | "route-map" | "management" | "daemon" | "event-handler" | "maintenance" | "cvx" | "mcs"
        | "traffic-policies" | "control-plane" | "role" | "group" | "patch" => true,
        "vlan" => next.starts_with(|first: char| first.is_ascii_digit()),
        "vrf" => matches!(next, "instance" | "definition"),
        "monitor" => !matches!(next, "link-flap" | "session"),
        "system" => matches!(next, "control-plane" | "l1"),
        "queue-monitor" => next == "streaming",
        "flow" => next == "tracking",
        "hardware" => next == "tcam",
        "mpls" => matches!(next, "rsvp"),
        _ => false,
    }
}

impl Keyword {
    /// The keyword that a later word of this line spells or abbreviates.
    pub fn expand(&self, word: &str) -> Option<&'static str> {
        let follows = || self.follows.split_ascii_whitespace();
        let abbreviated = || follows().find(|full| abbreviates(word, full));
        // `po 10` and `d 1` are interfaces.
        let may_abbreviate = self.subject != Subject::Interface || word.len() > 2;
        follows().find(|full| full.eq_ignore_ascii_case(word)).or_else(|| abbreviated().filter(|_| may_abbreviate))
    }

    /// What a line with this first word could set, going by the words that follow.
    pub fn subject_of(&self, canonical: &str) -> Subject {
        match (self.word, canonical.split(' ').nth(1).unwrap_or_default()) {
            ("qos", "trust" | "cos") => Subject::Trust,
            ("qos", "map") => Subject::Map,
            ("qos", _) => Subject::Tuning,
            ("l2", "mtu" | "mru") => Subject::Mtu,
            ("priority-flow-control", "pause" | "watchdog" | "watch-dog-interval") => Subject::Watchdog,
            _ => self.subject,
        }
    }
}
