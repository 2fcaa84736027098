//! What cannot be read gets a message with the file, the cause and the next step.

use super::built;
use crate::support::{both, have, refusal};

/// Each script makes `bad`, which must be refused in these words, alone and as either side.
fn check_refused(cases: &[(&str, &str)]) {
    for (script, cause) in cases {
        let folder = built(&format!("echo 'int f(int x) {{ return x; }}' > f.c; gcc-12 -c f.c; {script}"));
        for arguments in ["loops bad", "f.o bad", "bad f.o"] {
            let message = refusal(&mut folder.run(arguments));
            assert!(message.contains("bad") && message.contains(cause), "{script}: {arguments}: {message}");
        }
    }
}

#[test]
fn a_damaged_file_is_refused() {
    if have(&["gcc-12"]) {
        check_refused(&[
            ("head -c 10 f.o > bad", "truncated or corrupt"),
            ("head -c 300 f.o > bad", "truncated or corrupt"),
            ("gcc-12 program.c -o p; head -c 9000 p > bad", "truncated or corrupt"),
            ("ar rc a f.o; head -c 400 a > bad", "truncated or corrupt"),
            ("cp f.o g.o; ar rcT bad g.o; rm g.o", "a thin archive needs its objects"),
            ("ar rc bad f.c", "holds no machine code"),
            ("gcc-12 -g program.c -o p; objcopy --only-keep-debug p bad", "holds no machine code"),
        ]);
    }
}

#[test]
fn another_architecture_or_format_is_named() {
    if have(&["gcc-12", "clang-19"]) {
        let cases = [
            ("i686-linux-gnu", "32-bit x86, is not supported"),
            ("x86_64-linux-gnux32", "32-bit x86-64 (x32), is not supported"),
            ("armv7-linux-gnueabihf", "32-bit Arm of another profile than Cortex-M, is not supported"),
            ("aarch64_be-linux-gnu", "big-endian AArch64, is not supported"),
            ("riscv32 -march=rv32imac_zcmp", "RISC-V with the zcmp extension, is not supported"),
            ("i386-apple-macos", "32-bit x86, is not supported"),
            ("arm64_32-apple-watchos", "32-bit AArch64 (arm64_32), is not supported"),
            ("i686-windows-msvc", "32-bit x86, is not supported"),
            ("thumbv7-windows-msvc", "32-bit Arm in PE/COFF, is not supported"),
            ("arm64ec-windows-msvc", "Arm64EC, is not supported"),
            ("wasm32", "WebAssembly"),
        ];
        for (target, cause) in cases {
            check_refused(&[(&format!("clang-19 --target={target} -c f.c -o bad"), cause)]);
        }
        check_refused(&[("objcopy -O pei-i386 f.o bad", "32-bit x86, is not supported")]);
    }
}

#[test]
fn objects_for_link_time_optimization_hold_no_machine_code() {
    if have(&["gcc-12", "clang-19"]) {
        check_refused(&[
            ("gcc-12 -flto -c f.c -o bad", "give the linked program"),
            ("clang-19 -flto=thin -c f.c -o bad", "give the linked program"),
            ("clang-19 -flto -c f.c -o g.o; ar rcS bad g.o", "give the linked program"),
        ]);
    }
}

#[test]
fn architectures_cannot_be_mixed() {
    if have(&["gcc-12", "aarch64-linux-gnu-gcc-12"]) {
        let folder =
            built("gcc-12 -O2 -c program.c -o x86.o; aarch64-linux-gnu-gcc-12 -O2 -c program.c -o arm.o");
        for arguments in ["loops .", "loops x86.o arm.o --cpu znver4", "x86.o arm.o", "arm.o x86.o"] {
            let message = refusal(&mut folder.run(arguments));
            assert!(message.contains("arm.o is AArch64") && message.contains("x86.o is x86-64"), "{message}");
        }
    }
}

#[test]
fn one_bad_file_among_many_is_a_warning() {
    if have(&["gcc-12"]) {
        let folder = built(
            "gcc-12 -O2 -g -c program.c; head -c 300 program.o > cut.o; echo bogus > typo.s; : > empty.o",
        );
        for arguments in ["loops .", ". program.o"] {
            let [out, err] = both(&mut folder.run(arguments), 0);
            assert!(out.contains("3 loops") && out.contains("incomplete"), "{out}");
            for warning in
                ["cut.o: the ELF file is truncated", "typo.s:1: Error", "empty.o: the file is empty"]
            {
                assert!(err.contains(warning), "{err}");
            }
        }
    }
}

#[test]
fn a_missing_compiler_and_a_failed_compile_are_shown() {
    if have(&["gcc-12"]) {
        let folder = built("echo 'int f(void) { return nonesuch; }' > broken.c");
        let message = refusal(&mut folder.run("--old gcc-12 --new gcc-99 program.c"));
        assert!(message.contains("cannot find `gcc-99`; install it"), "{message}");
        let message = refusal(&mut folder.run("--cc gcc-12 program.c broken.c"));
        assert!(message.contains("cannot compile broken.c") && message.contains("nonesuch"), "{message}");
        assert!(refusal(&mut folder.run("program.c broken.c")).contains("--old and --new or with --cc"));
    }
}
