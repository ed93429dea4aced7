//! The words of a typed line, and of the switch's answer.

pub fn abbreviates(word: &str, keyword: &str) -> bool {
    keyword.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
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
