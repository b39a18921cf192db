"""The report: its data, its verdicts, and the page in a real browser."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect, sync_playwright
from support import ROOT, TRACK, cli, page_data

from l2r_planner.benchmarks.forgetting import bench_forgetting
from l2r_planner.benchmarks.injections import INJECTIONS, first_fault
from l2r_planner.core.decisions import decision_of, decision_record
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.progress import silent
from l2r_planner.core.scale import Scale
from l2r_planner.core.seeds import stream
from l2r_planner.evaluation.evidence import Evidence
from l2r_planner.evaluation.ticks import evaluated
from l2r_planner.evaluation.verdicts import Cause, Names, weigh
from l2r_planner.learning.agent import Agent
from l2r_planner.perception import outline
from l2r_planner.report.lap_map import Trace, lap_map
from l2r_planner.report.page import write_report
from l2r_planner.sim import limit
from l2r_planner.sim.circuit import chord_lengths
from l2r_planner.sim.conditions import Conditions
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track
from l2r_planner.store.run import STARTER_PATH, Run

STARTER, CIRCUIT = Run.open(STARTER_PATH), load_track(TRACK)
HOSTILE = "</script><img src=x onerror=alert(1)><!--"


def fault(cause, way):
    drives = (
        first_fault(STARTER, CIRCUIT, INJECTIONS[cause][way], stream("test", n)) for n in range(6)
    )
    return next(filter(None, drives))


@pytest.mark.parametrize(
    ("cause", "way"),
    [(Cause.BAD_MASK, 1), (Cause.UNFAMILIAR, 0), (Cause.BAD_MEMORY, 0)],
)
def test_the_verdict_names_the_cause_that_was_injected(cause, way):
    assert weigh(Evidence(*fault(cause, way)))[0] is cause


def test_a_delay_that_the_log_does_not_show_is_found_from_the_yaw_rate():
    agent, world = (
        Agent(STARTER.trained(), STARTER.config),
        Simulator(CIRCUIT, Conditions(delay_steps=4)),
    )
    ticks = evaluated(agent, world, Plan(phase=Phase.RACE, track=TRACK, seed=0, max_steps=160))
    seen = Evidence(list(ticks), agent)
    assert (weigh(seen)[0], seen.delay[0]) == (Cause.LATE, pytest.approx(0.4))


@pytest.fixture(scope="module")
def crash(tmp_path_factory):
    path, (ticks, _) = tmp_path_factory.mktemp("report") / "page.html", fault(Cause.TOO_FAST, 1)
    ticks[0] = replace(ticks[0], decision=replace(ticks[0].decision, rule=HOSTILE, bound=HOSTILE))
    ticks[-1] = replace(ticks[-1], fault=HOSTILE)
    return path, ticks, write_report(STARTER, path, Names(HOSTILE, HOSTILE), ticks)


def test_a_decision_survives_its_record_and_has_what_it_rejected(crash):
    for tick in crash[1]:
        assert decision_of(decision_record(tick.decision)) == tick.decision
    assert crash[1][20].decision.rejected[0].source == "the prior"


def test_the_figures_are_of_the_run(crash):
    figures, generation = page_data(crash[0])["report"]["figures"], STARTER.trained()
    views = generation.racing_memory().views
    assert np.sum(figures["population"][0]) < np.sum(figures["population"][1]) == len(views)
    np.testing.assert_allclose(
        figures["losses"]["unet"], generation.networks().unet_losses, atol=1e-3
    )
    assert figures["success"][-1]["end"] == 20_000
    assert all(axis.startswith("principal component") for axis in figures["axes"])
    for row in figures["neighbours"]:
        assert [card["distance"] for card in row] == sorted(card["distance"] for card in row)
        for card in row:
            steer = STARTER.episode(card["episode"]).actions[card["step"], 0]
            assert card["steer"] == pytest.approx(-steer if card["mirrored"] else steer, abs=1e-3)
            assert card["frame"] is not None
    values = [card["value"] for card in figures["ranked"][1:]]
    assert values == sorted(values, reverse=True)


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def opened(browser, path):
    page, problems = browser.new_page(viewport={"width": 1366, "height": 680}), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda told: problems.append(told))
    page.on("request", lambda r: r.url.startswith(("data:", path.as_uri())) or problems.append(r))
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-ready]")
    return page, problems


def test_the_page_scrubs_by_keyboard_fits_a_laptop_and_keeps_names_as_text(browser, crash):
    path, ticks, result = crash
    page, problems = opened(browser, path)
    for where in ("#title", "#facts", "#verdicts h3"):
        expect(page.locator(where)).to_contain_text(HOSTILE)
    assert page.locator("img").count() == 0
    assert result["faults"][0]["cause"] == "too fast"
    expect(page.locator("#verdicts")).to_contain_text("racing.pace")

    def picture():
        return page.evaluate("byId('camera').toDataURL()")

    first, last = picture(), len(ticks)
    keys = {
        "ArrowRight": 2,
        "Shift+ArrowRight": 12,
        "n": last,
        "ArrowLeft": last - 1,
        "Home": 1,
        "End": last,
    }
    for key, step in keys.items():
        page.keyboard.press(key)
        expect(page.locator("#clock")).to_contain_text(f"step {step} of")
        assert (picture() == first) is (step == 1)
    page.locator("#scrub").fill("40")
    page.keyboard.press("ArrowRight")  # The slider has the focus, and must not step as well.
    expect(page.locator("#clock")).to_contain_text("step 42 of")
    decision = ticks[41].decision
    expect(page.locator("#options")).to_contain_text(f"pedal {decision.action.accel:+.2f}")
    expect(page.locator("#support")).to_contain_text(
        f"episode {decision.support[0].episode}, step {decision.support[0].step}"
    )
    page.keyboard.press(" ")
    expect(page.locator("#clock")).not_to_contain_text("step 42 of")

    box = page.locator("#support").bounding_box()
    assert box["y"] + box["height"] <= 680
    for width in (1366, 1024, 700):
        page.set_viewport_size({"width": width, "height": 680})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert problems == []


def test_the_other_planners_have_reports_too(browser, tiny_run, tmp_path):
    cli("report", tiny_run, "--out", tmp_path / "paper.html")
    assert page_data(tmp_path / "paper.html")["report"]["figures"]["axes"] == [
        "latent 1",
        "latent 2",
    ]
    page, problems = opened(browser, tmp_path / "paper.html")
    expect(page.locator("#undriven")).to_be_visible()
    assert (page.locator("#neighbours .card").count(), problems) == (12, [])

    old = ROOT / "tests/data/format-4"
    assert (
        cli("report", old / "run", "--log", old / "dataset", "--out", tmp_path / "a.html")["steps"]
        == 60
    )
    page, problems = opened(browser, tmp_path / "a.html")
    expect(page.locator("#notes")).to_contain_text("holds no decisions")
    assert problems == []


@pytest.mark.parametrize("share", [1.0, 0.8])
def test_the_corners_losses_add_up_to_the_laps(share):
    line = limit.minimum_curvature_line(CIRCUIT)
    speeds = np.tile(share * limit.speed_profile(line), 3)
    spans_s = np.tile(chord_lengths(line), 3) / speeds
    stations_m = np.arange(len(speeds)) * CIRCUIT.length_m / len(line)
    spots = np.column_stack([np.tile(line, (3, 1)), stations_m])
    trace = Trace(np.cumsum(spans_s) - spans_s, speeds, 0 * speeds, spots, speeds < 0)
    found = lap_map(trace, TRACK, 9.81, Scale())
    np.testing.assert_allclose(speeds / found["limits"], share, rtol=1e-6)
    lost_s = sum(corner["lost"] for corner in found["corners"])
    assert lost_s == pytest.approx(spans_s.sum() / 3 * (1 - share), abs=0.1)


@given(st.integers(0, 26), st.integers(-200, 100), st.integers(4, 99))
def test_a_mask_comes_back_from_its_features(first_row, left_px, width_px):
    mask = np.zeros((32, 512), bool)
    mask[first_row:, 256 + left_px : 256 + left_px + width_px] = True
    features = outline.features(outline.trace(mask))
    np.testing.assert_array_equal(outline.painted(outline.from_features(features)), mask)


def test_forgetting_what_a_decision_cites_changes_it_more_than_forgetting_others():
    cited, others = bench_forgetting(STARTER, TRACK, 12, silent)
    assert cited["mean_change"] > others["mean_change"]
