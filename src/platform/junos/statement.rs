//! Turns a path of words, from a command or from braces, into statements.

use super::schema::{Node, ROOT, Value};
use crate::model::{Origin, Text, clip, text};
use crate::syntax::tree::{End, Statement, Step, Verb, Word, remembered_at};
use crate::syntax::words::is_placeholder;

/// The key that stands for whatever a block holds and rocelint does not read.
pub const UNREAD: &str = "…";
const LONGEST_QUOTE: usize = 240;

type Key = &'static str;

/// How a path is written, which decides how it is quoted.
#[derive(Clone, Copy)]
pub struct Spelling<'a> {
    /// The verb or tag in front of it.
    pub lead: &'a str,
    /// Where the words of its own line start. Those before are its blocks'.
    pub own: usize,
    pub is_block: bool,
    pub tail: &'static str,
}

pub struct Reading {
    pub statements: Vec<Statement>,
    /// How many keys lead to what a tag such as `inactive:` covers, if that is read.
    pub tagged: Option<usize>,
}

/// A word that led into a block, and how many nodes and keys there were after it.
struct Stage<'w> {
    word: &'w str,
    nodes: usize,
    keys: usize,
}

/// Follows words through the schema. Most statements start as the one before did, so it goes on from where they part.
#[derive(Default)]
pub struct Walk<'w> {
    stages: Vec<Stage<'w>>,
    nodes: Vec<&'static Node>,
    path: Vec<Key>,
    verb: Verb,
    found: Vec<Statement>,
    /// The words that were understood, and may be quoted.
    shown: Vec<Word<'w>>,
    tagged: Option<usize>,
    /// Room to build a quote in, and the key by which a statement is remembered.
    text: String,
    key: String,
}

pub fn intern(word: &str) -> &'static str {
    Text::new(word).as_str()
}

impl<'w> Walk<'w> {
    /// `words` is not empty.
    pub fn read(&mut self, verb: Verb, words: &[Word<'w>], spelling: Spelling<'_>, file: Text) -> Reading {
        (self.verb, self.tagged) = (verb, None);
        self.run(words, spelling);
        let own_line = words.get(spelling.own).or(words.last()).map_or(0, |(_, line)| *line);
        // A block's own line has been read before, so it is what the block is cited by.
        let at = Origin::new(file, own_line, self.quote(own_line, spelling));
        self.found.iter_mut().for_each(|statement| statement.at = at);
        Reading { statements: std::mem::take(&mut self.found), tagged: self.tagged }
    }

    /// The same for a statement in braces that has no tag.
    pub fn read_untagged(&mut self, words: &[Word<'w>], spelling: Spelling<'_>, file: Text) -> Reading {
        let own_line = words.get(spelling.own).map_or(0, |(_, line)| *line);
        let mut key = std::mem::take(&mut self.key);
        spelling.tail.clone_into(&mut key);
        for (position, (word, line)) in words.iter().enumerate() {
            key.push_str(match (position < spelling.own, *line < own_line) {
                (true, true) => "\n<",
                (true, false) => "\n=",
                _ => "\n>",
            });
            key.push_str(word);
        }
        let statements =
            remembered_at(&key, file, own_line, &mut || self.read(Verb::Set, words, spelling, file).statements);
        self.key = key;
        Reading { statements, tagged: None }
    }

    fn quote(&mut self, own_line: u32, spelling: Spelling<'_>) -> Text {
        let text = &mut self.text;
        spelling.lead.clone_into(text);
        text.push(' ');
        let start = text.len();
        for (position, (word, _)) in self.shown.iter().filter(|(_, line)| *line >= own_line).enumerate() {
            if position > 0 {
                text.push(' ');
            }
            text.push_str(word);
        }
        if text.len() - start > LONGEST_QUOTE {
            let clipped = clip(&text[start..], LONGEST_QUOTE);
            text.replace_range(start.., &clipped);
        }
        text.push_str(spelling.tail);
        text.trim_start().into()
    }

    /// Goes back to the last stage that these words lead to as well, and gives how many of them that takes.
    fn resume(&mut self, words: &[Word<'w>]) -> usize {
        let is_same =
            |(stage, (word, _)): &(&Stage<'w>, &Word<'w>)| std::ptr::eq(stage.word, *word) || stage.word == *word;
        let shared = self.stages.iter().zip(words).take_while(is_same).count();
        self.stages.truncate(shared);
        let (nodes, keys) = self.stages.last().map_or((0, 0), |last| (last.nodes, last.keys));
        self.nodes.truncate(nodes);
        self.nodes.extend((nodes == 0).then(|| &*ROOT));
        self.path.truncate(keys);
        self.shown.clear();
        self.shown.extend_from_slice(&words[..shared]);
        shared
    }

    fn run(&mut self, words: &[Word<'w>], spelling: Spelling<'_>) {
        // In braces, a tag may cover the statement's own words.
        let shared = self.resume(if spelling.tail.is_empty() { words } else { &words[..spelling.own] });
        let mut rest = (shared..).zip(words[shared..].iter().copied());
        // The last keyword has yielded no statement yet.
        let mut is_pending = shared > 0;
        while let (Some((position, word)), Some(node)) = (rest.next(), self.nodes.last().copied()) {
            let keyword = node.keyword(word.0);
            let value = node.value.as_ref().filter(|_| is_pending && (keyword.is_none() || node.children.is_empty()));
            if let Some(kind) = value.or((word.0 == "[" && node.any_name().is_some()).then_some(&Value::List)) {
                if !self.value(kind, word, &mut rest.by_ref().map(|(_, word)| word)) {
                    return;
                }
                is_pending = false;
                if node.children.is_empty() {
                    self.nodes.pop();
                    self.path.pop();
                }
                continue;
            }
            let Some(child) = keyword.or_else(|| node.any_name().filter(|_| !self.is_variable(word.0))) else {
                // One line can set several things on a port or a unit, and where an unread one ends is not known.
                let is_port = matches!(self.path[..], [.., "interfaces" | "interface-range", _] | [.., "unit", _]);
                let is_read = |(later, _): &Word<'_>| node.children.iter().any(|child| child.keyword == *later);
                let hides_more = is_port && position >= spelling.own && words[position..].iter().any(is_read);
                return self.stop(node, word, hides_more);
            };
            self.shown.push(word);
            let (name, unit) = self.split_unit(word.0);
            let is_named = keyword.is_none() || node.keyword == "family";
            self.path.push(if keyword.is_some() { child.keyword } else { intern(name) });
            if position == spelling.own || is_named && self.tagged == Some(self.path.len() - 1) || spelling.is_block {
                self.tagged = Some(self.path.len()).filter(|_| position >= spelling.own);
            }
            self.nodes.push(if matches!(self.path[..], ["groups", _]) { &ROOT } else { child });
            if let Some((unit, units)) = unit.and_then(|unit| Some((unit, child.keyword("unit")?))) {
                self.path.extend(["unit", intern(unit)]);
                self.nodes.extend([units].into_iter().chain(units.any_name()));
            }
            is_pending = !child.is_flag();
            if child.is_flag() {
                self.flag(child);
                self.nodes.pop();
            } else if self.stages.len() == position && self.nodes.last().is_some_and(|node| !node.children.is_empty()) {
                self.stages.push(Stage { word: word.0, nodes: self.nodes.len(), keys: self.path.len() });
            }
        }
        let (Some(node), true) = (self.nodes.last().copied(), is_pending) else { return };
        let is_bare_set = self.verb == Verb::Set && !spelling.is_block && node.children.is_empty();
        match &node.value {
            Some(_) if is_bare_set => self.emit(End::Unread),
            None if is_bare_set && node.keyword != "*" => self.skip(),
            _ => self.emit(End::Nothing),
        }
    }

    /// In a group, `<et-*>` is a pattern.
    fn is_variable(&self, word: &str) -> bool {
        let is_in_group = self.path.first() == Some(&"groups");
        is_placeholder(word) && !(is_in_group && word.starts_with('<')) || word.starts_with("{%") || word == UNREAD
    }

    /// `et-0/0/1.0` is short for `et-0/0/1 unit 0`.
    fn split_unit(&self, word: &'w str) -> (&'w str, Option<&'w str>) {
        let is_interface = self.path.last() == Some(&"interfaces") && !word.starts_with('<');
        is_interface.then(|| word.split_once('.')).flatten().map_or((word, None), |(name, unit)| (name, Some(unit)))
    }

    fn emit(&mut self, end: End) {
        self.emit_below(None, self.verb, end);
    }

    fn emit_below(&mut self, step: Option<Step>, verb: Verb, end: End) {
        let mut path = Vec::with_capacity(self.path.len() + usize::from(step.is_some()));
        path.extend(self.path.iter().map(|key| Step::One(key)));
        path.extend(step);
        self.found.push(Statement::new(verb, path, end, Origin::default()));
    }

    fn skip(&mut self) {
        self.emit_below(Some(Step::One(UNREAD)), self.verb, End::Skipped);
    }

    fn stop(&mut self, node: &Node, (word, line): Word<'w>, hides_more: bool) {
        self.shown.push((UNREAD, line));
        if self.is_variable(word) && !(node.is_open && node.children.is_empty()) {
            self.emit(End::Unknown);
        } else if node.ignores(word) && !hides_more {
            self.skip();
        } else {
            self.emit(End::Unread);
        }
    }

    fn flag(&mut self, flag: &Node) {
        let own = self.path.pop();
        if self.verb == Verb::Set && flag.rivals.is_some() {
            self.emit_below(flag.rivals.clone(), Verb::Unset, End::Nothing);
        }
        self.emit_below(own.map(Step::One), self.verb, End::Nothing);
    }

    /// Whether it was understood.
    fn value(&mut self, kind: &Value, word: Word<'w>, rest: &mut dyn Iterator<Item = Word<'w>>) -> bool {
        let end = match (kind, word.0.parse::<u64>()) {
            (Value::Text, _) => End::Prose(intern(word.0)),
            (Value::List, _) => return self.list(word, rest),
            _ if is_placeholder(word.0) => End::Unknown,
            (Value::Number(range), Ok(number)) if !range.contains(&number) => {
                End::Refused(text!("the value must be from {} to {}", range.start(), range.end()))
            }
            (Value::Number(_), Err(_)) => End::Unread,
            _ => End::Value(intern(word.0)),
        };
        self.shown.push(if matches!(end, End::Value(_) | End::Refused(_)) { word } else { (UNREAD, word.1) });
        let is_understood = !matches!(end, End::Unknown | End::Unread);
        self.emit(end);
        is_understood
    }

    fn list(&mut self, first: Word<'w>, rest: &mut dyn Iterator<Item = Word<'w>>) -> bool {
        let (mut items, mut is_closed) = (vec![first], first.0 != "[");
        while !is_closed && let Some(word) = rest.next() {
            is_closed = word.0 == "]";
            items.push(word);
        }
        let values = items.iter().filter(|(word, _)| !matches!(*word, "[" | "]"));
        // A variable there, such as `${node}`, names a group that is not shown.
        let names_groups = self.verb == Verb::Set && self.path.last() == Some(&"apply-groups");
        let is_known = |(word, _): &&Word<'_>| is_closed && (names_groups || !is_placeholder(word));
        for (word, _) in values.clone().filter(is_known) {
            self.emit_below(Some(Step::One(intern(word))), self.verb, End::Nothing);
        }
        if !is_closed || !values.clone().all(|word| is_known(&word)) {
            self.shown.push((UNREAD, first.1));
            self.emit(End::Unread);
            return false;
        }
        self.shown.extend(items);
        true
    }
}
