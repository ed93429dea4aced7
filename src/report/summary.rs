//! The end of a report for people: the verdict, what was checked, and what was not.

use std::io::{self, Write};

use super::Style;
use super::contents::{DeviceSummary, Report, Unverified};
use super::detail::NOT_SHOWN_BY_CONFIGS;
use super::words::{self, count};
use crate::base::Order;
use crate::base::rule::Severity;
use crate::lint::{Protection, Verdict};
use crate::model::Text;
use crate::network::BoundBy;

const MOST_FABRICS: usize = 10;
const MOST_GAPS: usize = 50;

pub fn meaning(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Broken => "an error needs fixing",
        Verdict::Unverified => "no error was found, but the input does not prove RoCE lossless",
        Verdict::Lossy => "there is no flow control, consistently",
        Verdict::Lossless => "every step of every hop agrees",
        Verdict::NoRoce => "no port or NIC is set up for RoCE",
    }
}

impl Report<'_> {
    /// Such as `1 error, 2 warnings`.
    pub(super) fn tally(&self) -> String {
        let new = if self.review.is_some() { "new " } else { "" };
        let of = |severity: Severity| {
            (self.findings.iter().filter(|finding| finding.severity() == severity).count(), severity)
        };
        let counts =
            [Severity::Error, Severity::Warning, Severity::Note].map(of).into_iter().filter(|(number, _)| *number > 0);
        let mut parts: Vec<String> =
            counts.map(|(number, severity)| count(number, &format!("{new}{severity}"))).collect();
        if parts.is_empty() {
            parts.push(format!("no {new}findings"));
        }
        let older = self.review.map(|review| review.unchanged).filter(|older| *older > 0);
        parts.extend(older.map(|older| format!("{older} older, which `rocelint check` shows")));
        parts.extend((self.excused > 0).then(|| format!("{} excused by rocelint.toml", self.excused)));
        parts.join(", ")
    }

    /// What was read, and what agreed, a sentence each.
    pub(super) fn checked(&self) -> Vec<String> {
        let (switches, hosts): (Vec<_>, Vec<_>) = self.devices.iter().partition(|device| device.platform.is_switch());
        let named = |devices: &[&DeviceSummary], noun: &str| {
            let names: Vec<_> = devices.iter().map(|device| device.name).collect();
            if (1..=4).contains(&names.len()) {
                format!("{} ({})", count(names.len(), noun), words::list(&names))
            } else {
                count(names.len(), noun)
            }
        };
        let mut lines = vec![format!(
            "{}, {} and {}",
            named(&switches, "switch"),
            named(&hosts, "host"),
            count(self.link_count, "known link")
        )];
        let profiles = self.analyses.iter().flat_map(|own| &own.network.site.profiles);
        // One that sets no RoCE and binds nowhere was not checked at all.
        let mut shared: Vec<_> =
            profiles.filter(|own| own.bound_by != BoundBy::Name && !own.hosts.is_empty()).collect();
        shared.order_by_key(|own| own.bound_by == BoundBy::Nothing);
        let shared = shared.into_iter().map(|own| {
            let hosts = if own.bound_by == BoundBy::Nothing { &[][..] } else { &own.hosts };
            (own.at.path, hosts)
        });
        let on_hosts = |(path, hosts): (Text, Vec<&[Text]>)| match hosts.concat() {
            none if none.is_empty() => format!("{path} on no host"),
            hosts => format!("{path} on {}", words::hosts(&hosts)),
        };
        let shared: Vec<String> = words::grouped(shared).into_iter().map(on_hosts).collect();
        lines.extend(
            (!shared.is_empty()).then(|| format!("{}: {}", count(shared.len(), "profile"), words::list(&shared))),
        );
        let caveat = if self.unverified.is_empty() { "" } else { ", as far as shown" };
        for ((marking, protection), tally) in &self.agreement.markings {
            let places = [(tally.switch_ports, "switch port"), (tally.nics, "NIC")]
                .into_iter()
                .filter(|(number, _)| *number > 0);
            let places = places.map(|(number, noun)| count(number, noun)).collect::<Vec<_>>().join(" and ");
            lines.push(match protection {
                Protection::Pfc(priority) => {
                    format!("{marking}, priority {priority} and PFC agree at {places}{caveat}")
                }
                Protection::LinkPause => format!("link pause protects {marking} at {places}{caveat}"),
            });
        }
        lines.extend(self.agreement.sizes().map(|(size, limit)| {
            format!("RoCE packets of up to {size} bytes fit every MTU (the smallest is {limit}){caveat}")
        }));
        let jobs: Vec<_> = self.analyses.iter().flat_map(|own| own.network.site.lone_jobs.iter().copied()).collect();
        if !jobs.is_empty() {
            lines.push(format!("{} on no host: {}", count(jobs.len(), "job file"), words::list(&jobs)));
        }
        let unread: Vec<_> = self.analyses.iter().flat_map(|own| own.network.site.unread.iter().copied()).collect();
        if !unread.is_empty() {
            lines.push(format!(
                "{} with RoCE settings could not be read: {}",
                count(unread.len(), "file"),
                words::list(&unread)
            ));
        }
        lines
    }
}

impl Unverified {
    /// For people, with alike devices as a range.
    pub(super) fn folded_place(&self) -> String {
        let ports: Vec<_> = self.ports.iter().map(|end| end.name()).collect();
        if ports.is_empty() { words::devices(&self.devices) } else { words::ports(&ports) }
    }

    pub(super) fn place(&self) -> String {
        match self.ports[..] {
            [] if self.has_profile => words::hosts(&self.devices),
            [] => words::list(&self.devices),
            _ => words::ends(&self.ports),
        }
    }
}

pub fn write(report: &Report<'_>, style: Style, out: &mut dyn Write) -> io::Result<()> {
    let (verdict, tally) = (style.verdict(report.verdict), report.tally());
    writeln!(out, "{} {verdict}: {} ({tally})", style.bold("Verdict:"), meaning(report.verdict))?;
    if report.fabrics.len() > 1 {
        let mut fabrics: Vec<_> = report.fabrics.iter().collect();
        fabrics.order_by_key(|fabric| fabric.verdict);
        for fabric in fabrics.iter().take(MOST_FABRICS) {
            let site = if fabric.site.as_str() == "." { String::new() } else { format!(" in {}", fabric.site) };
            writeln!(out, "  {}: {}{site}", style.verdict(fabric.verdict), words::list(&fabric.devices))?;
        }
        if fabrics.len() > MOST_FABRICS {
            writeln!(out, "  and {}", count(fabrics.len() - MOST_FABRICS, "more fabric"))?;
        }
    }
    writeln!(out, "\n{}", style.bold("Checked"))?;
    report.checked().iter().try_for_each(|line| writeln!(out, "{}", style.wrap("  - ", line)))?;
    if !report.unverified.is_empty() {
        writeln!(out, "\n{}", style.bold("Unverified"))?;
    }
    for gap in report.unverified.iter().take(MOST_GAPS) {
        writeln!(
            out,
            "{}",
            style.wrap("  - ", &format!("{} ({}): {}", gap.topic.name(), gap.folded_place(), gap.message))
        )?;
        writeln!(out, "    To settle it: {}", gap.collect)?;
    }
    if report.unverified.len() > MOST_GAPS {
        writeln!(out, "  and {} more", report.unverified.len() - MOST_GAPS)?;
    }
    if report.verdict != Verdict::NoRoce {
        writeln!(out, "\n{}", style.dim(style.wrap("", NOT_SHOWN_BY_CONFIGS)))?;
    }
    Ok(())
}
