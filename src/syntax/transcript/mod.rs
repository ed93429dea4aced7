//! Splits a saved terminal session into commands and their output.

mod banner;
mod clean;
mod continuation;
mod devices;
mod document;
mod line;
mod margin;
mod prompt;
mod segment;
mod syslog;

pub use clean::{clean_keeping_typography, first_edited_line, has_typography};
pub use continuation::Continuation;
pub use devices::{ByDevice, Position};
pub use document::{Document, MAX_LINE_BYTES, Section};
pub use line::Line;
pub use prompt::{Prompt, Shell};
pub use segment::Segment;
