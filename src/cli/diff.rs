//! `rocelint diff`.

use std::ffi::OsStr;
use std::path::PathBuf;

use clap::Args;

use super::Status;
use super::change::{self, ChangeOptions};
use super::check::ReportOptions;
use super::hook::{self, PreCommit};
use super::inputs::{self, InputOptions};
use super::output::OutputOptions;
use crate::base::error::{Error, Result};
use crate::diff::{self, Before, EarlierFiles, Reviewed};
use crate::input::{Kind, Listing, Repository, Source, Tree};
use crate::load::{self, Inputs, Request};
use crate::report::{Report, Version, Versions};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    input: InputOptions,
    /// The git revision to compare with [default: HEAD]
    #[arg(long, value_name = "REV", conflicts_with = "typed")]
    base: Option<String>,
    /// Compare with another folder, and not with git
    #[arg(long, value_name = "DIR", conflicts_with_all = ["base", "typed"])]
    base_dir: Option<PathBuf>,
    /// Review what is staged for the next commit, and not the work tree
    #[arg(long, conflicts_with = "typed")]
    staged: bool,
    #[command(flatten)]
    change: ChangeOptions,
    #[command(flatten)]
    report: ReportOptions,
}

pub fn run(arguments: &Arguments, output: &OutputOptions) -> Result<Status> {
    let request = arguments.input.request()?;
    let (reviewed, steps) = match arguments.change.plan(&request, false)? {
        Some(plan) => diff::review_plan(&change::start(load::gather(&request, &Tree::Disk)?, &plan, output)?, &plan)?,
        None => match arguments.against_base(request, output)? {
            Some(reviewed) => (reviewed, Vec::new()),
            None => return arguments.with_no_change(output),
        },
    };
    let Reviewed { findings, review, after, selection } = &reviewed;
    let status = if review.is_idle && review.not_compared.is_empty() && arguments.reports_only_changes() {
        arguments.with_no_change(output)
    } else {
        let report = Report::new(after, selection, findings, Some(review)).with_steps(&steps);
        arguments.report.finish(&report.about(arguments.versions()?), output)
    };
    super::abandon(reviewed);
    status
}

impl Arguments {
    /// A base that is given holds under pre-commit too.
    fn pre_commit(&self) -> Option<PreCommit> {
        PreCommit::from_environment().filter(|_| self.staged && self.base.is_none() && self.base_dir.is_none())
    }

    /// Whether a review that finds no change is left unprinted. Any other report has a verdict, which takes every file.
    fn reports_only_changes(&self) -> bool {
        self.staged && (self.report.is_for_people() || matches!(self.pre_commit(), Some(PreCommit::Run)))
    }

    fn with_no_change(&self, output: &OutputOptions) -> Result<Status> {
        match self.pre_commit() {
            Some(PreCommit::Run) => hook::check_all(&self.input, &self.report, output),
            _ => Ok(Status::Passed),
        }
    }

    /// Whether the paths of the staged files alone show that none is read, which spares listing both sides.
    fn stages_no_input(&self, request: &Request) -> bool {
        let here = &request.working_directory;
        let is_plain = request.paths == [PathBuf::from(".")] && request.config.is_none() && self.base_dir.is_none();
        if !is_plain || matches!(self.pre_commit(), Some(PreCommit::Range { .. })) {
            return false;
        }
        let Some(files) = Repository::staged_files(here, self.base.as_deref().unwrap_or("HEAD")) else { return false };
        let mut listing = Listing::default();
        // A hidden folder is passed over, unless the run starts inside it.
        let is_hidden = |name: &OsStr| name.as_encoded_bytes().starts_with(b".") && here.iter().all(|own| own != name);
        for file in files.iter().filter(|file| !file.parent().is_some_and(|folder| folder.iter().any(is_hidden))) {
            listing.add(Source::on_disk(here.join(file), here, false));
        }
        listing.sources.is_empty() && listing.configs.is_empty()
    }

    fn versions(&self) -> Result<Versions> {
        let request = self.input.request()?;
        if let Some(PreCommit::Range { from, to }) = self.pre_commit() {
            let base = hook::base(&request.repository()?, &from, &to);
            return Ok(Versions { request, checked: Version::Revision(to), base: Some(base) });
        }
        let is_from_git = self.base_dir.is_none() && !self.change.is_given();
        let base = is_from_git.then(|| self.base.as_deref().unwrap_or("HEAD").to_owned());
        Ok(Versions { request, checked: Version::of(None, self.staged), base })
    }

    /// `None` where there is neither a change to review nor anything to say, so that the fabric need not be read.
    fn against_base(&self, mut request: Request, output: &OutputOptions) -> Result<Option<Reviewed>> {
        let may_skip = self.reports_only_changes() && !output.verbose && output.file().is_none();
        if may_skip && self.stages_no_input(&request) {
            return Ok(None);
        }
        let (mut inputs, before) = match &self.base_dir {
            Some(folder) => self.read_folders(&request, request.absolute(folder), output)?,
            None => self.read_git(&mut request)?,
        };
        if may_skip && !inputs::may_remark(&inputs) && before.is_idle(&inputs) {
            return Ok(None);
        }
        let mut files = inputs::read(&mut inputs, output)?;
        let earlier = before.files(&mut files, &inputs);
        inputs.change = earlier.as_ref().map(EarlierFiles::change);
        let versions = earlier.as_ref().map(|earlier| before.versions(&earlier.changed, &earlier.moves, &inputs));
        let (baseline, later) = match earlier {
            Some(earlier) => before.sides(earlier, files, &inputs)?,
            None => (None, load::assemble(&inputs, files, &[])?),
        };
        let versions = versions.filter(|_| baseline.is_some());
        let mut reviewed = diff::compare(baseline, later, &inputs.selection);
        if let Some(mut versions) = versions {
            versions.retain(|pair| pair.iter().flatten().any(|file| inputs.selection.includes(file.path)));
            reviewed.review.lines = diff::edited_lines(&versions, &reviewed.review.before, &mut reviewed.after);
        }
        reviewed.review.config_changes = before.config_changes(&inputs);
        reviewed.review.not_compared.clone_from(&before.not_compared);
        super::abandon((before, inputs));
        Ok(Some(reviewed))
    }

    fn read_folders(&self, request: &Request, folder: PathBuf, output: &OutputOptions) -> Result<(Inputs, Before)> {
        let shown = crate::input::display_path(&folder, &request.working_directory);
        if Tree::Disk.kind(&folder).map_err(|cause| Error::in_file(shown, cause))? != Kind::Folder {
            return Err(Error::in_file(shown, "--base-dir takes a folder"));
        }
        let mut inputs = load::gather(request, &request.tree(self.staged)?)?;
        if !inputs.scope.iter().any(|place| place.starts_with(&folder)) {
            inputs.leave_out(&folder);
        }
        let mut listing = Listing::default();
        Tree::Disk.list(&folder, &request.working_directory, &|_| false, &mut listing)?;
        output.protect(listing.sources.iter().chain(&listing.configs))?;
        let before = Before::from_folder(&folder, listing, &inputs);
        Ok((inputs, before))
    }

    fn read_git(&self, request: &mut Request) -> Result<(Inputs, Before)> {
        let repository = request.repository()?;
        let base = || match self.base.as_deref().filter(|revision| *revision != "HEAD") {
            Some(revision) => Tree::revision(repository.clone(), revision),
            // Before the first commit there is no HEAD, and everything is new.
            None => Ok(Tree::Git(repository.clone(), repository.revision("HEAD")?.unwrap_or_default())),
        };
        let (base, index) = match self.pre_commit() {
            Some(PreCommit::Range { from, to }) => {
                let tree = |revision: &str| Tree::revision(repository.clone(), revision);
                (tree(&hook::base(&repository, &from, &to)), tree(&to))
            }
            _ => rayon::join(base, || Ok(Tree::Git(repository.clone(), repository.index()?))),
        };
        let (base, index) = (base?, index?);
        let later = if self.staged { &index } else { &Tree::Disk };
        let is_only_earlier =
            |place: &PathBuf| later.kind(place).is_err() && (base.kind(place).is_ok() || place.exists());
        request.absent = request.paths.iter().map(|path| request.absolute(path)).filter(is_only_earlier).collect();
        let mut inputs = load::gather(request, later)?;
        let before = Before::from_git(&base, &index, self.staged, &mut inputs)?;
        Ok((inputs, before))
    }
}
