//! The same code at different addresses.

use serde_json::Value;

use super::{assemble, assembly_folder, only_loop};
use crate::support::{Folder, have, json, project};

fn row(folder: &Folder, arguments: &str, wanted: impl Fn(&Value) -> bool) -> Value {
    let report = json(&mut folder.run(&format!("{arguments} --format json")));
    report["loops"].as_array().unwrap().iter().find(|row| wanted(row)).expect("the loop is reported").clone()
}

fn assert_moved(row: &Value, flag: &str) {
    let address = |side: &str| row[side]["traits"]["placement"]["address"].as_u64().unwrap();
    let text = row["causes"][0]["text"].as_str().unwrap();
    let moved = format!("same code, moved from {:#x} to {:#x}", address("old"), address("new"));
    assert!(row["verdict"] == "degraded" && text.starts_with(&moved) && text.contains(flag), "{row:#}");
}

#[test]
fn only_the_padding_that_splits_the_sort_loop_is_slower() {
    if !have(&["x86_64-linux-gnu-gcc-12"]) {
        return;
    }
    let source = project("benchmarks/kernels/padded_sort.c");
    let folder = Folder::new();
    folder.write("sort.c", std::fs::read(source).unwrap());
    folder.shell("for pad in 0 16 32 48; do x86_64-linux-gnu-gcc-12 -O2 -g -DPAD=$pad sort.c -o $pad; done");
    let is_hot = |row: &Value| row["function"] == "insertion_sort" && !row["new"]["parent"].is_null();
    // The disassembly says which paddings split it.
    let splits = |pad: &&str| {
        let placement =
            row(&folder, &format!("{pad} {pad} --cpu znver4"), is_hot)["new"]["traits"]["placement"].take();
        placement["address"].as_u64().unwrap() % 64 + placement["bytes"].as_u64().unwrap() > 64
    };
    let (split, whole): (Vec<&str>, Vec<&str>) = ["0", "16", "32", "48"].into_iter().partition(splits);
    assert_eq!((split.len(), whole.len()), (1, 3));
    let compare =
        |new: &str, more: &str| row(&folder, &format!("{} {new} --cpu znver4 {more}", whole[0]), is_hot);
    assert_moved(&compare(split[0], ""), "-falign-loops=64");
    assert_eq!(compare(split[0], "--ignore-placement")["verdict"], "same");
    whole[1..].iter().for_each(|pad| assert_eq!(compare(pad, "")["verdict"], "same"));
}

#[test]
fn the_loop_that_straddles_a_cache_line_is_blamed() {
    if !have(&["x86_64-linux-gnu-gcc-12"]) {
        return;
    }
    let source = project("benchmarks/cases/plain/tiny-loop-straddles-cache-line/case.c");
    let folder = Folder::new();
    folder.write("case.c", std::fs::read(source).unwrap());
    folder.shell("cc='x86_64-linux-gnu-gcc-12 -O2 -g case.c'; $cc -falign-loops=64 -o fast; $cc -o slow");
    let hot = row(&folder, "fast slow --cpu znver4", |row| row["function"] == "line_width");
    assert_moved(&hot, "-falign-loops=64");
}

#[test]
fn a_jump_on_a_32_byte_boundary_costs_only_skylake() {
    let Some(folder) = assembly_folder() else { return };
    // The loop is 8 bytes long.
    assemble(&folder, "clear", ".p2align 6; .fill 16", "add %rsi,%rax");
    assemble(&folder, "ends", ".p2align 6; .fill 24", "add %rsi,%rax");
    assemble(&folder, "crosses", ".p2align 6; .fill 27", "add %rsi,%rax");
    for new in ["ends.o", "crosses.o"] {
        let on = |cpu: &str| row(&folder, &format!("clear.o {new} --cpu {cpu}"), |_| true);
        assert_moved(&on("skylake"), "-mbranches-within-32B-boundaries");
        assert_eq!([&on("icelake-server")["verdict"], &on("znver4")["verdict"]], ["same"; 2]);
    }
}

#[test]
fn an_offset_that_the_linker_may_change_costs_nothing() {
    let Some(folder) = assembly_folder() else { return };
    assemble(&folder, "loose", ".p2align 4; .fill 60", "add %rsi,%rax");
    assemble(&folder, "fixed", ".p2align 6; .fill 60", "add %rsi,%rax");
    assert_eq!(only_loop(&folder, "loose.o", "znver4")["ii"], 1.0);
    assert_eq!(only_loop(&folder, "fixed.o", "znver4")["ii"], 2.0);
}

#[test]
fn the_address_of_a_loop_around_another_costs_nothing() {
    let Some(folder) = assembly_folder() else { return };
    // Only the outer loop's first instruction lies before the line.
    let nest = "mov %rsi,%rcx; 2: dec %rcx; jne 2b";
    assemble(&folder, "whole", ".p2align 6", nest);
    assemble(&folder, "split", ".p2align 6; .fill 62", nest);
    let outer = row(&folder, "whole.o split.o --cpu znver4", |row| row["new"]["parent"].is_null());
    assert_eq!(outer["new"]["ii"], outer["old"]["ii"]);
}

#[test]
fn a_bad_address_of_the_old_loop_does_not_hide_dearer_code() {
    let Some(folder) = assembly_folder() else { return };
    assemble(&folder, "split", ".p2align 6; .fill 60", "add %rsi,%rax");
    assemble(&folder, "dearer", ".p2align 6", "add %rsi,%rax; xor %rdx,%rax");
    let found = row(&folder, "split.o dearer.o --cpu znver4", |_| true);
    assert_eq!([&found["verdict"], &found["causes"][0]["kind"]], ["unknown", "placement"], "{found:#}");
    assert_eq!(found["ratio_range"], serde_json::json!([1.0, 2.0]));
}
