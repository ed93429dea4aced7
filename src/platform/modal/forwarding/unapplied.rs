//! Watches the lines that are not applied for signs that VLANs and VRFs do not bound where traffic goes.

use super::Lines;
use crate::model::{Origin, Text};

/// The starts of commands that steer traffic, change its VLAN or filter it by MAC address.
const STEERING: [&str; 17] = [
    "ip route-import",
    "ipv6 route-import",
    "vlan-stack",
    "import vrf",
    "export vrf",
    "leak routes",
    "ip policy route-map",
    "ipv6 policy route-map",
    "service-policy type pbr input",
    "switchport vlan mapping",
    "switchport vlan translation",
    "switchport mode dot1q-tunnel",
    "switchport mode private-vlan",
    "private-vlan",
    "encapsulation vlan",
    "mac access-group",
    "mac packet-classify",
];

#[derive(Clone, Copy)]
struct RouteTarget {
    vrf: Text,
    target: Text,
    imports: bool,
    exports: bool,
    line: u32,
}

#[derive(Clone, Default)]
pub struct Unapplied {
    steering: Option<(u32, &'static str)>,
    /// The VRF that route targets would belong to.
    vrf: Option<Text>,
    targets: Vec<RouteTarget>,
    has_vtp: bool,
    is_vtp_passive: bool,
}

impl Unapplied {
    #[inline(always)]
    pub fn watch(&mut self, text: &str, line: u32) {
        // Nearly every port has these lines, and they start as none that matters does.
        match text.as_bytes().first_chunk::<4>() {
            Some([b'0'..=b'9' | b'n', ..] | b"desc" | b"inte" | b"ip a" | b"mtu " | b"prio") => {}
            _ => self.look_at(text, line),
        }
    }

    #[inline(never)]
    fn look_at(&mut self, text: &str, line: u32) {
        let steering = match text.as_bytes() {
            [b'v', b'r', b'f', b' ', ..] => return self.vrf = text.rsplit(' ').next().map(Text::new),
            _ if text.starts_with("service-policy type q") => None,
            _ if text.starts_with("vlan-") || text.starts_with("ip route-") || text.starts_with("ipv6 route-") => {
                STEERING.into_iter().find(|start| text.starts_with(start))
            }
            [b'v', b'l', b'a', b'n', ..] | [b'e', b'v', b'i', b' ', ..] | b"evpn" => return self.vrf = None,
            b"feature vtp" => return self.has_vtp = true,
            b"vtp mode transparent" | b"vtp mode off" => return self.is_vtp_passive = true,
            [b'r', b'o', b'u', b't', b'e', b'-', b't', ..] => return self.route_target(text, line),
            [b'i', b'p', b' ', b'r', ..] | [b'i', b'p', b'v', b'6', b' ', b'r', ..] => {
                leaks_statically(text).then_some("ip route … vrf")
            }
            // The action of a traffic policy.
            b"drop" => Some("drop"),
            [b'i', b'm', ..]
            | [b'i', b'p', b' ', b'p', ..]
            | [b'i', b'p', b'v', ..]
            | [b'e' | b'l', ..]
            | [b'm', b'a', b'c', ..]
            | [b's', b'e' | b'w', ..]
            | [b'p', b'r', b'i', b'v', ..] => STEERING.into_iter().find(|start| text.starts_with(start)),
            _ => None,
        };
        self.steering = self.steering.or(steering.map(|shown| (line, shown)));
    }

    pub fn steers(&self) -> bool {
        self.steering.is_some()
    }

    fn route_target(&mut self, text: &str, line: u32) {
        let target = text.split(' ').find(|word| word.contains(':') || *word == "auto");
        let Some((vrf, target)) = self.vrf.zip(target) else { return };
        let (imports, exports) = (!text.contains(" export "), !text.contains(" import "));
        self.targets.push(RouteTarget { vrf, target: target.into(), imports, exports, line });
    }

    /// A VRF that imports only what it alone exports joins the same VRF on other switches, which is no leak.
    fn leaking_target(&self) -> Option<u32> {
        let mut exporters = rustc_hash::FxHashMap::<Text, Option<Text>>::default();
        for own in self.targets.iter().filter(|own| own.exports) {
            exporters.entry(own.target).or_insert(Some(own.vrf)).take_if(|vrf| *vrf != own.vrf);
        }
        let mut imported = self.targets.iter().filter(|own| own.imports && own.target.as_str() != "auto");
        imported.find(|own| exporters.get(&own.target) != Some(&Some(own.vrf))).map(|own| own.line)
    }

    pub fn add_to(&self, lines: &mut Lines, path: Text) {
        let found = self.steering.or_else(|| Some((self.leaking_target()?, "route-target")));
        lines.undecidable = lines.undecidable.or(found.map(|(line, shown)| Origin::new(path, line, shown.into())));
        lines.learns_vlans |= self.has_vtp && !self.is_vtp_passive;
    }
}

/// A static route whose next hop is in another VRF, which its line names after the prefix.
fn leaks_statically(text: &str) -> bool {
    let mut words = text.split_ascii_whitespace().skip(1);
    words.next() == Some("route")
        && words.skip(1).any(|word| matches!(word, "vrf" | "egress-vrf"))
        && !text.ends_with(" vrf management")
}
