//! Says whether a NIC's link would still be lossless once its setup has run again.

use super::context::Context;
use crate::model::{Diagnostic, Port, Sending, text};
use crate::network::PortId;

/// Why traffic would lose its protection between a NIC and the port that it is linked to.
fn fault(sending: &Sending, peer: Option<&Port>) -> Option<String> {
    let paused = sending.paused?;
    let far = peer.and_then(|peer| peer.paused()).filter(|far| !far.is_empty());
    if paused.is_empty() {
        return far.map(|_| "it would have no PFC".to_owned());
    }
    let protected = peer.filter(|peer| peer.nic.is_none()).map(Port::lossless_dscps).filter(|dscps| !dscps.is_empty());
    let of_marking = sending.markings.iter().find_map(|&(dscp, priority)| match priority {
        Some(priority) if !paused.contains(priority) => {
            Some(format!("DSCP {dscp} would leave on priority {priority}, which has no PFC"))
        }
        _ if protected.is_some_and(|dscps| !dscps.contains(dscp)) => {
            Some(format!("the switch does not keep DSCP {dscp} lossless"))
        }
        Some(priority) if far.is_some_and(|far| !far.contains(priority)) => {
            Some(format!("the far end has no PFC on priority {priority}"))
        }
        _ => None,
    });
    of_marking.or_else(|| {
        far.filter(|far| (*far & paused).is_empty()).map(|_| format!("the far end has no PFC on priority {paused}"))
    })
}

pub fn with_forecast(context: &Context<'_>, id: PortId, diagnostic: Diagnostic) -> Diagnostic {
    let Some(next) = diagnostic.next_boot.as_deref() else { return diagnostic };
    let network = context.network;
    let peer = network.peer(id).or_else(|| context.guessed_port(id)).map(|peer| network.port(peer));
    let now = Sending::of(network.port(id));
    let is_known = next.paused.is_some() && next.markings.iter().all(|(_, priority)| priority.is_some());
    let forecast = match (fault(&now, peer), fault(next, peer), now.rdma_mtu.zip(next.rdma_mtu)) {
        (None, Some(reason), _) => format!("The next boot would break RoCE: {reason}."),
        (Some(_), Some(reason), _) => format!("RoCE would still not be lossless after the next boot: {reason}."),
        (_, None, Some((old, new))) if old != new => format!(
            "The next boot would change the RDMA MTU from {old} to {new}, which breaks RoCE unless its peers and switches suit that."
        ),
        _ if peer.is_none() || !is_known => "Whether the next boot would break RoCE is not known.".to_owned(),
        _ => "The next boot would not break RoCE on this link.".to_owned(),
    };
    Diagnostic { message: text!("{} {forecast}", diagnostic.message), ..diagnostic }
}
