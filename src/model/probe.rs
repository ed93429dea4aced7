//! A test of one path on the wire, before a platform words it as commands.

use std::net::IpAddr;

use super::{Mtu, Priority, Tos};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProbeStep {
    /// Marked pings of growing size.
    Ping,
    /// The far end of `Load`.
    Listen,
    /// Real RDMA traffic.
    Load,
    Counters,
    Capture,
}

#[derive(Clone, Copy, Debug)]
pub struct Probe {
    pub tos: Tos,
    pub priority: Option<Priority>,
    /// The largest RoCE packet.
    pub packet: Mtu,
    pub far_address: Option<IpAddr>,
}
