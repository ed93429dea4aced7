//! Removes what terminals, pagers, consoles and web pages add to text. Line numbers are kept.

use std::borrow::Cow;

use anstream::adapter::strip_str;
use memchr::memmem;

use super::margin;

const ESCAPE: char = '\u{1b}';
const BACKSPACE: char = '\u{8}';
const PAGER_PROMPTS: [&str; 5] = ["--More--", "--more--", "-- More --", "<--- More --->", "---- More ----"];
/// A shell marks a wrapped line only past the terminal's last column.
const NARROWEST_TERMINAL: usize = 80;

/// Borrowed text stays borrowed only if it has nothing to remove.
pub fn clean(text: Cow<'_, str>) -> Cow<'_, str> {
    clean_with(text, |line| in_ascii(&line))
}

/// For YAML, in which a straight quote in place of a curly one would end a string.
pub fn clean_keeping_typography(text: Cow<'_, str>) -> Cow<'_, str> {
    clean_with(text, |line| line)
}

/// Whether the two ways of cleaning may differ.
pub fn has_typography(text: &str) -> bool {
    !text.is_ascii() || text.contains('\u{c}')
}

fn clean_with(text: Cow<'_, str>, respell: fn(String) -> String) -> Cow<'_, str> {
    let is_clean = is_plain(&text) && !may_have_pager(&text);
    let text = if is_clean { text } else { without_residue(&text, respell).into() };
    let Some(margin) = margin::find(&text) else { return text };
    text.split('\n').map(|line| margin(line).unwrap_or(line)).collect::<Vec<_>>().join("\n").into()
}

/// Whether text is all printable ASCII, tabs and line feeds, and has no `^`, which may spell a control character.
fn is_plain(text: &str) -> bool {
    // Every byte of every file comes through here. With no branch in it, the loop compiles to vector instructions.
    let is_printable = |byte: u8| byte.wrapping_add(1).cast_signed() > b' '.cast_signed();
    text.bytes()
        .fold(true, |plain, byte| plain & (is_printable(byte) | (byte.wrapping_sub(b'\t') < 2)) & (byte != b'^'))
}

/// One search finds every pager's prompt, and passes over `More` in a sentence.
fn may_have_pager(text: &str) -> bool {
    let is_prompt = |rest: &str| rest.starts_with("ore--") || rest.starts_with("ore --");
    memmem::find_iter(text.as_bytes(), "ore").any(|start| is_prompt(&text[start..]) || text[..start].ends_with("-(m"))
}

/// The lines, whichever character ends them, without a carriage return at their ends.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    // An editor may have added a last line feed to a file whose lines end otherwise.
    let inner = text.trim_ascii_end();
    let line_end = ['\n', '\r', '\u{2028}'].into_iter().find(|end| inner.contains(*end));
    let line_end = line_end.filter(|end| *end != '\r' || !inner.contains(ESCAPE) || !text.contains('\n'));
    let line_end = line_end.unwrap_or(if text.contains('\n') { '\n' } else { '\r' });
    text.split(line_end).map(|line| line.trim_end_matches('\r'))
}

fn without_residue(text: &str, respell: fn(String) -> String) -> String {
    // Serial consoles pad their text with NULs, and so does UTF-16 without a byte order mark.
    let text = if text.contains('\0') { text.replace('\0', "").into() } else { Cow::Borrowed(text) };
    let mut cleaned = String::with_capacity(text.len());
    for line in lines(&text) {
        let plain =
            if is_plain(line) { Cow::Borrowed(line) } else { respell(without_controls(&from_carets(line))).into() };
        cleaned.push_str(after_pager(&plain).unwrap_or(&plain));
        cleaned.push('\n');
    }
    cleaned.pop();
    cleaned
}

/// Text copied out of `vi`, `less` or `cat -v` spells its control characters.
fn from_carets(line: &str) -> String {
    let line = line.trim_end_matches("^M");
    // `^[[:` is how a regular expression starts.
    let is_spelt = ["^[[", "^[]", "^H^H"].iter().any(|mark| line.contains(mark)) && !line.contains("^[[:");
    let controls = [("^[", "\u{1b}"), ("^G", "\u{7}"), ("^H", "\u{8}"), ("^M", "\r")];
    controls.iter().filter(|_| is_spelt).fold(line.to_owned(), |line, (spelt, control)| line.replace(spelt, control))
}

/// The number of the first line that was edited with the cursor keys, which cleaning cannot restore.
pub fn first_edited_line(text: &str) -> Option<u32> {
    memchr::memchr2(ESCAPE as u8, BACKSPACE as u8, text.as_bytes())?;
    let is_edited = |line: &str| line.contains([ESCAPE, BACKSPACE]) && has_cursor_moves(after_erased_pager(line));
    (1..).zip(lines(text)).find(|(_, line)| is_edited(line)).map(|(number, _)| number)
}

/// Cleaning takes every backspace to erase. That is wrong if the text that it passed was left on the screen.
fn has_cursor_moves(line: &str) -> bool {
    let mut passed = Vec::new();
    let mut shown = String::new();
    for (position, typed) in line.split(BACKSPACE).enumerate() {
        if position > 0 {
            passed.extend(shown.pop());
        }
        let before = shown.len();
        shown.extend(strip_str(typed));
        let is_erased = control_sequences(typed).any(|(letter, _)| matches!(letter, 'K' | 'J'));
        passed.truncate(if is_erased { 0 } else { passed.len().saturating_sub(shown[before..].chars().count()) });
    }
    // Only what follows the last carriage return is kept.
    let last = line.trim_end_matches('\r').rsplit('\r').next().unwrap_or(line);
    passed.iter().any(|character| *character != ' ')
        || control_sequences(last).any(|(letter, _)| matches!(letter, 'C' | 'D' | 'G' | 'P' | '@'))
            && strip_str(last).next().is_some()
}

/// A carriage return discards the text before it, and a backspace the character before it.
fn without_controls(line: &str) -> String {
    // `screen` and `tmux` start a window's title in a way of their own.
    let line = after_erased_pager(line).replace("\u{1b}k", "\u{1b}]");
    let mut kept = String::with_capacity(line.len());
    for part in line.split('\r') {
        let Some(first) = strip_str(part).next() else { continue };
        // At the right margin, a shell prints a space or the next character, returns, and prints on.
        let has_wrapped =
            kept.len() > NARROWEST_TERMINAL && kept.ends_with(|last| last == ' ' || first.starts_with(last));
        if has_wrapped {
            kept.pop();
        } else {
            kept.clear();
        }
        for (position, typed) in part.split(BACKSPACE).enumerate() {
            if position > 0 {
                kept.pop();
            }
            kept.extend(strip_str(typed));
        }
    }
    kept
}

/// A pager that erases its prompt moves the cursor back over it, and the line starts after the last such move.
fn after_erased_pager(line: &str) -> &str {
    if !PAGER_PROMPTS.iter().any(|prompt| line.contains(prompt)) {
        return line;
    }
    let moves = control_sequences(line).filter(|(letter, _)| matches!(letter, 'D' | 'G')).map(|(_, end)| end);
    let start = moves.chain(line.rfind(BACKSPACE).map(|position| position + 1)).max();
    &line[start.unwrap_or(0)..]
}

/// The last letter of each sequence such as `ESC [ 4 D`, and the position after it.
fn control_sequences(line: &str) -> impl Iterator<Item = (char, usize)> {
    line.match_indices("\u{1b}[").filter_map(|(start, opening)| {
        let rest = line[start + opening.len()..].trim_start_matches(|digit: char| digit.is_ascii_digit());
        let letter = rest.chars().next().filter(char::is_ascii)?;
        Some((letter, line.len() - rest.len() + 1))
    })
}

fn after_pager(line: &str) -> Option<&str> {
    if let Some(share) = line.strip_prefix("---(more") {
        return share.trim_start_matches(|own: char| own.is_ascii_digit() || " %".contains(own)).strip_prefix(")---");
    }
    let padded = line.strip_prefix(' ');
    let rest = PAGER_PROMPTS.iter().find_map(|prompt| padded.unwrap_or(line).strip_prefix(prompt))?;
    let after_share =
        rest.strip_prefix('(').and_then(|rest| rest.trim_start_matches(char::is_numeric).strip_prefix("%)"));
    let rest = after_share.unwrap_or(rest);
    Some(padded.and(rest.strip_prefix(' ')).unwrap_or(rest))
}

/// Undoes the typography of web pages and word processors.
fn in_ascii(line: &str) -> String {
    // Inside a JSON string, a straight quote in place of a curly one would end the string.
    let is_json = line.trim_start().starts_with(['"', '{']) && line.contains("\":");
    // Latin-1's non-breaking space does not decode. Any other such byte stays, so that its line is not understood.
    let indent = line.len() - line.trim_start_matches([' ', char::REPLACEMENT_CHARACTER]).len();
    let spaces_end = if line[indent..].contains(' ') { indent } else { line.len() };
    let mut plain = String::with_capacity(line.len());
    for (position, character) in line.char_indices() {
        let starts_word = || line[position..].chars().skip(1).take(3).filter(char::is_ascii_alphabetic).count() == 3;
        match character {
            '\u{c}' | '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => {}
            '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{3000}' => plain.push(' '),
            char::REPLACEMENT_CHARACTER if position < spaces_end => plain.push(' '),
            '‘' | '’' => plain.push('\''),
            '“' | '”' if !is_json => plain.push('"'),
            '…' => plain.push_str("..."),
            // Blog software turns the `--` of a long option into one dash.
            '–' | '—' if plain.ends_with(' ') && starts_word() => plain.push_str("--"),
            '\u{2010}'..='\u{2015}' | '\u{2212}' => plain.push('-'),
            other => plain.push(other),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_and_pager_residue_is_removed() {
        for messy in [
            "\u{1b}[01;31m  mtu\u{1b}[m\u{1b}[K 9216\r\n",
            "\u{1b}]0;root@gpu1: ~\u{7}  mtu 9216\n",
            "\u{1b}kroot@gpu1:~\u{1b}\\  mtu 9216\n",
            " --More-- \u{8}\u{8}\u{8}\u{8}\u{8}\u{8}\u{8}\u{8}\u{8}\u{8}  mtu 9216\n",
            "\u{1b}[7m--More--\u{1b}[27m\r\u{1b}[K  mtu 9216\n",
            "  ---- More ----\u{1b}[16D                \u{1b}[16D  mtu 9216\n",
            "--More--  mtu 9216\n",
            "--More--(45%)  mtu 9216\n",
            "-- More --  mtu 9216\n",
            "---(more 45%)---  mtu 9216\n",
            "  mtu 9217\u{8}\u{1b}[K6\n",
            "  mtu 92166\u{8} \u{8}\n",
            "\u{200e}  mtu 9216\n",
            "^[[0m  mtu 9216^M\n",
            "\u{a0}\u{a0}mtu\u{a0}9216\r",
        ] {
            assert_eq!(clean(messy.into()), "  mtu 9216\n", "{messy:?}");
            assert_eq!(first_edited_line(messy), None, "{messy:?}");
        }
    }

    #[test]
    fn a_command_that_wrapped_at_the_margin_is_whole() {
        let start = "x".repeat(NARROWEST_TERMINAL);
        for mark in [" \r", "e\r"] {
            assert_eq!(without_controls(&format!("{start}{mark}eth2")), format!("{start}eth2"));
        }
        assert_eq!(without_controls("working \rdone"), "done");
    }

    #[test]
    fn a_command_edited_with_cursor_keys_is_found() {
        for edited in [
            "mlnx_qos -i eth2\u{8}\u{8}\u{8}",
            "mlnx_qos eth2\u{8}\u{8}\u{8}\u{8}-i eth2\u{8}\u{8}\u{8}\u{8}",
            "mlnx_qos eth2\u{1b}[4D\u{1b}[3@-i ",
            "mlnx_qqos -i eth2\u{1b}[11D\u{1b}[1P",
        ] {
            assert_eq!(first_edited_line(edited), Some(1), "{edited:?}");
        }
    }

    #[test]
    fn typographic_dashes_become_options_again() {
        assert_eq!(clean("mlnx_qos –i eth2 –trust “dscp” 24–31".into()), "mlnx_qos -i eth2 --trust \"dscp\" 24-31");
    }
}
