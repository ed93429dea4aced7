//! The arguments that say what to read, and reading it.

use std::cell::LazyCell;
use std::path::PathBuf;

use clap::Args;
use rayon::prelude::*;

use super::output::OutputOptions;
use crate::base::Order;
use crate::base::error::{Error, Result};
use crate::input::{CONFIG_NAME, Tree};
use crate::lint::Analysis;
use crate::load::{self, Inputs, ParsedFile, Request, Selection};
use crate::model::Text;
use crate::network::Site;

const MISNAMED_CONFIGS: [&str; 4] = [".rocelint.toml", "rocelint.toml.txt", "rocelint.yaml", "rocelint.yml"];

#[derive(Args)]
pub struct InputOptions {
    /// Files or folders, or - for stdin. Under a rocelint.toml the whole site is read, and these select what is reported
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Use FILE in place of any rocelint.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub struct Loaded {
    pub analyses: Vec<Analysis>,
    pub selection: Selection,
}

impl InputOptions {
    pub fn request(&self) -> Result<Request> {
        let working_directory =
            std::env::current_dir().map_err(|cause| Error::in_file("the working directory", cause))?;
        Ok(Request { working_directory, paths: self.paths.clone(), config: self.config.clone(), absent: Vec::new() })
    }

    pub fn load(&self, output: &OutputOptions) -> Result<Loaded> {
        analyse(load::gather(&self.request()?, &Tree::Disk)?, output)
    }
}

fn is_misnamed_config(path: Text, inputs: &Inputs) -> bool {
    inputs.config_sources.is_empty() && MISNAMED_CONFIGS.contains(&path.rsplit('/').next().unwrap_or_default())
}

/// Whether [`read`] may have something to say about a file without `--verbose`.
pub fn may_remark(inputs: &Inputs) -> bool {
    inputs.sources.iter().any(|source| source.requested || is_misnamed_config(source.path, inputs))
        || inputs.skipped.iter().any(|skipped| is_misnamed_config(skipped.path, inputs))
}

/// Parses the files, and says which were passed over.
pub fn read(inputs: &mut Inputs, output: &OutputOptions) -> Result<Vec<ParsedFile>> {
    output.progress.show(format!("Reading {} files", inputs.sources.len()));
    let files = load::read_all(inputs)?;
    let is_read = |path| files.binary_search_by_key(&path, |file| file.path).is_ok_and(|at| files[at].is_input());
    // Only a few options need to know, and finding out means making every profile.
    let in_profiles = LazyCell::new(|| load::files_in_use(&files));
    let in_use = inputs.sources.iter().filter(|source| is_read(source.path) || in_profiles.contains(&source.path));
    output.protect(in_use.chain(&inputs.config_sources))?;
    inputs.skipped.order();
    inputs.skipped.dedup();
    for skipped in &inputs.skipped {
        let position = inputs.sources.binary_search_by_key(&skipped.path, |source| source.path);
        if is_misnamed_config(skipped.path, inputs) {
            output.remark(format_args!("skipped {}: settings are read only from {CONFIG_NAME}", skipped.path));
        } else if (output.verbose
            || position.is_ok_and(|position| inputs.sources[position].requested)
                && !is_read(skipped.path)
                && files.iter().any(ParsedFile::is_input))
            && !in_profiles.contains(&skipped.path)
        {
            output.remark(format_args!("skipped {}: {}", skipped.path, skipped.reason));
        }
    }
    drop(in_profiles);
    output.progress.show("Following RoCE".to_owned());
    Ok(files)
}

pub fn analyse(mut inputs: Inputs, output: &OutputOptions) -> Result<Loaded> {
    let files = read(&mut inputs, output)?;
    let loaded = analyse_sites(load::assemble(&inputs, files, &[])?, &inputs);
    super::abandon(inputs);
    loaded
}

pub fn analyse_sites(sites: Vec<Site>, inputs: &Inputs) -> Result<Loaded> {
    require_devices(&sites, inputs)?;
    Ok(Loaded { analyses: sites.into_par_iter().map(Analysis::new).collect(), selection: inputs.selection.clone() })
}

/// Input in which nothing is recognised is an error, and not a pass.
pub fn require_devices(sites: &[Site], inputs: &Inputs) -> Result<()> {
    let is_empty = |site: &Site| {
        site.devices.is_empty()
            && site.profiles.is_empty()
            && !(site.has_only_loose_settings() && (inputs.sources.len() > 1 || site.unread.is_empty()))
            && !site.unsupported.iter().any(|device| device.requested)
    };
    if sites.iter().all(is_empty) { Err(nothing_recognised(inputs)) } else { Ok(()) }
}

fn nothing_recognised(inputs: &Inputs) -> Error {
    let help = "rocelint reads switch configs (show running-config) and host output (mlnx_qos, ip addr, ibv_devinfo, Get-NetAdapterQos and others)";
    match (&inputs.sources[..], &inputs.skipped[..]) {
        ([only], [skipped]) if only.path == skipped.path => Error::in_file(only.path, skipped.reason).with_help(help),
        ([only], []) => Error::in_file(only.path, "describes no switch or host by itself").with_help(help),
        (_, skipped) => {
            let hint = if skipped.is_empty() { "" } else { "; --verbose lists the files that were skipped" };
            Error::in_file(
                crate::input::display_path(&inputs.root, &inputs.working_directory),
                "no switch config or host output found",
            )
            .with_help(format!("{help}{hint}"))
        }
    }
}
