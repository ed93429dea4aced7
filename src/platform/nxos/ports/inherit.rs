//! What a port takes from its profiles, its port-channel, its VLANs and `system qos`.

use super::Resolver;
use crate::model::*;
use crate::platform::modal::Slot;
use crate::platform::nxos::config::{Attachment, Block, Config};
use crate::platform::nxos::lints;

/// Far more levels than the switch allows; the bound only ends cycles.
const DEEPEST_PROFILE: usize = 64;

impl Config {
    /// A block's profile, that profile's lines, and so on.
    pub fn profile_chain<'a>(&'a self, block: &Block) -> impl Iterator<Item = (Text, Option<&'a Block>)> + use<'a> {
        let look_up = move |block: &Block| block.profile.value().map(|name| (name, self.profiles.get(&name)));
        std::iter::successors(look_up(block), move |(_, profile)| look_up((*profile)?)).take(DEEPEST_PROFILE + 1)
    }
}

impl Resolver<'_> {
    /// `None` for a block that names no profile.
    pub(super) fn with_profiles(&self, block: &Block) -> Option<Box<Block>> {
        block.profile.value()?;
        let mut resolved = Box::new(block.clone());
        let is_cyclic = self.config.profile_chain(block).count() > DEEPEST_PROFILE;
        // A profile passes on its own lines and its parents' only if it is the enabled one.
        let is_enabled = self
            .config
            .profile_chain(block)
            .next()
            .is_some_and(|(_, profile)| profile.is_none_or(|profile| profile.own.is_enabled_profile));
        for (_, profile) in self.config.profile_chain(block) {
            match profile {
                Some(profile) if is_enabled && !is_cyclic => resolved.inherit(profile),
                Some(_) if !is_cyclic && self.config.complete => break,
                _ => {
                    resolved.inherit(&invalidated(self.config.complete || is_cyclic));
                    break;
                }
            }
        }
        Some(resolved)
    }

    /// A member's settings are its port-channel's, where the channel has them.
    pub(super) fn with_channel(&mut self, member: Text, lines: &Block, channel_name: Text, channel: &Block) -> Block {
        let mut merged = channel.clone();
        merged.inherit(lines);
        if self.whole(channel).is_some() {
            merged.own.policies = channel.own.policies.clone();
        }
        merged.complete = channel.complete && lines.complete;
        merged.is_cut |= lines.is_cut;
        merged.own.pfc_status = lines.own.pfc_status;
        merged.lldp_off = lines.lldp_off;
        merged.shutdown = if lines.is_shut() { lines.shutdown } else { channel.shutdown };
        merged.has_lines = true;
        lints::member_conflicts(member, lines, channel_name, channel, self.device);
        merged
    }

    /// One account of Cisco's guide has a Nexus 9000 apply the whole switch's policy to FEX ports alone.
    pub(super) fn doubt_system_classifier(&mut self, port: &Port) {
        let system = self.config.own.system_policies[Attachment::QosInput].set().map(|(_, at)| at);
        let relies_on_it = system.is_some() && port.interface.classifier.origin() == system;
        if relies_on_it && !port.down && port.pfc.is(Pfc::On) && self.config.uses_modern_classes() {
            let message = "a Nexus 9000 may apply the qos policy under `system qos` to FEX ports only, and is assumed to apply it to all";
            self.device.assume(Topic::Classification, message, "attach the policy to each RoCE port");
        }
    }

    /// A VLAN's policy, else the whole switch's, covers a port that has none.
    pub(super) fn inherit_classifier(&self, port: &mut Port, block: &Block) {
        let config = self.config;
        let system = config.own.system_policies[Attachment::QosInput];
        if !system.is_default() {
            port.interface.classifier = self.classifier(system.optional(None));
        }
        for (vlans, vlan_block) in
            config.own.vlan_blocks.iter().filter(|(_, block)| !block.own.policies[Attachment::QosInput].is_default())
        {
            let classifier = self.classifier(vlan_block.own.policies[Attachment::QosInput].optional(None));
            match port.interface.mode.value() {
                Some(Mode::Access(vlan)) if vlans.contains(*vlan) => port.interface.classifier = classifier,
                Some(Mode::Trunk { allowed, .. }) => {
                    port.vlan_interfaces.extend(vlans.iter().filter(|vlan| allowed.contains(*vlan)).map(|vlan| {
                        Interface {
                            mtu: port.interface.mtu,
                            classifier: classifier.clone(),
                            addresses: Vec::new(),
                            ..Interface::tagged(vlan, None)
                        }
                    }))
                }
                _ => {}
            }
        }
        port.interface.inherits_classifier = !port.lacks_classifier();
        // The line to fix is the profile's, when a disabled profile holds the policy.
        let disabled = self
            .config
            .profile_chain(block)
            .next()
            .and_then(|(_, profile)| profile)
            .filter(|profile| !profile.own.is_enabled_profile);
        if let Some(profile) = disabled
            .filter(|profile| port.lacks_classifier() && profile.own.policies[Attachment::QosInput].set().is_some())
        {
            port.dormant_profile = block.profile.value().map(|name| Parent { name, at: profile.at });
        }
    }
}

/// Stands for a profile whose lines cannot be known.
fn invalidated(has_finding: bool) -> Block {
    let mut block =
        Block { mtu: Slot::invalidated(has_finding), switchport: Slot::invalidated(has_finding), ..Block::default() };
    (block.own.pfc, block.own.watchdog) = (Slot::invalidated(has_finding), Slot::invalidated(has_finding));
    block.own.policies[Attachment::QosInput] = Slot::invalidated(has_finding);
    block
}
