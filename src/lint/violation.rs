//! A diagnostic, with the device and port at which a rule found it.

use rustc_hash::FxHashSet;

use super::blame::Culprit;
use crate::base::rule::{Explanation, Rule, Severity};
use crate::model::{Diagnostic, Location, Scope, Text};
use crate::network::flow::SenderId;
use crate::network::{DeviceId, InterfaceId, PortId};

/// Violations with one rule, device and cause become one finding.
#[derive(Clone, Debug)]
pub struct Violation {
    pub diagnostic: Diagnostic,
    pub severity: Severity,
    /// The culprit.
    pub device: Option<DeviceId>,
    pub port: Option<PortId>,
    /// The other end that disagrees with it.
    pub peer: Option<PortId>,
    /// The interface of `port` and `peer` that showed it.
    pub interface: InterfaceId,
    /// Another device is as likely the culprit, so the finding belongs to neither.
    pub is_tied: bool,
    /// Whose traffic showed it, if the `hop` hook found it.
    pub sender: Option<SenderId>,
}

impl Violation {
    /// Whether its rule's file lists this under `explains`.
    pub(super) fn explains(&self, explanation: Explanation) -> bool {
        self.diagnostic.rule.manual().explains.contains(&explanation)
    }
}

/// The ports that have an error which may explain whatever else is wrong there.
pub fn ports_in_error(violations: &[Violation]) -> FxHashSet<PortId> {
    let errors = violations.iter().filter(|found| found.severity == Severity::Error);
    errors.filter(|found| found.explains(Explanation::Port)).filter_map(|found| found.port).collect()
}

/// Starts a diagnostic. `cause` names what is at fault, and stays the same when lines or ports change.
pub fn diagnostic(rule: Rule, cause: impl Into<Text>, message: impl Into<Text>, culprit: Location) -> Diagnostic {
    Diagnostic::new(rule, Scope::Device, cause, message, culprit)
}

/// Where rules put what they find. Each method takes `None` for nothing found.
#[derive(Default)]
pub struct Violations {
    list: Vec<Violation>,
    /// The sender of the hop being checked.
    pub(super) sender: Option<SenderId>,
    /// The interface being checked.
    pub(super) interface: InterfaceId,
}

impl Violations {
    /// Inlined, as nearly every call has nothing to add.
    #[inline(always)]
    pub fn add(
        &mut self,
        device: Option<DeviceId>,
        port: Option<PortId>,
        peer: Option<PortId>,
        diagnostic: impl Into<Option<Diagnostic>>,
    ) {
        if let Some(diagnostic) = diagnostic.into() {
            self.record(device, port, peer, diagnostic);
        }
    }

    #[cold]
    fn record(&mut self, device: Option<DeviceId>, port: Option<PortId>, peer: Option<PortId>, diagnostic: Diagnostic) {
        let severity = diagnostic.severity.unwrap_or_else(|| diagnostic.rule.severity());
        let Self { sender, interface, .. } = *self;
        self.list.push(Violation { diagnostic, severity, device, port, peer, interface, is_tied: false, sender });
    }

    #[inline(always)]
    pub fn at_port(&mut self, port: PortId, diagnostic: impl Into<Option<Diagnostic>>) {
        self.against(port, None, diagnostic);
    }

    /// At a port that disagrees with `peer`.
    #[inline(always)]
    pub fn against(&mut self, port: PortId, peer: Option<PortId>, diagnostic: impl Into<Option<Diagnostic>>) {
        self.add(Some(port.device), Some(port), peer, diagnostic);
    }

    /// Two ports disagree, and the diagnostic's first two lines are theirs, in the order of `ends`.
    /// The culprit's line is put first. Where either may be wrong, both are named and neither gets a fix.
    pub fn between(&mut self, ends: [PortId; 2], culprit: Culprit, diagnostic: Diagnostic) {
        for (position, port) in ends.into_iter().enumerate().filter(|(_, port)| culprit.includes(*port)) {
            let mut own = diagnostic.clone();
            if position < own.locations.len() {
                own.locations.swap(0, position);
            }
            let is_either = matches!(culprit, Culprit::Either(_));
            self.against(port, Some(ends[1 - position]), if is_either { own.fixed_by(None) } else { own });
            if let Some(added) = self.list.last_mut() {
                added.is_tied = is_either && ends[0].device != ends[1].device;
            }
        }
    }

    /// Like `against`, for a rule that goes through a port's interfaces itself.
    pub fn on_interface(
        &mut self,
        port: PortId,
        interface: InterfaceId,
        peer: Option<PortId>,
        diagnostic: impl Into<Option<Diagnostic>>,
    ) {
        let outer = std::mem::replace(&mut self.interface, interface);
        self.against(port, peer, diagnostic);
        self.interface = outer;
    }

    pub(super) fn push(&mut self, violation: Option<Violation>) {
        self.list.extend(violation);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub(super) fn take(&mut self) -> impl Iterator<Item = Violation> {
        self.list.drain(..)
    }
}

impl IntoIterator for Violations {
    type Item = Violation;
    type IntoIter = std::vec::IntoIter<Violation>;

    fn into_iter(self) -> Self::IntoIter {
        self.list.into_iter()
    }
}
