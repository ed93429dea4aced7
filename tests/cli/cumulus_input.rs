//! Cumulus Linux: the forms that its input comes in, and those that only look like it.

use serde_json::Value;

use crate::cumulus::with;
use crate::support::{Report, Scratch};

const AS_COMMANDS: &str = "\
nv set bridge domain br_default vlan 10,20-21
nv set interface bond1 bond member swp1s0-1
nv set interface bond1 bridge domain br_default untagged 10
nv set interface bond1 link mtu 9000
nv set interface swp1 link breakout 2x lanes-per-port 4
nv set interface swp2 ip address 10.0.0.0/31
nv set interface swp2-3 qos congestion-control profile DEEP
nv set interface swp2-3 qos pfc-watchdog
nv set interface swp3 bridge domain br_default vlan 20
nv set interface swp3 bridge domain br_default vlan 21
nv set interface swp4 link state down
nv set qos congestion-control DEEP traffic-class 3 min-threshold 300000
nv set qos mapping default-global dscp 40,46 switch-priority 3
nv set qos pfc default-global switch-priority 3-4
nv set qos roce
nv set system hostname tor1
nv set system message pre-login 'Never type
nv unset qos roce
here'
";

const AS_YAML: &str = "\
- set:
    bridge: {domain: {br_default: {vlan: {'10': {}, 20-21: {}}}}}
    interface:
      bond1:
        bond: {member: {swp1s0: {}, swp1s1: {}}}
        bridge: {domain: {br_default: {untagged: 10}}}
        link: {mtu: 9000}
      swp1: {link: {breakout: {2x: {lanes-per-port: '4'}}}}
      swp2: &uplink
        qos:
          congestion-control: {profile: DEEP}
          pfc-watchdog: {}
      swp3:
        <<: *uplink
        bridge: {domain: {br_default: {vlan: {20-21: {}}}}}
      ? swp2
      : ip: {address: {10.0.0.0/31: {}}}
      swp4: {link: {state: {down: {}}}}
    qos:
      congestion-control: {DEEP: {traffic-class: {'3': {min-threshold: 300000}}}}
      mapping: {default-global: {dscp: {'40,46': {switch-priority: 3}}}}
      pfc: {default-global: {switch-priority: {'3': {}, '4': {}}}}
      roce: {enable: on}
    system:
      hostname: tor1
      message:
        pre-login: |
          Never type
          nv unset qos roce
          me@here:~$ or anywhere
";

pub const ROCE_STATUS: &str = "\
operational  applied
------------------  -----------  --------
state                            enabled
mode                lossless     lossless
pfc
  pfc-priority      3
  rx-enabled        enabled
  tx-enabled        enabled
congestion-control
  enabled-tc        0,3
  min-threshold     292.97 KB
trust
  trust-mode        pcp,dscp

RoCE PCP/DSCP->SP mapping configurations
===========================================
       pcp  dscp                        switch-prio
    -  ---  --------------------------  -----------
    3  3    24,25,26,27,28,29,30,31,46  3
";

fn devices(report: &Report) -> Vec<String> {
    let devices = report.json["devices"].as_array().unwrap().iter();
    devices
        .map(|device| format!("{} {}", device["name"].as_str().unwrap(), device["platform"].as_str().unwrap()))
        .collect()
}

fn links(report: &Report) -> usize {
    report.json["links"].as_array().unwrap().len()
}

/// What `show` says of a file, less where it says each value is from.
fn model(text: &str) -> String {
    fn strip(value: &mut Value) {
        match value {
            Value::Object(members) => {
                members.retain(|key, _| key != "line");
                members.values_mut().for_each(strip);
            }
            Value::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }
    let mut shown = Scratch::empty().write("tor1", text).run(&["show", "--format", "json"]).json();
    strip(&mut shown);
    format!("{shown:#}")
}

#[test]
fn commands_and_yaml_give_the_same_model() {
    let expected = model(AS_COMMANDS);
    assert_eq!(model(AS_YAML), expected);
    for value in ["24-40,46", "300000", "trunk, VLANs 10,20,21, native 10", "9000"] {
        assert!(expected.contains(value), "{value}: {expected}");
    }
    assert!(!expected.contains("\"swp1\""), "a port that is broken out is none");
}

#[test]
fn json_gives_the_same_model_too() {
    let json = r#"[
  {"header": {"nvue-api-version": "nvue_v1", "version": "Cumulus Linux 5.11.0"}},
  {"set": {"interface": {"swp1": {"link": {"mtu": 9000}}}, "qos": {"roce": {"enable": "on"}}, "system": {"hostname": "tor1"}}}
]"#;
    assert_eq!(
        model(json),
        model("nv set interface swp1 link mtu 9000\nnv set qos roce\nnv set system hostname tor1\n")
    );
}

#[test]
fn a_session_on_a_switch_is_no_linux_host() {
    let scratch = Scratch::fixture("cumulus");
    let linux = "ip link show\n2: eth0: <BROADCAST,UP,LOWER_UP> mtu 1500 qdisc mq\n3: swp1: <BROADCAST,UP,LOWER_UP> mtu 9216 qdisc mq\n";
    scratch.append("leaf2.txt", &format!("root@leaf2:~# {linux}"));
    scratch.write("later.log", format!("cumulus@leaf1:~$ {linux}"));
    scratch.write("pause.log", "cumulus@leaf1:mgmt:~$ ethtool -a eth0\nPause parameters for eth0:\nRX: on\nTX: on\n");
    scratch.append("gpu1.txt", &scratch.read("leaf2.txt")).remove("leaf2.txt");
    let report = scratch.check();
    assert_eq!(devices(&report), ["gpu1 linux", "gpu2 linux", "leaf1 cumulus", "leaf2 cumulus"]);
    assert_eq!(report.verdict(), "lossless", "{report}");
}

#[test]
fn a_session_is_read_in_order_and_only_what_is_in_force_counts() {
    let lossy = "nv set qos roce mode lossy\n";
    let at = "cumulus@leaf2:mgmt:~$";
    let config = Scratch::fixture("cumulus").read("leaf2.txt");
    for (more, verdict) in [
        (format!("{at} {lossy}{at} nv config apply\n"), "broken"),
        (format!("{at} {lossy}{at} nv config detach\n"), "lossless"),
        (format!("{at} {lossy}{config}"), "lossless"),
        (format!("{at} nv config diff startup\n- set:\n    qos:\n      roce:\n        mode: lossy\n"), "lossless"),
        (format!("{at} nv config show -o commands | grep roce\nnv set qos roce mode lossless\n"), "lossless"),
        (format!("# {lossy}"), "lossless"),
        (format!("{at} nv show qos roce\n{}", ROCE_STATUS.replace("lossless ", "lossy    ")), "unverified"),
        (format!("{at} nv show qos roce\n{ROCE_STATUS}"), "lossless"),
    ] {
        let report = Scratch::fixture("cumulus").append("leaf2.txt", &more).check();
        assert_eq!(report.verdict(), verdict, "{more}{report}");
    }
}

#[test]
fn a_setting_is_found_however_its_line_was_written() {
    for line in [
        "NV SET QOS ROCE MODE LOSSY",
        "cd /tmp && sudo nv  set qos roce mode 'lossy' >/dev/null",
        "if true; then nv set qos roce mode lossy; fi",
        "nv set qos roce \\\n  mode lossy",
        "nv set interface swp31,\nswp32 link mtu 1500",
        "nv set interface swp31-32\nlink mtu 1500",
    ] {
        let scratch = Scratch::fixture("cumulus");
        let report = scratch.replace("leaf2.txt", "nv set qos roce mode lossless", line).check();
        assert_eq!(report.of_severity("error").len(), 1, "{line}: {report}");
    }
}

#[test]
fn words_around_the_yaml_are_no_part_of_it() {
    let scratch = Scratch::fixture("cumulus");
    let text = format!("Welcome to leaf1\n{}logout\nConnection to leaf1 closed.\n", scratch.read("leaf1.yaml"));
    assert_eq!(scratch.write("leaf1.yaml", text).check().verdict(), "lossless");
}

#[test]
fn lldp_is_read_in_each_of_its_layouts() {
    let block = |local: &str, name: &str, port: &str| {
        format!(
            "Interface:    {local}, via: LLDP, RID: 1\n  Chassis:\n    SysName:      {name}\n  Port:\n    PortID:       {port}\n"
        )
    };
    let report = [
        ("swp1", "gpu2", "mac 00:00:5e:00:53:02"),
        ("swp31", "leaf1", "ifname swp31"),
        ("swp32", "leaf1.lab", "ifname swp32"),
    ];
    let wide = "\
Interface  Admin Status  Oper Status  Speed  MTU   Type  Remote Host  Remote Port        Summary
---------  ------------  -----------  -----  ----  ----  -----------  -----------------  -------
swp1       up            up           200G   9216  swp   gpu2.lab.e…  00:00:5e:00:53:02
swp31      up            up                  9216  swp   leaf1        swp31              IP Address: fe80::1/64
swp32      up            up           400G   9216  swp   leaf1        swp32
swp33      down          down                9216  swp
";
    for output in [report.map(|(local, name, port)| block(local, name, port)).concat(), wide.to_owned()] {
        let scratch = Scratch::fixture("cumulus");
        let session = scratch.read("leaf2.txt");
        scratch.write("leaf2.txt", &session[..session.rfind("cumulus@").unwrap()]).write("leaf2-lldp.txt", &output);
        let report = scratch.check();
        assert_eq!((report.verdict(), links(&report), devices(&report).len()), ("lossless", 4, 4), "{output}{report}");
    }
}

#[test]
fn status_output_stands_in_for_a_missing_config_but_proves_nothing() {
    let scratch = Scratch::fixture("cumulus");
    let session = scratch.read("leaf2.txt");
    let lldp = &session[session.rfind("cumulus@").unwrap()..];
    for command in ["qos roce", "interface swp1 qos roce status"] {
        scratch.write("leaf2.txt", format!("cumulus@leaf2:mgmt:~$ nv show {command}\n{ROCE_STATUS}{lldp}"));
        let (report, shown) = (scratch.check(), scratch.run(&["show"]).stdout);
        assert!(report.verdict() == "unverified" && report.of_severity("error").is_empty(), "{report}");
        assert!(shown.contains("24-31,46") && shown.contains("300000"), "{shown}");
        scratch.replace("leaf2.txt", "pfc-priority      3", "pfc-priority      4");
        assert_eq!(scratch.check().verdict(), "broken");
    }
}

#[test]
fn discards_in_roces_buffer_are_evidence() {
    for (group, rules) in [("rx-roce-stats", &["counter-evidence"][..]), ("rx-non-roce-stats", &[])] {
        let output = format!(
            "cumulus@leaf2:mgmt:~$ nv show interface swp1 qos roce counters\n                       operational  applied\n\
             ---------------------  -----------  -------\nrx-stats\n  {group}\n    no-buffer-discard  17\n"
        );
        assert_eq!(Scratch::fixture("cumulus").append("leaf2.txt", &output).check().rules(), rules);
    }
}

#[test]
fn an_excerpt_or_a_cut_file_is_neither_lossless_nor_broken() {
    let whole = Scratch::fixture("cumulus").read("leaf1.yaml");
    let (before_qos, before_system) = (whole.find("    qos:\n      roce").unwrap(), whole.find("    system:").unwrap());
    let elided = format!("{}    ...\n{}", &whole[..before_qos], &whole[before_system..]);
    for text in [&whole[..before_qos], &whole[..before_system], &elided] {
        let report = Scratch::fixture("cumulus").write("leaf1.yaml", text).check();
        assert!(report.verdict() == "unverified" && report.of_severity("error").is_empty(), "{text}{report}");
    }
}

#[test]
fn a_startup_file_without_a_host_name_is_named_by_its_folder() {
    let scratch = Scratch::fixture("cumulus");
    let text = scratch.read("leaf1.yaml").replace("hostname: leaf1", "timezone: Etc/UTC");
    let report = scratch.remove("leaf1.yaml").write("leaf1/etc/nvue.d/startup.yaml", text).check();
    assert_eq!((report.verdict(), links(&report)), ("lossless", 4), "{report}");
}

#[test]
fn configs_laid_end_to_end_are_separate_switches() {
    let second = AS_COMMANDS.replace("tor1", "tor2");
    for text in [format!("{AS_COMMANDS}{second}"), format!("{AS_YAML}{}", AS_YAML.replace("tor1", "tor2"))] {
        let scratch = Scratch::empty();
        assert_eq!(devices(&scratch.write("all.txt", text).check()), ["tor1 cumulus", "tor2 cumulus"]);
        assert_eq!(scratch.run(&["show"]).stdout.matches("complete config").count(), 2);
    }
}

#[test]
fn bad_yaml_is_refused_with_its_position() {
    let start = "- set:\n    system:\n";
    let indented: String = (0..70).map(|depth| format!("{}a:\n", " ".repeat(6 + depth))).collect();
    let level = |n: usize| format!("      a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(", "));
    let bomb = format!("      a0: &a0 [x]\n{}", (1..12).map(level).collect::<String>());
    for (rest, position, reason) in [
        ("      hostname: a\n     qos: b\n", "tor.yaml:4:", "cannot be read"),
        ("      hostname: 'a\n", "tor.yaml:3:", "cannot be read"),
        (&indented, "tor.yaml:64:", "limit of 64"),
        (&format!("      a: {}\n", "[".repeat(5000)), "tor.yaml:3:", "limit of 64"),
        (&bomb, "tor.yaml:8:", "aliases"),
        ("      a: &a [*a]\n", "tor.yaml:3:", "alias"),
        ("    interface:\n      swp1-99999999: {}\n", "tor.yaml:4:", "65,536"),
    ] {
        let run = Scratch::empty().write("tor.yaml", format!("{start}{rest}")).run(&["check"]);
        let message = run.stderr.split_whitespace().filter(|word| *word != "│").collect::<Vec<_>>().join(" ");
        assert!(run.code == 2 && message.contains(position) && message.contains(reason), "{reason}: {run}");
    }
}

#[test]
fn a_config_larger_than_the_detection_sample_is_read_whole() {
    let scratch = Scratch::fixture("cumulus");
    let banner = format!("    router:\n      note: '{}'\n", format!("{}\n        ", "word ".repeat(200)).repeat(1100));
    assert_eq!(scratch.replace("leaf1.yaml", "    router:\n", &banner).check().verdict(), "lossless");
}

#[test]
fn other_yaml_and_other_nvue_systems_are_skipped() {
    let scratch = Scratch::fixture("cumulus");
    let expected = scratch.check().json;
    let nested: String = AS_YAML.lines().map(|line| format!("    {line}\n")).collect();
    for (file, text) in [
        ("play.yml", "- hosts: leaves\n  tasks:\n    - shell: |\n        nv set qos roce mode lossy\n"),
        ("ci.yml", "jobs:\n  a:\n    steps: [\n      nv set interface swp1 link mtu 1\n"),
        ("map.yaml", &format!("kind: ConfigMap\ndata:\n  startup: |\n{nested}")),
        ("menu.yaml", "- header:\n    title: [swp1\n- set:\n    colour: red\n"),
        ("template.yaml", "- set:\n    interface:\n{% for port in ports %}\n      swp{{ port }}: {}\n{% endfor %}\n"),
        ("dpu.yaml", "- header:\n    nvue-api-version: nvue_v1\n    version: HBN 2.4.0\n- set:\n    qos: {roce: {}}\n"),
        ("ib.txt", "nv set interface sw1p1 link state up\nnv set system hostname ib1\n"),
        ("old.txt", "cumulus@old:mgmt:~$ net show configuration commands\nnet add interface swp1 mtu 1500\n"),
    ] {
        assert_eq!(scratch.write(file, text).check().json, expected, "{file}");
    }
    assert!(scratch.run(&["check", "--format", "json", ".", "old.txt"]).report().unverified().contains(&"platform"));
}

#[test]
fn no_secret_reaches_any_report() {
    let scratch = with(
        "interface swp7 description hunter2; interface swp8 dot1x shared-secret hunter2; qos hunter2 x; \
         qos mapping default-global trust hunter2; interface swp9 link mtu 1500 # hunter2",
    );
    scratch.replace("leaf1.yaml", "        enable: on\n        mode", "        hunter2: hunter2\n        mode");
    scratch.replace("leaf1.yaml", "      swp1s1:\n", "      swp5: {description: hunter2}\n      swp1s1:\n");
    for arguments in [&["check"][..], &["check", "--format", "html"], &["show"], &["trace", "gpu1", "gpu2"]] {
        let run = scratch.run(arguments);
        assert!(run.code < 2 && !run.to_string().contains("hunter2"), "{run}");
    }
}

#[cfg(unix)]
#[test]
fn the_collectors_output_is_complete_input() {
    use crate::support::{repo, run_in_repo};
    let (scratch, switch) = (Scratch::fixture("cumulus"), Scratch::empty());
    for section in scratch.read("leaf2.txt").split("cumulus@leaf2:mgmt:~$ ").skip(1) {
        let (command, output) = section.split_once('\n').unwrap();
        switch.write(&format!("{}.out", command.trim_end_matches(" lldp")), output);
    }
    switch.write("uname -n.out", "leaf2\n").write("script", run_in_repo(&["collect", "cumulus"]).stdout);
    for tool in ["nv", "uname"] {
        std::os::unix::fs::symlink(repo("tests/cli/stand-in.sh"), switch.path().join(tool)).unwrap();
    }
    let output = std::process::Command::new("/bin/sh")
        .arg(switch.path().join("script"))
        .envs([("PATH", switch.path()), ("ANSWERS", switch.path()), ("CAT", "/bin/cat".as_ref())])
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    let report = scratch.write("leaf2.txt", output.stdout).check();
    assert_eq!((report.verdict(), devices(&report).len()), ("lossless", 4), "{report}");
}
