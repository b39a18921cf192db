"""A real browser for the pages' tests."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 600_000
"""Every wait is for a condition. This only ends one that hangs, however busy the machine is."""
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def launched():
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        # A key that is pressed while the page still glides after the last one may be lost.
        flags = ["--disable-smooth-scrolling"]
        browser = playwright.chromium.launch(
            executable_path=program, args=flags, timeout=PATIENCE_MS
        )
        yield browser
        browser.close()


def new_window(browser, height=768):
    """Its pages share their storage and their clock."""
    context = browser.new_context(viewport={"width": 1366, "height": height})
    context.set_default_timeout(PATIENCE_MS)
    return context


def click_frame(page, corners, count=1):
    """On the labelling page, at shares of the frame, which has a margin around it."""
    box = page.locator("#canvas").bounding_box()
    margin = box["width"] * 40 / 720
    width, height = box["width"] - 2 * margin, box["height"] - 2 * margin
    for x, y in corners:
        place = (box["x"] + margin + x * width, box["y"] + margin + y * height)
        page.mouse.click(*place, click_count=count)
