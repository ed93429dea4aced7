//! Works out each sender's marking. The sysfs class beats the application's value, which beats `cma_roce_tos`, which
//! counts for rdma_cm connections only. A sender that makes its queue pairs through DEVX goes by its own value alone.

use super::jobs::{self, Application, Job, NamedClass, UCX_AUTO_CLASS};
use super::nic::assume;
use super::observation::Trust;
use super::state::State;
use super::vendor::Vendor;
use super::{lints, record};
use crate::model::*;
use crate::platform::Fragment;
use crate::platform::fragment::without_spare_room;

pub const SYSFS_SETTING: &str = "traffic_class";
pub const CMA_SETTING: &str = "cma_roce_tos";
/// Broadcom's configfs file.
pub const DRIVER_SETTING: &str = "roce_dscp";
pub const CONTROL_SETTING: &str = "NCCL_IB_FIFO_TC";
/// Ceph's own class and service level, where its config gives none.
const CEPH_CLASS: u64 = 96;
const CEPH_LEVEL: u64 = 3;
const CLASS_FILES: &str = "grep . /sys/class/infiniband/*/tc/1/traffic_class";
const CMA_FILES: &str = "run the script that `rocelint collect linux` prints";

pub struct Senders<'a> {
    pub port: Text,
    pub state: &'a State,
    /// That of the VLAN interface in use. Unknown on an untagged one.
    pub egress_map: Fact<[u8; 8]>,
    pub jobs: Vec<&'a Job>,
}

/// One kind of traffic that a job sends.
#[derive(Clone, Copy)]
struct Stream<'a> {
    job: &'a Job,
    class: Option<NamedClass>,
    /// The sysfs class and the per-flow rules do not reach it.
    is_direct: bool,
}

fn streams(job: &Job) -> impl Iterator<Item = Stream<'_>> {
    let (is_direct, side_is_direct) = match job.application {
        Application::Ucx => (job.uses_devx != Some(false), job.uses_devx != Some(false)),
        Application::Nvshmem => (job.uses_devx == Some(true), false),
        Application::Nccl => (false, job.uses_devx != Some(false)),
        _ => (false, false),
    };
    let class = job.class().filter(|_| job.application != Application::Ceph || !job.uses_rdma_cm());
    let has_side = job.side_class.is_some() || job.application == Application::Nccl && job.uses_devx == Some(true);
    let side = has_side.then_some(Stream { job, class: job.side_class.or(class), is_direct: side_is_direct });
    [Stream { job, class, is_direct }].into_iter().chain(side)
}

/// The classes that a site's job files choose, to check where no host is known.
pub fn job_markings(site_jobs: &[Fragment]) -> Vec<Marking> {
    let all = jobs::resolve(record::jobs(site_jobs).into_iter(), std::iter::empty());
    let is_overridden = |job: &Job| job.is_fallback && all.iter().any(|other| overrides(other, job));
    let chosen = |Stream { job, class, .. }: Stream<'_>| {
        let (setting, (tos, at)) = (class?.setting, class?.tos.known().filter(|(_, at)| at.is_written())?);
        Some(Marking { kept: kept(job, class), ..marking(job.application.name(), &setting, tos, at, Fact::Unknown) })
    };
    all.iter().filter(|job| job.covers(None) && !is_overridden(job)).flat_map(streams).filter_map(chosen).collect()
}

/// A line of a job's own file is edited. One in a saved session only shows what the host has.
fn kept(job: &Job, class: Option<NamedClass>) -> Kept {
    let is_in_own_file = |at: Origin| {
        let name = crate::syntax::shell::basename(&at.path);
        let is_session = match name.rsplit_once('.') {
            Some((_, ending)) => ["txt", "log", "out", "json"].contains(&ending),
            None => name.ends_with(|last: char| last.is_ascii_digit()),
        };
        !is_session && at.used_at().is_none()
    };
    if let Some(listed) = class.and_then(|class| class.listed) {
        return Kept::InHostFile(listed.name());
    }
    match class.filter(|class| !class.spelt.is_empty() && class.tos.origin().is_some_and(is_in_own_file)) {
        Some(class) => Kept::OnLine(class.spelt),
        None if job.is_fallback && job.application == Application::Nccl => {
            Kept::InHostFile(job.in_nccl_conf(class).name())
        }
        None => Kept::InSetting,
    }
}

/// `nccl.conf` and a list of connections stand for a job only where no other is shown.
fn overrides(job: &Job, fallback: &Job) -> bool {
    !job.is_fallback && job.application == fallback.application && job.covers(None)
}

impl Senders<'_> {
    /// Gives a NIC all that its senders decide.
    pub fn mark(&self, nic: &mut Nic, device: &mut Device) {
        let (markings, unmatched) = self.by_flow(device);
        (nic.markings, nic.unmatched_markings) = (without_spare_room(markings), unmatched);
        nic.flow_scopes = self.state.flow_classes.iter().map(|(_, scope, _)| *scope).collect();
        nic.marked_on_host = self.cm_tos().is_some() || self.forced().is_some();
        nic.has_stray_marking = self.jobs.iter().any(|job| job.service_level.is_some());
        nic.pinned_gids = self.pinned_gids();
        nic.extras.extend(self.extras());
    }

    fn forced(&self) -> Option<(Tos, Origin)> {
        self.state.global_class.known().and_then(|(tos, at)| Some((tos?, at)))
    }

    fn cm_tos(&self) -> Option<(Tos, Origin)> {
        self.state.cma_tos.known().filter(|(tos, _)| *tos != Tos::ZERO)
    }

    /// The line that shows the sysfs class to be unset.
    fn unset_class(&self) -> Option<Origin> {
        let only_flows = self.state.flow_classes.first().filter(|_| self.state.global_class.is_unknown());
        self.state.global_class.origin_if(None).or(only_flows.map(|(.., at)| *at))
    }

    /// Whether nothing but an application could mark verbs traffic. Only OFED's mlx5 has a sysfs class.
    fn leaves_verbs_alone(&self) -> bool {
        let is_inbox = self.state.vendor == Some(Vendor::Nvidia) && !self.state.kernel_driver.is_unknown();
        self.unset_class().is_some()
            || matches!(self.state.vendor, Some(Vendor::Intel | Vendor::Amd)) && self.forced().is_none()
            || is_inbox && self.state.global_class.is_unknown() && self.state.unknown_marking.is_none()
    }

    /// The NIC's markings, and the further ones of traffic that no per-flow rule matches.
    fn by_flow(&self, device: &mut Device) -> (Vec<Marking>, Vec<Marking>) {
        let is_overridden = |job: &Job| job.is_fallback && self.jobs.iter().any(|other| overrides(other, job));
        let all = self.jobs.iter().filter(|job| !is_overridden(job)).flat_map(|job| streams(job));
        let has_devx = self.state.vendor.is_none_or(|vendor| vendor == Vendor::Nvidia);
        let all = all.map(|stream| Stream { is_direct: stream.is_direct && has_devx, ..stream });
        let sent: Vec<(Stream<'_>, Option<Marking>)> = all.map(|stream| (stream, self.of_stream(stream))).collect();
        self.add_assumptions(&sent, device);
        let of_kind = |is_direct: bool| -> Vec<Marking> {
            sent.iter().filter(|(stream, _)| stream.is_direct == is_direct).filter_map(|(_, own)| *own).collect()
        };
        let flows =
            self.state.flow_classes.iter().map(|(tos, _, at)| marking("per-flow", "flow", *tos, *at, Fact::Unknown));
        let mut asked: Vec<Marking> = of_kind(false).into_iter().chain(flows).chain(self.of_host(&sent)).collect();
        let unmatched = match self.forced() {
            Some((forced, at)) => {
                device.diagnostics.extend(lints::overridden(self.port, &asked, forced, at));
                asked = self.under_sysfs(&asked, marking("all RoCE", SYSFS_SETTING, forced, at, Fact::Unknown));
                Vec::new()
            }
            None => asked.extract_if(.., |own| own.is_default && !self.state.flow_classes.is_empty()).collect(),
        };
        let place = if self.forced().is_some() { asked.len() } else { 0 };
        asked.splice(place..place, of_kind(true));
        (asked, unmatched)
    }

    /// Under PCP trust each sender still picks its own priority.
    fn under_sysfs(&self, asked: &[Marking], all: Marking) -> Vec<Marking> {
        let picking = asked.iter().filter(|own| own.priority.get().is_some() && self.state.trust.is(Trust::Pcp));
        let each: Vec<Marking> =
            picking.map(|own| Marking { sender: own.sender, priority: own.priority, ..all }).collect();
        if each.is_empty() { vec![all] } else { each }
    }

    /// Plain rdma_cm and plain verbs, which stand for the software that is not shown.
    fn of_host(&self, sent: &[(Stream<'_>, Option<Marking>)]) -> impl Iterator<Item = Marking> + use<> {
        // A mount, or a job that only inherits `cma_roce_tos`, says nothing of what else runs on the host.
        let shows_application = |(stream, own): &(Stream<'_>, Option<Marking>)| {
            let is_own = own.is_some_and(|own| Some(own.at) != self.state.cma_tos.origin());
            !stream.job.application.is_in_kernel()
                && (is_own || stream.class.is_some_and(|class| class.tos.is_unknown()))
        };
        let is_shown = sent.iter().any(shows_application) || self.state.unknown_marking.is_some();
        let rdma_cm = self.state.cma_tos.known().filter(|(tos, _)| *tos != Tos::ZERO || !is_shown).map(|(tos, at)| {
            Marking { is_default: tos == Tos::ZERO, ..marking("rdma_cm", CMA_SETTING, tos, at, self.cm_priority(tos)) }
        });
        let verbs =
            self.unset_class().filter(|_| !is_shown).map(|at| unmarked("verbs", SYSFS_SETTING, at, Fact::Unknown));
        rdma_cm.into_iter().chain(verbs)
    }

    /// Says why the marking of a sender is not known.
    fn add_assumptions(&self, sent: &[(Stream<'_>, Option<Marking>)], device: &mut Device) {
        let (state, forced) = (self.state, self.forced());
        let open = || sent.iter().filter(|(_, own)| own.is_none()).map(|(stream, _)| stream);
        let is_variable = |stream: &&Stream<'_>| {
            stream.class.is_some_and(|class| class.tos.is_unknown()) && (stream.is_direct || forced.is_none())
        };
        let on_host = state.unknown_marking.filter(|_| forced.is_none());
        if let Some(at) = open().find(is_variable).map(|stream| stream.job.at).or(on_host) {
            let message = text!("{} sets a marking from a variable", at.path);
            assume(device, Topic::Marking, message, "env | grep -E '^(NCCL|UCX|NVSHMEM)_'");
        }
        let marks_others = sent.iter().any(|(_, own)| own.is_some()) || self.cm_tos().is_some();
        // One job of each application is enough to name.
        let mut named = Vec::new();
        for Stream { job, class, is_direct } in open() {
            let (path, setting) = (job.at.path, job.class_setting());
            let (message, collect) = match job.application {
                Application::Ucx => {
                    let differs =
                        forced.is_some_and(|(tos, _)| Tos::new(UCX_AUTO_CLASS).map(Tos::dscp) != Some(tos.dscp()));
                    let is_auto = class.map_or(self.is_only_ucx(job), |class| class.tos.get().is_some());
                    if !(differs && is_auto && *is_direct) {
                        continue;
                    }
                    let message = text!("{path} leaves UCX's class at auto, which ignores the sysfs class before 2026");
                    (message, "set UCX_IB_TRAFFIC_CLASS in the job")
                }
                _ if class.is_some() || forced.is_some() => continue,
                _ if job.uses_rdma_cm() => {
                    (text!("{path} connects through rdma_cm, whose default ToS is not shown"), CMA_FILES)
                }
                Application::Ceph => (text!("{path} runs Ceph over RDMA and sets no {setting}"), "set it in ceph.conf"),
                _ if !state.global_class.is_unknown() => continue,
                _ if state.vendor == Some(Vendor::Broadcom) => {
                    let message = text!("{path} sets no {setting}, and the DSCP that the NIC gives it is not shown");
                    (message, text!("set {setting} in the job").as_str())
                }
                _ => (text!("{path} sets no {setting}, and the sysfs traffic class is not shown"), CLASS_FILES),
            };
            if (marks_others || forced.is_some()) && !named.contains(&job.application) {
                named.push(job.application);
                assume(device, Topic::Marking, message, collect);
            }
        }
    }

    /// Beside another application, UCX may only be starting the job.
    fn is_only_ucx(&self, job: &Job) -> bool {
        let is_idle = |other: &&Job| other.application == Application::Ucx && other.class().is_none();
        job.devices.is_some() && self.jobs.iter().all(|other| is_idle(other) || other.application.is_in_kernel())
    }

    /// `None` where it is not known, or where UCX may copy the sysfs class.
    fn of_stream(&self, Stream { job, class, is_direct }: Stream<'_>) -> Option<Marking> {
        let (state, sender, setting) = (self.state, job.application.name(), job.class_setting());
        let usual_level = if job.application == Application::Ceph { CEPH_LEVEL } else { 0 };
        let level = |at: Origin| job.service_level.unwrap_or(Priority::new(usual_level).map(|own| (own, at)).into());
        let marked = |setting: &str, tos: Tos, at: Origin| {
            marking(sender, setting, tos, at, if job.uses_rdma_cm() { self.cm_priority(tos) } else { level(at) })
        };
        if let Some(NamedClass { setting, tos, .. }) = class {
            let (tos, at) = tos.known().filter(|(_, at)| at.is_written() || self.forced().is_none())?;
            return Some(Marking { kept: kept(job, class), ..marked(&setting, tos, at) });
        }
        let by_default = job.at.by_default();
        if job.uses_rdma_cm() {
            let setting = if job.application == Application::Perftest { setting } else { CMA_SETTING };
            let is_unmarked = state.cma_tos.is(Tos::ZERO) || job.service_level.is_some() && self.forced().is_none();
            return match self.cm_tos() {
                Some((tos, at)) => Some(marked(setting, tos, at)),
                None => is_unmarked.then(|| unmarked(sender, setting, job.at, Fact::Unknown)),
            };
        }
        // These two mark their traffic unasked.
        if job.application == Application::Ceph {
            let is_sure = job.devices.is_some() && self.leaves_verbs_alone();
            return Tos::new(CEPH_CLASS).filter(|_| is_sure).map(|tos| marked(setting, tos, by_default));
        }
        let is_ucx = job.application == Application::Ucx;
        if is_ucx && self.is_only_ucx(job) && state.global_class.is(None) && state.trust.is(Trust::Dscp) {
            return Some(marked(setting, Tos::new(UCX_AUTO_CLASS)?, by_default));
        }
        // An E810 ignores the service level.
        let sets_level = job.service_level.is_some();
        if sets_level && state.trust.is(Trust::Pcp) && state.vendor != Some(Vendor::Intel) {
            return Some(marked("level", Tos::ZERO, level(by_default).origin()?));
        }
        // The job leaves its class unset. That is known to matter only where nothing else could set it.
        let marks_only_ucx = job.application == Application::Nccl
            && self.jobs.iter().any(|other| other.application == Application::Ucx && other.class().is_some());
        let is_unmarked = !is_ucx && (is_direct || sets_level || marks_only_ucx || self.leaves_verbs_alone());
        is_unmarked.then(|| Marking { kept: kept(job, None), ..unmarked(sender, setting, job.at, level(by_default)) })
    }

    /// rdma_cm turns a ToS into a socket priority, which the VLAN's egress map turns into a PCP.
    fn cm_priority(&self, tos: Tos) -> Fact<Priority> {
        self.egress_map.and_then(|map, at| {
            Priority::new(map[socket_priority(tos).index()].into()).map(|priority| (priority, at)).into()
        })
    }

    fn extras(&self) -> impl Iterator<Item = (Text, u64, Origin)> {
        let control = self.control_class().map(|own| (own.setting, own.tos.get().into(), own.at));
        let size = self.benchmark_size().map(|(size, at)| ("perftest-mtu".into(), size.bytes().into(), at));
        control.into_iter().chain(size)
    }

    fn benchmark_size(&self) -> Option<(RdmaMtu, Origin)> {
        self.jobs.iter().filter_map(|job| job.mtu.known()).max_by_key(|(size, _)| *size)
    }

    /// perftest's `-m` caps only its own packets, so it counts only where the NIC's size is not shown.
    pub fn size_by_benchmark(&self, port: &mut Port, device: &mut Device) {
        let nic = port.nic.as_mut().filter(|nic| nic.rdma_mtu.is_unknown());
        let Some((nic, (size, at))) = nic.zip(self.benchmark_size()) else { return };
        nic.rdma_mtu = Fact::Known(size, at);
        let message = "the RDMA MTU is taken from a perftest line, and other applications may send larger packets";
        assume(device, Topic::Mtu, message, "ibv_devinfo");
    }

    /// The class of NCCL's control messages, where it differs from that of its data.
    pub fn control_class(&self) -> Option<Marking> {
        let is_apart = |job: &Job, tos: Tos| tos != Tos::ZERO || job.tos.is_some_and(|data| !data.tos.is(Tos::ZERO));
        self.jobs.iter().find_map(|job| {
            let (tos, at) = job.control_tos?.tos.known().filter(|(tos, _)| is_apart(job, *tos))?;
            Some(Marking {
                kept: kept(job, job.control_tos),
                ..marking("NCCL", CONTROL_SETTING, tos, at, Fact::Unknown)
            })
        })
    }

    fn pinned_gids(&self) -> Vec<PinnedGid> {
        let gids = &self.state.gids;
        let routable = gids.iter().rev().find(|(_, kind, _)| *kind == GidKind::Routable).map(|(index, ..)| *index);
        let pinned = |job: &&Job| {
            let (index, at) = job.gid_index?.known()?;
            let row = gids.iter().find(|(own, ..)| *own == index);
            let (_, _, shown) = row.or(gids.last().filter(|_| self.state.gids_complete))?;
            Some(PinnedGid { index, at, kind: row.map(|(_, kind, _)| *kind), row: *shown, routable })
        };
        self.jobs.iter().filter_map(pinned).collect()
    }
}

/// The kernel's fixed table, which looks at two bits of the ToS.
pub fn socket_priority(tos: Tos) -> Priority {
    Priority::new([0, 2, 6, 4][usize::from(tos.get() >> 3 & 3)]).unwrap_or(Priority::ZERO)
}

fn marking(sender: &str, setting: &str, tos: Tos, at: Origin, priority: Fact<Priority>) -> Marking {
    Marking {
        sender: sender.into(),
        setting: setting.into(),
        tos,
        at,
        is_default: false,
        priority,
        kept: Kept::InSetting,
    }
}

fn unmarked(sender: &str, setting: &str, at: Origin, priority: Fact<Priority>) -> Marking {
    Marking { is_default: true, ..marking(sender, setting, Tos::ZERO, at, priority) }
}
