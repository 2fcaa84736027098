//! Reads revisions, and leaves the repository's index, branches and work trees alone.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::toolchain::{Scratch, process};

fn git(folder: &Path) -> Command {
    let mut command = process::command("git");
    command.arg("-C").arg(folder).env("GIT_OPTIONAL_LOCKS", "0");
    command
}

fn said(command: &mut Command) -> Result<String> {
    Ok(process::output(command, None)?.stdout.text()?.trim_end_matches('\n').into())
}

/// The top of the repository that holds `folder`.
pub fn top(folder: &Path) -> Result<PathBuf> {
    let top = said(git(folder).args(["rev-parse", "--show-toplevel"]));
    Ok(Path::new(&top.with_context(|| format!("{} has no Git revisions", folder.display()))?)
        .canonicalize()?)
}

/// The same, if the repository has files in `folder`. One that was only unpacked there is a project by itself.
pub fn tracking(folder: &Path) -> Option<PathBuf> {
    let tracked = said(git(folder).args(["ls-tree", "--name-only", "HEAD", "./"])).ok()?;
    top(folder).ok().filter(|_| !tracked.is_empty())
}

/// The paths of the submodules that are not checked out.
pub fn absent_submodules(folder: &Path) -> Vec<String> {
    let listed = said(git(folder).args(["submodule", "status", "--", "."])).unwrap_or_default();
    listed.lines().filter_map(|row| Some(row.strip_prefix('-')?.split_once(' ')?.1.into())).collect()
}

pub fn commit(folder: &Path, revision: &str) -> Result<String> {
    let asked = format!("{revision}^{{commit}}");
    said(git(folder).args(["rev-parse", "--verify", "--quiet", "--end-of-options", &asked]))
        .ok()
        .with_context(|| {
            format!(
                "Git knows no revision `{revision}` in {}; in a shallow clone, fetch it first",
                folder.display()
            )
        })
}

pub fn show(folder: &Path, commit: &str, name: &str) -> Option<String> {
    said(git(folder).args(["show", &format!("{commit}:./{name}")])).ok()
}

/// Writes a commit's files into `copy`, with those of the submodules that are checked out.
pub fn export(repository: &Path, commit: &str, copy: &Path) -> Result<()> {
    std::fs::create_dir_all(copy)?;
    let scratch = Scratch::new()?;
    let run = |arguments: &[&str]| {
        let mut command = git(repository);
        command.env("GIT_INDEX_FILE", scratch.path().join("index"));
        said(command.args(["-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"]).args(arguments))
    };
    run(&["read-tree", commit])?;
    run(&["checkout-index", "--all", "--force", &format!("--prefix={}/", copy.display())])?;
    // With one date for all, `make` does not regenerate files that were committed, such as `configure`.
    let now = SystemTime::now();
    for file in WalkDir::new(copy).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        std::fs::File::open(file.path())?.set_modified(now)?;
    }
    let listed = run(&["ls-tree", "-r", "-z", commit])?;
    for (commit, path) in
        listed.split('\0').filter_map(|row| row.strip_prefix("160000 commit ")?.split_once('\t'))
    {
        if repository.join(path).join(".git").exists() {
            let exported = export(&repository.join(path), commit, &copy.join(path));
            exported.with_context(|| format!("cannot read the submodule {path}; run `git fetch` in it"))?;
        }
    }
    Ok(())
}
