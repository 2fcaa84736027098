//! Runs the variants: to check their output, and then to count or time them.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::estimate::VariantTime;
use super::variants::Built;
use super::weighed::CountedProgram;
use super::{Effect, Variant};
use crate::bench::{self, Contender};
use crate::cpu::Model;
use crate::native;
use crate::toolchain::Workload;
use crate::toolchain::progress;

pub struct RunPlan {
    pub workload: Workload,
    pub counts: bool,
    /// The time to spend on timing each variant, if they are to be timed.
    pub budget: Option<Duration>,
}

impl RunPlan {
    pub(super) fn apply(
        &self,
        whole: &Built,
        variants: Vec<(&mut Variant, &Built)>,
        options: &native::Options,
    ) -> Result<()> {
        let shown = progress::counting("running variants", variants.len());
        let whole = link(whole, "the whole pipeline")?;
        let expected = self
            .workload
            .run(&whole.program)
            .context("cannot run the program that the whole pipeline builds")?;
        ensure!(
            expected.succeeded(),
            "the program that the whole pipeline builds {}\n{}",
            expected.ending,
            expected.stderr.excerpt()?
        );
        if let Some(difference) = self.workload.difference(&expected, &self.workload.run(&whole.program)?)? {
            anyhow::bail!(
                "two runs of one program differ: {difference}; if that is harmless, give --ignore-output"
            );
        }
        let count = |built: &Contender| CountedProgram::new(&built.program, &self.workload, options);
        let counted = self.counts.then(|| count(&whole)).transpose()?;
        let measure = |variant: &mut Variant, built: &Built| -> Result<()> {
            let built = link(built, &variant.name)?;
            if let Some(difference) =
                self.workload.difference(&expected, &self.workload.run(&built.program)?)?
            {
                variant.disqualify(Effect::OutputDiffers, difference);
                return Ok(());
            }
            if let Some(counted) = &counted {
                let model = Model::select(options.cpu.as_deref(), crate::profile::ARCHITECTURE)?;
                counted.weigh(count(&built)?, variant, &model);
            }
            self.budget.map_or(Ok(()), |budget| self.time(variant, [whole.clone(), built], budget))
        };
        for (variant, built) in variants {
            if let Err(error) = measure(variant, built) {
                variant.disqualify(Effect::Failed, format!("{error:#}"));
            }
            shown.inc(1);
        }
        Ok(())
    }

    /// Over many layouts, because dropping a pass moves all later code.
    fn time(&self, variant: &mut Variant, contenders: [Contender; 2], budget: Duration) -> Result<()> {
        let outcome = bench::compare(
            &contenders,
            &self.workload,
            &bench::Options { budget, ..Default::default() },
            &|_| {},
        )?;
        for function in &mut variant.functions {
            let change =
                outcome.functions.iter().find(|timed| timed.name == function.name).map(|timed| &timed.change);
            function.timed = change.and_then(|change| {
                Some(VariantTime { verdict: change.verdict, ratio: change.ratio?, interval: change.interval })
            });
        }
        variant.effect = outcome.verdict.into();
        variant.timed =
            Some(VariantTime { verdict: outcome.verdict, ratio: outcome.ratio, interval: outcome.interval });
        Ok(())
    }
}

fn link(built: &Built, name: &str) -> Result<Contender> {
    Contender::built(name, built.project.clone().linked()?.into())
}

impl Variant {
    /// A program that does something else has no speed worth reporting.
    fn disqualify(&mut self, effect: Effect, problem: String) {
        self.effect = effect;
        self.problem = Some(problem);
        self.counted_ratio = None;
        self.functions.clear();
    }
}
