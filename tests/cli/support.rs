//! Helpers that the command-line tests share.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub fn cyclediff() -> assert_cmd::Command {
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_cyclediff"));
    command.env("CYCLEDIFF_HOST_CPU", "znver3");
    command
}

/// Runs a command that must succeed, and gives its standard output.
pub fn stdout(command: &mut assert_cmd::Command) -> String {
    String::from_utf8_lossy(&command.assert().success().get_output().stdout).into_owned()
}

/// Runs a command that must succeed and print JSON.
pub fn json(command: &mut assert_cmd::Command) -> Value {
    serde_json::from_str(&stdout(command)).expect("the report is JSON")
}

/// Runs a command that must be refused as bad input, and gives its message.
pub fn refusal(command: &mut assert_cmd::Command) -> String {
    String::from_utf8_lossy(&command.assert().code(2).get_output().stderr).into_owned()
}

/// A path in the project.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A path in the optional `shared` folder beside the project. Without it the test is skipped.
pub fn shared(path: &str) -> Option<PathBuf> {
    let path = project("../shared").join(path);
    path.exists().then_some(path).or_else(|| {
        skip("../shared");
        None
    })
}

/// Whether all these programs are installed. If not, the test is skipped.
pub fn have(programs: &[&str]) -> bool {
    let missing = programs.iter().find(|program| Command::new(program).arg("--version").output().is_err());
    missing.inspect(|program| skip(program)).is_none()
}

/// Says that the running test lacks something. Where the whole suite must run, that is a failure.
pub fn skip(missing: &str) {
    let thread = std::thread::current();
    let message = format!("skipped {}: needs {missing}", thread.name().unwrap_or("a test"));
    assert!(std::env::var_os("CYCLEDIFF_TEST_ALL").is_none(), "{message}");
    // The harness hides `eprintln!` in tests that pass.
    writeln!(std::io::stderr(), "{message}").expect("standard error is open");
}

/// Runs a tool, such as a compiler, that must succeed. `line` is split at blanks.
pub fn tool<S: AsRef<OsStr>>(line: &str, more: impl IntoIterator<Item = S>) -> String {
    let mut words = line.split_whitespace();
    let output = Command::new(words.next().expect("a program")).args(words).args(more).output().expect(line);
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Standard output and standard error of a command that must exit with `code`.
pub fn both(command: &mut assert_cmd::Command, code: i32) -> [String; 2] {
    let done = command.assert().code(code);
    [&done.get_output().stdout, &done.get_output().stderr]
        .map(|bytes| String::from_utf8_lossy(bytes).into_owned())
}

/// A temporary folder in which the program runs.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Everything in it, with the content of each file.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        self.files_in("")
    }

    pub fn files_in(&self, part: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let paths =
            walkdir::WalkDir::new(self.path(part)).into_iter().map(|entry| entry.unwrap().into_path());
        paths.map(|path| (path.clone(), std::fs::read(path).unwrap_or_default())).collect()
    }

    /// The program with these arguments, split at blanks.
    pub fn run(&self, arguments: &str) -> assert_cmd::Command {
        let mut command = cyclediff();
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    /// Runs shell commands, such as a build, that must all succeed.
    pub fn shell(&self, script: &str) {
        tool("sh -ec", [format!("cd \"$0\"\n{script}").as_ref(), self.0.path().as_os_str()]);
    }
}
