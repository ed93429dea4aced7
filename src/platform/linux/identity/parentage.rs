//! Which netdevs are SR-IOV virtual functions, and of which NIC.

use rustc_hash::FxHashSet;

use super::{Groups, Identities, Identity};
use crate::model::{Text, text};
use crate::platform::linux::observation::{Item, Subject, VfId, VfSetting};

/// A VF's place under its PF.
#[derive(Clone, Copy, Debug)]
pub struct Parentage {
    /// One of the PF's names.
    pub pf: Subject,
    pub index: Option<u16>,
}

/// `said` holds every `Vf` and `VfOf` item, with its subject.
pub fn find(all: &mut Identities, said: &[(Subject, Item)]) {
    if said.is_empty() {
        return;
    }
    let (by_address, by_mac) = (all.grouped(Identity::pci_key), all.grouped(Identity::mac_key));
    let position =
        |all: &Identities, subject: Subject| all.position(subject).or_else(|| by_address.get(subject).next());
    let (mut vf_counts, mut with_mac) = (vec![0; all.len()], FxHashSet::default());
    for &(subject, item) in said {
        let Some(own) = position(all, subject) else { continue };
        let (pf, vf, index) = match item {
            Item::VfOf(pf, index) => (position(all, pf), Some(own), index),
            Item::Vf(VfId::Index(index), VfSetting::Mac(mac)) => {
                with_mac.insert((own, index));
                (Some(own), by_mac.get(Subject::Mac(mac)).next(), Some(index))
            }
            Item::Vf(VfId::Index(index), VfSetting::Pci(address)) => {
                (Some(own), position(all, Subject::Pci(address)), Some(index))
            }
            _ => continue,
        };
        if let Some((pf, vf)) = pf.zip(vf) {
            adopt(all, pf, vf, index, &mut vf_counts);
        }
    }
    // A PF lists no MAC for a VF that picked its own. The name then counts, unless other evidence contradicts it.
    let mut by_name = Groups::default();
    for (position, name) in all.iter().enumerate().filter_map(|(position, own)| Some((position, own.netdev?))) {
        by_name.add(Some(Subject::Netdev(name)), position);
        by_name.add(name.split_once("np").map(|(stem, _)| Subject::Netdev(stem.into())), position);
    }
    for &(subject, item) in said {
        let (Item::Vf(VfId::Index(index), VfSetting::Listed), Some(pf)) = (item, position(all, subject)) else {
            continue;
        };
        let Some(name) = vf_name(&all[pf], index) else { continue };
        let is_free = |own: &Identity| match own.parentage {
            Some(known) => known.index.is_none() && all[pf].has(known.pf),
            None => own.mac.is_none() || !with_mac.contains(&(pf, index)),
        };
        if let Some(vf) = by_name.get(Subject::Netdev(name)).find(|vf| is_free(&all[*vf])) {
            adopt(all, pf, vf, Some(index), &mut vf_counts);
        }
    }
}

/// The kernel calls the first VF of `ens1f0np0` `ens1f0v0`.
fn vf_name(pf: &Identity, index: u16) -> Option<Text> {
    let name = pf.netdev?.as_str();
    let stem = name.rsplit_once("np").filter(|(_, port)| port.parse::<u8>().is_ok()).map_or(name, |(stem, _)| stem);
    Some(text!("{stem}v{index}"))
}

/// No VF has VFs, so a loop in the input leaves a NIC.
fn adopt(all: &mut Identities, pf: usize, vf: usize, index: Option<u16>, vf_counts: &mut [usize]) {
    if pf == vf || vf_counts[vf] > 0 || all[pf].parentage.is_some() || all[pf].is_virtual {
        return;
    }
    let known = all[vf].parentage;
    if let Some(earlier) = known.and_then(|known| all.position(known.pf)) {
        vf_counts[earlier] -= 1;
    }
    vf_counts[pf] += 1;
    let index = index.or(known.and_then(|known| known.index));
    all[vf].parentage = all[pf].subjects.first().map(|&pf| Parentage { pf, index });
}
