//! Interfaces as netplan describes them. Each file is a profile, so that a folder may hold the files of many hosts.

use rustc_hash::FxHashMap;

use super::manifest::{self, Lowering, folder, holds, netdev, top_keys};
use super::{Profile, Selector};
use crate::base::error::Result;
use crate::base::{Order, closest};
use crate::model::{Mac, Origin, Text};
use crate::platform::linux::observation::{Item, Subject};
use crate::syntax::shell::basename;
use crate::syntax::tree::{Form, Node};

const SECTIONS: [&str; 5] = ["ethernets", "bonds", "bridges", "vlans", "vrfs"];
const SETTINGS: [&str; 2] = ["mtu", "addresses"];
const ENTRY_KEYS: [&str; 6] = ["mtu", "addresses", "match", "set-name", "interfaces", "parameters"];
/// A file hides one of the same name in an earlier folder.
const FOLDERS: [&str; 4] = ["usr/lib/netplan/", "lib/netplan/", "etc/netplan/", "run/netplan/"];

pub struct File {
    path: Text,
    network: Node<'static>,
}

/// What the `match` and `set-name` of each id select. `None` where that is not known.
type Names<'f> = FxHashMap<&'f str, Option<Subject>>;

impl File {
    pub fn recognise(path: Text, text: &str) -> Result<Option<Self>> {
        let is_meant =
            || top_keys(text).all(|key| key == "network" || SECTIONS.contains(&key)) && holds(text, "ethernets:");
        let Some(root) = manifest::parse(path, text, &["network"], is_meant)? else { return Ok(None) };
        let [network] = &root.children[..] else { return Ok(None) };
        let has_sections =
            network.children.iter().any(|own| own.form == Form::Map && closest(&own.key, SECTIONS).is_some());
        let is_netplan =
            has_sections && network.text("version").map_or(network.get("ethernets").is_some(), |own| own == "2");
        Ok(is_netplan.then(|| Self { path, network: network.clone().into_owned() }))
    }

    /// The root of its host's files, and the rank of its folder there, if that is one that netplan reads.
    fn place(&self) -> (&'static str, Option<usize>) {
        let root =
            |end: &str| folder(self.path).strip_suffix(end).filter(|root| root.is_empty() || root.ends_with('/'));
        let found = FOLDERS.iter().enumerate().find_map(|(rank, end)| Some((root(end)?, Some(rank))));
        found.unwrap_or((folder(self.path), None))
    }

    fn names(&self) -> impl Iterator<Item = (&str, Option<Subject>)> {
        let matched = self.network.items("ethernets").iter();
        let matched = matched.filter(|entry| entry.get("match").or(entry.get("set-name")).is_some());
        matched.map(|entry| (&*entry.key, selected(entry)))
    }

    /// `shared` has the ids that the files beside it define.
    fn profile(&self, shared: &Names<'_>) -> Profile {
        let (own, mut lowering) = (self.names().collect::<Names<'_>>(), Lowering::new(self.path));
        let named = |id: &str| own.get(id).or(shared.get(id)).copied().unwrap_or_else(|| netdev(id));
        lowering.refuse_misspelt(&self.network, &SECTIONS);
        lowering.refuse_misplaced(&self.network, &SETTINGS, "an interface");
        for section in SECTIONS.iter().filter_map(|name| self.network.get(name)) {
            lowering.refuse_misplaced(section, &SETTINGS, "an interface");
            section.children.iter().for_each(|entry| lowering.refuse_misspelt(entry, &ENTRY_KEYS));
        }
        for (section, entry) in SECTIONS.iter().flat_map(|name| self.network.items(name).iter().map(|own| (*name, own)))
        {
            match (named(&entry.key), entry.get("mtu")) {
                (Some(subject), _) => lower(section, entry, subject, &named, &mut lowering),
                (None, Some(mtu)) => lowering.unread(mtu),
                (None, None) => {}
            }
        }
        lowering.into_passive(Origin::new(self.path, self.network.line, "network:".into()), Selector::Unbound)
    }
}

/// A file that is installed on a host, with no others beside it.
pub fn recognise(path: Text, text: &str) -> Result<Option<Profile>> {
    Ok(File::recognise(path, text)?.map(|file| file.profile(&Names::default())))
}

/// In the order in which netplan merges the files, so that a later value replaces an earlier one.
pub fn profiles(files: &[&File]) -> Vec<Profile> {
    let mut files = files.to_vec();
    files.order_by_key(|file| (file.place().0, basename(file.path.as_str()), file.place().1));
    let mut profiles = Vec::new();
    for group in files.chunk_by(|one, other| one.place().0 == other.place().0) {
        let is_read = |(position, file): &(usize, &&File)| {
            let is_hidden = group.get(position + 1).is_some_and(|next| basename(&next.path) == basename(&file.path));
            file.place().1.is_none() || file.path.ends_with(".yaml") && !is_hidden
        };
        let read: Vec<&File> = group.iter().enumerate().filter(is_read).map(|(_, file)| *file).collect();
        let mut shared = Names::default();
        for (file, (id, subject)) in read.iter().flat_map(|file| file.names().map(move |name| (file, name))) {
            // Outside netplan's own folders, files that differ may be those of different hosts.
            let differs = file.place().1.is_none() && shared.get(id).is_some_and(|earlier| *earlier != subject);
            shared.insert(id, subject.filter(|_| !differs));
        }
        profiles.extend(read.iter().map(|file| file.profile(&shared)));
    }
    profiles
}

fn selected(entry: &Node<'_>) -> Option<Subject> {
    if entry.get("set-name").is_some() {
        return netdev(entry.text("set-name")?);
    }
    let rules = entry.get("match")?;
    let pattern = |name: &str| {
        let fits = netdev(&format!("x{}", name.replace(['*', '?', '[', ']', '!'], ""))).is_some();
        // A driver leaves open which of the names are meant.
        (fits && rules.get("driver").is_none()).then(|| Subject::Glob(name.into()))
    };
    match (rules.text("name"), rules.text("macaddress")) {
        (Some(name), _) if netdev(name).is_some() => netdev(name),
        (_, Some(mac)) => Mac::parse(mac).map(Subject::Mac),
        (None, None) if rules.text("driver").is_some_and(|driver| driver.starts_with("mlx5")) => {
            Some(Subject::Model { vendor: Some(0x15b3), device: None })
        }
        (name, None) => pattern(name?),
    }
}

fn lower(
    section: &str,
    entry: &Node<'_>,
    subject: Subject,
    named: &dyn Fn(&str) -> Option<Subject>,
    lowering: &mut Lowering,
) {
    let cited = |node: &Node<'_>, lowering: &Lowering| Some((named(node.value.as_deref()?)?, lowering.line(node)));
    let link = entry.get("link").and_then(|link| cited(link, lowering));
    if let (Subject::Netdev(name), "bonds" | "bridges" | "vrfs") = (subject, section) {
        let at = lowering.line(entry);
        lowering.set(&[subject], Item::Virtual, at);
        match section {
            "bonds" => lowering.bond_mode(subject, entry.find(&["parameters", "mode"])),
            "bridges" => lowering.set(&[subject], Item::Bridge, at),
            _ => lowering.set(&[subject], Item::Vrf, at),
        }
        for member in entry.items("interfaces") {
            if let Some((member, at)) = cited(member, lowering) {
                lowering.set(
                    &[member],
                    if section == "bonds" { Item::Master(name) } else { Item::Controller(name) },
                    at,
                );
            }
        }
    } else if section == "vlans" {
        lowering.stack_vlan(subject, entry.get("id"), link);
    } else if let Some((physical, at)) = link.filter(|(physical, _)| physical.is_one()) {
        lowering.set(&[subject], Item::VfOf(physical, None), at);
    }
    if let Some((mtu, at)) = lowering.mtu(entry).written() {
        lowering.set(&[subject], Item::Mtu(mtu), at);
    }
    if let Some(mode) = entry.get("activation-mode").filter(|mode| mode.value.as_deref() == Some("off")) {
        lowering.set(&[subject], Item::Up(false), lowering.line(mode));
    }
    if let Some(mac) = entry.find(&["match", "macaddress"]).filter(|_| subject.is_one())
        && let Some(address) = mac.value.as_deref().and_then(Mac::parse)
    {
        lowering.set(&[subject], Item::PermanentMac(address), lowering.line(mac));
    }
    // A pattern may select several netdevs, and does not say which has the address.
    for item in entry.items("addresses").iter().filter(|_| subject.is_one() || matches!(subject, Subject::Mac(_))) {
        // An address with a label or a lifetime is the key of a mapping.
        lowering.address(subject, item, item.value.as_deref().or(item.children.first().map(|own| &*own.key)));
    }
}
