//! Cisco NX-OS. A file becomes scripts, scripts replay into a configuration, and that resolves
//! into the model.

mod acl;
mod blocks;
mod builtin;
mod config;
mod fix;
mod interface_name;
mod keywords;
mod parse;
mod policies;
mod ports;
mod probe;
mod replay;
mod script;
mod show;
mod statement;
mod validate;

pub use fix::{commands, join_commands};
pub use probe::probe_commands;
pub use script::{Script, read, read_typed};

use self::config::{Config, PolicyMap, Slot};
use self::statement::MapKind;
use crate::error::Result;
use crate::model::{Assumption, Device, Topic};

/// The command whose output settles a topic.
pub fn collect_command(topic: Topic) -> &'static str {
    match topic {
        Topic::Attachment => "show running-config ipqos",
        Topic::Link => "show lldp neighbors detail",
        _ => "show running-config",
    }
}

/// Fills a device from its scripts, of which at most one is a complete config.
pub fn build(device: &mut Device, scripts: &[Script], typed: &[Script], declared_complete: Option<bool>) -> Result<()> {
    let fresh = || Config { at: device.at, legacy: scripts.iter().any(|script| script.legacy), ..Config::default() };
    let (whole, parts): (Vec<&Script>, Vec<&Script>) = scripts.iter().partition(|script| script.is_complete());
    let mut config = fresh();
    parts.iter().try_for_each(|script| replay::replay(&mut config, script))?;
    if let Some(script) = whole.last() {
        // Excerpts may be stale, so beside a complete config they only supply missing definitions.
        let parts = std::mem::replace(&mut config, fresh());
        replay::replay(&mut config, script)?;
        config.class_maps = parts.class_maps.into_iter().chain(config.class_maps).collect();
        config.policy_maps = parts.policy_maps.into_iter().chain(config.policy_maps).collect();
        if script.is_cut_short() && declared_complete.is_none() {
            let message = "the running-config stops before its usual last lines, so it may be cut short".into();
            config.assumptions.push(Assumption {
                topic: Topic::Attachment,
                message,
                collect: "show running-config".into(),
            });
        }
    }
    config.complete = declared_complete.unwrap_or(!whole.is_empty());
    config.maps_complete |= config.complete;
    config.legacy |=
        config.class_maps.keys().any(|(kind, name)| *kind == MapKind::Queuing && !builtin::is_class(*kind, name));
    config.legacy &= !config.uses_modern_classes();
    config.nexus_5000 = scripts.iter().any(|script| script.nexus_5000);
    if config.nexus_5000 {
        config.lldp.inherit(&Slot::Set(true, device.at.by_default()));
    }
    for status in scripts.iter().flat_map(|script| &script.pfc_status) {
        let position = config.open_interface(status.port, status.at);
        config.interfaces[position].1.pfc_status = Some(*status);
    }
    typed.iter().try_for_each(|script| replay::replay(&mut config, script))?;
    // Captured output cannot know which priorities a typed policy pauses.
    let pause_lines =
        config.policy_maps.values().flat_map(|policy| &policy.classes).filter_map(|class| class.pause.set());
    let attached = config.system_policies[statement::Attachment::NetworkQos].set().map(|(_, at)| at);
    if pause_lines.map(|(_, at)| at).chain(attached).any(|at| typed.iter().any(|script| script.at.path == at.path)) {
        config
            .interfaces
            .iter_mut()
            .filter_map(|(_, block)| block.pfc_status.as_mut())
            .for_each(|status| status.priorities = None);
    }
    device.neighbours = scripts.iter().flat_map(|script| script.neighbours.iter().copied()).collect();
    resolve(config, device);
    Ok(())
}

fn resolve(mut config: Config, device: &mut Device) {
    device.complete = config.complete;
    device.pairing = config.pairing.take();
    device.notices.append(&mut config.notices);
    device.assumptions.append(&mut config.assumptions);
    validate::validate(&config, &mut device.notices);
    ports::resolve(&config, device);
    device.is_fragment =
        !config.complete && config.policies(MapKind::NetworkQos).any(|(_, policy)| PolicyMap::pauses(policy));
}
