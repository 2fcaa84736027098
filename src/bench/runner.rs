//! Runs the real programs, and refuses to time a run that went wrong.

use std::path::Path;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result, bail};

use super::experiment::Machine;
use super::functions::KERNEL;
use super::layout::Layout;
use super::samples::{Conditions, Hit, TimedRun};
use super::symbols::Namer;
use super::{Contender, Options, SIDES, contender, hot, perf, processor};
use crate::loops::Both;
use crate::project::Linked;
use crate::toolchain::process::{self, Finished};
use crate::toolchain::{Scratch, Workload, interrupt};

pub struct Progress {
    pub seconds: f64,
    pub pairs: usize,
}

pub struct Runner<'a> {
    contenders: [Contender; 2],
    options: &'a Options,
    workload: &'a Workload,
    relinks: bool,
    sampling: bool,
    /// A run has started a thread or a child, so one processor might not be enough.
    forked: bool,
    /// Why there are no samples, if they were asked for.
    pub refusal: Option<String>,
    /// Why layouts do not reorder functions, if they were to.
    pub fixed_order: Option<String>,
    /// The programs' canonical paths.
    pub as_built: [Arc<Path>; 2],
    /// The programs in the current layout, and their folders.
    relinked: Vec<(Linked, Scratch)>,
    namer: Namer,
    started: Instant,
    pairs: usize,
    progress: &'a dyn Fn(Progress),
}

impl<'a> Runner<'a> {
    pub fn new(
        contenders: &'a [Contender; 2],
        workload: &'a Workload,
        options: &'a Options,
        progress: &'a dyn Fn(Progress),
    ) -> Result<Self> {
        let refusal = options.sampling.then(|| perf::sample(1.0, || ()).err()).flatten();
        let [old, new] = contenders.each_ref().map(|contender| {
            contender.program.canonicalize().with_context(|| format!("cannot read {}", contender.name))
        });
        Ok(Runner {
            contenders: contenders.clone(),
            options,
            fixed_order: None,
            workload,
            // The padding is written for ELF linkers.
            relinks: cfg!(target_os = "linux")
                && options.layouts
                && contenders.iter().all(Contender::is_built),
            sampling: options.sampling && refusal.is_none(),
            forked: false,
            refusal: refusal.map(|error| error.to_string()),
            as_built: [old?.into(), new?.into()],
            relinked: Vec::new(),
            namer: Namer::default(),
            started: Instant::now(),
            pairs: 0,
            progress,
        })
    }

    fn run_side(
        &mut self,
        side: usize,
        conditions: &Conditions,
        processor: Option<usize>,
    ) -> Result<(Finished, TimedRun)> {
        let relinked = conditions.layout.map(|_| self.relinked[side].0.program.clone());
        let mut command =
            self.workload.command(relinked.as_deref().unwrap_or(&self.contenders[side].program))?;
        command.env("CYCLEDIFF_PADDING", "x".repeat(conditions.environment_bytes));

        let (before, started) = (perf::processor_seconds(), SystemTime::now());
        let start = || process::run(&mut command, self.workload.timeout);
        let run = || perf::count(|| processor::confined(processor, start));
        let ((finished, counters), sampled) = if self.sampling {
            perf::sample(conditions.sample_seconds, run)?
        } else {
            (run(), Default::default())
        };
        self.forked |= sampled.forked;
        let after = perf::processor_seconds();
        let finished = self.check(side, finished?)?;

        let [user_seconds, system_seconds] = [0, 1].map(|kind| Some(after?[kind] - before?[kind]));
        let as_built = &self.as_built[side];
        let program = relinked.as_deref().unwrap_or(as_built);
        let files = sampled.samples.iter().map(|sample| &*sample.spot.file);
        self.contenders[side].check_libraries(files.filter(|file| *file != program), started)?;
        let mut hits = self.namer.hits(&sampled.samples, conditions.sample_seconds, program, as_built);
        if self.sampling {
            hits.extend(system_seconds.map(|seconds| Hit::within(KERNEL, seconds)));
        }
        let seconds = finished.seconds;
        Ok((finished, TimedRun { seconds, user_seconds, system_seconds, processor, counters, hits }))
    }

    fn check(&self, side: usize, finished: Finished) -> Result<Finished> {
        if finished.succeeded() {
            return Ok(finished);
        }
        let advice = match finished.ending {
            process::Ending::TimedOut(_) => "raise --timeout or give it less work",
            process::Ending::Exited(_) => "only runs that succeed are timed",
        };
        let (name, said) = (&self.contenders[side].name, finished.stderr.excerpt()?);
        let message =
            format!("the {} side, {name}, {} {}; {advice}", SIDES[side], finished.ending, self.when());
        bail!("{}", format!("{message}\n{said}").trim_end())
    }

    fn when(&self) -> String {
        if self.pairs == 0 { "in the warm-up".into() } else { format!("in pair {}", self.pairs) }
    }
}

impl Machine for Runner<'_> {
    fn relinks(&self) -> bool {
        self.relinks
    }

    fn prepare(&mut self, warm_up: &Both<TimedRun>) {
        const SHARE_OF_THE_BUDGET: f64 = 0.2;
        let names = warm_up.each().into_iter().flat_map(hot::functions).collect();
        let limit = self.options.budget.mul_f64(SHARE_OF_THE_BUDGET);
        if self.options.function_order {
            match contender::for_both(&self.contenders, |contender| hot::movable(contender, &names, limit)) {
                Ok(contenders) => self.contenders = contenders,
                Err(error) => self.fixed_order = Some(error.to_string().lines().take(1).collect()),
            }
        }
    }

    fn link(&mut self, layout: Layout) -> Result<()> {
        for (linked, _) in self.relinked.drain(..) {
            let libraries = linked.libraries.iter().map(|(library, _)| library);
            libraries.chain([&linked.program]).for_each(|file| self.namer.forget(file));
        }
        let link = |contender: &Contender| -> Result<_> {
            let folder = Scratch::new()?;
            Ok((contender.link(layout, &folder.path().canonicalize()?)?, folder))
        };
        self.relinked = contender::for_both(&self.contenders, link)?.into();
        for (library, as_built) in self.relinked.iter().flat_map(|(linked, _)| &linked.libraries) {
            self.namer.add_layout(library, as_built);
        }
        Ok(())
    }

    fn run(&mut self, conditions: &Conditions) -> Result<Both<TimedRun>> {
        let first = usize::from(conditions.new_first);
        // Only the samples of the warm-up can show that the programs have one thread.
        let has_one_thread = self.sampling && self.pairs > 0 && !self.forked;
        let processor = has_one_thread.then(processor::pick).flatten();
        let mut run = |side| self.run_side(side, conditions, processor);
        let mut runs = [run(first)?, run(1 - first)?];
        runs.rotate_left(first);
        if let Some(difference) = self.workload.difference(&runs[0].0, &runs[1].0)? {
            bail!(
                "the two sides did not do the same {}: {difference}\n\
                 If they may print different things, such as their own timings, add --ignore-output.",
                self.when()
            );
        }
        (self.progress)(Progress { seconds: self.elapsed(), pairs: self.pairs });
        self.pairs += 1;
        Ok(runs.map(|(_, run)| run).into())
    }

    fn elapsed(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    fn interrupted(&self) -> bool {
        interrupt::requested()
    }
}
