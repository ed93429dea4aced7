//! Reads and validates `rocelint.toml`.

use std::ops::Range;

use globset::{Glob, GlobBuilder, GlobSetBuilder};
use toml::Spanned;

use super::schema::{
    DeviceTable, File, IgnoreTable, IntentTable, LONGEST_CABLE_M, Level, LinkTable, ProfileTable, RequireTable,
};
use super::value::{Domain, OneOrMore, Scalar};
use super::*;
use crate::base::error::{Error, Result};
use crate::model::{MAX_HOSTS, NamedEnd, RangeError, SETTINGS, expand_hosts};

/// Each is compiled, which a range in a pattern would otherwise make slow.
const MOST_HOST_PATTERNS: usize = 256;

impl Config {
    /// `path` is the file as reports name it, and `folder` the folder that it governs.
    pub fn parse(path: Text, folder: &Path, text: &str) -> Result<Self> {
        let reader = Reader::new(path, text);
        let file = toml::from_str(text)
            .map_err(|error| reader.unknown_rule().unwrap_or_else(|| reader.syntax_error(&error)))?;
        Ok(Self { folder: folder.to_owned(), ..reader.config(file)? })
    }
}

/// Places errors and values in a TOML file.
pub struct Reader<'a> {
    path: Text,
    text: &'a str,
    line_ends: Vec<usize>,
}

impl<'a> Reader<'a> {
    pub fn new(path: Text, text: &'a str) -> Self {
        Self { path, text, line_ends: memchr::memchr_iter(b'\n', text.as_bytes()).collect() }
    }

    /// The number of the line that holds this byte, and its text without a comment.
    fn line(&self, position: usize) -> (u32, &str) {
        let line = self.line_ends.partition_point(|end| *end < position);
        let start = line.checked_sub(1).map_or(0, |previous| self.line_ends[previous] + 1);
        let whole = &self.text[start..self.line_ends.get(line).copied().unwrap_or(self.text.len())];
        (line as u32 + 1, whole.split(" #").next().unwrap_or(whole).trim())
    }

    pub fn origin(&self, span: Range<usize>) -> Origin {
        let (number, line) = self.line(span.start);
        Origin::new(self.path, number, line.into())
    }

    pub fn error(&self, span: Range<usize>, message: impl std::fmt::Display) -> Error {
        let at = self.origin(span);
        Error::on_line(self.path, at.line, message).showing(at.says("here"))
    }

    /// For a line that was not understood, whose values may be secrets. Only its key or heading is shown.
    fn error_in_key(&self, span: Range<usize>, message: impl std::fmt::Display) -> Error {
        let (number, line) = self.line(span.start);
        let error = Error::on_line(self.path, number, message);
        let shown = match line.split_once('=') {
            Some((key, _)) => format!("{key}= …"),
            None if line.starts_with('[') && line.ends_with(']') => line.to_owned(),
            None => return error,
        };
        error.showing(Origin::new(self.path, number, shown.into()).says("here"))
    }

    /// serde rejects the value of an entry under `[rules]` before its key can be looked at.
    fn unknown_rule(&self) -> Option<Error> {
        #[derive(serde::Deserialize)]
        struct Ids {
            rules: std::collections::BTreeMap<Spanned<String>, serde::de::IgnoredAny>,
        }
        toml::from_str::<Ids>(self.text).ok()?.rules.keys().find_map(|id| self.rule(id).err())
    }

    /// serde's messages name the unknown word and the expected ones in backticks.
    pub fn syntax_error(&self, error: &toml::de::Error) -> Error {
        let message = error
            .message()
            .replace("unknown field", "unknown key")
            .replace("missing field", "missing key")
            .replace("unknown variant", "unknown value");
        let mut quoted = message.split('`').skip(1).step_by(2);
        let located = self.error_in_key(error.span().unwrap_or_default(), &message);
        match quoted.next() {
            Some(word) if message.starts_with("unknown") => located.suggesting(word, quoted),
            _ => located,
        }
    }

    fn path_glob(&self, pattern: &Spanned<String>, stops_at_slash: bool) -> Result<Glob> {
        let with_slashes = pattern.get_ref().replace('\\', "/");
        let glob = with_slashes.trim_start_matches("./").trim_matches('/');
        let built = GlobBuilder::new(glob).literal_separator(stops_at_slash).build();
        built.map_err(|cause| self.error(pattern.span(), cause.kind()))
    }

    fn config(&self, file: File) -> Result<Config> {
        let mut exclude = GlobSetBuilder::new();
        for pattern in &file.exclude {
            exclude.add(self.path_glob(pattern, false)?);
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
            devices: file.device.iter().map(|device| self.device(device)).collect::<Result<Vec<_>>>()?.into(),
            profiles: file.profile.iter().map(|profile| self.profile(profile)).collect::<Result<_>>()?,
            rules: file
                .rules
                .iter()
                .map(|(id, setting)| Ok((self.rule(id)?, level(*setting))))
                .collect::<Result<_>>()?,
            ignores: file.ignore.iter().map(|ignore| self.ignore(ignore)).collect::<Result<Vec<_>>>()?.into(),
            requirements: file
                .require
                .iter()
                .map(|require| self.requirement(require))
                .collect::<Result<Vec<_>>>()?
                .into(),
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
        let value = make(&given.get_ref().to_string()).ok_or_else(|| self.error(given.span(), range))?;
        Ok(Fact::Known(value, self.origin(given.span())))
    }

    fn each_checked<T, Set: FromIterator<T>>(
        &self,
        given: &Option<Spanned<OneOrMore>>,
        make: impl Fn(&str) -> Option<T>,
        range: &str,
    ) -> Result<Fact<Set>> {
        let Some(given) = given else { return Ok(Fact::Unknown) };
        let values = given.get_ref().values();
        if values.is_empty() {
            return Err(self.error(given.span(), "the list is empty; give a value, or leave the key out"));
        }
        let set: Option<Set> = values.iter().map(|value| make(&value.to_string())).collect();
        Ok(Fact::Known(set.ok_or_else(|| self.error(given.span(), range))?, self.origin(given.span())))
    }

    fn intent(&self, table: &IntentTable) -> Result<Intent> {
        const DSCP: &str = "a DSCP is 0 to 63, or a name such as \"af31\" (divide a ToS byte by 4)";
        let priority = |word: &str| Priority::new(word.parse().ok()?);
        Ok(Intent {
            mode: self.mode(table.mode.as_ref()),
            dscp: self.each_checked(&table.dscp, Dscp::parse, DSCP)?,
            pcp: self.each_checked(&table.pcp, priority, "a PCP is 0 to 7")?,
            priority: self.each_checked(&table.priority, priority, "a priority is 0 to 7")?,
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
        let metres = |length: &Spanned<f64>| match *length.get_ref() {
            metres @ 0.0..=LONGEST_CABLE_M => Ok(metres.ceil() as u32),
            _ => Err(self.error(length.span(), format_args!("a cable's length is 0 to {LONGEST_CABLE_M} metres"))),
        };
        let ends = [end(&table.a)?, end(&table.b)?];
        if table.a.get_ref().eq_ignore_ascii_case(table.b.get_ref()) {
            return Err(self.error(table.b.span(), "both ends of the link are the same port"));
        }
        Ok(Cable { ends, metres: table.cable_m.as_ref().map(metres).transpose()?, at: self.origin(table.a.span()) })
    }

    fn pattern(&self, pattern: &Spanned<String>) -> Result<Pattern> {
        Pattern::new(pattern.get_ref()).map_err(|cause| self.error(pattern.span(), cause.kind()))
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

    fn profile(&self, table: &ProfileTable) -> Result<ProfileEntry> {
        if table.files.get_ref().is_empty() {
            return Err(self.error(table.files.span(), "a [[profile]] needs at least one file"));
        }
        let file = |pattern: &Spanned<String>| {
            if pattern.get_ref().split(['/', '\\']).any(|part| part == "..") {
                return Err(self.error(pattern.span(), "a profile's files must be in this file's folder, or below it"));
            }
            let glob = GlobSetBuilder::new().add(self.path_glob(pattern, true)?).build();
            let glob = glob.map_err(|cause| self.error(pattern.span(), cause.kind()))?;
            Ok(FilePattern { text: pattern.get_ref().as_str().into(), at: self.origin(pattern.span()), glob })
        };
        let (mut hosts, mut host_patterns) = (Vec::new(), Vec::new());
        for list in &table.hosts {
            let refused = |cause: &dyn std::fmt::Display| self.error(list.span(), cause);
            for name in expand_hosts(list.get_ref()).map_err(|cause| refused(&cause))? {
                if !name.chars().all(|next| next.is_alphanumeric() || "-_.*?".contains(next)) {
                    return Err(refused(&"a host's name has only letters, digits, `-`, `_` and `.`"));
                } else if !name.contains(['*', '?']) {
                    hosts.push(Text::new(&name));
                } else if host_patterns.len() < MOST_HOST_PATTERNS {
                    host_patterns
                        .push((Pattern::new(&name).map_err(|cause| refused(cause.kind()))?, self.origin(list.span())));
                } else {
                    return Err(refused(&format_args!(
                        "more than the limit of {MOST_HOST_PATTERNS} patterns of hosts"
                    )));
                }
            }
            if hosts.len() > MAX_HOSTS {
                return Err(refused(&RangeError::TooMany));
            }
        }
        let variable = |(name, value): (&Spanned<String>, &Spanned<Scalar>)| {
            let word = name.get_ref();
            let is_name = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            if !is_name || !word.starts_with(|first: char| !first.is_ascii_digit()) {
                return Err(self.error_in_key(name.span(), "a variable's name has only letters, digits and `_`"));
            }
            let text = match value.get_ref() {
                Scalar::Flag(flag) => flag.to_string(),
                other => other.to_string(),
            };
            Ok(Variable { name: Text::new(word), value: text.into(), line: self.line(value.span().start).0 })
        };
        Ok(ProfileEntry {
            at: self.origin(table.files.span()),
            files: table.files.get_ref().iter().map(file).collect::<Result<_>>()?,
            hosts,
            host_patterns,
            is_withdrawn: false,
            ports: table.ports.iter().map(|port| Ok(self.pattern(port)?.text)).collect::<Result<_>>()?,
            vars: table.vars.iter().map(variable).collect::<Result<_>>()?,
        })
    }

    fn rule(&self, id: &Spanned<String>) -> Result<Rule> {
        let unknown = || {
            self.error_in_key(id.span(), format_args!("unknown rule `{}`", id.get_ref()))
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
        let domain = Domain::of(setting);
        let impossible = |span| self.error(span, format_args!("`{setting}` is {domain}"));
        let value = |given: &Spanned<Scalar>| domain.value(given.get_ref()).ok_or_else(|| impossible(given.span()));
        let one_of: Vec<Value> = table.equals.iter().chain(&table.one_of).map(value).collect::<Result<_>>()?;
        let [min, max] = [&table.min, &table.max].map(|bound| bound.as_ref().map(|bound| *bound.get_ref()));
        if let Some(bound) = table.min.as_ref().or(table.max.as_ref()) {
            if !domain.reaches(min.unwrap_or(0)) {
                return Err(impossible(bound.span()));
            }
            if min.zip(max).is_some_and(|(min, max)| min > max) {
                return Err(self.error(bound.span(), "`min` is above `max`, so nothing can meet this"));
            }
        }
        if one_of.is_empty() && table.min.is_none() && table.max.is_none() {
            return Err(self.error(span, "a [[require]] needs `min`, `max`, `equals` or `one-of`"));
        }
        let filter = self.filter(&table.device, &table.port)?;
        let reason = table.reason.as_deref().map(Text::new);
        Ok(Requirement { at: self.origin(span), filter, setting: setting.as_str().into(), min, max, one_of, reason })
    }
}
