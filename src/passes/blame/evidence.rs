//! What the compilers themselves have to say: their remarks, and their IR.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::Serialize;

use super::excerpt::Excerpt;
use super::hotspot::Hotspot;
use super::request::Request;
use super::workshop;
use crate::loops::source;
use crate::passes::switchboard::gcc_dump;
use crate::passes::{Opt, ir, module};
use crate::toolchain::process::{self, Finished};
use crate::toolchain::{CompileLine, Family, Scratch, interrupt};

/// Remarks that are statistics of a whole function.
const NOISE: [&str; 4] = ["asm-printer", "size-info", "prologepilog", "stack-frame-layout"];

/// How one side compiles the code at fault.
#[derive(Serialize)]
pub struct Compilation {
    pub command: String,
    pub version: String,
    pub remarks: Vec<String>,
    /// The command that compiles the loop's source.
    pub unit_command: String,
    /// The ends of file names, and their texts.
    #[serde(skip)]
    pub files: Vec<(String, String)>,
}

impl Compilation {
    /// That of the side `at`, and notes on what it lacks. `excerpt` must have the same code as the unit.
    pub(super) fn new(
        request: &Request,
        at: usize,
        hotspot: Option<&Hotspot>,
        excerpt: Option<&Excerpt>,
    ) -> Result<(Self, Vec<String>)> {
        let (project, line) = (&request.projects[at], &request.lines[at]);
        let homes = hotspot.map_or_else(|| vec![0], |hotspot| hotspot.homes(project, at));
        let (unit, sources) =
            workshop::unit(project, if project.is_list() { &homes } else { &homes[..1] }, line)?;
        let names: Vec<_> = sources.iter().map(|source| source.to_string_lossy()).collect();
        let stage = if line.family()? == Family::Rustc { "--emit=obj" } else { "-c" };
        let mut own = Compilation {
            command: request.names[at].into(),
            version: line.version()?.lines().next().unwrap_or_default().into(),
            unit_command: project.without_copy(&format!("{unit} {stage} {}", shell_words::join(names))),
            remarks: Vec::new(),
            files: Vec::new(),
        };
        let mut notes = Vec::new();
        let Some(hotspot) = hotspot.filter(|_| !interrupt::requested()) else { return Ok((own, notes)) };
        let mut note =
            |what: &str, error: anyhow::Error| notes.push(format!("`{line}` gave no {what}: {error:#}"));
        let remarks = match excerpt {
            Some(small) if small.line.family()? == line.family()? => {
                remarks(&small.line, std::slice::from_ref(&small.source), hotspot)
            }
            _ => remarks(&unit, &sources, hotspot),
        };
        own.remarks = remarks.map_err(|error| note("remarks", error)).unwrap_or_default();
        if request.with_ir {
            let files = function_ir(request, &unit, &sources, hotspot);
            own.files = files.map_err(|error| note("IR", error)).unwrap_or_default();
            let reproducer = excerpt.and_then(Excerpt::text);
            for ((_, whole), small) in own.files.iter_mut().filter(|file| file.0 == ".i").zip(reproducer) {
                *whole = small;
            }
        }
        Ok((own, notes))
    }
}

/// The optimization remarks on the loop's lines, each once.
fn remarks(line: &CompileLine, sources: &[PathBuf], hotspot: &Hotspot) -> Result<Vec<String>> {
    static REMARK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:note: )?(.+?):(\d+):\d+:? (?:remark: |((?:optimized|missed): |\S+ \(\w+\): ))(.*)")
            .expect("a valid pattern")
    });
    let flags: &[&str] = match line.family()? {
        Family::Clang => &[
            "-c",
            "-g",
            "-fno-lto",
            "-Qunused-arguments",
            "-fno-color-diagnostics",
            "-fno-caret-diagnostics",
            "-Rpass=.",
            "-Rpass-missed=.",
            "-Rpass-analysis=.",
        ],
        Family::Gcc => &["-c", "-g", "-fno-lto", "-fopt-info-optimized-missed"],
        Family::Rustc => {
            &["--emit=obj", "-Cdebuginfo=1", "-Ccodegen-units=1", "-Clinker-plugin-lto=no", "-Cremark=all"]
        }
        Family::Llc => return Ok(Vec::new()),
    };
    let (scratch, mut remarks) = (Scratch::new()?, Vec::new());
    let is_in_loop = |file: &str, number: &str| {
        source::normalize(file).rsplit('/').next() == source::normalize(&hotspot.file).rsplit('/').next()
            && number.parse().is_ok_and(|number| (hotspot.line..=hotspot.last_line).contains(&number))
    };
    for source in sources {
        let said = compile(line, flags, source, &scratch.path().join("object"))?.stderr.text()?;
        for found in with_places_first(&said).lines().filter_map(|said| REMARK.captures(said)) {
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

/// Where Clang has not read the source itself, it gives a remark's place after the word, or in a note.
fn with_places_first(said: &str) -> String {
    static PLACE_LATER: LazyLock<Regex> = LazyLock::new(|| {
        let in_a_note =
            r"^.*: remark: (.*)\n.*: note: could not determine the original source location for (.*)";
        Regex::new(&format!(r"(?m){in_a_note}|^remark: (.+?:\d+:\d+): (.*)")).expect("a valid pattern")
    });
    PLACE_LATER.replace_all(said, "${2}${3}: remark: ${1}${4}").into()
}

/// The function's IR as files for a bug report: each one's name, less the side, and its text.
fn function_ir(
    request: &Request,
    line: &CompileLine,
    sources: &[PathBuf],
    hotspot: &Hotspot,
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
            Family::Gcc => match gimple(line, source, hotspot, scratch.path())? {
                Some(gimple) => {
                    // gfortran preprocesses only when asked to.
                    let whole = text(&["-E", "-P"], source).or_else(|_| crate::text::read(source))?;
                    return Ok(vec![(".gimple".into(), gimple), (".i".into(), whole)]);
                }
                None => continue,
            },
        };
        let module = text(optimized, source)?;
        if let Some((symbol, _)) = ir::function(&module, &hotspot.function) {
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
fn gimple(line: &CompileLine, source: &Path, hotspot: &Hotspot, folder: &Path) -> Result<Option<String>> {
    let dump = folder.join("dump");
    std::fs::write(&dump, "")?;
    compile(
        line,
        &["-c", "-fno-lto", &format!("-fdump-tree-optimized={}", dump.display())],
        source,
        &folder.join("object"),
    )?;
    let dump = crate::text::read(&dump)?;
    Ok(gcc_dump::function_in(&dump, &hotspot.function).map(|text| format!(";; Function {text}")))
}

fn compile(line: &CompileLine, flags: &[&str], source: &Path, output: &Path) -> Result<Finished> {
    let line = line.confined(source, output.parent().unwrap_or(output));
    module::compile(&line.plus(flags.iter().copied()), source, output)
}
