//! The words of a typed line, and of the switch's answer.

pub fn abbreviates(word: &str, keyword: &str) -> bool {
    // Most words are spelt in full and in lower case, or differ from the keyword in their last letter.
    let last = |text: &str| text.as_bytes().last().map(u8::to_ascii_lowercase);
    let is_same = |start: &str| last(start) == last(word) && (start == word || start.eq_ignore_ascii_case(word));
    keyword.get(..word.len()).is_some_and(is_same)
}

/// A line's words up to any trailing comment or annotation.
pub fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split_ascii_whitespace()
        .take_while(|word| !word.starts_with(['!', '#', '←']) && !word.starts_with("<-") && *word != "//")
}

pub fn is_refusal(line: &str) -> bool {
    ["% Invalid", "% Incomplete", "% Ambiguous", "ERROR:", "Error:"].iter().any(|start| line.starts_with(start))
}

/// What the switch says back to a typed command.
pub fn is_reply(line: &str) -> bool {
    line.starts_with(['%', '^', 'E', 'W', 'N'])
        && ["%", "^", "ERROR:", "Error:", "Warning", "WARNING", "Note:", "NOTE:"]
            .iter()
            .any(|start| line.starts_with(start))
}
