//! No output shows a secret, and no run changes an input.

use crate::example::Rule;
use crate::support::{FORMATS, Scratch};

const SECRET: &str = "hunter2";

#[test]
fn no_output_shows_a_secret() {
    let scratch = Scratch::fixture("wrong-priority");
    // Each secret is on, or next to, a line that a finding cites.
    scratch
        .replace("leaf1.cfg", "hostname leaf1\n", &format!("hostname leaf1\nusername admin password 0 {SECRET}\n"))
        .replace("leaf1.cfg", "pfc-cos 4\n", &format!("pfc-cos 4\n! console login {SECRET}\n"))
        .replace("leaf1.cfg", "Ethernet1/1\n", &format!("Ethernet1/1\n  description gpu1 ens5np0, BMC {SECRET}\n"))
        .replace("leaf1.cfg", "  ip address 172.20.1.1/30\n", "")
        .append("leaf1.cfg", &format!("  priority-flow-control {SECRET}\nsnmp-server community {SECRET}\n"))
        .replace("gpu2.txt", "Global tclass=106\n", "")
        .append("gpu2.txt", &format!("root@gpu2:~# API_TOKEN={SECRET} NCCL_IB_TC=26 mpirun train --key {SECRET}\n"));
    let report = scratch.check();
    for rule in ["pfc-priority-mismatch", "unread-line", "tos-is-dscp"] {
        assert!(report.rules().contains(&rule), "{rule}: {report}");
    }
    for command in [
        &["check", "--verbose"][..],
        &["check", "--format", "concise"],
        &["check", "--format", "json"],
        &["show", "--verbose"],
        &["show", "--format", "json"],
    ] {
        let run = scratch.run(command);
        assert!(run.stdout.contains("leaf1") && !run.to_string().contains(SECRET), "{command:?}: {run}");
    }
    let run = scratch.append("leaf1.cfg", &format!("<<<<<<< {SECRET}\n=======\n>>>>>>> {SECRET}\n")).run(&["check"]);
    assert!(run.code == 2 && !run.to_string().contains(SECRET), "{run}");
}

#[test]
fn a_run_changes_no_file() {
    let scratch = Rule::load("site-policy").bad();
    let before = scratch.files();
    assert_eq!([scratch.run(&["check"]).code, scratch.run(&["show"]).code], [1, 0]);
    assert!(scratch.files() == before);
}

#[test]
fn output_refuses_to_overwrite_an_input() {
    let scratch = Scratch::fixture("storage");
    let before = scratch.files();
    for command in ["check", "show"] {
        for input in ["tor1.cfg", "nas1/../nas2/ip-addr.txt", "rocelint.toml"] {
            let run = scratch.run(&[command, "--output", input]);
            assert!(run.code == 2 && run.stderr.contains("never modified"), "{command} {input}: {run}");
        }
    }
    assert!(scratch.files() == before);
}

#[test]
fn output_refuses_to_overwrite_the_file_given_as_config() {
    let (scratch, elsewhere) = (Scratch::fixture("pair"), Scratch::empty());
    let config = elsewhere.write("site.toml", "[intent]\ndscp = 26\n").path().join("site.toml");
    for command in [&["check"][..], &["show"], &["trace", "gpu1", "gpu2"], &["diff", "--base-dir", "."]] {
        let run =
            scratch.run(&[command, &["--config", config.to_str().unwrap(), "-o", config.to_str().unwrap()]].concat());
        assert!(run.code == 2 && run.stderr.contains("never modified"), "{command:?}: {run}");
    }
    assert_eq!(elsewhere.read("site.toml"), "[intent]\ndscp = 26\n");
}

#[test]
fn a_saved_report_is_no_input_to_the_next_run() {
    let scratch = Scratch::fixture("wrong-priority");
    for format in FORMATS {
        let expected = scratch.run(&["check", "--format", format]).stdout;
        for _ in 0..2 {
            let run = scratch.run(&["check", "--format", format, "--output", "report.txt"]);
            assert_eq!((run.code, run.stdout.as_str()), (1, ""), "{format}: {run}");
            assert_eq!(scratch.read("report.txt"), expected);
        }
        scratch.remove("report.txt");
    }
}
