//! Finds and runs the user's `opt`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::Module;
use super::hints::nearest;
use super::pipeline::Pipeline;
use super::version::LlvmVersion;
use crate::toolchain::{CompileLine, find_on_path, process, search_path};

/// The first version whose pipelines can be printed.
const OLDEST: u32 = 14;

#[derive(Clone, Debug)]
pub struct Opt {
    /// What the user would type.
    pub name: String,
    /// The file itself, beside which lie LLVM's other tools.
    pub location: PathBuf,
    pub version: LlvmVersion,
    pub timeout: Duration,
}

impl Opt {
    pub fn at(program: &Path, timeout: Duration) -> Result<Opt> {
        let name = program.display().to_string();
        let banner =
            process::run(process::command(program).arg("--version"), Some(timeout))?.stdout.text()?;
        let version = LlvmVersion::find(banner.as_bytes()).filter(|_| !banner.contains("clang version"));
        let version =
            version.with_context(|| format!("{name} is not LLVM's `opt`: its --version names no LLVM"))?;
        ensure!(version.major >= OLDEST, "{name} is from LLVM {version}; LLVM {OLDEST} or later is needed");
        let location = find_on_path(program).unwrap_or(program.into());
        Ok(Opt { name, location: location.canonicalize()?, version, timeout })
    }

    /// The `opt` of the same LLVM as a compiler.
    pub fn matching(compiler: &CompileLine, timeout: Duration) -> Result<Opt> {
        let major = LlvmVersion::of(compiler)?.major;
        let asked =
            process::output(&mut compiler.with_flags(["-print-prog-name=opt"]).command(), Some(timeout));
        let beside = asked.and_then(|finished| finished.stdout.text()).unwrap_or_default();
        Opt::of_version(major, Some(beside.trim()), timeout).with_context(|| {
            format!(
                "cannot find the `opt` of LLVM {major}, which `{compiler}` needs; \
                 install llvm-{major}, or give its path with --opt"
            )
        })
    }

    pub fn of_version(major: u32, hint: Option<&str>, timeout: Duration) -> Option<Opt> {
        let names = hint.into_iter().map(String::from).chain([format!("opt-{major}"), "opt".into()]);
        names.filter_map(|name| Opt::at(name.as_ref(), timeout).ok()).find(|opt| opt.version.major == major)
    }

    /// The newest `opt` on the `PATH` that `suits`, or else the newest. Each reads the IR of those before it.
    pub fn newest(timeout: Duration, suits: fn(&Opt) -> bool) -> Result<Opt> {
        let files = search_path().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        let numbered =
            files.filter_map(|file| file.file_name().to_str()?.strip_prefix("opt-")?.parse::<u32>().ok());
        let majors: std::collections::BTreeSet<_> = numbered.collect();
        let names = majors.iter().map(|major| format!("opt-{major}")).chain(["opt".into()]);
        let found = names
            .filter_map(|name| Opt::at(name.as_ref(), timeout).ok())
            .max_by_key(|opt| (suits(opt), opt.version));
        found.with_context(|| {
            format!("cannot find `opt`; install LLVM {OLDEST} or later, or give its path with --opt")
        })
    }

    /// Another tool of the same LLVM.
    pub fn sibling(&self, tool: &str) -> Option<CompileLine> {
        let beside = self.location.with_file_name(tool).display().to_string();
        let lines = [format!("{tool}-{}", self.version.major), beside, tool.into()]
            .map(|name| CompileLine::new(vec![name]));
        let is_same =
            |line: &CompileLine| LlvmVersion::of(line).is_ok_and(|found| found.major == self.version.major);
        lines.into_iter().flatten().find(is_same).map(|line| line.with_timeout(self.timeout))
    }

    /// Refuses a pipeline that this `opt` cannot run.
    pub fn check(&self, pipeline: &str) -> Result<()> {
        static UNKNOWN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"unknown (?:\w+ )?pass (?:name )?'([^']*)'").expect("a valid pattern")
        });
        ensure!(!pipeline.is_empty(), "the pipeline is empty; name passes, as in --passes 'default<O2>'");
        let finished = process::run(&mut self.on_nothing(pipeline), Some(self.timeout))?;
        if finished.succeeded() {
            return Ok(());
        }
        let said = finished.stderr.excerpt()?;
        let Opt { name, version, .. } = self;
        let known = self.pass_names()?;
        match UNKNOWN.captures(&said).map(|found| found[1].to_string()) {
            Some(pass) if !known.contains(&pass) => bail!(
                "LLVM {version} has no pass `{pass}` (`{name} --print-passes` lists them){}",
                nearest(&pass, known.iter().map(String::as_str))
            ),
            Some(pass) => bail!(
                "`{pass}` cannot run at that place in the pipeline; put each run of function passes \
                 in `function(…)`, and of loop passes in `loop-mssa(…)`\n{}",
                said.trim_end()
            ),
            None => bail!("{name} cannot run the pipeline `{pipeline}`\n{}", said.trim_end()),
        }
    }

    fn on_nothing(&self, pipeline: &str) -> Command {
        let mut command = process::command(&self.name);
        command.arg(format!("-passes={pipeline}")).arg("-disable-output");
        command
    }

    fn pass_names(&self) -> Result<Vec<String>> {
        let listed = process::run(process::command(&self.name).arg("--print-passes"), Some(self.timeout))?;
        let listed = listed.stdout.text()?;
        Ok(listed
            .lines()
            .filter_map(|line| Some(line.strip_prefix("  ")?.split('<').next()?.into()))
            .collect())
    }

    /// Runs `pipeline` on a module. The output is bitcode if its name ends in `.bc`, or else text.
    pub fn command(&self, pipeline: &str, module: &Module, output: Option<&Path>) -> Command {
        let mut command = process::command(&self.name);
        let pipeline = if self.version.major >= 18 { without_self_test(pipeline) } else { pipeline.into() };
        command.args(&module.llvm_options).arg(format!("-passes={pipeline}")).arg(&module.path);
        match output {
            Some(path) if path.extension().is_some_and(|found| found == "bc") => command.arg("-o").arg(path),
            Some(path) => command.arg("-S").arg("-o").arg(path),
            None => command.arg("-disable-output"),
        };
        command
    }

    /// The pipeline with every pass named, and nested as `opt` nests it. The module's target has a say in it.
    pub fn spell_out(&self, pipeline: &str, module: &Module) -> Result<Pipeline> {
        let mut command = self.command(pipeline, module, None);
        let printed = self.run(command.args(["-print-pipeline-passes", "-disable-verify"]), module)?;
        printed.stdout.text()?.parse()
    }

    /// Runs `pipeline` on each module, into `folder`.
    pub fn optimize(&self, pipeline: &str, modules: &[Module], folder: &Path) -> Result<Vec<Module>> {
        std::fs::create_dir_all(folder)?;
        let optimize = |(at, module): (usize, &Module)| {
            let path = folder.join(format!("module{at}.bc"));
            self.run(&mut self.command(pipeline, module, Some(&path)), module)?;
            Ok(Module { path, producer: Some(self.version), ..module.clone() })
        };
        modules.iter().enumerate().map(optimize).collect()
    }

    /// The module after `pipeline`, as text.
    pub fn text(&self, pipeline: &str, module: &Module, folder: &Path) -> Result<String> {
        let path = folder.join("text.ll");
        self.run(&mut self.command(pipeline, module, Some(&path)), module)?;
        Ok(String::from_utf8_lossy(&std::fs::read(path)?).into())
    }

    /// Runs a command from [`Opt::command`], and explains its failure.
    pub fn run(&self, command: &mut Command, module: &Module) -> Result<process::Finished> {
        let finished = process::run(command, Some(self.timeout))?;
        if finished.succeeded() {
            return Ok(finished);
        }
        let (name, version, input) = (&self.name, self.version, &module.name);
        let mut reading = self.command("verify", module, None);
        let read = process::run(&mut reading, Some(self.timeout))?;
        if !matches!(read.ending, process::Ending::Exited(status) if !status.success()) {
            let said = finished.stderr.excerpt()?;
            let hint =
                if said.contains("LICM requires MemorySSA") { "; write `loop-mssa(licm)`" } else { "" };
            bail!("{}", format!("{name} {} on {input}{hint}\n{said}", finished.ending).trim_end());
        }
        let advice = match module.producer {
            Some(producer) if producer.major != version.major => {
                format!("{input} comes from LLVM {producer}, and {name} is {version}; give a matching --opt")
            }
            _ => format!(
                "{input} is not valid IR for LLVM {version}; mend it, or choose another LLVM with --opt"
            ),
        };
        bail!("{advice}\n{}", read.stderr.excerpt()?.trim_end())
    }
}

/// From LLVM 18 on, a bare `instcombine` aborts where a second round would find more, as it does in most real code.
fn without_self_test(pipeline: &str) -> String {
    let entry = |text: &str| match text.trim_end_matches([',', ')']) {
        "instcombine" => text.replace("instcombine", "instcombine<no-verify-fixpoint>"),
        _ => text.into(),
    };
    pipeline.split_inclusive([',', '(', ')']).map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bare_instcombine_loses_its_self_test() {
        assert_eq!(
            without_self_test("function(instcombine),aggressive-instcombine,instcombine<verify-fixpoint>"),
            "function(instcombine<no-verify-fixpoint>),aggressive-instcombine,instcombine<verify-fixpoint>"
        );
    }
}
