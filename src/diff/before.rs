//! Reads the earlier side of a change. A file that is the same on both sides is parsed once.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lines::{Versions, unmatched};
use super::moves::{self, Moves};
use super::settings::without_concessions;
use super::{Baseline, ConfigChange, profiles};
use crate::base::Order;
use crate::base::error::Result;
use crate::input::{Listing, MAX_FILE_BYTES, Source, Tree, decode};
use crate::load::{self, Change, Inputs, ParsedFile, parse_leniently};
use crate::model::Text;
use crate::network::Site;

pub struct Before {
    /// The files that the later side lacks or has otherwise.
    differing: Vec<Source>,
    /// The locations of the files that are the same.
    same: FxHashSet<PathBuf>,
    configs: Vec<Source>,
    /// The inputs under the earlier `rocelint.toml` files, where those differ.
    settings: Option<Inputs>,
    /// The submodules that differ and cannot be read.
    pub not_compared: Vec<Text>,
}

/// The earlier side's files, and how they differ from the later ones.
pub struct EarlierFiles {
    files: Vec<ParsedFile>,
    /// The later files, where `rocelint.toml` differs.
    later: Vec<ParsedFile>,
    pub changed: FxHashSet<Text>,
    pub moves: Moves,
    /// Something differs besides the files that matter only to a profile.
    matters_alone: bool,
}

impl EarlierFiles {
    pub fn change(&self) -> Change {
        let own_paths: FxHashMap<Text, Text> = self.files.iter().map(|file| (file.path, file.own_path)).collect();
        let renamed = self.moves.renamed.iter().map(|(old, new)| (*own_paths.get(old).unwrap_or(old), *new));
        Change { edited: self.changed.clone(), renamed: renamed.collect(), earlier: None }
    }
}

/// The file that `--config` names.
fn given_config(after: &Inputs) -> Option<&Source> {
    after.config_sources.iter().find(|source| source.requested)
}

fn by_location(sources: &[Source]) -> FxHashMap<&Path, &Source> {
    sources.iter().map(|source| (source.location.as_path(), source)).collect()
}

fn have_same_bytes(left: &Source, right: &Source) -> bool {
    left.read(MAX_FILE_BYTES).is_ok_and(|left| right.read(MAX_FILE_BYTES).is_ok_and(|right| left == right))
}

impl Before {
    /// From a commit. `index` tells, without reading them, which files on the later side are the same.
    pub fn from_git(tree: &Tree, index: &Tree, is_staged: bool, after: &mut Inputs) -> Result<Self> {
        // A submodule that one side cannot list is left out of both.
        let mut missing = [tree, index].map(Tree::missing_submodules).concat();
        missing.order();
        missing.dedup();
        for folder in &missing {
            after.leave_out(folder);
        }
        let after = &*after;
        let mut listing = Listing::default();
        for place in &after.scope {
            if tree.is_file(place) {
                listing.sources.push(Source::on_disk(place.clone(), &after.working_directory, true));
            } else {
                tree.list(place, &after.working_directory, &|_| false, &mut listing)?;
            }
        }
        for sources in [&mut listing.sources, &mut listing.configs] {
            sources.retain(|source| !missing.iter().any(|folder| source.location.starts_with(folder)));
        }
        if let Some(given) = given_config(after) {
            listing.configs = vec![given.clone()];
        }
        tree.load(&mut listing.configs)?;
        let mut before = Self::new(listing.configs, after);
        let is_in_scope =
            |own: &Source| after.admits(own) && after.scope.iter().any(|place| own.location.starts_with(place));
        let bumped = missing.into_iter().filter(|folder| tree.blob(folder) != index.blob(folder));
        let bumped = bumped.map(|folder| Source::on_disk(folder.to_owned(), &after.working_directory, false));
        before.not_compared = bumped.filter(is_in_scope).map(|folder| folder.path).collect();
        listing.sources.retain(|source| before.is_read(source, after));
        let planned = load::planned(&listing.sources, tree, after)?;
        listing.sources.retain(|source| !planned.contains(&source.location));
        let is_same = |source: &Source| {
            let blobs = tree.blob(&source.location).zip(index.blob(&source.location));
            blobs.is_some_and(|(earlier, staged)| earlier.id == staged.id && (is_staged || staged.is_on_disk))
                && after.admits(source)
                && !after.planned.contains(&source.location)
        };
        let (same, mut unsure): (Vec<Source>, Vec<Source>) = listing.sources.into_iter().partition(is_same);
        tree.load(&mut unsure)?;
        before.same.extend(same.into_iter().map(|source| source.location));
        Ok(before.comparing(unsure, after))
    }

    /// From another folder, which stands for the later side's top folder.
    pub fn from_folder(folder: &Path, mut listing: Listing, after: &Inputs) -> Self {
        let top = after
            .scope
            .first()
            .filter(|top| top.is_dir() && after.scope.iter().all(|place| place.starts_with(top)))
            .unwrap_or(&after.root);
        for source in listing.sources.iter_mut().chain(&mut listing.configs) {
            let moved = top.join(source.location.strip_prefix(folder).unwrap_or(&source.location));
            source.stored_at = Some(std::mem::replace(&mut source.location, moved));
        }
        if let Some(given) = given_config(after) {
            let copy = listing.sources.iter().chain(&listing.configs).find(|own| own.location == given.location);
            listing.configs = vec![copy.unwrap_or(given).clone()];
        }
        let before = Self::new(listing.configs, after);
        listing.sources.retain(|source| {
            before.is_read(source, after) && after.scope.iter().any(|place| source.location.starts_with(place))
        });
        let planned = load::planned(&listing.sources, &Tree::Disk, after).unwrap_or_default();
        listing.sources.retain(|source| !planned.contains(&source.location));
        before.comparing(listing.sources, after)
    }

    fn new(mut configs: Vec<Source>, after: &Inputs) -> Self {
        configs.order_by(|left, right| left.location.cmp(&right.location));
        configs.dedup_by_key(|source| source.path);
        let (old, new) = (by_location(&configs), by_location(&after.config_sources));
        let is_kept = |earlier: &Source| {
            let later = new.get(earlier.location.as_path());
            later.map_or_else(|| !after.admits(earlier), |later| settings_of(later) == settings_of(earlier))
        };
        let is_same = configs.iter().all(is_kept) && new.keys().all(|location| old.contains_key(location));
        let settings = (!is_same).then(|| under(&configs, after));
        Self { differing: Vec::new(), same: FxHashSet::default(), configs, settings, not_compared: Vec::new() }
    }

    /// Whether either side's `exclude` lets a file in.
    fn is_read(&self, source: &Source, after: &Inputs) -> bool {
        after.admits(source) || self.settings.as_ref().is_some_and(|earlier| earlier.admits(source))
    }

    fn comparing(mut self, unsure: Vec<Source>, after: &Inputs) -> Self {
        let later = by_location(&after.sources);
        let is_same =
            |source: &Source| later.get(source.location.as_path()).is_some_and(|later| have_same_bytes(later, source));
        let (equal, mut differing): (Vec<Source>, Vec<Source>) = unsure.into_par_iter().partition(is_same);
        self.same.extend(equal.into_iter().map(|source| source.location));
        differing.order_by_key(|source| source.path);
        differing.dedup_by_key(|source| source.path);
        Self { differing, ..self }
    }

    /// Each file among `paths` that differs, with both its versions.
    pub fn versions<'a>(&'a self, paths: &FxHashSet<Text>, moves: &Moves, after: &'a Inputs) -> Vec<Versions<'a>> {
        let is_changed = |source: &&Source| paths.contains(&source.path) && !self.same.contains(&source.location);
        let mut later: FxHashMap<&Path, &Source> =
            after.sources.iter().filter(is_changed).map(|source| (source.location.as_path(), source)).collect();
        let locations: FxHashMap<Text, &Path> = later.iter().map(|(place, source)| (source.path, *place)).collect();
        let mut versions: Vec<Versions<'a>> = Vec::new();
        for earlier in self.differing.iter().filter(is_changed) {
            let moved = moves.renamed.get(&earlier.path).and_then(|path| locations.get(path).copied());
            versions.push([Some(earlier), later.remove(moved.unwrap_or(&earlier.location))]);
        }
        let mut added: Vec<&Source> = later.into_values().collect();
        added.order_by_key(|source| source.path);
        versions.extend(added.into_iter().map(|source| [None, Some(source)]));
        versions
    }

    /// Whether [`Self::files`] would find no difference. It reads only the files that differ.
    pub fn is_idle(&self, after: &Inputs) -> bool {
        let later = after.sources.iter().filter(|source| !self.same.contains(&source.location));
        self.settings.is_none()
            && self.not_compared.is_empty()
            && later.chain(&self.differing).all(|source| load::is_inert(source, after))
    }

    /// `None` if no file of interest differs. Each changed file of `later` is told what it said before.
    pub fn files(&self, later: &mut [ParsedFile], after: &Inputs) -> Option<EarlierFiles> {
        let mut files = parse_leniently(&self.differing, self.settings.as_ref().unwrap_or(after));
        let is_altered = |file: &&ParsedFile| !self.same.contains(&file.location);
        let altered = || files.iter().chain(later.iter().filter(is_altered));
        let matters_alone = self.settings.is_some() || altered().any(ParsedFile::matters_alone);
        let mut changed: FxHashSet<Text> = altered().flat_map(|file| [file.path, file.own_path]).collect();
        changed.extend(self.settings.iter().flat_map(|earlier| profiles::edited_configs(earlier, after)));
        if changed.is_empty() && self.settings.is_none() {
            return None;
        }
        let unmoved = self.versions(&changed, &Moves::default(), after);
        let [removed, added]: [Vec<&Source>; 2] = [0, 1]
            .map(|side| unmoved.iter().filter(|pair| pair[1 - side].is_none()).filter_map(|pair| pair[side]).collect());
        let in_place = unmoved.iter().filter_map(|pair| Some((pair[0]?.path, pair[1]?.path))).collect();
        let moves = Moves { renamed: moves::find(&removed, &added), in_place };
        for [earlier, now] in self.versions(&changed, &moves, after) {
            let was_only_moved =
                |[old, new]: [&Source; 2]| moves.renamed.contains_key(&old.path) && have_same_bytes(old, new);
            let now = now.filter(|now| !earlier.is_some_and(|earlier| was_only_moved([earlier, now])));
            let Some(file) = now.and_then(|now| parsed(later, now)) else { continue };
            let earlier = earlier.and_then(|earlier| parsed(&mut files, earlier));
            let fragments: Arc<[_]> = earlier.as_ref().map_or(&[][..], |earlier| &earlier.contents.fragments).into();
            if let Some(earlier) = earlier {
                (earlier.is_edited, file.is_edited) = (true, true);
            }
            for fragment in &mut file.contents.fragments {
                fragment.earlier = Some(fragments.clone());
            }
        }
        files.par_extend(later.par_iter().filter(|file| self.same.contains(&file.location)).cloned());
        files.order_by(|left, right| left.location.as_os_str().cmp(right.location.as_os_str()));
        let later = if self.settings.is_some() { later.to_vec() } else { Vec::new() };
        Some(EarlierFiles { files, later, changed, moves, matters_alone })
    }

    /// Both sides as sites. There is no baseline if all that differs is in files that no profile draws on.
    pub fn sides(
        &self,
        earlier: EarlierFiles,
        later: Vec<ParsedFile>,
        after: &Inputs,
    ) -> Result<(Option<Baseline>, Vec<Site>)> {
        let matters_alone = earlier.matters_alone;
        let (baseline, sites) = if earlier.files.iter().any(load::has_setup) {
            let baseline = self.baseline(earlier, after);
            let sites = load::assemble(&knowing(&baseline.sites, after.clone()), later, &[]);
            (baseline, sites)
        } else {
            rayon::join(|| self.baseline(earlier, after), || load::assemble(&knowing(&[], after.clone()), later, &[]))
        };
        let sites = sites?;
        let matters = matters_alone || profiles::differ(&baseline.sites, &sites, &baseline.changed);
        Ok((matters.then_some(baseline), sites))
    }

    fn baseline(&self, EarlierFiles { files, later, changed, moves, .. }: EarlierFiles, after: &Inputs) -> Baseline {
        // A config that was refused before must not block the change that mends it.
        let sites = |inputs: &Inputs, files| load::assemble(inputs, files, &[]).unwrap_or_default();
        let Some(settings) = &self.settings else {
            return Baseline { sites: sites(after, files), changed, moves, ..Baseline::default() };
        };
        let admitted = |inputs: &Inputs| {
            let source = |file: &ParsedFile| Source::on_disk(file.location.clone(), &inputs.working_directory, false);
            sites(inputs, files.iter().filter(|file| inputs.admits(&source(file))).cloned().collect())
        };
        let mut earlier = settings.clone();
        earlier.change.clone_from(&after.change);
        let before = admitted(&earlier);
        let unconceded =
            without_concessions(settings, after, &before).map(|inputs| sites(&knowing(&before, inputs), later));
        let under_later_config = Some(admitted(&profiles::with_earlier_values(settings, after)));
        Baseline { sites: before, under_later_config, unconceded, changed, moves }
    }

    /// The lines added to and removed from each `rocelint.toml`.
    pub fn config_changes(&self, after: &Inputs) -> Vec<ConfigChange> {
        if self.settings.is_none() {
            return Vec::new();
        }
        let (old, new) = (by_location(&self.configs), by_location(&after.config_sources));
        let mut removed: Vec<&Source> =
            self.configs.iter().filter(|own| !new.contains_key(own.location.as_path())).collect();
        let mut files: Vec<(Text, [Vec<Text>; 2])> = Vec::new();
        for later in &after.config_sources {
            let earlier = old.get(later.location.as_path()).copied().or_else(|| {
                let moved = removed.iter().position(|own| settings_of(own) == settings_of(later))?;
                Some(removed.remove(moved))
            });
            files.push((later.path, [earlier.map(settings_of).unwrap_or_default(), settings_of(later)]));
        }
        files.extend(removed.into_iter().map(|source| (source.path, [settings_of(source), Vec::new()])));
        let mut changes = Vec::new();
        for (path, [earlier, later]) in &files {
            for (added, these, those) in [(false, earlier, later), (true, later, earlier)] {
                changes.extend(unmatched(these, those, |line| *line).map(|line| ConfigChange {
                    path: *path,
                    added,
                    line: Text::new(&crate::model::clip(line, 200)),
                }));
            }
        }
        changes
    }
}

/// The later inputs, told which profiles the earlier sites had.
fn knowing(before: &[Site], mut inputs: Inputs) -> Inputs {
    let profiles = before.iter().flat_map(|site| site.profiles.iter().map(|profile| (site.name, profile.clone())));
    inputs.change.get_or_insert_default().earlier = Some(profiles.collect());
    inputs
}

/// `files` are in the order of their paths.
fn parsed<'a>(files: &'a mut [ParsedFile], source: &Source) -> Option<&'a mut ParsedFile> {
    let position = files.binary_search_by_key(&source.path, |file| file.path).ok()?;
    files.get_mut(position)
}

/// The lines of a `rocelint.toml`, without comments.
fn settings_of(source: &Source) -> Vec<Text> {
    let bytes = source.read(MAX_FILE_BYTES).unwrap_or_default();
    let text = decode(&bytes);
    let lines = text.lines().map(|line| line.split(" #").next().unwrap_or(line).trim());
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(Text::new).collect()
}

/// The later inputs under the earlier configs. One that was refused gives way to the later one.
fn under(configs: &[Source], after: &Inputs) -> Inputs {
    let read = |source: &Source| {
        let folder = source.location.parent()?;
        let later = || Some(after.config(folder)).filter(|later| later.folder == folder).cloned();
        load::read_config(source).ok().map(Arc::new).or_else(later)
    };
    let mut inputs = after.clone();
    inputs.configs = configs.iter().filter_map(read).map(|config| (config.folder.clone(), config)).collect();
    if given_config(after).is_some() {
        inputs.root_config = std::mem::take(&mut inputs.configs).into_values().next().unwrap_or_default();
    }
    inputs
}
