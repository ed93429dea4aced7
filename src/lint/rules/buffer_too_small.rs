//! A port's lossless buffer cannot hold what arrives after it sends a pause.

use super::prelude::*;

/// Taken where neither end of a link shows its speed, since few RoCE links are slower.
const SLOW_LINK_MBPS: u32 = 25_000;

impl Check for super::BufferTooSmall {
    fn source(context: &Context<'_>, source: &Source<'_>, found: &mut Violations) {
        found.at_port(
            source.port.id,
            source.nic_class().and_then(|class| small_nic_buffer(context, source.port, class)),
        );
    }

    fn hop(context: &Context<'_>, hop: &HopView<'_>, found: &mut Violations) {
        if let Some(port) = hop.receiving
            && let Some(headroom) = context.headroom_to_check(&port)
            && let Some(class) = hop.crossing.class.filter(|class| is_on_path(hop) && port.is_lossless(*class))
            && port.pfc.is(Pfc::On)
        {
            let packet = hop.size.unwrap_or(RdmaMtu::LARGEST.packet(None));
            let ingress = Ingress { context, port, headroom, packet };
            found.at_port(port.id, ingress.too_little(class).or_else(|| ingress.cable_too_long()));
        }
    }
}

/// The bytes that a cable holds there and back, at 5 ns a metre.
fn on_the_wire(speed_mbps: u32, metres: u32) -> u64 {
    u64::from(speed_mbps) * u64::from(metres) / 800
}

/// A switch port that RoCE arrives at. Chips differ fivefold in what they need, so only what all of them need is asked.
struct Ingress<'a> {
    context: &'a Context<'a>,
    port: PortView<'a>,
    headroom: &'a Headroom,
    packet: Mtu,
}

impl Ingress<'_> {
    fn speed(&self) -> Option<(u32, Origin)> {
        self.port.speed_mbps().known().or_else(|| self.context.peer(self.port.id)?.speed_mbps().known())
    }

    fn real_length(&self) -> Option<(u32, Origin)> {
        let link = self.context.network.link(self.port.id)?;
        Some((link.metres?, link.at))
    }

    fn too_little(&self, class: ClassId) -> Option<Diagnostic> {
        let &(_, bytes, at) = self.headroom.bytes.iter().find(|(own, ..)| *own == class)?;
        let found = |message: Text| {
            diagnostic(Rule::BufferTooSmall, "headroom", message, at.says(text!("{bytes} bytes of headroom")))
        };
        if bytes < self.packet.0 {
            return Some(found(text!(
                "RoCE's class has {bytes} bytes of headroom, less than one packet of {} bytes, so what arrives after a pause is dropped despite PFC.",
                self.packet
            )));
        }
        let (metres, length_at) = self.real_length().or(self.headroom.cable_m.known())?;
        let (speed, speed_at) = self.speed()?;
        let needed = on_the_wire(speed, metres);
        (u64::from(bytes) < needed).then(|| {
            let message = text!(
                "RoCE's class has {bytes} bytes of headroom, but {metres} m of cable alone hold {needed} at this speed, so packets are dropped despite PFC."
            );
            found(message).citing([length_at.says("the cable"), speed_line((speed, speed_at))])
        })
    }

    fn cable_too_long(&self) -> Option<Diagnostic> {
        let (planned, at) = self.headroom.cable_m.known()?;
        let (real, link_at) = self.real_length().filter(|(real, _)| *real > planned)?;
        let speed = self.speed();
        if on_the_wire(speed.map_or(SLOW_LINK_MBPS, |(speed, _)| speed), real - planned) <= self.packet.0.into() {
            return None;
        }
        let message = text!(
            "This port's headroom is sized for {planned} m of cable, and its cable is {real} m long, so packets may be dropped despite PFC."
        );
        let found = diagnostic(Rule::BufferTooSmall, "cable", message, at.says(text!("sized for {planned} m")));
        Some(found.citing([link_at.says("the cable")]).citing(speed.map(speed_line)))
    }
}

fn speed_line((mbps, at): (u32, Origin)) -> Location {
    at.says(text!("{} Gb/s", mbps / 1000))
}

fn small_nic_buffer(context: &Context<'_>, port: PortView<'_>, class: ClassId) -> Option<Diagnostic> {
    let nic = port.nic.as_ref().filter(|_| port.is_lossless(class))?;
    let (sizes, at) = nic.buffers.bytes.known()?;
    let size = *sizes.get(usize::from(*nic.buffers.of_priority.get()?.get(class.index())?))?;
    let metres = context.network.link(port.id).and_then(|link| link.metres).max(nic.buffers.cable_m.get()).unwrap_or(0);
    let mtu = port.interface.mtu.get().unwrap_or(Mtu::STANDARD);
    let needed = Buffers::headroom(nic.speed_mbps.get().unwrap_or(0), metres, mtu);
    if u64::from(size) >= needed {
        return None;
    }
    let least = Buffers::least_lossless(nic.speed_mbps.get().unwrap_or(0), metres, mtu);
    let message = text!(
        "RoCE's receive buffer holds {size} bytes, but about {needed} are still in flight after a pause at this speed over {metres} m, so packets are dropped despite PFC. The driver takes no less than {least}."
    );
    let speed = nic.speed_mbps.known().map(speed_line);
    let line = at.says(text!("{size} bytes for priority {class}"));
    Some(diagnostic(Rule::BufferTooSmall, "buffer", message, line).citing(speed))
}
