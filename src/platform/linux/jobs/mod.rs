//! The RoCE settings of the software that sends: applications, benchmarks and storage.

mod ceph;
mod devices;
mod files;
mod listing;
mod mentions;
mod perftest;
mod resolve;
mod storage;
mod variables;

use std::net::IpAddr;

pub use files::{from_file, is_launch, mentions_variable, read_variables, run_of};
pub use listing::{Listed, Replacement};
pub use mentions::{Aside, is_markdown, opens_message, without_mentions};
pub use resolve::resolve;
pub use variables::{REPORTED_AS, UCX_AUTO_CLASS, from_manifest, is_marking, is_variable, on_line, set};
pub(super) use {ceph::is_line as is_ceph_line, perftest::is_program as is_perftest};

use crate::model::{Fact, Origin, Priority, RdmaMtu, Text, Tos};
use crate::syntax::words::parse_number;

/// Past this many jobs in one file, its further settings join those that it has.
const MOST_JOBS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Application {
    Nccl,
    Ucx,
    Nvshmem,
    Mori,
    Perftest,
    Ceph,
    Nfs,
    Nvme,
}

impl Application {
    pub fn name(self) -> &'static str {
        match self {
            Self::Nccl => "NCCL",
            Self::Ucx => "UCX",
            Self::Nvshmem => "NVSHMEM",
            Self::Mori => "MORI",
            Self::Perftest => "perftest",
            Self::Ceph => "Ceph",
            Self::Nfs => "NFS",
            Self::Nvme => "NVMe-oF",
        }
    }

    pub fn is_in_kernel(self) -> bool {
        matches!(self, Self::Nfs | Self::Nvme)
    }
}

/// A traffic class, and the setting that gives it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NamedClass {
    pub setting: Text,
    pub tos: Fact<Tos>,
    /// The value as its line has it.
    pub spelt: Text,
    pub listed: Option<Listed>,
}

impl NamedClass {
    fn read(setting: &str, value: &str, at: impl Fn(&str) -> Origin) -> Option<Self> {
        let tos = number(value, Tos::new, at)?;
        Some(Self {
            setting: setting.into(),
            tos,
            spelt: tos.get().map(|_| value.into()).unwrap_or_default(),
            listed: None,
        })
    }
}

/// One application's settings in one file, or in one command of it. A setting is `None` where it is not mentioned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Job {
    pub application: Application,
    /// Its first setting.
    pub at: Origin,
    /// The file on the host that has that, where a session prints one.
    listed_in: Option<Text>,
    /// Tells a launch line or a Ceph section from the others of its file. `None` for what holds in the whole file.
    part: Option<u64>,
    /// The part that it inherits from before its file, as `[osd.3]` does from `[osd]`.
    parent: Option<u64>,
    pub tos: Option<NamedClass>,
    /// UCX's class for RC, which carries its data.
    rc_class: Option<NamedClass>,
    /// The class of a second stream: UCX's DC, NCCL's GIN or MORI-IO.
    pub side_class: Option<NamedClass>,
    /// Of NCCL's control messages.
    pub control_tos: Option<NamedClass>,
    pub mtu: Fact<RdmaMtu>,
    pub service_level: Option<Fact<Priority>>,
    pub gid_index: Option<Fact<u32>>,
    /// Which RDMA devices it uses, in its application's syntax.
    pub devices: Option<Text>,
    /// The storage server that it connects to, or its own address towards that.
    address: Option<IpAddr>,
    uses_rdma_cm: Option<bool>,
    /// It makes its queue pairs through DEVX, where the sysfs class does not reach.
    pub uses_devx: Option<bool>,
    /// Whether the transport that it picks is an RDMA one.
    picks_rdma: Option<bool>,
    is_turned_off: Option<bool>,
    /// From `nccl.conf`, which the environment overrides.
    pub is_fallback: bool,
    /// Added to the end of `nccl.conf`, where an earlier line beats it.
    pub is_appended: bool,
    /// Put into `nccl.conf` in place of what that held.
    is_substituted: bool,
}

impl Job {
    fn new(application: Application, at: Origin) -> Self {
        Self {
            application,
            at,
            listed_in: None,
            part: None,
            parent: None,
            tos: None,
            rc_class: None,
            side_class: None,
            control_tos: None,
            mtu: Fact::Unknown,
            service_level: None,
            gid_index: None,
            devices: None,
            address: None,
            uses_rdma_cm: None,
            uses_devx: None,
            picks_rdma: None,
            is_turned_off: None,
            is_fallback: false,
            is_appended: false,
            is_substituted: false,
        }
    }

    pub fn has_rdma_setting(&self) -> bool {
        self.classes().next().is_some()
            || self.service_level.is_some()
            || self.gid_index.is_some()
            || self.devices.is_some()
            || !self.mtu.is_unknown()
            || self.uses_devx == Some(true)
            || self.application.is_in_kernel()
            || self.application == Application::Ceph
            || !self.sends()
    }

    fn sends(&self) -> bool {
        self.is_turned_off != Some(true) && self.picks_rdma.unwrap_or(self.application != Application::Ceph)
    }

    pub fn uses_rdma_cm(&self) -> bool {
        self.uses_rdma_cm == Some(true)
    }

    /// The name of the setting that gives it a class.
    pub fn class_setting(&self) -> &'static str {
        match self.application {
            Application::Nccl => "NCCL_IB_TC",
            Application::Ucx => "UCX_IB_TRAFFIC_CLASS",
            Application::Nvshmem => "NVSHMEM_IB_TRAFFIC_CLASS",
            Application::Mori => "MORI_RDMA_TC",
            Application::Ceph => "ms_async_rdma_dscp",
            Application::Perftest if !self.uses_rdma_cm() => "--tclass",
            Application::Perftest | Application::Nvme | Application::Nfs => "--tos",
        }
    }

    /// The class of its data.
    pub fn class(&self) -> Option<NamedClass> {
        self.rc_class.or(self.tos)
    }

    pub fn classes(&self) -> impl Iterator<Item = NamedClass> + use<> {
        self.class().into_iter().chain(self.side_class)
    }
}

/// The job among `jobs` that `blank` would be the start of.
fn entry(jobs: &mut Vec<Job>, mut blank: Job) -> &mut Job {
    blank.part.take_if(|_| jobs.len() >= MOST_JOBS);
    let key = |job: &Job| (job.application, job.part, job.is_fallback, job.is_appended);
    let position = jobs.iter().position(|job| key(job) == key(&blank)).unwrap_or(jobs.len());
    if position == jobs.len() {
        jobs.push(blank);
    }
    &mut jobs[position]
}

fn part_named(name: impl std::hash::Hash) -> Option<u64> {
    Some(std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, name))
}

/// `None` for a value that leaves the choice to the application. Only a number is quoted.
fn number<T>(value: &str, make: impl Fn(u64) -> Option<T>, at: impl Fn(&str) -> Origin) -> Option<Fact<T>> {
    let is_automatic = value.is_empty() || value == "auto" || value.starts_with('-');
    (!is_automatic).then(|| parse_number(value).and_then(make).map(|found| (found, at(value))).into())
}

/// Only the low three bits of a service level reach the wire.
fn priority_of_level(level: u64) -> Option<Priority> {
    Priority::new(level & 7)
}

/// Whether [`from_command`] reads a program's commands.
pub fn is_program(program: &str) -> bool {
    matches!(program, "mount" | "nvme" | "sed") || is_perftest(program)
}

/// A perftest run, an NFS mount, an NVMe connection, or a `sed` that sets a line of `nccl.conf`.
pub fn from_command(words: &[String], at: impl Fn(Text) -> Origin) -> Option<Job> {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match *words.first()? {
        "mount" | "nvme" => storage::read(&words, at),
        "sed" => files::substitution(&words, at),
        _ => perftest::read(&words, at),
    }
}

pub fn perftest(words: &[String], path: Text, line: u32) -> Option<Job> {
    from_command(words, |quote| Origin::new(path, line, quote))
}
