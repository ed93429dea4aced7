//! What the common text tools print, so that `$(ibdev2netdev | awk '{print $5}')` can be folded.

use super::expand::{MOST_ITEMS, UNKNOWN};
use super::variables::Variables;
use super::{Command, Options, arithmetic, basename};
use crate::base::Order;

pub fn range(first: &str, step: Option<&str>, last: &str, is_padded: bool) -> Option<Vec<String>> {
    let width = if is_padded { first.len().max(last.len()).min(10) } else { 0 };
    let width = if first == "0" { 0 } else { width };
    let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
    let step = step.map_or(Some(1), |step| step.parse().ok()).filter(|step| *step > 0)?;
    let is_short = last.checked_sub(first)? as usize / step < MOST_ITEMS;
    is_short.then(|| (first..=last).step_by(step).map(|number| format!("{number:0width$}")).collect())
}

/// For a pattern that is plain text. `None` for any other, and if the text would grow much.
pub fn replaced(text: &str, old: &str, new: &str) -> Option<String> {
    let is_plain = |part: &str| !part.contains(['.', '*', '?', '[', '\\', '^', '$', '&', '#', '%']);
    (is_plain(old) && is_plain(new) && !old.is_empty() && new.len() <= 8 && text.len() <= MOST_ITEMS)
        .then(|| text.replace(old, new))
}

/// `None` if the program, or its input, is not known.
pub fn printed(command: &Command, input: Option<&str>) -> Option<String> {
    let lines = || input.map(|text| text.lines().map(str::to_owned));
    let printed: Vec<String> = match (command.program(), &command.arguments()[..]) {
        ("", _) => Vec::new(),
        ("echo", words) if !words.first().is_some_and(|word| word.starts_with('-')) => vec![words.join(" ")],
        ("seq", [last]) => range("1", None, last, false)?,
        ("seq", [first, last]) => range(first, None, last, false)?,
        ("seq", [first, step, last]) => range(first, Some(step), last, false)?,
        ("expr", words) => vec![sum(&words.join(" "))?],
        ("bc", []) => lines()?.map(|line| sum(&line)).collect::<Option<_>>()?,
        ("basename", [path]) => vec![basename(path.trim_end_matches('/')).to_owned()],
        ("dirname", [path]) => vec![path.trim_end_matches('/').rsplit_once('/')?.0.to_owned()],
        ("mktemp", [] | ["-d"]) => vec![format!("/tmp/{UNKNOWN}")],
        ("cat", []) => lines()?.collect(),
        ("xargs", []) | ("tr", ["\\n", " "]) => vec![lines()?.collect::<Vec<_>>().join(" ")],
        ("tr", ["-d", old]) if old.len() == 1 => lines()?.map(|line| line.replace(old, "")).collect(),
        ("tr", [old, new]) if old.len() == 1 && new.len() == 1 => lines()?.map(|line| line.replace(old, new)).collect(),
        ("sed", [script]) => {
            let delimiter = script.strip_prefix('s')?.chars().next()?;
            let ["s", old, new, "g"] = script.split(delimiter).collect::<Vec<_>>()[..] else { return None };
            lines()?.map(|line| replaced(&line, old, new)).collect::<Option<_>>()?
        }
        ("sort", [] | ["-u" | "-V"]) | ("uniq", []) => {
            let mut lines: Vec<String> = lines()?.collect();
            if command.program() == "sort" {
                lines.order();
            }
            if command.program() == "uniq" || command.arguments() == ["-u"] {
                lines.dedup();
            }
            lines
        }
        ("head", ["-n", count] | [count]) => {
            lines()?.take(count.trim_start_matches(['-', 'n']).parse().ok()?).collect()
        }
        ("grep" | "egrep", [flags @ .., pattern]) => {
            let letters: String = flags.iter().map(|flag| flag.strip_prefix('-').unwrap_or("?")).collect();
            let is_extended = letters.contains('E') || command.program() == "egrep";
            if letters.contains(|letter| !"vEi".contains(letter)) || pattern.contains('|') && !is_extended {
                return None;
            }
            let cased = |text: &str| if letters.contains('i') { text.to_lowercase() } else { text.to_owned() };
            let is_found = matcher(&cased(pattern))?;
            lines()?.filter(|line| is_found(&cased(line)) != letters.contains('v')).collect()
        }
        ("awk", [program]) => {
            let (pattern, action) = program.split_once('{')?;
            let pattern =
                if pattern.trim().is_empty() { "" } else { pattern.trim().strip_prefix('/')?.strip_suffix('/')? };
            let columns = action.trim_end().strip_suffix('}')?.trim().strip_prefix("print")?.split(',');
            // `None` stands for the last.
            let column = |name: &str| match name.trim().strip_prefix('$')? {
                "NF" => Some(None),
                number => number.parse::<usize>().ok()?.checked_sub(1).map(Some),
            };
            let (columns, is_found) = (columns.map(column).collect::<Option<Vec<_>>>()?, matcher(pattern)?);
            let pick = |line: String| {
                let words = || line.split_whitespace();
                let picked = columns.iter().map(|column| column.map_or(words().next_back(), |at| words().nth(at)));
                let picked = picked.map(Option::unwrap_or_default);
                picked.collect::<Vec<_>>().join(" ")
            };
            lines()?.filter(|line| is_found(line) && columns.len() < 8).map(pick).collect()
        }
        ("cut", arguments) => {
            let options = Options::parse(arguments, &[("delimiter", 'd', true), ("fields", 'f', true)]);
            let delimiter =
                options.get("delimiter").filter(|_| !options.has_unknown && options.positional.is_empty())?;
            let field = options.get("fields")?.parse::<usize>().ok()?.checked_sub(1)?;
            lines()?.map(|line| line.split(delimiter).nth(field).map(str::to_owned)).collect::<Option<_>>()?
        }
        _ => return None,
    };
    Some(printed.iter().flat_map(|line| [line, "\n"]).collect())
}

/// Only for what `expr` and `bc` read as the shell does. They have no octal numbers.
fn sum(text: &str) -> Option<String> {
    let mut numbers = text.split([' ', '+', '-', '*', '/', '(', ')']);
    let is_plain =
        numbers.all(|own| own.bytes().all(|byte| byte.is_ascii_digit()) && (own.len() < 2 || !own.starts_with('0')));
    Some(arithmetic::evaluate(text, 0, 0, &mut Variables::default()).filter(|_| is_plain)?.to_string())
}

/// For a regular expression of plain words, `^`, `$` and `|`.
fn matcher(pattern: &str) -> Option<impl Fn(&str) -> bool + use<>> {
    let choices: Vec<String> = pattern.split('|').map(str::to_owned).collect();
    let is_plain = !pattern.contains(['.', '*', '+', '?', '[', '(', '{', '\\']);
    is_plain.then_some(move |line: &str| choices.iter().any(|choice| format!("^{line}$").contains(choice.as_str())))
}
