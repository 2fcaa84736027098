//! Finds the pass at fault in code generation.
//!
//! Its passes form no pipeline that can be edited, but most optional ones have a switch. Machine IR does not
//! carry over between versions either, so both generators get the same IR and their dumps are compared.

use std::collections::HashSet;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::culprit::{Culprit, Finding, Step, align};
use super::judge::Judge;
use super::stages::{Pair, Stages};
use super::target::{Mnemonics, distance};
use crate::passes::switchboard::llvm::OF_THE_GENERATOR;
use crate::passes::{Module, blocks, ir};
use crate::toolchain::process;

/// The loop after one pass.
struct Dump {
    pass: String,
    loops: String,
}

pub fn culprit(judge: &Judge, pair: &Pair) -> Result<Option<Culprit>> {
    let Pair { older, .. } = pair;
    let modules = older.optimize(&older.pipeline, &older.modules, &older.folder.join("optimized"))?;
    let (home, symbol) = older.home(&modules, &judge.target.function)?;
    let optimized = older.opt.text("verify", home, &older.folder)?;
    let own = ir::source_loop(&optimized, &judge.target.function, judge.target.line).unwrap_or_default();
    let own: HashSet<_> = blocks::names(&own).collect();
    let dumps = |stages| dumps(stages, home, &symbol, &own);
    let (fast, slow) = rayon::join(|| dumps(pair.fast()), || dumps(pair.slow()));
    let (fast, slow) = (fast?, slow?);
    let parting = parting(&fast, &slow);
    let parted_after = parting.map(|[_, at]| slow[at].pass.clone());
    // A pass that left the loops alone is not worth a trial.
    let acts = |pass: &str| {
        (1..slow.len()).find(|&at| slow[at].pass == pass && slow[at].loops != slow[at - 1].loops)
    };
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
        (Some((at, _)), _) => (Finding::Removal, *at, None),
        (None, Some([fast_at, at])) => (Finding::Parting, at, Some(fast[fast_at].loops.clone())),
        (None, None) => return Ok(None),
    };
    let count = |dumps: &[Dump]| dumps.iter().filter(|dump| dump.pass == slow[at].pass).count();
    Ok(Some(Culprit {
        name: slow[at].pass.clone(),
        finding,
        run: count(&slow[..=at]),
        runs: count(&slow),
        switch: cures.first().map(|(_, switch)| format!("-mllvm {switch}")),
        timed: None,
        pipeline_without: None,
        other_cures: cures.iter().skip(1).map(|(at, _)| slow[*at].pass.clone()).collect(),
        parted_after,
        before: slow[at.saturating_sub(1)].loops.clone(),
        after: slow[at].loops.clone(),
        old_side_after,
    }))
}

/// `own` names the blocks of the loop, as the optimizer left it.
fn dumps(stages: &Stages, module: &Module, symbol: &str, own: &HashSet<&str>) -> Result<Vec<Dump>> {
    static HEADING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^.*\*\*\* IR Dump After (.*) \(([\w-]+)\) \*\*\*:?").expect("a valid pattern")
    });
    let filter = format!("-filter-print-funcs={symbol}");
    let line = stages.back_end.plus(["-c", "-Qunused-arguments", "-fno-discard-value-names"]);
    let line = line.plus(["-mllvm", "-print-after-all", "-mllvm", &filter]);
    let mut command = line.command();
    command.arg(&module.path).arg("-o").arg(stages.folder.join("dumped.o"));
    let printed = process::output(&mut command, line.timeout())?.stderr.text()?;
    let mut dumps: Vec<Dump> = Vec::new();
    for (heading, text) in HEADING.captures_iter(&printed).zip(HEADING.split(&printed).skip(1)) {
        let pass = match heading[1].split_once(' ') {
            // LLVM 14 calls it `amdgpu-isel` on every target.
            Some((target, rest)) if rest.contains("Instruction Selection") => format!("{target}-isel"),
            _ => heading[2].into(),
        };
        let pass = pass.to_lowercase();
        // A loop pass prints a fragment for each loop. The next whole function shows what it did.
        if text.contains("; Preheader:") || text.contains("; Loop:") {
            continue;
        }
        let text = text.split("# End machine code").next().unwrap_or(text).trim_end();
        let is_own =
            |_: &str, header: &str| blocks::names(header).next().is_some_and(|name| own.contains(name));
        let loops = blocks::loops(text, is_own).or_else(|| blocks::loops(text, |_, _| true));
        let loops = ir::readable(loops.as_deref().unwrap_or(text));
        let is_after_loop_passes =
            pass != "loop-simplify" && dumps.last().is_some_and(|last| last.pass == "loop-simplify");
        if is_after_loop_passes {
            dumps.push(Dump { pass: "loop-reduce".into(), loops: loops.clone() });
        }
        dumps.push(Dump { pass, loops });
    }
    Ok(dumps)
}

/// The first shared pass from which on the loops' operations differ at least half as much as in the end.
/// Asking for any difference would find the first trifle in which the versions differ.
fn parting(fast: &[Dump], slow: &[Dump]) -> Option<[usize; 2]> {
    let [fast_passes, slow_passes] =
        [fast, slow].map(|dumps| dumps.iter().map(|dump| dump.pass.as_str()).collect::<Vec<_>>());
    let shared = |Step { runs: [first, second], .. }| first.zip(second).map(<[usize; 2]>::from);
    let joints: Vec<_> = align(&fast_passes, &slow_passes).into_iter().flat_map(shared).collect();
    let gap = |&[first, second]: &[usize; 2]| {
        distance(&operations(&fast[first].loops), &operations(&slow[second].loops))
    };
    let gaps: Vec<_> = joints.iter().map(gap).collect();
    let last = *gaps.last().filter(|last| **last > 0.0)?;
    let close = gaps.iter().rposition(|gap| *gap < last / 2.0);
    let [in_fast, in_slow] = *joints.get(close.map_or(0, |close| close + 1))?;
    // Versions rename passes, so the work may be that of an earlier one, which the two seem not to share.
    let acts = |dumps: &[Dump], at: usize| at > 0 && dumps[at].loops != dumps[at - 1].loops;
    if acts(fast, in_fast) || acts(slow, in_slow) {
        return Some([in_fast, in_slow]);
    }
    let mut unshared = close.map_or(0, |close| joints[close][1] + 1)..in_slow;
    Some([in_fast, unshared.rfind(|&at| acts(slow, at))?])
}

/// The opcodes in IR or machine IR.
fn operations(text: &str) -> Mnemonics {
    /// They become no machine code, and versions differ in how many they need.
    const FREE: [&str; 7] =
        ["bitcast", "COPY", "SUBREG_TO_REG", "INSERT_SUBREG", "IMPLICIT_DEF", "KILL", "PHI"];
    let mut opcodes = Mnemonics::new();
    for line in text.lines().filter(|line| line.contains("  ") && !line.ends_with(':')) {
        let mut words = line.split_once(" = ").map_or(line, |(_, operation)| operation).split_whitespace();
        let in_machine_ir = words.clone().find(|word| word.starts_with(|c: char| c.is_ascii_uppercase()));
        let opcode =
            in_machine_ir.or(words.next()).filter(|word| !word.ends_with(':') && !FREE.contains(word));
        // Versions choose an immediate's width, as in `ADD64ri8`, at different times.
        if let Some(opcode) = opcode.map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit())) {
            *opcodes.entry(opcode.into()).or_default() += 1;
        }
    }
    opcodes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_histories_part_where_the_lasting_difference_arises() {
        let history = |steps: [&str; 4]| -> Vec<Dump> {
            let dump = |(pass, opcodes): (&str, &str)| Dump {
                pass: pass.into(),
                loops: opcodes.split(' ').map(|opcode| format!("  %1 = {opcode} %0\n")).collect(),
            };
            ["isel", "cse", "greedy", "last"].into_iter().zip(steps).map(dump).collect()
        };
        let fast = history(["ADDri8 COPY", "ADDri8 INC", "ADDri8 INC", "ADDri8 INC"]);
        let slow = history(["ADDri32", "ADDri32", "ADDri32 LOAD LOAD LOAD", "ADDri32 LOAD LOAD LOAD"]);
        assert_eq!(parting(&fast, &slow), Some([2, 2]));
        assert_eq!(parting(&fast, &fast), None);
        let mut renamed = slow;
        renamed[2].pass = "allocator".into();
        assert_eq!(parting(&fast, &renamed), Some([3, 2]));
    }
}
