//! Loops whose cycles can be worked out from a core's latencies.

use serde_json::Value;

use crate::binaries::loops;
use crate::support::{Folder, have, stdout};

/// Assembles each body, whose instructions are parted by `;`, into a loop that counts `x9` down.
fn assembled(bodies: &[&str]) -> Option<Folder> {
    let function = |(at, body)| format!(".global f{at}\nf{at}: {body}; subs x9, x9, #1; b.ne f{at}; ret\n");
    let folder = have(&["aarch64-linux-gnu-as"]).then(Folder::new)?;
    folder.write("x.s", bodies.iter().enumerate().map(function).collect::<String>());
    Some(folder)
}

fn cycles(folder: &Folder, cpu: &str) -> Vec<f64> {
    let ii = |found: &Value| found["ii"].as_f64().unwrap();
    loops(folder, &format!("x.s --cpu {cpu}")).iter().map(ii).collect()
}

#[test]
fn an_accumulator_is_forwarded_and_a_factor_is_not() {
    let bodies = ["fmla v0.4s, v1.4s, v2.4s", "fmadd d0, d1, d2, d0", "fmadd d0, d0, d1, d2"];
    let Some(folder) = assembled(&bodies) else { return };
    for cpu in ["neoverse-n1", "neoverse-v1", "neoverse-v2"] {
        assert_eq!(cycles(&folder, cpu), [2.0, 2.0, 4.0], "{cpu}");
    }
}

#[test]
fn a_stepped_address_does_not_wait_for_its_load() {
    let Some(folder) = assembled(&["ldr x1, [x0], #8", "ldr x1, [x0, #8]!", "ldr x0, [x0]"]) else { return };
    assert_eq!(cycles(&folder, "neoverse-v1"), [1.0, 1.0, 4.0]);
}

#[test]
fn each_half_of_a_pair_is_forwarded_from_its_own_store() {
    let bodies = [
        "str x1, [x0]; str x2, [x0, #8]; ldp x3, x4, [x0]",
        "str x3, [x0]; str x2, [x0, #8]; ldp x3, x4, [x0]",
        "str w1, [x0]; str x2, [x0, #8]; ldp x3, x4, [x0]",
    ];
    let Some(folder) = assembled(&bodies) else { return };
    let found = loops(&folder, "x.s --cpu neoverse-v1");
    let limits: Vec<_> = found.iter().map(|each| each["bounds"][0]["name"].as_str().unwrap()).collect();
    assert_eq!(limits[1..], ["dependency chain through memory", "failed store forwarding"]);
    assert!(found[0]["ii"].as_f64().unwrap() < 2.0, "{}", found[0]);
}

#[test]
fn only_an_in_order_core_minds_the_order() {
    let bodies = [
        "ldr s0, [x0]; fmul s0, s0, s7; str s0, [x1]; ldr s1, [x2]; fmul s1, s1, s7; str s1, [x3]",
        "ldr s0, [x0]; ldr s1, [x2]; fmul s0, s0, s7; fmul s1, s1, s7; str s0, [x1]; str s1, [x3]",
    ];
    let Some(folder) = assembled(&bodies) else { return };
    let (in_order, reordering) = (cycles(&folder, "cortex-a55"), cycles(&folder, "cortex-a72"));
    assert!(in_order[0] > 1.5 * in_order[1] && reordering[0] == reordering[1], "{in_order:?} {reordering:?}");
}

#[test]
fn data_in_code_is_not_decoded() {
    // The word is `b .`, an endless loop.
    let Some(folder) = assembled(&["ldr w1, 1f; b 2f; 1: .word 0x14000000; 2: mul x0, x0, x1"]) else {
        return;
    };
    let found = loops(&folder, "x.s");
    assert!(found.len() == 1 && found[0]["traits"]["instructions"] == 5, "{found:?}");
}

#[test]
fn a_report_says_what_the_model_lacks_and_that_it_is_unchecked() {
    let Some(folder) = assembled(&["fadd z0.s, z0.s, z1.s"]) else { return };
    let report = stdout(&mut folder.run("loops x.s --cpu neoverse-n1"));
    assert!(report.contains("neoverse-n1 lacks fadd (sve)"), "{report}");
    assert!(report.contains("has published figures, and was not checked against a clock"), "{report}");
}
