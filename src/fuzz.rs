//! What the fuzzer calls: checks one file among the other files of a fixture, and writes a report.

use std::path::Path;

use clap::ValueEnum;

use crate::base::Order;
use crate::base::error::Result;
use crate::diff;
use crate::input::{CONFIG_NAME, Source, Tree};
use crate::lint::{self, Analysis};
use crate::load::{self, Inputs, ParsedFile, Request, Typed};
use crate::report::{self, Format, Report, Style};

/// Other inputs stop once their device is built, which leaves the parsers most of the time.
const WHOLE_RUN_EVERY: usize = 3;

/// A folder of input, parsed once.
pub struct Fixture {
    inputs: Inputs,
    files: Vec<ParsedFile>,
}

impl Fixture {
    /// `folder` is absolute. `None` if its input is refused.
    pub fn load(folder: &Path) -> Option<Self> {
        // One thread keeps coverage repeatable. Only the first call can set that up.
        let _ = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global();
        let request =
            Request { working_directory: folder.into(), paths: vec![".".into()], config: None, absent: Vec::new() };
        let mut inputs = load::gather(&request, &Tree::Disk).ok()?;
        let files = load::read_all(&mut inputs).ok()?;
        Some(Self { inputs, files })
    }

    /// The report or the error, with `content` in place of the file at `path`.
    pub fn output(&self, path: &str, content: &[u8]) -> Vec<u8> {
        let here = &self.inputs.working_directory;
        let source = Source { content: Some(content.into()), ..Source::on_disk(here.join(path), here, true) };
        self.check(&source, content.len()).unwrap_or_else(|error| report::render_error(&error, Style::PLAIN).into())
    }

    /// `choice` picks how far to go and how to report.
    fn check(&self, source: &Source, choice: usize) -> Result<Vec<u8>> {
        let (mut inputs, mut files, mut output) = (self.inputs.clone(), self.files.clone(), Vec::new());
        if source.path.as_str() == CONFIG_NAME {
            inputs.configs.insert(inputs.working_directory.clone(), load::read_config(source)?.into());
        } else {
            inputs.sources = vec![source.clone()];
            let own = load::read_all(&mut inputs)?;
            // A profile's file is evaluated only beside those that bind it.
            let needs_site = own.iter().any(|file| file.intent.is_some());
            if own.is_empty() || !needs_site && !choice.is_multiple_of(WHOLE_RUN_EVERY) {
                return load::assemble(&inputs, own, &[]).map(|_| output);
            }
            files.retain(|file| file.path != source.path);
            files.extend(own);
            files.order_by_key(|file| file.path);
        }
        let sites = load::assemble(&inputs, files.clone(), &[])?;
        let formats = Format::value_variants();
        let choice = choice % (formats.len() + 2);
        let written = if choice <= formats.len() {
            let analyses: Vec<Analysis> = sites.into_iter().map(Analysis::new).collect();
            match formats.get(choice) {
                Some(format) => {
                    let findings = lint::findings(&analyses, Vec::new(), |_| true);
                    let report = Report::new(&analyses, &inputs.selection, &findings, None);
                    report::write(&report, *format, Style::PLAIN, &mut output)
                }
                None => {
                    let filter = report::show::Filter::new(&analyses, &inputs.selection, &[])?;
                    report::show::human(&analyses, &filter, true, Style::PLAIN, &mut output)
                }
            }
        } else {
            // As `diff --apply` does, with the file as the commands.
            let mut devices = sites.iter().flat_map(|site| &site.devices);
            let Some(device) = devices.find(|device| device.files.contains(&source.path)) else { return Ok(output) };
            let after = load::assemble(&inputs, files, &[Typed::read(sites[0].name, device, source)?])?;
            let before = diff::Baseline { sites, changed: [source.path].into_iter().collect(), ..Default::default() };
            let reviewed = diff::compare(Some(before), after, &inputs.selection);
            let report = Report::new(&reviewed.after, &reviewed.selection, &reviewed.findings, Some(&reviewed.review));
            report::write(&report, Format::Human, Style::PLAIN, &mut output)
        };
        assert!(written.is_ok(), "a report could not be written");
        Ok(output)
    }
}
