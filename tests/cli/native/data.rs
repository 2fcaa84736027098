//! Changes whose cost depends on the data.

use super::{compared, first_row};

/// The first row of a file that has an `#if NEW`, and its range.
fn edited(text: &str, line: &str) -> Option<(String, String, Option<[f64; 2]>)> {
    let report = compared("x.c", text, [line, &format!("{line} -DNEW")])?;
    let (row, reason) = first_row(&report);
    Some((row, reason, serde_json::from_value(report["loops"][0]["ratio_range"].clone()).ok()))
}

#[test]
fn a_masked_store_against_a_branch_has_a_range_and_no_verdict() {
    let text = "void f(double *restrict a, double *restrict b, int n) {\n for (int i = 0; i < n; i++)\n if (a[i] > 0) b[i] = 3 / a[i] / b[i] / n;\n}";
    let lines = ["clang-19 -O2 -mavx2 -fno-vectorize -fno-unroll-loops", "clang-19 -O2 -mavx2"];
    let Some(report) = compared("x.c", text, lines) else { return };
    let (row, reason) = first_row(&report);
    assert_eq!(row, "2 unknown branch");
    assert!(
        reason.contains("masked vector code") && reason.contains("slower if the test is rarely true"),
        "{reason}"
    );
    let range = &report["loops"][0]["ratio_range"];
    assert!(range[0].as_f64() < Some(0.5) && range[1].as_f64() > Some(1.1), "{range}");
}

#[test]
fn a_loss_on_the_usual_path_is_a_loss_though_another_path_is_the_same() {
    let text = "#if NEW\n#define OP /\n#else\n#define OP ^\n#endif
        void f(long *a, long *b, long k, int n) {
          for (int i = 0; i < n; i++)
            if (a[i] > 0)
              b[i] = a[i] OP k;
        }";
    let Some((row, ..)) = edited(text, "gcc-12 -O2") else { return };
    assert_eq!(row, "7 degraded division");
}

#[test]
fn lost_prefetches_and_streaming_stores_are_named() {
    let text = "long f(long *a, int *at, int n) { long s = 0;
          for (int i = 0; i < n; i++) {
        #ifndef NEW
            __builtin_prefetch(a + at[i + 8]);
        #endif
            s += a[at[i]];
          } return s; }";
    let Some((row, reason, range)) = edited(text, "gcc-12 -O2") else { return };
    assert_eq!(row, "2 unknown prefetch");
    assert!(reason.starts_with("prefetches gone: 1 → 0") && range.unwrap()[1] > 10.0, "{reason}");

    let text = "#if NEW\n#define STORE(p, v) *(p) = v\n#else\n#define STORE __builtin_ia32_movnti64\n#endif
        void f(long long *a, int n) { for (int i = 0; i < n; i++) STORE(a + i, i); }";
    let (row, reason, _) = edited(text, "gcc-12 -O1").unwrap();
    assert_eq!(row, "6 unknown streaming_stores", "{reason}");
}

#[test]
fn a_table_that_became_a_jump_is_named() {
    let cases: String =
        (0..9).map(|case| format!("case {case}: v = {}; break; ", case * case * 7 % 23)).collect();
    let text = format!(
        "int f(char *p, int n) {{ int s = 0;\n for (int i = 0; i < n; i++) {{ int v = 1; switch (p[i]) {{ {cases} }} s += v; }} return s; }}"
    );
    let Some(report) = compared("x.c", &text, ["gcc-12 -O2", "gcc-12 -O2 -fno-tree-switch-conversion"])
    else {
        return;
    };
    let (row, reason) = first_row(&report);
    assert!(row.ends_with("indirect_jump") && reason.contains("a load from a table"), "{row}: {reason}");
}

#[test]
fn a_threaded_interpreter_is_one_loop_whose_merged_jumps_are_named() {
    let labels: String = (0..12).map(|at| format!("&&op{at}, ")).collect();
    let handlers: String = (0..12)
        .map(|at| format!("op{at}: a = a * {} + b; b ^= {at}; goto *table[*pc++];\n", 2 * at + 3))
        .collect();
    let text = format!(
        "long run(unsigned char *pc, long a, long b) {{\n static void *const table[] = {{{labels} &&end}};\n goto *table[*pc++];\n{handlers} end: return a + b; }}"
    );
    let Some(report) = compared("x.c", &text, ["gcc-12 -O2", "gcc-12 -O2 -fno-expensive-optimizations"])
    else {
        return;
    };
    assert_eq!(report["loops"].as_array().unwrap().len(), 1, "{report:#}");
    assert!(first_row(&report).1.starts_with("dispatch jumps merged: 12 → 1"), "{report:#}");
    assert!(["old", "new"].iter().all(|side| report["loops"][0][side]["eii"].is_number()));
}

#[test]
fn every_state_of_a_long_lexer_has_its_loop() {
    let state = |at: usize| {
        format!(
            "s{at}: while (*p == {}) {{ p++; h = STEP(h); }}\n if (*p++ == 1) goto s{}; if (!*p) return h;\n",
            at + 2,
            at * 37 % 100
        )
    };
    let text = format!(
        "long lex(unsigned char *p, long h) {{\n{} return h; }}",
        String::from_iter((0..100).map(state))
    );
    let Some(report) = compared("x.c", &text, ["gcc-12 -O2 -DSTEP(h)=h+3", "gcc-12 -O2 -DSTEP(h)=h*h+3"])
    else {
        return;
    };
    assert!(report["summary"]["degraded"].as_u64() >= Some(90), "{}", report["summary"]);
}

#[test]
fn a_version_for_a_step_of_one_is_no_shorter_stride() {
    let text = "subroutine f(a, b)
          real(8) :: a(:, :), b(:)
          do j = 1, size(a, 2)
            do i = 1, size(b)
              a(i, j) = a(i, j) + b(i)
            end do
          end do
        end";
    let Some(report) = compared("x.f90", text, ["gfortran-12 -O3", "gfortran-12 -O2"]) else { return };
    assert_eq!(first_row(&report).0, "4 degraded vectorization");
    assert!(!report["loops"][0]["causes"].to_string().contains("stride"), "{report:#}");
}

#[test]
fn more_unrolling_over_an_array_of_structures_is_no_longer_stride() {
    let text = "struct node { long key, left; int used; };
        void f(struct node *nodes, long n) {
        #ifndef PLAIN
        #pragma GCC unroll 8
        #endif
          for (long i = 0; i < n; i++) nodes[i].used = 0;
        }";
    let lines = ["gcc-12 -O2 -DPLAIN", "gcc-12 -O2"];
    let Some(report) = compared("x.c", text, lines) else { return };
    assert_eq!(report["loops"][0]["new"]["unroll"], 8, "{report:#}");
    assert_eq!(report["loops"][0]["new"]["traits"]["code"]["far_lines"], 0, "{report:#}");
}
