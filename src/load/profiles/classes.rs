//! Takes the files that may describe many hosts away from those that describe one.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::Order;
use crate::base::error::Result;
use crate::config::{Config, ProfileEntry};
use crate::load::ParsedFile;
use crate::model::{Origin, Text};
use crate::platform::intent::{self, Definition, IntentFile, Profile};
use crate::platform::{Fragment, FragmentKind};

/// A profile that is not yet bound.
pub struct Class {
    pub at: Origin,
    pub files: Vec<Text>,
    pub location: PathBuf,
    /// `None` for a file that only a platform reads, such as PowerShell or a job's variables.
    pub profile: Option<Arc<Profile>>,
    pub fragments: Vec<Fragment>,
    /// Each `[[profile]]` entry that lists it, with the position of the first pattern that does.
    pub claims: Vec<(usize, usize)>,
    /// A script that stays with the host that it sets up.
    pub is_own: bool,
}

#[derive(Default)]
pub struct Classes {
    pub list: Vec<Class>,
    /// The patterns of `[[profile]]` that match something, each with its line.
    pub matched: FxHashSet<(Origin, Text)>,
}

pub fn definitions(entry: &ProfileEntry) -> impl Iterator<Item = Definition> {
    entry.vars.iter().map(|own| Definition { name: own.name, value: own.value, path: entry.at.path, line: own.line })
}

fn has_extension(path: Text, extensions: &[&str]) -> bool {
    path.rsplit_once('.').is_some_and(|(_, own)| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

/// Whether a fragment could apply to any host, were something to say that it does.
fn is_portable(fragment: &Fragment) -> bool {
    let is_script = || has_extension(fragment.at.path, &["sh", "bash", "ps1", "service"]);
    fragment.name.is_none()
        && !fragment.platform.is_switch()
        && (fragment.is_setup || fragment.kind == FragmentKind::Jobs || is_script())
}

/// Whether a file may be part of a profile.
pub fn has_setup(file: &ParsedFile) -> bool {
    file.intent.is_some() || file.contents.fragments.iter().any(|own| own.is_setup)
}

/// The files that some profile draws on.
pub fn files_in_use(files: &[ParsedFile]) -> FxHashSet<Text> {
    let intent: Vec<IntentFile> = files.iter().filter_map(|file| file.intent.clone()).collect();
    let profiles = intent::profiles(&intent, &|_| Vec::new()).unwrap_or_default();
    profiles.iter().flat_map(|profile| profile.files.iter().copied()).collect()
}

/// Leaves in `files` only the fragments that are about one device, and the jobs of the whole site.
pub fn set_aside(files: &mut [ParsedFile], config: &Config) -> Result<Classes> {
    if config.profiles.is_empty() && !files.iter().any(has_setup) {
        return Ok(Classes::default());
    }
    let positions: FxHashMap<Text, usize> = files.iter().map(|file| file.own_path).zip(0..).collect();
    let claims = config.claims(&files.iter().map(|file| file.location.as_path()).collect::<Vec<_>>());
    let claims_of = |path: &Text| positions.get(path).map_or(&[][..], |position| &claims[*position]);
    let vars = |path| claims_of(&path).iter().flat_map(|(entry, _)| definitions(&config.profiles[*entry])).collect();
    let intent: Vec<IntentFile> = files.iter().filter_map(|file| file.intent.clone()).collect();

    let mut list = Vec::new();
    for profile in intent::profiles(&intent, &vars)? {
        let Some(file) = positions.get(&profile.at.path).map(|position| &mut files[*position]) else { continue };
        let is_script = matches!(file.intent, Some(IntentFile::Shell(_)));
        // Many scripts may source one file, which says nothing about whose they are.
        let claimed = profile.files.iter().filter(|path| !is_script || **path == profile.at.path);
        let mut class = Class::new(file, profile.at, claimed.flat_map(claims_of).copied().collect());
        let fragments = &mut file.contents.fragments;
        if is_script {
            if !fragments.iter().all(is_portable) {
                continue;
            }
            let has_address = fragments.iter().any(|own| own.kind != FragmentKind::Jobs && !own.is_setup);
            let is_bound = class.is_bound(config);
            class.is_own = !is_bound && (has_address || file.requested && !fragments.is_empty());
            let is_taken = |own: &mut Fragment| is_bound || !class.is_own && own.kind != FragmentKind::Jobs;
            class.fragments = fragments.extract_if(.., is_taken).collect();
        }
        for position in profile.files.iter().filter_map(|path| positions.get(path)) {
            let used = &mut files[*position];
            used.unread = None;
            // The other documents beside a resource are no part of it.
            let is_the_script = is_script && used.own_path == class.at.path;
            if !is_the_script && !matches!(used.intent, Some(IntentFile::Kubernetes(_))) {
                used.contents.fragments.retain(|own| !is_portable(own) || is_script && own.kind == FragmentKind::Jobs);
            }
        }
        list.push(Class { files: profile.files.clone(), profile: Some(profile), ..class });
    }

    let kept: FxHashSet<Text> = list.iter().filter(|class| class.is_own).map(|class| class.at.path).collect();
    for (file, claims) in files.iter_mut().zip(&claims).filter(|(file, _)| !kept.contains(&file.own_path)) {
        let Some(first) = file.contents.fragments.iter().find(|own| is_portable(own)) else { continue };
        let class = Class::new(file, Origin { path: file.own_path, ..first.at }, claims.clone());
        let (is_bound, is_own) =
            (class.is_bound(config), file.requested && !has_extension(file.path, &["yaml", "yml"]));
        let is_loose = |own: &Fragment| own.is_setup && own.kind != FragmentKind::Jobs && !is_own;
        let taken = file.contents.fragments.extract_if(.., |own| is_portable(own) && (is_bound || is_loose(own)));
        list.extend(Some(Class { fragments: taken.collect(), ..class }).filter(|class| !class.fragments.is_empty()));
    }
    list.order_by_key(|class| class.at.path);

    let used = list.iter().flat_map(|class| &class.files).flat_map(claims_of);
    let patterns = used.map(|(entry, pattern)| &config.profiles[*entry].files[*pattern]);
    Ok(Classes { matched: patterns.map(|pattern| (pattern.at, pattern.text)).collect(), list })
}

impl Class {
    fn new(file: &ParsedFile, at: Origin, mut claims: Vec<(usize, usize)>) -> Self {
        claims.sort_unstable();
        claims.dedup_by_key(|(entry, _)| *entry);
        let (files, location) = (vec![at.path], file.location.clone());
        Self { at, files, location, profile: None, fragments: Vec::new(), claims, is_own: false }
    }

    fn is_bound(&self, config: &Config) -> bool {
        self.claims.iter().any(|(entry, _)| config.profiles[*entry].names_hosts())
    }
}
