//! Links to the page's sections, and to its findings by rule and by device.

use std::collections::BTreeSet;

use super::escape;
use crate::base::Order;
use crate::lint::Finding;
use crate::model::{Text, natural_order};
use crate::report::contents::Report;
use crate::report::words::{self, count};

/// A longer list of devices starts closed.
const MOST_OPEN: usize = 12;

/// The page's headings, as they are written.
#[derive(Default)]
pub struct Sections(Vec<String>);

impl Sections {
    pub fn heading(&mut self, text: &str) -> String {
        self.0.push(escape(text));
        format!("<h2 id=\"section-{}\">{}</h2>", self.0.len(), escape(text))
    }

    pub fn links(&self) -> String {
        let links = self.0.iter().zip(1..).map(|(text, number)| format!("<a href=\"#section-{number}\">{text}</a>"));
        format!("<nav>{}</nav>", links.collect::<Vec<_>>().join("\n"))
    }
}

/// The id of the entry at this position.
pub fn anchor(position: usize) -> String {
    format!("finding-{}", position + 1)
}

fn devices(finding: &Finding) -> BTreeSet<Text> {
    let culprits: BTreeSet<Text> = finding.culprit_ports().iter().map(|end| end.device).collect();
    if culprits.is_empty() { finding.device.into_iter().collect() } else { culprits }
}

/// Each rule links to its first entry, and counts the findings that are not shown too.
fn by_rule(report: &Report<'_>, shown: &[(usize, &Finding)]) -> String {
    let rules = words::grouped(report.findings.iter().map(|finding| ((finding.severity(), finding.rule), finding)));
    let row = |((severity, rule), findings): ((_, _), Vec<&Finding>)| {
        let first = shown.iter().find(|(_, own)| (own.severity(), own.rule) == (severity, rule));
        let name = match first {
            Some((position, _)) => format!("<a href=\"#{}\">{severity}[{rule}]</a>", anchor(*position)),
            None => format!("{severity}[{rule}]"),
        };
        let names: Vec<Text> = findings.iter().flat_map(|finding| devices(finding)).collect();
        let (number, names) = (count(findings.len(), "finding"), escape(&words::hosts(&names)));
        format!("<tr class=\"{severity}\"><td>{name}</td><td>{number}</td><td>{names}</td></tr>\n")
    };
    format!("<table class=\"index\">\n{}</table>", rules.into_iter().map(row).collect::<String>())
}

fn by_device(report: &Report<'_>, shown: &[(usize, &Finding)]) -> String {
    let mentions = shown
        .iter()
        .flat_map(|&(position, own)| devices(own).into_iter().map(move |name| ((own.site, name), (position, own))));
    let mut devices = words::grouped(mentions);
    devices.order_by(|(left, _), (right, _)| left.0.cmp(&right.0).then_with(|| natural_order(&left.1, &right.1)));
    let (number, open) = (count(devices.len(), "device"), if devices.len() > MOST_OPEN { "" } else { " open=\"\"" });
    let item = |((site, name), mut entries): ((Text, Text), Vec<(usize, &Finding)>)| {
        entries.dedup_by_key(|(position, _)| *position);
        let link = |(position, own): &(usize, &Finding)| {
            format!("<a class=\"{}\" href=\"#{}\">{}</a>", own.severity(), anchor(*position), own.rule)
        };
        let links: Vec<String> = entries.iter().map(link).collect();
        format!("<li><b>{}</b> {}</li>\n", escape(&report.with_site(name.to_string(), site)), links.join(", "))
    };
    let items: String = devices.into_iter().map(item).collect();
    format!("<details class=\"index\"{open}><summary>By device: {number}</summary><ul>\n{items}</ul></details>")
}

/// `shown` has each finding on the page, with the position of its entry.
pub fn findings(report: &Report<'_>, shown: &[(usize, &Finding)]) -> String {
    format!("{}\n{}", by_rule(report, shown), by_device(report, shown))
}
