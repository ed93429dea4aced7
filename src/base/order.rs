//! Stable sorting through one copy of the algorithm.
//!
//! The standard library compiles its own for each call, and those copies came to a tenth of the release build.

use std::cmp::Ordering;

pub trait Order<T> {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn order_by_key<Key: Ord>(&mut self, key: impl Fn(&T) -> Key) {
        self.order_by(|left, right| key(left).cmp(&key(right)));
    }

    /// Works each key out once.
    fn order_by_cached_key<Key: Ord>(&mut self, key: impl FnMut(&T) -> Key);

    fn order(&mut self)
    where
        T: Ord,
    {
        self.order_by(T::cmp);
    }
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let swaps = swaps(self.len(), &|left, right| compare(&self[left], &self[right]));
        apply(self, &swaps);
    }

    fn order_by_cached_key<Key: Ord>(&mut self, key: impl FnMut(&T) -> Key) {
        if self.len() > 1 {
            let keys: Vec<Key> = self.iter().map(key).collect();
            apply(self, &swaps(keys.len(), &|left, right| keys[left].cmp(&keys[right])));
        }
    }
}

fn apply<T>(items: &mut [T], swaps: &[(usize, usize)]) {
    swaps.iter().for_each(|(left, right)| items.swap(*left, *right));
}

/// The swaps that sort a list, given how the items at two positions compare.
#[inline(never)]
fn swaps(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<(usize, usize)> {
    let mut swaps = Vec::new();
    if (1..length).all(|position| compare(position - 1, position).is_le()) {
        return swaps;
    }
    let mut sources: Vec<usize> = (0..length).collect();
    sources.sort_by(|left, right| compare(*left, *right));
    for start in 0..length {
        let mut place = start;
        while sources[place] != start {
            let source = std::mem::replace(&mut sources[place], place);
            swaps.push((place, source));
            place = source;
        }
        sources[place] = place;
    }
    swaps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_sorts_as_the_standard_library_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..200 {
            let mut sorted: Vec<(u8, usize)> = (0..length).map(|position| (random.u8(..20), position)).collect();
            let (mut plain, mut cached) = (sorted.clone(), sorted.clone());
            sorted.sort_by_key(|(key, _)| *key);
            plain.order_by_key(|(key, _)| *key);
            cached.order_by_cached_key(|(key, _)| *key);
            assert_eq!((&plain, &cached), (&sorted, &sorted));
        }
    }
}
