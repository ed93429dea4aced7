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

/// Parsing makes many small allocations on every thread, which the system's allocator serves more slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::run()
}
