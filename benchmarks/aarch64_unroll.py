"""How often the unroll factor of an AArch64 loop is right.

Every build's truth is how many more times its loop runs under qemu-user when the count grows.
Clang's is checked against its discriminators as well. Each kernel is a function named TYPE_NAME,
whose one loop runs `n` times over three arrays. Needs the cross compilers, clang-19 and qemu-user.
"""

import argparse
import collections
import re
import tempfile
from pathlib import Path

from common import KERNELS, ROOT, report, run

GCC = "aarch64-linux-gnu-gcc-12"
CLANG = "clang-19 --target=aarch64-linux-gnu"
COMPILERS = ["aarch64-linux-gnu-gcc-11", GCC, CLANG]
# A compile line, the model that prices it, and the length of that CPU's scalable vectors.
NEON = [(f"{compiler} {level}", "neoverse-v2", 16) for compiler in COMPILERS for level in ("-O2", "-O3")]
TUNED = [
    (f"{GCC} -O3 -ffast-math -funroll-loops", "neoverse-v2", 16),
    (f"{CLANG} -O3 -ffast-math -mcpu=cortex-a55", "cortex-a55", 16),
]
SVE = [
    (f"{compiler} -O3 -march=armv8.2-a+sve", cpu, length)
    for compiler in (GCC, CLANG)
    for cpu, length in (("neoverse-v2", 16), ("neoverse-v1", 32))
]
SHORT, LONG = 768, 1536


def driver(names: list[str]) -> str:
    """Calls each kernel on arrays of ones, which index, divide and search without mishap."""
    calls = "".join(
        f"{{ void {name}(long, void *, void *, void *); {name.split('_')[0]} *p = (void *)data;"
        f" for (long i = 0; i < 3 * ROOM; i++) p[i] = 1; {name}(n, p, p + ROOM, p + 2 * ROOM); }}\n"
        for name in names
    )
    return f"""#include <stdlib.h>
        typedef float f32; typedef double f64; typedef char u8; typedef short i16; typedef int i32; typedef long i64;
        enum {{ ROOM = {8 * LONG} }}; static long data[3 * ROOM];
        int main(int count, char **words) {{ long n = atol(words[1]); {calls} }}"""


def executed(built: Path, main: Path, names: list[str], vector_bytes: int) -> dict[str, int]:
    program, log = built.with_suffix(""), built.with_suffix(".log")
    run(GCC, "-static", main, built, "-o", program, "-lm")
    symbols = re.findall(r"^(\w+) (\w+) T (\w+)$", run("nm", "-S", program), re.MULTILINE)
    ranges = ",".join(f"0x{start}+0x{size}" for start, size, name in symbols if name in names)

    def blocks(n: int) -> collections.Counter[tuple[str, str]]:
        cpu = f"max,sve-default-vector-length={vector_bytes}"
        run("qemu-aarch64", "-cpu", cpu, "-d", "exec,nochain", "-dfilter", ranges, "-D", log, program, n)
        return collections.Counter(re.findall(r"\[\w+/(\w+)/.*\] (\w+)", log.read_text()))

    trips: dict[str, int] = collections.defaultdict(int)
    for (_, name), count in (blocks(LONG) - blocks(SHORT)).items():
        trips[name] = max(trips[name], count)
    return {name: round((LONG - SHORT) / count) for name, count in trips.items()}


def duplication(discriminator: int) -> int:
    """The second of the prefix-coded numbers that LLVM packs into a discriminator."""
    rest = discriminator >> (1 if discriminator & 1 else 14 if discriminator & 0x40 else 7)
    if rest & 1:
        return 1
    return (rest >> 2 & 0xFE0 if rest & 0x40 else 0) | rest >> 1 & 0x1F or 1


def discriminators(line: str, kernels: Path, built: Path) -> dict[str, int]:
    run(*line.split(), "-gdwarf-4", "-fdebug-info-for-profiling", "-c", kernels, "-o", built)
    functions = re.split(
        r"^\w+ <(\w+)>:$", run("aarch64-linux-gnu-objdump", "-dl", built), flags=re.MULTILINE
    )
    return {
        name: max(map(duplication, map(int, re.findall(r"discriminator (\d+)", code))), default=1)
        for name, code in zip(functions[1::2], functions[2::2], strict=True)
    }


def score(kernels: Path, scratch: Path) -> None:
    names = re.findall(r"^\w+ (\w+)\(long n", kernels.read_text(), re.MULTILINE)
    main, built = scratch / "main.o", scratch / "kernels.o"
    main.with_suffix(".c").write_text(driver(names))
    run(GCC, "-O1", "-c", main.with_suffix(".c"), "-o", main)
    results: dict[str, list[bool]] = collections.defaultdict(list)
    for group, builds in (("-O2 and -O3", NEON), ("tuned", TUNED), ("SVE", SVE)):
        for line, cpu, vector_bytes in builds:
            run(*line.split(), "-g", "-c", kernels, "-o", built)
            loops = report("loops", built, "--cpu", cpu)["loops"]
            ours = {loop["function"]: loop["unroll"] for loop in reversed(loops) if loop["role"] == "main"}
            truths = {f"{group}, against execution": executed(built, main, names, vector_bytes)}
            if builds is NEON and line.startswith(CLANG):
                truths[f"{group}, against discriminators"] = discriminators(line, kernels, built)
            for oracle, truth in truths.items():
                for name in names:
                    results[oracle].append(ours.get(name) == truth[name])
                    if not results[oracle][-1]:
                        print(f"  {line} on {cpu}: {name} is {truth[name]}, not {ours.get(name)} ({oracle})")
    for oracle, right in results.items():
        print(f"{kernels.parent.name}/{kernels.name}, {oracle}: {sum(right)} of {len(right)} right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = [KERNELS / "first_set.c", ROOT / "tests/cli/aarch64/kernels.c"]
    parser.add_argument("kernels", type=Path, nargs="*", default=[path for path in usual if path.exists()])
    with tempfile.TemporaryDirectory() as scratch:
        for kernels in parser.parse_args().kernels:
            score(kernels, Path(scratch))


if __name__ == "__main__":
    main()
