//! Generated code, at sizes where memory that grew with the square would run out.

use serde_json::Value;

use super::{can_build, list};
use crate::support::Folder;

/// What `loops` prints of a function `f`, given 1 GB of address space.
fn listed(code: &str, data: &str, format: &str) -> Option<String> {
    let folder = can_build(&["as"]).then(Folder::new)?;
    let head = ".file 1 \"generated.c\"\n.text\n.type f, @function\nf:\n.loc 1 1";
    folder.write("f.s", format!("{head}\n{code}\nret\n.size f, .-f\n{data}\n"));
    let program = env!("CARGO_BIN_EXE_cyclediff");
    folder.shell(&format!(
        "as f.s -o f.o && ulimit -v 1000000 && \
         RAYON_NUM_THREADS=1 '{program}' loops f.o --cpu znver4 --no-config --format {format} > report"
    ));
    Some(folder.read("report"))
}

fn loops(code: &str, data: &str) -> Option<Vec<Value>> {
    Some(list(&serde_json::from_str(&listed(code, data, "json")?).unwrap()))
}

fn copying_loop(number: usize) -> String {
    format!(
        "xor %eax, %eax\n.L{number}: mov (%rdi,%rax,4), %ecx; mov %ecx, (%rsi,%rax,4)\n\
         inc %rax; cmp %rdx, %rax; jne .L{number}\n"
    )
}

#[test]
fn every_handler_of_a_large_interpreter_is_a_way_round_one_loop() {
    const HANDLERS: usize = 10_000;
    let next = "movzwl (%rdi), %eax; add $2, %rdi; jmp *(%r8,%rax,8)\n";
    let handlers: String = (0..HANDLERS).map(|at| format!(".L{at}: add ${at}, %ecx\n{next}")).collect();
    let table: String = (0..HANDLERS).map(|at| format!(".quad .L{at}\n")).collect();
    let code = format!("lea .Ltable(%rip), %r8\n{next}{handlers}.Lend:");
    let Some(found) = loops(&code, &format!(".section .data.rel.ro\n.Ltable: {table}.quad .Lend")) else {
        return;
    };
    assert_eq!(found.len(), 1);
    assert_eq!(found[0]["traits"]["code"]["paths"], HANDLERS);
}

#[test]
fn thousands_of_loops_may_share_a_line() {
    let Some(found) = loops(&String::from_iter((0..5000).map(copying_loop)), "") else { return };
    assert_eq!(found.iter().filter(|each| each["unroll"] == 1 && each["line"] == 1).count(), 5000);
}

#[test]
fn one_long_row_does_not_widen_the_others() {
    let inner = (0..6000).map(|at| format!(".loc 1 {}\n{}", at + 2, copying_loop(at)));
    let code = format!(".Louter: {}.loc 1 1\ndec %r9; jne .Louter", String::from_iter(inner));
    let Some(report) = listed(&code, "", "text") else { return };
    assert!(report.contains("6,001 loops") || report.contains("6001 loops"), "{}", &report[..200]);
}
