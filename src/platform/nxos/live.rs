//! Lets saved output speak for the switch, except about what a change edits.

use super::config::{Attachment, Config, Pause, PolicyMap};
use super::script::Script;
use super::show::PfcStatus;
use super::{builtin, ports};
use crate::base::Order;
use crate::base::error::Result;
use crate::model::{ClassId, Device, Mtu, Port, Text, Topic};
use crate::platform::modal::{self, Configured, MapKind, Slot};

/// What `show policy-map system` prints, as a configuration.
pub fn system_policies(scripts: &[&Script]) -> Result<Config> {
    let mut shown = Config::default();
    if let Some(script) = scripts.iter().rfind(|script| !script.own.system_policies.is_empty()) {
        let steps = script.own.system_policies.clone();
        modal::replay(&mut shown, &Script { at: script.at, steps, ..Script::default() })?;
    }
    Ok(shown)
}

/// The name of the network-qos policy in force, and each class that pauses, with its MTU.
type Effect = (Option<Text>, Vec<(Text, Pause, Mtu)>);

pub fn effect(config: &Config) -> Effect {
    let name = config.own.system_policies[Attachment::NetworkQos].value().filter(|name| !builtin::is_policy(name));
    let classes =
        name.and_then(|name| config.policy(MapKind::NetworkQos, name)).into_iter().flat_map(|map| &map.classes);
    let mut paused: Vec<_> = classes
        .filter_map(|class| {
            Some((class.name, class.own.pause.value()?, class.own.mtu.value().unwrap_or(Mtu::STANDARD)))
        })
        .collect();
    paused.order_by_key(|(name, ..)| *name);
    (name, paused)
}

/// Puts the network-qos policy that the switch shows in the place of the one that its config attaches.
pub fn put_in_force(config: &mut Config, mut shown: Config) {
    let (written, attached) = (effect(config), shown.own.system_policies[Attachment::NetworkQos]);
    if let Some(name) = attached.value()
        && let Some(mut policy) = shown.policy_maps.remove(&(MapKind::NetworkQos, name))
    {
        if let Some(own) = config.policy(MapKind::NetworkQos, name) {
            fill_in(&mut policy, own);
        }
        config.policy_maps.insert((MapKind::NetworkQos, name), policy);
        let slot = &mut config.own.system_policies[Attachment::NetworkQos];
        if slot.value() != Some(name) {
            *slot = attached;
        }
    }
    modal::add_missing(&mut config.class_maps, shown.class_maps);
    modal::add_missing(&mut config.policy_maps, shown.policy_maps);
    config.commands.append(shown.commands);
    if config.own.maps_complete && effect(config) != written {
        let message = "`show policy-map system` differs from the config, and is taken to be what is in force";
        config.assume(Topic::Attachment, message);
    }
}

/// Takes the config's lines where the output agrees with them or does not show them.
fn fill_in(shown: &mut PolicyMap, written: &PolicyMap) {
    shown.at = written.at;
    // The default class is printed last, so output without it may be cut short.
    let is_default = |name: Text| builtin::group(MapKind::NetworkQos, &name) == Some(ClassId::ZERO);
    let is_whole = !std::mem::replace(&mut shown.elided, written.elided)
        && shown.classes.iter().any(|class| is_default(class.name));
    shown.classes.retain(|class| !class.name.is_empty());
    for own in &written.classes {
        let Some(class) = shown.classes.iter_mut().find(|class| class.name == own.name) else {
            shown.classes.extend((!is_whole).then(|| own.clone()));
            continue;
        };
        let (pause, mtu) = (class.own.pause, class.own.mtu);
        *class = own.clone();
        let priorities = |slot: Slot<Pause>| slot.value().map(|pause| pause.priorities);
        let differs = match priorities(pause) {
            Some(None) => own.own.pause.is_default(),
            Some(named) => priorities(own.own.pause) != Some(named),
            None => is_whole && pause.is_default() && !own.own.pause.is_default(),
        };
        if differs {
            class.own.pause = pause;
        }
        if mtu.value().is_some_and(|mtu| mtu != own.own.mtu.value().unwrap_or(Mtu::STANDARD)) {
            class.own.mtu = mtu;
        }
    }
}

pub fn pfc_status(scripts: &[&Script]) -> Vec<PfcStatus> {
    scripts.iter().flat_map(|script| &script.own.pfc_status).copied().collect()
}

/// Forgets what the rows that are `old` say of each setting that differs between two configurations.
pub fn outdate(rows: &mut Vec<PfcStatus>, old: &[PfcStatus], device: &Device, configs: [&Config; 2]) {
    let [before, after] = configs.map(|config| Configured::new(device, |spare| _ = ports::resolve(config, spare)));
    let content = |row: &PfcStatus| (row.port, row.mode, row.running, row.priorities);
    rows.retain_mut(|row| {
        if !old.iter().any(|own| content(own) == content(row)) {
            return true;
        }
        let has_other_priorities = before.differs(&after, row.port.name, |port| port.paused_priorities().get());
        row.priorities.take_if(|_| has_other_priorities);
        let mode = |port: &Port| (port.pfc.get(), port.negotiates.get(), port.down);
        !before.differs(&after, row.port.name, mode) && (row.running || !has_other_priorities)
    });
}
