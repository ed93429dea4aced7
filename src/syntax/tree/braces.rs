//! Text in which `{ }` nests, `;` ends a statement and `[ ]` holds a list. Each statement is a path of words.

use super::{MAX_DEPTH, Malformed, TOO_DEEP, Word, WordBytes};
use crate::syntax::transcript::Line;

/// Each statement repeats the words of the blocks around it, so those are bounded.
const MOST_OPEN_WORDS: usize = 512;
/// Each belongs to the statement that follows it, on its own line or the next.
pub const TAGS: [&str; 5] = ["inactive:", "active:", "replace:", "delete:", "protect:"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Block,
    Semicolon,
    /// The line just stops.
    Nothing,
}

#[derive(Clone, Copy)]
enum Token<'a> {
    Word(&'a str),
    Open,
    Close,
    Semicolon,
}

/// Splits lines into tokens. Strings and comments may span lines.
#[derive(Default)]
struct Lexer {
    /// What ends the string or comment that is open, and the line that it starts on.
    awaited: Option<(&'static str, u32)>,
}

impl Lexer {
    fn tokens<'a>(&mut self, line: &Line<'a>) -> impl Iterator<Item = Token<'a>> {
        let (mut rest, number) = (self.pass(line.text).1, line.number);
        std::iter::from_fn(move || {
            loop {
                rest = rest.trim_ascii_start();
                let (token, length) = match rest.as_bytes() {
                    [] | [b'#', ..] => return None,
                    [b'/', b'*', ..] => {
                        self.awaited = Some(("*/", number));
                        rest = self.pass(&rest[2..]).1;
                        continue;
                    }
                    [b'"', ..] => {
                        self.awaited = Some(("\"", number));
                        let string;
                        (string, rest) = self.pass(&rest[1..]);
                        return Some(Token::Word(string));
                    }
                    [b'{', ..] if template_length(rest).is_none() => (Token::Open, 1),
                    [b'}', ..] => (Token::Close, 1),
                    [b';', ..] => (Token::Semicolon, 1),
                    [b'[' | b']', ..] => (Token::Word(&rest[..1]), 1),
                    _ => {
                        let length = word_length(rest);
                        (Token::Word(&rest[..length]), length)
                    }
                };
                rest = &rest[length..];
                return Some(token);
            }
        })
    }

    fn add_words<'a>(&mut self, line: &Line<'a>, number: u32, words: &mut Vec<Word<'a>>) {
        for token in self.tokens(line) {
            match token {
                Token::Word(word) => words.push((word, number)),
                Token::Open | Token::Close => words.push(("{{", number)),
                Token::Semicolon => {}
            }
        }
    }

    /// The part of a line that is in the open string or comment, and what follows it.
    fn pass<'a>(&mut self, text: &'a str) -> (&'a str, &'a str) {
        let Some((end, _)) = self.awaited else { return ("", text) };
        let is_escaped =
            |at: &usize| end == "\"" && text[..*at].bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
        let Some(at) = text.match_indices(end).map(|(at, _)| at).find(|at| !is_escaped(at)) else { return (text, "") };
        self.awaited = None;
        (&text[..at], &text[at + end.len()..])
    }
}

/// A template's `{{ value }}`, `{% tag %}` or `${value}` is part of a word.
fn template_length(text: &str) -> Option<usize> {
    let (_, end) = [("{{", "}}"), ("{%", "%}"), ("${", "}")].into_iter().find(|(start, _)| text.starts_with(start))?;
    Some(text.as_bytes().windows(end.len()).take(256).position(|own| own == end.as_bytes())? + end.len())
}

fn word_length(text: &str) -> usize {
    static PLAIN: WordBytes = WordBytes::without(b"{}$;\"[]");
    let (mut length, mut has_bracket) = (PLAIN.length(text.as_bytes()), false);
    while let Some(byte) = text.as_bytes().get(length) {
        length += match byte {
            b'{' | b'$' if template_length(&text[length..]).is_some() => template_length(&text[length..]).unwrap_or(1),
            b'{' | b'}' | b';' | b'"' => break,
            b']' if !has_bracket => break,
            _ if byte.is_ascii_whitespace() => break,
            _ => 1,
        };
        has_bracket = *byte == b'[' || has_bracket && *byte != b']';
    }
    length
}

/// Whether a line opens a block, closes one, or ends a statement.
pub fn is_statement(line: &Line<'_>) -> bool {
    line.text.starts_with("/*") || Lexer::default().tokens(line).any(|token| !matches!(token, Token::Word(_)))
}

/// The words of the command on the first line, and how many lines it takes. A string may run on, if it ends.
pub fn command<'a>(lines: &[Line<'a>]) -> (Vec<Word<'a>>, usize) {
    const MOST_LINES: usize = 64;
    let (mut lexer, mut words) = (Lexer::default(), Vec::with_capacity(16));
    for (position, line) in lines.iter().take(MOST_LINES).enumerate() {
        if position > 0 && line.first_word() == lines[0].first_word() {
            break;
        }
        lexer.add_words(line, lines[0].number, &mut words);
        if lexer.awaited.is_none() {
            return (words, position + 1);
        }
    }
    (words, 1)
}

/// The words of a command, unless a string or comment is open at the end of its line.
pub fn whole_command<'a>(line: &Line<'a>) -> Option<Vec<Word<'a>>> {
    let (mut lexer, mut words) = (Lexer::default(), Vec::with_capacity(16));
    lexer.add_words(line, line.number, &mut words);
    lexer.awaited.is_none().then_some(words)
}

/// Reads until every block that the first line opens is closed, and gives the number of lines taken. `visit` gets
/// each statement's path, the position of its own first word in that, and how it ends.
pub fn read<'a>(lines: &[Line<'a>], mut visit: impl FnMut(&[Word<'a>], usize, Ending)) -> Result<usize, Malformed> {
    let fault = |line: u32, indent: u32, reason: &str| Malformed {
        format: "config",
        line,
        column: indent as usize + 1,
        reason: reason.to_owned(),
        is_cut_short: false,
    };
    let (mut lexer, mut path, mut start) = (Lexer::default(), Vec::new(), 0);
    // Each open block's line, and where its words start.
    let mut blocks: Vec<(&Line<'a>, usize)> = Vec::new();
    // The first block whose `}` is indented less than it is, which is where one is most likely missing.
    let mut suspect = None;
    for (position, line) in lines.iter().enumerate() {
        for token in lexer.tokens(line) {
            match token {
                Token::Word(word) => path.push((word, line.number)),
                Token::Open if blocks.len() >= MAX_DEPTH || path.len() > MOST_OPEN_WORDS => {
                    return Err(fault(line.number, line.indent, TOO_DEEP));
                }
                Token::Open => {
                    visit(&path, start, Ending::Block);
                    blocks.push((line, start));
                    start = path.len();
                }
                Token::Semicolon | Token::Close => {
                    if path.len() > start {
                        visit(&path, start, Ending::Semicolon);
                    }
                    if let Token::Close = token {
                        let stray = || fault(line.number, line.indent, "this `}` closes no block");
                        let opener;
                        (opener, start) = blocks.pop().ok_or_else(stray)?;
                        suspect = suspect.or((line.indent < opener.indent).then_some(opener));
                    }
                    path.truncate(start);
                }
            }
        }
        let next = lines.get(position + 1).map_or("", |next| next.text);
        let in_list =
            || path[start..].iter().rfind(|(word, _)| matches!(*word, "[" | "]")).is_some_and(|last| last.0 == "[");
        let is_only_tags = || position + 1 < lines.len() && path[start..].iter().all(|(word, _)| TAGS.contains(word));
        let is_continued =
            || is_only_tags() || next.starts_with(['{', '[', ']', ';']) && template_length(next).is_none();
        if lexer.awaited.is_some() || path.len() > start && path.len() < 8192 && (is_continued() || in_list()) {
            continue;
        }
        if path.len() > start {
            visit(&path, start, Ending::Nothing);
            path.truncate(start);
        }
        if blocks.is_empty() {
            return Ok(position + 1);
        }
    }
    match (lexer.awaited, suspect.or(blocks.last().map(|(line, _)| *line))) {
        (Some((end, line)), _) => Err(fault(line, 0, &format!("no `{end}` ends what starts on this line"))),
        (None, Some(line)) => Err(fault(line.number, line.indent, "no `}` closes the block that opens here")),
        (None, None) => Err(fault(lines.last().map_or(1, |last| last.number), 0, "no `]` ends this list")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::transcript::Document;

    fn leaves(text: &str) -> Result<Vec<String>, u32> {
        let (document, mut found) = (Document::new("x".into(), text), Vec::new());
        let visit = |path: &[Word<'_>], _, ending| {
            let words: Vec<&str> = path.iter().map(|(word, _)| *word).collect();
            found.extend((ending != Ending::Block).then(|| words.join("|")));
        };
        read(document.lines(), visit).map_err(|fault| fault.line)?;
        Ok(found)
    }

    #[test]
    fn strings_comments_and_lists_hide_their_marks() {
        let text = "a { /* } \n ; */ b \"x \\\" }\n y\"; ## }\n c [d\n e-[1]];\n f {{ g }};\n}";
        assert_eq!(leaves(text).unwrap(), ["a|b|x \\\" }", "a|c|[|d|e-[1]|]", "a|f|{{ g }}"]);
    }

    #[test]
    fn a_missing_brace_is_placed_by_indentation() {
        assert_eq!(leaves("a {\n  b {\n    c;\n  d {\n  }\n}\n"), Err(2));
    }
}
