//! SriovNetworkNodePolicy, which makes VFs on the NICs that it selects, joined to the networks that use them.

use std::cmp::Reverse;

use super::clusters::Cluster;
use super::networks::Network;
use super::{Kind, Resource};
use crate::model::{Text, text};
use crate::platform::linux::intent::manifest::{Given, Lowering, netdev, words};
use crate::platform::linux::intent::{Action, Profile, Selector};
use crate::platform::linux::observation::{Item, Subject, VfId, VfSetting};
use crate::syntax::tree::Node;

/// A PF, and the first and last of its VFs that a policy takes.
#[derive(Clone, Copy)]
struct Share {
    nic: Subject,
    range: (u16, u16),
}

struct Policy<'r> {
    resource: &'r Resource,
    pool: Option<&'r str>,
    /// The greatest is applied last, and wins.
    rank: (Reverse<u64>, &'r str),
    shares: Vec<Share>,
}

fn is_infiniband(spec: &Node<'_>) -> bool {
    spec.text("linkType").is_some_and(|kind| kind.eq_ignore_ascii_case("ib"))
}

pub fn is_roce(policy: &Resource) -> bool {
    policy.spec().get("isRdma").and_then(Node::boolean) == Some(true) && !is_infiniband(policy.spec())
}

/// From `name#first-last`.
fn split_range(written: &str) -> (&str, Option<(u16, u16)>) {
    let (name, range) = written.split_once('#').unwrap_or((written, ""));
    (name, range.split_once('-').and_then(|(first, last)| first.parse().ok().zip(last.parse().ok())))
}

/// The operator's webhook refuses the whole policy for such a range.
fn refuse_ranges(selector: &Node<'_>, count: Option<u16>, lowering: &mut Lowering) {
    for item in selector.items("pfNames") {
        let (name, range) = split_range(item.value.as_deref().unwrap_or_default());
        let at = if netdev(name).is_some() { lowering.line(item) } else { lowering.key(item) };
        match (range, count) {
            (Some((first, last)), _) if last < first => lowering.refuse(at, "a range of VFs starts with its lowest"),
            (Some((_, last)), Some(count)) if last >= count => {
                lowering.refuse(at, text!("VFs count from 0, and numVfs is {count}"))
            }
            _ => {}
        }
    }
}

/// A selector's most exact key stands for it. A name that is not known stands for the profile's `ports`.
fn shares(selector: &Node<'_>, count: u16) -> Vec<Share> {
    let whole =
        |nic: Option<Subject>| Share { nic: nic.unwrap_or(Subject::Unnamed), range: (0, count.saturating_sub(1)) };
    let named = |written: &str| {
        let (name, range) = split_range(written);
        let share = whole(netdev(name));
        Share { range: range.unwrap_or(share.range), ..share }
    };
    let (names, addresses) = (selector.items("pfNames"), selector.items("rootDevices"));
    let [vendor, device] = ["vendor", "deviceID"].map(|key| u16::from_str_radix(selector.text(key)?, 16).ok());
    if !names.is_empty() && (addresses.is_empty() || names.len() <= addresses.len()) {
        words(names).map(named).collect()
    } else if !addresses.is_empty() {
        words(addresses).map(|address| whole(Subject::pci(address))).collect()
    } else if vendor.or(device).is_some() {
        vec![whole(Some(Subject::Model { vendor, device }))]
    } else {
        words(&selector.children).take(1).map(|_| whole(None)).collect()
    }
}

impl<'r> Policy<'r> {
    fn new(resource: &'r Resource) -> Self {
        let spec = resource.spec();
        let priority = spec.text("priority").and_then(|number| number.parse().ok()).unwrap_or(0);
        let count = spec.text("numVfs").and_then(|number| number.parse().ok()).unwrap_or(u16::MAX);
        let shares = spec.get("nicSelector").filter(|_| count > 0).map(|own| shares(own, count)).unwrap_or_default();
        Self { resource, pool: spec.text("resourceName"), rank: (Reverse(priority), resource.name()), shares }
    }

    /// Whether it takes the VFs that `other` wanted.
    fn displaces(&self, other: &Self, wanted: Share) -> bool {
        let takes = |own: &Share| {
            let is_same_nic = match (own.nic, wanted.nic) {
                (Subject::Model { vendor, device: None }, Subject::Model { vendor: its, .. }) => vendor == its,
                (own, its) => own == its && own != Subject::Unnamed,
            };
            is_same_nic && (self.pool == other.pool || own.range.0 <= wanted.range.1 && wanted.range.0 <= own.range.1)
        };
        self.rank > other.rank && self.shares.iter().any(takes)
    }

    fn profile(&self, selector: Selector, winners: &[&Self], networks: &[&Network<'_>]) -> Profile {
        let (resource, spec, mut lowering) = (self.resource, self.resource.spec(), self.resource.lowering());
        let left_by = |counts: &dyn Fn(&Self) -> bool| -> Vec<Subject> {
            let is_left = |share: &&Share| !winners.iter().any(|other| counts(other) && other.displaces(self, **share));
            self.shares.iter().filter(is_left).map(|share| share.nic).collect()
        };
        // At equal priority the PF still takes the largest MTU.
        let (nics, raised) = (left_by(&|_| true), left_by(&|other| other.rank.0 != self.rank.0));
        let (mtu, is_rdma) = (lowering.mtu(spec), lowering.flag(spec.get("isRdma")));
        if let Some(selector) = spec.get("nicSelector") {
            lowering.refuse_misplaced(selector, &["mtu", "isRdma", "numVfs"], "spec");
            lowering.refuse_misspelt(selector, &["vendor", "deviceID", "rootDevices", "pfNames"]);
            refuse_ranges(selector, spec.text("numVfs").and_then(|count| count.parse().ok()), &mut lowering);
        }
        lowering.refuse_misspelt(spec, &["resourceName", "nodeSelector", "nicSelector", "numVfs", "isRdma", "mtu"]);
        let is_external = spec.get("externallyManaged").and_then(Node::boolean) == Some(true);
        if let Some(link_type) = spec.get("linkType").filter(|_| is_infiniband(spec)) {
            lowering.set(&nics, Item::Infiniband(true), lowering.line(link_type));
            return lowering.into_passive(resource.at, selector);
        }
        if let (Given::Known(mtu, at), false) = (mtu, is_external) {
            lowering.set(&raised, Item::MtuAtLeast(mtu), at);
        }
        let mut own = vec![(VfSetting::Listed, resource.at)];
        match is_rdma {
            Given::Known(true, at) if spec.text("deviceType") == Some("vfio-pci") => {
                lowering.refuse(at, "isRdma cannot be used with deviceType vfio-pci")
            }
            Given::Known(true, at) => own.push((VfSetting::Rdma, at)),
            _ => {}
        }
        own.extend(mtu.known().map(|(mtu, at)| (VfSetting::Mtu(mtu), at)));
        let mut files = vec![resource.at.path];
        for network in networks.iter().copied().map(Some).chain(networks.is_empty().then_some(None)) {
            let pool = pool_name(network.map_or(resource, |network| network.resource));
            for (setting, at) in &own {
                lowering.set(&nics, Item::Vf(pool, *setting), *at);
            }
            if let Some(network) = network {
                attach(network, &nics, &mut lowering);
                files.extend(Some(network.resource.at.path).filter(|path| !files.contains(path)));
            }
        }
        let is_refused = lowering.actions.iter().any(|action| matches!(action, Action::Refused(..)));
        let is_passive = !is_roce(resource) || nics.is_empty() && !is_refused;
        Profile { files, is_passive, ..lowering.into_passive(resource.at, selector) }
    }
}

fn pool_name(resource: &Resource) -> VfId {
    VfId::Pool(if resource.name().is_empty() {
        text!("line{}", { resource.at.line })
    } else {
        Text::new(resource.name())
    })
}

fn attach(network: &Network<'_>, nics: &[Subject], lowering: &mut Lowering) {
    for (setting, at) in &network.settings {
        lowering.set(nics, Item::Vf(pool_name(network.resource), *setting), *at);
    }
    lowering.actions.extend(network.notes.iter().cloned());
}

pub fn profiles(cluster: &Cluster<'_>) -> Vec<Profile> {
    let policies: Vec<Policy<'_>> = cluster.of(Kind::SriovPolicy).map(Policy::new).collect();
    let networks = [Kind::SriovNetwork, Kind::Attachment, Kind::Macvlan].into_iter().flat_map(|kind| cluster.of(kind));
    let networks: Vec<Network<'_>> = networks.filter_map(Network::read).collect();
    let uses = |network: &Network<'_>, policy: &Policy<'_>| network.pool.is_some() && network.pool == policy.pool;
    let loose: Vec<&Network<'_>> =
        networks.iter().filter(|network| !policies.iter().any(|policy| uses(network, policy))).collect();
    let mut profiles = Vec::new();
    for policy in &policies {
        let joined: Vec<&Network<'_>> = networks.iter().filter(|network| uses(network, policy)).collect();
        let displaces = |other: &&Policy<'_>| policy.shares.iter().any(|share| other.displaces(policy, *share));
        let rivals: Vec<&Policy<'_>> = policies.iter().filter(displaces).collect();
        let resources: Vec<&Resource> = rivals.iter().map(|rival| rival.resource).collect();
        for (selector, places) in cluster.groups(policy.resource, &resources) {
            let winners: Vec<&Policy<'_>> = places.into_iter().map(|place| rivals[place]).collect();
            let mut profile = policy.profile(selector, &winners, &joined);
            // Where the policy has no network and a network has no policy, one of the two may have been renamed.
            let is_stranded = |network: &Network<'_>| {
                joined.is_empty()
                    && network.resource.kind == Kind::SriovNetwork
                    && cluster.applies_both(policy.resource, network.resource)
            };
            let strays =
                loose.iter().filter(|own| policy.pool.is_some_and(|pool| own.misspells(pool) || is_stranded(own)));
            profile.actions.extend(strays.filter_map(|network| network.pool_line()).map(Action::Unread));
            profiles.push(profile);
        }
    }
    // With no policy, only `[[profile]]` can say which hosts and ports a network is on.
    for network in loose {
        let mut lowering = network.resource.lowering();
        attach(network, &[network.master.unwrap_or(Subject::Unnamed)], &mut lowering);
        let selector = if network.master.is_some() { cluster.selector(network.resource) } else { Selector::Unbound };
        profiles.push(lowering.into_passive(network.resource.at, selector));
    }
    profiles
}
