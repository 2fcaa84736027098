//! Programs, libraries, objects, archives, assembly files and folders of them.

use super::{LOOPS, built, check_forms, essence, loops, place, places};
use crate::support::{have, json};

const FORMS: &[&str] = &[
    "$CC -g program.c -o out",
    "$CC -g -no-pie -Wl,-z,now program.c -o out",
    "$CC -g -shared program.c -o out",
    "$CC -g -c -ffunction-sections -fdata-sections program.c -o out",
    "$CC -g -c program.c; ld -r program.o -o out",
    "$CC -g -c program.c; echo notes > README; ar rc out README program.o",
    "$CC -g -c program.c; ar rcT out program.o",
    "mkdir out; $CC -g -S program.c -o out/program.s",
    // The content picks the reader.
    "mkdir out; $CC -g -c program.c -o out/program.s",
    "mkdir out; $CC -g -shared program.c -o out/program.so.1; ln -s program.so.1 out/program.so",
];

#[test]
fn every_form_of_gccs_code_gives_the_same_loops() {
    if have(&["gcc-12"]) {
        check_forms("gcc-12", &[FORMS, &["$CC -g -fno-plt -fcf-protection program.c -o out"]].concat());
    }
}

#[test]
fn every_form_of_clangs_code_gives_the_same_loops() {
    if have(&["clang-19", "ld.lld-19"]) {
        let own = [
            "$CC -g -fuse-ld=lld -ffunction-sections -Wl,--icf=all,--gc-sections program.c -o out",
            "$CC -g -c -Wa,--crel,--allow-experimental-crel program.c -o out",
        ];
        check_forms("clang-19", &[FORMS, &own].concat());
    }
}

#[test]
fn an_object_found_again_in_an_archive_or_a_program_counts_once() {
    if have(&["gcc-12"]) {
        for debug in ["-g", "-g0"] {
            let folder = built(&format!(
                "gcc-12 -O2 {debug} -save-temps -c program.c; ar rc lib.a program.o; gcc-12 program.o -o program"
            ));
            let found = loops(&folder, ".");
            assert_eq!(essence(&found), essence(&loops(&folder, "program")));
            assert!(found.len() == 3 && found.iter().all(|each| each["origin"]["path"] == "./program"));
        }
    }
}

#[test]
fn functions_of_one_name_from_different_sources_both_count() {
    if have(&["gcc-12"]) {
        let folder = built("cp program.c other.c; gcc-12 -O2 -g -c program.c other.c");
        let found = places(&loops(&folder, "program.o other.o"));
        assert!(
            found.contains(&"interpret other.c:11".into()) && found.contains(&LOOPS[1].into()),
            "{found:?}"
        );
    }
}

#[test]
fn without_debug_information_loops_go_by_symbol_and_g_is_advised() {
    if have(&["gcc-12"]) {
        let folder = built("gcc-12 -O2 program.c -o out");
        assert_eq!(places(&loops(&folder, "out")), ["hash_twice", "interpret", "print_all"]);
        assert!(json(&mut folder.run("loops out --format json"))["notes"].to_string().contains("with -g"));
    }
}

#[test]
fn without_symbols_or_sections_the_unwind_tables_give_the_functions() {
    if have(&["gcc-12", "llvm-objcopy-19"]) {
        let folder = built(
            "gcc-12 -O2 program.c -o whole; strip whole -o stripped; llvm-objcopy-19 --strip-sections whole bare",
        );
        let figures = |path| {
            // Without sections, the linker's stubs look like a loop of unknown cost.
            let mut found = loops(&folder, path);
            found.retain(|each| each["status"] == "ok");
            Vec::from_iter(found.iter().map(|each| (each["origin"]["position"].clone(), each["ii"].clone())))
        };
        assert_eq!(figures("whole").len(), 3);
        assert_eq!([figures("stripped"), figures("bare")], [figures("whole"), figures("whole")]);
        assert!(loops(&folder, "stripped").iter().all(|found| place(found).starts_with("sub_")));
    }
}

#[test]
fn an_assembly_file_is_read_however_it_was_saved() {
    if have(&["as"]) {
        let folder = built("");
        let text = "# caf\u{e9}\nsum:\n  add (%rdi), %eax\n  add $4, %rdi\n  dec %esi\n  jne sum\n  ret\n";
        let intel = ".intel_syntax noprefix\n1: add eax, [rdi]\nadd rdi, 4\ndec esi\njne 1b\nret\n";
        let windows = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
        for (name, text) in [("clean.s", text), ("intel.s", intel), ("my dir/-windows.s", &windows)] {
            folder.write(name, text);
            let found = &json(folder.run("loops --cpu znver4 --format json").arg(name))["loops"][0];
            assert_eq!((&found["ii"], &found["origin"]["path"]), (&1.0.into(), &name.into()));
        }
    }
}

#[test]
fn a_mapping_symbol_of_a_debug_section_hides_no_code() {
    if have(&["clang-19", "ld.lld-19"]) {
        let folder = built("");
        // Clang marks the start of each object's share of a debug section as data.
        folder.write(
            "a.s",
            ".globl f; .type f, @function\nf: nop\n1: subs x0, x0, 1\nb.ne 1b\nret\n.size f, . - f
             .section .debug_other; .zero 0x1004\n$d.1: .zero 4\n",
        );
        folder
            .shell("clang-19 --target=aarch64-linux-gnu -c a.s; ld.lld-19 -shared -Ttext=0x1000 a.o -o out");
        assert_eq!(places(&loops(&folder, "out --cpu neoverse-v2")), ["f"]);
    }
}
