"""Runs `why` on every case, and scores its first finding. With `--same`, each fast build meets itself.

`--second-set` takes the cases that were written after `why` was.
Other arguments choose cases by the start of their names. The kinds of cause that count as true are model-labelled.
"""

import json
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import cases
import hard_cases
from common import CASES, report

BUDGET = 60
# The text report gives this many.
CAUSES_SHOWN = 3
CAUSES = cases.CAUSES | hard_cases.CAUSES
CAUSES |= {
    "cmov replaced by branch": {"branch", "misprediction"},
    "loop replaced by memcpy": {"library_call", "calls_replace_code"},
    "call no longer inlined": {"call", "calls_replace_code"},
    "denormals": {"denormals"},
    "value carried through memory": {"memory_dependency"},
    "division kept": {"division"},
    "table replaced by branches": {"misprediction", "branch"},
    "run-time check fails": {"run_time_check_fails"},
}


def place(finding: Any, source: Path) -> str:
    """How near the finding is to the mark: at its `line`, elsewhere in its `function`, or `elsewhere`."""
    lines = source.read_text().splitlines()
    marked = next(at for at, text in enumerate(lines) if "/* hot */" in text)
    head = next(text for text in lines[marked::-1] if text[:1].isidentifier() and "(" in text)
    if finding["function"].split("(")[0].split("::")[-1].rstrip("_") + "(" not in head:
        return "elsewhere"
    # A mark on a function, or on an interpreter's dispatch, stands for all of the function.
    is_on_loop = lines[marked].split()[0] in ("for", "while", "do")
    return "line" if finding["line"] == marked + 1 or not is_on_loop else "function"


def is_confirmed(finding: Any) -> bool:
    """Whether a build without the pass, or with another version's, showed the effect."""
    blame = finding["blame"]
    return bool(finding["pass"] and (blame["culprit"]["finding"] != "parting" or is_crossed(blame)))


def is_crossed(blame: Any) -> bool:
    return bool(blame["crossings"] and blame["stage"] == "opt")


def describe(finding: Any) -> list[str]:
    remedy = finding["remedy"]
    return [
        f"{finding['label']} in {finding['function']}",
        ", ".join(cause["kind"] for cause in finding["causes"][:CAUSES_SHOWN]),
        " ".join(finding["flags"] or []),
        f"{finding['pass']} ({finding['blame']['culprit']['finding']})" if finding["pass"] else "",
        f"{remedy['add']} less {remedy['remove']}: {remedy['timed']['ratio']:.2f}" if remedy else "",
    ]


def ask(folder: Path, against_itself: bool) -> Counter[str]:
    """Prints the case's row, and gives what it counts towards."""
    case = json.loads((folder / "case.json").read_text())
    source = next(path for path in folder.glob("case.*") if path.suffix != ".json")
    new = case["fast" if against_itself else "slow"]
    start = time.perf_counter()
    answer = report("why", "--old", case["fast"], "--new", new, "--budget", BUDGET, source)
    seconds = time.perf_counter() - start
    has_one_vendor = case["fast"][0] == new[0]
    marks = {"cases": True, f"within {BUDGET} s": seconds <= BUDGET, "with one vendor": has_one_vendor}
    cells = [folder.name, f"{seconds:.0f}", f"{answer['verdict']} {answer['ratio']:.2f}"]
    for first in answer["findings"][:1]:
        kinds = {cause["kind"] for cause in first["causes"][:CAUSES_SHOWN]}
        score = place(first, source) if kinds & CAUSES[case["kind"]] else "WRONG CAUSE"
        cells += [score, *describe(first)]
        marks |= {
            "with a finding": True,
            "with the true cause in the marked function": score in ("line", "function"),
            "with it at the mark itself": score == "line",
            "with one vendor and a pass": has_one_vendor and first["pass"] is not None,
            "with one vendor and a confirmed pass": has_one_vendor and is_confirmed(first),
            "with a remedy": first["remedy"] is not None,
        }
    print(" | ".join(cells), flush=True)
    return Counter(mark for mark, holds in marks.items() if holds)


def main() -> None:
    names = tuple(word for word in sys.argv[1:] if not word.startswith("--"))
    sets = ["second"] if "--second-set" in sys.argv else ["hard", "plain"]
    print("Case | Seconds | Verdict | Score | First finding | Causes | Flags | Pass | Remedy")
    totals = Counter({"with a finding": 0})
    for case in sorted(path for name in sets for path in CASES.glob(f"{name}/*/case.json")):
        if case.parent.name.startswith(names or ""):
            totals.update(ask(case.parent, "--same" in sys.argv))
    print("; ".join(f"{count} {mark}" for mark, count in totals.items()))


if __name__ == "__main__":
    main()
