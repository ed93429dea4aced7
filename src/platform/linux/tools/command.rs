//! What a command line sets, and what its output will be about.

use super::output::Scanner;
use super::qaz::View;
use super::*;
use crate::platform::linux::jobs;
use crate::syntax::shell::{self, Command, Step};

/// Words that may stand before a program.
const WRAPPERS: [&str; 14] =
    ["ssh", "timeout", "test", "[", "[[", "sudo", "sh", "bash", "do", "then", "else", "for", "if", "env"];

#[derive(Default)]
pub struct Meaning {
    /// Those whose programs it runs.
    pub tools: Vec<ToolId>,
    /// The NIC that its output is about.
    pub subject: Option<Subject>,
    /// The NIC of each QoS report that it prints, in order.
    pub reports: Vec<Subject>,
    /// Whose settings its 802.1Qaz report holds.
    pub view: Option<View>,
    /// What it means if it prints nothing, and how to show that.
    pub if_silent: Option<(Item, Text)>,
    pub scanner: Option<Scanner>,
    /// The host that `ssh` runs it on.
    pub remote: Option<Text>,
    /// It prints `nccl.conf`.
    pub shows_nccl_conf: bool,
    /// The one file of which it prints lines.
    pub shows_file: Option<Text>,
    pub runs_mstconfig: bool,
    /// It greps every NIC's traffic class, so a NIC that is not listed has none.
    pub lists_every_class: bool,
    /// The files whose bare values it prints, in order.
    pub prints: Vec<(Subject, Attribute)>,
    /// Some of its output may have been filtered out.
    pub filtered: bool,
    /// Each with the command's text as far as it was understood.
    pub sets: Vec<(Subject, Item, Text)>,
    /// Each with the reason why its tool refuses it.
    pub refused: Vec<(Text, Text)>,
    /// The words of a perftest run, an RDMA mount or an NVMe connection.
    pub perftest: Option<Vec<String>>,
    /// What its tool makes of the part of it that sets nothing in the model.
    pub handling: Option<Handling>,
}

impl Meaning {
    pub fn of_line(line: &str) -> Self {
        let in_unit = line.split_once('=').filter(|(key, _)| key.starts_with("ExecStart"));
        let line = in_unit.map_or(line, |(_, command)| command.trim_start_matches(['-', '+', '@']));
        // Only a loop that sets nothing is unrolled, to tell whose output is whose.
        let unrolled = shell::unroll(line, is_safe_name).map(|line| interpret(&line));
        unrolled
            .filter(|meaning| meaning.sets.is_empty() && meaning.refused.is_empty())
            .unwrap_or_else(|| interpret(line))
    }

    /// For a command of a change.
    pub fn of_step(step: &Step) -> Self {
        let (mut meaning, mut command) = (Self::default(), step.command.clone());
        if let ("tee", Some(input)) = (step.command.program(), &step.input) {
            command.words = vec!["echo".to_owned(), input.trim_end().to_owned()];
        }
        Call { meaning: &mut meaning, command: &command, is_change: true }.run();
        meaning
    }

    /// For a file that is named for the command whose output it holds.
    pub fn of_file_name(command: &str, subject: Subject) -> Self {
        Self {
            subject: Some(subject),
            prints: Attribute::named(command).map(|attribute| (subject, attribute)).into_iter().collect(),
            scanner: (command == "ip_br").then(|| Rc::new(ip::brief) as Scanner),
            if_silent: (command == "dcb_app").then(|| (Item::NoDscpEntry, "(no DSCP entry)".into())),
            ..Self::default()
        }
    }

    /// Whether it is a command of a Linux host.
    pub fn is_known(&self) -> bool {
        !self.tools.is_empty() || self.perftest.is_some()
    }

    /// Unlike the other tools, `mlnx_qos` prints the state that it leaves.
    pub fn reports_its_result(&self) -> bool {
        self.sets.iter().any(|(_, item, _)| *item == Item::Tool(QosTool::MlnxQos))
    }
}

/// Whether a line with no prompt could be a command.
pub fn could_start_command(first_word: &str) -> bool {
    let program = shell::basename(first_word);
    ToolId::of_program(program).is_some()
        || WRAPPERS.contains(&program)
        || first_word.starts_with("ExecStart")
        || jobs::is_perftest(program)
}

/// Otherwise it is no known command, and need not be parsed. Most lines of other code start as one could.
pub fn names_program(line: &str) -> bool {
    const QUOTES: [char; 3] = ['"', '\'', '\\'];
    let is_known = |word: &str| word == "grep" || ToolId::of_program(word).is_some() || jobs::is_program(word);
    let names = |line: &str| {
        let words = line.split(|letter: char| !letter.is_ascii_alphanumeric() && !matches!(letter, '_' | '.' | '-'));
        words.map(|word| word.trim_start_matches('-')).any(is_known)
    };
    names(line) || line.contains(QUOTES) && names(&line.replace(QUOTES, ""))
}

fn interpret(line: &str) -> Meaning {
    let mut meaning = Meaning::default();
    let commands = shell::split(line);
    let keeps_all = rdma::keeps_gid_tables(&commands);
    for command in commands {
        meaning.remote = command.remote.as_deref().filter(|host| is_safe_name(host)).map(Text::new).or(meaning.remote);
        meaning.filtered |= command.piped && !keeps_all;
        let earlier = meaning.subject;
        Call { meaning: &mut meaning, command: &command, is_change: false }.run();
        // Output that does not name its NIC could then be either command's.
        if earlier.is_some() && earlier != meaning.subject {
            meaning.subject = Some(Subject::AMBIGUOUS);
        }
    }
    meaning
}

/// One simple command, which adds to the meaning of its line.
pub struct Call<'a> {
    pub meaning: &'a mut Meaning,
    pub command: &'a Command,
    /// Otherwise it is in a capture or a setup script, where it does not say whether a link or a service is up.
    pub is_change: bool,
}

impl Call<'_> {
    fn run(&mut self) {
        let (mut program, mut arguments) = (self.command.program(), self.command.arguments());
        if matches!(program, "sh" | "bash") && arguments.first().is_some_and(|script| script.ends_with(".sh")) {
            program = shell::basename(arguments.remove(0));
        } else if program == "grep" {
            let Some(paths) = sysfs::grep_as_cat(self, &arguments) else { return };
            (program, arguments) = ("cat", paths);
        }
        if let Some(tool) = ToolId::of_program(program) {
            self.meaning.tools.push(tool);
            (TOOLS[tool.0].parse_command)(self, &arguments);
        } else if jobs::from_command(&self.command.words, |_| Origin::default()).is_some() {
            self.meaning.perftest = Some(self.command.words.clone());
        }
    }

    pub fn set(&mut self, subject: Subject, items: impl IntoIterator<Item = Item>, shown: &str) {
        let shown = Text::new(shown);
        self.meaning.sets.extend(items.into_iter().map(|item| (subject, item, shown)));
    }

    pub fn account(&mut self, handling: Handling) {
        self.meaning.handling = self.meaning.handling.max(Some(handling));
    }

    /// Accounts for a command that has one of these arguments.
    pub fn account_if(&mut self, arguments: &[&str], words: &[&str], handling: Handling) {
        if arguments.iter().any(|argument| words.contains(argument)) {
            self.account(handling);
        }
    }

    pub fn refuse(&mut self, shown: &str, reason: &str) {
        self.meaning.refused.push((shown.into(), reason.into()));
    }
}

/// The word after a keyword.
pub fn after<'a>(words: &[&'a str], keyword: &str) -> Option<&'a str> {
    words.iter().position(|word| *word == keyword).and_then(|position| words.get(position + 1)).copied()
}

/// A name as it may be shown. A variable's text could hold anything.
pub fn quotable(name: &str) -> &str {
    if is_safe_name(name) { name } else { "…" }
}

pub fn abbreviates(word: &str, keyword: &str) -> bool {
    !word.is_empty() && keyword.starts_with(word)
}
