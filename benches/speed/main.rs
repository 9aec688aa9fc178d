//! Times `fanout` beside its peers on any Vulkan device. `cargo bench -- --help` lists the options.

mod append;
mod blit;
mod graphs;
mod harness;
mod histograms;
mod host;
mod plain;
mod recording;

use std::process::ExitCode;

use harness::Suite;

const SUITES: &[Suite] = &[
    // Each suite is called once for each queue family.
    recording::run,
    append::run,
    graphs::run,
    histograms::run,
    blit::run,
    host::run,
];

fn main() -> ExitCode {
    match harness::run(SUITES) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
