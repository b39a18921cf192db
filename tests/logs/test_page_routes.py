"""The routes that a user takes through the labelling page, in one shared Chromium."""

import shutil

import numpy as np
import pytest
from chromium import launched, new_window
from page_user import LOWER_HALF, Server, Tab, add_recording
from playwright.sync_api import expect

from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.labels import BONNET, Labels
from l2r_planner.logs.marks import Mark

LEFT, RIGHT, BOTTOM = (0, 0.6, 0.5, 1), (0.75, 0.6, 1, 1), (0, 0.8, 1, 1)
"""Left, top, right and bottom, as shares of the frame. They cover 20%, 10% and 20% of it."""


@pytest.fixture(scope="module")
def context():
    with launched() as browser:
        yield new_window(browser)


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    add_recording(path := tmp_path_factory.mktemp("fresh") / "data", 40, seed=0)
    return path


@pytest.fixture(scope="module")
def trained(fresh, context, tmp_path_factory):
    """Its four frames are labelled and eight are offered. The page stayed where it was."""
    server = Server(shutil.copytree(fresh, tmp_path_factory.mktemp("trained") / "data"))
    try:
        tab = Tab(context, server)
        for name in (names := tab.names):
            server.labels.write(name, LOWER_HALF)
        tab.page.click("#train")
        expect(tab.page.locator("#frames .offered")).to_have_count(8)
        tab.says("Trained")
        assert tab.name == names[0]
        tab.page.close()
    finally:
        server.stop()
    return server.path


@pytest.fixture
def opened(context, tmp_path):
    """Serves a copy of a dataset, and opens a tab on it."""
    servers, errors = [], []

    def open_(path):
        servers.append(Server(shutil.copytree(path, tmp_path / f"data-{len(servers)}")))
        return Tab(context, servers[-1])

    context.on("weberror", listener := lambda error: errors.append(error.error))
    yield open_
    context.remove_listener("weberror", listener)
    for page in context.pages:
        page.close()
    for server in servers:
        server.stop()
    assert errors == []


@pytest.fixture
def tab(opened, fresh):
    return opened(fresh)


def test_no_route_saves_a_blank_label(tab):
    first, second = tab.names[:2]
    tab.press(" ")
    tab.says("Nothing is drawn")
    tab.click((0.2, 0.7))
    tab.click((0.8, 0.9), count=2)
    tab.says("covers nothing")
    tab.click((0.2, 0.7), (0.8, 0.9))
    tab.page.mouse.down(click_count=2)  # Its second click has slipped.
    tab.page.dispatch_event("#canvas", "click", {"detail": 2, "clientX": 900, "clientY": 300})
    tab.page.mouse.up(click_count=2)
    assert tab.saved() is None
    tab.click((0.2, 0.7), (0.5, 0.8), (0.8, 0.9))
    tab.press("Enter", "e")
    tab.draw(LEFT)
    tab.says("nothing to erase")
    assert (tab.name, tab.saved()) == (first, None)
    tab.press("a", "Enter")
    assert tab.saved() == 0.2
    tab.press("z")
    assert tab.saved() is None
    tab.press("y", "e")
    tab.draw((-0.03, -0.03, 1.03, 1.03))
    assert tab.saved() is None
    tab.says("0 of 4", "#count")
    tab.press("ArrowRight")
    tab.shows(second)
    tab.draw(LEFT)
    assert (tab.saved(), tab.server.labels.files()) == (0.2, [second])


def test_thumbnails_show_the_mask_and_a_stored_blank_is_unfinished(tab):
    def blue(at):
        """Of the thumbnail's road, less its red."""
        image = tab.page.locator("#frames img").nth(at)
        return image.evaluate("""async (image) => {
            await image.decode();
            const context = new OffscreenCanvas(256, 192).getContext("2d");
            context.drawImage(image, 0, 0);
            const [red, , blue] = context.getImageData(128, 150, 1, 1).data;
            return blue - red;
        }""")

    blank, drawn = tab.names[:2]
    tab.server.labels.write(blank, np.zeros((48, 64), bool))
    tab.server.labels.write(drawn, LOWER_HALF)
    tab.says("1 of 4", "#count")
    tab.says(f"{blank} blank", "#frames")
    assert abs(blue(0)) < 10 < 100 < blue(1)
    tab.press(" ")
    tab.says("Nothing is drawn")
    tab.page.click("#remove")
    assert (tab.name, tab.saved()) == (blank, None)


def test_undo_and_redo_cover_shapes_corners_and_removals(tab):
    first = tab.name
    tab.draw(LEFT)
    tab.draw(RIGHT)
    for key, share in (("Control+z", 0.2), ("Control+Shift+z", 0.3), ("Control+Shift+z", 0.3)):
        tab.press(key)
        assert tab.saved() == share
    tab.page.click("#remove")
    assert tab.saved() is None
    tab.page.click("#next")
    tab.press("ArrowLeft", "z")
    assert tab.saved(first) == 0.3
    tab.page.click("#tab-bonnet")
    tab.shows(BONNET)
    tab.click((0, 0.8), (1, 0.8), (1, 1), (0, 1), (0, 0))
    tab.press("z", "z", "y", "Enter")
    tab.page.click("#remove")
    assert tab.saved() is None
    tab.page.click("#undo")
    assert tab.saved() == 0.2


def test_a_half_drawn_shape_waits_on_its_frame_unsaved(tab):
    first, second = tab.names[:2]
    tab.click((0, 0.6), (0.5, 0.6), (0.5, 1))
    tab.press(" ", "ArrowRight")
    tab.shows(second)
    tab.says(f"{first} draft", "#frames")
    for target in ("#frames button", "#train", "#tab-bonnet", "#tab-marks", "#tab-road"):
        tab.page.click(target)
    tab.shows(first)
    assert (tab.saved(), tab.saved(second), tab.saved(BONNET)) == (None, None, None)
    tab.click((0, 1))
    tab.press("Enter")
    assert tab.saved() == 0.2


def test_a_guess_is_saved_only_when_it_is_accepted_or_corrected(opened, trained):
    tab = opened(trained)
    tab.says("4 of 12", "#count")
    tab.shows(tab.names[4])
    tab.says("the U-Net's guess", "#status")
    guess = round(tab.server.desk.guess(tab.name).mean(), 2)
    assert guess > 0.35
    tab.draw(BOTTOM)
    assert tab.saved() == 0.2
    tab.press("z")
    assert tab.saved() is None
    tab.press("e")
    tab.draw(RIGHT)
    assert tab.saved() == pytest.approx(guess - 0.1, abs=0.02)
    tab.page.click("#remove")
    expect(tab.page.locator("#status")).to_have_text(f"{tab.name}: no label")
    tab.press(" ")
    assert tab.saved() is None
    tab.press("ArrowRight", "ArrowLeft", " ")
    tab.shows(tab.names[5])
    assert tab.saved(tab.names[4]) == pytest.approx(guess, abs=0.01)


def test_next_after_a_correction_goes_to_a_frame_that_needs_work(opened, trained):
    tab = opened(trained)
    names = tab.names
    tab.page.locator("#frames button").nth(1).click()
    for wanted in names[4:6]:
        tab.draw(LEFT)
        tab.page.click("#next")
        tab.shows(wanted)
    tab.press(*" " * 7)
    tab.says("12 of 12", "#count")
    tab.says("Every frame is labelled")
    assert (tab.name, tab.names) == (names[-1], names)


def test_an_exclusion_hides_no_label_and_picks_nothing_afresh(tab):
    names = tab.names
    for name in names[:3]:
        tab.server.labels.write(name, LOWER_HALF)
    tab.page.click("#tab-marks")
    for row in (int(names[2][2:]), 0):
        tab.slide(row)
        tab.page.click("#exclude")
    expect(tab.page.locator("#frames .excluded")).to_have_count(3)
    tab.server.stop()
    tab.server.start()
    tab.page.reload()
    tab.says("3 of 4", "#count")
    assert (tab.names, len(Labels(Dataset.open(tab.server.path)).labelled(0))) == (names, 3)


@pytest.mark.parametrize("closes", [False, True])
def test_work_done_while_the_server_is_down_is_saved_when_it_is_back(tab, context, closes):
    name, server, url = tab.name, tab.server, tab.server.http.url
    tab.page.click("#tab-marks")
    tab.slide(7)
    server.stop()
    tab.page.click("#crash")
    tab.page.click("#tab-road")
    tab.draw(LEFT)
    tab.press("ArrowRight")
    tab.draw(RIGHT)
    tab.says("Not saved")
    tab.says(f"{name} unsaved", "#frames")
    if closes:
        tab.page.close()
    server.start()
    tab = Tab(context, server) if closes else tab
    tab.says("crash 0.7@0", "#marks")
    assert (server.http.url, tab.saved(name)) == (url, 0.3)


def test_unsaved_work_never_reaches_another_dataset(tab, fresh, tmp_path):
    tab.server.stop()
    tab.draw(LEFT)
    other = Server(shutil.copytree(fresh, tmp_path / "other"), port=tab.server.http.server_port)
    try:
        tab.says("another dataset")
        assert other.labels.files() == []
    finally:
        other.stop()
        tab.server.start()
    assert tab.saved() == 0.2


def test_two_tabs_keep_each_others_work(tab, context):
    other = Tab(context, tab.server)
    other.page.route("**/state", lambda route: route.abort())  # So that it is out of date.
    tab.draw(LEFT)
    assert tab.saved() == 0.2
    other.draw(RIGHT)
    assert other.saved() == 0.3
    tab.says("30%", "#status")
    tab.press("z")
    assert tab.saved() == 0.1


def test_an_accepted_guess_does_not_spread_into_another_tabs_drawing(opened, trained, context):
    tab = opened(trained)
    name, other = tab.name, Tab(context, tab.server)
    other.page.route("**/state", lambda route: route.abort())
    tab.draw(LEFT)
    assert tab.saved() == 0.2
    other.press(" ")
    assert other.saved(name) == 0.2


def test_the_page_follows_what_the_command_line_adds(tab):
    names = tab.names
    add_recording(tab.server.path, 40, seed=1)
    Dataset.open(tab.server.path).change_marks([Mark("crash", 1, 2, 2)], [])
    tab.page.click("#tab-marks")
    tab.page.get_by_text("crash 2@1").click()
    tab.says("2.00 s", "#time")
    tab.page.click("#takeover")
    tab.says("counts as crashed", "#marks")
    assert tab.server.marks() == ["crash 2@1", "takeover 2@1"]
    assert (tab.names[:4], [name[0] for name in tab.names[4:]]) == (names, ["1", "1"])


def test_marks_show_on_the_slider_and_the_keys_keep_working(tab):
    tab.page.click("#tab-marks")
    tab.slide(10)
    tab.page.dblclick("#exclude")
    tab.page.click("#exclude")
    tab.press("Escape")
    expect(tab.page.locator("#exclude")).to_have_text("Exclude from here")
    tab.page.click("#exclude")
    tab.press("Shift+ArrowRight", "ArrowLeft")
    tab.page.dblclick("#exclude")
    tab.press("ArrowLeft")
    tab.page.click("#crash")
    tab.says("before the exclusion, at 0.90 s", "#marks")
    assert tab.server.marks() == ["exclude 1-1.9@0", "crash 1.8@0"]
    expect(tab.page.locator("#exclude")).to_have_text("Exclude from here")
    track, span = (tab.page.locator(each).bounding_box() for each in ("#spans", "#spans .exclude"))
    shares = np.array([span["x"] - track["x"], span["width"]]) / track["width"]
    np.testing.assert_allclose(shares, [10 / 39, 9 / 39], atol=0.01)
    expect(tab.page.locator("#spans .crash")).to_be_visible()
    tab.page.locator("#marks button").first.dblclick()
    tab.settle()
    assert tab.server.marks() == ["crash 1.8@0"]
    tab.press("z")
    expect(tab.page.locator("#marks li")).to_have_count(2)


def test_undo_passes_over_a_mark_that_was_refused(tab):
    tab.page.click("#tab-marks")
    for row, button in ((0, "#exclude"), (9, "#exclude"), (5, "#crash")):
        tab.slide(row)
        tab.page.click(button)
    tab.says("would end no episode")
    tab.settle()
    tab.press("z")
    tab.settle()
    assert tab.server.marks() == []
