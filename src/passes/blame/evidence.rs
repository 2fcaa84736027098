//! What the compilers themselves have to say: their remarks, and their IR.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::Request;
use super::judge::Judge;
use super::target::Target;
use crate::loops::source;
use crate::passes::switchboard::{Run, gcc};
use crate::passes::{Opt, ir, module};
use crate::toolchain::process::{self, Finished};
use crate::toolchain::{CompileLine, Family, Scratch};

/// Remarks that are statistics of a whole function.
const NOISE: [&str; 4] = ["asm-printer", "size-info", "prologepilog", "stack-frame-layout"];

/// The optimization remarks on the loop's lines, each once.
pub fn remarks(line: &CompileLine, sources: &[PathBuf], target: &Target) -> Result<Vec<String>> {
    static REMARK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:note: )?(.+?):(\d+):\d+:? (?:remark: |((?:optimized|missed): |\S+ \(\w+\): ))(.*)")
            .expect("a valid pattern")
    });
    let flags: &[&str] = match line.family()? {
        Family::Clang => &[
            "-c",
            "-g",
            "-Qunused-arguments",
            "-fno-color-diagnostics",
            "-Rpass=.",
            "-Rpass-missed=.",
            "-Rpass-analysis=.",
        ],
        Family::Gcc => &["-c", "-g", "-fno-lto", "-fopt-info-optimized-missed"],
        Family::Rustc => &["--emit=obj", "-Cdebuginfo=1", "-Ccodegen-units=1", "-Cremark=all"],
        Family::Llc => return Ok(Vec::new()),
    };
    let (scratch, mut remarks) = (Scratch::new()?, Vec::new());
    let is_in_loop = |file: &str, number: &str| {
        source::normalize(file).rsplit('/').next() == source::normalize(&target.file).rsplit('/').next()
            && number.parse().is_ok_and(|number| (target.line..=target.last_line()).contains(&number))
    };
    for source in sources {
        let said = compile(line, flags, source, &scratch.path().join("object"))?.stderr.text()?;
        for found in said.lines().filter_map(|said| REMARK.captures(said)) {
            let kind = found.get(3).map_or("", |kind| kind.as_str());
            let remark = format!("line {}: {kind}{}", &found[2], found[4].trim());
            if is_in_loop(&found[1], &found[2])
                && !NOISE.iter().any(|noise| remark.contains(noise))
                && !remarks.contains(&remark)
            {
                remarks.push(remark);
            }
        }
    }
    Ok(remarks)
}

/// The function's IR as files for a bug report: each one's name, less the side, and its text.
pub fn function_ir(
    request: &Request,
    line: &CompileLine,
    sources: &[PathBuf],
    target: &Target,
) -> Result<Vec<(String, String)>> {
    let scratch = Scratch::new()?;
    let output = scratch.path().join("output");
    let text = |flags: &[&str], source: &Path| -> Result<String> {
        compile(line, flags, source, &output)?;
        Ok(String::from_utf8_lossy(&std::fs::read(&output)?).into())
    };
    for source in sources {
        let (optimized, unoptimized): (&[&str], &[&str]) = match line.family()? {
            Family::Clang => {
                (&["-S", "-emit-llvm", "-Qunused-arguments"], &["-Xclang", "-disable-llvm-passes"])
            }
            Family::Rustc => (&["--emit=llvm-ir", "-Ccodegen-units=1"], &["-Cno-prepopulate-passes"]),
            Family::Llc => continue,
            Family::Gcc => match gimple(line, source, target, scratch.path())? {
                Some(gimple) => {
                    // gfortran preprocesses only when asked to.
                    let whole = text(&["-E", "-P"], source).or_else(|_| crate::text::read(source))?;
                    return Ok(vec![(".gimple".into(), gimple), (".i".into(), whole)]);
                }
                None => continue,
            },
        };
        let module = text(optimized, source)?;
        if let Some((symbol, _)) = ir::function(&module, &target.function) {
            let extract =
                |whole: &str| extract(request, line, symbol, &output).unwrap_or_else(|| whole.into());
            let last = extract(&module);
            let first = extract(&text(&[optimized, unoptimized].concat(), source)?);
            let mut files = vec![(".ll".into(), last), ("-unoptimized.ll".into(), first)];
            if line.family()? == Family::Clang && !module::is_ir(source) {
                files.push((".i".into(), text(&["-E", "-P", "-Qunused-arguments"], source)?));
            }
            return Ok(files);
        }
    }
    Ok(Vec::new())
}

/// A module of just one function and its callees, if this LLVM's `llvm-extract` is installed.
fn extract(request: &Request, line: &CompileLine, symbol: &str, module: &Path) -> Option<String> {
    let tool = Opt::matching(line, request.timeout).ok()?.sibling("llvm-extract")?;
    let mut command = tool.plus(["-S", "--recursive", "--keep-const-init", "--func", symbol]).command();
    process::output(command.arg(module), tool.timeout()).and_then(|finished| finished.stdout.text()).ok()
}

/// GCC's last form of the function before code generation, if this source defines it.
fn gimple(line: &CompileLine, source: &Path, target: &Target, folder: &Path) -> Result<Option<String>> {
    let dump = folder.join("dump");
    std::fs::write(&dump, "")?;
    compile(
        line,
        &["-c", "-fno-lto", &format!("-fdump-tree-optimized={}", dump.display())],
        source,
        &folder.join("object"),
    )?;
    Ok(gcc::function_in(&crate::text::read(&dump)?, &target.function))
}

/// Each run of a pass on the loop's function, under a side's `line`.
pub fn runs(judge: &Judge, line: &CompileLine, pass: &str) -> Result<Vec<Run>> {
    let switchboard = judge.switchboard(line)?;
    let runs: Result<Vec<_>> = judge
        .workshop
        .unit(line)?
        .1
        .iter()
        .map(|source| switchboard.runs(pass, source, &judge.target.functions))
        .collect();
    Ok(runs?.into_iter().flatten().collect())
}

fn compile(line: &CompileLine, flags: &[&str], source: &Path, output: &Path) -> Result<Finished> {
    let line = line.confined(source, output.parent().unwrap_or(output));
    module::compile(&line.plus(flags.iter().copied()), source, output)
}
