"""Times a report in Chromium: `python tools/scrubbing.py REPORT`."""

import shutil
import sys
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

TIMED = """async (steps) => {
    const spans = [];
    for (const step of steps) {
        const started = performance.now();
        await go(step);
        spans.push(performance.now() - started);
        await new Promise(requestAnimationFrame);
    }
    return spans;
}"""

if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, started_s = (
            browser.new_page(viewport={"width": 1366, "height": 680}),
            time.monotonic(),
        )
        page.goto(Path(sys.argv[1]).absolute().as_uri())
        page.wait_for_selector("body[data-ready]")
        lines = [f"opens in {time.monotonic() - started_s:.1f} s"]
        count = page.evaluate("drive.times.length")
        jumps = np.random.default_rng(0).integers(count, size=100).tolist()
        for name, steps in (
            ("next step", list(range(count // 2, count // 2 + 200))),
            ("jump", jumps),
        ):
            p50, p99 = np.percentile(page.evaluate(TIMED, steps), [50, 99])
            lines.append(f"{name}: p50 {p50:.0f} ms, p99 {p99:.0f} ms")
    sys.stdout.write("\n".join(lines) + "\n")
