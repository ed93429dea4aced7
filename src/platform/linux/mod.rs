//! Linux hosts. Lines become observations, observations settle into the state of each netdev,
//! and that resolves into the model.

mod commands;
mod firmware;
mod fix;
mod host;
mod identity;
mod jobs;
mod json;
mod marking;
mod mlnx_qos;
mod mlxconfig;
mod nic;
mod observation;
mod probe;
mod row;
mod shell;
mod state;
mod sysfs;
mod tools;
mod transcript;

pub use fix::commands;
pub use host::build;
pub use jobs::Job;
pub use observation::Capture;
pub use probe::probe_commands;
pub use transcript::read;

use crate::model::{Port, Topic, safe};

/// The command whose output settles a topic.
pub fn collect_command(topic: Topic, port: Option<&Port>) -> String {
    let netdev = port.and_then(fix::netdev).map_or("IFACE", |name| name.as_str());
    let rdma = port.and_then(|port| safe(port.nic.as_ref()?.rdma_device?)).map_or("*", |name| name.as_str());
    match topic {
        Topic::Classification | Topic::Pfc | Topic::Attachment => format!("mlnx_qos -i {netdev}; ethtool -a {netdev}"),
        Topic::Marking => format!("ibdev2netdev; ip -d addr; cat /sys/class/infiniband/{rdma}/tc/1/traffic_class"),
        Topic::Mtu => "ibdev2netdev; ip -d addr; ibv_devinfo".to_owned(),
        Topic::Link | Topic::Platform => "ip -d addr; lldpcli show neighbors".to_owned(),
    }
}
