//! A capture as it is kept until its host is built. Every file's is held at once, so hosts share what they print alike.

use std::borrow::Cow;
use std::sync::Arc;

use super::jobs::Job;
use super::observation::{Capture, Evidence, Found, Item, Observation, Subject};
use crate::model::{Origin, Text};
use crate::platform::Fragment;
use crate::platform::fragment::{records, without_spare_room};

/// What one command printed, before it is placed among a capture's observations.
#[derive(Clone, Debug)]
pub struct Printed {
    found: Arc<[Found]>,
    path: Text,
    /// How many of the observations come before it.
    place: u32,
    /// Added to each line, wrapping, since they are those of the file where the output was first seen.
    shift: u32,
}

impl Printed {
    fn add_to(&self, observations: &mut Vec<Observation>) {
        let (path, shift) = (self.path, self.shift);
        observations.extend(self.found.iter().map(|found| Observation {
            subject: found.subject,
            item: found.item,
            evidence: Evidence::Shown,
            at: Origin::new(path, found.line.wrapping_add(shift), found.shown),
        }));
    }
}

impl Capture {
    /// Output is set aside only below other output about a NIC, so the observations always tell what kind of file it is.
    pub fn observe(&mut self, found: Arc<[Found]>, path: Text, shift: u32) {
        let printed = Printed { found, path, place: self.observations.len() as u32, shift };
        let shows_nic = |last: &Observation| {
            last.evidence == Evidence::Shown && last.subject != Subject::Host && last.item != Item::NoDscpEntry
        };
        if !self.printed.is_empty() || self.observations.last().is_some_and(shows_nic) {
            self.printed.push(printed);
        } else {
            printed.add_to(&mut self.observations);
        }
    }

    /// Puts what was set aside in its place.
    pub fn unpack(&mut self) {
        let Some(mut next) = self.printed.first().map(|first| first.place) else { return };
        let mut later = self.observations.split_off(next as usize).into_iter();
        self.observations.reserve(later.len() + self.printed.iter().map(|own| own.found.len()).sum::<usize>());
        for printed in self.printed.drain(..) {
            for _ in std::mem::replace(&mut next, printed.place)..printed.place {
                self.observations.extend(later.next());
            }
            printed.add_to(&mut self.observations);
        }
        self.observations.extend(later);
    }
}

/// Gives out its capture only unpacked.
pub struct Record(Capture);

impl Record {
    pub fn new(capture: Capture) -> Self {
        let (observations, printed) = (without_spare_room(capture.observations), without_spare_room(capture.printed));
        Self(Capture { observations, printed, ..capture })
    }

    fn capture(&self) -> Cow<'_, Capture> {
        let mut capture = Cow::Borrowed(&self.0);
        if !capture.printed.is_empty() {
            capture.to_mut().unpack();
        }
        capture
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
        let (command, query) =
            ("root@HOST:~# ip link set eth1 mtu 9000\n", "root@HOST:~# cma_roce_tos -d mlx5_0\n106\n");
        let session = [query, query, command, query, command].concat();
        for (host, skipped) in [("gpu1", 3), ("gpu2", 0), ("gpu3", 7)] {
            let text = "\n".repeat(skipped) + &session.replace("HOST", host);
            let record = Record::new(transcript::read(&Document::new(host.into(), &text)).remove(0));
            assert_eq!(record.0.printed.len(), 2);
            let capture = record.capture();
            let lines: Vec<usize> = capture.observations.iter().map(|found| found.at.line as usize - skipped).collect();
            assert_eq!(lines, [2, 4, 5, 7, 8]);
            assert!(capture.observations.iter().all(|found| found.at.path.as_str() == host));
        }
    }
}
