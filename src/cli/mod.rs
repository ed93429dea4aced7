//! The command line: one file for each command.

mod change;
mod check;
mod collect;
mod diff;
mod explain;
mod fix;
mod generate;
mod hook;
mod init;
mod inputs;
mod output;
mod progress;
mod show;
mod trace;

use std::mem::ManuallyDrop;
use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum};

use self::output::OutputOptions;

/// What a main thread has on Linux.
const STACK_BYTES: usize = 8 << 20;

/// Checks that RoCE stays lossless from NIC to NIC, from saved switch configs and host output.
///
/// Put switch configs and the output of mlnx_qos and friends in a folder, and run `rocelint check`.
/// It never contacts a device.
#[derive(Parser)]
#[command(
    version,
    max_term_width = 100,
    after_help = "Exit codes: 0 nothing at or above --fail-on; 1 findings; 2 bad usage or input."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: OutputOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Follow RoCE across every link, and report where it stops being lossless
    Check(check::Arguments),
    /// Review a change: report only what it breaks, fixes and alters
    Diff(diff::Arguments),
    /// Write a change ticket for the findings: ordered commands and their rollback, proved by replay
    Fix(fix::Arguments),
    /// Tabulate every hop between two devices, both ways, with commands to test the path
    Trace(trace::Arguments),
    /// Print what was understood: devices, ports, links, and each value's origin
    Show(show::Arguments),
    /// Print one rule's manual, or the list of rules
    Explain(explain::Arguments),
    /// Write a commented rocelint.toml from what is found; never overwrites
    Init(init::Arguments),
    /// Print read-only commands whose output is complete input
    Collect(collect::Arguments),
    /// Print a completion script for a shell
    Completions(generate::CompletionArguments),
    /// Print the man page
    Man,
    /// Print the JSON Schema of rocelint.toml
    Schema,
}

/// The formats of the commands that print no report.
#[derive(Clone, Copy, Default, ValueEnum)]
enum Layout {
    #[default]
    Human,
    Json,
}

/// How a command ended, short of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Passed,
    Failed,
}

/// The process is about to end, and freeing a large fabric piece by piece takes longer than checking it.
fn abandon<T>(results: T) -> ManuallyDrop<T> {
    ManuallyDrop::new(results)
}

pub fn run() -> ExitCode {
    let arguments = Arguments::parse();
    // This fails only where threads cannot be started, and rayon then says so.
    let _ = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build_global();
    // From outside the pool, each parallel step would wait for one thread to wake and then for another.
    rayon::scope(|_| execute(arguments))
}

fn execute(Arguments { command, output }: Arguments) -> ExitCode {
    let result = match command {
        Command::Check(arguments) => check::run(&arguments, &output),
        Command::Diff(arguments) => diff::run(&arguments, &output),
        Command::Fix(arguments) => fix::run(&arguments, &output),
        Command::Trace(arguments) => trace::run(&arguments, &output),
        Command::Show(arguments) => show::run(&arguments, &output),
        Command::Explain(arguments) => explain::run(&arguments, &output),
        Command::Init(arguments) => init::run(&arguments, &output),
        Command::Collect(arguments) => collect::run(&arguments, &output),
        Command::Completions(arguments) => generate::completions(&arguments, &output),
        Command::Man => generate::man(&output),
        Command::Schema => generate::schema(&output),
    };
    match result {
        Ok(Status::Passed) => ExitCode::SUCCESS,
        Ok(Status::Failed) => ExitCode::from(1),
        Err(error) => {
            output.report_error(&error);
            ExitCode::from(2)
        }
    }
}
