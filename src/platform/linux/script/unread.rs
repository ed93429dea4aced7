//! The commands of a script that may set RoCE, and that could not be folded.

use std::sync::LazyLock;

use super::Side;
use crate::base::rule::{Rule, Severity};
use crate::model::{Device, Diagnostic, Handling, Scope, Text, Topic, text};
use crate::platform::linux::cache;
use crate::platform::linux::intent::holds;
use crate::platform::linux::observation::{Evidence, Item};
use crate::platform::linux::ticket::TABLE;
use crate::platform::linux::tools::Meaning;
use crate::syntax::shell::{Step, UNKNOWN, basename};
use crate::syntax::words::RareWords;

const PROGRAMS: [&str; 15] = [
    "mlnx_qos",
    "cma_roce_tos",
    "cma_roce_mode",
    "dcb",
    "dcbtool",
    "lldptool",
    "niccli",
    "bnxtqos",
    "bnxt_setupcc.sh",
    "nicctl",
    "mlxconfig",
    "mstconfig",
    "mlxreg",
    "mstreg",
    "tc_wrap.py",
];
/// Parts of the paths and options that set RoCE.
const SETTINGS: [&str; 14] = [
    "traffic_class",
    "default_roce_tos",
    "default_roce_mode",
    "roce_np",
    "roce_rp",
    "cc_params",
    "roce_ena",
    "enable_roce",
    "ports/1/cc",
    "roce_dcqcn",
    "egress-qos-map",
    "--pfc",
    "--trust",
    "ethtool -A",
];
/// Programs that run, or write, what they are given.
const RUNNERS: [&str; 14] = [
    "xargs", "eval", "find", "pdsh", "clush", "parallel", "nsenter", "docker", "ansible", "sed", "modprobe", "devlink",
    "ethtool", UNKNOWN,
];

/// The word by which a text may set RoCE.
pub fn keyword(text: &str) -> Option<&'static str> {
    static ANY: LazyLock<RareWords> = LazyLock::new(|| RareWords::new(&[&PROGRAMS[..], &SETTINGS].concat()));
    if !ANY.may_be_in(text) {
        return None;
    }
    let program =
        PROGRAMS.into_iter().find(|program| holds(text, program) && super::origin::occurrences(text, program) > 0);
    // `--trust-remote-code` is another program's option.
    let has = |setting: &&str| holds(text, setting) && text.split(setting).skip(1).any(|rest| !rest.starts_with('-'));
    program.or_else(|| SETTINGS.into_iter().find(has))
}

pub fn mentions_roce(text: &str) -> bool {
    keyword(text).is_some()
}

fn is_unknown(item: Item) -> bool {
    matches!(
        item,
        Item::Pfc(None) | Item::Trust(None) | Item::Mtu(None) | Item::MarkingUnknown { .. } | Item::EgressEntry(None)
    )
}

/// What to quote of a command that is left unread. One that is known, and only not evaluated, gives a note.
pub fn of_step(step: &Step, meaning: &Meaning) -> Option<(Text, Severity)> {
    if let Some((.., shown)) = meaning.sets.iter().find(|(_, item, _)| is_unknown(*item) && !step.is_folded) {
        return Some((*shown, Severity::Warning));
    }
    let (command, words) = (&step.command, &step.command.words);
    let is_question = |word: &String| matches!(word.as_str(), "-h" | "--help" | "--version" | "--get" | "show");
    if command.piped && meaning.sets.is_empty() || !meaning.refused.is_empty() || words.iter().any(is_question) {
        return None;
    }
    let tool = words.iter().position(|word| PROGRAMS.contains(&basename(word))).filter(|at| at + 1 < words.len());
    let found = match tool {
        _ if RUNNERS.contains(&command.program()) => keyword(&words.join(" ")),
        // `mv` and the like only name the tool's file.
        Some(position) if position == 0 || !TABLE.lists_program(command.program()) => keyword(&words[position]),
        _ => None,
    };
    let found = found.or_else(|| keyword(&command.targets.join(" ")))?;
    if let Some(position) = tool.filter(|position| *position > 0) {
        let inner = cache::command(&words[position..].join(" "));
        if inner.sets.is_empty() && inner.handling == Some(Handling::Harmless) {
            return None;
        }
    }
    let listed = TABLE.account_shell(step, Text::default()).handling;
    let handling = match meaning.handling {
        Some(handling) => handling,
        None if meaning.sets.is_empty() => listed,
        None => Handling::Applied,
    };
    match handling {
        Handling::Unknown => Some((text!("{found} …"), Severity::Warning)),
        Handling::OutOfScope => Some((text!("{found} …"), Severity::Note)),
        _ => None,
    }
}

pub(super) fn add(side: &Side<'_>, device: &mut Device) {
    let observations = || side.captures.iter().flat_map(|capture| &capture.observations);
    for (folded, is_own) in &side.folds {
        for &(at, severity) in &folded.unread {
            let message = match severity {
                Severity::Note => "This sets something of RoCE that rocelint does not evaluate.",
                _ => "This may set RoCE, but its command or a value in it is not known, so what it leaves is unknown.",
            };
            // A host's own output stands for its own script.
            let is_shown = *is_own && observations().any(|found| found.evidence == Evidence::Shown);
            let severity = if is_shown { Severity::Note } else { severity };
            let (cause, culprit) =
                (if severity == Severity::Note { "setup note" } else { "setup" }, at.says("not evaluated"));
            let diagnostic = Diagnostic::new(Rule::UnreadLine, Scope::Device, cause, message, culprit);
            device.diagnostics.push(diagnostic.with_severity(severity));
        }
    }
    if side.has_unplaced_marking {
        device.assume(Topic::Marking, "its setup names fewer RDMA devices than it has NICs", "rdma link");
    }
}
