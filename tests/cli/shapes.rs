//! Fabrics that are large enough for the shortcuts that keep their cost down.

use crate::support::Scratch;

/// An NX-OS switch with a port for each pair of lossless DSCPs and further lines.
fn switch(name: &str, ports: &[(String, String)]) -> String {
    let mut config = format!(
        "!Command: show running-config\nversion 10.4(4)\nhostname {name}\npolicy-map type network-qos NO-DROP\n  \
         class type network-qos c-8q-nq3\n    mtu 9216\n    pause pfc-cos 3\nsystem qos\n  \
         service-policy type network-qos NO-DROP\n"
    );
    for (port, (dscps, lines)) in (1..).zip(ports) {
        config += &format!(
            "class-map type qos match-any C{port}\n  match dscp {dscps}\npolicy-map type qos P{port}\n  class C{port}\n    \
             set qos-group 3\ninterface Ethernet1/{port}\n  no switchport\n  priority-flow-control mode on\n  \
             service-policy type qos input P{port}\n  {lines}\n  no shutdown\n"
        );
    }
    config
}

fn port(dscps: &str, mtu: u32, address: &str) -> (String, String) {
    (dscps.to_owned(), format!("mtu {mtu}\n  ip address {address}/31"))
}

#[test]
fn a_marking_from_one_switch_of_a_large_ring_is_followed_to_its_far_side() {
    const SIZE: u32 = 150;
    let ring = Scratch::empty();
    let write = |number: u32, through: &str| {
        let ports = [
            port(if number == 140 { "24" } else { "26" }, 9216, &format!("10.1.{number}.0")),
            port(through, 9216, &format!("10.2.{number}.0")),
            port(through, 9216, &format!("10.2.{}.1", (number + 1) % SIZE)),
        ];
        ring.write(&format!("leaf{number}.cfg"), switch(&format!("leaf{number}"), &ports));
    };
    (0..SIZE).for_each(|number| write(number, "24,26"));
    assert!(ring.check().of_rule("marking-unmatched").is_empty());
    write(70, "26");
    assert_eq!(ring.check().of_rule("marking-unmatched").len(), 1);
}

#[test]
fn one_fault_at_one_port_cites_every_sender() {
    for senders in [15, 20] {
        let edges = (1..=senders).map(|dscp| port(&dscp.to_string(), 9216, &format!("10.1.{dscp}.0")));
        let near: Vec<_> = edges.chain([port("1-20", 1500, "10.2.0.0")]).collect();
        let far = [port("1", 1500, "10.3.0.0"), port("1-20", 9216, "10.2.0.1")];
        let site = Scratch::empty();
        let report = site.write("leaf1.cfg", switch("leaf1", &near)).write("leaf2.cfg", switch("leaf2", &far)).check();
        let finding = report.of_rule("mtu-too-small")[0];
        assert_eq!(finding["locations"].as_array().unwrap().len(), 1 + senders, "{report}");
    }
}
