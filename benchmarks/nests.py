"""Scores cyclediff's verdicts on the kernels in `nests/` against their recorded timings, and prints JSON.

It reads no clock, unless --record is given. The method is in docs/figures.md.
"""

import argparse
import hashlib
import itertools
import json
import math
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import ROOT, host_cpu, report, run

CORPUS = ROOT / "benchmarks/nests"
HALVES = ["development", "held_out"]
# The model of the CPU that the timings were recorded on.
MODEL = "znver3"
CHANGED, UNCHANGED, WILD = 1.25, 1.05, 3.0
ROUNDS = 40


@dataclass
class Language:
    extension: str
    compile_lines: list[str]
    # What makes a shared library with debug information.
    flags: list[str]


V3 = "-march=x86-64-v3"
SHARED_LIBRARY = ["-g", "-fPIC", "-shared", "-lm"]
LANGUAGES = {
    "c": Language(
        "c",
        [
            *("gcc-11 -O2", "gcc-12 -O3", f"gcc-12 -O3 {V3} -ffast-math"),
            *("clang-14 -O2", f"clang-19 -O3 {V3}", f"clang-22 -O2 {V3}"),
        ],
        SHARED_LIBRARY,
    ),
    "c++": Language(
        "cpp",
        [
            *("g++-11 -O2", "g++-12 -O3", f"g++-12 -O3 {V3} -ffast-math"),
            *("clang++-16 -O2", "clang++-19 -Os", f"clang++-22 -O3 {V3}"),
        ],
        ["-std=c++17", *SHARED_LIBRARY],
    ),
    "rust": Language(
        "rs",
        [
            *("rustc -Copt-level=s", "rustc -Copt-level=2", "rustc -Copt-level=3 -Ctarget-cpu=x86-64-v3"),
            *("rustc -Copt-level=3 -Cno-vectorize-loops", "rustc -Copt-level=3 -Coverflow-checks"),
        ],
        # With the standard library left outside, there is little to read but the kernels.
        ["-g", "--edition=2024", "--crate-type=cdylib", "-Cprefer-dynamic", "-Crpath", "-Ccodegen-units=1"],
    ),
    "fortran": Language(
        "f90",
        [
            *("gfortran-11 -O2", "gfortran-12 -O2 -fcheck=bounds", "gfortran-11 -O3"),
            *(f"gfortran-12 -O3 {V3}", f"gfortran-12 -Ofast {V3} -funroll-loops"),
        ],
        SHARED_LIBRARY,
    ),
}


@dataclass
class Source:
    """The kernels of one language in one half."""

    half: str
    language: Language

    @property
    def path(self) -> Path:
        return CORPUS / self.half / f"kernels.{self.language.extension}"

    @property
    def timings(self) -> Path:
        return CORPUS / self.half / f"timings.{self.language.extension}.json"

    def digest(self) -> str:
        """Changes with anything that the timings depend on, apart from the compile lines."""
        files = [self.path, CORPUS / "clock.c", *sorted(CORPUS.glob("data.*"))]
        text = "".join([*self.language.flags, *(path.read_text() for path in files)])
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def kernels(self) -> dict[str, range]:
        """The lines of each kernel: from a blank line to its caller, `run_NAME`."""
        found: dict[str, range] = {}
        start = 0
        for number, line in enumerate(self.path.read_text().splitlines(), 1):
            start = start if line else number
            found |= {name: range(start, number) for name in re.findall(r"\brun_(\w+)\(", line)}
        return found

    def build(self, compile_line: str, scratch: Path) -> Path:
        folder = scratch / self.half / "_".join(compile_line.split())
        folder.mkdir(parents=True, exist_ok=True)
        # gfortran would leave its module file in the current folder.
        modules = [f"-J{folder}"] if self.language.extension == "f90" else []
        run(*compile_line.split(), self.path, *self.language.flags, *modules, "-o", folder / "kernels.so")
        return folder / "kernels.so"


def version(compile_line: str) -> str | None:
    compiler = compile_line.split()[0]
    return re.findall(r"\d+\.\d+\.\d+", run(compiler, "--version"))[0] if shutil.which(compiler) else None


def record(source: Source, scratch: Path) -> None:
    """Keeps each kernel's best time, also over earlier recordings. A shared host slows a core for minutes."""
    clock = scratch / "clock"
    run("gcc-12", "-O1", CORPUS / "clock.c", "-o", clock, "-ldl")
    libraries = {line: source.build(line, scratch) for line in source.language.compile_lines}
    setting = {"cpu": host_cpu(), "sources": source.digest()}
    earlier = json.loads(source.timings.read_text()) if source.timings.exists() else {}
    kept = earlier["builds"] if setting.items() <= earlier.items() else {}
    before = {line: kept[line]["nanoseconds"] for line in kept if kept[line]["version"] == version(line)}
    best = {line: dict(before.get(line, {})) for line in libraries}
    for _, line in itertools.product(range(ROUNDS), libraries):
        for name, nanoseconds in map(str.split, run(clock, libraries[line], *source.kernels()).splitlines()):
            best[line][name] = min(best[line].get(name, math.inf), float(nanoseconds))
    falls = [
        1 - best[line][name] / before.get(line, {}).get(name, math.inf)
        for line in best
        for name in best[line]
    ]
    print(f"{source.timings}: the times fell by {max(falls):.0%} at most", file=sys.stderr)
    builds = {line: {"version": version(line), "nanoseconds": best[line]} for line in libraries}
    source.timings.write_text(json.dumps(setting | {"builds": builds}, indent=1) + "\n")


@dataclass
class Claim:
    """What the clock and cyclediff say of one kernel in one ordered pair of builds."""

    what: str
    timed: float
    claimed: float
    called_faster: bool


def is_of(row: Any, source: Source, name: str, lines: range) -> bool:
    if row.get("line") and (row.get("file") or "").endswith(source.path.name):
        return row["line"] in lines
    return name in row["function"] and f"run_{name}" not in row["function"]


def claims(source: Source, scratch: Path) -> list[Claim]:
    timings = json.loads(source.timings.read_text())
    builds = timings["builds"]
    if timings["sources"] != source.digest() or list(builds) != source.language.compile_lines:
        sys.exit(f"{source.timings} is of other sources or compile lines; renew it with --record")
    lines = [line for line in builds if version(line) == builds[line]["version"]]
    for line in (line for line in builds if line not in lines):
        print(f"left out `{line}`: its timings are of version {builds[line]['version']}", file=sys.stderr)

    def compare(pair: tuple[str, ...]) -> list[Claim]:
        old, new = pair
        rows = report(libraries[old], libraries[new], "--cpu", MODEL)["loops"]
        found = []
        for name, own_lines in source.kernels().items():
            own = [row for row in rows if is_of(row, source, name, own_lines)]
            # A row that is degraded and has no ratio counts as just over the line.
            ratios = [row.get("ratio") or CHANGED + 0.01 for row in own if row["verdict"] == "degraded"]
            faster = not ratios and any(row["verdict"] == "improved" for row in own)
            timed = builds[new]["nanoseconds"][name] / builds[old]["nanoseconds"][name]
            found.append(Claim(f"{name}, {old} to {new}", timed, max(ratios, default=1.0), faster))
        return found

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        libraries = dict(zip(lines, pool.map(lambda line: source.build(line, scratch), lines), strict=True))
        return list(itertools.chain(*pool.map(compare, itertools.permutations(lines, 2))))


FAULTS: dict[str, Callable[[Claim], bool]] = {
    "missed": lambda claim: claim.timed > CHANGED and claim.claimed <= UNCHANGED,
    "wrong_sign": lambda claim: claim.timed > CHANGED and claim.called_faster,
    "false_alarms": lambda claim: claim.claimed > CHANGED and claim.timed < UNCHANGED,
    "wild": lambda claim: claim.claimed > max(CHANGED, WILD * claim.timed),
}


def grade(found: list[Claim]) -> dict[str, Any]:
    slower = sum(claim.timed > CHANGED for claim in found)
    called = sum(claim.claimed > CHANGED for claim in found)
    faults = {fault: sum(map(holds, found)) for fault, holds in FAULTS.items()}

    def share(count: int, of: int) -> float | None:
        return round(count / of, 3) if of else None

    return {
        "slower": slower,
        "called": called,
        "caught": share(slower - faults["missed"], slower),
        "wrong_sign": share(faults["wrong_sign"], slower),
        "false_alarms": share(faults["false_alarms"], called),
        "wild": share(faults["wild"], called),
        "faults": faults,
    }


def list_faults(language: str, found: list[Claim]) -> None:
    for (fault, holds), claim in itertools.product(FAULTS.items(), sorted(found, key=lambda each: each.what)):
        if holds(claim):
            figures = f"timed {claim.timed:.2f}, claimed {claim.claimed:.2f}"
            print(f"{language} {fault}: {claim.what}: {figures}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, default=HALVES[0], help="score held_out seldom")
    parser.add_argument("--language", choices=LANGUAGES, action="append", help="the default is all")
    parser.add_argument("--verbose", action="store_true", help="list every fault on standard error")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build in this folder, and leave it")
    parser.add_argument("--record", action="store_true", help="time the kernels; repeat until the times stay")
    options = parser.parse_args()
    found: dict[str, list[Claim]] = {}
    with tempfile.TemporaryDirectory() as temporary:
        scratch = options.keep or Path(temporary)
        for language in options.language or LANGUAGES:
            source = Source(options.half, LANGUAGES[language])
            if options.record:
                record(source, scratch)
            else:
                found[language] = claims(source, scratch)
    for language, each in found.items() if options.verbose else ():
        list_faults(language, each)
    if found:
        found["all"] = list(itertools.chain(*found.values()))
        print(json.dumps({"code": {language: grade(each) for language, each in found.items()}}, indent=1))


if __name__ == "__main__":
    main()
