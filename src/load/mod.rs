//! From paths on the command line to sites: named devices under one configuration.

mod backup;
mod copies;
mod devices;
mod effect;
mod folders;
mod gather;
mod naming;
mod plans;
mod profiles;
mod read;
mod sites;
mod split;
mod text;
mod ticket_scope;
mod typed;
mod unread;

pub use effect::{behave_alike, have_same_effect};
pub use gather::{Inputs, Request, Selection, gather};
pub use plans::{named_by_plan, planned};
pub use profiles::{Change, files_in_use, has_setup};
pub use read::{ParsedFile, is_inert, parse_leniently, read_all};
pub use split::assemble;
pub use text::{read_config, read_document};
pub use typed::Typed;

/// How many files or devices a thread takes at a time. With larger shares, one thread finishes long after the others.
const SHARE: usize = 2;
