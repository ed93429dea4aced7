//! Finds job settings in scripts, sessions and the files that a host has installed.

use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

use super::variables::{self, PREFIXES, application_of};
use super::{Application, Job, MOST_JOBS, ceph, entry, part_named, storage, without_mentions};
use crate::model::{Origin, Text, text};
use crate::syntax::shell::basename;
use crate::syntax::words::{RareWords, is_placeholder};

/// How far from the word `rdma` the rest of a mount's or an option's line is looked at, in bytes.
const NEARBY: usize = 300;

static VARIABLES: LazyLock<RareWords> = LazyLock::new(|| RareWords::new(&PREFIXES.map(|(prefix, _)| prefix)));
static RDMA: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("rdma"));

/// Whether text may hold a setting of any sender.
pub fn mentions_variable(text: &str) -> bool {
    let holds = |text: &[u8], sign: &str| memmem::find(text, sign.as_bytes()).is_some();
    let bytes = text.as_bytes();
    let is_setting = |start: usize| {
        let is_word_start = start > 0 && b" \t=,(+_-\"'".contains(&bytes[start - 1]);
        let line = || {
            let (before, after) = (&bytes[start.saturating_sub(NEARBY)..start], &bytes[start..]);
            let first = start - before.len() + memchr::memrchr(b'\n', before).map_or(0, |end| end + 1);
            let after = &after[..after.len().min(NEARBY)];
            &bytes[first..start + memchr::memchr(b'\n', after).unwrap_or(after.len())]
        };
        is_word_start && [":/", "traddr", "async", "-t rdma", "=rdma"].iter().any(|sign| holds(line(), sign))
    };
    VARIABLES.may_be_in(text) || RDMA.find_iter(bytes).any(is_setting)
}

/// Whether a line starts a job on other hosts than the one that it is typed on.
pub fn is_launch(line: &str) -> bool {
    const LAUNCHERS: [&str; 8] =
        ["mpirun", "mpiexec", "mpiexec.hydra", "orterun", "srun", "sbatch", "salloc", "horovodrun"];
    line.split_ascii_whitespace().any(|word| LAUNCHERS.contains(&basename(word)))
}

pub(super) fn is_nccl_conf(path: &str) -> bool {
    basename(path).trim_start_matches('.') == "nccl.conf"
}

/// The jobs in a file that is installed under this name. `at` places a line of it, counted from 1.
pub fn from_file(installed_as: &str, text: &str, at: impl Fn(u32, Text) -> Origin) -> Option<Vec<Job>> {
    let mut jobs = Vec::new();
    if is_nccl_conf(installed_as) {
        read_nccl_conf(text, &at, &mut jobs);
    } else if mentions_variable(text) {
        read_text(text, false, &at, &mut jobs);
    }
    (!jobs.is_empty()).then_some(jobs)
}

/// Reads one or more lines of a file, of which `first` is the number. `in_nccl_conf` says that they are that file's.
pub fn read_variables(text: &str, path: Text, first: u32, in_nccl_conf: bool, jobs: &mut Vec<Job>) {
    let at = |line: u32, quote| Origin::new(path, first.saturating_add(line - 1), quote);
    let written = ["echo -e ", "echo ", "printf "].iter().find_map(|command| text.strip_prefix(command));
    if is_nccl_conf(&path) && !text.starts_with("Environment") {
        read_nccl_conf(text, &at, jobs);
    } else if in_nccl_conf {
        // A later listing of the file outdates an earlier one.
        let mut listed = Vec::new();
        read_nccl_conf(written.unwrap_or(text), &at, &mut listed);
        for mut newer in listed {
            let job = entry(jobs, newer);
            newer.fill_from(job);
            *job = newer;
        }
    } else {
        read_text(text, path.ends_with("nccl.conf"), &at, jobs);
    }
}

/// NCCL splits a line at its first `=`, strips nothing, and keeps the first value that it finds for a name.
fn read_nccl_conf(text: &str, at: &dyn Fn(u32, Text) -> Origin, jobs: &mut Vec<Job>) {
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim_start().starts_with('#')) {
        // `grep` puts the file's name and the line's number first.
        let line = line.rsplit_once("nccl.conf:").map_or(line, |(_, rest)| rest);
        let line =
            line.split_once(':').filter(|(start, _)| start.parse::<u32>().is_ok()).map_or(line, |(_, rest)| rest);
        let Some((key, raw)) = line.split_once('=') else { continue };
        let name = key.trim().trim_start_matches("export ").trim_start();
        let Some((application, _)) = application_of(name) else { continue };
        let raw = raw.split_ascii_whitespace().next().unwrap_or_default();
        let bare = raw.trim_matches(['"', '\'']);
        let shown = if bare.bytes().all(|byte| byte.is_ascii_digit()) { raw } else { "…" };
        let mut own = Job { is_fallback: true, ..Job::new(application, at(number, text!("{key}={shown}"))) };
        if key == name {
            // `strtoll` finds no digits after a quote.
            let is_quoted_number = bare != raw && shown == raw && !is_placeholder(raw);
            let value = if is_quoted_number { "0" } else { raw };
            own.set_variable(name, value, |_| at(number, text!("{name}={raw}")));
            for class in
                own.tos.iter_mut().chain(&mut own.side_class).chain(&mut own.control_tos).filter(|_| is_quoted_number)
            {
                class.spelt = raw.into();
            }
        }
        let job = entry(jobs, own);
        job.fill_from(&own);
        // The line that was meant to mark it is the one to show.
        if name == "NCCL_IB_TC" && key != name {
            job.at = own.at;
        }
    }
}

/// A `sed -i` that puts a line first in `nccl.conf`, or in place of a variable's whole line.
pub fn substitution(words: &[&str], at: impl Fn(Text) -> Origin) -> Option<Job> {
    let (file, arguments) = words.split_last()?;
    let new_line = |script: &&str| {
        if let Some(line) = script.strip_prefix("1i ") {
            return Some(line.to_owned());
        }
        let ["s", old, new, ""] = script.split('/').collect::<Vec<_>>()[..] else { return None };
        (old.trim_start_matches('^').trim_end_matches('$') == format!("{}=.*", new.split_once('=')?.0))
            .then(|| new.to_owned())
    };
    let line = arguments.iter().find_map(new_line).filter(|_| is_nccl_conf(file) && arguments.contains(&"-i"))?;
    // Any other script must only delete that variable's earlier lines.
    let deletion = format!("/{} *=/d", line.split_once('=')?.0);
    if arguments[1..].iter().filter(|word| !word.starts_with('-') && **word != deletion).count() > 1 {
        return None;
    }
    let mut jobs = Vec::new();
    read_nccl_conf(&line, &|_, quote| at(quote), &mut jobs);
    let mut job = jobs.pop()?;
    job.note_listing((*file).into(), &line, job.at.line);
    Some(Job { is_substituted: true, ..job })
}

fn read_text(text: &str, is_fallback: bool, at: &dyn Fn(u32, Text) -> Origin, jobs: &mut Vec<Job>) {
    if ceph::mentions_option(text) {
        ceph::read(text, at, jobs);
    }
    let code: Vec<_> = text.lines().map(without_mentions).collect();
    let lines: Vec<(u32, &str)> =
        (1..).zip(code.iter().map(|line| line.trim())).filter(|(_, line)| !line.starts_with('#')).collect();
    for command in lines.split_inclusive(|(_, line)| !line.ends_with('\\')) {
        let words: Vec<&str> = command.iter().flat_map(|(_, line)| bare_words(line)).collect();
        let first = command.first().map_or(1, |(number, _)| *number);
        let mount = storage::read(&words, |quote| at(first, quote)).filter(|_| jobs.len() < MOST_JOBS);
        jobs.extend(mount.filter(|mount| !jobs.contains(mount)));

        let part = own_run(&words);
        for &(number, line) in command {
            let is_written = line.contains('>') && line.ends_with("nccl.conf");
            let is_appended = is_written && line.contains(">>");
            let place = |job| Job { part, is_fallback: is_fallback || is_written, is_appended, ..job };
            for (name, value) in variables::on_line(line) {
                let is_class = |job: &Job| job.is_appended && job.application == Application::Nccl && job.tos.is_some();
                if !(is_appended && name == "NCCL_IB_TC" && jobs.iter().any(is_class)) {
                    variables::set_in(place, name, value, |quote| at(number, quote), jobs);
                }
                if line.contains(variables::REPORTED_AS) {
                    let classes = jobs.iter_mut().flat_map(|job| job.class_slots());
                    for class in classes.flatten().filter(|class| class.setting.as_str() == name) {
                        class.spelt = Text::default();
                    }
                }
            }
        }
    }
}

fn bare_words(line: &str) -> impl Iterator<Item = &str> {
    line.split_ascii_whitespace().map(|word| word.trim_matches(['"', '\'', '\\', ';'])).filter(|word| !word.is_empty())
}

/// The words of a command that starts a program, without its senders' variables.
fn run_words<'w>(words: &[&'w str]) -> Option<Vec<&'w str>> {
    let program = words.iter().find(|word| !word.contains('=') && **word != "env")?;
    let is_program =
        program.starts_with("./") || basename(program).starts_with("python") || basename(program) == "torchrun";
    let is_setting = |word: &&str| *word == "-x" || PREFIXES.iter().any(|(prefix, _)| word.contains(prefix));
    let is_run = is_program || words.iter().any(|word| is_launch(word));
    is_run.then(|| words.iter().copied().filter(|word| !is_setting(word)).collect())
}

/// What stands for a launch line's run, whatever variables are put before it.
pub fn run_of(line: &str) -> Option<String> {
    Some(run_words(&bare_words(line).collect::<Vec<_>>())?.join(" "))
}

/// The variables on a line that starts a program are that run's alone. A later run of the same command replaces it.
fn own_run(words: &[&str]) -> Option<u64> {
    part_named(run_words(words)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Fact;

    fn read(line: &str) -> Job {
        let mut jobs = Vec::new();
        read_variables(line, "job.sh".into(), 1, false, &mut jobs);
        jobs.remove(0)
    }

    #[test]
    fn only_the_variable_is_kept_of_a_launch_line() {
        for line in [
            "mpirun -x TOKEN=hunter2 -x NCCL_IB_TC=106 ./a",
            "export NCCL_IB_TC=\"106\" # NCCL_IB_TC=26",
            "  NCCL_IB_TC: '106'",
            "srun --export=ALL,NCCL_IB_TC=106,TOKEN=hunter2 ./a",
            "mpiexec -genv NCCL_IB_TC 106 ./a",
            "-x NCCL_IB_TC=106\\",
            "NCCL_IB_TC=${NCCL_IB_TC:-106}",
            "NCCL_IB_TC=${NCCL_IB_TC-106}",
            ": \"${NCCL_IB_TC:=106}\"",
            "export NCCL_IB_TC=106\t# NCCL_IB_TC=26",
            "export APPTAINERENV_NCCL_IB_TC=106",
        ] {
            let (tos, at) = read(line).tos.unwrap().tos.known().unwrap();
            assert_eq!((tos.get(), at), (106, Origin::new("job.sh".into(), 1, "NCCL_IB_TC=106".into())), "{line}");
        }
        assert_eq!(read("NCCL_IB_TC=$TC").tos.unwrap().tos, Fact::Unknown);
        assert_eq!(read("NCCL_IB_TC=...").tos.unwrap().tos, Fact::Unknown);
    }
}
