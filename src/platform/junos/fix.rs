//! Words a remedy as `set`, `delete` and `activate` commands.

use super::bindings::{self, Bindings, Cos, Lookup, PROFILE, SCHEDULER_MAP, Table};
use super::classes::{Field, ForwardingClass};
use super::forwarding::Domains;
use super::pause::Profile;
use super::writer::Writer;
use super::{Record, interfaces, ports, queues};
use crate::model::*;
use crate::syntax::tree::Place;

const COS: &str = "class-of-service";
/// For an object that a fix has to create.
const NEW_NAME: &str = "ROCE";
/// The largest that every QFX takes.
const LARGEST_MTU: u32 = 9216;

struct Fixer<'c> {
    device: &'c Device,
    port: &'c Port,
    root: Place<'c>,
    cos: Cos<'c>,
    table: &'c Table<'c>,
    bindings: Bindings<'c>,
    unit: &'static str,
    writer: Writer<'c>,
}

/// `None` where there is no single right fix, or a name is not safe to paste.
pub fn edits(device: &Device, port: Option<&Port>, remedy: &Remedy) -> Option<Vec<Edit>> {
    let (record, lookup) = (device.own_record::<Record>()?, Lookup::default());
    let root = record.in_force.root(device.complete.then_some(device.at));
    let mut writer = Writer::new(record.written.as_written(), device.complete);
    if let Remedy::SetGatewayMtu { gateway, mtu } = remedy {
        let (name, unit) = gateway.as_str().split_once('.')?;
        set_mtu(&mut writer, root, name, unit, *mtu)?;
    } else {
        let (port, cos) = (port?, Cos { place: root.child(COS), classes: &record.classes, lookup: &lookup });
        let (table, tagged) =
            (Table::new(cos.place), port.interface.subinterface.and_then(|own| own.name.as_str().rsplit('.').next()));
        let ((own, place), others) = ports::units(root.child("interfaces").child(&port.configured_as()));
        let unit = tagged.or(others.first().filter(|_| !place.exists()).map(|((number, _), _)| *number)).unwrap_or(own);
        let mut fixer = Fixer { device, port, root, cos, table: &table, bindings: table.bindings(port), unit, writer };
        fixer.apply(remedy)?;
        return Some(fixer.writer.edits).filter(|edits| !edits.is_empty());
    }
    Some(writer.edits).filter(|edits| !edits.is_empty())
}

/// Raises a port's size and its unit's, whichever is too small.
fn set_mtu(writer: &mut Writer<'_>, root: Place<'_>, name: &str, number: &str, wanted: Mtu) -> Option<()> {
    let interface = root.child("interfaces").child(name);
    let unit = interface.child("unit").child(number);
    let overhead = interfaces::overhead(interface, unit);
    let size = wanted.0.min(LARGEST_MTU - overhead);
    if interfaces::media_mtu(interface, unit).get().is_none_or(|own| own.0 < size) {
        writer.set(&format!("interfaces {name} mtu"), Some(&(size + overhead).to_string()))?;
    }
    let (family, own) = interfaces::family_mtu(unit);
    if own.number::<u32>().is_some_and(|(own, _)| own < size) {
        writer.set(&format!("interfaces {name} unit {number} family {family} mtu"), Some(&size.to_string()))?;
    }
    Some(())
}

fn each(points: u64) -> impl Iterator<Item = u8> {
    (0..64).filter(move |point| points >> point & 1 == 1)
}

fn points_of(entry: &Entry) -> (Field, u64) {
    if entry.takes.tests_pcp() { (Field::Pcp, entry.takes.pcps.0.into()) } else { (Field::Dscp, entry.takes.dscps.0) }
}

impl<'c> Fixer<'c> {
    fn apply(&mut self, remedy: &Remedy) -> Option<()> {
        let name = self.port.configured_as();
        match remedy {
            Remedy::SetMtu(mtu) => set_mtu(&mut self.writer, self.root, &name, self.unit, *mtu),
            Remedy::EnablePfc(priority) => self.enable_pfc(*priority),
            Remedy::ReplaceLinkPause(priority) => {
                let options = ["ether-options", "gigether-options", "aggregated-ether-options"];
                let paths = options.map(|options| format!("interfaces {name} {options} flow-control"));
                self.writer.delete(paths.iter().find(|path| self.root.get(path).exists())?)?;
                self.enable_pfc(*priority)
            }
            Remedy::PausePriority { class, priority } => self.make_lossless(*class, *priority),
            Remedy::AttachClassifier(classifier) => self.attach(classifier.as_str()),
            Remedy::MapDscp { dscp, class } => self.map(Field::Dscp, 1 << dscp.get(), *class),
            Remedy::MapPcp { pcp, class } => self.map(Field::Pcp, 1 << pcp.get(), *class),
            Remedy::MoveEntry { entry, class } => {
                let mut entries =
                    self.port.classifier()?.entries.iter().filter(|own| own.name == *entry && !own.class.is(*class));
                let (field, points) = points_of(entries.next().filter(|_| entries.next().is_none())?);
                // Of several code points, those that the profile pauses are RoCE's.
                let paused = self.profile().filter(|own| own.field == Some(field)).map(|own| own.inputs & points);
                self.map(field, paused.filter(|paused| *paused != 0).unwrap_or(points), *class)
            }
            Remedy::RemoveRewrite { entry } => self.stop_rewriting(entry),
            Remedy::EnableEcn(class) => self.enable_ecn(*class),
            Remedy::EnableWatchdog => {
                self.writer.set(&format!("{COS} {PROFILE} {} pfc-watchdog", self.profile()?.name), None)
            }
            Remedy::AllowVlan(vlan) => {
                let domains = Domains::new(self.root);
                let (own, ..) = domains.vlans.iter().find(|(.., ids)| ids.iter().eq([*vlan]))?;
                matches!(self.port.interface.mode.value()?, Mode::Trunk { .. }).then_some(())?;
                self.writer.set(
                    &format!("interfaces {name} unit {} family ethernet-switching vlan members {own}", self.unit),
                    None,
                )
            }
            _ => None,
        }
    }

    fn profile(&self) -> Option<Profile<'c>> {
        Profile::of_port(self.cos, &self.bindings, &mut Default::default()).value()?.clone()
    }

    /// A name that nothing in a section has.
    fn new_name(&self, section: &str) -> Option<&'static str> {
        let is_taken = self.cos.place.child(section).child(NEW_NAME).exists()
            || self.writer.written(&format!("{COS} {section} {NEW_NAME}")).exists();
        (!is_taken && self.device.complete).then_some(NEW_NAME)
    }

    /// What the switch's lossless ports bind, if they agree. Else the only object that there is.
    fn usual(&self, leaf: &str, section: &str) -> Option<&'static str> {
        let others = self
            .device
            .ports
            .iter()
            .filter(|other| !other.down && other.uses_pfc() && other.lossless_class().is_some());
        let mut names: Vec<_> =
            others.filter_map(|other| Some(self.table.bindings(other).find(None, leaf).get()??.name)).collect();
        if names.is_empty() {
            names.extend(self.cos.place.child(section).keys());
        }
        names.first().copied().filter(|first| names.iter().all(|other| other == first))
    }

    /// Puts an inactive binding back in force. False if there is none.
    fn revive(&mut self, unit: Option<&str>, leaf: &str) -> Option<bool> {
        let paths = paths(unit, leaf);
        let all = self
            .bindings
            .entries
            .iter()
            .flat_map(|(key, _)| paths.iter().map(move |path| format!("{COS} interfaces {key} {path}")));
        let found = all.into_iter().find(|path| self.writer.written(path).word().is_some());
        found.map_or(Some(false), |path| self.writer.activate(&path))
    }

    /// An entry of the port's own may hide a wildcard's, so it gets all that the port has from those.
    fn bind(&mut self, unit: Option<&'static str>, leaf: &str, name: &str) -> Option<()> {
        let entry = format!("{COS} interfaces {}", self.port.configured_as());
        let interface = self.root.child("interfaces").child(&self.port.configured_as());
        let by_unit = ["classifiers dscp", "classifiers ieee-802.1", "rewrite-rules dscp", "rewrite-rules ieee-802.1"];
        let units = interface.child("unit").keys().flat_map(|unit| by_unit.map(|leaf| (Some(unit), leaf)));
        self.writer.set(&format!("{entry} {}", paths(unit, leaf)[0]), Some(name))?;
        for other in
            [(None, PROFILE), (None, SCHEDULER_MAP)].into_iter().chain(units).filter(|other| *other != (unit, leaf))
        {
            let is_own = bindings::places(self.bindings.entries[0].1, other.0, other.1).any(Place::exists);
            if let Some(bound) =
                self.bindings.find(other.0, other.1).get().flatten().filter(|_| !is_own && self.takes(other.1))
            {
                self.writer.set(&format!("{entry} {}", paths(other.0, other.1)[0]), Some(bound.name))?;
            }
        }
        Some(())
    }

    /// A port that is scheduled through traffic control profiles takes no scheduler map of its own.
    fn takes(&self, leaf: &str) -> bool {
        let is_bound = |key: &&str| self.bindings.place(None, key).exists();
        leaf != SCHEDULER_MAP || !["forwarding-class-set", "output-traffic-control-profile"].iter().any(is_bound)
    }

    /// Gives the port a binding that it lacks, as the other ports have it.
    fn supply(&mut self, leaf: &str, section: &str) -> Option<()> {
        self.takes(leaf).then_some(())?;
        if self.bindings.find(None, leaf).get()?.is_some() || self.revive(None, leaf)? {
            return Some(());
        }
        self.bind(None, leaf, self.usual(leaf, section)?)
    }

    fn attach(&mut self, name: &'static str) -> Option<()> {
        let field = Field::BOTH
            .into_iter()
            .find(|field| self.cos.place.child("classifiers").child(field.keyword()).child(name).exists())?;
        let leaf = format!("classifiers {}", field.keyword());
        if !self.revive(Some(self.unit), &leaf)? {
            self.bind(Some(self.unit), &leaf, name)?;
        }
        self.supply(PROFILE, PROFILE);
        self.supply(SCHEDULER_MAP, "scheduler-maps");
        Some(())
    }

    fn enable_pfc(&mut self, priority: Option<Priority>) -> Option<()> {
        let class = self.port.lossless_class()?;
        if self.profile().is_none() && self.supply(PROFILE, PROFILE).is_some() {
            return Some(());
        }
        self.make_lossless(class, self.port.class(class)?.pauses.get()?.first().or(priority)?)
    }

    fn make_lossless(&mut self, id: ClassId, priority: Priority) -> Option<()> {
        // Whatever has no marking must not be paused.
        let class = self.cos.classes.with_id(id).filter(|class| class.queue != 0)?;
        let has_it = |other: &ForwardingClass| other.priority.is_some_and(|(own, _)| own == priority);
        (!self.cos.classes.all.iter().any(|other| other.queue != class.queue && has_it(other))).then_some(())?;
        let entries = self.port.classifier()?.entries.iter().filter(|entry| entry.class.is(id)).map(points_of);
        let (field, points) = entries.reduce(|(field, all), (_, more)| (field, all | more))?;
        let profile = self.profile();
        let fits = profile.as_ref().and_then(|own| own.field).is_none_or(|own| own == field);
        (fits && (field == Field::Dscp || points >> priority.get() & 1 == 1)).then_some(())?;
        let path = format!("{COS} forwarding-classes class {}", class.name);
        let has_priority = field == Field::Pcp || class.priority.is_some_and(|(own, _)| own == priority);
        if !class.no_loss.is(true) || !has_priority {
            (!class.is_written || self.root.get(&path).exists()).then_some(())?;
            self.writer.set(&format!("{path} queue-num"), Some(&class.queue.to_string()))?;
            self.writer.set(&format!("{path} no-loss"), None)?;
        }
        if !has_priority {
            self.writer.set(&format!("{path} pfc-priority"), Some(&priority.to_string()))?;
        }
        let name = profile.as_ref().map(|own| own.name).or_else(|| self.new_name(PROFILE))?;
        let wanted = if field == Field::Pcp { 1 << priority.get() } else { points };
        if profile.as_ref().is_none_or(|own| own.inputs & wanted == 0) {
            self.add_inputs(name, field, wanted)?;
        }
        self.add_output(name, profile.as_ref(), class, priority)?;
        if profile.is_none() { self.bind(None, PROFILE, name) } else { Some(()) }
    }

    fn add_inputs(&mut self, profile: &str, field: Field, points: u64) -> Option<()> {
        let list = format!("{COS} {PROFILE} {profile} input {} code-point", field.keyword());
        each(points).try_for_each(|point| self.writer.set(&format!("{list} {} pfc", field.spell(point)), None))
    }

    fn add_output(
        &mut self,
        name: &str,
        profile: Option<&Profile<'_>>,
        class: &ForwardingClass,
        priority: Priority,
    ) -> Option<()> {
        if profile.is_some_and(|own| own.stopping(class.queue).0.contains(priority)) {
            return Some(());
        }
        let path = |point: &str, queue: u8| {
            format!("{COS} {PROFILE} {name} output ieee-802.1 code-point {point} flow-control-queue {queue}")
        };
        let mut others = Vec::new();
        for (own, queue) in
            self.port.classes.iter().zip(self.port.queues.iter()).filter(|(_, own)| own.number != class.queue)
        {
            others.extend(own.pauses.get().unwrap_or_default().iter().map(|priority| (priority, queue.number)));
        }
        for (own, queue, point, _) in profile.iter().flat_map(|own| &own.outputs) {
            if (*own == priority || *queue == class.queue) && !others.contains(&(*own, *queue)) {
                self.writer.delete(&path(point, *queue))?;
            }
        }
        // The first output replaces the defaults, which another lossless class may rely on.
        others.retain(|(own, queue)| {
            profile.is_some_and(|found| found.outputs.is_empty() && found.stopping(*queue).0.contains(*own))
        });
        let mut outputs = others.into_iter().chain([(priority, class.queue)]);
        outputs.try_for_each(|(own, queue)| self.writer.set(&path(&Field::Pcp.spell(own.get()), queue), None))
    }

    fn map(&mut self, field: Field, points: u64, id: ClassId) -> Option<()> {
        let (class, classifier) = (self.cos.classes.with_id(id)?, self.port.classifier()?);
        let path = format!("{COS} classifiers {} {}", field.keyword(), classifier.name);
        let (place, mut missing) = (Some(self.root.get(&path)).filter(|place| place.exists())?, points);
        for (name, own) in place.child("forwarding-class").entries() {
            for (loss, word) in own
                .child("loss-priority")
                .entries()
                .flat_map(|(loss, own)| own.child("code-points").keys().map(move |word| (loss, word)))
            {
                let bit = 1 << field.point(self.cos.place, word)?;
                if name == class.name {
                    missing &= !bit;
                } else if points & bit != 0 {
                    self.writer
                        .delete(&format!("{path} forwarding-class {name} loss-priority {loss} code-points {word}"))?;
                }
            }
        }
        for point in each(missing) {
            self.writer.set(
                &format!("{path} forwarding-class {} loss-priority low code-points {}", class.name, field.spell(point)),
                None,
            )?;
        }
        match self
            .profile()
            .filter(|own| own.field == Some(Field::Dscp) && field == Field::Dscp && class.no_loss.is(true))
        {
            Some(profile) => self.add_inputs(profile.name, field, points & !profile.inputs),
            None => Some(()),
        }
    }

    fn stop_rewriting(&mut self, class: &str) -> Option<()> {
        let effects =
            self.port.classifier()?.entries.iter().find(|entry| entry.name.as_str() == class)?.effects.as_ref()?;
        let field = if effects.dscp.is_some() { Field::Dscp } else { Field::Pcp };
        let leaf = format!("rewrite-rules {}", field.keyword());
        let rule = self.bindings.find(Some(self.unit), &leaf).get()??.name;
        self.writer.delete(&format!("{COS} {leaf} {rule} forwarding-class {class} loss-priority low code-point"))
    }

    /// A first scheduler map would also take bandwidth from every class that it leaves out, so none is created.
    fn enable_ecn(&mut self, id: ClassId) -> Option<()> {
        let class = self.cos.classes.with_id(id)?.name;
        let bound = queues::map_of(self.cos, &self.bindings, class);
        let Some((map, _)) = bound.get()? else { return self.supply(SCHEDULER_MAP, "scheduler-maps") };
        let scheduler = queues::scheduler_of(self.cos, bound, class).get()?;
        let assignment = format!("{COS} scheduler-maps {map} forwarding-class {class} scheduler");
        let marks = |(_, own): &(&str, Place<'_>)| {
            own.child("explicit-congestion-notification").exists() && queues::drop_profile(*own).is_some()
        };
        let mut marking = self.cos.place.child("schedulers").entries().filter(marks);
        let Some((name, scheduler)) = scheduler else {
            return self.writer.set(&assignment, Some(marking.next().filter(|_| marking.next().is_none())?.0));
        };
        if queues::drop_profile(scheduler).is_none() {
            let mut defined = self.cos.place.child("drop-profiles").keys();
            let only = defined.next().filter(|_| defined.next().is_none());
            let profile = only.or_else(|| self.new_name("drop-profiles"))?;
            for point in ["fill-level 30", "fill-level 70", "drop-probability 0", "drop-probability 100"]
                .iter()
                .filter(|_| only.is_none())
            {
                self.writer.set(&format!("{COS} drop-profiles {profile} interpolate {point}"), None)?;
            }
            self.writer.set(
                &format!("{COS} schedulers {name} drop-profile-map loss-priority any protocol any drop-profile"),
                Some(profile),
            )?;
        }
        if scheduler.child("explicit-congestion-notification").exists() {
            return Some(());
        }
        self.writer.set(&format!("{COS} schedulers {name} explicit-congestion-notification"), None)
    }
}

/// The paths of [`bindings::places`].
fn paths(unit: Option<&str>, leaf: &str) -> Vec<String> {
    let in_units = unit.into_iter().flat_map(|unit| [format!("unit {unit} {leaf}"), format!("unit * {leaf}")]);
    in_units.chain([leaf.to_owned()]).collect()
}
