//! Finds the pass at fault in code generation.
//!
//! Its passes form no pipeline that can be edited, but most optional ones have a switch. Machine IR does not
//! carry over between versions either, so both generators get the same IR and their dumps are compared.

use std::collections::HashSet;

use anyhow::Result;

use super::culprit::{Culprit, Proof};
use super::judge::Judge;
use super::parting;
use super::stages::{ClangPair, Stages};
use crate::passes::switchboard::llvm::OF_THE_GENERATOR;
use crate::passes::switchboard::{Dump, llvm_dump};
use crate::passes::{Module, blocks, ir};
use crate::toolchain::process;

pub fn culprit(judge: &Judge, pair: &ClangPair) -> Result<Option<Culprit>> {
    let ClangPair { older, .. } = pair;
    let modules = older.optimize(&older.pipeline, &older.modules, &older.folder.join("optimized"))?;
    let (home, symbol) = older.home(&modules, &judge.hotspot.function)?;
    let optimized = older.opt.text("verify", home, &older.folder)?;
    let own = ir::source_loop(&optimized, &judge.hotspot.function, judge.hotspot.line).unwrap_or_default();
    let own: HashSet<_> = blocks::names(&own).collect();
    let dumps = |stages| dumps(stages, home, &symbol, &own);
    let (fast, slow) = rayon::join(|| dumps(pair.fast()), || dumps(pair.slow()));
    let (fast, slow) = (fast?, slow?);
    let parting = parting::find(&fast, &slow, parting::gap, parting::MUCH);
    let parted_after = parting.map(|[_, at]| slow[at].pass.clone());
    // A pass that left the loops alone is not worth a trial.
    let acts =
        |pass: &str| (1..slow.len()).find(|&at| slow[at].pass == pass && slow[at].code != slow[at - 1].code);
    let removals = OF_THE_GENERATOR
        .iter()
        .filter_map(|&(pass, switch, _)| Some((format!("without {pass}"), (acts(pass)?, switch))));
    let removals: Vec<_> = removals.collect();
    let cures = judge.cures(&removals, |(_, switch), _| {
        judge.workshop.with_modules(
            &pair.slow().line,
            &pair.slow().back_end.plus(["-mllvm", switch]),
            &modules,
        )
    });
    let (finding, at, old_side_after) = match (cures.first(), parting) {
        (Some((at, _)), _) => (Proof::Removal, *at, None),
        (None, Some([fast_at, at])) => (Proof::Parting, at, Some(fast[fast_at].code.clone())),
        (None, None) => return Ok(None),
    };
    Ok(Some(Culprit {
        switch: cures.first().map(|(_, switch)| format!("-mllvm {switch}")),
        other_cures: cures.iter().skip(1).map(|(at, _)| slow[*at].pass.clone()).collect(),
        parted_after,
        old_side_after,
        ..Culprit::in_dumps(&slow, at, finding)
    }))
}

/// `own` names the blocks of the loop, as the optimizer left it.
fn dumps(stages: &Stages, module: &Module, symbol: &str, own: &HashSet<&str>) -> Result<Vec<Dump>> {
    let filter = format!("-filter-print-funcs={symbol}");
    let line = stages.back_end.plus(["-c", "-Qunused-arguments", "-fno-discard-value-names"]);
    let line = line.plus(["-mllvm", "-print-after-all", "-mllvm", &filter]);
    let mut command = line.command();
    command.arg(&module.path).arg("-o").arg(stages.folder.join("dumped.o"));
    let printed = process::output(&mut command, line.timeout())?.stderr.text()?;
    Ok(llvm_dump::dumps(&printed, |header| {
        blocks::names(header).next().is_some_and(|name| own.contains(name))
    }))
}
