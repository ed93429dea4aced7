//! One page that needs no network and no script.

mod fold;
mod index;
mod labels;
mod picture;

use std::io::{self, Write};

use self::index::Sections;
use super::detail::{Detail, NOT_SHOWN_BY_CONFIGS, columns, findings_heading, paragraph};
use super::words::count;
use super::{Folded, folded, opening};
use crate::base::Order;
use crate::lint::{Finding, Verdict};
use crate::report::Versions;
use crate::report::contents::Report;

const MOST_PICTURES: usize = 10;
const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8"/>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'"/>
<meta name="viewport" content="width=device-width, initial-scale=1"/>"#;

/// Safe both between tags and in a quoted attribute.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;").replace('\'', "&#39;")
}

/// A paragraph of our own, which marks code with backticks.
fn manual_text(text: &str) -> String {
    let part = |(index, part)| if index % 2 == 1 { format!("<code>{part}</code>") } else { String::from(part) };
    escape(&paragraph(text)).split('`').enumerate().map(part).collect()
}

fn write_pictures(report: &Report<'_>, sections: &mut Sections, out: &mut dyn Write) -> io::Result<()> {
    let links = report.links();
    let mut sites: Vec<_> = report.devices.chunk_by(|left, right| left.site == right.site).collect();
    sites.order_by_cached_key(|devices| devices.iter().map(|device| device.verdict).min());
    for devices in sites.iter().take(MOST_PICTURES) {
        let site = devices[0].site;
        let folded = fold::fold(devices, links.iter().filter(|link| link.site == site));
        writeln!(out, "{}", sections.heading(&report.with_site("Fabric".to_owned(), site)))?;
        write!(out, "{}", picture::figure(&folded))?;
    }
    match sites.len().saturating_sub(MOST_PICTURES) {
        0 => Ok(()),
        more => writeln!(out, "<p>Not drawn: {}.</p>", count(more, "more site")),
    }
}

fn write_finding(position: usize, finding: &Folded<'_>, report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (severity, detail, manual) = (finding.severity(), Detail::folded(finding, report), finding.rule.manual());
    let (place, message) = (escape(&finding.place(report)), escape(&finding.message()));
    let id = index::anchor(position);
    writeln!(out, "<article class=\"{severity}\" id=\"{id}\">\n<h3><b>{severity}[{}]</b> {place}</h3>", finding.rule)?;
    writeln!(out, "<p>{message}</p>\n<table>")?;
    for line in &detail.lines {
        let [at, text, label] = columns(line).map(|text| escape(&text));
        writeln!(out, "<tr><td><code>{at}</code></td><td><code>{text}</code></td><td>{label}</td></tr>")?;
    }
    writeln!(out, "</table>")?;
    detail.more_lines.iter().try_for_each(|more| writeln!(out, "<p>{more}</p>"))?;
    if detail.fixes.is_empty() {
        writeln!(out, "<p>Fix: {}</p>", manual_text(&detail.advice))?;
    }
    for fix in &detail.fixes {
        writeln!(out, "<p>{}:</p>\n<pre>{}</pre>", escape(&fix.heading()), escape(&fix.commands.join("\n")))?;
        writeln!(out, "<p>{}</p>", manual_text(&fix.impact))?;
    }
    detail.more_fixes.iter().try_for_each(|more| writeln!(out, "<p>{}</p>", escape(more)))?;
    writeln!(out, "<details><summary>Why it matters</summary><p>{}</p>", manual_text(&manual.details))?;
    writeln!(out, "<p>When to ignore it: {}</p></details>\n</article>", manual_text(&manual.ignore_when))
}

fn write_list(
    heading: &str,
    items: impl ExactSizeIterator<Item = String>,
    sections: &mut Sections,
    out: &mut dyn Write,
) -> io::Result<()> {
    if items.len() == 0 {
        return Ok(());
    }
    let items: String = items.map(|item| format!("<li>{item}</li>\n")).collect();
    writeln!(out, "{}\n<ul>\n{items}</ul>", sections.heading(heading))
}

fn write_findings(report: &Report<'_>, sections: &mut Sections, out: &mut dyn Write) -> io::Result<()> {
    let (shown, more) = folded::entries(report.findings);
    let members =
        shown.iter().enumerate().flat_map(|(position, entry)| entry.all.iter().map(move |own| (position, *own)));
    let members: Vec<(usize, &Finding)> = members.collect();
    if !shown.is_empty() {
        writeln!(out, "{}", sections.heading(findings_heading(report)))?;
    }
    if members.len() > 1 {
        writeln!(out, "{}", index::findings(report, &members))?;
    }
    shown.iter().enumerate().try_for_each(|(position, finding)| write_finding(position, finding, report, out))?;
    more.iter().try_for_each(|line| writeln!(out, "<p>{line}</p>"))
}

fn write_sections(report: &Report<'_>, sections: &mut Sections, out: &mut dyn Write) -> io::Result<()> {
    write_list(opening::HEADING, opening::lines(report).iter().map(|line| escape(line)), sections, out)?;
    write_list("Steps", report.step_lines().iter().map(|line| escape(line)), sections, out)?;
    write_pictures(report, sections, out)?;
    write_findings(report, sections, out)?;
    for (heading, lines) in report.review.into_iter().flat_map(super::review::sections) {
        write_list(heading, lines.iter().map(|line| escape(line)), sections, out)?;
    }
    let gaps = report.unverified.iter().map(|gap| {
        let place = report.with_site(gap.folded_place(), gap.site);
        let [place, message, collect] = [&place, gap.message.as_str(), gap.collect.as_str()].map(escape);
        format!("<b>{}</b> ({place}): {message}<br/>To settle it: <code>{collect}</code>", gap.topic.name())
    });
    write_list("Unverified", gaps, sections, out)?;
    write_list("Checked", report.checked().iter().map(|line| escape(line)), sections, out)
}

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let verdict = report.verdict;
    writeln!(
        out,
        "{HEAD}\n<title>rocelint: {verdict}</title>\n<style>\n{}</style>\n</head>",
        include_str!("page.css")
    )?;
    writeln!(out, "<body>\n<header class=\"{verdict}\"><h1>Verdict: <b>{verdict}</b></h1>")?;
    writeln!(out, "<p>{}</p>", manual_text(&report.headline()))?;
    if let Some(versions) = report.versions.as_ref().and_then(Versions::sentences) {
        writeln!(out, "<p class=\"versions\">{}</p>", escape(&versions))?;
    }
    let (mut sections, mut body) = (Sections::default(), Vec::new());
    write_sections(report, &mut sections, &mut body)?;
    writeln!(out, "</header>\n{}", sections.links())?;
    out.write_all(&body)?;
    let caveat = if verdict == Verdict::NoRoce { "" } else { NOT_SHOWN_BY_CONFIGS };
    writeln!(out, "<footer>{caveat} Written by rocelint {}.</footer>\n</body>\n</html>", env!("CARGO_PKG_VERSION"))
}
