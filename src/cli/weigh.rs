//! `--run` and `--counts`: a counted run of each side of a comparison.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::sides::{Running, Side, Sides};
use crate::investigation::weighing;
use crate::weigh::Runs;

#[derive(clap::Args)]
#[group(id = "weigh")]
#[command(next_help_heading = "Weighing by a run")]
pub struct Args {
    /// Run each side once, counting and simulating, and rank the loops by the cycles that they lose
    #[arg(long, conflicts_with = "csv_dump")]
    run: bool,
    /// The same, from two files that `cyclediff count` wrote
    #[arg(long, num_args = 2, value_names = ["OLD_FILE", "NEW_FILE"], action = clap::ArgAction::Set)]
    #[arg(conflicts_with_all = ["run", "csv_dump", "old", "cc", "old_rev", "new_rev", "build", "old_build"])]
    counts: Option<Vec<PathBuf>>,
    #[command(flatten)]
    running: Running,
}

impl Args {
    /// The runs, if any were asked for, with the programs and changed libraries of each side.
    pub fn runs(&self, sides: &Sides, cpu: Option<&str>) -> Result<Option<([Side; 2], Runs)>> {
        let Running { stdin, arguments, .. } = &self.running;
        ensure!(
            self.run || stdin.is_none() && arguments.is_empty(),
            "--stdin and arguments after `--` need --run"
        );
        Ok(Some(match &self.counts {
            Some(files) => weighing::from_files(&sides.paths, files)?,
            None if self.run => weighing::run_both(sides.programs()?, &self.running.workload()?, cpu)?,
            None => return Ok(None),
        }))
    }
}
