"""How near the II of a cross-compiled loop comes to llvm-mca's, over the single-block loops of zstd and the kernels.

llvm-mca knows no cost of a taken branch, nor of a load on a Cortex-M4, so each model is also scored without those.
Needs the cross compilers and llvm-22.
"""

import collections
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import KERNELS, objects, report, run
from targets import TARGETS, Target, parser

TOLERANCE = 0.15
TARGET_ADDRESS = re.compile(r"0x(\w+)$")
BRANCH = re.compile(r"(b(\.?(eq|ne|hs|lo|mi|pl|hi|ls|ge|lt|gt|le)[uz]?)(\.w)?|[ct]bn?z|le|letp)\s")
OTHER_CONTROL = re.compile(
    r"(bl?[rx]?(\.w)?|bx\w+|ret|svc|brk|udf|j|jr|jalr?|ecall|tb[bh]|pop\S*|wls\S*)(\s|$)|\S+ pc"
)
WITHOUT_STALLS = 'format = 1\nbase = "{}"\n[core]\ntaken_branch_stall = 0\nload_stall = 0\n'


@dataclass
class Line:
    address: int
    text: str


def listing(path: Path, target: Target) -> list[Line]:
    text = run(
        "llvm-objdump-22", "-d", "--no-show-raw-insn", f"--mattr={target.features}", "-j", ".text", path
    )
    lines = re.findall(r"^ *(\w+): +\t(.*?)(?: *<.*|\s*//.*|\s*@.*)?$", text, re.MULTILINE)
    return [Line(int(address, 16), " ".join(rest.split())) for address, rest in lines]


def single_blocks(lines: list[Line]) -> Iterator[tuple[str, ...]]:
    """Each as assembly text. A vector loop of RISC-V's counts only if it sets its own vector type first."""
    positions = {line.address: position for position, line in enumerate(lines)}
    for end, back in enumerate(lines):
        goal = TARGET_ADDRESS.search(back.text) if BRANCH.match(back.text) else None
        body = [line.text for line in lines[positions.get(int(goal[1], 16), end) if goal else end : end]]
        if body and not any(BRANCH.match(text) or OTHER_CONTROL.match(text) for text in body):
            vector = next((text for text in body if re.match(r"v\w+\.(?![fisu]?\d)|vset", text)), "vset")
            if vector.startswith("vset") and not any(text.startswith(("<", ".")) for text in body):
                texts = [re.sub(r"^(adrp? \w+), .*", r"\1, 1b", text) for text in body]
                yield ("1:", *texts, TARGET_ADDRESS.sub("1b", back.text))


def priced(bodies: list[tuple[str, ...]], target: Target, cpu: str | Path, scratch: Path) -> list[Any]:
    """cyclediff's account of each body, assembled as a function of its own."""
    source, built = scratch / "loops.s", scratch / "loops.o"
    functions = [
        f".type f{n},%function\nf{n}:\n" + "\n".join(body) + "\nnop\n" for n, body in enumerate(bodies)
    ]
    profile = ".eabi_attribute 7, 77\n" if target.triple.startswith("thumb") else ""
    source.write_text(profile + "".join(functions))
    run(
        "llvm-mc-22",
        f"--triple={target.triple}",
        f"--mattr={target.features}",
        "--filetype=obj",
        source,
        "-o",
        built,
    )
    loops = {loop["function"]: loop for loop in report("loops", built, "--cpu", cpu)["loops"]}
    return [loops.get(f"f{n}") for n in range(len(bodies))]


def llvm_mca(bodies: list[tuple[str, ...]], target: Target, cpu: str, scratch: Path) -> dict[int, float]:
    """Cycles a trip, as the slope between two numbers of trips, so that filling the pipeline cancels."""
    source = scratch / "regions.s"
    regions = [
        f"# LLVM-MCA-BEGIN {n}\n" + "\n".join(body) + "\n# LLVM-MCA-END\n" for n, body in enumerate(bodies)
    ]
    source.write_text("".join(regions).replace(" 1b\n", " top\n"))

    def cycles(trips: int) -> dict[int, int]:
        options = ["--all-views=false", "--summary-view", "--skip-unsupported-instructions=any"]
        triple = target.triple.replace("thumbv8.1m.main", "thumb-none-eabi")
        text = run(
            "llvm-mca-22", f"-mtriple={triple}", f"-mcpu={cpu}", f"--iterations={trips}", *options, source
        )
        totals = re.findall(r"Region - (\d+).*?Instructions: +(\d+).*?Total Cycles: +(\d+)", text, re.DOTALL)
        # A loop with an instruction that the CPU lacks comes out short, and is left out.
        return {
            int(n): int(total)
            for n, count, total in totals
            if int(count) == trips * (len(bodies[int(n)]) - 1)
        }

    short, long = cycles(24), cycles(48)
    return {number: (long[number] - short[number]) / 24 for number in long}


def agreement(label: str, rows: list[tuple[tuple[str, ...], Any, float]], shows_outliers: bool) -> None:
    outliers = [row for row in rows if abs(row[1]["ii"] / row[2] - 1) > TOLERANCE]
    kinds = collections.Counter(
        f"{loop['bounds'][0]['kind']}, {'above' if loop['ii'] > cycles else 'below'}"
        for _, loop, cycles in outliers
    )
    lacking = sum(bool(loop["left_out"]) for _, loop, _ in rows)
    print(
        f"{label}: {1 - len(outliers) / len(rows):.1%} of {len(rows)} agree; {lacking} lack an entry; {dict(kinds)}"
    )
    for body, loop, cycles in outliers if shows_outliers else []:
        print(f"  {loop['ii']:.2f} ({loop['bounds'][0]['name']}) against {cycles:.2f}: {'; '.join(body[1:])}")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--outliers", action="store_true")
    arguments = options.parse_args()
    target = TARGETS[arguments.target]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        listings = [
            listing(path, target) for path in sorted(objects("zstd", f"{target.versions[1]} -O2").glob("*.o"))
        ]
        for line in sorted({build.line for builds in target.builds.values() for build in builds}):
            run(*line.split(), "-c", KERNELS / "first_set.c", "-o", scratch / "kernels.o")
            listings.append(listing(scratch / "kernels.o", target))
        bodies = sorted({body for each in listings for body in single_blocks(each)})
        for cpu in target.cpus:
            theirs = llvm_mca(bodies, target, cpu, scratch)
            (scratch / "model.toml").write_text(WITHOUT_STALLS.format(cpu))
            for label, model in ((cpu, cpu), ("  without stalls", scratch / "model.toml")):
                ours = priced(bodies, target, model, scratch)
                rows = [(bodies[n], ours[n], theirs[n]) for n in theirs if ours[n] and ours[n]["ii"]]
                agreement(label, rows, arguments.outliers and model != cpu)


if __name__ == "__main__":
    main()
