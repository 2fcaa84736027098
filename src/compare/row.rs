//! One line of a comparison: a machine loop on either side, or on one.

use std::ops::Deref;
use std::sync::Arc;

use super::Verdict;
use super::weight::{Cost, Weight};
use crate::cause::{Cause, CauseKind};
use crate::loops::{Build, Loop};

/// A loop in its build.
#[derive(Clone)]
pub struct LoopRef<'a> {
    pub build: &'a Build,
    pub index: usize,
    corrected: Option<Box<Loop>>,
}

impl<'a> LoopRef<'a> {
    pub fn new(build: &'a Build, index: usize) -> Self {
        LoopRef { build, index, corrected: None }
    }

    /// A copy for this row alone, to be corrected by what the other side shows.
    pub fn to_mut(&mut self) -> &mut Loop {
        self.corrected.get_or_insert_with(|| Box::new(self.build.loops[self.index].clone()))
    }
}

impl Deref for LoopRef<'_> {
    type Target = Loop;

    fn deref(&self) -> &Loop {
        self.corrected.as_deref().unwrap_or(&self.build.loops[self.index])
    }
}

pub struct Row<'a> {
    /// At least one side is present. A loop that only the other build inlines is in a row for each copy.
    pub old: Option<LoopRef<'a>>,
    pub new: Option<LoopRef<'a>>,
    pub file: Option<Arc<str>>,
    /// Equal for the rows of one source loop in one function: main loop, remainder and so on.
    pub group: usize,
    pub verdict: Verdict,
    /// The one that best explains the cycles comes first.
    pub causes: Vec<Cause>,
    /// The least and the greatest ratio, where the data decide. They may be 0 and infinite.
    pub ratio_range: Option<(f64, f64)>,
    /// False where the two figures do not cover the same work.
    pub has_ratio: bool,
    /// Both are the same machine code.
    pub is_unchanged: bool,
    /// Another row speaks for it: that of its nest, or of its main version.
    pub is_covered: bool,
    /// Why the two may not be the same loop.
    pub doubt: Option<&'static str>,
    /// What it cost, given counts.
    pub weight: Option<Box<Weight>>,
    /// The configuration's reason for letting this regression pass.
    pub accepted: Option<String>,
}

impl<'a> Row<'a> {
    pub fn new(old: Option<LoopRef<'a>>, new: Option<LoopRef<'a>>) -> Self {
        Row {
            old,
            new,
            file: None,
            group: 0,
            verdict: Verdict::Unknown,
            causes: Vec::new(),
            ratio_range: None,
            has_ratio: true,
            is_unchanged: false,
            is_covered: false,
            doubt: None,
            weight: None,
            accepted: None,
        }
    }

    /// The loop that names the row: the new one, whose source the user has at hand, or else the old.
    pub fn subject(&self) -> &Loop {
        self.new.as_deref().or(self.old.as_deref()).expect("a row has a loop")
    }

    pub fn pair(&self) -> Option<(&Loop, &Loop)> {
        self.old.as_deref().zip(self.new.as_deref())
    }

    /// The loops whose code is worth reading: the row's own, unless another version of them took more of the run.
    pub fn hottest(&self) -> [Option<&Loop>; 2] {
        let cycles = |found: &Loop| {
            found.body.iter().filter_map(|line| line.usage).map(|usage| usage.cycles).sum::<f64>()
        };
        [0, 1].map(|side| {
            let own = [&self.old, &self.new][side].as_ref()?;
            let versions =
                self.weight.iter().flat_map(|weight| [&weight.versions.old, &weight.versions.new][side]);
            let others = versions.filter_map(|version| {
                let is_there = |found: &&Loop| {
                    found.origin.position == version.address && found.origin.path == own.origin.path
                };
                own.build.loops.iter().find(is_there).filter(|found| found.line == own.line)
            });
            others.chain([&**own]).max_by(|a, b| cycles(a).total_cmp(&cycles(b)))
        })
    }

    /// Where the text of the subject's source file is.
    pub fn source_file(&self) -> Option<std::path::PathBuf> {
        self.new.as_ref().or(self.old.as_ref())?.build.source_file(self.subject())
    }

    pub fn eiis(&self) -> Option<(f64, f64)> {
        self.pair().and_then(|(old, new)| old.eii.zip(new.eii))
    }

    /// New cycles over old in a counted run, or else new EII over old. Where those are lower bounds, it is the
    /// least change that the verdict stands for.
    pub fn ratio(&self) -> Option<f64> {
        let of_eiis = || match (self.has_ratio, self.verdict, self.ratio_range) {
            (true, ..) => self.eiis().map(|(old, new)| new / old).filter(|ratio| ratio.is_finite()),
            (_, Verdict::Degraded, Some((least, _))) | (_, Verdict::Improved, Some((_, least))) => {
                Some(least)
            }
            _ => None,
        };
        self.cost().filter(|_| self.ran()).map_or_else(of_eiis, Cost::ratio)
    }

    pub fn cost(&self) -> Option<&Cost> {
        self.weight.as_ref().map(|weight| &weight.cost)
    }

    /// False only where counts show that it never did.
    pub fn ran(&self) -> bool {
        self.weight.as_ref().is_none_or(|weight| weight.ran)
    }

    /// For a degraded row, the loss that holds on any input. A loop that is no longer pipelined is past any limit.
    pub fn least_ratio(&self) -> f64 {
        let by_range = self.ratio_range.filter(|_| self.weight.is_none()).map(|(low, _)| low);
        by_range.or(self.ratio()).unwrap_or(f64::INFINITY)
    }

    /// Whether nothing but its address made it slower or faster.
    pub fn only_moved(&self) -> bool {
        self.causes.first().is_some_and(|cause| cause.kind() == CauseKind::Placement)
    }

    /// Whether it changed, and the code does not rule out a loss of more than `share`.
    pub fn may_be_slower_than(&self, share: f64) -> bool {
        let is_open = |verdict| matches!(verdict, Verdict::Unknown | Verdict::OnlyOld | Verdict::OnlyNew);
        let by_range = |(_, high): (f64, f64)| high > 1.0 + share + 1e-6;
        !self.is_covered && self.ratio_range.map_or(is_open(self.verdict), by_range)
    }

    pub fn reason(&self) -> String {
        self.causes.first().map(Cause::brief).unwrap_or_default()
    }

    pub fn short_file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// Orders rows by file, line and implementation.
    pub fn place(&self) -> (Option<&str>, Option<u32>, u32, &str) {
        let subject = self.subject();
        (self.short_file(), subject.line, subject.implementation, &subject.function)
    }
}
