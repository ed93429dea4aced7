//! Every rule's example does what its manual says.

use crate::example::Rule;
use crate::support::run_in_repo;

#[test]
fn explain_lists_exactly_the_rule_files() {
    let list = run_in_repo(&["explain"]).stdout;
    let rows = list.lines().take_while(|line| !line.is_empty());
    let mut listed: Vec<Vec<&str>> = rows.map(|row| row.split_whitespace().take(2).collect()).collect();
    listed.sort();
    let files: Vec<[String; 2]> = Rule::all().into_iter().map(|rule| [rule.id, rule.severity]).collect();
    assert_eq!(listed, files);
}

#[test]
fn each_bad_example_fires_its_rule_at_the_default_severity() {
    let mut failures = Vec::new();
    for rule in Rule::all() {
        let report = rule.report(&rule.bad());
        if !report.of_rule(&rule.id).iter().any(|finding| finding["severity"] == rule.severity) {
            failures.push(format!("{}: {report}", rule.id));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn each_good_example_misses_its_rule_and_has_no_error() {
    let mut failures = Vec::new();
    for rule in Rule::all() {
        let report = rule.report(&rule.good());
        if !report.of_rule(&rule.id).is_empty() || !report.of_severity("error").is_empty() {
            failures.push(format!("{}: {report}", rule.id));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn advice_quotes_a_command_only_in_a_sentence_that_names_its_platform() {
    let platforms = ["NX-OS", "EOS", "Cumulus", "SONiC", "Linux", "Windows", "ConnectX", "E810", "Broadcom"];
    for file in std::fs::read_dir(crate::support::repo("rules")).unwrap().map(|entry| entry.unwrap().path()) {
        let Ok(text) = std::fs::read_to_string(&file) else { continue };
        let advice = text.split("\nfix = \"\"\"").nth(1).unwrap().split("\"\"\"").next().unwrap().replace('\n', " ");
        let is_own = |sentence: &str| ["rocelint", "[intent]", "`device`"].iter().any(|own| sentence.contains(own));
        for (position, sentence) in advice.split(". ").enumerate() {
            let is_named = position > 0 && platforms.iter().any(|platform| sentence.contains(platform));
            assert!(!sentence.contains('`') || is_named || is_own(sentence), "{}: {sentence}", file.display());
        }
    }
}
