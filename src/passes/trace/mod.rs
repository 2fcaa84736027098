//! What each pass of a pipeline costs, and what it does.
//!
//! A plug-in inside `opt` times each run and logs the instructions that it changed (`plugin`). The
//! log is replayed on a copy of the module (`shadow`), and each run's changes are sorted into shapes
//! (`rewrites`, `symbols`).

mod history;
mod log;
mod plugin;
mod profile;
mod rewrites;
mod shadow;
mod shape;
mod symbols;
mod tally;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Serialize;

pub use history::History;
pub use profile::SampledRoutine;
pub use tally::{NO_SHAPE, Pass};

use self::log::{LogRecord, PassRole, PassRun, Text};
pub use self::plugin::can_trace;
use self::shadow::{Delta, Shadow};
use self::tally::PassTally;
use super::hints::{nearest, optnone_note};
use super::{Module, Opt};
use crate::binary::{base_name, display_name};
use crate::toolchain::progress;

const MANAGERS: &str = "(pass managers)";

#[derive(Serialize)]
pub struct Trace {
    pub input: String,
    pub pipeline: String,
    pub llvm: String,
    /// The passes' processor time.
    pub seconds: f64,
    pub instructions_before: usize,
    pub instructions_after: usize,
    /// The slowest first.
    pub passes: Vec<Pass>,
    /// What happened between passes, such as deleting functions that the inliner left unused.
    pub managers: Pass,
    pub history: Option<History>,
    /// Where `opt` itself spent its time, hottest first, if that was asked.
    pub profile: Option<Vec<SampledRoutine>>,
    pub notes: Vec<String>,
}

pub struct Request<'a> {
    pub opt: &'a Opt,
    pub module: &'a Module,
    pub pipeline: &'a str,
    /// The function whose history is wanted.
    pub function: Option<&'a str>,
    /// Where to write the final IR: as bitcode if the name ends in `.bc`, or else as text.
    pub final_ir: Option<&'a Path>,
    pub profile: bool,
}

pub fn trace(request: &Request, scratch: &Path) -> Result<Trace> {
    // Before the slow build of the plug-in.
    request.opt.check(request.pipeline)?;
    let plugin = plugin::obtain(request.opt, scratch)?;
    let mut replay = run(request, &plugin, request.function, scratch)?;
    if let (Some(wanted), None) = (request.function, &replay.history) {
        let symbol = symbol_meant(wanted, &replay.shadow.defined_functions(), &request.module.name)?;
        replay = run(request, &plugin, Some(&symbol), scratch)?;
    }
    let mut trace = replay.finish(request);
    if request.profile {
        trace.profile = Some(profile::routines(request.opt, request.pipeline, request.module)?);
    }
    Ok(trace)
}

fn run(request: &Request, plugin: &Path, followed: Option<&str>, scratch: &Path) -> Result<Replay> {
    let _shown = progress::waiting(format!("tracing {}", request.module.name));
    let log = scratch.join("log");
    let mut command = request.opt.command(request.pipeline, request.module, request.final_ir);
    command.arg("-load-pass-plugin").arg(plugin);
    // Some versions tell a plug-in the passes' short names only when asked to print around one.
    command.arg("-print-before=no-op-loop");
    command.env("CYCLEDIFF_LOG", &log).env("CYCLEDIFF_FUNCTION", followed.unwrap_or_default());
    request.opt.run(&mut command, request.module)?;
    let read = || Replay::read(BufReader::with_capacity(1 << 16, std::fs::File::open(&log)?), followed);
    read().with_context(|| format!("cannot read the trace that {} should have written", request.opt.name))
}

/// The one IR function that the user's spelling, mangled or not, can mean.
fn symbol_meant(wanted: &str, symbols: &[&str], input: &str) -> Result<String> {
    let matches = |symbol: &&str| {
        let shown = display_name(symbol);
        let path = shown.split('(').next().unwrap_or_default();
        *symbol == wanted.trim_start_matches('@') || [&shown, path, base_name(&shown)].contains(&wanted)
    };
    match symbols.iter().copied().filter(matches).collect::<Vec<_>>()[..] {
        [symbol] => Ok(symbol.into()),
        [] => {
            let shown: Vec<_> = symbols.iter().map(|symbol| display_name(symbol)).collect();
            bail!(
                "{input} defines no function `{wanted}`{}",
                nearest(wanted, shown.iter().map(String::as_str))
            )
        }
        ref several => {
            let list: Vec<_> =
                several.iter().map(|symbol| format!("{symbol} ({})", display_name(symbol))).collect();
            bail!("`{wanted}` may mean several functions; name one of:\n{}", list.join("\n"))
        }
    }
}

#[derive(Default)]
struct Replay {
    shadow: Shadow,
    passes: BTreeMap<Text, PassTally>,
    managers: PassTally,
    history: Option<History>,
    instructions_before: usize,
}

impl Replay {
    fn read(mut log: impl BufRead, followed: Option<&str>) -> Result<Self> {
        let mut replay = Replay::default();
        let (mut run, mut delta) = (None, Delta::default());
        while let Some(record) = log::next(&mut log)? {
            match record {
                LogRecord::Run(next) => replay.close(run.replace(next), std::mem::take(&mut delta)),
                LogRecord::Text(text) => replay.shadow.texts.push(text),
                LogRecord::Value(id, value) => {
                    delta.first_new.get_or_insert(id);
                    replay.shadow.values.insert(id, value);
                }
                LogRecord::Instruction(id, instruction) => _ = delta.instructions.insert(id, instruction),
                LogRecord::Gone(gone) => _ = delta.gone.insert(gone.id, gone),
                LogRecord::Symbol(id, symbol) => _ = delta.symbols.insert(id, symbol),
                LogRecord::Reordered(function) => delta.reordered.push(function),
                LogRecord::Snapshot(text, numbers) => match (&mut replay.history, run) {
                    (Some(history), Some(run)) => {
                        history.record(replay.shadow.text(run.pass), &text, &numbers)
                    }
                    _ => replay.history = Some(History::new(followed.unwrap_or_default(), &text, &numbers)),
                },
            }
        }
        replay.close(run, delta);
        Ok(replay)
    }

    /// Takes in the changes of a run or, before the first, the input.
    fn close(&mut self, run: Option<PassRun>, delta: Delta) {
        let Some(run) = run else {
            self.instructions_before = delta.instructions.len();
            return self.shadow.apply(delta);
        };
        let (tally, name) = match run.role {
            PassRole::Pass => (self.passes.entry(run.pass).or_default(), self.shadow.text(run.pass)),
            PassRole::Manager => (&mut self.managers, MANAGERS),
            PassRole::Chore => return self.shadow.apply(delta),
        };
        tally.run(&run, |tally| {
            rewrites::sort(&self.shadow, &delta, name, tally);
            symbols::sort(&self.shadow, &delta, tally);
        });
        if let Some(history) = &mut self.history
            && delta.deletes_function(&self.shadow, &history.function)
        {
            history.record(name, "", &[]);
        }
        self.shadow.apply(delta);
    }

    fn finish(self, request: &Request) -> Trace {
        let Replay { shadow, passes, managers, history, instructions_before } = self;
        let seconds = passes.values().map(PassTally::seconds).fold(0.0, |sum, part| sum + part);
        let finish = |(name, tally): (Text, PassTally)| tally.finish(shadow.text(name), seconds, &shadow);
        let mut passes: Vec<_> = passes.into_iter().map(finish).collect();
        passes.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        let is_exempt = |symbol: &&log::IrSymbol| shadow.text(symbol.properties).contains("optnone\t");
        let notes = match shadow.symbols.values().filter(is_exempt).count() {
            0 => Vec::new(),
            count => vec![optnone_note(count)],
        };
        Trace {
            input: request.module.name.clone(),
            pipeline: request.pipeline.into(),
            llvm: request.opt.version.to_string(),
            seconds,
            instructions_before,
            instructions_after: shadow.instructions.len(),
            passes,
            managers: managers.finish(MANAGERS, 0.0, &shadow),
            history,
            profile: None,
            notes,
        }
    }
}
