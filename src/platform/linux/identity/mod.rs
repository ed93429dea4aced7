//! Works out which netdev, RDMA device and PCI address are one NIC.

mod index;
mod join;
mod matcher;
mod parentage;

use rustc_hash::FxHashSet;

pub use self::index::{Groups, Identities};
pub use self::join::identify;
pub use self::matcher::Matcher;
use self::parentage::Parentage;
use super::observation::{Item, Subject, VfSetting, split_number};
use super::state::fill;
use super::vendor::Vendor;
use crate::model::{Mac, Text, text};

/// All the names of one NIC or other netdev.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    pub netdev: Option<Text>,
    pub rdma: Option<Text>,
    pub pci: Option<Text>,
    pub mst: Option<Text>,
    pub index: Option<u16>,
    /// Its card's PCI address in `nicctl`, or else a UUID there.
    pub nicctl: Option<Text>,
    /// Set on a VF whose PF is shown.
    pub parentage: Option<Parentage>,
    /// The positions of those VFs whose PF it is.
    pub vfs: Vec<usize>,
    pci_in_netdev: Option<Text>,
    pci_in_rdma: Option<Text>,
    mac: Option<Mac>,
    device_id: Option<u16>,
    vendor: Option<Vendor>,
    /// The maker of a tool that is used on it.
    tool_vendor: Option<Vendor>,
    /// Something shows that it does RDMA.
    pub is_nic: bool,
    /// A VLAN, bond, bridge or loopback.
    pub is_virtual: bool,
    pub is_bond_member: bool,
    is_down: bool,
    /// Empty once another has absorbed it.
    subjects: Vec<Subject>,
}

const VIRTUAL_NAMES: [&str; 15] = [
    "docker", "virbr", "br-", "br0", "vmbr", "veth", "vnet", "cni", "cilium", "flannel", "cali", "lxd", "ovs-", "bond",
    "tap",
];

/// Predictable names such as `enp129s0f1np1` and `rocep3s0f0` spell out a PCI address.
fn pci_in_name(name: &str) -> Option<Text> {
    let path = name.strip_prefix("enp").or(name.strip_prefix("rocep")).filter(|path| !path.contains(['v', '.']))?;
    let (bus, rest) = path.split("np").next()?.split_once('s')?;
    let (slot, function) = rest.split_once('f').unwrap_or((rest, "0"));
    let [bus, slot, function] = [bus, slot, function].map(|number| number.parse::<u8>().ok());
    Some(text!("0000:{:02x}:{:02x}.{}", bus?, slot?, function?))
}

impl Identity {
    fn new(subject: Subject) -> Self {
        // A NIC has up to four kinds of name.
        let mut identity = Self { subjects: Vec::with_capacity(4), ..Self::default() };
        identity.subjects.push(subject);
        match subject {
            Subject::Netdev(name) => {
                identity.netdev = Some(name);
                let name = name.as_str();
                identity.pci_in_netdev = pci_in_name(name);
                identity.is_virtual =
                    name == "lo" || name.contains('.') || VIRTUAL_NAMES.iter().any(|start| name.starts_with(start));
            }
            Subject::Rdma(name) => {
                (identity.rdma, identity.pci_in_rdma, identity.is_nic) = (Some(name), pci_in_name(&name), true)
            }
            Subject::Pci(address) => identity.pci = Some(address),
            Subject::Mst(path) => identity.mst = Some(path),
            Subject::Index(index) => identity.index = Some(index),
            Subject::Nicctl(name) => identity.nicctl = Some(name),
            _ => {}
        }
        identity
    }

    pub fn has(&self, subject: Subject) -> bool {
        self.subjects.contains(&subject)
    }

    pub fn has_any(&self, subjects: &FxHashSet<Subject>) -> bool {
        self.subjects.iter().any(|subject| subjects.contains(subject))
    }

    pub fn name(&self) -> Text {
        self.netdev
            .or(self.rdma)
            .or(self.pci)
            .or(self.mst)
            .or(self.nicctl)
            .unwrap_or_else(|| self.index.map_or("nic".into(), |index| text!("nic{index}")))
    }

    pub fn vendor(&self) -> Option<Vendor> {
        self.vendor.or_else(|| Vendor::of_driver(&self.rdma?)).or(self.tool_vendor)
    }

    /// Whether it is a physical RDMA NIC that may have these PCI ids.
    fn could_be(&self, vendor: Option<u16>, device: Option<u16>) -> bool {
        let is_made_by = vendor.zip(self.vendor()).map(|(id, own)| Vendor::of_id(id.into()) == Some(own));
        is_made_by.unwrap_or(self.is_nic)
            && !self.is_virtual
            && self.parentage.is_none()
            && device.zip(self.device_id).is_none_or(|(id, own)| id == own)
    }

    fn has_only_an_index(&self) -> bool {
        matches!(self.subjects[..], [Subject::Index(_)])
    }

    fn has_only_nicctl_names(&self) -> bool {
        self.subjects.iter().all(|subject| matches!(subject, Subject::Nicctl(_)))
    }

    fn could_be_pollara(&self) -> bool {
        self.nicctl.is_none() && self.parentage.is_none() && self.vendor().is_none_or(|own| own == Vendor::Amd)
    }

    pub fn likely_pci(&self) -> Option<Text> {
        self.pci.or(self.pci_in_netdev).or(self.pci_in_rdma)
    }

    fn pci_key(&self) -> Option<Subject> {
        self.likely_pci().map(Subject::Pci)
    }

    fn mac_key(&self) -> Option<Subject> {
        self.mac.filter(|_| !self.is_virtual).map(Subject::Mac)
    }

    /// Whether two functions sit on one card, which has one firmware dump for all its ports.
    pub fn shares_card(&self, other: &Self) -> bool {
        let slot = |own: &Self| own.likely_pci()?.as_str().get(.."0000:3b:00".len());
        let device = |own: &Self| own.mst?.as_str().split('.').next();
        let same =
            |part: &dyn Fn(&Self) -> Option<&'static str>| part(self).is_some_and(|own| Some(own) == part(other));
        same(&slot) || same(&device)
    }

    /// Which port of its card this is, from 1, going by its names.
    pub fn card_port(&self) -> u8 {
        let after = |name: Option<Text>, separator: &str| {
            let (start, number) = split_number(name?.as_str());
            number.parse::<u8>().ok().filter(|index| *index < 4 && start.ends_with(separator))
        };
        let by_driver =
            after(self.netdev.filter(|name| !name.starts_with("enp") || name.matches("np").count() > 1), "np");
        let by_function = || after(self.likely_pci(), ".").or(after(self.mst, ".")).or(after(self.netdev, "f"));
        after(self.rdma, "/").unwrap_or_else(|| by_driver.or_else(by_function).unwrap_or(0) + 1)
    }

    /// The kernel's names for IP over InfiniBand: `ib0`, `ibs1`, `ibp59s0`.
    pub fn is_named_ipoib(&self) -> bool {
        let rest = self.netdev.and_then(|name| name.as_str().strip_prefix("ib"));
        rest.is_some_and(|rest| {
            rest.trim_start_matches(['p', 's', 'o']).starts_with(|next: char| next.is_ascii_digit())
        })
    }

    /// Whether only a NIC that does RDMA has this item.
    pub fn shows_nic(item: &Item) -> bool {
        let mut blank = Self::default();
        blank.note(item);
        blank.is_nic
    }

    fn note(&mut self, item: &Item) {
        match *item {
            Item::Up(up) => self.is_down = !up,
            Item::Virtual | Item::Parent(_) | Item::Vlan(_) => self.is_virtual = true,
            Item::Master(_) => self.is_bond_member = true,
            // Other makers' drivers also run cards that have no RDMA.
            Item::Driver(driver) => {
                self.is_nic |= driver.starts_with("mlx");
                self.vendor = Vendor::of_driver(&driver).or(self.vendor);
            }
            Item::Mac(mac) => self.mac = self.mac.or(Some(mac)),
            Item::PermanentMac(mac) => self.mac = Some(mac),
            Item::DeviceId(id) => self.device_id = Some(id),
            Item::Vf(_, setting) => self.is_nic |= setting == VfSetting::Rdma,
            Item::Vendor(vendor) => self.vendor = Some(vendor),
            Item::Tool(tool) => self.tool_vendor = tool.vendor().or(self.tool_vendor),
            Item::SameAs(_)
            | Item::Mtu(_)
            | Item::MtuAtLeast(_)
            | Item::VfOf(..)
            | Item::KernelDriver(_)
            | Item::Address(_)
            | Item::EgressMap(_)
            | Item::EgressEntry(_)
            | Item::Mqprio
            | Item::Lacp(_)
            | Item::Controller(_)
            | Item::Bridge
            | Item::Vrf
            | Item::CardPort(_)
            | Item::Speed(_)
            | Item::Pause { .. }
            | Item::NeighbourName(_)
            | Item::NeighbourPort(_)
            | Item::Infiniband(_) => {}
            _ => self.is_nic = true,
        }
    }

    fn absorb(&mut self, other: Self) {
        fill!(self from other: netdev, rdma, pci, mst, parentage, pci_in_netdev, pci_in_rdma, mac, device_id, vendor, tool_vendor);
        self.nicctl = [self.nicctl, other.nicctl].into_iter().flatten().min_by_key(|name| !name.contains(':'));
        self.is_nic |= other.is_nic;
        self.is_virtual |= other.is_virtual;
        self.is_bond_member |= other.is_bond_member;
        self.is_down |= other.is_down;
        self.subjects.extend(other.subjects);
    }
}
