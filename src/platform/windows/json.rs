//! `Get-NetAdapterAdvancedProperty | ConvertTo-Json`. Other cmdlets' JSON holds enums as undocumented numbers.

use super::item::Capture;
use super::object::{Field, Object};
use super::output;
use crate::syntax::transcript::Document;
use crate::syntax::tree::{self, Node};

/// The keyword is among the first object's fields.
const HEAD_LINES: usize = 400;

fn object<'a>(node: &'a Node<'_>) -> Object<'a> {
    let field = |member: &'a Node<'_>| {
        // `RegistryValue` is an array of one string.
        let value = member.value.as_deref().or(member.children.first().and_then(|first| first.value.as_deref()));
        let (key, value) = (member.key.to_ascii_lowercase().into(), value.unwrap_or_default().into());
        Field { key, value, line: member.line, more: &[], label: "" }
    };
    Object { fields: node.children.iter().map(field).collect(), ..Object::default() }
}

pub fn read(document: &Document<'_>) -> Option<Capture> {
    document.lines().first().filter(|first| first.text.starts_with(['[', '{']))?;
    document.lines().iter().take(HEAD_LINES).find(|line| line.text.starts_with("\"RegistryKeyword\""))?;
    let (root, _) = tree::parse(document.text, 1).ok()?;
    // A single object has no array around it.
    let nodes = if root.get("RegistryKeyword").is_some() { std::slice::from_ref(&root) } else { &root.children };
    let named = nodes.iter().filter(|node| node.get("Name").is_some());
    let shown: Vec<_> = named.filter_map(|node| output::read(document.path, &object(node), "")).flatten().collect();
    (!shown.is_empty()).then(|| Capture { shown, ..Capture::default() })
}
