//! Lists and counts, worded for people.

use rustc_hash::FxHashMap;

use crate::base::Order;
pub use crate::base::grouped;
use crate::lint::{End, Finding};
use crate::model::{Origin, Text, fold_hosts, natural_order};

/// How many items of a list are spelt out.
const MOST_LISTED: usize = 6;

pub fn count(number: usize, noun: &str) -> String {
    match number {
        1 => format!("1 {noun}"),
        _ if noun.ends_with("ch") => format!("{number} {noun}es"),
        _ => format!("{number} {noun}s"),
    }
}

pub fn list<T: std::fmt::Display>(items: &[T]) -> String {
    let shown: Vec<String> = items.iter().take(MOST_LISTED).map(T::to_string).collect();
    match items.len().saturating_sub(MOST_LISTED) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// `Ethernet1/1-32` for ports that are numbered in a row.
pub fn port_ranges(ports: impl IntoIterator<Item = Text>) -> Vec<String> {
    let mut ports: Vec<Text> = ports.into_iter().collect();
    ports.order_by(|left, right| natural_order(left, right));
    ports.dedup();
    let numbered = |port: &Text| {
        port.as_str().rsplit_once('/').and_then(|(stem, number)| Some((stem, number.parse::<u64>().ok()?)))
    };
    let follows = |left: &Text, right: &Text| {
        numbered(left)
            .zip(numbered(right))
            .is_some_and(|(left, right)| left.0 == right.0 && right.1.checked_sub(left.1) == Some(1))
    };
    let range = |run: &[Text]| match run {
        [first, .., last] => format!("{first}-{}", last.rsplit('/').next().unwrap_or_default()),
        _ => run[0].to_string(),
    };
    ports.chunk_by(follows).map(range).collect()
}

/// Such as `leaf1.cfg:7`.
pub fn line(at: Origin) -> String {
    format!("{}:{}", at.path, { at.line })
}

/// The ports or the device to fix.
pub fn place(finding: &Finding) -> String {
    let ports = finding.culprit_ports();
    if ports.is_empty() { finding.device.unwrap_or_default().to_string() } else { ends(&ports) }
}

/// `leaf1 Ethernet1/1-2; gpu[01-32] eth2`, in the order in which the devices first appear. Only the hosts of
/// profiles are folded.
pub fn ends(ends: &[End]) -> String {
    let devices = grouped(ends.iter().map(|end| ((end.device, end.has_profile), end.port)));
    let alike =
        grouped(devices.into_iter().map(|((device, has_profile), ports)| {
            ((list(&port_ranges(ports)), (!has_profile).then_some(device)), device)
        }));
    let (shown, rest) = alike.split_at(alike.len().min(MOST_LISTED));
    let shown: Vec<String> = shown.iter().map(|((ports, _), devices)| format!("{} {ports}", hosts(devices))).collect();
    match rest.iter().map(|(_, devices)| devices.len()).sum() {
        0 => shown.join("; "),
        more => format!("{}; and {}", shown.join("; "), count(more, "more device")),
    }
}

/// `gpu[01-32], login1`.
pub fn hosts(names: &[Text]) -> String {
    list(&fold_hosts(names.iter().copied()))
}

/// `leaf[01-30], spine1`, with their number if the list is cut short.
pub fn devices(names: &[Text]) -> String {
    let ranges = fold_hosts(names.iter().copied());
    match ranges.get(..MOST_LISTED).filter(|_| ranges.len() > MOST_LISTED) {
        Some(shown) => format!("{} and more, {} in all", shown.join(", "), names.len()),
        None => ranges.join(", "),
    }
}

/// `leaf[01-30] Ethernet1/1-2; spine1 Ethernet1/4` for pairs of a device and a port, which may be empty.
pub fn ports(pairs: &[(Text, Text)]) -> String {
    let (by_device, mut worded) = (grouped(pairs.iter().copied()), Vec::new());
    for run in by_device.chunk_by(|left, right| left.1 == right.1) {
        let ranges = port_ranges(run[0].1.iter().copied());
        worded.extend(run.iter().map(|(device, _)| (ranges.clone(), *device)));
    }
    let alike = grouped(worded.into_iter());
    let (shown, rest) = alike.split_at(alike.len().min(MOST_LISTED));
    let entry =
        |(ports, names): &(Vec<String>, Vec<Text>)| format!("{} {}", devices(names), list(ports)).trim_end().to_owned();
    let more =
        (!rest.is_empty()).then(|| format!("and {}", count(rest.iter().map(|own| own.1.len()).sum(), "more device")));
    shown.iter().map(entry).chain(more).collect::<Vec<_>>().join("; ")
}

/// Gives each number of bytes that one of `lines` has in a larger unit as it is there, such as `150 kbytes`.
pub fn as_typed(text: &str, lines: &[Origin]) -> String {
    let mut sizes = FxHashMap::default();
    for line in lines {
        let words: Vec<&str> = line.text.for_report().split_whitespace().collect();
        for pair in words.windows(2) {
            let unit = [("kbytes", 1_u64 << 10), ("mbytes", 1 << 20)].into_iter().find(|(name, _)| *name == pair[1]);
            let bytes = unit.and_then(|(_, unit)| pair[0].parse::<u64>().ok()?.checked_mul(unit));
            sizes.extend(bytes.map(|bytes| (bytes.to_string(), pair.join(" "))));
        }
    }
    let word = |word: &str| {
        let number = word.trim_matches(['(', ')', ',', '.']);
        sizes.get(number).map_or_else(|| word.to_owned(), |typed| word.replacen(number, typed, 1))
    };
    text.split(' ').map(word).collect::<Vec<_>>().join(" ")
}
