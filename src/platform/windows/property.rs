//! Adapters' advanced properties, by their registry keywords or, where those are cut or dropped, their display names.

use super::item::Property;

/// Each property's registry keywords in lower case, and its English display names as letters only.
const NAMES: [(Property, &[&str], &[&str]); 8] = [
    (Property::NetworkDirect, &["*networkdirect"], &["networkdirectfunctionality"]),
    (Property::Technology, &["*networkdirecttechnology"], &["networkdirecttechnology"]),
    (Property::JumboPacket, &["*jumbopacket"], &["jumbopacket", "jumboframe", "jumbomtu"]),
    (Property::FlowControl, &["*flowcontrol"], &["flowcontrol"]),
    (Property::PriorityVlanTag, &["*priorityvlantag"], &["priorityvlantag", "priorityvlan", "packetpriorityvlan"]),
    (Property::Qos, &["*qos"], &["qualityofservice"]),
    (Property::VlanId, &["vlanid", "vlan_id"], &["vlanid"]),
    (Property::RoceFrameSize, FRAME_SIZE_KEYWORDS, &["roceframesize", "rocemtusize"]),
];
const FRAME_SIZE_KEYWORDS: &[&str] = &[
    "*networkdirectroceframesize",
    "roceframesize",
    "rocemaxframesize",
    "*rocemaxframesize",
    "rdmaroceframesize",
    "networkdirectmtu",
];

impl Property {
    pub fn all() -> Vec<Self> {
        NAMES.map(|(property, ..)| property).into()
    }

    pub fn by_keyword(keyword: &str) -> Option<Self> {
        let keyword = keyword.to_ascii_lowercase();
        NAMES.iter().find_map(|(property, keywords, _)| keywords.contains(&&*keyword).then_some(*property))
    }

    /// Display names come from the driver and may be translated, so only the usual English ones are known.
    pub fn by_display_name(name: &str) -> Option<Self> {
        let name = letters(name);
        let listed = NAMES.iter().find_map(|(property, _, names)| names.contains(&&*name).then_some(*property));
        listed.or(name.starts_with("networkdirectmaximumtr").then_some(Self::RoceFrameSize))
    }

    /// The registry value that a display value stands for.
    pub fn value_of(self, displayed: &str) -> Option<u64> {
        let word = letters(displayed);
        let number = || word.trim_end_matches("bytes").parse().ok();
        Some(match (self, word.as_str()) {
            (Self::JumboPacket, "disabled") => 1514,
            (Self::RoceFrameSize, "auto" | "automatic") => 0,
            (Self::JumboPacket | Self::RoceFrameSize | Self::VlanId, _) => number()?,
            (Self::NetworkDirect | Self::Qos | Self::FlowControl, "disabled") => 0,
            (Self::NetworkDirect | Self::Qos, "enabled") => 1,
            (Self::Technology, "devicedefault") => 0,
            (Self::Technology, "iwarp") => 1,
            (Self::Technology, "roce") => 3,
            (Self::Technology, "rocev2") => 4,
            (Self::FlowControl, "txenabled") => 1,
            (Self::FlowControl, "rxenabled") => 2,
            (Self::FlowControl, "rxtxenabled") => 3,
            (Self::PriorityVlanTag, _) => match word.trim_start_matches("packet") {
                "priorityvlandisabled" => 0,
                "priorityenabled" => 1,
                "vlanenabled" => 2,
                "priorityvlanenabled" => 3,
                _ => return None,
            },
            _ => return None,
        })
    }
}

fn letters(text: &str) -> String {
    let mut letters = text.to_ascii_lowercase();
    letters.retain(|letter| letter.is_ascii_alphanumeric());
    letters
}
