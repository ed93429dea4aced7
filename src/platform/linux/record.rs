//! A capture as it is kept until its host is built. Every file's is held at once, so hosts share what they print alike.

use std::borrow::Cow;
use std::sync::Arc;

use super::jobs::Job;
use super::observation::{Capture, Evidence, Found, Observation};
use crate::model::{Origin, Text};
use crate::platform::Fragment;
use crate::platform::fragment::{records, without_spare_room};

/// The observations of a capture that one command's output gave.
#[derive(Clone, Debug)]
pub struct Printed {
    pub found: Arc<[Found]>,
    pub path: Text,
    /// How many observations come before them.
    pub start: u32,
    /// Added to each line, wrapping, since they are those of the file where the output was first seen.
    pub shift: u32,
}

/// Its `observations` lack those that are `printed`.
pub struct Record(Capture);

impl Record {
    pub fn new(mut capture: Capture) -> Self {
        let (all, mut next) = (std::mem::take(&mut capture.observations), 0);
        for Printed { found, start, .. } in &capture.printed {
            capture.observations.extend_from_slice(&all[next..*start as usize]);
            next = *start as usize + found.len();
        }
        capture.observations.extend_from_slice(&all[next..]);
        capture.printed = without_spare_room(&capture.printed);
        Self(capture)
    }

    fn capture(&self) -> Cow<'_, Capture> {
        if self.0.printed.is_empty() {
            return Cow::Borrowed(&self.0);
        }
        let mut others = self.0.observations.iter();
        let count = others.len() + self.0.printed.iter().map(|printed| printed.found.len()).sum::<usize>();
        let mut observations = Vec::with_capacity(count);
        for printed in &self.0.printed {
            observations.extend(others.by_ref().take(printed.start as usize - observations.len()));
            printed.add_to(&mut observations);
        }
        observations.extend(others);
        let Capture { refused, jobs, replacements, script, loops, .. } = &self.0;
        Cow::Owned(Capture {
            observations,
            printed: Vec::new(),
            refused: refused.clone(),
            jobs: jobs.clone(),
            replacements: replacements.clone(),
            script: script.clone(),
            loops: loops.clone(),
            ..self.0
        })
    }
}

impl Printed {
    pub fn add_to(&self, observations: &mut Vec<Observation>) {
        let (path, shift) = (self.path, self.shift);
        observations.extend(self.found.iter().map(|&Found { subject, item, line, shown }| Observation {
            subject,
            item,
            evidence: Evidence::Shown,
            at: Origin::new(path, line.wrapping_add(shift), shown),
        }));
    }
}

pub fn captures(fragments: &[Fragment]) -> Vec<Cow<'_, Capture>> {
    records(fragments).into_iter().map(Record::capture).collect()
}

pub fn jobs(fragments: &[Fragment]) -> Vec<&Job> {
    records(fragments).into_iter().flat_map(|Record(capture)| &capture.jobs).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::platform::linux::transcript;
    use crate::syntax::transcript::Document;

    #[test]
    fn shared_output_keeps_each_hosts_own_lines_and_its_place_among_commands() {
        let session = "root@HOST:~# ip link set eth1 mtu 9000\nroot@HOST:~# cma_roce_tos -d mlx5_0\n106\n";
        let session = session.repeat(2) + "root@HOST:~# ip link set eth1 mtu 1500\n";
        for (host, skipped) in [("gpu1", 3), ("gpu2", 0), ("gpu3", 7)] {
            let text = "\n".repeat(skipped) + &session.replace("HOST", host);
            let record = Record::new(transcript::read(&Document::new(host.into(), &text)).remove(0));
            assert_eq!(record.0.observations.len(), 3);
            let capture = record.capture();
            let lines: Vec<usize> = capture.observations.iter().map(|found| found.at.line as usize - skipped).collect();
            assert_eq!(lines, [1, 3, 4, 6, 7]);
            assert!(capture.observations.iter().all(|found| found.at.path.as_str() == host));
        }
    }
}
