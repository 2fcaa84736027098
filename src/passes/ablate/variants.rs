//! Decides which variants of a pipeline to try, and builds them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::passes::digest::digest;
use crate::passes::hints::{nearest, optnone_note};
use crate::passes::pipeline::Pipeline;
use crate::passes::{Module, Opt, Tools, ir, module};
use crate::project::Project;
use crate::toolchain::CompileLine;
use crate::toolchain::progress;

pub struct Request<'a> {
    pub tools: &'a Tools,
    pub inputs: &'a [PathBuf],
    pub pipeline: &'a str,
    pub plan: Removals<'a>,
    pub cpu: Option<String>,
    /// The project whose program each variant is linked into, and the unit that it replaces.
    pub home: Option<(&'a Project, usize)>,
}

#[derive(Clone, Copy)]
pub enum Removals<'a> {
    EachPass,
    EachGroup(&'a [PassGroup]),
    /// Another pipeline.
    Against(&'a str),
}

/// `NAME=PASS,PASS…`, or just the passes.
#[derive(Clone)]
pub struct PassGroup {
    name: String,
    passes: Vec<String>,
}

impl std::str::FromStr for PassGroup {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, passes) = text.split_once('=').unwrap_or((text, text));
        let passes: Vec<String> = passes.split(',').map(|pass| pass.trim().into()).collect();
        ensure!(
            !name.is_empty() && !passes.contains(&String::new()),
            "expected NAME=PASS,PASS…, such as loops=licm,indvars"
        );
        Ok(PassGroup { name: name.into(), passes })
    }
}

pub struct Specification {
    pub name: String,
    pub dropped: Vec<String>,
    pipeline: String,
}

pub struct Built {
    optimized: Optimized,
    /// Compiled, and not yet linked.
    pub project: Project,
    /// Equal for equal machine code.
    pub digest: u64,
}

#[derive(Clone)]
struct Optimized {
    modules: Vec<Module>,
    hash: u64,
}

pub struct Builder<'a> {
    request: &'a Request<'a>,
    modules: Vec<Module>,
    back_end: CompileLine,
    scratch: &'a Path,
}

impl<'a> Builder<'a> {
    pub fn new(request: &'a Request, scratch: &'a Path, notes: &mut Vec<String>) -> Result<Self> {
        request.tools.opt.check(request.pipeline)?;
        let mut modules = request.tools.modules(request.inputs, scratch)?;
        for (at, (module, input)) in modules.iter_mut().zip(request.inputs).enumerate() {
            if module::is_ir(input) {
                let text = request.tools.opt.text("verify", module, scratch)?;
                let exempt = ir::count_optnone(&text);
                notes.extend((exempt > 0).then(|| optnone_note(exempt)));
                if !text.contains("\n!llvm.dbg.cu = ") {
                    let path = scratch.join(format!("lined{at}.ll"));
                    add_lines(&request.tools.opt, module, &path)?;
                    module.path = path;
                }
            }
        }
        Ok(Builder { request, modules, back_end: request.tools.back_end(request.inputs)?, scratch })
    }

    /// The whole pipeline, built, and the variants to hold against it.
    pub fn plan(&self, notes: &mut Vec<String>) -> Result<(Arc<Built>, Vec<Specification>)> {
        let Request { tools, pipeline: written, .. } = self.request;
        let as_written = Arc::new(self.generate(self.optimize(written, "written")?)?);
        let groups = match self.request.plan {
            Removals::Against(other) => {
                tools.opt.check(other)?;
                return Ok((
                    as_written,
                    vec![Specification { name: other.into(), dropped: vec![], pipeline: other.into() }],
                ));
            }
            Removals::EachGroup(groups) => Some(groups),
            Removals::EachPass => None,
        };
        let pipeline = tools.opt.spell_out(written, &self.modules[0])?;
        let specifications = specify(&pipeline, groups)?;
        let whole = self.finish(self.optimize(&pipeline.to_string(), "whole")?, &as_written)?;
        if whole.digest != as_written.digest {
            notes.push(format!(
                "Spelled out pass by pass, the pipeline gives other code than `{written}`: LLVM {} does not \
                 print every option. Variants are compared with the spelled-out one.",
                tools.opt.version
            ));
        }
        Ok((whole, specifications))
    }

    /// Each variant, or why it failed.
    pub fn build(
        &self,
        specifications: &[Specification],
        whole: &Arc<Built>,
    ) -> Vec<Result<Arc<Built>, String>> {
        let shown = progress::counting("building variants", 2 * specifications.len());
        let step = |error: anyhow::Error| format!("{error:#}");
        let optimize = |(at, variant): (usize, &Specification)| {
            self.optimize(&variant.pipeline, &at.to_string()).map_err(step)
        };
        let optimized: Vec<_> =
            specifications.par_iter().enumerate().map(optimize).inspect(|_| shown.inc(1)).collect();
        let origins = first_equals(optimized.iter().map(|found| found.as_ref().ok().map(|found| found.hash)));
        let finish = |(at, optimized): (usize, Result<Optimized, String>)| {
            (origins[at] == at).then(|| self.finish(optimized?, whole).map_err(step))
        };
        let built: Vec<_> =
            optimized.into_par_iter().enumerate().map(finish).inspect(|_| shown.inc(1)).collect();
        origins.iter().filter_map(|&origin| built[origin].clone()).collect()
    }

    fn optimize(&self, pipeline: &str, name: &str) -> Result<Optimized> {
        let folder = self.scratch.join(name);
        let modules = self.request.tools.opt.optimize(pipeline, &self.modules, &folder)?;
        Ok(Optimized { hash: module::hash(&modules)?, modules })
    }

    /// Generates code, unless `known` has the same IR.
    fn finish(&self, optimized: Optimized, known: &Arc<Built>) -> Result<Arc<Built>> {
        Ok(if optimized.hash == known.optimized.hash {
            known.clone()
        } else {
            Arc::new(self.generate(optimized)?)
        })
    }

    fn generate(&self, optimized: Optimized) -> Result<Built> {
        let project = module::recipe(&self.back_end, &optimized.modules).compile()?;
        let project = match self.request.home {
            Some((home, unit)) => home.with_code_of(&[unit], project),
            None => project,
        };
        Ok(Built { digest: digest(&project.code)?, project, optimized })
    }

    /// The IR of the input and of two variants, as text.
    pub fn texts(&self, [first, second]: [&Built; 2]) -> Result<[String; 3]> {
        let text = |modules: &[Module]| -> Result<String> {
            modules.iter().map(|module| self.request.tools.opt.text("verify", module, self.scratch)).collect()
        };
        Ok([text(&self.modules)?, text(&first.optimized.modules)?, text(&second.optimized.modules)?])
    }
}

/// Only lines tell that a vector loop and its remainder are one loop, so IR that has none gets made-up ones.
fn add_lines(opt: &Opt, module: &Module, output: &Path) -> Result<()> {
    opt.run(opt.command("debugify", module, Some(output)).arg("-debugify-level=locations"), module)?;
    let lined = ir::one_line_a_loop(&String::from_utf8_lossy(&std::fs::read(output)?));
    Ok(std::fs::write(output, lined)?)
}

fn specify(pipeline: &Pipeline, groups: Option<&[PassGroup]>) -> Result<Vec<Specification>> {
    let passes = pipeline.passes();
    let alone = |pass: &&str| PassGroup { name: pass.to_string(), passes: vec![pass.to_string()] };
    let groups = groups.map_or_else(|| passes.iter().map(alone).collect(), <[PassGroup]>::to_vec);
    let specify = |PassGroup { name, passes: dropped }: PassGroup| {
        for pass in &dropped {
            let hint =
                || format!("the pipeline does not run `{pass}`{}", nearest(pass, passes.iter().copied()));
            passes.iter().find(|known| *known == pass).with_context(hint)?;
        }
        Ok(Specification { name, pipeline: pipeline.without(&dropped).to_string(), dropped })
    };
    groups.into_iter().map(specify).collect()
}

/// For each key, the position of the first equal one. A missing key equals no other.
pub fn first_equals(keys: impl Iterator<Item = Option<u64>>) -> Vec<usize> {
    let mut firsts = std::collections::HashMap::new();
    keys.enumerate().map(|(at, key)| key.map_or(at, |key| *firsts.entry(key).or_insert(at))).collect()
}
