//! The commands whose output a file has, so that no report asks for them again.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::Fragment;
use crate::model::Text;
use crate::syntax::Memo;
use crate::syntax::transcript::Document;

/// A command that answered like this may work when it is run again.
const FAILURES: [&str; 7] =
    ["not found", "No such", "denied", "not permitted", "not recognized", "% Invalid", "nable to connect"];

fn is_failure(reply: &str) -> bool {
    thread_local!(static SEEN: RefCell<Memo<bool>> = RefCell::default());
    SEEN.with_borrow_mut(|seen| seen.get(reply, |reply| FAILURES.iter().any(|failure| reply.contains(failure))))
}

pub fn note(document: &Document<'_>, fragments: &mut [Fragment]) {
    let (mut by_device, mut device) = (FxHashMap::<Option<Text>, Vec<Text>>::default(), None);
    for section in document.sections() {
        let Some((prompt, line)) = section.prompt else { continue };
        // A file of one device needs no names.
        device = prompt.device.or(device).filter(|_| fragments.len() > 1);
        let mut command = line.text;
        while let Some(rest) = command.strip_prefix("sudo ") {
            command = rest;
        }
        // An empty file is an answer too.
        let has_answer = section.body.first().map_or(command.starts_with("cat "), |reply| !is_failure(reply.text));
        if has_answer {
            by_device.entry(device).or_default().push(command.into());
        }
    }
    let is_alone = fragments.len() == 1;
    for fragment in fragments {
        if let Some(commands) = by_device.remove(&fragment.name.filter(|_| !is_alone)) {
            fragment.commands = commands.into();
        }
    }
}
