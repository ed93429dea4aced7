//! Follows a CLI's modes through configuration lines, and decides what becomes of each line.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::{Arc, LazyLock};
use std::thread::LocalKey;

use super::forwarding::FORWARDING;
use super::noise::{self, Around};
use super::parse::parse;
use super::{Fault, Grammar, Home, Parsed, Statement, Vendor};
use crate::base::Quote;
use crate::model::{Address, Handling, IpFamily, Text};
use crate::platform::commands::CommandTable;
use crate::syntax::Memo;
use crate::syntax::modal::*;
use crate::syntax::transcript::Line;

/// A vendor's keywords, and what each line has parsed to. Fabrics repeat nearly every line thousands of times.
pub struct Cache<V: Vendor> {
    keywords: Keywords,
    lines: RefCell<Memo<Arc<Parsed<V>>>>,
    /// The lines that set something under an interface and leave the mode as it is. Most lines are.
    port_settings: RefCell<Memo<Arc<Parsed<V>>>>,
    listed: RefCell<Memo<Option<Listed>>>,
}

impl<V: Vendor> Cache<V> {
    pub fn new(table: &'static [Keyword]) -> Self {
        Self {
            keywords: Keywords::new(FORWARDING.iter().chain(table)),
            lines: RefCell::default(),
            port_settings: RefCell::default(),
            listed: RefCell::default(),
        }
    }
}

pub fn find_keyword<V: Cli>(command: &Command<'_>) -> Option<&'static Keyword> {
    V::CACHE.with(|cache| cache.keywords.find(command))
}

fn cached<V: Cli>(text: &str, parse: impl FnOnce(&str) -> Arc<Parsed<V>>) -> Arc<Parsed<V>> {
    V::CACHE.with(|cache| cache.lines.borrow_mut().get(text, parse))
}

/// What the command tables say of a command.
#[derive(Clone, Copy)]
pub struct Listed {
    pub handling: Handling,
    pub keywords: Quote,
}

/// `None` for a command that is in neither the vendor's table nor the shared one.
pub fn listed<V: Cli>(text: &str) -> Option<Listed> {
    static SHARED: LazyLock<CommandTable> =
        LazyLock::new(|| CommandTable::new(include_str!("../../../rules/data/commands/modal.toml")));
    let find = |words: &[&str]| {
        let lines = [V::commands(), &*SHARED].into_iter().map(|table| table.account(words, Text::default(), 0));
        lines
            .map(|line| Listed { handling: line.handling, keywords: line.at.text })
            .find(|own| own.keywords != Quote::default())
    };
    let look_up = |text: &str| {
        // Output can be piped into a shell, and `echo` is also how a Linux host is configured.
        let runs = |piped: &str| {
            ["vsh", "source", "bash", "python", "Cli", "FastCli"].contains(&Command::new(piped.trim()).word)
        };
        let command = Command::new(text);
        if !command.is("description", 3) && text.split('|').skip(1).any(runs)
            || command.word == "echo" && text.contains(" /")
        {
            return None;
        }
        let words: Vec<&str> = words(text).collect();
        find(&words).or_else(|| find(words.get(1..).filter(|_| command.form.undoes())?))
    };
    V::CACHE.with(|cache| cache.listed.borrow_mut().get(text, look_up))
}

/// What becomes of a line.
pub enum Fate<V: Vendor> {
    Statement(Arc<Parsed<V>>),
    /// Configuration that does not matter.
    Skipped,
    /// Nothing shows that the line is configuration.
    Stray,
}

impl<V: Vendor> Fate<V> {
    /// A line of a QoS block that could set anything.
    pub fn unknown_qos() -> Self {
        Self::Statement(Parsed::new(Statement::Unusable(Fault::Unread), Subject::Anything, Form::Plain, "…".into()))
    }
}

/// A vendor's keywords, and the ways in which its text is laid out.
pub trait Cli: Grammar {
    /// The modes that have modes inside them, so that one `exit` may not leave them.
    const NESTING_MODES: &[Mode];
    const CACHE: &'static LocalKey<Cache<Self>>;

    /// The commands that it knows and does not apply.
    fn commands() -> &'static CommandTable;

    /// The command on a line, unless the CLI has no such form.
    fn command<'a>(modes: &ModeStack, text: &'a str) -> Option<Command<'a>>;

    /// Whether a word that is one edit away from this keyword is a slip for it.
    fn may_misspell(keyword: &Keyword, modes: &ModeStack, place: Place) -> bool;

    /// Tells an `interface` line that cannot be read from a sentence that starts with the word.
    fn names_ports(text: &str) -> bool;

    /// The fate of a line that the keyword table alone would misplace. `keyword` is `None` if it is misspelt.
    fn exception(
        modes: &mut ModeStack,
        parsed: &Arc<Parsed<Self>>,
        keyword: Option<&Keyword>,
        place: Place,
    ) -> Option<Fate<Self>>;

    /// The fate of a line that the open block has no use for.
    fn misplaced(modes: &mut ModeStack, command: &Command<'_>, place: Place) -> Fate<Self>;

    /// Whether `next` is the rest of a line of a QoS block, which a `\` or a narrow page split.
    fn continues(text: &str, next: &Line<'_>) -> bool;
}

/// The whole text of a line, and how many later lines it took.
#[inline]
pub fn join_wrapped<'a, V: Cli>(modes: &ModeStack, first: &Line<'a>, later: &[Line<'_>]) -> (Cow<'a, str>, usize) {
    const MOST_LINES: usize = 8;
    let (mut text, mut taken) = (Cow::Borrowed(first.text), 0);
    if modes.is_in(Mode::QOS) {
        while let Some(next) = later.get(taken).filter(|next| taken < MOST_LINES && V::continues(&text, next)) {
            text = Cow::Owned(format!("{} {}", text.trim_end_matches('\\'), next.text));
            taken += 1;
        }
    }
    (text, taken)
}

/// Decides the fate of a line, and changes the mode as the line would.
pub fn read<V: Cli>(modes: &mut ModeStack, line: &Line<'_>, around: Around<'_>) -> Fate<V> {
    let place = modes.place(line, around.later.first());
    if place.is_nested && modes.mode() == Mode::Other {
        return Fate::Skipped;
    }
    if is_under_port(modes, place)
        && let Some(parsed) = port_setting(line.text)
    {
        return Fate::Statement(parsed);
    }
    if modes.mode() == Mode::Acl && line.text.starts_with(|first: char| first.is_ascii_digit()) {
        return Fate::Statement(list_entry(line.text, Form::Plain));
    }
    if !place.is_nested && noise::ends_description::<V>(modes, line, around) {
        return Fate::Stray;
    }
    let command = V::command(modes, line.text);
    let fate = |command| without_grammar(modes, command).unwrap_or_else(|| by_keyword(modes, command, place));
    match command.as_ref().map_or(Fate::Stray, fate) {
        Fate::Stray if !place.is_nested && noise::interrupts::<V>(modes, line, around) => Fate::Stray,
        Fate::Stray => V::misplaced(modes, &command.unwrap_or_else(|| Command::new(line.text)), place),
        fate => fate,
    }
}

/// What a line sets under an interface, if it is sure to do no more than that.
pub fn port_setting<V: Cli>(text: &str) -> Option<Arc<Parsed<V>>> {
    if let Some(text) = text.strip_prefix("description ") {
        Some(description(text.trim_ascii_start(), Form::Plain))
    } else if let Some(only) = text.strip_prefix("ip address ").and_then(Address::parse) {
        Some(address(Some(only), IpFamily::V4, false, Form::Plain))
    } else {
        V::CACHE.with(|cache| cache.port_settings.borrow().peek(text))
    }
}

fn is_under_port(modes: &ModeStack, place: Place) -> bool {
    place.is_nested && modes.mode() == Mode::Interface && modes.queue.is_none()
}

fn without_grammar<V: Cli>(modes: &mut ModeStack, command: &Command<'_>) -> Option<Fate<V>> {
    if command.is("end", 3) && command.is_one_word() {
        modes.leave();
        return Some(Fate::Skipped);
    }
    if command.is("exit", 2) && command.is_one_word() {
        if modes.queue.take().is_none() && !modes.is_in(V::NESTING_MODES) {
            modes.leave();
        }
        return Some(Fate::Skipped);
    }
    match modes.mode() {
        Mode::Acl if command.is_list_entry() => Some(list_entry(command.text, command.form)),
        Mode::Interface => unique_setting(command),
        _ => None,
    }
    .map(Fate::Statement)
}

fn list_entry<V: Cli>(text: &str, form: Form) -> Arc<Parsed<V>> {
    cached(text, |text| Parsed::new(Statement::AclEntry(text.into()), Subject::Plain, form, Text::default()))
}

/// Addresses and descriptions differ on every port, so they bypass the grammar and the cache.
fn unique_setting<V: Cli>(command: &Command<'_>) -> Option<Arc<Parsed<V>>> {
    if command.is("description", 3) {
        return Some(description(command.rest, command.form));
    }
    let is_v4 = command.is("ip", 2);
    if !is_v4 && !command.is("ipv6", 4) {
        return None;
    }
    // With a prefix length, a shared address may be the only one in its subnet.
    let is_shared = command.rest.starts_with("virtual-router address ") && command.rest.contains('/');
    let of_hsrp = command.rest.starts_with(|first: char| first.is_ascii_digit()) && command.rest.contains('/');
    if !is_shared && !of_hsrp && !command.second_is(&["address"], 3) {
        return None;
    }
    let mut words = command
        .rest
        .split_ascii_whitespace()
        .skip(usize::from(!of_hsrp))
        .filter(|word| !matches!(*word, "virtual" | "address"));
    let first = words.next().unwrap_or_default();
    let own = Address::parse(first).or_else(|| Address::with_mask(first, words.next()?));
    let is_secondary = is_shared || of_hsrp || words.next() == Some("secondary");
    Some(address(own, if is_v4 { IpFamily::V4 } else { IpFamily::V6 }, is_secondary, command.form))
}

fn description<V: Cli>(text: &str, form: Form) -> Arc<Parsed<V>> {
    static SHOWN: LazyLock<Text> = LazyLock::new(|| "description …".into());
    let text: Arc<str> = text.into();
    let set = Statement::<V>::port(move |block, typed| block.description = typed.value(Some((text.clone(), typed.at))));
    Parsed::new(set, Subject::Plain, form, *SHOWN)
}

fn address<V: Cli>(address: Option<Address>, family: IpFamily, is_secondary: bool, form: Form) -> Arc<Parsed<V>> {
    static SHOWN: LazyLock<[Text; 2]> = LazyLock::new(|| ["ip address …", "ipv6 address …"].map(Text::new));
    let set = Statement::<V>::port(move |block, typed| block.set_address(address, family, is_secondary, typed));
    Parsed::new(set, Subject::Plain, form, SHOWN[usize::from(family == IpFamily::V6)])
}

fn by_keyword<V: Cli>(modes: &mut ModeStack, command: &Command<'_>, place: Place) -> Fate<V> {
    let spelt = find_keyword::<V>(command);
    let is_wanted = |keyword: &Keyword| V::may_misspell(keyword, modes, place);
    let misspelt = || V::CACHE.with(|cache| cache.keywords.find_misspelt(command.word, is_wanted));
    let Some(keyword) = spelt.or_else(misspelt) else { return Fate::Stray };
    if let Some(mode) = keyword.opens {
        if place.is_nested || command.form.undoes() {
            return Fate::Stray;
        }
        modes.enter(mode, place);
        return Fate::Skipped;
    }
    let parse = |_: &str| Arc::new(parse(&Spelling::new(command, keyword), spelt.is_none()));
    let parsed = cached(command.text, parse);
    if let Some(fate) = V::exception(modes, &parsed, spelt, place) {
        return fate;
    }
    let home = match &parsed.statement {
        Statement::Ignored => return Fate::Skipped,
        Statement::Open(opener) => {
            modes.enter(if parsed.form.undoes() { Mode::Top } else { opener.mode() }, place);
            return Fate::Statement(parsed);
        }
        // A header that cannot be read must not lend its lines to the block before it.
        Statement::Unusable(Fault::Unread) if matches!(keyword.subject, Subject::Interface | Subject::Header) => {
            modes.enter(Mode::Other, place);
            let names_ports = keyword.subject == Subject::Interface && V::names_ports(command.text);
            return if names_ports { Fate::Statement(parsed) } else { Fate::Skipped };
        }
        // Most `switchport` lines do not matter, and the grammar knows only those that do.
        Statement::Unusable(Fault::Unread) if keyword.subject == Subject::Switchport => return Fate::Stray,
        Statement::Hostname(_) | Statement::TooManyPorts => Home::Global,
        Statement::Set(home, _) => *home,
        _ => Home::OfKeyword,
    };
    let was_under_port = is_under_port(modes, place);
    match home {
        Home::Global if place.is_nested => {}
        Home::Global => modes.leave(),
        Home::In(own) if modes.is_in(own) => stay(modes, &parsed, place),
        Home::OfKeyword if modes.is_in(keyword.modes) => stay(modes, &parsed, place),
        _ => return Fate::Stray,
    }
    if was_under_port && is_under_port(modes, place) && matches!(parsed.statement, Statement::Set(..)) {
        V::CACHE.with(|cache| cache.port_settings.borrow_mut().get(command.text, |_| parsed.clone()));
    }
    Fate::Statement(parsed)
}

/// The open block has taken a line, which may open a queue in it or end one.
fn stay<V: Vendor>(modes: &mut ModeStack, parsed: &Parsed<V>, place: Place) {
    if modes.indentation != Indentation::Indented {
        modes.indentation = Indentation::Flat;
    }
    match (parsed.subject, &parsed.statement) {
        (Subject::Queue, _) => modes.queue = (!parsed.form.undoes()).then_some(place.indent),
        (Subject::Scheduling | Subject::Congestion, _) => {}
        (_, Statement::Set(..)) => modes.queue = None,
        _ => {}
    }
}
