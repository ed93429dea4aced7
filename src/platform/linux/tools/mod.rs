//! The programs that set up a host or report on it. Each has one file here, and one entry in [`TOOLS`].

/// Gives a tool's file the `Rule`s of these pest files, and a parser for their `row`.
macro_rules! grammar {
    ($($path:tt),+) => {
        #[derive(pest_derive::Parser)]
        $(#[grammar = $path])+
        struct Grammar;

        fn parse_row(line: &str) -> Option<Pair<'_, Rule>> {
            <Grammar as pest::Parser<Rule>>::parse(Rule::row, line).ok()?.next()
        }
    };
}

mod bnxt_setupcc;
mod bnxtqos;
mod bonding;
mod cma_roce;
mod command;
mod dcb;
mod devlink;
mod ethtool;
mod ifconfig;
mod ip;
mod lldpcli;
mod lldptool;
mod mlnx_qos;
pub mod mlxconfig;
mod modprobe;
mod niccli;
mod nicctl;
mod output;
mod physfn;
mod qaz;
mod rdma;
mod sysfs;
mod systemctl;
mod tc;

pub use command::{Meaning, could_start_command, names_program};
pub use output::{Output, Row};

// What the tools' files have in common.
use std::rc::Rc;
use std::sync::LazyLock;

use command::{Call, abbreviates, after, quotable};
use pest::iterators::Pair;
use rustc_hash::FxHashMap;

use super::attribute::Attribute;
use super::json;
use super::observation::*;
use super::vendor::{QosTool, Vendor};
use crate::model::*;
use crate::syntax::shell::Options;
use crate::syntax::transcript::Line;
use crate::syntax::tree::Node;
use crate::syntax::words::{PairExt, is_placeholder, parse_number};

pub const TOOLS: &[Tool] = &[
    mlnx_qos::TOOL,
    dcb::TOOL,
    qaz::TOOL,
    lldptool::TOOL,
    niccli::TOOL,
    bnxtqos::TOOL,
    bnxt_setupcc::TOOL,
    mlxconfig::TOOL,
    ip::TOOL,
    ifconfig::TOOL,
    rdma::TOOL,
    ethtool::TOOL,
    devlink::TOOL,
    lldpcli::TOOL,
    cma_roce::TOOL,
    sysfs::TOOL,
    modprobe::TOOL,
    systemctl::TOOL,
    tc::TOOL,
    physfn::TOOL,
    nicctl::TOOL,
];

pub struct Tool {
    programs: &'static [&'static str],
    /// Reads the arguments of one of its programs.
    parse_command: fn(&mut Call<'_>, &[&str]),
    /// How the lines of its output start, up to any `:`, `=` or `[`. They keep most lines away from pest.
    first_words: &'static [&'static str],
    /// Picks out lines that start with a name or number instead. Takes the first word and the line.
    has_shape: fn(&str, &str) -> bool,
    parse_output: fn(&str) -> Option<Row>,
    /// Reads a JSON value, and tells whether it was this tool's.
    pub parse_json: Option<fn(&Node<'_>, &mut Output) -> bool>,
}

impl Tool {
    const DEFAULT: Self = Self {
        programs: &[],
        parse_command: |_, _| {},
        first_words: &[],
        has_shape: |_, _| false,
        parse_output: |_| None,
        parse_json: None,
    };

    pub fn has_first_word(&self, word: &str) -> bool {
        self.first_words.contains(&word)
    }
}

/// A position in [`TOOLS`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ToolId(usize);

/// The tools that a word may be from, by their position.
#[derive(Clone, Copy, Default)]
struct Users {
    /// One bit for each that starts a line with it.
    printing: u32,
    program: Option<ToolId>,
}

static WORDS: LazyLock<FxHashMap<&str, Users>> = LazyLock::new(|| {
    let mut words: FxHashMap<&str, Users> = FxHashMap::default();
    for (position, tool) in TOOLS.iter().enumerate() {
        for word in tool.first_words {
            words.entry(word).or_default().printing |= 1 << position;
        }
        for program in tool.programs {
            words.entry(program).or_default().program.get_or_insert(ToolId(position));
        }
    }
    words
});
const _: () = assert!(TOOLS.len() <= u32::BITS as usize);

impl ToolId {
    fn of_program(program: &str) -> Option<Self> {
        WORDS.get(program)?.program
    }
}

/// The tools that could have printed a line, going by its looks.
#[derive(Clone, Copy)]
pub struct Suspects(u32);

impl Suspects {
    pub fn of(line: &Line<'_>) -> Option<Self> {
        let word = line.first_word();
        let key = &word[..word.bytes().position(|byte| matches!(byte, b':' | b'=' | b'[')).unwrap_or(word.len())];
        let mut bits = WORDS.get(key).map_or(0, |users| users.printing);
        for (position, tool) in TOOLS.iter().enumerate() {
            bits |= u32::from((tool.has_shape)(word, line.text)) << position;
        }
        (bits != 0).then_some(Self(bits))
    }

    /// What each makes of it. [`Output::read`] picks among them by the command.
    pub fn parse(self, line: &str) -> Vec<(ToolId, Row)> {
        let tools = TOOLS.iter().enumerate().filter(|(position, _)| self.0 >> position & 1 == 1);
        tools.filter_map(|(position, tool)| Some((ToolId(position), (tool.parse_output)(line)?))).collect()
    }
}

/// Whether a line has a byte. It is far quicker than a search for the text that holds it.
fn has_byte(line: &str, byte: u8) -> bool {
    memchr::memchr(byte, line.as_bytes()).is_some()
}

/// What some lines say, with no command above them.
#[cfg(test)]
fn items_in(text: &str) -> Vec<Item> {
    let mut output = Output::new(Default::default(), 0, None);
    for line in text.lines().map(|text| Line { number: 1, indent: 0, text }) {
        output.read(&line, &Suspects::of(&line).map(|tools| tools.parse(line.text)).unwrap_or_default());
    }
    output.finish().iter().map(|found| found.item).collect()
}
