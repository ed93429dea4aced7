//! Collects links from every source, the best source first.

use std::net::IpAddr;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::description::Described;
use super::*;
use crate::model::{Address, NamedEnd, Neighbour, PortRole, short_name};

struct Linker<'s> {
    site: &'s Site,
    directory: Directory<'s>,
    /// The platform of each unsupported device, by its short name in lower case.
    unsupported: FxHashMap<String, &'static str>,
    links: Vec<Link>,
    conflicts: Vec<[Link; 2]>,
    far_ends: PortMap<Option<FarEnd>>,
    unloaded_neighbours: FxHashMap<PortId, UnloadedNeighbour>,
}

/// A port with an address on a subnet that has room for one cable.
struct Addressed<'s> {
    port: PortId,
    held: &'s (Address, Origin),
    /// Sorts as the address does, and faster.
    rank: (u8, u64, u64),
}

impl<'s> Addressed<'s> {
    /// A /31 or /127 leaves one bit to its ends, and a /30 or /126 two.
    fn subnet(&self) -> (u8, u64, u64) {
        let (prefix, high, low) = self.rank;
        (prefix, high, low >> (2 - prefix % 2))
    }

    fn all_on(site: &'s Site, device: DeviceId) -> Vec<Self> {
        let mut all = Vec::with_capacity(site.device(device).ports.len());
        for (id, port) in site.ports_of(device) {
            for interface in [&port.interface].into_iter().chain(&port.vlan_interfaces) {
                for held in interface.addresses.iter().filter(|(address, _)| address.is_point_to_point()) {
                    let bits = bits(held.0.ip);
                    all.push(Self { port: id, held, rank: (held.0.prefix, (bits >> u64::BITS) as u64, bits as u64) });
                }
            }
        }
        all
    }
}

pub(super) fn bits(ip: IpAddr) -> u128 {
    match ip {
        IpAddr::V4(ip) => ip.to_bits().into(),
        IpAddr::V6(ip) => ip.to_bits(),
    }
}

pub fn connect(site: Site) -> Network {
    let (directory, far_ends) = (Directory::new(&site), PortMap::new(&site));
    let (links, conflicts, unloaded_neighbours) = Default::default();
    let unsupported =
        site.unsupported.iter().rev().map(|own| (short_name(&own.name).to_ascii_lowercase(), own.platform)).collect();
    let mut linker = Linker { site: &site, directory, unsupported, links, conflicts, far_ends, unloaded_neighbours };
    let unmatched_links =
        site.config.links.iter().filter(|cable| !linker.cable(cable, LinkSource::Config)).copied().collect();
    for cable in &site.cables {
        linker.cable(cable, LinkSource::Cabling);
    }
    for device in site.device_ids() {
        for neighbour in &site.device(device).neighbours {
            linker.neighbour(device, neighbour);
        }
    }
    for cable in site.devices.iter().flat_map(|device| &device.planned_cables) {
        linker.cable(cable, LinkSource::Planned);
    }
    linker.subnets();
    linker.descriptions();
    let pairs = linker.pairs();
    let Linker { links, conflicts, far_ends, unloaded_neighbours, .. } = linker;
    let logical_ports = FxHashMap::default();
    Network { site, links, conflicts, unmatched_links, pairs, far_ends, unloaded_neighbours, logical_ports }
}

/// Whether a port's name is of a kind that only switches use.
pub fn is_switch_port(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.contains('/') && !name.starts_with("pci")
        || ["ethernet", "swp", "etp", "et-", "xe-"].iter().any(|start| name.starts_with(start) && !name.contains(' '))
}

impl Linker<'_> {
    fn link_at(&self, port: PortId) -> Option<Link> {
        self.links.get(self.far_ends[port]?.0 as usize).copied()
    }

    fn is_vacant(&self, port: PortId) -> bool {
        self.far_ends[port].is_none() && !self.unloaded_neighbours.contains_key(&port)
    }

    fn claim(&mut self, link: Link) {
        let [a, b] = link.ends;
        match self.link_at(a).or(self.link_at(b)) {
            _ if a == b => {}
            Some(known) if known.ends == [a, b] || known.ends == [b, a] => {
                if let Some((position, _)) = self.far_ends[a] {
                    self.links[position as usize].metres = known.metres.or(link.metres);
                }
            }
            Some(known) => self.conflicts.push([known, link]),
            None => {
                let position = self.links.len() as u32;
                (self.far_ends[a], self.far_ends[b]) = (Some((position, b)), Some((position, a)));
                self.links.push(link);
            }
        }
    }

    /// Which member of a bundle meets which is not known, so the unlinked ones pair off in order.
    fn claim_each(&mut self, near: &[PortId], far: &[PortId], source: LinkSource, at: Origin, metres: Option<u32>) {
        if let ([a], [b]) = (near, far) {
            return self.claim(Link { ends: [*a, *b], source, at, metres });
        }
        let free =
            |ports: &[PortId]| ports.iter().copied().filter(|port| self.link_at(*port).is_none()).collect::<Vec<_>>();
        let (near, far) = (free(near), free(far));
        for (a, b) in near.into_iter().zip(far) {
            self.claim(Link { ends: [a, b], source, at, metres });
        }
    }

    fn unsupported_platform(&self, name: &str) -> Option<&'static str> {
        self.unsupported.get(&short_name(name).to_ascii_lowercase()).copied()
    }

    fn unloaded_neighbour(&mut self, ports: &[PortId], name: Text, is_switch: bool) {
        let platform = self.unsupported_platform(&name);
        let is_switch = self
            .directory
            .device(&name)
            .map_or(is_switch || platform.is_some(), |loaded| self.site.device(loaded).is_switch());
        let neighbour = UnloadedNeighbour { name: short_name(&name).into(), is_switch, platform };
        for port in ports {
            self.unloaded_neighbours.entry(*port).or_insert(neighbour);
        }
    }

    /// Whether both ends were found.
    fn cable(&mut self, cable: &Cable, source: LinkSource) -> bool {
        let find = |end: NamedEnd| {
            self.directory.device(&end.device).map(|device| self.directory.ports(device, &end.port)).unwrap_or_default()
        };
        let [a, b] = cable.ends.map(find);
        if a.is_empty() || b.is_empty() {
            let missing = cable.ends[usize::from(b.is_empty())];
            self.unloaded_neighbour(&[a, b].concat(), missing.device, is_switch_port(&missing.port));
            return self.unsupported_platform(&missing.device).is_some();
        }
        self.claim_each(&a, &b, source, cable.at, cable.metres);
        true
    }

    fn neighbour(&mut self, device: DeviceId, neighbour: &Neighbour) {
        let near = self.directory.ports_exactly(device, &neighbour.local_port);
        let named = neighbour.device.and_then(|name| self.directory.device(&name));
        let by_name = [neighbour.port, neighbour.port_description]
            .into_iter()
            .flatten()
            .filter_map(|port| Some(self.directory.advertised(named?, &port)));
        let by_mac = neighbour.mac.into_iter().filter_map(|mac| self.directory.by_mac(mac)).map(|port| vec![port]);
        // A chassis's MAC is that of any one of its ports, so it counts only where no port is named.
        match by_name.chain(by_mac.filter(|_| neighbour.port.is_none() || named.is_none())).find(|far| far.len() == 1) {
            Some(far) => self.claim_each(&near, &far, LinkSource::Lldp, neighbour.at, None),
            None if neighbour.port.is_some_and(|port| port.to_ascii_lowercase().starts_with("mgmt")) => {}
            None => {
                let is_switch = neighbour.is_switch || neighbour.port.is_some_and(|port| is_switch_port(&port));
                self.unloaded_neighbour(
                    &near,
                    neighbour.device.unwrap_or_else(|| "an unnamed device".into()),
                    is_switch,
                );
            }
        }
    }

    fn subnets(&mut self) {
        let site = self.site;
        let mut addressed: Vec<Addressed<'_>> =
            site.par_device_ids().flat_map_iter(|id| Addressed::all_on(site, id)).collect();
        addressed
            .par_sort_unstable_by(|left, right| left.rank.cmp(&right.rank).then_with(|| left.port.cmp(&right.port)));
        self.links.reserve((addressed.len() / 2).saturating_sub(self.links.len()));
        for subnet in addressed.chunk_by(|left, right| left.subnet() == right.subnet()) {
            let mut sides =
                subnet.chunk_by(|left, right| (left.held, left.port.device) == (right.held, right.port.device));
            let (Some(near), Some(far), None) = (sides.next(), sides.next(), sides.next()) else { continue };
            let ports = |side: &[Addressed<'_>]| side.iter().map(|end| end.port).collect::<Vec<_>>();
            // Routed interfaces can share a subnet across a switch that only bridges them.
            let is_bridged = |side: &[Addressed<'_>]| {
                let far_end = self.far_ends[side[0].port];
                far_end.is_some_and(|(_, peer)| site.device(peer.device).is_switch() && !site.port(peer).is_routed())
            };
            if near[0].rank == far[0].rank || is_bridged(near) || is_bridged(far) {
                continue;
            }
            let (source, at) = (LinkSource::Subnet, near[0].held.1);
            match (near, far) {
                ([a], [b]) => self.claim(Link { ends: [a.port, b.port], source, at, metres: None }),
                _ => self.claim_each(&ports(near), &ports(far), source, at, None),
            }
        }
    }

    /// Descriptions go stale, so one that another contradicts is dropped, with no finding.
    fn descriptions(&mut self) {
        let described = self.described(self.site.ports().map(|(id, _)| id).filter(|id| self.is_vacant(*id)).collect());
        let claim = |&(id, far, at): &(PortId, Described, Origin)| {
            let far = far.port.filter(|far| self.link_at(*far).is_none())?;
            Some(Link { ends: [id, far], source: LinkSource::Description, at, metres: None })
        };
        let claims: Vec<Link> = described.iter().filter_map(claim).collect();
        let mut partners: FxHashMap<PortId, Option<PortId>> = FxHashMap::default();
        for [near, far] in claims.iter().flat_map(|link| [link.ends, [link.ends[1], link.ends[0]]]) {
            partners.entry(near).or_insert(Some(far)).take_if(|partner| *partner != far);
        }
        for link in claims.into_iter().filter(|link| link.ends.iter().all(|end| partners[end].is_some())) {
            self.claim(link);
        }
        self.mutual_descriptions(&described);
    }

    fn described(&self, ports: Vec<PortId>) -> Vec<(PortId, Described, Origin)> {
        let read = |id: PortId| {
            let (text, at) = self.site.port(id).description.as_ref()?;
            Some((id, description::far_end(&self.directory, id.device, text)?, *at))
        };
        ports.into_par_iter().filter_map(read).collect()
    }

    /// Links two switches that each have exactly one port whose description names the other.
    fn mutual_descriptions(&mut self, unlinked: &[(PortId, Described, Origin)]) {
        let site = self.site;
        let is_open = |(id, far, _): &&(PortId, Described, Origin)| {
            far.is_device_only
                && self.is_vacant(*id)
                && [id.device, far.device].iter().all(|own| site.device(*own).is_switch())
        };
        let mut switches: Vec<DeviceId> = unlinked.iter().filter(is_open).map(|(id, ..)| id.device).collect();
        switches.dedup();
        let all = self.described(switches.into_iter().flat_map(|own| site.ports_of(own)).map(|(id, _)| id).collect());
        let mut only: FxHashMap<[DeviceId; 2], Option<PortId>> = FxHashMap::default();
        for found @ (id, far, _) in &all {
            let port = Some(*id).filter(|_| is_open(&found));
            only.entry([id.device, far.device]).and_modify(|earlier| *earlier = None).or_insert(port);
        }
        for (id, far, at) in all {
            let port = |ends: [DeviceId; 2]| *only.get(&ends)?;
            if let Some((near, far)) = port([id.device, far.device]).zip(port([far.device, id.device])) {
                self.claim(Link { ends: [near, far], source: LinkSource::Description, at, metres: None });
            }
        }
    }

    /// The switches of a pair are found by a cable between their peer-links, else by the address that one gives for the other.
    fn pairs(&self) -> Vec<[DeviceId; 2]> {
        let site = self.site;
        let halves = || site.device_ids().filter_map(|id| Some((id, site.device(id).pairing.as_ref()?)));
        let mut owners: FxHashMap<_, Vec<DeviceId>> = FxHashMap::default();
        for (id, pairing) in halves() {
            let device = site.device(id);
            let on_ports = device.ports.iter().flat_map(|port| &port.interface.addresses).map(|(address, _)| address);
            for address in on_ports
                .chain(&device.other_addresses)
                .chain(device.gateways.iter().flat_map(|gateway| &gateway.addresses))
            {
                let owners = owners.entry((pairing.domain, address.ip)).or_default();
                owners.extend(Some(id).filter(|id| !owners.contains(id)));
            }
        }
        let by_address =
            halves().filter_map(|(id, pairing)| match owners.get(&(pairing.domain, pairing.partner?))?[..] {
                [partner] => Some([id, partner]),
                _ => None,
            });
        let is_peer_link = |link: &&Link| link.ends.iter().all(|end| site.port(*end).role == PortRole::PeerLink);
        let by_cable = self.links.iter().filter(is_peer_link).map(|link| link.ends.map(|end| end.device));
        let mut pairs: Vec<[DeviceId; 2]> =
            by_cable.chain(by_address).filter(|[a, b]| a != b).map(|[a, b]| [a.min(b), a.max(b)]).collect();
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }
}
