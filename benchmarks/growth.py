"""Time and memory of each command at one size and at ten times that. Needs x86-64 Linux, GCC and Clang 19.

usage: growth.py [shapes] [commands]

`bench` and `why` stop at their budget, whatever the size, so they are not here.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from common import CYCLEDIFF, Usage, Word, measure, run

# Each gives a function's assembly, from a size and an instruction that the new side has more.
Shape = Callable[[int, str], str]
DISPATCH = "movzwl (%rdi),%eax; add $2,%rdi; jmp *(%r8,%rax,8)\n"


def loop(number: int, more: str) -> str:
    return f"xor %eax,%eax\n.L{number}: mov (%rdi,%rax,4),%ecx; {more}; inc %rax; cmp %rdx,%rax; jne .L{number}\n"


def around(body: str) -> str:
    return f".Louter: {body}.loc 1 1\ndec %r9; jne .Louter\n"


def interpreter(size: int, more: str) -> str:
    handlers = "".join(f".L{at}:\n.loc 1 {at + 2}\nadd ${at},%ecx; {more}\n{DISPATCH}" for at in range(size))
    table = "".join(f".quad .L{at}\n" for at in range(size))
    return f"lea .Ltable(%rip),%r8\n{DISPATCH}{handlers}.section .data.rel.ro\n.Ltable: {table}.text\n"


SHAPES: dict[str, Shape] = {
    "handlers of an interpreter": interpreter,
    "loops on one line": lambda size, more: "".join(loop(at, more) for at in range(size)),
    "the same, inside a loop": lambda size, more: around("".join(loop(at, more) for at in range(size))),
    "loads and stores in a loop": lambda size, more: around(
        "".join(f"mov {4 * at}(%rdi),%ecx; {more}; mov %ecx,{4 * at}(%rdi)\n" for at in range(size))
    ),
    "branches in a loop": lambda size, more: around(
        "".join(f".loc 1 {at + 2}\ncmpl ${at},(%rdi); je .L{at}; {more}\n.L{at}:\n" for at in range(size))
    ),
}


def show(title: str, small: Usage, large: Usage) -> None:
    print(
        f"{title}: {small.seconds:.2f} s, then {large.seconds:.2f} s ({large.seconds / small.seconds:.1f} times); "
        f"{small.peak_megabytes:.0f} MB, then {large.peak_megabytes:.0f} MB",
        flush=True,
    )


def compare_shape(shape: Shape, size: int) -> Usage:
    for side, more in [("old", "inc %ecx"), ("new", "imul %ecx,%ecx")]:
        head = '.file 1 "generated.c"\n.text\n.type f,@function\nf:\n.loc 1 1\n'
        Path("f.s").write_text(f"{head}{shape(size, more)}ret\n.size f,.-f\n")
        run("as", "f.s", "-o", f"{side}.o")
    return measure(CYCLEDIFF, "old.o", "new.o")


def run_commands(functions: int) -> dict[str, Usage]:
    project = Path(f"project{functions}")
    project.mkdir()
    source = project / "main.c"
    kernels = "".join(
        f"__attribute__((noinline)) void f{at}(int *a, int n) {{\n"
        f"  for (int i = 0; i < n; i++) a[i] = a[i] * {2 * at + 3} + 1;\n}}\n"
        for at in range(functions)
    )
    calls = "".join(f"f{at}(a, 999 + count);" for at in range(functions))
    source.write_text(
        f"{kernels}int a[1000];\nint main(int count, char **v) {{ for (int i = 0; i < 200; i++) {{ {calls} }} }}\n"
    )
    (project / "Makefile").write_text("main: main.c\n")
    run("gcc", "-g", "-O3", source, "-o", "old")
    run("gcc", "-g", "-O1", source, "-o", "new")
    lines: list[Word] = ["--old", "gcc -O3", "--new", "gcc -O3 -fno-tree-vectorize"]
    passes: list[Word] = ["--cc", "clang-19 -O2", "--passes", "sroa,loop-rotate,instcombine", source]
    commands: dict[str, list[Word]] = {
        "loops": ["loops", "old", "--format", "baseline", "-o", "baseline.json"],
        "against a baseline": ["baseline.json", "new"],
        "a page": ["old", "new", "--format", "html"],
        "a project": [*lines, project],
        "--run": ["old", "new", "--run"],
        "count": ["count", "--paths", "--simulate", "-o", "counts", "--", "./new"],
        "stats": ["stats", "counts", "--all"],
        "passes blame": ["passes", "blame", *lines, source],
        "passes trace": ["passes", "trace", *passes],
        "passes ablate": ["passes", "ablate", *passes],
    }
    return {name: measure(CYCLEDIFF, *arguments) for name, arguments in commands.items()}


def main() -> None:
    parts = sys.argv[1:] or ["shapes", "commands"]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        if "shapes" in parts:
            for name, shape in SHAPES.items():
                show(f"1,000 and 10,000 {name}", compare_shape(shape, 1000), compare_shape(shape, 10_000))
        if "commands" in parts:
            run_commands(1)  # `passes trace` builds its plugin once.
            small, large = run_commands(100), run_commands(1000)
            for name in small:
                show(f"{name}, on 100 and 1,000 functions", small[name], large[name])


if __name__ == "__main__":
    main()
