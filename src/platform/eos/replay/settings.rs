//! Stores one setting in an interface, a profile, a queue or a policy's class.

use crate::model::*;
use crate::platform::eos::config::{Block, PolicyClass, Qos, QueueLines};
use crate::platform::eos::statement::{Action, Form, PortSetting, QosSetting, QueueSetting, Trust};
use crate::platform::modal::Slot;

/// A setting whose `no` form turns it off, which is not the same as its default.
fn switched(form: Form, at: Origin) -> Slot<bool> {
    Slot::typed(Some(form == Form::Plain), form == Form::Default, at)
}

pub fn port_setting(block: &mut Block, setting: &PortSetting, form: Form, at: Origin) {
    let undoes = form != Form::Plain;
    match setting {
        PortSetting::Shutdown => block.shutdown = switched(form, at),
        PortSetting::Switchport => block.switchport = switched(form, at),
        PortSetting::Mtu(mtu) => block.mtu = Slot::typed(*mtu, undoes, at),
        PortSetting::FrameLimit { receive, bytes } => {
            block.frame_limits[usize::from(*receive)] = Slot::typed(*bytes, undoes, at)
        }
        PortSetting::Mode(mode) => block.mode = Slot::typed(*mode, undoes, at),
        PortSetting::AccessVlan(vlan) => block.access_vlan = Slot::typed(*vlan, undoes, at),
        PortSetting::NativeVlan(vlan) => block.native_vlan = Slot::typed(*vlan, undoes, at),
        PortSetting::AllowedVlans(edit) => {
            block.allowed_vlans = Slot::typed(Some(edit.applied_to(block.allowed_vlans.value())), undoes, at)
        }
        PortSetting::Translation => block.translates_vlans |= !undoes,
        PortSetting::ChannelGroup(name) => block.channel = name.filter(|_| !undoes),
        PortSetting::Encapsulation(vlan) => block.encapsulation = vlan.filter(|_| !undoes),
        PortSetting::Vrf(name) => block.vrf = name.filter(|_| !undoes),
        PortSetting::Profile(name) => attach(&mut block.profile, *name, undoes, at),
        PortSetting::ServiceProfile(name) => attach(&mut block.service_profile, *name, undoes, at),
        PortSetting::TrafficPolicy => block.has_traffic_policy = !undoes,
        PortSetting::Lldp { receive } => block.lldp_off[usize::from(*receive)] = (form == Form::No).then_some(at),
        PortSetting::Dcbx(on) => block.dcbx = Slot::typed(Some(*on), undoes, at),
        PortSetting::LinkPause { receive, on } => {
            block.link_pause[usize::from(!receive)] = Slot::typed(Some(*on), undoes, at)
        }
        PortSetting::Description(text) => block.description = (!undoes).then_some((*text, at)),
        PortSetting::Address { address, replaces } if undoes => {
            let is_removed = |own: &Address| address.map_or(*replaces == own.ip.is_ipv4(), |address| address == *own);
            block.addresses.retain(|(own, _)| !is_removed(own));
        }
        PortSetting::Address { address, replaces } => {
            block.addresses.retain(|(own, _)| !replaces || own.family() != IpFamily::V4);
            block.addresses.extend(address.map(|address| (address, at)));
            // Only a routed port takes an address.
            block.switchport.inherit(&Slot::Set(false, at));
        }
        PortSetting::TunnelVlans { .. } | PortSetting::TunnelVrf(_) | PortSetting::TunnelCopiesDscp => {}
    }
}

/// Detaching a name other than the one attached changes nothing.
fn attach(slot: &mut Slot<Text>, name: Option<Text>, undoes: bool, at: Origin) {
    if !undoes || slot.value().zip(name).is_none_or(|(attached, name)| attached == name) {
        *slot = Slot::typed(name, undoes, at);
    }
}

pub fn qos_setting(qos: &mut Qos, setting: QosSetting, form: Form, at: Origin) {
    let undoes = form != Form::Plain;
    qos.has_lines = true;
    match setting {
        QosSetting::Trust(_) if form == Form::No => qos.trust = Slot::Set(Trust::Nothing, at),
        QosSetting::Trust(trust) => qos.trust = Slot::typed(trust, undoes, at),
        QosSetting::DefaultCos(cos) => qos.default_cos = Slot::typed(cos, undoes, at),
        QosSetting::Policy(name) => attach(&mut qos.policy, name, undoes, at),
        QosSetting::Pfc(on) => qos.pfc = Slot::typed(Some(on), undoes, at),
        QosSetting::NoDrop(priorities, no_drop) => priorities
            .iter()
            .for_each(|priority| qos.no_drop[priority.index()] = Slot::typed(Some(no_drop), undoes, at)),
        QosSetting::Watchdog => qos.watchdog = switched(form, at),
        QosSetting::WatchdogTimer => qos.watchdog_timer = Slot::typed(Some(()), undoes, at),
    }
}

pub fn queue_setting(queue: &mut QueueLines, setting: QueueSetting, form: Form, at: Origin) {
    let undoes = form != Form::Plain;
    match setting {
        QueueSetting::Strict => queue.strict = switched(form, at),
        QueueSetting::Share(share) => queue.share = Slot::typed(share, undoes, at),
        QueueSetting::Ecn(thresholds) => queue.ecn = Slot::typed(Some(thresholds), undoes, at),
        QueueSetting::Drop => queue.drop = Slot::typed(Some(()), undoes, at),
    }
}

pub fn class_action(class: &mut PolicyClass, action: Action, undoes: bool, at: Origin) {
    match action {
        Action::SetClass(number) => class.class = Slot::typed(number, undoes, at),
        Action::SetDscp(dscp) => class.dscp = Slot::typed(dscp, undoes, at),
        Action::SetCos(cos) => class.cos = Slot::typed(cos, undoes, at),
        Action::Police => class.policer = (!undoes).then_some(at),
    }
}
