//! RoCE fits a link, but a host's largest IP packets do not.

use rayon::prelude::*;

use super::mtu_too_small::ports_too_small;
use super::prelude::*;
use crate::base::Order;

impl Check for super::MtuMismatch {
    fn site(context: &Context<'_>, earlier: &[Violation], found: &mut Violations) {
        let too_small = ports_too_small(earlier);
        let network = context.network;
        let mtu = |id, interface| network.port_through(id, interface).interface.mtu.get();
        let is_unequal =
            |([near, far], interface): &([PortId; 2], InterfaceId)| mtu(*near, *interface) != mtu(*far, *interface);
        let ways = |ends: [PortId; 2]| network.certain_interfaces(ends[0]).map(move |interface| (ends, interface));
        let odd: Vec<&Link> =
            network.links.par_iter().filter(|link| ways(link.ends).any(|way| is_unequal(&way))).collect();
        let guessed = context.flow.hops.iter().filter_map(|hop| Some((guessed_link(hop)?, hop.interface)));
        for (mut ends, interface) in odd.into_iter().flat_map(|link| ways(link.ends)).chain(guessed).filter(is_unequal)
        {
            if ends.iter().all(|end| context.role(*end).roce && !too_small.contains(end)) {
                ends.order_by_key(|end| mtu(*end, interface));
                let [small, large] = ends.map(|end| context.port_through(end, interface));
                found.on_interface(small.id, interface, Some(large.id), smaller_end(context, small, large));
            }
        }
    }
}

fn smaller_end(context: &Context<'_>, port: PortView<'_>, far: PortView<'_>) -> Option<Diagnostic> {
    let ((small, at), (large, far_at)) = port.interface.mtu.known().zip(far.interface.mtu.known())?;
    let (host, host_at) =
        if far.is_switch { context.flow.fabric_of(port.id)?.largest_host_mtu? } else { (large, far_at) };
    if small >= host || !port.is_switch || port.role != PortRole::Data {
        return None;
    }
    let message = text!(
        "RoCE fits this port's MTU of {small}, but hosts send other IP packets of up to {host} bytes, and those are lost."
    );
    let found = diagnostic(Rule::MtuMismatch, "port", message, mtu_line(small, at))
        .citing([mtu_line(large, far_at), mtu_line(host, host_at)]);
    Some(found.fixed_by(Remedy::SetMtu(ample_mtu(context, port.id, large))))
}
