//! Walks a transcript or a script, and gives each host the output and commands that are its own.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::command::{Argument, Branch, Command};
use super::commands::{Call, understood};
use super::intent::{self, Intent};
use super::item::{Capture, Dcb, Detail, Item, Listing, Traffic};
use super::object::{self, Object, Spacing};
use super::script::Script;
use super::target::Feed;
use super::{mlx5cmd, output, ticket, token};
use crate::model::{ChangedLine, Handling, Origin, Text, is_safe_name};
use crate::syntax::transcript::{ByDevice, Document, Line, Position, Prompt, Section, Shell};

/// Commands that pass every object on.
const FORMATTERS: [&str; 13] = [
    "format-table",
    "ft",
    "format-list",
    "fl",
    "sort-object",
    "sort",
    "out-string",
    "out-host",
    "more",
    "out-default",
    "tee-object",
    "select-object",
    "select",
];

pub struct Session<'d> {
    document: &'d Document<'d>,
    spacing: Spacing,
    script: Script,
    /// By host and name.
    intents: FxHashMap<(Position, Text), Intent>,
    /// What is typed at the current prompt ran, and on the prompt's own host.
    is_live: bool,
    captures: ByDevice<Capture>,
    /// The host that a plain prompt is on.
    local: Position,
    lines: Vec<RangeInclusive<u32>>,
    /// What became of each line, if the file is read as a change.
    pub typed_lines: Option<Vec<ChangedLine>>,
}

/// What was typed at a section's prompt.
#[derive(Default)]
struct Typed {
    /// The one cmdlet whose output follows, in lower case.
    cmdlet: String,
    listing: Option<Listing>,
    asks_name: bool,
    /// The lines that follow are the command's reply.
    has_prompt: bool,
}

impl Typed {
    fn new(commands: &[Command]) -> Self {
        let Some((first, later)) = commands.split_first() else { return Self::default() };
        let cmdlet = first.name.to_ascii_lowercase();
        let passes_all = |command: &Command| {
            let takes_some = ["first", "last", "skip"].iter().any(|name| command.parameter(name, 3, &[]).is_some());
            command.is_piped && FORMATTERS.iter().any(|name| command.is(name)) && !takes_some
        };
        let store = first.parameter("policystore", 3, &["store"]).and_then(|store| store.text());
        let is_open = |argument: &Argument| {
            let name = argument.name.to_ascii_lowercase();
            argument.text() == Some("*")
                || ["policystore", "store", "addressfamily", "erroraction"].contains(&name.as_str())
        };
        let listing = match cmdlet.as_str() {
            _ if !first.arguments.iter().all(is_open) || !later.iter().all(passes_all) => None,
            "get-netadapter" => Some(Listing::Adapters),
            "get-netadapterrdma" => Some(Listing::RdmaAdapters),
            "get-netipinterface" => Some(Listing::IpInterfaces),
            "get-netqospolicy" if store.is_some_and(|store| store.eq_ignore_ascii_case("activestore")) => {
                Some(Listing::ActivePolicies)
            }
            "get-netqospolicy" if store.is_none() => Some(Listing::LocalPolicies),
            "get-hotfix" => Some(Listing::HotFixes),
            _ => None,
        };
        let asks_name = ["hostname", "hostname.exe", "$env:computername"].contains(&cmdlet.as_str());
        // Of a pipeline or a remote block, it is the last `Get-` command whose objects are printed.
        let last =
            commands.iter().map(|command| command.name.to_ascii_lowercase()).rfind(|name| name.starts_with("get-"));
        Self { cmdlet: last.unwrap_or(cmdlet), listing, asks_name, has_prompt: true }
    }
}

/// The cmdlet in a file's name such as `hv1.Get-NetAdapterRdma.txt`, in lower case.
fn cmdlet_in(file_name: &str) -> String {
    let name = file_name.to_ascii_lowercase();
    let noun =
        name.split_once("get-").and_then(|(_, rest)| rest.split(|next: char| !next.is_ascii_alphabetic()).next());
    noun.map(|noun| format!("get-{noun}")).unwrap_or_default()
}

/// A line of an error message, or a confirmation that was declined.
fn is_failure(line: &Line<'_>) -> bool {
    let is_cmdlet = |word: &str| word.contains("-Net") || word.contains("-VM") || word.contains("-Smb");
    let speaker = memchr::memchr(b':', line.text.as_bytes()).map(|end| line.text[..end].trim_ascii_end().trim_end());
    speaker.is_some_and(|speaker| speaker.contains('-') && is_cmdlet(speaker) && !speaker.contains(' '))
        || ["At line:", "+ CategoryInfo", "ParserError"].iter().any(|start| line.text.starts_with(start))
        || line.text.starts_with("[Y] ") && line.text.ends_with(['n', 'N', 'l', 'L'])
}

fn is_remote(command: &Command) -> bool {
    command.hosts().is_some() || command.is_any(&["invoke-command", "icm"])
}

/// A branch that takes settings away is usually a script's clean-up or its undo option.
fn is_passed_over(command: &Command) -> bool {
    let verb = command.name.split('-').next().unwrap_or_default().to_ascii_lowercase();
    command.branch == Branch::Alternative || command.is_conditional() && matches!(verb.as_str(), "remove" | "disable")
}

/// The host in the `user @ HOST:` line that Get-NetView puts above each command.
fn net_view_host(line: &str) -> Option<&str> {
    line.strip_suffix(':')?
        .split_once(" @ ")
        .filter(|(user, host)| !user.contains(' ') && is_safe_name(host))
        .map(|(_, host)| host)
}

impl<'d> Session<'d> {
    /// `typed_into` is the host, if the file is a change to one.
    pub fn read(document: &'d Document<'d>, typed_into: Option<Text>) -> Self {
        let prompts: Vec<&str> = document
            .sections()
            .filter_map(|section| section.prompt)
            .filter(|(prompt, _)| prompt.shell == Shell::Pwsh)
            .map(|(_, line)| line.text)
            .collect();
        let texts = document.lines().iter().map(|line| line.text).chain(prompts.iter().copied());
        let mut session = Self {
            document,
            spacing: Spacing::of(document.lines()),
            script: Script::new(texts, typed_into),
            typed_lines: typed_into.map(|_| Vec::new()),
            intents: FxHashMap::default(),
            is_live: false,
            captures: ByDevice::default(),
            local: Position::UNNAMED,
            lines: Vec::new(),
        };
        let mut sections = document.sections().peekable();
        let mut is_foreign = false;
        while let Some(section) = sections.next() {
            // A comment, or a line of an error message, looks like a prompt and changes nothing.
            is_foreign = match section.prompt {
                Some((prompt, _)) if prompt.shell == Shell::Hash => is_foreign,
                Some((prompt, line)) if prompt.shell != Shell::Pwsh && prompt.device.is_some() => !line.text.is_empty(),
                Some((prompt, _)) if prompt.shell == Shell::Posix => is_foreign,
                _ => false,
            };
            if !is_foreign {
                session.section(section, sections.peek().is_some());
            }
        }
        session
    }

    /// The hosts of which something was learnt, and the lines that told it.
    pub fn finish(self) -> (Vec<Capture>, Vec<RangeInclusive<u32>>) {
        let mut captures = self.captures.into_records();
        // Output above the only `hostname` is that host's too.
        if let [unnamed, only] = &mut captures[..]
            && self.local != Position::UNNAMED
        {
            only.shown.splice(..0, unnamed.shown.drain(..));
            only.commanded.splice(..0, unnamed.commanded.drain(..));
            only.skipped.append(&mut unnamed.skipped);
        }
        (captures, self.lines)
    }

    fn host(&mut self, name: &str) -> Position {
        self.captures.select(name, || Capture { name: Some(name.into()), ..Capture::default() })
    }

    fn show(&mut self, host: Position, item: Item, line: &Line<'_>, understood: &str) {
        self.captures[host].shown.push((item, self.document.origin(line, understood)));
    }

    /// `is_ended` says that the file does not stop inside the section.
    fn section(&mut self, section: Section<'d>, is_ended: bool) {
        let (mut body, mut typed, mut host) = (section.body, Typed::default(), self.local);
        self.is_live = false;
        match section.prompt {
            Some((prompt, line)) if prompt.shell == Shell::Pwsh => {
                host = prompt.device.map_or(host, |name| self.host(&name));
                self.script.restart();
                self.is_live = !body.iter().any(is_failure);
                let (commands, taken) = self.commands(host, &line, body, false);
                (typed, body) = (Typed::new(&commands), &body[taken..]);
                self.lines.push(line.number..=line.number);
                if let (true, Some(answer)) = (typed.asks_name && prompt.device.is_none(), body.first()) {
                    self.local = if is_safe_name(answer.text) { self.host(answer.text) } else { self.local };
                }
                if let Some(listing) = typed.listing.filter(|_| body.is_empty() && is_ended) {
                    self.show(host, Item::Listing(listing), &line, &understood(&commands[0]));
                }
                self.other_tools(host, &line, body);
            }
            // A collector's header.
            Some((Prompt { shell: Shell::Posix, device: Some(name), .. }, _)) => {
                self.local = self.host(&name);
                host = self.local;
            }
            Some((_, line)) if line.text.contains("#>") => drop(self.script.is_opaque(line.text)),
            None => typed.cmdlet = cmdlet_in(self.document.file_name()),
            _ => {}
        }
        self.body(host, &typed, body);
    }

    /// Tools other than cmdlets. Their lines are claimed so that they are not taken for a Linux host's.
    fn other_tools(&mut self, host: Position, command: &Line<'_>, body: &[Line<'_>]) {
        let typed = command.text.to_ascii_lowercase();
        if typed.contains("nvmeof") {
            let port = body.iter().find(|line| line.text.contains(":4420"));
            self.show(host, Item::UsesNvme, port.unwrap_or(command), if port.is_some() { ":4420" } else { "NVMe-oF" });
        }
        let Some(last) = body.last().filter(|_| typed.contains("mlxconfig") && !typed.starts_with("ssh")) else {
            return;
        };
        self.lines.push(command.number..=last.number);
        for line in body {
            let words: Vec<&str> = line.text.trim_start_matches('*').split_whitespace().collect();
            // With `-e` the columns are Default, Current and Next Boot.
            let ([name, value] | [name, _, value, _]) = words[..] else { continue };
            let is_on = !value.ends_with("(0)");
            let item = match name.trim_end_matches(['1', '2']) {
                "LLDP_NB_TX_MODE_P" => Item::FirmwareLldp(is_on),
                "LLDP_NB_DCBX_P" => Item::FirmwareDcbx(is_on),
                _ => continue,
            };
            self.show(host, item, line, &format!("{name}  {value}"));
        }
    }

    fn body(&mut self, host: Position, typed: &Typed, body: &'d [Line<'d>]) {
        // Every line of a change is accounted for.
        let is_change = self.typed_lines.is_some();
        let is_wanted =
            |object: &Object<'_>| is_change || output::read(Text::default(), object, &typed.cmdlet).is_some();
        let objects = object::read(body, self.spacing, &is_wanted);
        let read = |object| Some((output::read(self.document.path, object, &typed.cmdlet)?, object));
        let mut known: Vec<_> = objects.iter().filter_map(read).collect();
        let listing = typed.listing.filter(|_| known.iter().all(|(_, object)| !object.is_garbled));
        let mut listed = rustc_hash::FxHashSet::default();
        for (items, object) in &mut known {
            let host = object
                .text(&["pscomputername"])
                .filter(|name| is_safe_name(name) && *name != "localhost")
                .map_or(host, |name| self.host(name));
            let first = items.first().map(|(_, at)| *at);
            let opening =
                listing.zip(first).filter(|_| listed.insert(host)).map(|(listing, at)| (Item::Listing(listing), at));
            self.captures[host].shown.extend(opening.into_iter().chain(items.drain(..)));
            self.lines.push(object.lines.0..=object.lines.1);
        }
        known.reverse();
        let mut rest = body;
        while let Some((line, later)) = rest.split_first() {
            while known.pop_if(|(_, object)| object.lines.1 < line.number).is_some() {}
            let is_output = known.last().is_some_and(|(_, object)| object.lines.0 <= line.number);
            rest = later;
            let printed = || {
                objects
                    .get(objects.partition_point(|object| object.lines.1 < line.number))
                    .filter(|object| object.lines.0 <= line.number)
            };
            if let Some(name) = net_view_host(line.text) {
                self.local = self.host(name);
                self.pass_over(line);
            } else if is_output || self.script.is_opaque(line.text) {
                // A command may hide in a garbled row, or after the end of a comment or a string.
                let goes_on =
                    || ["#>", "\"@", "'@"].iter().any(|end| line.text.contains(end) && !line.text.ends_with(end));
                if is_change && !goes_on() && printed().is_none_or(|object| !object.is_garbled) {
                    self.pass_over(line);
                }
            } else {
                // Other lines below a prompt were printed, as by `Get-Content`, and not typed.
                let is_typed = line.text.starts_with(">>");
                self.is_live &= is_typed;
                if is_change || !self.script.skips(line.text) {
                    let may_be_reply = !is_typed && (typed.has_prompt || printed().is_some());
                    rest = &later[self.commands(host, line, later, may_be_reply).1..];
                }
            }
        }
    }

    /// Notes that a line of a change holds no command, unless one is found on it.
    fn pass_over(&mut self, line: &Line<'_>) {
        if let Some(lines) = &mut self.typed_lines {
            lines.push(ChangedLine {
                at: self.document.origin(line, ""),
                handling: Handling::NoCommand,
                disrupts: None,
            });
        }
    }

    /// Runs a line's commands, and gives them with the number of further lines that they take.
    fn commands(
        &mut self,
        host: Position,
        line: &Line<'_>,
        later: &[Line<'_>],
        may_be_reply: bool,
    ) -> (Vec<Command>, usize) {
        let (text, taken) = token::joined(line.text.trim_start_matches(">>").trim_start(), later);
        let (commands, path) = (self.script.read(&text), self.document.path);
        self.is_live &= !commands.iter().any(is_remote);
        for line in later[..taken].iter().chain([line]) {
            self.pass_over(line);
        }
        for (place, command) in commands.iter().enumerate() {
            let answer = later.get(taken).and_then(|next| next.text.split_once(':'));
            let is_refused = answer.is_some_and(|(name, _)| command.is(name.trim_end()));
            let is_error_message = command.positional(0).is_some_and(|first| first.text() == Some(":"));
            if is_refused || is_error_message {
                continue;
            }
            let feed = Feed::of(&commands[..place]).filter(|_| command.is_piped);
            let key = intent::name(command).filter(|_| command.name.contains('-')).map(|name| (host, name));
            self.intents.extend(key.zip(Intent::added_by(command).filter(|_| !is_passed_over(command))));
            let intent = key.and_then(|key| self.intents.get(&key));
            // A change that runs the driver's tool stays unread, as the tool also sets PFC.
            let reply = if self.is_live { &later[taken..] } else { &[] };
            let by_driver = mlx5cmd::items(command, reply).filter(|_| self.typed_lines.is_none());
            let items = |at| by_driver.clone().unwrap_or_else(|| Call { command, feed, intent, at }.items());
            let is_read = command.name.contains('-') || by_driver.is_some();
            let found = if is_read { items(Origin::default()) } else { Vec::new() };
            if let Some(lines) = &mut self.typed_lines {
                lines.push(match found.is_empty() {
                    true => ticket::unmodelled(command, may_be_reply, path, line.number),
                    false => ticket::modelled(command, &found, path, line.number),
                });
                if !may_be_reply {
                    ticket::nested(command, path, line.number, lines);
                }
            }
            if found.is_empty() {
                continue;
            }
            let at = self.document.origin(line, &understood(command));
            let is_change = self.typed_lines.is_some();
            let runs = if is_change { command.is_certain } else { !is_passed_over(command) };
            if !runs {
                self.captures[host].skipped.push(at);
                continue;
            }
            let guarded =
                |item: Item| if is_change && command.is_if_missing { Item::IfMissing(item.into()) } else { item };
            let items: Vec<Item> = items(at).into_iter().map(guarded).collect();
            let follows_output = [Position::UNNAMED, host].iter().any(|own| !self.captures[*own].shown.is_empty());
            let capture = &mut self.captures[host];
            if self.is_live && follows_output && !command.is_conditional() {
                capture.shown.extend(items.iter().map(|item| (Item::Ran(item.clone().into()), at)));
            }
            capture.commanded.extend(items.into_iter().map(|item| (item, at)));
            self.lines.push(line.number..=later[..taken].last().unwrap_or(line).number);
        }
        (commands, taken)
    }
}

impl Capture {
    /// The first line that shows the file to be about this host's network. A script must set up QoS or RDMA.
    pub fn first_line(&self) -> Option<Origin> {
        let is_output = |item: &Item| !matches!(item, Item::UsesNvme | Item::Unread | Item::Ran(_));
        let is_setup = |item: &Item| match item {
            Item::Policy(policy) => !matches!(policy.takes, Traffic::Other | Traffic::Cluster),
            Item::Dcb(dcb) | Item::Adapter(_, Detail::Dcb(dcb)) => {
                !matches!(dcb, Dcb::RemoveClass(_) | Dcb::UnknownClasses)
            }
            _ => matches!(
                item,
                Item::Invalid(_) | Item::UnknownQos | Item::Adapter(_, Detail::Qos(true) | Detail::Rdma(true))
            ),
        };
        let shown = self.shown.iter().find(|(item, _)| is_output(item));
        shown.or(self.commanded.iter().find(|(item, _)| is_setup(item))).map(|(_, at)| *at)
    }
}
