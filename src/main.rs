//! cyclediff: which loops got slower, whether it matters, and why.
//!
//! `docs/architecture.md` shows how data flows between the modules below.

mod bench;
mod binary;
mod calibrate;
mod cause;
mod cli;
mod compare;
mod count;
mod cpu;
mod flow;
mod inputs;
mod investigation;
mod isa;
mod loops;
mod native;
mod passes;
mod profile;
mod project;
mod report;
mod schema;
mod simulate;
#[cfg(test)]
mod testing;
mod text;
mod ti;
mod toolchain;
mod weigh;

fn main() -> std::process::ExitCode {
    cli::run()
}
