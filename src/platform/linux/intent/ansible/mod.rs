//! Ansible's inventories, plays, roles and variables. Nothing is executed, and what cannot be folded is unknown.

mod classes;
mod data;
mod files;
mod ini;
mod inventory;
mod jinja;
mod lines;
mod loops;
mod modules;
mod nmcli;
mod playbooks;
mod project;
mod roles;
mod run;
mod signs;
mod task;
mod template;
mod variables;

use std::sync::Arc;

pub use self::files::File;
use self::files::{Files, Kind};
use self::project::Project;
use super::{Action, Definition, Profile, Selector, ShellFile, SourceLine};
use crate::base::error::Result;
use crate::model::Text;

/// `extra` gives the values that `rocelint.toml` has for a file's variables.
pub fn profiles(
    own: &[&File],
    shell: &[&Arc<ShellFile>],
    extra: &dyn Fn(Text) -> Vec<Definition>,
) -> Result<Vec<Profile>> {
    if !own.iter().any(|file| file.has_tasks()) {
        return Ok(Vec::new());
    }
    let project = Project::new(Files::new(own, shell), extra);
    let mut tasks = project.files.all().filter(|entry| matches!(entry.kind, Kind::Playbook | Kind::Tasks));
    let sets_roce = tasks.any(|entry| project.concerns(entry));
    // Ansible that has nothing to do with RoCE never stops a run.
    playbooks::profiles(&project).or_else(|fault| if sets_roce { Err(fault) } else { Ok(Vec::new()) })
}
