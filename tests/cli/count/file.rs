//! The counts file, as `stats` reads it on any host.

use serde_json::{Value, json};

use super::reader::Counts;
use crate::support::{Folder, cyclediff, json, project, refusal, stdout};

const VERSION_1: &str = "tests/cli/count/files/version-1.counts";

/// The name, calls and instructions of each function.
fn functions(report: &Value) -> Value {
    let rows = report["functions"].as_array().unwrap().iter();
    rows.map(|row| json!([row["name"], row["calls"], row["instructions"]])).collect()
}

#[test]
fn the_first_version_of_the_format_is_still_read() {
    let report = json(cyclediff().args(["stats", "--format", "json"]).arg(project(VERSION_1)));
    let expected = json!([["_start", 1, 52], ["multiply", 6, 12], ["load", 5, 10], ["child", 1, 1]]);
    let mut found = functions(&report);
    found.as_array_mut().unwrap().sort_by_key(|row| -row[2].as_i64().unwrap());
    assert_eq!(found, expected);
    assert_eq!((&report["totals"]["instructions"], &report["totals"]["flops"]), (&json!(75), &json!(12)));
    assert!(stdout(cyclediff().arg("stats").arg(project(VERSION_1))).contains("SIGILL"));

    let counts = Counts::read(&project(VERSION_1));
    assert_eq!((counts.instructions(), counts.entries("multiply")), (75, vec![5, 1]));
}

#[test]
fn truncated_foreign_and_newer_files_are_named() {
    let (folder, whole) = (Folder::new(), std::fs::read(project(VERSION_1)).unwrap());
    let newer = [b"cyclediff counts 3", &whole[18..]].concat();
    let cases =
        [(&whole[..whole.len() - 1], "truncated"), (b"hello\n", "not a counts file"), (&newer, "newer")];
    for (bytes, cause) in cases {
        folder.write("bad.counts", bytes);
        let message = refusal(&mut folder.run("stats bad.counts"));
        assert!(message.contains("bad.counts") && message.contains(cause), "{message}");
    }
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn a_changed_or_deleted_program_keeps_its_counts_but_not_its_lines() {
    use super::lab::{COUNT, Lab};
    if !crate::support::have(&["gcc-12"]) {
        return;
    }
    for identity in ["sha1", "none"] {
        let lab = Lab::new();
        let build = |value: u32| {
            let source = format!("int main(void) {{\\n return {value}; // the answer\\n}}");
            lab.build(&format!("echo '{source}' > a.c; gcc-12 -g -Wl,--build-id={identity} a.c"), "");
        };
        let stats = |more: [&str; 2]| stdout(cyclediff().arg("stats").arg(lab.path("counts")).args(more));
        let counted = || functions(&serde_json::from_str(&stats(["--format", "json"])).unwrap());
        let assert_no_lines = |cause| {
            let listing = stats(["--annotate", "main"]);
            assert!(listing.contains(cause) && !listing.contains("the answer"), "{listing}");
        };
        build(0);
        assert!(lab.run(&[&COUNT, &["./a.out"]]).status.success());
        let before = counted();
        assert!(stats(["--annotate", "main"]).contains("the answer"));
        build(1);
        assert_no_lines("has changed since the run");
        std::fs::remove_file(lab.path("a.out")).unwrap();
        assert_no_lines("is gone");
        assert_eq!(counted(), before);
    }
}
