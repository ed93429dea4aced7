//! Numbers each distinct text, for the life of the process.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash, Hasher};
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashSet};

/// Four bytes with no alignment, since every fact cites two texts.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(Rust, packed)]
pub struct Id(NonZeroU32);

/// A text and its hash.
type Entry = OnceLock<(&'static str, u64)>;

/// Each block is twice as long as the one before, so an entry never moves and is read without a lock.
static ENTRIES: [OnceLock<Box<[Entry]>>; 32] = [const { OnceLock::new() }; 32];
static NEXT: AtomicU32 = AtomicU32::new(Id::EMPTY.0.get() + 1);
/// In many parts, so that threads seldom wait for one another.
static IDS: [Mutex<FxHashSet<ByText>>; 64] = [const { Mutex::new(FxHashSet::with_hasher(FxBuildHasher)) }; 64];

impl Id {
    /// It has no entry.
    pub const EMPTY: Self = Self(NonZeroU32::MIN);

    /// A text that is new is kept only if `is_fit`.
    pub fn of(text: &str, is_fit: fn(&str) -> bool) -> Option<Self> {
        let [.., last] = text.as_bytes() else { return Some(Self::EMPTY) };
        let part = usize::from(*last) + usize::from(text.as_bytes()[text.len() / 2]) + text.len();
        let mut ids = IDS[part % IDS.len()].lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(ByText(id)) = ids.get(text) {
            return Some(*id);
        }
        is_fit(text).then(|| {
            let id = Self::add(text);
            ids.insert(ByText(id));
            id
        })
    }

    fn add(text: &str) -> Self {
        let id = NonZeroU32::new(NEXT.fetch_add(1, Ordering::Relaxed)).map_or(Self::EMPTY, Self);
        let (block, place) = id.place();
        let entries = ENTRIES[block].get_or_init(|| std::iter::repeat_with(Entry::new).take(1 << block).collect());
        entries[place].get_or_init(|| (Box::leak(text.into()), FxBuildHasher.hash_one(text)));
        id
    }

    fn place(self) -> (usize, usize) {
        let block = self.0.ilog2();
        (block as usize, (self.0.get() ^ 1 << block) as usize)
    }

    fn entry(self) -> &'static (&'static str, u64) {
        let (block, place) = self.place();
        ENTRIES[block].get().and_then(|entries| entries.get(place)?.get()).unwrap_or(&("", 0))
    }

    pub fn as_str(self) -> &'static str {
        self.entry().0
    }
}

impl Default for Id {
    fn default() -> Self {
        Self::EMPTY
    }
}

/// By its text, since its number depends on which thread came first, and the order of a map must not.
impl Hash for Id {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.entry().1);
    }
}

#[derive(PartialEq, Eq)]
struct ByText(Id);

impl Borrow<str> for ByText {
    fn borrow(&self) -> &str {
        self.0.as_str()
    }
}

impl Hash for ByText {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_str().hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_agree_on_each_text() {
        let ids = || (0..5000).map(|number| Id::of(&format!("port{number}"), |_| true).unwrap()).collect::<Vec<_>>();
        let (own, other) = std::thread::scope(|scope| {
            let other = scope.spawn(ids);
            (ids(), other.join().unwrap())
        });
        assert!(own == other);
        assert!(own.iter().enumerate().all(|(number, id)| id.as_str() == format!("port{number}")));
        assert_eq!(Id::EMPTY.as_str(), "");
    }
}
