//! Vendor-neutral devices and ports. Every value carries the line it came from.

mod address;
mod device;
mod fact;
mod nic;
mod notice;
mod port;
mod probe;
mod qos;
mod remedy;
mod settings;
mod text;
mod units;

pub use address::*;
pub use device::*;
pub use fact::*;
pub use nic::*;
pub use notice::*;
pub use port::*;
pub use probe::*;
pub use qos::*;
pub use remedy::*;
pub use settings::*;
pub use text::*;
pub use units::*;
