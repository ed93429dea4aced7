//! A host's VLAN must take it to its gateway and its peers.

use crate::fabrics::expect;
use crate::support::Scratch;

#[test]
fn an_untagged_host_never_reaches_a_subinterface() {
    let site = Scratch::fixture("pair");
    let subinterface =
        "interface Ethernet1/2.20\n  encapsulation dot1q 20\n  ip address 172.20.2.1/30\n  no shutdown\n";
    site.replace("leaf1.cfg", "  ip address 172.20.2.1/30\n", "").append("leaf1.cfg", subinterface);
    expect(&site, "broken", &[("vlan-not-carried", "leaf1.cfg")]);
}

#[test]
fn a_trunk_between_hosts_of_one_subnet_must_carry_their_vlan() {
    for (allowed, verdict, findings) in
        [("10,300", "lossless", &[][..]), ("10", "unverified", &[("vlan-not-carried", "tor2.cfg")][..])]
    {
        let site = Scratch::fixture("storage");
        let trunk = |vlans: &str| {
            format!(
                "interface Ethernet1/30\n  inherit port-profile NVME\n  switchport mode trunk\n  switchport trunk allowed vlan {vlans}\n  no shutdown\n"
            )
        };
        site.write("tor2.cfg", site.read("tor1.cfg").replace("tor1", "tor2") + &trunk(allowed));
        site.append("tor1.cfg", &trunk("10,300")).replace("rocelint.toml", "tor1:Ethernet1/2", "tor2:Ethernet1/2");
        site.append("rocelint.toml", "\n[[link]]\na = \"tor1:Ethernet1/30\"\nb = \"tor2:Ethernet1/30\"\n");
        expect(&site, verdict, findings);
    }
}

#[test]
fn an_access_port_must_be_in_the_vlan_of_the_hosts_gateway() {
    let site = Scratch::fixture("eos");
    site.replace("leaf1.cfg", "access vlan 21", "access vlan 22");
    expect(&site, "unverified", &[("vlan-not-carried", "leaf1.cfg")]);
}

#[test]
fn a_host_must_not_tag_the_native_vlan() {
    for (native, verdict, findings) in
        [(99, "lossless", &[][..]), (40, "unverified", &[("vlan-not-carried", "tor1.cfg")][..])]
    {
        let site = Scratch::fixture("windows");
        site.append("tor1.cfg", &format!("interface Ethernet1/1\n  switchport trunk native vlan {native}\n"));
        expect(&site, verdict, findings);
    }
}

#[test]
fn hosts_cabled_together_must_use_one_vlan() {
    let site = Scratch::fixture("windows");
    site.remove("tor1.cfg")
        .write("cables.csv", "device_a,port_a,device_b,port_b\nhv1,SLOT 2 Port 1,hv2,SLOT 2 Port 1\n");
    expect(&site, "lossless", &[]);
    site.replace("hv2.txt", "VLAN ID                  40", "VLAN ID                  41")
        .replace("hv2.txt", "{40}", "{41}");
    expect(&site, "broken", &[("vlan-not-carried", "hv2.txt")]);
}
