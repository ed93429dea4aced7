//! Types statements into a configuration, as the switch would take them.

use std::collections::BTreeMap;

use super::acl::AccessList;
use super::config::{ClassMap, list_key};
use super::forwarding::MapEntry;
use super::*;
use crate::base::error::{Error, Result};
use crate::model::*;
use crate::syntax::modal::{Form, InterfaceKind, Mode, Subject};

const FIRST_MAP_ENTRY: u64 = 10;

/// Where a vendor's switch departs from the shared replay.
pub trait Apply: Vendor {
    /// A port-channel passes its flow control and MTU on to its members.
    const CHANNEL_SETS_MEMBERS: bool;
    /// A new class goes in front of `class-default`.
    const KEEPS_DEFAULT_CLASS_LAST: bool;
    const FORWARDING: Habits;

    /// The positions of the interfaces that a line names.
    fn select(config: &mut Config<Self>, selection: &Selection, at: Origin) -> Vec<usize>;

    /// Adds to what the shared replay does with a block's header, and with that header's `no` or `default` form.
    fn open(config: &mut Config<Self>, opener: &Opener<Self>, extent: Extent, at: Origin);
    fn remove(config: &mut Config<Self>, opener: &Opener<Self>, form: Form, at: Origin);

    /// Whether the `no` form of one of its own headers reaches the model.
    fn removes(opener: &Opener<Self>) -> bool;

    /// Adds to what it does with an elision, or with the start of a command's output.
    fn follow(replay: &mut Replay<'_, Self>, step: &Step<Self>);

    /// Makes unknown, or poisons, whatever a line about `subject` could have set.
    fn invalidate(replay: &mut Replay<'_, Self>, subject: Subject, refused: bool, at: Origin);

    /// The block behind one of the vendor's own headers, if it takes an interface's lines.
    fn block<'c>(config: &'c mut Config<Self>, opener: &Self::Opener) -> Option<&'c mut Block<Self>>;
}

pub struct Replay<'a, V: Vendor> {
    pub config: &'a mut Config<V>,
    /// The header of the open block.
    pub open: Option<&'a Opener<V>>,
    /// The positions of the open interfaces, and of the open class, queue or access-map entry.
    interfaces: Vec<usize>,
    pub inner: Option<usize>,
    pub extent: Extent,
    /// No step of the script has come before this one.
    pub is_first_step: bool,
}

pub fn replay<V: Apply>(config: &mut Config<V>, script: &Script<V>) -> Result<()> {
    let interfaces = script.interface_headers.min(MAX_PORTS);
    config.interfaces.reserve(interfaces);
    config.interface_index.reserve(interfaces);
    let mut replay =
        Replay { config, open: None, interfaces: Vec::new(), inner: None, extent: Extent::Part, is_first_step: true };
    for step in &script.steps {
        match step {
            Step::LeaveBlock => (replay.open, replay.inner) = (None, None),
            Step::Begin(extent) => replay.extent = *extent,
            Step::Elision => replay.each_block(|block| block.complete = false),
            Step::Cut => replay.each_block(|block| block.is_cut = true),
            Step::Wipe => *replay.config = Config { at: replay.config.at, complete: true, ..Config::default() },
            Step::Statement(line, parsed) => {
                replay.statement(parsed, Origin::new(script.at.path, *line, parsed.shown));
                if matches!(parsed.statement, Statement::TooManyPorts) || replay.config.interfaces.len() > MAX_PORTS {
                    return Err(Error::on_line(
                        script.at.path,
                        *line,
                        "more than the limit of 65,536 ports on one device",
                    ));
                }
            }
        }
        V::follow(&mut replay, step);
        replay.is_first_step = false;
    }
    script.unapplied.add_to(&mut config.forwarding, script.at.path);
    Ok(())
}

/// Replays a switch's saved text. Excerpts may be stale, so beside a `whole` config they only supply missing
/// definitions, and the rest of what they came to is given back.
pub fn replay_saved<V: Apply>(
    config: &mut Config<V>,
    excerpts: &[&Script<V>],
    whole: Option<&Script<V>>,
) -> Result<Option<V::Config>> {
    let Some(whole) = whole else {
        return excerpts.iter().try_for_each(|script| replay(config, script)).map(|()| None);
    };
    let mut spare = config.clone();
    replay_saved(&mut spare, excerpts, None)?;
    replay(config, whole)?;
    add_missing(&mut config.class_maps, spare.class_maps);
    add_missing(&mut config.policy_maps, spare.policy_maps);
    config.commands.append(spare.commands);
    Ok(Some(spare.own))
}

pub fn add_missing<K: Ord, T>(defined: &mut BTreeMap<K, T>, spare: BTreeMap<K, T>) {
    for (name, definition) in spare {
        defined.entry(name).or_insert(definition);
    }
}

impl<'a, V: Apply> Replay<'a, V> {
    /// How a setting reaches the ports that have it.
    fn set_by(&self, home: Home) -> SetBy {
        match self.open.filter(|_| home != Home::Global) {
            None | Some(Opener::Own(Mode::SystemQos, _)) => SetBy::Global,
            Some(Opener::Profile(_) | Opener::Own(Mode::QosProfile, _)) => SetBy::Profile,
            Some(_) => SetBy::Port,
        }
    }

    #[inline]
    pub fn each_block(&mut self, mut change: impl FnMut(&mut Block<V>)) {
        match self.open {
            Some(Opener::Interfaces(_)) => {
                for position in &self.interfaces {
                    if let Some((_, block)) = self.config.interfaces.get_mut(*position) {
                        change(block);
                    }
                }
            }
            Some(Opener::Profile(name)) => change(self.config.profiles.entry(*name).or_default()),
            Some(Opener::Own(_, opener)) => {
                if let Some(block) = V::block(self.config, opener) {
                    change(block);
                }
            }
            _ => {}
        }
    }

    /// Changes the open blocks, and the members of a port-channel where the switch does.
    pub fn each_block_and_member(&mut self, change: impl Fn(&mut Block<V>)) {
        self.each_block(&change);
        let Some(Opener::Interfaces(selection)) = self.open.filter(|_| V::CHANNEL_SETS_MEMBERS) else { return };
        for channel in selection.names.iter().filter(|name| name.kind == InterfaceKind::Channel) {
            for (_, block) in self.config.interfaces.iter_mut().filter(|(_, own)| own.channel == Some(channel.name)) {
                change(block);
            }
        }
    }

    pub fn policy(&mut self) -> Option<&mut PolicyMap<V>> {
        let Some(Opener::PolicyMap(kind, name)) = self.open else { return None };
        self.config.policy_maps.get_mut(&(*kind, *name))
    }

    pub fn class(&mut self) -> Option<&mut PolicyClass<V>> {
        let position = self.inner?;
        self.policy()?.classes.get_mut(position)
    }

    fn statement(&mut self, parsed: &'a Parsed<V>, at: Origin) {
        let form = parsed.form;
        match &parsed.statement {
            Statement::Open(opener) if form.undoes() => self.remove(opener, form, at),
            Statement::Open(opener) => self.enter(opener, at),
            Statement::Hostname(_) => self.config.is_at_hostname |= at == self.config.at,
            Statement::Set(home, effect) => {
                if *home != Home::Global && parsed.subject != Subject::Forwarding {
                    self.each_block(|block| block.has_lines = true);
                }
                let typed = Typed { form, at: at.set_by(self.set_by(*home)), command: parsed.command };
                effect(self, typed);
            }
            Statement::Class { name, before } => self.open_class(*name, *before, form, at),
            Statement::Match(criterion) => self.criterion(*criterion, form, at),
            Statement::AclEntry(entry) => {
                if let Some(Opener::AccessList(family, name)) = self.open
                    && let Some(list) = self.config.access_list_mut(*family, *name)
                {
                    list.edit(*entry, form, at);
                }
            }
            Statement::Unusable(fault) => {
                self.config.diagnostics.extend(diagnostics::unusable(*fault, parsed.shown, at));
                V::invalidate(self, parsed.subject, matches!(fault, Fault::Refused(_)), at);
            }
            Statement::Ignored | Statement::TooManyPorts => {}
        }
    }

    fn enter(&mut self, opener: &'a Opener<V>, at: Origin) {
        (self.open, self.inner) = (Some(opener).filter(|opener| !matches!(opener, Opener::Other(_))), None);
        let config = &mut *self.config;
        match opener {
            Opener::Interfaces(selection) => {
                self.interfaces = V::select(config, selection, at);
                if self.extent == Extent::Interfaces {
                    self.each_block(|block| *block = Block::new(at, true));
                }
                self.each_block(|block| block.at = if block.removed.take().is_some() { at } else { block.at });
            }
            Opener::Profile(name) => {
                config.profiles.entry(*name).or_insert_with(|| Block::new(at, config.complete));
            }
            Opener::ClassMap(kind, name) => {
                config.class_maps.entry((*kind, *name)).or_insert(ClassMap { at, criteria: Vec::new() });
            }
            Opener::PolicyMap(kind, name) => {
                config.policy_maps.entry((*kind, *name)).or_insert(PolicyMap { at, ..PolicyMap::default() });
            }
            Opener::AccessList(family, name) => {
                config.access_lists.entry(list_key(*family, *name)).or_insert(AccessList::new(*family, at));
            }
            Opener::AccessMap(name, number) => {
                let number = number.unwrap_or(FIRST_MAP_ENTRY);
                config.forwarding.access_maps.entry((*name, number)).or_insert(MapEntry { at, ..MapEntry::default() });
                self.inner = usize::try_from(number).ok();
            }
            Opener::Vlans(vlans) => config.open_vlans(vlans, at),
            Opener::Other(_) | Opener::Own(..) => {}
        }
        V::open(self.config, opener, self.extent, at);
    }

    fn remove(&mut self, opener: &Opener<V>, form: Form, at: Origin) {
        match opener {
            Opener::Profile(name) => drop(self.config.profiles.remove(name)),
            Opener::ClassMap(kind, name) => drop(self.config.class_maps.remove(&(*kind, *name))),
            Opener::PolicyMap(kind, name) => drop(self.config.policy_maps.remove(&(*kind, *name))),
            Opener::AccessList(family, name) => drop(self.config.access_lists.remove(&list_key(*family, *name))),
            Opener::AccessMap(name, number) => {
                let is_named = |own: &(Text, u64)| own.0 == *name && number.is_none_or(|number| number == own.1);
                self.config.forwarding.access_maps.retain(|own, _| !is_named(own))
            }
            Opener::Vlans(vlans) => self.config.remove_vlans(vlans),
            _ => V::remove(self.config, opener, form, at),
        }
    }

    pub fn open_class(&mut self, name: Text, before: Option<Text>, form: Form, at: Origin) {
        let Some(PolicyMap { classes, .. }) = self.policy() else { return };
        let position = |wanted: Text| classes.iter().position(|class| class.name == wanted && !wanted.is_empty());
        self.inner = match (position(name), form.undoes()) {
            (Some(found), true) => {
                classes.remove(found);
                None
            }
            (None, false) => {
                let last = classes.iter().position(|class| V::KEEPS_DEFAULT_CLASS_LAST && class.is_default_class());
                let place = before.and_then(position).or(last).unwrap_or(classes.len());
                classes.insert(place, PolicyClass { name, at, ..PolicyClass::default() });
                Some(place)
            }
            (found, _) => found,
        };
    }

    fn criterion(&mut self, criterion: Criterion, form: Form, at: Origin) {
        if let Some(Opener::ClassMap(kind, name)) = self.open {
            let map = self.config.class_maps.entry((*kind, *name)).or_default();
            if form.undoes() { map.remove(criterion) } else { map.criteria.push((criterion, at)) }
        } else if let (Some(class), Criterion::Groups(groups)) = (self.class(), criterion) {
            // `show policy-map` repeats each class's match line, which names its group.
            class.group = groups.first().map_or(Slot::Reset(at), |group| Slot::Set(group.into(), at));
        }
    }

    /// Puts a stand-in for a line that cannot be used into the open class-map or policy-map, if it needs one.
    pub fn invalidate_map(&mut self, subject: Subject, refused: bool, at: Origin) -> bool {
        match self.open {
            Some(Opener::ClassMap(..)) => {
                let takes = if refused { Match::POISONED } else { Match::UNDECIDABLE };
                self.criterion(Criterion::Header(takes), Form::Plain, at)
            }
            Some(Opener::PolicyMap(..)) if subject == Subject::Class || self.inner.is_none() => {
                self.open_class(Text::default(), None, Form::Plain, at)
            }
            _ => return false,
        }
        true
    }

    pub fn invalidate_any_port(&mut self, at: Origin) {
        self.config.assume(Topic::Pfc, text!("a line of {} that may affect any port was not understood", at.path));
    }
}
