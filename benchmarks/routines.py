"""Times the usual library routines on this host, and writes `data/routines.toml`.

Needs x86-64 with AVX2, GCC 12 or later, glibc 2.35 or later, and a quiet machine.
"""

import collections
import platform
import tempfile
from dataclasses import dataclass
from pathlib import Path

from common import ROOT, host_cpu, run

COMPILER = "gcc-12"
FLAGS = ["-O2", "-fno-builtin", "-fPIE", "-pie", "-shared-libgcc", "-Wl,-z,now"]
LIBRARIES = ["-lm", "-lmvec", "-lstdc++"]
# Each run lays the libraries out anew, and some layouts are slow.
RUNS = 3
# The routines whose third argument is a length in bytes.
TAKE_A_LENGTH = {
    *("memcpy", "memmove", "mempcpy", "memset", "memcmp", "bcmp", "memchr", "strncmp"),
    *("__memcpy_chk", "__memmove_chk", "__memset_chk"),
}


@dataclass
class Timing:
    cycles: float
    latency: float


def timings(driver: Path) -> dict[str, dict[int, Timing]]:
    """The least timing of each routine, by length."""
    found: dict[str, dict[int, Timing]] = collections.defaultdict(dict)
    for line in "".join(run(driver) for _ in range(RUNS)).splitlines():
        joined, length, *figures = line.split("\t")
        names = joined.split("+")
        cycles, latency = (float(figure) / len(names) for figure in figures)
        for name in names:
            least = found[name].setdefault(int(length), Timing(cycles, latency))
            least.cycles, least.latency = min(least.cycles, cycles), min(least.latency, latency)
    return found


def cycles_a_byte(by_length: dict[int, Timing]) -> float:
    """The slope of the line with the least squared relative error."""
    if len(by_length) == 1:
        return 0.0
    points = [(length, timing.cycles, timing.cycles**-2) for length, timing in by_length.items()]
    mean = sum(weight * length for length, _, weight in points) / sum(weight for *_, weight in points)
    spread = sum(weight * (length - mean) ** 2 for length, _, weight in points)
    return sum(weight * (length - mean) * cycles for length, cycles, weight in points) / spread


def at_length_zero(times: dict[int, float], slope: float) -> float:
    """Where the line of that slope starts, again for the least squared relative error."""
    weighted = sum((time - slope * length) / time**2 for length, time in times.items())
    return weighted / sum(time**-2 for time in times.values())


def entry(name: str, by_length: dict[int, Timing]) -> str:
    slope = cycles_a_byte(by_length)
    cycles = at_length_zero({length: each.cycles for length, each in by_length.items()}, slope)
    # A result can be ready before the call's last instruction has issued, but no loop gains by that.
    waits = {length: max(each.latency, each.cycles) for length, each in by_length.items()}
    fields = [f"cycles = {cycles:.1f}", f"latency = {max(at_length_zero(waits, slope), cycles):.1f}"]
    fields += [f"cycles_a_byte = {slope:.4f}"] if slope else []
    fields += ["length_argument = 2"] if name in TAKE_A_LENGTH else []
    key = f'"{name}"' if " " in name else name
    return f"{key} = {{ {', '.join(fields)} }}\n"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        driver = Path(scratch, "routines")
        run(COMPILER, *FLAGS, ROOT / "benchmarks/drivers/routines.c", "-o", driver, *LIBRARIES)
        found = timings(driver)
    runtimes = run(COMPILER, "-dumpfullversion").strip()
    header = (
        "# Core cycles of library routines. Written by benchmarks/routines.py; see docs/cpu-models.md.\n"
        f"# CPU: {host_cpu()}\n"
        f"# Libraries: {' '.join(platform.libc_ver())}, and the runtimes of GCC {runtimes}\n\n"
    )
    (ROOT / "data/routines.toml").write_text(header + "".join(entry(*each) for each in sorted(found.items())))


if __name__ == "__main__":
    main()
