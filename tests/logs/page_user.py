"""A small dataset, its labelling server, and a user's tab on it."""

import re
from contextlib import ExitStack

import cv2
import numpy as np
from chromium import click_frame
from playwright.sync_api import expect

from l2r_planner.labelling.desk import Desk
from l2r_planner.labelling.server import LabelServer
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.importing import import_log
from l2r_planner.logs.labels import Labels
from l2r_planner.logs.log import LogOptions

TINY = {"unet.width": 4, "unet.images": 32, "unet.epochs": 6, "unet.learning_rate": 0.02}
LOWER_HALF = np.broadcast_to(np.arange(48)[:, None] >= 24, (48, 64))


def add_recording(path, count, seed):
    folder = path.with_name(f"photos-{seed}")
    folder.mkdir()
    for at, sky in enumerate(np.random.default_rng(seed).integers(150, 255, (count, 3))):
        picture = np.where(LOWER_HALF[..., None], 40, sky).astype(np.uint8)
        cv2.imwrite(str(folder / f"{at}.png"), picture)
    import_log(folder, path, LogOptions())


class Server:
    def __init__(self, path, count=4, port=0):
        self.path, self.count, self.labels = path, count, Labels(Dataset.open(path))
        self.start(port)

    def start(self, port=0):
        self.desk = Desk(Dataset.open(self.path), self.count, TINY)
        self.http = LabelServer(self.desk, port)
        self._stack = ExitStack()
        self._stack.enter_context(self.http.serving())

    def stop(self):
        self._stack.close()

    def share(self, name):
        mask = self.labels.read(name)
        return None if mask is None else round(mask.mean(), 2)

    def marks(self):
        return [str(mark) for mark in Dataset.open(self.path).marks]


class Tab:
    def __init__(self, context, server):
        self.page, self.server = context.new_page(), server
        self.page.goto(server.http.url)
        self.shows(re.compile("."))

    @property
    def name(self):
        return self.page.get_attribute("#canvas", "data-showing")

    @property
    def names(self):
        return [text.split()[0] for text in self.page.locator("#frames span").all_text_contents()]

    def shows(self, name):
        expect(self.page.locator("#canvas")).to_have_attribute("data-showing", name)

    def says(self, text, where="#message"):
        expect(self.page.locator(where)).to_contain_text(text)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def click(self, *corners, count=1):
        click_frame(self.page, corners, count)

    def draw(self, box):
        left, top, right, bottom = box
        self.click((left, top), (right, top), (right, bottom), (left, bottom))
        self.press("Enter")

    def settle(self):
        """Until the page has sent all that it has, and read what the server has."""
        expect(self.page.locator("#canvas")).to_have_attribute("aria-busy", "false")
        self.page.evaluate("import('./page.store.js').then((store) => store.sync())")

    def saved(self, name=None):
        self.settle()
        return self.server.share(name or self.name)

    def slide(self, row):
        self.page.fill("#scrub", str(row))
