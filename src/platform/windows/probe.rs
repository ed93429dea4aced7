//! Commands that test a path from a Windows host.

use super::fix::adapter;
use crate::model::{Port, Probe, ProbeStep};

/// Small sizes too, because some faults cut off packets far below any MTU.
const PING_PAYLOADS: [u32; 4] = [16, 256, 1472, 2048];

pub fn probe_commands(port: &Port, step: ProbeStep, probe: Probe) -> Vec<String> {
    let far = probe.far_address.map_or("FAR_ADDRESS".to_owned(), |address| address.to_string());
    let name = adapter(port).unwrap_or_else(|| "ADAPTER".to_owned());
    match step {
        ProbeStep::Ping => {
            let is_ipv6 = probe.far_address.is_some_and(|address| address.is_ipv6());
            let largest = probe.packet.0.saturating_sub(if is_ipv6 { 48 } else { 28 });
            let sizes = PING_PAYLOADS.into_iter().filter(|size| *size < largest).chain([largest]);
            let sizes: Vec<String> = sizes.map(|size| size.to_string()).collect();
            let whole = if is_ipv6 { "" } else { " -f" };
            vec![format!(
                "{} | ForEach-Object {{ ping{whole} -n 3 -l $_ {far} }}  # Windows sends these on the default priority",
                sizes.join(",")
            )]
        }
        // The SMB server is always listening.
        ProbeStep::Listen => vec!["Get-SmbServerNetworkInterface".to_owned()],
        ProbeStep::Load => {
            // A UNC path cannot hold an IPv6 address.
            let server = probe.far_address.filter(|address| address.is_ipv4()).map_or("FAR_HOST".to_owned(), |_| far);
            vec![format!(r"diskspd -b256K -c1G -t4 -o8 -w50 -d30 -Sh \\{server}\SHARE\rdma-test.dat")]
        }
        ProbeStep::Counters => vec![
            r"Get-Counter '\RDMA Activity(*)\*', '\SMB Direct Connection(*)\*'".to_owned(),
            format!("Get-NetAdapterStatistics -Name {name} | Format-List *Discarded*, *Errors"),
        ],
        ProbeStep::Capture => {
            vec!["# Mirror the switch port, or use the driver's own sniffer: pktmon does not see RDMA.".to_owned()]
        }
    }
}
