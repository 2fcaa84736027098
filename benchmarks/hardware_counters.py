"""The simulation's mispredictions and misses beside the hardware's, on a host that has counters."""

import sys
import tempfile
from pathlib import Path

from common import CYCLEDIFF, report, run
from whole_program import FIRST_SET, PROGRAMS, arguments, program

# The name of each figure in `bench`, and in `stats`.
FIGURES = {"cycles": "estimated_cycles", "branch_misses": "mispredictions", "cache_misses": "cache_misses"}


def main() -> None:
    if not report("bench", "true", "true", "--budget", "0.1")["old"]["counters"]:
        sys.exit("skipped: this host has no hardware counters")
    print("| Project | Figure | Hardware | Simulated | Ratio |\n|---|---|--:|--:|--:|")
    for project in PROGRAMS:
        path, words = program(project, FIRST_SET[0]), arguments(project)
        hardware = report("bench", path, path, "--budget", "3", "--", *words)["old"]["counters"]
        with tempfile.TemporaryDirectory() as folder:
            counts = Path(folder) / "counts"
            run(CYCLEDIFF, "count", "--simulate", "-o", counts, "--", path, *words)
            simulated = report("stats", counts)["totals"]
        for theirs, ours in FIGURES.items():
            if hardware[theirs]:
                figures = f"{hardware[theirs]:,.0f} | {simulated[ours]:,.0f}"
                print(f"| {project} | {ours} | {figures} | {simulated[ours] / hardware[theirs]:.2f} |")


if __name__ == "__main__":
    main()
