//! No command harms a file, and a damaged one is reported.

mod reading;
mod side_outputs;
mod writing;

use crate::support::Folder;

const SUM: &str =
    "int sum(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i] * s + 1; return s; }\n";
const MAIN: &str = "int sum(int *, int); int main(void) { return sum(0, 0); }\n";

/// `sum.c`, `main.c`, `sum.o` and `program`.
fn built() -> Folder {
    let folder = Folder::new();
    folder.write("sum.c", SUM);
    folder.write("main.c", MAIN);
    folder.shell("cc -O2 -g -c sum.c; cc main.c sum.o -o program");
    folder
}

/// Runs shell commands in which `$CYCLEDIFF` is the program.
fn script(folder: &Folder, commands: &str) {
    folder.shell(&format!("CYCLEDIFF={}\n{commands}", shell_words::quote(env!("CARGO_BIN_EXE_cyclediff"))));
}
