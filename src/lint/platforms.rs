//! Places the platforms' own diagnostics at the ports that they concern.

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::context::{Context, is_on_path};
use super::next_boot::with_forecast;
use super::violation::Violations;
use crate::base::rule::{Rule, Severity};
use crate::config::RoceMode;
use crate::model::{ClassId, Diagnostic, Scope, Text, text};
use crate::network::flow::Outcome;
use crate::network::{DeviceId, PortId};

pub fn violations(context: &Context<'_>) -> Violations {
    let (site, roles) = (&context.network.site, &context.flow.roles);
    let hops = |worst| context.flow.hops.iter().filter(move |hop| is_on_path(hop) && hop.crossing.outcome >= worst);
    let passing = LazyCell::new(|| {
        let mut passing: FxHashMap<(DeviceId, ClassId), Vec<PortId>> = FxHashMap::default();
        for (to, class) in hops(Outcome::Unproven).filter_map(|hop| hop.to.zip(hop.crossing.class)) {
            passing.entry((to.device, class)).or_default().push(to);
        }
        passing
    });
    let crossed = LazyCell::new(|| {
        let sent = hops(Outcome::Silenced).filter_map(|hop| hop.from.zip(hop.crossing.packet?.class));
        sent.chain(hops(Outcome::Silenced).filter_map(|hop| hop.to.zip(hop.crossing.class))).collect::<FxHashSet<_>>()
    });
    let may_be_lossy = context.intent.mode.is(RoceMode::Lossy);
    let mut found = Violations::default();
    for device in site.device_ids() {
        // A device may have a diagnostic for each of its ports.
        let by_name = LazyCell::new(|| {
            let mut by_name: FxHashMap<Text, Vec<PortId>> = FxHashMap::default();
            for (id, port) in site.ports_of(device) {
                for name in [port.name].into_iter().chain(Some(port.configured_as()).filter(|own| *own != port.name)) {
                    by_name.entry(name).or_default().push(id);
                }
            }
            by_name
        });
        let named = |name: Text, test: &dyn Fn(PortId) -> bool| {
            let all = by_name.get(&name).into_iter().flatten().copied();
            all.filter(|id| site.port(*id).name == name && test(*id)).collect()
        };
        for diagnostic in &site.device(device).diagnostics {
            let concerned = match diagnostic.scope {
                Scope::Device => Vec::new(),
                Scope::Port(name) => by_name.get(&name).cloned().unwrap_or_default(),
                Scope::RocePorts if may_be_lossy && diagnostic.rule.manual().needs_lossless => continue,
                Scope::RocePorts => site.ports_of(device).map(|(id, _)| id).filter(|id| roles[*id].roce).collect(),
                Scope::RocePort(name) => named(name, &|id| roles[id].roce),
                Scope::Class(class) => passing.get(&(device, class)).cloned().unwrap_or_default(),
                Scope::PortClass(name, class) => named(name, &|id| crossed.contains(&(id, class))),
            };
            if concerned.is_empty() && matches!(diagnostic.scope, Scope::Device | Scope::Port(_)) {
                found.add(Some(device), None, None, diagnostic.clone());
            }
            for port in concerned {
                let is_note = diagnostic.rule.manual().severity == Severity::Note;
                let is_certain = roles[port].carries || is_note || !matches!(diagnostic.scope, Scope::PortClass(..));
                let diagnostic = with_forecast(context, port, diagnostic.clone());
                found.at_port(port, naming_neighbour(context, port, diagnostic).certain(is_certain));
            }
        }
    }
    found
}

/// A switch's drops have their cause on its link, whose far end a platform cannot know.
fn naming_neighbour(context: &Context<'_>, port: PortId, mut diagnostic: Diagnostic) -> Diagnostic {
    if diagnostic.rule == Rule::CounterEvidence
        && context.network.device(port.device).is_switch()
        && let (Some(peer), Some(count)) = (context.peer(port), diagnostic.locations.first_mut())
    {
        let device = context.network.device(peer.id.device).name;
        count.label = text!("{}, on the link to {device}:{}", count.label, peer.name);
    }
    diagnostic
}
