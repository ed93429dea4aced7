//! Decides what holds on each netdev. Output beats the setup scripts, and later commands beat both.

use rustc_hash::FxHashSet;

use super::edits::Edits;
use super::identity::{Identities, Identity, Matcher, identify};
use super::lints;
use super::observation::{Capture, Evidence, Item, Observation, Subject, runs};
use super::profile::HostProfile;
use super::setting::Setting;
use super::state::State;
use super::vendor::Vendor;
use crate::model::{Device, Fact, Origin};

/// Gives the netdevs too. `typed` is run after everything captured.
pub fn settle(
    captures: &[&Capture],
    profile: &HostProfile<'_>,
    edits: &Edits,
    typed: &[&Capture],
    device: &mut Device,
) -> (Identities, Vec<State>) {
    let captured: Vec<&[Observation]> = captures.iter().flat_map(|capture| runs(&capture.observations)).collect();
    let typed = on_known_netdevs(&captured, typed, device);
    let identities = identify_all(&captured, &typed);
    let mut states = shown_states(&identities, &captured, profile.has_run());
    edits.outdate(&identities, &mut states, device);
    for ((identity, state), intent) in identities.iter().zip(&mut states).zip(profile.settings(&identities)) {
        let drift = intent.map(|intent| state.fill_from(*intent)).unwrap_or_default();
        state.map_by_driver();
        lints::add_disagreements(identity.name(), drift, std::mem::take(&mut state.conflicts), device);
    }
    let mut matcher = Matcher::new(&identities);
    for &Observation { subject, item, at, .. } in typed {
        for position in matcher.positions(subject) {
            states[position].change(item, at, &identities[position]);
            // One function takes the parameters of all its card's ports.
            if matches!(item, Item::Firmware(row) if row.port().is_some()) {
                let card = identities.iter().zip(&mut states);
                for (other, state) in card.filter(|(other, _)| other.shares_card(&identities[position])) {
                    state.change(item, at, other);
                }
            }
        }
    }
    for addresses in states.iter_mut().map(|state| &mut state.addresses).filter(|addresses| addresses.len() > 1) {
        let mut seen = FxHashSet::default();
        addresses.retain(|(address, _)| seen.insert(*address));
    }
    (identities, states)
}

fn identify_all(captured: &[&[Observation]], typed: &[&Observation]) -> Identities {
    identify(&mut captured.iter().copied().chain(typed.iter().copied().map(std::slice::from_ref)))
}

/// Reports, and leaves out, the typed commands for a NIC that the inputs do not show.
fn on_known_netdevs<'o>(
    captured: &[&'o [Observation]],
    typed: &[&'o Capture],
    device: &mut Device,
) -> Vec<&'o Observation> {
    let mut typed: Vec<&Observation> = typed.iter().flat_map(|capture| &capture.observations).collect();
    if typed.is_empty() {
        return typed;
    }
    let created = typed.iter().copied().filter(|command| matches!(command.item, Item::Parent(_) | Item::Virtual));
    let known: FxHashSet<Subject> =
        captured.iter().map(|run| &run[0]).chain(created).map(|found| found.subject).collect();
    let identities = identify_all(captured, &typed);
    typed.retain(|command| {
        let missing = identities.named(command.subject).filter(|identity| !identity.has_any(&known));
        missing.inspect(|identity| lints::add_missing_nic(identity.name(), command.at, device)).is_none()
    });
    typed
}

/// What a host's output shows of each netdev, as changed by the commands that were typed below it.
fn shown_states(identities: &Identities, runs: &[&[Observation]], has_run: bool) -> Vec<State> {
    let mut matcher = Matcher::new(identities);
    // A state is large, and this builds each in its place.
    let mut states: Vec<State> = std::iter::repeat_with(State::default).take(identities.len()).collect();
    for (state, identity) in states.iter_mut().zip(identities.iter()) {
        state.vendor = identity.vendor();
    }
    let mut shown_above = FxHashSet::default();
    for run in runs {
        for position in matcher.positions(run[0].subject) {
            let state = &mut states[position];
            for found in *run {
                let key = || (position, found.at.path, Setting::of(found.item));
                if found.evidence != Evidence::Shown {
                    state.follow(found, has_run && shown_above.contains(&key()));
                    continue;
                }
                state.apply(found.item, found.at);
                if has_run {
                    shown_above.insert(key());
                }
            }
        }
    }
    states
}

impl State {
    /// Takes in a command among output. `is_shown` says that its setting is shown above it in its file.
    fn follow(&mut self, &Observation { item, evidence, at, .. }: &Observation, is_shown: bool) {
        let is_above = |shown: Option<Origin>| shown.is_some_and(|shown| shown.path == at.path);
        if evidence == Evidence::Ran {
            let is_qos = matches!(
                Setting::of(item),
                Setting::FlowControl | Setting::Classification | Setting::Scheduling | Setting::Other(_)
            );
            let report = [self.pfc.origin(), self.trust.origin(), self.firmware_dcbx.origin()];
            if is_shown || is_qos && report.into_iter().any(is_above) {
                self.run(self.until_reboot(item), at);
            }
        } else if matches!(item, Item::Pfc(Some(mask)) if !mask.is_empty()) && is_above(self.pause_receive.origin()) {
            (self.pause_receive, self.pause_send) = (Fact::Unknown, Fact::Unknown);
        }
    }

    /// A firmware parameter that is set keeps its value until the next boot.
    fn until_reboot(&self, mut item: Item) -> Item {
        if let Item::Firmware(row) = &mut item
            && let Some((old, _)) = self.firmware.iter().find(|(old, _)| old.setting == row.setting)
        {
            row.current = old.current.or(old.next);
        }
        item
    }

    /// Applies a command of a change, which is judged as it will be after the next boot too.
    pub fn change(&mut self, item: Item, at: Origin, identity: &Identity) {
        let own_port = self.card_port.unwrap_or_else(|| identity.card_port());
        match item {
            Item::Firmware(row) if row.name().starts_with("LINK_TYPE") && row.port() == Some(own_port) => {
                self.infiniband = Fact::Unknown
            }
            Item::Firmware(row) if row.name() == "ROCE_CONTROL" => self.any_gid = None,
            Item::RoceEnabled { on: false, .. } => self.any_gid = None,
            // An E810's driver may refuse to move a DSCP that has an entry.
            Item::DscpMap(priority, dscps) if self.vendor == Some(Vendor::Intel) => {
                let others = self.dscp_map.iter().filter(|(own, ..)| *own != priority);
                self.open_dscps = others.fold(self.open_dscps, |open, (_, own, _)| open | *own & dscps);
            }
            _ => {}
        }
        self.run(item, at);
    }
}
