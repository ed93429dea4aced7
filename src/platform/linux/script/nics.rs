//! Which NICs a profile's commands are for, on a host whose output may show all, some or none of them.

use std::mem::discriminant;

use rustc_hash::FxHashSet;

use super::Side;
use super::fold::Folded;
use crate::model::{Origin, Text, grouped};
use crate::platform::linux::identity::{Identities, Identity, identify};
use crate::platform::linux::intent::Binding;
use crate::platform::linux::machine::{Host, Netdev};
use crate::platform::linux::observation::{Capture, Evidence, Item, Observation, Subject, runs};
use crate::syntax::shell::fits;

/// How the names of ports that carry no RoCE start.
const MANAGEMENT: [&str; 8] = ["eno", "em", "mgmt", "bmc", "ipmi", "idrac", "ilo", "oob"];

pub struct Nics<'a> {
    /// The netdevs that the host's other files show.
    shown: Identities,
    down: FxHashSet<Subject>,
    /// Those that are shown with PFC, a marking or an address.
    set_up: FxHashSet<Subject>,
    linked: &'a [Text],
}

/// Whether only an RDMA NIC has this setting.
pub fn is_roce(subject: Subject, item: Item) -> bool {
    matches!(subject, Subject::Rdma(_)) || Identity::shows_nic(&item)
}

fn is_pattern(name: &str) -> bool {
    name.contains(['*', '?', '['])
}

impl<'a> Nics<'a> {
    pub fn new(captures: &[&Capture], linked: &'a [Text]) -> Self {
        let observations = captures.iter().flat_map(|capture| &capture.observations);
        let down = observations.clone().filter(|found| found.item == Item::Up(false)).map(|found| found.subject);
        let is_set_up =
            |found: &&Observation| matches!(found.item, Item::Pfc(_) | Item::GlobalClass(Some(_)) | Item::Address(_));
        let set_up = observations.clone().filter(is_set_up).map(|found| found.subject).collect();
        Self { set_up, down: down.collect(), shown: identify(&mut observations.map(std::slice::from_ref)), linked }
    }

    fn has(&self, subject: Subject) -> bool {
        self.shown.position(subject).is_some()
    }

    /// Only a complete list of netdevs has the loopback.
    fn are_all_shown(&self) -> bool {
        self.has(Subject::Netdev("lo".into()))
    }

    /// The NICs that a loop over devices stands for: `ports`, else the RDMA NICs that are shown, else those with a link.
    pub fn meant_by(&self, binding: &Binding) -> Host {
        let ports = &binding.ports;
        let is_listed = |name: Text| ports.iter().any(|pattern| fits(pattern, &name));
        // Beside NICs that are in use, one of which only the name is shown is a spare.
        let is_used = |identity: &Identity| {
            identity.is_bond_member
                || identity.has_any(&self.set_up)
                || identity.netdev.is_some_and(|name| self.linked.contains(&name))
        };
        let has_used = self.shown.iter().any(|identity| identity.is_nic && is_used(identity));
        let is_meant = |identity: &&Identity| match ports[..] {
            [] => identity.is_nic && (!has_used || is_used(identity)),
            _ => identity.netdev.into_iter().chain(identity.rdma).any(is_listed),
        };
        let of_identity = |identity: &Identity| Netdev {
            name: identity.netdev,
            rdma: identity.rdma,
            has_rdma: true,
            is_down: identity.has_any(&self.down),
            is_bonded: identity.is_bond_member,
        };
        let mut meant: Vec<Netdev> = self.shown.iter().filter(is_meant).map(of_identity).collect();
        let is_data_port = |name: &Text| match &name[..] {
            "eth0" => self.linked.len() == 1,
            name => !MANAGEMENT.iter().any(|start| name.to_ascii_lowercase().starts_with(start)),
        };
        let others: Vec<Text> = match ports[..] {
            [] if meant.is_empty() => self.linked.iter().copied().filter(is_data_port).collect(),
            _ => {
                ports.iter().chain(self.linked).copied().filter(|name| !is_pattern(name) && is_listed(*name)).collect()
            }
        };
        for subject in others.iter().map(|name| Subject::guess(name)) {
            let (name, rdma) = match subject {
                Subject::Netdev(name) if self.has(subject) || !self.are_all_shown() => (Some(name), None),
                Subject::Rdma(name) => (None, Some(name)),
                _ => continue,
            };
            if meant.iter().all(|own| own.name.or(own.rdma) != name.or(rdma) && (rdma.is_none() || own.rdma != rdma)) {
                meant.push(Netdev { name, rdma, has_rdma: true, ..Netdev::default() });
            }
        }
        Host(meant)
    }

    /// Adds a profile's commands to a side, and the NICs that they show to exist.
    pub(super) fn place(
        &self,
        binding: &Binding,
        meant: &Host,
        folded: &Folded,
        is_own: bool,
        earlier: &[&Folded],
        side: &mut Side<'_>,
    ) {
        let named: Vec<Subject> = meant.0.iter().filter_map(Netdev::subject).collect();
        let has_ports = !binding.ports.is_empty() && !named.is_empty();
        let are_named = named.len() == meant.0.len() && self.shown.iter().any(|identity| identity.is_nic);
        let creating = folded.commands.iter().filter(|own| matches!(own.item, Item::Parent(_) | Item::Virtual));
        let created: FxHashSet<Subject> = creating.map(|own| own.subject).collect();
        let (all_are_shown, start) = (self.are_all_shown(), side.commands.observations.len());
        for command in &folded.commands {
            let own = [command.subject];
            let subjects: &[Subject] = match command.subject {
                Subject::Unnamed | Subject::ALL if has_ports => &named,
                Subject::Unnamed if is_own && command.is_certain => &own,
                Subject::Unnamed if are_named => &named,
                Subject::Unnamed => &[Subject::ALL],
                // On this host the command fails.
                Subject::Netdev(_) | Subject::Rdma(_)
                    if !is_own
                        && all_are_shown
                        && self.lacks(command.subject)
                        && !created.contains(&command.subject) =>
                {
                    &[]
                }
                _ => &own,
            };
            let at = command.origin(earlier);
            for &subject in subjects {
                let found = Observation { subject, item: command.item, evidence: Evidence::Intended, at };
                match command.item {
                    Item::Up(_) if command.is_typed => side.links.push((found, command.is_certain)),
                    _ => side.commands.observations.push(found),
                }
            }
        }
        if !binding.profile.sets_roce() || !folded.sets_roce {
            return;
        }
        let placed = &mut side.commands.observations;
        let at = placed.get(start).map_or(binding.profile.at, |found| found.at.used_at().unwrap_or(found.at));
        let has_nic = self.shown.iter().any(|identity| identity.is_nic)
            || placed.iter().any(|found| found.subject.is_one() && is_roce(found.subject, found.item));
        let unnamed = (named.is_empty() && !has_nic).then_some(Subject::Unnamed);
        let is_new = |subject: &Subject| !self.shown.named(*subject).is_some_and(|identity| identity.is_nic);
        placed.extend(named.into_iter().filter(is_new).chain(unnamed).map(|subject| exists(subject, at)));
    }

    fn lacks(&self, subject: Subject) -> bool {
        !self.has(subject) && (matches!(subject, Subject::Netdev(_)) || self.shown.iter().any(|own| own.rdma.is_some()))
    }

    /// Gives every NIC what the commands give alike to all their RDMA or PCI devices, where nothing tells which of
    /// those is which NIC. Tells whether they name fewer devices than there are such NICs.
    pub fn join_names(&self, commands: &mut Vec<Observation>) -> bool {
        let is_loose = |subject: Subject| matches!(subject, Subject::Rdma(_) | Subject::Pci(_) | Subject::Mst(_));
        let loose = commands.iter().filter(|found| is_loose(found.subject) && !self.has(found.subject));
        let mut loose = grouped(loose.map(|found| (found.subject, found.item)));
        if loose.is_empty() {
            return false;
        }
        let by_commands = identify(&mut runs(commands).filter(|run| matches!(run[0].subject, Subject::Netdev(_))));
        let as_shown =
            |own: &Identity| self.shown.named(Subject::Netdev(own.netdev?)).filter(|shown| shown.netdev == own.netdev);
        let nics: Vec<&Identity> = (by_commands.iter().filter(|own| own.is_nic && !own.is_virtual))
            .map(|own| as_shown(own).unwrap_or(own))
            .chain(self.shown.iter().filter(|shown| shown.is_nic && !shown.is_virtual))
            .collect();
        let mut is_short = false;
        while let Some(&(first, _)) = loose.first() {
            let group: Vec<_> = loose.extract_if(.., |(own, _)| discriminant(own) == discriminant(&first)).collect();
            let lacks_name = |nic: &&&Identity| match first {
                Subject::Rdma(_) => nic.rdma.is_none(),
                Subject::Pci(_) => nic.pci.is_none(),
                _ => nic.mst.is_none(),
            };
            let mut netdevs: Vec<Text> = nics.iter().filter(lacks_name).filter_map(|nic| nic.netdev).collect();
            netdevs.sort_unstable();
            netdevs.dedup();
            let are_alike = group.iter().all(|(_, items)| *items == group[0].1);
            if !are_alike || netdevs.is_empty() || netdevs.len() == 1 && group.len() == 1 {
                continue;
            }
            is_short |= group.len() < netdevs.len() && matches!(first, Subject::Rdma(_));
            let group: FxHashSet<Subject> = group.into_iter().map(|(subject, _)| subject).collect();
            for found in std::mem::take(commands) {
                if found.subject == first {
                    commands
                        .extend(netdevs.iter().map(|name| Observation { subject: Subject::Netdev(*name), ..found }));
                } else if !group.contains(&found.subject) {
                    commands.push(found);
                }
            }
        }
        is_short
    }
}

fn exists(subject: Subject, at: Origin) -> Observation {
    Observation { subject, item: Item::Exists, evidence: Evidence::Intended, at }
}
