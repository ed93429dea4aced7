//! One hop that works before and after a step, with each of its ends in either form.

use rustc_hash::FxHashMap;

use super::vlan::{self, End, Lanes};
use crate::lint::{Analysis, is_on_path, largest_packet, packet_size};
use crate::model::{ChangedLine, ClassId, Handling, IpFamily, Mtu, Port, RdmaMtu};
use crate::network::flow::{Candidates, Fault, FlowControl, Hop, Outcome, Packet, Packets, Stream, cross};
use crate::network::{DeviceId, Network, PortId};

/// A device before or after the step. One that the step leaves alone is taken as `New`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    Old,
    New,
}

impl Form {
    pub fn other(self) -> Self {
        if self == Self::Old { Self::New } else { Self::Old }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Loss {
    Marking(Packet),
    Priority,
    PauseConflict,
    Size(Mtu),
    Vlan,
}

/// What a stream's sender chose, and what the switches so far have made of it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Traffic {
    packets: Packets,
    size: Option<RdmaMtu>,
    family: Option<IpFamily>,
}

/// Traffic inside a switch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cargo {
    /// The same traffic before and after the step, which tells where it goes.
    pub unmixed: [Traffic; 2],
    mixed: Traffic,
    lanes: Lanes,
}

/// A hop before the step, and one over the same link after it.
#[derive(Clone, Copy)]
pub struct Leg<'a> {
    /// By their ids after the step.
    pub ends: [Option<PortId>; 2],
    hops: [&'a Hop; 2],
    pub sent: [Traffic; 2],
    arriving: [Traffic; 2],
}

impl Leg<'_> {
    pub fn devices(&self) -> [Option<DeviceId>; 2] {
        self.ends.map(|end| Some(end?.device))
    }
}

/// A site on both sides of a step.
pub struct Step<'a> {
    sides: [&'a Analysis; 2],
    /// By later id.
    is_changed: Vec<bool>,
    /// Each side numbers its own lists of markings, so they are copied here.
    candidates: Candidates,
}

/// The lines of the step that alter a device.
pub fn applied<'a>(before: &Analysis, after: &'a Analysis, id: DeviceId) -> impl Iterator<Item = &'a ChangedLine> {
    let device = after.network.device(id);
    let earlier = device_named(&before.network, id, &after.network);
    let known = earlier.map_or(0, |earlier| before.network.device(earlier).typed_lines.len());
    device.typed_lines.iter().skip(known).filter(|line| line.handling == Handling::Applied)
}

/// The id in `network` of a device of `other`. It is nearly always the same.
fn device_named(network: &Network, id: DeviceId, other: &Network) -> Option<DeviceId> {
    let is_same =
        |own: &DeviceId| network.site.devices.get(own.index()).is_some_and(|own| own.name == other.device(id).name);
    [id].into_iter().chain(network.site.device_ids()).find(is_same)
}

/// Whether RoCE takes a hop and is not shown to be lost there.
fn works(network: &Network, hop: &Hop) -> bool {
    let fits = |size| fits(hop.ports(network), hop.crossing.class, size);
    is_on_path(hop) && hop.crossing.outcome >= Outcome::Lossy && packet_size(network, hop).is_none_or(fits)
}

fn fits(ports: [Option<&Port>; 2], class: Option<ClassId>, size: Mtu) -> bool {
    let of_ports = ports.into_iter().flatten().filter(|port| port.nic.is_none()).map(|port| port.interface.mtu);
    let of_class = ports[1].and_then(|port| port.class(class?)?.mtu);
    of_ports.chain(of_class).filter_map(|mtu| mtu.get()).all(|mtu| size <= mtu)
}

impl<'a> Step<'a> {
    /// `None` unless it alters several devices.
    pub fn new(before: &'a Analysis, after: &'a Analysis) -> Option<Self> {
        let is_changed = |id| applied(before, after, id).next().is_some();
        let is_changed: Vec<bool> = after.network.site.device_ids().map(is_changed).collect();
        is_changed.iter().filter(|own| **own).nth(1)?;
        Some(Self { sides: [before, after], is_changed, candidates: Candidates::default() })
    }

    pub fn changes(&self, id: DeviceId) -> bool {
        self.is_changed[id.index()]
    }

    pub fn is_switch(&self, id: DeviceId) -> bool {
        self.sides[1].network.device(id).is_switch()
    }

    pub fn forms(&self, device: Option<DeviceId>) -> &'static [Form] {
        if device.is_some_and(|id| self.changes(id)) { &[Form::Old, Form::New] } else { &[Form::New] }
    }

    /// In the order of the later hops.
    pub fn legs(&mut self) -> Vec<Leg<'a>> {
        let [before, after] = self.sides;
        let [old, new] = [&before.network, &after.network];
        let devices: Vec<_> = old.site.device_ids().map(|id| device_named(new, id, old)).collect();
        let later = |id: PortId| {
            let ports = new.site.ports_of(devices[id.device.index()]?);
            let mut likeliest_first = ports.clone().skip(id.port as usize).chain(ports);
            likeliest_first.find(|(_, port)| port.name == old.site.port(id).name).map(|(id, _)| id)
        };
        let mut earlier: FxHashMap<_, Vec<&Hop>> = FxHashMap::default();
        for hop in before.flow.hops.iter().filter(|hop| works(old, hop)) {
            earlier.entry([hop.from, hop.to].map(|end| end.map(later))).or_default().push(hop);
        }
        let mut legs = Vec::new();
        for hop in after.flow.hops.iter().filter(|hop| works(new, hop)) {
            let ends = [hop.from, hop.to];
            let all = earlier.get(&ends.map(|end| end.map(Some))).map_or(&[][..], Vec::as_slice);
            let has_interface = all.iter().any(|own| own.interface == hop.interface);
            let own = all.iter().filter(|own| !has_interface || own.interface == hop.interface);
            let mut own: Vec<Leg<'a>> = own.map(|earlier| self.leg(ends, [earlier, hop])).collect();
            // A marking that a host goes on sending is not what became of its others.
            let is_kept = |leg: &Leg<'_>| leg.sent[0].packets == leg.sent[1].packets;
            // Nor does a host outside the step change one that it is known to send.
            let is_settled = !hop.stream.marking_assumed && hop.from.is_none_or(|from| !self.changes(from.device));
            if hop.from.is_none_or(|from| !new.is_switch(from)) && (is_settled || own.iter().any(is_kept)) {
                own.retain(is_kept);
            }
            legs.append(&mut own);
        }
        legs
    }

    fn leg(&mut self, ends: [Option<PortId>; 2], hops: [&'a Hop; 2]) -> Leg<'a> {
        let mut traffic = |side: usize, Stream { packets, size, family, .. }: Stream| Traffic {
            packets: self.candidates.store(self.sides[side].flow.candidates.get(&packets)),
            size,
            family,
        };
        let sent = [0, 1].map(|side| traffic(side, hops[side].stream));
        Leg { ends, hops, sent, arriving: [0, 1].map(|side| traffic(side, hops[side].crossing.next)) }
    }

    /// `cargo` is `None` on the first hop.
    pub fn cross(&mut self, leg: &Leg<'a>, forms: [Form; 2], cargo: Option<Cargo>) -> Result<Cargo, Loss> {
        let sides = self.sides;
        let ends = |forms: [Form; 2]| {
            [0, 1].map(|end| {
                let (side, hop) = (sides[forms[end] as usize], leg.hops[forms[end] as usize]);
                Some(End::new(&side.network, [hop.from, hop.to][end]?, hop.interface))
            })
        };
        let mixed = ends(forms);
        let lanes = vlan::cross([ends([Form::Old; 2]), ends([Form::New; 2]), mixed], cargo.map(|own| own.lanes));
        let lanes = lanes.ok_or(Loss::Vlan)?;

        // What a host outside the step is taken to send depends on its switch port.
        let side = forms[usize::from(cargo.is_none() && self.forms(leg.devices()[0]).len() == 1)] as usize;
        let Traffic { packets, size, family } = cargo.map_or(leg.sent[side], |cargo| cargo.mixed);
        let stream = Stream { packets, size, family, ..leg.hops[side].stream };
        let [from, to] = mixed.map(|end| Some(end?.port));
        let crossing = cross(from, to, stream, self.flow_control(leg), &mut self.candidates);
        // A NIC that goes on pausing the same priorities, and puts the packet in another, has missed its marking.
        let misses_marking = || {
            let paused = [Form::Old, Form::New].map(|form| ends([form; 2])[1]?.port.paused());
            let is_lossy = to.zip(crossing.class).is_some_and(|(to, class)| to.nic.is_some() && !to.is_lossless(class));
            is_lossy && paused[0] == paused[1]
        };
        match (crossing.outcome, crossing.packet) {
            (Outcome::Fault(Fault::PauseConflict), _) => return Err(Loss::PauseConflict),
            (outcome @ Outcome::Fault(_), Some(packet)) if outcome.is_misclassified() || misses_marking() => {
                return Err(Loss::Marking(Packet { class: None, ..packet }));
            }
            (Outcome::Fault(_), _) => return Err(Loss::Priority),
            _ => {}
        }
        let size = largest_packet(&stream, from, to, &sides[1].network.site.config.intent);
        let is_too_large =
            |size: &Mtu| !fits([from, to], crossing.class, *size) || self.gateway_mtu(leg, mixed, *size).is_some();
        if let Some(size) = size.filter(is_too_large) {
            return Err(Loss::Size(size));
        }
        let mixed = Traffic { packets: crossing.next.packets, size: stream.size, family };
        Ok(Cargo { unmixed: leg.arriving, mixed, lanes })
    }

    /// A hop that is lossy at either end of the step has no pause to lose.
    fn flow_control(&self, leg: &Leg<'_>) -> FlowControl {
        let of_side = |side: usize| {
            let port = leg.hops[side].to.or(leg.hops[side].from);
            port.map_or(FlowControl::Lossy, |id| self.sides[side].flow.flow_control_at(id))
        };
        match [0, 1].map(of_side) {
            [FlowControl::Lossy, _] | [_, FlowControl::Lossy] => FlowControl::Lossy,
            [FlowControl::Pfc, _] => FlowControl::Pfc,
            [_, later] => later,
        }
    }

    /// The MTU of a NIC's gateway, if traffic that is routed there is too large only in the mix.
    fn gateway_mtu(&self, leg: &Leg<'_>, mixed: [Option<End<'_>>; 2], size: Mtu) -> Option<Mtu> {
        let too_small = |nic: End<'_>, switch: End<'_>, size: Mtu| {
            let [(address, _)] = &nic.port.interface.addresses[..] else { return None };
            let own = switch.device.working_gateways();
            let own = own.filter(|own| own.addresses.iter().any(|own| own.subnet() == address.subnet()));
            own.filter_map(|own| own.mtu.get()).find(|mtu| *mtu < size)
        };
        let mtu = too_small(mixed[0].filter(|end| end.port.nic.is_some())?, mixed[1]?, size)?;
        for (Analysis { network, flow, .. }, hop) in self.sides.into_iter().zip(leg.hops) {
            let [nic, switch] = [hop.from?, hop.to?].map(|id| End::new(network, id, hop.interface));
            let has_failed = packet_size(network, hop).and_then(|size| too_small(nic, switch, size)).is_some();
            if has_failed || !flow.fabric_of(hop.from?)?.is_routed(hop.from?, nic.port) {
                return None;
            }
        }
        Some(mtu)
    }
}
