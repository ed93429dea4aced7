//! Findings about single lines.

use crate::error::Error;
use crate::model::{Notice, Origin, Scope, Text, text};
use crate::rules::Rule;

pub fn unread(at: Origin) -> Notice {
    let message = "This line concerns QoS but was not understood, so whatever it sets is unknown.";
    Notice::new(Rule::UnreadLine, Scope::Device, at.text, message, at.says("not understood"))
}

pub fn refused(at: Origin, reason: Text) -> Notice {
    let message = text!("The switch refuses this line, so the setting never takes effect: {reason}.");
    Notice::new(Rule::InvalidSetting, Scope::Device, at.text, message, at.says("refused"))
}

pub fn too_many_ports(path: Text, line: u32) -> Error {
    Error::on_line(path, line, "more than the limit of 65,536 ports on one device")
}
