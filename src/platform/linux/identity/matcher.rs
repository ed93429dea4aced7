//! Which netdevs a subject stands for.

use super::{Groups, Identities, Identity};
use crate::platform::linux::observation::Subject;
use crate::syntax::shell::fits;

/// Finds the identities that a subject stands for, and remembers the last answer.
pub struct Matcher<'i> {
    identities: &'i Identities,
    by_mac: Option<Groups>,
    last: Option<Subject>,
    positions: Vec<usize>,
}

impl<'i> Matcher<'i> {
    pub fn new(identities: &'i Identities) -> Self {
        Self { identities, by_mac: None, last: None, positions: Vec::new() }
    }

    pub fn positions(&mut self, subject: Subject) -> impl Iterator<Item = usize> {
        if self.last != Some(subject) {
            self.find(subject);
        }
        self.positions.iter().copied()
    }

    fn find(&mut self, subject: Subject) {
        let (all, found) = (self.identities, &mut self.positions);
        self.last = Some(subject);
        found.clear();
        let mut select = |test: &dyn Fn(&Identity) -> bool| found.extend((0..all.len()).filter(|at| test(&all[*at])));
        match subject {
            // Empty files print nothing, so fewer values than NICs leave open whose they are.
            Subject::Every(values) => {
                // A bond and its members have one RDMA device between them.
                let devices =
                    all.iter().filter(|own| own.is_nic && (own.rdma.is_some() || !own.is_bond_member)).count();
                select(&|own| own.is_nic && values >= devices)
            }
            Subject::Host => select(&|_| true),
            Subject::Model { vendor, device } => select(&|own| own.could_be(vendor, device)),
            // Where no NIC's address is known, any of them may be on the card.
            Subject::Card(_) if all.iter().all(|own| !own.is_nic || own.likely_pci().is_none()) => {
                select(&|own| own.could_be(None, None))
            }
            Subject::Card(address) => {
                let function = Identity::new(Subject::Pci(address));
                select(&|own| own.shares_card(&function))
            }
            Subject::Glob(pattern) => select(&|own| own.netdev.is_some_and(|name| fits(&pattern, &name))),
            Subject::Mac(_) => {
                found.extend(self.by_mac.get_or_insert_with(|| all.grouped(Identity::mac_key)).get(subject))
            }
            _ => found.extend(all.position(subject)),
        }
    }
}
