//! Files that say how a class of hosts is set up. Each reader lowers its files to [`Profile`]s.

mod ansible;
mod kubernetes;
mod manifest;
mod netplan;
mod nmstate;
mod profile;
mod source;

use std::sync::Arc;

pub use self::kubernetes::jobs as manifest_jobs;
pub(super) use self::manifest::holds;
pub use self::profile::{Action, Binding, Definition, Profile, Selector};
pub use self::source::{ShellFile, SourceLine};
use crate::base::error::Result;
use crate::model::Text;

/// One file, as far as it can be understood without the others.
#[derive(Clone)]
pub enum IntentFile {
    /// A script, a unit, or variables that a script may source.
    Shell(Arc<ShellFile>),
    Ansible(Arc<ansible::File>),
    Kubernetes(Arc<kubernetes::File>),
    /// A role may also install it.
    Netplan(Arc<netplan::File>, Option<Arc<ansible::File>>),
    /// It needs no other file.
    Whole(Arc<Profile>),
}

impl IntentFile {
    /// Otherwise the platforms read it too, as it may be a job or one host's own file.
    pub fn is_exclusive(&self) -> bool {
        match self {
            Self::Shell(_) => false,
            Self::Ansible(file) => file.is_exclusive(),
            Self::Kubernetes(file) => file.is_exclusive(),
            Self::Netplan(..) | Self::Whole(_) => true,
        }
    }
}

pub fn recognise(path: Text, text: &str) -> Result<Option<IntentFile>> {
    if let Some(file) = ShellFile::recognise(path, text) {
        return Ok(Some(IntentFile::Shell(file.into())));
    }
    if let Some(file) = kubernetes::recognise(path, text)? {
        return Ok(Some(IntentFile::Kubernetes(file.into())));
    }
    let kept = || ansible::File::recognise(path, text).map(Arc::new);
    if let Some(file) = netplan::File::recognise(path, text)? {
        return Ok(Some(IntentFile::Netplan(file.into(), kept())));
    }
    if let Some(profile) = nmstate::recognise(path, text)? {
        return Ok(Some(IntentFile::Whole(profile.into())));
    }
    Ok(kept().map(IntentFile::Ansible))
}

/// The profiles of one site. `vars` gives the values that `rocelint.toml` has for a file's variables.
pub fn profiles(files: &[IntentFile], vars: &dyn Fn(Text) -> Vec<Definition>) -> Result<Vec<Arc<Profile>>> {
    let (mut shell, mut plays, mut resources, mut profiles) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut netplans = Vec::new();
    for file in files {
        match file {
            IntentFile::Shell(file) => shell.push(file),
            IntentFile::Ansible(file) => plays.push(&**file),
            IntentFile::Kubernetes(file) => resources.push(&**file),
            IntentFile::Netplan(file, kept) => {
                netplans.push(&**file);
                plays.extend(kept.as_deref());
            }
            IntentFile::Whole(profile) => profiles.push(profile.clone()),
        }
    }
    profiles.extend(netplan::profiles(&netplans).into_iter().map(Arc::new));
    profiles.extend(kubernetes::profiles(&resources)?.into_iter().map(Arc::new));
    profiles.extend(ansible::profiles(&plays, &shell, vars)?.into_iter().map(Arc::new));
    let scripts = source::profiles(&shell, &profiles);
    profiles.extend(scripts.into_iter().map(Arc::new));
    Ok(profiles)
}
