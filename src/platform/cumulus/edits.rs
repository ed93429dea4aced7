//! What a change alters in a switch's files. Output that is older than the change does not vouch for that.

use rustc_hash::FxHashSet;

use super::script::Script;
use crate::platform::Fragment;
use crate::platform::fragment::records;
use crate::syntax::tree::{End, Statement, Verb, is_backout};

/// The statements that a change adds to one file, and those that it takes out.
pub struct Edits<'p> {
    script: &'p Script,
    added: Vec<&'p Statement>,
    removed: Vec<&'p Statement>,
    /// A new file that is kept for undoing the change.
    is_backout: bool,
    has_new_status: bool,
}

impl<'p> Edits<'p> {
    /// `None` if the file is the same.
    pub fn of(fragment: &'p Fragment) -> Option<Self> {
        let (script, earlier) = (script_of(fragment)?, fragment.earlier.as_deref()?);
        let is_renamed = earlier.iter().all(|other| other.name != fragment.name);
        let own = earlier.iter().filter(|other| is_renamed || other.name == fragment.name);
        let before: Vec<&Script> = own.filter_map(script_of).collect();
        let old: Vec<&Statement> = before.iter().flat_map(|script| script.statements()).collect();
        let new: Vec<&Statement> = script.statements().collect();
        let old_status = before.iter().flat_map(|script| &script.status.settings).map(Statement::meaning);
        Some(Self {
            script,
            added: without(&new, &old),
            removed: without(&old, &new),
            is_backout: before.is_empty() && is_backout(&fragment.at.path),
            has_new_status: old_status.ne(script.status.settings.iter().map(Statement::meaning)),
        })
    }

    pub fn is_of(&self, script: &Script) -> bool {
        std::ptr::eq(self.script, script)
    }

    /// The edits to an excerpt, as statements to put on top of a complete config that lacks them. Only a capture
    /// loses what the excerpt loses: a config file keeps its own lines.
    pub fn replayed(&self, on_capture: bool) -> Vec<Statement> {
        if self.is_backout {
            return Vec::new();
        }
        let removed = self.removed.iter().filter(|_| on_capture).filter_map(|removed| self.undoing(removed));
        removed.chain(self.added.iter().copied().cloned()).collect()
    }

    /// An object of QoS goes with its last line.
    fn undoing(&self, removed: &Statement) -> Option<Statement> {
        let is_qos = removed.is_in("qos");
        let is_whole = matches!(removed.end, End::Value(_) | End::Vlans(_)) || is_qos && removed.end == End::Nothing;
        let mut undoing = Some(removed).filter(|_| is_whole && removed.verb == Verb::Set)?.clone();
        if is_qos && self.script.statements().all(|kept| kept.keys().take(2).ne(removed.keys().take(2))) {
            undoing.path.truncate(2);
        }
        Some(Statement { verb: Verb::Unset, ..undoing })
    }
}

fn script_of(fragment: &Fragment) -> Option<&Script> {
    records(std::slice::from_ref(fragment)).pop()
}

fn without<'p>(all: &[&'p Statement], others: &[&Statement]) -> Vec<&'p Statement> {
    let others: FxHashSet<String> = others.iter().map(|other| other.meaning()).collect();
    all.iter().copied().filter(|own| !others.contains(&own.meaning())).collect()
}

/// What `nv show` reports, less what files' edits or typed commands have outdated.
pub fn current_status<'p>(scripts: &[&'p Script], edits: &[Edits<'_>], typed: &[&Script]) -> Vec<&'p Statement> {
    let typed = || typed.iter().flat_map(|script| script.statements());
    let removed = || edits.iter().flat_map(|edits| edits.removed.iter().copied());
    let edited = || edits.iter().flat_map(|edits| edits.added.iter().copied()).chain(removed());
    let mut current = Vec::new();
    for script in scripts {
        let is_new = edits.iter().any(|edits| edits.is_of(script) && edits.has_new_status);
        current.extend(script.status.settings.iter().filter(|shown| {
            // A line that sets the macro replaces only the field that it names.
            if qos_kind(shown) == Some("roce") {
                return is_new || !removed().any(|edit| qos_kind(edit) == Some("roce"));
            }
            !edited().filter(|_| !is_new).chain(typed()).any(|edit| outdates(edit, shown))
        }));
    }
    current
}

/// The word after `qos`, which is empty for all of QoS.
fn qos_kind(statement: &Statement) -> Option<&'static str> {
    let mut keys = statement.keys().skip_while(|key| *key != "qos");
    keys.next().map(|_| keys.next().unwrap_or_default())
}

fn outdates(edit: &Statement, shown: &Statement) -> bool {
    match (qos_kind(edit), qos_kind(shown)) {
        (Some(edited), Some(reported)) => ["", "roce", reported].contains(&edited),
        _ => {
            let mut steps = edit.path.iter().zip(&shown.path);
            let is_same = steps.all(|(edited, own)| own.keys().iter().any(|key| edited.keys().contains(key)));
            is_same && edit.path.len() <= shown.path.len() && (edit.verb == Verb::Unset || edit.path.len() > 3)
        }
    }
}
