//! Cuts a file into segments, and files what each says under its host.

use std::rc::Rc;

use super::branches::Branches;
use super::cache::Seen;
use super::observation::{Capture, Evidence, Item, Observation, Subject};
use super::script::Script;
use super::segment::{Event, Hints, HostSegment};
use super::signs::Signs;
use super::tools::{Meaning, could_start_command};
use super::{cache, jobs, json, lints, typed};
use crate::base::Order;
use crate::model::{Origin, Text};
use crate::platform::file_name::FileName;
use crate::syntax::transcript::{ByDevice, Continuation, Document, Position, Section, Shell};

/// What a section's prompt is to a Linux host.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// A comment or code fence, after which the output goes on.
    Aside,
    Command,
    /// A command of no interest, at a prompt that could be a switch's.
    OtherCommand,
    /// A switch's `show`, whose output is none of a host's business.
    SwitchCommand,
    EndOfCapture,
}

struct Reader<'d> {
    document: &'d Document<'d>,
    captures: ByDevice<Capture>,
    current: Position,
    /// The host that the last prompt names, and the one that a collector's header names.
    prompted: Option<Text>,
    header: Option<Text>,
    /// A script has reached a point where its commands may be alternatives.
    has_branched: bool,
    branches: Branches,
}

/// One capture for each host in a file.
pub fn read<'d>(document: &'d Document<'d>) -> Vec<Capture> {
    let name = FileName::new(document.file_name());
    let hash_is_prompt = hash_is_prompt(document);
    let look_up = |section: Section<'d>| {
        let is_comment = section.prompt?.0.shell == Shell::Hash && !hash_is_prompt;
        document.text_of(section).filter(|_| !is_comment).map(|text| (text, cache::section(text)))
    };
    let seen: Vec<_> = document.sections().map(look_up).collect();
    let signs = Signs::of_file(document, &seen);
    let mut reader = Reader {
        document,
        captures: ByDevice::default(),
        current: Position::UNNAMED,
        prompted: None,
        header: None,
        has_branched: false,
        branches: if signs.has_blocks { Branches::find(document) } else { Branches::default() },
    };
    reader.captures[Position::UNNAMED].observe(json::read_file(document).into(), document.path, 0);
    let hints = Hints { named_port: name.port.map(Subject::guess), may_have_jobs: signs.has_jobs, ..Hints::default() };
    reader.read_sections(name, hints, hash_is_prompt, &seen);
    let mut captures = reader.captures.into_records();
    // In a list of commands to run, none has any output.
    for capture in captures.iter_mut().filter(|_| name.command.is_none()) {
        let is_silence = |found: &Observation| found.evidence == Evidence::Shown && found.item == Item::NoDscpEntry;
        if capture.observations.iter().all(|found| found.evidence != Evidence::Shown || is_silence(found)) {
            capture.observations.retain(|found| !is_silence(found));
        }
    }
    let mut captures = claim_unprompted(captures);
    if let [only] = &mut captures[..]
        && only.observations.iter().all(|found| found.evidence == Evidence::Intended)
        && only.first_line().is_some()
        && Script::needs_folding(document.text)
    {
        only.script = Some(Script::new(document.path, typed::typed_lines(document)));
    }
    captures
}

/// In a script a `#` starts a comment. In a transcript it is root's prompt, and output follows.
pub fn hash_is_prompt(document: &Document<'_>) -> bool {
    let is_script = document.text.starts_with("#!")
        || [".sh", ".bash", ".conf", ".env", ".service"].iter().any(|end| document.path.ends_with(end));
    let has_bare_commands = || document.lines().iter().any(|line| could_start_command(line.first_word()));
    !is_script
        && document.sections().any(|section| section.prompt.is_some_and(|(prompt, _)| prompt.shell == Shell::Hash))
        && (document.lines().iter().any(|line| cache::line(line).is_some()) || !has_bare_commands())
}

fn role(section: Section<'_>, hash_is_prompt: bool) -> Role {
    let Some((prompt, line)) = section.prompt else { return Role::Aside };
    let text = || Continuation::POSIX.join(line.text, section.body).0;
    match prompt.shell {
        Shell::Posix | Shell::Pwsh => Role::Command,
        Shell::Hash if line.text == "end of capture" => Role::EndOfCapture,
        Shell::Hash if hash_is_prompt && cache::command(&text()).is_known() => Role::Command,
        Shell::Hash => Role::Aside,
        Shell::Cli if cache::command(&text()).is_known() => Role::Command,
        Shell::Cli if line.text.starts_with("sh") => Role::SwitchCommand,
        Shell::Cli if jobs::mentions_variable(&text()) => Role::Command,
        Shell::Cli => Role::OtherCommand,
    }
}

/// Lines without a prompt go to a file's only host. Among several hosts they go to none.
fn claim_unprompted(mut captures: Vec<Capture>) -> Vec<Capture> {
    if captures.len() > 1 {
        let mut unclaimed = captures.remove(0);
        if let [only] = &mut captures[..]
            && (unclaimed.first_line().is_some() || !unclaimed.jobs.is_empty())
        {
            only.unpack();
            unclaimed.unpack();
            only.observations.extend(unclaimed.observations);
            only.observations.order_by_key(|observation| observation.at.line);
            only.loops.extend(unclaimed.loops);
            only.refused.extend(unclaimed.refused);
            only.jobs.extend(unclaimed.jobs);
            only.launches_elsewhere |= unclaimed.launches_elsewhere;
        }
    }
    captures.retain(|capture| capture.first_line().is_some() || !capture.jobs.is_empty());
    captures
}

impl Reader<'_> {
    fn read_sections(
        &mut self,
        name: FileName<'_>,
        hints: Hints,
        hash_is_prompt: bool,
        seen: &[Option<(&str, Rc<Seen>)>],
    ) {
        let document = self.document;
        // An APP table that comes after a prompt is that command's, and the text before it is not an empty one.
        let has_prompts = || document.sections().any(|section| section.prompt.is_some());
        let named_command = name.command.filter(|command| *command != "dcb_app" || !has_prompts());
        let mut segment = HostSegment { hints: Hints { named_command, ..hints }, ..HostSegment::default() };
        let mut has_asides = false;
        for (position, section) in document.sections().enumerate() {
            let role = role(section, hash_is_prompt);
            has_asides = role == Role::Aside && position > 0;
            if let Some((prompt, line)) = section.prompt.filter(|_| role != Role::Aside) {
                self.file(&segment);
                segment.lines.clear();
                (segment.command, segment.hints) = (Some(line).filter(|_| role == Role::Command), hints);
                self.prompted = prompt.device;
                if prompt.opens_capture || role == Role::EndOfCapture {
                    self.header = prompt.device;
                }
            }
            if role == Role::OtherCommand {
                self.select_host(None);
            }
            let body = if role == Role::SwitchCommand { &[] } else { section.body };
            if self.branches.has_teardown() {
                segment.lines.extend(body.split(|line| self.branches.is_teardown(line.number)));
            } else {
                segment.lines.push(body);
            }
            let is_whole = role == Role::Command && segment.lines.len() == 1;
            segment.seen = seen[position].as_ref().filter(|_| is_whole).map(|(_, seen)| &**seen);
        }
        segment.hints.ends_file = !has_asides;
        self.file(&segment);
    }

    fn select_host(&mut self, name: Option<Text>) {
        let name = name.or(self.header);
        if name.is_some() && name == self.captures[self.current].name {
            return;
        }
        let start = || Capture { name, ..Capture::default() };
        self.current = name.map_or(Position::UNNAMED, |name| self.captures.select(&name, start));
    }

    fn file(&mut self, segment: &HostSegment<'_>) {
        let (parsed, path) = (cache::segment(segment), self.document.path);
        let shift = segment.command.map_or(0, |command| command.number).wrapping_sub(parsed.command_line);
        let here = |line: u32| line.wrapping_add(shift);
        let mut shown_file = None;
        for event in &parsed.events {
            let capture = &mut self.captures[self.current];
            match event {
                Event::Found(found) => capture.observe(found.clone(), path, shift),
                Event::Command { meaning, line, evidence, is_at_prompt } => {
                    self.select_host(meaning.remote.or(self.prompted.filter(|_| *is_at_prompt)));
                    self.command(meaning, here(*line), *evidence);
                    shown_file = shown_file.or(meaning.shows_file.filter(|_| *is_at_prompt && meaning.tools.len() < 2));
                }
                Event::Variables { line, text, in_nccl_conf } => {
                    jobs::read_variables(text, path, here(*line), *in_nccl_conf, &mut capture.jobs);
                    if let Some(file) = shown_file.filter(|_| *line > parsed.command_line) {
                        capture.jobs.iter_mut().for_each(|job| job.note_listing(file, text, here(*line)));
                    }
                }
                Event::Loop { line, text } => capture.loops.push(Script::new(path, [(here(*line), &**text)])),
                Event::Launch => capture.launches_elsewhere = true,
                Event::Branch => self.has_branched = true,
            }
        }
    }

    fn command(&mut self, meaning: &Meaning, line: u32, evidence: Evidence) {
        let (capture, path) = (&mut self.captures[self.current], self.document.path);
        // A command under an `if` may leave in force what was set above it.
        let fork = if self.has_branched { Some(u32::MAX) } else { self.branches.condition_of(line) };
        for &(subject, item, shown) in &meaning.sets {
            if fork.is_some() {
                capture.unpack();
            }
            let item = capture.alternative(subject, item, fork.unwrap_or(0)).unwrap_or(item);
            capture.observations.push(Observation { subject, item, evidence, at: Origin::new(path, line, shown) });
        }
        capture.refused.extend(meaning.refused.iter().map(|&refusal| lints::refused_command(path, line, refusal)));
        capture.jobs.extend(meaning.perftest.as_ref().and_then(|words| jobs::perftest(words, path, line)));
    }
}
