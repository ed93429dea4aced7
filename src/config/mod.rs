//! `rocelint.toml`: what a site intends, and what it excuses.

mod file;
mod index;
mod pattern;
mod profile;
mod schema;
mod value;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use globset::GlobSet;
use schemars::JsonSchema;
use serde::Deserialize;

pub use file::Reader as TomlReader;
use index::Index;
pub use index::{Entries, ForDevices};
pub use pattern::Pattern;
pub use profile::{FilePattern, ProfileEntry, Variable};
pub use schema::schema;

use crate::base::rule::{Rule, Severity};
use crate::model::{Cable, Dscp, DscpSet, Fact, Origin, Platform, Port, Priority, PrioritySet, RdmaMtu, Text, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RoceMode {
    Lossless,
    Lossy,
    Off,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Intent {
    pub mode: Fact<RoceMode>,
    /// These three are never empty. A host may use any of their values.
    pub dscp: Fact<DscpSet>,
    pub pcp: Fact<PrioritySet>,
    pub priority: Fact<PrioritySet>,
    pub cnp_dscp: Fact<Dscp>,
    pub rdma_mtu: Fact<RdmaMtu>,
}

impl Intent {
    pub fn is_lossless(&self) -> bool {
        self.mode.is(RoceMode::Lossless)
    }

    /// Empty where none is given.
    pub fn dscps(&self) -> DscpSet {
        self.dscp.get().unwrap_or_default()
    }

    /// Those that PFC is meant to pause. Empty where none is given.
    pub fn priorities(&self) -> PrioritySet {
        self.priority.or(self.pcp).get().unwrap_or_default()
    }

    /// What a host may send, as a DSCP and a PCP. Of several PCPs, a DSCP goes with that of its top three bits.
    pub fn markings(&self) -> Vec<(Dscp, Option<Priority>)> {
        let pcps = self.pcp.or(self.priority).get().unwrap_or_default();
        match (self.dscp.get(), self.pcp.get()) {
            (Some(dscps), _) => {
                let pcp = |dscp: Dscp| Some(dscp.precedence()).filter(|own| pcps.contains(*own)).or(pcps.first());
                dscps.iter().map(|dscp| (dscp, pcp(dscp))).collect()
            }
            (None, Some(pcps)) => pcps.iter().map(|pcp| (Dscp::ZERO, Some(pcp))).collect(),
            (None, None) => Vec::new(),
        }
    }

    /// The line that gives the marking, by DSCP or by PCP.
    pub fn marking(&self) -> Option<Origin> {
        self.dscp.origin().or(self.pcp.origin())
    }
}

#[derive(Clone, Debug)]
pub struct DeviceEntry {
    pub at: Origin,
    pub device: Pattern,
    /// Empty for every port.
    pub ports: Vec<Pattern>,
    pub complete: Option<bool>,
    pub platform: Option<Platform>,
    pub mode: Fact<RoceMode>,
}

impl DeviceEntry {
    pub fn covers(&self, port: &Port) -> bool {
        self.ports.is_empty()
            || port.names().iter().any(|name| self.ports.iter().any(|pattern| pattern.matches_port(name)))
    }
}

/// The devices and ports that an entry is limited to.
#[derive(Clone, Debug)]
pub struct Filter {
    pub device: Option<Pattern>,
    pub port: Option<Pattern>,
}

impl Filter {
    /// [`Entries::of`] tests the device.
    pub fn admits_port(&self, port_names: &[Text]) -> bool {
        self.port.as_ref().is_none_or(|pattern| port_names.iter().any(|port| pattern.matches_port(port)))
    }
}

#[derive(Clone, Debug)]
pub struct Ignore {
    pub at: Origin,
    pub rule: Rule,
    pub filter: Filter,
}

#[derive(Clone, Debug)]
pub struct Requirement {
    pub at: Origin,
    pub filter: Filter,
    pub setting: Text,
    pub min: Option<u64>,
    pub max: Option<u64>,
    /// Empty where any value in range will do.
    pub one_of: Vec<Value>,
    pub reason: Option<Text>,
}

impl ForDevices for DeviceEntry {
    fn devices(&self) -> Option<&Pattern> {
        Some(&self.device)
    }
}

impl ForDevices for Ignore {
    fn devices(&self) -> Option<&Pattern> {
        self.filter.device.as_ref()
    }
}

impl ForDevices for Requirement {
    fn devices(&self) -> Option<&Pattern> {
        self.filter.device.as_ref()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The folder that it governs. Empty for the settings used where there is no file.
    pub folder: PathBuf,
    exclude: GlobSet,
    pub intent: Intent,
    pub links: Vec<Cable>,
    pub devices: Entries<DeviceEntry>,
    pub profiles: Vec<ProfileEntry>,
    /// `None` turns a rule off.
    pub rules: BTreeMap<Rule, Option<Severity>>,
    pub ignores: Entries<Ignore>,
    pub requirements: Entries<Requirement>,
}

impl Config {
    /// Whether a file or folder, or any folder above it, is excluded.
    pub fn excludes(&self, location: &Path) -> bool {
        let inside = location.strip_prefix(&self.folder).ok().filter(|_| !self.exclude.is_empty());
        inside.is_some_and(|inside| {
            inside.ancestors().any(|path| !path.as_os_str().is_empty() && self.exclude.is_match(path))
        })
    }

    /// For each file, the patterns of `[[profile]]` that cover it, by the entry's position and their own.
    pub fn claims(&self, locations: &[&Path]) -> Vec<Vec<(usize, usize)>> {
        let (mut places, mut patterns) = (Vec::new(), Vec::new());
        for (position, entry) in self.profiles.iter().enumerate() {
            places.extend((0..entry.files.len()).map(|pattern| (position, pattern)));
            patterns.extend(&entry.files);
        }
        let index = Index::new(patterns.iter().map(|pattern| pattern.text.as_str()).collect());
        let of_file = |location: &&Path| {
            let Ok(path) = location.strip_prefix(&self.folder) else { return Vec::new() };
            let candidates = index.candidates(&path.to_string_lossy()).into_iter();
            candidates.filter(|own| patterns[*own].covers(path)).map(|own| places[own]).collect()
        };
        locations.iter().map(of_file).collect()
    }

    /// The `[[profile]]` entries that list a file.
    pub fn profiles_with<'c>(&'c self, location: &'c Path) -> impl Iterator<Item = &'c ProfileEntry> {
        let path = location.strip_prefix(&self.folder).ok();
        self.profiles
            .iter()
            .filter(move |entry| path.is_some_and(|path| entry.files.iter().any(|own| own.covers(path))))
    }

    /// The `[[device]]` entries for a device, the last one first, since later entries win.
    pub fn entries_for<'c>(&'c self, device: &'c str) -> impl Iterator<Item = &'c DeviceEntry> {
        self.devices.of(Some(device)).rev().map(|(_, entry)| entry)
    }
}
