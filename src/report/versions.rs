//! Which commits a report is about, so that a saved page can be tied to what it checked.

use std::collections::BTreeSet;

use super::words;
use crate::base::Order;
use crate::input::{Source, Tree};
use crate::load::{self, Request};
use crate::model::Text;

const COMMIT_DIGITS: usize = 12;

pub enum Version {
    WorkTree,
    Staged,
    Revision(String),
}

impl Version {
    pub fn of(revision: Option<String>, is_staged: bool) -> Self {
        revision.map_or(if is_staged { Self::Staged } else { Self::WorkTree }, Self::Revision)
    }
}

pub struct Versions {
    pub request: Request,
    pub checked: Version,
    /// The revision that a review compares with.
    pub base: Option<String>,
}

/// An earlier report beside the configs is no change to them.
fn sources(request: &Request, tree: &Tree) -> Vec<Source> {
    let all = load::gather(request, tree).map(|inputs| [inputs.sources, inputs.config_sources].concat());
    let is_page = |source: &Source| source.location.extension().is_some_and(|extension| extension == "html");
    let mut sources: Vec<Source> = all.into_iter().flatten().filter(|source| !is_page(source)).collect();
    sources.order_by_key(|source| source.path);
    sources
}

/// git may check files out with other line ends.
fn content(source: &Source) -> Option<Vec<u8>> {
    Some(source.read_whole().ok()?.iter().copied().filter(|byte| *byte != b'\r').collect())
}

/// Compares content itself, since `git status` would run the repository's filters and overlook ignored files.
fn differing(request: &Request, trees: [&Tree; 2]) -> Vec<Text> {
    let sides = trees.map(|tree| sources(request, tree));
    let paths: BTreeSet<Text> = sides.iter().flatten().map(|source| source.path).collect();
    let differs = |path: &Text| {
        let [earlier, later] =
            sides.each_ref().map(|side| Some(&side[side.binary_search_by_key(path, |own| own.path).ok()?]));
        earlier.zip(later).is_none_or(|(earlier, later)| {
            earlier.read_whole().ok() != later.read_whole().ok() && content(earlier) != content(later)
        })
    };
    paths.into_iter().filter(differs).collect()
}

impl Versions {
    /// `None` outside git, before the first commit, and for input from stdin.
    pub(super) fn sentences(&self) -> Option<String> {
        let request = Some(&self.request).filter(|request| request.paths.iter().all(|path| path.as_os_str() != "-"))?;
        let repository = request.repository().ok()?;
        let commit = |revision: &str| {
            let id = repository.commit(revision)?;
            let name = if id.starts_with(revision) { String::new() } else { format!(" ({})", Text::new(revision)) };
            Some(format!("commit {}{name}", id.get(..COMMIT_DIGITS)?))
        };
        let near_head = |name: &str, tree: Tree| {
            let head = Tree::revision(repository.clone(), "HEAD").ok()?;
            Some(match &differing(request, [&head, &tree])[..] {
                [] => commit("HEAD")?,
                files => format!("{name}, which differs from {} in {}", commit("HEAD")?, words::list(files)),
            })
        };
        let checked = match &self.checked {
            Version::WorkTree => near_head("the work tree", Tree::Disk)?,
            Version::Staged => near_head("what is staged", request.tree(true).ok()?)?,
            Version::Revision(revision) => commit(revision)?,
        };
        let base = self.base.as_deref().and_then(commit).map(|base| format!(" Compared with {base}."));
        Some(format!("Checked {checked}.{}", base.unwrap_or_default()))
    }
}
