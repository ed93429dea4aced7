//! The largest RoCE packet does not fit an MTU on its path.

use super::prelude::*;

impl Check for super::MtuTooSmall {
    fn hop(context: &Context<'_>, hop: &HopView<'_>, found: &mut Violations) {
        let Some(size) = hop.size.filter(|_| hop.reach != Reach::Plain) else { return };
        for port in [&hop.receiving, &hop.sending] {
            let Some(port) = port.as_ref().filter(|port| port.is_switch) else { continue };
            let Some((mtu, at)) = port.interface.mtu.known().filter(|(mtu, _)| *mtu < size) else { continue };
            let message = text!(
                "RoCE packets of {size} bytes do not fit this port's MTU of {mtu}. Small messages work and large ones are lost, so jobs hang or fail with retry errors."
            );
            let too_small = diagnostic(Rule::MtuTooSmall, "port", message, mtu_line(mtu, at))
                .citing(size_line(context, hop))
                .fixed_by(Remedy::SetMtu(ample_mtu(context, port.id, size)))
                .certain(is_on_path(hop) && !hop.stream.size_assumed);
            found.against(port.id, other_end(hop, port.id), too_small);
        }
    }

    fn fabric(context: &Context<'_>, fabric: &Fabric, found: &mut Violations) {
        gateways(context, fabric, found);
        for id in &fabric.nics {
            let port = context.port(*id);
            found.at_port(*id, small_adapter(context, &port).or_else(|| no_room_for_headers(&port)));
            for vf in port.nic.iter().flat_map(|nic| &nic.functions).filter(|own| own.usage != Usage::Idle) {
                let Some(nic) = vf.port.nic.as_ref().filter(|nic| nic.rdma_capable) else { continue };
                let is_certain = vf.usage == Usage::Certain || nic.marked_on_host;
                found.at_port(*id, small_adapter(context, &vf.port).map(|own| own.certain(is_certain)));
            }
        }
    }
}

/// The switch ports that RoCE was found not to fit.
pub fn ports_too_small(violations: &[Violation]) -> FxHashSet<PortId> {
    let on_hops =
        violations.iter().filter(|found| found.diagnostic.rule == Rule::MtuTooSmall && found.sender.is_some());
    on_hops.filter_map(|found| found.port).collect()
}

/// A VLAN's routed interface matters only as the gateway of a NIC with a peer in another subnet.
fn gateways(context: &Context<'_>, fabric: &Fabric, found: &mut Violations) {
    let largest = RdmaMtu::LARGEST.packet(Some(IpFamily::V6));
    let mut small: FxHashMap<Address, Vec<(DeviceId, &Gateway)>> = FxHashMap::default();
    for device in &fabric.devices {
        let gateways = context.network.device(*device).working_gateways();
        for gateway in gateways.filter(|gateway| gateway.mtu.get().is_some_and(|mtu| mtu < largest)) {
            for address in &gateway.addresses {
                small.entry(address.subnet()).or_default().push((*device, gateway));
            }
        }
    }
    if small.is_empty() {
        return;
    }
    for port in fabric.nics.iter().map(|id| context.port(*id)) {
        let (Some(nic), Some(peer), [(address, _)]) =
            (&port.nic, context.network.peer(port.id), &port.interface.addresses[..])
        else {
            continue;
        };
        let sized = nic.rdma_mtu.or(context.intent.rdma_mtu).known();
        let Some((rdma_mtu, sized_at)) = sized.filter(|_| fabric.is_routed(port.id, &port)) else { continue };
        let size = rdma_mtu.packet(Some(address.family()));
        for (device, gateway) in small.get(&address.subnet()).into_iter().flatten() {
            let Some((mtu, at)) = gateway.mtu.known().filter(|(mtu, _)| *mtu < size) else { continue };
            let message = text!(
                "RoCE to and from other subnets is routed through {}, and packets of {size} bytes do not fit its MTU of {mtu}. Small messages work and large ones are lost.",
                gateway.name
            );
            let too_small = diagnostic(Rule::MtuTooSmall, gateway.name, message, mtu_line(mtu, at))
                .citing([sized_at.says(text!("sends packets of {size} bytes"))])
                .fixed_by(Remedy::SetGatewayMtu { gateway: gateway.name, mtu: ample_mtu(context, peer, size) });
            found.add(Some(*device), Some(peer).filter(|peer| peer.device == *device), Some(port.id), too_small);
        }
    }
}

/// A virtual NIC or VF sizes its packets by its own MTU, whatever the adapter under it allows.
fn small_adapter(context: &Context<'_>, port: &Port) -> Option<Diagnostic> {
    let nic = port.nic.as_ref()?;
    let ((mtu, at), virtual_mtu) = nic.adapter_mtu.known().zip(port.interface.mtu.get())?;
    let (rdma_mtu, sized_at) = nic.rdma_mtu.or(context.intent.rdma_mtu).known()?;
    let size = rdma_mtu.packet(port.interface.addresses.iter().map(|(address, _)| address.family()).min());
    let message = text!(
        "RoCE packets of {size} bytes from a virtual NIC do not fit the MTU of {mtu} of the adapter under it. Small messages work and large ones are lost."
    );
    let found = diagnostic(Rule::MtuTooSmall, "adapter", message, mtu_line(mtu, at))
        .citing([sized_at.says(text!("sends packets of {size} bytes"))]);
    (mtu < size).then(|| found.fixed_by(Remedy::SetMtu(virtual_mtu)))
}

/// Some drivers pick an RDMA MTU as large as the IP MTU. It only warns, as an application may pick a smaller one.
fn no_room_for_headers(port: &Port) -> Option<Diagnostic> {
    let (rdma_mtu, sized_at) = port.nic.as_ref()?.rdma_mtu.known()?;
    let size = rdma_mtu.packet(port.interface.addresses.iter().map(|(address, _)| address.family()).min());
    let (mtu, at) = port.interface.mtu.known().filter(|(mtu, _)| *mtu < size)?;
    let message = text!(
        "This NIC's RDMA MTU of {rdma_mtu} makes packets of {size} bytes, which do not fit its own MTU of {mtu}. Small messages work, and large ones may be lost."
    );
    let sends = (sized_at != at).then(|| sized_at.says(text!("sends packets of {size} bytes")));
    let found = diagnostic(Rule::MtuTooSmall, "headers", message, mtu_line(mtu, at)).citing(sends);
    Some(found.fixed_by(rdma_mtu.roomy_mtu().map(Remedy::SetMtu)).certain(false))
}
