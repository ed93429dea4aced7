//! Decides which files a run reads, and which of them it reports on.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::text::read_config;
use super::{Change, planned};
use crate::base::Order;
use crate::base::error::{Error, Result};
use crate::config::Config;
use crate::input::{CONFIG_NAME, EXCLUDED, Kind, Listing, Repository, Skipped, Source, Tree, display_path};
use crate::model::Text;

/// What the command line asks to be read.
#[derive(Clone, Debug)]
pub struct Request {
    pub working_directory: PathBuf,
    pub paths: Vec<PathBuf>,
    /// Governs everything, in place of any `rocelint.toml`.
    pub config: Option<PathBuf>,
    /// Those of the paths, made absolute, that only the earlier side of a change has.
    pub absent: Vec<PathBuf>,
}

/// The paths whose findings are reported.
#[derive(Clone, Debug, Default)]
pub struct Selection(Option<FxHashSet<&'static str>>);

/// Each `rocelint.toml` by its folder.
type Configs = FxHashMap<PathBuf, Arc<Config>>;

#[derive(Clone, Debug)]
pub struct Inputs {
    pub working_directory: PathBuf,
    /// The folder of the site that no `rocelint.toml` governs.
    pub root: PathBuf,
    /// The folders and files that were looked at.
    pub scope: Vec<PathBuf>,
    /// What was named on the command line, and so is read even if it is excluded.
    exempt: FxHashSet<PathBuf>,
    /// In the order of their paths.
    pub sources: Vec<Source>,
    /// The settings of that site.
    pub root_config: Arc<Config>,
    pub configs: Configs,
    pub config_sources: Vec<Source>,
    pub skipped: Vec<Skipped>,
    /// The plans that were found, and the files that they name.
    pub planned: FxHashSet<PathBuf>,
    pub selection: Selection,
    /// The change that these are one side of, if one is under review.
    pub change: Option<Change>,
}

impl Selection {
    pub fn includes(&self, path: Text) -> bool {
        let Some(selected) = &self.0 else { return true };
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        selected.contains(".") && !path.starts_with("../")
            || selected.contains(path.as_str())
            || folders.any(|folder| selected.contains(folder))
    }
}

/// Without `.` or `..`, and without following links, so that paths read as they were typed.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(plain.pop()),
            Component::CurDir => {}
            other => plain.push(other),
        }
    }
    plain
}

impl Request {
    pub fn absolute(&self, path: &Path) -> PathBuf {
        without_dots(&self.working_directory.join(path))
    }

    /// The repository that the first path is in.
    pub fn repository(&self) -> Result<Repository> {
        let first = self.paths.first().map_or(self.working_directory.clone(), |path| self.absolute(path));
        Repository::find(&first, &self.working_directory)
    }

    /// git's index, or the disk.
    pub fn tree(&self, is_staged: bool) -> Result<Tree> {
        let repository = is_staged.then(|| self.repository()).transpose()?;
        repository.map_or(Ok(Tree::Disk), |repository| Ok(Tree::Git(repository.clone(), repository.index()?)))
    }

    fn source(&self, location: PathBuf, requested: bool) -> Source {
        Source::on_disk(location, &self.working_directory, requested)
    }
}

/// The nearest `rocelint.toml` at or above a path, looking no higher than the top of its repository.
fn governing_config(location: &Path, tree: &Tree) -> Option<PathBuf> {
    let levels = location.ancestors().position(|folder| tree.is_top(folder)).map_or(usize::MAX, |top| top + 1);
    location.ancestors().take(levels).map(|folder| folder.join(CONFIG_NAME)).find(|file| tree.is_file(file))
}

/// The paths of a request, sorted by what they are.
#[derive(Default)]
struct Places {
    files: Vec<Source>,
    /// With the folders of the sites that the paths are in.
    folders: Vec<PathBuf>,
    selected: FxHashSet<&'static str>,
}

impl Places {
    fn new(request: &Request, tree: &Tree) -> Result<Self> {
        let here = &request.working_directory;
        let mut places = Self::default();
        for path in &request.paths {
            let source = if path.as_os_str() == "-" {
                Source::from_stdin(here)?
            } else {
                request.source(request.absolute(path), true)
            };
            let config = governing_config(&source.location, tree).filter(|_| request.config.is_none());
            let site = config.as_deref().and_then(Path::parent);
            places.folders.extend(site.map(Path::to_owned));
            let is_config = config.as_ref() == Some(&source.location);
            places
                .selected
                .insert(site.filter(|_| is_config).map_or(source.path, |site| display_path(site, here)).as_str());
            match tree.kind(&source.location) {
                _ if source.content.is_some() => places.files.push(source),
                _ if is_config || request.absent.contains(&source.location) => {}
                Ok(Kind::File) => places.files.push(source),
                Ok(Kind::Folder) => places.folders.push(source.location),
                Err(cause) => return Err(Error::in_file(source.path, cause)),
            }
        }
        places.folders.order();
        places.folders.dedup();
        Ok(places)
    }
}

pub fn gather(request: &Request, tree: &Tree) -> Result<Inputs> {
    let here = &request.working_directory;
    let given_source = request.config.as_ref().map(|path| request.source(request.absolute(path), true));
    let given = given_source.as_ref().map(read_config).transpose()?;
    let Places { files, folders, selected } = Places::new(request, tree)?;
    let mut scope =
        [folders.clone(), files.iter().map(|file| file.location.clone()).collect(), request.absent.clone()].concat();
    scope.order();
    let mut exempt: FxHashSet<PathBuf> = files.iter().map(|file| file.location.clone()).collect();
    let mut listing = Listing::default();
    let mut outermost: Option<&PathBuf> = None;
    for folder in &folders {
        // A folder that was asked for is read even if the walk above it passed it by.
        let is_nested = outermost.is_some_and(|above| folder.starts_with(above));
        outermost = outermost.filter(|_| is_nested).or(Some(folder));
        if is_nested && listing.sources.iter().any(|source| source.location.starts_with(folder)) {
            continue;
        }
        exempt.extend(is_nested.then(|| folder.clone()));
        let mut own = Some(request.source(folder.join(CONFIG_NAME), false))
            .filter(|own| given.is_none() && tree.is_file(&own.location));
        tree.load(&mut own)?;
        let own = own.as_ref().map(read_config).transpose()?;
        tree.list(folder, here, &|path| own.iter().chain(&given).any(|config| config.excludes(path)), &mut listing)?;
    }
    let Listing { mut sources, configs: mut config_sources, skipped } = listing;
    sources.extend(files);
    // Two names that are not UTF-8 may be shown alike.
    sources.order_by(|left, right| {
        left.path
            .cmp(&right.path)
            .then_with(|| (&left.location, right.requested).cmp(&(&right.location, left.requested)))
    });
    sources.dedup_by(|later, earlier| later.path == earlier.path && later.location == earlier.location);
    config_sources.retain(|_| given.is_none());
    tree.load(&mut config_sources)?;
    let configs = read_configs(&mut config_sources)?;
    config_sources.extend(given_source);
    let loads_more = folders.iter().any(|folder| !selected.contains(display_path(folder, here).as_str()));
    let mut inputs = Inputs {
        working_directory: here.clone(),
        root: match (&scope[..], &folders[..]) {
            ([only], [_]) => only.clone(),
            _ => here.clone(),
        },
        scope,
        exempt,
        sources: Vec::new(),
        root_config: given.unwrap_or_default().into(),
        configs,
        config_sources,
        skipped,
        planned: FxHashSet::default(),
        selection: Selection(loads_more.then_some(selected)),
        change: None,
    };
    let (mut admitted, excluded): (Vec<Source>, Vec<Source>) =
        sources.into_iter().partition(|source| inputs.admits(source));
    inputs.skipped.extend(excluded.iter().map(|source| Skipped::new(source.path, EXCLUDED)));
    inputs.planned = planned(&admitted, tree, &inputs)?;
    let of_plans = admitted.extract_if(.., |source| inputs.planned.contains(&source.location));
    inputs.skipped.extend(of_plans.map(|source| Skipped::new(source.path, "a plan, or commands that a plan names")));
    tree.load(&mut admitted)?;
    Ok(Inputs { sources: admitted, ..inputs })
}

/// A config in a folder that another excludes is not read.
fn read_configs(sources: &mut Vec<Source>) -> Result<Configs> {
    sources.order_by(|left, right| left.location.parent().cmp(&right.location.parent()));
    sources.dedup_by_key(|source| source.path);
    let mut configs = Configs::default();
    for source in sources.iter() {
        if !above(&configs, &source.location).any(|config| config.excludes(&source.location)) {
            let config = read_config(source)?;
            configs.insert(config.folder.clone(), config.into());
        }
    }
    Ok(configs)
}

/// The nearest first.
fn above<'c>(configs: &'c Configs, location: &Path) -> impl Iterator<Item = &'c Arc<Config>> {
    location.ancestors().take_while(|_| !configs.is_empty()).filter_map(|folder| configs.get(folder))
}

impl Inputs {
    /// Whether no `exclude` keeps a file out.
    pub fn admits(&self, source: &Source) -> bool {
        !above(&self.configs, &source.location)
            .chain([&self.root_config])
            .any(|config| config.excludes(&source.location))
            || source.location.ancestors().any(|place| self.exempt.contains(place))
    }

    pub fn leave_out(&mut self, folder: &Path) {
        self.sources.retain(|source| !source.location.starts_with(folder));
        self.config_sources.retain(|source| !source.location.starts_with(folder));
        self.configs.retain(|own, _| !own.starts_with(folder));
    }

    /// The `rocelint.toml` that governs a file or folder.
    pub fn governor(&self, location: &Path) -> Option<&Arc<Config>> {
        above(&self.configs, location).next()
    }

    pub fn config(&self, location: &Path) -> &Arc<Config> {
        self.governor(location).unwrap_or(&self.root_config)
    }
}
