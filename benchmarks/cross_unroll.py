"""How often the unroll factor of a cross-compiled loop is right.

Every build's truth is how many more times its loop runs under QEMU when the count grows. Each kernel is a
function named TYPE_NAME, whose one loop runs `n` times over three arrays. Needs the cross compilers, Clang 19
and 22, lld-19, qemu-user and qemu-system-arm.
"""

import collections
import re
import tempfile
from pathlib import Path

from common import KERNELS, report, run
from targets import TARGETS, Build, Target, parser

SHORT, LONG = 768, 1536


def driver(names: list[str], target: Target) -> str:
    """Calls each kernel on arrays of ones, which index, divide and search without mishap."""
    calls = "".join(
        f"{{ void {name}(long, void *, void *, void *); {name.split('_')[0]} *p = (void *)data;"
        f" for (long i = 0; i < 3 * ROOM; i++) p[i] = 1; {name}(COUNT, p, p + ROOM, p + 2 * ROOM); }}\n"
        for name in names
    )
    return f"""typedef float f32; typedef double f64; typedef char u8; typedef short i16; typedef int i32;
        typedef long long i64; enum {{ ROOM = {8 * LONG} }}; static i64 data[3 * ROOM];
        void nothing(void) {{}}
        void kernels(void) {{ {calls} }}
        __attribute__((used)) static void holder(void) {{
            __asm__(".globl _start; .type _start, %function; _start: {target.start}");
        }}"""


def executed(build: Build, built: Path, main: Path, names: list[str]) -> dict[str, int]:
    program, log, start = built.with_suffix(""), built.with_suffix(".log"), main.with_suffix(".o")
    # What a library routine returns does not change how often a loop runs.
    routines = [f"--defsym={name}=nothing" for name in run("llvm-nm-22", "-uj", built).split()]

    loading = (
        ["-device", f"loader,file={program},cpu-num=0"] if "system" in build.emulator else [str(program)]
    )

    def blocks(n: int) -> collections.Counter[tuple[str, str]]:
        run(
            *build.line.split(),
            "-O1",
            "-fno-builtin",
            "-fno-unroll-loops",
            f"-DCOUNT={n}",
            "-c",
            main,
            "-o",
            start,
        )
        run("ld.lld-19", "-static", "--noinhibit-exec", start, built, *routines, "-o", program)
        symbols = re.findall(r"^(\w+) (\w+) T (\w+)$", run("llvm-nm-22", "-S", program), re.MULTILINE)
        ranges = ",".join(f"0x{start}+0x{size}" for start, size, name in symbols if name in names)
        run(*build.emulator.split(), "-d", "exec,nochain", "-dfilter", ranges, "-D", log, *loading)
        origins = {name: int(start, 16) for start, _, name in symbols}
        found = re.findall(r"\[\w+/(\w+)/.*\] (\w+)", log.read_text())
        return collections.Counter((hex(int(address, 16) - origins[name]), name) for address, name in found)

    trips: dict[str, int] = collections.defaultdict(int)
    for (_, name), count in (blocks(LONG) - blocks(SHORT)).items():
        trips[name] = max(trips[name], count)
    return {name: round((LONG - SHORT) / count) for name, count in trips.items()}


def score(kernels: Path, target: Target, scratch: Path) -> None:
    names = re.findall(r"^\w+ (\w+)\(long n", kernels.read_text(), re.MULTILINE)
    main, built = scratch / "main.c", scratch / "kernels.o"
    main.write_text(driver(names, target))
    for group, builds in target.builds.items():
        results = []
        for build in builds:
            run(*build.line.split(), "-g", "-c", kernels, "-o", built)
            loops = report("loops", built, "--cpu", build.cpu)["loops"]
            ours = {loop["function"]: loop["unroll"] for loop in reversed(loops) if loop["role"] == "main"}
            truth = executed(build, built, main, names)
            for name in names:
                results.append(ours.get(name) == truth.get(name))
                if not results[-1]:
                    print(f"  {build.line} on {build.cpu}: {name} is {truth.get(name)}, not {ours.get(name)}")
        print(f"{kernels.name}, {group}: {sum(results)} of {len(results)} right")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("kernels", type=Path, nargs="*", default=[KERNELS / "first_set.c"])
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for kernels in arguments.kernels:
            score(kernels, TARGETS[arguments.target], Path(scratch))


if __name__ == "__main__":
    main()
