//! Reads and validates `rocelint.toml`.

use std::collections::BTreeMap;
use std::ops::Range;

use globset::{GlobBuilder, GlobSetBuilder};
use serde::Deserialize;
use toml::Spanned;

use super::*;
use crate::error::{Error, Result};
use crate::input::{Document, MAX_FILE_BYTES, Source, decode};
use crate::model::{NamedEnd, SETTINGS};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    exclude: Vec<Spanned<String>>,
    #[serde(default)]
    intent: IntentTable,
    #[serde(default)]
    link: Vec<LinkTable>,
    #[serde(default)]
    device: Vec<DeviceTable>,
    #[serde(default)]
    rules: BTreeMap<Spanned<String>, Level>,
    #[serde(default)]
    ignore: Vec<IgnoreTable>,
    #[serde(default)]
    require: Vec<RequireTable>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct IntentTable {
    mode: Option<Spanned<RoceMode>>,
    dscp: Option<Spanned<Scalar>>,
    pcp: Option<Spanned<Scalar>>,
    priority: Option<Spanned<Scalar>>,
    cnp_dscp: Option<Spanned<Scalar>>,
    rdma_mtu: Option<Spanned<Scalar>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct LinkTable {
    a: Spanned<String>,
    b: Spanned<String>,
    cable_m: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DeviceTable {
    #[serde(rename = "match")]
    pattern: Spanned<String>,
    #[serde(default)]
    ports: Vec<Spanned<String>>,
    complete: Option<bool>,
    platform: Option<Platform>,
    mode: Option<Spanned<RoceMode>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Error,
    Warning,
    Note,
    Off,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct IgnoreTable {
    rule: Spanned<String>,
    device: Option<Spanned<String>>,
    port: Option<Spanned<String>>,
    reason: Spanned<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct RequireTable {
    setting: Spanned<String>,
    device: Option<Spanned<String>>,
    port: Option<Spanned<String>>,
    min: Option<u64>,
    max: Option<u64>,
    equals: Option<Scalar>,
    #[serde(default)]
    one_of: Vec<Scalar>,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a number, a string or a list of numbers")]
enum Scalar {
    Number(u64),
    Word(String),
    Flag(bool),
    List(Vec<u64>),
}

impl Scalar {
    fn value(&self) -> Value {
        match self {
            Self::Number(number) => Value::Number(*number),
            Self::Word(word) => Value::of(word),
            Self::Flag(on) => Value::of(if *on { "on" } else { "off" }),
            Self::List(numbers) => {
                Value::of(numbers.iter().filter_map(|number| Dscp::new(*number)).collect::<crate::model::DscpSet>())
            }
        }
    }
}

impl Config {
    pub fn read(source: &Source) -> Result<Self> {
        let bytes = source.read(MAX_FILE_BYTES)?;
        let text = Document::clean(decode(&bytes).ok_or_else(|| Error::in_file(source.path, "is not text"))?);
        Document::new(source.path, &text).check_limits()?;
        let reader =
            Reader { path: source.path, text: &text, line_ends: memchr::memchr_iter(b'\n', text.as_bytes()).collect() };
        let file = toml::from_str(&text).map_err(|error| reader.syntax_error(&error))?;
        Ok(Self { folder: source.location.parent().unwrap_or(&source.location).to_owned(), ..reader.config(file)? })
    }
}

struct Reader<'a> {
    path: Text,
    text: &'a str,
    line_ends: Vec<usize>,
}

impl Reader<'_> {
    fn origin(&self, span: Range<usize>) -> Origin {
        let line = self.line_ends.partition_point(|end| *end < span.start);
        let start = line.checked_sub(1).map_or(0, |previous| self.line_ends[previous] + 1);
        let whole = &self.text[start..self.line_ends.get(line).copied().unwrap_or(self.text.len())];
        Origin::new(self.path, line as u32 + 1, whole.split(" #").next().unwrap_or(whole).trim().into())
    }

    fn error(&self, span: Range<usize>, message: impl std::fmt::Display) -> Error {
        let at = self.origin(span);
        Error::on_line(self.path, at.line, message).showing(at.says("here"))
    }

    /// serde's messages name the unknown word and the expected ones in backticks.
    fn syntax_error(&self, error: &toml::de::Error) -> Error {
        let message = error
            .message()
            .replace("unknown field", "unknown key")
            .replace("missing field", "missing key")
            .replace("unknown variant", "unknown value");
        let mut quoted = message.split('`').skip(1).step_by(2);
        let located = self.error(error.span().unwrap_or_default(), &message);
        match quoted.next() {
            Some(word) if message.starts_with("unknown") => located.suggesting(word, quoted),
            _ => located,
        }
    }

    fn config(&self, file: File) -> Result<Config> {
        let mut exclude = GlobSetBuilder::new();
        for pattern in &file.exclude {
            let glob = pattern.get_ref().trim_start_matches("./").trim_matches('/');
            exclude.add(GlobBuilder::new(glob).build().map_err(|cause| self.error(pattern.span(), cause))?);
        }
        let level = |level: Level| match level {
            Level::Error => Some(Severity::Error),
            Level::Warning => Some(Severity::Warning),
            Level::Note => Some(Severity::Note),
            Level::Off => None,
        };
        Ok(Config {
            folder: PathBuf::new(),
            exclude: exclude.build().map_err(|cause| Error::in_file(self.path, cause))?,
            intent: self.intent(&file.intent)?,
            links: file.link.iter().map(|link| self.link(link)).collect::<Result<_>>()?,
            devices: file.device.iter().map(|device| self.device(device)).collect::<Result<_>>()?,
            rules: file
                .rules
                .iter()
                .map(|(id, setting)| Ok((self.rule(id)?, level(*setting))))
                .collect::<Result<_>>()?,
            ignores: file.ignore.iter().map(|ignore| self.ignore(ignore)).collect::<Result<_>>()?,
            requirements: file.require.iter().map(|require| self.requirement(require)).collect::<Result<_>>()?,
        })
    }

    fn mode(&self, mode: Option<&Spanned<RoceMode>>) -> Fact<RoceMode> {
        mode.map(|mode| (*mode.get_ref(), self.origin(mode.span()))).into()
    }

    fn checked<T>(
        &self,
        given: &Option<Spanned<Scalar>>,
        make: impl Fn(&str) -> Option<T>,
        range: &str,
    ) -> Result<Fact<T>> {
        let Some(given) = given else { return Ok(Fact::Unknown) };
        let value = make(&given.get_ref().value().to_string()).ok_or_else(|| self.error(given.span(), range))?;
        Ok(Fact::Known(value, self.origin(given.span())))
    }

    fn intent(&self, table: &IntentTable) -> Result<Intent> {
        const DSCP: &str = "a DSCP is 0 to 63, or a name such as \"af31\" (divide a ToS byte by 4)";
        let priority = |word: &str| Priority::new(word.parse().ok()?);
        Ok(Intent {
            mode: self.mode(table.mode.as_ref()),
            dscp: self.checked(&table.dscp, Dscp::parse, DSCP)?,
            pcp: self.checked(&table.pcp, priority, "a PCP is 0 to 7")?,
            priority: self.checked(&table.priority, priority, "a priority is 0 to 7")?,
            cnp_dscp: self.checked(&table.cnp_dscp, Dscp::parse, DSCP)?,
            rdma_mtu: self.checked(
                &table.rdma_mtu,
                |word| RdmaMtu::new(word.parse().ok()?),
                "an RDMA MTU is 256, 512, 1024, 2048 or 4096",
            )?,
        })
    }

    fn link(&self, table: &LinkTable) -> Result<Cable> {
        let end = |end: &Spanned<String>| {
            let parts = end.get_ref().split_once(':').map(|(device, port)| (device.trim(), port.trim()));
            let (device, port) = parts
                .filter(|(device, port)| !device.is_empty() && !port.is_empty())
                .ok_or_else(|| self.error(end.span(), "a link's end is written \"device:port\""))?;
            Ok(NamedEnd { device: device.into(), port: port.into() })
        };
        Ok(Cable {
            ends: [end(&table.a)?, end(&table.b)?],
            metres: table.cable_m.map(|metres| metres.ceil() as u32),
            at: self.origin(table.a.span()),
        })
    }

    fn pattern(&self, pattern: &Spanned<String>) -> Result<Pattern> {
        Pattern::new(pattern.get_ref()).map_err(|cause| self.error(pattern.span(), cause))
    }

    fn filter(&self, device: &Option<Spanned<String>>, port: &Option<Spanned<String>>) -> Result<Filter> {
        let optional =
            |pattern: &Option<Spanned<String>>| pattern.as_ref().map(|pattern| self.pattern(pattern)).transpose();
        Ok(Filter { device: optional(device)?, port: optional(port)? })
    }

    fn device(&self, table: &DeviceTable) -> Result<DeviceEntry> {
        Ok(DeviceEntry {
            at: self.origin(table.pattern.span()),
            device: self.pattern(&table.pattern)?,
            ports: table.ports.iter().map(|port| self.pattern(port)).collect::<Result<_>>()?,
            complete: table.complete,
            platform: table.platform,
            mode: self.mode(table.mode.as_ref()),
        })
    }

    fn rule(&self, id: &Spanned<String>) -> Result<Rule> {
        let unknown = || {
            self.error(id.span(), format_args!("unknown rule `{}`", id.get_ref()))
                .with_help("`rocelint explain` lists the rules")
        };
        Rule::from_id(id.get_ref())
            .ok_or_else(|| unknown().suggesting(id.get_ref(), Rule::ALL.iter().map(|rule| rule.id())))
    }

    fn ignore(&self, table: &IgnoreTable) -> Result<Ignore> {
        if table.reason.get_ref().trim().is_empty() {
            return Err(self.error(table.reason.span(), "an [[ignore]] needs a reason"));
        }
        Ok(Ignore {
            at: self.origin(table.rule.span()),
            rule: self.rule(&table.rule)?,
            filter: self.filter(&table.device, &table.port)?,
        })
    }

    fn requirement(&self, table: &RequireTable) -> Result<Requirement> {
        let (setting, span) = (table.setting.get_ref(), table.setting.span());
        // A platform's own settings have a dot in their names.
        if !setting.contains('.') && SETTINGS.iter().all(|known| known.name != setting) {
            let error = self
                .error(span, format_args!("unknown setting `{setting}`"))
                .with_help("`rocelint show` prints the settings' names");
            return Err(error.suggesting(setting, SETTINGS.iter().map(|known| known.name)));
        }
        let one_of: Vec<Value> = table.equals.iter().chain(&table.one_of).map(Scalar::value).collect();
        if one_of.is_empty() && table.min.is_none() && table.max.is_none() {
            return Err(self.error(span, "a [[require]] needs `min`, `max`, `equals` or `one-of`"));
        }
        let filter = self.filter(&table.device, &table.port)?;
        let reason = table.reason.as_deref().map(Text::new);
        Ok(Requirement {
            at: self.origin(span),
            filter,
            setting: setting.as_str().into(),
            min: table.min,
            max: table.max,
            one_of,
            reason,
        })
    }
}
