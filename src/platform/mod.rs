//! Everything that knows a vendor's syntax. The rest of the program sees only the model.

mod cabling;
mod collectors;
mod file_name;
mod foreign;
mod linux;
mod nxos;
mod syntax;

pub use collectors::{COLLECTORS, Collector};
pub use file_name::FileName;

use crate::error::Result;
use crate::input::{Document, Shell};
use crate::model::*;

/// A platform's own record of what a file says about a device.
#[derive(Clone, Debug)]
enum Content {
    Nxos(nxos::Script),
    Linux(linux::Capture),
}

/// What one file says about one device.
#[derive(Clone, Debug)]
pub struct Fragment {
    /// As the text gives it, in a `hostname` line or a prompt.
    pub name: Option<Text>,
    pub platform: Platform,
    pub at: Origin,
    pub kind: FragmentKind,
    content: Content,
}

impl Fragment {
    /// The devices that a switch sees on its ports.
    pub fn neighbour_names(&self) -> impl Iterator<Item = Text> {
        let neighbours = match &self.content {
            Content::Nxos(script) => &script.neighbours[..],
            Content::Linux(_) => &[],
        };
        neighbours.iter().filter_map(|neighbour| neighbour.device)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FragmentKind {
    /// A whole switch config. Two of them are never merged.
    CompleteConfig,
    Partial,
    /// Status output, with no configuration in it.
    Status,
    /// Applications' settings, which create no device.
    Jobs,
}

/// Everything found in one file.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    pub fragments: Vec<Fragment>,
    pub cables: Vec<Cable>,
    /// The platform and device name of a config that cannot be read.
    pub unsupported: Option<(&'static str, Option<Text>)>,
}

impl Contents {
    pub fn is_recognised(&self) -> bool {
        !self.fragments.is_empty() || !self.cables.is_empty()
    }
}

/// Content decides the format. `declared` is the platform that `rocelint.toml` gives a device.
pub fn read(document: &Document<'_>, declared: &dyn Fn(&str) -> Option<Platform>) -> Result<Contents> {
    if let Some(cables) = cabling::read(document)? {
        return Ok(Contents { cables, ..Contents::default() });
    }
    let (scripts, banners) = nxos::read(document);
    let is_declared = |(_, name): &(&str, Option<Text>)| {
        declared(name.map_or(FileName::new(document.file_name()).stem, Text::as_str)).is_some()
    };
    let unsupported = foreign::detect(document, &banners).filter(|found| !is_declared(found));
    let is_only_a_config =
        (unsupported.is_some() || scripts.iter().any(nxos::Script::is_complete)) && !may_hold_host_output(document);
    let captures = if is_only_a_config { Vec::new() } else { linux::read(document, &banners) };
    let switches = scripts.into_iter().filter(|_| unsupported.is_none()).map(Fragment::from);
    Ok(Contents {
        fragments: switches.chain(captures.into_iter().map(Fragment::from)).collect(),
        cables: Vec::new(),
        unsupported,
    })
}

/// Reads a file as commands typed into a device of this platform.
pub fn read_typed(document: &Document<'_>, platform: Platform) -> Vec<Fragment> {
    match platform {
        Platform::Nxos => nxos::read_typed(document).into_iter().map(Fragment::from).collect(),
        Platform::Linux => linux::read(document, &[]).into_iter().map(Fragment::from).collect(),
    }
}

impl From<nxos::Script> for Fragment {
    fn from(script: nxos::Script) -> Self {
        let kind = match () {
            () if script.is_complete() => FragmentKind::CompleteConfig,
            () if script.has_config() => FragmentKind::Partial,
            () => FragmentKind::Status,
        };
        Self { name: script.name, platform: Platform::Nxos, at: script.at, kind, content: Content::Nxos(script) }
    }
}

impl From<linux::Capture> for Fragment {
    fn from(capture: linux::Capture) -> Self {
        let kind = if capture.first_line().is_some() { FragmentKind::Partial } else { FragmentKind::Jobs };
        let at = capture.first_line().or(capture.jobs.first().map(|job| job.at)).unwrap_or_default();
        Self { name: capture.name, platform: Platform::Linux, at, kind, content: Content::Linux(capture) }
    }
}

fn may_hold_host_output(document: &Document<'_>) -> bool {
    let has_shell =
        document.sections().any(|section| section.prompt.is_some_and(|(prompt, _)| prompt.shell == Shell::Posix));
    has_shell
        || ["mlnx_qos", "Priority trust", "mlx5_", "NCCL_"]
            .iter()
            .any(|mark| memchr::memmem::find(document.text.as_bytes(), mark.as_bytes()).is_some())
}

/// All that is known of one device.
pub struct Parts<'a> {
    pub name: Text,
    /// In the order of their paths, and all of one platform.
    pub fragments: Vec<Fragment>,
    /// Commands that are run on top of all that.
    pub typed: Vec<Fragment>,
    /// Job settings that cover every host of the site.
    pub site_jobs: &'a [Fragment],
    pub declared_complete: Option<bool>,
}

/// Fragments' contents, by platform.
#[derive(Default)]
struct Sorted {
    nxos: Vec<nxos::Script>,
    linux: Vec<linux::Capture>,
}

impl Sorted {
    fn new(fragments: Vec<Fragment>) -> Self {
        let mut sorted = Self::default();
        for fragment in fragments {
            match fragment.content {
                Content::Nxos(script) => sorted.nxos.push(script),
                Content::Linux(capture) => sorted.linux.push(capture),
            }
        }
        sorted
    }
}

/// `None` if there are no fragments.
pub fn build(parts: Parts<'_>) -> Result<Option<Device>> {
    let is_main = |fragment: &&Fragment| fragment.kind == FragmentKind::CompleteConfig;
    let is_config = |fragment: &&Fragment| fragment.kind == FragmentKind::Partial;
    let all = || parts.fragments.iter();
    let Some(main) = all().rfind(is_main).or(all().find(is_config)).or(all().next()) else { return Ok(None) };
    let mut device = Device::new(parts.name, main.platform, main.at);
    device.files = all().chain(&parts.typed).map(|fragment| fragment.at.path).collect();
    device.files.dedup();
    let [own, typed] = [parts.fragments, parts.typed].map(Sorted::new);
    match device.platform {
        Platform::Nxos => nxos::build(&mut device, &own.nxos, &typed.nxos, parts.declared_complete)?,
        Platform::Linux => {
            let site = Sorted::new(parts.site_jobs.to_vec());
            let jobs: Vec<linux::Job> = site.linux.into_iter().flat_map(|capture| capture.jobs).collect();
            linux::build(&mut device, &own.linux, &jobs, &typed.linux);
        }
    }
    device.ports.sort_by(|left, right| natural_order(&left.name, &right.name));
    Ok(Some(device))
}

/// Words a remedy in a device's own commands.
pub fn commands(device: &Device, port: Option<&Port>, remedy: &Remedy) -> Option<Vec<String>> {
    match (remedy, device.platform) {
        (Remedy::Commands(commands), _) => Some(commands.to_vec()),
        (_, Platform::Nxos) => nxos::commands(device, port, remedy),
        (_, Platform::Linux) => linux::commands(port?, remedy),
    }
}

/// Joins the fixes for several ports of one device into one list to paste.
pub fn join_commands<'a>(platform: Platform, fixes: impl Iterator<Item = &'a [String]>) -> Vec<String> {
    let mut seen = rustc_hash::FxHashSet::default();
    let distinct = fixes.filter(|fix| seen.insert(*fix));
    match platform {
        Platform::Nxos => nxos::join_commands(distinct),
        Platform::Linux => distinct.flatten().cloned().collect(),
    }
}

/// The command whose output would settle a topic.
pub fn collect_command(device: &Device, port: Option<&Port>, topic: Topic) -> String {
    match device.platform {
        Platform::Nxos => nxos::collect_command(topic).to_owned(),
        Platform::Linux => linux::collect_command(topic, port),
    }
}

/// The commands for one step of testing a path on the wire.
pub fn probe_commands(device: &Device, port: &Port, step: ProbeStep, probe: Probe) -> Vec<String> {
    match device.platform {
        Platform::Nxos => nxos::probe_commands(port, step),
        Platform::Linux => linux::probe_commands(port, step, probe),
    }
}
