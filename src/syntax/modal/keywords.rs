//! The table of words that a CLI's lines start with.

use super::{Command, Mode, abbreviates};

/// The setting that a line affects, as far as its keywords tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// Read if the grammar knows the line, else skipped.
    Plain,
    Interface,
    /// Opens a block other than an interface.
    Header,
    /// Like `Plain`, for where traffic can go. Such a line does not show that a port is in use.
    Forwarding,
    Switchport,
    PortMode,
    AccessVlan,
    AllowedVlans,
    Mtu,
    FrameLimit,
    LinkPause,
    Pfc,
    Watchdog,
    Trust,
    DscpMap,
    CosMap,
    QueueMap,
    Profile,
    Policy,
    QosPolicy,
    NetworkQosPolicy,
    QueuingPolicy,
    Queue,
    Scheduling,
    Congestion,
    Class,
    Match,
    Set,
    Pause,
    /// Valid in a QoS block and of no consequence.
    Tuning,
    /// An unknown word in a QoS block.
    Anything,
}

#[derive(Clone, Copy)]
pub struct Keyword {
    pub word: &'static str,
    /// Its shortest abbreviation. `None` where it counts only as spelt.
    shortest: Option<usize>,
    pub subject: Subject,
    /// The modes in which a line with this word matters even if it is not understood.
    pub modes: &'static [Mode],
    /// The mode that it opens, whatever follows it.
    pub opens: Option<Mode>,
    /// The keywords that can follow, likeliest first.
    follows: &'static str,
    /// The words that tell more exactly which setting the line affects.
    narrower: &'static [(&'static str, Subject)],
    applies: fn(&Command<'_>) -> bool,
}

pub const fn keyword(word: &'static str, shortest: usize, follows: &'static str) -> Keyword {
    let (shortest, subject) = (Some(shortest), Subject::Plain);
    Keyword { word, shortest, subject, modes: &[], opens: None, follows, narrower: &[], applies: |_| true }
}

/// Opens a block that is not read. Its lines, such as `shutdown`, must not be taken for an interface's.
pub const fn other_block(word: &'static str) -> Keyword {
    Keyword { shortest: None, ..keyword(word, 0, "").opens(Mode::Other) }
}

impl Keyword {
    pub const fn affects(self, subject: Subject, modes: &'static [Mode]) -> Self {
        Self { subject, modes, ..self }
    }

    pub const fn narrowed_by(self, narrower: &'static [(&'static str, Subject)]) -> Self {
        Self { narrower, ..self }
    }

    pub const fn opens(self, mode: Mode) -> Self {
        Self { opens: Some(mode), ..self }
    }

    pub const fn shortest(self, shortest: usize) -> Self {
        Self { shortest: Some(shortest), ..self }
    }

    pub const fn when(self, applies: fn(&Command<'_>) -> bool) -> Self {
        Self { applies, ..self }
    }

    /// The keyword that a later word of the line spells or abbreviates.
    pub(super) fn expand(&self, word: &str) -> Option<&'static str> {
        let follows = || self.follows.split_ascii_whitespace();
        // `po 10` and `d 1` are interfaces, and none starts as `range` does.
        let may_abbreviate = self.subject != Subject::Interface || word.len() > 2 || word.eq_ignore_ascii_case("ra");
        let abbreviated = || follows().find(|full| may_abbreviate && abbreviates(word, full));
        follows().find(|full| full.eq_ignore_ascii_case(word)).or_else(abbreviated)
    }

    pub(super) fn subject_of<'a>(&self, mut words: impl Iterator<Item = &'a str>) -> Subject {
        let narrower = words.find_map(|word| self.narrower.iter().find(|(own, _)| *own == word));
        narrower.map_or(self.subject, |(_, subject)| *subject)
    }

    fn starts(&self, command: &Command<'_>) -> bool {
        self.shortest.map_or(command.word == self.word, |shortest| command.is(self.word, shortest))
            && (self.applies)(command)
    }

    /// One edit leaves a word's start or its end alone, which is much cheaper to test than the distance.
    fn resembles(&self, word: &str) -> bool {
        abbreviates(word.get(..1).unwrap_or(word), self.word)
            || word.as_bytes().last_chunk::<2>() == self.word.as_bytes().last_chunk()
    }
}

pub struct Keywords {
    by_two_letters: Vec<Vec<&'static Keyword>>,
    /// For each length of a word, the keywords that matter and that it could be a slip for.
    by_slip_length: Vec<Vec<&'static Keyword>>,
}

/// A letter leaves the same remainder by this in either case.
const ALPHABET: usize = 32;

fn slot(word: &str) -> Option<usize> {
    let [first, second] = word.as_bytes().first_chunk()?.map(|letter| usize::from(letter) % ALPHABET);
    Some(first * ALPHABET + second)
}

impl Keywords {
    /// Of the keywords that a line could start with, the first in the table counts.
    pub fn new(table: impl Iterator<Item = &'static Keyword> + Clone) -> Self {
        let mut by_two_letters = vec![Vec::new(); ALPHABET * ALPHABET];
        for keyword in table.clone() {
            by_two_letters[slot(keyword.word).unwrap_or(0)].push(keyword);
        }
        let mut by_slip_length = Vec::new();
        for keyword in table.filter(|keyword| !keyword.modes.is_empty() && keyword.word.len() > 4) {
            let length = keyword.word.len();
            by_slip_length.resize(by_slip_length.len().max(length + 2), Vec::new());
            by_slip_length[length - 1..=length + 1].iter_mut().for_each(|alike| alike.push(keyword));
        }
        Self { by_two_letters, by_slip_length }
    }

    pub fn find(&self, command: &Command<'_>) -> Option<&'static Keyword> {
        self.by_two_letters[slot(command.word)?].iter().copied().find(|keyword| keyword.starts(command))
    }

    /// The keyword, among those wanted, that a word is one edit away from.
    pub fn find_misspelt(&self, word: &str, wanted: impl Fn(&Keyword) -> bool) -> Option<&'static Keyword> {
        let mut candidates = self
            .by_slip_length
            .get(word.len())?
            .iter()
            .copied()
            .filter(|keyword| keyword.resembles(word) && wanted(keyword));
        candidates.find(|keyword| strsim::osa_distance(&word.to_ascii_lowercase(), keyword.word) == 1)
    }
}
