"""The ratio that `--run` predicts for whole programs, beside instruction counts, cachegrind and the clock.

usage: whole_program.py [build] [time] [cachegrind] [score] [--second-set] [PROJECT...]

Timings and cachegrind's figures are kept in the cache, so that `score` can be repeated alone. Each `time` adds rounds.
"""

import json
import math
import re
import statistics
import sys
from pathlib import Path

from common import CACHE, ROOT, measure, objects, report, run, sources

PROGRAMS = ["lua", "sqlite", "zstd", "zlib", "bzip2"]
# The first line is the old side of each comparison. The first set served in development, and the second did not.
FIRST_SET = ["gcc-12 -O2", "clang-19 -O2", "gcc-12 -O1", "gcc-12 -Os"]
SECOND_SET = ["gcc-12 -O2", "clang-14 -O1", "gcc-11 -O3", "clang-19 -Os"]
# Bytes before the code: each quarter of a cache line twice, on other lines and pages.
PADDINGS = [0, 1104, 2208, 3312, 4416, 5520, 6624, 7728]
ROUNDS = 3


def program(project: str, line: str, padding: int = 0) -> Path:
    path = CACHE / project / f"layout_{padding}_{'_'.join(line.split())}" / project
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        before = path.with_suffix(".s")
        before.write_text(f'.text\n.fill {padding}\n.section .note.GNU-stack,"",@progbits\n')
        driver, code = ROOT / f"benchmarks/drivers/{project}.c", sorted(objects(project, line).glob("*.o"))
        run(*line.split(), "-g", "-w", before, driver, *code, "-lm", "-o", path)
    return path


def arguments(project: str) -> list[Path]:
    return [] if project == "sqlite" else sources("sqlite")


def saved(path: Path, kind: str) -> list[float]:
    file = path.with_suffix(f".{kind}")
    return [float(word) for word in file.read_text().split()] if file.exists() else []


def save(path: Path, kind: str, figure: float) -> None:
    path.with_suffix(f".{kind}").write_text(" ".join(map(str, [*saved(path, kind), figure])))


def series(lines: list[str]) -> str:
    """Only times of the same rounds compare, and the sets share a build."""
    return "seconds" if lines == FIRST_SET else "second_seconds"


def time(project: str, lines: list[str]) -> None:
    """Each round times every build, so that drift touches all alike."""
    for padding in PADDINGS * ROUNDS:
        for path in (program(project, line, padding) for line in lines):
            save(path, series(lines), measure(path, *arguments(project)).seconds)


def timed(project: str, lines: list[str], new: str) -> tuple[float, float]:
    """The mean over layouts of the logarithm of the ratio of the best times, and its standard error."""

    def best(line: str, padding: int) -> float:
        return min(saved(program(project, line, padding), series(lines)))

    ratios = [math.log(best(new, padding) / best(lines[0], padding)) for padding in PADDINGS]
    return statistics.fmean(ratios), statistics.stdev(ratios) / math.sqrt(len(ratios))


def cachegrind(project: str, line: str) -> None:
    """KCachegrind's estimate: Ir + 10 Bm + 10 L1m + 100 LLm."""
    path = program(project, line)
    output = path.with_suffix(".out")
    tool = ["valgrind", "-q", "--tool=cachegrind", "--cache-sim=yes", "--branch-sim=yes"]
    # Valgrind cannot read Clang's DWARF 5.
    run("strip", path, "-o", path.with_suffix(".stripped"))
    run(*tool, f"--cachegrind-out-file={output}", path.with_suffix(".stripped"), *arguments(project))
    fields = dict(re.findall(r"^(events|summary): (.*)", output.read_text(), re.MULTILINE))
    events = dict(zip(fields["events"].split(), map(int, fields["summary"].split()), strict=True))
    tens = sum(events[name] for name in ("Bcm", "Bim", "I1mr", "D1mr", "D1mw"))
    hundreds = sum(events[name] for name in ("ILmr", "DLmr", "DLmw"))
    save(path, "cachegrind", events["Ir"] + 10 * tens + 100 * hundreds)


def score(projects: list[str], lines: list[str]) -> None:
    print("| Project | Old, new | Timed | Instructions | Cachegrind | `--run` |\n|---|---|--:|--:|--:|--:|")
    distances: list[list[float]] = []
    for project in projects:
        for line in lines[1:]:
            old, new = program(project, lines[0]), program(project, line)
            whole = report(old, new, "--run", "--", *arguments(project))["run"]
            truth, error = timed(project, lines, line)
            [before, after] = [(saved(path, "cachegrind") or [math.nan])[-1] for path in (old, new)]
            counted = whole["instructions"]["new"] / whole["instructions"]["old"]
            ratios = [counted, after / before, whole["ratio"]]
            distances.append([abs(math.log(ratio) - truth) for ratio in ratios])
            cells = " | ".join(f"{ratio:.3f}" for ratio in ratios)
            clock = f"{math.exp(truth):.3f} ± {error:.3f}"
            print(f"| {project} | {lines[0]}, {line} | {clock} | {cells} |", flush=True)
    means = [math.expm1(statistics.fmean(column)) for column in zip(*distances, strict=True)]
    print("Mean distance from the clock:", json.dumps([round(mean, 4) for mean in means]))


def main() -> None:
    words = sys.argv[1:]
    lines = SECOND_SET if "--second-set" in words else FIRST_SET
    projects = [project for project in PROGRAMS if project in words] or PROGRAMS
    every_step = ["build", "time", "cachegrind", "score"]
    steps = [step for step in every_step if step in words] or every_step
    for project in projects:
        for line in lines:
            for padding in PADDINGS:
                program(project, line, padding)
            if "cachegrind" in steps and not saved(program(project, line), "cachegrind"):
                cachegrind(project, line)
        if "time" in steps:
            time(project, lines)
    if "score" in steps:
        score(projects, lines)


if __name__ == "__main__":
    main()
