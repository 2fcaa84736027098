"""How zstd's loops pair across two versions of a cross compiler, and how fast they are read beside x86-64's."""

from common import CYCLEDIFF, measure, objects
from pairing import with_lines
from targets import TARGETS, parser

RUNS = 3


def seconds(compile_line: str, cpu: str) -> float:
    folder = objects("zstd", compile_line)
    return min(
        measure(CYCLEDIFF, "loops", folder, "--cpu", cpu, "--format=json").seconds for _ in range(RUNS)
    )


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--time", action="store_true")
    arguments = options.parse_args()
    target = TARGETS[arguments.target]
    lines, cpu = [f"{compiler} -O2" for compiler in target.versions], target.cpus[0]
    with_lines("zstd", [objects("zstd", line) for line in lines], ["--cpu", cpu])
    if arguments.time:
        x86, cross = seconds("gcc-12 -O2", "znver4"), seconds(lines[1], cpu)
        print(f"zstd on {cpu}: {cross:.2f} s, {cross / x86:.2f} times the {x86:.2f} s of x86-64")


if __name__ == "__main__":
    main()
