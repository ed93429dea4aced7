//! Recognises a prompt and the command typed at it.

use super::margin::after_timestamp;
use super::syslog;
use crate::base::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    /// `user@host:~$`, `[user@host dir]#`, a bare `$`, or the `+` of a traced script.
    Posix,
    /// A bare `#`: either root's prompt or a comment.
    Hash,
    /// `leaf1#` or `leaf1(config-if)#`, though a host may have such a prompt too.
    Cli,
    /// `PS C:\path>`, with `[host]: ` in front in a remote session.
    Pwsh,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prompt {
    pub shell: Shell,
    pub device: Option<Text>,
    /// A collector's header, whose device also owns the nameless prompts after it.
    pub opens_capture: bool,
}

/// The line that a collector prints before each device's output.
pub const CAPTURE_HEADER: &str = "# rocelint-capture 1 ";
pub const CAPTURE_END: &str = "# end of capture";

/// Finds the characters of which every prompt has one, so that most lines need no closer look.
pub struct Marks<'a> {
    text: &'a [u8],
    /// The next of the common marks, and of the rare ones.
    next: [usize; 2],
}

impl<'a> Marks<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut marks = Self { text: text.as_bytes(), next: [0, 0] };
        marks.next = [marks.common(0), marks.rare(0)];
        marks
    }

    fn common(&self, from: usize) -> usize {
        memchr::memchr3(b'#', b'$', b'>', &self.text[from..]).map_or(usize::MAX, |distance| from + distance)
    }

    fn rare(&self, from: usize) -> usize {
        memchr::memchr2(b'%', b'+', &self.text[from..]).map_or(usize::MAX, |distance| from + distance)
    }

    pub fn next(&self) -> usize {
        self.next[0].min(self.next[1])
    }

    /// Moves on to the end of a line, and tells whether it passed a mark.
    #[inline]
    pub fn pass(&mut self, end: usize) -> bool {
        let (common, rare) = (self.next[0] < end, self.next[1] < end);
        if common {
            self.next[0] = self.common(end);
        }
        if rare {
            self.next[1] = self.rare(end);
        }
        common || rare
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.')
}

/// Splits off the longest start that could be a device's or user's name.
fn name(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().position(|byte| !is_name_byte(byte)).unwrap_or(text.len()))
}

fn prompt<'a>(shell: Shell, device: Option<&str>, command: &'a str) -> Option<(Prompt, &'a str)> {
    let device = device.filter(|device| !device.eq_ignore_ascii_case("localhost")).map(Text::new);
    Some((Prompt { shell, device, opens_capture: false }, typed(command)))
}

/// The command in what follows a prompt. A console logs to wherever its cursor is.
pub fn typed(rest: &str) -> &str {
    Some(rest.trim_ascii_start()).filter(|command| !syslog::is_message(command)).unwrap_or(&rest[..0])
}

/// Takes a line without its indentation.
pub fn split(line: &str) -> Option<(Prompt, &str)> {
    let mut line = line;
    // The time, or the names of Python environments, in front of the prompt.
    while let [b'(' | b'[' | b'0'..=b'9', ..] = line.as_bytes() {
        let environment = line.strip_prefix('(').and_then(|rest| Some(rest.split_once(") ")?.1));
        let Some(rest) = environment.or_else(|| after_timestamp(line)) else { break };
        line = rest;
    }
    match line.as_bytes() {
        [b'$'] | [b'$' | b'+', b' ', ..] => return prompt(Shell::Posix, None, &line[1..]),
        [b'#', ..] => return hash(line),
        [b'[', ..] => return bracketed(&line[1..]).or_else(|| remote_session(&line[1..])),
        [b'P', b'S', b' ' | b'>', ..] => return power_shell(None, line),
        _ => {}
    }
    let (first, rest) = name(line);
    match rest.as_bytes().first().filter(|_| !first.is_empty())? {
        b'@' | b'\\' => {
            let (host, rest) = host(rest)?;
            prompt(Shell::Posix, Some(host), after_directory(rest).filter(|_| !host.is_empty())?)
        }
        b'#' | b'$' if first.starts_with("sh-") || first.starts_with("bash-") => prompt(Shell::Posix, None, &rest[1..]),
        b'$' if rest.starts_with("$ ") && first.starts_with(char::is_lowercase) => {
            prompt(Shell::Posix, Some(first), &rest[1..])
        }
        // `App#0:` heads an entry in an LLDP report.
        b'#' if first.eq_ignore_ascii_case("app") && rest[1..].trim_start().starts_with(char::is_numeric) => None,
        b'#' if first == "QoS-Group" || is_columns(rest[1..].trim_start()) => None,
        b'#' => prompt(Shell::Cli, Some(first), &rest[1..]),
        b'>' if rest[1..].trim_start().starts_with("sh") => prompt(Shell::Cli, Some(first), &rest[1..]),
        b'(' if rest.starts_with("(conf") => prompt(Shell::Cli, Some(first), rest.split_once(")#")?.1),
        b':' if rest.starts_with(":~") || rest.starts_with(":/") && !rest.starts_with("://") => {
            prompt(Shell::Posix, Some(first), after_directory(rest)?)
        }
        _ => None,
    }
}

/// The rest of a heading such as `QoS-Group# Bandwidth% PrioLevel`.
fn is_columns(text: &str) -> bool {
    let is_title = |word: &str| word.starts_with(char::is_uppercase);
    let is_command = text.split(' ').next().is_some_and(|word| word.contains(['-', '=']) || word == "SHOW");
    is_title(text)
        && !is_command
        && (text.contains("  ") || text.contains(['%', '\t']))
        && text.split_ascii_whitespace().take(2).all(is_title)
}

fn hash(line: &str) -> Option<(Prompt, &str)> {
    if let Some(device) = line.strip_prefix(CAPTURE_HEADER) {
        let (header, _) = prompt(Shell::Posix, device.split_whitespace().next(), "")?;
        return Some((Prompt { opens_capture: true, ..header }, ""));
    }
    if let Some(command) = line.strip_prefix("### cmd:") {
        return prompt(Shell::Posix, None, command);
    }
    prompt(Shell::Hash, None, line.strip_prefix("# ")?)
}

/// The host's name and what follows it, from the rest of `user@host`, `user@domain@host` or `DOMAIN\user@host`.
fn host(rest: &str) -> Option<(&str, &str)> {
    let rest = rest.strip_prefix('\\').map_or(rest, |user| name(user).1);
    let first = name(rest.strip_prefix('@')?);
    Some(first.1.strip_prefix('@').map_or(first, name))
}

/// The rest of `[user@host dir]# command`.
fn bracketed(line: &str) -> Option<(Prompt, &str)> {
    let (host, rest) = host(name(line).1)?;
    prompt(Shell::Posix, Some(host), rest.split_once(']')?.1.trim_start().strip_prefix(['#', '$', '%'])?)
}

/// The rest of `[host]: PS C:\path> command`.
fn remote_session(line: &str) -> Option<(Prompt, &str)> {
    let (host, rest) = name(line);
    power_shell(Some(host).filter(|host| !host.is_empty()), rest.strip_prefix("]:")?.trim_start())
}

fn power_shell<'a>(device: Option<&str>, line: &'a str) -> Option<(Prompt, &'a str)> {
    let (place, command) = line.strip_prefix("PS")?.split_once('>')?;
    let place = place.trim();
    let is_path = place.is_empty() || place.starts_with(['/', '~']) || name(place).1.starts_with([':', '\\']);
    prompt(Shell::Pwsh, device, Some(command).filter(|_| is_path)?)
}

/// The command after `:~/dir$`, ` ~ #` or a bare `#`.
fn after_directory(rest: &str) -> Option<&str> {
    let (directory, command) = rest.split_once(['#', '$', '%', '>'])?;
    let plausible =
        directory.is_empty() || directory.starts_with([':', ' ', '(']) && directory.split_whitespace().count() <= 2;
    plausible.then_some(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prompts_give_their_device_and_command() {
        for (line, device, command) in [
            ("root@gpu1:~# ip a", Some("gpu1"), "ip a"),
            ("(base) me@gpu1.example.net:/opt/x$  ip a", Some("gpu1.example.net"), "ip a"),
            ("[root@gpu1 ~]# ip a", Some("gpu1"), "ip a"),
            ("[root@localhost ~]# ip a", None, "ip a"),
            ("gpu1:~ # ip a", Some("gpu1"), "ip a"),
            ("(base) (venv) me@corp.example@gpu1:~$ ip a", Some("gpu1"), "ip a"),
            ("[CORP\\me@gpu1 ~]$ ip a", Some("gpu1"), "ip a"),
            ("[08:30:52] root@gpu1:~# ip a", Some("gpu1"), "ip a"),
            ("gpu1$ ip a", Some("gpu1"), "ip a"),
            ("sh-5.1# ip a", None, "ip a"),
            ("$ ip a", None, "ip a"),
            ("+ ip a", None, "ip a"),
            ("me@gpu1 ~ % ip a", Some("gpu1"), "ip a"),
            (r"PS C:\Program Files>Get-NetAdapter > a.txt", None, "Get-NetAdapter > a.txt"),
            (r"[hv1]: PS C:\> Get-NetAdapter", Some("hv1"), "Get-NetAdapter"),
            ("leaf1(config-if)# mtu 9216", Some("leaf1"), "mtu 9216"),
            ("leaf1#show run", Some("leaf1"), "show run"),
        ] {
            assert!(Marks::new(line).pass(line.len()), "{line}");
            let (prompt, typed) = split(line).unwrap_or_else(|| panic!("{line}"));
            assert_eq!((prompt.device.map(Text::as_str), typed), (device, command), "{line}");
        }
    }

    #[test]
    fn output_and_prose_are_not_prompts() {
        for line in [
            "Device #1:",
            "APP#0:",
            "QoS-Group# Bandwidth% PrioLevel",
            "banner motd #",
            "ops@example.net wrote that it costs 5$",
            "7: eth0.2@eth0: <UP> mtu 1500",
        ] {
            assert_eq!(split(line), None, "{line}");
        }
    }
}
