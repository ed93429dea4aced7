//! JSON, read by `serde_json` into nodes that know their lines.

use std::fmt;
use std::iter::Peekable;

use memchr::Memchr;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::{Form, MAX_DEPTH, Malformed, Node, TOO_DEEP, line_in_file};

/// Bounds the memory that a tree takes.
const MAX_VALUES: usize = 2_000_000;

/// Reads the value at the start of `text`, which is on line `first_line`, and gives its length in bytes too.
pub fn parse(text: &str, first_line: u32) -> Result<(Node<'_>, usize), Malformed> {
    let line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).peekable();
    let mut cursor = Cursor { text, offset: 0, line: first_line, line_ends, values: 0 };
    let mut root = Node { line: first_line, ..Node::default() };
    let mut json = serde_json::Deserializer::from_str(text);
    match (Filler { cursor: &mut cursor, node: &mut root, depth: 0 }).deserialize(&mut json) {
        Ok(()) => Ok((root, json.into_iter::<()>().byte_offset())),
        Err(error) => {
            let message = error.to_string();
            Err(Malformed {
                format: "JSON",
                line: line_in_file(first_line, error.line()),
                column: error.column().max(1),
                reason: match message.rsplit_once(" at line ") {
                    _ if error.is_eof() => "it ends before every brace is closed".to_owned(),
                    Some((reason, _)) => reason.to_owned(),
                    None => message,
                },
                is_cut_short: error.is_eof(),
            })
        }
    }
}

/// Follows the parser through the text, by the strings that it hands over.
struct Cursor<'a> {
    text: &'a str,
    /// Just past the last string.
    offset: usize,
    line: u32,
    line_ends: Peekable<Memchr<'a>>,
    /// How many keys and values have been read.
    values: usize,
}

impl Cursor<'_> {
    fn move_to(&mut self, offset: usize) {
        self.offset = offset;
        while self.line_ends.next_if(|end| *end < offset).is_some() {
            self.line += 1;
        }
    }

    /// A string without escapes is a part of the text.
    fn pass_plain_string(&mut self, string: &str) {
        self.move_to(string.as_ptr().addr() - self.text.as_ptr().addr() + string.len() + 1);
    }

    fn pass_string(&mut self) {
        let mut bytes = self.text.as_bytes().get(self.offset..).unwrap_or_default().iter();
        bytes.find(|byte| **byte == b'"');
        while bytes.find(|byte| matches!(byte, b'"' | b'\\')) == Some(&b'\\') {
            bytes.next();
        }
        self.move_to(self.text.len() - bytes.len());
    }
}

/// Puts the next value into a node.
struct Filler<'f, 'a> {
    cursor: &'f mut Cursor<'a>,
    node: &'f mut Node<'a>,
    depth: usize,
}

impl<'a> Filler<'_, 'a> {
    fn filling<'f>(&'f mut self, node: &'f mut Node<'a>) -> Filler<'f, 'a> {
        Filler { cursor: self.cursor, node, depth: self.depth + 1 }
    }

    fn scalar<E>(self, value: impl ToString) -> Result<(), E> {
        (self.node.value, self.node.value_line) = (Some(value.to_string().into()), self.cursor.line);
        Ok(())
    }

    fn check_depth<E: Error>(&self) -> Result<(), E> {
        if self.depth < MAX_DEPTH { Ok(()) } else { Err(E::custom(TOO_DEEP)) }
    }
}

impl<'a> DeserializeSeed<'a> for Filler<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        self.cursor.values += 1;
        if self.cursor.values > MAX_VALUES {
            return Err(D::Error::custom("it has more than the limit of 2 million keys and values"));
        }
        deserializer.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Filler<'_, 'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.node.is_null = true;
        Ok(())
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.scalar(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.scalar(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.scalar(value)
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.scalar(value)
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.cursor.pass_string();
        self.node.form = Form::Quoted;
        self.scalar(value)
    }

    fn visit_borrowed_str<E>(self, value: &'a str) -> Result<(), E> {
        self.cursor.pass_plain_string(value);
        (self.node.value, self.node.value_line, self.node.form) = (Some(value.into()), self.cursor.line, Form::Quoted);
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<(), A::Error> {
        self.check_depth()?;
        self.node.form = Form::List;
        let mut item = Node::default();
        while items.next_element_seed(self.filling(&mut item))?.is_some() {
            self.node.children.push(Node { line: self.cursor.line, ..std::mem::take(&mut item) });
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut members: A) -> Result<(), A::Error> {
        self.check_depth()?;
        self.node.form = Form::Map;
        let mut key = Node::default();
        while members.next_key_seed(self.filling(&mut key))?.is_some() {
            let key = key.value.take().unwrap_or_default();
            let Self { cursor, node, depth } = &mut self;
            node.children.push(Node { key, line: cursor.line, ..Node::default() });
            if let Some(node) = node.children.last_mut() {
                members.next_value_seed(Filler { cursor, node, depth: *depth + 1 })?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_know_their_lines_whatever_is_escaped() {
        let text = "{\"a\\\"\\n\": \"\\\\\",\n\n\"b\\/c\": [1, true,\n\"x\"],\n\"d\": {\"e\":\n9100}} rest";
        let (root, length) = parse(text, 10).unwrap();
        let lines: Vec<(&str, u32)> = root.children.iter().map(|child| (&*child.key, child.line)).collect();
        assert_eq!(lines, [("a\"\n", 10), ("b/c", 12), ("d", 14)]);
        assert_eq!(root.get("d").and_then(|found| found.get("e")?.value.as_deref()), Some("9100"));
        assert_eq!(&text[length..], " rest");
    }

    #[test]
    fn an_error_has_its_position_in_the_file() {
        let error = parse("{\n\"a\": 1\n  \"b\": 2}", 5).unwrap_err().in_file("x.json".into());
        assert_eq!(error.message, "x.json:7:3: the JSON cannot be read: expected `,` or `}`");
    }

    #[test]
    fn values_stop_at_the_limit() {
        let text = format!("[{}null]", "null,".repeat(MAX_VALUES));
        assert!(parse(&text, 1).unwrap_err().reason.contains("2 million"));
    }

    #[test]
    fn nesting_stops_at_the_limit() {
        let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
        assert!(parse(&nested(MAX_DEPTH), 1).is_ok());
        assert!(parse(&nested(MAX_DEPTH + 1), 1).unwrap_err().reason.contains("limit of 64"));
    }
}
