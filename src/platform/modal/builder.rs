//! Turns the segments of a file into a script for each switch.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::noise::Around;
use super::reader::{join_wrapped, port_setting, read};
use super::{Cli, Extent, Fate, Opener, Parsed, Script, Statement, Step};
use crate::base::Order;
use crate::model::{Origin, Text};
use crate::syntax::modal::{Command, Form, ModeStack, abbreviates, is_reply};
use crate::syntax::transcript::{Document, Line, Segment};
use crate::syntax::words::is_elision;

/// What a vendor's transcripts hold besides configuration.
pub trait Transcript: Cli {
    /// What it keeps while it reads a file, and while it reads one command's output.
    type State: Default;
    type Output: Default;

    /// Selects the switch that a segment is about, and takes its command.
    fn start(builder: &mut Builder<'_, Self>, segment: &Segment<'_>);

    /// Takes a comment, a header or a command that is not configuration, and says whether it did.
    fn aside(builder: &mut Builder<'_, Self>, segment: &Segment<'_>, line: &Line<'_>) -> bool;

    /// Whether [`Self::aside`] takes a line only to pass over it.
    fn passes_over(_: &ModeStack, _: &Line<'_>) -> bool {
        false
    }

    /// Whether a table or a record of status output is open, so that any line may belong to it.
    fn is_in_status(output: &Self::Output) -> bool;

    /// Takes a line of status output, and says whether it did.
    fn status(output: &mut Self::Output, document: &Document<'_>, line: &Line<'_>, script: &mut Script<Self>) -> bool;

    /// Sees each line's fate before the script does.
    fn observe(builder: &mut Builder<'_, Self>, line: &Line<'_>, fate: &Fate<Self>, is_nested: bool);
}

pub struct Builder<'d, V: Transcript> {
    pub document: &'d Document<'d>,
    /// The one being read, and the others in the order in which they were left.
    pub script: Script<V>,
    pub others: Vec<Script<V>>,
    pub modes: ModeStack,
    /// How much of the configuration the text being read holds. `None` for output that holds none.
    pub extent: Option<Extent>,
    /// The lines that are this vendor's.
    pub claimed: Vec<RangeInclusive<u32>>,
    pub state: V::State,
}

impl<'d, V: Transcript> Builder<'d, V> {
    pub(super) fn new(document: &'d Document<'d>) -> Self {
        let (script, others, modes, claimed, state) = Default::default();
        Self { document, script, others, modes, extent: Some(Extent::Everything), claimed, state }
    }

    pub fn read(document: &'d Document<'d>, segments: &[Segment<'_>]) -> Self {
        let mut builder = Self::new(document);
        for segment in segments {
            V::start(&mut builder, segment);
            let understood = builder.body(segment);
            let typed = segment.command().map(|line| line.number..=segment.lines.last().unwrap_or(&line).number);
            // Between the first and last lines of a whole config, there is nothing else.
            let whole = understood.filter(|_| segment.hostname.is_some() && builder.script.has_interface);
            if let Some(lines) = typed.or(whole) {
                builder.claim(*lines.start(), *lines.end());
            }
        }
        builder
    }

    pub fn into_scripts(mut self) -> Vec<Script<V>> {
        self.others.push(self.script);
        self.others.retain(|script| !script.is_empty());
        self.others.order_by_key(|script| script.at.line);
        self.others
    }

    /// Goes on with the script of the switch that has this name, and says whether that is another one.
    pub fn select(&mut self, name: Text) -> bool {
        let is_it = |script: &Script<V>| script.is_named(name);
        let is_another = !is_it(&self.script);
        if is_another {
            self.leave();
            let earlier = self.others.iter().rposition(is_it).map(|position| self.others.remove(position));
            self.switch_to(earlier.unwrap_or_else(|| Script::named(Some(name))));
        }
        is_another
    }

    /// Whether the running config of a segment's switch has been read, which beats its saved one.
    pub fn has_running_config(&self, segment: &Segment<'_>) -> bool {
        let Some(name) = segment.device().or(segment.hostname).or(self.script.name) else { return false };
        let mut scripts = self.others.iter().chain([&self.script]);
        scripts.any(|script| script.is_whole() && !script.is_saved && script.is_named(name))
    }

    /// Works out what the output of a command holds of the configuration in force. A later config of the same switch
    /// replaces the earlier one, whose notes are given back.
    pub fn begin(&mut self, segment: &Segment<'_>, command: Option<&str>, has_saved_header: bool) -> Option<V::Script> {
        self.leave();
        let is_saved =
            command.map_or(has_saved_header, |own| Command::new(own).second_is(&["startup-configuration"], 3));
        let is_superseded = is_saved && self.has_running_config(segment);
        self.extent = command.map_or(Some(Extent::Everything), extent).filter(|_| !is_superseded);
        let (script, mut notes) = (&mut self.script, None);
        if self.extent == Some(Extent::Everything) && segment.hostname.is_some() {
            if script.has_hostname {
                let earlier = std::mem::replace(script, Script::named(script.name));
                (script.neighbours, notes) = (earlier.neighbours, Some(earlier.own));
            }
            script.is_saved = is_saved;
        }
        script.steps.extend(self.extent.map(Step::Begin));
        notes
    }

    pub fn switch_to(&mut self, script: Script<V>) {
        // Other text may hold thousands of words that look like prompts.
        self.others.extend(Some(std::mem::replace(&mut self.script, script)).filter(|left| !left.is_empty()));
    }

    pub fn leave(&mut self) {
        self.modes.leave();
        self.note_leaving();
    }

    fn note_leaving(&mut self) {
        if self.modes.take_left() {
            self.script.steps.push(Step::LeaveBlock);
        }
    }

    fn claim(&mut self, first: u32, last: u32) {
        match self.claimed.last_mut().filter(|range| range.end().saturating_add(1) >= first) {
            Some(range) => *range = first.min(*range.start())..=last.max(*range.end()),
            None => self.claimed.push(first..=last),
        }
    }

    /// Reads a command that was typed at a prompt.
    pub fn typed(&mut self, segment: &Segment<'_>, line: &Line<'_>) {
        if line.text.is_empty() {
            return;
        }
        self.config_line(line, Around::default());
        if segment.is_refused() {
            self.script.take_back(line.number);
        }
    }

    /// Gives the lines from the first that is the vendor's to the last.
    fn body(&mut self, segment: &Segment<'_>) -> Option<RangeInclusive<u32>> {
        let (mut output, mut recent) = (V::Output::default(), Vec::new());
        let (mut rest, mut understood, mut previous) = (segment.lines, None, None);
        while let Some((line, later)) = rest.split_first() {
            let mut taken = 0;
            let is_own = if V::aside(self, segment, line) {
                taken = following(line, later).take_while(|next| V::passes_over(&self.modes, next)).count();
                true
            } else if segment.prompt.is_some() && is_reply(line.text) {
                false
            } else if V::status(&mut output, self.document, line, &mut self.script) {
                self.leave();
                true
            } else if self.extent.is_some() {
                let text;
                (text, taken) = join_wrapped::<V>(&self.modes, line, later);
                let around = Around { previous, later: &later[taken..] };
                let is_config = self.config_line(&Line { text: &text, ..*line }, around);
                if is_config
                    && taken == 0
                    && self.modes.is_in_port()
                    && !self.script.is_empty()
                    && !V::is_in_status(&output)
                {
                    taken = self.port_settings(line, later, &mut recent);
                }
                is_config
            } else {
                false
            };
            if is_own {
                let last = rest.get(taken).unwrap_or(line).number;
                self.claim(line.number, last);
                understood = Some(understood.map_or(line.number, |lines: RangeInclusive<u32>| *lines.start())..=last);
            }
            (previous, rest) = (rest.get(taken), later.get(taken..).unwrap_or_default());
        }
        understood
    }

    /// Takes the plain settings that follow a line of a port's block, and counts them. Most of a config is those.
    /// `recent` has the last setting of each length, since one port's lines are mostly the next one's too.
    #[inline(never)]
    fn port_settings<'l>(&mut self, last: &Line<'_>, later: &[Line<'l>], recent: &mut Recent<'l, V>) -> usize {
        const LENGTHS: usize = 64;
        recent.resize(LENGTHS, None);
        let mut count = 0;
        for line in following(last, later) {
            if !self.modes.is_nested(line) || !line.text.as_bytes().first().is_some_and(u8::is_ascii_lowercase) {
                break;
            }
            let parsed = match &mut recent[line.text.len() % LENGTHS] {
                Some((text, parsed)) if *text == line.text => parsed.clone(),
                other => {
                    let Some(parsed) = port_setting(line.text) else { break };
                    // A line that is not in the cache is this port's alone.
                    if Arc::strong_count(&parsed) > 1 {
                        *other = Some((line.text, parsed.clone()));
                    }
                    parsed
                }
            };
            self.modes.place(line, None);
            let fate = Fate::Statement(parsed);
            V::observe(self, line, &fate, true);
            self.script.unapplied.watch(line.text, line.number);
            if let Fate::Statement(parsed) = fate {
                self.script.steps.push(Step::Statement(line.number, parsed));
            }
            count += 1;
        }
        count
    }

    /// Whether the line is configuration.
    pub(super) fn config_line(&mut self, line: &Line<'_>, around: Around<'_>) -> bool {
        if is_elision(line.text) {
            self.script.has_gaps = true;
            self.script.steps.push(Step::Elision);
            return true;
        }
        if line.text.starts_with("banner ") {
            self.script.has_gaps |= self.document.is_unclosed_banner(line);
            self.leave();
            return true;
        }
        let is_nested = self.modes.is_nested(line);
        let fate = read::<V>(&mut self.modes, line, around);
        self.note_leaving();
        V::observe(self, line, &fate, is_nested);
        self.script.unapplied.watch(line.text, line.number);
        if self.script.is_empty() && self.script.unapplied.steers() {
            // A ticket may hold nothing else.
            self.script.seen_at(self.document.origin(line, ""));
        }
        match fate {
            Fate::Statement(parsed) => self.statement(line.number, parsed),
            Fate::Skipped => {}
            Fate::Stray => return false,
        }
        true
    }

    fn statement(&mut self, line: u32, parsed: Arc<Parsed<V>>) {
        let at = Origin::new(self.document.path, line, parsed.shown);
        let (script, is_in_whole) = (self.script.seen_at(at), self.extent == Some(Extent::Everything));
        match parsed.statement {
            Statement::Hostname(name) => {
                (script.name, script.at) = (Some(name), at);
                script.has_hostname |= is_in_whole;
            }
            Statement::Open(Opener::Interfaces(_)) => {
                script.has_interface |= is_in_whole && parsed.form != Form::Default;
                script.interface_headers += 1;
            }
            _ => {}
        }
        script.steps.push(Step::Statement(line, parsed));
    }
}

type Recent<'l, V> = Vec<Option<(&'l str, Arc<Parsed<V>>)>>;

/// The lines that come straight after one, with no blank line or comment between them.
fn following<'a, 'l>(last: &Line<'_>, later: &'a [Line<'l>]) -> impl Iterator<Item = &'a Line<'l>> + use<'a, 'l> {
    later.iter().zip(last.number + 1..).take_while(|(line, number)| line.number == *number).map(|(line, _)| line)
}

/// What a `show` command prints of the configuration.
fn extent(command: &str) -> Option<Extent> {
    let (command, filter) = command.split_once('|').unwrap_or((command, ""));
    let is_option =
        |word: &&str| ["all", "detail", "sanitized", "compressed"].iter().any(|option| abbreviates(word, option));
    let mut words = command.split_ascii_whitespace().skip(1);
    let is = |word: &str, keyword: &str| word.len() >= 2 && abbreviates(word, keyword);
    let what = words.next()?;
    let scope = words.find(|word| !is_option(word));
    match (scope, filter.trim()) {
        _ if is(what, "active") => Some(Extent::Part),
        _ if !is(what, "running-configuration") && !is(what, "startup-configuration") => None,
        (None, "" | "no-more") => Some(Extent::Everything),
        (Some(scope), "" | "no-more") if is(scope, "interfaces") => Some(Extent::Interfaces),
        (Some(scope), _) if is(scope, "diffs") => None,
        // A filter that picks single lines leaves them without their blocks.
        (_, filter) if filter.starts_with(['i', 'g', 'j']) => None,
        _ => Some(Extent::Part),
    }
}
