"""Makes the README's animation from a report: `python tools/animation.py REPORT STEP GIF`.

It films the page in Chromium, so it needs the packages of `make test`.
"""

import shutil
import sys
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

FRAMES, STRIDE = 50, 2
STYLE = """
    header, .seen, .controls, .hint, #timeline, .actions, #verdict, #faults, #made, #learned
    { display: none; }
    .stage { grid-template-columns: 1fr 1.2fr; } .reasons { grid-template-columns: 1fr; }
    #map, #camera { height: 240px; } main { padding: 6px 10px; } .card { font-size: 11px; }
    .card > div { white-space: nowrap; overflow: hidden; }
"""


def film(report: Path, first: int) -> list[Image.Image]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 740, "height": 415})
        page.goto(report.absolute().as_uri())
        page.wait_for_selector("body[data-ready]")
        page.add_style_tag(content=STYLE)
        page.evaluate("drawAll()")
        frames = []
        for step in range(first, first + FRAMES * STRIDE, STRIDE):
            page.evaluate("step => go(step)", step)
            frames.append(Image.open(BytesIO(page.screenshot())).convert("RGB"))
        return frames


if __name__ == "__main__":
    shots = film(Path(sys.argv[1]), int(sys.argv[2]))
    palette = shots[0].quantize(96, Image.Quantize.FASTOCTREE)
    first, *rest = (shot.quantize(palette=palette, dither=Image.Dither.NONE) for shot in shots)
    first.save(sys.argv[3], save_all=True, append_images=rest, duration=100 * STRIDE, loop=0)
