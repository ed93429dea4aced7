//! What a change does to a host's setup scripts. Output that the change leaves as it was does not vouch for that.

use std::mem::discriminant;

use super::identity::{Identities, Matcher};
use super::observation::{Capture, Control, Evidence, Item, Observation, Subject, Trust};
use super::setting::Setting;
use super::state::State;
use super::vendor::Vendor;
use crate::base::rule::Rule;
use crate::model::{Device, Diagnostic, Dscp, Fact, Origin, PrioritySet, Scope, Text, Topic, Tos, text};
use crate::syntax::shell::basename;

/// What a ConnectX marks congestion notifications with, unless its firmware says otherwise.
const DEFAULT_CNP_DSCP: u64 = 48;

/// A host's commands and output on one side of a change.
#[derive(Default)]
struct Side {
    commands: Vec<Observation>,
    shown: Vec<Observation>,
}

#[derive(Default)]
pub struct Edits {
    before: Side,
    after: Side,
    /// The host's files, as they are now.
    paths: Vec<Text>,
    /// A command that is gone may only have become one that is not read.
    has_new_unread: bool,
}

impl Side {
    fn new(captures: &[&Capture]) -> Self {
        let all = |evidence: Evidence| {
            let observations = captures.iter().flat_map(|capture| &capture.observations);
            observations.filter(|found| found.evidence == evidence).copied().collect()
        };
        Self { commands: all(Evidence::Intended), shown: all(Evidence::Shown) }
    }
}

/// For each netdev, the observations that are about it.
fn by_netdev<'o>(observations: &'o [Observation], netdevs: &Identities) -> Vec<Vec<&'o Observation>> {
    let (mut matcher, mut lists) = (Matcher::new(netdevs), vec![Vec::new(); netdevs.len()]);
    for observation in observations {
        for position in matcher.positions(observation.subject) {
            lists[position].push(observation);
        }
    }
    lists
}

fn items(list: &[&Observation], setting: Setting) -> Vec<Item> {
    list.iter().map(|found| found.item).filter(|item| Setting::of(*item) == setting).collect()
}

impl Edits {
    pub fn new(before: &[&Capture], after: &[&Capture], paths: Vec<Text>, has_new_unread: bool) -> Self {
        Self { before: Side::new(before), after: Side::new(after), paths, has_new_unread }
    }

    /// As if every command were new, and so ran again.
    pub fn rerunning(captures: &[&Capture]) -> Self {
        Self { after: Side { shown: Vec::new(), ..Side::new(captures) }, ..Self::default() }
    }

    /// A command that is gone is cited in its file as it is now.
    fn place_of(&self, command: &Observation, shown: &str) -> Origin {
        let path = command.at.used_at().unwrap_or(command.at).path;
        let shared_end =
            |own: &&Text| own.rsplit('/').zip(path.rsplit('/')).take_while(|(own, old)| own == old).count();
        let now = self.paths.iter().filter(|own| basename(own) == basename(&path)).max_by_key(shared_end);
        Origin::new(now.copied().unwrap_or(path), 1, shown.into())
    }

    /// Takes back the settings that no command of their kind makes any more, and whose default is not certain.
    fn forget(&self, gone: &[&Observation], new: &[&Observation], port: Text, state: &mut State, device: &mut Device) {
        let is_of_kind = |own: Item, other: Item| match (own, other) {
            (Item::Ecn { reacts, .. }, Item::Ecn { reacts: other, .. }) => reacts == other,
            _ => discriminant(&own) == discriminant(&other),
        };
        for command in gone.iter().filter(|old| new.iter().all(|kept| !is_of_kind(old.item, kept.item))) {
            let what = match command.item {
                Item::Ecn { on: true, .. } | Item::Congestion(_, true) => "ECN",
                Item::CnpDscp(_) | Item::CnpPcp(_) => "the CNP marking",
                item if Setting::of(item) == Setting::Scheduling => "ETS",
                _ => continue,
            };
            let at = self.place_of(command, &format!("(no longer sets {what})"));
            let vendor = state.vendor.filter(|_| !self.has_new_unread);
            match command.item {
                Item::Ecn { priority, reacts, .. } => state.ecn[priority.index()][usize::from(reacts)] = Fact::Unknown,
                Item::Congestion(Control::Dcqcn, _) if vendor == Some(Vendor::Intel) => {
                    state.run(Item::Congestion(Control::Dcqcn, false), at)
                }
                Item::Congestion(control, _) => state.controls[control as usize] = Fact::Unknown,
                Item::CnpDscp(_) => {
                    let in_firmware = state.firmware.iter().any(|(row, _)| row.name().starts_with("CNP_DSCP"));
                    let default =
                        Dscp::new(DEFAULT_CNP_DSCP).filter(|_| vendor == Some(Vendor::Nvidia) && !in_firmware);
                    state.cnp_dscp = default.map(|dscp| (dscp, at)).into();
                }
                Item::CnpPcp(_) => state.cnp_pcp = Fact::Unknown,
                _ if vendor == Some(Vendor::Intel) && state.trust.is(Trust::Dscp) => state.reset_e810_classes(at),
                _ => state.ets = Default::default(),
            }
            let message = text!(
                "The change removes the command that sets {what}, so at the next boot the NIC falls back to its default."
            );
            let diagnostic =
                Diagnostic::new(Rule::SetupDrift, Scope::RocePort(port), what, message, at.says("removed"));
            if !device.diagnostics.contains(&diagnostic) {
                device.diagnostics.push(diagnostic);
            }
        }
    }

    /// Sets each edited setting as the scripts now do, unless its output has changed too.
    pub fn outdate(&self, netdevs: &Identities, states: &mut [State], device: &mut Device) {
        let (before, after) = (&self.before, &self.after);
        if before.commands.is_empty() && after.commands.is_empty() {
            return;
        }
        let [old, new, old_shown, shown] =
            [&before.commands, &after.commands, &before.shown, &after.shown].map(|list| by_netdev(list, netdevs));
        for (position, state) in states.iter_mut().enumerate() {
            let (old, new) = (&old[position], &new[position]);
            let mut settings: Vec<Setting> = Vec::new();
            for setting in old.iter().chain(new).map(|command| Setting::of(command.item)) {
                if !settings.contains(&setting) {
                    settings.push(setting);
                }
            }
            settings.retain(|setting| {
                let output = items(&shown[position], *setting);
                items(old, *setting) != items(new, *setting) && output == items(&old_shown[position], *setting)
            });
            let is_edited = |command: &&&Observation| settings.contains(&Setting::of(command.item));
            let gone = old.iter().filter(is_edited).filter(|command| new.iter().all(|kept| kept.item != command.item));
            let gone: Vec<&Observation> = gone.copied().collect();
            let default = |command: &&Observation| {
                let (item, shown) = without(command.item, state, self.has_new_unread)?;
                Some((item, self.place_of(command, shown)))
            };
            for (item, at) in gone.iter().filter_map(default).collect::<Vec<_>>() {
                state.run(item, at);
            }
            for command in &gone {
                match command.item {
                    Item::Address(address) => state.addresses.retain(|(own, _)| *own != address),
                    Item::Master(bond) if state.master.is(bond) => state.master = Fact::Unknown,
                    Item::Controller(name) if state.controller == Some(name) => state.controller = None,
                    _ => {}
                }
            }
            self.forget(&gone, new, netdevs[position].name(), state, device);
            for command in new.iter().filter(is_edited) {
                state.change(command.item, command.at, &netdevs[position]);
            }
        }
        let unplaced = |side: &Side| -> Vec<(Subject, Item)> {
            let mut matcher = Matcher::new(netdevs);
            let loose = side.commands.iter().filter(|command| matcher.positions(command.subject).next().is_none());
            loose.map(|command| (command.subject, command.item)).collect()
        };
        let names_no_nic = |(subject, _): &(Subject, Item)| *subject == Subject::Unnamed;
        let [old, new] =
            [before, after].map(|side| unplaced(side).into_iter().filter(names_no_nic).collect::<Vec<_>>());
        if old != new && !self.paths.is_empty() {
            let message = "its setup script changes, and which NIC that affects is not known";
            device.assume(Topic::Attachment, message, "run the script on a spare host, and capture that again");
        }
    }
}

/// What a NIC starts with once a command is gone, and how to show that. `None` if the output did not come from it.
fn without(command: Item, state: &State, may_be_set: bool) -> Option<(Item, &'static str)> {
    fn fits<T: PartialEq>(shown: Fact<T>, value: T) -> bool {
        shown.is_unknown() || shown.is(value)
    }
    let is_open = may_be_set || state.firmware_dcbx.is(true) || state.lldpad.is(true);
    let no_pfc = (Item::Pfc((!is_open).then_some(PrioritySet::EMPTY)), "(no longer sets PFC)");
    let no_map = (if is_open { Item::Trust(None) } else { Item::NoDscpEntry }, "(no longer sets DSCP trust)");
    let unmarked = |global: bool, default: Item| if may_be_set { Item::MarkingUnknown { global } } else { default };
    Some(match command {
        Item::Pfc(Some(mask)) if fits(state.pfc, mask) => no_pfc,
        Item::Pfc(None) => (command, ""),
        Item::PfcChange { on, .. } if !on.is_empty() && state.pfc.get().is_none_or(|mask| mask & on == on) => no_pfc,
        Item::Trust(Some(Trust::Dscp)) | Item::DscpMap(..) if fits(state.trust, Trust::Dscp) => no_map,
        Item::GlobalClass(tos) if fits(state.global_class, tos) => {
            (unmarked(true, Item::GlobalClass(None)), "(no longer sets traffic_class)")
        }
        Item::CmaTos(tos) if fits(state.cma_tos, tos) => {
            (unmarked(false, Item::CmaTos(Tos::ZERO)), "(no longer sets the rdma_cm ToS)")
        }
        Item::MarkingUnknown { .. } | Item::Trust(None) => (command, ""),
        Item::EgressEntry(Some((from, _))) => (Item::EgressEntry(Some((from, 0))), "(no longer sets the egress map)"),
        // A network manager may set it too.
        Item::Mtu(mtu) if mtu.is_none_or(|mtu| state.mtu.is(mtu)) => (Item::Mtu(None), ""),
        _ => return None,
    })
}
