//! Variables under Ansible's precedence.

use std::rc::Rc;

use minijinja::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use super::data::{Data, OMITTED};
use super::files::{Entry, Yaml};
use super::jinja::Expression;
use super::template::Template;
use super::{Definition, signs};
use crate::base::Order;
use crate::base::error::{Error, Result};
use crate::model::Text;
use crate::syntax::shell::basename;
use crate::syntax::tree::{Form, Tag};

/// The tasks, loop items, expressions and 64-byte pieces of text that one host's plays may take.
pub const MOST_STEPS: usize = 100_000;
const MOST_NESTED_VARIABLES: usize = 24;

/// Lowest precedence first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    RoleDefaults,
    Inventory,
    Play,
    PlayFiles,
    Role,
    Task,
    Included,
    Fact,
    Parameter,
    Extra,
    /// A loop's item, or a variable of a template.
    Local,
}

#[derive(Clone)]
pub enum Source<'a> {
    Members(Yaml<'a>),
    Member(Yaml<'a>),
    Value(String, Data),
    /// A fact that was not evaluated, since nothing had asked for it.
    Deferred(String),
    /// A file that cannot be read, which matters only if a variable that it mentions is needed.
    Broken(Entry<'a>),
    /// Any variable may be set here.
    Hidden,
    /// Variables that nothing else defines may be set here.
    Open,
}

impl<'a> Source<'a> {
    pub fn of_file(entry: Entry<'a>) -> Self {
        match entry.yaml() {
            Some(Ok(root)) => Self::Members(root),
            Some(Err(_)) => Self::Broken(entry),
            None if entry.is_encrypted() && !signs::is_secret(basename(&entry.path)) => Self::Hidden,
            None => Self::Open,
        }
    }

    /// The part of it that may set a variable.
    fn select(&self, name: &str) -> Option<Self> {
        let is_about = match self {
            Self::Members(members) => return members.get(name).map(Self::Member),
            Self::Member(member) => member.key() == name,
            Self::Value(own, _) | Self::Deferred(own) => own == name,
            Self::Broken(entry) => entry.text.contains(name),
            Self::Hidden | Self::Open => true,
        };
        is_about.then(|| self.clone())
    }

    pub fn defines(&self, name: &str) -> bool {
        matches!(self.select(name), Some(Self::Member(_)))
    }

    fn identity(&self) -> usize {
        match self {
            Self::Member(member) => std::ptr::from_ref(member.node).addr(),
            Self::Broken(entry) => entry.text.as_ptr().addr(),
            Self::Hidden => 1,
            _ => 2,
        }
    }
}

#[derive(Clone)]
pub struct Layer<'a> {
    pub level: Level,
    pub source: Source<'a>,
    /// Otherwise it could not be decided whether it applies.
    pub is_certain: bool,
}

/// All that tells one host from another.
#[derive(Default)]
pub struct Target<'a, 'h> {
    /// Empty where it is not known.
    pub name: &'h str,
    pub groups: Rc<[&'a str]>,
    /// Lowest precedence first.
    pub sources: Vec<Source<'a>>,
    /// For a host that is not known: those of the groups and hosts that it might be.
    pub possible: Vec<Source<'a>>,
}

impl Target<'_, '_> {
    /// Equal for hosts on which these variables have the same definitions.
    pub fn fingerprint(&self, names: &[String]) -> Vec<usize> {
        let mut all = Vec::new();
        for name in names {
            match &**name {
                "inventory_hostname" | "inventory_hostname_short" => all.push(self.name.as_ptr().addr()),
                "group_names" => all.push(self.groups.as_ptr().addr()),
                _ => all.extend(self.sources.iter().filter_map(|own| own.select(name)).map(|own| own.identity())),
            }
            all.push(0);
        }
        all
    }
}

/// What is kept from one host to the next.
#[derive(Default)]
pub struct Shared {
    expressions: FxHashMap<String, Option<Rc<Expression>>>,
    /// The facts that something has asked for.
    pub needed: FxHashSet<String>,
    /// `hash_behaviour = merge`.
    pub merges_maps: bool,
}

pub struct Scope<'a, 'r> {
    pub target: &'r Target<'a, 'r>,
    pub shared: &'r mut Shared,
    /// Of the play, roles, blocks and task that are running.
    pub layers: Vec<Layer<'a>>,
    /// These outlive their task.
    pub facts: Vec<Layer<'a>>,
    /// Each variable that was looked up.
    pub asked: FxHashSet<String>,
    /// The files that set those which the running tasks looked up.
    pub files: Vec<Text>,
    /// A deferred fact was needed after all.
    pub is_stale: bool,
    /// A value depends on which group an unknown host is in.
    pub needs_group: bool,
    pub budget: usize,
    /// The file and line to blame for running past a limit.
    pub place: (Text, u32),
    resolving: Vec<String>,
}

impl<'a, 'r> Scope<'a, 'r> {
    pub fn new(target: &'r Target<'a, 'r>, shared: &'r mut Shared) -> Self {
        let layer = |source: &Source<'a>| Layer { level: Level::Inventory, source: source.clone(), is_certain: true };
        let (layers, facts, resolving) = (target.sources.iter().map(layer).collect(), Vec::new(), Vec::new());
        let (asked, files, place) = Default::default();
        Self {
            target,
            shared,
            layers,
            facts,
            asked,
            files,
            is_stale: false,
            needs_group: false,
            budget: MOST_STEPS,
            place,
            resolving,
        }
    }

    pub fn push(&mut self, level: Level, source: Source<'a>) {
        self.layers.push(Layer { level, source, is_certain: true });
    }

    pub fn set(&mut self, name: &str, data: Data) {
        self.push(Level::Local, Source::Value(name.to_owned(), data));
    }

    pub fn refuse(&self, cause: &str) -> Error {
        Error::on_line(self.place.0, self.place.1, cause).with_help("list the file under exclude in rocelint.toml")
    }

    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.budget = self.budget.saturating_sub(steps);
        if self.budget > 0 { Ok(()) } else { Err(self.refuse("the plays take more than the limit of 100,000 steps")) }
    }

    /// The value, and whether the variable is certain to be defined. `None` where it is certain not to be.
    fn lookup(&mut self, name: &str) -> Result<Option<(Data, bool)>> {
        if !self.asked.contains(name) {
            self.asked.insert(name.to_owned());
        }
        let is_circular = self.resolving.len() > MOST_NESTED_VARIABLES || self.resolving.iter().any(|own| own == name);
        if is_circular || signs::is_secret(name) {
            return Ok(Some((Data::Unknown, true)));
        }
        if let Some(data) = self.magic(name) {
            return Ok(Some((data, true)));
        }
        self.spend((self.layers.len() + self.facts.len()) / 256)?;
        let select = |layer: &Layer<'a>| Some(Layer { source: layer.source.select(name)?, ..*layer });
        let mut setters: Vec<Layer<'a>> = self.layers.iter().chain(&self.facts).filter_map(select).collect();
        setters.order_by_key(|layer| layer.level);
        let is_open = name.starts_with("ansible_") || setters.iter().any(|layer| matches!(layer.source, Source::Open));
        setters.retain(|layer| !matches!(layer.source, Source::Open));
        if setters.last().is_none_or(|layer| layer.level == Level::RoleDefaults)
            && self.target.possible.iter().any(|source| source.defines(name))
        {
            self.needs_group = true;
            return Ok(Some((Data::Unknown, true)));
        }
        self.resolving.push(name.to_owned());
        let found = self.settle(name, &setters);
        self.resolving.pop();
        Ok(found?.or(is_open.then_some((Data::Unknown, true))))
    }

    /// What these layers make of a variable. The last has precedence.
    fn settle(&mut self, name: &str, setters: &[Layer<'a>]) -> Result<Option<(Data, bool)>> {
        let mut found: Option<(Data, bool)> = None;
        for layer in setters.iter().rev() {
            let data = match &layer.source {
                Source::Member(member) => {
                    self.files.extend((!self.files.contains(&member.path)).then_some(member.path));
                    self.resolve(*member, name)?
                }
                Source::Value(_, data) => data.clone(),
                Source::Broken(entry) => entry.yaml().transpose().map(|_| Data::Unknown)?,
                Source::Deferred(_) => {
                    self.is_stale |= self.shared.needed.insert(name.to_owned());
                    Data::Unknown
                }
                _ => Data::Unknown,
            };
            let data = match found {
                Some((higher, true)) => data.combine(&higher, true),
                Some((higher, false)) => higher.either(&data),
                None => data,
            };
            let merges = self.shared.merges_maps && layer.level < Level::Local && matches!(data, Data::Map(_));
            found = Some((data, layer.is_certain));
            if layer.is_certain && !merges {
                break;
            }
        }
        Ok(found)
    }

    fn magic(&self, name: &str) -> Option<Data> {
        let Target { name: host, groups, .. } = self.target;
        Some(match name {
            "omit" => Data::plain(OMITTED),
            "ansible_check_mode" => Data::plain(false),
            "inventory_hostname" | "inventory_hostname_short" | "group_names" if host.is_empty() => Data::Unknown,
            "inventory_hostname" => Data::plain(*host),
            "inventory_hostname_short" => Data::plain(host.split('.').next()?),
            "group_names" => {
                let mut names: Vec<&str> = groups.iter().copied().filter(|group| *group != "all").collect();
                names.sort_unstable();
                Data::List(names.into_iter().map(Data::plain).collect())
            }
            "groups" | "hostvars" | "vars" | "play_hosts" | "inventory_dir" | "lookup" | "query" | "q" => Data::Unknown,
            _ => return None,
        })
    }

    /// Fills in the templates of a value. `name` is what an item of a list goes by.
    pub fn resolve(&mut self, yaml: Yaml<'_>, name: &str) -> Result<Data> {
        self.spend(1)?;
        let name = Some(yaml.key())
            .filter(|key| !key.is_empty() && *key != "loop" && !key.starts_with("with_"))
            .unwrap_or(name);
        let definition = |value: &str| {
            // A whole command is never quoted. Its line is all that is needed.
            let value = if value.contains(char::is_whitespace) { Text::default() } else { value.into() };
            Definition { name: name.into(), value, path: yaml.path, line: yaml.node.value_line }
        };
        Ok(match (yaml.node.form, yaml.text()) {
            _ if yaml.node.tag == Tag::Opaque || signs::is_secret(name) => Data::Unknown,
            (Form::List, _) => Data::List(yaml.children().map(|item| self.resolve(item, name)).collect::<Result<_>>()?),
            (Form::Map, _) => {
                let members = yaml.children().map(|member| Ok((member.key().to_owned(), self.resolve(member, name)?)));
                Data::Map(members.collect::<Result<_>>()?)
            }
            (_, None) => Data::plain(()),
            (_, Some(text)) if yaml.node.tag != Tag::Unsafe && (text.contains("{{") || text.contains("{%")) => {
                match self.value_of(Template::of(yaml))? {
                    Data::Scalar(value, inner)
                        if inner.is_empty() || value.to_string().contains(char::is_whitespace) =>
                    {
                        let own = definition(&value.to_string());
                        Data::Scalar(value, [own].into_iter().chain(inner.iter().copied()).collect())
                    }
                    other => other,
                }
            }
            (Form::Plain, Some(text)) => Data::Scalar(typed(text), [definition(text)].into()),
            (_, Some(text)) => Data::Scalar(text.into(), [definition(text)].into()),
        })
    }

    pub fn evaluate(&mut self, source: &str) -> Result<Data> {
        self.spend(1)?;
        if !self.shared.expressions.contains_key(source) {
            self.shared.expressions.insert(source.to_owned(), Expression::compile(source).map(Rc::new));
        }
        let Some(Some(expression)) = self.shared.expressions.get(source).cloned() else { return Ok(Data::Unknown) };
        let (mut variables, place) = (Vec::new(), self.place);
        for name in &expression.names {
            // Whoever uses a role with no known host may define what it asks about.
            let is_open = !expression.has_guard || self.target.name.is_empty() && source.contains("defined");
            match self.lookup(name)? {
                Some((data, is_defined)) if is_defined || !expression.has_guard => variables.push((&**name, data)),
                None if !is_open => {}
                _ => variables.push((name, Data::Unknown)),
            }
        }
        self.place = place;
        let result = expression.evaluate(&Data::map(variables), &mut self.budget);
        match result {
            Ok(data) if data.fits(&mut self.budget, 0) => Ok(data),
            Ok(_) if self.budget == 0 => self.spend(1).map(|()| Data::Unknown),
            _ => Err(self.refuse("an expression takes more than the limit of 16,384 operations or 1 MB")),
        }
    }

    /// Whether all the conditions of a `when` hold, if that can be decided.
    pub fn holds(&mut self, conditions: &[Yaml<'_>]) -> Result<Option<bool>> {
        let mut all = Some(true);
        for condition in conditions {
            self.place = (condition.path, condition.node.value_line);
            let data = match (condition.node.boolean(), condition.text()) {
                (Some(fixed), _) => Data::plain(fixed),
                (_, Some(text)) if !text.contains("{{") => self.evaluate(text.trim())?,
                _ => self.resolve(*condition, "when")?,
            };
            // Ansible's versions differ on the text "false".
            match data.truth().filter(|truth| !truth || !["false", "False", "no"].contains(&&*data.text())) {
                Some(false) => return Ok(Some(false)),
                Some(true) => {}
                None => all = None,
            }
        }
        Ok(all)
    }
}

/// A value with no quotes, as YAML 1.1 reads it.
pub fn typed(text: &str) -> Value {
    let in_base = |prefix: &str, base| i64::from_str_radix(&text.strip_prefix(prefix)?.replace('_', ""), base).ok();
    let decimal = || in_base("", 10).filter(|_| !text.starts_with('_') && (text == "0" || !text.starts_with('0')));
    let number = in_base("0x", 16).or_else(|| in_base("0b", 2)).or_else(|| in_base("0", 8)).or_else(decimal);
    match text {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => true.into(),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => false.into(),
        _ => number.map_or_else(|| text.into(), Value::from),
    }
}
