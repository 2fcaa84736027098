"""What the benchmarks share: the program under test, timing, and real C projects to build."""

import functools
import json
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
CASES = ROOT / "benchmarks/cases"
KERNELS = ROOT / "benchmarks/kernels"
CYCLEDIFF = Path(os.environ.get("CYCLEDIFF", ROOT / "target/release/cyclediff"))
# Builds of the real projects take minutes, so they are kept between runs.
CACHE = Path(os.environ.get("CYCLEDIFF_BENCHMARK_CACHE", ROOT / "target/benchmarks"))

Word = str | Path | int


def run(*command: Word) -> str:
    """Runs a command that must succeed, and returns its standard output."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        sys.exit(f"{shlex.join(words)} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def report(*arguments: Word) -> Any:
    """Runs cyclediff and returns its JSON report."""
    own = arguments.index("--") if "--" in arguments else len(arguments)
    return json.loads(run(CYCLEDIFF, *arguments[:own], "--format", "json", *arguments[own:]))


def host_cpu() -> str:
    """The CPU's name, with the numbers that tell its core where a hypervisor shortens the name."""
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    facts = {key.strip(): value.strip() for key, _, value in lines}
    return f"{facts['model name']}, family {facts['cpu family']}, model {facts['model']}"


@dataclass
class Usage:
    seconds: float
    peak_megabytes: float


def measure(*command: Word) -> Usage:
    """Wall time and peak resident memory of one run, whose output is dropped."""
    start = time.perf_counter()
    child = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"{command[0]} exited with {child.returncode}")
    return Usage(time.perf_counter() - start, usage.ru_maxrss / 1024)


@dataclass
class Project:
    """A C project whose sources come inside a crate that `sources/Cargo.toml` names."""

    crate: str
    patterns: list[str]
    flags: list[str]


PROJECTS = {
    "sqlite": Project("libsqlite3-sys", ["sqlite3/sqlite3.c"], []),
    "zlib": Project("libz-sys", ["src/zlib/*.c"], ["-DHAVE_UNISTD_H"]),
    "zstd": Project(
        "zstd-sys",
        [f"zstd/lib/{part}/*.c" for part in ("common", "compress", "decompress")],
        ["-DZSTD_DISABLE_ASM"],
    ),
}
# Only whole runs of these are measured.
RUN_PROJECTS = PROJECTS | {
    "lua": Project("lua-src", ["lua-5.4.*/*.c"], ["-Dluai_makeseed(L)=1"]),
    "bzip2": Project(
        "bzip2-sys",
        [f"bzip2-*/{part}.c" for part in ("blocksort", "bzlib", "*compress", "*table", "huffman")],
        [],
    ),
}


@functools.cache
def crate_folder(crate: str) -> Path:
    manifest = ROOT / "benchmarks/sources/Cargo.toml"
    packages = json.loads(run("cargo", "metadata", "--format-version=1", "--manifest-path", manifest))[
        "packages"
    ]
    return next(Path(package["manifest_path"]).parent for package in packages if package["name"] == crate)


def sources(project: str) -> list[Path]:
    folder = crate_folder(RUN_PROJECTS[project].crate)
    return sorted(path for pattern in RUN_PROJECTS[project].patterns for path in folder.glob(pattern))


def objects(project: str, compile_line: str) -> Path:
    """A folder of the project's object files, with debug information, built once."""
    folder = CACHE / project / "_".join(compile_line.replace("/", " ").split())
    folder.mkdir(parents=True, exist_ok=True)

    def build(source: Path) -> None:
        target = folder / f"{source.stem}.o"
        if not target.exists():
            draft = folder.parent / f"{folder.name}.{source.stem}.{os.getpid()}"
            flags = RUN_PROJECTS[project].flags
            run(*shlex.split(compile_line), *flags, "-g", "-w", "-c", source, "-o", draft)
            draft.rename(target)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(build, sources(project)))
    return folder
