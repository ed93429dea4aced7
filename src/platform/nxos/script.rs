//! Reads what NX-OS prints around a configuration: headers, versions and the commands of a batch.

use super::counters::Counters;
use super::show::{PfcStatus, ShowReader};
use super::{Nxos, markers};
use crate::model::{ChangedLine, Device, Text};
use crate::platform::modal::{self, Extent, Fate, MapKind, Opener, Parsed, Statement, Step, Transcript};
use crate::syntax::modal::{Command, Mode, ModeStack, abbreviates};
use crate::syntax::transcript::{Document, Line, Segment};
use crate::syntax::words::is_elision;

pub type Script = modal::Script<Nxos>;
type Builder<'d> = modal::Builder<'d, Nxos>;

#[derive(Clone, Default)]
pub struct Notes {
    pub pfc_status: Vec<PfcStatus>,
    pub counters: Counters,
    /// The output of `show policy-map system`.
    pub system_policies: Vec<Step<Nxos>>,
    /// A Nexus 3000 or 5000, where network-qos sets the MTU of switchports.
    pub legacy: bool,
    /// A Nexus 5000 or 6000, which runs LLDP unasked.
    pub nexus_5000: bool,
    /// Holds syntax that only NX-OS has.
    pub is_nxos: bool,
    /// That syntax goes beyond the names of its ports.
    has_proof: bool,
    /// It numbers or indents its ports as IOS, ASA and their imitators do.
    has_foreign_layout: bool,
    /// The switch printed it, so it must end the way a running-config does.
    expects_ending: bool,
    has_ending: bool,
    open_end: Option<OpenEnd>,
}

/// Where a file stops, if no blank line or prompt shows that its last block was finished.
#[derive(Clone, Copy, Debug)]
enum OpenEnd {
    AfterLine,
    InLine(u32),
}

impl OpenEnd {
    fn of(document: &Document<'_>) -> Option<Self> {
        let last = document.sections().last()?.body.last()?;
        match document.text.trim_end_matches(' ').strip_suffix('\n') {
            Some(lines) => (!lines.trim_end_matches(' ').ends_with('\n')).then_some(Self::AfterLine),
            None => Some(Self::InLine(last.number)),
        }
    }
}

impl Script {
    pub fn is_complete(&self) -> bool {
        self.own.is_nxos && self.is_whole()
    }

    pub fn is_cut_short(&self) -> bool {
        self.own.expects_ending && !self.own.has_ending
    }

    /// Sets the last output of `show policy-map system` apart, unless later lines may have changed what it shows.
    fn set_system_policies_apart(&mut self) {
        let Some(start) = self.steps.iter().rposition(|step| matches!(step, Step::Begin(Extent::SystemPolicies)))
        else {
            return;
        };
        let opens = |step: &Step<Nxos>, test: fn(&Opener<Nxos>) -> bool| matches!(step, Step::Statement(_, parsed) if matches!(&parsed.statement, Statement::Open(opener) if test(opener)));
        let is_output = |step: &&Step<Nxos>| {
            !matches!(step, Step::Begin(_))
                && !opens(step, |opener| matches!(opener, Opener::Interfaces(_) | Opener::Own(..)))
        };
        let end = start + 1 + self.steps[start + 1..].iter().take_while(is_output).count();
        let mut later = self.steps[end..]
            .iter()
            .take_while(|step| !matches!(step, Step::Begin(Extent::Everything | Extent::QosMaps)));
        let edits = |opener: &Opener<Nxos>| {
            matches!(opener, Opener::PolicyMap(MapKind::NetworkQos, _) | Opener::Own(Mode::SystemQos, _))
        };
        if !later.any(|step| opens(step, edits)) {
            self.own.system_policies = self.steps.splice(start..end, [Step::LeaveBlock]).collect();
        }
    }

    /// The script with the rest of its last block unknown, so that a cut is not blamed on the switch.
    pub fn up_to_cut(&self) -> Option<Self> {
        let end = self.own.open_end.filter(|_| self.is_cut_short())?;
        let mut script = self.clone();
        if let OpenEnd::InLine(last) = end {
            script.steps.pop_if(|step| matches!(step, Step::Statement(line, _) if *line == last));
        }
        script.steps.extend([Step::Elision, Step::Cut]);
        Some(script)
    }
}

/// The switches that these segments are about.
pub fn read(document: &Document<'_>, segments: &[Segment<'_>]) -> Vec<Script> {
    let mut builder = Builder::read(document, segments);
    builder.script.own.expects_ending |= !document.text.ends_with('\n') && builder.state.saw_header;
    builder.script.own.open_end = OpenEnd::of(document);
    let mut scripts = builder.into_scripts();
    for script in &mut scripts {
        script.own.is_nxos &= !script.has_hostname || script.own.has_proof || !script.own.has_foreign_layout;
        script.set_system_policies_apart();
    }
    let has_status = |own: &Notes| !own.pfc_status.is_empty() || !own.counters.is_empty();
    scripts.retain(|script| script.own.is_nxos || has_status(&script.own) || !script.neighbours.is_empty());
    scripts
}

/// The commands of a change, which need not look like NX-OS by themselves.
pub fn read_typed(document: &Document<'_>, device: &Device) -> (Vec<Script>, Vec<ChangedLine>) {
    let (mut scripts, lines) = modal::read_ticket(document, device);
    for script in &mut scripts {
        // A pasted header must not wipe the configuration that the commands are typed into.
        script.steps.retain(|step| !matches!(step, Step::Begin(_)));
    }
    (scripts, lines)
}

#[derive(Default)]
pub struct State {
    /// Output has started, but has not said yet whose it is.
    unannounced: Option<Extent>,
    /// What the lines before `hostname` showed.
    preamble: Notes,
    saw_header: bool,
    /// The output is of the startup config.
    is_saved: bool,
}

impl Transcript for Nxos {
    type State = State;
    type Output = ShowReader;

    fn start(builder: &mut Builder<'_>, segment: &Segment<'_>) {
        if let Some(device) = segment.device() {
            builder.select(device);
        }
        match segment.command() {
            Some(line) if Command::new(line.text).is_show() => begin(builder, segment, line.text),
            Some(line) => {
                if builder.extent.replace(Extent::Everything) != Some(Extent::Everything) {
                    builder.script.steps.push(Step::Begin(Extent::Part));
                }
                builder.modes.expect_flat_text();
                builder.typed(segment, &line);
            }
            None => {
                builder.leave();
                builder.extent = Some(Extent::Everything);
            }
        }
    }

    #[inline]
    fn aside(builder: &mut Builder<'_>, segment: &Segment<'_>, line: &Line<'_>) -> bool {
        if line.text.starts_with('!') && !is_elision(line.text) {
            comment(builder, segment, line.text);
        } else if let Some(command) = line.text.strip_prefix("`show ") {
            // The switch echoes each command of a batch or of `show tech-support` in backquotes.
            begin(builder, segment, &format!("show {}", command.trim_end_matches('`')));
        } else {
            return Self::passes_over(&builder.modes, line);
        }
        true
    }

    #[inline]
    fn passes_over(modes: &ModeStack, line: &Line<'_>) -> bool {
        modes.skips(line)
    }

    fn is_in_status(output: &ShowReader) -> bool {
        output.is_open()
    }

    #[inline]
    fn status(output: &mut ShowReader, document: &Document<'_>, line: &Line<'_>, script: &mut Script) -> bool {
        output.may_read(line) && output.read(document, line, script)
    }

    #[inline]
    fn observe(builder: &mut Builder<'_>, line: &Line<'_>, fate: &Fate<Self>, is_nested: bool) {
        builder.script.own.has_foreign_layout |= line.indent == 1 && builder.modes.mode() == Mode::Interface;
        match fate {
            Fate::Statement(parsed) if is_settled(builder, parsed) => {}
            Fate::Statement(parsed) => announce(builder, parsed),
            _ if is_nested => {}
            _ => note_model(&mut builder.script.own, &mut builder.state.preamble, line.text),
        }
    }
}

fn begin(builder: &mut Builder<'_>, segment: &Segment<'_>, command: &str) {
    builder.leave();
    builder.script.own.counters.begin(command);
    let is_saved = Command::new(command.trim()).second_is(&["startup-config"], 3);
    builder.extent = extent(command).filter(|_| !is_saved || !builder.has_running_config(segment));
    (builder.state.unannounced, builder.state.is_saved) = (builder.extent, is_saved);
}

fn comment(builder: &mut Builder<'_>, segment: &Segment<'_>, text: &str) {
    const LEGACY_MODELS: [&str; 7] = ["C3048", "C3064", "C3132Q-40", "C3172", "Nexus5", "Nexus 5", "Nexus 35"];
    let state = &mut builder.state;
    if let Some(command) = text.strip_prefix("!Command:") {
        state.preamble.is_nxos = true;
        // The header omits any filter that the typed command had.
        if state.unannounced != Some(Extent::Part) {
            begin(builder, segment, command);
        }
        builder.state.saw_header = builder.extent == Some(Extent::Everything);
    } else if text.starts_with("!Time:") {
        state.preamble.expects_ending = state.saw_header;
    } else if text.contains("cisco-nx") {
        state.preamble.is_nxos = true;
    } else if text.contains("Nexus") {
        state.preamble.legacy |= LEGACY_MODELS.iter().any(|model| text.contains(model));
    }
}

/// Learns from a global line which kind of switch this is, and whether its config has reached its end.
fn note_model(notes: &mut Notes, preamble: &mut Notes, text: &str) {
    let command = Command::new(text);
    if command.is("version", 7) {
        // 6.0(2)U6(1) and 6.0(2)A8(3) are Nexus 3000 trains, 7.3(13)N1(1) a Nexus 5000 one.
        let train = text.split_once(')').and_then(|(_, train)| train.chars().next());
        preamble.is_nxos |= text.contains('(');
        preamble.nexus_5000 |= train == Some('N');
        preamble.legacy |= matches!(train, Some('U' | 'A' | 'N'));
    } else if command.is("boot", 4) || command.is("hardware", 4) {
        notes.legacy |= ["profile portmode", "n3000-", "n3500-"].iter().any(|sign| text.contains(sign));
    }
    notes.has_proof |= command.word == "feature" || text.starts_with("boot nxos ");
    notes.has_ending |= matches!(command.word, "boot" | "line") && !command.form.undoes();
}

/// Whether [`announce`] has nothing to learn, as after the first lines of a config.
#[inline]
fn is_settled(builder: &Builder<'_>, parsed: &Parsed<Nxos>) -> bool {
    let (own, State { unannounced, preamble, .. }) = (&builder.script.own, &builder.state);
    let has_news = preamble.is_nxos | preamble.legacy | preamble.nexus_5000 | preamble.expects_ending;
    own.has_proof & own.is_nxos & !has_news
        && unannounced.is_none()
        && !matches!(parsed.statement, Statement::Hostname(_))
}

/// Settles whose a statement is, and gives that switch what came before it.
fn announce(builder: &mut Builder<'_>, parsed: &Parsed<Nxos>) {
    let unannounced = builder.state.unannounced.take();
    if let Statement::Hostname(name) = parsed.statement {
        name_script(builder, name);
    } else if unannounced == Some(Extent::Everything) && builder.script.has_hostname {
        // Older releases print some lines before `hostname`, and this may be another switch.
        builder.switch_to(Script::named(builder.script.name));
    }
    let (script, preamble) = (&mut builder.script, &mut builder.state.preamble);
    if unannounced == Some(Extent::Everything) {
        (script.has_gaps, script.has_interface, script.own.has_ending) = (false, false, false);
        script.is_saved = builder.state.is_saved;
    }
    script.steps.extend(unannounced.map(Step::Begin));
    let (has_header, ports) = (std::mem::take(&mut preamble.is_nxos), markers::ports(parsed));
    if !script.own.has_proof {
        let is_own = markers::is_only_nxos(parsed);
        script.own.has_proof = has_header || is_own && ports.is_none() || parsed.command.starts_with("switchname");
        script.own.has_foreign_layout |= ports.is_some_and(|port| port.name.starts_with("Ethernet0/"));
    }
    script.own.is_nxos = has_header || script.own.is_nxos || markers::is_only_nxos(parsed);
    script.own.legacy |= std::mem::take(&mut preamble.legacy);
    script.own.nexus_5000 |= std::mem::take(&mut preamble.nexus_5000);
    script.own.expects_ending |= std::mem::take(&mut preamble.expects_ending);
}

/// A second hostname starts another switch. The first names, or renames, the one being read.
fn name_script(builder: &mut Builder<'_>, name: Text) {
    if builder.script.has_hostname {
        builder.select(name);
    }
    // A later config of the same switch replaces the earlier one.
    if let Some(position) = builder.others.iter().position(|script| script.has_hostname && script.name == Some(name)) {
        let earlier = builder.others.remove(position);
        builder.script.own.pfc_status.splice(..0, earlier.own.pfc_status);
        builder.script.own.counters.add_earlier(&earlier.own.counters);
        builder.script.neighbours.splice(..0, earlier.neighbours);
    }
}

/// What a `show` command prints of the configuration.
fn extent(command: &str) -> Option<Extent> {
    let (command, filter) = command.split_once('|').unwrap_or((command, ""));
    let filtered = !matches!(filter.trim(), "" | "no-more" | "nomore");
    let words: Vec<&str> = command
        .split_ascii_whitespace()
        .skip(1)
        .filter(|word| !matches!(*word, "all" | "expand-port-profile"))
        .collect();
    let is = |position: usize, keyword: &str| {
        words.get(position).is_some_and(|word| word.len() >= 3 && abbreviates(word, keyword))
    };
    let keeps_blocks = filter.trim_start().starts_with(['s', 'b'])
        || filter.trim_start().starts_with("ex")
        || filter.split_ascii_whitespace().any(|word| word == "-v");
    let is_config = words.first() == Some(&"ru") || is(0, "running-config") || is(0, "startup-config");
    if filtered && !keeps_blocks {
        // A filter that picks single lines leaves them without their blocks.
        return None;
    }
    let scopes = [("sanitized", Extent::Everything), ("ipqos", Extent::QosMaps), ("interface", Extent::Interfaces)];
    if is_config {
        let scope = scopes.into_iter().find(|(scope, _)| words.len() == 1 || is(1, scope)).filter(|_| !filtered);
        Some(scope.map_or(Extent::Part, |(_, extent)| extent))
    } else if is(0, "policy-map") && is(1, "system") {
        Some(Extent::SystemPolicies)
    } else {
        (is(0, "class-map") || is(0, "policy-map") && !is(1, "interface") && !is(1, "vlan")).then_some(Extent::Part)
    }
}
