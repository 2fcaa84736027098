//! Projects that their own build systems build.

mod blame;
mod cache;
mod cargo;
mod libraries;
mod revisions;
mod systems;

use serde_json::Value;

use crate::support::{Folder, json};

const SUM: &str = "int sum(int *a, int n) {
    int s = 0;
    for (int i = 0; i < n; i++) s += a[i];
    return s;
}
";
const MAIN: &str = "int sum(int *, int), a[999]; int main(void) { return sum(a, 999); }\n";
const MAKEFILE: &str = "app: main.o sum.o\n\t$(CC) $^ -o $@\n";
/// The second loses the vectors.
const SIDES: &str = "--old 'gcc -O3' --new 'gcc -O1'";

/// A folder whose `app` is a project with these files, besides `sum.c` and `main.c`.
fn project(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    for (name, text) in [("sum.c", SUM), ("main.c", MAIN)].iter().chain(files) {
        folder.write(&format!("app/{name}"), text);
    }
    folder
}

/// The program, with a cache of its own. `arguments` may have quotes.
fn run(folder: &Folder, arguments: &str) -> assert_cmd::Command {
    let mut command = folder.run("");
    command.args(shell_words::split(arguments).unwrap()).env("XDG_CACHE_HOME", folder.path("cache"));
    command
}

/// A report in JSON, from a command that must leave the project as it was.
fn report(folder: &Folder, arguments: &str) -> Value {
    let files = || folder.files_in("app");
    let before = files();
    let report = json(run(folder, arguments).args(["--format", "json"]));
    assert!(files() == before, "{arguments} changed the project: {:?}", files().keys());
    report
}

/// The main loop in a function of this name.
fn row<'a>(report: &'a Value, function: &str) -> &'a Value {
    let is_it = |row: &&Value| {
        row["function"].as_str().unwrap().contains(function)
            && [&row["old"]["role"], &row["new"]["role"]] == ["main"; 2]
    };
    report["loops"]
        .as_array()
        .unwrap()
        .iter()
        .find(is_it)
        .unwrap_or_else(|| panic!("no {function} in {report}"))
}

/// Enough for two rounds of layouts. So wide a threshold ends the experiment long before the budget.
const BENCH: &str = "bench --budget 100 --threshold 100000% --no-sampling";
