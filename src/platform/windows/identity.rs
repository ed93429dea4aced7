//! Finds a host's adapters among the names, cut names and indexes by which lines refer to them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::item::{Detail, Item, Listing, Pattern, Restriction, Subject};
use super::object::is_cut;
use crate::base::Order;
use crate::model::{Origin, Text, text};

/// Cut names and wildcards are compared with every adapter, so only on a host with no more than this.
const MOST_COMPARED: usize = 1024;

#[derive(Clone, Copy, Debug, Default)]
pub struct Identity {
    pub name: Text,
    /// The input does not give its whole name.
    pub is_anonymous: bool,
    /// Hyper-V's name for it, if it is known to be a host vNIC by that.
    pub vnic: Option<Text>,
    /// Where some line shows all of it.
    description: Option<Text>,
    pub at: Origin,
}

#[derive(Default)]
pub struct Directory {
    pub adapters: Vec<Identity>,
    by_name: FxHashMap<Text, usize>,
    by_index: FxHashMap<u32, usize>,
    /// The first adapter stands for one that the input does not name.
    has_unnamed: bool,
    /// What the first command that sets up an adapter for RDMA acts on.
    set_up: Option<Subject>,
}

/// Whether a name fits a pattern in which `gap` stands for any text. Both are in lower case.
fn fits(name: &str, pattern: &str, gap: &str) -> bool {
    let parts: Vec<&str> = pattern.split(gap).collect();
    let [first, inner @ .., last] = &parts[..] else { return name == pattern };
    let middle = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.and_then(|middle| inner.iter().try_fold(middle, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

fn is_pattern(name: &str) -> bool {
    name.contains('*')
}

impl Pattern {
    /// `None` where that depends on a text that is not shown.
    fn admits(self, text: Option<Text>) -> Option<bool> {
        let is_open = self.text.as_str() == "*";
        Some((is_open || fits(&text?.lowercase(), &self.text.lowercase(), "*")) != self.is_negated)
    }
}

impl Subject {
    /// It has no index, and its name is missing or has wildcards.
    fn is_wide(self) -> bool {
        self.index.is_none() && self.name.is_none_or(|name| is_pattern(&name))
    }

    /// Whether a command acts on the thing that has this name and description. `None` where it may.
    pub fn takes(self, name: Option<Text>, description: Option<Text>) -> Option<bool> {
        let admits = |text: Text| Pattern { text, is_negated: false }.admits(name);
        let by_name = match self.name.filter(|own| self.index.is_none() && !is_cut(own)) {
            Some(own) if self.is_vnic && admits(text!("vEthernet ({own})")) == Some(true) => Some(true),
            Some(own) => admits(own),
            None => Some(true),
        };
        let by_filter = match self.filter {
            Restriction::None => Some(true),
            Restriction::Name(pattern) => pattern.admits(name),
            Restriction::Description(pattern) => pattern.admits(description),
            Restriction::Unknown => None,
        };
        if [by_name, by_filter].contains(&Some(false)) { Some(false) } else { by_name.and(by_filter) }
    }
}

fn is_pseudo(name: &str) -> bool {
    ["Loopback Pseudo", "isatap.", "Teredo ", "6to4 ", "6TO4 "].iter().any(|start| name.starts_with(start))
}

/// The names of all adapters, in lower case, if they are shown. Other cmdlets also print hidden and removed ones.
fn all_names<'i>(mut shown: impl Iterator<Item = &'i (Item, Origin)> + Clone) -> Option<FxHashSet<Text>> {
    let names = shown.clone().filter_map(|(item, _)| match item {
        Item::Adapter(subject, Detail::Listed) => Some(subject.name.filter(|name| !is_cut(name)).map(Text::lowercase)),
        _ => None,
    });
    shown.find(|(item, _)| matches!(item, Item::Listing(Listing::Adapters)))?;
    names.collect::<Option<FxHashSet<Text>>>().filter(|names| !names.is_empty())
}

impl Directory {
    pub fn new<'i>(
        shown: impl Iterator<Item = &'i (Item, Origin)> + Clone,
        commanded: impl Iterator<Item = &'i (Item, Origin)>,
    ) -> Self {
        let listed = all_names(shown.clone());
        let exists = |(item, _): &&(Item, Origin)| match (item, &listed) {
            (Item::Adapter(Subject { name: Some(name), is_vnic: false, .. }, _), Some(listed)) => {
                is_cut(name) || listed.contains(&name.lowercase())
            }
            _ => true,
        };
        let mut seen = FxHashSet::default();
        let mut subjects: Vec<(Subject, Origin)> = Vec::new();
        let mut directory = Self::default();
        for (item, at) in shown.clone().filter(exists).chain(commanded) {
            let Item::Adapter(subject, setting) = item else { continue };
            directory.set_up = directory.set_up.or(setting.is_setup().then_some(*subject));
            let pinned = if let Detail::PinnedTo(name) = setting { Some(Subject::named(name)) } else { None };
            let pinned = pinned.filter(|_| listed.is_none());
            // An interface that has no name and no RDMA is of no interest, unless another line names it.
            let is_plain =
                matches!(setting, Detail::SmbCapable(false)) && subject.name.is_none_or(|name| is_cut(&name));
            let own = Some(*subject).filter(|_| !is_plain);
            subjects.extend(
                own.into_iter().chain(pinned).filter(|subject| seen.insert(*subject)).map(|subject| (subject, *at)),
            );
        }
        // The subjects that say most come first, so that the others can be matched with them.
        subjects.order_by_key(|(subject, _)| {
            let is_vague = subject.name.is_none_or(|name| is_cut(&name) || is_pattern(&name));
            (is_vague, subject.is_vnic, subject.index.is_none(), subject.name.is_none())
        });
        for (subject, at) in
            subjects.into_iter().filter(|(subject, _)| !subject.name.is_some_and(|name| is_pseudo(&name)))
        {
            directory.learn(subject, at);
        }
        for (item, _) in shown {
            let Item::Adapter(subject, Detail::Description(text)) = item else { continue };
            for position in directory.find(*subject).into_iter().filter(|_| !text.is_empty() && !is_cut(text)) {
                directory.adapters[position].description = Some(*text);
            }
        }
        directory
    }

    fn learn(&mut self, subject: Subject, at: Origin) {
        let position = match self.candidates(subject)[..] {
            _ if subject.is_wide() && !self.adapters.is_empty() => return,
            [only] => only,
            [] => {
                let name = match (subject.name.filter(|_| !subject.is_wide()), subject.index) {
                    (Some(name), _) if subject.is_vnic => text!("vEthernet ({name})"),
                    (Some(name), Some(index)) if self.by_name.contains_key(&name.lowercase()) => {
                        text!("{name} {index}")
                    }
                    (Some(name), _) => name,
                    (None, Some(index)) => text!("ifIndex {index}"),
                    (None, None) => return self.add_unnamed(at),
                };
                self.by_name.insert(name.lowercase(), self.adapters.len());
                let is_anonymous = subject.name.is_none() || is_cut(&name);
                self.adapters.push(Identity { name, is_anonymous, at, ..Identity::default() });
                self.adapters.len() - 1
            }
            _ => return,
        };
        self.by_index.extend(subject.index.map(|index| (index, position)));
        if let Some(adapter) = self.adapters.get_mut(position) {
            adapter.vnic = adapter.vnic.or(subject.name.filter(|_| subject.is_vnic));
        }
    }

    /// Stands for the adapter of a host whose input names none.
    pub fn add_unnamed(&mut self, at: Origin) {
        self.has_unnamed = true;
        self.adapters.push(Identity { name: "nic".into(), is_anonymous: true, at, ..Identity::default() });
    }

    /// The adapters that a command may act on, each with whether it surely does.
    pub fn reach(&self, subject: Subject, detail: &Detail) -> Vec<(usize, bool)> {
        // The unnamed adapter is the one that the script sets up. Two variables need not hold the same name.
        let is_set_up = detail.is_setup() || self.set_up == Some(subject) && subject.filter != Restriction::Unknown;
        let among = match subject.is_wide() {
            true if self.has_unnamed && self.adapters.len() == 1 && is_set_up => return vec![(0, true)],
            true if self.adapters.len() <= MOST_COMPARED => (0..self.adapters.len()).collect(),
            _ => self.find(subject),
        };
        let reached = |position: usize| {
            let adapter = self.adapters.get(position)?;
            let takes = subject.takes(Some(adapter.name).filter(|_| !adapter.is_anonymous), adapter.description);
            (takes != Some(false)).then_some((position, takes.is_some()))
        };
        among.into_iter().filter_map(reached).collect()
    }

    /// The adapters that a line is about. None, where it could be about several.
    pub fn find(&self, subject: Subject) -> Vec<usize> {
        let is_for_all = subject.name.is_some_and(|name| is_pattern(&name));
        let found = self.candidates(subject);
        match &self.adapters[..] {
            [only] if subject == Subject::default() || is_for_all && only.is_anonymous => vec![0],
            _ if is_for_all || found.len() == 1 => found,
            _ => Vec::new(),
        }
    }

    fn candidates(&self, subject: Subject) -> Vec<usize> {
        if let Some(position) = subject.index.and_then(|index| self.by_index.get(&index)) {
            return vec![*position];
        }
        let Some(name) = subject.name.map(Text::lowercase) else { return Vec::new() };
        let wrapped = subject.is_vnic.then(|| text!("vethernet ({name})"));
        let names = || wrapped.into_iter().chain([name]);
        let exact = names().find_map(|name| self.by_name.get(&name));
        if !is_cut(&name) && (exact.is_some() || !is_pattern(&name)) {
            return exact.copied().into_iter().collect();
        }
        if self.adapters.len() > MOST_COMPARED {
            return Vec::new();
        }
        let gap = if is_cut(&name) { "..." } else { "*" };
        let has_other_index =
            |position: &usize| subject.index.is_some() && self.by_index.values().any(|own| own == position);
        let fitting = self.adapters.iter().enumerate().filter(|(_, adapter)| {
            let own = adapter.name.lowercase();
            names().any(|pattern| fits(&own, &pattern, gap))
        });
        fitting.map(|(position, _)| position).filter(|position| !has_other_index(position)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_name_keeps_its_start_and_its_number() {
        assert!(fits("storage network port 4", "storage net...4", "..."));
        assert!(!fits("storage network port 3", "storage net...4", "..."));
        assert!(fits("vethernet (smb1)", "*smb*", "*"));
        assert!(!fits("mgmt", "*smb*", "*"));
    }
}
