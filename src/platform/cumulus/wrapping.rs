//! Joins a command that runs over several lines: by `\`, inside a quote, or because a terminal or page wrapped it.

use std::borrow::Cow;

use super::command;
use super::statement::Recall;
use crate::model::Text;
use crate::syntax::tree::End;

/// The most lines that one command may run over.
const MOST_LINES: usize = 200;
/// Only a line this long can have been broken in the middle of a word.
const NARROWEST_TERMINAL: usize = 72;

/// The whole command, and how many of the later lines it takes. `width` is that of its first line, prompt included.
pub fn join<'a>(first: &'a str, width: usize, later: &[&str], recall: &mut Recall) -> (Cow<'a, str>, usize) {
    let later = later.get(..MOST_LINES).unwrap_or(later);
    let (mut text, mut taken) = (Cow::from(first), 0);
    while text.ends_with('\\')
        && let Some(next) = later.get(taken)
    {
        let text = text.to_mut();
        text.pop();
        text.push_str(if text.ends_with(',') { "" } else { " " });
        text.push_str(next.trim().trim_start_matches("> "));
        taken += 1;
    }
    let later = later.get(taken..).unwrap_or_default();
    // An apostrophe in a port's description must not swallow the config after it.
    let is_about_interface = || command::arguments(first).is_some_and(|rest| rest.starts_with("set int"));
    let Some(mut quote) = open_quote(None, &text).filter(|_| !is_about_interface()) else {
        let (text, more) = unwrap(&text, width, later, recall).map_or((text, 0), |(text, more)| (text.into(), more));
        return (text, taken + more);
    };
    let closes = |line: &&str| open_quote(Some(quote), line).map(|open| quote = open).is_none();
    (text, taken + later.iter().position(closes).map_or(0, |last| last + 1))
}

/// The quote that is open at the end of a line.
pub fn open_quote(mut open: Option<char>, line: &str) -> Option<char> {
    if memchr::memchr2(b'\'', b'"', line.as_bytes()).is_none() {
        return open;
    }
    let (mut characters, mut previous) = (line.chars(), ' ');
    while let Some(character) = characters.next() {
        match (open, character) {
            (None, '#') if previous == ' ' => break,
            (None | Some('"'), '\\') => drop(characters.next()),
            (None, '\'' | '"') => open = Some(character),
            (Some(quote), _) if quote == character => open = None,
            _ => {}
        }
        previous = character;
    }
    open
}

/// The command with what follows it, if that makes more of it understood.
fn unwrap(text: &str, width: usize, later: &[&str], recall: &mut Recall) -> Option<(String, usize)> {
    let is_remnant = |line: &&str| {
        line.starts_with(|first: char| first.is_ascii_alphanumeric() || ",-./".contains(first))
            && command::arguments(line).is_none()
            && !line.contains(['$', '#'])
    };
    later.first().filter(|next| !next.starts_with("nv set "))?;
    let remnants: Vec<&str> = later.iter().map(|line| line.trim()).take_while(is_remnant).collect();
    // A long list of ports fills whole lines.
    let filled = remnants.iter().take_while(|line| line.len() >= NARROWEST_TERMINAL && !line.contains(' ')).count();
    let (last, list) = remnants.get(..=filled)?.split_last()?;
    let mut understood = |text: &str| {
        let statements = command::calls(text).last()?.statements(Text::default(), 0, recall);
        let last = statements.last()?;
        Some((last.path.len(), matches!(last.end, End::Value(_) | End::Vlans(_))))
    };
    let (alone, start) = (understood(text)?, format!("{text}{}", list.concat()));
    let is_full = width >= NARROWEST_TERMINAL;
    let ends_number = last.bytes().all(|byte| byte.is_ascii_digit() || b",-".contains(&byte));
    let gaps = [(" ", !start.ends_with(',')), ("", is_full || start.ends_with(','))];
    let gaps = gaps.into_iter().filter_map(|(gap, is_possible)| is_possible.then_some(gap));
    let candidates = gaps.map(|gap| (format!("{start}{gap}{last}"), gap.is_empty()));
    let scored = candidates.filter_map(|(joined, is_glued)| Some((understood(&joined)?, is_glued, joined)));
    let better = scored.filter(|(score, is_glued, _)| *score > alone || *score == alone && *is_glued && ends_number);
    // Where both would do, a break at a space is the likelier.
    better
        .max_by_key(|(score, is_glued, _)| (*score, *is_glued == ends_number))
        .map(|(.., joined)| (joined, filled + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joined(first: &str, width: usize, later: &[&str]) -> (String, usize) {
        let (text, taken) = join(first, width, later, &mut Recall::default());
        (text.into_owned(), taken)
    }

    #[test]
    fn a_banner_runs_to_its_closing_quote_and_an_apostrophe_does_not() {
        let later = ["nv set it'\"'\"'s", "nv set qos roce", "'", "nv set qos roce"];
        assert_eq!(joined("nv set system message pre-login '## hello", 40, &later).1, 3);
        assert_eq!(joined("nv set interface swp1 description Bob's", 40, &later).1, 0);
        assert_eq!(joined("nv set router bgp enable on # don't remove", 40, &later).1, 0);
    }

    #[test]
    fn a_command_survives_a_break_anywhere_in_its_setting() {
        let command = "nv set interface swp1-4,swp16 link mtu 1500";
        for column in "nv set interface s".len()..command.len() {
            let (first, rest) = command.split_at(column);
            assert_eq!(joined(first.trim_end(), 80, &[rest]), (command.to_owned(), 1), "{first}");
        }
    }

    #[test]
    fn other_commands_and_prose_are_left_alone() {
        for next in ["done", "sudo ip link show", "Then apply it", "link state up"] {
            assert_eq!(joined("nv set qos roce", 30, &[next]).1, 0, "{next}");
        }
    }
}
