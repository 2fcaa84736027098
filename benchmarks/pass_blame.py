"""Runs `passes blame` on the plain cases, then checks each answer by toggling it and timing.

The toggled program is built here, without cyclediff. Arguments choose cases by the start of their names.
"""

import filecmp
import json
import re
import shlex
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from common import CASES, measure, report, run

RUNS = 5
# The share of the slowdown that toggling must take away, and the least slowdown that can be judged.
CURED = 2 / 3
NOTICEABLE = 1.1


def with_flags_toggled(fast: str, slow: str, changes: list[dict[str, Any]]) -> str:
    """The slow line, with each blamed setting as the fast one has it."""
    for change in changes:
        if change["implied_by"]:
            slow += " " + (change["old"] or change["new"].replace("-f", "-fno-", 1))
        else:
            assert not change["old"] or change["old"] in fast
            slow = slow.replace(change["new"] or "", "") + " " + (change["old"] or "")
    return slow


def build_without_pass(slow: str, name: str, source: Path, program: Path) -> None:
    compiler, level = shlex.split(slow)
    opt, raw = compiler.replace("clang", "opt"), ["-Xclang", "-disable-llvm-passes"]
    before, after = program.with_suffix(".0.bc"), program.with_suffix(".1.bc")
    run(compiler, level, *raw, "-c", "-emit-llvm", source, "-o", before)
    whole = run(opt, level, "-print-pipeline-passes", "-disable-output", before).strip()
    entry = rf"(?<=[(,]){name}(<[^>]*>)?(?=[),])"
    in_loops = re.sub(r"loop(-mssa)?\([^()]*\)", lambda found: re.sub(entry, "no-op-loop", found[0]), whole)
    run(opt, f"-passes={re.sub(entry, 'no-op-function', in_loops)}", before, "-o", after)
    run(compiler, level, *raw, after, "-o", program)


def check(folder: Path, scratch: Path) -> str:
    case, source = json.loads((folder / "case.json").read_text()), next(folder.glob("case.[cr]*"))
    start = time.perf_counter()
    blamed = report("passes", "blame", "--old", case["fast"], "--new", case["slow"], source)
    seconds = time.perf_counter() - start
    lines, culprit = {"fast": case["fast"], "slow": case["slow"]}, blamed["culprit"]
    if blamed["flags"]:
        answer = ", ".join(blamed["flags"])
        lines["toggled"] = with_flags_toggled(case["fast"], case["slow"], blamed["changes"])
    elif culprit and culprit["finding"] == "removal":
        answer = f"{blamed['stage']}: {blamed['pass']}"
        if culprit["switch"]:
            lines["toggled"] = f"{case['slow']} {culprit['switch']}"
        else:
            build_without_pass(case["slow"], blamed["pass"], source, scratch / "toggled")
    else:
        return f"{blamed['stage']}: {blamed['pass']} | {seconds:.1f} | | | nothing to toggle"
    for name, line in lines.items():
        run(*shlex.split(line), source, "-o", scratch / name)
    rounds = [[measure(scratch / name).seconds for name in ("fast", "slow", "toggled")] for _ in range(RUNS)]
    fast, slow, toggled = map(min, zip(*rounds, strict=True))
    if slow / fast < NOTICEABLE:
        verdict = "no slowdown on this machine"
    elif filecmp.cmp(scratch / "fast", scratch / "toggled", shallow=False):
        verdict = "confirmed: toggling gives the fast program"
    else:
        verdict = "confirmed" if (slow - toggled) / (slow - fast) >= CURED else "NOT confirmed"
    return f"{answer} | {seconds:.1f} | {slow / fast:.2f} | {toggled / fast:.2f} | {verdict}"


def main() -> None:
    print("Case | Answer | Seconds | Slow / fast | Toggled / fast | Verdict")
    for case in sorted(CASES.glob("plain/*/case.json")):
        if case.parent.name.startswith(tuple(sys.argv[1:]) or ""):
            with tempfile.TemporaryDirectory() as scratch:
                print(case.parent.name, "|", check(case.parent, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
