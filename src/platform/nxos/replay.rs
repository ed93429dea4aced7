//! Where NX-OS departs from the shared replay.

use super::Nxos;
use super::config::{Attachment, Block, Config, OwnOpener, Policies};
use crate::model::{Origin, Pairing};
use crate::platform::modal::{self, Apply, Extent, Habits, MapKind, Opener, Selection, Slot, Step};
use crate::syntax::modal::{Form, InterfaceKind, Subject};

type Replay<'a> = modal::Replay<'a, Nxos>;

impl Apply for Nxos {
    const CHANNEL_SETS_MEMBERS: bool = true;
    const KEEPS_DEFAULT_CLASS_LAST: bool = false;
    const FORWARDING: Habits = Habits {
        starts_shut: true,
        always_lists_vlans: true,
        creates_access_vlan: false,
        vlan_holds_vni: true,
        switchport_clears_routing: true,
        has_port_lists: true,
        lists_deny_the_rest: true,
    };

    fn select(config: &mut Config, selection: &Selection, at: Origin) -> Vec<usize> {
        let positions: Vec<usize> = selection.names.iter().map(|name| config.open_interface(*name, at)).collect();
        // A file may open a port twice, and its later block is the one to cite.
        if let [only] = positions[..]
            && config.interfaces[only].1.at.path == at.path
        {
            config.interfaces[only].1.at = at;
        }
        positions
    }

    fn open(Config { own, .. }: &mut Config, opener: &Opener<Self>, extent: Extent, at: Origin) {
        match opener {
            // The policy that `show policy-map system` prints is the one in force.
            Opener::PolicyMap(MapKind::NetworkQos, name) if extent == Extent::SystemPolicies => {
                own.system_policies[Attachment::NetworkQos] = Slot::Set(*name, at)
            }
            Opener::Own(_, OwnOpener::SystemQos) => own.system_qos = own.system_qos.or(Some(at)),
            Opener::Own(_, OwnOpener::VlanConfiguration(vlans))
                if own.vlan_blocks.iter().all(|(known, _)| known != vlans) =>
            {
                own.vlan_blocks.push((vlans.clone(), Block::new(at, false)))
            }
            Opener::Own(_, OwnOpener::VpcDomain(domain)) if own.pairing.is_none() => {
                own.pairing = Some(Pairing { domain: *domain, partner: None })
            }
            _ => {}
        }
    }

    fn remove(config: &mut Config, opener: &Opener<Nxos>, form: Form, at: Origin) {
        if matches!(opener, Opener::Interfaces(selection) if selection.has_vtep()) {
            config.overlay.reset_vtep();
        }
        match opener {
            Opener::Interfaces(selection) if form == Form::Default => {
                for name in &selection.names {
                    *config.interface_mut(*name, at) = Block::new(at, true);
                }
            }
            Opener::Interfaces(selection) => {
                for (name, block) in &mut config.interfaces {
                    if selection.names.contains(name) {
                        let is_gone = !matches!(name.kind, InterfaceKind::Ethernet | InterfaceKind::Channel);
                        *block = Block { removed: is_gone.then_some(at), ..Block::new(block.at, false) };
                    }
                    block.channel.take_if(|channel| selection.names.iter().any(|removed| removed.name == *channel));
                }
            }
            Opener::Own(_, OwnOpener::VlanConfiguration(vlans)) => {
                config.own.vlan_blocks.retain(|(own, _)| own != vlans)
            }
            Opener::Own(_, OwnOpener::VpcDomain(_)) => config.own.pairing = None,
            Opener::Own(_, OwnOpener::Vrf(name)) => config.remove_vrf(*name),
            _ => {}
        }
    }

    fn removes(opener: &Opener<Self>) -> bool {
        !matches!(opener, Opener::Own(_, OwnOpener::SystemQos))
    }

    #[inline]
    fn follow(replay: &mut Replay<'_>, step: &Step<Self>) {
        let config = &mut *replay.config;
        match step {
            // Later output for the same thing replaces earlier output of the same file.
            Step::Begin(Extent::Everything) if !replay.is_first_step => {
                *config = Config { at: config.at, ..Config::default() }
            }
            Step::Begin(Extent::QosMaps) => {
                (config.class_maps, config.policy_maps, config.own.system_policies) = Default::default();
                config.own.maps_complete = true;
            }
            Step::Elision => {
                config.own.maps_complete &= replay.extent != Extent::QosMaps;
                if let Some(policy) = replay.policy() {
                    policy.elided = true;
                }
            }
            _ => {}
        }
    }

    fn invalidate(replay: &mut Replay<'_>, subject: Subject, refused: bool, at: Origin) {
        replay.invalidate_map(subject, refused, at);
        match replay.open {
            Some(Opener::Own(_, OwnOpener::SystemQos)) => {
                doubt_policies(&mut replay.config.own.system_policies, subject, refused)
            }
            None => replay.invalidate_any_port(at),
            _ => {}
        }
        if let Some(class) = replay.class() {
            fn mark<T: Clone>(slot: &mut Slot<T>, setting: Subject, (subject, refused): (Subject, bool)) {
                if subject == setting || subject == Subject::Anything && slot.is_default() {
                    *slot = Slot::invalidated(refused);
                }
            }
            let line = (subject, refused);
            mark(&mut class.group, Subject::Set, line);
            mark(&mut class.own.mtu, Subject::Mtu, line);
            mark(&mut class.own.pause, Subject::Pause, line);
            mark(&mut class.own.share, Subject::Scheduling, line);
            mark(&mut class.own.detect, Subject::Congestion, line);
        }
        replay.each_block(|block| {
            block.invalidate(subject, refused);
            match subject {
                Subject::Pfc => block.own.pfc = Slot::invalidated(refused),
                Subject::Watchdog => block.own.watchdog = Slot::invalidated(refused),
                Subject::LinkPause => block.link_pause[0] = Slot::invalidated(refused),
                Subject::Policy | Subject::QosPolicy | Subject::NetworkQosPolicy | Subject::QueuingPolicy => {
                    doubt_policies(&mut block.own.policies, subject, refused)
                }
                _ => {}
            }
        });
    }

    fn block<'c>(config: &'c mut Config, opener: &OwnOpener) -> Option<&'c mut Block> {
        let OwnOpener::VlanConfiguration(vlans) = opener else { return None };
        config.own.vlan_blocks.iter_mut().find(|(own, _)| own == vlans).map(|(_, block)| block)
    }
}

fn doubt_policies(policies: &mut Policies, subject: Subject, refused: bool) {
    let kind = match subject {
        Subject::QosPolicy => Some(MapKind::Qos),
        Subject::NetworkQosPolicy => Some(MapKind::NetworkQos),
        Subject::QueuingPolicy => Some(MapKind::Queuing),
        _ => None,
    };
    for attachment in Attachment::ALL.into_iter().filter(|attachment| kind.is_none_or(|kind| kind == attachment.kind()))
    {
        policies[attachment].doubt(refused);
    }
}
