//! Finds the files that describe a class of hosts, and gives each host those that apply to it.

mod bind;
mod classes;
mod earlier;
mod known;

use std::path::PathBuf;

use rustc_hash::FxHashMap;

pub use self::bind::bind;
pub use self::classes::{files_in_use, has_setup, set_aside};
pub use self::earlier::{Change, add_earlier};
pub use self::known::{Known, add_linked_ports};
use crate::model::{Device, Text, Topic, name_key};
use crate::network::{BoundBy, BoundProfile};
use crate::platform::intent::Binding;
use crate::platform::{Fragment, FragmentKind};

/// What a profile gives each of its hosts.
#[derive(Clone)]
struct Setup {
    binding: Option<Binding>,
    /// What the platforms read in its file.
    fragments: Vec<Fragment>,
    /// The `rocelint.toml` that gives it ports or variables.
    config: Option<Text>,
    location: PathBuf,
}

impl Setup {
    fn of(profile: &BoundProfile) -> Option<&Self> {
        profile.record.downcast_ref()
    }

    fn sets_roce(&self) -> bool {
        self.binding.as_ref().is_none_or(|binding| binding.profile.sets_roce())
    }
}

/// All that one host gets from profiles.
#[derive(Clone, Default)]
pub struct Share {
    /// Empty for a host that only has profiles on the earlier side of a change.
    pub name: Text,
    pub bindings: Vec<Binding>,
    pub earlier: Option<Vec<Binding>>,
    pub fragments: Vec<Fragment>,
    pub jobs: Vec<Fragment>,
    pub linked_ports: Vec<Text>,
    pub stands_in: bool,
    files: Vec<Text>,
    profile_files: Vec<Text>,
    /// Why its captures no longer show how it will be set up.
    doubts: Vec<Text>,
}

/// By each host's key, or a stand-in's name.
pub type Shares = FxHashMap<Text, Share>;

fn key(profile: &BoundProfile, host: Text) -> Text {
    if profile.bound_by == BoundBy::Nothing { host } else { name_key(&host) }
}

pub fn shares(profiles: &[BoundProfile]) -> Shares {
    let mut shares = Shares::default();
    for (profile, setup) in profiles.iter().filter_map(|profile| Some((profile, Setup::of(profile)?))) {
        for host in &profile.hosts {
            let share = shares.entry(key(profile, *host)).or_insert_with(|| Share { name: *host, ..Share::default() });
            share.stands_in = profile.bound_by == BoundBy::Nothing;
            share.bindings.extend(setup.binding.clone());
            share.files.extend(&profile.files);
            if profile.bound_by != BoundBy::Name {
                share.profile_files.extend(profile.files.iter().chain(&setup.config));
            }
            for fragment in &setup.fragments {
                let list = if fragment.kind == FragmentKind::Jobs { &mut share.jobs } else { &mut share.fragments };
                list.push(fragment.clone());
            }
        }
    }
    shares
}

/// The job settings that `[[profile]]` lists.
pub fn jobs(profiles: &[BoundProfile]) -> impl Iterator<Item = &Fragment> {
    let fragments = profiles.iter().filter_map(Setup::of).flat_map(|setup| &setup.fragments);
    fragments.filter(|fragment| fragment.kind == FragmentKind::Jobs)
}

impl Share {
    /// Whether it describes a host even with no capture.
    pub fn is_a_device(&self) -> bool {
        !self.name.is_empty() && (self.all_bindings().next().is_some() || !self.fragments.is_empty())
    }

    fn all_bindings(&self) -> impl Iterator<Item = &Binding> {
        self.bindings.iter().chain(self.earlier.iter().flatten())
    }

    /// Tells a device, and its other copies, where its settings came from.
    pub fn marked(&self, mut device: Device) -> Device {
        for file in &self.files {
            device.files.extend(Some(*file).filter(|file| !device.files.contains(file)));
        }
        (device.profile_files, device.stands_in) = (self.profile_files.clone(), self.stands_in);
        for doubt in &self.doubts {
            device.assume(Topic::Attachment, *doubt, "bind a profile to these hosts, or capture them again");
        }
        device.rivals = std::mem::take(&mut device.rivals).into_iter().map(|rival| self.marked(rival)).collect();
        device
    }
}
