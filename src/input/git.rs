//! Reads git's index and commits through the `git` command. Nothing is ever written.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Arc;

use super::text::{SAMPLE_BYTES, is_binary};
use super::{DETECTION_BYTES, MAX_FILE_BYTES};
use crate::base::Text;
use crate::base::error::{Error, Result};

#[derive(Clone, Debug)]
pub struct Repository {
    /// Where git is run.
    folder: PathBuf,
    /// The top of the work tree, or a bare repository's own folder.
    pub top: PathBuf,
    pub is_bare: bool,
    is_submodule: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blob {
    pub id: Text,
    /// The work tree's file is known to be the same, and is quicker to read.
    pub is_on_disk: bool,
    pub store: Store,
}

/// Which repository has a blob.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    Own,
    /// The submodule whose top is this many folders above the file.
    Submodule(usize),
    /// It stands for a whole submodule, which is not checked out or lacks the commit that `id` names.
    Missing,
}

/// Regular files by their absolute paths, with those of the submodules.
pub type Blobs = BTreeMap<PathBuf, Blob>;

fn cannot_run(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::NotFound => Error::new("git is not installed, or not on PATH")
            .with_help("`diff --base-dir DIR` and `diff --apply` work without git"),
        _ => Error::new(format!("git cannot be run: {cause}")),
    }
}

fn first_error_line(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr)
        .lines()
        .next()
        .unwrap_or("it gave no reason")
        .trim_start_matches("fatal: ")
        .to_owned()
}

/// Each NUL-terminated record's fields before the tab, and its path after it.
fn records(listing: &[u8]) -> impl Iterator<Item = (Vec<&str>, PathBuf)> {
    listing.split(|byte| *byte == 0).filter_map(|record| {
        let (fields, path) = record.split_at(memchr::memchr(b'\t', record)?);
        Some((std::str::from_utf8(fields).ok()?.split(' ').collect(), to_path(&path[1..])))
    })
}

#[cfg(unix)]
fn to_path(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
fn to_path(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

const SUBMODULE_MODE: &str = "160000";

/// Symbolic links and submodules have other modes.
fn is_regular(mode: &str) -> bool {
    mode.starts_with("100")
}

impl Repository {
    /// The repository that holds `location`, which need not exist any more.
    pub fn find(location: &Path, working_directory: &Path) -> Result<Self> {
        // In a hook, git's variables are relative to the folder that the hook was started in.
        let is_pinned = std::env::var_os("GIT_DIR").is_some();
        let folder =
            location.ancestors().find(|folder| folder.is_dir()).filter(|_| !is_pinned).unwrap_or(working_directory);
        let mut repository =
            Self { folder: folder.to_owned(), top: folder.to_owned(), is_bare: false, is_submodule: false };
        let output = repository.output(&["rev-parse", "--is-bare-repository", "--show-cdup"])?;
        if !output.status.success() {
            let help = "`diff --base-dir DIR` compares with another folder, and needs no repository";
            return Err(Error::in_file(
                super::display_path(folder, working_directory),
                format_args!("git: {}", first_error_line(&output)),
            )
            .with_help(help));
        }
        let answer = String::from_utf8_lossy(&output.stdout);
        repository.is_bare = answer.starts_with("true");
        for _ in answer.matches("../") {
            repository.top.pop();
        }
        Ok(repository)
    }

    /// The files in which the index differs from a revision, from the top of the repository. It runs git just once.
    /// `None` if that fails, or if a link, a submodule or an unfinished merge is among them.
    pub fn staged_files(folder: &Path, revision: &str) -> Option<Vec<PathBuf>> {
        let repository = Self { is_submodule: false, ..Self::submodule(folder) };
        let options = ["--cached", "--raw", "-z", "--no-renames", "--ignore-submodules=none", "--end-of-options"];
        let listing = repository.run(&[&["diff-index"], &options[..], &[revision, "--", ":/"]].concat()).ok()?;
        let (mut parts, mut files) = (listing.split(|byte| *byte == 0), Vec::new());
        while let Some((fields, path)) = parts.next().zip(parts.next()) {
            let fields: Vec<&str> = std::str::from_utf8(fields).ok()?.trim_start_matches(':').split(' ').collect();
            let [old, new, _, _, "A" | "D" | "M"] = fields[..] else { return None };
            files.push([old, new].iter().all(|mode| is_regular(mode) || *mode == "000000").then(|| to_path(path))?);
        }
        Some(files)
    }

    pub fn submodule(top: &Path) -> Self {
        Self { folder: top.to_owned(), top: top.to_owned(), is_bare: false, is_submodule: true }
    }

    /// The files of one commit of the submodule at `path`.
    fn submodule_files(&self, path: &Path, commit: &str) -> Blobs {
        let submodule = Self::submodule(&self.top.join(path));
        let is_checked_out = submodule.top.join(".git").exists();
        let Some(mut blobs) = is_checked_out.then(|| submodule.revision(commit).ok().flatten()).flatten() else {
            return [(submodule.top, Blob { id: commit.into(), is_on_disk: false, store: Store::Missing })].into();
        };
        let index = submodule.index().unwrap_or_default();
        for (file, blob) in blobs.iter_mut().filter(|(_, blob)| blob.store == Store::Own) {
            blob.store = Store::Submodule(file.components().count() - submodule.top.components().count());
            blob.is_on_disk = index.get(file).is_some_and(|own| own.id == blob.id && own.is_on_disk);
        }
        blobs
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command
            .current_dir(&self.folder)
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env_remove("GIT_LITERAL_PATHSPECS")
            .args(arguments)
            .stdin(Stdio::null());
        // In a hook, these name the repository above it.
        for name in
            ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_COMMON_DIR"].iter().filter(|_| self.is_submodule)
        {
            command.env_remove(name);
        }
        command
    }

    fn output(&self, arguments: &[&str]) -> Result<Output> {
        self.command(arguments).output().map_err(cannot_run)
    }

    fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let output = self.output(arguments)?;
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(Error::new(format!("git {}: {}", arguments[0], first_error_line(&output))))
        }
    }

    pub fn index(&self) -> Result<Blobs> {
        if self.is_bare {
            return Err(
                Error::new("a bare repository has no index or work tree").with_help("`check --rev REV` reads a commit")
            );
        }
        let (listing, modified) = rayon::join(
            || self.run(&["ls-files", "-z", "--stage", "-v", "--full-name", "--", ":/"]),
            || self.run(&["diff-files", "-z", "--name-only"]),
        );
        let mut blobs = Vec::new();
        for (fields, path) in records(&listing?) {
            match fields[..] {
                // Any other tag means that git does not look at the work tree's file.
                [tag, mode, id, "0"] if is_regular(mode) => blobs
                    .extend([(self.top.join(path), Blob { id: id.into(), is_on_disk: tag == "H", store: Store::Own })]),
                [_, SUBMODULE_MODE, commit, "0"] => blobs.extend(self.submodule_files(&path, commit)),
                [.., "0"] => {}
                _ => {
                    return Err(Error::in_file(path.display(), "the merge of this file is unfinished")
                        .with_help("resolve it and `git add` it"));
                }
            }
        }
        let mut blobs = Blobs::from_iter(blobs);
        for path in modified?.split(|byte| *byte == 0).filter(|path| !path.is_empty()) {
            blobs.entry(self.top.join(to_path(path))).and_modify(|blob| blob.is_on_disk = false);
        }
        Ok(blobs)
    }

    /// The absolute path of every file in the index.
    pub fn tracked(&self) -> Result<BTreeSet<PathBuf>> {
        // A folder that is only being checked must not get to run its own monitor.
        let listing = self.run(&["-c", "core.fsmonitor=false", "ls-files", "-z", "--full-name", "--", ":/"])?;
        let paths = listing.split(|byte| *byte == 0).filter(|path| !path.is_empty());
        Ok(paths.map(|path| self.top.join(to_path(path))).collect())
    }

    /// The one line that git prints, if it succeeds.
    fn answer(&self, arguments: &[&str]) -> Option<String> {
        Some(String::from_utf8_lossy(&self.run(arguments).ok()?).trim().to_owned())
    }

    /// The id of the commit that a revision names.
    pub fn commit(&self, revision: &str) -> Option<String> {
        self.answer(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")])
    }

    pub fn merge_base(&self, left: &str, right: &str) -> Option<String> {
        self.answer(&["merge-base", "--end-of-options", left, right])
    }

    /// `None` if there is no such revision.
    pub fn revision(&self, revision: &str) -> Result<Option<Blobs>> {
        let resolved =
            self.output(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{tree}}")])?;
        if !resolved.status.success() {
            return Ok(None);
        }
        let listing =
            self.run(&["ls-tree", "-r", "-z", "--full-tree", String::from_utf8_lossy(&resolved.stdout).trim()])?;
        let mut blobs = Vec::new();
        for (fields, path) in records(&listing) {
            match fields[..] {
                [mode, "blob", id] if is_regular(mode) => {
                    blobs.push((self.top.join(path), Blob { id: id.into(), is_on_disk: false, store: Store::Own }));
                }
                [SUBMODULE_MODE, _, commit] => blobs.extend(self.submodule_files(&path, commit)),
                _ => {}
            }
        }
        Ok(Some(Blobs::from_iter(blobs)))
    }

    /// The content of each blob, cut one byte past the size limit.
    pub fn read(&self, ids: &[Text]) -> Result<Vec<Arc<[u8]>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let mut child = self
            .command(&["cat-file", "--batch", "--buffer"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(cannot_run)?;
        let (requests, replies) = (child.stdin.take(), child.stdout.take());
        let contents = std::thread::scope(|scope| {
            // A failed write shows as a missing reply.
            scope.spawn(|| {
                requests.map(|mut pipe| {
                    pipe.write_all(ids.iter().map(|id| format!("{id}\n")).collect::<String>().as_bytes())
                })
            });
            let mut replies = BufReader::with_capacity(1 << 16, replies.ok_or(io::ErrorKind::BrokenPipe)?);
            ids.iter().map(|_| read_blob(&mut replies)).collect::<io::Result<Vec<_>>>()
        });
        child.wait().map_err(cannot_run)?;
        contents.map_err(|cause| Error::new(format!("git cannot read a file of the repository: {cause}")))
    }
}

fn read_blob(replies: &mut impl BufRead) -> io::Result<Arc<[u8]>> {
    let mut header = String::new();
    replies.read_line(&mut header)?;
    let size: u64 = header
        .trim_end()
        .rsplit(' ')
        .next()
        .and_then(|size| size.parse().ok())
        .ok_or_else(|| io::Error::other(header.trim_end().to_owned()))?;
    let kept = size.min(MAX_FILE_BYTES as u64 + 1);
    let mut content = vec![0; kept as usize];
    replies.read_exact(&mut content)?;
    io::copy(&mut replies.take(size - kept + 1), &mut io::sink())?;
    // A repository may hold firmware images, which would otherwise all be in memory at once.
    if content.len() > DETECTION_BYTES && is_binary(&content) {
        content.truncate(SAMPLE_BYTES);
    }
    Ok(content.into())
}
