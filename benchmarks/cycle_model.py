"""The CPU tables' coverage of real loops, the time to price a loop, and the time to start.

usage: cycle_model.py coverage | speed
"""

import collections
import json
import os
import re
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from common import CYCLEDIFF, measure, objects, report, run

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
PLAIN, WIDE = "gcc-12 -O2", "clang-19 -O2 -march=x86-64-v4"
CONTROL = re.compile(r"((bnd|notrack|repz) )?(j\w+|call|ret|ud2|hlt|int3|loop\w*|xbegin)\b")


@dataclass
class Instruction:
    address: int
    code: str
    text: str

    def shape(self) -> str:
        """The text without what no table tells apart: numbers, and which vector registers."""
        return re.sub(r"0x[0-9a-f]+|(?<=mm)\d+", "", self.text)

    def target(self) -> int | None:
        found = re.match(r"j\w+ +([0-9a-f]+) <", self.text)
        return int(found[1], 16) if found else None


def functions(path: Path) -> list[list[Instruction]]:
    listing = run("objdump", "-d", "--insn-width=15", path)
    line = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t([^#\n]*)", re.MULTILINE)
    return [
        [Instruction(int(address, 16), code, text.strip()) for address, code, text in line.findall(part)]
        for part in listing.split("\n\n")
    ]


def spans(function: list[Instruction]) -> list[range]:
    """The positions from each backward jump's target to the jump: the loops, and a little more."""
    position = {each.address: at for at, each in enumerate(function)}
    starts = ((position.get(each.target() or -1), at) for at, each in enumerate(function))
    return [range(start, end + 1) for start, end in starts if start is not None and start <= end]


def assemble(bodies: list[list[Instruction]], folder: Path) -> Path:
    """An object in which function `fN` is a loop round body N."""
    lines = []
    for number, body in enumerate(bodies):
        code = ",".join(f"0x{byte}" for each in body for byte in each.code.split())
        name = f"f{number}"
        lines += [
            f".type {name},@function",
            f"{name}: 1: .byte {code}",
            "jne 1b",
            "ret",
            f".size {name},.-{name}",
        ]
    (folder / "loops.s").write_text("\n".join(lines) + "\n")
    run("as", folder / "loops.s", "-o", folder / "loops.o")
    return folder / "loops.o"


def files(project: str, compile_line: str) -> list[Path]:
    return sorted(objects(project, compile_line).glob("*.o"))


def models() -> list[str]:
    return [model["name"] for model in report("cpu", "list")["cpus"] if model["architecture"] == "x86-64"]


def coverage(folder: Path) -> None:
    """Of the instructions that a CPU has, apart from jumps and calls, the share that it prices."""
    corpora = {name: [LIBRARIES / f"{name}.so.6"] for name in ("libc", "libm")}
    corpora |= {f"{name}, {line}": files(name, line) for name in ("sqlite", "zstd") for line in (PLAIN, WIDE)}
    examples: dict[str, Instruction] = {}
    counts = {name: collections.Counter[str]() for name in corpora}
    for name, paths in corpora.items():
        for function in (function for path in paths for function in functions(path)):
            for each in (function[at] for at in {at for span in spans(function) for at in span}):
                if not CONTROL.match(each.text):
                    examples.setdefault(each.shape(), each)
                    counts[name][each.shape()] += 1
    shapes = list(examples)
    probe = assemble([[examples[shape]] for shape in shapes], folder)
    print({name: counts[name].total() for name in corpora})
    for cpu in models():
        loops = {
            shapes[int(loop["function"][1:])]: loop for loop in report("loops", probe, "--cpu", cpu)["loops"]
        }
        lacking = {shape for shape, loop in loops.items() if " lacks " in (loop["why_unknown"] or "")}
        priced = {shape for shape, loop in loops.items() if not loop["traits"]["code"]["unpriced"]} - lacking
        shares = [
            sum(count[shape] for shape in priced) / (count.total() - sum(count[shape] for shape in lacking))
            for count in counts.values()
        ]
        missed = collections.Counter[str]()
        for count in counts.values():
            for shape in count.keys() - priced - lacking:
                missed[shape.split()[0]] += count[shape]
        print(f"{cpu:15}", *(f"{share:8.2%}" for share in shares), dict(missed.most_common(6)))


def speed(folder: Path) -> None:
    """Both tools get the same straight loops and one thread. Reading and reporting are included."""
    everything = (
        function for name in ("sqlite", "zstd") for path in files(name, PLAIN) for function in functions(path)
    )
    bodies = [function[span.start : span.stop - 1] for function in everything for span in spans(function)]
    bodies = [
        body
        for body in bodies
        if body and not any(CONTROL.match(each.text) or "nop" in each.text for each in body)
    ]
    regions = (
        "\n".join(["# LLVM-MCA-BEGIN", *(each.text for each in body), "jne 0", "# LLVM-MCA-END\n"])
        for body in bodies
    )
    (folder / "mca.s").write_text("".join(regions))
    os.environ["RAYON_NUM_THREADS"] = "1"
    copies = 10

    def fastest(path: Path, cpu: str) -> float:
        return min(measure(CYCLEDIFF, "loops", path, "--cpu", cpu).seconds for _ in range(5))

    figures = {"loops": len(bodies), "instructions_a_loop": statistics.mean(len(body) + 1 for body in bodies)}
    for cpu in ("icelake-server", "znver3", "znver4"):
        peer = measure("llvm-mca-22", f"-mcpu={cpu}", "--all-views=false", "--summary-view", folder / "mca.s")
        figures[f"{cpu}: llvm-mca, µs a loop"] = peer.seconds / len(bodies) * 1e6
        seconds = fastest(assemble(bodies * copies, folder), cpu)
        figures[f"{cpu}: cyclediff, µs a loop"] = seconds / len(bodies) / copies * 1e6
    single = assemble(bodies[:1], folder)
    figures |= {f"{cpu}: one loop, ms": fastest(single, cpu) * 1e3 for cpu in models()}
    print(
        json.dumps({name: round(figure, 1) for name, figure in figures.items()}, indent=1, ensure_ascii=False)
    )


if __name__ == "__main__":
    parts = {"coverage": coverage, "speed": speed}
    if len(sys.argv) != 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        parts[sys.argv[1]](Path(scratch))
