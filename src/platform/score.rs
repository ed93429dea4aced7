//! Scores text against the markers of every platform in one pass.

use std::sync::LazyLock;

use super::descriptor;
use super::marker::{Marker, Sign, Strength};
use super::unsupported::UNSUPPORTED;
use crate::model::Platform;
use crate::syntax::transcript::{Line, Segment, Shell};

/// The supported platforms in the registry's order, and then the unsupported ones.
const CANDIDATES: usize = Platform::ALL.len() + UNSUPPORTED.len();

/// The strongest marker of each platform that some text has.
#[derive(Clone, Copy, Default)]
pub struct Scores {
    own: [Strength; CANDIDATES],
    borrowed: [Strength; CANDIDATES],
    /// One bit for each marker found that no other platform has.
    marks: [u32; CANDIDATES],
}

/// Scores the segments of one file.
pub struct Scorer {
    index: &'static Index,
    /// Lines start alike again and again.
    recent: [Recent; 1 << RECENT_BITS],
    segment: u32,
}

const RECENT_BITS: u32 = 7;

/// The start of a line, with a bit for each entry of its bucket that starts so.
#[derive(Clone, Copy, Default)]
struct Recent {
    head: u128,
    alike: u64,
    /// Those that may still raise a score of this segment.
    open: u64,
    segment: u32,
}

impl Scorer {
    pub fn new() -> Self {
        Self { index: &INDEX, recent: [Recent::default(); 1 << RECENT_BITS], segment: 0 }
    }

    pub fn score(&mut self, segment: &Segment<'_>) -> Scores {
        self.segment += 1;
        let (index, mut scores) = (self.index, Scores::default());
        for (shell, entry) in &index.prompts {
            if segment.prompt.is_some_and(|(prompt, _)| prompt.shell == *shell) {
                scores.raise(entry);
            }
        }
        if let Some(command) = segment.command() {
            self.add_line(&mut scores, index.bucket(command.text), &command, None);
        }
        for (position, line) in segment.lines.iter().enumerate() {
            let bucket = index.bucket(line.text);
            if bucket != 0 {
                self.add_line(&mut scores, bucket, line, segment.lines.get(position + 1));
            }
        }
        scores
    }

    #[inline(always)]
    fn add_line(&mut self, scores: &mut Scores, bucket: usize, line: &Line<'_>, next: Option<&Line<'_>>) {
        let (head, entries) = (head(line.text), &self.index.buckets[bucket]);
        let recent = &mut self.recent[spread(head as u64 ^ (head >> u64::BITS) as u64, RECENT_BITS)];
        if recent.head != head {
            let starts_so = |entry: &Entry| u64::from(head & entry.mask == entry.head);
            let alike = entries.iter().rev().fold(0, |bits, entry| bits << 1 | starts_so(entry));
            *recent = Recent { head, alike, ..Recent::default() };
        }
        if recent.segment != self.segment {
            (recent.open, recent.segment) = (recent.alike, self.segment);
        }
        let mut bits = recent.open;
        while let Some(entry) = entries.get(bits.trailing_zeros() as usize).filter(|_| bits != 0) {
            if !scores.is_raised_by(entry) {
                recent.open &= !(1 << bits.trailing_zeros());
            } else if entry.marker.is_on_line(line, next) {
                scores.raise(entry);
            }
            bits &= bits - 1;
        }
    }
}

impl Scores {
    pub fn add(&mut self, other: &Self) {
        for candidate in 0..CANDIDATES {
            self.own[candidate] = self.own[candidate].max(other.own[candidate]);
            self.borrowed[candidate] = self.borrowed[candidate].max(other.borrowed[candidate]);
            self.marks[candidate] |= other.marks[candidate];
        }
    }

    pub fn supported(&self, platform: Platform) -> Strength {
        self.strength(platform as usize)
    }

    /// How many different markers were found that only this platform has.
    pub fn marks(&self, platform: Platform) -> u32 {
        self.marks[platform as usize].count_ones()
    }

    /// Each unsupported platform's label, with its score and its number of marks.
    pub fn unsupported(&self) -> impl DoubleEndedIterator<Item = (&'static str, Strength, u32)> {
        let own = UNSUPPORTED.iter().zip(Platform::ALL.len()..CANDIDATES);
        own.map(|((label, _), candidate)| (*label, self.strength(candidate), self.marks[candidate].count_ones()))
    }

    fn strength(&self, candidate: usize) -> Strength {
        match self.own[candidate] {
            Strength::None => Strength::None,
            own => own.max(self.borrowed[candidate]),
        }
    }

    fn is_raised_by(&mut self, entry: &Entry) -> bool {
        *self.score(entry) < entry.marker.strength || entry.bit & !self.marks[entry.candidate] != 0
    }

    fn score(&mut self, entry: &Entry) -> &mut Strength {
        let scores = if entry.marker.is_borrowed { &mut self.borrowed } else { &mut self.own };
        &mut scores[entry.candidate]
    }

    fn raise(&mut self, entry: &Entry) {
        self.marks[entry.candidate] |= entry.bit;
        let score = self.score(entry);
        *score = entry.marker.strength.max(*score);
    }
}

#[derive(Clone, Copy)]
struct Entry {
    candidate: usize,
    marker: &'static Marker,
    /// Its bit in `marks`, or 0.
    bit: u32,
    /// The start of the marker's line, and which of its bytes count. One comparison rules most lines out.
    head: u128,
    mask: u128,
}

/// The markers of lines, found by a line's first four letters.
struct Index {
    /// A position in `buckets`, whose first is empty.
    slots: Box<[u16; 1 << SLOT_BITS]>,
    buckets: Vec<Vec<Entry>>,
    prompts: Vec<(Shell, Entry)>,
}

const SLOT_BITS: u32 = 16;
const HEAD_BYTES: usize = size_of::<u128>();
/// The bit that tells lower case from upper.
const CASE: u8 = 0x20;
/// The bits that tell one letter from another.
const LETTER: u8 = CASE - 1;

/// Fibonacci hashing, to a number of so many bits.
fn spread(key: u64, bits: u32) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - bits)) as usize
}

fn slot(letters: [u8; 4]) -> usize {
    spread((u32::from_le_bytes(letters) & u32::from_le_bytes([LETTER; 4])).into(), SLOT_BITS)
}

/// The first bytes, with zeros after a short line.
#[inline(always)]
fn head(text: &str) -> u128 {
    let bytes = text.as_bytes();
    match (bytes.first_chunk(), bytes.first_chunk().zip(bytes.last_chunk())) {
        (Some(head), _) => u128::from_le_bytes(*head),
        (None, Some((first, last))) => {
            u128::from(u64::from_le_bytes(*first)) | u128::from(u64::from_le_bytes(*last)) << (8 * (bytes.len() - 8))
        }
        (None, None) => bytes.iter().rev().fold(0, |head, byte| head << 8 | u64::from(*byte)).into(),
    }
}

static INDEX: LazyLock<Index> = LazyLock::new(|| {
    let mut index = Index { slots: Box::new([0; 1 << SLOT_BITS]), buckets: vec![Vec::new()], prompts: Vec::new() };
    let supported = Platform::ALL.iter().map(|platform| descriptor(*platform).markers);
    for (candidate, markers) in supported.chain(UNSUPPORTED.iter().map(|(_, markers)| *markers)).enumerate() {
        let mut next_bit = 1_u32;
        for marker in markers {
            let is_mark = marker.strength >= Strength::Syntax && !marker.is_borrowed;
            index.add(Entry { candidate, marker, bit: if is_mark { next_bit } else { 0 }, head: 0, mask: 0 });
            next_bit = next_bit.rotate_left(is_mark.into());
        }
    }
    index
});

impl Index {
    /// 0 for most lines, which start as no marker does.
    #[inline(always)]
    fn bucket(&self, text: &str) -> usize {
        let letters = text.as_bytes().first_chunk().copied().unwrap_or_else(|| (head(text) as u32).to_le_bytes());
        self.slots[slot(letters)].into()
    }

    fn add(&mut self, entry: Entry) {
        match entry.marker.sign {
            Sign::Prompt(shell) => self.prompts.push((shell, entry)),
            Sign::Line { start, is_any_case, .. } => {
                let bits = u128::from_le_bytes([if is_any_case { !CASE } else { u8::MAX }; HEAD_BYTES]);
                let mask = bits >> (8 * HEAD_BYTES.saturating_sub(start.len()));
                let [first, second, third, fourth] = (head(start) as u32).to_le_bytes();
                for fourth in if start.len() > 3 { fourth..=fourth } else { 0..=LETTER } {
                    let bucket = &mut self.slots[slot([first, second, third, fourth])];
                    if *bucket == 0 {
                        *bucket = self.buckets.len() as u16;
                        self.buckets.push(Vec::with_capacity(1));
                    }
                    self.buckets[usize::from(*bucket)].push(Entry { head: head(start) & mask, mask, ..entry });
                }
            }
            Sign::Typed(_) | Sign::Text(_) | Sign::Stem(..) | Sign::Head(_) | Sign::Extension(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_marker_of_a_line_is_long_enough_to_be_indexed() {
        let supported = Platform::ALL.iter().flat_map(|platform| descriptor(*platform).markers);
        for marker in supported.chain(UNSUPPORTED.iter().flat_map(|(_, markers)| *markers)) {
            if let Sign::Line { start, .. } = marker.sign {
                assert!(start.len() >= 3, "{start:?}");
            }
        }
    }

    #[test]
    fn every_marker_of_a_bucket_has_a_bit() {
        assert!(INDEX.buckets.iter().all(|entries| entries.len() <= u64::BITS as usize));
    }

    #[test]
    fn a_head_is_padded_with_zeros() {
        let text = "priority-flow-control";
        for length in 0..text.len() {
            let padded = std::array::from_fn(|at| if at < length { text.as_bytes()[at] } else { 0 });
            assert_eq!(head(&text[..length]), u128::from_le_bytes(padded));
        }
    }
}
