"""Whether the static comparison blames the marked loop of each shared case, and spares the cold ones.

usage: cases.py [CPU]     The cases were timed on Zen 4, which is the default.
"""

import json
import sys
from pathlib import Path
from typing import Any

from common import CASES, report

# The causes that say what each case's `kind` does.
CAUSES = {
    "false dependency": {"false_dependency"},
    "unprofitable vectorization": {"vectorization"},
    "vectorization lost": {"vectorization"},
    "store-forwarding stall from SLP": {"store_forwarding"},
    "call no longer inlined": {"call"},
    "gather": {"gather"},
    "Rust bounds checks": {"bounds_checks"},
    "cmov replaced by branch": {"branch"},
    "loop replaced by memcpy": {"library_call"},
    "unrolling changed": {"unrolling"},
    "alignment": {"placement"},
    "spills after full unrolling": {"spills"},
}


def is_main(row: Any) -> bool:
    return bool((row["new"] or row["old"])["role"] == "main")


def judge(folder: Path, cpu: str) -> bool:
    case = json.loads((folder / "case.json").read_text())
    source = next(path for path in folder.glob("case.*") if path.suffix != ".json")
    marked = next(n for n, text in enumerate(source.read_text().splitlines(), 1) if "/* hot */" in text)
    rows = report("--old", case["fast"], "--new", case["slow"], source, "--cpu", cpu)["loops"]
    rows = [row for row in rows if (row["file"] or "").endswith(source.name)]
    hot = next(row for row in rows if row["line"] == marked and is_main(row))
    if case["static_visible"] and not (hot["old"] and hot["new"]):
        around = [row for row in rows if row["function"] == hot["function"] and row["line"] < marked]
        hot = max(filter(is_main, around), key=lambda row: row["line"])
    cause = hot["causes"][0] if hot["causes"] else {"kind": None, "text": ""}
    cold = [row for row in rows if "cold_" in row["function"] and row["verdict"] == "degraded"]
    is_blamed = hot["verdict"] == "degraded" or not case["static_visible"]
    is_right = is_blamed and cause["kind"] in CAUSES[case["kind"]] and not cold
    ratio = f"{hot['ratio']:.2f}" if hot["ratio"] else "-"
    print(f"{'right' if is_right else 'WRONG'}  {folder.name}: {hot['verdict']}, estimated {ratio}, ", end="")
    print(f"stated {case['measured_ratio']}, {len(cold)} cold loops degraded\n       {cause['text']}")
    return is_right


def main() -> None:
    cpu = sys.argv[1] if sys.argv[1:] else "znver4"
    results = [judge(path.parent, cpu) for path in sorted(CASES.glob("plain/*/case.json"))]
    print(f"{sum(results)} of {len(results)} right")


if __name__ == "__main__":
    main()
