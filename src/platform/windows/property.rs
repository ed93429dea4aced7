//! Adapters' advanced properties, by their registry keywords or, where those are cut or dropped, their display names.

use super::item::Property;

impl Property {
    pub const ALL: [Self; 8] = [
        Self::NetworkDirect,
        Self::Technology,
        Self::JumboPacket,
        Self::FlowControl,
        Self::PriorityVlanTag,
        Self::Qos,
        Self::VlanId,
        Self::RoceFrameSize,
    ];

    pub fn by_keyword(keyword: &str) -> Option<Self> {
        Some(match keyword.to_ascii_lowercase().as_str() {
            "*networkdirect" => Self::NetworkDirect,
            "*networkdirecttechnology" => Self::Technology,
            "*jumbopacket" => Self::JumboPacket,
            "*flowcontrol" => Self::FlowControl,
            "*priorityvlantag" => Self::PriorityVlanTag,
            "*qos" => Self::Qos,
            "vlanid" | "vlan_id" => Self::VlanId,
            "*networkdirectroceframesize"
            | "roceframesize"
            | "rocemaxframesize"
            | "*rocemaxframesize"
            | "rdmaroceframesize"
            | "networkdirectmtu" => Self::RoceFrameSize,
            _ => return None,
        })
    }

    /// Display names come from the driver and may be translated, so only the usual English ones are known.
    pub fn by_display_name(name: &str) -> Option<Self> {
        Some(match letters(name).as_str() {
            "networkdirectfunctionality" => Self::NetworkDirect,
            "networkdirecttechnology" => Self::Technology,
            "jumbopacket" | "jumboframe" | "jumbomtu" => Self::JumboPacket,
            "flowcontrol" => Self::FlowControl,
            "priorityvlantag" | "priorityvlan" | "packetpriorityvlan" => Self::PriorityVlanTag,
            "qualityofservice" => Self::Qos,
            "vlanid" => Self::VlanId,
            "roceframesize" | "rocemtusize" => Self::RoceFrameSize,
            other if other.starts_with("networkdirectmaximumtr") => Self::RoceFrameSize,
            _ => return None,
        })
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
    text.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_ascii_lowercase()
}
