//! What `show` says of profiles: what bound to what, and what was not read.

use std::io::{self, Write};

use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::show::Filter;
use super::{Style, words};
use crate::base::rule::Rule;
use crate::model::{Origin, Text, fold_hosts};
use crate::network::{BoundBy, BoundProfile, Site};

fn selected<'s>(site: &'s Site, filter: &Filter<'_>) -> impl Iterator<Item = &'s BoundProfile> {
    site.profiles.iter().filter(|profile| filter.admits(&profile.files, &profile.hosts))
}

fn hosts(profile: &BoundProfile) -> &[Text] {
    if profile.bound_by == BoundBy::Nothing { &[] } else { &profile.hosts }
}

/// The lines that may set RoCE on some host, and could not be folded.
fn unread_lines(site: &Site, profile: &BoundProfile) -> Vec<Origin> {
    let hosts: FxHashSet<Text> = profile.hosts.iter().copied().collect();
    let diagnostics = site.devices.iter().filter(|own| hosts.contains(&own.name)).flat_map(|own| &own.diagnostics);
    let lines = diagnostics.filter(|found| found.rule == Rule::UnreadLine).filter_map(|found| found.locations.first());
    let mut lines: Vec<Origin> = lines.map(|line| line.origin).filter(|at| profile.files.contains(&at.path)).collect();
    lines.sort_unstable();
    lines.dedup_by_key(|at| (at.path, at.line));
    lines
}

pub fn human(site: &Site, filter: &Filter<'_>, style: Style, out: &mut dyn Write) -> io::Result<()> {
    for profile in selected(site, filter) {
        let names = fold_hosts(hosts(profile).iter().copied()).join(", ");
        let binding = match profile.bound_by {
            BoundBy::Nothing => "bound to no host; [[profile]] in rocelint.toml binds it".to_owned(),
            _ if names.is_empty() => "selects no known host".to_owned(),
            BoundBy::Config => format!("bound to {names} by [[profile]]"),
            BoundBy::Selector => format!("bound to {names} by its own selector"),
            BoundBy::Name => format!("bound to {names} as that host's own file"),
        };
        writeln!(out, "{} (profile): {binding}", style.bold(words::line(profile.at)))?;
        let others: Vec<&str> =
            profile.files.iter().filter(|own| **own != profile.at.path).map(|own| own.as_str()).collect();
        if !others.is_empty() {
            writeln!(out, "{}", style.wrap("  with: ", &others.join(", ")))?;
        }
        for at in unread_lines(site, profile) {
            writeln!(out, "  unread: {}  {}", at.text.for_report().trim(), style.dim(words::line(at)))?;
        }
        writeln!(out)?;
    }
    for path in site.lone_jobs.iter().filter(|path| filter.selection.includes(**path)) {
        writeln!(out, "{} (job): no known host runs it\n", style.bold(path))?;
    }
    for path in site.unread.iter().filter(|path| filter.selection.includes(**path)) {
        writeln!(out, "{} (unread): it sets RoCE in a form that rocelint cannot read\n", style.bold(path))?;
    }
    Ok(())
}

pub fn json<'s>(site: &'s Site, filter: &Filter<'_>) -> impl Iterator<Item = (&'s BoundProfile, Value)> {
    selected(site, filter).map(|profile| {
        let line = |at: Origin| json!({ "path": at.path, "line": ({ at.line }), "keywords": at.text.for_report() });
        let unread: Vec<Value> = unread_lines(site, profile).into_iter().map(line).collect();
        let (at, files) = (profile.at, &profile.files);
        let value = json!({ "site": site.name, "path": at.path, "line": ({ at.line }), "files": files, "bound_by": profile.bound_by, "hosts": hosts(profile), "unread": unread });
        (profile, value)
    })
}
