//! Sets of parties. Each is stored once and each operation is done once, so ports that are alike cost a lookup.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::base::Order;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartyId(pub(super) u32);

impl PartyId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The default is the empty set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Set(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Both,
    Either,
    Without,
}

pub struct Sets {
    /// Each is sorted.
    lists: Vec<Rc<[PartyId]>>,
    ids: FxHashMap<Rc<[PartyId]>, Set>,
    results: FxHashMap<(Operation, Set, Set), Set>,
}

impl Sets {
    pub(super) fn new() -> Self {
        let mut sets = Self { lists: Vec::new(), ids: FxHashMap::default(), results: FxHashMap::default() };
        sets.store(Vec::new());
        sets
    }

    pub fn store(&mut self, mut members: Vec<PartyId>) -> Set {
        members.order();
        members.dedup();
        *self.ids.entry(members.into()).or_insert_with_key(|members| {
            self.lists.push(members.clone());
            Set(self.lists.len() as u32 - 1)
        })
    }

    pub fn members(&self, set: Set) -> &[PartyId] {
        &self.lists[set.0 as usize]
    }

    pub fn contains(&self, set: Set, party: PartyId) -> bool {
        self.members(set).binary_search(&party).is_ok()
    }

    pub fn both(&mut self, a: Set, b: Set) -> Set {
        let is_shorter = self.members(a).len() <= self.members(b).len();
        if is_shorter { self.apply(Operation::Both, a, b) } else { self.apply(Operation::Both, b, a) }
    }

    pub fn either(&mut self, a: Set, b: Set) -> Set {
        self.apply(Operation::Either, a, b)
    }

    pub fn without(&mut self, a: Set, b: Set) -> Set {
        self.apply(Operation::Without, a, b)
    }

    fn apply(&mut self, operation: Operation, a: Set, b: Set) -> Set {
        if let Some(known) = self.results.get(&(operation, a, b)) {
            return *known;
        }
        let own = self.members(a).iter().copied();
        let members = match operation {
            Operation::Both => own.filter(|party| self.contains(b, *party)).collect(),
            Operation::Either => own.chain(self.members(b).iter().copied()).collect(),
            Operation::Without => own.filter(|party| !self.contains(b, *party)).collect(),
        };
        let result = self.store(members);
        self.results.insert((operation, a, b), result);
        result
    }
}
