//! What one line of EOS configuration says.

use std::net::IpAddr;
use std::sync::Arc;

use super::interface_name::Selection;
use super::keywords::Subject;
use crate::model::*;
use crate::platform::modal::VlanEdit;

/// The two words that undo a command. They differ where a setting's default is not "off".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Plain,
    No,
    Default,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trust {
    Dscp,
    Cos,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SwitchportMode {
    Access,
    Trunk,
    /// Takes frames with any tag.
    Tunnel,
    /// A tap or tool port, which forwards nothing for hosts.
    Monitor,
}

/// A statement that opens a block.
#[derive(Clone, Debug, PartialEq)]
pub enum Opener {
    Interfaces(Selection),
    InterfaceDefaults,
    InterfaceProfile(Text),
    QosProfile(Text),
    ClassMap(Text),
    PolicyMap(Text),
    /// No family means a list that does not test what RoCE is known by.
    AccessList(Option<IpFamily>, Text),
    Mlag,
    /// A block in which nothing matters.
    Other,
}

/// The tables that `qos map` fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    DscpToClass,
    CosToClass,
    ClassToCos,
    ClassToQueue,
}

/// A statement about the whole switch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Global {
    Hostname(Text),
    RoutedByDefault(bool),
    Lldp,
    PfcOff(bool),
    WatchdogTimeout,
    /// `keys` has one bit for each.
    Map {
        table: Table,
        keys: u64,
        value: Option<u8>,
    },
    DscpRewrite,
    /// ECN for every queue, by the depth of the shared buffer.
    SharedEcn,
}

/// A statement in an interface. A value is `None` where a `no` form omits it.
#[derive(Clone, Debug, PartialEq)]
pub enum PortSetting {
    Shutdown,
    Mtu(Option<Mtu>),
    FrameLimit { receive: bool, bytes: Option<u32> },
    Switchport,
    Mode(Option<SwitchportMode>),
    AccessVlan(Option<VlanId>),
    NativeVlan(Option<VlanId>),
    AllowedVlans(VlanEdit),
    Translation,
    ChannelGroup(Option<Text>),
    Encapsulation(Option<VlanId>),
    Vrf(Option<Text>),
    Profile(Option<Text>),
    ServiceProfile(Option<Text>),
    TrafficPolicy,
    Lldp { receive: bool },
    Dcbx(bool),
    LinkPause { receive: bool, on: bool },
    Address { address: Option<Address>, replaces: bool },
    Description(Text),
    TunnelVlans { vlans: VlanSet, remove: bool },
    TunnelVrf(Text),
    TunnelCopiesDscp,
}

/// A statement in an interface or a QoS profile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QosSetting {
    Trust(Option<Trust>),
    DefaultCos(Option<Priority>),
    Policy(Option<Text>),
    Pfc(bool),
    NoDrop(PrioritySet, bool),
    Watchdog,
    WatchdogTimer,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QueueSetting {
    Strict,
    Share(Option<u8>),
    Ecn(Thresholds),
    Drop,
}

/// A `match` line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Criterion {
    Header(Match),
    Acl(Text),
}

/// A statement in a class of a policy-map.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    SetClass(Option<u8>),
    SetDscp(Option<Dscp>),
    SetCos(Option<Priority>),
    Police,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MlagSetting {
    Domain(Option<Text>),
    PeerAddress(Option<IpAddr>),
    PeerLink(Option<Text>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Open(Opener),
    Global(Global),
    Port(PortSetting),
    Qos(QosSetting),
    /// Opens a transmit queue. `None` for a multicast queue, which RoCE never uses.
    Queue(Option<usize>),
    InQueue(QueueSetting),
    Class {
        name: Text,
        before: Option<Text>,
    },
    Match(Criterion),
    Action(Action),
    Mlag(MlagSetting),
    /// Kept as text, because few lists are ever used for QoS.
    AclEntry(Text),
    Ignored,
    /// The switch would refuse the line, for this reason.
    Invalid(Subject, Text),
    /// No grammar accepts the line.
    Unread(Subject),
    /// The line is sound, but its effect is not known: it holds a variable, or names a map that is not read.
    Opaque(Subject),
    /// A range names more ports than any switch has.
    TooManyPorts,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parsed {
    pub statement: Statement,
    pub form: Form,
    /// The part of the line that reports may show.
    pub shown: Text,
}

impl Parsed {
    pub fn new(statement: Statement, form: Form, shown: &str) -> Arc<Self> {
        Arc::new(Self { statement, form, shown: shown.into() })
    }
}
