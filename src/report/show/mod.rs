//! `rocelint show`: what was understood, each value with its origin.

mod filter;
mod ports;

use std::io::{self, Write};

use serde_json::json;

pub use filter::Filter;

use super::{Style, profiles, words};
use crate::lint::Analysis;
use crate::model::{Fact, Origin, Port, PortRole, SetBy, Text, Value};
use crate::network::{DeviceId, PortId};

fn role(analysis: &Analysis, id: PortId) -> &'static str {
    let (role, port) = (analysis.flow.roles[id], analysis.network.port(id));
    if port.down {
        "down"
    } else if role.declared_off {
        "declared off"
    } else if port.role == PortRole::PeerLink {
        "peer-link"
    } else if role.roce && port.nic.is_some() {
        "RoCE NIC"
    } else if role.edge {
        "RoCE edge port"
    } else if role.roce {
        "RoCE port"
    } else {
        "no RoCE"
    }
}

fn far_end(analysis: &Analysis, id: PortId) -> Option<String> {
    let network = &analysis.network;
    let linked = network
        .peer(id)
        .zip(network.link(id))
        .map(|(peer, link)| format!("{} (from {})", analysis.end(peer), link.source.label()));
    linked.or_else(|| Some(format!("{}, which is not loaded", network.unloaded_neighbour(id)?.name)))
}

fn place(at: Origin) -> String {
    format!("{}:{}{}", at.path, { at.line }, if at.set_by == SetBy::Default { " (default)" } else { "" })
}

/// Alike ports are folded, and those that carry no RoCE are only listed, unless `everything` is set.
pub fn human(
    analyses: &[Analysis],
    filter: &Filter<'_>,
    everything: bool,
    style: Style,
    out: &mut dyn Write,
) -> io::Result<()> {
    for analysis in analyses {
        profiles::human(&analysis.network.site, filter, style, out)?;
    }
    for (analysis, id) in filter.devices(analyses) {
        let device = analysis.network.device(id);
        let extent = if device.stands_in {
            "profile, as any host would have it"
        } else if device.complete {
            "complete config"
        } else if device.is_switch() {
            "excerpt"
        } else {
            "host"
        };
        let files = if device.stands_in { String::new() } else { format!(" from {}", words::list(&device.files)) };
        writeln!(out, "{} ({} {extent}){files}", style.bold(device.name), device.platform.label())?;
        let is_detailed = |(id, port): &(PortId, &Port)| {
            everything
                || analysis.flow.roles[*id].roce
                || port.nic.as_ref().is_some_and(|nic| nic.rdma_capable)
                || device.is_switch() && !device.complete
        };
        let (detailed, listed): (Vec<_>, Vec<_>) = analysis.network.ports_of(id).partition(is_detailed);
        ports::write(analysis, detailed.iter().map(|(id, _)| *id), !everything, style, out)?;
        for wanted in ["no RoCE", "peer-link", "declared off", "down"] {
            let names = words::port_ranges(
                listed.iter().filter(|(id, _)| role(analysis, *id) == wanted).map(|(_, port)| port.name),
            );
            if !names.is_empty() {
                writeln!(out, "{}", style.wrap(&format!("  {wanted}: "), &names.join(", ")))?;
            }
        }
        let is_in_fabric = || analysis.flow.fabrics.iter().any(|fabric| fabric.devices.contains(&id));
        for gateway in device.gateways.iter().filter(|_| everything || is_in_fabric()) {
            if let Some((mtu, at)) = gateway.mtu.known() {
                writeln!(out, "  {}: gateway, mtu {mtu}  {}", gateway.name, style.dim(place(at)))?;
            }
        }
        let is_port = |name: Text| device.ports.iter().any(|port| port.name == name);
        for neighbour in device.neighbours.iter().filter(|neighbour| !is_port(neighbour.local_port)) {
            let (name, port) =
                (neighbour.device.unwrap_or("unnamed".into()), neighbour.port.unwrap_or("by MAC".into()));
            writeln!(out, "  {}: neighbour {name} {port}  {}", neighbour.local_port, style.dim(place(neighbour.at)))?;
        }
        for assumed in &device.assumptions {
            writeln!(out, "{}", style.wrap("  assumed: ", &assumed.message))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

pub fn json(analyses: &[Analysis], filter: &Filter<'_>, out: &mut dyn Write) -> io::Result<()> {
    let setting = |(name, value): (Text, Fact<Value>)| {
        let known = value.known().map(|(value, at)| json!({ "value": value, "path": at.path, "line": ({ at.line }), "default": at.set_by == SetBy::Default }));
        (name.to_string(), known.unwrap_or_default())
    };
    let port = |analysis: &Analysis, id: PortId, port: &Port| {
        let settings: serde_json::Map<_, _> = port.settings().into_iter().map(setting).collect();
        let peer = analysis.network.peer(id).map(|peer| analysis.end(peer));
        json!({ "name": port.name, "aliases": port.aliases, "role": role(analysis, id), "peer": peer, "settings": settings })
    };
    let ports = |analysis: &Analysis, id: DeviceId| -> Vec<_> {
        analysis.network.ports_of(id).map(|(id, found)| port(analysis, id, found)).collect()
    };
    let device = |(analysis, id): (&Analysis, DeviceId)| {
        let (site, device) = (&analysis.network.site, analysis.network.device(id));
        let ports = ports(analysis, id);
        json!({ "site": site.name, "name": device.name, "platform": device.platform, "complete": device.complete, "files": device.files, "ports": ports })
    };
    let real = filter.devices(analyses).filter(|(analysis, id)| !analysis.network.device(*id).stands_in);
    let devices: Vec<_> = real.map(device).collect();
    let (mut profiles, mut unread) = (Vec::new(), Vec::new());
    for analysis in analyses {
        let site = &analysis.network.site;
        for (profile, mut value) in profiles::json(site, filter) {
            let stands_for = |id: &DeviceId| site.device(*id).stands_in && profile.hosts == [site.device(*id).name];
            value["ports"] =
                site.device_ids().find(stands_for).map(|id| ports(analysis, id)).unwrap_or_default().into();
            profiles.push(value);
        }
        unread.extend(site.unread.iter().copied().filter(|path| filter.selection.includes(*path)));
    }
    super::json::print(&json!({ "devices": devices, "profiles": profiles, "unread": unread }), out)
}
