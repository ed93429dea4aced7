//! Forwarding classes and code points. A class is known to the model by its queue's number.

use crate::base::Order;
use crate::model::*;
use crate::syntax::tree::Place;

/// Each one's name, its queue, and whether it is lossless. Routers have the last two.
const BUILT_IN: [(&str, u8, bool); 7] = [
    ("best-effort", 0, false),
    ("fcoe", 3, true),
    ("no-loss", 4, true),
    ("network-control", 7, false),
    ("mcast", 8, false),
    ("expedited-forwarding", 1, false),
    ("assured-forwarding", 2, false),
];
const PCP_ALIASES: [&str; 8] = ["be", "be1", "ef", "ef1", "af11", "af12", "nc1", "nc2"];

/// The field that a classifier, a profile or a rewrite rule goes by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    Dscp,
    Pcp,
}

impl Field {
    pub const BOTH: [Self; 2] = [Self::Dscp, Self::Pcp];

    pub fn keyword(self) -> &'static str {
        if self == Self::Dscp { "dscp" } else { "ieee-802.1" }
    }

    fn bits(self) -> usize {
        if self == Self::Dscp { 6 } else { 3 }
    }

    pub fn spell(self, point: u8) -> String {
        format!("{point:0width$b}", width = self.bits())
    }

    /// Reads a bit pattern or an alias.
    pub fn point(self, cos: Place<'_>, word: &str) -> Option<u8> {
        let word =
            cos.child("code-point-aliases").child(self.keyword()).child(word).word().map_or(word, |(bits, _)| bits);
        match (self, word) {
            _ if word.starts_with(|first: char| first.is_ascii_digit()) => {
                u8::from_str_radix(word, 2).ok().filter(|_| word.len() == self.bits())
            }
            (Self::Dscp, "be") => Some(0),
            (Self::Dscp, "nc1") => Some(48),
            (Self::Dscp, "nc2") => Some(56),
            (Self::Dscp, _) => Dscp::parse(word).map(Dscp::get),
            (Self::Pcp, "cs6") => Some(6),
            (Self::Pcp, "cs7") => Some(7),
            (Self::Pcp, _) => (0..).zip(PCP_ALIASES).find(|(_, alias)| *alias == word).map(|(point, _)| point),
        }
    }

    /// Takes one bit for each code point.
    pub fn matching(self, points: u64) -> Match {
        if self == Self::Dscp { Match::dscps(DscpSet(points)) } else { Match::pcps(PrioritySet(points as u8)) }
    }
}

#[derive(Clone, Debug)]
pub struct ForwardingClass {
    pub name: &'static str,
    /// Its name, as the model holds it.
    pub label: Text,
    pub is_written: bool,
    pub queue: u8,
    pub no_loss: Fact<bool>,
    pub priority: Option<(Priority, Origin)>,
    pub id: Option<ClassId>,
    /// For those of its DSCPs that a profile leaves out, which are queued with it and never paused.
    pub unpaused_id: Option<ClassId>,
}

pub struct Classes {
    /// Those that the config defines come first.
    pub all: Vec<ForwardingClass>,
}

/// A switch has no more, and each port looks at all of them.
const MOST_CLASSES: usize = 64;

impl Classes {
    pub fn new(cos: Place<'_>, device_at: Origin) -> Self {
        let section = cos.child("forwarding-classes");
        let written = |(name, class): (&'static str, Place<'_>)| {
            let default = BUILT_IN.iter().find(|(own, ..)| *own == name).map(|(_, queue, _)| *queue);
            let queue = class.child("queue-num").number().map(|(queue, _)| queue).or(default);
            let flag = class.child("no-loss").line().map(|at| (true, at));
            let no_loss = class.sound().and_then(|_, at| queue.map(|_| flag.unwrap_or((false, at))).into());
            let priority = class.child("pfc-priority").number().and_then(|(own, at)| Some((Priority::new(own)?, at)));
            ForwardingClass { priority, ..ForwardingClass::new(name, queue.unwrap_or(u8::MAX), no_loss) }
        };
        let older = section.child("queue").entries().filter_map(|(queue, place)| {
            let (name, at) = place.word()?;
            Some(ForwardingClass::new(name, queue.parse().ok()?, Fact::Known(false, at)))
        });
        let mut all: Vec<_> = section.child("class").entries().map(written).chain(older).take(MOST_CLASSES).collect();
        all.order_by_key(|class| !class.no_loss.is(true));
        let default_at = section.absence.origin().unwrap_or(device_at).by_default();
        for (name, queue, no_loss) in BUILT_IN {
            if all.iter().all(|class| class.name != name) {
                all.push(ForwardingClass {
                    is_written: false,
                    ..ForwardingClass::new(name, queue, Fact::Known(no_loss, default_at))
                });
            }
        }
        let mut classes = Self { all };
        classes.number(cos);
        classes
    }

    /// Classes that share a queue share its number if they pause alike. The others get numbers that no queue has.
    fn number(&mut self, cos: Place<'_>) {
        let queues: Vec<u8> = self.all.iter().map(|class| class.queue).collect();
        let mut spare = (9..).filter(|id| !queues.contains(id)).map_while(|id| ClassId::new(id.into()));
        for position in 0..self.all.len() {
            let (earlier, own) = (&self.all[..position], &self.all[position]);
            let pausing = |class: &ForwardingClass| (class.no_loss.get(), class.priority.map(|(priority, _)| priority));
            let mut sharing = earlier.iter().filter(|other| other.queue == own.queue).peekable();
            let id = match sharing.peek().is_some() {
                true => {
                    sharing.find(|other| pausing(other) == pausing(own)).map_or_else(|| spare.next(), |other| other.id)
                }
                false => ClassId::new(own.queue.into()).or_else(|| spare.next()),
            };
            let may_be_split = own.priority.is_some() && points_named(cos, own.name) > 1;
            (self.all[position].id, self.all[position].unpaused_id) =
                (id, may_be_split.then(|| spare.next()).flatten());
        }
    }

    pub fn named(&self, name: &str) -> Option<&ForwardingClass> {
        self.all.iter().find(|class| class.name == name)
    }

    pub fn with_id(&self, id: ClassId) -> Option<&ForwardingClass> {
        self.all.iter().find(|class| class.id == Some(id) || class.unpaused_id == Some(id))
    }

    /// Every number up to the highest in use.
    pub fn ids(&self) -> impl Iterator<Item = ClassId> + use<> {
        let last = self.all.iter().flat_map(|class| [class.id, class.unpaused_id]).max().flatten();
        (0..=last.map_or(0, ClassId::get)).filter_map(|id| ClassId::new(id.into()))
    }
}

/// How many times DSCP classifiers list a code point for a class.
fn points_named(cos: Place<'_>, class: &str) -> usize {
    let classes = cos.get("classifiers dscp").entries().map(|(_, own)| own.child("forwarding-class").child(class));
    let lists =
        classes.flat_map(|class| class.child("loss-priority").entries()).map(|(_, own)| own.child("code-points"));
    lists.flat_map(Place::keys).count()
}

impl ForwardingClass {
    fn new(name: &'static str, queue: u8, no_loss: Fact<bool>) -> Self {
        Self { name, label: name.into(), is_written: true, queue, no_loss, priority: None, id: None, unpaused_id: None }
    }
}
