"""How far `cyclediff bench` can be trusted, beside hyperfine with Welch's t-test.

Name the parts to run, or none for all. Each trial is saved as it ends, so a run that is cut short goes on
where it stopped; `--fresh` starts again. Nothing else should run on the machine.
"""

import argparse
import contextlib
import json
import math
import multiprocessing
import os
import random
import re
import shlex
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from common import CACHE, CASES, KERNELS, ROOT, measure, report, run

FOLDER = CACHE / "timing"
# Millions of trips of kernels/three_parts.c. A million take about 2 ms.
SHORT, MEDIUM = 5, 20
CHANGES = ("slower", "faster")


def saved(name: str, trial: Callable[..., Any], *arguments: Any) -> Any:
    path = FOLDER / f"{name}.json"
    if not path.exists():
        path.write_text(json.dumps(trial(*arguments)))
    return json.loads(path.read_text())


def build(name: str, line: str, source: Path = ROOT / "benchmarks/kernels/three_parts.c") -> Path:
    run(*shlex.split(line), "-g", source, "-o", FOLDER / name)
    return FOLDER / name


def hyperfine(old: Path, new: Path, work: int, runs: int) -> dict[str, float]:
    """The ratio of the means, and Welch's t."""
    export = FOLDER / "hyperfine.out"
    commands = [shlex.join([str(program), str(work)]) for program in (old, new)]
    run("hyperfine", "-N", "--warmup", 1, "--runs", runs, "--export-json", export, *commands)
    first, second = json.loads(export.read_text())["results"]
    error = math.hypot(first["stddev"], second["stddev"]) / math.sqrt(runs)
    return {"ratio": second["mean"] / first["mean"], "t": (second["mean"] - first["mean"]) / error}


def both_tools(old: Path, new: Path, work: int, budget: float) -> Any:
    """hyperfine gets as many runs as cyclediff took, and at least its own default of ten."""
    ours = report("bench", old, new, "--budget", str(budget), "--", work)
    return {**ours, "hyperfine": hyperfine(old, new, work, max(10, len(ours["samples"])))}


def welch_verdict(result: dict[str, float]) -> str:
    """To cyclediff's standard: sure at 99% (or more, from ten runs on), and a change of over 2%."""
    if abs(result["t"]) < 2.88 or abs(math.log(result["ratio"])) < math.log(1.02):
        return "no change"
    return "slower" if result["t"] > 0 else "faster"


def blamed(outcome: Any, verdicts: tuple[str, ...] = ("slower",)) -> list[str]:
    return [function["name"] for function in outcome["functions"] if function["verdict"] in verdicts]


def summarise(trials: list[Any]) -> None:
    print("  cyclediff:", dict(Counter(trial["verdict"] for trial in trials)))
    print("  hyperfine:", dict(Counter(welch_verdict(trial["hyperfine"]) for trial in trials)))
    print(
        "  hyperfine, by a plain t-test at 95%:",
        sum(abs(t["hyperfine"]["t"]) > 2.1 for t in trials),
        "differ",
    )
    seconds = statistics.median(trial["seconds"] for trial in trials)
    run_time = statistics.median(trial["old"]["seconds"] for trial in trials)
    print(f"  median {seconds:.1f} s a comparison and {run_time * 1000:.0f} ms a run")


def busy_half_the_time() -> None:
    """Sweeps memory and then sleeps, for 0.1 to 1 s each. It ends with the process that started it."""
    memory, parent = bytearray(64 << 20), multiprocessing.parent_process()
    while parent and parent.is_alive():
        end = time.monotonic() + random.uniform(0.1, 1)
        while time.monotonic() < end:
            memory.reverse()
        time.sleep(random.uniform(0.1, 1))


@contextlib.contextmanager
def neighbour() -> Iterator[None]:
    process = multiprocessing.Process(target=busy_half_the_time)
    process.start()
    try:
        yield
    finally:
        process.kill()


def false_alarms() -> None:
    program = build("plain", "gcc-12 -O2")
    with neighbour():
        trials = [saved(f"false_alarms-{n}", both_tools, program, program, SHORT, 1) for n in range(100)]
    print("A program against itself, 100 times, with a budget of 1 s and the other core busy half the time")
    summarise(trials)
    print("  comparisons that call any function changed:", sum(bool(blamed(t, CHANGES)) for t in trials))


def slowdown() -> None:
    old, new = build("plain", "gcc-12 -O2"), build("slowed", "gcc-12 -O2 -DEXTRA=10")
    trials = [saved(f"slowdown-{n}", both_tools, old, new, MEDIUM, 30) for n in range(20)]
    print("A slowdown of 5%, 20 times, with the default budget of 30 s")
    summarise(trials)
    found = sum(trial["verdict"] == "slower" and blamed(trial, CHANGES) == ["victim"] for trial in trials)
    print(f"  slower, in the right function and no other: {found}")
    print(f"  median ratio {statistics.median(trial['ratio'] for trial in trials):.3f}")


def hot_function(source: Path) -> str:
    """The last function that is defined before the mark."""
    before = source.read_text().split("/* hot */")[0]
    return str(re.findall(r"^\S.*?(\w+)\([^()]*\)[^(){;]*\{", before, re.MULTILINE)[-1])


def describe(outcome: Any) -> str:
    over = outcome["over_layouts"]
    layouts = f"{over['ratio']:.2f} over {over['layouts']} layouts" if over else "no layouts"
    moved = "".join(f", placement of {loop['label']}" for loop in outcome["placement"])
    return (
        f"{outcome['verdict']}, {outcome['as_built']['ratio']:.2f} as built, {layouts}{moved}; "
        f"slower: {', '.join(blamed(outcome)) or 'none'}; {outcome['seconds']:.0f} s"
    )


def cases() -> None:
    print("The plain cases, built by cyclediff, with every default")
    for path in sorted(CASES.glob("plain/*/case.json")):
        case, name = json.loads(path.read_text()), path.parent.name
        source = next(other for other in path.parent.glob("case.*") if other != path)
        outcome = saved(
            f"cases-{name}", report, "bench", "--old", case["fast"], "--new", case["slow"], source
        )
        if case["kind"] == "alignment":
            named = [loop["function"] for loop in outcome["placement"]]
        else:
            named = blamed(outcome) if outcome["verdict"] == "slower" else []
        is_right = hot_function(source) in [function.split("::")[-1] for function in named]
        print(f"  {'right' if is_right else 'WRONG'} {name}: {describe(outcome)}")


def padding_trial() -> Any:
    source = KERNELS / "padded_sort.c"
    lines = [f"gcc-12 -O2 -DPAD={padding}" for padding in (0, 16, 32, 48)]
    programs = {line: build(f"sort{index}", line, source) for index, line in enumerate(lines)}
    lines.sort(key=lambda line: min(measure(programs[line]).seconds for _ in range(5)))
    fixed = report("bench", programs[lines[0]], programs[lines[-1]], "--budget", 10)
    return [report("bench", "--old", lines[0], "--new", lines[-1], source), fixed]


def padding() -> None:
    built, fixed = saved("padding-0", padding_trial)
    print(f"layout/sort.c, {built['old']['name']} against {built['new']['name']}")
    print(f"  built by cyclediff: {describe(built)}\n  as two fixed programs: {describe(fixed)}")


def overhead_trial(program: Path, samples_first: bool) -> float:
    """The time of a pair with sampling over that of one without. So small a budget allows just one pair."""

    def seconds(*flags: str) -> float:
        [pair] = report("bench", program, program, "--budget", "0.001", *flags, "--", MEDIUM)["samples"]
        return float(pair["old"]["seconds"] + pair["new"]["seconds"])

    if samples_first:
        return seconds() / seconds("--no-sampling")
    return 1 / (seconds("--no-sampling") / seconds())


def overhead() -> None:
    program, allowed = build("plain", "gcc-12 -O2"), os.sched_getaffinity(0)
    os.sched_setaffinity(0, [max(allowed)])
    ratios = sorted(saved(f"overhead-{n}", overhead_trial, program, n % 2 == 0) for n in range(100))
    os.sched_setaffinity(0, allowed)
    # The 40th and the 61st of a hundred values hold their median with a chance of over 95%.
    low, middle, high = (100 * (ratio - 1) for ratio in (ratios[39], statistics.median(ratios), ratios[60]))
    print(f"Sampling adds {middle:.1f}% (the median of 100 trials; 95% interval {low:.1f}% to {high:.1f}%)")


def main() -> None:
    parts = {part.__name__: part for part in (false_alarms, slowdown, overhead, cases, padding)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--fresh", action="store_true")
    arguments = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in arguments.parts or parts:
        if name not in parts:
            parser.error(f"there is no part {name}")
        for path in FOLDER.glob(f"{name}-*.json") if arguments.fresh else []:
            path.unlink()
        parts[name]()
        sys.stdout.flush()


if __name__ == "__main__":
    main()
