//! What `diff --staged` stands for when pre-commit runs it. CI runs pre-commit with nothing staged.

use std::env;

use super::Status;
use super::check::ReportOptions;
use super::inputs::InputOptions;
use super::output::OutputOptions;
use crate::base::error::Result;
use crate::input::Repository;
use crate::lint;
use crate::report::Report;

pub enum PreCommit {
    /// A push, or `--from-ref` and `--to-ref`.
    Range { from: String, to: String },
    /// `pre-commit run`, with no commit under way. A hook is not told of `--all-files`.
    Run,
}

impl PreCommit {
    /// `None` outside pre-commit, and during a commit, for which git names the index.
    pub fn from_environment() -> Option<Self> {
        env::var_os("PRE_COMMIT")?;
        match (env::var("PRE_COMMIT_FROM_REF"), env::var("PRE_COMMIT_TO_REF")) {
            (Ok(from), Ok(to)) => Some(Self::Range { from, to }),
            _ => env::var_os("GIT_INDEX_FILE").is_none().then_some(Self::Run),
        }
    }
}

/// Where `to` left `from`. Like pre-commit, it takes `from` itself where a shallow clone has no merge base.
pub fn base(repository: &Repository, from: &str, to: &str) -> String {
    repository.merge_base(from, to).unwrap_or_else(|| from.to_owned())
}

/// With no change to review, every finding counts.
pub fn check_all(input: &InputOptions, report: &ReportOptions, output: &OutputOptions) -> Result<Status> {
    let loaded = super::abandon(input.load(output)?);
    let findings = lint::findings(&loaded.analyses, Vec::new(), |path| loaded.selection.includes(path));
    report.finish(&Report::new(&loaded.analyses, &loaded.selection, &findings, None), output)
}
