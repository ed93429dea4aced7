//! The children of a setting, by key. Most settings have one or two, and a few have thousands.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::Setting;

/// Up to this many are searched one by one.
const FEW: usize = 12;

/// A copy shares them until either is changed.
#[derive(Clone, Debug, Default)]
pub struct Children(Option<Arc<List>>);

type Child = (&'static str, Setting);

#[derive(Clone, Debug)]
enum List {
    One([Child; 1]),
    Several(Several),
}

#[derive(Clone, Debug)]
struct Several {
    /// In the order of their keys, unless there is an index.
    all: Vec<Child>,
    index: Option<Box<Index>>,
    /// The one that was last written to. The next statement mostly leads there too.
    latest: usize,
}

#[derive(Clone, Debug)]
struct Index {
    positions: FxHashMap<&'static str, usize>,
    in_key_order: OnceLock<Vec<usize>>,
}

/// Most keys are keywords, of which there is one copy, and most that differ do so in length or at the end.
fn is_same(key: &str, other: &str) -> bool {
    key.len() == other.len()
        && (key.as_ptr() == other.as_ptr() || key.as_bytes().last() == other.as_bytes().last() && key == other)
}

fn vacant(key: &'static str) -> Child {
    (key, Setting::removed(Default::default()))
}

impl Several {
    #[inline]
    fn position(&self, key: &str) -> Option<usize> {
        match &self.index {
            Some(index) => index.position(key),
            None => self.all.iter().position(|(own, _)| is_same(own, key)),
        }
    }

    /// Gives the position of the new child.
    #[inline(never)]
    fn add(&mut self, key: &'static str) -> usize {
        if self.all.len() == FEW {
            let positions = self.all.iter().map(|(own, _)| *own).zip(0..).collect();
            self.index = Some(Box::new(Index { positions, in_key_order: OnceLock::new() }));
        }
        let position = match &mut self.index {
            Some(index) => {
                index.positions.insert(key, self.all.len());
                index.in_key_order.take();
                self.all.len()
            }
            None => self.all.iter().rposition(|(own, _)| *own < key).map_or(0, |before| before + 1),
        };
        self.all.insert(position, vacant(key));
        position
    }
}

impl Index {
    #[inline(never)]
    fn position(&self, key: &str) -> Option<usize> {
        self.positions.get(key).copied()
    }

    fn in_key_order(&self) -> &[usize] {
        self.in_key_order.get_or_init(|| {
            let mut keys: Vec<&str> = self.positions.keys().copied().collect();
            keys.sort_unstable();
            keys.iter().map(|key| self.positions[key]).collect()
        })
    }
}

impl Children {
    pub const NONE: &Self = &Self(None);

    /// In no fixed order.
    pub fn all(&self) -> &[Child] {
        match self.0.as_deref() {
            None => &[],
            Some(List::One(only)) => only,
            Some(List::Several(several)) => &several.all,
        }
    }

    pub fn all_mut(&mut self) -> &mut [Child] {
        match self.0.as_mut().map(Arc::make_mut) {
            None => &mut [],
            Some(List::One(only)) => only,
            Some(List::Several(several)) => &mut several.all,
        }
    }

    pub fn in_key_order(&self) -> impl Iterator<Item = &Child> {
        let (all, order) = match self.0.as_deref() {
            Some(List::Several(Several { all, index: Some(index), .. })) => (&all[..], index.in_key_order()),
            _ => (self.all(), &[][..]),
        };
        (0..all.len()).map(move |place| &all[order.get(place).copied().unwrap_or(place)])
    }

    fn position(&self, key: &str) -> Option<usize> {
        match self.0.as_deref()? {
            List::One([(own, _)]) => is_same(own, key).then_some(0),
            List::Several(several) => several.position(key),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Setting> {
        self.position(key).map(|position| &self.all()[position].1)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Setting> {
        self.position(key).map(|position| &mut self.all_mut()[position].1)
    }

    /// A child that was not there is as one that was removed.
    pub fn slot(&mut self, key: &'static str) -> &mut Setting {
        let list = Arc::make_mut(self.0.get_or_insert_with(|| Arc::new(List::One([vacant(key)]))));
        if let List::One([only]) = list
            && !is_same(only.0, key)
        {
            let mut all = Vec::with_capacity(2);
            all.push(std::mem::take(only));
            *list = List::Several(Several { all, index: None, latest: 0 });
        }
        match list {
            List::One([(_, only)]) => only,
            List::Several(several) => {
                if !std::ptr::eq(several.all[several.latest].0, key) {
                    several.latest = several.position(key).unwrap_or_else(|| several.add(key));
                }
                &mut several.all[several.latest].1
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::text;

    #[test]
    fn any_number_of_children_come_in_the_order_of_their_keys() {
        let (mut children, mut keys) = (Children::default(), Vec::new());
        for number in 0..3 * FEW {
            let (key, earlier) = (text!("swp{}", number * 7 % 37).as_str(), children.clone());
            children.slot(key).rank = number as u32;
            keys.push(key);
            keys.sort_unstable();
            assert_eq!(children.in_key_order().map(|(key, _)| *key).collect::<Vec<_>>(), keys);
            assert_eq!(children.get(key).map(|child| child.rank), Some(number as u32));
            assert!(earlier.get(key).is_none());
        }
    }
}
