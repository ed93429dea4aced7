//! Folds SR-IOV virtual functions into the port of their PF, whose cable, trust and PFC they share.

use rustc_hash::FxHashMap;

use super::{Builder, neighbour};
use crate::base::Order;
use crate::model::*;
use crate::platform::linux::identity::Identity;
use crate::platform::linux::nic::assume;
use crate::platform::linux::observation::{Trust, VfId};
use crate::platform::linux::probe::collect_command;
use crate::platform::linux::stack::Netdev;
use crate::platform::linux::state::State;
use crate::platform::linux::state::sriov::Vf;

/// Does nothing to a port without VFs.
pub fn fold(port: &mut Port, pf: Netdev<'_>, builder: &Builder<'_>, device: &mut Device) {
    let (listed, mut vfs) = (&pf.state.sriov, Vec::new());
    let mut is_seen = vec![false; listed.vfs.len()];
    for netdev in pf.identity.vfs.iter().map(|position| builder.netdevs.at(*position)) {
        let row = netdev.identity.parentage.and_then(|own| listed.position(VfId::Index(own.index?)));
        row.inspect(|row| is_seen[*row] = true);
        device.neighbours.extend(neighbour(port.name, netdev.state));
        vfs.push(virtual_function(pf, Some(netdev), row.map(|row| &listed.vfs[row]), builder, device));
    }
    for (vf, is_seen) in listed.vfs.iter().zip(is_seen) {
        if !is_seen && (vf.is_rdma || vf.mac.is_some() || vf.vlan.get().flatten().is_some()) {
            vfs.push(virtual_function(pf, None, Some(vf), builder, device));
        }
    }
    if vfs.is_empty() {
        return;
    }
    let usage = match port.nic.as_ref() {
        _ if !port.interface.addresses.is_empty() => Usage::Certain,
        Some(nic) if !nic.marked_on_host && vfs.iter().any(|vf| vf.usage == Usage::Certain) => Usage::Idle,
        _ => Usage::Possible,
    };
    vfs.insert(0, Function { port: port.clone(), is_virtual: false, usage, pcp: Fact::Unknown });
    sum_up(port, vfs, device);
}

/// From its netdev, from what its PF says of it, or from both.
fn virtual_function(
    pf: Netdev<'_>,
    netdev: Option<Netdev<'_>>,
    listed: Option<&Vf>,
    builder: &Builder<'_>,
    device: &mut Device,
) -> Function {
    let mut identity = netdev.map_or_else(Identity::default, |own| own.identity.clone());
    let mut state = netdev.map_or_else(State::default, |own| own.state.clone());
    identity.is_nic |= listed.is_some_and(|vf| vf.is_rdma) || netdev.is_some() && !builder.names_rdma_devices;
    state.share_port(pf.state);
    if let Some(vf) = listed {
        (state.first_line, state.mtu) = (state.first_line.or(Some(vf.at)), state.mtu.or(vf.mtu));
    }
    let mut aside = Device::new(device.name, device.platform, device.at);
    let mut port = builder.virtual_function(Netdev { identity: &identity, state: &state }, &mut aside);
    if let Some(vf) = listed.filter(|_| netdev.is_none()) {
        port.name = match vf.id {
            VfId::Index(index) => text!("VF {index}"),
            VfId::Pool(name) => name,
        };
    }
    let (vlan, is_addressed) = (listed.map_or(Fact::Unknown, |vf| vf.vlan), !port.interface.addresses.is_empty());
    let is_tagged = vlan.get().flatten().is_some();
    let pcp = listed.filter(|_| is_tagged).map_or(Fact::Unknown, |vf| vf.pcp);
    let nic = port.nic.get_or_insert_default();
    let is_handed_out = listed.is_some_and(|vf| vf.is_rdma) || is_tagged && nic.marked_on_host;
    let usage = if port.down {
        Usage::Idle
    } else if nic.rdma_capable && (is_addressed || is_handed_out) {
        Usage::Certain
    } else if is_addressed || is_tagged || nic.marked_on_host || netdev.is_none() {
        Usage::Possible
    } else {
        Usage::Idle
    };
    nic.vlans = match vlan {
        Fact::Known(Some(tag), at) => Fact::Known(HostVlans { tagged: vec![(tag, at)], also_untagged: false }, at),
        Fact::Known(None, at) => nic.vlans.clone().or(Fact::Known(HostVlans::default(), at)),
        // The PF may add a tag that the VF does not see.
        _ if nic.vlans.value().is_some_and(|own| own.tagged.is_empty()) => Fact::Unknown,
        _ => nic.vlans.clone(),
    };
    let raised = pf.state.sriov.least_mtu.get();
    let room = pf.state.mtu.map(|own| raised.map_or(own, |raised| raised.max(own)));
    nic.adapter_mtu = room.known().filter(|(room, _)| port.interface.mtu.get() > Some(*room)).into();
    if pf.state.trust.is(Trust::Pcp) && usage == Usage::Certain {
        send_with(pcp, nic, pf.state.pfc.get().unwrap_or_default());
    }
    if usage == Usage::Certain {
        device.assumptions.extend(aside.assumptions);
        let scope = Scope::RocePort(pf.identity.name());
        device.diagnostics.extend(aside.diagnostics.into_iter().map(|own| Diagnostic { scope, ..own }));
    }
    Function { port, is_virtual: true, usage, pcp }
}

/// Under PCP trust, the tag that the PF adds decides the priority, whatever a sender asks for.
fn send_with(pcp: Fact<Priority>, nic: &mut Nic, paused: PrioritySet) {
    let Some((priority, at)) = pcp.known() else { return };
    for marking in &mut nic.markings {
        (marking.priority, marking.is_default) = (pcp, false);
    }
    if nic.markings.is_empty() && !paused.is_empty() && !paused.contains(priority) {
        let (sender, setting) = ("VLAN".into(), "qos".into());
        nic.markings.push(Marking {
            sender,
            setting,
            tos: Tos::ZERO,
            at,
            is_default: false,
            priority: pcp,
            kept: Kept::InSetting,
        });
    }
}

/// `functions` starts with the PF.
fn sum_up(port: &mut Port, functions: Vec<Function>, device: &mut Device) {
    let Some(nic) = &mut port.nic else { return };
    let in_use = || functions.iter().filter(|own| own.usage != Usage::Idle);
    let certain = || in_use().filter(|own| own.usage == Usage::Certain);
    let is_pf_in_doubt = functions[0].usage != Usage::Certain && certain().next().is_some();
    if is_pf_in_doubt {
        nic.markings.retain(|marking| !marking.is_default && nic.marked_on_host);
        (nic.pinned_gids, nic.unmatched_markings) = (Vec::new(), Vec::new());
    }
    // Each VF may be marked by a line of its own.
    let (mut asked, mut unmarked) = (FxHashMap::<Origin, Vec<Marking>>::default(), None);
    for marking in &nic.markings {
        asked.entry(marking.at).or_default().push(*marking);
    }
    for Function { port: vf, usage, .. } in in_use().filter(|own| own.is_virtual) {
        let Some(own) = &vf.nic else { continue };
        let is_certain = *usage == Usage::Certain;
        for marking in own.markings.iter().filter(|marking| is_certain || own.marked_on_host && !marking.is_default) {
            let asked = asked.entry(marking.at).or_default();
            if !asked.contains(marking) {
                asked.push(*marking);
                nic.markings.push(Marking { sender: text!("{}'s {}", vf.name, marking.sender), ..*marking });
            }
        }
        if is_certain {
            unmarked = unmarked.or(own.markings.is_empty().then_some(vf));
            nic.pinned_gids.extend(&own.pinned_gids);
            nic.flow_scopes.extend(&own.flow_scopes);
            nic.unmatched_markings.extend(&own.unmatched_markings);
        }
        (nic.rdma_capable, nic.marked_on_host) =
            (nic.rdma_capable | is_certain, nic.marked_on_host | own.marked_on_host);
        port.interface.addresses.extend(&vf.interface.addresses);
        let tags = own.vlans.value().into_iter().flat_map(|vlans| vlans.tagged.first());
        let mtu = vf.interface.mtu.known().map(|(mtu, at)| ("mtu", mtu.0.into(), at));
        let settings = tags.map(|(tag, at)| ("vlan", tag.get().into(), *at)).chain(mtu);
        nic.extras.extend(settings.map(|(name, value, at)| (text!("{}.{name}", vf.name), value, at)));
    }
    // With no marking at all, the NIC is listed as unverified anyway.
    if let Some(vf) = unmarked.filter(|_| !nic.markings.is_empty()) {
        let (whose, collect) = match vf.anonymous {
            true => ("its pools of VFs", "add the pods' job settings, such as NCCL_IB_TC".to_owned()),
            false => ("its VFs", collect_command(Some(vf), Topic::Marking)),
        };
        let message = text!("how {whose} mark RoCE is not shown, and their PF's marking does not reach them");
        assume(device, Topic::Marking, message, collect);
    }
    // The largest packets are the ones that must fit.
    let sizes = certain().filter_map(|own| own.port.nic.as_ref()?.rdma_mtu.known());
    nic.rdma_mtu = Fact::from(sizes.max_by_key(|(size, _)| *size)).or(nic.rdma_mtu);
    let mtus = certain().filter_map(|own| own.port.interface.mtu.known());
    port.interface.mtu = Fact::from(mtus.max_by_key(|(mtu, _)| *mtu)).or(port.interface.mtu);
    nic.vlans = vlans(&functions);
    let netdevs = functions.iter().filter(|own| own.is_virtual && !own.port.anonymous);
    port.aliases.extend(netdevs.flat_map(|own| own.port.aliases.iter().copied().chain([own.port.name])));
    nic.functions = functions;
}

/// Those of the functions that RoCE is certain to use, or else of all that it may.
fn vlans(functions: &[Function]) -> Fact<HostVlans> {
    let most = functions.iter().map(|own| own.usage).max();
    let (mut all, mut first_line) = (HostVlans::default(), None);
    for function in functions.iter().filter(|own| Some(own.usage) == most) {
        match function.port.nic.as_ref().map(|nic| &nic.vlans) {
            Some(Fact::Known(own, at)) => {
                all.also_untagged |= own.tagged.is_empty() || own.also_untagged;
                all.tagged.extend(&own.tagged);
                first_line = first_line.or(Some(*at));
            }
            // A VF of which little is known hides no fault of a PF that has an address.
            _ if functions[0].usage == Usage::Certain && first_line.is_some() => {}
            _ => return Fact::Unknown,
        }
    }
    all.tagged.order_by_key(|(tag, _)| *tag);
    all.tagged.dedup_by_key(|(tag, _)| *tag);
    first_line.map(|at| (all, at)).into()
}
