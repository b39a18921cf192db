"""The labelling page in a real browser, served by the real command."""

import re
import shutil
import signal
import subprocess
from http.client import HTTPConnection

import pytest
from chromium import click_frame, launched, new_window
from playwright.sync_api import expect
from support import command

from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.labels import BONNET, Labels

SMALL = ["--set=unet.width=4", "--set=unet.images=64", "--set=unet.epochs=8"]
ROAD = [(-0.03, 0.7), (0.5, 0.51), (1.03, 0.7), (1.03, 1.03), (-0.03, 1.03)]


@pytest.fixture
def served(demo_data, tmp_path):
    path = tmp_path / "<b>laps"
    shutil.copytree(demo_data, path, ignore=shutil.ignore_patterns("labels"))
    with subprocess.Popen(
        command("label", path, *SMALL), stderr=subprocess.PIPE, text=True
    ) as child:
        try:
            yield re.search(r"http://127\.0\.0\.1:(\d+)/", child.stderr.readline()), path
        finally:
            child.send_signal(signal.SIGTERM)
        assert (child.stderr.read(), child.wait()) == ("", 0)


def draw(page, corners):
    click_frame(page, corners)
    page.keyboard.press("Enter")


def test_a_user_draws_trains_corrects_and_marks(served):
    (address, path), problems = served, []
    labels = Labels(Dataset.open(path))
    with launched() as browser:
        page = new_window(browser).new_page()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.goto(address[0])
        expect(page.locator("h1")).to_have_text(str(path))
        names = page.locator("#frames span").all_inner_texts()
        for name in names[:3]:
            expect(page.locator("#canvas")).to_have_attribute("data-showing", name)
            draw(page, ROAD)
            page.keyboard.press("e")
            draw(page, [(0, 0), (1, 0), (1, 1), (0, 1)])
            for key in ("z", "a", "ArrowRight"):
                page.keyboard.press(key)
        page.click("#tab-bonnet")
        expect(page.locator("#canvas")).to_have_attribute("data-showing", BONNET)
        draw(page, [(-0.03, 0.8), (1.03, 0.8), (1.03, 1.03), (-0.03, 1.03)])
        expect(page.locator("#message")).to_have_text("Saved bonnet.")
        expect(page.locator("#count")).to_have_text("3 of 20 labelled")
        road = labels.road(names[0])
        assert road.mean() == pytest.approx(0.2, abs=0.01)
        assert (road[340, 0], road[260, 320], road[260, 100], road[400].any()) == (
            True,
            True,
            False,
            False,
        )

        page.click("#tab-road")
        page.click("#train")
        expect(page.locator("#frames .offered")).to_have_count(8)
        expect(page.locator("#canvas")).to_have_attribute("data-showing", names[3])
        offered = page.locator("#frames .offered span").first.inner_text().split()[0]
        page.click("#check")
        expect(page.locator("#canvas")).to_have_attribute("data-showing", offered)
        page.keyboard.press(" ")
        expect(page.locator("#count")).to_have_text("4 of 28 labelled")
        assert labels.road(offered)[340, 200:440].all()

        page.click("#tab-marks")
        for row, button in (("100", "#crash"), ("200", "#exclude"), ("250", "#exclude")):
            page.fill("#scrub", row)
            expect(page.locator("#time")).to_have_text(f"{int(row) / 10:.2f} s")
            page.click(button)
        expect(page.locator("#marks li")).to_have_count(2)
        page.locator("#marks button").first.click()
        expect(page.locator("#marks li")).to_have_count(1)
    assert ([str(mark) for mark in Dataset.open(path).marks], problems) == (["exclude 20-25@0"], [])


def test_only_its_own_page_may_use_the_server(served):
    def status(method, target, **headers):
        connection = HTTPConnection("127.0.0.1", int(served[0][1]), timeout=600)
        connection.request(method, target, headers=headers)
        return connection.getresponse().status

    assert status("GET", "/state") == 200
    assert status("GET", "/state", Host="example.invalid") == 403
    assert status("POST", "/train", Origin="http://example.invalid") == 403
    assert status("DELETE", "/masks/..%2Fdataset") == status("PUT", "/masks/bonnet") == 400
