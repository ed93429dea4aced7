//! What `pdsh`, `clush`, `pssh` or `ansible` was asked to run, and where.

use std::cell::RefCell;

use crate::syntax::Memo;
use crate::syntax::shell::{self, Command};

const TOOLS: [&str; 5] = ["pdsh", "clush", "pssh", "parallel-ssh", "ansible"];
/// Programs that regroup the output and drop none of it.
const GATHERERS: [&str; 2] = ["dshbak", "clubak"];
/// The short options of `pdsh` and `clush` that take a value.
const WITH_VALUE: &str = "wxgXltufRFMoOs";
/// Those of `pssh`.
const PSSH_WITH_VALUE: &str = "hHlpoetOxXg";
const LONG_WITH_VALUE: [&str; 9] =
    ["--group", "--user", "--fanout", "--options", "--worker", "--hostfile", "--machinefile", "--remote", "--color"];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct FleetCommand {
    /// As it would be typed on each host.
    pub remote: Option<String>,
    /// The lists given to `-w`. Empty if some hosts are then taken out.
    pub targets: Vec<String>,
    /// Each line of its output, unless that is in blocks, starts with its host.
    pub labels_lines: bool,
}

impl FleetCommand {
    /// `None` if the line runs none of these tools.
    pub fn parse(line: &str) -> Option<Self> {
        thread_local!(static SEEN: RefCell<Memo<bool>> = RefCell::default());
        if !SEEN.with_borrow_mut(|seen| seen.get(line, |line| TOOLS.iter().any(|tool| line.contains(tool)))) {
            return None;
        }
        let commands = shell::split(line);
        let start = commands.iter().position(|command| TOOLS.contains(&command.program()))?;
        let (tool, later) = commands[start..].split_first()?;
        let mut parsed = if tool.program() == "ansible" { Self::of_ansible(tool) } else { Self::of_pdsh(tool) };
        if tool.piped && later.iter().any(|filter| !GATHERERS.contains(&filter.program())) {
            // Whichever filter it was, lines and whole hosts may be missing.
            parsed = Self { remote: parsed.remote.map(|remote| remote + " | grep ."), targets: Vec::new(), ..parsed };
        }
        Some(parsed)
    }

    fn of_ansible(tool: &Command) -> Self {
        let arguments = tool.arguments();
        let separate = arguments.windows(2).find(|pair| matches!(pair[0], "-a" | "--args")).map(|pair| pair[1]);
        let remote = separate.or_else(|| arguments.iter().find_map(|word| word.strip_prefix("--args=")));
        Self { remote: remote.map(str::to_owned), ..Self::default() }
    }

    fn of_pdsh(tool: &Command) -> Self {
        let (mut words, mut targets, mut excludes) = (tool.arguments().into_iter().peekable(), Vec::new(), false);
        let is_pssh = tool.program().ends_with("ssh");
        let (with_value, mut labels_lines) = (if is_pssh { PSSH_WITH_VALUE } else { WITH_VALUE }, !is_pssh);
        while let Some(option) = words.next_if(|word| word.starts_with('-')) {
            let flags = option.split(|letter| with_value.contains(letter)).next().unwrap_or_default();
            labels_lines &= !flags.contains('N') && option != "--diff";
            if option.starts_with("--") {
                words.next_if(|_| LONG_WITH_VALUE.contains(&option));
            } else if let Some(position) = option.find(|letter| with_value.contains(letter)) {
                let (letter, joined) = option[position..].split_at(1);
                let value = if joined.is_empty() { words.next() } else { Some(joined) };
                targets.extend(value.filter(|_| letter == "w").map(str::to_owned));
                excludes |= letter.eq_ignore_ascii_case("x");
            }
        }
        targets.retain(|_| !excludes);
        Self {
            remote: Some(words.collect::<Vec<_>>().join(" ")).filter(|remote| !remote.is_empty()),
            targets,
            labels_lines,
        }
    }
}
