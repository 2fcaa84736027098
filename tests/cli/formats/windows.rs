use super::{AARCH64, X86_64, built, check_like_elf, have_tools};
use crate::binaries::mutations::survives;
use crate::binaries::{self, loops, places};
use crate::support::{Folder, both, have};

const MINGW: &str = "x86_64-w64-mingw32-gcc";

#[test]
fn dwarf_gives_the_loops_of_elf() {
    if have_tools() {
        check_like_elf(
            true,
            &["cc windows-gnu -o out", "cc windows-gnu; link /debug:dwarf portable.o /out:out"],
        );
    }
}

#[test]
fn codeview_gives_the_loops_of_elf() {
    if have_tools() {
        check_like_elf(
            true,
            &[
                "cc windows-msvc -gcolumn-info -o out",
                "cc windows-msvc -ffunction-sections -Xclang -gsrc-hash=sha256; llvm-lib-19 portable.o /out:out",
                "cc windows-msvc; link /debug portable.o /out:out; rm portable.o",
                // A whole build folder, with its import library, that has been moved.
                "cc windows-msvc; mkdir a; link /debug portable.o /export:threaded /out:a/a.dll; mv a out",
            ],
        );
    }
}

#[test]
fn a_jump_table_in_the_code_is_not_read_as_instructions() {
    if have_tools() {
        // As MSVC writes a `switch`. Read as code, its table would hold a loop: `eb fe` jumps to itself.
        let folder = built(&X86_64, "");
        folder.write(
            "a.s",
            ".globl f
             f: lea __ImageBase(%rip), %r8
             .Ltop: movzbl (%rcx), %eax; cmp $3, %eax; ja .Lnext
               mov .Ltable@IMGREL(%r8,%rax,4), %eax; add %r8, %rax; jmp *%rax
             .org 0xeeeb, 0xcc
             .L0: inc %r9; jmp .Lnext
             .L1: neg %r9; jmp .Lnext
             .L2: not %r9; jmp .Lnext
             .L3: shl %r9
             .Lnext: inc %rcx; dec %rdx; jnz .Ltop; ret
             .p2align 2
             .Ltable: .long .L0@IMGREL, .L1@IMGREL, .L2@IMGREL, .L3@IMGREL
               .byte 0, 1, 2, 3, 3, 3, 0\n",
        );
        folder.shell("clang-19 --target=x86_64-windows -c a.s; lld-link-19 /dll /noentry /export:f a.o");
        for path in ["a.o", "a.dll"] {
            let found = loops(&folder, &format!("{path} --cpu znver4"));
            assert_eq!(
                Vec::from_iter(found.iter().map(|each| &each["traits"]["code"]["paths"])),
                [5],
                "{path}"
            );
        }
    }
}

#[test]
fn a_program_without_symbols_keeps_the_loops_of_its_leaf_functions() {
    if have_tools() {
        check_like_elf(false, &["cc windows-msvc -g0; link portable.o /out:out"]);
    }
}

#[test]
fn mingw_builds_agree_in_every_form() {
    if have(&[MINGW]) {
        let folder = binaries::built(&format!(
            "{MINGW} -O2 -g -c program.c -Wa,-mbig-obj -o big.o; {MINGW} -O2 -g -c program.c
             {MINGW} program.o -o a.exe; x86_64-w64-mingw32-ar rc a.a program.o"
        ));
        for path in ["program.o", "big.o", "a.a", "a.exe"] {
            let found = places(&loops(&folder, &format!("{path} --cpu znver4")));
            let own: Vec<_> = found.iter().filter(|place| place.contains("program.")).collect();
            assert_eq!(own, binaries::LOOPS, "{path}");
        }
    }
}

#[test]
fn a_pdb_or_a_source_from_another_build_is_not_believed() {
    if have_tools() {
        let script = "cc windows-msvc -O1; link /debug portable.o /out:a.dll; mv a.pdb first
            cc windows-msvc; link /debug portable.o /out:a.dll";
        let folder = built(&X86_64, script);
        let line = || binaries::place(loops(&folder, "a.dll --cpu znver4").last().unwrap());
        // Only the source says that this loop starts a line before its first instruction.
        assert_eq!(line(), "threaded portable.c:50");
        folder.write("portable.c", folder.read("portable.c").replace('\n', "\r\n"));
        assert_eq!(line(), "threaded portable.c:50");
        folder.write("portable.c", folder.read("portable.c").replace("  for (;;) {", "  {\nfor (;;)"));
        assert!(both(&mut folder.run("loops a.dll --cpu znver4"), 0)[0].contains("portable.c:51"));

        folder.shell("mv first a.pdb");
        let [out, err] = both(&mut folder.run("loops a.dll --cpu znver4"), 0);
        assert!(err.contains("a.pdb is missing or comes from another build"), "{err}");
        assert!(out.contains("sub_") && !out.contains("portable.c"), "{out}");
    }
}

#[test]
fn cpp_names_and_inlined_methods_are_as_in_elf() {
    if have_tools() {
        let folder = Folder::new();
        folder.write(
            "a.cpp",
            "namespace n { struct Row { int *cells, size;
               int sum() const { int total = 1;
                 for (int i = 0; i < size; i++)
                   total = total * 3 + cells[i];
                 return total; } };
             int twice(const Row &row, float) { return 2 * row.sum(); } }",
        );
        folder.shell(
            "clang-19 --target=x86_64-windows-msvc -O1 -g -c a.cpp; echo 'int _fltused;' > f.c
             clang-19 --target=x86_64-windows-msvc -c f.c; lld-link-19 /dll /noentry /debug a.o f.o",
        );
        for path in ["a.o", "a.dll"] {
            let found = loops(&folder, &format!("{path} --cpu znver4"));
            assert_eq!(places(&found), ["n::twice(n::Row const&, float) a.cpp:3"]);
            assert_eq!(found[0]["inlined"][0]["callee"], "n::Row::sum");
        }
    }
}

#[test]
fn a_call_keeps_the_registers_that_windows_preserves() {
    if have_tools() {
        let folder = Folder::new();
        folder.write("a.s", ".globl f\nf: divsd %xmm7, %xmm6\ncall g\ndec %rbx\njnz f\nret\n");
        folder.shell(
            "for system in linux windows; do clang-19 --target=x86_64-$system -c a.s -o $system; done",
        );
        let ii = |path| loops(&folder, &format!("{path} --cpu znver4"))[0]["ii"].as_f64().unwrap();
        // Only there does each division wait for the last.
        assert!(ii("windows") >= 13.0 && ii("linux") < 13.0, "{} {}", ii("windows"), ii("linux"));
    }
}

#[test]
fn no_damage_causes_a_panic() {
    if have_tools() {
        let link =
            "mkdir damaged; cc windows-msvc -o damaged/a.o; link /debug damaged/a.o /out:damaged/a.dll";
        let folder = built(
            &X86_64,
            &format!("{link}; cc windows-gnu; link /debug:dwarf portable.o /out:damaged/b.dll"),
        );
        survives(&folder, "damaged/a.o", "loops damaged/a.o");
        survives(&folder, "damaged/a.pdb", "loops damaged/a.dll");
        survives(&folder, "damaged/b.dll", "loops damaged/b.dll");
        let folder = built(&AARCH64, link);
        survives(&folder, "damaged/a.o", "loops damaged/a.o");
        survives(&folder, "damaged/a.dll", "loops damaged/a.dll");
    }
}

#[test]
fn without_columns_copies_on_one_line_are_only_a_guess() {
    if have_tools() {
        let folder = Folder::new();
        folder.write(
            "a.c",
            "const char *run(const char *at, char same) {
               do {
               } while (*++at == same && *++at == same && *++at == same && *++at == same);
               return at; }",
        );
        let factor = |flag: &str| {
            folder.shell(&format!("clang-19 --target=x86_64-windows-msvc -O2 -g {flag} -c a.c"));
            let found = &loops(&folder, "a.o --cpu znver4")[0];
            (found["unroll"].as_u64().unwrap(), found["unroll_is_guess"] == true)
        };
        assert_eq!([factor("-gcolumn-info"), factor("")], [(1, false), (4, true)]);
    }
}
