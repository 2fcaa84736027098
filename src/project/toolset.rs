//! A side's compilers, and how its flags join those of the project.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::profiles::Profiles;
use crate::toolchain::{CompileLine, Family, Flag, flags, process};

/// The C, the C++ and the Fortran compiler of each vendor.
const SUITES: [[&str; 3]; 5] = [
    ["gcc", "g++", "gfortran"],
    ["clang", "clang++", "flang"],
    ["icx", "icpx", "ifx"],
    ["cc", "c++", "gfortran"],
    ["c99", "c++", "f95"],
];

/// rustc's settings on which all crates must agree, so that it is Cargo that must be told of them.
pub const OF_CARGOS_PROFILE: [&str; 2] = ["lto", "panic"];

/// How a build ran a compiler.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Invocation {
    /// The name that it used, such as `cc` or `g++`. `None` where the side's own line is all there is.
    pub driver: Option<String>,
    pub folder: Option<PathBuf>,
    /// The variables that the build set.
    pub environment: Vec<(String, String)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Toolset {
    pub line: CompileLine,
    pub profiles: Profiles,
    /// The flag that gives a copy's files the paths of their originals.
    pub path_map: Option<String>,
}

impl Toolset {
    pub fn new(line: CompileLine) -> Self {
        Toolset { line, profiles: Profiles::default(), path_map: None }
    }

    /// The side's counterpart of the compiler that a build called, without flags.
    fn compiler(&self, call: &Invocation) -> Result<CompileLine> {
        let own = self.line.with_flags(None::<String>);
        let compiler = match (&call.driver, self.line.family()?) {
            (None, _) => own,
            (Some(driver), Family::Rustc) if driver == "rustc" => own,
            // Cargo's build scripts and rustc's link use the machine's C compiler.
            (Some(driver), Family::Rustc) => CompileLine::new(vec![driver.clone()])?,
            (Some(driver), _) => own.with_program(&counterpart(own.program(), driver)),
        };
        Ok(compiler.in_folder(call.folder.clone(), call.environment.clone()))
    }

    /// The line that compiles with a project's `own` flags. The side's come last, and so win.
    pub fn compile_line(&self, call: &Invocation, own: &[Flag]) -> Result<CompileLine> {
        let mut given = self.given();
        let is_for_units = |flag: &Flag| match self.is_rust() {
            true => OF_CARGOS_PROFILE.iter().all(|name| flag.codegen(name).is_none()),
            false => !flag.is_for_linker(),
        };
        given.retain(|flag| call.driver.is_none() || is_for_units(flag));
        self.join(call, own, given)
    }

    /// The same for a link, whose `own` flags include its inputs.
    pub fn link_line(&self, call: &Invocation, own: &[Flag]) -> Result<CompileLine> {
        let own_words = || flags::words(own.iter().cloned());
        let line = match self.line.family()? {
            Family::Rustc => return Ok(self.compiler(call)?.plus(own_words())),
            // Its code is position-dependent unless it is told otherwise.
            Family::Llc => return Ok("cc -no-pie".parse::<CompileLine>()?.plus(own_words())),
            // `-x c++` would have the objects compiled as source.
            _ => self.join(
                call,
                own,
                self.given().into_iter().filter(|flag| flag.value("-x").is_none()).collect(),
            ),
        }?;
        Ok(line.plus((self.line.family()? == Family::Clang).then_some("-Qunused-arguments")))
    }

    fn given(&self) -> Vec<Flag> {
        self.profiles.respell(self.line.without_outputs().parsed())
    }

    fn join(&self, call: &Invocation, own: &[Flag], given: Vec<Flag>) -> Result<CompileLine> {
        let compiler = self.compiler(call)?;
        let mut joined = own.to_vec();
        if self.is_rust() {
            if call.driver.as_deref().is_none_or(|driver| driver == "rustc") {
                // rustc refuses some settings twice, and `-O` beside `-C opt-level`.
                joined.retain(|flag| {
                    flag.file().is_some() || !given.iter().any(|other| overrides(other, flag))
                });
                joined.extend(given.into_iter().chain(self.path_map.clone().map(Flag::from)));
            }
            return Ok(compiler.plus(flags::words(joined)));
        }
        joined.extend(given);
        joined.retain(|flag| {
            !matches!(flag.first(), "-s" | "-Wl,-s" | "-Wl,-S" | "-Wl,--strip-all" | "-Wl,--strip-debug")
        });
        if call.driver.is_some() && !joined.iter().any(|flag| flag.setting() == "-O") {
            joined.push("-O2".into());
        }
        let has_debug = self.line.family()? != Family::Llc;
        Ok(compiler.plus(flags::words(joined)).plus(has_debug.then_some("-g")).plus(self.path_map.clone()))
    }

    pub fn is_rust(&self) -> bool {
        self.line.family().is_ok_and(|family| family == Family::Rustc)
    }

    /// Has debug information and `__FILE__` leave out `prefix`, as far as the compiler can.
    pub fn hide(&mut self, prefix: &Path) {
        let prefix = prefix.display();
        let is_taken = |flag: &String| {
            let mut command = self.line.with_flags([flag, "-E", "-x", "c", "-"]).command();
            process::output(&mut command, self.line.timeout()).is_ok()
        };
        self.path_map = if self.is_rust() {
            Some(format!("--remap-path-prefix={prefix}=/"))
        } else {
            ["file", "debug"]
                .map(|kind| format!("-f{kind}-prefix-map={prefix}/=/"))
                .into_iter()
                .find(is_taken)
        };
    }
}

fn overrides(given: &Flag, own: &Flag) -> bool {
    let is_level = |flag: &Flag| flag.first() == "-O" || flag.codegen("opt-level").is_some();
    is_level(given) && is_level(own) || given.value("--target").and(own.value("--target")).is_some()
}

/// A compiler's name in three parts, as `aarch64-linux-gnu-`, `gcc` and `-12`.
fn name_parts(program: &str) -> Option<[&str; 3]> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let names =
            r"gcc|g\+\+|gfortran|clang\+\+|clang|flang-new|flang|icpx|icx|ifx|c\+\+|cc|c99|c89|f95|f77";
        Regex::new(&format!(r"^(|.*[-/])({names})(-[\d.]+|)$")).expect("a valid pattern")
    });
    Some(NAME.captures(program)?.extract().1)
}

/// Whether a build that runs this name means a C, C++ or Fortran compiler for this machine.
pub fn is_compiler_name(name: &str) -> bool {
    let is_for_host = |prefix: &str| prefix.starts_with(std::env::consts::ARCH) && prefix.contains("linux");
    name_parts(name).is_some_and(|[prefix, ..]| prefix.is_empty() || is_for_host(prefix))
}

/// The compiler of `program`'s vendor and version for the language of `driver`.
fn counterpart(program: &str, driver: &str) -> String {
    let language = |name: &str| match name {
        "flang-new" | "f77" => 2,
        _ => SUITES.iter().find_map(|suite| suite.iter().position(|known| *known == name)).unwrap_or(0),
    };
    let wanted = name_parts(driver).map_or(0, |[_, name, _]| language(name));
    match name_parts(program) {
        Some([prefix, name, version]) if language(name) != wanted => {
            let suite = SUITES.iter().find(|suite| suite.contains(&name)).unwrap_or(&SUITES[1]);
            format!("{prefix}{}{version}", suite[wanted])
        }
        _ => program.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_gets_the_compiler_of_the_same_vendor_and_version() {
        for (program, driver, expected) in [
            ("gcc-11", "c++", "g++-11"),
            ("gcc-11", "f77", "gfortran-11"),
            (
                "/opt/gcc-trunk/bin/aarch64-linux-gnu-g++",
                "clang-19",
                "/opt/gcc-trunk/bin/aarch64-linux-gnu-gcc",
            ),
            ("clang-19", "g++-12", "clang++-19"),
            ("gfortran-12", "cc", "gcc-12"),
            ("cc", "g++", "c++"),
            ("./my-wrapper", "c++", "./my-wrapper"),
        ] {
            assert_eq!(counterpart(program, driver), expected);
        }
        assert!(
            is_compiler_name("g++-12")
                && !is_compiler_name("gcc-ar-12")
                && !is_compiler_name("arm-none-eabi-gcc")
        );
    }
}
