//! `passes ablate`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::options::{LlvmInputs, LlvmOptions, Report};
use crate::cli::config::ConfigFile;
use crate::cli::output::warn;
use crate::cli::sides::{Running, seconds};
use crate::passes::ablate::{PassGroup, Removals, Request, RunPlan, ablate};
use crate::project::Need;
use crate::report;
use crate::toolchain::{Language, Scratch};

/// Drop each pass of an LLVM pipeline in turn, and show what each function and loop loses
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cyclediff passes ablate --passes 'default<O2>' examples/kernels.c
  cyclediff passes ablate --passes 'default<O2>' --group vectors=loop-vectorize,slp-vectorizer examples/kernels.c
  cyclediff passes ablate --passes sroa,instcombine,gvn --against 'default<O2>' --bench examples/sort.c")]
pub struct Args {
    /// The .ll, .bc or source files of one program
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    llvm: LlvmOptions,
    /// Drop these passes together; if any group is given, only groups are dropped (repeatable)
    #[arg(long, value_name = "NAME=PASS,PASS…")]
    group: Vec<PassGroup>,
    /// Compare with this pipeline instead of dropping passes, and show each function's IR
    #[arg(long, value_name = "PIPELINE", conflicts_with = "group")]
    against: Option<String>,
    /// Run each variant once, and weigh its code by how often it ran
    #[arg(long)]
    run: bool,
    /// Time each variant
    #[arg(long)]
    bench: bool,
    /// With --bench, the longest time to spend on one variant
    #[arg(long, value_name = "SECONDS", default_value = "15", value_parser = seconds)]
    budget: Duration,
    /// The CPU model [default: the host's, if it suits the code]
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
    #[command(flatten)]
    config: ConfigFile,
    /// How many functions of each pass the text shows
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    running: Running,
}

pub fn run(args: Args) -> Result<()> {
    let runs = args.run || args.bench;
    ensure!(runs || args.running.arguments.is_empty(), "the program's arguments need --run or --bench");
    let scratch = Scratch::new()?;
    let LlvmInputs { tools, inputs, home } =
        args.llvm.work(&args.inputs, if runs { Need::Program } else { Need::Code }, |_| true)?;
    let is_crate = Language::of(&inputs[0]) == Some(Language::Rust);
    ensure!(!(runs && is_crate), "a crate's variants cannot be linked; leave out --run and --bench");
    let plan = match (&args.against, &args.group[..]) {
        (Some(other), _) => Removals::Against(other),
        (None, []) => Removals::EachPass,
        (None, groups) => Removals::EachGroup(groups),
    };
    let measure =
        |workload| RunPlan { workload, counts: args.run, budget: args.bench.then_some(args.budget) };
    let measure = runs.then(|| args.running.workload()).transpose()?.map(measure);
    let request = Request {
        tools: &tools,
        inputs: &inputs,
        home: home.as_ref().filter(|_| runs).map(|(project, unit)| (project, *unit)),
        pipeline: &args.llvm.passes,
        plan,
        cpu: args.config.cpu(&args.cpu)?,
    };
    let ablation = ablate(&request, measure.as_ref(), scratch.path())?;
    for variant in &ablation.passes {
        if let Some(line) = variant.problem.as_ref().and_then(|problem| problem.lines().next()) {
            warn(&format!("{}: {line}", ablation.label(variant)));
        }
    }
    args.report.write(
        &ablation,
        |ablation, extent| report::passes::ablate(ablation, args.top, extent),
        home.as_ref(),
    )
}
