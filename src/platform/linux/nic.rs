//! Turns the state of one netdev into the model's port.

use std::sync::Arc;

use super::firmware::Firmware;
use super::identity::Identity;
use super::observation::{Control, Trust};
use super::state::State;
use super::state::pollara::PORT_MTU;
use super::vendor::Vendor;
use crate::model::*;

const LINK_TYPE_INFINIBAND: u64 = 1;
const ROCE_DISABLE: u64 = 1;
const ROCE_ENABLE: u64 = 2;
/// `ROCE_CC_ALGORITHM`: react to QCN frames, and not to ECN marks.
const QCN: u64 = 1;
/// `CNP_DSCP_MODE`: answer with the DSCP of the packet that was marked.
const ECHO_DSCP: u64 = 2;
const BROADCOM_CNP_CLASS: u8 = 2;

pub fn port(identity: &Identity, state: &State, firmware: &Firmware) -> Port {
    let infiniband = firmware.get("LINK_TYPE").origin_if(LINK_TYPE_INFINIBAND).filter(|_| !state.infiniband.is(false));
    let shows_ethernet = state.infiniband.is(false) || state.mac.is_some() || !state.pfc.is_unknown();
    let by_name = state.first_line.filter(|_| identity.is_named_ipoib() && !shows_ethernet);
    let nic = Nic {
        rdma_capable: identity.is_nic,
        rdma_device: identity.rdma,
        pci: identity.pci.or(identity.mst),
        maker: state.vendor.map_or(Text::default(), |vendor| vendor.name().into()),
        tool: state.tool.map_or(Text::default(), |tool| tool.name().into()),
        tool_index: identity.index,
        tool_name: identity.nicctl,
        card_port: firmware.port,
        receives_by_tag: true,
        trusts_dscp: state
            .trust
            .and_then(|trust, at| (trust != Trust::Unreported).then_some((trust == Trust::Dscp, at)).into()),
        cnp_dscp: state.cnp_dscp.or(narrow(firmware.get("CNP_DSCP"), |dscp| {
            Dscp::new(dscp).filter(|_| !firmware.get("CNP_DSCP_MODE").is(ECHO_DSCP))
        })),
        cnp_pcp: state.cnp_pcp.or(narrow(firmware.get("CNP_802P_PRIO"), Priority::new)),
        speed_mbps: state.speed,
        buffers: state.buffers,
        rdma: rdma(state, firmware),
        rdma_off_in_firmware: firmware.get("ROCE_CONTROL").is(ROCE_DISABLE),
        ecn_off_in_firmware: firmware.get("ROCE_CC_ALGORITHM").is(QCN),
        infiniband: infiniband.or(state.infiniband.origin_if(true)).or(by_name),
        transport: transport(state),
        extras: firmware.extras(),
        ..Nic::default()
    };
    let pause = state.pause_receive.and_then(|receive, receive_at| {
        state.pause_send.and_then(|send, send_at| {
            Fact::Known(LinkPause::new(receive, send), if send && !receive { send_at } else { receive_at })
        })
    });
    Port {
        name: identity.name(),
        anonymous: identity.netdev.is_none(),
        aliases: [identity.rdma, identity.pci].into_iter().flatten().collect(),
        at: state.first_line.unwrap_or_default(),
        down: state.up.is(false),
        mac: state.permanent_mac.or(state.mac),
        interface: Interface {
            mtu: state.mtu,
            classifier: classifier(state).map(|classifier| Some(Arc::new(classifier))),
            ..Default::default()
        },
        pfc: state.pfc.map(|mask| if mask.is_empty() { Pfc::Off } else { Pfc::On }),
        negotiates: negotiates(state, firmware),
        link_pause: pause,
        classes: Priority::all().map(|priority| class(state, priority)).collect(),
        queues: queues(state, firmware),
        nic: Some(Box::new(nic)),
        ..Port::default()
    }
}

/// Each NIC that needs an assumption lists it.
pub fn assume(device: &mut Device, topic: Topic, message: impl Into<Text>, collect: impl Into<Text>) {
    device.assumptions.push(Assumption { topic, message: message.into(), collect: collect.into() });
}

fn narrow<T>(fact: Fact<u64>, make: impl Fn(u64) -> Option<T>) -> Fact<T> {
    fact.and_then(|number, at| make(number).map(|value| (value, at)).into())
}

/// An E810 has no RoCE v1.
fn transport(state: &State) -> Fact<Transport> {
    match state.is_iwarp() {
        Fact::Known(true, at) => Fact::Known(Transport::Iwarp, at),
        Fact::Known(false, at) if state.vendor == Some(Vendor::Intel) => Fact::Known(Transport::RoceV2, at),
        _ => state.transport,
    }
}

fn rdma(state: &State, firmware: &Firmware) -> RdmaState {
    let control = firmware.get("ROCE_CONTROL");
    let in_driver = state.roce_enabled.known().filter(|((on, _), _)| !on && !state.is_iwarp().is(true));
    RdmaState {
        disabled: control.origin_if(ROCE_DISABLE).or(in_driver.map(|(_, at)| at)),
        disabled_later: !control.is(ROCE_DISABLE) && in_driver.is_some_and(|((_, later), _)| later),
        enabled: control.origin_if(ROCE_ENABLE),
        running: state.any_gid.filter(|_| !state.infiniband.is(true)).map(|at| (true, at)).into(),
    }
}

/// It takes both the firmware's agent and lldpad shown off to know that nothing negotiates.
fn negotiates(state: &State, firmware: &Firmware) -> Fact<bool> {
    let in_firmware = if state.vendor == Some(Vendor::Intel) { state.firmware_dcbx } else { firmware.runs_dcbx() };
    match [in_firmware, state.lldpad, state.firmware_dcbx].into_iter().find(|agent| agent.is(true)) {
        Some(running) => running,
        None if state.lldpad.is(false) => in_firmware,
        None => Fact::Unknown,
    }
}

/// A NIC's classes are its priorities.
fn classifier(state: &State) -> Fact<Classifier> {
    let entry = |takes: Match, priority: Priority, at: Origin| Entry {
        takes,
        at,
        name: Text::default(),
        class: Fact::Known(priority.into(), at),
        effects: None,
    };
    state.trust.and_then(|trust, at| {
        let mut fallback = entry(Match::ANY, Priority::ZERO, at);
        let entries = match trust {
            Trust::Pcp => {
                // Only a Pollara can map a PCP to another priority.
                let mapped = |pcp: Priority| state.pollara.as_ref()?.pcp_map[pcp.index()].known();
                let by_pcp = |pcp: Priority| {
                    let (priority, at) = mapped(pcp).unwrap_or((pcp, at));
                    entry(Match::pcps(PrioritySet::of(pcp)), priority, at)
                };
                fallback.class = by_pcp(Priority::ZERO).class;
                Priority::all().skip(1).map(by_pcp).collect()
            }
            Trust::Dscp if !state.dscp_map.is_empty() => {
                // On a ConnectX, a DSCP missing from the map is on its default priority, or on 0 if it was once deleted.
                fallback.class = Fact::Unknown;
                let open = Entry { takes: Match::dscps(state.open_dscps), ..fallback.clone() };
                let mapped =
                    state.dscp_map.iter().map(|(priority, dscps, at)| entry(Match::dscps(*dscps), *priority, *at));
                let by_precedence = Priority::all()
                    .filter(|_| state.vendor == Some(Vendor::Intel))
                    .map(|priority| entry(Match::dscps(DscpSet::with_precedence(priority)), priority, at.by_default()));
                (!state.open_dscps.is_empty()).then_some(open).into_iter().chain(mapped).chain(by_precedence).collect()
            }
            Trust::Dscp | Trust::Unreported => return Fact::Unknown,
        };
        Fact::Known(Classifier { name: Text::default(), at, entries, fallback }, at)
    })
}

fn class(state: &State, priority: Priority) -> Class {
    let pauses = state.pfc.map(|mask| mask & PrioritySet::of(priority));
    Class { handle: Handle::default(), pauses, stopped_by: pauses, mtu: None }
}

fn queues(state: &State, firmware: &Firmware) -> Arc<[Queue]> {
    let (mask, by_qcn) = (firmware.get("ROCE_CC_PRIO_MASK"), firmware.get("ROCE_CC_ALGORITHM").origin_if(QCN));
    let any_control =
        state.controls.into_iter().find(|on| on.is(true)).unwrap_or(state.controls[Control::Dcqcn as usize]);
    let queue = |priority: Priority| {
        let class = state.ets.class_of(priority).get();
        let [sends, reacts] = state.ecn[priority.index()];
        let on = match by_qcn {
            Some(at) => Fact::Known(false, at),
            None if sends.is(false) => sends,
            None => reacts.or(sends).or(mask.map(|mask| mask >> priority.get() & 1 == 1)).or(any_control),
        };
        Queue {
            handle: Handle::default(),
            number: class.unwrap_or(priority.get()),
            scheduler: class.map(|class| state.ets.scheduler(class)).unwrap_or_default(),
            congestion: on.map(|on| if on { Congestion::Marks(Thresholds::default()) } else { Congestion::Ignores }),
        }
    };
    Priority::all().map(queue).collect()
}

/// Broadcom's driver keeps one traffic class for congestion notifications, so a lone DSCP there is theirs.
pub fn infer_broadcom_cnps(state: &State, port: &mut Port) {
    let mut cnps = state.dscp_map.iter().filter(|(priority, ..)| state.ets.class_of(*priority).is(BROADCOM_CNP_CLASS));
    if let (Some(nic), Some((priority, dscps, at)), None) = (&mut port.nic, cnps.next(), cnps.next())
        && let Some(dscp) = dscps.first().filter(|dscp| DscpSet::of(*dscp) == *dscps)
        && state.pfc.get().is_some_and(|paused| !paused.contains(*priority))
    {
        nic.cnp_dscp = nic.cnp_dscp.or(Fact::Known(dscp, *at));
        nic.cnp_pcp = nic.cnp_pcp.or(Fact::Known(*priority, *at));
    }
}

/// A Pollara's port has an MTU and a pause type of its own, under those of its netdev.
pub fn complete_pollara(state: &State, port: &mut Port, device: &mut Device) {
    if let Some((nic, (mtu, at))) = port.nic.as_mut().zip(state.pollara.as_ref().and_then(|own| own.mtu.known())) {
        nic.extras.push((PORT_MTU.into(), mtu.0.into(), at));
        nic.adapter_mtu = port.interface.mtu.get().filter(|own| *own > mtu).map(|_| (mtu, at)).into();
    }
    if state.lacks_pause_type() {
        assume(device, Topic::Pfc, "whether the port sends and obeys PFC frames is not shown", "nicctl show port");
    }
}
