//! `diff` and `check` on git's index and commits.

use std::process::Command;

use crate::support::Scratch;

const BREAK: [&str; 2] = ["pause pfc-cos 3", "pause pfc-cos 4"];

fn commit(scratch: &Scratch) {
    scratch.git("add -A");
    scratch.git("commit -q -m change");
}

fn repository(fixture: &str) -> Scratch {
    let scratch = Scratch::fixture(fixture);
    scratch.git("init -q");
    commit(&scratch);
    scratch
}

fn new_rules(scratch: &Scratch, args: &[&str]) -> Vec<String> {
    scratch.run(&[args, &["--format", "json"]].concat()).report().rules().into_iter().map(str::to_owned).collect()
}

#[test]
fn only_the_staged_version_counts_when_staged() {
    let scratch = repository("pair");
    scratch.replace("leaf1.cfg", BREAK[0], BREAK[1]);
    assert_eq!(new_rules(&scratch, &["diff"]), ["pfc-priority-mismatch"]);
    let quiet = scratch.run(&["diff", "--staged"]);
    assert_eq!((quiet.code, quiet.stdout.as_str(), quiet.stderr.as_str()), (0, "", ""));

    scratch.git("add -A");
    scratch.replace("leaf1.cfg", BREAK[1], BREAK[0]);
    let files = scratch.files();
    assert_eq!(new_rules(&scratch, &["diff", "--staged"]), ["pfc-priority-mismatch"]);
    assert_eq!(new_rules(&scratch, &["check", "--staged"]), ["pfc-priority-mismatch"]);
    assert!(new_rules(&scratch, &["diff"]).is_empty());
    assert_eq!(scratch.files(), files);
}

#[test]
fn before_the_first_commit_everything_is_new() {
    let scratch = Scratch::fixture("wrong-priority");
    scratch.git("init -q");
    assert_eq!(scratch.run(&["diff", "--staged"]).code, 0);
    scratch.git("add -A");
    assert_eq!(new_rules(&scratch, &["diff", "--staged"]), ["pfc-priority-mismatch"]);
}

#[test]
fn a_rename_changes_nothing_and_a_deletion_loses_coverage() {
    let scratch = repository("wrong-priority");
    scratch.git("mv leaf1.cfg renamed.txt");
    assert!(new_rules(&scratch, &["diff", "--staged"]).is_empty());
    scratch.git("rm -q gpu2.txt");
    assert_eq!(new_rules(&scratch, &["diff", "--staged"]), ["coverage-lost"]);
    assert_eq!(new_rules(&scratch, &["diff", "gpu2.txt"]), ["coverage-lost"]);
}

/// A repository with a copy of a fixture in a folder.
fn with_site(folder: &str, fixture: &str) -> Scratch {
    let scratch = Scratch::empty();
    for (file, bytes) in Scratch::fixture(fixture).files() {
        scratch.write(&format!("{folder}/{file}"), bytes);
    }
    scratch.git("init -q");
    scratch
}

#[test]
fn a_moved_site_keeps_its_old_findings_old() {
    let scratch = with_site("dc1", "wrong-priority");
    commit(scratch.write("dc1/rocelint.toml", "[intent]\ndscp = 26\n"));
    scratch.git("mv dc1 hall2");
    assert!(new_rules(&scratch, &["diff", "--staged"]).is_empty());
    scratch.replace("hall2/leaf1.cfg", "  mtu 9216\n  service", "  service");
    assert_eq!(new_rules(&scratch, &["diff"]), ["mtu-too-small"]);
}

#[test]
fn a_submodule_is_compared_like_a_folder_or_said_not_to_be() {
    let scratch = with_site("dc1", "wrong-priority");
    let commit_submodule = || ["add -A", "commit -q -m change"].map(|line| scratch.git(&format!("-C dc1 {line}")));
    scratch.git("-C dc1 init -q");
    commit_submodule();
    commit(&scratch);
    assert!(new_rules(&scratch, &["diff"]).is_empty());
    scratch.replace("dc1/leaf1.cfg", "  mtu 9216\n  service", "  service");
    assert_eq!(new_rules(&scratch, &["diff"]), ["mtu-too-small"]);
    assert_eq!(scratch.run(&["diff", "--staged"]).stdout, "");
    commit_submodule();
    scratch.git("add -A");
    assert_eq!(new_rules(&scratch, &["diff", "--staged"]), ["mtu-too-small"]);
    std::fs::remove_dir_all(scratch.path().join("dc1/.git")).unwrap();
    let run = scratch.run(&["diff", "--staged"]);
    assert!(run.code == 0 && run.stdout.contains("submodule dc1 has changed and was not compared"), "{run}");
}

#[test]
fn a_sub_folder_is_checked_with_the_rest_of_its_site() {
    let scratch = repository("clos");
    scratch.write("rocelint.toml", "[intent]\ndscp = 26\n").replace("switches/spine1.cfg", BREAK[0], BREAK[1]);
    scratch.git("add -A");
    let mut command = Command::new(env!("CARGO_BIN_EXE_rocelint"));
    let output = command
        .current_dir(scratch.path().join("switches"))
        .args(["diff", "--staged", "--format", "concise"])
        .output()
        .unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(report.starts_with("spine1.cfg:") && report.contains("../rocelint.toml: added dscp = 26"), "{report}");
}

#[test]
fn a_commit_of_a_bare_repository_can_be_checked() {
    let scratch = repository("wrong-priority");
    scratch.replace("leaf1.cfg", BREAK[1], BREAK[0]);
    commit(&scratch);
    scratch.git("clone -q --bare . .backup.git");
    assert_eq!(new_rules(&scratch, &["check", "--rev", "HEAD~1", ".backup.git"]), ["pfc-priority-mismatch"]);
    assert!(new_rules(&scratch, &["check", "--rev", "HEAD", ".backup.git"]).is_empty());
    let report = scratch.run(&["diff", "--base", "HEAD~1", "--format", "json"]).json();
    assert_eq!(report["resolved"][0]["rule"], "pfc-priority-mismatch");
}

#[test]
fn git_passes_over_the_files_that_a_walk_does() {
    let scratch = repository("pair");
    let stray = "hostname old\ninterface Ethernet1/1\n  service-policy type qos input GONE\n";
    scratch.write(".old/b.cfg", stray).write("c.md", stray);
    scratch.git("add -A -f");
    assert!(new_rules(&scratch, &["check", "--staged"]).is_empty());
}

#[test]
fn a_refused_file_does_not_block_the_commit_that_mends_it() {
    let scratch = repository("pair");
    let good = scratch.read("leaf1.cfg");
    scratch.append("leaf1.cfg", "<<<<<<< HEAD\n=======\n>>>>>>> other\n");
    assert_eq!(scratch.run(&["diff"]).code, 2);
    commit(&scratch);
    assert_eq!(scratch.write("leaf1.cfg", good).run(&["diff"]).code, 0);
}

#[test]
fn a_missing_revision_repository_or_git_is_an_error() {
    let scratch = repository("pair");
    for args in [["diff", "--base", "nowhere"], ["check", "--rev", "nowhere"]] {
        let run = scratch.run(&args);
        assert!(run.code == 2 && run.stderr.contains("unknown git revision `nowhere`"), "{run}");
    }
    let outside = Scratch::fixture("pair").run(&["diff"]);
    assert!(outside.code == 2 && outside.stderr.contains("--base-dir"), "{outside}");
    let without_git = Command::new(env!("CARGO_BIN_EXE_rocelint"))
        .current_dir(scratch.path())
        .env("PATH", "/nowhere")
        .arg("diff")
        .output()
        .unwrap();
    assert_eq!(without_git.status.code(), Some(2));
    assert!(String::from_utf8(without_git.stderr).unwrap().contains("git is not installed"));
}

/// Any run that reads the whole of it exits with 2.
fn with_refused_file() -> Scratch {
    let scratch = Scratch::fixture("pair");
    scratch.write("old/leaf9.cfg", scratch.read("leaf1.cfg") + "<<<<<<< HEAD\n=======\n>>>>>>> other\n");
    scratch.write("README.md", "# Fabric\n").write("notes.txt", "Call the vendor\n").write("commands.txt", SWITCH);
    scratch.write("plan.toml", "[[step]]\nname = \"one\"\napply = { leaf1 = \"commands.txt\" }\n");
    commit(scratch.git("init -q"));
    scratch
}

const SWITCH: &str = "!Command: show running-config\nhostname leaf7\ninterface Ethernet1/1\n  mtu 9216\n";

type Edit = fn(&Scratch) -> &Scratch;

#[test]
fn a_commit_that_touches_no_input_does_not_read_the_fabric() {
    let edits: [Edit; 7] = [
        |scratch| scratch,
        |scratch| scratch.append("README.md", "More\n").write("tools/report.py", "print(1)\n"),
        |scratch| scratch.remove("README.md"),
        |scratch| scratch.append("notes.txt", "They called back\n"),
        |scratch| scratch.git("mv notes.txt old/notes.txt"),
        |scratch| scratch.write(".gitignore", "leaf1.cfg\n"),
        |scratch| scratch.write(".hidden/leaf7.cfg", SWITCH),
    ];
    let scratch = with_refused_file();
    for (number, edit) in edits.into_iter().enumerate() {
        edit(scratch.git("reset -q --hard")).git("add -A");
        for base in [&[][..], &["--base", "HEAD~0"]] {
            let run = scratch.run(&[&["diff", "--staged"], base].concat());
            assert_eq!((run.code, run.stdout.as_str(), run.stderr.as_str()), (0, "", ""), "edit {number}");
        }
    }
    scratch.git("reset -q --hard");
    for more in [&["--format", "json"][..], &["--verbose"], &["--base", "nowhere"], &["nowhere"]] {
        assert_eq!(scratch.run(&[&["diff", "--staged"], more].concat()).code, 2, "{more:?}");
    }
    assert_eq!(scratch.run_with_variable(&["diff", "--staged"], "PRE_COMMIT", "1").code, 2);
}

#[test]
fn a_commit_that_could_alter_a_result_reads_the_fabric() {
    let edits: [Edit; 15] = [
        |scratch| scratch.replace("leaf1.cfg", BREAK[0], BREAK[1]),
        |scratch| scratch.remove("leaf1.cfg"),
        |scratch| scratch.git("mv leaf1.cfg leaf1.txt"),
        |scratch| scratch.git("mv leaf1.cfg leaf1.md"),
        |scratch| scratch.write("leaf1.cfg", "Gone\n"),
        |scratch| scratch.write("notes.txt", SWITCH),
        |scratch| scratch.write("rocelint.toml", "exclude = [\"leaf1.cfg\"]\n"),
        |scratch| scratch.write(".rocelint.toml", "[intent]\n"),
        |scratch| scratch.remove("plan.toml"),
        |scratch| scratch.replace("plan.toml", "commands.txt", "leaf1.cfg"),
        |scratch| scratch.write("setup.sh", "#!/bin/sh\nmlnx_qos -i eth2 --trust dscp\n"),
        |scratch| scratch.write("setup.sh.j2", "mlnx_qos -i {{ port }} --trust dscp\n"),
        |scratch| scratch.write("group_vars/gpu.yml", "roce_tos: 106\n"),
        |scratch| scratch.write("inventory/hosts", "[gpu]\ngpu1\n"),
        |scratch| scratch.write("new.cfg", scratch.read("old/leaf9.cfg")),
    ];
    let scratch = with_refused_file();
    for (number, edit) in edits.into_iter().enumerate() {
        edit(scratch.git("reset -q --hard")).git("add -A").append("README.md", "More\n").git("add -A");
        let run = scratch.run(&["diff", "--staged"]);
        assert!(run.code == 2 && run.stderr.contains("conflict"), "edit {number}: {run}");
    }
}

#[test]
fn a_config_that_becomes_a_link_or_is_staged_from_another_folder_is_reviewed() {
    let scratch = repository("pair");
    commit(scratch.write("rocelint.toml", "").write("docs/README.md", "# Fabric\n"));
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("docs/README.md", scratch.remove("leaf1.cfg").path().join("leaf1.cfg")).unwrap();
        assert!(scratch.git("add -A").run(&["diff", "--staged"]).stdout.contains("leaf1"));
    }
    scratch.git("reset -q --hard").replace("leaf1.cfg", BREAK[0], BREAK[1]).git("add -A");
    let mut from_docs = Command::new(env!("CARGO_BIN_EXE_rocelint"));
    let output = from_docs.current_dir(scratch.path().join("docs")).args(["diff", "--staged"]).output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains("Summary of the change"));
}

#[test]
fn a_run_from_inside_a_hidden_folder_reviews_its_files() {
    let scratch = with_site(".site", "pair");
    commit(&scratch);
    scratch.replace(".site/leaf1.cfg", BREAK[0], BREAK[1]).git("add -A");
    let mut inside = Command::new(env!("CARGO_BIN_EXE_rocelint"));
    let output = inside.current_dir(scratch.path().join(".site")).args(["diff", "--staged"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
}
