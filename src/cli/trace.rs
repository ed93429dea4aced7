//! `rocelint trace`.

use clap::Args;

use super::inputs::InputOptions;
use super::output::OutputOptions;
use super::{Layout, Status};
use crate::base::error::Result;
use crate::base::rule::Severity;
use crate::lint::{self, Occurrence};
use crate::model::{Dscp, Tos};
use crate::report;
use crate::trace::{Standing, trace};

#[derive(Args)]
pub struct Arguments {
    /// A host or switch, as DEVICE or DEVICE:PORT
    from: String,
    /// The other end, likewise
    to: String,
    #[command(flatten)]
    input: InputOptions,
    /// Follow this DSCP, a number or a name, and not what the hosts send
    #[arg(long, value_parser = dscp, conflicts_with = "tos")]
    dscp: Option<Dscp>,
    /// Follow this ToS byte, and not what the hosts send
    #[arg(long)]
    tos: Option<u8>,
    /// The JSON may change between releases
    #[arg(long, value_enum, default_value_t)]
    format: Layout,
}

fn dscp(word: &str) -> std::result::Result<Dscp, &'static str> {
    Dscp::parse(word).ok_or("a DSCP is 0 to 63, or a name such as af31; for a ToS byte use --tos")
}

pub fn run(arguments: &Arguments, output: &OutputOptions) -> Result<Status> {
    let analyses = super::abandon(arguments.input.load(output)?.analyses);
    let mut findings = lint::findings(&analyses, Vec::new(), |_| true).list;
    let tos = arguments.dscp.map(Dscp::tos).or(arguments.tos.and_then(|tos| Tos::new(tos.into())));
    let trace = trace(&analyses, &arguments.from, &arguments.to, tos)?;
    let is_on_path = |occurrence: &Occurrence| match occurrence.port {
        Some(port) => trace.ports.contains(&port),
        None => occurrence.device.is_some_and(|device| trace.ports.iter().any(|port| port.device == device)),
    };
    findings.retain_mut(|finding| {
        finding.occurrences.retain(is_on_path);
        finding.site == trace.site && !finding.occurrences.is_empty()
    });
    output.write(|style, out| match arguments.format {
        Layout::Human => report::trace::human(&trace, &findings, style, out),
        Layout::Json => report::trace::json(&trace, &findings, &analyses, out),
    })?;
    let has_bad_hop =
        trace.directions.iter().flat_map(|direction| &direction.rows).any(|row| row.standing == Standing::Bad);
    let is_stopped = trace.directions.iter().any(|direction| direction.stop.is_some_and(|stop| stop.is_certain));
    Ok(if has_bad_hop || is_stopped || findings.iter().any(|finding| finding.severity() == Severity::Error) {
        Status::Failed
    } else {
        Status::Passed
    })
}
