//! Steps of commands, and the sites as replay leaves them.

use std::path::Path;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Fix, Mend, commands};
use crate::base::error::Result;
use crate::base::{Order, grouped};
use crate::input::Source;
use crate::input::file_type::FIX_ENDING;
use crate::lint::{self, Analysis, Finding, Findings};
use crate::model::{Platform, Text, natural_order, text};
use crate::plan::{Replay, Target};

/// How much of a device's name goes into a file's.
const LONGEST_STEM: usize = 40;

/// One file of commands, with all the devices that get it.
#[derive(Clone, Debug)]
pub struct Script {
    pub file: Text,
    pub platform: Platform,
    pub targets: Vec<Target>,
    pub commands: Vec<String>,
}

impl Script {
    pub fn text(&self) -> String {
        self.commands.iter().flat_map(|command| [command, "\n"]).collect()
    }
}

/// Devices that may be changed in any order.
#[derive(Clone, Debug)]
pub struct Step {
    pub scripts: Vec<Script>,
    pub mends: Vec<Mend>,
}

impl Step {
    /// `word` gives a device's commands from its fixes. The names of the files begin with `prefix`.
    pub fn worded(prefix: &str, mends: Vec<Mend>, word: impl Fn(Platform, Vec<&Fix>) -> Vec<String> + Sync) -> Self {
        let mut devices = grouped(mends.iter().map(|mend| ((mend.target, mend.platform), mend)));
        devices.order_by(|((left, _), _), ((right, _), _)| {
            left.site.cmp(&right.site).then_with(|| natural_order(&left.device, &right.device))
        });
        let typed = devices.into_par_iter().map(|((target, platform), own)| {
            ((platform, word(platform, own.iter().flat_map(|mend| &mend.fixes).collect())), target)
        });
        let typed = typed.filter(|((_, commands), _)| !commands.is_empty()).collect::<Vec<_>>();
        let mut taken = FxHashSet::default();
        let script = |((platform, commands), targets): ((Platform, Vec<String>), Vec<Target>)| {
            let file = text!("{prefix}-{}{FIX_ENDING}", stem(&targets, &mut taken));
            Script { file, platform, targets, commands }
        };
        Self { scripts: grouped(typed.into_iter()).into_iter().map(script).collect(), mends }
    }

    pub fn new(number: usize, mends: Vec<Mend>) -> Self {
        Self::worded(&format!("step{number}"), mends, |platform, fixes| commands(platform, fixes))
    }

    /// Such as `Mend 2 switches and 1 host`. It holds no text from the input.
    pub fn name(&self) -> String {
        let kinds = [(true, "switch", "switches"), (false, "host", "hosts")].map(|(is_switch, one, many)| {
            let scripts = self.scripts.iter().filter(|script| script.platform.is_switch() == is_switch);
            let count: usize = scripts.map(|script| script.targets.len()).sum();
            (count > 0).then(|| format!("{count} {}", if count == 1 { one } else { many }))
        });
        format!("Mend {}", kinds.into_iter().flatten().collect::<Vec<_>>().join(" and "))
    }

    /// Types each file into its devices, as `--apply` does.
    pub fn after(&self, replay: &Replay) -> Result<Replay> {
        let here: &Path = &replay.inputs().working_directory;
        let mut typed = Vec::new();
        for script in &self.scripts {
            let content = Some(script.text().into_bytes().into());
            let source = Source { content, ..Source::on_disk(here.join(script.file.as_str()), here, true) };
            typed.extend(script.targets.iter().map(|target| (*target, source.clone())));
        }
        replay.after(&typed)
    }
}

/// A name that is plain on any file system, and unlike the others even where case is ignored.
fn stem(targets: &[Target], taken: &mut FxHashSet<String>) -> String {
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { '-' };
    let name: String = targets[0].device.chars().take(LONGEST_STEM).map(plain).collect();
    let name = if targets.len() > 1 { format!("{name}-and-{}-more", targets.len() - 1) } else { name };
    // No plain name has an underscore, and the count never repeats.
    let name = if taken.contains(&name) { format!("{name}_{}", taken.len()) } else { name };
    taken.insert(name.clone());
    name
}

pub struct State {
    pub replay: Replay,
    pub analyses: Vec<Analysis>,
    /// Whether or not a PATH selects them.
    pub findings: Findings,
}

impl State {
    pub fn new(replay: Replay) -> Self {
        let analyses: Vec<Analysis> = replay.sites().par_iter().cloned().map(Analysis::new).collect();
        let findings = lint::findings(&analyses, Vec::new(), |_| true);
        Self { replay, analyses, findings }
    }

    pub fn after(&self, step: &Step) -> Result<Self> {
        step.after(&self.replay).map(Self::new)
    }

    /// The findings that cite a selected file, or a line that was typed into a selected device.
    pub fn selected(&self) -> Findings {
        let selection = &self.replay.inputs().selection;
        let devices = self.replay.sites().iter().flat_map(|site| &site.devices);
        let devices = devices.filter(|device| device.files.iter().any(|file| selection.includes(*file)));
        let typed: FxHashSet<Text> = devices.flat_map(|device| &device.typed_lines).map(|line| line.at.path).collect();
        let is_selected = |finding: &&Finding| {
            let mut paths = finding.occurrences.iter().flat_map(|own| &own.locations).map(|at| at.origin.path);
            paths.any(|path| typed.contains(&path) || !path.ends_with(FIX_ENDING) && selection.includes(path))
        };
        Findings { list: self.findings.list.iter().filter(is_selected).cloned().collect(), ..self.findings }
    }
}
