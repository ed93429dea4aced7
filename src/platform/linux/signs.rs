//! What a file must mention to be more than plain output, which most are.

use std::rc::Rc;
use std::sync::LazyLock;

use super::cache::Seen;
use super::jobs;
use crate::syntax::transcript::Document;
use crate::syntax::words::RareWords;

static BLOCKS: LazyLock<RareWords> =
    LazyLock::new(|| RareWords::new(&["then", "esac", "()", "function", "&& {", "ExecStop"]));

#[derive(Clone, Copy, Default)]
pub struct Signs {
    /// Of a shell script or a unit.
    pub has_blocks: bool,
    pub has_jobs: bool,
}

impl Signs {
    fn of(text: &str) -> Self {
        Self { has_blocks: BLOCKS.may_be_in(text), has_jobs: jobs::mentions_variable(text) }
    }

    /// `seen` has an entry for each section, so that what many hosts print is searched once.
    pub fn of_file(document: &Document<'_>, seen: &[Option<(&str, Rc<Seen>)>]) -> Self {
        let mut all = Self::default();
        for (section, seen) in document.sections().zip(seen) {
            let own = match seen {
                Some((text, seen)) => *seen.signs.get_or_init(|| Self::of(text)),
                None if section.body.is_empty() => section.prompt.map_or(all, |(_, line)| Self::of(line.text)),
                None => return Self::of(document.text),
            };
            all = Self { has_blocks: all.has_blocks | own.has_blocks, has_jobs: all.has_jobs | own.has_jobs };
        }
        all
    }
}
