//! Gives each job what it inherits: from the rest of its file, and then from `nccl.conf`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Application, Job, MOST_JOBS};
use crate::base::Order;
use crate::model::Text;

impl Job {
    /// Takes each setting that it does not mention.
    pub(super) fn fill_from(&mut self, other: &Self) {
        macro_rules! fill {
            ($($field:ident),*) => {$(self.$field = self.$field.or(other.$field);)*};
        }
        fill!(tos, rc_class, side_class, control_tos, service_level, gid_index, devices);
        fill!(uses_rdma_cm, uses_devx, picks_rdma, is_turned_off);
    }

    fn file(&self) -> (Application, Text) {
        (self.application, self.at.path)
    }
}

/// The jobs of one host. `typed` is what a change sets on top of its files.
pub fn resolve<'j>(own: impl Iterator<Item = &'j Job>, typed: impl Iterator<Item = &'j Job>) -> Vec<Job> {
    let typed = typed.map(|job| Job { is_substituted: job.is_fallback && !job.is_appended, ..*job });
    let (fallbacks, jobs): (Vec<Job>, Vec<Job>) = own.copied().chain(typed).partition(|job| job.is_fallback);
    let (connections, fallbacks): (Vec<Job>, Vec<Job>) =
        fallbacks.into_iter().partition(|job| job.application.is_in_kernel());
    let defaults = versions(fallbacks);

    let mut all = with_their_files(&jobs);
    // A file with only `NCCL_DEBUG` or the like adds to a job, and is not one itself.
    let is_set_up = |job: &&Job| job.sends() && job.has_rdma_setting();
    let set_up: FxHashSet<Application> = all.iter().filter(is_set_up).map(|job| job.application).collect();
    let is_job = |job: &Job| {
        job.has_rdma_setting() || job.application == Application::Perftest || !set_up.contains(&job.application)
    };
    all.retain(is_job);
    let mut resolved = Vec::new();
    for job in all {
        let first = resolved.len();
        for default in defaults.iter().filter(|default| default.application == job.application) {
            let mut filled = job;
            filled.fill_from(default);
            resolved.extend(Some(filled).filter(|filled| !resolved[first..].contains(filled)));
        }
        resolved.extend((resolved.len() == first).then_some(job));
    }
    resolved.extend(defaults.into_iter().filter(is_job).chain(connections));
    resolved
}

/// Each `nccl.conf` that may be in force. Nothing shows which is, unless a command has just set it.
fn versions(mut files: Vec<Job>) -> Vec<Job> {
    // What is put in last beats what the file held, and that beats what is added to its end.
    files.order_by_key(|job| (job.is_appended, !job.is_substituted));
    let substituted = files.iter().take_while(|job| job.is_substituted).count();
    files[..substituted].reverse();
    files.truncate(MOST_JOBS);
    let mut versions: Vec<Job> = Vec::new();
    for file in &files {
        let is_kin = |other: &&Job| other.application == file.application;
        let first = versions.iter().find(is_kin);
        if first.is_none_or(|first| !first.is_substituted && !file.is_appended && file.tos.is_some()) {
            let mut version = *file;
            for other in files.iter().filter(is_kin) {
                version.fill_from(other);
            }
            versions.push(version);
        }
    }
    versions
}

/// What a file sets for all its launch lines or sections is no job of its own, unless it marks something else too.
fn with_their_files(jobs: &[Job]) -> Vec<Job> {
    let mut all: Vec<Job> = jobs.to_vec();
    if all.iter().all(|job| job.part.is_none()) {
        return all;
    }
    let shared: FxHashMap<_, &Job> = jobs.iter().map(|job| ((job.file(), job.part), job)).collect();
    let mut last_parts = FxHashMap::default();
    for job in all.iter_mut().filter(|job| job.part.is_some()) {
        let file = job.file();
        for outer in [job.parent, None].into_iter().filter_map(|part| shared.get(&(file, part))) {
            job.fill_from(outer);
        }
        last_parts.extend(job.sends().then_some((job.file(), job.at.line)));
    }
    all.retain(|job| {
        let marked_at = job.tos.and_then(|class| class.tos.origin());
        let marks_more = |last: &u32| {
            marked_at.is_some_and(|at| at.line > *last || job.application == Application::Ceph && job.sends())
        };
        job.part.is_some() || last_parts.get(&job.file()).is_none_or(marks_more)
    });
    all
}
