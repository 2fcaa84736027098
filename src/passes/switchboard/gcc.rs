//! GCC and gfortran. `-fdump-passes` lists the passes, and `-fdisable-…` drops any. Both reach the link under LTO.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::{Dump, Edit, Focus, Stage, Switch, Switchboard, gcc_dump};
use crate::cause::CauseKind::{self, *};
use crate::passes::module;
use crate::toolchain::{CompileLine, Scratch, flags, process};

/// The passes that most often matter: the documented flag that drops each, if any, and the causes that it bears on.
#[rustfmt::skip]
const USUAL: [(&str, &str, &[CauseKind]); 31] = [
    ("slp", "-fno-tree-slp-vectorize", &[Vectorization, StoreForwarding, Shuffles]),
    ("vect", "-fno-tree-loop-vectorize", &[Vectorization, OuterVectorization, Gather, Shuffles, ShortTrips, RunTimeCheckFails]),
    ("linterchange", "-fno-loop-interchange", &[Interchange, Stride, CacheMisses]),
    ("cunroll", "", &[Unrolling, FullyUnrolled, InnerLoops, Spills]),
    ("cunrolli", "", &[Unrolling, FullyUnrolled, InnerLoops, Spills, Vectorization]),
    ("inline", "-fno-inline", &[Call, CallsReplaceCode, Recursion, Spills]),
    ("devirt", "-fno-devirtualize-speculatively", &[Call, CallsReplaceCode]),
    ("ldist", "-fno-tree-loop-distribute-patterns", &[Call, LibraryCall, Distribution]),
    ("tracer", "-fno-tracer", &[Branch, Misprediction, MispredictionRisk]),
    ("split-paths", "-fno-split-paths", &[Branch, Misprediction, MispredictionRisk]),
    ("ce", "-fno-if-conversion -fno-if-conversion2", &[Branch, Misprediction, MispredictionRisk, Dependency]),
    ("phiopt", "-fno-ssa-phiopt", &[Branch, Misprediction, MispredictionRisk]),
    ("modref", "-fno-ipa-modref", &[Prefetch, CacheMisses]),
    ("compgotos", "", &[Dispatch, Misprediction, MispredictionRisk]),
    ("unswitch", "-fno-unswitch-loops", &[Branch, Version]),
    ("unrolljam", "-fno-loop-unroll-and-jam", &[UnrollAndJam, Nest]),
    ("loop2_unroll", "-fno-unroll-loops", &[Unrolling]),
    ("lim", "-fno-tree-loop-im", &[Spills, MemoryDependency]),
    ("pre", "-fno-tree-pre", &[Spills, Vectorization]),
    ("ivopts", "-fno-ivopts", &[Spills, Instructions]),
    ("reassoc", "-fno-tree-reassoc", &[Dependency]),
    ("widening_mul", "-ffp-contract=off", &[Dependency]),
    ("pcom", "-fno-predictive-commoning", &[Spills]),
    ("sink", "-fno-tree-sink", &[Branch]),
    ("threadfull", "-fno-thread-jumps", &[Branch]),
    ("dom", "-fno-tree-dominator-opts", &[Branch]),
    ("ch", "-fno-tree-ch", &[]),
    ("store-merging", "-fno-store-merging", &[StoreForwarding]),
    ("stv", "-mno-stv", &[Dependency]),
    ("bbro", "-fno-reorder-blocks", &[Branch]),
    ("sched", "-fno-schedule-insns -fno-schedule-insns2", &[]),
];

/// They hold other passes, or keep books for them.
#[rustfmt::skip]
const SCAFFOLDS: [&str; 14] = [
    "loop", "loopinit", "loopdone", "loop2_init", "loop2_done", "fix_loops", "no_loop", "early_optimizations", "crited",
    "ipa_oacc_kernels", "ealias", "alias", "dfinit", "postreload",
];

pub struct Gcc {
    pub line: CompileLine,
}

impl Gcc {
    /// The runs that are switched on, in order, by names such as `tree-fre3`.
    fn running(&self, more: &[&str]) -> Result<Vec<String>> {
        let scratch = Scratch::new()?;
        let source = scratch.path().join("probe.c");
        std::fs::write(&source, "int probe(void) { return 0; }\n")?;
        let mut own = self.line.parsed();
        own.retain(|flag| ["-O", "-f", "-m", "--param"].iter().any(|start| flag.first().starts_with(start)));
        let line = self
            .line
            .with_flags(flags::words(own))
            .plus(["-fno-lto", "-fno-whole-program", "-w", "-S", "-fdump-passes"])
            .plus(more.iter().copied());
        let listed = module::compile(&line, &source, &scratch.path().join("probe.s"))?.stderr.text()?;
        Ok(switched_on(&listed))
    }

    fn dump(&self, source: &Path, flags: impl Iterator<Item = String>, folder: &Path) -> Result<()> {
        let line = self.line.confined(source, folder).plus(["-fno-lto", "-g0", "-c"]).plus(flags);
        module::compile(&line, source, &folder.join("object")).map(drop)
    }

    /// Each enabled optimization flag, turned off.
    fn negated_flags(&self) -> Result<Vec<String>> {
        let settings = settings(&self.line)?.into_values();
        let is_on = |flag: &String| !flag.starts_with("-fno-") && !flag.contains('=');
        Ok(settings
            .filter(is_on)
            .filter_map(|flag| Some(format!("-fno-{}", flag.strip_prefix("-f")?)))
            .collect())
    }
}

impl Switchboard for Gcc {
    fn switches(&self) -> Result<Vec<Switch>> {
        let (running, required) = (self.running(&[])?, self.running(&["-O0"])?);
        let mut runs = BTreeMap::<&str, Vec<&String>>::new();
        running.iter().for_each(|run| runs.entry(pass_of(run)).or_default().push(run));
        let switch = |pass: &str, flags: Vec<String>| {
            let is_late = runs.get(pass).is_some_and(|runs| runs.iter().all(|run| run.starts_with("rtl-")));
            Switch {
                pass: runs.contains_key(pass).then(|| pass.into()),
                stage: if is_late { Stage::Codegen } else { Stage::Opt },
                flags,
                causes: None,
            }
        };
        let disabling = |pass: &str| runs[pass].iter().map(|run| format!("-fdisable-{run}")).collect();
        let mut switches = Vec::new();
        for (pass, flags, causes) in USUAL.into_iter().filter(|(pass, ..)| runs.contains_key(pass)) {
            let flags =
                if flags.is_empty() { disabling(pass) } else { flags.split(' ').map(String::from).collect() };
            switches.push(Switch { causes: Some(causes), ..switch(pass, flags) });
        }
        // Either of the two unrolls what the other leaves.
        let unrollers =
            switches.iter().filter(|switch| matches!(switch.pass.as_deref(), Some("cunroll" | "cunrolli")));
        let both = unrollers
            .cloned()
            .reduce(|first, second| Switch { flags: [first.flags, second.flags].concat(), ..first });
        switches.extend(both);
        for flag in self.negated_flags()? {
            let pass =
                flag.trim_start_matches("-fno-").trim_start_matches("tree-").trim_start_matches("ipa-");
            switches.push(switch(pass, vec![flag.clone()]));
        }
        let is_optional = |pass: &&&str| {
            !SCAFFOLDS.contains(*pass) && !runs[**pass].iter().any(|run| required.contains(run))
        };
        switches.extend(runs.keys().filter(is_optional).map(|pass| switch(pass, disabling(pass))));
        let mut seen = std::collections::HashSet::new();
        switches.retain(|switch| seen.insert(switch.flags.clone()));
        Ok(switches)
    }

    fn edits(&self, pass: &str, source: &Path, focus: &Focus) -> Result<Vec<Edit>> {
        let scratch = Scratch::new()?;
        let running = self.running(&[])?;
        // A dump shows the end of a run, so its start is in the dump of a run just before it.
        let places: Vec<_> = (0..running.len()).filter(|&at| pass_of(&running[at]) == pass).collect();
        let window = |at: usize| &running[at.saturating_sub(3)..=at];
        let file = |run: &String| scratch.path().join(run);
        let dump = |run: &String| format!("-fdump-{run}-lineno={}", file(run).display());
        self.dump(source, places.iter().flat_map(|&at| window(at)).map(dump), scratch.path())?;
        let edit = |at: usize| {
            let code = |run: &String| gcc_dump::code_in(&crate::text::read(&file(run)).ok()?, focus);
            let (own, earlier) = window(at).split_last()?;
            Some(Edit { before: earlier.iter().rev().find_map(code)?, after: code(own)? })
        };
        Ok(places.into_iter().filter_map(edit).collect())
    }

    fn dumps(&self, source: &Path, focus: &Focus) -> Result<Vec<Dump>> {
        /// The dumps take some thousand times as much room.
        const LARGEST_SOURCE: u64 = 1 << 20;
        ensure!(source.metadata()?.len() <= LARGEST_SOURCE, "{} is too large to dump", source.display());
        let scratch = Scratch::new()?;
        let all = ["tree-all-lineno", "ipa-all-lineno", "rtl-all"].map(|dumps| format!("-fdump-{dumps}"));
        let folder = ["-dumpdir".into(), scratch.path().join("").display().to_string()];
        self.dump(source, all.into_iter().chain(folder), scratch.path())?;
        // Their names end as in `.174t.vect`, and so sort in the order of the passes.
        let mut files: Vec<_> = scratch.path().read_dir()?.flatten().map(|file| file.path()).collect();
        files.sort();
        let dump = |file: &PathBuf| {
            let (number, run) = file.file_name()?.to_str()?.rsplit_once('.')?;
            let code = gcc_dump::code_in(&crate::text::read(file).ok()?, focus)?;
            let stage = if number.ends_with('r') { Stage::Codegen } else { Stage::Opt };
            Some(Dump {
                pass: without_number(run).into(),
                stage,
                operations: gcc_dump::operations(&code),
                code,
            })
        };
        Ok(files.par_iter().filter_map(dump).collect())
    }
}

/// The rows of `-fdump-passes` that are on, with all the rows that they are indented under.
fn switched_on(listed: &str) -> Vec<String> {
    let mut off_from = None;
    let row = |row: &str| {
        let (name, state) = row.rsplit_once(':')?;
        let depth = name.len() - name.trim_start().len();
        off_from = off_from.filter(|outer| depth > *outer);
        let is_on = state.trim().starts_with("ON") && !state.contains("FORCED_OFF");
        // The loop passes are gated on a function's having loops, which the probe has not.
        if !is_on && !matches!(name.trim(), "tree-loop" | "rtl-loop2" | "rtl-postreload" | "*all-postreload")
        {
            off_from = off_from.or(Some(depth));
        }
        (is_on && off_from.is_none() && !name.trim().contains([' ', '*'])).then(|| name.trim().to_string())
    };
    listed.lines().filter_map(row).collect()
}

/// `fre` for `tree-fre3`.
fn pass_of(run: &str) -> &str {
    without_number(run.split_once('-').map_or(run, |parts| parts.1))
}

fn without_number(run: &str) -> &str {
    run.trim_end_matches(|c: char| c.is_ascii_digit())
}

/// For each of GCC's optimization settings, the flag that gives it the value that it has under `line`.
pub fn settings(line: &CompileLine) -> Result<BTreeMap<String, String>> {
    let mut command = line.without_outputs().plus(["-Q", "--help=optimizers", "--help=params"]).command();
    // GCC compiles a dummy file for this, and flags such as `-gsplit-dwarf` write files beside its object.
    let scratch = Scratch::new()?;
    command.arg("-dumpdir").arg(scratch.path().join(""));
    let listed = process::output(command.env("LC_ALL", "C"), line.timeout())?.stdout.text()?;
    Ok(listed.lines().filter_map(setting).collect())
}

fn setting(row: &str) -> Option<(String, String)> {
    let [option, value] = row.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    match (option.rsplit_once('='), value) {
        (None, "[enabled]") => Some((option.into(), option.into())),
        (None, "[disabled]") => Some((option.into(), format!("-fno-{}", option.strip_prefix("-f")?))),
        (Some((name, _)), _) if !value.starts_with('[') => {
            Some((format!("{name}="), format!("{name}={value}")))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_under_one_that_is_off_does_not_run() {
        let listed = "   ipa-oacc  :  OFF\n      tree-ch1  :  ON\n   *all  :  ON\n      tree-ch2  :  ON\n      tree-vect :  OFF\n";
        assert_eq!(switched_on(listed), ["tree-ch2"]);
    }

    #[test]
    fn rows_of_help_become_flags() {
        let flag = |row| setting(row).map(|found| found.1);
        assert_eq!(flag("  -fpeel-loops   \t[disabled]").unwrap(), "-fno-peel-loops");
        assert_eq!(flag("  -fvect-cost-model=[unlimited|cheap] \tcheap").unwrap(), "-fvect-cost-model=cheap");
        assert_eq!(
            flag("  --param=inline-min-speedup=<0,100> \t15").unwrap(),
            "--param=inline-min-speedup=15"
        );
        assert_eq!(flag("  -fira-region=[one|all] \t[default]"), None);
    }
}
