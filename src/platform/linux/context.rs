//! What the current command and the lines since have said about the lines to come.

use super::listing::Listing;
use super::mlxconfig::{self, Column};
use super::observation::{Item, Recorder, Subject};
use super::row::{Part, Row, TOOL_COUNT, Tool};
use super::sysfs::Attribute;
use super::tlv::{Block, Field, Report};
use super::vendor::Vendor;
use crate::model::{Origin, Text, text};

/// A `dcb app show` that has listed no DSCP so far.
#[derive(Clone, Copy)]
pub struct EmptyAppTable {
    pub subject: Subject,
    pub at: Origin,
    /// More of the session follows, so the table was not merely cut off.
    pub is_whole: bool,
}

#[derive(Default)]
pub struct Context {
    pub subject: Option<Subject>,
    pub selected: [Option<Subject>; TOOL_COUNT],
    pub prints: Vec<(Subject, Attribute)>,
    pub values: Vec<(Item, Origin)>,
    pub filtered: bool,
    /// Each with its last row.
    pub gid_devices: Vec<(Subject, Origin)>,
    /// The NICs of the QoS reports still to come, last first.
    pub reports: Vec<Subject>,
    pub shows_nccl_conf: bool,
    /// A `grep` of every traffic class, which leaves out the NICs that have none.
    pub lists_every_class: Option<Origin>,
    /// Other output came before the values, so a bare number is none of them.
    pub interrupted: bool,
    pub app_table: Option<EmptyAppTable>,
    pub report: Report,
    pub listing: Listing,
    traffic_class: Option<u8>,
    columns: Vec<Column>,
    devlink_name: Option<Text>,
    follows_driver: bool,
}

impl Context {
    /// `named_port` is the NIC that the file's name mentions.
    pub fn row(&mut self, row: &Row, named_port: Option<Subject>, mut recorder: Recorder<'_>) {
        let at = recorder.at;
        self.app_table.take_if(|_| row.tool != Tool::Dcb || row.parts.contains(&Part::Item(Item::NewDscpTable)));
        let follows_driver = std::mem::take(&mut self.follows_driver);
        for part in &row.parts {
            if let (Tool::MlnxQos, Part::Item(Item::FirmwareDcbx(_)))
            | (_, Part::Tlv(Field::Title { block: Block::Ets, .. })) = (row.tool, part)
            {
                self.subject = self.reports.pop().or(self.subject);
            }
            let selected = &mut self.selected[row.tool as usize];
            let subject = selected.or(self.subject).or(named_port).unwrap_or(Subject::Unnamed);
            match part {
                Part::Select(subject) => *selected = Some(*subject),
                // Compose files and the like have `driver:` and `version:` keys too.
                Part::Item(Item::Driver(name)) if subject == Subject::Unnamed && Vendor::of_driver(name).is_none() => {}
                Part::Item(Item::KernelDriver(_)) if !follows_driver => {}
                Part::Item(item) => {
                    self.follows_driver = matches!(item, Item::Driver(_));
                    recorder.record(subject, *item);
                }
                Part::Detail(item) if selected.is_some() => {
                    recorder.record(subject, *item);
                    if matches!(item, Item::Gid(..)) {
                        self.gid_devices.pop_if(|(device, _)| *device == subject);
                        self.gid_devices.push((subject, at));
                    }
                }
                Part::Detail(_) => {}
                Part::Tlv(field) => self.report.read(*field, |item| recorder.record(subject, item)),
                Part::RdmaPort(port) => {
                    if let Some(Subject::Rdma(name)) = *selected {
                        *selected = Some(Subject::rdma(name.split('/').next().unwrap_or_default(), *port));
                    }
                }
                Part::EndOfGids => self
                    .gid_devices
                    .drain(..)
                    .filter(|_| !self.filtered)
                    .for_each(|(device, _)| recorder.record(device, Item::GidTableEnd)),
                Part::TrafficClass(class, scheduler) => {
                    self.traffic_class = Some(*class);
                    recorder.record(
                        subject,
                        scheduler.map_or(Item::Exists, |scheduler| Item::Scheduler(*class, scheduler)),
                    );
                }
                Part::TrafficClassMember(priority) => self
                    .traffic_class
                    .into_iter()
                    .for_each(|class| recorder.record(subject, Item::ClassOf(*priority, class))),
                Part::NextDump => (*selected, self.columns) = (None, Vec::new()),
                Part::Columns(columns) => {
                    self.columns.clone_from(columns);
                    if !columns.is_empty() || subject != Subject::Unnamed {
                        recorder.record(subject, Item::Exists);
                    }
                }
                Part::Parameter(name, values) if mlxconfig::is_relevant(name) => {
                    recorder.record(subject, Item::Firmware(mlxconfig::firmware_row(*name, values, &self.columns)));
                }
                Part::Parameter(..) => {}
                Part::DevlinkName(name) => self.devlink_name = Some(*name),
                Part::DevlinkValue(on) => {
                    let name = self.devlink_name.unwrap_or_default();
                    if let Some(item) = Item::of_devlink(&name, *on) {
                        recorder.at.text = text!("{name} {}", at.text);
                        recorder.record(subject, item);
                    }
                }
            }
        }
    }
}
