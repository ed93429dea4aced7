//! `rocelint show`.

use clap::{Args, ValueEnum};

use super::Status;
use super::load::InputOptions;
use super::output::OutputOptions;
use crate::error::Result;
use crate::report::show;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    input: InputOptions,
    /// The JSON may change between releases
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Human,
    Json,
}

pub fn run(arguments: &Arguments, output: &OutputOptions) -> Result<Status> {
    let loaded = arguments.input.load(output)?;
    output.write(|style, out| match arguments.format {
        Format::Human => show::human(&loaded.analyses, &loaded.selection, output.verbose, style, out),
        Format::Json => show::json(&loaded.analyses, &loaded.selection, out),
    })?;
    Ok(Status::Passed)
}
