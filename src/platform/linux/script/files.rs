//! The files that a profile's shell can read: those beside it, and those that it installs.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use crate::base::Order;
use crate::model::Text;
use crate::platform::linux::branches::Branches;
use crate::platform::linux::intent::{ShellFile, SourceLine};
use crate::platform::linux::machine::Host;
use crate::syntax::shell::{Command, Machine, basename};
use crate::syntax::transcript::Document;

/// How many lines all the files that one profile reads may have.
const MOST_LINES: usize = 100_000;

/// The shell's reader knows a line by its position among all that were loaded.
#[derive(Default)]
pub struct Loaded {
    pub lines: Vec<SourceLine>,
    pub is_teardown: Vec<bool>,
    /// The targets of the installed files that were sourced or run.
    pub run: Vec<String>,
    pub beside: Vec<Arc<ShellFile>>,
}

pub struct Files<'a> {
    pub host: &'a Host,
    /// The path of the profile's own script.
    pub path: Text,
    /// In the order of [`ShellFile::rank`].
    pub repository: &'a [Arc<ShellFile>],
    pub installed: Vec<(String, Vec<SourceLine>)>,
    pub loaded: RefCell<Loaded>,
}

/// The commands of a unit or a udev rule. Any other file is shell as it stands.
fn as_shell(name: &str, text: &str) -> String {
    if name.ends_with(".rules") {
        let commands = text.split("RUN+=\"").skip(1).filter_map(|rest| rest.split('"').next());
        let commands = commands.filter(|_| !text.trim_start().starts_with('#'));
        return commands.collect::<Vec<_>>().join("; ").replace("%k", SourceLine::UNKNOWN);
    }
    match text.trim_start().split_once('=').filter(|_| is_unit(name)) {
        Some((key, command)) if key.starts_with("ExecStart") => {
            let command = command.trim_start_matches(['-', '+', '@', '!']).replace("$$", "$");
            command.replace("%i", SourceLine::UNKNOWN).replace("%I", SourceLine::UNKNOWN)
        }
        Some(("Environment", values)) => {
            let quoted = values.strip_prefix('"').filter(|_| !values.contains("=\""));
            format!("export {}", quoted.map_or(values.to_owned(), |rest| rest.replace('"', "")))
        }
        Some(("EnvironmentFile", path)) => format!("source {}", path.trim_start_matches('-')),
        Some((key, _)) if key.bytes().all(|byte| byte.is_ascii_alphabetic()) => String::new(),
        _ if is_unit(name) && text.starts_with('[') => String::new(),
        _ => text.to_owned(),
    }
}

pub fn is_unit(name: &str) -> bool {
    name.ends_with(".service") || name.contains(".service.d/")
}

/// Whether the host runs an installed file, as far as its name and first line tell.
pub fn is_run(target: &str, lines: &[SourceLine]) -> bool {
    let shebang = lines.first().filter(|line| line.text.starts_with("#!"));
    let has_ending = [".sh", ".bash", ".rules", "rc.local"].iter().any(|end| target.ends_with(end));
    is_unit(target) || shebang.map_or(has_ending, |line| line.text.contains("sh"))
}

/// A path as seen from the folder of a file.
fn beside(file: &str, path: &str) -> String {
    let mut parts: Vec<&str> = file.split('/').collect();
    parts.pop();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match parts.last() {
            Some(last) if part == ".." && !matches!(*last, "." | "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

impl Files<'_> {
    /// Gives the positions that the lines get.
    pub fn load(&self, name: &str, lines: &[SourceLine]) -> Range<usize> {
        let loaded = &mut *self.loaded.borrow_mut();
        let start = loaded.lines.len();
        let mut lines: Vec<_> =
            lines.iter().map(|line| SourceLine { text: as_shell(name, &line.text), ..line.clone() }).collect();
        // A unit has its whole environment before its first command.
        lines.order_by_key(|line| {
            is_unit(name) && !line.text.starts_with("export ") && !line.text.starts_with("source ")
        });
        let text: String = lines.iter().flat_map(|line| [line.text.replace('\n', " "), "\n".to_owned()]).collect();
        let branches = Branches::find(&Document::new(self.path, &text));
        loaded.is_teardown.extend((1..).take(lines.len()).map(|number| branches.is_teardown(number)));
        loaded.lines.extend(lines);
        start..loaded.lines.len()
    }

    pub fn numbered(&self, positions: Range<usize>) -> Vec<(u32, String)> {
        let loaded = self.loaded.borrow();
        positions.map(|position| (position as u32, loaded.lines[position].text.clone())).collect()
    }

    pub fn install(&mut self, target: &str, lines: Vec<SourceLine>, appends: bool) {
        match self.installed.iter_mut().find(|(own, _)| own == target) {
            Some((_, earlier)) if appends => earlier.extend(lines),
            Some((_, earlier)) => *earlier = lines,
            None => self.installed.push((target.to_owned(), lines)),
        }
    }

    fn installed_at(&self, path: &str) -> Option<&(String, Vec<SourceLine>)> {
        let all = || self.installed.iter();
        all().find(|(target, _)| target == path).or(all().find(|(target, _)| basename(target) == basename(path)))
    }

    /// What comes before an unknown part of a path is taken for the script's own folder.
    fn beside(&self, path: &str) -> Option<&Arc<ShellFile>> {
        let (name, relative, all) = (basename(path), path.rsplit('…').next().unwrap_or(path), self.repository);
        let at = |tail: &str| {
            let wanted = beside(&self.path, tail);
            all.get(all.binary_search_by(|file| file.rank().cmp(&(name, wanted.as_str()))).ok()?)
        };
        // A file may be kept under the path that it has on the host. A unit's script may be kept anywhere.
        let mirrored = || {
            let mut namesakes = all[all.partition_point(|file| file.rank().0 < name)..].iter();
            let is_namesake = |file: &&Arc<ShellFile>| file.rank().0 == name;
            let only = namesakes.next().filter(is_namesake).filter(|_| namesakes.next().filter(is_namesake).is_none());
            only.filter(|file| {
                is_unit(&self.path)
                    || relative.contains('/') && file.path.ends_with(relative.trim_start_matches(['.', '/']))
            })
        };
        at(relative).or_else(|| at(name)).or_else(mirrored).filter(|file| file.path != self.path)
    }
}

impl Machine for Files<'_> {
    fn paths(&self, pattern: &str) -> Option<Vec<String>> {
        self.host.paths(pattern)
    }

    fn printed(&self, command: &Command) -> Option<String> {
        match (command.program(), &command.arguments()[..]) {
            ("which", [name]) | ("command", ["-v", name]) if super::mentions_roce(name) => Some(format!("{name}\n")),
            _ => self.host.printed(command),
        }
    }

    fn has_script(&self, path: &str) -> bool {
        self.installed_at(path).is_some() || self.beside(path).is_some()
    }

    fn script(&self, path: &str) -> Option<Vec<(u32, String)>> {
        if self.loaded.borrow().lines.len() > MOST_LINES {
            return None;
        }
        if let Some((target, lines)) = self.installed_at(path) {
            self.loaded.borrow_mut().run.push(target.clone());
            return Some(self.numbered(self.load(target, lines)));
        }
        let file = self.beside(path)?;
        self.loaded.borrow_mut().beside.push(file.clone());
        Some(self.numbered(self.load(&file.path, &file.lines())))
    }
}
