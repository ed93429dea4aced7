//! From paths to clean lines grouped by command. Nothing here knows a vendor.

mod clean;
mod decode;
mod document;
mod git;
mod margin;
mod memo;
mod openings;
mod prompt;
mod screen;
mod source;
mod tree;
mod walk;

pub use decode::decode;
pub use document::{Document, Line, MAX_LINE_BYTES, Section};
pub use git::Repository;
pub use memo::Memo;
pub use openings::Openings;
pub use prompt::{Prompt, Shell};
pub use source::{DETECTION_BYTES, MAX_FILE_BYTES, Skipped, Source, display_path};
pub use tree::{Kind, Tree};
pub use walk::{CONFIG_NAME, EXCLUDED, Listing};
