//! Values that are known, unknown or invalidated by a fault already reported.

use super::Text;

/// What gave a value to the port or device that has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SetBy {
    /// A line of its own.
    #[default]
    Port,
    /// The platform's default. The line opens the block that would hold the setting.
    Default,
    /// A default that no source confirms, so no error may rest on it alone.
    Guess,
    /// Output that reports the value at one moment, and would say the same of an unplugged port.
    Output,
    /// A line of a named profile that it uses.
    Profile,
    /// A line that covers the whole device.
    Global,
}

/// The part of a line that a parser understood, which is all that a report may show. It can be compared and not
/// searched, so no decision can hang on a name that a user chose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quote(Text);

impl Quote {
    /// After the text of a line that sets a variable, it leads each part of the line that uses it. An origin is
    /// copied with every fact, and so has no room for a second one.
    const USE: char = '\u{fdd0}';

    pub fn for_report(self) -> &'static str {
        self.own_line()
    }

    fn own_line(self) -> &'static str {
        self.0.as_str().split(Self::USE).next().unwrap_or_default()
    }

    /// As the cause of a finding about the line itself.
    pub fn as_cause(self, prefix: &str) -> Text {
        Text::new(&format!("{prefix}{}", self.own_line()))
    }
}

/// The place a value came from. Origins are half of a fabric's memory, so they have no padding, and `line` cannot be
/// borrowed: a macro is given `{ at.line }`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(Rust, packed)]
pub struct Origin {
    pub path: Text,
    /// Counts from 1.
    pub line: u32,
    pub text: Quote,
    pub set_by: SetBy,
}

impl Origin {
    pub fn new(path: Text, line: u32, text: Text) -> Self {
        Self { path, line, text: Quote(text), set_by: SetBy::Port }
    }

    /// This line, as the block in which a setting is left at its default.
    pub fn by_default(self) -> Self {
        Self { set_by: SetBy::Default, ..self }
    }

    pub fn set_by(self, set_by: SetBy) -> Self {
        Self { set_by, ..self }
    }

    /// This line, as the one that sets a value which `command` uses.
    pub fn used_by(self, command: Self) -> Self {
        let (mark, own, used) = (Quote::USE, self.text.own_line(), command.text.own_line());
        let text = format!("{own}{mark}{}{mark}{}{mark}{used}", command.path, { command.line });
        Self { text: Quote(text.into()), set_by: command.set_by, ..self }
    }

    /// The line that uses the value, if this one only sets a variable.
    pub fn used_at(self) -> Option<Self> {
        let mut parts = self.text.0.as_str().split(Quote::USE).skip(1);
        Some(Self::new(parts.next()?.into(), parts.next()?.parse().ok()?, parts.next()?.into()).set_by(self.set_by))
    }

    pub fn is_written(self) -> bool {
        !matches!(self.set_by, SetBy::Default | SetBy::Guess | SetBy::Output)
    }
}

/// A cited line, and a few words on its part in a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub origin: Origin,
    pub label: Text,
}

impl Origin {
    pub fn says(self, label: impl Into<Text>) -> Location {
        Location { origin: self, label: label.into() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fact<T> {
    Known(T, Origin),
    /// The input does not show it.
    #[default]
    Unknown,
    /// It depends on a line that already has a finding, so readers stay silent.
    Poisoned,
}

impl<T> Fact<T> {
    pub fn value(&self) -> Option<&T> {
        match self {
            Self::Known(value, _) => Some(value),
            _ => None,
        }
    }

    pub fn origin(&self) -> Option<Origin> {
        match self {
            Self::Known(_, origin) => Some(*origin),
            _ => None,
        }
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown)
    }

    pub fn is_poisoned(&self) -> bool {
        matches!(self, Self::Poisoned)
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Fact<U> {
        self.and_then(|value, origin| Fact::Known(change(value), origin))
    }

    pub fn and_then<U>(self, derive: impl FnOnce(T, Origin) -> Fact<U>) -> Fact<U> {
        match self {
            Self::Known(value, origin) => derive(value, origin),
            Self::Unknown => Fact::Unknown,
            Self::Poisoned => Fact::Poisoned,
        }
    }

    /// Falls back only where nothing is shown.
    pub fn or(self, fallback: Self) -> Self {
        if self.is_unknown() { fallback } else { self }
    }
}

impl<T: Copy> Fact<T> {
    pub fn get(&self) -> Option<T> {
        self.value().copied()
    }

    pub fn known(&self) -> Option<(T, Origin)> {
        self.get().zip(self.origin())
    }
}

impl<T: PartialEq> Fact<T> {
    pub fn is(&self, value: T) -> bool {
        self.value() == Some(&value)
    }

    /// The origin, if the fact has this value.
    pub fn origin_if(&self, value: T) -> Option<Origin> {
        self.origin().filter(|_| self.is(value))
    }
}

impl<T> From<Option<(T, Origin)>> for Fact<T> {
    fn from(found: Option<(T, Origin)>) -> Self {
        found.map_or(Self::Unknown, |(value, origin)| Self::Known(value, origin))
    }
}
