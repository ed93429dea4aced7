//! Vendor-neutral devices and ports. Every value carries the line it came from.

mod alteration;
mod change;
mod device;
mod diagnostic;
mod edit;
mod filter;
mod forwarding;
mod impact;
mod interface;
mod nic;
mod platform;
mod port;
mod probe;
mod qos;
mod remedy;
mod sending;
mod settings;
mod sparse;

pub use alteration::*;
pub use change::*;
pub use device::*;
pub use diagnostic::*;
pub use edit::*;
pub use filter::*;
pub use forwarding::*;
pub use impact::*;
pub use interface::*;
pub use nic::*;
pub use platform::*;
pub use port::*;
pub use probe::*;
pub use qos::*;
pub use remedy::*;
pub use sending::*;
pub use settings::*;
pub use sparse::*;

pub use crate::base::*;
