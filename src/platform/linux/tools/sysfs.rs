//! `cat`, `grep`, `echo` and `printf`, on the kernel's files.

use super::qaz::View;
use super::*;

pub const TOOL: Tool = Tool {
    programs: &["cat", "echo", "printf"],
    parse_command,
    first_words: &["Global", "src_ip", "dst_ip", "src_ip6", "dst_ip6", "cma_roce_tos"],
    has_shape: |word, line| has_byte(line, b'/') && line.contains("/sys/") && !could_start_command(word),
    parse_output: |line| labelled_value(line).or_else(|| path_and_value(line)),
    ..Tool::DEFAULT
};

grammar!("../grammars/linux/words.pest", "../grammars/linux/sysfs.pest");

/// A `grep` of every traffic class has listed its first.
#[derive(Clone)]
struct HasListedClass;

fn labelled_value(line: &str) -> Option<Row> {
    let pair = parse_row(line)?;
    let tos = Tos::new(pair.number(Rule::number)?)?;
    let item = match pair.as_rule() {
        Rule::global_class => Item::GlobalClass(Some(tos)),
        Rule::flow_class => Attribute::TrafficClass.read(pair.as_str(), 0)?,
        _ => Item::CmaTos(tos),
    };
    Some(Row::unpadded(pair.as_str()).items([item]))
}

/// A line such as `/sys/.../cnp_dscp:48` from `grep`, or `label: /sys/.../cnp_dscp = 48`.
fn path_and_value(line: &str) -> Option<Row> {
    let understood = &line[line.find("/sys/")?..];
    let mut splits = understood.match_indices([':', '=']).take(8).map(|(position, _)| understood.split_at(position));
    let (subject, item) = splits.find_map(|(path, value)| {
        let (subject, attribute) = Attribute::at(path.trim_end()).filter(|(subject, _)| {
            !matches!(subject, Subject::Every(_) | Subject::Unnamed) && !path.trim_end().contains(' ')
        })?;
        Some((subject, attribute.read(value[1..].trim(), 0)?))
    })?;
    Some(Row::new(understood).then(move |output| {
        let lists_all = output.command.lists_every_class && !output.command.filtered;
        if lists_all && matches!(item, Item::GlobalClass(_)) && output.recall::<HasListedClass>().is_none() {
            output.remember(HasListedClass);
            output.record_unset_class(Subject::ALL, "grep . …/tc/1/traffic_class");
        }
        output.record(subject, [item]);
    }))
}

/// Whether a path's wildcard takes in every NIC, unlike `mlx5_[01]` or `ens1f*`.
fn matches_every_nic(path: &str) -> bool {
    path.split('/').take(6).any(|part| matches!(part, "*" | "mlx*" | "mlx5*" | "mlx5_*"))
}

fn parse_command(call: &mut Call<'_>, arguments: &[&str]) {
    if matches!(call.command.program(), "echo" | "printf") { echo(call, arguments) } else { cat(call, arguments) }
}

fn cat(call: &mut Call<'_>, paths: &[&str]) {
    if let [path] = paths
        && let Some(name) = path.strip_prefix("/proc/net/bonding/").filter(|name| is_safe_name(name))
    {
        let bond = Text::new(name);
        call.meaning.scanner = Some(Rc::new(move |output, line| bonding::scan(output, bond, line).is_some()));
    }
    if paths.iter().any(|path| path.ends_with("/cc/apply")) {
        call.meaning.view = Some(View::Own(QosTool::Dcb));
    }
    note_file(call, paths);
    call.meaning.shows_nccl_conf |= paths.iter().any(|path| path.ends_with("nccl.conf"));
    call.meaning
        .prints
        .extend(paths.iter().map(|path| Attribute::at(path)).collect::<Option<Vec<_>>>().unwrap_or_default());
}

fn note_file(call: &mut Call<'_>, paths: &[&str]) {
    if let [path] = paths
        && !path.starts_with("/sys/")
        && !path.starts_with("/proc/")
        && call.command.targets.is_empty()
    {
        call.meaning.shows_file = Some((*path).into());
    }
}

/// The paths, if a `grep` prints the whole of some of the kernel's files.
pub fn grep_as_cat<'a>(call: &mut Call<'_>, arguments: &[&'a str]) -> Option<Vec<&'a str>> {
    let words: Vec<&str> = arguments.iter().copied().filter(|word| !matches!(*word, "-H" | "-r" | "-s")).collect();
    call.meaning.shows_nccl_conf |= words.last().is_some_and(|path| path.ends_with("nccl.conf"));
    let operands: Vec<&str> = arguments.iter().copied().filter(|word| !word.starts_with('-')).collect();
    note_file(call, operands.get(1..).unwrap_or_default());
    let ["." | "" | "^" | ".*", paths @ ..] = &words[..] else { return None };
    paths.iter().find_map(|path| Attribute::at(path))?;
    call.meaning.lists_every_class |=
        paths.iter().any(|path| path.ends_with("/traffic_class") && matches_every_nic(path));
    Some(paths.to_vec())
}

fn echo(call: &mut Call<'_>, arguments: &[&str]) {
    let arguments = match (call.command.program(), arguments) {
        ("printf", ["%d" | "%s" | "%d\\n" | "%s\\n", value]) => std::slice::from_ref(value),
        _ => arguments,
    };
    let value = arguments.iter().filter(|word| !matches!(**word, "-n" | "-e")).copied().collect::<Vec<_>>().join(" ");
    for target in &call.command.targets {
        // Only an RDMA device has a class, and its ports count from 1.
        let is_missing = target.contains("/tc/0/") || target.contains("/tc/") && !target.contains("/infiniband/");
        let Some((subject, attribute)) = Attribute::at(target).filter(|_| !is_missing) else { continue };
        let subject = match subject {
            Subject::Every(_) if matches_every_nic(target) => Subject::ALL,
            Subject::Every(_) => Subject::Unnamed,
            named => named,
        };
        let parts: Vec<&str> =
            target.split('/').map(|part| if matches!(part, "" | "*") { part } else { quotable(part) }).collect();
        write(call, subject, attribute, value.trim_end_matches("\\n"), |value| {
            format!("echo {value} > {}", parts.join("/"))
        });
    }
}

pub fn write(call: &mut Call<'_>, subject: Subject, attribute: Attribute, value: &str, shown: impl Fn(&str) -> String) {
    match attribute.write(value) {
        Ok(items) => {
            let is_read = !items.is_empty() || attribute == Attribute::CongestionReport;
            call.account(if is_read { Handling::Harmless } else { Handling::Unknown });
            call.set(subject, items, &shown(if is_placeholder(value) { "…" } else { value }))
        }
        Err(reason) => call.refuse(&shown(value), reason),
    }
}
