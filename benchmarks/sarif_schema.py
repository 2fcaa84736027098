"""Checks SARIF of every kind against the standard's schema. Needs `pip install check-jsonschema`."""

import json
import sys
import tempfile
from pathlib import Path

from common import CYCLEDIFF, ROOT, Word, crate_folder, run

SOURCE = """int third(int x) { return x / 3; }
int sum(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }
void copy(char *restrict a, char *restrict b, int n) { for (int i = 0; i < n; i++) a[i] = b[i]; }
int a[4096];
int main(void) { for (int i = 0; i < 100; i++) a[0] ^= sum(a, 4096); }
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        source, settings = Path(scratch, "odd {name} #1.c"), Path(scratch, "accept.toml")
        source.write_text(SOURCE)
        settings.write_text('[[accept]]\nfunction = "sum"\nreason = "known"\n')
        Path(scratch, "cut.asm").write_text("")
        built: list[Word] = ["--old", "gcc-12 -O3", "--new", "gcc-12 -O0", source, "--cpu", "znver3"]
        listings = ROOT / "examples/ti"
        comparisons: list[list[Word]] = [
            built,
            [*built, "--cpu", "skylake", "--config", settings],
            [*built, "--run"],
            [listings],
            [listings / "old", listings / "new", Path(scratch, "cut.asm")],
            [listings / "old", listings / "old"],
        ]
        logs = [Path(scratch, f"{number}.sarif") for number in range(len(comparisons))]
        for log, arguments in zip(logs, comparisons, strict=True):
            run(CYCLEDIFF, *arguments, "--format", "sarif", "-o", log)
        runs = [each for log in logs for each in json.loads(log.read_text())["runs"]]
        results = [result for each in runs for result in each["results"]]
        rules = {rule["id"] for rule in runs[0]["tool"]["driver"]["rules"]}
        assert {result["ruleId"] for result in results} == rules, "a kind of finding went unchecked"
        assert any("suppressions" in result for result in results)
        assert not all(each["invocations"][0]["executionSuccessful"] for each in runs)
        schema = crate_folder("serde-sarif") / "src/schema.json"
        check = [sys.executable, "-m", "check_jsonschema", "--regex-variant", "nonunicode"]
        print(run(*check, "--schemafile", schema, *logs), end="")
        print(f"{len(results)} results in {len(runs)} runs")


if __name__ == "__main__":
    main()
