//! `passes trace`.

use std::path::PathBuf;

use anyhow::Result;

use super::options::{LlvmInputs, LlvmOptions, Report};
use crate::cli::output::write_whole;
use crate::passes::trace::{Request, can_trace, trace};
use crate::project::Need;
use crate::report;
use crate::toolchain::Scratch;

/// Show what each pass of an LLVM pipeline costs, and what it rewrites
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cyclediff passes trace --passes sroa,instcombine examples/kernels.c
  cyclediff passes trace --passes 'default<O2>' --cc 'clang -O2' --function sum examples/kernels.c")]
pub struct Args {
    /// A .ll or .bc file, or source code
    input: PathBuf,
    #[command(flatten)]
    llvm: LlvmOptions,
    /// Show this function's history, pass by pass, as diffs
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Also sample `opt` itself, in a run without tracing, and list its hottest routines
    #[arg(long)]
    profile: bool,
    /// Write the final IR to FILE: as bitcode if it ends in .bc, or else as text
    #[arg(long, value_name = "FILE")]
    emit_ir: Option<PathBuf>,
    /// How many rewrites of each pass the text shows
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    #[command(flatten)]
    report: Report,
}

pub fn run(args: Args) -> Result<()> {
    let scratch = Scratch::new()?;
    let LlvmInputs { tools, inputs, home } =
        args.llvm.work(std::slice::from_ref(&args.input), Need::Code, can_trace)?;
    let module = tools.module(&inputs[0], &scratch.path().join("input"))?;
    let draft =
        |path: &PathBuf| scratch.path().join("final").with_extension(path.extension().unwrap_or_default());
    let final_ir = args.emit_ir.as_ref().map(draft);
    let request = Request {
        opt: &tools.opt,
        module: &module,
        pipeline: &args.llvm.passes,
        function: args.function.as_deref(),
        final_ir: final_ir.as_deref(),
        profile: args.profile,
    };
    let traced = trace(&request, scratch.path())?;
    if let (Some(path), Some(draft)) = (&args.emit_ir, &final_ir) {
        write_whole(path, &std::fs::read(draft)?)?;
    }
    args.report.write(
        &traced,
        |traced, extent| report::passes::trace(traced, args.top, extent),
        home.as_ref(),
    )
}
