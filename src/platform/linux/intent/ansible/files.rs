//! Ansible's files: which they are, and how one finds another.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::signs::{self, Bearing};
use super::{ShellFile, ini};
use crate::base::error::{Error, Result};
use crate::model::Text;
use crate::syntax::shell::{basename, fits};
use crate::syntax::tree::{Form, Node, parse_data};

/// A larger file is kept only if its place or its content shows it to be Ansible's.
const MOST_KEPT_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Playbook,
    Tasks,
    Inventory,
    /// Variables or a role's `meta`, by its folder.
    Variables,
    /// A task may name it.
    Other,
}

pub struct File {
    path: Text,
    text: String,
    kind: Kind,
    parsed: OnceLock<Result<Node<'static>>>,
}

impl File {
    /// Only keeps the file. It is parsed once a play needs it.
    pub fn recognise(path: Text, text: &str) -> Option<Self> {
        let kind = kind_of(&path, text).filter(|kind| *kind != Kind::Other || text.len() <= MOST_KEPT_BYTES)?;
        Some(Self { path, text: text.to_owned(), kind, parsed: OnceLock::new() })
    }

    /// Otherwise it may just as well be a switch's config or a job.
    pub fn is_exclusive(&self) -> bool {
        self.kind != Kind::Other
    }

    pub fn has_tasks(&self) -> bool {
        matches!(self.kind, Kind::Playbook | Kind::Tasks)
    }

    fn parse(&self) -> Result<Node<'static>> {
        if self.kind == Kind::Inventory && ini::is_ini(&self.text) {
            return ini::parse(self.path, &self.text);
        }
        let documents = parse_data(&self.text, 1).map_err(|fault| fault.in_file(self.path))?;
        Ok(documents.into_iter().find(|root| !root.children.is_empty()).unwrap_or_default().into_owned())
    }
}

fn kind_of(path: &str, text: &str) -> Option<Kind> {
    let (name, folders) = (basename(path), || path.rsplit('/').skip(1));
    let is_under = |names: &[&str]| folders().any(|folder| names.contains(&folder));
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_yaml = matches!(extension, "yml" | "yaml");
    if matches!(extension, "j2" | "jinja" | "jinja2") || name == "ansible.cfg" {
        return Some(Kind::Other);
    }
    if is_under(&["group_vars", "host_vars"]) {
        // A host's name may have dots.
        let is_variables = is_yaml || !["txt", "cfg", "log", "ini", "example", "sample", "bak"].contains(&extension);
        return is_variables.then_some(Kind::Variables);
    }
    let is_named_inventory = ["inventory", "hosts"].iter().any(|word| name.contains(word))
        || is_under(&["inventory", "inventories"])
        || matches!(extension, "" | "ini");
    let is_template =
        || text.lines().any(|line| ["{{", "{%", "%{", "${"].iter().any(|tag| line.trim_start().starts_with(tag)));
    if is_yaml {
        let keys = || text.lines().map(|line| (line, line.trim_start_matches(['-', ' ', '{'])));
        let has_key = |wanted: &[&str]| {
            wanted.iter().any(|start| text.contains(start) && keys().any(|(_, key)| key.starts_with(start)))
        };
        let first = text
            .lines()
            .map(str::trim)
            .find(|line| !line.is_empty() && !line.starts_with(['#', '%']) && !line.starts_with("---"));
        let is_list = first.is_some_and(|line| line == "-" || line.starts_with("- "));
        let in_role = folders().nth(2) == Some("roles") || name.starts_with("main.");

        let is_playbook = || {
            has_key(&["import_playbook:", "ansible.builtin.import_playbook:"])
                || has_key(&["hosts:"]) && has_key(&["tasks:", "roles:", "pre_tasks:", "post_tasks:"])
        };
        if is_list && !is_under(&["templates"]) && is_playbook() {
            return Some(Kind::Playbook);
        }
        // One that sets RoCE and is no list is malformed.
        if is_under(&["tasks", "handlers"]) && (is_list || in_role && signs::keyword(text).is_some()) {
            return Some(Kind::Tasks);
        }
        if in_role && matches!(folders().next(), Some("defaults" | "vars" | "meta")) {
            return Some(Kind::Variables);
        }
        let is_inventory = !is_list
            && !is_under(&["templates"])
            && (is_named_inventory || first == Some("all:") || text.contains("ansible_host"))
            && keys().any(|(line, key)| line.starts_with(' ') && ["hosts:", "children:"].contains(&key.trim_end()))
            && !text.contains("apiVersion:")
            && !is_template();
        return Some(if is_inventory { Kind::Inventory } else { Kind::Other });
    }
    if is_under(&["files", "templates"]) {
        return Some(Kind::Other);
    }
    (is_named_inventory && ini::is_inventory(path, text) && !is_template()).then_some(Kind::Inventory)
}

/// A part of a YAML file.
#[derive(Clone, Copy)]
pub struct Yaml<'a> {
    pub path: Text,
    pub node: &'a Node<'static>,
}

impl<'a> Yaml<'a> {
    pub fn get(self, key: &str) -> Option<Self> {
        Some(Self { node: self.node.get(key)?, ..self })
    }

    pub fn key(self) -> &'a str {
        &self.node.key
    }

    pub fn text(self) -> Option<&'a str> {
        self.node.value.as_deref()
    }

    pub fn children(self) -> impl DoubleEndedIterator<Item = Self> {
        self.node.children.iter().map(move |node| Self { node, ..self })
    }

    /// What is listed under a key. One value counts as a list of one.
    pub fn list(self, key: &str) -> Vec<Self> {
        match self.get(key) {
            Some(list) if list.node.form == Form::List => list.children().collect(),
            one => one.filter(|one| one.text().is_some() || one.node.form == Form::Map).into_iter().collect(),
        }
    }

    /// Whether a key or a value in it passes a test.
    pub fn has_text(self, test: &dyn Fn(&str) -> bool) -> bool {
        test(self.key()) || self.text().is_some_and(test) || self.children().any(|child| child.has_text(test))
    }

    pub fn error(self, cause: &str) -> Error {
        Error::on_line(self.path, self.node.line, cause)
    }
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub path: Text,
    pub text: &'a str,
    pub kind: Kind,
    pub bearing: Bearing,
    file: Option<&'a File>,
}

impl<'a> Entry<'a> {
    /// `None` for a file that is encrypted, or is no YAML.
    pub fn yaml(self) -> Option<Result<Yaml<'a>>> {
        let file = self.file.filter(|_| !self.is_encrypted())?;
        let parsed = file.parsed.get_or_init(|| file.parse());
        Some(parsed.as_ref().map(|node| Yaml { path: self.path, node }).map_err(Error::clone))
    }

    pub fn is_encrypted(self) -> bool {
        self.text.starts_with("$ANSIBLE_VAULT;")
    }
}

/// All the files of a site that Ansible could read.
pub struct Files<'a>(BTreeMap<&'a str, Entry<'a>>);

impl<'a> Files<'a> {
    pub fn new(own: &[&'a File], shell: &[&'a Arc<ShellFile>]) -> Self {
        let own = own.iter().map(|file| (file.path, &*file.text, file.kind, Some(*file)));
        let all = own.chain(shell.iter().map(|file| (file.path, &*file.text, Kind::Other, None)));
        let entry = |(path, text, kind, file): (Text, &'a str, _, _)| {
            (path.as_str(), Entry { path, text, kind, bearing: signs::bearing(text), file })
        };
        Self(all.map(entry).collect())
    }

    pub fn all(&self) -> impl Iterator<Item = Entry<'a>> {
        self.0.values().copied()
    }

    pub fn get(&self, path: &str) -> Option<Entry<'a>> {
        self.0.get(path).copied()
    }

    pub fn under(&self, folder: &str) -> impl Iterator<Item = Entry<'a>> + use<'a, '_> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let later = self.0.range::<str, _>((std::ops::Bound::Included(&*prefix), std::ops::Bound::Unbounded));
        later.take_while(move |(path, _)| path.starts_with(&prefix)).map(|(_, entry)| *entry)
    }

    /// A role's own tests run it with no real host's variables.
    pub fn is_role_test(&self, entry: Entry<'_>) -> bool {
        let path = format!("/{}", entry.path);
        let is_role =
            |(folder, _): (&str, &str)| !self.named(&join(folder.trim_start_matches('/'), "tasks/main")).is_empty();
        path.contains("/molecule/") || path.rsplit_once("/tests/").is_some_and(is_role)
    }

    /// The file with this name and any of YAML's extensions, or else those in the folder of that name.
    pub fn named(&self, stem: &str) -> Vec<Entry<'a>> {
        let file = ["", ".yml", ".yaml", ".json"].iter().find_map(|extension| self.get(&format!("{stem}{extension}")));
        file.map_or_else(|| self.under(stem).collect(), |file| vec![file])
    }

    /// What a name with any `*` in it stands for, in the first of the folders that has such a file.
    pub fn find(&self, folders: &[String], name: &str) -> Vec<Entry<'a>> {
        let in_folder = |folder: &String| {
            let path = join(folder, name);
            let Some((fixed, _)) = path.split_once('*') else { return self.get(&path).into_iter().collect() };
            let is_as_deep = |entry: &Entry<'_>| entry.path.matches('/').count() == path.matches('/').count();
            self.under(folder_of(fixed)).filter(is_as_deep).filter(|entry| fits(&path, &entry.path)).collect()
        };
        folders.iter().map(in_folder).find(|found: &Vec<_>| !found.is_empty()).unwrap_or_default()
    }
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn stem(path: &str) -> &str {
    let name = basename(path);
    [".yml", ".yaml", ".json"].iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(name)
}

/// Starts a path that is not relative to the file that names it, as `role_path` is not.
pub const TOP: &str = "/@";

pub fn join(folder: &str, name: &str) -> String {
    let (folder, name) = name.strip_prefix(TOP).map_or((folder, name), |name| ("", name));
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.split('/').chain(name.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let root = if folder.starts_with('/') || name.starts_with("//") { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

/// Those of the candidates whose folders have the most in common with this one.
pub fn nearest<T>(folder: &str, candidates: Vec<T>, folder_of: impl Fn(&T) -> &str) -> Vec<T> {
    let shared = |candidate: &T| {
        let pairs = folder.split('/').zip(folder_of(candidate).split('/'));
        pairs.take_while(|(own, other)| own == other && !own.is_empty()).count()
    };
    let most = candidates.iter().map(shared).max();
    candidates.into_iter().filter(|candidate| Some(shared(candidate)) == most).collect()
}
