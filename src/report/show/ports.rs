//! A device's ports for people. Alike ones share an entry, and the others say how they differ from the commonest.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::{self, Write};

use super::{far_end, place, role};
use crate::base::Order;
use crate::lint::Analysis;
use crate::model::{Fact, SetBy, Text, Value, clip, fold_hosts};
use crate::network::{InterfaceId, PortId};
use crate::report::{Style, words};

/// The one setting that every port has its own value of.
const ADDRESS: &str = "address";

/// A port, as one of its interfaces sees it.
struct Shown {
    id: PortId,
    name: Text,
    other_names: Vec<Text>,
    /// Such as the `10` of `Ethernet1/1.10`.
    subinterface: Option<&'static str>,
    settings: Vec<(Text, Fact<Value>)>,
}

/// What alike ports share of a setting: all but its line.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Likeness {
    Known { value: Option<Value>, is_default: bool },
    Unknown,
    Poisoned,
}

impl Shown {
    fn new(analysis: &Analysis, id: PortId, interface: InterfaceId) -> Self {
        let port = analysis.network.port_through(id, interface);
        let parents = [port.bundle, port.interface.subinterface].into_iter().flatten().map(|parent| parent.name);
        let other_names = port.aliases.iter().copied().chain(parents).filter(|name| *name != port.name).collect();
        let subinterface = port.interface.subinterface.and_then(|own| own.name.as_str().rsplit('.').next());
        Self { id, name: port.name, other_names, subinterface, settings: port.settings() }
    }

    fn likeness(&self) -> Vec<(Text, Likeness)> {
        let of = |&(name, fact): &(Text, Fact<Value>)| match fact {
            Fact::Known(value, at) => {
                let value = (name.as_str() != ADDRESS).then_some(value);
                (name, Likeness::Known { value, is_default: at.set_by == SetBy::Default })
            }
            Fact::Unknown => (name, Likeness::Unknown),
            Fact::Poisoned => (name, Likeness::Poisoned),
        };
        self.settings.iter().map(of).collect()
    }
}

/// `Ethernet1/1-32` or `swp[1-32]`.
fn ranges(names: impl Iterator<Item = Text>) -> Vec<String> {
    let (slotted, plain): (Vec<Text>, Vec<Text>) = names.partition(|name| name.contains('/'));
    [words::port_ranges(slotted), fold_hosts(plain)].concat()
}

fn names(ports: &[Shown]) -> Vec<String> {
    ranges(ports.iter().map(|port| port.name))
}

fn write_heading(analysis: &Analysis, ports: &[Shown], style: Style, out: &mut dyn Write) -> io::Result<()> {
    let (first, network) = (&ports[0], &analysis.network);
    let others = match ports {
        [only] => words::list(&only.other_names),
        _ => words::list(&ranges(ports.iter().flat_map(|port| port.other_names.iter().copied()))),
    };
    let others = if others.is_empty() { others } else { format!(" ({others})") };
    let role = role(analysis, first.id);
    if ports.len() == 1 {
        let link = far_end(analysis, first.id).map(|far| format!(", linked to {far}")).unwrap_or_default();
        return writeln!(out, "  {}{others}: {role}{link}", style.bold(first.name));
    }
    let heading = format!("{}{others}: {role}, {} alike", style.bold(names(ports).join(", ")), ports.len());
    writeln!(out, "{}", style.wrap("  ", &heading))?;
    let far_device = |port: &Shown| match network.peer(port.id).zip(network.link(port.id)) {
        Some((peer, link)) => Some((format!("from {}", link.source.label()), analysis.end(peer).device)),
        None => Some(("not loaded".to_owned(), network.unloaded_neighbour(port.id)?.name)),
    };
    words::grouped(ports.iter().filter_map(far_device)).into_iter().try_for_each(|(source, devices)| {
        let text = format!("{} linked to {} ({source})", devices.len(), words::hosts(&devices));
        writeln!(out, "{}", style.wrap("    ", &text))
    })
}

/// The first port's value and line stand for those of all.
fn write_settings(ports: &[Shown], rows: &[usize], style: Style, out: &mut dyn Write) -> io::Result<()> {
    let settings = &ports[0].settings;
    let width = settings.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let more = |distinct: usize| if distinct > 1 { ", …" } else { "" };
    rows.iter().try_for_each(|&row| match settings[row] {
        (name, Fact::Known(value, at)) => {
            let known = ports.iter().filter_map(|port| port.settings[row].1.known());
            let (values, lines): (BTreeSet<_>, BTreeSet<_>) =
                known.map(|(value, at)| (value, (at.path, at.line))).unzip();
            let value = clip(&value.to_string(), 60) + more(values.len());
            writeln!(out, "    {name:<width$}  {value:<18}  {}", style.dim(place(at) + more(lines.len())))
        }
        (name, Fact::Unknown) => writeln!(out, "    {name:<width$}  not shown"),
        (name, Fact::Poisoned) => writeln!(out, "    {name:<width$}  undecided until an error is fixed"),
    })
}

pub fn write(
    analysis: &Analysis,
    ids: impl Iterator<Item = PortId>,
    is_folded: bool,
    style: Style,
    out: &mut dyn Write,
) -> io::Result<()> {
    let shown =
        ids.flat_map(|id| analysis.network.interfaces(id).map(move |through| Shown::new(analysis, id, through)));
    let mut groups = words::grouped(shown.enumerate().map(|(position, port)| {
        ((port.likeness(), role(analysis, port.id), port.subinterface, (!is_folded).then_some(position)), port)
    }));
    groups.order_by_key(|(_, ports)| Reverse(ports.len()));
    let commonest = groups.first().filter(|(_, ports)| ports.len() > 1);
    for (position, ((own, ..), ports)) in groups.iter().enumerate() {
        write_heading(analysis, ports, style, out)?;
        // An entry cannot say that it lacks a setting, so such a port is written in full.
        let model = commonest.filter(|((common, ..), _)| {
            position > 0 && common.iter().all(|(name, _)| own.iter().any(|(own_name, _)| own_name == name))
        });
        let is_own = |row: &usize| {
            own[*row].0.as_str() == ADDRESS || model.is_none_or(|((common, ..), _)| !common.contains(&own[*row]))
        };
        let rows: Vec<usize> = (0..own.len()).filter(is_own).collect();
        write_settings(ports, &rows, style, out)?;
        if let Some((_, common)) = model {
            let lead = if rows.is_empty() { "settings" } else { "otherwise" };
            writeln!(out, "    {lead} as {}", words::list(&names(common)))?;
        }
    }
    Ok(())
}
