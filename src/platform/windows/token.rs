//! A line of PowerShell as tokens, with its brackets matched.

use std::borrow::Cow;

use pest::Parser;
use pest_derive::Parser;

use crate::syntax::transcript::{Continuation, Line};

/// The most lines of an array that are joined.
const TALLEST_ARRAY: usize = 64;

#[derive(Parser)]
#[grammar = "../grammars/powershell.pest"]
struct Grammar;

#[derive(Clone, Copy, Debug)]
pub struct Token<'t> {
    pub rule: Rule,
    /// A string's is without its quotes, and an assignment's is the name of its variable.
    pub text: &'t str,
    /// No blank comes before it.
    pub is_attached: bool,
    /// How many tokens further a bracket closes, if it does so on this line.
    pub span: Option<usize>,
}

/// A line with its continuations, or with the lines of the array that it opens, and how many later lines that takes.
pub fn joined<'a>(first: &'a str, later: &[Line<'_>]) -> (Cow<'a, str>, usize) {
    let is_plain = |line: &&Line<'_>| line.text.starts_with(['\'', '"']) && !line.text.contains('#');
    let rows = later.iter().take(if first.ends_with("@(") { TALLEST_ARRAY } else { 0 }).take_while(is_plain);
    let elements: Vec<&str> = rows.map(|line| line.text.trim_end_matches(',')).collect();
    match later.get(elements.len()).filter(|end| !elements.is_empty() && end.text.starts_with(')')) {
        Some(end) => (format!("{first}{}{}", elements.join(","), end.text).into(), elements.len() + 1),
        None => Continuation::POWER_SHELL.join(first, later),
    }
}

/// Most commands are only names, parameters and pipes with blanks between, which need no grammar.
fn plain_tokens(line: &str) -> Option<Vec<Token<'_>>> {
    let token = |text| {
        let is_word = |word: &[u8]| word.iter().all(u8::is_ascii_alphanumeric);
        let rule = match str::as_bytes(text) {
            b"|" => Rule::pipe,
            [b'-', name @ ..] if name.first()?.is_ascii_alphabetic() && is_word(name) => Rule::parameter,
            name @ [first, ..] if *first != b'-' && name.split(|byte| *byte == b'-').all(is_word) => Rule::bare,
            _ => return None,
        };
        Some(Token { rule, text, is_attached: false, span: None })
    };
    line.split(' ').map(token).collect()
}

pub fn tokens(line: &str) -> Option<Vec<Token<'_>>> {
    if let tokens @ Some(_) = plain_tokens(line) {
        return tokens;
    }
    let (mut tokens, mut open, mut end) = (Vec::<Token<'_>>::new(), Vec::new(), 0);
    for pair in Grammar::parse(Rule::line, line).ok()?.filter(|pair| pair.as_rule() != Rule::EOI) {
        let (rule, whole, place) = (pair.as_rule(), pair.as_span(), tokens.len());
        match rule {
            Rule::open_block | Rule::open_group => open.push(place),
            Rule::close_block | Rule::close_group => {
                if let Some(start) = open.pop() {
                    tokens[start].span = Some(place - start);
                }
            }
            _ => {}
        }
        let inner = pair.into_inner().next().filter(|_| rule != Rule::parameter);
        let text = inner.map_or(whole.as_str(), |inner| inner.as_str());
        tokens.push(Token { rule, text, is_attached: place > 0 && whole.start() == end, span: None });
        end = whole.end();
    }
    Some(tokens)
}

/// The tokens inside the bracket that these start with, and those after it.
pub fn bracketed<'s, 't>(tokens: &'s [Token<'t>]) -> (&'s [Token<'t>], &'s [Token<'t>]) {
    let end = tokens.first().and_then(|first| first.span).unwrap_or(tokens.len()).min(tokens.len());
    (tokens.get(1..end).unwrap_or_default(), tokens.get(end + 1..).unwrap_or_default())
}

pub fn is_where(name: &str) -> bool {
    ["where-object", "where", "?"].iter().any(|own| name.eq_ignore_ascii_case(own))
}

/// Splits off one statement, with the token that ends it. A hash table or a filter on one line stays inside it.
pub fn statement<'s, 't>(tokens: &'s [Token<'t>]) -> (&'s [Token<'t>], Option<Token<'t>>, &'s [Token<'t>]) {
    let mut place = 0;
    while let Some(token) = tokens.get(place) {
        let is_value = token.text == "@{" || place > 0 && is_where(tokens[place - 1].text);
        match (token.rule, token.span) {
            (Rule::open_group, Some(span)) => place += span,
            (Rule::open_block, Some(span)) if is_value => place += span,
            (Rule::open_block | Rule::close_block | Rule::semicolon, _) => {
                return (&tokens[..place], Some(*token), &tokens[place + 1..]);
            }
            _ => {}
        }
        place += 1;
    }
    (tokens, None, &[])
}
