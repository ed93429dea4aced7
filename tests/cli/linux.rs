//! Linux hosts as people capture them, as edits of the `pair` fixture.

use crate::support::Scratch;

const CLASS: &str = "root@gpu1:~# cat /sys/class/infiniband/mlx5_0/tc/1/traffic_class\nGlobal tclass=106\n";
const SECOND_NIC: &str = "root@gpu1:~# ibdev2netdev\nmlx5_1 port 1 ==> ens6np0 (Up)\n";

fn pair() -> Scratch {
    Scratch::fixture("pair")
}

/// The pair, with the sysfs class of `gpu1` shown empty.
fn unforced() -> Scratch {
    let site = pair();
    site.replace("gpu1.txt", "Global tclass=106\n", "");
    site
}

/// The `mlnx_qos` report of `gpu1`, without its command.
fn qos_report() -> String {
    let capture = pair().read("gpu1.txt");
    capture.lines().skip(1).take_while(|line| !line.starts_with("root@")).map(|line| format!("{line}\n")).collect()
}

#[track_caller]
pub fn expect(site: &Scratch, verdict: &str, rules: &[&str]) {
    let report = site.check();
    assert_eq!((report.verdict(), &report.rules()[..]), (verdict, rules), "{report}");
}

/// The commands that fix the only finding, once typing them has resolved it and brought no other.
#[track_caller]
pub fn fixed_by(site: &Scratch) -> Vec<String> {
    let before = site.check();
    let [finding] = before.findings() else { panic!("{before}") };
    let fix = &finding["fix"][0];
    let commands: Vec<String> = serde_json::from_value(fix["commands"].clone()).unwrap_or_else(|_| panic!("{before}"));
    let change = Scratch::empty();
    change.write("fix.sh", commands.join("\n"));
    let typed = format!("{}={}", fix["device"].as_str().unwrap(), change.path().join("fix.sh").display());
    let after = site.run(&["diff", "--format", "json", "--apply", &typed]).report();
    let resolved = after.json["resolved"].as_array().unwrap().len();
    assert_eq!((resolved, after.verdict(), after.rules()), (1, "lossless", vec![]), "{commands:?}: {after}");
    commands
}

pub fn shown(site: &Scratch) -> String {
    site.run(&["show"]).stdout
}

#[test]
fn a_script_variable_makes_no_further_nic() {
    let site = pair();
    site.append("gpu1.txt", SECOND_NIC);
    site.write("gpu1.sh", "for dev in $(ls /sys/class/net); do\n  mlnx_qos -i $dev --pfc 0,0,0,1,0,0,0,0\ndone\n");
    expect(&site, "lossless", &[]);
}

#[test]
fn reports_of_one_command_line_go_to_their_own_nics() {
    let off = qos_report()
        .replace("enabled     0   0   0   1", "enabled     0   0   0   0")
        .replace("state: dscp", "state: pcp");
    let off: String = off.lines().filter(|line| !line.contains("dscp:")).map(|line| format!("{line}\n")).collect();
    for command in ["for i in ens6np0 ens5np0; do mlnx_qos -i $i; done", "mlnx_qos -i ens6np0; mlnx_qos -i ens5np0"] {
        let site = pair();
        site.replace("gpu1.txt", "mlnx_qos -i ens5np0\n", &format!("{command}\n{off}"));
        expect(&site, "lossless", &[]);
        assert!(shown(&site).contains("ens6np0"), "{command}");
    }
}

#[test]
fn ssh_output_belongs_to_the_remote_host() {
    let site = pair();
    site.replace_all("gpu1.txt", "root@gpu1:~# ", "me@login:~$ ssh -o BatchMode=yes root@gpu1 ");
    expect(&site, "lossless", &[]);
    assert!(!shown(&site).contains("login"));
}

#[test]
fn a_nic_that_grep_leaves_out_has_no_class() {
    let grep = |device: &str| {
        let site = pair();
        let listed = format!("/sys/class/infiniband/{device}/tc/1/traffic_class:Global tclass=106");
        site.replace(
            "gpu1.txt",
            CLASS,
            &format!("root@gpu1:~# grep . /sys/class/infiniband/*/tc/1/traffic_class\n{listed}\n"),
        );
        site.append("gpu1.txt", SECOND_NIC);
        site
    };
    expect(&grep("mlx5_0"), "lossless", &[]);
    assert!(grep("mlx5_1").check().rules().contains(&"marking-partial"));
}

#[test]
fn the_suggested_command_settles_the_marking() {
    let site = pair();
    let output = "mlx5_0 port 1 ==> ens5np0 (Up)\nGlobal tclass=26\n";
    site.replace(
        "gpu1.txt",
        CLASS,
        &format!("root@gpu1:~# ibdev2netdev; cat /sys/class/infiniband/*/tc/1/traffic_class\n{output}"),
    );
    assert!(site.check().rules().contains(&"tos-is-dscp"));
}

#[test]
fn a_gid_table_is_whole_without_its_footer_unless_it_was_cut() {
    let site = pair();
    site.replace("gpu1.txt", "n_gids_found=4\n", "").write("gpu1.env", "NCCL_IB_GID_INDEX=5\n");
    expect(&site, "broken", &["gid-index-invalid"]);
    site.replace("gpu1.txt", "# show_gids", "# show_gids | head -6");
    expect(&site, "lossless", &[]);
}

#[test]
fn the_environment_beats_nccl_conf_in_one_transcript() {
    let site = unforced();
    site.append(
        "gpu1.txt",
        "root@gpu1:~# env | grep NCCL\nNCCL_IB_TC=106\nroot@gpu1:~# cat /etc/nccl.conf\nNCCL_IB_TC=26\n",
    );
    expect(&site, "lossless", &[]);
}

#[test]
fn a_debug_variable_in_another_file_is_no_unmarked_job() {
    let site = unforced();
    site.write("job.env", "NCCL_IB_TC=106\n").write("debug.env", "NCCL_DEBUG=INFO\n");
    expect(&site, "lossless", &[]);
}

#[test]
fn a_manifest_gives_its_value_on_the_next_line() {
    let site = unforced();
    site.write("job.yaml", "env:\n  - name: NCCL_IB_TC\n    value: \"26\"\n");
    assert!(site.check().rules().contains(&"tos-is-dscp"));
}

#[test]
fn cma_roce_tos_does_not_vouch_for_nccl() {
    let site = pair();
    site.replace("gpu1.txt", CLASS, "").write("gpu1.env", "NCCL_IB_HCA=mlx5_0\n");
    expect(&site, "unverified", &[]);
}

#[test]
fn ucx_marks_its_traffic_unasked() {
    let site = unforced();
    site.write("gpu1.env", "UCX_NET_DEVICES=mlx5_0:1\n");
    expect(&site, "lossless", &[]);
}

#[test]
fn the_stop_branch_of_a_script_is_not_its_state() {
    let site = pair();
    let (on, off) = ("mlnx_qos -i ens5np0 --pfc 0,0,0,1,0,0,0,0", "mlnx_qos -i ens5np0 --pfc 0,0,0,0,0,0,0,0");
    site.write("gpu1.sh", format!("case $1 in\nstart)\n  {on};;\nstop)\n  {off};;\nesac\n"));
    expect(&site, "lossless", &[]);
    site.write("gpu1.sh", format!("{on}\n{off}\n"));
    expect(&site, "lossless", &["setup-drift"]);
}

#[test]
fn prose_and_unrelated_files_make_no_finding_or_device() {
    let site = pair();
    site.write("compose.yml", "networks:\n  back:\n    driver: bridge\n").write("notes.txt", "Configurations:\n");
    site.append("gpu1.txt", "mlnx_qos -i ens5np0 --pfc was run by hand.\n");
    expect(&site, "lossless", &[]);
    assert_eq!(site.check().json["devices"].as_array().unwrap().len(), 3);
}

#[test]
fn a_refused_command_shows_only_what_was_understood() {
    let site = Scratch::empty();
    site.write("gpu1.sh", "mlnx_qos -i \"$(lookup hunter2)\" --trust hunter2\n");
    let run = site.run(&["check"]);
    assert!(run.stdout.contains("invalid-setting") && !run.stdout.contains("hunter2"), "{run}");
}

#[test]
fn ipoib_is_no_roce_nic() {
    let site = Scratch::empty();
    site.write("gpu1.txt", "mlx5_0 port 1 ==> ib0 (Up)\n");
    expect(&site, "no-roce", &[]);
}

#[test]
fn egress_map_commands_add_up_and_yield_to_mqprio() {
    let script = |last: &str| {
        let site = Scratch::empty();
        let start = "mlnx_qos -i eth2 --trust pcp --pfc 0,0,0,1,0,0,0,0\ncma_roce_tos -d mlx5_0 -t 106\n";
        site.write("nas1.sh", format!("{start}ip link add link eth2 name eth2.30 type vlan id 30 egress 0:3\n{last}"));
        site.check().rules().contains(&"marking-not-lossless")
    };
    assert!(script(""));
    assert!(!script("ip link set eth2.30 type vlan egress 2:3\nip link set eth2.30 type vlan egress 4:3\n"));
    assert!(!script("vconfig set_egress_map eth2.30 2 3\n"));
    assert!(!script("ip link set eth2.30 type vlan egress $i:3\n"));
    assert!(!script("tc_wrap.py -i eth2 -u 3,3,3,3,3,3,3,3\n"));
}

#[test]
fn bond_members_share_a_wildcards_one_value() {
    let site = Scratch::empty();
    let member = |name: &str| format!("3: {name}: <BROADCAST,SLAVE,UP> mtu 9000 qdisc mq master bond0 state UP\n");
    let report = |name: &str| format!("$ mlnx_qos -i {name}\n{}", qos_report());
    let capture = [
        format!("$ ip addr\n{}{}5: bond0: <BROADCAST,MASTER,UP> mtu 9000\n", member("eth2"), member("eth3")),
        report("eth2") + &report("eth3"),
        "$ ibdev2netdev\nmlx5_bond_0 port 1 ==> bond0 (Up)\n".to_owned(),
        "$ cat /sys/class/infiniband/*/tc/1/traffic_class\nGlobal tclass=26\n".to_owned(),
    ];
    let report = site.write("gpu1.txt", capture.concat()).check();
    assert_eq!(report.rules(), ["tos-is-dscp"], "{report}");
    let fix = &report.findings()[0]["fix"][0]["commands"][0];
    assert_eq!(fix, "echo 106 > /sys/class/infiniband/mlx5_bond_0/tc/1/traffic_class");
}

#[test]
fn a_job_that_inherits_cma_roce_tos_leaves_verbs_unmarked() {
    let site = unforced();
    site.append("gpu1.txt", "root@gpu1:~# ib_write_bw -d mlx5_0 -R -S 3\n");
    expect(&site, "unverified", &["marking-partial"]);
}

/// The pair, with the address of `gpu1` moved to the last of some netdevs, which are in the form of `ip -d addr`.
fn stacked(master: &str, netdevs: &[(&str, &str)]) -> Scratch {
    let site = pair();
    let entry = |(head, detail): &(&str, &str)| format!("9: {head} qdisc noqueue state UP\n    {detail}\n");
    let address = "    inet 172.20.1.2/30 scope global";
    site.replace("gpu1.txt", address, &(netdevs.iter().map(entry).collect::<String>() + address));
    site.replace("gpu1.txt", "UP> mtu 9000 qdisc mq", &format!("UP{master}"));
    site
}

const IN_BRIDGE: &str = "> mtu 9000 master store";
const IN_BOND: &str = ",SLAVE> mtu 9000 master bond0";
const BRIDGE: (&str, &str) = ("store: <BROADCAST,UP> mtu 9000", "bridge forward_delay 0");

#[test]
fn a_bridge_lends_its_addresses_and_vlans_to_the_nic() {
    expect(&stacked(IN_BRIDGE, &[BRIDGE]), "lossless", &[]);
    let on_bridge = ("store.300@store: <BROADCAST,UP> mtu 9000", "vlan protocol 802.1Q id 300");
    let in_bridge = ("ens5np0.300@ens5np0: <BROADCAST,UP> mtu 9000 master store", "vlan protocol 802.1Q id 300");
    let bond = ("bond0: <BROADCAST,MASTER,UP> mtu 9000 master store", "bond mode active-backup");
    for site in [
        stacked(IN_BRIDGE, &[BRIDGE, on_bridge]),
        stacked("> mtu 9000", &[in_bridge, BRIDGE]),
        stacked(IN_BOND, &[bond, BRIDGE, on_bridge]),
    ] {
        expect(&site, "broken", &["vlan-not-carried"]);
    }
    let vrf = stacked(IN_BRIDGE, &[("store: <NOARP,MASTER,UP> mtu 65575", "vrf table 10")]);
    assert!(!shown(&vrf).contains("172.20.1.2/30"));
}

#[test]
fn the_rdma_mtu_is_the_parents_and_a_fix_does_not_lower_that() {
    let vlan = ("ens5np0.9@ens5np0: <BROADCAST,UP> mtu 1500", "vlan protocol 802.1Q id 9");
    let site = stacked("> mtu 9000", &[vlan]);
    site.replace_all("gpu1.txt", "active_mtu:", "unread:").remove("leaf1.cfg");
    let report = site.check();
    assert_eq!(report.rules(), ["mtu-too-small"], "{report}");
    assert_eq!(report.findings()[0]["fix"][0]["commands"], serde_json::json!(["ip link set dev ens5np0.9 mtu 4200"]));
}

#[test]
fn an_lacp_bond_needs_lacp_on_its_switch_port() {
    let bonded = |detail: &str| stacked(IN_BOND, &[("bond0: <BROADCAST,MASTER,UP> mtu 9000", detail)]);
    expect(&bonded("bond mode 802.3ad miimon 100"), "unverified", &["bundle-mismatch"]);
    expect(&bonded("bond mode active-backup miimon 100"), "lossless", &[]);
    let unshown = bonded("link/ether 00:00:5e:00:53:01");
    expect(&unshown, "lossless", &[]);
    let mode = "Bonding Mode: IEEE 802.3ad Dynamic link aggregation";
    unshown
        .append("gpu1.txt", &format!("root@gpu1:~# cat /proc/net/bonding/bond0\n{mode}\nSlave Interface: ens5np0\n"));
    expect(&unshown, "unverified", &["bundle-mismatch"]);
}

#[test]
fn a_command_with_no_prompt_is_read_however_its_program_is_spelt() {
    let path = "/sys/kernel/config/rdma_cm/mlx5_0/ports/1/default_roce_tos";
    for program in ["sudo cat", "sudo grep .", "sudo \"c\"at"] {
        let site = Scratch::fixture("pair");
        site.replace("gpu1.txt", "Global tclass=106\nroot@gpu1:~# cma_roce_tos -d mlx5_0\n106\n", "");
        let report = site.append("gpu1.txt", &format!("{program} {path}\n40\n")).check();
        assert_eq!(report.of_rule("marking-not-lossless").len(), 1, "{program}: {report}");
    }
}
