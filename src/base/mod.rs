//! What every other folder builds on: text, facts with their origins, units, errors and rule ids.

mod address;
pub mod error;
mod fact;
mod group;
mod host_range;
mod interner;
mod name;
mod order;
pub mod rule;
mod text;
mod units;

pub use address::*;
pub use fact::*;
pub use group::grouped;
pub use host_range::*;
pub use name::*;
pub use order::Order;
pub use text::*;
pub use units::*;
