//! NicConfigurationTemplate, from which NVIDIA's operator sets a card's QoS and firmware.

use std::ops::RangeInclusive;

use super::clusters::Cluster;
use super::{Kind, Resource};
use crate::model::{Origin, Priority, PrioritySet, Tos, Transport, text};
use crate::platform::linux::intent::manifest::{Given, Lowering, words};
use crate::platform::linux::intent::{Action, Profile, Selector};
use crate::platform::linux::observation::{FirmwareRow, Item, Subject, Trust};
use crate::platform::linux::tools::mlxconfig;
use crate::syntax::tree::Node;

const NVIDIA: u16 = 0x15b3;

/// The PCI device ids of ConnectX and of BlueField, with room for later cards.
const CARD_IDS: [RangeInclusive<u16>; 2] = [0x1000..=0x10ff, 0xa2d0..=0xa2ff];

const DEFAULT_PFC: PrioritySet = PrioritySet(1 << 3);
const FIRMWARE: [(&str, u64); 3] = [("ROCE_CC_PRIO_MASK", 255), ("CNP_DSCP", 4), ("CNP_802P_PRIO", 6)];
const QOS_KEYS: [&str; 6] = ["trust", "pfc", "tos", "cableLen", "ecn", "pauseFrames"];
/// Each narrows a selector to some cards of its type.
const NARROWERS: [&str; 3] = ["pciAddresses", "serialNumbers", "partNumbers"];

pub fn profiles(cluster: &Cluster<'_>) -> Vec<Profile> {
    let mut profiles = Vec::new();
    for template in cluster.of(Kind::NicTemplate) {
        let is_rival = |other: &&Resource| other.name() != template.name() && share_cards(template, other);
        let rivals: Vec<&Resource> = cluster.of(Kind::NicTemplate).filter(is_rival).collect();
        for (selector, places) in cluster.groups(template, &rivals) {
            let mut profile = profile(template, selector);
            let mut rivals = places.into_iter().map(|place| rivals[place]);
            if let Some(rival) = rivals.find(|rival| cluster.applies_both(template, rival)) {
                // One finding for the two, which is at the narrower or the later.
                let is_blamed = profile.selector == Selector::Unbound
                    && rival.node_selector().len() < template.node_selector().len()
                    || rival.at < template.at;
                let reason = text!("the template {} matches the same cards, which then get neither", rival.name());
                profile.actions = is_blamed.then_some(Action::Refused(template.at, reason)).into_iter().collect();
                profile.is_passive = !is_blamed;
            }
            profiles.push(profile);
        }
    }
    profiles
}

/// Whether a card that one selects is certainly selected by the other.
fn share_cards(one: &Resource, other: &Resource) -> bool {
    let [Some(one), Some(other)] = [one, other].map(|template| template.spec().get("nicSelector")) else {
        return false;
    };
    let card = |word: &str| word.split('.').next().map(str::to_ascii_lowercase);
    let overlaps =
        |key: &&str| words(one.items(key)).any(|own| words(other.items(key)).any(|its| card(own) == card(its)));
    let is_wide = |selector: &Node<'_>| NARROWERS.iter().all(|key| selector.items(key).is_empty());
    let used = || NARROWERS.iter().filter(|key| !one.items(key).is_empty() || !other.items(key).is_empty());
    one.text("nicType").is_some_and(|kind| other.text("nicType") == Some(kind))
        && (is_wide(one) || is_wide(other) || used().all(overlaps))
}

fn profile(resource: &Resource, selector: Selector) -> Profile {
    let spec = resource.spec();
    let mut lowering = resource.lowering();
    lowering.refuse_misspelt(spec, &["nodeSelector", "nicSelector", "resetToDefault", "template"]);
    if let Some(cards) = spec.get("nicSelector") {
        lowering.refuse_misspelt(cards, &["nicType", "pciAddresses", "serialNumbers", "partNumbers"]);
    }
    // Without these it is a patch.
    let (Some(nic_type), Some(template)) = (spec.find(&["nicSelector", "nicType"]), spec.get("template")) else {
        let mut profile = resource.unread(resource.at, selector);
        profile.actions.extend(lowering.actions);
        return profile;
    };
    let device = device_id(nic_type, &mut lowering);
    lowering.refuse_misspelt(template, &["linkType", "roceOptimized", "spectrumXOptimized", "rawNvConfig"]);
    let addresses = spec.find(&["nicSelector", "pciAddresses"]).into_iter().flat_map(|list| words(&list.children));
    let mut cards: Vec<Subject> = addresses.filter_map(Subject::card).collect();
    if cards.is_empty() {
        cards.push(Subject::Model { vendor: Some(NVIDIA), device });
    }
    lowering.refuse_misplaced(spec, &["roceOptimized", "rawNvConfig"], "template");
    lowering.refuse_misplaced(template, &["qos", "roceMode"], "roceOptimized");
    lowering.refuse_misplaced(template, &QOS_KEYS, "qos");
    let is_reset = lowering.flag(spec.get("resetToDefault")).known().is_some_and(|(on, _)| on);
    let is_roce = !is_reset && lower(template, &cards, &mut lowering);
    let is_refused = lowering.actions.iter().any(|action| matches!(action, Action::Refused(..)));
    Profile { is_passive: !is_roce && !is_refused, ..lowering.into_passive(resource.at, selector) }
}

/// The operator compares it as text with the card's id, which is in lower-case hexadecimal.
fn device_id(nic_type: &Node<'_>, lowering: &mut Lowering) -> Option<u16> {
    let (id, at) = lowering.value(Some(nic_type), "a PCI device id", |id| u16::from_str_radix(id, 16).ok()).known()?;
    let is_card = |id: &u16| CARD_IDS.iter().any(|ids| ids.contains(id));
    let written = nic_type.value.as_deref()?;
    match Some(id).filter(is_card).or(written.parse().ok().filter(is_card)) {
        Some(meant) if written == format!("{meant:x}") => return Some(meant),
        Some(meant) => lowering.refuse(at, text!("no card has this nicType, which is written {meant:x}")),
        None => lowering.actions.push(Action::Unread(at)),
    }
    None
}

fn set_firmware(cards: &[Subject], name: &str, next: u64, at: Origin, lowering: &mut Lowering) {
    let row = FirmwareRow::new(name, Some(next));
    lowering.set(cards, Item::Firmware(row), at);
}

fn set_on_both_ports(cards: &[Subject], (name, next): (&str, u64), at: Origin, lowering: &mut Lowering) {
    for port in 1..=2 {
        set_firmware(cards, &format!("{name}_P{port}"), next, at, lowering);
    }
}

/// Whether it sets RoCE up.
fn lower(template: &Node<'_>, cards: &[Subject], lowering: &mut Lowering) -> bool {
    let [roce, spectrum] = ["roceOptimized", "spectrumXOptimized"].map(|key| {
        let section = template.get(key)?;
        let (on, _) = lowering.flag(section.get("enabled")).written()?;
        (on != Some(false)).then_some((section, on.is_some()))
    });
    let link_type = lowering.word(template.get("linkType"), &["Ethernet", "Infiniband"]).known();
    match (link_type, roce, spectrum) {
        (_, Some((section, true)), Some((_, true))) => {
            lowering.refuse(lowering.line(section), "roceOptimized cannot be used with spectrumXOptimized")
        }
        (Some(("Infiniband", at)), Some((_, true)), _) => lowering.refuse(at, "roceOptimized needs linkType Ethernet"),
        (Some(("Infiniband", at)), ..) => set_on_both_ports(cards, ("LINK_TYPE", 1), at, lowering),
        (_, Some((section, true)), _) => lower_roce(section, cards, lowering),
        (_, _, Some((section, _))) | (_, Some((section, false)), _) => {
            lowering.unread(section);
            for item in [Item::Trust(None), Item::Pfc(None)] {
                lowering.set(cards, item, lowering.line(section));
            }
        }
        _ => {}
    }
    for pair in template.items("rawNvConfig") {
        let Some(name) = pair.text("name").filter(|name| mlxconfig::is_relevant(name)) else { continue };
        let Some(next) = pair.text("value").and_then(mlxconfig::typed_value) else {
            lowering.unread(pair.get("value").unwrap_or(pair));
            continue;
        };
        let line = pair.get("value").unwrap_or(pair).line;
        set_firmware(cards, name, next, Origin::new(lowering.path, line, text!("{name}={next}")), lowering);
    }
    roce.or(spectrum).is_some()
}

fn lower_roce(roce: &Node<'_>, cards: &[Subject], lowering: &mut Lowering) {
    let by_default = lowering.line(roce).by_default();
    lowering.refuse_misplaced(roce, &QOS_KEYS, "qos");
    list_other_keys(roce, &["enabled", "qos", "roceMode"], lowering);
    for row in FIRMWARE {
        set_on_both_ports(cards, row, by_default, lowering);
    }

    let transport = |mode| [Transport::RoceV1, Transport::RoceV2].into_iter().zip(1..).find(|(_, own)| *own == mode);
    if let Given::Known((transport, _), at) = lowering.number(roce.get("roceMode"), "1 or 2", transport) {
        lowering.set(cards, Item::Transport(transport), at);
    }
    match roce.get("qos").filter(|qos| !qos.children.is_empty()) {
        Some(qos) => lower_qos(qos, cards, lowering),
        None => {
            for item in [Item::Trust(Some(Trust::Dscp)), Item::DefaultDscpMap, Item::Pfc(Some(DEFAULT_PFC))] {
                lowering.set(cards, item, by_default);
            }
        }
    }
}

/// A later release of the operator may have them.
fn list_other_keys(section: &Node<'_>, known: &[&str], lowering: &mut Lowering) {
    let is_other = |member: &&Node<'_>| !known.contains(&&*member.key) && !QOS_KEYS.contains(&&*member.key);
    for other in section.children.iter().filter(is_other) {
        lowering.actions.push(Action::Unread(Origin { line: other.line, ..lowering.key(section) }));
    }
}

fn mask(flags: &str) -> Option<PrioritySet> {
    let flags: Vec<&str> = flags.split(',').collect();
    let is_valid = flags.len() == 8 && flags.iter().all(|flag| matches!(*flag, "0" | "1"));
    is_valid.then(|| Priority::all().filter(|priority| flags[priority.index()] == "1").collect())
}

fn lower_qos(qos: &Node<'_>, cards: &[Subject], lowering: &mut Lowering) {
    if qos.get("trust").and(qos.get("pfc")).is_none() {
        lowering.refuse(lowering.line(qos), "qos needs both trust and pfc");
    }
    list_other_keys(qos, &QOS_KEYS, lowering);
    // `pfc` is the operator's only word for not trusting DSCP.
    if let Some((word, at)) = lowering.word(qos.get("trust"), &["dscp", "pfc"]).written() {
        let trust = word.map(|word| if word == "dscp" { Trust::Dscp } else { Trust::Pcp });
        lowering.set(cards, Item::Trust(trust), at);
        if trust == Some(Trust::Dscp) {
            lowering.set(cards, Item::DefaultDscpMap, at);
        }
    }
    if let Some((mask, at)) = lowering.value(qos.get("pfc"), "exactly eight values of 0 or 1", mask).written() {
        lowering.set(cards, Item::Pfc(mask), at);
    }
    let markings = match lowering.number(qos.get("tos"), "a ToS byte from 0 to 255", Tos::new) {
        Given::Absent | Given::Known(Tos::ZERO, _) => None,
        Given::Known(tos, at) => Some(([Item::GlobalClass(Some(tos)), Item::CmaTos(tos)], at)),
        Given::Open(at) => Some(([true, false].map(|global| Item::MarkingUnknown { global }), at)),
    };
    for (item, at) in markings.into_iter().flat_map(|(items, at)| items.map(|item| (item, at))) {
        lowering.set(cards, item, at);
    }
    if let Given::Known(metres @ 1.., at) = lowering.number(qos.get("cableLen"), "metres", |own| own.try_into().ok()) {
        lowering.set(cards, Item::Cable(metres), at);
    }
    let priority = lowering.number(qos.find(&["ecn", "priority"]), "a priority from 0 to 7", Priority::new).known();
    if let Some(((on, at), (priority, _))) = lowering.flag(qos.find(&["ecn", "enabled"])).known().zip(priority) {
        for reacts in [false, true] {
            lowering.set(cards, Item::Ecn { priority, reacts, on }, at);
        }
    }
    if let Given::Known(on, at) = lowering.flag(qos.find(&["pauseFrames", "enabled"])) {
        for receive in [true, false] {
            lowering.set(cards, Item::Pause { receive, on }, at);
        }
    }
}
