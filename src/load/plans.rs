//! Finds the plans among the files. Neither a plan nor a file that it names is a device.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use serde::Deserialize;

use super::Inputs;
use super::gather::without_dots;
use super::text::read_document;
use crate::base::error::Result;
use crate::input::{Source, Tree};

/// Just enough of a plan to know its files, so that one with a mistake in it still counts.
#[derive(Deserialize)]
struct Outline {
    step: Vec<StepOutline>,
}

#[derive(Deserialize)]
struct StepOutline {
    #[serde(default)]
    apply: BTreeMap<String, toml::Value>,
}

/// Where a file is that the plan at `plan` names.
pub fn named_by_plan(plan: &Path, file: &str) -> PathBuf {
    without_dots(&plan.parent().unwrap_or(plan).join(file.replace('\\', "/")))
}

/// The locations of the plans among `sources`, and of the files that they name. A file that a `[[profile]]` binds
/// stays input, since a plan may well run the script that sets its hosts up.
pub fn planned(sources: &[Source], tree: &Tree, inputs: &Inputs) -> Result<FxHashSet<PathBuf>> {
    let is_toml = |source: &&Source| source.location.extension().is_some_and(|own| own.eq_ignore_ascii_case("toml"));
    let mut candidates: Vec<Source> = sources.iter().filter(is_toml).cloned().collect();
    tree.load(&mut candidates)?;
    let mut found = FxHashSet::default();
    for source in candidates {
        let outline = read_document(&source, |document| Ok(toml::from_str::<Outline>(document.text).ok()));
        let Ok(Some(Outline { step })) = outline else { continue };
        for file in step.iter().flat_map(|step| step.apply.values()).filter_map(toml::Value::as_str) {
            found.extend([source.location.clone(), named_by_plan(&source.location, file)]);
        }
    }
    found.retain(|location| inputs.config(location).profiles_with(location).next().is_none());
    Ok(found)
}
