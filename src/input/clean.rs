//! Removes what terminals, pagers and web pages add to text. Line numbers are kept.

use std::borrow::Cow;
use std::iter::Peekable;
use std::str::Chars;

const PAGER_PROMPTS: [&str; 3] = [" --More-- ", "--More--", "<--- More --->"];

pub fn clean(text: Cow<'_, str>) -> Cow<'_, str> {
    let is_odd = |byte: u8| (byte < b' ' && !matches!(byte, b'\n' | b'\t')) | (byte > b'~');
    let has_odd_bytes =
        text.as_bytes().chunks(256).any(|chunk| chunk.iter().fold(false, |odd, byte| odd | is_odd(*byte)));
    if !has_odd_bytes && memchr::memmem::find(text.as_bytes(), b"More").is_none() {
        return text;
    }
    let line_end = if text.contains('\n') { '\n' } else { '\r' };
    let mut cleaned = String::with_capacity(text.len());
    for (index, line) in text.split(line_end).enumerate() {
        if index > 0 {
            cleaned.push('\n');
        }
        let line = line.trim_end_matches('\r');
        let plain = if line.bytes().any(is_odd) { Cow::Owned(as_displayed(line)) } else { Cow::Borrowed(line) };
        match PAGER_PROMPTS.iter().find_map(|prompt| plain.strip_prefix(prompt)) {
            Some(rest) => cleaned.push_str(rest),
            None => cleaned.push_str(&plain),
        }
    }
    cleaned.into()
}

/// What a terminal would leave on the screen, in plain characters.
fn as_displayed(line: &str) -> String {
    let mut shown = String::with_capacity(line.len());
    let mut characters = line.chars().peekable();
    let mut returned = false;
    while let Some(character) = characters.next() {
        match character {
            '\u{1b}' => skip_escape(&mut characters),
            '\r' => returned = true,
            '\u{8}' => drop(shown.pop()),
            '\0' | '\u{7}' | '\u{c}' | '\u{1a}' | '\u{ad}' | '\u{200b}'..='\u{200d}' | '\u{2060}' | '\u{feff}' => {}
            _ => {
                if std::mem::take(&mut returned) {
                    shown.clear();
                }
                push_plain(&mut shown, character, &characters);
            }
        }
    }
    shown
}

fn push_plain(shown: &mut String, character: char, rest: &Peekable<Chars<'_>>) {
    match character {
        '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{3000}' => shown.push(' '),
        '‘' | '’' => shown.push('\''),
        '“' | '”' => shown.push('"'),
        '…' => shown.push_str("..."),
        // Blog software turns the `--` of a long option into one dash.
        '–' | '—' if shown.ends_with(' ') && rest.clone().take(3).filter(char::is_ascii_alphabetic).count() == 3 => {
            shown.push_str("--")
        }
        '\u{2010}'..='\u{2015}' | '\u{2212}' => shown.push('-'),
        other => shown.push(other),
    }
}

fn skip_escape(characters: &mut Peekable<Chars<'_>>) {
    match characters.next() {
        Some('[') => drop(characters.find(|last| ('@'..='~').contains(last))),
        Some(']' | 'P' | 'k') => {
            let terminator = characters.find(|last| matches!(last, '\u{7}' | '\u{1b}'));
            characters.next_if(|next| terminator == Some('\u{1b}') && *next == '\\');
        }
        Some('(' | ')') => drop(characters.next()),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_and_pager_residue_is_removed() {
        for messy in [
            "\u{1b}[01;31m  mtu\u{1b}[m\u{1b}[K 9216\r\n",
            "\u{1b}]0;root@gpu1: ~\u{7}  mtu 9216\n",
            " --More-- \u{8}\u{8}\u{8}\u{8}\u{8}\u{8}\u{8}\u{8}\u{8}\u{8}  mtu 9216\n",
            "\u{1b}[7m--More--\u{1b}[27m\r\u{1b}[K  mtu 9216\n",
            "--More--  mtu 9216\n",
            "\u{a0}\u{a0}mtu\u{a0}9216\r",
        ] {
            assert_eq!(clean(messy.into()), "  mtu 9216\n", "{messy:?}");
        }
    }

    #[test]
    fn typographic_dashes_become_options_again() {
        assert_eq!(clean("mlnx_qos –i eth2 –trust “dscp” 24–31".into()), "mlnx_qos -i eth2 --trust \"dscp\" 24-31");
    }
}
