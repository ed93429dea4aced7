//! Finds the commands that put back what a configuration had where an edit changes it.

use super::{Block, Config, Criterion, MapKind, PolicyClass, Slot, Vendor};
use crate::model::*;

/// Commands for the edit's own mode. `None` where the input does not show what was there.
pub type Lines = Option<Vec<String>>;

/// Retypes a setting, or removes it where the block had none.
pub fn restore<T: Clone>(slot: &Slot<T>, is_whole: bool, line: impl FnOnce(T) -> String, removal: String) -> Lines {
    match slot {
        Slot::Set(value, _) => Some(vec![line(value.clone())]),
        Slot::Absent if !is_whole => None,
        Slot::Absent | Slot::Reset(_) | Slot::Invalid => Some(vec![removal]),
        Slot::Unread => None,
    }
}

/// For a command that ends in a name, which is detached before the old one is attached again.
pub fn reattach(slot: &Slot<Text>, is_whole: bool, command: &str) -> Lines {
    let (start, removal) = (command.rsplit_once(' ')?.0, format!("no {command}"));
    match slot.value() {
        Some(old) if command == format!("{start} {old}") => Some(Vec::new()),
        Some(old) => Some(vec![removal, format!("{start} {}", safe(old)?)]),
        None => restore(slot, is_whole, |_| String::new(), removal),
    }
}

/// Types lines in an edit's mode. One that repeats the edit is left out, since the edit then changed nothing.
pub fn beside(edit: &Edit, lines: Vec<String>) -> Vec<Edit> {
    let lines = lines.into_iter().filter(|line| *line != edit.command);
    lines.map(|command| Edit { command, undo: None, ..edit.clone() }).collect()
}

/// The interface commands that every CLI has.
pub fn of_port<V: Vendor>(block: &Block<V>, is_whole: bool, words: &[&str]) -> Lines {
    match *words {
        ["mtu", _] => restore(&block.mtu, is_whole, |mtu| format!("mtu {mtu}"), "no mtu".into()),
        ["flowcontrol", way, _] => {
            let line = |is_on| format!("flowcontrol {way} {}", if is_on { "on" } else { "off" });
            restore(&block.link_pause[usize::from(way != "receive")], is_whole, line, line(false))
        }
        ["switchport", "trunk", "allowed", "vlan", "add", vlan] => {
            let (added, start) = (VlanSet::parse(vlan)?, "switchport trunk allowed vlan");
            let line = |old: VlanSet| format!("{start} {} {vlan}", if old.overlaps(&added) { "add" } else { "remove" });
            restore(&block.allowed_vlans, is_whole, line, format!("no {start}"))
        }
        _ => None,
    }
}

/// What [`of_port`] reads.
pub fn port_settings<V: Vendor>(block: &Block<V>) -> impl PartialEq + use<V> {
    let link_pause = (block.link_pause[0].bare(), block.link_pause[1].bare());
    (
        block.complete,
        block.is_cut,
        block.channel,
        block.profile.bare(),
        block.mtu.bare(),
        link_pause,
        block.allowed_vlans.bare(),
    )
}

/// The class-maps and policy-maps of a configuration.
pub struct Maps<'c, V: Vendor> {
    pub config: &'c Config<V>,
    /// Absent lines are absent on the switch.
    pub is_whole: bool,
    /// The lines that only this vendor's classes have.
    pub own_lines: fn(&Config<V>, &PolicyClass<V>) -> Lines,
}

impl<V: Vendor> Maps<'_, V> {
    /// Retypes a class under a name, in front of the class that follows it now.
    pub fn retype(&self, header: &str, name: Text, meant: Text) -> Option<Vec<Edit>> {
        let (kind, policy) = map_named(header)?;
        let classes = &self.config.policy(kind, policy)?.classes;
        let position = classes.iter().position(|class| class.name == name)?;
        let mut class = class_header(kind, safe(meant)?);
        // Only classifiers have an order, and the switch has no class whose class-map is missing.
        let is_there = |next: &&PolicyClass<V>| self.config.class_maps.contains_key(&(kind, next.name));
        if let Some(next) = classes[position + 1..].iter().find(is_there).filter(|_| kind == MapKind::Qos) {
            class = format!("{class} insert-before {}", safe(next.name)?);
        }
        let (lines, context) = (self.lines(&classes[position])?, [header.to_owned(), class]);
        let bare = lines.is_empty().then(|| Edit::within(&context[..1], &context[1]));
        Some(lines.into_iter().map(|line| Edit::within(&context, line)).chain(bare).collect())
    }

    /// Replaces a class whose name is misspelt.
    pub fn rename(&self, header: &str, name: Text, meant: Text) -> Option<Vec<Edit>> {
        let (kind, policy) = map_named(header)?;
        let is_new = self.config.policy(kind, policy)?.classes.iter().all(|class| class.name != meant);
        let removal = Edit::within(&[header.to_owned()], format!("no {}", class_header(kind, safe(name)?)));
        Some([vec![removal], self.retype(header, name, meant).filter(|_| is_new)?].concat())
    }

    fn lines(&self, class: &PolicyClass<V>) -> Lines {
        let set = [class.group.line()?, class.dscp.line()?, class.cos.line()?, class.policer];
        Some([self.config.commands.retyped(set)?, (self.own_lines)(self.config, class)?].concat())
    }

    /// For an edit within a class-map or a policy-map.
    pub fn undo(&self, edit: &Edit) -> Option<Vec<Edit>> {
        let header = edit.context.first()?;
        let (kind, name) = map_named(header)?;
        if header.starts_with("class-map") {
            return self.of_class_map(edit, kind, name);
        }
        let line = edit.context.get(1).unwrap_or(&edit.command);
        let (opener, place) = line.split_once(" insert-before ").map_or((&**line, None), |(own, at)| (own, Some(at)));
        let class = Text::new(opener.rsplit(' ').next()?);
        if opener.starts_with("no ") {
            return self.retype(header, class, class);
        }
        let policy = self.config.policy(kind, name)?;
        let is_whole = self.is_whole && !policy.elided;
        let old = match policy.classes.iter().find(|own| own.name == class).filter(|_| place.is_none()) {
            Some(class) => self.lines(class)?,
            None if !is_whole && place.is_none() => return None,
            // A built-in class is there even where the config leaves it out.
            None if !self.config.class_maps.contains_key(&(kind, class)) && kind != MapKind::Qos => Vec::new(),
            None => {
                return Some(vec![Edit {
                    context: vec![header.clone()],
                    command: format!("no {opener}"),
                    ..edit.clone()
                }]);
            }
        };
        let lines = match old.into_iter().find(|line| setting(line) == setting(&edit.command)) {
            Some(line) => vec![line],
            None if is_whole => vec![opposite(&edit.command)],
            None => return None,
        };
        Some(beside(edit, lines))
    }

    fn of_class_map(&self, edit: &Edit, kind: MapKind, name: Text) -> Option<Vec<Edit>> {
        let Some(map) = self.config.class_maps.get(&(kind, name)) else {
            return self.is_whole.then(|| vec![Edit::new(format!("no {}", edit.context[0]))]);
        };
        let words: Vec<&str> = edit.command.split(' ').collect();
        let is_there = map.criteria.iter().any(|(criterion, _)| match (criterion, &words[..]) {
            (Criterion::Dscps(own), ["match", "dscp", dscp]) => {
                Dscp::parse(dscp).is_some_and(|dscp| own.contains(dscp))
            }
            (Criterion::Pcps(own), ["match", "cos", cos]) => own.iter().any(|own| own.to_string() == *cos),
            (Criterion::Acl(own), ["match", .., list]) => own.as_str() == *list,
            _ => false,
        });
        Some(if is_there { Vec::new() } else { beside(edit, vec![opposite(&edit.command)]) })
    }
}

pub fn class_header(kind: MapKind, name: Text) -> String {
    if kind == MapKind::Qos { format!("class {name}") } else { format!("class type {} {name}", kind.keyword()) }
}

fn map_named(header: &str) -> Option<(MapKind, Text)> {
    let ["class-map" | "policy-map", "type", keyword, .., name] = header.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let kind = [MapKind::NetworkQos, MapKind::Queuing].into_iter().find(|kind| kind.keyword() == keyword);
    Some((kind.unwrap_or(MapKind::Qos), name.into()))
}

pub fn opposite(command: &str) -> String {
    command.strip_prefix("no ").map_or_else(|| format!("no {command}"), str::to_owned)
}

/// The word that tells which of a class's settings a line is about.
fn setting(line: &str) -> Option<&str> {
    line.split(' ').find(|word| !matches!(*word, "no" | "set"))
}

/// Gives each edit its undoing. Where several lines are undone by removing their block, the first does it.
pub fn attach(edits: impl IntoIterator<Item = Edit>, undo: impl Fn(&Edit) -> Option<Vec<Edit>>) -> Vec<Edit> {
    let mut previous = None;
    let undone = |edit: Edit| {
        let found = undo(&edit);
        let is_repeat = std::mem::replace(&mut previous, found.clone()) == found;
        Edit { undo: found.map(|edits| if is_repeat { [].into() } else { edits.into() }), ..edit }
    };
    edits.into_iter().map(undone).collect()
}

impl<V: Vendor> Config<V> {
    /// Keeps only what fixes read, as a large fabric has many configs: one block for the interfaces that are alike in
    /// `settings`, and no access list.
    pub fn share_blocks<S: PartialEq>(&mut self, settings: impl Fn(&Block<V>) -> S) {
        const LOOK_BACK: usize = 8;
        let (mut kept, mut positions) = (Vec::new(), Vec::with_capacity(self.interfaces.len()));
        for (name, block) in &std::mem::take(&mut self.interfaces) {
            let own = settings(block);
            let alike = kept.iter().enumerate().rev().take(LOOK_BACK).find(|(_, other)| **other == own);
            let position = alike.map_or(kept.len(), |(position, _)| position);
            positions.push(position);
            if position == kept.len() {
                kept.push(own);
                self.interfaces.push((*name, block.clone()));
            }
        }
        self.interface_index.values_mut().for_each(|position| *position = positions[*position]);
        self.interfaces.shrink_to_fit();
        self.access_lists.clear();
        self.policy_maps.values_mut().for_each(|policy| policy.classes.shrink_to_fit());
    }

    /// An interface's block, and whether absent lines are absent on the switch.
    pub fn block_of(&self, name: Text) -> Option<(&Block<V>, bool)> {
        self.interface(name).map(|block| (block, (block.complete || self.complete) && !block.is_cut))
    }
}
