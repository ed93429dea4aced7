//! The output of one command, as it is read line by line.

use std::any::Any;
use std::rc::Rc;

use super::{Meaning, TOOLS, ToolId};
use crate::model::Text;
use crate::platform::linux::observation::{Found, Item, Subject};
use crate::syntax::transcript::Line;

/// Reads lines that only their command or title explains, and tells whether it knew the line.
pub type Scanner = Rc<dyn Fn(&mut Output, &str) -> bool>;
type Step = Box<dyn Fn(&mut Output)>;

/// What one line says, whatever came before it.
#[derive(Default)]
pub struct Row {
    /// The part of the line that was understood.
    shown: Text,
    selects: Option<Subject>,
    items: Vec<Item>,
    details: Vec<Item>,
    step: Option<Step>,
    /// It leaves the table that the command lists as empty as it was.
    pub is_aside: bool,
}

impl Row {
    pub fn new(shown: &str) -> Self {
        Self { shown: shown.trim_end().into(), ..Self::default() }
    }

    /// Shown without the padding between its columns.
    pub fn unpadded(shown: &str) -> Self {
        Self::new(&shown.split_ascii_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// This line and the tool's later ones are about this NIC.
    pub fn select(self, subject: Subject) -> Self {
        Self { selects: Some(subject), ..self }
    }

    /// About the NIC that the tool selected, or else that the command or the file names.
    pub fn items(mut self, items: impl IntoIterator<Item = Item>) -> Self {
        self.items.extend(items);
        self
    }

    /// Items that mean nothing unless the tool has selected a NIC.
    pub fn details(mut self, items: impl IntoIterator<Item = Item>) -> Self {
        self.details.extend(items);
        self
    }

    /// For a line whose meaning depends on others.
    pub fn then(self, step: impl Fn(&mut Output) + 'static) -> Self {
        Self { step: Some(Box::new(step)), ..self }
    }
}

#[derive(Default)]
pub struct Output {
    pub command: Rc<Meaning>,
    command_line: u32,
    /// Some of it may have been left out.
    pub filtered: bool,
    /// What holds if it lists nothing.
    pub if_silent: Option<Found>,
    /// What holds if it ends here, and was not filtered.
    pub if_whole: Vec<Found>,
    /// How many rows have been read.
    pub rows: usize,
    pub found: Vec<Found>,
    /// The line being read, and the part of it that was understood.
    line: u32,
    shown: Text,
    tool: ToolId,
    selected: [Option<Subject>; TOOLS.len()],
    subject: Option<Subject>,
    /// How many of the command's QoS reports have started.
    reports: usize,
    entry_scanner: Option<Scanner>,
    notes: Vec<Box<dyn Any>>,
}

impl Output {
    /// `named_port` is the NIC that the file's name mentions.
    pub fn new(command: Rc<Meaning>, command_line: u32, named_port: Option<Subject>) -> Self {
        let subject = command.subject.or(command.prints.first().map(|(subject, _)| *subject)).or(named_port);
        Self { filtered: command.filtered, command, command_line, subject, ..Self::default() }
    }

    /// For a command whose whole output is sure to be here, so that printing nothing means something.
    pub fn heed_silence(&mut self) {
        let silence = self.command.subject.zip(self.command.if_silent);
        self.if_silent =
            silence.map(|(subject, (item, shown))| Found { subject, item, line: self.command_line, shown });
    }

    /// Whether the line is one that the command or the last title said to expect.
    pub fn scan(&mut self, line: &Line<'_>) -> bool {
        self.line = line.number;
        self.command.scanner.clone().is_some_and(|scanner| scanner(self, line.text))
            || self.entry_scanner.clone().is_some_and(|scanner| scanner(self, line.text))
    }

    /// Takes the reading of the command's own tool, or else the first: a paste may lack its second command.
    pub fn read(&mut self, line: &Line<'_>, readings: &[(ToolId, Row)]) -> bool {
        let by_command = readings.iter().find(|(tool, _)| self.command.tools.contains(tool));
        let Some((tool, row)) = by_command.or(readings.first()) else { return false };
        self.tool = *tool;
        self.apply(line.number, row);
        true
    }

    pub fn apply(&mut self, line: u32, row: &Row) {
        (self.line, self.shown) = (line, row.shown);
        self.rows += 1;
        self.if_silent.take_if(|_| !row.is_aside);
        if row.selects.is_some() {
            *self.selected() = row.selects;
        }
        let details = if self.selected().is_some() { &row.details[..] } else { &[] };
        self.record(self.subject(), row.items.iter().chain(details).copied());
        if let Some(step) = &row.step {
            step(self);
        }
    }

    /// The NIC that the current tool's lines last named.
    pub fn selected(&mut self) -> &mut Option<Subject> {
        &mut self.selected[self.tool.0]
    }

    pub fn subject(&self) -> Subject {
        self.selected[self.tool.0].unwrap_or(self.command_subject())
    }

    pub fn command_subject(&self) -> Subject {
        self.subject.unwrap_or(Subject::Unnamed)
    }

    /// Moves on to the next NIC of a command that prints several QoS reports.
    pub fn start_report(&mut self) {
        self.subject = self.command.reports.get(self.reports).copied().or(self.subject);
        self.reports += 1;
    }

    /// Has the later lines of an entry read by `scanner`, until the next entry's title.
    pub fn scan_entry(&mut self, scanner: impl Fn(&mut Self, &str) -> bool + 'static) {
        self.entry_scanner = Some(Rc::new(scanner));
    }

    /// Keeps a tool's note for later lines. There is one of each type.
    pub fn remember<T: Any>(&mut self, note: T) {
        self.notes.retain(|old| !old.is::<T>());
        self.notes.push(Box::new(note));
    }

    pub fn recall<T: Any + Clone>(&self) -> Option<T> {
        self.notes.iter().find_map(|note| note.downcast_ref()).cloned()
    }

    /// Sets how much of the current line may be shown.
    pub fn quote(&mut self, shown: &str) -> &mut Self {
        self.shown = shown.into();
        self
    }

    /// An item on the current line.
    pub fn here(&self, subject: Subject, item: Item) -> Found {
        Found { subject, item, line: self.line, shown: self.shown }
    }

    pub fn record(&mut self, subject: Subject, items: impl IntoIterator<Item = Item>) {
        for item in items {
            self.found.push(self.here(subject, item));
        }
    }

    /// For what the output shows by leaving it out, and so is cited on the command's line.
    pub fn record_unset_class(&mut self, subject: Subject, shown: &str) {
        self.found.push(Found { subject, item: Item::GlobalClass(None), line: self.command_line, shown: shown.into() });
    }

    pub fn finish(&mut self) -> Vec<Found> {
        self.found.extend(self.if_silent.take());
        if !self.filtered {
            self.found.append(&mut self.if_whole);
        }
        std::mem::take(&mut self.found)
    }
}
