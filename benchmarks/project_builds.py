"""What recording a build costs, and how soon a second question is answered. The argument is a project with a makefile."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from common import CYCLEDIFF, measure

ROUNDS = 3
LINE = "gcc -O1"


def main() -> None:
    project = Path(sys.argv[1])
    # The two sides are one build, so it runs once.
    question = (CYCLEDIFF, "--old", LINE, "--new", LINE, project)
    by_hand, first, second = [], [], []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["XDG_CACHE_HOME"] = scratch
            copy = shutil.copytree(project, Path(scratch, "copy"), ignore=shutil.ignore_patterns(".git"))
            # The makefile's own flags come first, as under cyclediff.
            wrapper = Path(scratch, "compiler")
            wrapper.write_text(f'#!/bin/sh\nexec {LINE.split()[0]} "$@" {LINE.split()[1]} -g\n')
            wrapper.chmod(0o755)
            by_hand.append(measure("make", "-C", copy, f"-j{os.cpu_count()}", f"CC={wrapper}").seconds)
            first.append(measure(*question).seconds)
            second.append(measure(*question).seconds)
    overhead = (min(first) - min(second)) / min(by_hand) - 1
    print(f"make: {min(by_hand):.2f} s; first question: {min(first):.2f} s; second: {min(second):.2f} s")
    print(f"Copying and recording add {overhead:.1%}.")


if __name__ == "__main__":
    main()
