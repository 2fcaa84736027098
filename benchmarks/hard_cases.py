"""What `--run` says of each regression in cases/hard: its first row, that row's cause, and the run's ratio."""

import json
import sys
from pathlib import Path

from common import CASES, report

# The causes that say what each case's `kind` does.
CAUSES = {
    "loop interchange lost": {"cache_misses"},
    "arithmetic becomes a library call": {"calls_replace_code"},
    "denormals": set(),
    "merged interpreter dispatch": {"misprediction"},
    "lost prefetch": {"cache_misses"},
    "recursive inlining lost": {"calls_replace_code", "recursion"},
    "lost inlining of intrinsics": {"calls_replace_code"},
    "rep movs for a short copy": {"rep"},
    "tail duplication blocks if-conversion": {"misprediction"},
}
TOLERANCE = 1.5


def judge(folder: Path) -> bool:
    case = json.loads((folder / "case.json").read_text())
    source = next(path for path in folder.glob("case.*") if path.suffix != ".json")
    marked = next(n for n, text in enumerate(source.read_text().splitlines(), 1) if "/* hot */" in text)
    weighed = report("--old", case["fast"], "--new", case["slow"], source, "--run", "--cpu", "znver3")
    first = max(weighed["loops"] + weighed["run"]["functions"], key=lambda row: row["cycles_lost"])
    cause = first["causes"][0] if first["causes"] else {"kind": None, "text": ""}
    ratio, timed = weighed["run"]["ratio"], case["measured_ratio"]
    # Where a function is marked, any row of it will do.
    marked_text = source.read_text().splitlines()[marked - 1]
    is_marked = first["line"] == marked or f" {first.get('function')}(" in marked_text
    is_right = is_marked and cause["kind"] in CAUSES[case["kind"]]
    is_right = is_right and 1 / TOLERANCE <= ratio / timed <= TOLERANCE
    print(f"{'right' if is_right else 'WRONG'}  {folder.name}: {ratio:.2f}, timed {timed}; ", end="")
    print(f"line {first['line']}, marked {marked}\n       {cause['kind']}: {cause['text']}", flush=True)
    return bool(is_right)


def main() -> None:
    folders = [path.parent for path in sorted(CASES.glob("hard/*/case.json"))]
    results = [judge(folder) for folder in folders if folder.name in sys.argv[1:] or not sys.argv[1:]]
    print(f"{sum(results)} of {len(results)} right")


if __name__ == "__main__":
    main()
