//! Everything that knows a vendor's syntax. The rest of the program sees only the model.

mod cabling;
mod captured;
mod commands;
mod cumulus;
mod descriptor;
mod detect;
mod dialect;
mod disruption;
mod eos;
mod file_name;
mod fleet;
mod fragment;
mod junos;
mod known_issues;
mod linux;
mod lldpd;
mod lookalike;
mod marker;
mod modal;
mod nxos;
mod os10;
mod packet_test;
mod score;
mod sonic;
mod ticket;
mod unsupported;
mod windows;

use descriptor::Descriptor;
pub use detect::{Contents, read};
pub use dialect::Dialect;
use disruption::Disruptions;
pub use file_name::FileName;
pub use fleet::bundle_host;
pub use fragment::{Fragment, FragmentKind, Parts};
pub use linux::{intent, job_markings};
pub use ticket::Ticket;

use crate::base::Order;
use crate::base::error::Result;
use crate::model::{Device, Platform, Topic, natural_order, text, with_platforms};

macro_rules! define_descriptor {
    ($($variant:ident, $folder:ident, $label:literal, $kind:ident;)*) => {
        pub fn descriptor(platform: Platform) -> &'static Descriptor {
            match platform { $(Platform::$variant => &$folder::DESCRIPTOR,)* }
        }
    };
}
with_platforms!(define_descriptor);

pub fn dialect(platform: Platform) -> &'static dyn Dialect {
    descriptor(platform).dialect
}

/// `None` if there are no fragments and no profiles.
pub fn build(parts: &Parts<'_>) -> Result<Option<Device>> {
    let is_main = |fragment: &&Fragment| fragment.kind == FragmentKind::CompleteConfig;
    let is_config = |fragment: &&Fragment| matches!(fragment.kind, FragmentKind::Partial | FragmentKind::Supplement);
    let all = || parts.fragments.iter();
    // Tools such as mlxconfig print the same on Windows, and their output alone is taken for a Linux host's.
    let is_windows = |fragment: &&Fragment| is_config(fragment) && fragment.platform == Platform::Windows;
    let main = all().rfind(is_main).or(all().find(is_windows)).or(all().find(is_config)).or(all().next());
    let by_profile = || {
        parts
            .profiles
            .iter()
            .chain(parts.earlier_profiles.iter().flatten())
            .next()
            .map(|binding| (Platform::Linux, binding.profile.at))
    };
    let Some((platform, at)) = main.map(|main| (main.platform, main.at)).or_else(by_profile) else { return Ok(None) };
    let mut device = Device::new(parts.name, platform, at);
    device.files = all().map(|fragment| fragment.at.path).collect();
    let typed = parts.typed.iter().map(|fragment| fragment.at);
    device.files.extend(typed.chain(parts.typed_lines.iter().map(|line| line.at)).map(|at| at.path));
    device.files.dedup();
    device.neighbours = all().flat_map(|fragment| fragment.neighbours.iter().copied()).collect();
    device.captured = all().flat_map(|fragment| fragment.commands.iter().copied()).collect();
    dialect(platform).build(&mut device, parts)?;
    if let Some(cut) = all().find(|fragment| fragment.is_cut_short) {
        let message = "the capture stops before its `# end of capture` line, so it is cut short";
        device.assume(Topic::Attachment, message, text!("rocelint collect {}", cut.platform.name()));
    }
    if let Some(other) = main.and_then(|main| main.also_fits) {
        let message = text!("the text fits both {0} and {1}, and is read as {0}", platform.label(), other.label());
        device.assume(Topic::Platform, message, "set platform under [[device]] in rocelint.toml");
    }
    fleet::note_missing(&mut device, &parts.fragments);
    ticket::account(&mut device, &parts.typed_lines);
    device.ports.order_by(|left, right| natural_order(&left.name, &right.name));
    Ok(Some(device))
}
