//! Where no experiment finds a pass: the dump at which two compilations of the code part.
//!
//! Two versions differ in trifles from the start, so the first difference says nothing. What is sought is the pass from
//! which on the operations differ at least half as much as they do in the end. One compiler at one level has no such
//! trifles, and there it is the pass from which on they differ at all.

use anyhow::Result;

use super::answer::Answer;
use super::culprit::{Culprit, Joint, Proof, align};
use super::hotspot::{count, distance};
use super::judge::Judge;
use crate::passes::switchboard::{Dump, Stage};
use crate::toolchain::{CompileLine, Family};

/// How much of the final difference must stay from a pass on, for the histories to part there.
pub const MUCH: f64 = 0.5;
const ANY: f64 = f64::MIN_POSITIVE;

/// The stage and the pass; or only the stage, between two vendors. Lines `differ_in_details` if they have one compiler
/// and one level.
pub fn answer(judge: &Judge, lines: [&CompileLine; 2], differ_in_details: bool) -> Result<Answer> {
    let mut answer = Answer::default();
    let dumps =
        |line| judge.ask(line, |switchboard, source| switchboard.dumps(source, &judge.hotspot.focus()));
    let (fast, slow) = rayon::join(|| dumps(lines[0]), || dumps(lines[1]));
    let (fast, slow) = (fast?, slow?);
    let is_gcc = [lines[0].family()?, lines[1].family()?].map(|family| family == Family::Gcc);
    let share = if differ_in_details { ANY } else { MUCH };
    if is_gcc[0] != is_gcc[1] {
        if let Some((stage, why)) = between_vendors(&fast, &slow) {
            (answer.stage, answer.why_none) = (Some(stage), Some(why));
        }
    } else if let Some([in_fast, in_slow]) = find(&fast, &slow, relative_gap, share) {
        let stage = if in_slow == 0 { Stage::Frontend } else { slow[in_slow].stage };
        let old_side_after = Some(fast[in_fast].code.clone());
        answer.stage = Some(stage);
        if stage != Stage::Frontend {
            answer.name(Culprit { old_side_after, ..Culprit::in_dumps(&slow, in_slow, Proof::Parting) });
        }
    }
    Ok(answer)
}

/// The operations that one dump has and the other lacks, both ways.
pub fn gap(first: &Dump, second: &Dump) -> f64 {
    distance(&count(&first.operations), &count(&second.operations))
}

/// For dumps from the front end on, whose sizes differ widely.
fn relative_gap(first: &Dump, second: &Dump) -> f64 {
    gap(first, second) / (first.operations.len() + second.operations.len()).max(1) as f64
}

/// The places of that pass in the two histories.
pub fn find(fast: &[Dump], slow: &[Dump], gap: fn(&Dump, &Dump) -> f64, share: f64) -> Option<[usize; 2]> {
    let [fast_passes, slow_passes] =
        [fast, slow].map(|dumps| dumps.iter().map(|dump| dump.pass.as_str()).collect::<Vec<_>>());
    let shared = |Joint { runs: [first, second], .. }| first.zip(second).map(<[usize; 2]>::from);
    let joints: Vec<_> = align(&fast_passes, &slow_passes).into_iter().flat_map(shared).collect();
    let gaps: Vec<_> = joints.iter().map(|&[first, second]| gap(&fast[first], &slow[second])).collect();
    let last = *gaps.last().filter(|last| **last > 0.0)?;
    let Some(close) = gaps.iter().rposition(|gap| *gap < last * share) else {
        return joints.first().copied();
    };
    let [in_fast, in_slow] = *joints.get(close + 1)?;
    // The work may be that of an earlier pass, which only the slow side runs, or under another name.
    let acts = |dumps: &[Dump], at: usize| at > 0 && dumps[at].operations != dumps[at - 1].operations;
    if acts(fast, in_fast) || acts(slow, in_slow) {
        return Some([in_fast, in_slow]);
    }
    Some([in_fast, (joints[close][1] + 1..in_slow).rfind(|&at| acts(slow, at))?])
}

/// GCC and LLVM share no pass, so their code is compared once, in outline, as it leaves the optimizer.
fn between_vendors(fast: &[Dump], slow: &[Dump]) -> Option<(Stage, String)> {
    let outline = |dumps: &[Dump]| {
        let last = dumps.iter().rfind(|dump| dump.stage == Stage::Opt)?;
        let has_vectors = last.code.contains("vector(")
            || last.code.contains(" x i")
            || last.code.contains(" x float>")
            || last.code.contains(" x double>");
        let is_work = |operation: &&String| {
            !["phi", "br", "getelementptr", "zext", "sext", "trunc"].contains(&&***operation)
        };
        Some((last.operations.iter().filter(is_work).count(), has_vectors))
    };
    let outlines = [outline(fast)?, outline(slow)?];
    let [(old, old_has_vectors), (new, new_has_vectors)] = outlines;
    let differ = old_has_vectors != new_has_vectors || old.max(new) * 2 > old.min(new) * 3;
    let [old, new] = outlines.map(|(size, has_vectors)| {
        format!("{size} operations {} vectors", if has_vectors { "with" } else { "without" })
    });
    let (stage, guess) =
        if differ { (Stage::Opt, "have parted by then") } else { (Stage::Codegen, "probably part later") };
    Some((
        stage,
        format!(
            "The two vendors share no pass. The old optimizer leaves {old}, and the new {new}, so they {guess}."
        ),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::passes::switchboard::llvm_dump;

    #[test]
    fn the_histories_part_where_the_lasting_difference_arises() {
        let history = |steps: [&str; 4]| -> Vec<Dump> {
            let dump = |(pass, opcodes): (&str, &str)| {
                let code: String = opcodes.split(' ').map(|opcode| format!("  %1 = {opcode} %0\n")).collect();
                Dump {
                    pass: pass.into(),
                    stage: Stage::Codegen,
                    operations: llvm_dump::operations(&code),
                    code,
                }
            };
            ["isel", "cse", "greedy", "last"].into_iter().zip(steps).map(dump).collect()
        };
        let fast = history(["ADDri8 COPY", "ADDri8 INC", "ADDri8 INC", "ADDri8 INC"]);
        let slow = history(["ADDri32", "ADDri32", "ADDri32 LOAD LOAD LOAD", "ADDri32 LOAD LOAD LOAD"]);
        assert_eq!(find(&fast, &slow, gap, MUCH), Some([2, 2]));
        assert_eq!(find(&fast, &fast, gap, MUCH), None);
        let trifle =
            history(["ADDri8", "ADDri8 DEC", "ADDri8 LOAD LOAD LOAD LOAD", "ADDri8 LOAD LOAD LOAD LOAD"]);
        assert_eq!([MUCH, ANY].map(|share| find(&fast, &trifle, gap, share)), [Some([2, 2]), Some([1, 1])]);
        let mut renamed = slow;
        renamed[2].pass = "allocator".into();
        assert_eq!(find(&fast, &renamed, gap, MUCH), Some([3, 2]));
    }
}
