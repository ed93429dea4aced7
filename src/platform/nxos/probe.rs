//! Commands that read a port's counters.

use crate::model::{Port, ProbeStep, safe};

pub fn probe_commands(port: &Port, step: ProbeStep) -> Vec<String> {
    let Some(name) = safe(port.name).filter(|_| step == ProbeStep::Counters) else { return Vec::new() };
    vec![
        format!("show interface {name} priority-flow-control"),
        format!("show queuing interface {name}"),
        format!("show interface {name} counters errors"),
    ]
}
