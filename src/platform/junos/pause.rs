//! PFC: what a congestion notification profile makes of each forwarding class on a port.

use rustc_hash::FxHashMap;

use super::bindings::{Bindings, Cos, PROFILE};
use super::classes::{Field, ForwardingClass};
use super::classify::Mapping;
use crate::base::rule::{Rule, Severity};
use crate::model::*;
use crate::syntax::tree::Place;

#[derive(Clone, Debug)]
pub struct Profile<'c> {
    pub name: &'static str,
    pub place: Place<'c>,
    pub at: Origin,
    /// What its `input` goes by, if it has any.
    pub field: Option<Field>,
    /// One bit for each code point with `pfc`.
    pub inputs: u64,
    /// Each priority with a queue that it stops, and that code point as it is written.
    pub outputs: Vec<(Priority, u8, &'static str, Origin)>,
}

pub type Profiles<'c> = FxHashMap<&'static str, Fact<Profile<'c>>>;

fn points<'c>(
    profile: Place<'c>,
    direction: &str,
    field: Field,
) -> impl Iterator<Item = (&'static str, Place<'c>)> + use<'c> {
    profile.child(direction).child(field.keyword()).child("code-point").entries()
}

/// The line of a profile's first input of a kind.
pub fn first_input(profile: Place<'_>, field: Field) -> Option<Origin> {
    points(profile, "input", field).find_map(|(_, point)| point.child("pfc").line())
}

impl<'c> Profile<'c> {
    pub fn read(cos: Place<'_>, name: &'static str, place: Place<'c>) -> Option<Self> {
        let field = Field::BOTH.into_iter().find(|field| first_input(place, *field).is_some());
        let mut profile = Self { name, place, at: place.line()?, field, inputs: 0, outputs: Vec::new() };
        for field in field.into_iter() {
            for (word, _) in points(place, "input", field).filter(|(_, point)| point.child("pfc").exists()) {
                profile.inputs |= 1 << field.point(cos, word)?;
            }
        }
        for (word, point) in points(place, "output", Field::Pcp) {
            let priority = Priority::new(Field::Pcp.point(cos, word)?.into())?;
            for (queue, listed) in point.child("flow-control-queue").entries() {
                profile.outputs.push((priority, queue.parse().ok().filter(|queue| *queue < 16)?, word, listed.line()?));
            }
        }
        Some(profile)
    }

    /// `known` holds those that have been read.
    pub fn of_port(cos: Cos<'c>, bindings: &Bindings<'_>, known: &mut Profiles<'c>) -> Fact<Option<Self>> {
        let bound = cos.lookup.follow(
            "congestion notification profile",
            cos.place.child(PROFILE),
            bindings.find(None, PROFILE),
        );
        bound.and_then(|found, at| {
            let Some((name, place)) = found else { return Fact::Known(None, at) };
            let read = || match Field::BOTH.iter().all(|field| first_input(place, *field).is_some()) {
                true => Fact::Poisoned,
                false => Self::read(cos.place, name, place).map(|own| (own, at)).into(),
            };
            known.entry(name).or_insert_with(read).clone().and_then(|own, _| Fact::Known(Some(own), at))
        })
    }

    /// With no `output`, priorities 3 and 4 stop the queues of those numbers.
    pub fn stopping(&self, queue: u8) -> (PrioritySet, Origin) {
        let own = || self.outputs.iter().filter(|(_, stopped, ..)| *stopped == queue);
        let default = Priority::new(queue.into()).filter(|_| self.outputs.is_empty() && matches!(queue, 3 | 4));
        let at = own().next().map_or(self.at.by_default(), |(.., at)| *at);
        (own().map(|(priority, ..)| *priority).chain(default).collect(), at)
    }

    fn input_line(&self) -> Origin {
        self.field.and_then(|field| first_input(self.place, field)).unwrap_or(self.at)
    }
}

/// The priorities that a class pauses. With no profile, those that it would.
fn pauses(class: &ForwardingClass, profile: Option<&Profile<'_>>, mapping: Option<&Mapping>) -> Fact<PrioritySet> {
    let points = |field| mapping.filter(|own| own.field == field).map(|own| own.points_of(class.name));
    class.no_loss.and_then(|no_loss, at| {
        let none = |at| Fact::Known(PrioritySet::EMPTY, at);
        let by_priority = class.priority.map_or(none(at), |(priority, at)| Fact::Known(priority.into(), at));
        let by_tag = PrioritySet(points(Field::Pcp).unwrap_or(0) as u8);
        match profile.and_then(|profile| Some((profile, profile.field?))) {
            _ if !no_loss => none(at),
            None if profile.is_some_and(|own| !own.outputs.is_empty()) => none(profile.map_or(at, |own| own.at)),
            None if class.priority.is_none() => Fact::Known(by_tag, at),
            None => by_priority,
            Some((profile, Field::Dscp)) => match points(Field::Dscp) {
                Some(own) if own != 0 && own & profile.inputs == 0 => none(profile.input_line()),
                // The profile goes by DSCP and the classifier does not, which no source describes.
                None if !by_tag.is_empty() => Fact::Unknown,
                _ => by_priority,
            },
            Some(_) if points(Field::Dscp).is_some_and(|own| own != 0) => Fact::Unknown,
            Some(_) if mapping.is_some_and(|own| own.fixed.is_some_and(|fixed| fixed.name == class.name)) => {
                Fact::Unknown
            }
            Some((profile, Field::Pcp)) if !by_tag.is_empty() => {
                Fact::Known(by_tag & PrioritySet(profile.inputs as u8), profile.input_line())
            }
            Some(_) => none(at),
        }
    })
}

/// Fills in a port's PFC, classes and watchdog. Gives what is wrong with the profile's `output`.
pub fn resolve(
    cos: Cos<'_>,
    bound: &Fact<Option<Profile<'_>>>,
    mapping: Option<&Mapping>,
    port: &mut Port,
) -> Vec<Diagnostic> {
    let (profile, known) = (bound.value().and_then(Option::as_ref), bound.clone().map(drop));
    port.pfc = known.and_then(|(), at| match profile {
        Some(own) if own.field.is_none() && own.outputs.is_empty() => Fact::Known(Pfc::Off, own.at),
        _ => Fact::Known(if profile.is_some() { Pfc::On } else { Pfc::Off }, at),
    });
    port.watchdog = known.and_then(|(), at| match profile.map(|own| own.place.child("pfc-watchdog")) {
        Some(watchdog) => {
            Fact::from(watchdog.line().map(|at| (Watchdog::On, at))).or(watchdog.absence.map(|()| Watchdog::Off))
        }
        None => Fact::Known(Watchdog::Off, at),
    });
    let (mut faults, policy) = (Vec::new(), Text::new(profile.map_or("", |own| own.name)));
    let class = |id: ClassId| {
        let Some(class) = cos.classes.with_id(id) else {
            let none = known.and_then(|(), at| Fact::Known(PrioritySet::EMPTY, at.by_default()));
            return Class { pauses: none, stopped_by: none, ..Class::default() };
        };
        let alike =
            cos.classes.all.iter().filter(|other| other.id == class.id).map(|own| pauses(own, profile, mapping));
        let own = alike
            .reduce(|best, next| if best.is(PrioritySet::EMPTY) && !next.is(PrioritySet::EMPTY) { next } else { best });
        let own = known.and_then(|(), _| own.unwrap_or_default());
        let mut stopped_by =
            profile.filter(|_| port.pfc.is(Pfc::On)).map_or(own, |profile| Some(profile.stopping(class.queue)).into());
        if let Some((profile, (sent, sent_at))) = profile.filter(|own| own.field.is_some()).zip(own.known())
            && let Some(priority) = sent.first()
            && stopped_by
                .get()
                .is_some_and(|stops| (stops & sent).is_empty() && (stops.is_empty() || profile.outputs.is_empty()))
        {
            let fault = unstopped(profile, class, priority, sent_at, Scope::PortClass(port.name, id));
            faults.push(fault.fixed_by(Remedy::PausePriority { class: id, priority }));
            stopped_by = if profile.outputs.is_empty() { own } else { Fact::Poisoned };
        }
        let unpaused = profile.filter(|_| class.id != Some(id)).map(|own| (PrioritySet::EMPTY, own.input_line()));
        let handle = Handle { policy, entry: class.label };
        Class { handle, pauses: Fact::from(unpaused).or(own), stopped_by, mtu: None }
    };
    port.classes = cos.classes.ids().map(class).collect();
    faults
}

/// Juniper's own template leaves `output` out for such a class, so that only warns.
fn unstopped(
    profile: &Profile<'_>,
    class: &ForwardingClass,
    priority: Priority,
    sent_at: Origin,
    scope: Scope,
) -> Diagnostic {
    let (name, queue) = (class.name, class.queue);
    let other = profile.outputs.iter().find(|(own, ..)| *own == priority).or(profile.outputs.first());
    let (label, verb) = match other {
        Some((own, stopped, _, at)) => (at.says(text!("priority {own} stops queue {stopped}")), "is"),
        None => (profile.at.says("has no output, so priorities 3 and 4 stop queues 3 and 4"), "may be"),
    };
    let message = text!(
        "Class {name} is in queue {queue}, which a pause for priority {priority} does not stop, so RoCE {verb} dropped when the far end's buffer fills."
    );
    let found = Diagnostic::new(Rule::PfcPriorityMismatch, scope, text!("{}/output", profile.name), message, label);
    let found = found.citing([sent_at.says(text!("queue {queue} uses priority {priority}"))]);
    if other.is_some() { found } else { found.with_severity(Severity::Warning) }
}

/// `options` are the blocks that may hold the port's `flow-control`.
pub fn link_pause(options: &[Place<'_>], absence: Fact<()>) -> Fact<LinkPause> {
    let written = options.iter().find_map(|options| {
        let each_way = options.child("configured-flow-control");
        let each_way = each_way.line().map(|at| {
            (LinkPause::new(each_way.child("tx-buffers").is("on"), each_way.child("rx-buffers").is("on")), at)
        });
        let flag = |key, pause| options.child(key).line().map(|at| (pause, at));
        each_way.or(flag("flow-control", LinkPause::On)).or(flag("no-flow-control", LinkPause::Off))
    });
    Fact::from(written).or(absence.map(|()| LinkPause::Off))
}

/// DCBX negotiates 802.1p priorities, and PFC on those then waits for the peer unless it is forced.
pub fn negotiate(dcbx: Place<'_>, port: &mut Port) {
    let names = [port.name, text!("{}.0", port.name), port.configured_as(), "all".into()];
    let own = names.iter().map(|name| dcbx.child("interface").child(name)).find(|own| own.exists());
    let Some(own) = own.filter(|own| !own.child("disable").exists() && !dcbx.child("disable").exists()) else { return };
    port.negotiates = own.line().map(|at| (true, at)).into();
    if port.pfc.is(Pfc::On) && !own.get("priority-flow-control no-auto-negotiation").exists() {
        port.pfc = port.negotiates.map(|_| Pfc::Auto);
    }
}
