//! Joins the names that a host's observations use.

use super::{Groups, Identities, Identity, parentage};
use crate::model::text;
use crate::platform::linux::observation::{Evidence, Item, Observation, Subject};
use crate::platform::linux::vendor::{QosTool, Vendor};

/// The observations of each run have one subject.
pub fn identify(runs: &mut dyn Iterator<Item = &[Observation]>) -> Identities {
    let mut all = Identities::new();
    let (mut aliases, mut gid_netdevs, mut controllers, mut about_vfs) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (nicctl, mut sets_every_card, mut has_loose_report) = (Item::Tool(QosTool::Nicctl), false, false);
    for run in runs {
        let Some(&Observation { subject, .. }) = run.first() else { continue };
        if !subject.is_one() {
            sets_every_card |= matches!(subject, Subject::Model { .. }) && run.iter().any(|found| found.item == nicctl);
            continue;
        }
        let position = all.position_or_add(subject);
        let identity = &mut all[position];
        for found in run {
            identity.note(&found.item);
            match found.item {
                Item::SameAs(other) if other != Subject::Unnamed => aliases.push((subject, other)),
                Item::Controller(name) => controllers.push(Subject::Netdev(name)),
                Item::Vf(..) | Item::VfOf(..) => about_vfs.push((subject, found.item)),
                Item::GidNetdev(name) => {
                    gid_netdevs.push((subject, Subject::netdev(name.split('.').next().unwrap_or_default())))
                }
                Item::Pfc(_) => has_loose_report |= subject == Subject::Unnamed && found.evidence == Evidence::Shown,
                _ => {}
            }
        }
    }
    for controller in controllers {
        if let Some(position) = all.position(controller) {
            all[position].is_virtual = true;
        }
    }
    for (subject, other) in aliases.into_iter().chain(gid_netdevs) {
        all.join(subject, other);
    }
    // `nicctl` sets every card without naming one, and may be all that shows a NIC.
    if sets_every_card && all.iter().all(|identity| !identity.is_nic) {
        let loose = all.position_or_add(Subject::Unnamed);
        all[loose].note(&nicctl);
        all[loose].is_nic = true;
    }
    all.join_by_address();
    parentage::find(&mut all, &about_vfs);
    all.join_by_elimination();
    // What names no NIC on a host with several is about one of them, and is no further NIC. Only a
    // QoS report is worth checking on its own.
    if let Some(loose) = all.only(&|identity| identity.subjects == [Subject::Unnamed])
        && all.iter().any(|identity| identity.is_nic && identity.subjects != [Subject::Unnamed])
        && !has_loose_report
    {
        all.remove(loose);
    }
    all.close_gaps();
    for vf in 0..all.len() {
        if let Some(pf) = all[vf].parentage.and_then(|own| all.position(own.pf)) {
            all[pf].vfs.push(vf);
        }
    }
    all
}

impl Identities {
    /// Two netdevs are never one NIC, even on one RDMA device or PCI function.
    fn join(&mut self, first: Subject, second: Subject) {
        let first = self.position_or_add(first);
        if self[first].netdev.is_none() || !matches!(second, Subject::Netdev(_)) {
            let second = self.position_or_add(second);
            // Cards whose UUIDs were all masked alike stay apart.
            let [own, other] = [first, second].map(|at| self[at].nicctl.filter(|name| name.contains(':')));
            let are_cards = own.is_some() && other.is_some();
            if first != second && !are_cards && (self[first].netdev.is_none() || self[second].netdev.is_none()) {
                self.merge(first, second);
            }
        }
    }

    fn only(&self, test: &dyn Fn(&Identity) -> bool) -> Option<usize> {
        let mut found = self.iter().enumerate().filter(|(_, own)| !own.subjects.is_empty() && test(own));
        found.next().filter(|_| found.next().is_none()).map(|(position, _)| position)
    }

    /// Joins the one identity of a kind with the one NIC that it could be.
    fn join_only(&mut self, is_loose: fn(&Identity) -> bool, could_be: fn(&Identity) -> bool) {
        let Some(loose) = self.only(&is_loose) else { return };
        let candidate = |identity: &Identity| !is_loose(identity) && could_be(identity);
        let physical = |identity: &Identity| candidate(identity) && !identity.is_virtual;
        let is_bond = self[loose].rdma.is_some_and(|name| name.contains("bond"));
        let partner = match self.iter().any(|identity| physical(identity) && identity.is_nic) {
            _ if is_bond => self.only(&|identity| {
                candidate(identity) && identity.name().starts_with("bond") && !identity.name().contains('.')
            }),
            true => self
                .only(&|identity| physical(identity) && identity.is_nic)
                .or(self.only(&|identity| physical(identity) && identity.is_nic && !identity.is_down)),
            false => self.only(&physical).or(self.only(&|identity| physical(identity) && !identity.is_down)),
        };
        if let Some(partner) = partner {
            self.merge(loose, partner);
        }
    }

    fn join_by_address(&mut self) {
        let (mut position, mut by_address): (_, Option<Groups>) = (0, None);
        while let Some(identity) = self.get(position) {
            let twin = identity.pci_key().filter(|_| identity.netdev.is_none()).and_then(|pci| {
                by_address.get_or_insert_with(|| self.grouped(Identity::pci_key)).get(pci).find(|&other| {
                    other != position
                        && self[other].pci_key() == Some(pci)
                        && self[other].rdma.and(identity.rdma).is_none()
                })
            });
            // A card takes the address of its function.
            match twin.or_else(|| self.behind_bridge(identity).inspect(|_| by_address = None)) {
                Some(twin) => self.merge(position, twin),
                None => position += 1,
            }
        }
    }

    /// `nicctl` knows a card by the address of its own PCI bridge, which is three buses before its Ethernet function.
    fn behind_bridge(&self, card: &Identity) -> Option<usize> {
        let address = card.nicctl.filter(|_| card.has_only_nicctl_names())?;
        let [domain, bus, rest] = address.split(':').collect::<Vec<_>>()[..] else { return None };
        let bus = u16::from_str_radix(bus, 16).ok()?;
        [bus, bus.checked_add(3)?].into_iter().find_map(|bus| {
            let function = text!("{domain}:{bus:02x}:{rest}");
            self.iter().position(|other| other.could_be_pollara() && other.likely_pci() == Some(function))
        })
    }

    fn join_by_elimination(&mut self) {
        self.join_only(
            |loose| loose.rdma.is_some() && loose.netdev.is_none() && !loose.is_down,
            |other| other.netdev.is_some() && other.rdma.is_none(),
        );
        self.join_only(
            |loose| loose.netdev.is_none() && loose.rdma.is_none() && loose.pci.is_some(),
            |other| other.likely_pci().is_none() && other.mst.is_none(),
        );
        self.join_only(
            |loose| loose.netdev.is_none() && loose.rdma.is_none() && loose.pci.is_none() && loose.mst.is_some(),
            |other| other.mst.is_none() && other.parentage.is_none(),
        );
        self.join_only(Identity::has_only_an_index, |other| other.vendor().is_none_or(|own| own == Vendor::Broadcom));
        self.join_only(Identity::has_only_nicctl_names, Identity::could_be_pollara);
        self.join_only(|loose| loose.subjects == [Subject::Unnamed], |other| other.parentage.is_none());
    }
}
