//! Finds the JSON among a host's output, and hands it to the tools.

use super::observation::Found;
use super::tools::{Output, TOOLS};
use crate::base::Order;
use crate::base::error::Result;
use crate::syntax::transcript::{Document, Line};
use crate::syntax::tree::{self, Node};

/// How much of the start of some JSON tells which tool wrote it.
const HEAD_BYTES: usize = 1024;
/// Enough for a pretty-printed table of all 64 DSCPs.
const MOST_LINES: usize = 500;

/// Refuses a tool's JSON that is cut short, nested too deeply or otherwise broken.
pub fn check_json(document: &Document<'_>) -> Result<()> {
    let text = document.text;
    if !text.trim_start().starts_with(['[', '{']) {
        return Ok(());
    }
    let mut keys = text.get(..text.len().min(HEAD_BYTES)).unwrap_or_default().split('"');
    let opening: String = keys.next().unwrap_or_default().split_whitespace().collect();
    let is_from_a_tool = match opening.as_str() {
        "[{" => matches!(keys.next(), Some("ifindex" | "ifname")),
        "{" => keys.any(|key| key == "tlv_configuration"),
        _ => false,
    };
    if is_from_a_tool && !text.contains("...") {
        tree::parse(text, 1).map_err(|fault| fault.in_file(document.path))?;
    }
    Ok(())
}

/// A file that holds nothing but one tool's JSON.
pub fn read_file(document: &Document<'_>) -> Vec<Found> {
    let (text, mut output) = (document.text, Output::default());
    if text.trim_start().starts_with(['[', '{'])
        && ["\"tlv_configuration\"", "\"ifname\""].iter().any(|key| text.contains(key))
        && let Ok((root, length)) = tree::parse(text, 1)
        && text[length..].trim().is_empty()
    {
        TOOLS.iter().filter_map(|tool| tool.parse_json).any(|parse| parse(&root, &mut output));
    }
    output.finish()
}

/// An object among other lines, whose first key is one of a tool's first words. Gives how many later lines it takes.
pub fn read_object(first: &Line<'_>, later: &[Line<'_>], output: &mut Output) -> Option<usize> {
    let opening = first.text.strip_prefix('{')?.trim_start();
    let opening = if opening.is_empty() { later.first()?.text } else { opening };
    let key = opening.strip_prefix('"')?.split_once('"')?.0.replace('_', "-");
    let parse = TOOLS.iter().filter(|tool| tool.has_first_word(&key)).find_map(|tool| tool.parse_json)?;
    let taken = [first].into_iter().chain(later).take(MOST_LINES).position(|line| line.text.contains('}'))?;
    let (mut text, mut number) = (first.text.to_owned(), first.number);
    for line in &later[..taken] {
        text.extend((number..line.number).map(|_| "\n").chain([line.text]));
        number = line.number;
    }
    let (object, length) = tree::parse(&text, first.number).ok()?;
    (length == text.len() && parse(&object, output)).then_some(taken)
}

pub fn list<'n, 'a>(object: &'n Node<'a>, key: &str) -> &'n [Node<'a>] {
    object.get(key).map_or(&[], |list| &list.children)
}

/// By key, so that the order in which a tool wrote them changes nothing.
pub fn sorted_members<'n, 'a>(object: &'n Node<'a>) -> Vec<&'n Node<'a>> {
    let mut members = object.members();
    members.order_by_key(|member| &member.key);
    members
}
