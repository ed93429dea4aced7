//! YAML as a program prints it: one key to a line, nested by indentation. That takes a fraction of a full parser's time.

use super::{Form, MAX_DEPTH, Node, WordBytes};

/// YAML looks no further for the colon after a key.
const LONGEST_KEY: usize = 1000;

struct Reader<'a> {
    /// From the first word of the current line, or empty at the end.
    rest: &'a str,
    indent: usize,
    line: u32,
    /// The children of the collections that are open. Each then takes no more room than it needs.
    open: Vec<Node<'a>>,
}

/// `None` for any other text, valid or not.
pub fn parse(text: &str, first_line: u32) -> Option<Node<'_>> {
    let mut reader = Reader { rest: text, indent: 0, line: first_line, open: Vec::new() };
    reader.skip_blank_lines()?;
    reader.collection(0).filter(|_| reader.rest.is_empty())
}

static PLAIN: WordBytes = WordBytes::without(b"#:");

fn is_printable(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}

impl<'a> Reader<'a> {
    fn skip_blank_lines(&mut self) -> Option<()> {
        loop {
            self.indent = self.rest.bytes().position(|byte| byte != b' ').unwrap_or(self.rest.len());
            self.rest = &self.rest[self.indent..];
            if !self.rest.starts_with(['\n', '#']) {
                return Some(());
            }
            let (comment, later) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
            (self.rest, self.line) = (Some(later).filter(|_| is_printable(comment))?, self.line.checked_add(1)?);
        }
    }

    fn end_line(&mut self) -> Option<()> {
        if !self.rest.is_empty() {
            (self.rest, self.line) = (self.rest.strip_prefix('\n')?, self.line.checked_add(1)?);
        }
        self.skip_blank_lines()
    }

    fn collection(&mut self, depth: usize) -> Option<Node<'a>> {
        if self.rest.is_empty() || depth + 1 >= MAX_DEPTH {
            return None;
        }
        let (indent, line) = (self.indent, self.line);
        let form = if self.rest.starts_with("- ") { Form::List } else { Form::Map };
        let start = self.open.len();
        while self.indent == indent && !self.rest.is_empty() {
            let child = if form == Form::List {
                (self.rest, self.indent) = (self.rest.strip_prefix("- ")?, indent + 2);
                self.collection(depth + 1)?
            } else {
                self.member(depth)?
            };
            self.open.push(child);
        }
        let children = self.open.split_off(start);
        Some(Node { line, value_line: line, form, children, ..Node::default() })
    }

    fn member(&mut self, depth: usize) -> Option<Node<'a>> {
        let (indent, line) = (self.indent, self.line);
        let (key, _) = self.scalar().filter(|(key, _)| key.len() < LONGEST_KEY)?;
        self.rest = self.rest.strip_prefix(':')?;
        let mut node = Node { key: key.into(), line, value_line: line, form: Form::Map, ..Node::default() };
        if let Some(rest) = self.rest.strip_prefix(" {}") {
            self.rest = rest;
        } else if let Some(rest) = self.rest.strip_prefix(' ') {
            self.rest = rest;
            (node.value, node.form) = self.scalar().map(|(value, form)| (Some(value.into()), form))?;
        } else {
            self.end_line().filter(|()| self.indent > indent)?;
            return Some(Node { key: node.key, line, ..self.collection(depth + 1)? });
        }
        self.end_line().map(|()| node)
    }

    fn scalar(&mut self) -> Option<(&'a str, Form)> {
        let bytes = self.rest.as_bytes();
        if let quote @ (b'\'' | b'"') = *bytes.first()? {
            let length = bytes[1..].iter().position(|byte| *byte == quote || *byte == b'\\')?;
            let text = Some(&self.rest[1..=length]).filter(|text| bytes[length + 1] == quote && is_printable(text))?;
            self.rest = &self.rest[length + 2..];
            return Some((text, Form::Quoted));
        }
        let mut length = 0;
        loop {
            length += PLAIN.length(&bytes[length..]);
            match bytes[length..] {
                [b' ' | b':', next, ..] if PLAIN.length(&[next]) == 1 => length += 1,
                [b':', b':', ..] => length += 1,
                _ => break,
            }
        }
        let text;
        (text, self.rest) = self.rest.split_at(length);
        ((bytes[0].is_ascii_alphanumeric() || bytes[0] == b'/') && text != "null").then_some((text, Form::Plain))
    }
}

#[cfg(test)]
mod tests {
    use super::super::yaml;
    use super::*;

    const CONFIG: &str = "# saved\n- header:\n    version: Cumulus Linux 5.12.0\n\n- set:\n    interface:\n      swp1-4,swp9:\n        description: 'to a: b'\n        ip:\n          address:\n            2001:db8::1/64: {}\n      \"10\":\n        - a: /b\n          c: d\n    qos: {}\n";

    #[test]
    fn whatever_it_reads_the_full_parser_reads_alike() {
        assert!(parse(CONFIG, 3).is_some());
        let mut random = fastrand::Rng::with_seed(1);
        let pieces: Vec<&str> = r#" |  |:|: |::|- |-|#| #|'|"|\|{}|[|,|&|*|!|?|null|~|é|---|..."#.split('|').collect();
        for _ in 0..5000 {
            let mut text = CONFIG.to_owned();
            let start = random.usize(..text.len());
            let end = (start + random.usize(..4) * random.usize(..4)).min(text.len());
            text.replace_range(
                start..end,
                random.choice(pieces.iter().chain(&["", "\n", "\t"]).collect::<Vec<_>>()).unwrap(),
            );
            if let Some(root) = parse(&text, 3) {
                assert_eq!(yaml::parse_any(&text, 3), Ok(vec![root]), "{text}");
            }
        }
    }
}
