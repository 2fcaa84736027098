"""Where `--run` ranks the marked loop of each regression in cases/plain."""

import json
import sys
from pathlib import Path
from typing import Any

from common import CASES, report


def nest(source: Path) -> set[int]:
    """The marked line, with the loops around it and inside it. The cases indent them."""
    lines = source.read_text().splitlines()
    hot = next(at for at, line in enumerate(lines) if "/* hot */" in line)
    start = max(at for at in range(hot) if lines[at][:1].strip())
    end = next(at for at in range(hot, len(lines)) if lines[at].startswith("}"))
    return {at + 1 for at in range(start, end) if lines[at].lstrip().startswith(("for ", "while "))}


def rank(weighed: Any, lines: set[int]) -> int:
    """Among loops and functions alike, as the text report has them."""

    def stake(row: Any) -> float:
        lost, risk = float(row["cycles_lost"]), float(row["cycles_at_risk"])
        return max(lost, 0) + risk if risk > 0 else lost

    rows = sorted(weighed["loops"] + weighed["run"]["functions"], key=stake, reverse=True)
    return next(at for at, row in enumerate(rows, 1) if row.get("line") in lines and "case." in row["file"])


def main() -> None:
    print("| Case | Rank | Predicted ratio | Ratio in case.json | First cause |\n|---|--:|--:|--:|---|")
    misses = 0
    for path in sorted(CASES.glob("plain/*/case.json")):
        if sys.argv[1:] and path.parent.name not in sys.argv[1:]:
            continue
        case = json.loads(path.read_text())
        source = next(each for each in path.parent.glob("case.*") if each != path)
        weighed = report("--old", case["fast"], "--new", case["slow"], source, "--run", "--cpu", "znver4")
        place = rank(weighed, nest(source))
        misses += place > (1 if case["static_visible"] else 3)
        causes = [cause["kind"] for cause in weighed["loops"][0]["causes"]]
        ratios = f"{weighed['run']['ratio']:.2f} | {case['measured_ratio']:.2f}"
        print(f"| {path.parent.name} | {place} | {ratios} | {causes[0] if causes else ''} |", flush=True)
    sys.exit(f"{misses} ranked too low" if misses else 0)


if __name__ == "__main__":
    main()
