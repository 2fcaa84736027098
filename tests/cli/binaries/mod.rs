//! Compiled code in every form in which users have it, made here by real compilers.

mod bad_input;
mod containers;
mod debug;
mod limits;
pub mod mutations;
pub mod sources;

use serde_json::Value;

use crate::support::{Folder, json};

/// The loops that `program.c` has, as `place` gives them.
pub const LOOPS: [&str; 3] = ["hash_twice program.h:3", "interpret program.c:11", "print_all program.c:27"];

/// A folder with `program.c` and its header, in which `script` has run.
pub fn built(script: &str) -> Folder {
    let folder = Folder::new();
    folder.write("program.c", include_str!("program.c"));
    folder.write("program.h", include_str!("program.h"));
    folder.shell(script);
    folder
}

/// The loops at `paths`, which must be read without a warning.
pub fn loops(folder: &Folder, paths: &str) -> Vec<Value> {
    let build = json(&mut folder.run(&format!("loops {paths} --ignore-placement --format json")));
    assert_eq!(build["warnings"], serde_json::json!([]), "{paths}");
    build["loops"].as_array().unwrap().clone()
}

/// `function file:line`, or the function alone.
pub fn place(found: &Value) -> String {
    let function = found["function"].as_str().unwrap();
    match found["file"].as_str().and_then(|file| file.rsplit('/').next()) {
        Some(file) => format!("{function} {file}:{}", found["line"]),
        None => function.into(),
    }
}

/// The places of the main loops, sorted.
pub fn places(loops: &[Value]) -> Vec<String> {
    let mut places: Vec<_> = loops.iter().filter(|found| found["role"] == "main").map(place).collect();
    places.sort();
    places
}

/// What must not depend on the form in which the code comes.
fn essence(loops: &[Value]) -> Vec<String> {
    let describe = |found: &Value| {
        let fields = ["role", "status", "unroll", "inlined", "left_out"].map(|name| found[name].to_string());
        // A call through the GOT has one more load, which moves the hundredths.
        let ii = found["ii"].as_f64();
        format!("{} {} {ii:.1?} {}", place(found), fields.join(" "), found["traits"]["code"]["paths"])
    };
    let mut all: Vec<_> = loops.iter().map(describe).collect();
    all.sort();
    all
}

/// Builds `program.c` with `compiler` into an object, and then by each script into `out`. `$CC` is the
/// compiler, with `-O2 -fPIC`. All must give the same loops with the same figures.
pub fn check_forms(compiler: &str, scripts: &[&str]) {
    let with_compiler =
        |script: &str| built(&format!("CC='{compiler} -O2 -fPIC -fvisibility=hidden'; {script}"));
    let expected = loops(&with_compiler("$CC -g -c program.c"), "program.o");
    assert_eq!(places(&expected), LOOPS, "{compiler}");
    assert!(expected.iter().all(|found| found["status"] == "ok"), "{compiler}: {expected:?}");
    for script in scripts {
        assert_eq!(
            essence(&loops(&with_compiler(script), "out")),
            essence(&expected),
            "{compiler}: {script}"
        );
    }
}
