//! Control flow, and what a figure does and does not include.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{assembly, can_build, line_with, list, source};
use crate::support::{cyclediff, json};

/// `None` if the test is skipped.
fn loops(code: &str) -> Option<Vec<Value>> {
    let folder = TempDir::new().unwrap();
    let options = ["--cpu", "skylake", "--format", "json"];
    let read = || list(&json(cyclediff().arg("loops").arg(assembly(&folder, "f.s", code)).args(options)));
    can_build(&["cc"]).then(read)
}

#[test]
fn a_loop_with_two_ways_in_has_a_figure() {
    let code = "test %esi,%esi; je 2f; 1: add $1,%eax; 2: imul %eax,%eax; dec %edi; jne 1b; ret";
    let Some(loops) = loops(code) else { return };
    assert_eq!((loops.len(), &loops[0]["eii"]), (1, &json!(4.0)));
}

#[test]
fn control_does_not_run_on_after_a_call_that_never_returns() {
    let code = |callee: &str| format!("1: test %edi,%edi; jne 2f; ret; 2: call {callee}; jmp 1b");
    let Some(after_abort) = loops(&code("abort")) else { return };
    assert!(after_abort.is_empty());
    let after_puts = loops(&code("puts")).unwrap();
    assert_eq!(after_puts[0]["left_out"], json!(["a call to puts"]));
}

#[test]
fn a_body_with_branches_has_a_range_over_its_paths() {
    // Skylake multiplies in 3 cycles.
    let code = "1: imul %eax,%eax; test $1,%dil; je 2f; imul %eax,%eax; 2: dec %edi; jne 1b; ret";
    let Some(loops) = loops(code) else { return };
    assert_eq!((&loops[0]["ii_range"], &loops[0]["ii"]), (&json!([3.0, 6.0]), &json!(6.0)));
}

#[test]
fn an_outer_loop_includes_an_inner_one_only_if_its_trips_are_constant() {
    let nest = |count: &str| {
        format!("1: mov {count},%ecx; 2: imul %eax,%eax; dec %ecx; jne 2b; dec %edi; jne 1b; ret")
    };
    for (count, ii) in [("$10", 30.0), ("$5000", 15000.0)] {
        let Some(loops) = loops(&nest(count)) else { return };
        assert!((loops[0]["ii"].as_f64().unwrap() / ii - 1.0).abs() < 0.01, "{:#}", loops[0]);
        assert_eq!(loops[0]["left_out"], json!([]));
    }
    assert_eq!(loops(&nest("%esi")).unwrap()[0]["left_out"], json!(["an inner loop"]));
}

#[test]
fn a_store_that_moves_never_stalls_a_load_that_stays() {
    let code =
        "xor %ecx,%ecx; 1: add 8(%rsp),%rax; mov %eax,16(%rsp,%rcx,4); inc %rcx; dec %edi; jne 1b; ret";
    let Some(loops) = loops(code) else { return };
    assert_eq!(loops[0]["traits"]["code"]["straddle"], Value::Null);
}

#[test]
fn a_nest_with_one_header_is_two_loops() {
    let nest = source("nests.c");
    let [outer, inner] = ["/* rows */", "/* columns */"].map(|mark| line_with(&nest, mark));
    let code = format!(
        ".file 1 {nest:?}\n1:\n.loc 1 {} 13\nimul %eax,%eax\n.loc 1 {inner} 30\ndec %ecx; jne 1b\n\
         .loc 1 {outer} 23\nmov %esi,%ecx; dec %edi; jne 1b; ret",
        inner + 1
    );
    let Some(loops) = loops(&code) else { return };
    let found: Vec<_> = loops.iter().map(|found| json!([found["line"], found["parent"]])).collect();
    assert_eq!(found, [json!([outer, null]), json!([inner, 0])]);
    assert_eq!(loops[1]["ii"], 3.0);
}

#[test]
fn a_body_with_countless_paths_is_priced_at_its_extremes() {
    let diamonds = "test %esi,%edi; je 2f; imul %eax,%eax; 2:\n".repeat(200);
    let Some(loops) = loops(&format!("1: {diamonds} dec %edi; jne 1b; ret")) else { return };
    assert_eq!(loops[0]["ii_range"][1], 600.0);
}

#[test]
fn a_table_is_read_though_its_cases_save_and_restore_its_address() {
    let code =
        "lea 8f(%rip),%rbx; test %edx,%edx; je 5f; nop; 5: test %ecx,%ecx; je 6f; nop; 6: test %eax,%eax
        je 1f; nop
        1: mov %edi,%eax; and $1,%eax; movslq (%rbx,%rax,4),%rax; add %rbx,%rax; jmp *%rax
        2: mov %rbx,8(%rsp); mov $7,%ebx; imul %ebx,%esi; mov 8(%rsp),%rbx
        3: dec %edi; jne 1b; ret
        .section .rodata; 8: .long 2b-8b, 3b-8b; .text";
    let Some(loops) = loops(code) else { return };
    assert_eq!((&loops[0]["status"], &loops[0]["traits"]["code"]["paths"]), (&json!("ok"), &json!(2)));
}

#[test]
fn stores_through_a_register_that_is_loaded_anew_are_not_neighbours() {
    let cycles = |[a, b]: [&str; 2]| {
        let store = |at: usize, index: &str| format!("mov {at}(%rsi),%{index}; movl $0,(%rdx,%{index},4)");
        let stores = [store(0, a), store(8, b), store(16, a), store(24, b)].join("; ");
        let folder = TempDir::new().unwrap();
        let path = assembly(&folder, "f.s", &format!("1: {stores}; add $32,%rsi; dec %edi; jne 1b; ret"));
        json(cyclediff().arg("loops").arg(path).args(["--cpu", "znver3", "--format", "json"]))["loops"][0]["ii"]
            .as_f64()
    };
    if can_build(&["cc"]) {
        assert_eq!(cycles(["rax", "rax"]), cycles(["rax", "rcx"]));
        assert!(cycles(["rax", "rax"]) >= Some(4.0));
    }
}

#[test]
fn a_store_feeds_no_load_that_would_come_after_the_last_trip() {
    let is_chained = |bytes: u32| {
        let code = format!(
            "xor %eax,%eax; 1: movss (%rdi,%rax),%xmm0; mulss %xmm0,%xmm0; mulss %xmm0,%xmm0
            movss %xmm0,12(%rdi,%rax); add $4,%rax; cmp ${bytes},%rax; jne 1b; ret"
        );
        loops(&code)?[0]["traits"]["code"]["chain_through_memory"].as_bool()
    };
    let Some(in_three_trips) = is_chained(12) else { return };
    assert_eq!((in_three_trips, is_chained(400)), (false, Some(true)));
}
