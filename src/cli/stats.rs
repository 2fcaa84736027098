//! The `stats` command.

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};

use super::config::ConfigFile;
use super::output::{self, Output};
use crate::profile::{self, Binaries, Difference, Heading, Run, Summary};
use crate::report::document::{Document, Extent};
use crate::report::stats;

/// Instructions, flops, loads, stores, loops and estimated cycles of a counted run
///
/// With two files, the runs are set side by side, by function.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cyclediff count -o ls.counts -- ls -l
  cyclediff stats ls.counts
  cyclediff stats ls.counts --annotate malloc
  cyclediff stats ls.counts --format callgrind -o callgrind.out")]
pub struct Args {
    /// A file that `cyclediff count` wrote
    #[arg(value_name = "FILE")]
    counts: PathBuf,
    /// A later run, to set beside the first
    #[arg(value_name = "NEW_FILE", conflicts_with_all = ["annotate", "process", "binary"])]
    new: Option<PathBuf>,
    /// Show one function's statistics, source and disassembly
    #[arg(long, value_name = "FUNCTION")]
    annotate: Option<String>,
    /// Take one process's counts, instead of the sum of all
    #[arg(long, value_name = "PID")]
    process: Option<u32>,
    /// Where a program or library that ran is now, or a folder of them; may be repeated
    #[arg(long, value_name = "PATH")]
    binary: Vec<PathBuf>,
    /// The CPU model for the estimated cycles: a name from `cyclediff cpu list`, `native` or a file [default: the one
    /// that was simulated, or else the host's]
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
    #[command(flatten)]
    config: ConfigFile,
    /// List every row, not only the top 20 of each table
    #[arg(long)]
    all: bool,
    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Csv,
    Json,
    Markdown,
    Html,
    Callgrind,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let run = Run::read(&args.counts, args.process)?;
    let model = run.model(args.config.cpu(&args.cpu)?.as_deref())?;
    let binaries = Binaries::new(&args.binary, &run)?;
    let report = match (&args.new, &args.annotate) {
        (Some(new), _) => args.difference(&Difference::of([run, Run::read(new, None)?], &model))?,
        (_, Some(function)) => args.annotated(&profile::annotate(&run, function, &model, &binaries)?)?,
        _ => {
            // Freeing a large run's millions of parts would take a tenth of the time.
            let run = ManuallyDrop::new(run);
            args.summary(&ManuallyDrop::new(Summary::of(&run, &model, Some(&binaries), args.shown_loops())))?
        }
    };
    args.output.write(&report)?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    /// In one of the formats that every report has.
    fn report<T: serde::Serialize>(&self, data: &T, document: fn(&T, Extent) -> Document) -> Result<String> {
        let format = match self.format {
            Format::Json => output::Format::Json,
            Format::Markdown => output::Format::Markdown,
            Format::Html => output::Format::Html,
            _ => output::Format::Text,
        };
        self.output.report(format, self.all, data, |extent| document(data, extent))
    }

    /// `None` for all.
    fn shown_loops(&self) -> Option<usize> {
        match self.format {
            Format::Text | Format::Markdown if !self.all => Some(stats::TOP_ROWS),
            Format::Callgrind => Some(0),
            _ => None,
        }
    }

    /// CSV has no place for notes.
    fn warn(&self, heading: &Heading) {
        heading.notes.iter().filter(|_| self.format == Format::Csv).for_each(|note| output::warn(note));
    }

    fn summary(&self, summary: &Summary) -> Result<String> {
        self.warn(&summary.heading);
        match self.format {
            Format::Csv => stats::csv::summary(summary),
            Format::Callgrind => Ok(stats::callgrind(summary)),
            _ => self.report(summary, stats::summary),
        }
    }

    fn difference(&self, difference: &Difference) -> Result<String> {
        [&difference.old, &difference.new].into_iter().for_each(|heading| self.warn(heading));
        match self.format {
            Format::Csv => stats::csv::difference(difference),
            Format::Callgrind => bail!("callgrind's format holds one run; give one counts file"),
            _ => self.report(difference, stats::difference),
        }
    }

    fn annotated(&self, annotated: &profile::Annotated) -> Result<String> {
        self.warn(&annotated.heading);
        match self.format {
            Format::Csv => stats::csv::annotated(annotated),
            Format::Callgrind => bail!("callgrind's format holds the whole run; leave out --annotate"),
            _ => self.report(annotated, stats::annotated),
        }
    }
}
