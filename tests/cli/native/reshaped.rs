//! Nests and versions that the two builds give different shapes.

use serde_json::Value;

use super::{compared, first_row, list};

fn ratio(report: &Value) -> f64 {
    report["loops"][0]["ratio"].as_f64().unwrap()
}

#[test]
fn a_walk_down_columns_is_a_longer_stride_and_no_unrolling() {
    let text = "int a[512][512], b[512][512];
        void f(void) {
          for (int x = 0; x < 512; x++)
            for (int y = 0; y < 512; y++)
              a[y][x] += b[y][x];
        }";
    let Some(report) = compared("x.c", text, ["gcc-12 -O3", "gcc-12 -O3 -fno-loop-interchange"]) else {
        return;
    };
    let (row, reason) = first_row(&report);
    assert_eq!(row, "4 degraded stride");
    assert!(reason.contains("interchanged") && reason.contains("16 bytes → 2,048 bytes"), "{reason}");
    assert_eq!(["old", "new"].map(|side| &report["loops"][0][side]["unroll"]), [4, 4]);
}

#[test]
fn an_inner_loop_that_is_unrolled_away_counts_by_its_iterations() {
    let text = "float x[1004], y[1000], w[4];
        void f(void) {
          for (int i = 0; i < 1000; i++) {
            float sum = 0;
            for (int k = 0; k < 4; k++)
              sum += x[i + k] * w[k];
            y[i] = sum;
          }
        }";
    let lines = ["gcc-12 -O3 -fno-tree-vectorize -fno-predictive-commoning", "gcc-12 -O1"];
    let Some(report) = compared("x.c", text, lines) else { return };
    let (row, reason) = first_row(&report);
    assert_eq!((&*row, &report["loops"][0]["old"]["unroll"]), ("3 degraded unrolling", &4.into()));
    assert!(reason.contains("inner loop of 4 trips is no longer fully unrolled"), "{reason}");
    assert!(list(&report)[1..].iter().all(|row| row["covered"] == true), "{report:#}");
}

#[test]
fn a_distributed_loop_is_compared_with_all_its_parts() {
    let text = "float a[999], b[999], c[999], d[999];
        void f(int n) {
          for (int i = 1; i < n; i++) {
            a[i] = a[i - 1] * b[i];
            c[i] = d[i] / 3;
          }
        }";
    let lines = ["gcc-12 -O2", "gcc-12 -O2 -ftree-loop-distribution"];
    let Some(report) = compared("x.c", text, lines) else { return };
    let (row, reason) = first_row(&report);
    assert_eq!(row, "3 degraded distribution", "{reason}");
    assert!((1.3..3.0).contains(&ratio(&report)), "{report:#}");
}

#[test]
fn outer_loop_vectorization_is_named_and_counts_its_lanes() {
    let text = "float a[64][64], s[64];
        void f(void) {
          for (int i = 0; i < 64; i++) {
            float sum = 0;
            for (int j = 0; j < 64; j++)
              sum += a[j][i];
            s[i] = sum;
          }
        }";
    let Some(report) = compared("x.c", text, ["gcc-12 -O2", "gcc-12 -O2 -fno-tree-vectorize"]) else {
        return;
    };
    assert_eq!(first_row(&report).0, "5 degraded outer_vectorization");
    assert!((3.0..5.0).contains(&ratio(&report)), "{report:#}");
}

#[test]
fn a_chain_of_scalar_additions_is_as_many_iterations() {
    let text = "float x[2048];\nfloat f(void) {\n float s = 0;\n for (int i = 0; i < 2048; i++) s += x[i];\n return s;\n}";
    let Some(report) = compared("x.c", text, ["gcc-12 -O1", "gcc-12 -O3 -mavx2"]) else { return };
    assert_eq!((first_row(&report).0, &report["loops"][0]["new"]["unroll"]), ("4 same ".into(), &8.into()));
}

#[test]
fn the_version_for_a_stride_of_one_is_the_one_judged() {
    let text = "subroutine f(a, b, n)
          real(8) :: a(:, :), b(:, :)
          do j = 1, n
            do i = 1, n
              b(i, j) = 3 * a(i, j) + 1
            end do
          end do
        end";
    let Some(report) = compared("x.f90", text, ["gfortran -O3", "gfortran -O2"]) else { return };
    assert_eq!(first_row(&report).0, "4 degraded vectorization");
    assert_eq!(["old", "new"].map(|side| &report["loops"][0][side]["unroll"]), [2, 1]);
}

#[test]
fn a_changed_fallback_is_told_of_but_not_judged() {
    let text = "void f(float *a, float *b, int n) {\n for (int i = 0; i < n; i++) a[i] = b[i] OP 3;\n}";
    let lines = ["gcc-12 -O3 -DOP=*", "gcc-12 -O3 -DOP=/"];
    let Some(report) = compared("x.c", text, lines) else { return };
    let rows = list(&report);
    let main = rows.iter().find(|row| row["new"]["role"] == "main").unwrap();
    assert!(main["causes"].as_array().unwrap().iter().any(|cause| cause["kind"] == "version"), "{main:#}");
    assert!(rows.iter().all(|row| row["verdict"] != "degraded" || row == main), "{report:#}");
}

#[test]
fn two_levels_of_one_iterator_chain_are_two_loops() {
    let text = "#[no_mangle] pub fn f(v: &[i32]) -> usize {
        v.iter().enumerate().flat_map(|(at, a)| v[at + 1..].iter().map(move |b| a > b)).filter(|&is| is).count()
    }";
    let lines = ["rustc -Copt-level=2", "rustc -Copt-level=2 -Cno-vectorize-loops -Cno-vectorize-slp"];
    let Some(report) = compared("x.rs", text, lines) else { return };
    let (row, reason) = first_row(&report);
    assert!(row.starts_with("2 degraded") && reason.contains("vectorization lost"), "{row}: {reason}");
}

#[test]
fn the_remainder_of_an_inner_loop_does_not_stand_for_the_loop_around_it() {
    let text = "void f(int count, int lags, const int *signal, int *scores) {
          for (int lag = 0; lag < lags; lag++) {
            int score = 0;
            for (int i = lag; i < count; i++)
              score += signal[i] * signal[i - lag];
            scores[lag] = score;
          }
        }";
    let Some(report) = compared("x.c", text, ["gcc-12 -O3", "gcc-12 -O3 -mavx2"]) else { return };
    assert!(first_row(&report).0.starts_with("4 improved"), "{report:#}");
    assert_eq!(report["summary"]["degraded"], 0, "{report:#}");
}

#[test]
fn a_loop_is_not_named_after_one_that_was_unrolled_beside_its_inner_loop() {
    let text = "long f(const long *a, const unsigned short *next, long at, long best) {
          for (;;) {
            *(volatile long *)a = best;
            do at = next[at]; while (a[at] != best);
            #pragma unroll
            for (int k = 1; k <= 16; k++)
              if (a[at + k] != a[k]) { best += k; goto again; }
            return best;
            again:;
          }
        }";
    let Some(report) = compared("x.c", text, ["clang-19 -O2", "clang-19 -O1"]) else { return };
    let lines: Vec<_> = list(&report).iter().map(|row| row["old"]["line"].as_u64()).collect();
    assert!(lines.contains(&Some(2)) && !lines.contains(&Some(6)), "{lines:?}");
}

#[test]
fn a_nest_that_one_build_runs_as_one_loop_keeps_its_iterations() {
    let text = "void g(unsigned *);
        void f(void) {
          unsigned h[4];
          g(h);
          for (unsigned long i = 0; i < 4; ++i)
            for (unsigned long j = i + 1; j < 4; ++j)
              if (h[j] > h[i]) {
                unsigned t = h[j]; h[j] = h[i]; h[i] = t;
              }
          g(h);
        }";
    let Some(report) = compared("x.c", text, ["gcc-11 -O2", "gcc-12 -O2"]) else { return };
    let row = &report["loops"][0];
    assert_eq!(["old", "new"].map(|side| &row[side]["unroll"]), [1, 1], "{report:#}");
}

#[test]
fn a_loop_around_several_is_not_named_after_one_of_them() {
    let text = "float expf(float);
        void f(int rows, int width, const float *restrict in, float *restrict out) {
          for (int row = 0; row < rows; row++, in += width, out += width) {
            float largest = in[0], total = 0;
            for (int i = 1; i < width; i++) largest = in[i] > largest ? in[i] : largest;
            for (int i = 0; i < width; i++) total += out[i] = expf(in[i] - largest);
            for (int i = 0; i < width; i++)
              out[i] /= total;
          }
        }";
    let Some(report) = compared("x.c", text, ["gcc-12 -O3"; 2]) else { return };
    let is_outer = |row: &&Value| row["new"]["traits"]["code"]["inner_loops"].as_u64() > Some(1);
    let lines: Vec<_> = list(&report).iter().filter(is_outer).map(|row| row["line"].clone()).collect();
    assert!(!lines.is_empty() && lines.iter().all(|line| line == 3), "{lines:?}");
}

#[test]
fn versions_that_walk_different_arrays_are_not_unrolled() {
    let text = "struct point { float x, y, z; };
        void f(struct point *restrict out, const float *in, unsigned long step, const unsigned *map, unsigned long n,
               float *restrict least) {
          if (out && map) __builtin_unreachable();
          for (unsigned long i = 0; i < n; i++) {
            const float *v = in + (map ? map[i] : (unsigned)i) * step;
            if (out) { out[i].x = v[0]; out[i].y = v[1]; out[i].z = v[2]; }
            for (int j = 0; j < 3; j++) least[j] = least[j] > v[j] ? v[j] : least[j];
          }
        }";
    let Some(report) = compared("x.c", text, ["gcc-12 -O3 -fno-tree-vectorize"; 2]) else { return };
    let factors: Vec<_> = list(&report).iter().map(|row| row["new"]["unroll"].clone()).collect();
    assert!(factors.len() > 1 && factors.iter().all(|factor| factor == 1), "{factors:?}");
}

#[test]
fn copies_of_one_loop_are_not_its_distributed_parts() {
    let text = "void f(double *cost, unsigned char *marks, long n, double least, double limit, int twice) {
        #define PASS for (long k = 0; k < n; k++) cost[k] -= least;
        #define OTHER for (long k = 0; k < n; k++) marks[k] ^= cost[k] > limit;
        #define THIRD for (long k = 0; k < n; k++) cost[k] = cost[k] / limit;
        #if NEW
        #define ALL PASS OTHER THIRD
        #else
        #define ALL PASS OTHER
        #endif
          ALL
        }";
    let Some(report) = compared("x.c", text, ["gcc-12 -O1", "gcc-12 -O1 -DNEW"]) else { return };
    assert!(!report["loops"].to_string().contains("distribut"), "{report:#}");
}

#[test]
fn a_short_way_round_the_outer_loop_is_no_part_of_the_inner_one() {
    let text = "void f(const unsigned char *restrict lengths, unsigned *restrict codes) {
          unsigned code = 0;
          int at = 0, length = lengths[0];
          while (lengths[at]) {
            while (lengths[at] == length)
              codes[at++] = code++;
            code <<= 1;
            length++;
          }
        }";
    let Some(report) = compared("x.c", text, ["clang-19 -O2", "gcc-11 -O3"]) else { return };
    assert!(!report["loops"].to_string().contains("distribut"), "{report:#}");
}

#[test]
fn jammed_iterations_count_though_they_share_their_stores_and_strides() {
    let text = "subroutine f(r, y, z, place, a, n, m)
          real(8) :: r(n), y(n, m), z(n, m), a(2 * m)
          integer :: place(n)
          do j = 1, m
            do i = 1, n
              r(i) = r(i) + y(place(i), j) * a(j) + z(place(i), j) * a(m + j)
            end do
          end do
        end";
    let lines = ["gfortran-12 -O2", "gfortran-12 -Ofast -funroll-loops -fno-tree-vectorize"];
    let Some(report) = compared("x.f90", text, lines) else { return };
    let rows = list(&report);
    let row = rows.iter().find(|row| row["line"] == 5 && row["new"]["role"] == "main").unwrap();
    // An iteration has two multiplications.
    let iterations = row["new"]["traits"]["code"]["work"]["multiplications"].as_f64().unwrap() / 2.0;
    assert_eq!(row["new"]["unroll"].as_f64(), Some(iterations), "{row:#}");
}

#[test]
fn a_vector_loop_that_has_the_outer_loops_line_is_still_the_inner_one() {
    let text = "float from[512][512], to[512][512];
        void f(void) {
          for (int x = 0; x < 512; x++)
            for (int y = 0; y < 512; y++)
              to[y][x] = from[y][x] + 1;
        }";
    let Some(report) = compared("x.c", text, ["gcc-11 -O3", "gcc-12 -O3 -mavx2"]) else { return };
    assert!(list(&report).iter().all(|row| row["verdict"] != "degraded"), "{report:#}");
}
