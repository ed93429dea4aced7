//! Reads what EOS prints around a configuration, and its configuration sessions.

use super::Eos;
use super::show::{Output, ShowReader};
use crate::platform::modal::{self, Extent, Fate, Opener, Statement, Step, Transcript};
use crate::syntax::modal::{Command, Subject, abbreviates};
use crate::syntax::transcript::{Document, Line, Segment};
use crate::syntax::words::is_elision;

pub type Script = modal::Script<Eos>;
pub type Builder<'d> = modal::Builder<'d, Eos>;

#[derive(Clone, Debug, Default)]
pub struct Notes {
    pub output: Output,
    /// Some traffic policy sets a class or a marking.
    pub has_marking_policy: bool,
    /// It starts with the header of a printed config, and has not reached `end`.
    pub is_cut_short: bool,
    /// The switch printed it, so it lists every VLAN that exists.
    pub is_printed: bool,
}

impl Script {
    pub fn has_config(&self) -> bool {
        self.lines().any(|line| match line.statement {
            Statement::Set(..) => matches!(line.subject, Subject::DscpMap | Subject::CosMap | Subject::QueueMap),
            Statement::Open(Opener::Vlans(_) | Opener::AccessMap(..)) => false,
            _ => matches!(line.statement, Statement::Open(_)),
        })
    }

    pub fn has_output(&self) -> bool {
        !self.neighbours.is_empty() || !self.own.output.is_empty()
    }
}

impl Transcript for Eos {
    /// The step at which an uncommitted `configure session` began.
    type State = Option<usize>;
    type Output = ShowReader;

    fn start(builder: &mut Builder<'_>, segment: &Segment<'_>) {
        if let Some(name) = segment.hostname.or(segment.device()) {
            builder.script.name.get_or_insert(name);
            if builder.select(name) {
                builder.state = None;
            }
        }
        let header = || segment.lines.iter().take(4).find_map(|line| line.text.strip_prefix("! Command: "));
        match segment.command() {
            Some(line) if !Command::new(line.text).is_show() => {
                builder.extent = Some(Extent::Everything);
                // Typed commands have no indentation to go by.
                let line = Line { indent: 0, ..line };
                if !line.text.is_empty() && !Self::aside(builder, segment, &line) {
                    builder.typed(segment, &line);
                }
            }
            typed => begin(builder, segment, typed.map(|line| line.text).or_else(header)),
        }
    }

    fn aside(builder: &mut Builder<'_>, segment: &Segment<'_>, line: &Line<'_>) -> bool {
        if !line.text.starts_with('!') {
            return line.indent == 0 && builder.extent.is_some() && session_command(builder, line);
        }
        let is_header = line.text.starts_with("! device: ") || line.text.starts_with("!RANCID-CONTENT-TYPE");
        let is_whole = segment.hostname.is_some() && builder.extent == Some(Extent::Everything);
        builder.script.own.is_cut_short |= is_header && is_whole;
        builder.script.own.is_printed |= is_whole && line.text.starts_with("! Command: show running-config");
        !is_elision(line.text)
    }

    fn is_in_status(output: &ShowReader) -> bool {
        output.is_open()
    }

    fn status(output: &mut ShowReader, document: &Document<'_>, line: &Line<'_>, script: &mut Script) -> bool {
        let is_status = output.read(document, line, script);
        if is_status {
            script.seen_at(document.origin(line, ""));
        }
        is_status
    }

    fn observe(builder: &mut Builder<'_>, line: &Line<'_>, fate: &Fate<Self>, _: bool) {
        if let Fate::Skipped = fate {
            let notes = &mut builder.script.own;
            notes.is_cut_short &= line.text != "end";
            notes.has_marking_policy |= line.text.starts_with("set traffic") || line.text.starts_with("set dscp");
        }
    }
}

fn begin(builder: &mut Builder<'_>, segment: &Segment<'_>, command: Option<&str>) {
    let has_saved_header = segment.lines.iter().take(4).any(|line| line.text.starts_with("! Startup-config last"));
    if let Some(earlier) = builder.begin(segment, command, has_saved_header) {
        builder.script.own.output = earlier.output;
    }
}

/// A session that is left open counts as committed, because its effect is what is being asked about.
fn session_command(builder: &mut Builder<'_>, line: &Line<'_>) -> bool {
    let (word, steps, session) = (line.first_word(), &mut builder.script.steps, &mut builder.state);
    match word {
        "abort" => steps.truncate(session.take().unwrap_or(usize::MAX)),
        "commit" => *session = None,
        "rollback" if line.text.contains(" cl") => {
            steps.push(Step::Wipe);
            builder.script.seen_at(builder.document.origin(line, "rollback clean-config"));
        }
        _ if word.len() >= 4 && abbreviates(word, "configure") => {
            let mut words = line.text.split_ascii_whitespace().skip(1);
            let is_session = words.next().is_some_and(|word| abbreviates(word, "session"));
            match words.nth(1) {
                Some("abort") => steps.truncate(session.take().unwrap_or(usize::MAX)),
                None if is_session => drop(session.get_or_insert(steps.len())),
                _ => *session = None,
            }
        }
        _ => return false,
    }
    builder.leave();
    true
}
