//! `rocelint show`.

use clap::Args;

use super::inputs::InputOptions;
use super::output::OutputOptions;
use super::{Layout, Status};
use crate::base::error::Result;
use crate::config::Pattern;
use crate::report::show::{self, Filter};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    input: InputOptions,
    /// Show only the devices that match, as in leaf1 or 'spine*' (repeatable)
    #[arg(long, value_name = "PATTERN", value_parser = Pattern::new)]
    device: Vec<Pattern>,
    /// The JSON may change between releases
    #[arg(long, value_enum, default_value_t)]
    format: Layout,
}

pub fn run(arguments: &Arguments, output: &OutputOptions) -> Result<Status> {
    let loaded = super::abandon(arguments.input.load(output)?);
    let filter = Filter::new(&loaded.analyses, &loaded.selection, &arguments.device)?;
    output.write(|style, out| match arguments.format {
        Layout::Human => show::human(&loaded.analyses, &filter, output.verbose, style, out),
        Layout::Json => show::json(&loaded.analyses, &filter, out),
    })?;
    Ok(Status::Passed)
}
