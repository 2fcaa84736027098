"""How long Chromium takes to open the page of a large comparison, and then one of its loops."""

import itertools
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from common import CYCLEDIFF, PROJECTS, objects, run

LEAST_LOOPS = 10_000
RUNS = 3
LAUNCH = (
    "exec chromium --headless --no-sandbox --disable-gpu --disable-background-networking "
    "--disable-component-update --host-resolver-rules='MAP * ~NOTFOUND' --window-size=1280,900 "
    '--remote-debugging-pipe --user-data-dir="$0" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
)
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


class Browser:
    def __init__(self, profile: Path) -> None:
        self.process = subprocess.Popen(
            ["sh", "-c", LAUNCH, profile], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)

    def call(self, method: str, **parameters: Any) -> Any:
        requests, replies = self.process.stdin, self.process.stdout
        assert requests and replies
        requests.write(
            json.dumps({"id": 1, "method": method, "params": parameters, **self.session}).encode() + b"\0"
        )
        requests.flush()
        while True:
            reply = json.loads(bytes(iter(lambda: replies.read(1)[0], 0)))
            if "id" in reply:
                return reply["result"]

    def evaluate(self, expression: str) -> Any:
        return self.call("Runtime.evaluate", expression=expression, awaitPromise=True)["result"].get("value")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        page, sides = Path(scratch, "page.html"), [Path(scratch, "old"), Path(scratch, "new")]
        for side, level in zip(sides, ("-O2", "-O3"), strict=True):
            side.mkdir()
            for project, compiler in itertools.product(PROJECTS, ("gcc-12", "clang-19")):
                (side / f"{project}-{compiler}").symlink_to(objects(project, f"{compiler} {level}"))
        run(CYCLEDIFF, *sides, "--cpu", "znver4", "--format", "html", "-o", page)
        browser = Browser(Path(scratch, "profile"))
        for _ in range(RUNS):
            browser.call("Page.navigate", url="about:blank")
            start = time.perf_counter()
            browser.call("Page.navigate", url=page.as_uri())
            browser.evaluate(
                "new Promise((done) => document.readyState == 'complete' ? done() : onload = () => done())"
            )
            while browser.evaluate(f"{PAINTED}.then(() => document.body.ariaBusy)"):
                pass
            opened = time.perf_counter()
            browser.evaluate("document.querySelector('tr[id] a').click()")
            while browser.evaluate(f"{PAINTED}.then(() => !document.querySelector('.annotated'))"):
                pass
            clicked = time.perf_counter()
            loops = browser.evaluate("tables[0].rows.length")
            assert loops >= LEAST_LOOPS and browser.evaluate("tables[0].details.size") == 1, loops
            size = page.stat().st_size / 1e6
            print(
                f"{loops} loops, {size:.1f} MB: opens in {opened - start:.2f} s, a loop in {clicked - opened:.2f} s"
            )
        browser.process.communicate()


if __name__ == "__main__":
    main()
