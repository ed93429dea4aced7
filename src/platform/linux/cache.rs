//! Parses each distinct text once for each thread. The hosts of a fleet print mostly the same, and where
//! their output differs, it is in a few lines. Every parser here is a pure function, so nothing goes stale.

use std::cell::{OnceCell, RefCell};
use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::segment::{self, Hints, HostSegment, Parsed};
use super::signs::Signs;
use super::tools::{Meaning, Row, Suspects, ToolId};
use crate::syntax::Memo;
use crate::syntax::transcript::Line;

/// Longer output, such as counters, is seldom the same twice.
const LONGEST_SEGMENT_BYTES: usize = 4096;

type Readings = Option<Rc<[(ToolId, Row)]>>;

#[derive(Default)]
struct Cache {
    sections: RefCell<Memo<Rc<Seen>>>,
    /// The hash of every section.
    met: RefCell<FxHashSet<u64>>,
    commands: RefCell<Memo<Rc<Meaning>>>,
    lines: RefCell<Memo<Readings>>,
}

thread_local! {
    static CACHE: Cache = Cache::default();
}

/// What is known of a command with its output.
#[derive(Default)]
pub struct Seen {
    pub signs: OnceCell<Signs>,
    /// In files with no job settings, and in those with some.
    parsed: [OnceCell<Rc<Parsed>>; 2],
}

pub fn section(text: &str) -> Rc<Seen> {
    if text.len() > LONGEST_SEGMENT_BYTES {
        return Rc::default();
    }
    CACHE.with(|cache| {
        let mut known = cache.sections.borrow_mut();
        known.peek(text).unwrap_or_else(|| {
            // Output with an address in it comes only once, so a text is kept from the second time that it is met.
            let is_new = cache.met.borrow_mut().insert(FxBuildHasher.hash_one(text));
            if is_new { Rc::default() } else { known.get(text, |_| Rc::default()) }
        })
    })
}

pub fn segment(segment: &HostSegment<'_>) -> Rc<Parsed> {
    let parse = || Rc::new(segment::parse(segment));
    // With no other hints, its text is all that there is to a segment.
    match (segment.seen, segment.hints) {
        (Some(seen), Hints { may_have_jobs, named_port: None, named_command: None, ends_file: false }) => {
            seen.parsed[usize::from(may_have_jobs)].get_or_init(parse).clone()
        }
        _ => parse(),
    }
}

pub fn command(text: &str) -> Rc<Meaning> {
    CACHE.with(|cache| cache.commands.borrow_mut().get(text, |text| Rc::new(Meaning::of_line(text))))
}

/// `None` if no tool prints such a line.
pub fn line(line: &Line<'_>) -> Readings {
    CACHE.with(|cache| {
        let mut known = cache.lines.borrow_mut();
        // Counters and the like, which no tool reads, would crowd out the rest.
        known.peek(line.text).unwrap_or_else(|| {
            let suspects = Suspects::of(line);
            if suspects.is_none() && line.text.bytes().any(|byte| byte.is_ascii_digit()) {
                return None;
            }
            known.get(line.text, |text| {
                Some(suspects?.parse(text)).filter(|readings| !readings.is_empty()).map(Rc::from)
            })
        })
    })
}
