//! Calls, library routines, and functions without loops.

use serde_json::Value;

use super::{compared, first_row};

fn edited(text: &str) -> Option<Value> {
    compared("x.c", text, ["gcc-12 -O2", "gcc-12 -O2 -DNEW"])
}

#[test]
fn a_routine_of_the_table_is_priced() {
    let text =
        "double floor(double);\nvoid f(double *a, int n) { for (int i = 0; i < n; i++) a[i] = floor(a[i]); }";
    let Some(report) = compared("x.c", text, ["gcc-12 -O2 -msse4.1 -ffast-math", "gcc-12 -O2 -fno-builtin"])
    else {
        return;
    };
    assert_eq!(first_row(&report).0, "2 degraded call");
    assert_eq!(report["loops"][0]["new"]["left_out"], Value::Array(Vec::new()));
}

#[test]
fn a_callee_with_branches_is_priced_and_reported_when_it_gets_dearer() {
    let text = "__attribute__((noipa)) long step(long x, long k) {
          if (x < 0) return x + 1;
        #if NEW
          x = x / k / (k + 1) / (k + 2);
        #endif
          return x ^ k;
        }
        void f(long *a, int n) { for (int i = 0; i < n; i++) a[i] = step(a[i], n); }";
    let Some(report) = edited(text) else { return };
    assert!(
        first_row(&report).1.contains("step")
            || report["loops"][0]["causes"][1]["text"].as_str().unwrap().contains("step")
    );
    assert!(report["loops"][0]["ratio_range"][1].as_f64() > Some(2.0), "{report:#}");
    assert_eq!(
        (&report["functions"][0]["function"], &report["functions"][0]["verdict"]),
        (&"step".into(), &"degraded".into())
    );
    assert!(report["headline"].as_str().unwrap().contains("loops, 1 function got dearer"));
}

#[test]
fn two_lower_bounds_make_no_ratio() {
    let text = "void use(long);
        void f(long *a, int n) {
          for (int i = 0; i < n; i++)
        #if NEW
            use(a[i] / n);
        #else
            use(a[i]);
        #endif
        }";
    let Some(report) = edited(text) else { return };
    assert_eq!(
        (first_row(&report).0, &report["loops"][0]["ratio"]),
        ("3 unknown lower_bound".into(), &Value::Null)
    );
    assert_eq!(report["loops"][0]["ratio_range"][0].as_f64().map(f64::round), Some(1.0));
}

#[test]
fn a_call_on_another_path_is_not_new() {
    let text = "int g(int);
        int f(int *a, int n) { int s = 0;
          for (int i = 0; i < n; i++)
            if (a[i] > 9) s += g(i);
        #if NEW
            else { s ^= a[i];
              s *= 3;
              s -= a[i + 1]; }
        #endif
          return s; }";
    let Some(report) = compared("x.c", text, ["gcc-12 -O2 -DNEW", "gcc-12 -O2"]) else { return };
    assert!(!report.to_string().contains("now calls"), "{report:#}");
}

#[test]
fn a_repeated_move_is_priced_by_its_length() {
    let text = "struct s { long x[40]; };\nvoid f(struct s *a, struct s *b, int n) { for (int i = 0; i < n; i++) a[i & 3] = *b; }";
    let lines = ["gcc-12 -O2 -mstringop-strategy=libcall", "gcc-12 -O2 -mstringop-strategy=rep_8byte"];
    let Some(report) = compared("x.c", text, lines) else { return };
    let (row, reason) = first_row(&report);
    assert_eq!(row, "2 degraded slow_instruction");
    assert!(reason.starts_with("`rep movs` in place of a call to memcpy"), "{reason}");
}

#[test]
fn a_copy_that_became_a_loop_is_judged_where_its_length_is_known() {
    let lines = ["gcc-12 -O2 -mstringop-strategy=libcall", "gcc-12 -O1"];
    for (length, verdict) in [("4000", "degraded"), ("n", "only_new")] {
        let text = format!(
            "void f(char *restrict a, char *restrict b, int n) {{\n for (int i = 0; i < {length}; i++) a[i] = b[i]; }}"
        );
        let Some(report) = compared("x.c", &text, lines) else { return };
        assert_eq!(first_row(&report).0, format!("2 {verdict} library_call"));
        assert!(report["loops"][0]["ratio_range"][1].as_f64() > Some(5.0), "{report:#}");
    }
}

#[test]
fn recursion_that_is_no_longer_inlined_is_named() {
    let text = "long walk(int n) { return n < 2 ? n : walk(n - 1) + walk(n - 2); }";
    let Some(report) = compared("x.c", text, ["gcc-12 -O2", "gcc-12 -O2 -fno-inline"]) else { return };
    assert_eq!(first_row(&report).0, "1 unknown recursion");
}

#[test]
fn the_standard_librarys_loops_are_set_aside_until_asked_for() {
    let text = "#include <algorithm>\nvoid f(int *a, int n) { std::sort(a, a + n); }";
    let Some(report) = compared("x.cpp", text, ["g++-12 -O2", "g++-12 -O0"]) else { return };
    let rows = report["loops"].as_array().unwrap();
    let own = rows.iter().take_while(|row| row["library"].is_null()).count();
    assert!(
        rows.len() > own + 3
            && rows[own..].iter().all(|row| row["library"] == true || row["covered"] == true),
        "{report:#}"
    );
    assert!(!report["headline"].as_str().unwrap().contains("stl_"), "{}", report["headline"]);
}

#[test]
fn code_around_an_unchanged_loop_is_judged() {
    let text = "int f(int *a, int n, int k) {
          int s = 0;
          for (int i = 0; i < 4 * n; i++) s = s * s + a[i];
        #if NEW
          s = s / k / (k + 1) / (k + 2) / (k + 3);
        #endif
          return s;
        }";
    let Some(report) = edited(text) else { return };
    assert_eq!(report["functions"][0]["verdict"], "degraded", "{report:#}");
}

#[test]
fn a_constant_as_large_as_an_address_still_counts() {
    let size = "#if NEW\n#define N 200000000\n#else\n#define N 2000000\n#endif\n";
    let filled = "void f(char **a, int n) { for (int i = 0; i < n; i++) __builtin_memset(a[i], 0, N); }";
    let counted = "int f(int x) { for (int i = 0; i < N; i++) x = x * x + i; return x; }";
    for (text, verdict) in [(filled, "degraded"), (counted, "unknown")] {
        let Some(report) = edited(&format!("{size}{text}")) else { return };
        assert_eq!(report["loops"][0]["verdict"], verdict, "{report:#}");
    }
}

#[test]
fn work_that_moved_into_a_callee_is_no_sign_of_fewer_iterations() {
    let text = "struct sums { float of[4]; };
        #if NEW
        __attribute__((noinline))
        #endif
        static void add(struct sums *to, const struct sums *from, float weight) {
          for (int k = 0; k < 4; k++) to->of[k] += from->of[k] * weight;
        }
        struct edge { struct edge *next; struct sums *restrict to, *restrict from; float weight; };
        void f(struct edge *edge) {
          for (; edge; edge = edge->next) {
            edge->weight = edge->weight * 0.5f + 1;
            struct sums from = *edge->from;
            add(edge->to, &from, edge->weight);
          }
        }";
    let Some(report) = compared("x.c", text, ["gcc-12 -O3", "gcc-12 -O3 -DNEW"]) else { return };
    let rows = super::list(&report);
    let row = rows.iter().find(|row| row["line"] == 10).unwrap();
    assert_eq!(["old", "new"].map(|side| &row[side]["unroll"]), [1, 1], "{row:#}");
}
