//! `why`, from end to end. The losses are so large that no noise hides them.

use serde_json::Value;

use crate::support::{Folder, both, have, json, skip, stdout};

/// Some 16 times slower without vectors.
const KERNEL: &str = "unsigned char flip(unsigned char *a, int n) {
    unsigned char s = 0;
    for (int i = 0; i < n; i++) s ^= a[i];
    return s;
}
";
const MAIN: &str = "unsigned char flip(unsigned char *, int), a[8192];
int main(void) { int s = 0; for (int i = 0; i < 20000; i++) s += flip(a, sizeof a); return s; }
";

fn project() -> Folder {
    let folder = Folder::new();
    folder.write("app/flip.c", KERNEL);
    folder.write("app/main.c", MAIN);
    let makefile =
        "app: main.o\n\t$(CC) -shared -fPIC flip.c -o libflip.so\n\t$(CC) main.o -L. -lflip -o $@\n";
    folder.write("app/Makefile", makefile);
    folder
}

fn why(folder: &Folder, new: &str, rest: &str) -> assert_cmd::Command {
    let mut command = folder.run(&format!("why {rest}"));
    command.args(["--old", "gcc -O3", "--new", new]).env("XDG_CACHE_HOME", folder.path("cache"));
    command
}

/// Whether the kernel let the runs be sampled. If not, the test is skipped.
fn was_sampled(report: &Value) -> bool {
    let is_refused = report["notes"].to_string().contains("No times by function");
    if is_refused {
        skip("perf_event_open");
    }
    !is_refused
}

#[test]
fn a_loss_in_a_projects_library_is_found_explained_blamed_and_bundled() {
    if !have(&["gcc", "make"]) {
        return;
    }
    let folder = project();
    let report = json(&mut why(
        &folder,
        "gcc -O3 -fno-tree-vectorize",
        "app --budget 600 --threshold 50% --format json --bundle report",
    ));
    assert_eq!(report["verdict"], "slower");
    if !was_sampled(&report) {
        return;
    }
    let [first] = &report["findings"].as_array().unwrap()[..] else { panic!("{}", report["findings"]) };
    assert_eq!(
        [&first["label"], &first["function"], &first["causes"][0]["kind"]],
        ["flip.c:3", "flip", "vectorization"]
    );
    assert_eq!([&first["flags"][0], &first["stage"], &first["pass"]], ["-fno-tree-vectorize", "opt", "vect"]);
    assert!(
        first["remedy"]["timed"]["ratio"].as_f64().unwrap() < report["ratio"].as_f64().unwrap().sqrt(),
        "{}",
        first["remedy"]
    );
    assert!(
        folder.read("report/summary.md").contains("It is not placement luck")
            && folder.read("report/timings.json").contains("samples")
    );
    folder.shell("gcc -c report/new.i");
}

#[test]
fn two_programs_get_their_causes_and_a_next_step() {
    if !have(&["gcc"]) {
        return;
    }
    let folder = project();
    folder.shell("gcc -g -O3 app/*.c -o old; gcc -g -O3 -fno-tree-vectorize app/*.c -o new");
    let said = stdout(&mut folder.run("why old new --budget 600 --threshold 50%"));
    if was_sampled(&serde_json::json!({ "notes": said })) {
        let parts = ["slower: ", "1. flip.c:3 in flip", "Cause: vectorization lost", "with --old and --new"];
        assert!(parts.iter().all(|part| said.matches(part).count() == 1), "{said}");
    }
}

#[test]
fn a_program_against_itself_has_no_finding() {
    if have(&["gcc"]) {
        let report =
            json(&mut why(&project(), "gcc -O3", "app/flip.c app/main.c --threshold 1000% --format json"));
        assert_eq!([&report["verdict"], &report["findings"]], [&"same".into(), &serde_json::json!([])]);
    }
}

#[test]
fn ctrl_c_gives_what_is_known() {
    if !have(&["gcc"]) {
        return;
    }
    let folder = Folder::new();
    folder.write(
        "script",
        "#!/bin/sh\necho >> runs\n[ $(wc -l < runs) -lt 9 ] || { kill -INT $PPID; sleep 1000; }\n",
    );
    folder.shell("install -m 755 script program");
    let [said, _] = both(&mut folder.run("why ./program ./program"), 130);
    assert!(said.contains("until interrupted"), "{said}");
}
