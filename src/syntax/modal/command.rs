//! The words of a typed line, and of the switch's answer.

/// The two words that undo a command differ where a setting's default is not "off".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Plain,
    No,
    Default,
}

impl Form {
    pub fn undoes(self) -> bool {
        self != Self::Plain
    }
}

/// A line, split at its first word after any `no` or `default`.
pub struct Command<'a> {
    pub text: &'a str,
    pub form: Form,
    pub word: &'a str,
    pub rest: &'a str,
}

impl<'a> Command<'a> {
    pub fn new(text: &'a str) -> Self {
        let (first, after) = split_word(text);
        let form = if first.eq_ignore_ascii_case("no") {
            Form::No
        } else if matches!(first.as_bytes(), [b'd' | b'D', _, _, ..]) && abbreviates(first, "default") {
            Form::Default
        } else {
            Form::Plain
        };
        let (word, rest) = if form.undoes() { split_word(after) } else { (first, after) };
        Self { text, form, word, rest }
    }

    #[inline]
    pub fn is(&self, keyword: &str, shortest: usize) -> bool {
        self.word.len() >= shortest && abbreviates(self.word, keyword)
    }

    pub fn second(&self) -> &'a str {
        split_word(self.rest).0
    }

    pub fn second_is(&self, keywords: &[&str], shortest: usize) -> bool {
        let second = self.second();
        second.len() >= shortest && keywords.iter().any(|keyword| abbreviates(second, keyword))
    }

    pub fn is_show(&self) -> bool {
        self.form == Form::Plain && self.is("show", 2)
    }

    pub fn opens_access_list(&self) -> bool {
        self.second_is(&["access-list"], 8)
    }

    /// An entry of an access list.
    pub fn is_list_entry(&self) -> bool {
        self.word.starts_with(|first: char| first.is_ascii_digit())
            || self.word == "seq"
            || self.is("permit", 6)
            || self.is("deny", 4)
    }

    pub fn is_one_word(&self) -> bool {
        words(self.rest).next().is_none()
    }
}

#[inline(always)]
fn split_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_at(text.bytes().position(|byte| byte <= b' ').unwrap_or(text.len()));
    (word, rest.trim_ascii_start())
}

#[inline]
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

/// What the switch says back to a typed command.
#[inline]
pub fn is_reply(line: &str) -> bool {
    line.starts_with(['%', '^', 'E', 'W', 'N'])
        && ["%", "^", "ERROR:", "Error:", "Warning", "WARNING", "Note:", "NOTE:"]
            .iter()
            .any(|start| line.starts_with(start))
}
