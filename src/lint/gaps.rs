//! What the input does not show, and what would show it.

use rustc_hash::FxHashSet;

use super::context::{Context, HopView, is_on_path};
use crate::model::{Mode, Text, Topic, text};
use crate::network::flow::{Fabric, FabricId, Flow, FlowControl, MarkingStep, Outcome};
use crate::network::{DeviceId, Network, PortId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Gap {
    /// `None` where it keeps no fabric from being verified.
    pub fabric: Option<FabricId>,
    pub device: DeviceId,
    pub port: Option<PortId>,
    pub topic: Topic,
    pub message: Text,
    pub collect: Collect,
}

/// What would settle a gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collect {
    /// The platform's command for a topic, on one port or on the whole device.
    Command(Option<PortId>, Topic),
    Advice(Text),
}

/// What a hop found missing at one of its ports. It is worded once for each port, and not for each hop.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Unshown {
    Setting(Topic),
    ClassMtu,
    LinkPause,
}

pub fn on_hop(context: &Context<'_>, hop: &HopView<'_>, unshown: &mut Vec<(PortId, Unshown)>) {
    if !is_on_path(hop) {
        return;
    }
    for (port, doubts) in [(&hop.sending, hop.crossing.doubts[0]), (&hop.receiving, hop.crossing.doubts[1])] {
        let Some(port) = port else { continue };
        if !doubts.is_empty() {
            unshown.extend(doubts.topics().map(|topic| (port.id, Unshown::Setting(topic))));
        }
        if port.is_switch && port.interface.mtu.is_unknown() {
            unshown.push((port.id, Unshown::Setting(Topic::Mtu)));
        }
    }
    let Some(to) = &hop.receiving else { return };
    if hop.crossing.class.and_then(|class| to.class(class)?.mtu).is_some_and(|mtu| mtu.is_unknown()) {
        unshown.push((to.id, Unshown::ClassMtu));
    }
    if hop.crossing.outcome == Outcome::Lossy && context.flow.flow_control_at(to.id) == FlowControl::LinkPause {
        unshown.push((to.id, Unshown::LinkPause));
    }
}

pub fn find(&Context { network, flow, .. }: &Context<'_>, on_hops: &[(PortId, Unshown)]) -> Vec<Gap> {
    let mut finder = Finder { network, flow, gaps: Vec::new(), texts: Vec::new(), seen: FxHashSet::default() };
    for device in network.site.device_ids() {
        finder.assumptions(device);
    }
    finder.sources();
    for (id, unshown) in on_hops {
        finder.unshown(*id, *unshown);
    }
    finder.links();
    finder.idle_fabrics();
    finder.paths();
    for fabric in &flow.fabrics {
        finder.hostless_gateways(fabric);
    }
    // What an unbound profile leaves out may be in any other file, so binding it is all that there is to ask for.
    let is_moot = |gap: &Gap| network.device(gap.device).stands_in && gap.port.is_some() && gap.topic != Topic::Link;
    finder.gaps.retain(|gap| !is_moot(gap));
    finder.gaps
}

struct Finder<'a> {
    network: &'a Network,
    flow: &'a Flow,
    gaps: Vec<Gap>,
    /// The latest messages, which most gaps repeat.
    texts: Vec<Text>,
    seen: FxHashSet<(PortId, Topic)>,
}

impl Finder<'_> {
    /// One gap for each port and topic is enough. Without `advice`, the platform's command for the topic settles it.
    fn add(&mut self, id: PortId, topic: Topic, message: &str, advice: Option<&str>) {
        if self.seen.insert((id, topic)) {
            let collect = advice.map_or(Collect::Command(Some(id), topic), |advice| Collect::Advice(self.text(advice)));
            self.push(id, topic, message, collect);
        }
    }

    fn push(&mut self, id: PortId, topic: Topic, message: &str, collect: Collect) {
        let (fabric, message) = (self.flow.roles[id].fabric, self.text(message));
        self.gaps.push(Gap { fabric, device: id.device, port: Some(id), topic, message, collect });
    }

    fn text(&mut self, text: &str) -> Text {
        self.texts.iter().rev().take(4).find(|own| own.as_str() == text).copied().unwrap_or_else(|| {
            let new = Text::new(text);
            self.texts.push(new);
            new
        })
    }

    fn unshown(&mut self, id: PortId, unshown: Unshown) {
        match unshown {
            Unshown::Setting(topic) => self.add(id, topic, describe(topic), None),
            Unshown::ClassMtu => {
                let message =
                    "the no-drop class's own MTU is not shown; unless set it is 1500, which cuts RoCE packets short";
                self.push(id, Topic::Mtu, message, Collect::Command(None, Topic::Attachment));
            }
            Unshown::LinkPause => {
                let message = "other links use link pause, but these lack it at one end or both";
                self.add(
                    id,
                    Topic::Pfc,
                    message,
                    Some("set mode under [intent] in rocelint.toml to say which is meant"),
                );
            }
        }
    }

    fn assumptions(&mut self, id: DeviceId) {
        let device = self.network.device(id);
        let mut roles = self.network.site.ports_of(id).map(|(port, _)| self.flow.roles[port]);
        let fabric = roles.find(|role| role.roce).and_then(|role| role.fabric);
        let gap = |topic, message, collect| Gap { fabric, device: id, port: None, topic, message, collect };
        if fabric.is_some() {
            let assumed = device.assumptions.iter();
            self.gaps.extend(assumed.map(|own| gap(own.topic, own.message, Collect::Advice(own.collect))));
        } else if device.is_fragment {
            let message = "a lossless class is defined, but no port that uses it is shown";
            self.gaps.push(gap(Topic::Attachment, message.into(), Collect::Command(None, Topic::Classification)));
        } else if !device.is_switch() && !device.stands_in {
            // A host whose output is missing or cut short may have NICs like any other's.
            for own in device.assumptions.iter().filter(|own| own.topic == Topic::Attachment) {
                let nic = self.flow.fabrics.iter().find_map(|fabric| fabric.nics.first());
                let fabric = nic.and_then(|id| self.flow.roles[*id].fabric);
                self.gaps.push(Gap { fabric, ..gap(own.topic, own.message, Collect::Advice(own.collect)) });
            }
        }
    }

    fn sources(&mut self) {
        const HOSTS: &str = "add the hosts' output, or set dscp and rdma-mtu under [intent] in rocelint.toml";
        for emission in &self.flow.emissions {
            let id = self.flow.sender(emission.sender).port;
            let is_switch = self.network.is_switch(id);
            if emission.step == MarkingStep::Assumed {
                let message = if is_switch {
                    "no host is known on these ports, so RoCE is assumed to have a marking that they keep lossless"
                } else {
                    "how these NICs mark RoCE is not shown, so they are assumed to use a marking that they keep lossless"
                };
                self.add(id, Topic::Marking, message, is_switch.then_some(HOSTS));
            }
            if emission.stream.size_assumed && emission.step != MarkingStep::RdmaOff {
                let message = if is_switch {
                    "no host is known on these ports, so RoCE is assumed to use the largest packets that fit them"
                } else {
                    "the MTU of these NICs is not shown"
                };
                self.add(id, Topic::Mtu, message, is_switch.then_some(HOSTS));
            }
            let port = self.network.port(id);
            if port.pfc.is_unknown() && !port.uses_link_pause() {
                self.unshown(id, Unshown::Setting(Topic::Pfc));
            }
            let is_isolated = !is_switch && self.network.peer(id).is_none();
            if is_isolated && port.interface.classifier.is_unknown() && port.uses_pfc() {
                self.unshown(id, Unshown::Setting(Topic::Classification));
            }
        }
    }

    /// Where nothing sends, no hop was checked, and that proves nothing.
    fn idle_fabrics(&mut self) {
        let flow = self.flow;
        let senders = flow.emissions.iter().map(|emission| flow.sender(emission.sender).port);
        let mut is_busy = vec![false; flow.fabrics.len()];
        for fabric in senders.filter_map(|id| flow.roles[id].fabric) {
            is_busy[fabric.index()] = true;
        }
        if !is_busy.contains(&false) {
            return;
        }
        for (id, _) in self.network.site.ports().filter(|(id, _)| flow.roles[*id].roce) {
            if flow.roles[id].fabric.is_some_and(|fabric| !is_busy[fabric.index()]) {
                let message = "only links between switches are set up for RoCE, so no traffic could be followed";
                self.add(id, Topic::Link, message, Some("add the switches that the RoCE hosts are on"));
            }
        }
    }

    /// What keeps configs from showing that RoCE is delivered.
    fn paths(&mut self) {
        let (network, domains) = (self.network, &self.flow.domains);
        for host in domains.attachments.iter().filter(|host| host.nic.is_none()) {
            if domains.missing_vlan(network, host).is_some() {
                let message = "no VLAN of these ports is active on their switch, so they carry nothing";
                self.add(host.port, Topic::Path, message, Some("create the VLAN, or shut the ports"));
            }
        }
        for &device in domains.vague_switches.iter().filter(|id| network.device(**id).forwarding.undecidable.is_some())
        {
            let mut roles = network.site.ports_of(device).map(|(id, _)| self.flow.roles[id]);
            if let Some(role) = roles.find(|role| role.roce).filter(|_| !domains.is_one_segment()) {
                let message =
                    "this switch has route leaking, policy routing or the like, so what reaches what is not known"
                        .into();
                let collect = Collect::Advice("ping between the RoCE hosts".into());
                self.gaps.push(Gap { fabric: role.fabric, device, port: None, topic: Topic::Path, message, collect });
            }
        }
    }

    fn hostless_gateways(&mut self, fabric: &Fabric) {
        for (id, gateway) in small_gateways(self.network, self.flow, fabric) {
            let message = text!("RoCE to other subnets would not fit the MTU of their gateway, {gateway}");
            self.add(id, Topic::Mtu, &message, Some("raise that MTU, or add the hosts' output"));
        }
    }

    fn links(&mut self) {
        let (network, roles) = (self.network, &self.flow.roles);
        for device in network.site.device_ids() {
            let is_open = |id: PortId| network.peer(id).is_none_or(|peer| !roles[peer].roce);
            for (id, _) in network.site.ports_of(device).filter(|(id, _)| roles[*id].roce && is_open(*id)) {
                self.far_end(id);
            }
        }
        let peers = self.flow.fabrics.iter().flat_map(|fabric| &fabric.unlinked_peers);
        for &device in self.flow.cut_off.iter().chain(peers) {
            let fabric = self.network.site.ports_of(device).find_map(|(id, _)| self.flow.roles[id].fabric);
            let message = "no known path joins all of these switches; if they are separate fabrics, give each its own folder and rocelint.toml".into();
            let collect = Collect::Command(None, Topic::Link);
            self.gaps.push(Gap { fabric, device, port: None, topic: Topic::Link, message, collect });
        }
    }

    fn far_end(&mut self, id: PortId) {
        let is_nic = !self.network.is_switch(id);
        match (self.network.peer(id), self.network.unloaded_neighbour(id)) {
            (None, Some(neighbour)) if neighbour.is_switch || is_nic => {
                let name = neighbour.name;
                if let Some(platform) = neighbour.platform {
                    let message = format!("these ports lead to {name}, which runs {platform} and cannot be checked");
                    self.add(id, Topic::Platform, &message, Some("check that switch's QoS by hand"));
                } else {
                    let message =
                        format!("these ports lead to {name}, whose settings for them are not among the inputs");
                    self.add(id, Topic::Link, &message, Some("add that device's config or output"));
                }
            }
            (None, _) if self.network.device(id.device).stands_in => {
                let message = "a profile that is bound to no host is compared only with [intent] and the edge ports";
                self.add(id, Topic::Link, message, Some("give its hosts under [[profile]] in rocelint.toml"));
            }
            (None, _) if is_nic => self.add(id, Topic::Link, "which switch port these NICs are on is not known", None),
            (Some(peer), _) if is_nic && !self.flow.roles[peer].roce => {
                let message = "the far end of these NICs' links is down or carries no RoCE";
                self.add(id, Topic::Link, message, Some("check the cabling and the far port's state"));
            }
            _ => {}
        }
    }
}

/// The edge ports whose gateway is too small for `[intent]`'s packets, each with its name. Only the hosts would show
/// whether RoCE is routed between their subnets.
pub fn small_gateways(network: &Network, flow: &Flow, fabric: &Fabric) -> Vec<(PortId, Text)> {
    let Some(size) = network.site.config.intent.rdma_mtu.get().map(|mtu| mtu.packet(None)) else { return Vec::new() };
    let gateway = |id: PortId| {
        let Mode::Access(vlan) = network.port(id).interface.mode.value()? else { return None };
        network.device(id.device).working_gateways().find(|gateway| gateway.vlan == *vlan)
    };
    let subnet = |id: PortId| {
        let own = network.port(id).interface.addresses.first().map(|(address, _)| address);
        own.or_else(|| gateway(id)?.addresses.first()).map(|address| address.subnet())
    };
    let edges = || fabric.ports.iter().copied().filter(|id| flow.roles[*id].edge);
    let first = edges().find_map(subnet);
    if edges().filter_map(subnet).all(|other| Some(other) == first) {
        return Vec::new();
    }
    let small = |id: PortId| gateway(id).filter(|gateway| gateway.mtu.get().is_some_and(|mtu| mtu < size));
    let hostless = edges().filter(|id| network.peer(*id).is_none() && subnet(*id).is_some());
    hostless.filter_map(|id| Some((id, small(id)?.name))).collect()
}

fn describe(topic: Topic) -> &'static str {
    match topic {
        Topic::Attachment => "which classes are lossless is not shown",
        Topic::Classification => "which class RoCE is put in is not shown",
        Topic::Pfc => "whether PFC or link pause is on is not shown",
        Topic::Marking => "whether RoCE has a VLAN tag here is not shown, and its class depends on it",
        Topic::Mtu | Topic::Link | Topic::Platform | Topic::Path => "the MTU of these ports is not shown",
    }
}
