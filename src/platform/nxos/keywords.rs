//! NX-OS keywords and their abbreviations.

use std::sync::LazyLock;

pub use crate::platform::modal::abbreviates;

/// What a line is about, going by its first word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Head {
    /// Opens a block that can stand anywhere.
    Opener,
    /// Opens a block in which nothing matters.
    OtherBlock,
    Banner,
    Exit,
    Description,
    Ip,
    AclEntry,
    Version,
    /// Says what kind of switch this is.
    Hardware,
    /// Read if the grammar knows the line, else skipped.
    Plain,
    Switchport,
    Mtu,
    Pfc,
    LinkPause,
    ServicePolicy,
    Class,
    Match,
    Set,
    Pause,
    Scheduling,
    Congestion,
    /// Valid in a QoS block and of no consequence.
    QosTuning,
}

impl Head {
    /// Belongs to a class-map, a policy-map or `system qos`.
    pub fn is_known_to_qos(self) -> bool {
        use Head::*;
        matches!(
            self,
            Description | Mtu | ServicePolicy | Class | Match | Set | Pause | Scheduling | Congestion | QosTuning
        )
    }

    /// Concerns QoS on an interface.
    pub fn is_port_qos(self) -> bool {
        matches!(self, Self::Mtu | Self::Pfc | Self::LinkPause | Self::ServicePolicy)
    }
}

pub struct Keyword {
    pub word: &'static str,
    shortest: usize,
    pub head: Head,
    /// The keywords that can follow, likeliest first.
    follows: &'static str,
}

const fn keyword(word: &'static str, shortest: usize, head: Head, follows: &'static str) -> Keyword {
    Keyword { word, shortest, head, follows }
}

static STORED_COMMANDS: Keyword = keyword("", 0, Head::OtherBlock, "");

const MAP_WORDS: &str = "type qos queuing network-qos control-plane match-any match-all match-first insert-before";
const DETECT_WORDS: &str = "minimum-threshold maximum-threshold drop-probability weight ecn kbytes mbytes bytes packets \
    threshold burst-optimized mesh-optimized cap-average non-ecn queue-desired random-detect tail-drop";

const KEYWORDS: &[Keyword] = &[
    keyword("afd", 3, Head::Congestion, DETECT_WORDS),
    keyword("bandwidth", 4, Head::Scheduling, "remaining percent"),
    keyword("banner", 4, Head::Banner, ""),
    keyword("boot", 4, Head::Hardware, ""),
    keyword("burst-detect", 5, Head::QosTuning, ""),
    keyword("channel-group", 4, Head::Plain, "force mode active passive"),
    keyword("class", 3, Head::Class, MAP_WORDS),
    keyword("class-map", 6, Head::Opener, MAP_WORDS),
    keyword("congestion-control", 4, Head::Congestion, DETECT_WORDS),
    keyword("control-plane", 9, Head::OtherBlock, ""),
    keyword("default", 3, Head::Opener, "interface"),
    keyword("deny", 4, Head::AclEntry, ""),
    keyword("description", 3, Head::Description, ""),
    keyword("description:", 12, Head::Description, ""),
    keyword("dpp", 3, Head::QosTuning, ""),
    keyword("encapsulation", 3, Head::Plain, "dot1q"),
    keyword("end", 3, Head::Exit, ""),
    keyword("exit", 2, Head::Exit, ""),
    keyword("feature", 4, Head::Plain, "lldp"),
    keyword("fex", 3, Head::QosTuning, ""),
    keyword("flowcontrol", 4, Head::LinkPause, "receive send on off desired"),
    keyword("hardware", 4, Head::Hardware, ""),
    keyword("hostname", 5, Head::Plain, ""),
    keyword("inherit", 3, Head::Plain, "port-profile"),
    keyword("interface", 3, Head::Opener, "breakout range"),
    keyword("ip", 2, Head::Ip, "access-list"),
    keyword("ipv6", 4, Head::Ip, "access-list"),
    keyword("line", 4, Head::OtherBlock, ""),
    keyword("lldp", 4, Head::Plain, "transmit receive tlv-select dcbxp"),
    keyword("mac", 3, Head::Ip, "access-list"),
    keyword("match", 3, Head::Match, "dscp cos precedence protocol qos-group access-group name not packet length"),
    keyword("monitor", 7, Head::OtherBlock, ""),
    keyword("mtu", 3, Head::Mtu, ""),
    keyword("multicast-optimize", 9, Head::QosTuning, ""),
    keyword("pause", 3, Head::Pause, "pfc-cos no-drop buffer-size pause-threshold resume-threshold receive"),
    keyword("peer-keepalive", 6, Head::Plain, "destination"),
    keyword("permit", 6, Head::AclEntry, ""),
    keyword("police", 6, Head::Set, "transmit drop conform exceed violate"),
    keyword("policy-map", 3, Head::Opener, MAP_WORDS),
    keyword("port-profile", 6, Head::Opener, "type ethernet port-channel interface-vlan"),
    keyword("priority", 3, Head::Scheduling, "level"),
    keyword(
        "priority-flow-control",
        9,
        Head::Pfc,
        "mode on off auto send-tlv watch-dog-interval watch-dog override-interface forced disable-action interface-multiplier",
    ),
    keyword("queue-buffers", 7, Head::QosTuning, ""),
    keyword("queue-limit", 5, Head::QosTuning, ""),
    keyword("random-detect", 4, Head::Congestion, DETECT_WORDS),
    keyword("role", 4, Head::OtherBlock, ""),
    keyword("route-map", 7, Head::OtherBlock, ""),
    keyword("router", 6, Head::OtherBlock, ""),
    keyword("service-policy", 8, Head::ServicePolicy, "type qos queuing network-qos input output no-stats"),
    keyword("set", 3, Head::Set, "qos-group dscp cos precedence"),
    keyword("shape", 4, Head::QosTuning, ""),
    keyword("shutdown", 3, Head::Plain, ""),
    keyword("state", 5, Head::Plain, "enabled"),
    keyword("switchname", 7, Head::Plain, ""),
    keyword(
        "switchport",
        2,
        Head::Switchport,
        "mode access trunk vlan native allowed all add remove except none monitor",
    ),
    keyword("system", 3, Head::Opener, "qos jumbomtu default switchport"),
    keyword("untagged", 5, Head::Plain, "cos"),
    keyword("vdc", 3, Head::OtherBlock, ""),
    keyword("version", 7, Head::Version, ""),
    keyword("vlan", 4, Head::Plain, "configuration"),
    keyword("vn-segment", 4, Head::Plain, ""),
    keyword("vni", 3, Head::Plain, ""),
    keyword("vpc", 3, Head::Plain, "domain peer-link"),
    keyword("vrf", 3, Head::Plain, "context member"),
];

/// The keyword that a first word spells or abbreviates.
pub fn find(word: &str) -> Option<&'static Keyword> {
    fn slot(word: &str) -> Option<usize> {
        word.as_bytes().first_chunk().map(|[first, second]| usize::from(first % 32) * 32 + usize::from(second % 32))
    }
    static BY_TWO_LETTERS: LazyLock<Vec<Vec<&Keyword>>> = LazyLock::new(|| {
        let mut table = vec![Vec::new(); 32 * 32];
        KEYWORDS.iter().for_each(|keyword| table[slot(keyword.word).unwrap_or(0)].push(keyword));
        table
    });
    let candidates = &BY_TWO_LETTERS[slot(word)?];
    candidates.iter().copied().find(|keyword| word.len() >= keyword.shortest && abbreviates(word, keyword.word))
}

/// The keyword of a line whose first word could stand for more than one command.
pub fn find_in_context(word: &str, rest: &str) -> Option<&'static Keyword> {
    let next = || rest.split_ascii_whitespace().next().unwrap_or_default();
    let next_is = |keywords: &[&str]| !next().is_empty() && keywords.iter().any(|full| abbreviates(next(), full));
    let Some(keyword) = find(word) else {
        // These blocks hold commands to run later, which are not in force.
        let is_stored = word == "scheduler" && next() == "job" || word == "configure" && next() == "maintenance";
        return is_stored.then_some(&STORED_COMMANDS);
    };
    match keyword.head {
        Head::Scheduling if keyword.word == "priority" && next_is(&["mode", "watch-dog-interval"]) => {
            find("priority-flow-control")
        }
        // NetFlow's commands start with `flow` too.
        Head::LinkPause if word.len() == "flow".len() && !next_is(&["receive", "send"]) => None,
        Head::Banner if !next_is(&["motd", "exec", "login"]) => None,
        _ => Some(keyword),
    }
}

/// The keyword, among those wanted, that a first word is one edit away from.
pub fn find_misspelt(word: &str, wanted: fn(Head) -> bool) -> Option<&'static Keyword> {
    let mut candidates = KEYWORDS.iter().filter(|keyword| keyword.word.len() > 4 && wanted(keyword.head));
    candidates.find(|keyword| {
        keyword.word.len().abs_diff(word.len()) <= 1
            && (abbreviates(word.get(..1).unwrap_or(word), keyword.word)
                || word.ends_with(&keyword.word[keyword.word.len() - 2..]))
            && strsim::osa_distance(&word.to_ascii_lowercase(), keyword.word) == 1
    })
}

impl Keyword {
    /// The keyword that a later word of this line spells or abbreviates.
    pub fn expand(&self, word: &str) -> Option<&'static str> {
        let follows = || self.follows.split_ascii_whitespace();
        follows()
            .find(|full| full.eq_ignore_ascii_case(word))
            .or_else(|| follows().find(|full| abbreviates(word, full)))
    }
}
