//! rocelint checks that RoCE stays lossless from NIC to NIC. `docs/architecture.md` maps the modules.

mod analysis;
mod checks;
mod cli;
mod config;
mod error;
mod flow;
mod input;
mod model;
mod platform;
mod report;
mod review;
mod rules;
mod site;
mod topology;
mod trace;

fn main() -> std::process::ExitCode {
    cli::run()
}
