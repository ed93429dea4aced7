//! `rocelint check`.

use clap::{Args, ValueEnum};

use super::Status;
use super::change::{self, ChangeOptions};
use super::inputs::{self, InputOptions, Loaded};
use super::output::OutputOptions;
use crate::base::error::Result;
use crate::base::rule::Severity;
use crate::input::Tree;
use crate::lint::{self, Verdict};
use crate::load;
use crate::plan::{Plan, Replay, Stage};
use crate::report::{self, Format, Report, Version, Versions};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    input: InputOptions,
    /// Read git's index, and not the work tree
    #[arg(long, conflicts_with = "rev")]
    staged: bool,
    /// Read a git commit, and not the work tree. This works in a bare repository too
    #[arg(long, value_name = "REV")]
    rev: Option<String>,
    #[command(flatten)]
    change: ChangeOptions,
    #[command(flatten)]
    report: ReportOptions,
}

#[derive(Args)]
pub struct ReportOptions {
    #[arg(long, value_enum, default_value_t, help = "The report's format")]
    format: Format,
    /// The lowest severity that gives exit code 1
    #[arg(long, value_enum, value_name = "SEVERITY", default_value_t)]
    fail_on: FailOn,
    /// Give exit code 1 for the verdict `unverified` too
    #[arg(long)]
    strict: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum FailOn {
    #[default]
    Error,
    Warning,
    Note,
    Never,
}

impl ReportOptions {
    pub fn is_for_people(&self) -> bool {
        matches!(self.format, Format::Human | Format::Concise)
    }

    pub fn finish(&self, report: &Report<'_>, output: &OutputOptions) -> Result<Status> {
        output.write(|style, out| report::write(report, self.format, style, out))?;
        let lowest = match self.fail_on {
            FailOn::Error => Some(Severity::Error),
            FailOn::Warning => Some(Severity::Warning),
            FailOn::Note => Some(Severity::Note),
            FailOn::Never => None,
        };
        let has_findings =
            lowest.is_some_and(|lowest| report.findings.iter().any(|finding| finding.severity() >= lowest));
        // An excused error must not hide from --strict what is unverified beside it.
        let is_unverified =
            report.verdict == Verdict::Unverified || report.verdict == Verdict::Broken && !report.unverified.is_empty();
        Ok(if has_findings || self.strict && is_unverified { Status::Failed } else { Status::Passed })
    }
}

pub fn run(arguments: &Arguments, output: &OutputOptions) -> Result<Status> {
    let request = arguments.input.request()?;
    let tree = match &arguments.rev {
        Some(revision) => Tree::revision(request.repository()?, revision)?,
        None => request.tree(arguments.staged)?,
    };
    let (loaded, steps) = match arguments.change.plan(&request, true)? {
        Some(plan) => after_plan(change::start(load::gather(&request, &tree)?, &plan, output)?, &plan)?,
        None => (inputs::analyse(load::gather(&request, &tree)?, output)?, Vec::new()),
    };
    let loaded = super::abandon(loaded);
    let findings = super::abandon(lint::findings(&loaded.analyses, Vec::new(), |path| loaded.selection.includes(path)));
    let versions = Versions { request, checked: Version::of(arguments.rev.clone(), arguments.staged), base: None };
    let report = Report::new(&loaded.analyses, &loaded.selection, &findings, None).about(versions).with_steps(&steps);
    arguments.report.finish(&super::abandon(report), output)
}

/// The end state, and the verdict after each step.
fn after_plan(mut state: Replay, plan: &Plan) -> Result<(Loaded, Vec<Stage>)> {
    let analyse = |state: &Replay| inputs::analyse_sites(state.sites().to_vec(), state.inputs());
    let (mut last, mut stages) = (None, Vec::new());
    for (step, typed) in plan.steps.iter().zip(plan.resolve(&state)?) {
        state = state.after(&typed)?;
        let Loaded { analyses, selection } = last.insert(analyse(&state)?);
        let verdict = || lint::verdict(analyses, |path| selection.includes(path));
        stages.extend(step.name.map(|(name, _)| Stage::new(name, verdict(), &typed)));
    }
    Ok((last.map_or_else(|| analyse(&state), Ok)?, stages))
}
