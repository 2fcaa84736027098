//! Verdicts and reasons on pairs of loops that differ in one way.

use serde_json::Value;
use tempfile::TempDir;

use super::{assembly, can_build, list, source};
use crate::support::{cyclediff, json};

fn row(old_body: &str, new_body: &str) -> Value {
    let folder = TempDir::new().unwrap();
    let write =
        |name, body| assembly(&folder, name, &format!("1: {body}; dec %edi; jne 1b; ret; 9: call abort"));
    let sides = [write("old.s", old_body), write("new.s", new_body)];
    let mut rows = list(&json(cyclediff().args(sides).args(["--cpu", "skylake", "--format", "json"])));
    assert_eq!(rows.len(), 1, "{rows:#?}");
    rows.remove(0)
}

#[test]
fn each_change_is_named_both_ways() {
    let checked = "cmp %rdx,%rdi; jae 9f; cmp %rcx,%rdi; jae 9f; cmp %r8,%rdi; jae 9f; add %esi,%eax";
    let changes = [
        ("dependency", "add %esi,%eax", "imul %esi,%eax"),
        ("memory_dependency", "add %esi,%eax", "add %esi,(%rdx)"),
        ("division", "movaps %xmm1,%xmm0; mulsd %xmm2,%xmm0", "movaps %xmm1,%xmm0; divsd %xmm2,%xmm0"),
        ("spills", "mov %esi,(%rdx)", "mov %esi,(%rdx); mov %ecx,8(%rsp); mov %eax,16(%rsp)"),
        ("bounds_checks", "add %esi,%eax", checked),
        ("shuffles", "paddd %xmm1,%xmm0", "pshufd $1,%xmm1,%xmm2; pshufd $2,%xmm1,%xmm3; paddd %xmm2,%xmm0"),
        ("store_forwarding", "mov %rsi,(%rdx); mov (%rdx),%rax", "mov %esi,(%rdx); mov (%rdx),%rax"),
        (
            "false_dependency",
            "pxor %xmm0,%xmm0; cvtsi2sd %edi,%xmm0; mulsd %xmm1,%xmm0",
            "cvtsi2sd %edi,%xmm0; mulsd %xmm1,%xmm0",
        ),
    ];
    for (kind, fast, slow) in changes.into_iter().filter(|_| can_build(&["cc"])) {
        for (row, verdict) in [(row(fast, slow), "degraded"), (row(slow, fast), "improved")] {
            assert_eq!(
                (&row["verdict"], &row["causes"][0]["kind"]),
                (&verdict.into(), &kind.into()),
                "{row:#}"
            );
        }
    }
}

#[test]
fn a_lower_bound_shows_a_loss_but_never_a_gain() {
    if can_build(&["cc"]) {
        let slow = "imul %ebx,%ebx; imul %ebx,%ebx; imul %ebx,%ebx; imul %ebx,%ebx";
        let hidden = row(slow, "call helper");
        assert_eq!(hidden["verdict"], "unknown");
        assert_eq!(hidden["causes"].as_array().unwrap().len(), 1, "the call is named once");
        assert_eq!(row("add %esi,%ebx", &format!("{slow}; call helper"))["verdict"], "degraded");
    }
}

#[test]
fn a_build_against_itself_is_all_same() {
    for line in ["gcc-12 -O3", "clang-19 -O2"].into_iter().filter(|line| can_build(&[line])) {
        let sources = ["names.c", "nests.c"].map(source);
        let rows =
            list(&json(cyclediff().args(["--old", line, "--new", line, "--format", "json"]).args(sources)));
        assert!(rows.len() > 8 && rows.iter().all(|row| row["verdict"] == "same"), "{line}: {rows:#?}");
    }
}

#[test]
fn the_same_work_is_same_however_it_is_written() {
    let by_hand = "double f(double *a, long n) {
          double s = 0;
        #if NEW
          for (long i = 0; i < n; i += 4) s = s + a[i] + a[i + 1] + a[i + 2] + a[i + 3];
        #else
          for (long i = 0; i < n; i++) s += a[i];
        #endif
          return s;
        }";
    let Some(report) = super::compared("x.c", by_hand, ["gcc-12 -O2", "gcc-12 -O2 -DNEW"]) else { return };
    assert_eq!(report["loops"][0]["verdict"], "same", "{report:#}");
}

#[test]
fn two_tests_in_one_condition_are_not_two_iterations() {
    let text = "int f(const long *a, const long *b, const long *end) {
          int n = 0;
          while (b < end && *b == a[n]) { b++; n++; }
          return n;
        }";
    let Some(report) = super::compared("x.c", text, ["gcc-12 -O2", "gcc-12 -O2"]) else { return };
    assert_eq!(report["loops"][0]["new"]["unroll"], 1, "{report:#}");
}

#[test]
fn a_loop_that_only_tests_is_not_unrolled() {
    let text = "int g(void);
        int f(int *state) {
          for (;;)
            switch (*state) {
              case 0: if (g()) return 1; *state = 1;
              case 1: if (g()) return 2; *state = 0; break;
            }
        }";
    let Some(report) = super::compared("x.c", text, ["gcc-11 -O2", "gcc-12 -O2"]) else { return };
    let factors: Vec<_> = list(&report).iter().filter_map(|row| row["old"]["unroll"].as_u64()).collect();
    assert!(!factors.is_empty() && factors.iter().all(|&factor| factor == 1), "{report:#}");
}

#[test]
fn a_second_failed_forward_is_the_cause_though_there_was_one_before() {
    if can_build(&["cc"]) {
        let first = "mov %esi,(%rdx); mov (%rdx),%rax";
        let row = row(first, &format!("{first}; mov %esi,16(%rsp); mov 16(%rsp),%rcx"));
        assert_eq!(row["causes"][0]["kind"], "store_forwarding", "{row:#}");
    }
}

#[test]
fn placement_is_named_after_a_smaller_change_of_code() {
    if can_build(&["cc"]) {
        let folder = TempDir::new().unwrap();
        let write = |name, padding: u32, more| {
            let body = format!("add %esi,%eax; add %esi,%ecx; add %esi,%edx; {more} dec %edi; jne 1b; ret");
            assembly(&folder, name, &format!(".p2align 6; .nops {padding}; 1: {body}"))
        };
        let sides = [write("old.s", 16, ""), write("new.s", 58, "add %esi,%r8d;")];
        let report = json(cyclediff().args(sides).args(["--cpu", "znver3", "--format", "json"]));
        let causes = report["loops"][0]["causes"].as_array().unwrap();
        let position = causes.iter().position(|cause| cause["kind"] == "placement");
        assert!(position > Some(0), "{causes:#?}");
    }
}
