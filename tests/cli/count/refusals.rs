//! What cannot be counted gets a message and exit status 125.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use super::lab::{COUNT, Lab, text};
use crate::support::{have, project};

fn assert_refused(lab: &Lab, words: &[&[&str]], cause: &str) {
    let run = lab.run(words);
    assert!(run.status.code() == Some(125) && text(&run.stderr).contains(cause), "{cause}: {run:?}");
    assert!(run.stdout.is_empty(), "the program must not run");
}

#[test]
fn programs_that_cannot_be_counted_are_named() {
    if !have(&["as", "ld"]) {
        return;
    }
    let lab = Lab::new();
    lab.build(
        "cp /bin/echo setuid; chmod u+s setuid; touch plain
         echo '.globl _start; _start: hlt' | as --32 -o narrow.o; ld -m elf_i386 narrow.o -o narrow",
        "",
    );
    let cases = [
        ("./missing", "./missing: No such file"),
        ("", "No such file"),
        ("./plain", "./plain: Permission denied"),
        ("./narrow", "./narrow is a 32-bit program"),
        ("./setuid", "./setuid is setuid"),
    ];
    for (program, cause) in cases {
        assert_refused(&lab, &[&COUNT, &[program]], cause);
        assert!(!lab.path("counts").exists());
    }
}

#[test]
fn a_file_that_cannot_be_written_is_found_before_the_run() {
    for path in ["missing/counts", "."] {
        assert_refused(&Lab::new(), &[&COUNT[..3], &[path, "--", "echo", "ran"]], "cannot write");
    }
}

#[test]
fn a_sandbox_that_forbids_what_counting_needs_is_named() {
    if !have(&["gcc-12"]) {
        return;
    }
    let lab = Lab::new();
    lab.build("gcc-12 \"$SOURCE\" -o forbid", project("tests/cli/count/forbid.c"));
    let calls = [
        (libc::SYS_ptrace, "ptrace"),
        (libc::SYS_memfd_create, "memfd_create"),
        (libc::SYS_mremap, "mremap"),
        (libc::SYS_seccomp, "seccomp"),
        (libc::SYS_getpid, "getpid"),
    ];
    for (number, name) in calls {
        assert_refused(&lab, &[&["./forbid", &number.to_string()], &COUNT, &["echo", "ran"]], name);
    }
}

#[test]
fn a_program_that_closes_its_memory_goes_on_uncounted() {
    if !have(&["gcc-12", "setpriv"]) {
        return;
    }
    let lab = Lab::new();
    lab.build("gcc-12 \"$SOURCE\"", project("tests/cli/count/undumpable.c"));
    // Only root has that capability, and only root may drop it.
    let without_capability = ["setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace"];
    let prefix: &[&str] = if nix::unistd::geteuid().is_root() { &without_capability } else { &[] };
    let run = lab.run(&[prefix, &COUNT, &["./a.out"]]);
    assert!(run.status.code() == Some(125) && text(&run.stderr).contains("undumpable"), "{run:?}");
    assert_eq!(text(&run.stdout), "finished\n");
}
