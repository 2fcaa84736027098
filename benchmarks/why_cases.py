"""Runs `why` on every case, and on each fast build against itself with `--same`.

Other arguments choose cases by the start of their names. Whether a cause is the true one is left to the reader.
"""

import json
import sys
import time
from pathlib import Path

from common import CASES, report

BUDGET = 60


def marked_line(source: Path) -> int:
    return next(at for at, line in enumerate(source.read_text().splitlines(), 1) if "/* hot */" in line)


def ask(folder: Path, against_itself: bool) -> str:
    case, source = json.loads((folder / "case.json").read_text()), next(folder.glob("case.[cr]*"))
    new = case["fast" if against_itself else "slow"]
    start = time.perf_counter()
    answer = report("why", "--old", case["fast"], "--new", new, "--budget", BUDGET, source)
    cells = [f"{time.perf_counter() - start:.0f}", f"{answer['verdict']} {answer['ratio']:.2f}"]
    for first in answer["findings"][:1]:
        remedy = first["remedy"]
        cells += [
            f"{first['label']} in {first['function']}, marked {marked_line(source)}",
            ", ".join(cause["kind"] for cause in first["causes"][:2]),
            " ".join(first["flags"] or []),
            f"{first['pass']} ({first['blame']['culprit']['finding']})" if first["pass"] else "",
            f"{remedy['add']} less {remedy['remove']}: {remedy['timed']['ratio']:.2f}" if remedy else "",
        ]
    return " | ".join(cells)


def main() -> None:
    names = tuple(word for word in sys.argv[1:] if word != "--same")
    print("Case | Seconds | Verdict | First finding | Causes | Flags | Pass | Remedy")
    for case in sorted(CASES.glob("*/*/case.json")):
        if case.parent.name.startswith(names or ""):
            print(case.parent.name, "|", ask(case.parent, "--same" in sys.argv), flush=True)


if __name__ == "__main__":
    main()
