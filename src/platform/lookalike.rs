//! Text that quotes commands and describes no device: rocelint's own output, and patches.

use std::ops::RangeInclusive;

use crate::base::rule::Rule;
use crate::syntax::transcript::{Document, Line};

/// How many lines at the start of a file tell what it is.
const HEAD_LINES: usize = 8;
/// A mailed patch starts with its commit message.
const PATCH_HEAD_LINES: usize = 100;

/// The starts of early lines of the Markdown, JUnit, HTML, JSON, SARIF and GitLab reports, and of a trace.
const REPORT_MARKS: [&str; 7] = [
    "## rocelint: ",
    "<testsuites name=\"rocelint\"",
    "<title>rocelint: ",
    "\"verdict\": \"",
    "\"$schema\": \"https://docs.oasis-open.org/sarif/",
    "\"check_name\": \"",
    "| Hop | From ",
];

/// What a file is, if all of it is to be passed over.
pub fn kind(document: &Document<'_>) -> Option<&'static str> {
    let opening = document.sections().next()?.body;
    if opening.iter().take(HEAD_LINES).any(|line| REPORT_MARKS.iter().any(|mark| line.text.starts_with(mark))) {
        return Some("a report");
    }
    let opens_hunk =
        |lines: &[Line<'_>]| ["--- ", "+++ ", "@@ -"].iter().zip(lines).all(|(mark, line)| line.text.starts_with(mark));
    opening.windows(3).take(PATCH_HEAD_LINES).any(opens_hunk).then_some("a patch")
}

/// The first line of a finding in the human, concise or GitHub format.
fn opens_finding(line: &Line<'_>) -> bool {
    let between = |start: &str, end: char| Some(line.text.split_once(start)?.1.split_once(end)?.0);
    let annotated = || line.text.starts_with("::").then(|| between("title=rocelint ", ':'))?;
    let bracketed = || ["error[", "warning[", "note["].into_iter().find_map(|severity| between(severity, ']'));
    (line.text.starts_with("::") || memchr::memchr(b'[', line.text.as_bytes()).is_some())
        && annotated().or_else(bracketed).and_then(Rule::from_id).is_some()
}

/// A file without the plain-text reports in it, whose fixes were never typed. `None` if it has none.
pub fn without_own_output<'a>(document: &Document<'a>) -> Option<Document<'a>> {
    let is_verdict = |line: &&Line<'_>| line.text.starts_with("Verdict: ");
    let mut verdicts = document.lines().iter().filter(is_verdict);
    let reports: Vec<RangeInclusive<u32>> = document
        .sections()
        .filter_map(|section| Some((section.body.first().filter(|first| opens_finding(first))?, section.body.last()?)))
        .map(|(first, last)| {
            // A comment in a fix starts a section, so a human report is followed to its verdict.
            let is_human = first.first_word().ends_with(']');
            let verdict = is_human.then(|| verdicts.find(|verdict| verdict.number > first.number)).flatten();
            first.number..=verdict.map_or(last.number, |verdict| verdict.number.max(last.number))
        })
        .collect();
    (!reports.is_empty()).then(|| document.without(&reports))
}
