//! Builds the tracing plug-in against the user's LLVM, once, and keeps it in the user's cache.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::passes::Opt;
use crate::toolchain::progress;
use crate::toolchain::{CompileLine, cache_folder, process};

/// The first is the one to compile.
const SOURCES: [(&str, &str); 4] = [
    ("tracer.cpp", include_str!("plugin/tracer.cpp")),
    ("describe.h", include_str!("plugin/describe.h")),
    ("log.h", include_str!("plugin/log.h")),
    ("watcher.h", include_str!("plugin/watcher.h")),
];

/// The plug-in for `opt`. Where there is no cache to write to, it is built in `scratch`.
pub fn obtain(opt: &Opt, scratch: &Path) -> Result<PathBuf> {
    let name = format!("tracer-{}-{:016x}", opt.version, identity(opt)?);
    let (folder, _lock) = match cache_folder().and_then(|folder| Some((lock(&folder, &name).ok()?, folder))) {
        Some((lock, folder)) => (folder, Some(lock)),
        None => (scratch.into(), None),
    };
    let plugin = folder.join(format!("{name}.so"));
    if !plugin.exists() {
        let built = build(opt, scratch)?;
        let draft = folder.join(format!("{name}.draft"));
        let kept = std::fs::copy(built, &draft).and_then(|_| std::fs::rename(&draft, &plugin));
        kept.with_context(|| format!("cannot write {}", plugin.display()))?;
    }
    Ok(plugin)
}

/// Whether the headers that the plug-in needs are installed.
pub fn can_trace(opt: &Opt) -> bool {
    llvm_flags(opt).is_ok()
}

/// Waits for any other run that is building the same plug-in.
fn lock(folder: &Path, name: &str) -> std::io::Result<File> {
    std::fs::create_dir_all(folder)?;
    let file = File::create(folder.join(format!("{name}.lock")))?;
    file.lock()?;
    Ok(file)
}

/// Changes with the plug-in's sources, and whenever `opt` is rebuilt.
fn identity(opt: &Opt) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    (SOURCES, &opt.location, opt.location.metadata()?.modified()?).hash(&mut hasher);
    Ok(hasher.finish())
}

fn build(opt: &Opt, folder: &Path) -> Result<PathBuf> {
    let flags = llvm_flags(opt)?;
    for (name, text) in SOURCES {
        std::fs::write(folder.join(name), text)?;
    }
    let _shown = progress::waiting(format!("building the tracing plug-in for LLVM {}, once", opt.version));
    let compiler: CompileLine = std::env::var("CXX").as_deref().unwrap_or("c++").parse().context("in CXX")?;
    let plugin = folder.join("tracer.so");
    let mut command = compiler.plus(flags).plus(["-std=c++17", "-O2", "-fPIC", "-shared", "-w"]).command();
    if cfg!(target_os = "macos") {
        command.args(["-undefined", "dynamic_lookup"]);
    }
    command.arg(folder.join(SOURCES[0].0)).arg("-o").arg(&plugin).env("TMPDIR", folder);
    process::output(&mut command, None).with_context(|| {
        format!("cannot build the tracing plug-in for LLVM {}; CXX chooses the C++ compiler", opt.version)
    })?;
    Ok(plugin)
}

/// The flags with which code for this LLVM must be compiled.
fn llvm_flags(opt: &Opt) -> Result<Vec<String>> {
    let needs = || {
        format!(
            "tracing needs the headers and `llvm-config` of LLVM {}, installed with {}; \
             on Debian or Ubuntu, install llvm-{}-dev",
            opt.version,
            opt.location.display(),
            opt.version.major
        )
    };
    let mut command = process::command(opt.location.with_file_name("llvm-config"));
    let printed = process::output(command.arg("--cxxflags"), None).with_context(needs)?.stdout.text()?;
    let flags = shell_words::split(&printed).with_context(needs)?;
    let mut folders = flags.iter().filter_map(|flag| flag.strip_prefix("-I"));
    ensure!(folders.any(|folder| Path::new(folder).join("llvm/Passes/PassBuilder.h").exists()), needs());
    Ok(flags)
}
