//! One physical port of a switch or host, with everything inherited already resolved.

use std::sync::Arc;

use super::{
    Address, Class, ClassId, Classified, Classifier, Dscp, DscpSet, Fact, Header, Interface, IpFamily, Location, Mac,
    Mode, Nic, Origin, Priority, PrioritySet, Queue, Sparse, Text, Transport,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum PortRole {
    #[default]
    Data,
    /// A member of the link between two switches that act as one, such as a vPC peer-link.
    PeerLink,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pfc {
    On,
    Off,
    /// On only after a successful DCBX negotiation.
    Auto,
}

/// IEEE 802.3x pause, which stops a whole link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LinkPause {
    Off,
    OneWay,
    On,
}

impl LinkPause {
    pub fn new(receive: bool, send: bool) -> Self {
        match (receive, send) {
            (true, true) => Self::On,
            (false, false) => Self::Off,
            _ => Self::OneWay,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Watchdog {
    On,
    Off,
    /// Enabled at only one of the two levels that the platform needs.
    Partial,
}

/// A block of configuration that a port takes settings from: a port-channel, bond, subinterface or profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parent {
    pub name: Text,
    pub at: Origin,
}

/// What a switch port keeps free for the traffic that still arrives after it has sent a pause.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Headroom {
    /// For each lossless class whose headroom the config states.
    pub bytes: Vec<(ClassId, u32, Origin)>,
    /// The cable length that it is sized for, in metres.
    pub cable_m: Fact<u32>,
    pub speed_mbps: Fact<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Port {
    pub nic: Option<Box<Nic>>,
    pub headroom: Option<Arc<Headroom>>,
    /// Indexed by [`ClassId`], like `queues`.
    pub classes: Arc<[Class]>,
    pub queues: Arc<[Queue]>,
    /// The priority given to frames that arrive without a tag, if not 0.
    pub untagged_pcp: Option<Priority>,
    /// Shut down, or without a link.
    pub down: bool,
    pub role: PortRole,
    /// The input gives no interface name, so `name` is a stand-in.
    pub anonymous: bool,
    pub pfc: Fact<Pfc>,
    pub link_pause: Fact<LinkPause>,
    /// Its own interface, which has all the traffic that none of `vlan_interfaces` has.
    pub interface: Interface,
    pub name: Text,
    /// Other names that cabling data may use.
    pub aliases: Vec<Text>,
    pub at: Origin,
    pub bundle: Option<Parent>,
    /// On a switch, whether the port forwards only once LACP agrees. On a host, whether it speaks LACP.
    pub lacp: Fact<bool>,
    pub mac: Option<Mac>,
    /// Searched for a neighbour's name. It may hold secrets and is never shown.
    pub description: Option<(Arc<str>, Origin)>,
    pub vlan_interfaces: Sparse<Interface>,
    /// Whether this end takes part in DCBX.
    pub negotiates: Fact<bool>,
    /// Status output shows that PFC is left to DCBX.
    pub pfc_is_auto: bool,
    pub watchdog: Fact<Watchdog>,
    /// A profile that would supply the classifier if it were enabled.
    pub dormant_profile: Option<Parent>,
    /// The map entries that lead from each class to its pause priority, for findings to cite.
    pub map_entries: Arc<[(ClassId, Location)]>,
}

impl Port {
    pub fn classifier(&self) -> Option<&Classifier> {
        self.interface.classifier.value()?.as_deref()
    }

    /// Both have the very same classifier and classes, as most ports of one switch do.
    pub fn shares_qos_with(&self, other: &Self) -> bool {
        self.classifier().map(std::ptr::from_ref) == other.classifier().map(std::ptr::from_ref)
            && Arc::ptr_eq(&self.classes, &other.classes)
            && self.untagged_pcp == other.untagged_pcp
    }

    pub fn lacks_classifier(&self) -> bool {
        matches!(self.interface.classifier, Fact::Known(None, _))
    }

    /// Nobody has set it up for RoCE: nothing classifies, or it goes by default maps and pauses nothing.
    pub fn is_bare(&self) -> bool {
        let is_off_by_default = self.pfc.origin_if(Pfc::Off).is_some_and(|at| at.set_by == super::SetBy::Default);
        !self.pfc.is(Pfc::On) && self.lacks_classifier()
            || is_off_by_default && self.paused_priorities().is(PrioritySet::EMPTY)
    }

    /// PFC, DSCP trust or a marking: something that nobody sets except for RoCE.
    pub fn is_set_up_for_roce(&self) -> bool {
        // Some NICs trust DSCP from the start, with every DSCP on priority 0.
        let maps_nothing = |map: &Classifier| map.entries.iter().all(|entry| entry.class.is(ClassId::ZERO));
        let trusts_dscp = |nic: &Nic| nic.trusts_dscp.is(true) && !self.classifier().is_some_and(maps_nothing);
        match &self.nic {
            Some(nic) if nic.inherits_qos => false,
            Some(nic) => self.pfc.is(Pfc::On) || trusts_dscp(nic) || nic.marked_on_host,
            None => self.pfc.is(Pfc::On) || !self.interface.inherits_classifier && self.lossless_class().is_some(),
        }
    }

    pub fn speed_mbps(&self) -> Fact<u32> {
        let of_nic = self.nic.as_ref().map(|nic| nic.speed_mbps);
        of_nic.or_else(|| Some(self.headroom.as_ref()?.speed_mbps)).unwrap_or_default()
    }

    pub fn is_iwarp(&self) -> bool {
        self.nic.as_ref().is_some_and(|nic| nic.transport.is(Transport::Iwarp))
    }

    pub fn class(&self, class: ClassId) -> Option<&Class> {
        self.classes.get(class.index())
    }

    pub fn queue(&self, class: ClassId) -> Option<&Queue> {
        self.queues.get(class.index())
    }

    pub fn is_lossless(&self, class: ClassId) -> bool {
        self.class(class).is_some_and(Class::is_lossless)
    }

    /// Where a RoCE packet with this marking goes on arrival.
    pub fn classify(&self, dscp: Dscp, pcp: Option<Priority>, family: Option<IpFamily>) -> Option<Classified<'_>> {
        let pcp = pcp.or(self.untagged_pcp).unwrap_or(Priority::ZERO);
        Some(self.classifier()?.classify(Header { dscp, pcp, family, is_roce: true }))
    }

    pub fn class_of(&self, dscp: Dscp, pcp: Option<Priority>) -> Option<ClassId> {
        self.classify(dscp, pcp, None)?.class()
    }

    /// The DSCPs that reach a lossless class without the help of a tag.
    pub fn lossless_dscps(&self) -> DscpSet {
        let Some(classifier) = self.classifier() else { return DscpSet::EMPTY };
        let entries = classifier.entries.iter().chain([&classifier.fallback]);
        let named = entries
            .filter(|entry| entry.class.get().is_some_and(|class| self.is_lossless(class)))
            .fold(DscpSet::EMPTY, |named, entry| named | entry.takes.dscps);
        named.iter().filter(|dscp| self.class_of(*dscp, None).is_some_and(|class| self.is_lossless(class))).collect()
    }

    /// The PCPs that reach a lossless class where no DSCP is set.
    pub fn lossless_pcps(&self) -> PrioritySet {
        let tests_pcp =
            self.classifier().is_some_and(|found| found.entries.iter().any(|entry| entry.takes.tests_pcp()));
        let lossless =
            |pcp: &Priority| self.class_of(Dscp::ZERO, Some(*pcp)).is_some_and(|class| self.is_lossless(class));
        Priority::all().filter(|_| tests_pcp).filter(lossless).collect()
    }

    /// The first lossless class that the classifier can put anything in.
    pub fn lossless_class(&self) -> Option<ClassId> {
        let classifier = self.classifier()?;
        let entries = classifier.entries.iter().chain([&classifier.fallback]);
        entries.filter_map(|entry| entry.class.get()).find(|class| self.is_lossless(*class))
    }

    /// Every priority that this port pauses, if all its classes are known.
    pub fn paused_priorities(&self) -> Fact<PrioritySet> {
        self.union_over_classes(|class| &class.pauses)
    }

    /// The same without its line, which is slower to find.
    pub fn paused(&self) -> Option<PrioritySet> {
        let all = self.classes.iter().try_fold(PrioritySet::EMPTY, |all, class| Some(all | class.pauses.get()?));
        all.filter(|_| !self.classes.is_empty())
    }

    /// Every pause priority that this port obeys.
    pub fn obeyed_priorities(&self) -> Fact<PrioritySet> {
        self.union_over_classes(|class| &class.stopped_by)
    }

    /// Cites the first class that has any priority, else the first class.
    fn union_over_classes(&self, priorities: impl Fn(&Class) -> &Fact<PrioritySet>) -> Fact<PrioritySet> {
        let (mut all, mut cited) = (PrioritySet::EMPTY, None);
        for class in self.classes.iter() {
            let Fact::Known(more, at) = priorities(class) else { return *priorities(class) };
            if cited.is_none() || all.is_empty() && !more.is_empty() {
                cited = Some(at);
            }
            all = all | *more;
        }
        cited.map(|at| (all, *at)).into()
    }

    /// PFC is forced on, with some priority to pause as far as is known.
    pub fn uses_pfc(&self) -> bool {
        self.pfc.is(Pfc::On) && self.classes.iter().any(|class| !class.pauses.is(PrioritySet::EMPTY))
    }

    /// The line that turns link pause on in either direction.
    pub fn link_pause_line(&self) -> Option<Origin> {
        self.link_pause.origin().filter(|_| !self.link_pause.is(LinkPause::Off))
    }

    pub fn uses_link_pause(&self) -> bool {
        self.link_pause.is(LinkPause::On) && !self.pfc.is(Pfc::On)
    }

    pub fn is_routed(&self) -> bool {
        matches!(self.interface.mode.value(), Some(Mode::Routed | Mode::Subinterface(_)))
    }

    /// Whether RoCE is known to cross this port without a VLAN tag, and the line that says so.
    pub fn untagged(&self) -> Option<Origin> {
        match &self.nic {
            Some(nic) => nic.vlans.origin().filter(|_| nic.vlans.value().is_some_and(|vlans| vlans.tagged.is_empty())),
            None => self
                .interface
                .mode
                .origin()
                .filter(|_| matches!(self.interface.mode.value(), Some(Mode::Routed | Mode::Access(_)))),
        }
    }

    /// The subinterface that holds the subnet of a host that tags nothing, and so never reaches it.
    pub fn subinterface_for_untagged(&self, host: &Self) -> Option<&Interface> {
        let serves = |addresses: &[(Address, Origin)]| {
            addresses
                .iter()
                .any(|(own, _)| host.interface.addresses.iter().any(|(far, _)| far.subnet() == own.subnet()))
        };
        let found = self.vlan_interfaces.iter().find(|vlan| serves(&vlan.addresses))?;
        (host.untagged().is_some() && !serves(&self.interface.addresses)).then_some(found)
    }

    pub fn tags_priority(&self) -> bool {
        self.nic.as_ref().is_some_and(|nic| nic.tags_priority)
    }

    /// The class that a NIC sends a DSCP in, given the priority that the sender picked, if any.
    pub fn sending_class(&self, dscp: Dscp, picked: Option<Priority>) -> Option<ClassId> {
        match self.nic.as_ref().and_then(|nic| nic.send_map.as_ref()) {
            Some(map) => map.priority(dscp).map(ClassId::from),
            None => self.class_of(dscp, picked),
        }
    }

    /// The DSCPs that a NIC sends on a priority with PFC.
    pub fn sends_lossless(&self) -> DscpSet {
        match self.nic.as_ref().and_then(|nic| nic.send_map.as_ref()) {
            Some(map) => map.sent_on(self.paused_priorities().get().unwrap_or_default()),
            None => self.lossless_dscps(),
        }
    }

    /// The interface on which this port's settings are typed.
    pub fn configured_as(&self) -> Text {
        self.bundle.map_or(self.name, |bundle| bundle.name)
    }

    /// The port itself, and then the VFs that its host has netdevs for.
    pub fn functions(&self) -> impl Iterator<Item = &Self> + Clone {
        let all = self.nic.iter().flat_map(|nic| &nic.functions);
        [self].into_iter().chain(all.filter(|own| own.is_virtual && !own.port.anonymous).map(|own| &own.port))
    }

    /// Every name that `rocelint.toml` may give it.
    pub fn names(&self) -> Vec<Text> {
        [self.name, self.configured_as()].into_iter().chain(self.aliases.iter().copied()).collect()
    }

    /// This port as the traffic of one of its `vlan_interfaces` finds it.
    pub fn through(&self, tagged: &Interface) -> Self {
        let own = &self.interface;
        let mut interface = Interface { routes_into_overlay: own.routes_into_overlay, ..tagged.clone() };
        if tagged.subinterface.is_none() {
            (interface.mode, interface.addresses) = (own.mode.clone(), own.addresses.clone());
        }
        Self {
            nic: self.nic.clone(),
            classes: self.classes.clone(),
            queues: self.queues.clone(),
            interface,
            aliases: self.aliases.clone(),
            description: self.description.clone(),
            vlan_interfaces: Sparse::default(),
            headroom: self.headroom.clone(),
            map_entries: self.map_entries.clone(),
            ..*self
        }
    }
}

/// A spelling under which `Eth1/1`, `e 1/1` and `Ethernet1/1` are equal.
pub fn port_key(name: &str) -> String {
    let mut key = name.to_ascii_lowercase();
    key.retain(|character| character != ' ');
    let letters = key.find(|character: char| character.is_ascii_digit()).unwrap_or(0);
    if letters > 0 && "ethernet".starts_with(&key[..letters]) {
        key.replace_range(..letters, "e");
    }
    key
}

/// Orders `Ethernet1/2` before `Ethernet1/10`.
pub fn natural_order(left: &str, right: &str) -> std::cmp::Ordering {
    fn chunks(name: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
        let runs = name.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run))
    }
    // Names mostly differ near their ends, so what they share before that number is passed over.
    let same = left.bytes().zip(right.bytes()).take_while(|(left, right)| left == right).count();
    let start = left.as_bytes()[..same].iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1);
    chunks(&left.as_bytes()[start..]).cmp(chunks(&right.as_bytes()[start..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_and_long_port_names_share_a_key() {
        assert_eq!(port_key("Eth1/1"), port_key("ETHERNET 1/1"));
        assert_ne!(port_key("Eth1/1"), port_key("Eth1/11"));
        assert_eq!(port_key("ens1f0"), "ens1f0");
    }

    #[test]
    fn numbers_in_names_sort_by_value() {
        assert!(natural_order("Ethernet1/2", "Ethernet1/10").is_lt());
        assert!(natural_order("leaf10", "spine2").is_lt());
    }
}
