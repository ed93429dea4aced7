//! Finds Junos's share of a file: configs in either form, commands, and what they print.

use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;

use super::editor::Editor;
use super::script::Script;
use super::{lldp, markers};
use crate::base::error::Result;
use crate::model::{Handling, Origin, Text};
use crate::platform::descriptor::Claim;
use crate::syntax::transcript::{ByDevice, Document, Line, Position, Segment};
use crate::syntax::tree::braces;
use crate::syntax::words::is_elision;

/// A line this long may have been wrapped by a terminal or a page.
const SHORTEST_WRAPPED: usize = 56;

/// The level that a line such as `{master:0}[edit interfaces]` shows.
pub fn banner(text: &str) -> Option<&str> {
    let text = if text.starts_with('{') { text.split_once('}')?.1 } else { text };
    text.strip_prefix("[edit")?.strip_suffix(']').filter(|level| level.is_empty() || level.starts_with(' '))
}

fn is_role(text: &str) -> bool {
    ["{master", "{backup", "{primary", "{secondary", "{linecard"].iter().any(|role| text.starts_with(role))
}

/// What a command prints.
pub enum Output<'a> {
    Other,
    Config { path: Vec<&'a str>, is_filtered: bool },
}

impl<'a> Output<'a> {
    pub fn of(command: &'a str, is_configuring: bool) -> Self {
        let spells = |word: &str, keyword: &str| word.len() >= 2 && keyword.starts_with(word);
        let mut parts = command.split('|').map(|part| part.split_ascii_whitespace().collect::<Vec<_>>());
        let path = match &parts.next().unwrap_or_default()[..] {
            [show, what, path @ ..] | ["run", show, what, path @ ..]
                if spells(show, "show") && spells(what, "configuration") =>
            {
                path.to_vec()
            }
            [show, path @ ..] if spells(show, "show") && is_configuring => path.to_vec(),
            _ => return Self::Other,
        };
        let mut is_filtered = false;
        for pipe in parts {
            match pipe[..] {
                [word, ..] if spells(word, "compare") || spells(word, "count") => return Self::Other,
                [word, ..] if spells(word, "display") || spells(word, "no-more") => {}
                _ => is_filtered = true,
            }
        }
        Self::Config { path, is_filtered }
    }
}

/// Reads the first statement, command or comment of some lines, and gives how many it takes. `None` for other text.
pub fn read_next<'a>(editor: &mut Editor<'a>, lines: &[Line<'a>]) -> Result<Option<usize>> {
    let line = &lines[0];
    if let Some(level) = banner(line.text) {
        editor.enter_shown_level(level, line.number);
    } else if is_role(line.text) || line.text.starts_with(['#', '!']) && !is_elision(line.text) {
    } else if editor.is_command(line) {
        return Ok(Some(editor.command(lines)));
    } else if line.text.starts_with(|first: char| first.is_ascii_alphanumeric() || "</}\"".contains(first))
        && (braces::is_statement(line)
            || braces::TAGS.contains(&line.first_word()) && lines.get(1).is_some_and(braces::is_statement)
            || lines.get(1).is_some_and(|next| next.text == "{"))
    {
        return editor.block(lines).map(Some);
    } else {
        return Ok(None);
    }
    editor.note(line.number, "", Handling::NoCommand);
    Ok(Some(1))
}

pub fn claim(document: &Document<'_>) -> Result<Claim> {
    let segments = document.segments();
    let marked: Vec<bool> = segments.iter().map(markers::marks).collect();
    let device = |segment: &Segment<'_>| segment.prompt.and_then(|(prompt, _)| prompt.device);
    // A host's shell may print a saved config, and still be no switch.
    let is_cli = |segment: &Segment<'_>| segment.prompt.is_none_or(|(_, command)| !is_shell(command.first_word()));
    let own = segments.iter().zip(&marked).filter(|(segment, is_marked)| **is_marked && is_cli(segment));
    let switches: FxHashSet<Text> = own.filter_map(|(segment, _)| device(segment)).collect();
    let (mut editors, mut claim) = (ByDevice::<Editor<'_>>::default(), Claim::default());
    let mut finished = Vec::new();
    for (segment, is_marked) in segments.iter().zip(marked) {
        let name = device(segment).filter(|name| switches.contains(name));
        if !is_marked && name.is_none() {
            continue;
        }
        let position = name.map_or(Position::UNNAMED, |name| editors.select(&name, Editor::default));
        let editor = &mut editors[position];
        (editor.path, editor.script.prompt) = (document.path, name);
        match segment.prompt.filter(|_| is_cli(segment)) {
            Some((_, command)) => {
                claim.lines.push(command.number..=segment.lines.last().unwrap_or(&command).number);
                read_reply(editor, &command, segment.lines, &mut finished)?;
            }
            None => {
                editor.script.is_from_top = true;
                claim.lines.extend(read_text(editor, segment.lines, &mut finished)?);
            }
        }
    }
    finished.extend(editors.into_records().into_iter().map(|editor| editor.script));
    claim.fragments = finished.into_iter().filter_map(Script::into_fragment).collect();
    Ok(claim)
}

fn is_shell(program: &str) -> bool {
    matches!(program, "cat" | "less" | "more" | "head" | "tail" | "grep" | "ssh" | "git" | "sudo" | "sshpass")
}

fn read_reply<'a>(
    editor: &mut Editor<'a>,
    command: &Line<'a>,
    reply: &[Line<'a>],
    finished: &mut Vec<Script>,
) -> Result<()> {
    let mut rest = reply;
    match Output::of(command.text, editor.is_configuring) {
        Output::Config { path, is_filtered } => {
            let is_whole = path.is_empty() && !is_filtered && editor.is_at_top();
            if is_whole && reply.len() > 2 {
                editor.restart();
                editor.script.is_from_top = true;
            }
            let end = reply.iter().rposition(|line| banner(line.text).is_none()).map_or(0, |last| last + 1);
            // What a filter leaves of braces has lost its nesting.
            let is_set = command.text.contains("set") && reply.iter().any(|line| line.first_word() == "set");
            if is_set || !is_filtered {
                let level = editor.begin_output(&path, is_set && !command.text.contains("relative"), command.number);
                read_text(editor, &reply[..end], finished)?;
                editor.end_output(level);
            }
            rest = &reply[end..];
        }
        Output::Other if command.text.is_empty() || command.text.starts_with("load ") => {
            editor.command(std::slice::from_ref(command));
            return read_text(editor, reply, finished).map(drop);
        }
        Output::Other => drop(editor.command(std::slice::from_ref(command))),
    }
    let is_patch = command.text.contains("| comp");
    for (position, line) in rest.iter().enumerate() {
        if let Some(level) = banner(line.text).filter(|_| !is_patch) {
            editor.enter_shown_level(level, line.number);
        }
        read_neighbours(editor, &rest[position..]);
    }
    Ok(())
}

fn read_neighbours(editor: &mut Editor<'_>, lines: &[Line<'_>]) -> Option<usize> {
    let (neighbours, length) = lldp::read(lines, editor.path)?;
    editor.script.at.get_or_insert(Origin::new(editor.path, lines[0].number, "Local Interface".into()));
    editor.script.neighbours.extend(neighbours);
    Some(length)
}

/// Gives the numbers of the lines that it took.
fn read_text<'a>(
    editor: &mut Editor<'a>,
    lines: &[Line<'a>],
    finished: &mut Vec<Script>,
) -> Result<Vec<RangeInclusive<u32>>> {
    let (mut rest, mut taken, mut may_be_wrapped) = (lines, Vec::<RangeInclusive<u32>>::new(), false);
    while let [line, later @ ..] = rest {
        if editor.script.prompt.is_none() && starts_another(&editor.script, rest) {
            finished.push(std::mem::take(&mut editor.script));
            editor.restart();
            editor.script = Script { is_from_top: true, ..Script::default() };
        }
        let length = match read_neighbours(editor, rest) {
            None => read_next(editor, rest)?,
            table => table,
        };
        match length {
            Some(length) => {
                let earlier = taken.pop_if(|earlier| earlier.end().saturating_add(1) == line.number);
                taken.push(earlier.map_or(line.number, |earlier| *earlier.start())..=rest[length - 1].number);
            }
            None if may_be_wrapped && later.first().is_some_and(|next| next.first_word() == "set") => {
                editor.script.doubt_last()
            }
            None => editor.script.has_gaps |= is_elision(line.text),
        }
        may_be_wrapped = line.first_word() == "set"
            && line.text.len() >= SHORTEST_WRAPPED
            && !is_elision(later.first().map_or("", |next| next.text));
        rest = &rest[length.unwrap_or(1)..];
    }
    Ok(taken)
}

/// Whether another device's config starts here, in a file of several.
fn starts_another(script: &Script, lines: &[Line<'_>]) -> bool {
    let Some((name, _)) = script.host_name else { return false };
    let named = match lines[0].text {
        "system {" => lines.get(1).and_then(|next| next.text.strip_prefix("host-name ")),
        text => text.strip_prefix("set system host-name "),
    };
    let is_header = ["## Last c", "version ", "set version "].iter().any(|start| lines[0].text.starts_with(start));
    (is_header || named.is_some_and(|other| other.trim_matches([';', '"']) != name.as_str()))
        && script.has("interfaces")
}
