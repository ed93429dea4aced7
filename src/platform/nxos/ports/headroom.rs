//! What a port keeps free for the traffic that arrives after a pause.

use std::sync::Arc;

use super::Resolver;
use crate::model::*;
use crate::platform::modal::MapKind;
use crate::platform::nxos::config::{Attachment, Block};
use crate::platform::nxos::policies::InForce;

/// Cisco asks for thresholds on longer cables.
const DEFAULT_CABLE_M: u32 = 100;

impl Resolver<'_> {
    pub(super) fn headroom(&mut self, block: &Block) -> Option<Arc<Headroom>> {
        let places = [&block.own.policies, &self.config.own.system_policies];
        let queuing = places.into_iter().find_map(|policies| policies[Attachment::QueuingInput].value());
        if !self.headrooms.contains_key(&queuing) {
            self.headrooms.insert(queuing, self.stated(queuing).map(Arc::new));
        }
        let stated = self.headrooms.get(&queuing)?;
        let Some(speed) = block.own.speed_mbps.set() else { return stated.clone() };
        Some(Arc::new(Headroom { speed_mbps: Some(speed).into(), ..stated.as_deref().cloned().unwrap_or_default() }))
    }

    /// An input queuing policy's sizes beat those of network-qos.
    fn stated(&self, queuing: Option<Text>) -> Option<Headroom> {
        let (config, InForce::Policy(_, network_qos)) = (self.config, self.network_qos) else { return None };
        let input = queuing.and_then(|name| config.policy(MapKind::Queuing, name));
        let mut headroom = Headroom::default();
        let lossless = Priority::all().map(ClassId::from).filter(|group| self.classes[group.index()].is_lossless());
        for group in lossless {
            let pause = |kind, policy| config.class_for(kind, policy, group).get()??.own.pause.set();
            let own =
                input.and_then(|policy| pause(MapKind::Queuing, policy)).filter(|(own, _)| own.headroom.is_some());
            let Some((pause, at)) = own.or_else(|| pause(MapKind::NetworkQos, network_qos)) else { continue };
            match pause.headroom {
                // Sizes that are out of order have a finding of their own.
                Some(bytes) => headroom.bytes.extend((!pause.lacks_headroom).then_some((group, bytes, at))),
                None if config.complete && !config.own.legacy => {
                    headroom.cable_m = Fact::Known(DEFAULT_CABLE_M, at.by_default())
                }
                None => {}
            }
        }
        Some(headroom).filter(|found| *found != Headroom::default())
    }
}
