//! Stores one setting in an interface or in a policy's class.

use crate::model::*;
use crate::platform::nxos::config::{Block, PolicyClass, Slot};
use crate::platform::nxos::interface_name::InterfaceName;
use crate::platform::nxos::statement::{Action, PortSetting};

pub(super) fn port_setting(block: &mut Block, setting: &PortSetting, negated: bool, at: Origin) {
    block.has_lines = true;
    match setting {
        PortSetting::Shutdown => block.shutdown = Slot::typed(Some(()), negated, at),
        PortSetting::Switchport => block.switchport = Slot::Set(!negated, at),
        PortSetting::Trunk(trunk) => block.trunk = Slot::typed(Some(*trunk), negated, at),
        PortSetting::AccessVlan(vlan) => block.access_vlan = Slot::typed(*vlan, negated, at),
        PortSetting::NativeVlan(vlan) => block.native_vlan = Slot::typed(*vlan, negated, at),
        PortSetting::AllowedVlans(edit) => {
            block.allowed_vlans = Slot::typed(Some(edit.applied_to(block.allowed_vlans.value())), negated, at);
        }
        PortSetting::Monitor => block.is_monitor = !negated,
        PortSetting::ChannelGroup(number) => block.channel = number.filter(|_| !negated).map(InterfaceName::channel),
        PortSetting::Inherit(name) if negated => drop(block.profile.take_if(|(own, _)| own == name)),
        PortSetting::Inherit(name) => block.profile = Some((*name, at)),
        PortSetting::StateEnabled => block.is_enabled_profile = !negated,
        PortSetting::Encapsulation(vlan) => block.encapsulation = vlan.filter(|_| !negated),
        PortSetting::UntaggedCos(cos) => block.untagged_cos = cos.filter(|_| !negated),
        PortSetting::PeerLink => block.is_peer_link = !negated,
        PortSetting::VrfMember(name) => block.vrf = name.filter(|_| !negated),
        PortSetting::Lldp { receive } => block.lldp_off[usize::from(*receive)] = negated.then_some(at),
        PortSetting::Pfc(mode) => {
            block.pfc = Slot::typed(*mode, negated, at);
            block.pfc_status = None;
        }
        PortSetting::LinkPause { receive: true, on } => block.pause_receive = Slot::typed(Some(*on), negated, at),
        PortSetting::LinkPause { receive: false, on } => block.pause_send = Slot::typed(Some(*on), negated, at),
        PortSetting::Description(text) => block.description = (!negated).then(|| (text.clone(), at)),
        PortSetting::Address { address, .. } if negated => {
            block.addresses.retain(|(own, _)| address.is_some_and(|address| address != *own))
        }
        PortSetting::Address { address, replaces } => {
            if *replaces {
                block.addresses.retain(|(own, _)| own.family() != IpFamily::V4);
            }
            block.addresses.extend(address.map(|address| (address, at)));
            block.switchport.inherit(&Slot::Set(false, at));
        }
    }
}

pub(super) fn class_action(class: &mut PolicyClass, action: Action, negated: bool, at: Origin) {
    match action {
        Action::SetGroup(group) => class.group = Slot::typed(group, negated, at),
        Action::SetDscp(dscp) => class.dscp = Slot::typed(dscp, negated, at),
        Action::SetCos(cos) => class.cos = Slot::typed(cos, negated, at),
        Action::Police { can_drop } => class.policer = (can_drop && !negated).then_some(at),
        Action::Pause(pause) => class.pause = Slot::typed(Some(pause), negated, at),
        Action::Priority => class.priority = Slot::typed(Some(()), negated, at),
        Action::Share { of_remaining, .. }
            if negated && class.share.value().is_some_and(|own| own.1 != of_remaining) => {}
        Action::Share { percent, of_remaining } => {
            class.share = Slot::typed(percent.map(|percent| (percent, of_remaining)), negated, at)
        }
        Action::Detect(detect) if negated && class.detect.value().is_some_and(|own| own.is_afd != detect.is_afd) => {}
        Action::Detect(detect) => class.detect = Slot::typed(Some(detect), negated, at),
    }
}
