//! Takes two Clangs apart into front end, optimizer and code generator, and crosses them.
//!
//! An LLVM reads the IR of older ones only. So the builds that lie between the two compilers use the
//! older one up to some stage, and the newer one from there on.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::judge::{Judge, is_fast, is_slow};
use super::trial::Trial;
use crate::passes::pipeline::Pipeline;
use crate::passes::switchboard::Stage;
use crate::passes::version::LlvmVersion;
use crate::passes::{Module, Opt, Tools, ir, module};
use crate::toolchain::{CompileLine, Scratch, process};

/// One build from crossed stages.
#[derive(Clone, Serialize)]
pub struct Crossing {
    /// The version of LLVM at each stage.
    pub frontend: String,
    pub opt: String,
    pub codegen: String,
    /// 0 if the loop is like the old side's, 1 if it is like the new side's.
    pub position: Option<f64>,
}

/// The position halfway between the two crossings that differ only in their optimizer.
pub fn between_optimizers(crossings: &[Crossing]) -> Option<f64> {
    Some(crossings.get(1)?.position?.midpoint(crossings.get(2)?.position?))
}

/// One compiler, in its stages.
#[derive(Clone)]
pub struct Stages {
    /// The side's line, and the whole one of the loop's unit.
    pub line: CompileLine,
    unit: CompileLine,
    pub opt: Opt,
    /// What its front end made of the sources.
    pub modules: Vec<Module>,
    pub pipeline: Pipeline,
    pub back_end: CompileLine,
    pub folder: PathBuf,
}

impl Stages {
    /// `opts` are those that the user gave, the preferred first.
    fn new<'o>(
        judge: &Judge,
        line: &CompileLine,
        mut opts: impl Iterator<Item = &'o Opt>,
        folder: PathBuf,
    ) -> Result<Self> {
        let major = LlvmVersion::of(line)?.major;
        let given = opts.find(|opt| opt.version.major == major).cloned();
        let opt = given.map_or_else(|| Opt::matching(line, judge.request.timeout), Ok)?;
        let (unit, sources) = judge.workshop.unit(line)?;
        let tools = Tools { opt, compiler: Some(unit.clone()), is_compiler_given: true };
        std::fs::create_dir_all(&folder)?;
        let modules = tools.modules(&sources, &folder)?;
        let (pipeline, back_end) = (pipeline(&unit, &tools.opt, &modules[0])?, tools.back_end(&sources)?);
        Ok(Stages { line: line.clone(), unit, opt: tools.opt, modules, pipeline, back_end, folder })
    }

    /// Keeps only the loop's function and what it calls, which makes every trial far quicker.
    fn cut_down(&self, function: &str) -> Result<Stages> {
        let (module, symbol) = self.home(&self.modules, function)?;
        let tool = self.opt.sibling("llvm-extract").context("llvm-extract is not installed")?;
        let path = self.folder.join("cut.bc");
        let mut command = tool.plus(["--recursive", "--keep-const-init", "--func", &symbol]).command();
        process::output(command.arg(&module.path).arg("-o").arg(&path), tool.timeout())?;
        Ok(Stages { modules: vec![Module { path, ..module.clone() }], ..self.clone() })
    }

    /// Runs passes with this compiler's `opt` and options.
    pub fn optimize(&self, pipeline: &Pipeline, modules: &[Module], folder: &Path) -> Result<Vec<Module>> {
        let adopt =
            |module: &Module| Module { llvm_options: module::llvm_options(&self.unit), ..module.clone() };
        self.opt.optimize(&pipeline.to_string(), &modules.iter().map(adopt).collect::<Vec<_>>(), folder)
    }

    /// Generates code for optimized modules.
    pub fn trial(&self, judge: &Judge, modules: &[Module]) -> Result<Trial> {
        judge.workshop.with_modules(&self.line, &self.back_end, modules)
    }

    /// The module that defines a function, and the function's symbol.
    pub fn home<'m>(&self, modules: &'m [Module], function: &str) -> Result<(&'m Module, String)> {
        let scratch = Scratch::new()?;
        for module in modules {
            if let Some((symbol, _)) =
                ir::function(&self.opt.text("verify", module, scratch.path())?, function)
            {
                return Ok((module, symbol.into()));
            }
        }
        anyhow::bail!("the IR of `{}` does not define {function}", self.line)
    }
}

/// The passes that `line` runs. Older Clangs cannot print them, and `opt`'s default then stands in.
fn pipeline(line: &CompileLine, opt: &Opt, module: &Module) -> Result<Pipeline> {
    let asking = line.without_outputs().plus(["-S", "-emit-llvm", "-mllvm", "-print-pipeline-passes", "-o"]);
    // Those would optimize whatever they are given, so they get nothing.
    let mut command = asking.command();
    command.arg(module.path.with_extension("unused")).args(["-Qunused-arguments", "-x", "ir", "-"]);
    let printed = process::run(&mut command, line.timeout())?.stdout.text()?;
    let printed: Pipeline = printed.trim().trim_end_matches(",print").parse()?;
    if !printed.runs().is_empty() && opt.check(&printed.to_string()).is_ok() {
        return Ok(printed);
    }
    let level = match line.flags().iter().rev().find_map(|flag| flag.strip_prefix("-O")) {
        None => "0",
        Some("" | "g") => "1",
        Some(level @ ("0" | "1" | "2" | "s" | "z")) => level,
        Some(_) => "3",
    };
    let switches = [
        ("-fno-vectorize", "loop-vectorize"),
        ("-fno-tree-vectorize", "loop-vectorize"),
        ("-fno-slp-vectorize", "slp-vectorizer"),
    ];
    let off = switches.iter().filter(|(flag, _)| line.flags().iter().any(|given| given == flag));
    Ok(opt
        .spell_out(&format!("default<O{level}>"), module)?
        .without(&off.map(|switch| switch.1).collect::<Vec<_>>()))
}

/// The two compilers by age, which need not be the order in which the user named them.
pub struct ClangPair {
    pub older: Stages,
    pub newer: Stages,
    pub newer_is_slow: bool,
}

impl ClangPair {
    pub fn new(judge: &Judge, [fast, slow]: [&CompileLine; 2], scratch: &Path) -> Result<Self> {
        // Of two `opt`s with one version, the first is the old compiler's.
        let opts = &judge.request.opts;
        let (fast, slow) = rayon::join(
            || Stages::new(judge, fast, opts.iter(), scratch.join("fast")),
            || Stages::new(judge, slow, opts.iter().rev(), scratch.join("slow")),
        );
        let (fast, slow) = (fast?, slow?);
        Ok(match LlvmVersion::of(&fast.line)? <= LlvmVersion::of(&slow.line)? {
            true => ClangPair { older: fast, newer: slow, newer_is_slow: true },
            false => ClangPair { older: slow, newer: fast, newer_is_slow: false },
        })
    }

    /// The same with only the loop's function, if trials need no program.
    pub fn cut_down(&self, judge: &Judge) -> Option<ClangPair> {
        let cut = |stages: &Stages| stages.cut_down(&judge.hotspot.function).ok();
        judge.workshop.needs_only_the_function().then_some(())?;
        let (older, newer) = rayon::join(|| cut(&self.older), || cut(&self.newer));
        Some(ClangPair { older: older?, newer: newer?, newer_is_slow: self.newer_is_slow })
    }

    pub fn slow(&self) -> &Stages {
        if self.newer_is_slow { &self.newer } else { &self.older }
    }

    pub fn fast(&self) -> &Stages {
        if self.newer_is_slow { &self.older } else { &self.newer }
    }

    /// A compiler's version, unless both have the same.
    fn label(&self, stages: &Stages) -> String {
        match self.older.opt.version == self.newer.opt.version {
            false => stages.opt.version.to_string(),
            true if std::ptr::eq(stages, self.fast()) => "old".into(),
            true => "new".into(),
        }
    }

    /// The four builds, from all older to all newer.
    pub fn cross(&self, judge: &Judge) -> Vec<Crossing> {
        let (older, newer) = (&self.older, &self.newer);
        let builds =
            [[older, older, older], [older, older, newer], [older, newer, newer], [newer, newer, newer]];
        let versions = |stages: [&Stages; 3]| stages.map(|stage| self.label(stage));
        let builds =
            builds.map(|stages| (format!("with the stages of {}", versions(stages).join(", ")), stages));
        let positions = judge.positions(&builds, |[front, middle, back], folder| {
            back.trial(judge, &middle.optimize(&middle.pipeline, &front.modules, folder)?)
        });
        let crossing = |((_, stages), position)| {
            let [frontend, opt, codegen] = versions(stages);
            Crossing { frontend, opt, codegen, position }
        };
        builds.into_iter().zip(positions).map(crossing).collect()
    }

    /// The stage whose exchange moves the loop most, and by how much. An error says why there is none.
    pub fn culprit(&self, crossings: &[Crossing]) -> Result<(Stage, f64)> {
        let ends = [crossings.first(), crossings.last()].map(|end| end.and_then(|end| end.position));
        let (fast, slow, sign) =
            if self.newer_is_slow { (ends[0], ends[1], 1.0) } else { (ends[1], ends[0], -1.0) };
        ensure!(
            is_fast(fast) && is_slow(slow),
            "run stage by stage, the compilers do not reproduce the difference"
        );
        let steps = crossings.windows(2).zip([Stage::Codegen, Stage::Opt, Stage::Frontend]);
        let steps =
            steps.filter_map(|(pair, stage)| Some((stage, sign * (pair[1].position? - pair[0].position?))));
        let largest = steps.max_by(|a, b| a.1.total_cmp(&b.1));
        largest.filter(|step| step.1 >= 1.0 / 3.0).context("no one stage makes the difference")
    }
}
