//! Single Jinja expressions, which `minijinja` evaluates with the filters of Ansible that depend on nothing else.

use std::sync::LazyLock;

use minijinja::value::{Kwargs, Rest};
use minijinja::{Environment, Error, ErrorKind, State, UndefinedBehavior, Value};

use super::data::{Data, Trace};
use crate::base::Order;

/// One unit pays for an instruction, or for 64 bytes.
const SMALL_FUEL: u64 = 500;
const MOST_FUEL: u64 = 16_384;
/// The steps that an expression costs if it needs more than the small amount of fuel.
const LARGE_COST: usize = 200;
const LONGEST_EXPRESSION: usize = 2000;

static QUICK: LazyLock<Environment<'static>> = LazyLock::new(|| environment(SMALL_FUEL, UndefinedBehavior::Strict));
static FULL: LazyLock<Environment<'static>> = LazyLock::new(|| environment(MOST_FUEL, UndefinedBehavior::Strict));
/// For `a.b | default(1)` where `a` is not defined.
static CHAINING: LazyLock<Environment<'static>> =
    LazyLock::new(|| environment(SMALL_FUEL, UndefinedBehavior::Chainable));

pub struct TooLarge;

pub struct Expression {
    source: String,
    compiled: minijinja::Expression<'static, 'static>,
    pub names: Vec<String>,
    /// It asks whether something is defined.
    pub has_guard: bool,
}

impl Expression {
    pub fn compile(source: &str) -> Option<Self> {
        let source = with_group_names(Some(source).filter(|source| source.len() <= LONGEST_EXPRESSION)?);
        let compiled = QUICK.compile_expression_owned(source.clone()).ok()?;
        let mut names = Vec::from_iter(compiled.undeclared_variables(false));
        names.retain(|name| !["range", "dict"].contains(&&**name));
        names.order();
        let has_guard = ["default", "defined", "|d(", " d("].iter().any(|word| source.contains(word));
        Some(Self { source, compiled, names, has_guard })
    }

    /// `variables` lacks those that are not defined.
    pub fn evaluate(&self, variables: &Data, budget: &mut usize) -> Result<Data, TooLarge> {
        let mut trace = Trace::default();
        let mut result = self.compiled.eval(trace.show(variables));
        let other = match result.as_ref().map_err(Error::kind) {
            Err(ErrorKind::OutOfFuel) => Some((&FULL, LARGE_COST)),
            Err(ErrorKind::UndefinedError) if self.has_guard => Some((&CHAINING, 1)),
            _ => None,
        };
        if let Some((environment, cost)) = other {
            (trace, *budget) = (Trace::default(), budget.saturating_sub(cost));
            result = environment.compile_expression(&self.source).and_then(|again| again.eval(trace.show(variables)));
        }
        let is_too_large = |error: &Error| {
            error.kind() == ErrorKind::OutOfFuel
                || error
                    .detail()
                    .is_some_and(|detail| detail.contains("is too large") || detail.contains("too many el"))
        };
        match result {
            Ok(value) => Ok(trace.take(&value, budget)),
            Err(error) if is_too_large(&error) => Err(TooLarge),
            Err(_) => Ok(Data::Unknown),
        }
    }
}

/// `inventory_hostname in groups['gpu']` as `'gpu' in group_names`, which is the same for all hosts of a group.
fn with_group_names(source: &str) -> String {
    let rewrite = |test: &str| {
        let (before, rest) = source.split_once(&format!("inventory_hostname {test} groups"))?;
        let (group, after) = match rest.strip_prefix('.') {
            Some(rest) => {
                let length = rest.find(|next: char| !next.is_alphanumeric() && next != '_').unwrap_or(rest.len());
                (format!("'{}'", &rest[..length]), &rest[length..])
            }
            None => rest.strip_prefix('[')?.split_once(']').map(|(group, after)| (group.to_owned(), after))?,
        };
        let is_whole = !after.trim_start().starts_with(['[', '|', '(', '+', '.']);
        is_whole.then(|| format!("{before}({group}) {test} (group_names + ['all']){}", with_group_names(after)))
    };
    rewrite("in").or_else(|| rewrite("not in")).unwrap_or_else(|| source.to_owned())
}

fn environment(fuel: u64, undefined: UndefinedBehavior) -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_fuel(Some(fuel));
    environment.set_undefined_behavior(undefined);
    environment.set_unknown_method_callback(method);
    environment.add_filter("bool", |value: &Value| {
        let is_yes = ["true", "yes", "on", "1"].contains(&&*value.to_string().to_ascii_lowercase());
        if value.is_undefined() { Err(Error::from(ErrorKind::UndefinedError)) } else { Ok(is_yes) }
    });
    environment.add_filter("ternary", |test: &Value, yes: Value, no: Value| if test.is_true() { yes } else { no });
    environment.add_filter("mandatory", |value: Value| value);
    environment.add_filter("quote", |value: String| {
        let is_plain =
            !value.is_empty() && value.chars().all(|next| next.is_alphanumeric() || "@%+=:,./_-".contains(next));
        if is_plain { value } else { format!("'{}'", value.replace('\'', r#"'"'"'"#)) }
    });
    environment.add_filter("dict2items", |value: Value| Trace::rearrange(&[value], |all| all[0].entries()));
    environment.add_filter("flatten", |value: Value| Trace::rearrange(&[value], |all| all[0].flatten(usize::MAX)));
    environment.add_filter("combine", |first: Value, second: Value, options: Kwargs| {
        let is_recursive = options.get::<Option<bool>>("recursive")?.unwrap_or(false);
        options.assert_all_used()?;
        Ok::<_, Error>(Trace::rearrange(&[first, second], |all| all[0].combine(&all[1], is_recursive)))
    });
    environment.add_filter("product", |lists: Rest<Value>| Trace::rearrange(&lists, |all| product(&all)));
    environment
}

/// Every way of taking one item from each list.
pub fn product(lists: &[Data]) -> Data {
    const MOST_ROWS: usize = 4096;
    let mut rows = vec![Vec::new()];
    for list in lists.iter().map(Data::items) {
        let Some(items) = list.filter(|items| rows.len() * items.len() <= MOST_ROWS && lists.len() <= 8) else {
            return Data::Unknown;
        };
        rows = rows
            .iter()
            .flat_map(|row| items.iter().map(move |item| [&row[..], std::slice::from_ref(item)].concat()))
            .collect();
    }
    Data::List(rows.into_iter().map(|row| Data::List(row.into())).collect())
}

/// Python's methods of strings and dictionaries.
fn method(state: &mut State<'_, '_>, value: &Value, name: &str, arguments: &[Value]) -> Result<Value, Error> {
    let all = [std::slice::from_ref(value), arguments].concat();
    match (name, arguments) {
        ("split" | "lower" | "upper" | "replace", _) => state.apply_filter(name, &all),
        ("strip", _) => state.apply_filter("trim", &all),
        ("join", [list]) => state.apply_filter("join", &[list.clone(), value.clone()]),
        ("startswith", [start]) if start.as_str().is_some() => {
            state.perform_test("startingwith", &all).map(Value::from)
        }
        ("endswith", [end]) if end.as_str().is_some() => state.perform_test("endingwith", &all).map(Value::from),
        ("keys", []) => state.apply_filter("list", &all),
        ("items" | "values", []) => Ok(Trace::rearrange(&all, |all| {
            let Data::Map(members) = &all[0] else { return Data::Unknown };
            let item = |(key, data): &(String, Data)| match name {
                "items" => Data::List([Data::plain(&**key), data.clone()].into()),
                _ => data.clone(),
            };
            Data::List(members.iter().map(item).collect())
        })),
        ("get", [key, fallback @ ..]) => {
            let found = value.get_item(key)?;
            Ok(if found.is_undefined() { fallback.first().cloned().unwrap_or(Value::from(())) } else { found })
        }
        _ => Err(ErrorKind::UnknownMethod.into()),
    }
}
