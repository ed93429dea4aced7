//! What each `nv` command of a fix disrupts, and what undoes it.

use super::fix::{on_interface, set, unset};
use super::profiles::KINDS;
use super::statement::{Reading, Recall};
use crate::model::*;
use crate::syntax::tree::{End, Place, Verb};

type Path = Vec<&'static str>;

#[derive(Debug)]
enum Leaf {
    Bare,
    Value(&'static str),
    Vlans(VlanSet),
    Unread,
}

/// The settings that a fix may change, as the config has them.
#[derive(Debug, Default)]
pub struct Written {
    /// In the order of their paths.
    leaves: Vec<(Path, Leaf)>,
    is_whole: bool,
}

impl Written {
    pub fn new(root: Place<'_>) -> Self {
        let mut written = Self { leaves: Vec::new(), is_whole: root.absence.origin().is_some() };
        written.add(root.child("bridge"), &["bridge"]);
        for (name, interface) in root.child("interface").entries() {
            for (bridge, port) in interface.get("bridge domain").entries() {
                written.add(port.child("vlan"), &["interface", name, "bridge", "domain", bridge, "vlan"]);
            }
            written.add(interface.get("link mtu"), &["interface", name, "link", "mtu"]);
            written.add(interface.child("qos"), &["interface", name, "qos"]);
        }
        for section in ["nve", "qos"] {
            written.add(root.child(section), &[section]);
        }
        written
    }

    fn add(&mut self, place: Place<'_>, path: &[&'static str]) {
        let leaf = match (place.word(), place.vlans()) {
            _ if place.is_invalidated() => Some(Leaf::Unread),
            (Some((value, _)), _) => Some(Leaf::Value(value)),
            (_, Some((vlans, _))) => Some(Leaf::Vlans(vlans)),
            _ => (place.exists() && place.entries().next().is_none()).then_some(Leaf::Bare),
        };
        self.leaves.extend(leaf.map(|leaf| (path.to_vec(), leaf)));
        for (key, child) in place.entries() {
            self.add(child, &[path, &[key]].concat());
        }
    }

    fn under<'w>(&'w self, path: &[&'static str]) -> &'w [(Path, Leaf)] {
        let later = &self.leaves[self.leaves.partition_point(|(own, _)| own[..] < *path)..];
        &later[..later.partition_point(|(own, _)| own.starts_with(path))]
    }

    fn leaf(&self, path: &[&'static str]) -> Option<&Leaf> {
        self.under(path).first().filter(|(own, _)| own.len() == path.len()).map(|(_, leaf)| leaf)
    }

    /// Whether a port has VLANs of its own, and not all of its bridge's.
    pub fn lists_vlans(&self, port: Text, bridge: Text) -> bool {
        let path = ["interface", port.as_str(), "bridge", "domain", bridge.as_str(), "vlan"];
        matches!(self.leaf(&path), Some(Leaf::Vlans(_)))
    }

    pub fn complete(&self, edits: Vec<Edit>) -> Vec<Edit> {
        edits.into_iter().map(|edit| self.complete_one(edit)).collect()
    }

    fn complete_one(&self, edit: Edit) -> Edit {
        let line = match edit.interface {
            Some(name) => format!("{} interface {name} {}", edit.context.concat(), edit.command),
            None => edit.command.clone(),
        };
        let words: Vec<&str> = line.split(' ').collect();
        let ["nv", verb, ref words @ ..] = words[..] else { return edit };
        let disrupts = disruption(words);
        let undo = self.undoing(if verb == "set" { Verb::Set } else { Verb::Unset }, words);
        Edit {
            disrupts,
            undo: undo.map(|edits| edits.into_iter().map(|edit| Edit { disrupts, ..edit }).collect()),
            ..edit
        }
    }

    fn undoing(&self, verb: Verb, words: &[&str]) -> Option<Vec<Edit>> {
        // Releases spell the macro's switch in different ways, and all have it off when it is unset.
        let macro_switch = self.leaf(&["qos", "roce", "enable"]);
        if words.starts_with(&["qos", "roce"]) && matches!(macro_switch, Some(Leaf::Value("off"))) {
            return Some((verb == Verb::Set).then(|| unset("qos roce")).into_iter().collect());
        }
        let Reading { path: steps, end, .. } = Reading::new(verb, words, &mut Recall::default())?;
        let paths = steps.iter().fold(vec![Path::new()], |paths, step| {
            paths.iter().flat_map(|path| step.keys().iter().map(move |key| [&path[..], &[*key]].concat())).collect()
        });
        let mut edits = Vec::new();
        for path in &paths {
            let old = self.under(path);
            match (old, &end) {
                ([(_, Leaf::Vlans(old))], End::Vlans(added)) if old.overlaps(added) => {}
                ([(_, Leaf::Vlans(_))], End::Vlans(added)) => {
                    edits.push(command(Verb::Unset, path, &added.to_string())?)
                }
                ([], _) if !self.is_whole => return None,
                ([], _) if verb == Verb::Set => edits.push(command(Verb::Unset, self.created(path), "")?),
                (_, End::Nothing) if verb == Verb::Set => {}
                _ => edits.extend(old.iter().map(|(path, leaf)| retype(path, leaf)).collect::<Option<Vec<_>>>()?),
            }
        }
        edits.dedup();
        Some(edits)
    }

    /// The outermost object that setting a path creates. Even an empty profile takes over from the macro.
    fn created<'p>(&self, path: &'p [&'static str]) -> &'p [&'static str] {
        let least = match path {
            ["qos", "roce", ..] => 2,
            ["qos", ..] => 3,
            ["interface", _, "qos", ..] => 4,
            _ => path.len(),
        };
        (least..path.len()).map(|length| &path[..length]).find(|start| self.under(start).is_empty()).unwrap_or(path)
    }
}

/// NVIDIA's guide warns of loss for pause, PFC and whatever is kept in `qos_infra.conf`, and for no other QoS.
fn disruption(words: &[&str]) -> Option<Disruption> {
    match words {
        ["qos", "roce" | "pfc" | "link-pause" | "traffic-pool" | "egress-queue-mapping", ..] => {
            Some(Disruption::LossOnEveryPort)
        }
        ["interface", _, "qos", "pfc" | "link-pause", ..] => Some(Disruption::LossOnPort),
        ["interface", _, "link", ..] | ["nve", ..] => Some(Disruption::Undocumented),
        _ => None,
    }
}

fn retype(path: &[&'static str], leaf: &Leaf) -> Option<Edit> {
    match (path, leaf) {
        (_, Leaf::Unread) => None,
        (_, Leaf::Bare) => command(Verb::Set, path, ""),
        (_, Leaf::Vlans(vlans)) => command(Verb::Set, path, &vlans.to_string()),
        (_, Leaf::Value(state @ ("on" | "off"))) if !is_binding(path) => {
            let state = if *state == "on" { "enable" } else { "disable" };
            match path {
                [watchdog @ .., "enable"] => command(Verb::Set, watchdog, &format!("state {state}")),
                _ => command(Verb::Set, path, state),
            }
        }
        (_, Leaf::Value(value)) => command(Verb::Set, path, value),
    }
}

fn is_binding(path: &[&str]) -> bool {
    matches!(path, ["interface", _, "qos", kind, _] if KINDS.contains(kind))
}

fn command(verb: Verb, path: &[&str], value: &str) -> Option<Edit> {
    let line = |words: &[&str]| format!("{} {value}", words.join(" ")).trim_end().to_owned();
    match path {
        _ if !path.iter().all(|word| is_safe_name(word)) => None,
        ["interface", name, rest @ ..] => on_interface(verb, Text::new(name), line(rest)),
        _ if verb == Verb::Set => Some(set(line(path))),
        _ => Some(unset(line(path))),
    }
}
