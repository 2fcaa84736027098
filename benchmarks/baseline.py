"""The size of a baseline of Lua, and how much of it an edit elsewhere changes."""

import difflib
import shutil
import tempfile
from pathlib import Path

from common import CYCLEDIFF, ROOT, objects, run


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        program, driver = Path(scratch, "lua"), Path(scratch, "driver.c")
        shutil.copy(ROOT / "benchmarks/drivers/lua.c", driver)

        def saved(form: str) -> str:
            # The driver is linked first, so an edit to it moves all the other code.
            run(
                "gcc-12",
                "-O2",
                "-g",
                driver,
                *sorted(objects("lua", "gcc-12 -O2").glob("*.o")),
                "-lm",
                "-o",
                program,
            )
            return run(CYCLEDIFF, "loops", program, "--cpu", "znver3", "--format", form)

        whole, before = saved("json"), saved("baseline")
        print(f"JSON {len(whole):,} bytes, baseline {len(before):,}")
        driver.write_text(
            driver.read_text() + "int sum(int *a) { int s = 0; while (*a) s += *a++; return s; }\n"
        )
        changes = difflib.unified_diff(before.splitlines(), saved("baseline").splitlines(), n=0)
        marks = [line[0] for line in list(changes)[2:]]
        print(
            f"A new function adds {marks.count('+')} lines and removes {marks.count('-')}, of {len(before.splitlines())}"
        )


if __name__ == "__main__":
    main()
