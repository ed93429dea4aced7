//! `rocelint init`.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use super::output::OutputOptions;
use super::{Status, inputs};
use crate::base::error::{Error, Result};
use crate::input::{CONFIG_NAME, Tree, display_path};
use crate::lint::{Analysis, Survey};
use crate::load::{self, Request};
use crate::report::starter;

#[derive(Args)]
pub struct Arguments {
    /// The folder that holds the configs and captures
    #[arg(default_value = ".")]
    folder: PathBuf,
}

pub fn run(arguments: &Arguments, output: &OutputOptions) -> Result<Status> {
    let working_directory = std::env::current_dir().map_err(|cause| Error::in_file("the working directory", cause))?;
    let request =
        Request { working_directory, paths: vec![arguments.folder.clone()], config: None, absent: Vec::new() };
    let shown = |path: &Path| display_path(path, &request.working_directory);
    let folder = request.absolute(&arguments.folder);
    if !folder.is_dir() {
        return Err(Error::in_file(shown(&folder), "is not a folder"));
    }
    let target = output.file().map_or_else(|| folder.join(CONFIG_NAME), |file| request.absolute(file));
    let exists = || Error::in_file(shown(&target), "already exists, and init never overwrites");
    if target.exists() {
        return Err(exists());
    }

    let mut inputs = load::gather(&request, &Tree::Disk)?;
    if let Some(governor) = inputs.governor(&folder) {
        let config = shown(&governor.folder.join(CONFIG_NAME));
        return Err(Error::in_file(config, "already covers this folder").with_help("edit that file"));
    }
    let files = inputs::read(&mut inputs, output)?;
    let mut sites = load::assemble(&inputs, files, &[])?;
    // A folder below with a file of its own is not governed by the new one.
    sites.retain(|site| site.config.folder.as_os_str().is_empty());
    let devices: usize = sites.iter().flat_map(|site| &site.devices).filter(|device| !device.stands_in).count();
    let text = starter::text(&Survey::new(&sites.into_iter().map(Analysis::new).collect::<Vec<_>>()), shown(&folder));

    File::create_new(&target).and_then(|mut file| file.write_all(text.as_bytes())).map_err(|cause| {
        match cause.kind() {
            ErrorKind::AlreadyExists => exists(),
            _ => Error::in_file(shown(&target), format_args!("cannot be written: {cause}")),
        }
    })?;
    let plural = if devices == 1 { "" } else { "s" };
    output.remark(format_args!(
        "Wrote {} from {devices} device{plural}. Review it, then run `rocelint check`.",
        shown(&target)
    ));
    Ok(Status::Passed)
}
