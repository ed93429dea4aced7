//! What a folder's name says about the nameless files in it.

use std::collections::BTreeSet;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::ParsedFile;
use super::backup::is_backup_folder;
use crate::model::{Text, name_key};

/// Words for a kind of file, which are no device's name.
const COMMON_WORDS: &[&str] = &[
    "backup",
    "capture",
    "cfg",
    "conf",
    "config",
    "configuration",
    "current",
    "data",
    "device",
    "dump",
    "etc",
    "file",
    "host",
    "interface",
    "latest",
    "log",
    "network",
    "node",
    "out",
    "output",
    "qos",
    "roce",
    "run",
    "running",
    "server",
    "show",
    "sonic",
    "startup",
    "state",
    "status",
    "switch",
    "switche",
];

pub fn is_common(name: &str) -> bool {
    let is_listed = |word: &str| {
        COMMON_WORDS.contains(&word) || word.strip_suffix('s').is_some_and(|one| COMMON_WORDS.contains(&one))
    };
    name.to_ascii_lowercase().split(['-', '_', '.']).all(is_listed)
}

pub fn has_digit(name: &str) -> bool {
    name.contains(|digit: char| digit.is_ascii_digit())
}

pub fn folder_name(folder: &Path) -> Text {
    folder.file_name().map_or("host".into(), |name| Text::new(&name.to_string_lossy()))
}

/// Whether a folder is named for what it holds, as `configs` is, and not for a device.
pub fn is_general(folder: &Path) -> bool {
    is_common(&folder_name(folder)) || is_backup_folder(folder)
}

/// The name that each folder gives the device of its nameless files.
pub struct Labels(FxHashMap<Box<Path>, Text>);

impl Labels {
    /// Folders of one name are one device, as `configs/leaf1` and `status/leaf1` are. Where the name is a common
    /// one, as in `leaf1/configs` and `leaf2/configs`, the part in which their paths differ is used.
    pub fn new(files: &[ParsedFile], is_known: impl Fn(&str) -> bool) -> Self {
        let mut namesakes: FxHashMap<Text, (BTreeSet<&Path>, FxHashSet<&str>, bool)> = FxHashMap::default();
        for file in files.iter().filter(|file| file.contents.fragments.iter().any(|own| own.name.is_none())) {
            let (folders, names, repeats) = namesakes.entry(name_key(&folder_name(file.folder()))).or_default();
            folders.insert(file.folder());
            *repeats |= !names.insert(file.name());
        }
        let mut labels = FxHashMap::default();
        for (name, (folders, _, repeats)) in namesakes.iter().filter(|(name, own)| own.0.len() > 1 && !is_known(name)) {
            if !(folders.iter().all(|folder| is_general(folder)) || *repeats && !has_digit(name)) {
                continue;
            }
            let paths: Vec<Vec<_>> = folders.iter().map(|folder| folder.iter().collect()).collect();
            let shared: Vec<_> =
                paths[0].iter().filter(|part| paths.iter().all(|other| other.contains(part))).collect();
            for (folder, path) in folders.iter().zip(&paths) {
                let own = path.iter().filter(|part| !shared.contains(part));
                let label = own.map(|part| part.to_string_lossy().replace('.', "-")).collect::<Vec<_>>().join("-");
                labels.extend((!label.is_empty()).then(|| (Box::from(*folder), label.into())));
            }
        }
        Self(labels)
    }

    pub fn of(&self, folder: &Path) -> Text {
        self.0.get(folder).copied().unwrap_or_else(|| folder_name(folder))
    }

    /// Whether the label may be a device's name.
    pub fn is_specific(&self, folder: &Path) -> bool {
        self.0.contains_key(folder) || !is_general(folder)
    }
}
