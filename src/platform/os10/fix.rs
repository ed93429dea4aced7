//! Words a remedy as OS10 commands, each with what undoes it. A definition comes before the line that binds it.

use super::config::{BUILT_IN, Binding, Block, Config, FRAMING, PolicyClass, Table};
use super::ports::limits_mtu;
use super::qos::{self, InForce};
use crate::model::*;
use crate::platform::modal::undo::{self, Lines, beside, opposite, restore};
use crate::platform::modal::{MapKind, Slot};

const PAUSING: Binding = Binding::Policy(MapKind::NetworkQos);
const QUEUING: Binding = Binding::Policy(MapKind::Queuing);
const LARGEST_FRAME: u32 = 9216;
/// Those of Microsoft's configs for Azure Local.
const THRESHOLDS: &str = "random-detect color green minimum-threshold 150 maximum-threshold 1500 drop-probability 100";

/// What fixes read of a block.
pub fn settings(block: &Block) -> impl PartialEq + use<> {
    (undo::port_settings(block), block.own.pfc.bare(), block.own.bindings.map(|slot| slot.bare()))
}

/// `None` where there is no single right fix, or a name is not safe to paste.
pub fn edits(device: &Device, port: Option<&Port>, remedy: &Remedy) -> Option<Vec<Edit>> {
    let fixer = Fixer(device.own_record()?);
    if let Remedy::SetGatewayMtu { gateway, mtu } = remedy {
        let vlan = device.gateways.iter().find(|own| own.name == *gateway)?.vlan;
        let is_small = |own: Option<Mtu>| own.is_some_and(|own| own.0 + FRAMING < frame(*mtu));
        let members = device.ports.iter().filter(|port| is_small(port.interface.mtu.get()) && limits_mtu(port, vlan));
        let mut edits = fixer.mtu(*gateway, *mtu)?;
        for member in members {
            edits.extend(fixer.port_mtu(member, *mtu)?);
        }
        return Some(edits);
    }
    let port = port?;
    match remedy {
        Remedy::EnablePfc(priority) | Remedy::ReplaceLinkPause(priority) => fixer.enable_pfc(device, port, *priority),
        Remedy::PausePriority { class, priority } => {
            Some([fixer.pause(port, *class, *priority)?, fixer.pfc_on(port)?].concat())
        }
        Remedy::AttachClassifier(name) => {
            let rest =
                if port.paused_priorities().is(PrioritySet::EMPTY) { fixer.like_model(device, port) } else { None };
            Some([fixer.attach(port, *name)?, rest.unwrap_or_default()].concat())
        }
        Remedy::MapDscp { dscp, class } => fixer.map(port, Table::DscpToGroup, &[dscp.get()], *class),
        Remedy::MapPcp { pcp, class } => fixer.map(port, Table::Dot1pToGroup, &[pcp.get()], *class),
        Remedy::MoveEntry { entry, class } => fixer.move_entry(port, *entry, *class),
        Remedy::RemoveRewrite { entry } => {
            let classifier = port.classifier()?;
            let context = class_context(MapKind::Qos, Handle { policy: classifier.name, entry: *entry })?;
            let lines = fixer.0.commands.undo_rewrites(classifier, *entry)?;
            Some(lines.into_iter().map(|line| reversible(Edit::within(&context, line))).collect())
        }
        Remedy::SetMtu(mtu) => fixer.port_mtu(port, *mtu),
        Remedy::EnableEcn(class) => fixer.enable_ecn(port, *class),
        Remedy::AllowVlan(vlan) if matches!(port.interface.mode.value(), Some(Mode::Trunk { .. })) => {
            let edit = Edit::on(safe(port.configured_as())?, format!("switchport trunk allowed vlan {vlan}"));
            Some(vec![reversible(edit)])
        }
        _ => None,
    }
}

fn frame(mtu: Mtu) -> u32 {
    LARGEST_FRAME.min(mtu.0.saturating_add(FRAMING))
}

fn reversible(edit: Edit) -> Edit {
    let undoing = opposite(&edit.command);
    edit.undone_with(undoing)
}

fn undone(edit: Edit, lines: Lines) -> Edit {
    Edit { undo: lines.map(|lines| beside(&edit, lines).into()), ..edit }
}

/// No source says what a change to a link or its buffers costs.
fn risky(edit: Edit) -> Edit {
    let marked = |edit: &Edit| edit.clone().disrupting(Disruption::Undocumented);
    Edit { undo: edit.undo.as_ref().map(|undo| undo.iter().map(marked).collect()), ..marked(&edit) }
}

/// Lines that create the last block of their context. Removing it undoes them all.
fn create(context: &[String], lines: impl IntoIterator<Item = String>) -> Vec<Edit> {
    let mut removal = context.split_last().map(|(header, outer)| Edit::within(outer, format!("no {header}")));
    lines.into_iter().map(|line| Edit::within(context, line).undone_by(removal.take())).collect()
}

fn policy_header(kind: MapKind, name: Text) -> Option<String> {
    Some(format!("policy-map type {} {}", kind.keyword(), safe(name)?))
}

fn class_context(kind: MapKind, handle: Handle) -> Option<[String; 2]> {
    Some([policy_header(kind, handle.policy)?, format!("class {}", safe(handle.entry)?)])
}

fn unused_name(stem: &str, is_taken: impl Fn(Text) -> bool) -> Option<Text> {
    (1..).map(|count| if count == 1 { Text::new(stem) } else { text!("{stem}-{count}") }).find(|name| !is_taken(*name))
}

/// Where a binding is typed.
#[derive(Clone, Copy)]
pub enum Place {
    System,
    Port(Text),
}

#[derive(Clone, Copy)]
pub struct Fixer<'c>(pub &'c Config);

impl Fixer<'_> {
    fn in_force(self, port: &Port, binding: Binding) -> Option<Option<Text>> {
        InForce::new(self.0, self.0.interface(port.name)?).name(binding).get()
    }

    /// What is bound there already is unbound first.
    pub fn bind(self, place: Place, binding: Binding, name: Text) -> Option<Vec<Edit>> {
        let (block, start) = match place {
            Place::System => (&self.0.own.system, Edit::within(&["system qos".into()], "")),
            Place::Port(port) => (self.0.interface(port)?, Edit::on(safe(port)?, "")),
        };
        let mut lines = vec![format!("{} {}", binding.command(), safe(name)?)];
        if let Some(old) = block.bound(binding).value() {
            lines.insert(0, format!("no {} {}", binding.command(), safe(old)?));
        }
        let edits = lines.into_iter().map(|command| reversible(Edit { command, ..start.clone() }));
        Some(edits.map(|edit| if binding == PAUSING { risky(edit) } else { edit }).collect())
    }

    fn attach(self, port: &Port, name: Text) -> Option<Vec<Edit>> {
        let tables = [Table::DscpToGroup, Table::Dot1pToGroup];
        if let Some(table) = tables.into_iter().find(|table| qos::built_in_name(*table) == name) {
            return self.bind(Place::Port(port.name), Binding::Map(table), BUILT_IN.into());
        }
        let mut bindings = [Binding::Policy(MapKind::Qos)].into_iter().chain(tables.map(Binding::Map));
        self.bind(Place::Port(port.name), bindings.find(|binding| self.0.defines(*binding, name))?, name)
    }

    /// Gives a port that pauses nothing what it lacks of a RoCE port of the same switch.
    fn like_model(self, device: &Device, port: &Port) -> Option<Vec<Edit>> {
        let model = device.ports.iter().find(|own| own.uses_pfc() && own.lossless_class().is_some())?;
        let mut edits = Vec::new();
        for binding in [PAUSING, QUEUING, Binding::Map(Table::GroupToQueue)] {
            if let (Some(None), Some(Some(name))) = (self.in_force(port, binding), self.in_force(model, binding)) {
                edits.extend(self.bind(Place::Port(port.name), binding, name)?);
            } else if binding == PAUSING {
                return None;
            }
        }
        Some([edits, self.pfc_on(port)?].concat())
    }

    fn enable_pfc(self, device: &Device, port: &Port, priority: Option<Priority>) -> Option<Vec<Edit>> {
        if !port.paused_priorities().is(PrioritySet::EMPTY) {
            return self.pfc_on(port);
        }
        self.like_model(device, port).or_else(|| {
            let priority = priority?;
            Some([self.pause(port, priority.into(), priority)?, self.pfc_on(port)?].concat())
        })
    }

    /// The switch takes PFC only once link pause is off.
    fn pfc_on(self, port: &Port) -> Option<Vec<Edit>> {
        let (name, (block, is_whole)) = (safe(port.name)?, self.0.block_of(port.name)?);
        let ways =
            ["receive", "transmit"].into_iter().zip(block.link_pause).filter(|(_, own)| own.value() == Some(true));
        let off = |way| Edit::on(name, format!("flowcontrol {way} off")).undone_with(format!("flowcontrol {way} on"));
        let mut edits: Vec<Edit> = ways.map(|(way, _)| off(way)).collect();
        if !port.pfc.is(Pfc::On) {
            let line = |is_on| format!("priority-flow-control mode {}", if is_on { "on" } else { "off" });
            let old = restore(&block.own.pfc, is_whole, line, opposite(&line(true)));
            edits.push(undone(Edit::on(name, line(true)), old));
        }
        Some(edits.into_iter().map(risky).collect())
    }

    fn pause(self, port: &Port, group: ClassId, priority: Priority) -> Option<Vec<Edit>> {
        let (config, kind, wanted) = (self.0, MapKind::NetworkQos, PrioritySet::of(priority));
        let pauses_it = |class: &Class| class.pauses.get().is_some_and(|paused| paused.contains(priority));
        // No source shows that two groups may pause one priority.
        if port.classes.iter().any(pauses_it) {
            return None;
        }
        let (handle, cos) = (port.class(group)?.handle, format!("pfc-cos {priority}"));
        let Some(class) = config.class_for(kind, handle.policy, group.get()).get().flatten() else {
            let fits =
                |name: Text| qos::class(config, Fact::Known(Some(name), config.at), group.get()).pauses.is(wanted);
            let edits = self.add_class(port, kind, group.get(), vec!["pause".into(), cos], fits)?;
            return Some(edits.into_iter().map(risky).collect());
        };
        let mut lines = Vec::from_iter(class.own.pause.is_default().then(|| "pause".to_owned()));
        if class.own.pfc_cos.value() != Some(wanted) {
            lines.extend(class.own.pfc_cos.value().map(|old| format!("no pfc-cos {old}")).into_iter().chain([cos]));
        }
        let context = class_context(kind, handle)?;
        Some(lines.into_iter().map(|line| risky(reversible(Edit::within(&context, line)))).collect())
    }

    /// Gives a group or a queue a class in the port's policy. A port with no policy gets one that `fits`, or a new one.
    fn add_class(
        self,
        port: &Port,
        kind: MapKind,
        number: u8,
        lines: Vec<String>,
        fits: impl Fn(Text) -> bool,
    ) -> Option<Vec<Edit>> {
        let (config, binding, place) = (self.0, Binding::Policy(kind), Place::Port(port.name));
        let bound = self.in_force(port, binding)?;
        if let Some(spare) = config.defined(binding).into_iter().find(|name| bound.is_none() && fits(*name)) {
            return self.bind(place, binding, spare);
        }
        let field = if kind == MapKind::Queuing { "queue" } else { "qos-group" };
        let maps = config.class_maps.iter().filter(|((own, _), _)| *own == kind);
        let mut maps = maps.filter(|(_, map)| map.groups(map.at).is(PrioritySet(1 << number)));
        let (class, mut edits) = match maps.next() {
            Some(((_, name), _)) => (*name, Vec::new()),
            None => {
                let stem = format!("{}-{number}", field.to_ascii_uppercase());
                let name = unused_name(&stem, |name| config.class_maps.contains_key(&(kind, name)))?;
                let header = format!("class-map type {} {name}", kind.keyword());
                (name, create(&[header], [format!("match {field} {number}")]))
            }
        };
        let stem = if kind == MapKind::Queuing { "ROCE-QUEUES" } else { "ROCE-PFC" };
        let policy = bound.or_else(|| unused_name(stem, |name| config.defines(binding, name)))?;
        let context = class_context(kind, Handle { policy, entry: class })?;
        let mut in_class = create(&context, lines);
        if bound.is_none() {
            in_class.first_mut()?.undo = Some([Edit::new(format!("no {}", context[0]))].into());
            in_class.extend(self.bind(place, binding, policy)?);
        }
        edits.extend(in_class);
        Some(edits)
    }

    fn map(self, port: &Port, table: Table, keys: &[u8], group: ClassId) -> Option<Vec<Edit>> {
        let (config, binding, field) = (self.0, Binding::Map(table), table.field());
        let is_free_of_policy = self.in_force(port, Binding::Policy(MapKind::Qos))?.is_none();
        let list = keys.iter().map(u8::to_string).collect::<Vec<_>>().join(",");
        let (line, header) =
            (format!("qos-group {group} {field} {list}"), |name| [format!("trust {field}-map {name}")]);
        let Some(name) = self.in_force(port, binding).filter(|_| is_free_of_policy)? else {
            // With two maps on a trunk, no source says which decides.
            port.untagged().filter(|_| table == Table::DscpToGroup)?;
            let does_it = |name: &Text| {
                let entries = config.own.maps.get(&(table, *name)).map(|map| &map.entries);
                keys.iter().all(|key| entries.and_then(|own| own.get(key)).is_some_and(|(own, _)| *own == group.get()))
            };
            if let Some(spare) = config.defined(binding).into_iter().find(does_it) {
                return self.bind(Place::Port(port.name), binding, spare);
            }
            let name = unused_name("ROCE-DSCP", |name| config.defines(binding, name))?;
            // Several fixes may add to the map, so none of them removes it.
            let entry = vec![reversible(Edit::within(&header(name), line))];
            return Some([entry, self.bind(Place::Port(port.name), binding, name)?].concat());
        };
        let (map, context) = (config.own.maps.get(&(table, name))?, header(safe(name)?));
        let old = keys.iter().filter_map(|key| Some(format!("no qos-group {} {field} {key}", map.entries.get(key)?.0)));
        Some(old.chain([line]).map(|line| reversible(Edit::within(&context, line))).collect())
    }

    /// The entries of trust maps have a space in their names, and a policy's classes do not.
    fn move_entry(self, port: &Port, name: Text, group: ClassId) -> Option<Vec<Edit>> {
        let classifier = port.classifier()?;
        let entry = classifier.entries.iter().find(|entry| entry.name == name)?;
        let (table, keys): (_, Vec<u8>) = match name.split_once(' ') {
            Some(("dscp", _)) => (Table::DscpToGroup, entry.takes.dscps.iter().map(Dscp::get).collect()),
            Some(_) => (Table::Dot1pToGroup, entry.takes.pcps.iter().map(Priority::get).collect()),
            None => {
                let context = class_context(MapKind::Qos, Handle { policy: classifier.name, entry: name })?;
                let edit = Edit::within(&context, format!("set qos-group {group}"));
                return Some(vec![edit.undone_with(format!("set qos-group {}", entry.class.get()?))]);
            }
        };
        self.map(port, table, &keys, group)
    }

    fn mtu(self, name: Text, mtu: Mtu) -> Option<Vec<Edit>> {
        let ((block, is_whole), size) = (self.0.block_of(name)?, frame(mtu));
        let edit = undone(Edit::on(safe(name)?, format!("mtu {size}")), undo::of_port(block, is_whole, &["mtu", ""]));
        Some(Vec::from_iter(block.mtu.value().is_none_or(|own| own.0 < size).then(|| risky(edit))))
    }

    fn port_mtu(self, port: &Port, mtu: Mtu) -> Option<Vec<Edit>> {
        let subinterface = port.interface.subinterface.map_or(Some(Vec::new()), |own| self.mtu(own.name, mtu))?;
        Some([self.mtu(port.configured_as(), mtu)?, subinterface].concat()).filter(|edits| !edits.is_empty())
    }

    fn enable_ecn(self, port: &Port, group: ClassId) -> Option<Vec<Edit>> {
        let (config, kind, queue) = (self.0, MapKind::Queuing, port.queue(group)?);
        let class = config.class_for(kind, queue.handle.policy, queue.number).get().flatten();
        if queue.congestion.is(Congestion::Drops) {
            let name = class.and_then(|class| class.own.wred.value()).or(self.in_force(port, Binding::Wred)?)?;
            return Some(vec![reversible(Edit::within(&[format!("wred {}", safe(name)?)], "random-detect ecn"))]);
        }
        let marks =
            |name: &Text| matches!(qos::congestion(config, Some(*name), config.at).get(), Some(Congestion::Marks(_)));
        let (profile, mut edits) = match config.own.wreds.keys().copied().find(marks) {
            Some(spare) => (safe(spare)?, Vec::new()),
            None => {
                let name = unused_name("ROCE-ECN", |name| config.defines(Binding::Wred, name))?;
                (name, create(&[format!("wred {name}")], [THRESHOLDS, "random-detect ecn"].map(str::to_owned)))
            }
        };
        let fits = |name: Text| {
            let class = config.class_for(kind, name, queue.number).get().flatten();
            class.and_then(|class| class.own.wred.value()).is_some_and(|own| marks(&own))
        };
        edits.extend(match class {
            Some(_) => self.bind_wred(queue.handle, profile)?,
            None => self.add_class(port, kind, queue.number, vec![format!("random-detect {profile}")], fits)?,
        });
        Some(edits)
    }

    pub fn bind_wred(self, handle: Handle, profile: Text) -> Option<Vec<Edit>> {
        let classes = &self.0.policy(MapKind::Queuing, handle.policy)?.classes;
        let mut lines = vec![format!("random-detect {}", safe(profile)?)];
        if let Some(old) = classes.iter().find(|class| class.name == handle.entry)?.own.wred.value() {
            lines.insert(0, format!("no random-detect {}", safe(old)?));
        }
        let context = class_context(MapKind::Queuing, handle)?;
        Some(lines.into_iter().map(|line| reversible(Edit::within(&context, line))).collect())
    }

    /// Replaces a class whose name is misspelt. The order of a qos policy's classes counts, and could not be kept.
    pub fn rename_class(self, kind: MapKind, policy: Text, class: &PolicyClass, meant: Text) -> Option<Vec<Edit>> {
        let is_new = self.0.policy(kind, policy)?.classes.iter().all(|own| own.name != meant);
        let own = &class.own;
        let set = [own.pause.line()?, own.pfc_cos.line()?, own.strict.line()?, own.share.line()?];
        let mut lines = self.0.commands.retyped(set).filter(|_| is_new && kind != MapKind::Qos)?;
        if let Slot::Set(profile, _) = own.wred {
            lines.push(format!("random-detect {}", safe(profile)?));
        }
        let [old, new] = [class.name, meant].map(|entry| class_context(kind, Handle { policy, entry }));
        let (old, new) = (old?, new.filter(|_| !lines.is_empty())?);
        let removal = Edit::within(&old[..1], format!("no {}", old[1]));
        let removal = removal.undone_by(lines.iter().map(|line| Edit::within(&old, line)));
        let edits = [removal].into_iter().chain(create(&new, lines));
        Some(edits.map(|edit| if kind == MapKind::NetworkQos { risky(edit) } else { edit }).collect())
    }
}
