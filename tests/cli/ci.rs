//! The hook, the Action, the GitLab job and the annotations, under the variables and limits of their services.

use std::process::Command;

use serde_json::Value;

use crate::support::{Scratch, items, repo};

const MTU: [&str; 2] = ["  mtu 9216\n  service", "  service"];

fn commit<'s>(scratch: &'s Scratch, branch: &str) -> &'s Scratch {
    scratch.git(&format!("checkout -q -b {branch}")).git("add -A").git("commit -q --allow-empty -m change")
}

/// The exit code and the output of a shell script.
fn run(scratch: &Scratch, script: &str, variables: &[(&str, &str)]) -> (i32, String) {
    let mut command = Command::new("sh");
    command.current_dir(scratch.path()).args(["-ec", script]).env_clear().envs(variables.iter().copied());
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("ROCELINT", env!("CARGO_BIN_EXE_rocelint"));
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

fn hook(scratch: &Scratch, variables: &[(&str, &str)]) -> i32 {
    run(scratch, "PRE_COMMIT=1 \"$ROCELINT\" diff --staged", variables).0
}

#[test]
fn an_old_fault_fails_pre_commit_in_ci_and_blocks_no_commit() {
    let scratch = Scratch::fixture("wrong-priority");
    commit(scratch.git("init -q"), "trunk");
    let committing = [("GIT_INDEX_FILE", ".git/index")];
    assert_eq!([hook(&scratch, &[]), hook(&scratch, &committing)], [1, 0]);
    scratch.write("README.md", "notes\n").git("add -A");
    assert_eq!([hook(&scratch, &[]), hook(&scratch, &committing)], [1, 0]);
    scratch.append("leaf1.cfg", "!\n").git("add -A");
    assert_eq!([hook(&scratch, &[]), hook(&scratch, &committing)], [0, 0]);
    scratch.replace("leaf1.cfg", MTU[0], MTU[1]).git("add -A");
    assert_eq!([hook(&scratch, &[]), hook(&scratch, &committing)], [1, 1]);
}

#[test]
fn pre_commit_reviews_a_range_from_its_merge_base_whatever_is_checked_out() {
    let scratch = Scratch::fixture("wrong-priority");
    commit(scratch.git("init -q"), "start");
    commit(scratch.replace("leaf1.cfg", MTU[0], MTU[1]), "harmful").git("checkout -q start");
    commit(scratch.append("leaf1.cfg", "!\n"), "harmless").git("checkout -q start");
    commit(scratch.replace("leaf1.cfg", "pfc-cos 4", "pfc-cos 3"), "mended");
    let range = |to| hook(&scratch, &[("PRE_COMMIT_FROM_REF", "mended"), ("PRE_COMMIT_TO_REF", to)]);
    assert_eq!(["harmful", "harmless", "nowhere"].map(range), [1, 0, 2]);
    assert_eq!(hook(&scratch, &[]), 0);
}

#[test]
fn the_gitlab_job_keeps_an_old_finding_s_fingerprint_and_fails_only_a_new_error() {
    let job = std::fs::read_to_string(repo("examples/gitlab-ci.yml")).unwrap();
    let lines = job.split_once("script:\n").unwrap().1.lines().map_while(|line| line.strip_prefix("    - "));
    let script = lines.skip(1).collect::<Vec<_>>().join("\n").replace(".rocelint/bin/rocelint", "\"$ROCELINT\"");
    let scratch = Scratch::fixture("wrong-priority");
    let pipeline = |variables: &[(&str, &str)]| {
        let code = run(&scratch, &script, variables).0;
        let report: Value = serde_json::from_str(&scratch.read("code-quality.json")).unwrap();
        scratch.remove("code-quality.json");
        (code, items(&report).iter().map(|issue| issue["fingerprint"].clone()).collect::<Vec<_>>())
    };
    commit(scratch.git("init -q"), "trunk");
    let (baseline, request) = (pipeline(&[]), [("CI_MERGE_REQUEST_DIFF_BASE_SHA", "trunk")]);
    assert_eq!((baseline.0, baseline.1.len()), (0, 1));
    commit(scratch.write("leaf1.cfg", "!\n!\n".to_owned() + &scratch.read("leaf1.cfg")), "harmless");
    assert_eq!(pipeline(&request), baseline);
    commit(scratch.replace("leaf1.cfg", MTU[0], MTU[1]), "harmful");
    let (code, prints) = pipeline(&request);
    assert!(code == 1 && prints.len() == 2 && prints.contains(&baseline.1[0]), "{prints:?}");
}

/// Runs one of the Action's scripts in `configs/`, with its source in `action/` and a cargo that prints `built`.
#[cfg(unix)]
fn action_step(runner: &Scratch, step: &str, variables: &[(&str, &str)]) -> (i32, String) {
    // The short PATH hides an installed rocelint.
    let setup = r#"
        export RUNNER_TEMP=$PWD GITHUB_ACTION_PATH=$PWD/action GITHUB_PATH=$PWD/path GITHUB_STEP_SUMMARY=$PWD/summary
        export RUNNER_OS=Linux RUNNER_ARCH=X64 INPUT_PATH=. INPUT_BASE=none INPUT_FAIL_ON=error INPUT_STRICT=false
        touch path && chmod +x tools/cargo
        PATH=$PWD/tools:/usr/bin:/bin:$(cat path)
        cd configs
    "#;
    let cargo =
        "#!/bin/sh\ncd .. && mkdir -p rocelint/bin && ln -sf \"$ROCELINT\" rocelint/bin/rocelint && echo built\n";
    runner.write("tools/cargo", cargo).write_all("configs/", &Scratch::fixture("wrong-priority").texts());
    let variables = [variables, &[("SCRIPTS", env!("CARGO_MANIFEST_DIR"))]].concat();
    run(runner, &format!("{setup}bash \"$SCRIPTS\"/{step}"), &variables)
}

#[cfg(unix)]
#[test]
fn the_action_s_cache_key_follows_the_source_and_the_image() {
    let runner = Scratch::empty();
    let key = |image| {
        let (code, outputs) = action_step(&runner, "action-key.sh", &[("ImageOS", image)]);
        assert!(code == 0 && outputs.contains("\nkey=rocelint-Linux-X64-"), "{outputs}");
        outputs
    };
    runner.write("action/src/main.rs", "a");
    let first = key("ubuntu24");
    runner.write("action/docs/ci.md", "a").write("action/target/a", "a");
    assert_eq!(key("ubuntu24"), first);
    let mut seen = vec![first];
    for file in ["src/main.rs", "src/docs/a b.rs", "Cargo.lock", "rules/a.toml", "grammars/a.pest", "collect/a.sh"] {
        runner.append(&format!("action/{file}"), "b");
        let new = key("ubuntu24");
        assert!(!seen.contains(&new), "{file}");
        seen.push(new);
    }
    assert!(!seen.contains(&key("ubuntu22")));
}

#[cfg(unix)]
#[test]
fn the_action_builds_only_what_is_neither_cached_nor_on_the_path() {
    let runner = Scratch::empty();
    runner.write("action/src/main.rs", "a");
    let step = |step| action_step(&runner, step, &[]);
    assert_eq!(step("action.sh install"), (0, "built\n".into()));
    // A second use in the same job.
    assert_eq!(["action-key.sh", "action.sh install"].map(step), [(0, String::new()), (0, String::new())]);

    // A later job, which has restored the folder.
    runner.remove("path");
    assert_eq!(action_step(&runner, "action.sh install", &[("ROCELINT_CACHE_HIT", "true")]), (0, String::new()));
    let (code, annotations) = step("action.sh");
    assert!(code == 1 && annotations.starts_with("::error "), "{annotations}");

    // By itself, the script trusts no program that it finds in the folder.
    runner.remove("path");
    assert_eq!(step("action.sh"), (1, format!("built\n{annotations}")));
}

#[cfg(unix)]
#[test]
fn the_action_fetches_a_base_that_a_shallow_clone_lacks() {
    let script = r#"
        export GITHUB_STEP_SUMMARY=$PWD/summary INPUT_PATH=. INPUT_FAIL_ON=error INPUT_STRICT=false
        PATH=$(dirname "$ROCELINT"):$PATH
        git clone -q --depth 1 "file://$PWD" clone && cd clone && bash "$ACTION"
    "#;
    for base in ["trunk", "origin/trunk"] {
        let scratch = Scratch::fixture("pair");
        commit(scratch.git("init -q"), "trunk");
        commit(scratch.replace("leaf1.cfg", MTU[0], MTU[1]), "harmful");
        let action = concat!(env!("CARGO_MANIFEST_DIR"), "/action.sh");
        let (code, annotations) = run(&scratch, script, &[("ACTION", action), ("INPUT_BASE", base)]);
        assert!(code == 1 && annotations.contains("mtu-too-small"), "{base}: {code} {annotations}");
    }
}

#[test]
fn annotations_fit_github_s_limits_and_count_the_rest() {
    let scratch = Scratch::fixture("wrong-priority");
    for number in 2..=31 {
        let port = format!("interface Ethernet1/1\n  service-policy type qos input {}{number}\n", "M".repeat(150));
        scratch.write(&format!("leaf{number}.cfg"), format!("version 10.4(4)\nhostname leaf{number}\n{port}"));
    }
    scratch.remove("gpu2.txt");
    let level = |name: &str| -> Vec<String> {
        let output = scratch.run(&["check", "--format", "github"]).stdout;
        output.lines().filter_map(|line| Some(line.strip_prefix(name)?.replace("%0A", "\n"))).collect()
    };
    let (errors, report) = (level("::error "), scratch.check());
    assert_eq!((errors.len(), report.of_severity("error").len()), (10, 31), "{report}");
    assert!(errors[..2].concat().contains("title=rocelint pfc-priority-mismatch"), "{errors:?}");
    assert!(errors[9].starts_with("title=rocelint 22 more::") && errors[9].contains("does not fit"), "{}", errors[9]);
    assert!(errors.iter().all(|own| own.split_once("::").unwrap().1.len() <= 4096));

    let rule = report.rules().into_iter().find(|rule| *rule != "pfc-priority-mismatch").unwrap();
    scratch.write("rocelint.toml", format!("[rules]\n{rule} = \"note\"\n"));
    let (notices, gaps) = (level("::notice "), report.unverified().len());
    assert!(notices.len() == 10 && (1..10).contains(&gaps), "{notices:?}");
    assert!(notices[..gaps].iter().all(|own| own.starts_with("title=rocelint unverified")), "{notices:?}");
}

#[test]
fn github_s_fingerprint_outlasts_an_edit_beside_the_line() {
    let scratch = Scratch::fixture("wrong-priority");
    let prints =
        || scratch.run(&["check", "--format", "sarif"]).json()["runs"][0]["results"][0]["partialFingerprints"].take();
    let before = prints();
    assert!(before["rocelint/v1"].is_string() && before["primaryLocationLineHash"] == before["rocelint/v1"]);
    scratch.replace("leaf1.cfg", "pfc-cos 4\n", "pfc-cos 4\n!\n");
    assert_eq!(prints(), before);
}
