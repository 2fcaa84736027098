//! The `loops` command.

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::config::Reading;
use super::output::{self, Output};
use crate::report::render::Medium;
use crate::schema::{BuildRecord, Convert};
use crate::{inputs, report};

/// List the loops of one build, with what each costs and what limits it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cyclediff loops examples/ti/new
  cyclediff loops examples/ti/old --format baseline -o baseline.json
  cyclediff loops /bin/ls --cpu skylake")]
pub struct Args {
    /// Folders, programs, libraries, objects, archives or assembly files
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// A baseline, or the JSON, can stand for this build in a later comparison
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Csv,
    Json,
    Markdown,
    Html,
    /// A small JSON file without addresses, to commit and compare with later
    Baseline,
}

pub fn run(args: Args) -> Result<ExitCode> {
    ensure!(!args.reading.names_several_cpus(), "`loops` takes one --cpu; only a comparison takes several");
    let config = args.reading.config()?;
    let filter = args.reading.filter(&config)?;
    let mut options = args.reading.options(&config, false);
    options.native.functions = matches!(args.format, Format::Json | Format::Baseline);
    let mut build = inputs::read(&inputs::name(&args.paths), &args.paths, &options)?;
    build.ignored.iter().for_each(|ignored| output::warn(ignored));
    build.functions.retain(|each| filter.keeps_named(&each.name, each.file.as_deref()));
    build.warnings.iter().for_each(|warning| output::warn(warning));
    build.retain_loops(|found| filter.keeps(found));
    let document = |extent| report::loops::document(&build, extent);
    let output = &args.output;
    match args.format {
        Format::Text => output.write(&output.document(Medium::Text, true, document)?),
        Format::Markdown => output.write(&output.document(Medium::Markdown, true, document)?),
        Format::Html => output.write(&output.document(Medium::Html, true, document)?),
        Format::Csv => output.write(&report::loops::csv(&build)?),
        Format::Baseline => output.write(&inputs::baseline_text(build)?),
        // A large build takes long to free.
        Format::Json => output.write_json::<BuildRecord>(&ManuallyDrop::new(build.convert())),
    }?;
    Ok(ExitCode::SUCCESS)
}
