//! Files that set RoCE and cannot be read.

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashSet;

use super::ParsedFile;
use crate::model::{Address, Device, Text, Topic, short_name, text};
use crate::platform::Contents;
use crate::syntax::words::RareWords;

/// Commands that set RoCE whatever follows: a host's, and those of a SONiC script, which only `--apply` reads.
const COMMANDS: [&str; 9] = [
    "nicctl update",
    "dcb pfc set",
    "dcb app add",
    "dcb app replace",
    "dcb ets set",
    "dcb buffer set",
    "bnxt_setupcc.sh -",
    "config interface pfc",
    "CONFIG_DB hset",
];
/// With none of these options, a tool only reports.
const TOOLS: [(&str, &[&str]); 3] = [
    (
        "mlnx_qos",
        &[
            "-f", "-p", "-s", "-t", "-r", "-d", "--pfc", "--trust", "--dscp", "--prio", "--t", "--rate", "--buf",
            "--cable", "--dcbx",
        ],
    ),
    ("cma_roce_tos", &["-t"]),
    ("cma_roce_mode", &["-m"]),
];
/// Keys and variables, which set RoCE where they are given a value.
const KEYS: [&str; 9] = [
    "NCCL_IB_TC",
    "NCCL_IB_FIFO_TC",
    "NCCL_IB_SL",
    "NCCL_IB_GID_INDEX",
    "UCX_IB_TRAFFIC_CLASS",
    "UCX_IB_GID_INDEX",
    "NVSHMEM_IB_TRAFFIC_CLASS",
    "MORI_RDMA_TC",
    "MORI_IO_TC",
];
/// Of Kubernetes resources, which are read unless they are still templates.
const RESOURCE_KEYS: [&str; 2] = ["roceOptimized:", "isRdma: true"];
const SYSFS_FILES: [&str; 3] = ["/tc/1/traffic_class", "/default_roce_tos", "/default_roce_mode"];
/// Of `mlnx_qos` and `nicctl`, whose output may be wrapped in a form that is not known.
const OUTPUT_HEADINGS: [&str; 3] = ["Priority trust state:", "PFC configuration:", "PFC no-drop priorities"];
/// Only in a config of an unsupported platform, since prose has these words too.
const SWITCH_SIGNS: [&str; 8] = [
    "priority-flow-control",
    "pfc",
    "roce loss",
    "roce semi",
    "no-loss",
    "no-drop",
    "dcb-map",
    "congestion-notification",
];

/// The text of a file that gave nothing, if it sets RoCE.
pub fn text_if_roce(name: &str, text: &str, contents: &Contents) -> Option<Arc<str>> {
    let holds = |sign: &&str| memchr::memmem::find(text.as_bytes(), sign.as_bytes()).is_some();
    let is_document = || {
        let name = name.to_ascii_lowercase();
        ["readme", "changelog", "changes"].iter().any(|start| name.starts_with(start))
            || [".html", ".htm", ".rtf", ".svg"].iter().any(|end| name.ends_with(end))
    };
    let is_skipped = !contents.is_recognised() && contents.lookalike.is_none();
    let sets_roce = is_skipped && !is_document() && sets_host(text)
        || contents.unsupported.is_some() && SWITCH_SIGNS.iter().any(holds);
    sets_roce.then(|| text.into())
}

/// Whether some text sets RoCE. Naming a tool, as a package list or a health check does, is not enough.
fn sets_host(text: &str) -> bool {
    static SIGNS: LazyLock<RareWords> = LazyLock::new(|| {
        let tools = TOOLS.map(|(tool, _)| tool);
        RareWords::new(&[&COMMANDS[..], &OUTPUT_HEADINGS, &tools, &KEYS, &SYSFS_FILES, &RESOURCE_KEYS].concat())
    });
    if !SIGNS.may_be_in(text) {
        return false;
    }
    let any = |sign: &str, test: &dyn Fn(&str, &str) -> bool| {
        memchr::memmem::find_iter(text.as_bytes(), sign).any(|start| {
            let (before, after) = (near(text[..start].chars().rev()), near(text[start + sign.len()..].chars()));
            let before: String = before.chars().rev().collect();
            let is_comment = before.trim_start().starts_with('#') && !before.contains("#!");
            !is_comment && test(&before, &after)
        })
    };
    let is_unknown = |word: &str| word.starts_with(['$', '{']);
    let sets = |arguments: &str, options: &[&str]| {
        let command = arguments.split(['|', ';', '&', '>']).next().unwrap_or_default();
        let words: Vec<&str> = command.split([' ', '\t', '"', '\'', ',']).filter(|word| !word.is_empty()).collect();
        let is_call = words.first().is_some_and(|word| word.starts_with(['-', '\\', '{']) || word.contains('@'));
        // Options may be on the next line, or in a variable that is no option's value.
        let hides_options = |(place, word): (usize, &&str)| {
            word.starts_with('\\') || is_unknown(word) && (place == 0 || !words[place - 1].starts_with('-'))
        };
        is_call
            && (words.iter().any(|word| options.iter().any(|option| word.starts_with(option)))
                || words.iter().enumerate().any(hides_options))
    };
    let has_value = |_: &str, after: &str| {
        let value = after.trim_start_matches(['"', '\'']).strip_prefix(['=', ':']).unwrap_or_default();
        value
            .trim_start_matches([' ', '"', '\''])
            .starts_with(|first: char| first.is_ascii_digit() || "${".contains(first))
    };
    let is_template = || text.contains("{{") || text.contains("{%");
    let is_written = |before: &str, _: &str| {
        let command = before.rsplit([';', '|', '&']).next().unwrap_or_default();
        command.contains('>') || command.contains("tee ")
    };
    COMMANDS.iter().any(|command| any(command, &|_, _| true))
        || OUTPUT_HEADINGS.iter().any(|heading| any(heading, &|before, _| !before.contains(['"', '\'', '/'])))
        || TOOLS.iter().any(|(tool, options)| {
            any(tool, &|_, after| after.starts_with([' ', '\t', '"', '\'']) && sets(after, options))
        })
        || KEYS.iter().any(|key| any(key, &has_value))
        || SYSFS_FILES.iter().any(|file| any(file, &is_written))
        || RESOURCE_KEYS.iter().any(|key| any(key, &|_, _| true))
            && (is_template() || !text.contains("apiVersion:"))
            && !text.contains("kind: CustomResourceDefinition")
}

/// The rest of a line, up to a length that keeps a minified file quick.
fn near(characters: impl Iterator<Item = char>) -> String {
    characters.take_while(|next| *next != '\n').take(400).collect()
}

/// Leaves unverified each device that such a file names, or shares a point-to-point subnet with.
/// `is_named` tells a name that someone chose from one that is only a file's, such as `setup`.
pub fn cast_doubt(file: &ParsedFile, devices: &mut [Device], is_named: impl Fn(Text) -> bool) {
    let Some(text) = &file.unread else { return };
    let text = text.to_ascii_lowercase();
    let words =
        |also: &'static str| text.split(move |next: char| !next.is_ascii_alphanumeric() && !also.contains(next));
    let path = file.path.to_ascii_lowercase();
    // A file that is partly read names its own devices.
    let is_whole = file.contents.fragments.is_empty();
    let names: FxHashSet<&str> = words("-_.").chain(path.split('/')).filter(|_| is_whole).map(short_name).collect();
    let addresses = words(".:/").filter(|word| is_whole && word.contains('/')).filter_map(Address::parse);
    let addresses: Vec<Address> = addresses.filter(|address| address.is_point_to_point()).collect();
    for device in devices {
        let faces = |own: &Address| addresses.iter().any(|far| far.subnet() == own.subnet() && far.ip != own.ip);
        let is_linked = device.ports.iter().flat_map(|port| &port.interface.addresses).any(|(own, _)| faces(own));
        if is_linked || names.contains(short_name(device.name.lowercase().as_str())) && is_named(device.name) {
            let message = text!("{} sets RoCE and concerns these devices, but rocelint cannot read it", file.path);
            let collect = "check that file by hand, or list it under exclude in rocelint.toml";
            device.assume(Topic::Platform, message, collect);
        }
    }
}
