//! What one line of NX-OS configuration says.

use std::sync::Arc;

use super::interface_name::InterfaceName;
use super::keywords::Head;
use crate::model::{
    Address, ClassId, Dscp, DscpSet, IpFamily, Mtu, Pfc, Priority, PrioritySet, Text, Thresholds, VlanId, VlanSet,
};
pub use crate::platform::modal::VlanEdit;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum MapKind {
    Qos,
    NetworkQos,
    Queuing,
}

impl MapKind {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Qos => "qos",
            Self::NetworkQos => "network-qos",
            Self::Queuing => "queuing",
        }
    }
}

/// The ways in which a policy can be attached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attachment {
    QosInput,
    QosOutput,
    NetworkQos,
    QueuingInput,
    QueuingOutput,
}

impl Attachment {
    pub const ALL: [Self; 5] =
        [Self::QosInput, Self::QosOutput, Self::NetworkQos, Self::QueuingInput, Self::QueuingOutput];

    pub fn kind(self) -> MapKind {
        match self {
            Self::QosInput | Self::QosOutput => MapKind::Qos,
            Self::NetworkQos => MapKind::NetworkQos,
            Self::QueuingInput | Self::QueuingOutput => MapKind::Queuing,
        }
    }

    pub fn command(self, policy: Text) -> String {
        let direction = match self {
            Self::QosInput | Self::QueuingInput => " input",
            Self::QosOutput | Self::QueuingOutput => " output",
            Self::NetworkQos => "",
        };
        format!("service-policy type {}{direction} {policy}", self.kind().keyword())
    }
}

/// A `match` line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Criterion {
    Dscps(DscpSet),
    Pcps(PrioritySet),
    /// qos-groups have the same range as priorities.
    Groups(PrioritySet),
    Acl(Text),
    /// A protocol that RoCE is not.
    OtherProtocol,
    Undecidable,
    Invalid,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pause {
    pub priorities: Option<PrioritySet>,
    /// Obeys pause frames and never sends them.
    pub receive_only: bool,
    /// Its buffer size and thresholds are out of order.
    pub lacks_headroom: bool,
}

/// WRED or AFD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Detect {
    pub is_afd: bool,
    pub thresholds: Thresholds,
    pub ecn: bool,
}

/// A statement that opens a block.
#[derive(Clone, Debug, PartialEq)]
pub enum Opener {
    Interfaces(Arc<[InterfaceName]>),
    Profile(Text),
    ClassMap(MapKind, Text),
    PolicyMap(MapKind, Text),
    SystemQos,
    /// No family means a MAC list.
    AccessList(Option<IpFamily>, Text),
    Vlans(VlanSet),
    VlanConfiguration(VlanSet),
    Vrf(Text),
    VpcDomain(u32),
    /// A block in which nothing matters.
    Other,
}

/// A statement about the whole switch.
#[derive(Clone, Debug, PartialEq)]
pub enum Global {
    Hostname(Text),
    FeatureLldp,
    DcbxTlv,
    JumboMtu(Option<Mtu>),
    DefaultSwitchport,
    DefaultInterfaces(Arc<[InterfaceName]>),
    PfcOverride,
    WatchdogForced(bool),
}

/// A statement in an interface or a port-profile. A value is `None` where a `no` form omits it.
#[derive(Clone, Debug, PartialEq)]
pub enum PortSetting {
    Shutdown,
    Switchport,
    Trunk(bool),
    AccessVlan(Option<VlanId>),
    NativeVlan(Option<VlanId>),
    AllowedVlans(VlanEdit),
    Monitor,
    ChannelGroup(Option<u32>),
    Inherit(Text),
    StateEnabled,
    Encapsulation(Option<VlanId>),
    UntaggedCos(Option<Priority>),
    PeerLink,
    VrfMember(Option<Text>),
    Lldp { receive: bool },
    Pfc(Option<Pfc>),
    LinkPause { receive: bool, on: bool },
    Address { address: Option<Address>, replaces: bool },
    Description(Arc<str>),
}

/// A statement in a class of a policy-map.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    SetGroup(Option<ClassId>),
    SetDscp(Option<Dscp>),
    SetCos(Option<Priority>),
    Police { can_drop: bool },
    Pause(Pause),
    Priority,
    Share { percent: Option<u8>, of_remaining: bool },
    Detect(Detect),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Open(Opener),
    Global(Global),
    Port(PortSetting),
    Class {
        name: Text,
        before: Option<Text>,
    },
    Match(Criterion),
    Action(Action),
    Mtu(Option<Mtu>),
    ServicePolicy(Attachment, Text),
    Watchdog(bool),
    VnSegment,
    Vni,
    PeerKeepalive(Option<std::net::IpAddr>),
    /// Kept as text, because few lists are ever used for QoS.
    AclEntry(Text),
    Ignored,
    /// The switch would refuse the line, for this reason.
    Invalid(Head, Text),
    /// No grammar accepts the line.
    Unread(Head),
    /// The line holds a variable or a placeholder.
    Placeholder(Head),
    /// A range names more ports than any switch has.
    TooManyPorts,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parsed {
    pub statement: Statement,
    /// The `no` form.
    pub negated: bool,
    /// The part of the line that reports may show.
    pub shown: Text,
}
