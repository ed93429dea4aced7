//! What an unverified entry asks for: only the output that the input lacks.

use crate::lint::{Collect, Gap};
use crate::model::{Platform, Text, Topic};
use crate::network::Site;
use crate::platform::dialect;

const BETWEEN: &str = "; ";

fn missing(site: &Site, gap: &Gap) -> Vec<String> {
    let (port, topic) = match gap.collect {
        Collect::Command(port, topic) => (port.map(|id| site.port(id)), topic),
        Collect::Advice(advice) => return vec![advice.to_string()],
    };
    let device = site.device(gap.device);
    let dialect = dialect(device.platform);
    let is_there = |command: &str| {
        device.captured.iter().any(|own| own.eq_ignore_ascii_case(command))
            || dialect.has_output(device, port, topic, command)
    };
    let all = dialect.collect_command(port, topic);
    let mut left: Vec<String> = all.split(BETWEEN).filter(|command| !is_there(command)).map(str::to_owned).collect();
    // These only lead up to, or follow from, a command that is no longer asked for.
    left.pop_if(|last| last.starts_with("mkdir "));
    if let [remark] = &mut left[..]
        && let Some(advice) = remark.strip_prefix("if ").and_then(|rest| rest.split_once(", "))
    {
        *remark = advice.1.to_owned();
    }
    left
}

/// For a gap that stays although every command's output is there.
fn without_command(platform: Platform, topic: Topic) -> &'static str {
    match topic {
        Topic::Link => "turn LLDP on at both ends and capture again, or add a [[link]] in rocelint.toml",
        Topic::Marking if !platform.is_switch() => {
            "add the job's settings, or set dscp under [intent] in rocelint.toml"
        }
        _ => "check this on the device, as its output is among the inputs and does not settle it",
    }
}

/// For the gaps of one entry, which share a platform and a topic.
pub fn of(site: &Site, platform: Platform, topic: Topic, gaps: &[&Gap]) -> Text {
    let is_repeat = |left: &&Gap, right: &&Gap| left.collect == right.collect && left.device == right.device;
    let mut lists: Vec<Vec<String>> =
        gaps.chunk_by(is_repeat).map(|alike| missing(site, alike[0])).filter(|own| !own.is_empty()).collect();
    lists.dedup();
    let Some(first) = lists.first() else { return without_command(platform, topic).into() };
    if lists.len() == 1 {
        return first.join(BETWEEN).into();
    }
    // Where the ports need different commands, those for the whole device stand for them all.
    let same_program = |left: &str, right: &str| left.split(' ').next() == right.split(' ').next();
    let general = dialect(platform).collect_command(None, topic);
    let is_wanted = |command: &&str| lists.iter().flatten().any(|own| same_program(own, command));
    let general: Vec<&str> = general.split(BETWEEN).filter(is_wanted).collect();
    if first.iter().all(|own| general.iter().any(|command| same_program(own, command))) {
        general.join(BETWEEN).into()
    } else {
        format!("{}; and likewise for the others", first.join(BETWEEN)).into()
    }
}
