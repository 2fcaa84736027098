"""The time and memory that `cyclediff count` adds, beside a native run and callgrind.

Usage: counting.py [speed] [jit] [callgrind] [simulate] [paths] [start] [memory]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import CYCLEDIFF, Word, measure, run, sources

ROUNDS = 5
CALLGRIND = ["valgrind", "-q", "--tool=callgrind", "--dump-instr=yes", "--collect-jumps=yes"]
CACHEGRIND = ["valgrind", "-q", "--tool=cachegrind", "--cache-sim=yes", "--branch-sim=yes"]
PYTHON = "/usr/bin/python3"

SCRIPT = """
import collections, difflib, fractions, re, sys
text = open(sys.argv[1], errors="replace").read()
words = collections.Counter(word.lower() for word in re.findall(r"[A-Za-z]+", text))
lines = text.splitlines()[:60000]
changes = sum(1 for _ in difflib.unified_diff(lines, [line.replace("int", "long") for line in lines]))
def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
print(len(words), changes, fibonacci(32), float(sum(fractions.Fraction(1, n % 99 + 1) for n in range(150000))))
"""

QUERY = """
create table t as select value as n, printf('%x', value * 7919 % 100003) as s from generate_series(1, 500000);
create index by_text on t(s);
select count(*), sum(a.n) from t a join t b on a.s = b.s;
select s, count(*) from t where s like '%a%' group by s order by 2 desc, 1 limit 3;
update t set s = s || n where n % 3 = 0;
"""

JAVASCRIPT = """
const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));
let sum = fibonacci(37);
const ones = new Float64Array(1e4).fill(1);
for (let trip = 0; trip < 3e4; trip++) for (let n = 0; n < ones.length; n++) sum += ones[n];
const seen = new Map();
for (let n = 0; n < 2e6; n++) {
  const key = "k" + ((n * 7919) % 50021);
  seen.set(key, (seen.get(key) ?? 0) + 1);
}
const points = Array.from({ length: 3e5 }, (_, n) => ({ x: (n * 7919) % 100003, y: n }));
points.sort((a, b) => a.x - b.x || a.y - b.y);
console.log(sum, seen.size, JSON.stringify(points).length);
"""

JAVA = """
import java.util.*;

public class Work {
    static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

    public static void main(String[] arguments) {
        double sum = fibonacci(40);
        double[] ones = new double[10000];
        Arrays.fill(ones, 1);
        for (int trip = 0; trip < 30000; trip++) for (double one : ones) sum += one;
        Map<String, Integer> seen = new HashMap<>();
        for (long n = 0; n < 4000000; n++) seen.merge("k" + n * 7919 % 50021, 1, Integer::sum);
        List<long[]> points = new ArrayList<>();
        for (long n = 0; n < 600000; n++) points.add(new long[] {n * 7919 % 100003, n});
        points.sort(Comparator.comparingLong(point -> point[0]));
        System.out.println(sum + " " + seen.size() + " " + points.get(9)[1]);
    }
}
"""

Commands = dict[str, list[Word]]


def workloads(folder: Path) -> Commands:
    """Each takes a second or more."""
    text, part = sources("sqlite")[0], folder / "part"
    part.write_bytes(text.read_bytes()[:3_000_000])
    return {
        "gzip": ["gzip", "-9", "-c", text, part],
        "xz": ["xz", "-6", "-T1", "-c", part],
        "CPython": [PYTHON, "-c", SCRIPT, text],
        "sqlite3": ["sqlite3", ":memory:", QUERY],
    }


def short_runs() -> Commands:
    return {
        "/bin/true": ["/bin/true"],
        "clang --version": ["clang-19", "--version"],
        "python3 -c pass": [PYTHON, "-c", "pass"],
        "100 subshells": ["bash", "-c", "for n in {1..100}; do (:); done"],
        "100 programs": ["bash", "-c", "for n in {1..100}; do /bin/true; done"],
    }


def counted(folder: Path, command: list[Word], *flags: str) -> list[Word]:
    return [CYCLEDIFF, "count", *flags, "-o", folder / "counts", "--", *command]


def compare(folder: Path, commands: Commands, *flags: str) -> list[float]:
    """Prints the median times of alternating runs, and returns their ratios."""
    ratios = []
    for name, command in commands.items():
        rounds = [
            (measure(*command).seconds, measure(*counted(folder, command, *flags)).seconds)
            for _ in range(ROUNDS)
        ]
        native, ours = map(statistics.median, zip(*rounds, strict=True))
        ratios.append(ours / native)
        print(
            f"{name:16} native {native:6.3f} s  counted {ours:6.3f} s  {ours / native:5.2f} times", flush=True
        )
    return ratios


def speed(folder: Path) -> None:
    print(f"geometric mean: {statistics.geometric_mean(compare(folder, workloads(folder))):.2f} times")


def jit(folder: Path) -> None:
    (folder / "work.js").write_text(JAVASCRIPT)
    (folder / "Work.java").write_text(JAVA)
    run("javac", folder / "Work.java")
    compare(folder, {"node": ["node", folder / "work.js"], "Java": ["java", "-cp", folder, "Work"]})


def callgrind(folder: Path) -> None:
    for name, command in workloads(folder).items():
        native = measure(*command).seconds
        theirs = measure(*CALLGRIND, f"--callgrind-out-file={folder / 'profile'}", *command).seconds
        print(
            f"{name:16} native {native:6.3f} s  callgrind {theirs:5.1f} s  {theirs / native:3.0f} times",
            flush=True,
        )


def simulate(folder: Path) -> None:
    for name, command in workloads(folder).items():
        native = measure(*command).seconds
        ours = measure(*counted(folder, command, "--simulate")).seconds
        theirs = measure(*CACHEGRIND, f"--cachegrind-out-file={folder / 'profile'}", *command).seconds
        print(f"{name:16} native {native:5.2f} s  simulated {ours:5.2f} s  ", end="")
        print(f"cachegrind {theirs:5.1f} s  share {ours / theirs:.2f}", flush=True)


def paths(folder: Path) -> None:
    ratios = compare(folder, workloads(folder), "--paths")
    print(f"geometric mean: {statistics.geometric_mean(ratios):.2f} times")


def start(folder: Path) -> None:
    compare(folder, short_runs())


def resident_megabytes(pid: int) -> float:
    """Of a process and its descendants. Pages that they share count for each."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    return pages / 256 + sum(resident_megabytes(int(child)) for child in children)


def peak_megabytes(command: list[Word]) -> float:
    peak = 0.0
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            peak = max(peak, resident_megabytes(child.pid))
            time.sleep(0.002)
    if child.returncode:
        sys.exit(f"{command[0]} exited with {child.returncode}")
    return peak


def memory(folder: Path) -> None:
    threads = "import threading\nfor _ in range(20000): t = threading.Thread(); t.start(); t.join()"
    compiler: list[Word] = ["clang-19", "-O2", "-g", "-w", "-c", "-o", folder / "object"]
    more: Commands = {
        "clang -O2": [*compiler, next(path for path in sources("zlib") if path.stem == "deflate")],
        "20,000 threads": [PYTHON, "-c", threads],
        "1,000 programs": ["bash", "-c", "for n in {1..1000}; do /bin/true; done"],
    }
    for name, command in (workloads(folder) | more).items():
        native, ours = peak_megabytes(command), peak_megabytes(counted(folder, command))
        size = (folder / "counts").stat().st_size / 1024
        print(
            f"{name:16} native {native:4.0f} MB  counted {ours - native:+4.0f} MB  file {size:5.0f} kB",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (speed, jit, callgrind, simulate, paths, start, memory):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(scratch))
