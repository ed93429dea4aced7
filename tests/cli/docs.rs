//! The README and the docs show what the binary does.

use std::fs;

use crate::support::{Scratch, repo, run_in_repo};

fn read(page: &str) -> String {
    fs::read_to_string(repo(page)).unwrap()
}

/// The content of a page's code blocks in one language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let opening = format!("{language}\n");
    let found: Vec<String> = read(page)
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| Some(block.strip_prefix(&opening)?.into()))
        .collect();
    assert!(!found.is_empty(), "{page} has no {language} block");
    found
}

#[test]
fn the_readme_shows_real_output() {
    for block in blocks("README.md", "console") {
        let (command, shown) = block.split_once('\n').unwrap();
        let arguments: Vec<&str> = command.strip_prefix("$ rocelint ").unwrap().split(' ').collect();
        assert_eq!(run_in_repo(&arguments).stdout, shown, "{command}");
    }
}

#[test]
fn the_rules_page_is_current() {
    let is_current = run_in_repo(&["explain", "--format", "markdown"]).stdout == read("docs/rules.md");
    assert!(is_current, "run `cargo run -- explain --format markdown --output docs/rules.md`");
}

#[test]
fn the_configuration_examples_are_accepted() {
    for block in blocks("docs/configuration.md", "toml") {
        let run = Scratch::fixture("pair").write("rocelint.toml", &block).run(&["check"]);
        assert_eq!(run.code, 0, "{block}{run}");
    }
}
