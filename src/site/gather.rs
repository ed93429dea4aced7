//! Decides which files a run reads, and which of them it reports on.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::input::{CONFIG_NAME, Listing, Skipped, Source, display_path, walk};
use crate::model::Text;

/// What the command line asks to be read.
#[derive(Clone, Debug)]
pub struct Request {
    pub working_directory: PathBuf,
    pub paths: Vec<PathBuf>,
    /// Governs everything, in place of any `rocelint.toml`.
    pub config: Option<PathBuf>,
}

/// The paths whose findings are reported.
#[derive(Clone, Debug, Default)]
pub struct Selection(Option<Vec<Text>>);

#[derive(Clone, Debug)]
pub struct Inputs {
    pub working_directory: PathBuf,
    /// The folder of the site that no `rocelint.toml` governs.
    pub root: PathBuf,
    /// In the order of their paths.
    pub sources: Vec<Source>,
    /// The settings of that site.
    pub root_config: Arc<Config>,
    /// Deepest folder first.
    pub configs: Vec<Arc<Config>>,
    pub config_sources: Vec<Source>,
    pub skipped: Vec<Skipped>,
    pub selection: Selection,
}

impl Selection {
    pub fn includes(&self, path: Text) -> bool {
        let covers = |selected: &Text| match selected.as_str() {
            "." => !path.starts_with("../"),
            folder => Path::new(path.as_str()).starts_with(folder),
        };
        self.0.as_ref().is_none_or(|selected| selected.iter().any(covers))
    }
}

impl Request {
    /// Without `.` or `..`, and without following links, so that paths read as they were typed.
    pub fn absolute(&self, path: &Path) -> PathBuf {
        let mut absolute = PathBuf::new();
        for component in self.working_directory.join(path).components() {
            match component {
                Component::ParentDir => drop(absolute.pop()),
                Component::CurDir => {}
                other => absolute.push(other),
            }
        }
        absolute
    }

    fn source(&self, location: PathBuf, requested: bool) -> Source {
        Source::on_disk(location, &self.working_directory, requested)
    }
}

/// The nearest `rocelint.toml` at or above a path, looking no higher than the top of its repository.
fn governing_config(location: &Path) -> Option<PathBuf> {
    for folder in location.ancestors() {
        let candidate = folder.join(CONFIG_NAME);
        if candidate.is_file() {
            return Some(candidate);
        }
        if folder.join(".git").exists() {
            break;
        }
    }
    None
}

pub fn gather(request: &Request) -> Result<Inputs> {
    let here = &request.working_directory;
    let given =
        request.config.as_ref().map(|path| Config::read(&request.source(request.absolute(path), true))).transpose()?;
    let mut listing = Listing::default();
    let mut folders = Vec::new();
    let mut selected = Vec::new();
    for path in &request.paths {
        let source = if path.as_os_str() == "-" {
            Source::from_stdin(here)?
        } else {
            request.source(request.absolute(path), true)
        };
        selected.push(source.path);
        let is_folder = source.content.is_none()
            && std::fs::metadata(&source.location).map_err(|cause| Error::in_file(source.path, cause))?.is_dir();
        let config = governing_config(&source.location).filter(|_| given.is_none());
        folders.extend(config.as_deref().and_then(Path::parent).map(Path::to_owned));
        if is_folder {
            folders.push(source.location);
        } else if config.as_ref() != Some(&source.location) {
            listing.sources.push(source);
        }
    }
    folders.sort();
    folders.dedup();
    let mut walked: Vec<&PathBuf> = Vec::new();
    for folder in &folders {
        // A folder that was asked for is read even if the walk above it passed it by.
        let was_reached = walked.iter().any(|root| folder.starts_with(root))
            && listing.sources.iter().any(|source| !source.requested && source.location.starts_with(folder));
        if !was_reached {
            let own = Some(folder.join(CONFIG_NAME)).filter(|file| given.is_none() && file.is_file());
            let own = own.map(|file| Config::read(&request.source(file, false))).transpose()?;
            let before = listing.sources.len();
            walk(folder, here, &|path| own.iter().chain(&given).any(|config| config.excludes(path)), &mut listing)?;
            let is_exempt = walked.iter().any(|root| folder.starts_with(root));
            listing.sources[before..].iter_mut().for_each(|source| source.exempt = is_exempt);
            walked.push(folder);
        }
    }
    let loads_more = folders.iter().any(|folder| !selected.contains(&display_path(folder, here)));
    let root = match &folders[..] {
        [only] if request.paths.len() == 1 => only.clone(),
        _ => here.clone(),
    };
    Inputs::new(listing, given, here.clone(), root, Selection(loads_more.then_some(selected)))
}

impl Inputs {
    /// Reads the configs of a listing and drops the files that they exclude.
    fn new(
        mut listing: Listing,
        given: Option<Config>,
        working_directory: PathBuf,
        root: PathBuf,
        selection: Selection,
    ) -> Result<Self> {
        listing.configs.retain(|_| given.is_none());
        listing.configs.sort_by(|left, right| left.location.parent().cmp(&right.location.parent()));
        listing.configs.dedup_by_key(|source| source.path);
        let mut configs: Vec<Arc<Config>> = Vec::new();
        for source in &listing.configs {
            if !configs.iter().any(|above| above.excludes(&source.location)) {
                configs.push(Config::read(source)?.into());
            }
        }
        configs.reverse();
        let root_config = Arc::new(given.unwrap_or_default());
        let Listing { mut sources, mut skipped, configs: config_sources } = listing;
        sources.sort_by_key(|source| (source.path, !source.requested));
        sources.dedup_by_key(|source| source.path);
        sources.retain(|source| {
            let excluded = !source.requested
                && !source.exempt
                && configs.iter().chain([&root_config]).any(|config| config.excludes(&source.location));
            skipped.extend(excluded.then(|| Skipped { path: source.path, reason: "excluded by rocelint.toml".into() }));
            !excluded
        });
        Ok(Self { working_directory, root, sources, root_config, configs, config_sources, skipped, selection })
    }

    /// The position in `configs` of the one that governs a file.
    pub fn governor(&self, location: &Path) -> Option<usize> {
        self.configs.iter().position(|config| location.starts_with(&config.folder))
    }

    pub fn config(&self, governor: Option<usize>) -> &Arc<Config> {
        governor.and_then(|position| self.configs.get(position)).unwrap_or(&self.root_config)
    }
}
