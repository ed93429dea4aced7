//! Linux hosts. Lines become observations, observations settle into the state of each netdev,
//! and that resolves into the model.

mod attribute;
mod bond;
mod branches;
mod cache;
mod disruption;
mod edits;
mod ets;
mod firmware;
mod fix;
mod host;
mod identity;
mod intel;
pub mod intent;
mod jobs;
mod json;
mod lints;
mod machine;
mod marking;
mod nic;
mod observation;
mod probe;
mod profile;
mod record;
mod script;
mod segment;
mod setting;
mod settle;
mod signs;
mod stack;
mod state;
mod ticket;
mod tools;
mod transcript;
mod typed;
mod values;
mod vendor;

pub use self::marking::job_markings;
use self::observation::{Capture, Evidence, Item, Observation};
use self::record::Record;
use super::descriptor::{Collector, Descriptor, Reader};
use super::marker::Strength::Hint;
use super::marker::{Marker, Sign};
use super::{Dialect, FileName, Fragment, FragmentKind, Parts};
use crate::base::error::{Error, Result};
use crate::model::{Device, Edit, Lasting, MAX_PORTS, Merging, Platform, Port, Probe, ProbeStep, Remedy, Topic};
use crate::syntax::transcript::{Document, Shell};

const MARKERS: &[Marker] = &[
    Hint.sign(Sign::Prompt(Shell::Posix)),
    Hint.sign(Sign::Text("mlnx_qos")),
    Hint.sign(Sign::Text("Priority trust")),
    Hint.sign(Sign::Text("mlx5_")),
    Hint.sign(Sign::Text("NCCL_")),
];

pub static DESCRIPTOR: Descriptor = Descriptor {
    markers: MARKERS,
    reader: Reader::Rest(read),
    dialect: &Linux,
    collector: Collector { summary: "A POSIX shell script", text: include_str!("../../../collect/linux.sh") },
};

struct Linux;

fn read(document: &Document<'_>) -> Result<Vec<Fragment>> {
    if let Some(jobs) = intent::manifest_jobs(document) {
        return Ok(jobs.into_iter().map(Fragment::from).collect());
    }
    json::check_json(document)?;
    let captures = transcript::read(document);
    if let Some(at) =
        captures.iter().find_map(Capture::first_line).filter(|_| FileName::is_undo_script(document.file_name()))
    {
        // It has been read, and sets nothing up.
        return Ok(vec![Fragment::new(Platform::Linux, FragmentKind::Jobs, at, Record::new(Capture::default()))]);
    }
    Ok(captures.into_iter().map(Fragment::from).collect())
}

impl Dialect for Linux {
    fn read_typed(&self, document: &Document<'_>, device: &Device) -> Result<super::Ticket> {
        Ok(ticket::read(document, device))
    }

    fn build(&self, device: &mut Device, parts: &Parts<'_>) -> Result<()> {
        let captures = record::captures(&parts.fragments);
        let captures: Vec<&Capture> = captures.iter().map(AsRef::as_ref).collect();
        let observations = || captures.iter().flat_map(|capture| &capture.observations);
        let mut subjects = rustc_hash::FxHashSet::default();
        if captures.iter().map(|capture| capture.observations.len()).sum::<usize>() > MAX_PORTS
            && let Some(excess) =
                observations().find(|found| subjects.insert(found.subject) && subjects.len() > MAX_PORTS)
        {
            return Err(Error::on_line(
                excess.at.path,
                excess.at.line,
                "more than the limit of 65,536 ports on one device",
            ));
        }
        script::build(device, parts, &captures);
        Ok(())
    }

    fn edits(&self, _: &Device, port: Option<&Port>, remedy: &Remedy) -> Option<Vec<Edit>> {
        fix::edits(port?, remedy)
    }

    fn in_repository(&self, device: &Device, port: &Port, remedy: &Remedy) -> Option<Remedy> {
        let edits = script::line_edits(device, port, remedy)?;
        Some(Remedy::Several(edits.into_iter().map(Remedy::EditLine).collect()))
    }

    fn merging(&self) -> Merging {
        Merging::WholeFixes
    }

    fn lasting(&self) -> Lasting {
        Lasting::UntilReboot
    }

    fn fix_context(&self) -> &'static str {
        "as root"
    }

    fn disruptions(&self) -> &'static super::Disruptions {
        &disruption::DISRUPTIONS
    }

    fn has_output(&self, device: &Device, port: Option<&Port>, _: Topic, command: &str) -> bool {
        probe::has_output(device, port, command)
    }

    fn collect_command(&self, port: Option<&Port>, topic: Topic) -> String {
        probe::collect_command(port, topic)
    }

    fn probe_commands(&self, port: &Port, step: ProbeStep, probe: Probe) -> Vec<String> {
        probe::probe_commands(port, step, probe)
    }
}

impl From<Capture> for Fragment {
    fn from(capture: Capture) -> Self {
        let kind = if capture.first_line().is_some() { FragmentKind::Partial } else { FragmentKind::Jobs };
        let at = capture.first_line().or(capture.jobs.first().map(|job| job.at)).unwrap_or_default();
        let (name, launches) = (capture.name, capture.launches_elsewhere);
        let is_shared =
            |found: &Observation| found.evidence == Evidence::Intended && !matches!(found.item, Item::Address(_));
        let is_setup = kind == FragmentKind::Partial && name.is_none() && capture.observations.iter().all(is_shared);
        let mut fragment =
            Self::new(Platform::Linux, kind, at, Record::new(capture)).named(name).launching_elsewhere(launches);
        fragment.is_setup = is_setup;
        fragment
    }
}
