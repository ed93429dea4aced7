//! What shows text to be about NX-OS.

use super::Nxos;
use super::config::OwnOpener;
use crate::platform::marker::Strength::{Family, Header, Hint, Syntax};
use crate::platform::marker::{Marker, Sign};
use crate::platform::modal::{Home, MapKind, Opener, Parsed, Statement};
use crate::syntax::modal::{Command, Form, InterfaceKind, InterfaceName, Subject};
use crate::syntax::transcript::{Line, Shell};

pub const MARKERS: &[Marker] = &[
    Header.line("!Command:"),
    Header.line("!RANCID-CONTENT-TYPE: cisco-nx"),
    Header.line("boot nxos "),
    Header.line("version ").when(|line, _| line.text.contains('(')),
    Syntax.line("feature "),
    Syntax.line("priority-flow-control watch-dog"),
    Syntax.line("switchname "),
    Syntax.line("port-profile "),
    Syntax.line("vrf context "),
    Syntax.line("interface mgmt0"),
    Syntax.line("vpc domain "),
    Syntax.line("class type network-qos c-8q-"),
    Syntax.line("class type queuing c-out-"),
    Family.line("system qos"),
    Family.line("policy-map type network-qos"),
    Family.line("policy-map type queuing"),
    Family.line("set qos-group "),
    Hint.sign(Sign::Prompt(Shell::Cli)),
    Hint.line("Egress Queuing for "),
    Hint.line("Chassis id:"),
    Hint.line("Device ID:"),
    Hint.line("Device").when(|line, _| line.text.contains("Local Int")),
    Hint.line("Eth").when(|line, _| line.first_word().contains('/')),
    Hint.command("class").when(is_command),
    Hint.command("int").when(is_command),
    Hint.command("pol").when(is_command),
    Hint.command("port-p").when(is_command),
    Hint.command("priority-f"),
    Hint.command("sys").when(|line, _| Command::new(line.text).second_is(&["qos"], 1)),
    Hint.command("fea").when(is_command),
    Hint.command("vpc").when(is_command),
    Hint.command("vrf").when(is_command),
    Hint.command("no ").when(is_undoing),
    Hint.command("default ").when(is_undoing),
];

/// Hosts print words such as `Interface:` and `INT_LOG_MAX_PAYLOAD_SIZE`.
fn is_command(line: &Line<'_>, _: Option<&Line<'_>>) -> bool {
    !line.text.contains(':') && !line.first_word().contains('_')
}

fn is_undoing(line: &Line<'_>, _: Option<&Line<'_>>) -> bool {
    let undone = line.text.split_ascii_whitespace().nth(1).unwrap_or_default().to_ascii_lowercase();
    ["class", "int", "pol", "port-p", "prio", "sys", "fea", "vpc", "vrf"].iter().any(|start| undone.starts_with(start))
}

/// A block of Ethernet ports, which other systems name as NX-OS does.
pub fn ports(parsed: &Parsed<Nxos>) -> Option<&InterfaceName> {
    let Statement::Open(Opener::Interfaces(selection)) = &parsed.statement else { return None };
    selection.names.first().filter(|name| name.kind == InterfaceKind::Ethernet)
}

/// Whether a statement proves that an excerpt with only hints is NX-OS.
pub fn is_only_nxos(parsed: &Parsed<Nxos>) -> bool {
    let is_own = |name: &InterfaceName| {
        matches!(name.kind, InterfaceKind::Ethernet | InterfaceKind::Vtep) || name.name.starts_with("mgmt")
    };
    match &parsed.statement {
        Statement::Open(Opener::Interfaces(selection)) => {
            selection.names.iter().any(is_own) && !parsed.command.is_empty() && parsed.form != Form::Default
        }
        Statement::Open(Opener::ClassMap(kind, _) | Opener::PolicyMap(kind, _)) => {
            *kind != MapKind::Qos || parsed.command.contains(" type ")
        }
        Statement::Open(Opener::Own(_, opener)) => !matches!(opener, OwnOpener::VlanConfiguration(_)),
        Statement::Open(Opener::Profile(_)) | Statement::TooManyPorts => true,
        Statement::Set(Home::Global, _) => parsed.command.as_str() == "feature lldp",
        Statement::Set(..) => parsed.subject == Subject::Pfc,
        _ => false,
    }
}
