//! From paths on the command line to sites: named devices under one configuration.

mod gather;
mod naming;
mod read;
mod split;
mod typed;

use std::sync::Arc;

pub use gather::{Inputs, Request, Selection, gather};
pub use read::{ParsedFile, parse_leniently, read_all};
pub use split::assemble;
pub use typed::Typed;

use crate::config::Config;
use crate::model::{Cable, Device, Text, Unsupported};

/// A folder tree within which device names are unique.
#[derive(Clone, Debug)]
pub struct Site {
    /// Its folder, relative to the working directory.
    pub name: Text,
    pub config: Arc<Config>,
    /// In the natural order of their names.
    pub devices: Vec<Device>,
    /// From cabling files.
    pub cables: Vec<Cable>,
    pub unsupported: Vec<Unsupported>,
}
