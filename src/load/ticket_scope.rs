//! The parts of a ticket that are not typed into its device: a rollback section, and other devices' prompts.

use crate::base::Order;
use crate::base::error::Result;
use crate::model::{ChangedLine, Device, Handling, Origin, name_key};
use crate::platform::Ticket;
use crate::syntax::transcript::{Document, Line, Shell};

/// Reads the rest of a ticket, and lists those parts as not evaluated.
pub fn read(device: &Device, document: &Document<'_>) -> Result<Ticket> {
    let mut left_out = at_other_prompts(document, device);
    let mut lines: Vec<&str> = document.text.split('\n').collect();
    for line in &left_out {
        lines[line.at.line as usize - 1] = "";
    }
    let read = |lines: &[&str]| Ticket::read(device, &Document::new(document.path, &lines.join("\n")));
    let mut ticket = read(&lines)?;
    if let Some(heading) = rollback_heading(&lines, &ticket.lines) {
        let at = Origin::new(document.path, heading as u32 + 1, "rollback section, to the end".into());
        left_out.push(ChangedLine { at, handling: Handling::OutOfScope, disrupts: None });
        ticket = read(&lines[..heading])?;
    }
    ticket.mark_disruptive(device, document);
    ticket.lines.extend(left_out.into_iter().filter(|line| line.handling != Handling::NoCommand));
    ticket.lines.order_by_key(|line| line.at.line);
    Ok(ticket)
}

/// The commands at other devices' prompts, and the lines below them. A ticket that was copied from another device,
/// and so never shows this one's prompt, is meant whole.
pub fn at_other_prompts(document: &Document<'_>, device: &Device) -> Vec<ChangedLine> {
    let own_name = name_key(&device.name);
    let mut prompts = document.sections().filter_map(|section| section.prompt).map(|(prompt, _)| prompt);
    let is_local_shell = |shell, name: Option<_>| shell == Shell::Pwsh && name.is_none();
    if !prompts
        .any(|at| is_local_shell(at.shell, at.device) || at.device.is_some_and(|name| name_key(&name) == own_name))
    {
        return Vec::new();
    }
    let (mut names, mut is_own, mut found) = (vec![own_name], true, Vec::new());
    for section in document.sections() {
        let command = section.prompt.filter(|(prompt, _)| prompt.shell != Shell::Hash);
        if let Some((prompt, _)) = command {
            is_own = prompt.device.is_none_or(|name| names.contains(&name_key(&name)));
        }
        let command = command.map(|(_, line)| line).filter(|line| !line.text.is_empty());
        if is_own {
            // The prompt follows a change of name.
            let renaming = command.filter(|line| line.text.contains("hostname") || line.text.contains("switchname"));
            names.extend(renaming.and_then(|line| line.text.split_whitespace().last()).map(name_key));
            continue;
        }
        found.extend(command.map(|line| {
            let reaches_device = line.text.split([' ', '@']).any(|word| name_key(word) == own_name);
            let is_login = line.text.starts_with("ssh ") && line.text.split_whitespace().count() == 2;
            let handling = if reaches_device && !is_login { Handling::Unknown } else { Handling::OutOfScope };
            noted(document, &line, "at another device's prompt", handling)
        }));
        found.extend(section.body.iter().map(|line| noted(document, line, "", Handling::NoCommand)));
    }
    found
}

/// The position of a heading such as `! Rollback plan`, if the ticket applies something above it. Typed with the
/// rest, the commands below it would undo the change before it is judged.
fn rollback_heading(lines: &[&str], typed: &[ChangedLine]) -> Option<usize> {
    const HEADINGS: [&str; 5] = ["rollback", "roll back", "backout", "back out", "back-out"];
    let first_applied = typed.iter().find(|line| line.handling == Handling::Applied)?.at.line as usize;
    let is_heading = |text: &str| {
        let words = text.trim_start_matches(|mark: char| !mark.is_alphabetic()).to_ascii_lowercase();
        // `# Rollback: revert this commit` is a remark, after which the change may go on.
        let is_remark = words.split_once(':').is_some_and(|(_, rest)| rest.contains(char::is_alphabetic));
        (text.starts_with(['!', '#', '=', '-', '*']) || text.ends_with(':'))
            && HEADINGS.iter().any(|heading| words.starts_with(heading))
            && !is_remark
    };
    (first_applied..lines.len()).find(|position| is_heading(lines[*position].trim()))
}

fn noted(document: &Document<'_>, line: &Line<'_>, why: &str, handling: Handling) -> ChangedLine {
    ChangedLine { at: Origin::new(document.path, line.number, why.into()), handling, disrupts: None }
}
