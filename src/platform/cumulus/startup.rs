//! Reads `startup.yaml`, and what `nv config show` prints, as the statements that its leaves stand for.

use super::command::shorten;
use super::preset::Release;
use super::schema;
use super::statement::{Reading, Recall};
use crate::base::error::Result;
use crate::model::{Origin, Text, text};
use crate::syntax::tree::{self, End, Statement, Verb, Word};
use crate::syntax::words::is_elision;

/// How many lines tell what a document is.
const HEAD_LINES: usize = 8;

#[derive(Default)]
pub struct Startup {
    pub statements: Vec<Statement>,
    /// The switch wrote it, so it is not a patch.
    pub has_header: bool,
    pub has_gaps: bool,
    pub release: Option<Release>,
}

/// Is told of each setting: its words, its line and what the schema makes of it.
pub type Leaf<'l> = &'l mut dyn FnMut(Verb, &[&str], u32, Option<&Statement>);

/// Whether NVUE's YAML or JSON starts at the first of these lines.
pub fn starts(lines: &[&str]) -> bool {
    let head = lines.iter().take(4 * HEAD_LINES).map(|line| line.trim());
    let head = head.filter(|line| !line.is_empty() && !line.starts_with('#')).take(HEAD_LINES);
    let bare = |character: &char| !matches!(character, ' ' | '"' | '\'' | '{');
    let head: String = head.flat_map(|line| line.chars().take(200)).filter(bare).collect();
    let Some((key, rest)) = head.strip_prefix(['-', '[']).and_then(|rest| rest.split_once(':')) else { return false };
    match key {
        "header" => rest.contains("nvue-api-version:"),
        "set" | "unset" => rest.split_once(':').is_some_and(|(section, _)| schema::SECTIONS.contains(&section)),
        _ => false,
    }
}

/// Jinja's `{% for %}` or `{{ name }}`.
fn is_template(line: &str) -> bool {
    let is_variable = |rest: &str| rest.trim_start().starts_with(char::is_alphabetic) && rest.contains("}}");
    !line.trim_start().starts_with('#')
        && (line.trim_start().starts_with("{%") || line.split_once("{{").is_some_and(|(_, rest)| is_variable(rest)))
}

/// `None` for a template, or the config of another system that uses NVUE.
pub fn read(
    lines: &[&str],
    path: Text,
    first_line: u32,
    recall: &mut Recall,
    mut leaf: Option<Leaf<'_>>,
) -> Result<Option<Startup>> {
    let last = lines.iter().rposition(|line| !line.trim().is_empty());
    let is_gap = |(position, line): (usize, &&str)| {
        !line.ends_with([':', '}'])
            && is_elision(line.trim_ascii().trim())
            && (Some(position) != last || *line != "...")
    };
    let mut has_gaps = false;
    let mut text = String::with_capacity(lines.iter().map(|line| line.len() + 1).sum());
    for line in lines.iter().enumerate() {
        if is_gap(line) {
            has_gaps = true;
        } else {
            text.push_str(line.1);
        }
        text.push('\n');
    }
    text.pop();
    let parsed = if text.trim_start().starts_with('[') {
        tree::parse(&text, first_line).map(|(root, _)| vec![root])
    } else {
        tree::parse_yaml(&text, first_line)
    };
    if parsed.is_err() && lines.iter().any(|line| is_template(line)) {
        return Ok(None);
    }
    let documents = parsed.map_err(|fault| fault.in_file(path))?;
    let mut startup = Startup { has_gaps, ..Startup::default() };
    for operation in documents.iter().flat_map(|document| &document.children).flat_map(|item| &item.children) {
        if let key @ ("set" | "unset") = &*operation.key {
            let verb = if key == "set" { Verb::Set } else { Verb::Unset };
            let mut leaves = Leaves { path, ..Leaves::default() };
            operation.visit_leaves(&mut |keys, value| {
                if leaf.is_none() && leaves.is_passed_over(keys) {
                    return;
                }
                let value = value.map(|value| unfolded(keys, value, lines, first_line));
                let found = leaves.read(verb, keys, value, recall);
                if let Some((leaf, (_, line))) = leaf.as_mut().zip(keys.last()) {
                    let words: Vec<&str> = keys.iter().chain(&value).map(|(word, _)| *word).collect();
                    leaf(verb, &words, *line, found.as_ref());
                }
                let last = startup.statements.last();
                let is_new = |found: &Statement| last.is_none_or(|last| last.at != found.at || last != found);
                if let Some(found) = found.filter(is_new) {
                    startup.statements.push(found);
                }
            });
        } else if operation.key == "header" {
            let version = operation.text("version").unwrap_or_default().to_lowercase();
            if version.contains("hbn") || version.contains("nvos") {
                return Ok(None);
            }
            let minor = version.split_once("5.").and_then(|(_, rest)| rest.split('.').next()?.parse().ok());
            (startup.has_header, startup.release) = (true, minor.map(Release));
        } else {
            startup.has_gaps = true;
        }
    }
    Ok(Some(startup))
}

/// YAML folds a stray line into the value above it, though only free text ever runs over several lines.
fn unfolded<'w>(keys: &[Word<'_>], (value, line): Word<'w>, lines: &[&str], first_line: u32) -> Word<'w> {
    let is_own = |word: &&str| {
        let written = lines.get(line.saturating_sub(first_line) as usize);
        keys.last().is_some_and(|(key, _)| *key != "description")
            && written.is_some_and(|text| text.trim_end().ends_with(word))
    };
    (value.bytes().position(|byte| byte == b' ').map(|end| &value[..end]).filter(is_own).unwrap_or(value), line)
}

/// Turns leaves into statements. Neighbouring leaves have most of their keys in common.
#[derive(Default)]
struct Leaves<'w> {
    path: Text,
    /// The last key that was cited at each depth.
    keys: Vec<(Word<'w>, Origin)>,
    /// The last leaf's keys up to the one that is not read, if it had one.
    passed_over: Vec<Word<'w>>,
    spelt: String,
}

impl<'w> Leaves<'w> {
    /// The leaves below a key that is not read all come to the same statement.
    fn is_passed_over(&self, keys: &[Word<'_>]) -> bool {
        let is_same = |(own, other): (&Word<'_>, &Word<'_>)| std::ptr::eq(own.0, other.0) && own.1 == other.1;
        (1..=keys.len()).contains(&self.passed_over.len()) && keys.iter().zip(&self.passed_over).all(is_same)
    }

    fn read(
        &mut self,
        verb: Verb,
        keys: &[Word<'w>],
        value: Option<Word<'w>>,
        recall: &mut Recall,
    ) -> Option<Statement> {
        let mut spelt = std::mem::take(&mut self.spelt);
        let is_unique = spell(verb, keys, value, &mut spelt);
        let mut read = || Vec::from_iter(statement(verb, keys, value, self, recall));
        let found = if is_unique { tree::remembered(&spelt, &mut read) } else { read() }.pop();
        self.spelt = spelt;
        self.passed_over.clear();
        let mut found = found?;
        for at in found.step_lines.iter_mut().chain([&mut found.at]) {
            let (_, line) = keys.get(at.line as usize).copied().or(value).unwrap_or_default();
            *at = Origin { path: self.path, line, ..*at };
        }
        if found.end == End::Skipped {
            self.passed_over.extend_from_slice(keys.get(..=found.path.len()).unwrap_or_default());
        }
        Some(found)
    }

    fn key(&mut self, depth: usize, word: Word<'w>) -> Origin {
        if let Some((_, at)) = self.keys.get(depth).filter(|((key, _), _)| std::ptr::eq(*key, word.0)) {
            return *at;
        }
        let at = Origin::new(self.path, word.1, [&shorten(word.0), ":"].concat().into());
        self.keys.truncate(depth);
        self.keys.push((word, at));
        at
    }
}

/// A text that tells one leaf from any other, and from a line of any config. False if it may not, because an escape
/// has put into a word the mark that ends one.
fn spell(verb: Verb, keys: &[Word<'_>], value: Option<Word<'_>>, text: &mut String) -> bool {
    text.clear();
    text.push_str(if verb == Verb::Set { "\n+" } else { "\n-" });
    for (word, _) in keys.iter().chain(&value) {
        text.push_str(word);
        text.push('\0');
    }
    text.push(if value.is_some() { '=' } else { ':' });
    memchr::memchr_iter(0, text.as_bytes()).count() == keys.len() + usize::from(value.is_some())
}

/// In place of a line, each of its origins has the depth of the key that it cites.
fn statement<'w>(
    verb: Verb,
    keys: &[Word<'w>],
    value: Option<Word<'w>>,
    leaves: &mut Leaves<'w>,
    recall: &mut Recall,
) -> Option<Statement> {
    let words: Vec<&str> = keys.iter().chain(&value).map(|(word, _)| *word).collect();
    let reading = Reading::new(verb, &words, recall)?;
    let (path, understood) = (leaves.path, reading.understood);
    let mut origin = |position: usize| {
        let depth = position.min(keys.len().saturating_sub(1));
        let key @ (word, line) = (words.get(depth).copied().unwrap_or_default(), depth as u32);
        match value.filter(|_| depth + 1 == keys.len() && understood > keys.len()) {
            Some((value, _)) => Origin::new(path, line, [&shorten(word), ": ", &shorten(value)].concat().into()),
            None => leaves.key(depth, key),
        }
    };
    let step_lines: Box<[Origin]> = (0..reading.path.len()).map(&mut origin).collect();
    let at = match reading.end {
        End::Unread | End::Refused(_) | End::TooMany if understood < keys.len() => {
            let above: Vec<_> = words.iter().take(understood).map(|word| shorten(word)).collect();
            Origin::new(path, understood as u32, text!("{}: …", above.join(": ")))
        }
        _ if step_lines.len() >= understood.min(keys.len()) => *step_lines.last()?,
        _ => origin(understood.saturating_sub(1)),
    };
    Some(Statement { step_lines, ..reading.located(verb, at) })
}
