//! YAML, read by `saphyr-parser` into nodes that know their lines. Every scalar stays text.

use rustc_hash::FxHashMap;
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput};

use super::{Form, MAX_DEPTH, Malformed, Node, TOO_DEEP, Tag, line_in_file, plain_yaml};

type Result<T> = std::result::Result<T, Malformed>;

/// The most that anchors and aliases may copy, counting each node and each 64 bytes of text as one.
const MOST_COPIED: usize = 250_000;

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    first_line: u32,
    anchors: FxHashMap<usize, Node<'a>>,
    copied: usize,
}

/// One node for each document in `text`, which starts on `first_line`.
pub fn parse(text: &str, first_line: u32) -> Result<Vec<Node<'_>>> {
    plain_yaml::parse(text, first_line).map_or_else(|| parse_any(text, first_line), |root| Ok(vec![root]))
}

pub fn parse_any(text: &str, first_line: u32) -> Result<Vec<Node<'_>>> {
    let parser = Parser::new_from_str(text);
    let mut reader = Reader { parser, first_line, anchors: FxHashMap::default(), copied: 0 };
    let mut documents = Vec::new();
    loop {
        match reader.event()? {
            (Event::StreamEnd, _) => return Ok(documents),
            (event, at) => documents.extend(reader.node(event, at, 0)?),
        }
    }
}

/// Its weight as [`MOST_COPIED`] counts it, and its depth.
fn measure(node: &Node<'_>) -> (usize, usize) {
    let own = 1 + (node.key.len() + node.value.as_ref().map_or(0, |value| value.len())) / 64;
    node.children.iter().map(measure).fold((own, 0), |all, child| (all.0 + child.0, all.1.max(child.1 + 1)))
}

impl<'a> Reader<'a> {
    fn refuse(&self, at: Marker, reason: &str) -> Malformed {
        let line = line_in_file(self.first_line, at.line());
        Malformed { format: "YAML", line, column: at.col() + 1, reason: reason.to_owned(), is_cut_short: false }
    }

    fn event(&mut self) -> Result<(Event<'a>, Marker)> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, span.start)),
            // The scanner looks ahead, so it may reach its own limit on brackets first.
            Some(Err(error)) if error.info().contains("recursion limit") => Err(self.refuse(*error.marker(), TOO_DEEP)),
            Some(Err(error)) => Err(self.refuse(*error.marker(), error.info())),
            None => Ok((Event::StreamEnd, Marker::default())),
        }
    }

    /// The node that an event starts, if it starts one.
    fn node(&mut self, event: Event<'a>, at: Marker, depth: usize) -> Result<Option<Node<'a>>> {
        let line = line_in_file(self.first_line, at.line());
        let mut node = Node { line, value_line: line, ..Node::default() };
        let anchor = match event {
            Event::Alias(anchor) => return self.alias(anchor, at, depth).map(Some),
            Event::Scalar(text, style, anchor, tag) => {
                node.value_line += u32::from(matches!(style, ScalarStyle::Literal | ScalarStyle::Folded));
                node.form = match style {
                    ScalarStyle::Plain => Form::Plain,
                    ScalarStyle::Literal => Form::Literal,
                    ScalarStyle::Folded => Form::Folded,
                    _ => Form::Quoted,
                };
                node.tag = match tag {
                    Some(tag) if tag.suffix == "unsafe" => Tag::Unsafe,
                    Some(tag) if tag.suffix == "binary" || !tag.is_yaml_core_schema() => Tag::Opaque,
                    _ => Tag::None,
                };
                let is_null = style == ScalarStyle::Plain && matches!(&*text, "" | "~" | "null");
                node.value = Some(text).filter(|_| !is_null);
                anchor
            }
            Event::SequenceStart(..) | Event::MappingStart(..) if depth >= MAX_DEPTH => {
                return Err(self.refuse(at, TOO_DEEP));
            }
            Event::SequenceStart(anchor, _) => {
                node.form = Form::List;
                while let Some(item) = self.child(depth)? {
                    node.children.push(item);
                }
                anchor
            }
            Event::MappingStart(anchor, _) => {
                (node.form, node.children) = (Form::Map, Vec::with_capacity(1));
                while let Some(key) = self.child(depth)? {
                    let value = self.child(depth)?.unwrap_or_default();
                    node.children.push(Node { key: key.value.unwrap_or_default(), line: key.line, ..value });
                }
                anchor
            }
            _ => return Ok(None),
        };
        if anchor != 0 {
            self.count(measure(&node).0, at)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(Some(node))
    }

    /// `None` at the end of a collection.
    fn child(&mut self, depth: usize) -> Result<Option<Node<'a>>> {
        let (event, at) = self.event()?;
        self.node(event, at, depth + 1)
    }

    fn alias(&mut self, anchor: usize, at: Marker, depth: usize) -> Result<Node<'a>> {
        let original = self.anchors.get(&anchor).ok_or_else(|| self.refuse(at, "an alias refers to itself"))?;
        let ((weight, height), copy) = (measure(original), original.clone());
        if depth + height > MAX_DEPTH {
            return Err(self.refuse(at, TOO_DEEP));
        }
        self.count(weight, at).map(|()| copy)
    }

    fn count(&mut self, weight: usize, at: Marker) -> Result<()> {
        self.copied += weight;
        if self.copied > MOST_COPIED {
            return Err(self.refuse(at, "its aliases expand to more than the limit of 250,000 values"));
        }
        Ok(())
    }
}
