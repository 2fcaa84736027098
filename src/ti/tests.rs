use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::loops::{Role, Status};

const EXAMPLE: &str = include_str!("../../examples/ti/old/filter.asm");
const RULE: &str = ";*------------------------------------*";

fn listing(bytes: &[u8]) -> Listing {
    read("dir/x.asm", bytes, true).unwrap()
}

/// Reads one function, in which `<` and `>` lines open and close a pipeline block.
fn function(code: &str) -> Listing {
    let code = code.replace("\n<\n", &format!("\n{RULE}\n;*  SOFTWARE PIPELINE INFORMATION\n"));
    let code = code.replace("\n>\n", &format!("\n{RULE}\n"));
    listing(
        format!(
            ";* TMS320C6x C/C++ Codegen  PC v7.4.2 *\n;*****\n;* FUNCTION NAME: f(int *, char) *\n{code}"
        )
        .as_bytes(),
    )
}

fn position(code: &str) -> (String, Option<u32>, bool) {
    let [found] = &function(code).loops[..] else { panic!("expected one loop") };
    (found.file.clone().unwrap(), found.line, found.line_is_guess)
}

const CALL: &str = "\n<\n;*  Disqualified loop: Loop contains a call\n>\n";

#[test]
fn every_banner_gives_its_target_and_versions_order_as_numbers() {
    let banners = [
        ";* TMS320C6x ANSI C Codegen        Version 2.00 *",
        ";* TMS320C6x C/C++ Codegen      PC Version 4.32 *",
        ";* TMS320C6x C/C++ Codegen           Unix v7.4.8 *",
        ";* TMS320C6x C/C++ Codegen           Unix v7.4.24 *",
        "; a user's header\n;* G3 TMS320C6x C/C++ Codegen          PC v8.1.3 *",
        ";* TMS320C6x G3 C/C++ Codegen      PC v8.5.0.LTS *",
        ";* C7x G3 C/C++ Codegen            PC v5.0.0.LTS *",
        ";* MSP430 C/C++ Codegen            Unix v4.4.3 *",
    ];
    let compilers = banners.map(|banner| listing(banner.as_bytes()).compiler.unwrap());
    assert!(compilers.is_sorted());
    let versions = compilers.each_ref().map(|compiler| compiler.version.as_str());
    assert_eq!(versions, ["2.00", "4.32", "7.4.8", "7.4.24", "8.1.3", "8.5.0.LTS", "5.0.0.LTS", "4.4.3"]);
    assert_eq!(compilers[5].target, Target::C6000);
    assert_eq!(compilers[6].target, Target::C7000);
    assert_eq!(compilers[7].target, Target::Other("MSP430".into()));
}

#[test]
fn a_failed_search_is_not_a_disqualification() {
    let found = function(
        "\n<\n;* Loop Unroll Multiple : 6x\n;* ii = 4  Did not find schedule\n\
         ;* Disqualified loop: Did not find schedule\n>\n",
    );
    let found = &found.loops[0];
    assert_eq!((found.status, found.ii, found.unroll), (Status::Failed, None, Some(6)));
    assert_eq!(found.function, "f(int *, char)");
}

#[test]
fn the_memory_bank_estimate_is_not_the_ii() {
    let found = function(
        "\n<\n;* ii = 3  Register is live too long\n;* ii = 3  Schedule found with 2 iterations in parallel\n\
         ;* Effective ii : 4.5\n>\n",
    );
    assert_eq!(found.loops[0].eii, Some(3.0));
}

#[test]
fn a_tag_outranks_the_branch_and_a_wrong_directive() {
    let code = format!(
        "\t.dwpsn file \"wrong.c\",line 3,column 1{CALL}$C$L1:\n  B $C$L1 ; |9|\n  ; BRANCHCC OCCURS {{$C$L1}} ; |9|\n\
         $C$DW$1\t.dwtag  DW_TAG_TI_loop\n\t.dwattr $C$DW$1, DW_AT_name(\"C:\\a b\\x.asm:$C$L1:1:99\")\n\
         \t.dwattr $C$DW$1, DW_AT_TI_begin_file(\"right.h\")\n\t.dwattr $C$DW$1, DW_AT_TI_begin_line(0x10)\n"
    );
    assert_eq!(position(&code), ("right.h".into(), Some(16), false));
}

#[test]
fn without_a_tag_the_branch_back_gives_the_line() {
    let body = "L1:\n  ADD ; |5|\n  B L10 ; |6|\n  ; BRANCH OCCURS ; |6|\n  B L1 ; |y.c:7|\n  ; BRANCH OCCURS\n  B L1 ; |2|\n";
    assert_eq!(position(&format!("{CALL}{body}")), ("y.c".into(), Some(7), true));
    assert_eq!(position(&format!("{CALL}L1:\n  ADD ; |8|\n  ADD ; |5|\n")), ("x.asm".into(), Some(5), true));
}

#[test]
fn code_inlined_into_a_loop_does_not_name_its_file() {
    let body = "L1:\n\t.dwpsn file \"callee.h\",line 300,column 1\n  ADD ; |300|\n\
                \t.dwpsn file \"own.c\",line 12,column 1\n  B L1 ; |12|\n";
    assert_eq!(position(&format!("{CALL}{body}")), ("own.c".into(), Some(12), true));
}

#[test]
fn a_switch_is_not_a_loop() {
    assert_eq!(function(&format!("{CALL}  BNOP B4,5\n$C$SW1:\t.word $C$L1\n$C$L1:\n")).loops, []);
}

#[test]
fn users_comments_are_not_the_compilers() {
    let noise = b";  59 | // SOFTWARE PIPELINE INFORMATION \xff\n;** 18 --- ii = 9  Schedule found\n\
                  ;* FUNCTION NAME: mine\n;* TMS320C6x C/C++ Codegen  PC v1.0.0 *\n";
    let (head, tail) = EXAMPLE.split_once("scale:").unwrap();
    let noisy = listing(&[head.as_bytes(), b"scale:\n", noise, tail.as_bytes()].concat());
    let facts = |listing: Listing| {
        (
            listing.compiler,
            listing.warnings,
            listing.loops.into_iter().map(|found| (found.function, found.eii)).collect::<Vec<_>>(),
        )
    };
    assert_eq!(facts(noisy), facts(listing(EXAMPLE.as_bytes())));
}

#[test]
fn versions_of_a_loop_get_roles_and_inlined_copies_do_not() {
    let roles = |parts: &[(&str, u32, u32)]| {
        let block = |(before, ii, unroll): &(&str, u32, u32)| {
            format!(
                "{before}\n<\n;* Loop source line : 5\n;* Loop Unroll Multiple : {unroll}x\n;* ii = {ii}  Schedule found\n>\n"
            )
        };
        function(&parts.iter().map(block).collect::<String>())
            .loops
            .iter()
            .map(|found| found.role)
            .collect::<Vec<_>>()
    };
    let (jump, peeled) = ("  ; BRANCH OCCURS {$C$L9}", "; Peeled loop iterations for unrolled loop:");
    assert_eq!(
        roles(&[("", 1, 1), (jump, 1, 4), (peeled, 1, 1)]),
        [Role::Alternative, Role::Main, Role::Remainder]
    );
    assert_eq!(roles(&[("", 6, 1), (jump, 1, 1)]), [Role::Alternative, Role::Main]);
    assert_eq!(roles(&[("", 6, 1), ("", 7, 1)]), [Role::Main, Role::Main]);
}

#[test]
fn a_listing_is_whole_only_where_the_compiler_would_stop() {
    let is_cut = |text: &str| function(text).warnings.iter().any(|warning| warning.contains("truncated"));
    let start = "\t.compiler_opts --abi=eabi\n;*   Regs Modified : A4 *\n;******\nf:\n";
    for end in ["", "  ADD\n", "  B L1\n  ; BRANCHCC OCCURS {L1}\n"] {
        assert!(is_cut(&format!("{start}{end}")), "{end}");
    }
    for end in ["  ; BRANCH OCCURS {B3}\n", "$C$RL0:  ; CALL OCCURS {abort}\n", "  ; RETURN OCCURS {RP}"] {
        assert!(!is_cut(&format!("{start}  NOP\n{end}")), "{end}");
    }
    assert!(!is_cut("  ADD\n"), "without the compiler's marks, nothing is known");

    let unit = "\t.dwattr $C$DW$CU, DW_AT_producer(\"TI\")\n";
    let warnings =
        |end: &str| listing(format!("{unit};*****\n;* FUNCTION NAME: f *\n{end}").as_bytes()).warnings;
    assert_eq!(warnings("  ; BRANCH OCCURS {B3}\n").len(), 1);
    assert_eq!(warnings("  ; BRANCH OCCURS {B3}\n;*****\n;* TYPE INFORMATION *\n;*****\n").len(), 0);
    assert_eq!(warnings("  ; BRANCH OCCURS {B3}\n;*****\n;* FUNCTION N").len(), 1);
    for end in ["", ";*****\n"] {
        let before_any_function = format!("$C$DW$CU\t.dwtag  DW_TAG_compile_unit\n{end}");
        assert_eq!(listing(before_any_function.as_bytes()).warnings.len(), 1, "{end}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn mutated_listings_never_panic_and_skipping_loses_nothing(edits in prop::collection::vec((any::<usize>(), 0..4, any::<u8>(), 0..200_usize), 1..30)) {
        const PIECES: [&str; 8] = ["\n<<<<<<< a\n", "\n>>>>>>> b\n", "99999999999", "é", "\n", "|", "*", "\n$C$SW1:\n"];
        let mut bytes = EXAMPLE.as_bytes().to_vec();
        for (at, kind, byte, length) in edits {
            let at = at % (bytes.len() + 1);
            let end = (at + length).min(bytes.len());
            let (range, new) = match kind {
                0 => (at..end.min(at + 1), vec![byte]),
                1 => (at..end, Vec::new()),
                2 => (at..at, bytes[at..end].to_vec()),
                _ => (at..at, PIECES[usize::from(byte) % PIECES.len()].into()),
            };
            bytes.splice(range, new);
        }
        // Given one line at a time, the reader skips none.
        let lines = bytes.split_inclusive(|byte| *byte == b'\n');
        let slowly = lines.fold(Box::new(std::io::empty()) as Box<dyn Read>, |all, line| Box::new(all.chain(line)));
        prop_assert_eq!(read("dir/x.asm", slowly, true).unwrap().loops, listing(&bytes).loops);
        for found in listing(&bytes).loops {
            prop_assert_eq!(found.status == Status::Ok, found.eii.is_some_and(|eii| eii > 0.0 && eii.is_finite()));
        }
    }

    #[test]
    fn a_truncated_listing_gives_a_prefix_of_its_costs(length in 0..EXAMPLE.len()) {
        let costs = |text: &[u8]| listing(text).loops.iter().map(|found| found.eii).collect::<Vec<_>>();
        prop_assert!(costs(EXAMPLE.as_bytes()).starts_with(&costs(&EXAMPLE.as_bytes()[..length])));
    }
}
