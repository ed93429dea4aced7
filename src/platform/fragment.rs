//! What one file says about one device, and all that is known of a device.

use std::any::Any;
use std::sync::Arc;

use super::intent::Binding;
use crate::model::{ChangedLine, Neighbour, Origin, Platform, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FragmentKind {
    /// A whole switch config. Two of them are never merged.
    CompleteConfig,
    Partial,
    /// Part of a config that is kept in a file of its own, beside the rest.
    Supplement,
    /// Status output, with no configuration in it.
    Status,
    /// Applications' settings, which create no device.
    Jobs,
}

#[derive(Clone, Debug)]
pub struct Fragment {
    /// As the text gives it, in a `hostname` line or a prompt.
    pub name: Option<Text>,
    pub platform: Platform,
    pub at: Origin,
    pub kind: FragmentKind,
    /// What a switch sees on its ports. A device gets those of all its fragments.
    pub neighbours: Vec<Neighbour>,
    /// From a collector's output that lacks its last line.
    pub is_cut_short: bool,
    /// Job settings that cover every host if the one that they were typed on is not among the inputs.
    pub launches_elsewhere: bool,
    /// Another platform whose markers score as well in the text.
    pub also_fits: Option<Platform>,
    /// From a config that is saved for the next boot, which the one in force beats.
    pub is_saved: bool,
    /// It holds only commands, and none gives an address, so it may be meant for many hosts.
    pub is_setup: bool,
    /// On the later side of a change to its file, what that file said before. `None` if the file is the same.
    pub earlier: Option<Arc<[Fragment]>>,
    /// The commands whose output it has below a prompt. They may hold secrets and are never shown.
    pub commands: Arc<[Text]>,
    /// The platform's own record of the text.
    record: Arc<dyn Any + Send + Sync>,
}

impl Fragment {
    pub fn new(platform: Platform, kind: FragmentKind, at: Origin, record: impl Any + Send + Sync) -> Self {
        Self {
            name: None,
            platform,
            at,
            kind,
            neighbours: Vec::new(),
            is_cut_short: false,
            launches_elsewhere: false,
            also_fits: None,
            is_saved: false,
            is_setup: false,
            earlier: None,
            commands: Arc::default(),
            record: Arc::new(record),
        }
    }

    pub fn named(self, name: Option<Text>) -> Self {
        Self { name, ..self }
    }

    pub fn seeing(self, neighbours: Vec<Neighbour>) -> Self {
        Self { neighbours, ..self }
    }

    pub fn launching_elsewhere(self, launches_elsewhere: bool) -> Self {
        Self { launches_elsewhere, ..self }
    }

    pub fn also_fitting(self, also_fits: Option<Platform>) -> Self {
        Self { also_fits, ..self }
    }

    pub fn neighbour_names(&self) -> impl Iterator<Item = Text> {
        self.neighbours.iter().filter_map(|neighbour| neighbour.device)
    }
}

/// Every file's record is held at once. `shrink_to_fit` frees nothing where a list fills half of its allocation.
pub fn without_spare_room<T>(mut items: Vec<T>) -> Vec<T> {
    let mut exact = Vec::with_capacity(items.len());
    exact.append(&mut items);
    exact
}

/// The records of one platform among some fragments.
pub fn records<Record: Any>(fragments: &[Fragment]) -> Vec<&Record> {
    fragments.iter().filter_map(|fragment| fragment.record.downcast_ref()).collect()
}

pub struct Parts<'a> {
    pub name: Text,
    /// In the order of their paths. The complete config, else the first excerpt, decides the platform.
    pub fragments: Vec<Fragment>,
    /// In the order in which they run. A host that has any needs no fragment.
    pub profiles: Vec<Binding>,
    /// On the later side of a change that alters them, the profiles as they were before.
    pub earlier_profiles: Option<Vec<Binding>>,
    /// The names that cables and switches give the ports of a host with profiles.
    pub linked_ports: Vec<Text>,
    /// Commands that are run on top of all that.
    pub typed: Vec<Fragment>,
    pub typed_lines: Vec<ChangedLine>,
    /// Job settings that cover every host of the site.
    pub site_jobs: &'a [Fragment],
    pub declared_complete: Option<bool>,
}
