//! Counts a program for another command. The counter is a process of its own, because a tracer reaps
//! all children and owns the signals.

use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::profile::Run;
use crate::toolchain::process::{self, Ending, Finished};
use crate::toolchain::{Scratch, Workload};

/// One counted run of `program`, and what it printed. It need not have succeeded.
pub fn in_child(workload: &Workload, program: &Path) -> Result<(Run, Finished)> {
    with_flags(workload, program, &[])
}

/// The same with a simulation, of the host's CPU unless `cpu` names another.
pub fn simulated_in_child(workload: &Workload, program: &Path, cpu: Option<&str>) -> Result<(Run, Finished)> {
    let cpu = cpu.map(|cpu| format!("--cpu={cpu}"));
    with_flags(workload, program, &Vec::from_iter(cpu.as_deref().into_iter().chain(["--simulate"])))
}

fn with_flags(workload: &Workload, program: &Path, flags: &[&str]) -> Result<(Run, Finished)> {
    let scratch = Scratch::new()?;
    let file = scratch.path().join("counts");
    let mut counter =
        process::command(std::env::current_exe().context("cannot find cyclediff's own program")?);
    counter.args(["count", "-o"]).arg(&file).arg("--argv0").arg(workload.name_for(program)?);
    counter.args(flags).arg("--").arg(program);
    let finished = process::run(&mut workload.fed(counter)?, workload.timeout)?;
    let name = program.display();
    if let Ending::TimedOut(_) = finished.ending {
        bail!("{name} {}; raise --timeout, or give it less to do", finished.ending);
    }
    if !file.exists() {
        bail!("cannot count {name}: {}", finished.stderr.excerpt()?.trim().trim_start_matches("error: "));
    }
    Ok((Run { name: name.to_string(), ..Run::read(&file, None)? }, finished))
}
