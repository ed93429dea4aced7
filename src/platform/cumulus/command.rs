//! Reads `nv` command lines.

use std::borrow::Cow;

use super::statement::{Reading, Recall};
use crate::model::{Origin, Text};
use crate::syntax::tree::{Statement, Verb, WordBytes, shortened};

const VERBS: [&str; 8] = ["set", "unset", "show", "sh", "config", "con", "conf", "action"];
/// The most settings that one command is read for.
const MOST_SETTINGS: usize = 16;
/// A longer list of ports is cut, so that a report still shows the setting after it.
const WIDEST_WORD: usize = 60;

/// One run of `nv`.
pub struct Call<'a> {
    /// The words after `nv`, without quotes and options.
    words: Vec<Cow<'a, str>>,
    /// Those that start with `--`.
    options: Vec<Cow<'a, str>>,
    pub is_piped: bool,
}

/// The text after `nv`, if a line starts with that command or has it after `;`, `&&`, `do` or `then`.
pub fn arguments(line: &str) -> Option<&str> {
    let mut start = 0;
    memchr::memchr2_iter(b';', b'&', line.as_bytes()).chain([line.len()]).find_map(|end| {
        let command = &line[std::mem::replace(&mut start, end + 1)..end];
        if command.starts_with("nv set ") {
            return Some(&command["nv ".len()..]);
        }
        let rest = ["do ", "then ", "sudo ", "/usr/bin/"]
            .iter()
            .fold(command.trim_start(), |rest, word| rest.strip_prefix(word).unwrap_or(rest).trim_start());
        let (program, rest) = rest.split_once(' ')?;
        let verb = rest.split_ascii_whitespace().next().filter(|_| program.eq_ignore_ascii_case("nv"))?;
        VERBS.iter().any(|known| known.eq_ignore_ascii_case(verb)).then_some(rest.trim_start())
    })
}

pub fn is_nv(program: &str) -> bool {
    program.eq_ignore_ascii_case("nv") || program.ends_with("/nv")
}

/// Every run of `nv` on a line.
pub fn calls(line: &str) -> Vec<Call<'_>> {
    let (mut calls, mut rest) = (Vec::new(), line);
    while !rest.is_empty() {
        let mut words = Vec::with_capacity(16);
        while let Some(word) = take_plain_word(&mut rest).map(Cow::from).or_else(|| take_word(&mut rest)) {
            words.push(word);
        }
        let (length, is_piped) = match rest.as_bytes() {
            [] | [b'#', ..] => (rest.len(), false),
            [b'|', b'|', ..] => (2, false),
            [mark, ..] => (1, *mark == b'|'),
        };
        rest = &rest[length..];
        words.truncate(words.iter().take_while(|word| !word.starts_with('>') && !word.starts_with("2>")).count());
        let program = words.iter().position(|word| !["do", "then", "sudo"].contains(&&**word));
        if let Some(program) = program.filter(|program| is_nv(&words[*program])) {
            words.drain(..=program);
            calls.push(Call::new(words, is_piped));
        }
    }
    calls
}

/// A word that needs no closer look, with the space after it.
fn take_plain_word<'a>(rest: &mut &'a str) -> Option<&'a str> {
    static PLAIN: WordBytes = WordBytes::without(b"#;&|'\"\\");
    let (word, later) = rest.split_at(PLAIN.length(rest.as_bytes()));
    *rest = later.strip_prefix(' ').or(later.is_empty().then_some(later)).filter(|_| !word.is_empty())?;
    Some(word)
}

/// The next word of a command, without its quotes. A quote that is left open runs to the end of the line.
fn take_word<'a>(rest: &mut &'a str) -> Option<Cow<'a, str>> {
    *rest = &rest[rest.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()..];
    let ends_word = |byte: u8| matches!(byte, b' ' | b'\t' | b';' | b'&' | b'|');
    let mut word = None::<Cow<'a, str>>;
    while let Some(first) = rest.bytes().next().filter(|first| !ends_word(*first) && (*first != b'#' || word.is_some()))
    {
        let quotes = usize::from(matches!(first, b'\'' | b'"'));
        let text = &rest[quotes..];
        let length = match first {
            b'\'' => text.find('\'').unwrap_or(text.len()),
            b'"' => unescaped(text, |byte| byte == b'"'),
            _ => unescaped(text, |byte| ends_word(byte) || matches!(byte, b'\'' | b'"')),
        };
        *rest = text.get(length + quotes..).unwrap_or_default();
        word = Some(word.map_or(text[..length].into(), |start| start + &text[..length]));
    }
    word
}

/// The length of a text up to the first of some marks that has no backslash before it.
fn unescaped(text: &str, is_mark: impl Fn(u8) -> bool) -> usize {
    let mut length = 0;
    while let Some(byte) = text.as_bytes().get(length).filter(|byte| !is_mark(**byte)) {
        length += 1 + usize::from(*byte == b'\\');
    }
    length.min(text.len())
}

/// A version of the config that NVUE keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Revision {
    Applied,
    Startup,
    /// A pending or an old one.
    Other,
}

impl<'a> Call<'a> {
    pub fn new(mut words: Vec<Cow<'a, str>>, is_piped: bool) -> Self {
        let mut options = Vec::new();
        if words.iter().any(|word| word.starts_with('-')) {
            let mut is_message = false;
            words.retain(|word| !std::mem::replace(&mut is_message, word == "-m" || word == "--message"));
            (options, words) = words.into_iter().partition(|word| word.starts_with("--"));
        }
        Self { words, options, is_piped }
    }

    pub fn into_owned(self) -> Call<'static> {
        let owned = |words: Vec<Cow<'_, str>>| words.into_iter().map(|word| word.into_owned().into()).collect();
        Call { words: owned(self.words), options: owned(self.options), is_piped: self.is_piped }
    }

    /// The revision that an `nv config` command names.
    pub fn revision(&self) -> Revision {
        let options = self.options.iter().map(|option| option.trim_start_matches("--").trim_start_matches("rev="));
        // The number after `--confirm` is a time.
        let is_timed = self.options.iter().any(|option| option == "--confirm");
        let revision = |word: &str| match word {
            "startup" => Some(Revision::Startup),
            "pending" => Some(Revision::Other),
            _ if word.parse::<u32>().is_ok() && !is_timed
                || word.starts_with("rev_")
                || word.starts_with("changeset") =>
            {
                Some(Revision::Other)
            }
            _ => None,
        };
        self.words.iter().skip(2).map(AsRef::as_ref).chain(options).find_map(revision).unwrap_or(Revision::Applied)
    }

    /// Whether its first words are these, or abbreviate them.
    pub fn is(&self, command: &[&str]) -> bool {
        let abbreviates = |(word, full): (&Cow<'_, str>, &&str)| word.len() > 1 && full.starts_with(&**word);
        self.words.len() >= command.len() && self.words.iter().zip(command).all(abbreviates)
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    pub fn word(&self, position: usize) -> Option<&str> {
        self.words.get(position).map(AsRef::as_ref)
    }

    pub fn verb(&self) -> Option<Verb> {
        let word = self.word(0)?;
        [("set", Verb::Set), ("unset", Verb::Unset)]
            .into_iter()
            .find_map(|(name, verb)| word.eq_ignore_ascii_case(name).then_some(verb))
    }

    pub fn words_after_verb(&self) -> Vec<&str> {
        self.words.iter().skip(1).map(AsRef::as_ref).collect()
    }

    /// Several, where it sets several fields of one object.
    pub fn statements(&self, path: Text, line: u32, recall: &mut Recall) -> Vec<Statement> {
        let mut statements = Vec::new();
        self.add_statements(path, line, recall, &mut statements);
        statements
    }

    pub fn add_statements(&self, path: Text, line: u32, recall: &mut Recall, statements: &mut Vec<Statement>) {
        let Some(verb) = self.verb() else { return };
        let typed = if verb == Verb::Set { "nv set" } else { "nv unset" };
        let mut words = self.words_after_verb();
        for _ in 0..MOST_SETTINGS {
            let Some(reading) = Reading::new(verb, &words, recall) else { break };
            let mut shown = String::with_capacity(128) + typed;
            for word in words.iter().take(reading.understood) {
                shown.push(' ');
                shown.push_str(&shorten(word));
            }
            shown.push_str(if words.len() > reading.understood { " …" } else { "" });
            let (taken, goes_on) = (reading.understood, reading.has_value() && words.len() > reading.understood);
            statements.push(reading.located(verb, Origin::new(path, line, shown.into())));
            if !goes_on {
                break;
            }
            words.drain(taken.saturating_sub(2)..taken);
        }
    }
}

pub fn shorten(word: &str) -> Cow<'_, str> {
    shortened(word, WIDEST_WORD)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_splits_into_its_runs_of_nv() {
        let found = calls("sudo nv set a 'b c'd && echo x; nv config show | grep y # nv set z");
        let found: Vec<_> = found.iter().map(|call| (call.words.join("/"), call.is_piped)).collect();
        assert_eq!(found, [("set/a/b cd".to_owned(), false), ("config/show".to_owned(), true)]);
        let found = calls(r##"nv set a\ b "c\"; d"#e '' > f || nv set 'g; h\"##);
        let found: Vec<_> = found.iter().map(|call| (call.words.join("/"), call.is_piped)).collect();
        assert_eq!(found, [(r#"set/a\ b/c\"; d#e/"#.to_owned(), false), (r"set/g; h\".to_owned(), false)]);
    }
}
