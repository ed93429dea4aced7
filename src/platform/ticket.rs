//! Commands typed into a device. A line that its platform does not account for is unknown, and never a pass.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Fragment, dialect};
use crate::base::error::Result;
use crate::base::rule::Rule;
use crate::model::{ChangedLine, Device, Diagnostic, Handling, Origin, Scope, Text, Topic};
use crate::syntax::transcript::{Document, Shell};

#[derive(Clone, Debug, Default)]
pub struct Ticket {
    pub fragments: Vec<Fragment>,
    /// In any order. A line may be listed once for each of its commands.
    pub lines: Vec<ChangedLine>,
}

impl Ticket {
    /// Has one entry for each line that holds a command, in order.
    pub fn read(device: &Device, document: &Document<'_>) -> Result<Self> {
        let ticket = dialect(device.platform).read_typed(document, device)?;
        let mut lines: BTreeMap<u32, ChangedLine> = BTreeMap::new();
        for line in ticket.lines {
            let kept = lines.entry(line.at.line).or_insert(line);
            if line.handling > kept.handling {
                *kept = line;
            }
        }
        let prompts = document.sections().filter_map(|section| section.prompt);
        let typed = prompts.filter(|(prompt, line)| prompt.shell != Shell::Hash && !line.text.is_empty());
        for line in typed.map(|(_, line)| line).chain(document.lines().iter().copied()) {
            let at = Origin::new(document.path, line.number, Text::default());
            lines.entry(line.number).or_insert(ChangedLine { at, handling: Handling::Unknown, disrupts: None });
        }
        let lines = lines.into_values().filter(|line| line.handling != Handling::NoCommand).collect();
        Ok(Self { lines, ..ticket })
    }

    /// Marks the lines that interrupt traffic by themselves.
    pub fn mark_disruptive(&mut self, device: &Device, document: &Document<'_>) {
        let disruptions = dialect(device.platform).disruptions();
        let at_prompts = document.sections().filter_map(|section| Some(section.prompt?.1));
        let texts: BTreeMap<u32, &str> =
            document.lines().iter().copied().chain(at_prompts).map(|line| (line.number, line.text)).collect();
        for line in self.lines.iter_mut().filter(|line| line.handling >= Handling::Applied) {
            line.disrupts = texts.get(&{ line.at.line }).and_then(|text| disruptions.of_line(text));
        }
    }
}

/// Gives a device the lines that were typed into it, and reports the unknown ones that its platform has not.
pub fn account(device: &mut Device, lines: &[ChangedLine]) {
    let culprits = |rule: Rule| -> FxHashSet<(Text, u32)> {
        let own = device.diagnostics.iter().filter(|diagnostic| diagnostic.rule == rule);
        own.filter_map(|diagnostic| diagnostic.locations.first()).map(|at| (at.origin.path, at.origin.line)).collect()
    };
    let (unread, refused) = (culprits(Rule::UnreadLine), culprits(Rule::InvalidSetting));
    for mut line in lines.iter().copied() {
        let place = (line.at.path, line.at.line);
        if unread.contains(&place) {
            line.handling = Handling::Unknown;
        } else if line.handling == Handling::Unknown && !refused.contains(&place) {
            let message = "This command is not known, or its effect cannot be bounded, so what it leaves is unknown.";
            let (cause, at) = (line.at.text.as_cause("typed "), line.at.says("not evaluated"));
            device.diagnostics.push(Diagnostic::new(Rule::UnreadLine, Scope::Device, cause, message, at));
            let collect = "make the change on a spare device, and check what it then shows";
            device.assume(Topic::Attachment, "a typed command could have changed any of its settings", collect);
        }
        device.typed_lines.push(line);
    }
}
