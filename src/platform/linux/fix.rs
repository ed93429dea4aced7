//! Words a remedy as Linux commands.

use super::marking::{CMA_SETTING, SYSFS_SETTING};
use crate::model::*;

/// `None` where there is no single right fix, or a name that it needs is unknown or unsafe.
pub fn commands(port: &Port, remedy: &Remedy) -> Option<Vec<String>> {
    let nic = port.nic.as_ref()?;
    let netdev = netdev(port);
    let rdma = nic.rdma_device.and_then(safe).filter(|name| !name.contains('/'));
    let mlxconfig = |setting: String| {
        let device = nic.pci.and_then(safe).or(rdma)?;
        Some(vec![format!("mlxconfig -d {device} -y set {setting}"), "# takes effect at the next reboot".to_owned()])
    };
    let pfc = |mask: PrioritySet| {
        let flags: Vec<&str> =
            Priority::all().map(|priority| if mask.contains(priority) { "1" } else { "0" }).collect();
        Some(format!("mlnx_qos -i {} --pfc {}", netdev?, flags.join(",")))
    };
    let paused = port.paused_priorities().get().unwrap_or_default();
    // A NIC that was never set up needs its trust changed along with PFC.
    let trust = netdev
        .filter(|_| nic.trusts_dscp.is(false) && port.untagged().is_some())
        .map(|netdev| format!("mlnx_qos -i {netdev} --trust dscp"));
    Some(match remedy {
        Remedy::EnablePfc(priority) => {
            trust.into_iter().chain([pfc(paused | PrioritySet::of((*priority)?))?]).collect()
        }
        Remedy::ReplaceLinkPause(priority) => {
            let mask = priority.map_or(paused, |priority| paused | PrioritySet::of(priority));
            [format!("ethtool -A {} rx off tx off", netdev?)]
                .into_iter()
                .chain(trust)
                .chain([pfc(mask).filter(|_| !mask.is_empty())?])
                .collect()
        }
        Remedy::PausePriority { priority, .. } => vec![pfc(PrioritySet::of(*priority))?],
        Remedy::MapDscp { dscp, class } => {
            let priority = Priority::new(class.get().into())?;
            let enable = if paused.contains(priority) { None } else { pfc(PrioritySet::of(priority)) };
            [format!("mlnx_qos -i {} --dscp2prio set,{dscp},{priority}", netdev?)].into_iter().chain(enable).collect()
        }
        Remedy::TrustDscp => vec![format!("mlnx_qos -i {} --trust dscp", netdev?)],
        Remedy::SetTos { setting, tos } => match setting.as_str() {
            SYSFS_SETTING => vec![
                format!("echo {tos} > /sys/class/infiniband/{}/tc/1/traffic_class", rdma?),
                format!("cma_roce_tos -d {} -t {tos}", rdma?),
            ],
            CMA_SETTING => vec![format!("cma_roce_tos -d {} -t {tos}", rdma?)],
            variable if variable.starts_with(|first: char| first.is_ascii_uppercase()) => {
                vec![format!("export {variable}={tos}")]
            }
            _ => return None,
        },
        Remedy::SetCnpDscp(dscp) => vec![format!("echo {dscp} > /sys/class/net/{}/ecn/roce_np/cnp_dscp", netdev?)],
        Remedy::SetMtu(mtu) => {
            let names = [port.bundle.map_or(netdev, |bond| safe(bond.name))]
                .into_iter()
                .chain(port.subinterface.map(|vlan| safe(vlan.name)));
            names.map(|name| Some(format!("ip link set dev {} mtu {mtu}", name?))).collect::<Option<_>>()?
        }
        Remedy::EnableEcn(class) => {
            let netdev = netdev?;
            ["roce_np", "roce_rp"]
                .map(|side| format!("echo 1 > /sys/class/net/{netdev}/ecn/{side}/enable/{class}"))
                .into()
        }
        Remedy::SetRdma(true) if nic.rdma.disabled.is_some_and(|at| !at.text.contains("ROCE_CONTROL")) => {
            let pci = nic.pci.and_then(safe)?;
            vec![
                format!("devlink dev param set pci/{pci} name enable_roce value true cmode driverinit"),
                format!("devlink dev reload pci/{pci}"),
            ]
        }
        Remedy::SetRdma(on) => mlxconfig(format!("ROCE_CONTROL={}", if *on { 2 } else { 1 }))?,
        Remedy::UseEthernet => mlxconfig(format!("LINK_TYPE_P{}=2", nic.card_port))?,
        Remedy::UseRoceV2 if nic.transport.is(Transport::RoceV1) => vec![format!("cma_roce_mode -d {} -m 2", rdma?)],
        _ => return None,
    })
}

pub fn netdev(port: &Port) -> Option<Text> {
    safe(port.name).filter(|_| !port.anonymous)
}
