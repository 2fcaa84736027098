use super::{AARCH64, X86_64, built, check_like_elf, essence, have_tools};
use crate::binaries::mutations::survives;
use crate::support::{both, refusal};

#[test]
fn objects_archives_and_libraries_give_the_loops_of_elf() {
    if have_tools() {
        check_like_elf(
            true,
            &[
                "cc apple-macos13 -o out",
                "cc apple-macos13 -gdwarf-5; llvm-libtool-darwin-19 -static portable.o -o out",
                "cc apple-macos13; ld64 portable.o -no_fixup_chains -o out",
                "cc apple-macos13; llvm-libtool-darwin-19 -static portable.o -o a.a; ld64 -all_load a.a -o out",
                "cc apple-macos13; ld64 portable.o -fixup_chains -o out; dsymutil-19 out; rm portable.o
                 llvm-strip-19 -x out",
                "cc apple-macos13; mkdir -p out/A.app/Contents/MacOS; ld64 portable.o -o out/A.app/Contents/MacOS/a
                 dsymutil-19 out/A.app/Contents/MacOS/a -o out/A.app.dSYM; rm portable.o",
            ],
        );
    }
}

#[test]
fn a_stripped_library_keeps_its_loops() {
    if have_tools() {
        check_like_elf(false, &["cc apple-macos13 -g0 -fvisibility=hidden; ld64 portable.o -x -o out"]);
    }
}

const UNIVERSAL: &str = "for arch in x86_64 arm64; do
      clang-19 --target=$arch-apple-macos13 -O2 -g -c portable.c -o $arch.o
      ld64.lld-19 -dylib -arch $arch -platform_version macos 13 13 system.tbd $arch.o -o $arch
      llvm-libtool-darwin-19 -static $arch.o -o $arch.a
    done
    llvm-lipo-19 -create x86_64 arm64 -output both; llvm-lipo-19 -create x86_64.a arm64.a -output both.a";

#[test]
fn the_cpu_chooses_from_a_universal_file() {
    if have_tools() {
        let folder = built(&X86_64, UNIVERSAL);
        for architecture in [&X86_64, &AARCH64] {
            let expected = essence(&folder, architecture.apple, architecture, true);
            assert!(expected.concat().contains("portable.h:3"), "{expected:?}");
            assert_eq!(essence(&folder, "both", architecture, true), expected);
            assert_eq!(essence(&folder, "both.a", architecture, true), expected);
        }
        folder.shell(
            "clang-19 --target=i386-apple-macos -c portable.c; llvm-lipo-19 -create portable.o -output old",
        );
        assert!(refusal(&mut folder.run("loops old")).contains("32-bit x86, is not supported"));
    }
}

#[test]
fn debug_information_from_another_build_is_not_believed() {
    if have_tools() {
        let first = "cc apple-macos13 -O1; ld64 portable.o -o out; dsymutil-19 out";
        for then in ["rm portable.o", "cc apple-macos13 -O1"] {
            let folder =
                built(&X86_64, &format!("{first}; cc apple-macos13; ld64 portable.o -o out; {then}"));
            let [out, err] = both(&mut folder.run("loops out --cpu znver4"), 0);
            assert!(err.contains("portable.o is missing or comes from another build"), "{err}");
            assert!(out.contains("interpret") && !out.contains("portable.c"), "{out}");
        }
    }
}

#[test]
fn no_damage_causes_a_panic() {
    if have_tools() {
        let link = "mkdir damaged; cc apple-macos13 -o damaged/a.o; ld64 damaged/a.o -o damaged/a";
        let folder = built(&X86_64, link);
        survives(&folder, "damaged/a", "loops damaged/a");
        survives(&folder, "damaged/a.o", "loops damaged");
        let folder = built(&AARCH64, &format!("{link}; dsymutil-19 damaged/a"));
        survives(&folder, "damaged/a.o", "loops damaged/a.o");
        survives(&folder, "damaged/a.dSYM/Contents/Resources/DWARF/a", "loops damaged/a");
        survives(&built(&X86_64, &format!("{UNIVERSAL}; mv both.a damaged")), "damaged", "loops damaged");
    }
}
