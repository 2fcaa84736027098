//! Cargo's workspaces.

use super::*;
use crate::support::{have, refusal};

const SUM: &str = "#[inline(never)]\npub fn sum(a: &[u32]) -> u32 {\n    let mut s = 0u32;\n    \
    for x in a { s = s.wrapping_add(*x) }\n    s\n}\n";
const MAIN: &str = "include!(concat!(env!(\"OUT_DIR\"), \"/made.rs\"));
    fn main() { println!(\"{}\", sums::sum(std::hint::black_box(&[1; COUNT]))); }";
const SCRIPT: &str = "fn main() {
    std::fs::write(std::env::var(\"OUT_DIR\").unwrap() + \"/made.rs\", \"const COUNT: usize = 999;\").unwrap();
}";

/// The loop is in a dependency outside the workspace.
pub fn workspace() -> Folder {
    let package =
        |name: &str| format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
    let folder = project(&[
        (
            "Cargo.toml",
            "[workspace]\nmembers = [\"tool\"]\nresolver = \"2\"\n[profile.release]\nstrip = true\n",
        ),
        ("tool/Cargo.toml", &(package("my-tool") + "[dependencies]\nsums = { path = \"../../sums\" }\n")),
        ("tool/build.rs", SCRIPT),
        ("tool/src/main.rs", MAIN),
        ("tool/examples/demo.rs", MAIN),
    ]);
    folder.write("sums/Cargo.toml", package("sums"));
    folder.write("sums/src/lib.rs", SUM);
    folder
}

#[test]
fn a_workspace_is_compared_and_timed_with_and_without_link_time_optimization() {
    if !have(&["cargo"]) {
        return;
    }
    let folder = workspace();
    for flags in ["", "-C lto"] {
        let scalar = "-O -Cno-vectorize-loops -Cno-vectorize-slp";
        let sides = format!("--old 'rustc {flags}' --new 'rustc {flags} {scalar}' app");
        let compared = report(&folder, &format!("{sides} --program my-tool"));
        assert_eq!(row(&compared, "sums::sum")["verdict"], "degraded", "{flags}");
        let notes = compared["notes"].to_string().replace("-C lto=off", "");
        assert_eq!(notes.contains("-C lto"), !flags.is_empty(), "{notes}");
        assert!(report(&folder, &format!("{BENCH} {sides} --program my-tool"))["over_layouts"].is_object());
    }
}

#[test]
fn the_cargo_command_takes_the_current_package_and_its_examples() {
    if !have(&["cargo"]) {
        return;
    }
    let folder = workspace();
    let cargo = |arguments: &str| {
        let script = format!("cargo cyclediff --old rustc --new 'rustc -Copt-level=1' {arguments}");
        let mut shell = crate::reports::recipes::shell(&folder.path("app/tool/src"), &script);
        shell.env("XDG_CACHE_HOME", folder.path("cache"));
        shell
    };
    assert_eq!(row(&json(&mut cargo("--program demo --format json")), "sums::sum")["verdict"], "degraded");
    assert!(refusal(&mut cargo("--program absent")).contains("it has demo, my-tool"));
}
