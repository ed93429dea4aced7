//! Ports that `chassis` splits into channels.

use crate::model::Origin;
use crate::syntax::tree::Place;

/// The entries for a port, or for the one that a channel is part of. Some may be inactive or deleted.
fn entries<'c>(root: Place<'c>, name: &str) -> Option<Vec<Place<'c>>> {
    let numbers: Vec<&str> = name.split_once('-')?.1.split(['/', ':']).collect();
    let [fpc, pic, port, ..] = numbers[..] else { return None };
    let (pic, number) = (root.get("chassis fpc").child(fpc).child("pic").child(pic), port.parse::<u16>().ok()?);
    let started = pic.child("port-range").entries().filter(|(low, _)| low.parse().is_ok_and(|low: u16| low <= number));
    let ranges = started
        .flat_map(|(_, own)| own.entries())
        .filter(|(high, _)| high.parse().is_ok_and(|high: u16| number <= high));
    Some(ranges.map(|(_, own)| own).chain([pic.child("port").child(port)]).collect())
}

fn splits(entry: &Place<'_>) -> bool {
    ["10g", "25g", "50g"].iter().any(|speed| entry.child("channel-speed").is(speed))
        || entry.child("number-of-sub-ports").number::<u8>().is_some_and(|(count, _)| count > 1)
}

/// Whether channels take this port's place.
pub fn is_split(root: Place<'_>, name: &str) -> bool {
    root.child("chassis").exists()
        && name.starts_with("et-")
        && !name.contains(':')
        && entries(root, name).is_some_and(|all| all.iter().any(splits))
}

/// Whether a line took away the setting that made this channel. The switch may still split the port by its cable.
pub fn is_joined(root: Place<'_>, name: &str) -> bool {
    let is_removed = |entry: &Place<'_>| {
        let settings = ["channel-speed", "number-of-sub-ports"].map(|key| entry.child(key));
        settings.iter().any(|own| !own.exists() && own.absence.origin().is_some_and(Origin::is_written))
    };
    name.contains(':') && entries(root, name).is_some_and(|all| !all.iter().any(splits) && all.iter().any(is_removed))
}
