//! All that a comparison by the clock found. Its fields are those of the JSON report.

use anyhow::{Context, Result};
use serde::Serialize;

use super::Options;
use super::evidence::{Evidence, FEWEST_FOR_SAME};
use super::experiment::{StopReason, Timings};
use super::functions::{self, FunctionTime, Untimed};
use super::places::{LoopTime, Moved};
use super::samples::{Counters, Design, TimedPair};
use super::shares::Time;
use super::statistics::{Mean, RISK};
use super::verdict::{Standard, Verdict};
use crate::loops::Both;

/// Shorter runs have too few samples, and starting a process is much of their time.
const SHORT_RUN_SECONDS: f64 = 0.01;

#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    pub verdict: Verdict,
    /// New over old wall-clock time: over layouts where they were tried, and else as built.
    pub ratio: f64,
    /// `None` while there are too few runs.
    pub interval: Option<[f64; 2]>,
    pub confidence: f64,
    pub threshold: f64,
    /// What the verdict leaves open, and what would settle it.
    pub advice: Option<String>,
    #[serde(flatten)]
    pub sides: Both<SideTime>,
    pub as_built: ProgramTime,
    pub over_layouts: Option<OverLayouts>,
    pub functions: Vec<FunctionTime>,
    /// Only if a run of each side was counted.
    pub untimed: Vec<Untimed>,
    pub loops: Vec<LoopTime>,
    pub placement: Vec<Moved>,
    /// Commands that would show whether placement is the cause, where layouts were not tried.
    pub proofs: Vec<String>,
    pub notes: Vec<String>,
    pub stopped: StopReason,
    pub seconds: f64,
    pub seed: u64,
    /// In the order in which they ran.
    pub samples: Vec<TimedPair>,
    #[serde(skip)]
    pub(super) standard: Standard,
}

/// One side's typical run, over the same runs as the ratio.
#[derive(Clone, Debug, Serialize)]
pub struct SideTime {
    pub name: String,
    #[serde(flatten)]
    pub time: Time,
    pub counters: Option<Counters>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ProgramTime {
    pub verdict: Verdict,
    pub ratio: f64,
    pub interval: Option<[f64; 2]>,
    pub pairs: usize,
    /// Of the total times, and of a typical pair. `ratio` is the first where slow runs change the answer.
    pub total_ratio: f64,
    pub typical_ratio: f64,
    #[serde(flatten)]
    pub times: Both<Time>,
}

#[derive(Clone, Debug, Serialize)]
pub struct OverLayouts {
    #[serde(flatten)]
    pub ratio: ProgramTime,
    pub layouts: usize,
    /// Each side's time with its code in each quarter of a cache line.
    pub by_quarter: Both<Vec<Time>>,
    /// Each side's slowest quarter over its fastest.
    pub spread: Both<f64>,
}

impl Outcome {
    pub(super) fn new(record: Timings, names: [&str; 2], options: &Options) -> Result<Self> {
        let (pairs, standard) = (&record.pairs, record.standard);
        let evidence = Evidence::new(pairs, record.relinks, standard).context("no run was timed")?;
        let as_built = Design::as_built(pairs, standard).context("no run was timed")?;
        let over_layouts = Design::over_layouts(pairs, standard);
        let design = over_layouts.as_ref().unwrap_or(&as_built);
        let headline = ProgramTime::new(design, standard);
        let sides = [0, 1].map(|side| SideTime {
            name: names[side].into(),
            time: *headline.times.each()[side],
            counters: typical_counters(design, side),
        });
        let mut notes = Vec::new();
        if sides.iter().all(|side| side.time.seconds < SHORT_RUN_SECONDS) {
            notes
                .push("The runs are so short that starting a process is much of them; add more work.".into());
        }
        notes.extend(note_on_slow_runs(design, standard).or_else(|| note_on_slow_runs(&as_built, standard)));
        if record.relinks && over_layouts.is_none() {
            notes.push("There was no time for a layout at each place in a cache line.".into());
        }
        Ok(Outcome {
            verdict: evidence.verdict(),
            ratio: headline.ratio,
            interval: headline.interval,
            confidence: 1.0 - RISK,
            threshold: standard.threshold,
            advice: match evidence.verdict() {
                Verdict::Inconclusive => Some(advice(&evidence, &record)),
                Verdict::Layout if headline.verdict != Verdict::Same => {
                    Some(format!("A real change of up to {}% is not ruled out.", most_percent(&evidence)))
                }
                _ => None,
            },
            sides: sides.into(),
            as_built: ProgramTime::new(&as_built, standard),
            over_layouts: over_layouts.as_ref().map(|design| OverLayouts::new(design, standard)),
            functions: functions::compare(design, standard),
            untimed: Vec::new(),
            loops: Vec::new(),
            placement: Vec::new(),
            proofs: Vec::new(),
            notes,
            stopped: record.stop,
            seconds: record.seconds,
            seed: options.seed,
            standard,
            samples: record.pairs,
        })
    }

    /// The whole loss in the functions' own terms, which leave out the time that a run waited for a processor.
    pub fn sampled_loss(&self) -> f64 {
        let losses = self.functions.iter().map(|function| function.change.seconds_lost());
        // A function's change may include its callees, which are listed too.
        let whole =
            self.functions.iter().map(|own| own.self_time.new.seconds - own.self_time.old.seconds).sum();
        // Where others gained, no function's share is to seem more than the whole.
        losses.fold(whole, f64::max)
    }
}

impl ProgramTime {
    fn new(design: &Design, standard: Standard) -> Self {
        let log_ratio = design.log_ratio();
        ProgramTime {
            verdict: standard.judge(&log_ratio),
            ratio: log_ratio.value.exp(),
            interval: standard.ratio_interval(&log_ratio),
            pairs: design.pairs.len(),
            total_ratio: design.total_log_ratio().value.exp(),
            typical_ratio: design.typical_log_ratio().value.exp(),
            times: design.means(|run| run.seconds).map(|time| Time::new(time, standard.risk)).into(),
        }
    }
}

impl OverLayouts {
    fn new(design: &Design, standard: Standard) -> Self {
        let by_quarter = [0, 1].map(|side| {
            let times = design.by_stratum(design.mean, |index| design.pairs[index].runs.each()[side].seconds);
            times.into_iter().map(|time| Time::new(time, standard.risk)).collect::<Vec<_>>()
        });
        let spread = |times: &Vec<Time>| {
            let seconds = || times.iter().map(|time| time.seconds);
            seconds().fold(0.0, f64::max) / seconds().fold(f64::INFINITY, f64::min)
        };
        OverLayouts {
            ratio: ProgramTime::new(design, standard),
            layouts: design.units(),
            spread: by_quarter.each_ref().map(spread).into(),
            by_quarter: by_quarter.into(),
        }
    }
}

fn note_on_slow_runs(design: &Design, standard: Standard) -> Option<String> {
    let (typical, total) = (design.typical_log_ratio(), design.total_log_ratio());
    let [in_a_pair, in_all] = [typical, total].map(|ratio| ratio.value.exp());
    (design.mean == Mean::Plain || standard.slow_runs_show(&typical, &total)).then(|| {
        format!(
            "Some runs were far slower than the rest: new takes {in_a_pair:.3} times as long as old in a typical \
             pair, but {in_all:.3} times in total."
        )
    })
}

fn typical_counters(design: &Design, side: usize) -> Option<Counters> {
    Counters::new(std::array::from_fn(|event| {
        let counters = design.pairs.iter().filter_map(|pair| pair.runs.each()[side].counters);
        let counts: Vec<_> = counters.filter_map(|counters| counters.counts()[event]).collect();
        (!counts.is_empty()).then(|| Mean::Trimmed.of(counts).value)
    }))
}

/// The largest change that the interval allows.
fn most_percent(evidence: &Evidence) -> f64 {
    let ratio = evidence.headline();
    ((ratio.value.abs() + ratio.margin(evidence.standard.risk)).exp_m1() * 100.0).ceil()
}

fn advice(evidence: &Evidence, record: &Timings) -> String {
    /// Beyond this many times the runs, the guess is too wild to offer.
    const MOST_EFFORT: f64 = 100.0;
    let budget = |seconds: f64| {
        let step = 10f64.powf(seconds.log10().floor().max(0.0));
        (seconds / step).ceil() * step
    };
    if evidence.standard.judge(evidence.headline()) == Verdict::Same && evidence.pairs < FEWEST_FOR_SAME {
        let needed = budget(record.seconds * (FEWEST_FOR_SAME + 2) as f64 / evidence.pairs as f64);
        return format!(
            "The runs so far agree, but are too few to rule out a rare slow one. Try --budget {needed}."
        );
    }
    let effort = evidence.effort_needed().filter(|_| record.seconds >= record.least_seconds / 2.0);
    let Some(effort) = effort else {
        let instead = if record.relinks { "--no-layouts or a shorter run" } else { "a shorter run" };
        let needed = budget(record.least_seconds.max(2.0 * record.seconds));
        if record.stop == StopReason::Interrupted {
            return format!("There were too few runs to judge; it takes about {needed} s.");
        }
        return format!("There were too few runs to judge. Try --budget {needed}, or {instead}.");
    };
    let wider = most_percent(evidence);
    let shown =
        if wider <= 25.0 { format!(" The sides are within {wider}% of each other.") } else { "".into() };
    if effort > MOST_EFFORT {
        return format!(
            "Runs vary too much for this threshold. Try a quieter machine, or a wider --threshold.{shown}"
        );
    }
    let needed = budget(record.least_seconds.max(effort * record.seconds));
    format!("With this much noise, --budget {needed} or a quieter machine should settle it.{shown}")
}
