//! The statements that are read, from `grammars/junos.schema`.
//!
//! There `a { }` is a block, `a` a flag, `a=KIND` a leaf, and `*` any name. `a|b` defines both alike, and `a/b` are
//! flags that replace each other. `a~` is noted without its content. `...` lets a block hold words that are passed
//! over. `@name { }` at the top defines a part, which `@name` includes.

use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use crate::syntax::tree::Step;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Word,
    /// Free text, which is never shown.
    Text,
    List,
    Number(RangeInclusive<u64>),
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub keyword: &'static str,
    pub value: Option<Value>,
    pub children: Vec<Node>,
    /// The flags that setting this one clears.
    pub rivals: Option<Step>,
    pub is_open: bool,
}

pub static ROOT: LazyLock<Node> = LazyLock::new(|| {
    let lines = include_str!("../../../grammars/junos.schema").lines().filter(|line| !line.starts_with('#'));
    let written = block(&mut lines.flat_map(str::split_whitespace).peekable());
    let mut root = written.clone();
    root.children.retain(|child| !child.keyword.starts_with('@'));
    root.include(&written.children);
    root
});

/// They may stand in any block.
static ANYWHERE: LazyLock<Node> = LazyLock::new(|| {
    block(&mut "apply-groups|apply-groups-except=list apply-flags~ apply-macro~".split(' ').peekable())
});

fn block(tokens: &mut std::iter::Peekable<impl Iterator<Item = &'static str>>) -> Node {
    let mut parent = Node::default();
    while let Some(token) = tokens.next().filter(|token| *token != "}") {
        if token == "..." {
            parent.is_open = true;
            continue;
        }
        let mut node = tokens.next_if_eq(&"{").map(|_| block(tokens)).unwrap_or_default();
        let (keywords, kind) = token.split_once('=').unwrap_or((token, ""));
        node.is_open |= keywords.ends_with('~');
        node.value = match kind {
            "word" => Some(Value::Word),
            "text" => Some(Value::Text),
            "list" => Some(Value::List),
            _ => kind
                .split_once("..")
                .and_then(|(low, high)| Some(Value::Number(low.parse().ok()?..=high.parse().ok()?))),
        };
        for keyword in keywords.trim_end_matches('~').split(['|', '/']) {
            let rivals = || Step::Many(Arc::new(keywords.split('/').filter(|rival| *rival != keyword).collect()));
            parent.children.push(Node { keyword, rivals: keywords.contains('/').then(rivals), ..node.clone() });
        }
    }
    parent
}

impl Node {
    fn include(&mut self, parts: &[Self]) {
        while let Some(position) = self.children.iter().position(|child| child.keyword.starts_with('@')) {
            let name = self.children.remove(position).keyword;
            for part in parts.iter().filter(|part| part.keyword == name) {
                self.children.extend(part.children.iter().cloned());
                self.is_open |= part.is_open;
            }
        }
        self.children.iter_mut().for_each(|child| child.include(parts));
    }

    pub fn keyword(&self, word: &str) -> Option<&Self> {
        let is_named = |child: &&Self| child.keyword == word && word != "*";
        let anywhere = || word.starts_with("apply-").then(|| ANYWHERE.children.iter().find(is_named))?;
        self.children.iter().find(is_named).or_else(anywhere)
    }

    pub fn any_name(&self) -> Option<&Self> {
        self.children.iter().find(|child| child.keyword == "*")
    }

    pub fn is_flag(&self) -> bool {
        self.value.is_none() && self.children.is_empty() && !self.is_open
    }

    /// Whether an unknown word can be passed over. The start of a keyword may be that keyword, shortened or cut.
    pub fn ignores(&self, word: &str) -> bool {
        let shortens = |child: &Self| child.keyword.strip_prefix(word).is_some_and(|rest| !rest.starts_with('-'));
        self.is_open && !self.children.iter().any(shortens)
    }
}
