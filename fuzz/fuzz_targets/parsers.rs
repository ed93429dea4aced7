//! Checks one fuzzed file among the other files of a fixture, and writes every report.
//!
//! An input's first line is the file's path under `fixtures/`, and the rest is its content.
//! Content decides the format, so the seeds decide which parser is exercised.

#![no_main]
#![allow(dead_code, unused_imports, reason = "the command line is left out")]

#[path = "../../src/analysis/mod.rs"]
mod analysis;
#[path = "../../src/checks/mod.rs"]
mod checks;
#[path = "../../src/config/mod.rs"]
mod config;
#[path = "../../src/error.rs"]
mod error;
#[path = "../../src/flow/mod.rs"]
mod flow;
#[path = "../../src/input/mod.rs"]
mod input;
#[path = "../../src/model/mod.rs"]
mod model;
#[path = "../../src/platform/mod.rs"]
mod platform;
#[path = "../../src/report/mod.rs"]
mod report;
#[path = "../../src/review/mod.rs"]
mod review;
#[path = "../../src/rules.rs"]
mod rules;
#[path = "../../src/site/mod.rs"]
mod site;
#[path = "../../src/topology/mod.rs"]
mod topology;
#[path = "../../src/trace/mod.rs"]
mod trace;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use clap::ValueEnum;

use analysis::{Analysis, Report};
use input::{CONFIG_NAME, Source, Tree};
use report::{Format, Style};
use site::{Inputs, ParsedFile, Request, Typed};

/// Other inputs stop once their device is built.
const WHOLE_RUN_EVERY: usize = 3;
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures");

/// Each fixture by its name, parsed once.
static SITES: LazyLock<BTreeMap<String, (Inputs, Vec<ParsedFile>)>> = LazyLock::new(|| {
    // Staying on one thread keeps coverage repeatable.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let folders = Path::new(FIXTURES).canonicalize().unwrap().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let load = |folder: &Path| {
        let request =
            Request { working_directory: folder.into(), paths: vec![".".into()], config: None, absent: vec![] };
        let mut inputs = site::gather(&request, &Tree::Disk).unwrap();
        let files = site::read_all(&mut inputs).unwrap();
        (inputs, files)
    };
    folders
        .filter(|path| path.is_dir())
        .map(|folder| (folder.file_name().unwrap().display().to_string(), load(&folder)))
        .collect()
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some(end) = memchr::memchr(b'\n', data) else { return };
    let Some((fixture, path)) = str::from_utf8(&data[..end]).ok().and_then(|line| line.split_once('/')) else { return };
    let Some((inputs, files)) = SITES.get(fixture) else { return };
    let here = &inputs.working_directory;
    let source = Source { content: Some(data[end + 1..].into()), ..Source::on_disk(here.join(path), here, true) };
    let output = check(source, inputs.clone(), files, data.len())
        .unwrap_or_else(|error| report::render_error(&error, Style::PLAIN).into_bytes());
    let is_steering = |byte: &u8| byte.is_ascii_control() && *byte != b'\n';
    assert!(!output.iter().any(is_steering), "a control character reached the output");
});

/// `choice` picks how far to go and how to report, since doing everything would leave the parser little time.
fn check(source: Source, mut inputs: Inputs, files: &[ParsedFile], choice: usize) -> error::Result<Vec<u8>> {
    let mut files = files.to_vec();
    if source.path.as_str() == CONFIG_NAME {
        inputs.configs = vec![Arc::new(config::Config::read(&source)?)];
    } else {
        inputs.sources = vec![source.clone()];
        let own = site::read_all(&mut inputs)?;
        if own.is_empty() || !choice.is_multiple_of(WHOLE_RUN_EVERY) {
            return site::assemble(&inputs, own, &[]).map(|_| Vec::new());
        }
        files.retain(|file| file.path != source.path);
        files.extend(own);
        files.sort_by_key(|file| file.path);
    }
    let sites = site::assemble(&inputs, files.clone(), &[])?;
    let formats = Format::value_variants();
    let mut output = Vec::new();
    let written = match formats.get(choice % (formats.len() + 2)) {
        Some(format) => {
            let analyses: Vec<Analysis> = sites.into_iter().map(Analysis::new).collect();
            report::write(&Report::new(&analyses, &inputs.selection), &analyses, *format, Style::PLAIN, &mut output)
        }
        None if choice % 2 == 0 => {
            let analyses: Vec<Analysis> = sites.into_iter().map(Analysis::new).collect();
            report::show::human(&analyses, &inputs.selection, true, Style::PLAIN, &mut output)
        }
        // As `diff --apply` does, with the file as the commands.
        None => {
            let mut devices = sites.iter().flat_map(|site| &site.devices);
            let Some(device) = devices.find(|device| device.files.contains(&source.path)) else { return Ok(output) };
            let after = site::assemble(&inputs, files, &[Typed::read(&device.name, &source, &sites)?])?;
            let review::Reviewed { report, after, .. } =
                review::compare(Some(sites), after, &[source.path].into_iter().collect(), &inputs.selection);
            report::write(&report, &after, Format::Human, Style::PLAIN, &mut output)
        }
    };
    written.unwrap();
    Ok(output)
}
