"""Speed and memory of the comparison on generated TI listings, against grep on the same warm files.

The listings have a loop in every 12 kB. Whole real ones have about a third as many.
"""

import random
import shutil
from pathlib import Path

from common import CACHE, CYCLEDIFF, ROOT, Usage, Word, measure, run

# Real listings are other people's, so they are kept beside the repository.
REAL = ROOT.parent / "shared/ti"

STARS = ";" + "*" * 78
RULE = ";*" + "-" * 76 + "*"
FUNCTIONS_A_FILE = 12
RUNS = 3


def code(chance: random.Random, line: int, lines: int) -> str:
    """Instructions, source positions and debug tags in about the mix of real listings."""
    kinds = [
        f"           LDW     .D1T1   *A4++,A5          ; |{line}| <0,1> ",
        f"||         ADD     .L2X    A5,B6,B7          ; |{line}| ",
        "           NOP             4",
        "",
        f'\t.dwpsn\tfile "../source.c",line {line},column 5,is_stmt,isa 0',
        f"$C$DW${line}\t.dwtag  DW_TAG_variable",
        f'\t.dwattr $C$DW${line}, DW_AT_TI_symbol_name("_value")',
        ";** " + "-" * 74 + "*",
        "           ; BRANCHCC OCCURS {$C$L99}         ; |1| ",
    ]
    return "\n".join(chance.choices(kinds, [25, 12, 5, 14, 10, 6, 22, 4, 2], k=lines))


def block(line: int, ii: int | None) -> str:
    rows = ["Disqualified loop: Loop contains a call"]
    if ii is not None:
        rows = [
            "Loop found in file               : ../source.c",
            f"Loop source line                 : {line}",
            "Known Minimum Trip Count         : 1",
            f"Loop Carried Dependency Bound(^) : {ii}",
            "Partitioned Resource Bound(*)    : 2",
            "Resource Partition:",
            *[
                f".{unit} units                     1        {'2*' if unit == 'D' else '0'}"
                for unit in "LSDM" * 3
            ],
            "Searching for software pipeline schedule at ...",
            f"   ii = {ii}  Schedule found with 3 iterations in parallel",
            "Done",
            "Minimum safe trip count       : 1",
        ]
    return "\n".join([RULE, ";*   SOFTWARE PIPELINE INFORMATION", *(f";*      {row}" for row in rows), RULE])


def listing(version: str, changed: int) -> str:
    chance = random.Random(1)
    parts = [
        STARS,
        f";* TMS320C6x C/C++ Codegen     PC v{version} *",
        STARS,
        "\t.compiler_opts --abi=eabi --endian=little",
    ]
    for index in range(FUNCTIONS_A_FILE):
        line, label = 20 * index + 5, f"$C$L{index}"
        ii = None if index % 2 else 2 + (index == changed)
        parts += [
            STARS,
            f";* FUNCTION NAME: source_step{index} *",
            STARS,
            code(chance, line, 220),
            block(line, ii),
        ]
        parts += [f"{label}:    ; PIPED LOOP KERNEL" if ii else f"{label}:", code(chance, line, 50)]
        parts += [f"           ; BRANCHCC OCCURS {{{label}}}  ; |{line}|", "           ; BRANCH OCCURS {B3}"]
    return "\n".join(parts) + "\n"


def generate(megabytes: int) -> Path:
    folder = CACHE / "listings" / f"{megabytes}"
    draft = folder.with_suffix(".draft")
    if not folder.exists():
        shutil.rmtree(draft, ignore_errors=True)
        for side, text in [("old", listing("7.4.24", -1)), ("new", listing("8.3.2", 4))]:
            (draft / side).mkdir(parents=True)
            for index in range(megabytes * 10**6 // 2 // len(text) + 1):
                (draft / side / f"unit{index}.asm").write_text(
                    text.replace("source.c", f"unit{index}.c").replace("source_", f"unit{index}_")
                )
        draft.rename(folder)
    return folder


def best(*command: Word) -> Usage:
    return min((measure(*command) for _ in range(RUNS)), key=lambda usage: usage.seconds)


def copies(megabytes: int) -> Path:
    """Real listings, cut down to what the compiler reports, so denser in loops than whole ones."""
    source, folder = REAL / "listings", CACHE / "listings" / f"real-{megabytes}"
    size = sum(path.stat().st_size for path in source.rglob("*.asm"))
    for index in range(megabytes * 10**6 // size):
        target = folder / ("old", "new")[index % 2] / str(index // 2)
        if not target.exists():
            shutil.copytree(source, target)
    return folder


def compare(title: str, folder: Path) -> None:
    sides = folder / "old", folder / "new"
    found = run(CYCLEDIFF, *sides).splitlines()[0]
    # GNU grep stops at the first match when its output is /dev/null, so it writes to a pipe.
    grep = best("sh", "-c", f"grep -rc 'SOFTWARE PIPELINE' '{folder}' | cat")
    ours = best(CYCLEDIFF, *sides)
    print(
        f"{title}: {ours.seconds:.3f} s, grep {grep.seconds:.3f} s, ratio {ours.seconds / grep.seconds:.2f}; "
        f"peak resident memory {ours.peak_megabytes:.0f} MB. {found}"
    )


def main() -> None:
    for megabytes in (100, 1000):
        compare(f"{megabytes} MB, generated", generate(megabytes))
    if REAL.exists():
        compare("100 MB, copies of real listings", copies(100))


if __name__ == "__main__":
    main()
