//! Small loops whose cycles follow from published figures.

use super::{assemble, assembly_folder, only_loop};
use crate::support::json;

/// The CPU, the loop's body, its cycles and what limits it.
const LOOPS: &[(&str, &str, f64, &str)] = &[
    ("skylake", "addsd (%rsi),%xmm0", 4.0, "dependency chain"),
    ("znver4", "addsd (%rsi),%xmm0", 3.0, "dependency chain"),
    ("znver4", "movsd (%rsi),%xmm1; maxsd %xmm0,%xmm1; movapd %xmm1,%xmm0", 2.0, "dependency chain"),
    // The value comes round in two trips.
    ("skylake", "mov %rax,%rdx; imul $3,%rbx,%rax; mov %rdx,%rbx", 1.5, "dependency chain"),
    ("skylake", "popcnt %rsi,%rax; imul %rax,%rax", 6.0, "dependency chain"),
    ("icelake-server", "popcnt %rsi,%rax; imul %rax,%rax", 2.0, "port 1"),
    ("alderlake", "and %rsi,%rax; xor %rdx,%rax", 2.0, "dependency chain"),
    ("skylake", "addb $1,(%rsi)", 5.5, "dependency chain through memory"),
    ("znver4", "addl $1,(%rsi)", 1.0, "dependency chain through memory"),
    ("skylake", "mov %eax,(%rsi); mov (%rsi),%rdx", 14.0, "failed store forwarding"),
    (
        "znver3",
        "mov %eax,(%rsi); mov %eax,64(%rsi); mov (%rsi),%rdx; mov 64(%rsi),%rcx",
        18.0,
        "failed store forwarding",
    ),
    (
        "znver3",
        "mov %eax,(%rsi); mov (%rsi),%rdx; mov %eax,64(%rsi); mov 64(%rsi),%rcx",
        36.0,
        "failed store forwarding",
    ),
    ("skylake", "pshufd $1,%xmm0,%xmm1; pshufd $2,%xmm0,%xmm2", 2.0, "port 5"),
    ("znver4", "mov (%rsi),%eax; cltd; idiv %ecx", 6.0, "divider unit"),
    ("icelake-server", "mov (%rsi),%eax; cltd; idiv %ecx", 6.0, "divider unit"),
    ("sapphirerapids", "vdivpd %ymm1,%ymm2,%ymm0", 8.0, "fp-divider unit"),
    ("znver4", ".rept 4; vmovups (%rsi),%ymm0; .endr; vmovups %ymm0,(%rdx)", 2.0, "ports fp-load0,fp-load1"),
    ("znver4", ".rept 6; mov (%rsi),%cl; xor %ecx,%ecx; .endr", 13.0 / 6.0, "issue width"),
    ("skylake-avx512", "vpcmpltud %zmm1,%zmm0,%k1; vpcmpneqb %zmm1,%zmm0,%k2", 2.0, "port 5"),
    ("haswell", ".rept 11; xor %eax,%eax; .endr", 3.0, "issue width"),
    ("znver3", "vextracti128 $1,%ymm0,%xmm1; vperm2i128 $1,%ymm0,%ymm0,%ymm2", 2.0, "port fp1"),
    ("znver3", "mov %al,(%rsi); mov %al,(%rdx)", 4.0, "stores to the cache"),
    ("znver3", "mov %al,(%rsi); mov %al,64(%rsi)", 2.0, "stores to the cache"),
    ("znver4", "mov %al,(%rsi); mov %al,(%rdx)", 2.0, "stores to the cache"),
    // Sixteen loads take 8 cycles. Only where half of them are out of step must some span two lines.
    ("znver3", ".rept 16; vmovups 4(%rsi),%ymm0; .endr", 8.21, "ports fp-load0,fp-load1, with contention"),
    ("znver3", OUT_OF_STEP, 10.25, "ports fp-load0,fp-load1, with contention"),
    ("znver4", OUT_OF_STEP, 8.0, "ports fp-load0,fp-load1"),
];
const OUT_OF_STEP: &str = ".rept 8; vmovups (%rsi),%ymm0; vmovups 4(%rsi),%ymm0; .endr";

#[test]
fn each_bound_is_found_and_named() {
    let Some(folder) = assembly_folder() else { return };
    for &(cpu, body, cycles, name) in LOOPS {
        assemble(&folder, "a", "", body);
        let found = only_loop(&folder, "a.o", cpu);
        let is_it = |bound: &serde_json::Value| bound["name"] == name && bound["cycles"] == found["ii"];
        let close = (found["ii"].as_f64().unwrap() - cycles).abs() < 1e-3;
        assert!(
            close && found["bounds"].as_array().unwrap().iter().any(is_it),
            "{cpu} {body}: {}",
            found["bounds"]
        );
    }
}

#[test]
fn an_instruction_that_the_cpu_lacks_is_reported_and_not_priced() {
    let Some(folder) = assembly_folder() else { return };
    assemble(&folder, "a", "", "vaddps %zmm1,%zmm0,%zmm0");
    for cpu in ["haswell", "alderlake", "znver3"] {
        let found = only_loop(&folder, "a.o", cpu);
        assert!(found["ii"].is_null());
        assert_eq!(found["why_unknown"], format!("{cpu} lacks vaddps (avx512f)"));
    }
    assert_eq!(only_loop(&folder, "a.o", "znver4")["ii"], 3.0);
}

#[test]
fn a_microcoded_instruction_is_named_where_it_is_slow() {
    let Some(folder) = assembly_folder() else { return };
    assemble(&folder, "old", "", "xor %eax,%eax; lzcnt %rsi,%rax");
    assemble(&folder, "new", "", "xor %eax,%eax; bsr %rsi,%rax");
    let row = |line: &str| json(&mut folder.run(&format!("{line} --format json")))["loops"][0].take();
    let cause = |line: &str| row(line)["causes"][0]["text"].take();
    assert_eq!(cause("old.o new.o --cpu znver3"), "a slow instruction: `bsr`, 4 cycles an iteration");
    assert_eq!(cause("new.o old.o --cpu znver3"), "a slow instruction is gone: `bsr`, 4 cycles an iteration");
    assert_eq!(row("old.o new.o --cpu skylake")["verdict"], "same");
}

#[test]
fn a_change_can_help_one_cpu_and_hurt_another() {
    let Some(folder) = assembly_folder() else { return };
    // A multiply takes 3 cycles everywhere; two bit counts take 6 on Skylake and 2 on Zen 4.
    assemble(&folder, "old", "", "imul %rax,%rax");
    assemble(&folder, "new", "", "lzcnt %rax,%rax; lzcnt %rax,%rax");
    let report = json(&mut folder.run("old.o new.o --cpu skylake,znver4 --format json"));
    let verdict = |at: usize| &report["loops"][0]["by_cpu"][at]["verdict"];
    assert_eq!([verdict(0), verdict(1)], ["degraded", "improved"]);
}
