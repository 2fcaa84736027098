"""Time and memory to list every loop of large libraries, beside `objdump -d`, and to compare each with itself.

usage: scale.py [LIBRARY…]
"""

import sys
from pathlib import Path

from common import CYCLEDIFF, measure, run

LIBRARIES = ["libc.so.6", "libclang-cpp.so.14", "libLLVM-14.so.1"]


def main() -> None:
    paths = [Path(name) for name in sys.argv[1:]] or [Path("/usr/lib/x86_64-linux-gnu", n) for n in LIBRARIES]
    for path in paths:
        sections = (line.split() for line in run("size", "-A", path).splitlines())
        code = sum(int(words[1]) for words in sections if words[:1] == [".text"]) / 1e6
        ours = measure(CYCLEDIFF, "loops", path, "--format", "json")
        theirs = measure("objdump", "-d", path)
        both = measure(CYCLEDIFF, path, path)
        print(
            f"{path.name}: {code:.1f} MB of code in {ours.seconds:.2f} s ({ours.seconds / code:.3f} s a MB) and "
            f"{ours.peak_megabytes:.0f} MB; objdump {theirs.seconds:.1f} s; ratio {ours.seconds / theirs.seconds:.2f}; "
            f"comparing takes {both.seconds / ours.seconds:.2f} times as long, and {both.peak_megabytes:.0f} MB"
        )


if __name__ == "__main__":
    main()
