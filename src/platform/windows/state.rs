//! A host's state: as output shows it, as a script would leave it, and after commands typed on top.

use std::collections::BTreeMap;

use super::dcb::{DcbState, PfcState, difference};
use super::identity::Directory;
use super::item::*;
use crate::model::*;

#[derive(Clone, Debug, Default)]
pub struct Adapter {
    pub description: Fact<Text>,
    pub up: Fact<bool>,
    pub mac: Option<Mac>,
    pub speed_mbps: Fact<u32>,
    rdma: Fact<bool>,
    qos: Fact<bool>,
    properties: BTreeMap<Property, Fact<u64>>,
    pub keywords: BTreeMap<Property, Text>,
    pub has_ip: bool,
    /// For IPv4, and for IPv6.
    pub mtus: [Fact<Mtu>; 2],
    pub addresses: BTreeMap<Address, Origin>,
    pub access_vlan: Fact<Option<VlanId>>,
    pub isolation_vlan: Fact<Option<VlanId>>,
    pub pinned_to: Option<Text>,
    pub smb_capable: Fact<bool>,
    /// For each server, whether a selected connection has RDMA.
    pub connections: BTreeMap<Text, (bool, Origin)>,
    pub dcb: DcbState,
    pub card: Card,
}

/// What `Get-NetAdapterQos` reports.
#[derive(Clone, Debug, Default)]
pub struct Card {
    pub runs_dcbx: Fact<bool>,
    pub pfc: PfcState,
    pub classes: Vec<TrafficClass>,
    pub policies: Fact<Vec<Policy>>,
    pub remote_pfc: Fact<PrioritySet>,
}

#[derive(Clone, Debug, Default)]
pub struct Host {
    /// In the order of the directory.
    pub adapters: Vec<Adapter>,
    pub dcb: DcbState,
    /// By name, in lower case.
    pub policies: BTreeMap<Text, Policy>,
    pub policy_listing: Fact<Listing>,
    pub lists_rdma_adapters: bool,
    pub lists_ip_interfaces: bool,
    pub network_direct: Fact<bool>,
    pub multichannel: Fact<bool>,
    pub hot_fixes: BTreeMap<Text, Origin>,
    pub build: Fact<Text>,
    pub uses_nvme: Option<Origin>,
    pub firmware_lldp: Option<Origin>,
    pub firmware_dcbx: Option<Origin>,
}

impl Adapter {
    pub fn property(&self, property: Property) -> Fact<u64> {
        self.properties.get(&property).copied().unwrap_or_default()
    }

    pub fn rdma(&self) -> Fact<bool> {
        self.rdma.or(self.property(Property::NetworkDirect).map(|value| value != 0))
    }

    pub fn qos(&self) -> Fact<bool> {
        self.qos.or(self.property(Property::Qos).map(|value| value != 0))
    }

    fn apply(&mut self, setting: &Detail, at: Origin) {
        match *setting {
            // Each table cuts a description at its own width.
            Detail::Description(text) if self.description.get().is_some_and(|old| old.len() >= text.len()) => {}
            Detail::Description(text) => self.description = Fact::Known(text, at),
            Detail::Up(up) => self.up = Fact::Known(up, at),
            Detail::Mac(mac) => self.mac = Some(mac),
            Detail::SpeedMbps(speed) => self.speed_mbps = Fact::Known(speed, at),
            Detail::Rdma(is_on) => self.rdma = Fact::Known(is_on, at),
            Detail::Qos(is_on) => (self.qos, self.card) = (Fact::Known(is_on, at), self.card_after(is_on)),
            Detail::Property(property, value, keyword) => {
                self.properties.insert(property, value.map(|value| (value, at)).into());
                self.keywords.extend(keyword.map(|keyword| (property, keyword)));
            }
            Detail::Listed => {}
            Detail::HasIp => self.has_ip = true,
            Detail::Mtu { mtu, is_ipv4 } => self.mtus[usize::from(!is_ipv4)] = Fact::Known(mtu, at),
            Detail::Address(address) => {
                self.has_ip = true;
                self.addresses.insert(address, at);
            }
            Detail::AccessVlan(vlan) => self.access_vlan = Fact::Known(vlan, at),
            Detail::IsolationVlan(vlan) => self.isolation_vlan = Fact::Known(vlan, at),
            Detail::PinnedTo(name) => self.pinned_to = Some(name),
            Detail::SmbCapable(is_capable) => self.smb_capable = Fact::Known(is_capable, at),
            Detail::Connection { server, has_rdma } => {
                self.has_ip = true;
                let known = self.connections.entry(server).or_insert((has_rdma, at));
                *known = if known.0 { *known } else { (has_rdma, at) };
            }
            Detail::Dcb(dcb) => self.dcb.apply(dcb, at),
            Detail::CardRunsDcbx(runs) => self.card.runs_dcbx = Fact::Known(runs, at),
            Detail::CardPfc(paused) => self.card.pfc = PfcState::of(paused, at),
            Detail::CardClasses(ref classes) => self.card.classes.clone_from(classes),
            Detail::CardPolicies(ref policies) => self.card.policies = Fact::Known(policies.clone(), at),
            Detail::RemotePfc(paused) => self.card.remote_pfc = Fact::Known(paused, at),
        }
    }

    /// A card forgets its settings when QoS is turned off.
    fn card_after(&mut self, is_on: bool) -> Card {
        if is_on { std::mem::take(&mut self.card) } else { Card::default() }
    }

    /// Forgets what was shown before a command that changes it.
    fn outdate(&mut self, setting: &Detail) {
        match *setting {
            Detail::Property(Property::JumboPacket, ..) => self.mtus = Default::default(),
            Detail::Property(Property::Qos, value, _) => {
                (self.qos, self.card) = (Fact::Unknown, self.card_after(value == Some(1)))
            }
            Detail::Property(Property::NetworkDirect, ..) | Detail::Rdma(_) => {
                self.rdma = Fact::Unknown;
                self.forget_smb();
            }
            Detail::Dcb(dcb) => self.card.follow(dcb),
            _ => {}
        }
    }

    fn forget_smb(&mut self) {
        self.connections.retain(|_, (has_rdma, _)| *has_rdma);
        self.smb_capable = self.smb_capable.and_then(|is_capable, at| is_capable.then_some((true, at)).into());
    }

    fn fill_from(&mut self, script: Self) -> Vec<[Origin; 2]> {
        let mut drift = Vec::new();
        // A script sets RDMA and QoS through a cmdlet or a property, and output shows either.
        (self.rdma, self.qos) =
            (fill(self.rdma(), script.rdma(), &mut drift), fill(self.qos(), script.qos(), &mut drift));
        for (property, value) in
            script.properties.iter().filter(|(own, _)| !matches!(own, Property::NetworkDirect | Property::Qos))
        {
            self.properties.insert(*property, fill(self.property(*property), *value, &mut drift));
        }
        self.mtus[0] = fill(self.mtus[0], script.mtus[0], &mut drift);
        self.access_vlan = fill(self.access_vlan, script.access_vlan, &mut drift);
        self.isolation_vlan = fill(self.isolation_vlan, script.isolation_vlan, &mut drift);
        self.pinned_to = self.pinned_to.or(script.pinned_to);
        self.has_ip |= script.has_ip;
        if self.addresses.is_empty() {
            self.addresses = script.addresses;
        }
        drift.extend(self.dcb.fill_from(script.dcb));
        drift
    }
}

fn fill<T: Copy + PartialEq>(shown: Fact<T>, script: Fact<T>, drift: &mut Vec<[Origin; 2]>) -> Fact<T> {
    drift.extend(difference(script, shown));
    shown.or(script)
}

impl Card {
    /// Gives way to what Windows now asks of it.
    fn follow(&mut self, dcb: Dcb) {
        match dcb {
            Dcb::Pfc(priorities, _) => self.pfc.set(priorities, None, Origin::default()),
            Dcb::Willing(_) => {}
            Dcb::Class(_) | Dcb::ChangeClass(..) | Dcb::RemoveClass(_) => self.classes.clear(),
        }
    }
}

impl Host {
    pub fn new<'i>(directory: &Directory, items: impl Iterator<Item = &'i (Item, Origin)>) -> Self {
        let mut host = Self { adapters: vec![Adapter::default(); directory.adapters.len()], ..Self::default() };
        items.for_each(|(item, at)| host.apply(directory, item, *at));
        host
    }

    fn apply(&mut self, directory: &Directory, item: &Item, at: Origin) {
        match *item {
            Item::Adapter(subject, ref setting) => {
                directory.find(subject).into_iter().for_each(|position| self.adapters[position].apply(setting, at));
            }
            Item::Dcb(dcb) => self.dcb.apply(dcb, at),
            Item::Policy(policy) => drop(self.policies.insert(policy.name.lowercase(), policy)),
            Item::ChangePolicy(name, priority) => {
                let unseen = Policy { name, takes: Traffic::Unknown, priority, at };
                let policy = self.policies.entry(name.lowercase()).or_insert(unseen);
                (policy.priority, policy.at) = (priority, at);
            }
            Item::RemovePolicy(Some(name)) => drop(self.policies.remove(&name.lowercase())),
            Item::RemovePolicy(None) => self.policies.clear(),
            Item::Listing(Listing::Adapters) => {}
            Item::Listing(Listing::RdmaAdapters) => self.lists_rdma_adapters = true,
            Item::Listing(Listing::IpInterfaces) => self.lists_ip_interfaces = true,
            Item::Listing(Listing::HotFixes) => self.hot_fixes.clear(),
            // The local store is part of the active one.
            Item::Listing(Listing::LocalPolicies) if self.policy_listing.is(Listing::ActivePolicies) => {}
            Item::Listing(listing) => {
                (self.policies, self.policy_listing) = (BTreeMap::new(), Fact::Known(listing, at))
            }
            Item::NetworkDirect(is_on) => self.network_direct = Fact::Known(is_on, at),
            Item::Multichannel(is_on) => self.multichannel = Fact::Known(is_on, at),
            Item::HotFix(id) => drop(self.hot_fixes.insert(id, at)),
            Item::Build(build) => self.build = Fact::Known(build, at),
            Item::UsesNvme => self.uses_nvme = Some(at),
            Item::FirmwareLldp(is_on) => self.firmware_lldp = self.firmware_lldp.or(is_on.then_some(at)),
            Item::FirmwareDcbx(is_on) => self.firmware_dcbx = self.firmware_dcbx.or(is_on.then_some(at)),
            Item::Unread | Item::Invalid(_) => {}
        }
    }

    /// Takes from a script what the output does not show. Gives each command that the output contradicts, with that
    /// line of the output and the adapter concerned.
    pub fn fill_from(&mut self, script: Self) -> Vec<([Origin; 2], Option<usize>)> {
        let mut drift = self.dcb.fill_from(script.dcb);
        self.network_direct = fill(self.network_direct, script.network_direct, &mut drift);
        self.multichannel = fill(self.multichannel, script.multichannel, &mut drift);
        let mut shown: BTreeMap<Traffic, Policy> =
            self.policies.values().map(|policy| (policy.takes, *policy)).collect();
        shown.retain(|takes, _| !matches!(takes, Traffic::Other | Traffic::Unknown));
        for (key, policy) in script.policies {
            let priority = |policy: &Policy| Fact::from(policy.priority.map(|priority| (priority, policy.at)));
            match (shown.get(&policy.takes), self.policy_listing.origin()) {
                (Some(own), _) => drift.extend(difference(priority(&policy), priority(own))),
                (None, Some(at)) => {
                    drift.extend(matches!(policy.takes, Traffic::NetDirect(_)).then_some([policy.at, at]))
                }
                (None, None) => drop(self.policies.entry(key).or_insert(policy)),
            }
        }
        let adapters = self.adapters.iter_mut().zip(script.adapters).enumerate();
        let own = adapters.flat_map(|(position, (own, script))| {
            own.fill_from(script).into_iter().map(move |lines| (lines, Some(position)))
        });
        drift.into_iter().map(|lines| (lines, None)).chain(own).collect()
    }

    /// Runs a command on the host as it is, so the card and SMB follow.
    pub fn run(&mut self, directory: &Directory, item: &Item, at: Origin) {
        let named = |name: Text| self.policies.get(&name.lowercase()).map(|policy| policy.takes);
        let changed = match *item {
            Item::Policy(policy) => Some(Some(policy.takes)),
            Item::ChangePolicy(name, _) | Item::RemovePolicy(Some(name)) => named(name).map(Some),
            Item::RemovePolicy(None) => Some(None),
            _ => None,
        };
        if let Item::Adapter(subject, setting) = item {
            for position in directory.find(*subject) {
                let adapter = &mut self.adapters[position];
                adapter.outdate(setting);
                // An adapter's own settings start as a copy of the global ones.
                if matches!(setting, Detail::Dcb(Dcb::Pfc(..))) && !adapter.dcb.pfc.is_shown() {
                    adapter.dcb.pfc = self.dcb.pfc;
                }
            }
        }
        // A policy that is not shown may be any row of the card's table.
        let is_unseen = matches!(item, Item::ChangePolicy(..) | Item::RemovePolicy(Some(_)))
            && changed.is_none()
            && self.policy_listing.is_unknown();
        self.apply(directory, item, at);
        for adapter in &mut self.adapters {
            if is_unseen {
                adapter.card.policies = Fact::Unknown;
            }
            match *item {
                Item::Dcb(Dcb::Pfc(..)) if adapter.dcb.pfc.is_shown() => {}
                Item::Dcb(dcb) => adapter.card.follow(dcb),
                Item::NetworkDirect(_) | Item::Multichannel(_) => adapter.forget_smb(),
                _ => {}
            }
            match (changed, &mut adapter.card.policies) {
                (Some(Some(takes)), Fact::Known(rows, _)) => {
                    rows.retain(|row| row.takes != takes);
                    rows.extend(self.policies.values().filter(|policy| policy.takes == takes));
                }
                (Some(None), policies @ Fact::Known(..)) => *policies = Fact::Known(Vec::new(), at),
                _ => {}
            }
        }
    }
}
