//! What each NX-OS command of a fix disrupts, and what undoes it.

use super::Nxos;
use super::config::{Attachment, Block, Config, Policies, PolicyClass};
use crate::base::Order;
use crate::model::*;
use crate::platform::modal::undo::{self, Lines, Maps, beside, opposite, reattach, restore};

const WATCHDOG: &str = "priority-flow-control watch-dog-interval";

pub fn complete(config: &Config, edits: Vec<Edit>) -> Vec<Edit> {
    let edits = edits.into_iter().map(|edit| Edit { disrupts: disruption(&edit), ..edit });
    undo::attach(edits, |edit| undoing(config, edit))
}

fn disruption(edit: &Edit) -> Option<Disruption> {
    let line = edit.context.first().filter(|header| header.starts_with("policy-map")).unwrap_or(&edit.command);
    match line.split(' ').collect::<Vec<_>>()[..] {
        ["policy-map" | "service-policy", "type", "queuing" | "network-qos", ..] => Some(Disruption::LossOnEveryPort),
        ["mtu" | "flowcontrol" | "inherit" | "state" | "system", ..] => Some(Disruption::Undocumented),
        _ => None,
    }
}

pub fn maps(config: &Config) -> Maps<'_, Nxos> {
    Maps { config, is_whole: config.own.maps_complete, own_lines }
}

fn own_lines(config: &Config, PolicyClass { own, .. }: &PolicyClass) -> Lines {
    let set = [own.mtu.line()?, own.pause.line()?, own.priority.line()?, own.share.line()?, own.detect.line()?];
    config.commands.retyped(set)
}

/// What [`of_block`] reads.
pub fn settings(block: &Block) -> impl PartialEq + use<> {
    let own = &block.own;
    let policy = |position: usize| own.policies[Attachment::ALL[position]].bare();
    let policies: [_; Attachment::ALL.len()] = std::array::from_fn(policy);
    (undo::port_settings(block), own.pfc.bare(), own.watchdog.bare(), policies)
}

fn undoing(config: &Config, edit: &Edit) -> Option<Vec<Edit>> {
    let (own, command) = (&config.own, edit.command.as_str());
    if let Some(name) = edit.interface {
        let (block, is_whole) = config.block_of(name)?;
        let lines = of_block(block, is_whole, command)?;
        return Some([beside(edit, lines.clone()), of_members(config, name, edit, &lines)].concat());
    }
    let lines = match edit.context.first().map(|header| header.split(' ').collect::<Vec<_>>()).as_deref() {
        Some(["system", "qos"]) => of_policies(&own.system_policies, own.maps_complete, command),
        Some(["port-profile", name]) => of_block(config.profiles.get(&Text::new(name))?, config.complete, command),
        Some(["vlan", "configuration", vlans]) => {
            let (_, block) = own.vlan_blocks.iter().find(|(own, _)| own.to_string() == *vlans)?;
            of_block(block, config.complete, command)
        }
        Some(_) => return maps(config).undo(edit),
        None if command.starts_with(WATCHDOG) => restore(&own.watchdog, config.complete, watchdog, opposite(command)),
        None if command.starts_with("system jumbomtu") => {
            restore(&own.jumbo_mtu, config.complete, |mtu| format!("system jumbomtu {mtu}"), opposite(command))
        }
        None => Some(vec![opposite(command)]),
    };
    Some(beside(edit, lines?))
}

/// A port-channel passes these settings on, so a member that had another value loses it.
fn of_members(config: &Config, channel: Text, edit: &Edit, shared: &[String]) -> Vec<Edit> {
    let is_passed_on =
        ["mtu", "flowcontrol", "priority-flow-control mode"].iter().any(|own| edit.command.starts_with(own));
    if !is_passed_on || !channel.starts_with("port-channel") {
        return Vec::new();
    }
    let is_member = |name: &Text| config.interface(*name).is_some_and(|block| block.channel == Some(channel));
    let mut members: Vec<Text> = config.interface_index.keys().copied().filter(is_member).filter_map(safe).collect();
    members.order_by(|left, right| natural_order(left, right));
    let own_lines = |name: Text| {
        let lines = of_block(config.interface(name)?, false, &edit.command).filter(|lines| lines != shared)?;
        Some(lines.into_iter().map(move |command| Edit { interface: Some(name), command, ..edit.clone() }))
    };
    members.into_iter().filter_map(own_lines).flatten().collect()
}

fn watchdog(is_on: bool) -> String {
    format!("{WATCHDOG} {}", if is_on { "on" } else { "off" })
}

fn of_block(block: &Block, is_whole: bool, command: &str) -> Lines {
    let words: Vec<&str> = command.split(' ').collect();
    let mode = |pfc| match pfc {
        Pfc::On => "priority-flow-control mode on".into(),
        Pfc::Off => "priority-flow-control mode off".into(),
        Pfc::Auto => "priority-flow-control mode auto".into(),
    };
    match words[..] {
        ["priority-flow-control", "mode", _] => restore(&block.own.pfc, is_whole, mode, opposite(command)),
        ["priority-flow-control", ..] => restore(&block.own.watchdog, is_whole, watchdog, opposite(command)),
        ["service-policy", ..] => of_policies(&block.own.policies, is_whole, command),
        ["inherit", ..] => reattach(&block.profile, is_whole, command),
        ["state", "enabled"] => Some(vec![opposite(command)]),
        _ => undo::of_port(block, is_whole, &words),
    }
}

fn of_policies(policies: &Policies, is_whole: bool, command: &str) -> Lines {
    let attachment = Attachment::ALL.into_iter().find(|own| command.starts_with(&own.command(Text::default())))?;
    reattach(&policies[attachment], is_whole, command)
}
