//! The single facts that a host's files state.

use super::ets::{Algorithm, Table};
use super::jobs::{Job, Replacement};
use super::record::Printed;
use super::script::Script;
use super::vendor::{QosTool, Vendor};
use crate::model::*;

/// How far back a script's other branch is looked for, in settings.
const MOST_ALTERNATIVES: usize = 2000;

/// A name, cut before the digits that it ends with.
pub fn split_number(name: &str) -> (&str, &str) {
    name.split_at(name.len() - name.bytes().rev().take_while(u8::is_ascii_digit).count())
}

/// A name under which a tool knows a NIC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Netdev(Text),
    /// With `/2` after it for the second port of a two-port device.
    Rdma(Text),
    Pci(Text),
    Mst(Text),
    /// Its place in `niccli`'s list.
    Index(u16),
    /// A card's PCI address or UUID, or a port's UUID, in `nicctl`.
    Nicctl(Text),
    /// Every physical RDMA NIC that is not shown to have other PCI ids.
    Model {
        vendor: Option<u16>,
        device: Option<u16>,
    },
    /// Every port of the card that has this PCI function.
    Card(Text),
    /// The netdevs whose names fit a shell pattern.
    Glob(Text),
    /// The netdev that has this address.
    Mac(Mac),
    /// The output names no NIC, so it is the host's only one.
    Unnamed,
    /// A wildcard matched this many files, and all hold the same value.
    Every(usize),
    Host,
}

impl Subject {
    /// One of several NICs, so that nothing is learnt about any.
    pub const AMBIGUOUS: Self = Self::Every(0);
    pub const ALL: Self = Self::Every(usize::MAX);

    /// Whether it stands for one NIC, and so shows that this exists. The others only select among those that do.
    pub fn is_one(self) -> bool {
        !matches!(self, Self::Model { .. } | Self::Card(_) | Self::Glob(_) | Self::Mac(_) | Self::Every(_) | Self::Host)
    }

    pub fn card(address: &str) -> Option<Self> {
        if let Self::Pci(address) = Self::pci(address)? { Some(Self::Card(address)) } else { None }
    }

    /// Tells the kind of a name by its looks. A variable or placeholder names nothing.
    pub fn guess(name: &str) -> Self {
        let in_sysfs = name.strip_prefix("/sys/bus/pci/devices/").map(|rest| rest.trim_end_matches("/config"));
        if let Some(pci) = Self::pci(in_sysfs.unwrap_or(name)) {
            pci
        } else if name.starts_with("/dev/") {
            Self::Mst(name.into())
        } else if ["mlx4_", "mlx5_", "roce", "rdmap", "irdma", "bnxt_re", "ionic_"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
        {
            Self::rdma(name, 1)
        } else {
            Self::netdev(name)
        }
    }

    pub fn netdev(name: &str) -> Self {
        // Prose and labels leave their punctuation on a name.
        let name = name.trim_end_matches([':', '.', ',']);
        if is_safe_name(name) { Self::Netdev(name.into()) } else { Self::Unnamed }
    }

    pub fn rdma(name: &str, port: u64) -> Self {
        match port {
            _ if !is_safe_name(name) => Self::Unnamed,
            0 | 1 => Self::Rdma(name.into()),
            _ => Self::Rdma(text!("{name}/{port}")),
        }
    }

    /// `3b:00.0` or `0000:3b:00.0`.
    pub fn pci(name: &str) -> Option<Self> {
        let name = name.strip_prefix("pci/").unwrap_or(name);
        let full = if name.len() == "3b:00.0".len() { format!("0000:{name}") } else { name.to_owned() };
        let fits = |(byte, shape): (u8, u8)| if shape == b'x' { byte.is_ascii_hexdigit() } else { byte == shape };
        (full.len() == 12 && full.bytes().zip(*b"xxxx:xx:xx.x").all(fits))
            .then(|| Self::Pci(full.to_ascii_lowercase().into()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    Dscp,
    Pcp,
    /// The tool could not tell.
    Unreported,
}

/// A row of a firmware dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FirmwareRow {
    /// As `show` and `[[require]]` name it.
    pub setting: Text,
    pub current: Option<u64>,
    pub next: Option<u64>,
    /// One of its values is labelled `DEVICE_DEFAULT`.
    pub has_device_default: bool,
}

impl FirmwareRow {
    const PREFIX: &str = "mlxconfig.";

    /// With a value for the next boot only.
    pub fn new(name: &str, next: Option<u64>) -> Self {
        Self { setting: [Self::PREFIX, name].concat().into(), current: None, next, has_device_default: false }
    }

    pub fn name(&self) -> &'static str {
        &self.setting.as_str()[Self::PREFIX.len()..]
    }

    /// The port of the card that its name ends with, as `_P1` or `_P2`.
    pub fn port(&self) -> Option<u8> {
        self.split().1
    }

    /// Its name less that end, and the port.
    pub fn split(&self) -> (&'static str, Option<u8>) {
        let name = self.name();
        let (start, number) = split_number(name);
        start.strip_suffix("_P").zip(number.parse().ok()).map_or((name, None), |(base, port)| (base, Some(port)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    Discards(Priority),
    PauseStorms,
}

/// A way of slowing down under congestion, which a NIC has on or off for all priorities.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Dcqcn,
    Dctcp,
    Timely,
}

/// One of a NIC's SR-IOV virtual functions, or several that are set up alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VfId {
    Index(u16),
    Pool(Text),
}

/// What is set for a VF through its PF.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VfSetting {
    /// Only that it exists.
    Listed,
    /// It is handed out for RDMA.
    Rdma,
    Mac(Mac),
    Pci(Text),
    Mtu(Mtu),
    /// The tag that the PF adds to its frames.
    Vlan(Option<VlanId>),
    /// The tag comes from a variable.
    VlanUnknown,
    Pcp(Priority),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PauseType {
    Pfc,
    Link,
    None,
}

/// What only an AMD Pollara has. `None` stands for a value that is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PollaraSetting {
    PauseType(Option<PauseType>),
    /// A direction of either type of pause.
    Pause {
        receive: bool,
        on: Option<bool>,
    },
    /// Of the port under the netdev.
    Mtu(Option<Mtu>),
    /// Whether the card writes this DSCP into all RDMA data.
    DataDscp(Dscp, bool),
    /// Unlike other NICs, it stays so when a DSCP is mapped.
    TrustsPcp(bool),
    PcpMap(Priority, PrioritySet),
}

impl PollaraSetting {
    fn either(self, earlier: Self) -> Option<Self> {
        match (self, earlier) {
            (Self::PauseType(_), Self::PauseType(_)) => Some(Self::PauseType(None)),
            (Self::Pause { receive, .. }, Self::Pause { receive: other, .. }) if receive == other => {
                Some(Self::Pause { receive, on: None })
            }
            (Self::Mtu(_), Self::Mtu(_)) => Some(Self::Mtu(None)),
            (Self::TrustsPcp(_), Self::TrustsPcp(_)) => Some(Self::TrustsPcp(false)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Item {
    /// Another name of the same NIC.
    SameAs(Subject),
    /// A netdev that an RDMA device has addresses on: its own, or one stacked on it.
    GidNetdev(Text),
    /// Only that the NIC can do RDMA.
    Exists,
    Up(bool),
    Mtu(Option<Mtu>),
    /// Raises the MTU for the sake of VFs, and never lowers it.
    MtuAtLeast(Mtu),
    /// Said of the PF.
    Vf(VfId, VfSetting),
    /// Said of a VF: its PF, and its number there.
    VfOf(Subject, Option<u16>),
    Pollara(PollaraSetting),
    /// Its PCI device id.
    DeviceId(u16),
    Mac(Mac),
    /// A bond member's own address, which it advertises in place of the bond's.
    PermanentMac(Mac),
    Address(Address),
    /// The netdev that this one is stacked on.
    Parent(Text),
    Vlan(VlanId),
    /// The PCP for each of the kernel's first eight socket priorities.
    EgressMap([u8; 8]),
    /// A command changes one entry of that map. `None` if it comes from a variable.
    EgressEntry(Option<(usize, u8)>),
    /// An mqprio map, which rdma_cm prefers to any egress map.
    Mqprio,
    /// The bond that it is a member of.
    Master(Text),
    /// Whether this bond, or the bond of this member, runs LACP.
    Lacp(bool),
    /// The bridge, team or VRF that it is a port of.
    Controller(Text),
    Bridge,
    Vrf,
    /// A loopback, bridge, bond or other netdev with no cable.
    Virtual,
    CardPort(u8),
    Driver(Text),
    /// The driver is the one that came with this mainline kernel.
    KernelDriver((u16, u16)),
    Vendor(Vendor),
    Tool(QosTool),
    Speed(u32),
    Pause {
        receive: bool,
        on: bool,
    },
    Trust(Option<Trust>),
    /// In so many words, by the report of `mlnx_qos`.
    ReportedTrust(Trust),
    /// `--trust dscp` installs the default map.
    DefaultDscpMap,
    DscpMap(Priority, DscpSet),
    DscpUnmap(Priority, DscpSet),
    /// DSCPs that are mapped to more than one priority.
    DscpsOpen(DscpSet),
    /// A listing of every DSCP entry starts.
    NewDscpTable,
    NoDscpEntry,
    /// The APP entry for RoCE's UDP port.
    RocePriority(Priority),
    /// What Broadcom's congestion settings hold for RoCE, beside the APP table.
    DriverDscp(Dscp),
    DriverPriority(Priority),
    Pfc(Option<PrioritySet>),
    /// A command that leaves the other priorities as they are.
    PfcChange {
        on: PrioritySet,
        off: PrioritySet,
    },
    /// On a ConnectX, the cable length.
    PfcDelay(u32),
    /// A command changes only some of the buffers.
    BuffersUnknown,
    BufferOf([u8; 8]),
    /// By the report of `mlnx_qos`, where the firmware may have picked them.
    ReportedBufferOf([u8; 8]),
    BufferBytes([u32; 8]),
    Cable(u32),
    ClassOf(Priority, u8),
    Scheduler(u8, Scheduler),
    Classes(Table<u8>),
    Algorithms(Table<Algorithm>),
    Shares(Table<u8>),
    FirmwareDcbx(bool),
    Lldpad(bool),
    /// `mlnx_qos` warns that lldpad is running.
    LldpadWarning,
    /// The sysfs class that overrides every connection's. `None` where it is unset.
    GlobalClass(Option<Tos>),
    FlowClass(Tos, FlowScope),
    CmaTos(Tos),
    /// A marking was set from a variable.
    MarkingUnknown {
        global: bool,
    },
    Transport(Transport),
    /// What the RDMA device says of itself.
    RunsIwarp(bool),
    IwarpEnabled(bool),
    Congestion(Control, bool),
    RoceEnabled {
        on: bool,
        at_next_reload: bool,
    },
    Ecn {
        priority: Priority,
        reacts: bool,
        on: bool,
    },
    CnpDscp(Dscp),
    CnpPcp(Priority),
    ActiveMtu(RdmaMtu),
    Infiniband(bool),
    Gid(u32, GidKind),
    /// The GID rows that came before were the whole table.
    GidTableEnd,
    /// Unfiltered GID rows ended with no footer.
    GidRowsEnd,
    /// A GID exists, of which only the version is shown.
    HasGid,
    Firmware(FirmwareRow),
    /// The firmware was read or set with `mstconfig`, so the host may lack `mlxconfig`.
    Mstconfig,
    Counter {
        name: Text,
        counter: Counter,
        count: u64,
    },
    NeighbourName(Text),
    NeighbourPort(Text),
}

impl Item {
    /// What is left of two commands for one setting, when it is open which of them runs.
    pub fn either(self, earlier: Self) -> Option<Self> {
        Some(match (self, earlier) {
            _ if self == earlier => return None,
            (Self::Pfc(_) | Self::Pause { on: true, .. }, Self::Pfc(_)) => Self::Pfc(None),
            (Self::Pfc(_), Self::PfcChange { .. })
            | (Self::PfcChange { .. }, Self::Pfc(_) | Self::PfcChange { .. }) => Self::Pfc(None),
            (Self::DscpMap(_, own), Self::DscpMap(_, other)) if own == other => Self::DscpsOpen(own),
            (Self::NoDscpEntry, Self::DscpMap(..)) => Self::Trust(None),
            (Self::Trust(_), Self::Trust(_)) => Self::Trust(None),
            (Self::Pollara(own), Self::Pollara(other)) => Self::Pollara(own.either(other)?),
            (Self::Vf(id, VfSetting::Vlan(_)), Self::Vf(other, VfSetting::Vlan(_))) if id == other => {
                Self::Vf(id, VfSetting::VlanUnknown)
            }
            (Self::Mtu(_), Self::Mtu(_)) => Self::Mtu(None),
            (Self::GlobalClass(_), Self::GlobalClass(_)) => Self::MarkingUnknown { global: true },
            (Self::CmaTos(_), Self::CmaTos(_)) => Self::MarkingUnknown { global: false },
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// Output, which reports state.
    Shown,
    /// A command, which states intent.
    Intended,
    /// A command that ran at a prompt and printed no report, so it outdates the output above it.
    Ran,
}

#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub subject: Subject,
    pub item: Item,
    pub evidence: Evidence,
    pub at: Origin,
}

/// Cuts observations where their subject changes.
pub fn runs(observations: &[Observation]) -> impl Iterator<Item = &[Observation]> {
    observations.chunk_by(|left, right| left.subject == right.subject)
}

/// What one file says about one host.
#[derive(Clone, Debug, Default)]
pub struct Capture {
    pub name: Option<Text>,
    pub observations: Vec<Observation>,
    /// Output that other hosts may share, which `observations` lacks until [`Capture::unpack`].
    pub printed: Vec<Printed>,
    /// Commands that the tool would refuse.
    pub refused: Vec<Diagnostic>,
    pub jobs: Vec<Job>,
    /// What typed commands change in the files that earlier captures print.
    pub replacements: Vec<Replacement>,
    /// It starts a job on other hosts, with `mpirun` or the like.
    pub launches_elsewhere: bool,
    /// The file, if it is a script with variables or loops.
    pub script: Option<Script>,
    /// The loops that were typed at a prompt, and may have set something.
    pub loops: Vec<Script>,
}

impl Capture {
    /// What is left of a setting if a command may or may not replace one above the line `fork`.
    pub fn alternative(&self, subject: Subject, item: Item, fork: u32) -> Option<Item> {
        let recent = self.observations.iter().rev().take(if fork > 0 { MOST_ALTERNATIVES } else { 0 });
        let others = recent.filter(|other| other.subject == subject && other.evidence != Evidence::Shown);
        others.filter(|other| other.at.line < fork).find_map(|other| item.either(other.item))
    }

    /// Job settings alone describe no device.
    pub fn first_line(&self) -> Option<Origin> {
        let about_a_nic = self.observations.iter().find(|observation| observation.subject != Subject::Host);
        about_a_nic.map(|observation| observation.at).or_else(|| Some(self.refused.first()?.locations.first()?.origin))
    }
}

/// What a line of output shows, before it is known which file that is in.
#[derive(Clone, Copy, Debug)]
pub struct Found {
    pub subject: Subject,
    pub item: Item,
    pub line: u32,
    /// The part of the line that was understood.
    pub shown: Text,
}
