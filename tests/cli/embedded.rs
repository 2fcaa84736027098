//! RISC-V and Cortex-M code from cross compilers.

use serde_json::Value;

use crate::binaries::{check_forms, loops};
use crate::support::{Folder, have, json, refusal};

const RISC_V_GCC: &str = "riscv64-linux-gnu-gcc-12";
const ARM_GCC: &str = "arm-none-eabi-gcc";
const ARM_CLANG: &str = "clang-19 --target=thumb-none-eabi -isystem /usr/lib/arm-none-eabi/include";
const ARCHIVE: &str = "$CC -g -c -ffunction-sections program.c; ar rcS out program.o";

const SUM: &str = "int sum(const int *a, int n) {
      int total = 0;
      for (int i = 0; i < n; i++) total += a[i];
      return total;
    }";

fn main_loop(text: &str, line: &str, flags: &str) -> Value {
    let folder = Folder::new();
    folder.write("x.c", text);
    folder.shell(&format!("{line} -g -c x.c"));
    loops(&folder, &format!("x.o {flags}")).into_iter().find(|each| each["role"] == "main").unwrap()
}

/// The program has a `switch` in a loop, so this also reads each compiler's jump tables.
#[test]
fn risc_v_objects_are_read_as_their_linked_programs_are() {
    if have(&[RISC_V_GCC, "clang-19"]) {
        check_forms(&format!("{RISC_V_GCC} -mno-relax"), &["$CC -g program.c -o out", ARCHIVE]);
        check_forms(RISC_V_GCC, &[ARCHIVE]);
        check_forms("clang-19 --target=riscv64-linux-gnu -march=rv64gcv_zba_zbb", &[ARCHIVE]);
    }
}

#[test]
fn thumb_objects_are_read_as_their_linked_programs_are() {
    if have(&[ARM_GCC, "clang-19"]) {
        for (compiler, core) in [(ARM_GCC, "m4"), (ARM_CLANG, "m4"), (ARM_CLANG, "m0plus")] {
            check_forms(&format!("{compiler} -mcpu=cortex-{core}"), &[ARCHIVE]);
        }
        let folder = crate::binaries::built(&format!(
            "{ARM_GCC} -mcpu=cortex-m4 -O2 -g -c program.c
             {ARM_GCC} -mcpu=cortex-m4 --specs=nosys.specs -Wl,-Ttext=0x90000000 program.o -o out"
        ));
        let figures = |path| {
            let found = loops(&folder, &format!("{path} --function interpret"));
            Vec::from_iter(
                found.iter().map(|each| (each["ii"].as_f64(), each["traits"]["code"]["paths"].as_u64())),
            )
        };
        assert!(matches!(figures("out")[..], [(Some(_), Some(9))]) && figures("out") == figures("program.o"));
    }
}

/// The factors are those that `benchmarks/cross_unroll.py` counts under QEMU.
#[test]
fn a_vector_loop_does_as_many_iterations_as_the_core_has_lanes() {
    if !have(&["clang-19", "clang-22", ARM_GCC]) {
        return;
    }
    let helium = "-O3 -mcpu=cortex-m55 -mfloat-abi=hard";
    let cases = [
        ("clang-19 --target=riscv64 -march=rv64gcv -O3", "--cpu sifive-p670", 8),
        ("clang-19 --target=riscv32 -march=rv32gcv -O3", "--cpu spacemit-x60", 16),
        ("clang-22 --target=riscv64 -march=rv64gcv -O3", "--cpu spacemit-x60", 16),
        (&format!("{ARM_CLANG} {helium}"), "", 4),
        (&format!("{ARM_GCC} {helium}"), "", 4),
    ];
    for (line, flags, lanes) in cases {
        let found = main_loop(SUM, line, flags);
        assert_eq!((&found["unroll"], &found["left_out"]), (&lanes.into(), &serde_json::json!([])), "{line}");
    }
}

#[test]
fn small_cores_take_the_cycles_that_their_manuals_give() {
    if !have(&[ARM_GCC]) {
        return;
    }
    let folder = Folder::new();
    let body = "1: ldr r3, [r1]; adds r0, r3; adds r1, #4; subs r2, #1; bne 1b; bx lr";
    folder.write("x.s", format!(".syntax unified; .thumb; .type f, %function; f: {body}\n"));
    folder.shell(&format!("{ARM_GCC} -mcpu=cortex-m0plus -c x.s"));
    let cycles = |flags| loops(&folder, &format!("x.o {flags}"))[0]["ii"].as_f64().unwrap();
    // A load takes 2 cycles and a sum 1. A taken branch takes 2 on the M0+, which the object asks for, and 3 on the M4.
    assert_eq!(["", "--cpu cortex-m4", "--cpu cortex-m4:wait-states=3"].map(cycles), [7.0, 8.0, 11.0]);
    // Three fetches of 4 bytes, of 6 cycles each.
    assert_eq!(cycles("--cpu cortex-m0plus:wait-states=5"), 18.0);
    assert!(
        refusal(&mut folder.run("loops x.o --cpu cortex-m4:wait-states=many")).contains("takes a number")
    );
}

#[test]
fn builds_for_two_cores_are_compared_on_the_one_that_runs_both() {
    if !have(&[ARM_GCC]) {
        return;
    }
    let folder = Folder::new();
    folder.write("x.c", SUM);
    folder.shell(&format!(
        "{ARM_GCC} -g -O3 -mcpu=cortex-m55 -mfloat-abi=hard -c x.c -o old.o
         {ARM_GCC} -g -O2 -mcpu=cortex-m4 -c x.c -o new.o"
    ));
    let report = json(&mut folder.run("old.o new.o --format json"));
    let row = &report["loops"][0];
    assert!(
        row["verdict"] == "degraded" && row["causes"].to_string().contains("vectorization lost"),
        "{row:#}"
    );
    assert!(
        report["notes"]
            .to_string()
            .contains("the cortex-m55 model has published figures, and was not checked")
    );
}
