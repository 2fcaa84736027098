//! Clang, rustc and `llc`, and the linkers under LTO. Each passes LLVM's options on in its own way.
//!
//! Before LLVM 21 no option drops any pass by name, but most that matter have one of their own.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{Dump, Edit, Focus, Stage, Switch, Switchboard, llvm_dump};
use crate::binary::display_name;
use crate::cause::CauseKind::{self, *};
use crate::passes::version::LlvmVersion;
use crate::passes::{ir, module};
use crate::toolchain::{CompileLine, Family, Scratch};

/// A pass, the options that turn it or a part of it off, and the causes that it bears on.
type Lever = (&'static str, &'static str, &'static [CauseKind]);

#[rustfmt::skip]
const OF_THE_OPTIMIZER: [Lever; 23] = [
    ("loop-vectorize", "-hoist-runtime-checks=false", &[RunTimeCheckFails]),
    ("loop-vectorize", "-force-vector-width=1 -force-vector-interleave=1", &[Vectorization, Gather, Shuffles, ShortTrips, RunTimeCheckFails]),
    ("slp-vectorizer", "-slp-threshold=99999", &[Vectorization, StoreForwarding, Shuffles]),
    ("loop-unroll-full", "-unroll-full-max-count=16", &[FullyUnrolled, Unrolling, InnerLoops, Spills]),
    ("loop-unroll-full", "-unroll-full-max-count=1", &[FullyUnrolled, Unrolling, InnerLoops, Spills]),
    ("loop-unroll", "-unroll-runtime=false -unroll-allow-partial=false", &[Unrolling, ShortTrips]),
    ("loop-idiom", "-disable-loop-idiom-all", &[Call, LibraryCall]),
    ("inline", "-inline-threshold=-99999 -inlinehint-threshold=-99999", &[Call, CallsReplaceCode, Recursion]),
    ("constraint-elimination", "-enable-constraint-elimination=false", &[BoundsChecks]),
    ("simplifycfg", "-two-entry-phi-node-folding-threshold=0 -phi-node-folding-threshold=0", &[Branch, Misprediction, MispredictionRisk]),
    ("simplifycfg", "-simplifycfg-sink-common=false -simplifycfg-hoist-common=false", &[Branch, Dispatch]),
    ("jump-threading", "-jump-threading-threshold=0", &[Branch, Misprediction, MispredictionRisk]),
    ("simple-loop-unswitch", "-unswitch-threshold=0", &[Branch, Version]),
    ("licm", "-disable-licm-promotion", &[Spills, MemoryDependency]),
    ("gvn", "-enable-pre=false -enable-load-pre=false", &[Spills, Vectorization]),
    ("indvars", "-indvars-widen-indvars=false", &[Instructions]),
    ("indvars", "-disable-lftr", &[Instructions]),
    ("loop-rotate", "-rotation-max-header-size=0", &[]),
    ("loop-unroll", "-unroll-allow-peeling=false", &[]),
    ("vector-combine", "-disable-vector-combine", &[Shuffles]),
    ("instcombine", "-instcombine-code-sinking=false", &[]),
    ("loop-load-elim", "-runtime-check-per-loop-load-elim=0", &[MemoryDependency]),
    ("dfa-jump-threading", "-enable-dfa-jump-thread=false", &[Dispatch]),
];

/// In the order in which they run.
#[rustfmt::skip]
pub const OF_THE_GENERATOR: [Lever; 27] = [
    ("loop-reduce", "-disable-lsr", &[Instructions, Spills]),
    ("consthoist", "-disable-constant-hoisting", &[]),
    ("partially-inline-libcalls", "-disable-partial-libcall-inlining", &[]),
    ("select-optimize", "-aarch64-select-opt=false", &[]),
    ("interleaved-access", "-lower-interleaved-accesses=false", &[]),
    ("codegenprepare", "-disable-cgp", &[Branch]),
    ("early-tailduplication", "-disable-early-taildup", &[Dispatch]),
    ("aarch64-condopt", "-aarch64-enable-condopt=false", &[]),
    ("aarch64-ccmp", "-aarch64-enable-ccmp=false", &[]),
    ("early-ifcvt", "-disable-early-ifcvt", &[Branch]),
    ("machine-combiner", "-x86-machine-combiner=false", &[Dependency]),
    ("machine-combiner", "-aarch64-enable-mcr=false", &[]),
    ("x86-cmov-conversion", "-x86-cmov-converter=false", &[Branch, Misprediction, MispredictionRisk]),
    ("early-machinelicm", "-disable-machine-licm", &[Spills]),
    ("machine-cse", "-disable-machine-cse", &[]),
    ("machine-sink", "-disable-machine-sink", &[]),
    ("peephole-opt", "-disable-peephole", &[]),
    ("x86-optimize-leas", "-disable-x86-lea-opt", &[]),
    ("x86-avoid-sfb", "-x86-disable-avoid-SFB", &[StoreForwarding]),
    ("machine-scheduler", "-enable-misched=false", &[Spills]),
    ("machine-cp", "-disable-copyprop", &[]),
    ("branch-folder", "-disable-branch-fold", &[Dispatch]),
    ("tailduplication", "-disable-tail-duplicate", &[Dispatch]),
    ("aarch64-ldst-opt", "-aarch64-enable-ldst-opt=false", &[]),
    ("postmisched", "-enable-post-misched=false", &[]),
    ("block-placement", "-disable-block-placement", &[]),
    ("x86-fixup-bw-insts", "-fixup-byte-word-insts=false", &[]),
];

/// The options for which there is a documented flag: Clang's, and rustc's.
const DOCUMENTED: [(&str, [&str; 2]); 2] = [
    ("-force-vector-width", ["-fno-vectorize", "-Cno-vectorize-loops"]),
    ("-slp-threshold", ["-fno-slp-vectorize", "-Cno-vectorize-slp"]),
];

/// The first version with `-opt-disable`.
const DROPS_ANY_PASS: u32 = 22;

pub struct Llvm {
    pub line: CompileLine,
    pub family: Family,
    pub is_optimized_at_link: bool,
}

impl Llvm {
    /// The flags that hand these options to LLVM, wherever it runs.
    fn passing<'a>(&self, options: impl IntoIterator<Item = &'a str>, reaches_link: bool) -> Vec<String> {
        let flags = |option: &str| match self.family {
            Family::Rustc => vec![format!("-Cllvm-args={option}")],
            Family::Llc => vec![option.into()],
            _ if reaches_link => vec!["-mllvm".into(), option.into(), format!("-Wl,-plugin-opt={option}")],
            _ => vec!["-mllvm".into(), option.into()],
        };
        options.into_iter().flat_map(flags).collect()
    }

    fn switch(&self, (pass, options, causes): Lever, stage: Stage) -> Switch {
        // Clang's flags for the vectorizers do not reach the linker's.
        let documented =
            DOCUMENTED.iter().find(|(known, _)| options.starts_with(known)).and_then(|(_, flags)| match self
                .family
            {
                Family::Rustc => Some(flags[1]),
                Family::Clang if !self.is_optimized_at_link => Some(flags[0]),
                _ => None,
            });
        let flags = documented.map_or_else(
            || self.passing(options.split(' '), self.is_optimized_at_link),
            |flag| vec![flag.into()],
        );
        Switch {
            pass: Some(pass.into()),
            stage,
            flags,
            causes: Some(causes).filter(|causes| !causes.is_empty() || stage == Stage::Opt),
        }
    }

    /// The option that has only these functions printed, if `source` has any, and the size of its IR.
    fn filter(&self, source: &Path, functions: &[String]) -> Result<Option<(String, usize)>> {
        if self.family == Family::Llc {
            return Ok(None);
        }
        let text = module::unoptimized_text(&self.line, source, &Scratch::new()?.path().join("module.ll"))?;
        let symbols = ir::functions(&text).map(|(symbol, _)| symbol);
        let symbols: Vec<_> = symbols.filter(|symbol| functions.contains(&display_name(symbol))).collect();
        Ok((!symbols.is_empty()).then(|| (format!("-filter-print-funcs={}", symbols.join(",")), text.len())))
    }

    /// What LLVM prints with these options.
    fn print<'a>(&self, source: &Path, options: impl IntoIterator<Item = &'a str>) -> Result<String> {
        let own: &[&str] = match self.family {
            Family::Rustc => &["--emit=obj", "-Ccodegen-units=1", "-Cdebuginfo=1", "-Clinker-plugin-lto=no"],
            _ => &["-c", "-gline-tables-only", "-fno-lto", "-fno-discard-value-names", "-Qunused-arguments"],
        };
        let line = self.line.without_outputs().plus(own.iter().copied()).plus(self.passing(options, false));
        module::compile(&line, source, &Scratch::new()?.path().join("object"))?.stderr.text()
    }

    /// The optimizer's passes, as `-opt-bisect-limit` lists them for a small function.
    fn all_passes(&self) -> Result<Vec<String>> {
        let scratch = Scratch::new()?;
        let (name, text, flags): (_, _, &[&str]) = match self.family {
            Family::Rustc => (
                "probe.rs",
                "#[no_mangle] pub fn probe(a: &mut [u8]) { for x in a { *x ^= *x >> 1 } }",
                &["--crate-type=lib", "--emit=llvm-ir", "-Copt-level=3"],
            ),
            _ => (
                "probe.c",
                "void probe(char *a) { while (*a) *a++ ^= 1; }",
                &["-x", "c", "-S", "-emit-llvm", "-O3"],
            ),
        };
        let source = scratch.path().join(name);
        std::fs::write(&source, text)?;
        let line =
            self.line.with_flags(flags.iter().copied()).plus(self.passing(["-opt-bisect-limit=-1"], false));
        let listed = module::compile(&line, &source, &scratch.path().join("probe.ll"))?.stderr.text()?;
        let names =
            listed.lines().filter_map(|row| Some(row.split_once(") ")?.1.split(' ').next()?.to_string()));
        Ok(std::collections::BTreeSet::from_iter(names).into_iter().collect())
    }
}

impl Switchboard for Llvm {
    fn switches(&self) -> Result<Vec<Switch>> {
        let optimizer = OF_THE_OPTIMIZER.into_iter().filter(|_| self.family != Family::Llc);
        let mut switches: Vec<_> = optimizer.map(|entry| self.switch(entry, Stage::Opt)).collect();
        switches.extend(OF_THE_GENERATOR.map(|entry| self.switch(entry, Stage::Codegen)));
        if self.family != Family::Llc && LlvmVersion::of(&self.line)?.major >= DROPS_ANY_PASS {
            for pass in self.all_passes()? {
                let flags = self.passing([&*format!("-opt-disable={pass}")], self.is_optimized_at_link);
                switches.push(Switch { pass: Some(pass), stage: Stage::Opt, flags, causes: None });
            }
        }
        Ok(switches)
    }

    fn edits(&self, pass: &str, source: &Path, focus: &Focus) -> Result<Vec<Edit>> {
        static HEADING: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m)^.*\*\*\* IR Dump (Before|After) .*\*\*\*:?").expect("a valid pattern")
        });
        /// Only a whole module says which line a loop is from, and it is printed twice for each run.
        const LARGEST_TO_PRINT: usize = 1 << 20;
        let Some((filter, size)) = self.filter(source, &focus.functions)? else { return Ok(Vec::new()) };
        let is_whole = size <= LARGEST_TO_PRINT && OF_THE_GENERATOR.iter().all(|lever| lever.0 != pass);
        let [before, after] = ["before", "after"].map(|when| format!("-print-{when}={pass}"));
        let options =
            [&*before, &after, &filter].into_iter().chain(is_whole.then_some("-print-module-scope"));
        let printed = self.print(source, options)?;
        let dumps: Vec<_> = HEADING.captures_iter(&printed).zip(HEADING.split(&printed).skip(1)).collect();
        let code = |text: &str| {
            let found = is_whole.then(|| ir::source_loop(text, &focus.functions[0], *focus.lines.start()));
            ir::renumbered(&found.map_or_else(|| ir::readable(text), Option::unwrap_or_default))
        };
        let edit = |at: usize| {
            // A loop that the pass removed has no dump after it.
            let after =
                dumps.get(at + 1).filter(|(heading, _)| &heading[1] == "After").map_or("", |dump| dump.1);
            Edit { before: code(dumps[at].1), after: code(after) }
        };
        Ok((0..dumps.len()).filter(|&at| &dumps[at].0[1] == "Before").map(edit).collect())
    }

    fn dumps(&self, source: &Path, focus: &Focus) -> Result<Vec<Dump>> {
        let Some((filter, _)) = self.filter(source, &focus.functions[..1])? else { return Ok(Vec::new()) };
        Ok(llvm_dump::dumps(&self.print(source, ["-print-after-all", &filter])?, |_| true))
    }
}
