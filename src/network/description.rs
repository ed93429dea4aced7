//! Finds a loaded device, and perhaps one of its ports, in a port's description.

use super::links::is_switch_port;
use super::{DeviceId, Directory, PortId};

const LONGEST_DESCRIPTION: usize = 254;
/// The most words that one device name or port name is made of.
const MOST_WORDS: usize = 8;

/// Every run of whole words, those that start earliest and then the longest first.
pub fn phrases(text: &str) -> Vec<std::ops::Range<usize>> {
    if text.len() > LONGEST_DESCRIPTION {
        return Vec::new();
    }
    let mut words = Vec::with_capacity(MOST_WORDS);
    let mut start = 0;
    for run in text.as_bytes().chunk_by(|left, right| left.is_ascii_alphanumeric() == right.is_ascii_alphanumeric()) {
        words.extend(run[0].is_ascii_alphanumeric().then_some(start..start + run.len()));
        start += run.len();
    }
    let mut phrases = Vec::with_capacity(words.len() * MOST_WORDS);
    for (position, first) in words.iter().enumerate() {
        phrases.extend(words[position..].iter().take(MOST_WORDS).rev().map(|last| first.start..last.end));
    }
    phrases
}

/// What a description says of the other end of its cable.
#[derive(Clone, Copy)]
pub struct Described {
    pub device: DeviceId,
    pub port: Option<PortId>,
    /// It names no port there, not even one that the device lacks.
    pub is_device_only: bool,
}

/// `None` unless the description names exactly one other device.
pub fn far_end(directory: &Directory<'_>, own: DeviceId, description: &str) -> Option<Described> {
    let text = description.to_ascii_lowercase();
    let mut named = phrases(&text)
        .into_iter()
        .filter_map(|phrase| Some((directory.device_exactly(&text[phrase.clone()])?, phrase)));
    let (device, name) = named.find(|(device, _)| *device != own)?;
    if named.any(|(other, phrase)| other != device && other != own && phrase.start >= name.end) {
        return None;
    }
    let port_in = |part: &str| {
        // `Ethernet1/1` must not be found at the start of `Ethernet1/1/2` or `Ethernet1/1-4`.
        let is_whole =
            |phrase: &std::ops::Range<usize>| !matches!(part.as_bytes()[phrase.end..], [b'/' | b'-', b'0'..=b'9', ..]);
        phrases(part).into_iter().filter(is_whole).find_map(|phrase| {
            match directory.ports_exactly(device, &part[phrase])[..] {
                [only] => Some(only),
                _ => None,
            }
        })
    };
    // A port in front of the name is usually the local one, except in "eth2 on gpu1".
    let rest = &text[name.end..];
    let port = port_in(rest).or_else(|| port_in(text[..name.start].strip_suffix(" on ")?));
    let mut words = rest.split(|next: char| !next.is_ascii_alphanumeric() && next != '/');
    let is_port = |word: &str| {
        word.contains(|next: char| next.is_ascii_digit()) && (is_switch_port(word) || word.starts_with("et"))
    };
    Some(Described { device, port, is_device_only: port.is_none() && !words.any(is_port) })
}
