//! The `cache` command.

use std::process::ExitCode;

use anyhow::Result;

use super::output::Output;
use crate::project::folder::cache;
use crate::report::format::counted;

/// Show or clear the projects' builds that are kept
///
/// CYCLEDIFF_CACHE_MB sets the limit, and XDG_CACHE_HOME the place.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cyclediff cache\n  cyclediff cache --clear")]
pub struct Args {
    /// Remove every build that no command is using
    #[arg(long)]
    clear: bool,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.clear {
        cache::trim(0)?;
    }
    let cache::CacheUsage { folder, builds, bytes, limit } = cache::usage()?;
    let [used, limit] = [bytes, limit].map(|bytes| bytes.div_ceil(1_000_000));
    args.output.write(&format!(
        "{}: {}, {used} MB of at most {limit}\n",
        folder.display(),
        counted(builds, "build")
    ))?;
    Ok(ExitCode::SUCCESS)
}
