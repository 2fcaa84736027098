//! The `cpu` command.

use std::process::ExitCode;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use super::output::{Format, Output, tell, warn};
use crate::{calibrate, cpu, report};

/// Quiet calibrations have missed by 6% to 12%.
const DOUBTFUL_ERROR: f64 = 0.15;

/// List the CPU models, or measure one of this machine
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cyclediff cpu list\n  cyclediff cpu calibrate -o host.toml")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the built-in models, and say which were checked against a clock
    #[command(after_help = "Example:\n  cyclediff cpu list --format json")]
    List {
        #[arg(long, value_enum, default_value = "text")]
        format: Format,
        #[command(flatten)]
        output: Output,
    },
    /// Time this machine's CPU for at most two minutes, and write a model file for --cpu
    #[command(
        after_help = "Example:\n  cyclediff cpu calibrate -o host.toml\n  cyclediff loops /bin/ls --cpu host.toml"
    )]
    Calibrate {
        /// List only the instruction forms that differ from the nearest built-in model
        #[arg(long)]
        only_corrections: bool,
        #[command(flatten)]
        output: Output,
    },
}

pub fn run(args: Args) -> Result<ExitCode> {
    match args.command {
        Command::List { format, output } => {
            let host = cpu::host::nearest();
            let document = |extent| report::cpus::document(cpu::BUILT_IN, host.as_ref(), extent);
            output.write(&output.report(
                format,
                true,
                &report::cpus::data(cpu::BUILT_IN, host.as_ref()),
                document,
            )?)?;
        }
        Command::Calibrate { only_corrections, output } => run_calibration(only_corrections, &output)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn run_calibration(only_corrections: bool, output: &Output) -> Result<()> {
    let progress = ProgressBar::new(0)
        .with_style(ProgressStyle::with_template("{elapsed:>4} {bar:30} {pos}/{len} instruction forms")?);
    let calibration = calibrate::calibrate(only_corrections, &progress);
    progress.finish_and_clear();
    let calibration = calibration?;
    output.write(&calibration.text)?;
    let calibrate::Calibration { forms_timed, forms_corrected, base, forms_left, mean_error, .. } =
        calibration;
    tell(
        "note",
        &format!("timed {forms_timed} instruction forms; {forms_corrected} differ from the built-in {base}"),
    );
    let fit =
        format!("the model misses the times of generated loops by {:.1}% on average", 100.0 * mean_error);
    if mean_error > DOUBTFUL_ERROR {
        warn(&format!("{fit}, which suggests that the CPU was busy; calibrate again before you use it"));
    } else {
        tell("note", &fit);
    }
    if forms_left > 0 {
        warn(&format!(
            "the CPU was too busy to time {forms_left} more, which keep {base}'s figures; \
             calibrate again when it is idle"
        ));
    }
    Ok(())
}
