//! Workflow commands, which GitHub Actions shows as annotations.

use std::io::{self, Write};

use super::contents::{Report, Unverified};
use super::detail::Detail;
use super::repository::Repository;
use super::words;
use crate::base::Order;
use crate::base::rule::Severity;
use crate::lint::Finding;

/// The runner keeps a step's first annotations of each level, and cuts each at this many UTF-16 units.
const MOST_PER_LEVEL: usize = 10;
const LONGEST_MESSAGE: usize = 4096;
const ELSEWHERE: &str = "`--format json` has them all.";

enum Entry<'r> {
    Finding(&'r Finding),
    Unverified(&'r Unverified),
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// The parts that fit, each whole, since half of a fix must not look like a fix. Only the first is ever cut.
fn message(first: &str, others: impl IntoIterator<Item = String>, separator: &str) -> String {
    let notice = format!("{separator}The rest does not fit here; `--format json` has it.");
    let room = LONGEST_MESSAGE - length(&notice);
    let mut used = 0;
    let fits = |character: &char| {
        used += character.len_utf16();
        used <= room
    };
    let mut text: String = first.chars().take_while(fits).collect();
    if text.len() < first.len() {
        return data(&(text + &notice));
    }
    for part in others {
        if length(&text) + length(separator) + length(&part) > room {
            return data(&(text + &notice));
        }
        text.extend([separator, &part]);
    }
    data(&text)
}

/// Every rule's first finding comes before any rule's second, so that one common fault hides no other.
fn in_turn<'r>(report: &'r Report<'_>, severity: Severity) -> Vec<Entry<'r>> {
    let findings = report.findings.iter().filter(|finding| finding.severity() == severity);
    let rules = words::grouped(findings.map(|finding| (finding.rule, finding)));
    let mut turns: Vec<_> = rules.into_iter().flat_map(|(_, findings)| findings.into_iter().enumerate()).collect();
    turns.order_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, finding)| Entry::Finding(finding)).collect()
}

impl Entry<'_> {
    fn title(&self) -> String {
        match self {
            Self::Finding(finding) => finding.rule.to_string(),
            Self::Unverified(gap) => format!("unverified {}", gap.topic.name()),
        }
    }

    fn sentence(&self, report: &Report<'_>) -> String {
        match self {
            Self::Finding(finding) => report.sentence(finding),
            Self::Unverified(gap) => gap.sentence_in(report),
        }
    }

    /// What follows the command's name.
    fn annotation(&self, report: &Report<'_>, repository: &Repository) -> String {
        let (mut at, mut details) = (String::new(), Vec::new());
        if let Self::Finding(finding) = self {
            if let Some(origin) = finding.locations().first().map(|location| location.origin) {
                at = format!("file={},line={},", property(&repository.path(&origin.path)), origin.line.max(1));
            }
            let detail = Detail::of(finding, report);
            details = vec![detail.plain_lines(), detail.plain_fix()];
        }
        format!("{at}title=rocelint {}::{}", self.title(), message(&self.sentence(report), details, "\n\n"))
    }
}

/// One annotation that counts the entries, and lists as many as fit.
fn remainder(entries: &[Entry<'_>], report: &Report<'_>) -> String {
    let kinds = words::grouped(entries.iter().map(|entry| (entry.title(), ())));
    let counts: Vec<String> = kinds.iter().map(|(title, all)| format!("{} {title}", all.len())).collect();
    let first = format!("{} more have no annotation of their own: {}. {ELSEWHERE}", entries.len(), counts.join(", "));
    let lines = entries.iter().map(|entry| format!("- {}: {}", entry.title(), entry.sentence(report)));
    format!("title=rocelint {} more::{}", entries.len(), message(&first, lines, "\n"))
}

/// Text from the input appears only inside a command, where the runner looks for no other command.
pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let repository = Repository::around_working_directory();
    let notices = report.unverified.iter().map(Entry::Unverified).chain(in_turn(report, Severity::Note)).collect();
    let levels = [
        ("error", in_turn(report, Severity::Error)),
        ("warning", in_turn(report, Severity::Warning)),
        ("notice", notices),
    ];
    for (level, entries) in levels {
        let (shown, rest) =
            entries.split_at(if entries.len() > MOST_PER_LEVEL { MOST_PER_LEVEL - 1 } else { entries.len() });
        shown.iter().try_for_each(|entry| writeln!(out, "::{level} {}", entry.annotation(report, &repository)))?;
        if !rest.is_empty() {
            writeln!(out, "::{level} {}", remainder(rest, report))?;
        }
    }
    writeln!(out, "Verdict: {}", report.verdict_line())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_message_loses_whole_parts_and_says_so() {
        let cut = message("cause", ["lines".to_owned(), "command ".repeat(600)], " ");
        assert_eq!(cut, "cause lines The rest does not fit here; `--format json` has it.");
        assert!((4090..=LONGEST_MESSAGE).contains(&length(&message(&"😀".repeat(3000), [], " "))));
    }
}
