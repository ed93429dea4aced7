//! Finds the resources in a file. Only documents that may bear on RoCE are parsed, so no other can stop a run.

use super::{File, KINDS, Kind, Resource, networks, nodes, payload};
use crate::base::error::Result;
use crate::platform::linux::intent::manifest::{could_be_yaml, holds, is_content, is_named_yaml, is_templated};
use crate::platform::linux::observation::Capture;
use crate::platform::linux::transcript;
use crate::syntax::transcript::Document;
use crate::syntax::tree::{self, Node};

/// Secrets, and kinds that only describe others.
const NEVER_READ: [&str; 5] =
    ["Secret", "SealedSecret", "SopsSecret", "CustomResourceDefinition", "ClusterServiceVersion"];

/// Each document, with the number of lines before it.
fn split(text: &str) -> impl Iterator<Item = (u32, &str)> {
    let is_marker = |start: &usize| text[start + 4..].chars().next().is_none_or(char::is_whitespace);
    let ends = memchr::memmem::find_iter(text.as_bytes(), "\n---").filter(is_marker).map(|end| end + 1);
    ends.chain([text.len()]).scan((0, 0), |(start, lines), end| {
        let found = (*lines, &text[*start..end]);
        (*start, *lines) = (end, *lines + memchr::memchr_iter(b'\n', found.1.as_bytes()).count() as u32);
        Some(found)
    })
}

/// What a line gives as a kind, at any depth.
fn kind_on(line: &str) -> Option<&str> {
    let value = line.strip_prefix("kind")?.trim_start_matches(['"', '\'', ' ']).strip_prefix(':')?;
    value.split(|next: char| !next.is_ascii_alphanumeric()).find(|word| !word.is_empty())
}

fn own_kind(document: &str) -> Option<&str> {
    document.lines().find_map(kind_on)
}

/// The output of `kubectl get` without the prompts around it, and the number of its first line.
pub fn without_prompts(text: &str) -> (&str, u32) {
    let is_command = |line: &str| line.len() < 200 && (line.contains("kubectl get ") || line.contains("oc get "));
    let Some((_, output)) = text.split_once('\n').filter(|(first, _)| is_command(first)) else { return (text, 1) };
    let last = output.trim_end().rsplit_once('\n').filter(|(_, last)| last.ends_with(['$', '#']));
    (last.map_or(output, |(rest, _)| rest), 2)
}

fn is_helm_template(text: &str) -> bool {
    let is_action = |line: &str| {
        let line = line.trim_start();
        line.starts_with("{{") || line.starts_with("{%") || line.contains("{{") && line.contains(".Values")
    };
    holds(text, "{") && text.lines().filter(is_content).any(is_action)
}

pub fn read(text: &str, first_line: u32, file: &mut File) -> Result<()> {
    let is_in_chart = file.path.split('/').any(|part| part == "templates");
    for (lines_before, document) in split(text) {
        let own = own_kind(document);
        let is_wanted = |kind: &str| kind == "Node" || KINDS.iter().any(|(_, name, _)| *name == kind);
        let has_wanted =
            || document.match_indices("kind").filter_map(|(start, _)| kind_on(&document[start..])).any(is_wanted);
        if own.is_some_and(|kind| NEVER_READ.contains(&kind)) {
            continue;
        }
        let is_relevant = has_wanted() || payload::may_be_in(document, own);
        if !is_relevant || is_helm_template(document) || is_in_chart && holds(document, "{{") {
            file.has_other_documents |= own.is_some() || holds(document, "apiVersion");
            continue;
        }
        let is_list = own.is_some_and(|kind| kind.ends_with("List")) || document.trim_start().starts_with('{');
        let is_meant = own.is_some_and(is_wanted) || is_list && has_wanted();
        match tree::parse_data(document, first_line + lines_before) {
            Ok(roots) => roots.into_iter().for_each(|root| add(root, (first_line + lines_before, document), file)),
            Err(fault) if is_meant && is_named_yaml(file.path) && !is_templated(document) => {
                return Err(fault.in_file(file.path));
            }
            Err(_) => file.has_other_documents = true,
        }
    }
    Ok(())
}

fn add(mut root: Node<'_>, source: (u32, &str), file: &mut File) {
    let kind = root.text("kind").unwrap_or("List");
    let group = root.text("apiVersion").and_then(|version| version.split('/').next());
    if let Some((kind, ..)) = KINDS.iter().find(|(_, name, own)| *name == kind && Some(*own) == group) {
        networks::parse_configs(&mut root, source);
        file.resources.push(Resource::new(*kind, file.path, root));
    } else if kind == "Node" && group == Some("v1") {
        file.nodes.extend(nodes::of_resource(&root));
    } else if kind.ends_with("List") {
        let items = root.children.into_iter().filter(|member| member.key == "items").flat_map(|items| items.children);
        items.for_each(|item| add(item, source, file));
    } else if !NEVER_READ.contains(&kind) && group.is_some() {
        file.has_other_documents = true;
        let resource = Resource::new(Kind::Payload, file.path, root);
        let matters = payload::daemon(&resource).is_some() || !payload::actions(&resource).is_empty();
        file.resources.extend(matters.then_some(resource));
    }
}

/// The job settings of a file of manifests, which describes no host whatever its scripts say. `None` for other files.
pub fn jobs(document: &Document<'_>) -> Option<Vec<Capture>> {
    let text = document.text;
    if !could_be_yaml(document.path, text) || !text.starts_with("apiVersion:") && !holds(text, "\napiVersion:") {
        return None;
    }
    let open = |(_, part): (u32, &str)| match own_kind(part) {
        Some(kind) if NEVER_READ.contains(&kind) => "\n".repeat(part.matches('\n').count()),
        _ => part.to_owned(),
    };
    let open: String = split(text).map(open).collect();
    let captures = transcript::read(&Document::new(document.path, &open)).into_iter();
    let only_jobs =
        |Capture { jobs, launches_elsewhere, .. }| Capture { jobs, launches_elsewhere, ..Capture::default() };
    Some(captures.filter(|capture| !capture.jobs.is_empty()).map(only_jobs).collect())
}
