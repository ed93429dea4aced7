//! Which branches of a setup script count as having run.

use crate::linux::expect;
use crate::support::Scratch;

const ON: &str = "dcb pfc set dev ens4f0 prio-pfc all:off 3:on";
const OFF: &str = "dcb pfc set dev ens4f0 prio-pfc all:off";

/// The `direct` fixture, in which only a script gives the first host's PFC.
fn scripted(script: &str) -> Scratch {
    let site = Scratch::fixture("direct");
    let capture = site.read("store1.txt");
    let kept: Vec<&str> = capture.split("root@").filter(|section| !section.contains("dcb pfc")).collect();
    site.write("store1.txt", kept.join("root@"));
    site.write("store1.sh", format!("#!/bin/bash\n{}\n", script.replace("PFC_ON", ON).replace("PFC_OFF", OFF)));
    site
}

#[test]
fn teardown_is_skipped_however_it_is_written() {
    for script in [
        "PFC_ON\nif [ \"$1\" = \"--undo\" ]; then\n  PFC_OFF\nfi",
        "PFC_ON\nif [[ ${1:-} == down ]]\nthen\n  if true; then\n    echo x\n  fi\n  PFC_OFF\nfi",
        "PFC_ON\nif [ \"$UNDO\" = 1 ]; then PFC_OFF; fi",
        "if [ \"$1\" != stop ]; then\n  PFC_ON\nelse\n  PFC_OFF\nfi",
        "if [ \"$UNDO\" -eq 0 ]; then\n  PFC_ON\nelse\n  PFC_OFF\nfi",
        "if [ \"$1\" = stop ]; then\n  PFC_OFF\nelse\n  PFC_ON\nfi",
        "if [ \"$1\" = start ]; then\n  PFC_ON\nelif [ \"$1\" = stop ]; then\n  PFC_OFF\nfi",
        "case \"$1\" in\nstart)\n  PFC_ON\n  ;;\n-d|--disable)\n  PFC_OFF\n  dcb app flush dev ens4f0 dscp-prio\nesac",
        "case $1 in\nstop)\n  PFC_OFF;;\n*)\n  PFC_ON;;\nesac",
        "start() {\n  PFC_ON\n}\ndo_stop()\n{\n  PFC_OFF\n}\n\"$1\"",
        "PFC_ON\n[ \"$1\" = revert ] && {\n  PFC_OFF\n}",
    ] {
        let report = scripted(script).check();
        assert_eq!((report.verdict(), report.rules()), ("lossless", vec![]), "{script}\n{report}");
    }
}

#[test]
fn other_branches_are_not_taken_for_teardown() {
    for script in [
        "if [ \"$state\" = off ]; then\n  PFC_ON\nfi",
        "if systemctl stop lldpad; then\n  PFC_OFF\n  PFC_ON\nfi",
        "stop_lldpad() {\n  PFC_ON\n}",
    ] {
        expect(&scripted(script), "lossless", &[]);
    }
    expect(&scripted("PFC_ON\nif [ -e /etc/lossy ]; then\n  PFC_OFF\nfi"), "unverified", &[]);
    expect(&scripted("PFC_ON\ncleanup() {\n  PFC_OFF\n}\ncleanup"), "unverified", &[]);
    expect(&scripted("if [ \"$1\" = stop ]; then\n  exit\nfi\nPFC_OFF"), "broken", &["pfc-off"]);
}
