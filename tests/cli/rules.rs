//! Every rule's example does what its manual says.

use crate::example::Rule;

#[test]
fn each_bad_example_fires_its_rule_at_the_default_severity() {
    let mut failures = Vec::new();
    for rule in Rule::all() {
        let report = rule.bad().check();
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
        let report = rule.good().check();
        if !report.of_rule(&rule.id).is_empty() || !report.of_severity("error").is_empty() {
            failures.push(format!("{}: {report}", rule.id));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
