//! Follows a script's blocks, loops and variables from line to line. Nothing is run.

use rustc_hash::FxHashSet;

use super::command::{Argument, Branch, Command};
use super::item::{Restriction, Subject};
use super::pipeline::{Reader, UNREAD, Variables, result, variable};
use super::target;
use super::token::{self, Rule, Token, bracketed};
use crate::model::{Text, short_name};

/// Past these a loop's values, or further variables, are unknown.
const MOST_ROUNDS: usize = 64;
const MOST_VARIABLES: usize = 256;

/// The words without a dash that mean something at the start of a statement.
const KEYWORDS: [&str; 17] = [
    "break",
    "catch",
    "continue",
    "else",
    "elseif",
    "exit",
    "finally",
    "foreach",
    "function",
    "icm",
    "if",
    "mlx5cmd",
    "mlx5cmd.exe",
    "return",
    "switch",
    "throw",
    "try",
];
/// No cmdlet has so short a name, and a file's mode such as `-a----` does.
const TOO_SHORT_FOR_CMDLET: usize = 6;

/// A test for whether an adapter, policy or class exists.
#[derive(Clone, Copy)]
struct Guard {
    object: Subject,
    is_negated: bool,
}

struct Block {
    branch: Branch,
    /// Its commands run, and on this host, unless a guard stops them.
    is_certain: bool,
    /// One for each round, or none.
    guards: Vec<Guard>,
    sets_qos: bool,
    /// A function's parameters may hide any variable.
    hides_variables: bool,
    /// How many rounds there were around it.
    outer_rounds: usize,
    /// The variables that are unknown after it.
    assigned: Vec<String>,
}

/// A loop's variable, and the list that it goes through in each round of the loops around it.
struct Loop {
    name: String,
    lists: Vec<Argument>,
}

const TOP: Block = Block {
    branch: Branch::Plain,
    is_certain: true,
    guards: Vec::new(),
    sets_qos: false,
    hides_variables: false,
    outer_rounds: 1,
    assigned: Vec::new(),
};

/// What carries over from one line of a script to the next.
#[derive(Default)]
pub struct Script {
    /// The host that it is typed into, if that is known.
    host: Option<Text>,
    /// Variables whose value depends on how often a block has run, or on what the script is called with.
    unstable: FxHashSet<String>,
    functions: FxHashSet<String>,
    /// The variables in each round of the open loops. Each statement is read once for each round.
    rounds: Vec<Variables>,
    /// The open blocks, each at least as doubtful as the one around it.
    blocks: Vec<Block>,
    /// The branch that has just closed, or one before it, set up QoS.
    is_branch_taken: bool,
    /// The block that the last statement opens.
    next_block: Option<(Block, Option<Loop>)>,
    /// An `exit` or a like statement may keep the rest from running.
    has_left: bool,
    /// The text that ends a block comment or a here-string.
    closer: Option<&'static str>,
}

fn assigned(token: &Token<'_>) -> Option<String> {
    Some(variable(token.text).filter(|_| token.rule == Rule::assign)?.0)
}

/// The variables that are changed other than by an assignment, or assigned again in a block, or assigned in brackets.
fn unstable<'l>(lines: impl Iterator<Item = &'l str>) -> FxHashSet<String> {
    let (mut unstable, mut seen, mut in_block) = (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
    let (mut blocks, mut groups) = (0_usize, 0_usize);
    for tokens in lines.filter(|line| line.contains(['$', '{', '}', '(', ')'])).filter_map(token::tokens) {
        for (place, token) in tokens.iter().enumerate() {
            match token.rule {
                Rule::open_block => blocks += 1,
                Rule::close_block => blocks = blocks.saturating_sub(1),
                Rule::open_group => groups += 1,
                Rule::close_group => groups = groups.saturating_sub(1),
                _ => {}
            }
            if let Some(name) = assigned(token) {
                in_block.extend((blocks > 0).then(|| name.clone()));
                unstable.extend((!seen.insert(name.clone()) && in_block.contains(&name) || groups > 0).then_some(name));
            } else if let Some((name, rest)) =
                variable(token.text.trim_start_matches(['+', '-'])).filter(|_| token.rule == Rule::bare)
            {
                let is_set =
                    tokens.get(place + 1).is_some_and(|next| next.rule == Rule::bare && next.text.contains('='));
                let is_changed =
                    is_set || rest.contains(['=', '+', '-']) || rest.starts_with(".Add") || rest.starts_with(".Remove");
                unstable.extend((is_changed || !token.text.starts_with('$')).then_some(name));
            }
        }
    }
    unstable
}

/// Whether a line, such as a row of some table, holds no cmdlet, variable, block or keyword.
fn is_inert(line: &str) -> bool {
    let is_syntax = |byte| matches!(byte, b'{' | b'}' | b'$' | b';' | b'|' | b'&' | b'=' | b'`' | b'@');
    let starts_no_command = |text: &str| {
        let word = text.split_ascii_whitespace().next().unwrap_or_default();
        let is_plain = |byte: u8| {
            byte.is_ascii_alphanumeric()
                || matches!(byte, b'.' | b'_')
                || byte == b'-' && word.len() <= TOO_SHORT_FOR_CMDLET
        };
        word.starts_with(|first: char| first.is_ascii_digit())
            || word.bytes().all(is_plain) && !KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(word))
    };
    // A command can follow a stray bracket, as in a numbered step.
    !line.bytes().any(is_syntax) && !line.ends_with(',') && line.split(')').all(starts_no_command)
}

impl Guard {
    /// Reads `Get-X NAME`, with or without `-not`.
    fn new(reader: Reader<'_>, test: &[Token<'_>]) -> Option<Self> {
        let is_negated = test.first().is_some_and(|first| first.text == "!" || first.text.eq_ignore_ascii_case("-not"));
        let objects = result(&reader.commands(&test[usize::from(is_negated)..])).objects;
        let [object] = objects[..] else { return None };
        (object.filter != Restriction::Unknown).then_some(Self { object, is_negated })
    }

    /// Whether a pipeline's last command acts on just what is tested, so that the test only saves it from failing.
    fn covers(self, pipeline: &[Command]) -> bool {
        let plain = |subject: Subject| Subject { name: subject.name.map(Text::lowercase), ..subject };
        let creates = pipeline.last().is_some_and(|last| last.name.to_ascii_lowercase().starts_with("new-"));
        creates == self.is_negated && target::acted_on(pipeline).into_iter().map(plain).eq([plain(self.object)])
    }
}

impl Script {
    pub fn new<'l>(lines: impl Iterator<Item = &'l str> + Clone, host: Option<Text>) -> Self {
        let has_variables =
            lines.clone().any(|line| memchr::memchr(b'$', line.as_bytes()).is_some() && line.contains('='));
        let unstable = if has_variables { unstable(lines) } else { FxHashSet::default() };
        Self { host, unstable, rounds: vec![Variables::default()], ..Self::default() }
    }

    /// At a prompt, no block or comment is open.
    pub fn restart(&mut self) {
        while !self.blocks.is_empty() {
            self.close();
        }
        (self.is_branch_taken, self.next_block, self.has_left, self.closer) = (false, None, false, None);
    }

    /// Whether a line is inside a block comment or a here-string.
    pub fn is_opaque(&mut self, line: &str) -> bool {
        if let Some(closer) = self.closer {
            self.closer = self.closer.filter(|_| !line.contains(closer));
            return true;
        }
        let is_comment = line.starts_with("<#");
        self.closer = if is_comment {
            Some("#>").filter(|closer| !line.contains(closer))
        } else {
            [("@\"", "\"@"), ("@'", "'@")]
                .into_iter()
                .find_map(|(opener, closer)| line.ends_with(opener).then_some(closer))
        };
        is_comment
    }

    /// Passes over a line in which [`Self::read`] would find nothing of use. False for any other.
    pub fn skips(&mut self, line: &str) -> bool {
        let is_skipped = is_inert(line);
        self.next_block.take_if(|_| is_skipped);
        is_skipped
    }

    /// The commands of one line, with its continuations joined to it.
    pub fn read(&mut self, line: &str) -> Vec<Command> {
        let Some(tokens) = token::tokens(line) else {
            return vec![Command { name: UNREAD.to_owned(), ..Command::default() }];
        };
        let (mut commands, mut rest) = (Vec::new(), &tokens[..]);
        while !rest.is_empty() {
            let (statement, end, later) = token::statement(rest);
            if !statement.is_empty() {
                commands.extend(self.statement(statement));
            }
            match end.map(|end| end.rule) {
                Some(Rule::open_block) => self.open(),
                Some(Rule::close_block) => self.close(),
                _ => {}
            }
            rest = later;
        }
        commands
    }

    fn around(&self) -> Block {
        let Some(block) = self.blocks.last() else { return TOP };
        Block { guards: block.guards.clone(), assigned: Vec::new(), ..*block }
    }

    fn is_here(&self, command: &Command) -> bool {
        let is_own = |name: &str| {
            self.host
                .iter()
                .map(|host| short_name(host))
                .chain(["localhost"])
                .any(|own| own.eq_ignore_ascii_case(short_name(name)))
        };
        command.hosts().is_none_or(|hosts| hosts.values.iter().flatten().any(|name| name == "." || is_own(name)))
    }

    fn statement(&mut self, tokens: &[Token<'_>]) -> Vec<Command> {
        let (around, none) = (self.around(), Variables::default());
        let first = tokens[0].text.to_ascii_lowercase();
        let keyword = if tokens[0].rule == Rule::bare { first.as_str() } else { "" };
        let header = bracketed(&tokens[1..]).0;
        let (mut all, mut values, mut guards) = (Vec::new(), Vec::new(), Vec::new());
        let mut looped = None;
        for (round, variables) in self.rounds.iter().enumerate() {
            let reader = Reader::new(if around.hides_variables { &none } else { variables });
            let mut commands = reader.commands(tokens);
            values.push(match (keyword, header, commands.split_last()) {
                ("foreach", [own, _, list @ ..], _) => {
                    looped = variable(own.text).map(|(name, _)| name);
                    commands = reader.commands(list);
                    result(&commands)
                }
                (_, _, Some((last, earlier))) if last.is_piped && last.is_any(&["foreach-object", "foreach", "%"]) => {
                    looped = Some("_".to_owned());
                    result(earlier)
                }
                _ => result(&commands),
            });
            guards.extend((keyword == "if").then(|| Guard::new(reader, header)).flatten());
            let guard = around.guards.get(round);
            for place in 0..commands.len() {
                let is_covered = guard.is_none_or(|guard| guard.covers(&commands[..=place]));
                let command = &mut commands[place];
                command.is_if_missing = guard.is_some_and(|guard| guard.is_negated);
                command.is_certain = around.is_certain && is_covered && !self.has_left && self.is_here(command);
                command.branch = around.branch;
                if self.functions.contains(&command.name.to_ascii_lowercase()) {
                    "function".clone_into(&mut command.name);
                }
            }
            all.extend(commands);
        }
        self.next_block =
            Some(self.block(keyword, all.last(), guards, looped.map(|name| Loop { name, lists: values.clone() })));
        self.note(keyword, tokens, &all, values);
        all
    }

    /// The block that a statement would open.
    fn block(
        &self,
        keyword: &str,
        last: Option<&Command>,
        guards: Vec<Guard>,
        looped: Option<Loop>,
    ) -> (Block, Option<Loop>) {
        let around = self.around();
        let branch = match keyword {
            "else" | "elseif" | "catch" if self.is_branch_taken => Branch::Alternative,
            "switch" => Branch::Alternative,
            "if" | "else" | "elseif" | "catch" | "function" => Branch::Conditional,
            _ => Branch::Plain,
        };
        let is_invoked = last.is_some_and(|last| last.is_any(&["invoke-command", "icm", "&"]) && last.is_certain);
        let is_known_loop = looped.as_ref().is_some_and(|own| own.lists.iter().all(Argument::is_known));
        let is_guarded = guards.len() == self.rounds.len();
        let runs = around.guards.is_empty() && (is_invoked || is_known_loop || is_guarded)
            || matches!(keyword, "try" | "finally");
        let block = Block {
            branch: branch.max(around.branch),
            is_certain: around.is_certain && runs,
            guards: if is_guarded { guards } else { around.guards },
            hides_variables: around.hides_variables || keyword == "function",
            ..TOP
        };
        (block, looped)
    }

    /// Records what a statement means for later ones.
    fn note(&mut self, keyword: &str, tokens: &[Token<'_>], commands: &[Command], values: Vec<Argument>) {
        let starts = |start: &str| commands.iter().any(|command| command.name.to_ascii_lowercase().starts_with(start));
        if let Some(block) = self.blocks.last_mut() {
            block.sets_qos |= starts("new-netqos") || starts("enable-netqos");
        }
        match keyword {
            "function" => self.functions.extend(tokens.get(1).map(|name| name.text.to_ascii_lowercase())),
            // A script that stops on a failed check is judged as if the check passes.
            "exit" | "return" | "throw" if self.blocks.is_empty() => self.has_left = true,
            "break" | "continue" => {
                for block in &mut self.blocks {
                    block.is_certain = false;
                }
            }
            _ => {}
        }
        let name = assigned(&tokens[0]).filter(|name| !self.unstable.contains(name) && name != "null");
        for (variables, value) in self.rounds.iter_mut().zip(values) {
            // A list that was fetched earlier lacks what is created now.
            if starts("new-netqos") {
                variables.retain(|_, value| value.objects.iter().all(|subject| subject.only().is_some()));
            }
            if let Some(name) =
                name.as_ref().filter(|name| variables.len() < MOST_VARIABLES || variables.contains_key(*name))
            {
                variables.insert(name.clone(), if tokens.len() > 1 { value } else { Argument::unknown() });
            }
        }
        if let Some(block) = self.blocks.last_mut() {
            block.assigned.extend(name);
        }
    }

    fn open(&mut self) {
        let next = self.next_block.take();
        let (mut block, looped) =
            next.unwrap_or_else(|| (Block { is_certain: false, sets_qos: false, ..self.around() }, None));
        block.outer_rounds = self.rounds.len();
        if let Some(Loop { name, lists }) = looped {
            let elements = |list: Argument| match list.objects.is_empty() {
                true => list
                    .values
                    .into_iter()
                    .map(|value| Argument { values: vec![value], ..Argument::default() })
                    .collect(),
                false => vec![list],
            };
            let lists: Vec<Vec<Argument>> = lists.into_iter().map(elements).collect();
            let fits = lists.iter().map(Vec::len).sum::<usize>() <= MOST_ROUNDS
                && lists.iter().all(|list| !list.is_empty() && list.len() == lists[0].len());
            block.is_certain &= fits;
            let mut rounds = Vec::new();
            for (variables, list) in self.rounds.iter().zip(lists) {
                for value in if fits { list } else { vec![Argument::unknown()] } {
                    rounds.push(variables.clone().into_iter().chain([(name.clone(), value)]).collect());
                }
            }
            self.rounds = rounds;
            block.assigned.push(name);
        }
        self.blocks.push(block);
    }

    fn close(&mut self) {
        self.next_block = None;
        let Some(closed) = self.blocks.pop() else { return self.is_branch_taken = false };
        self.is_branch_taken = closed.sets_qos || closed.branch == Branch::Alternative;
        if let Some(outer) = self.blocks.last_mut() {
            outer.sets_qos |= closed.sets_qos;
        }
        let step = (self.rounds.len() / closed.outer_rounds.max(1)).max(1);
        self.rounds = std::mem::take(&mut self.rounds).into_iter().step_by(step).collect();
        for variables in &mut self.rounds {
            for name in &closed.assigned {
                variables.remove(name);
            }
        }
    }
}
