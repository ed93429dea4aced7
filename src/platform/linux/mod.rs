//! Linux hosts. Lines become observations, observations settle into the state of each netdev,
//! and that resolves into the model.

mod commands;
mod firmware;
mod fix;
mod host;
mod identity;
mod jobs;
mod json;
mod marking;
mod mlnx_qos;
mod mlxconfig;
mod nic;
mod observation;
mod probe;
mod row;
mod shell;
mod state;
mod sysfs;
mod tools;
mod transcript;

pub use transcript::read;

use self::observation::Capture;
use super::fragment::records;
use super::{Dialect, Fragment, FragmentKind, Parts};
use crate::error::Result;
use crate::input::Document;
use crate::model::{Device, Platform, Port, Probe, ProbeStep, Remedy, Topic, safe};

pub struct Linux;

impl Dialect for Linux {
    fn read_typed(&self, document: &Document<'_>) -> Result<Vec<Fragment>> {
        Ok(read(document, &[]).into_iter().map(Fragment::from).collect())
    }

    fn build(&self, device: &mut Device, parts: &Parts<'_>) -> Result<()> {
        host::build(device, &records(&parts.fragments), &records(parts.site_jobs), &records(&parts.typed));
        Ok(())
    }

    fn commands(&self, _: &Device, port: Option<&Port>, remedy: &Remedy) -> Option<Vec<String>> {
        fix::commands(port?, remedy)
    }

    fn fix_context(&self) -> &'static str {
        "as root"
    }

    fn collect_command(&self, port: Option<&Port>, topic: Topic) -> String {
        let netdev = port.and_then(fix::netdev).map_or("IFACE", |name| name.as_str());
        let rdma = port.and_then(|port| safe(port.nic.as_ref()?.rdma_device?)).map_or("*", |name| name.as_str());
        match topic {
            Topic::Classification | Topic::Pfc | Topic::Attachment => {
                format!("mlnx_qos -i {netdev}; ethtool -a {netdev}")
            }
            Topic::Marking => format!("ibdev2netdev; ip -d addr; cat /sys/class/infiniband/{rdma}/tc/1/traffic_class"),
            Topic::Mtu => "ibdev2netdev; ip -d addr; ibv_devinfo".to_owned(),
            Topic::Link | Topic::Platform => "ip -d addr; lldpcli show neighbors".to_owned(),
        }
    }

    fn probe_commands(&self, port: &Port, step: ProbeStep, probe: Probe) -> Vec<String> {
        probe::probe_commands(port, step, probe)
    }
}

impl From<Capture> for Fragment {
    fn from(capture: Capture) -> Self {
        let kind = if capture.first_line().is_some() { FragmentKind::Partial } else { FragmentKind::Jobs };
        let at = capture.first_line().or(capture.jobs.first().map(|job| job.at)).unwrap_or_default();
        let name = capture.name;
        Self::new(Platform::Linux, kind, at, capture).named(name)
    }
}
