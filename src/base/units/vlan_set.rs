//! Sets of VLANs.

use std::fmt;
use std::sync::Arc;

use super::{VlanId, runs, write_ranges};

/// VLANs, as sorted ranges that neither touch nor overlap.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct VlanSet(Arc<[(u16, u16)]>);

impl VlanSet {
    pub fn all() -> Self {
        Self(Arc::new([(1, 4094)]))
    }

    /// Reads a list such as `1,7-12`.
    pub fn parse(list: &str) -> Option<Self> {
        let vlan = |word: &str| VlanId::new(word.trim().parse().ok()?).map(VlanId::get);
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            vlan(first).zip(vlan(last)).filter(|(first, last)| first <= last)
        };
        let parts = list.split(',').filter(|part| !part.trim().is_empty());
        parts.map(range).collect::<Option<Vec<_>>>().map(Self::from_ranges)
    }

    fn from_ranges(mut ranges: Vec<(u16, u16)>) -> Self {
        ranges.sort_unstable();
        Self(runs(ranges).into())
    }

    pub fn contains(&self, vlan: VlanId) -> bool {
        self.ending_from(vlan.0).first().is_some_and(|(first, _)| *first <= vlan.0)
    }

    /// The ranges that end at or after a VLAN.
    fn ending_from(&self, vlan: u16) -> &[(u16, u16)] {
        &self.0[self.0.partition_point(|(_, last)| *last < vlan)..]
    }

    pub fn iter(&self) -> impl Iterator<Item = VlanId> {
        self.0.iter().flat_map(|(first, last)| *first..=*last).map(VlanId)
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::from_ranges([&*self.0, &*other.0].concat())
    }

    pub fn union_of(sets: &[Self]) -> Self {
        Self::from_ranges(sets.iter().flat_map(|set| set.0.iter().copied()).collect())
    }

    pub fn without(&self, other: &Self) -> Self {
        let mut kept = Vec::new();
        for (mut first, last) in self.0.iter().copied() {
            for (start, end) in other.ending_from(first).iter().take_while(|(start, _)| *start <= last) {
                kept.extend((first < *start).then(|| (first, start - 1)));
                first = end + 1;
            }
            kept.extend((first <= last).then_some((first, last)));
        }
        Self(kept.into())
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().any(|(first, last)| other.ending_from(*first).first().is_some_and(|(start, _)| start <= last))
    }
}

impl FromIterator<VlanId> for VlanSet {
    fn from_iter<I: IntoIterator<Item = VlanId>>(vlans: I) -> Self {
        Self::from_ranges(vlans.into_iter().map(|vlan| (vlan.0, vlan.0)).collect())
    }
}

impl fmt::Display for VlanSet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_ranges(formatter, &self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_of_vlans_agree_with_their_members() {
        let set = |bits: u8| -> VlanSet { (1..=6).filter(|vlan| bits >> (vlan - 1) & 1 == 1).map(VlanId).collect() };
        for (own, other) in (0..64).flat_map(|own| (0..64).map(move |other| (own, other))) {
            assert_eq!(set(own).without(&set(other)), set(own & !other));
            assert_eq!(VlanSet::union_of(&[set(own), set(other)]), set(own | other));
            assert_eq!(set(own).overlaps(&set(other)), own & other != 0);
            assert!((1..=7).all(|vlan| set(own).contains(VlanId(vlan)) == (own >> (vlan - 1) & 1 == 1)));
        }
    }

    #[test]
    fn vlan_lists_are_normalised() {
        let set = VlanSet::parse("12,1,7-11,9").unwrap();
        assert_eq!(set.to_string(), "1,7-12");
        assert_eq!(set.without(&VlanSet::parse("8").unwrap()).to_string(), "1,7,9-12");
        assert_eq!(VlanSet::parse("5000"), None);
    }
}
