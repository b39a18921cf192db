"""The report: its data, its verdicts, and the page in a real browser."""

import base64
import re
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
from chromium import launched, new_window
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from sim_logs import write_tub
from support import ROOT, TRACK, cli, page_data

from l2r_planner.benchmarks.forgetting import bench_forgetting
from l2r_planner.benchmarks.injections import INJECTIONS, first_fault
from l2r_planner.core.decisions import decision_of, decision_record
from l2r_planner.core.errors import LogError
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.progress import silent
from l2r_planner.core.seeds import stream
from l2r_planner.core.types import Action
from l2r_planner.evaluation.evidence import Evidence
from l2r_planner.evaluation.next_steps import Origin
from l2r_planner.evaluation.provenance import driven_by
from l2r_planner.evaluation.ticks import evaluated
from l2r_planner.evaluation.verdicts import Cause, weigh
from l2r_planner.learning.agent import Agent
from l2r_planner.perception import outline
from l2r_planner.report.page import write_report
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
    return path, ticks, write_report(STARTER, path, Origin(HOSTILE, HOSTILE), ticks)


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
    with launched() as browser:
        yield browser


def opened(browser, path):
    page, problems = new_window(browser, 680).new_page(), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda told: problems.append(told))
    page.on("request", lambda r: r.url.startswith(("data:", path.as_uri())) or problems.append(r))
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-ready]")
    return page, problems


def test_the_page_scrubs_by_keyboard_fits_a_laptop_and_keeps_names_as_text(browser, crash):
    path, ticks, result = crash
    page, problems = opened(browser, path)
    for where in ("#title", "#origin", "#facts", "#verdicts h3"):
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
    for told in ("holds no decisions", "trained on 100% of these frames"):
        expect(page.locator("#notes")).to_contain_text(told)
    assert problems == []


@pytest.fixture(scope="module")
def two_races(crash, tmp_path_factory):
    """The same steps twice, each time with a fault half way and one at the end."""
    path, plan = (
        tmp_path_factory.mktemp("races") / "a.html",
        Plan(phase="race", track=TRACK, seed=7),
    )
    own = [replace(each, plan=plan, fault="", is_last=False) for each in crash[1][-60:]]
    for at in (29, 59):
        own[at] = replace(own[at], fault="off_road", is_last=True)
    braking = replace(own[0].decision, action=Action(0.0, -0.4), bound="power", rule="first_sight")
    own[0] = replace(own[0], decision=braking)
    ticks = own + [replace(each, race=2, time_s=each.time_s + 10) for each in own]
    origin = Origin("starter", track=TRACK, settings={"racing.pace": 0.85}, conditions="wet")
    write_report(STARTER, path, origin, ticks)
    return path, ticks


@pytest.fixture
def race_page(browser, two_races):
    page, problems = opened(browser, two_races[0])
    yield page
    assert problems == []
    page.close()


def decoded(address):
    data = base64.b64decode(address.partition(",")[2])
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)


def expect_step(page, step):
    expect(page.locator("#clock")).to_contain_text(f"step {step} of")


def test_n_and_p_show_that_faults_verdict(race_page):
    page, cards = race_page, race_page.locator("#verdicts .verdict")
    expect(page.locator("#verdict")).to_be_empty()
    for key, fault in (("n", 0), ("n", 1), ("n", 2), ("p", 1)):
        page.keyboard.press(key)
        expect_step(page, 30 * (fault + 1))
        heading = cards.nth(fault).locator("h3").inner_text().removesuffix("Show").strip()
        expect(page.locator("#verdict h3")).to_have_text(heading)
        expect(page.locator("#verdict")).to_be_in_viewport(ratio=0.95)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#verdict")).to_be_empty()


def test_space_plays_whatever_was_clicked_and_play_rewinds_at_the_end(race_page):
    page, play = race_page, race_page.locator("#play")
    page.clock.install()
    page.clock.pause_at(4e9)
    page.locator("#verdicts button").first.click()
    expect(page.locator("#verdict")).to_contain_text("off road")
    shown = page.evaluate("now")
    page.keyboard.press(" ")
    page.clock.run_for(350)
    expect(play).to_have_text("Pause")
    assert page.evaluate("now") == shown + 3
    play.click()
    page.keyboard.press(" ")  # The button has the focus, and must not be pressed as well.
    expect(play).to_have_text("Pause")
    page.keyboard.press("End")
    page.clock.run_for(200)
    expect(play).to_have_text("Play")
    play.click()
    expect_step(page, 1)
    page.clock.run_for(150)
    expect_step(page, 2)


def test_the_keys_are_the_browsers_while_the_figures_are_in_view(race_page):
    page = race_page
    page.locator("#scrub").fill("10")
    page.locator("#latent").scroll_into_view_if_needed()
    expect(page.locator("#scrub")).not_to_be_focused()
    before = page.evaluate("scrollY")
    for key in ("ArrowRight", "n", " ", "End"):
        page.keyboard.press(key)
    expect(page.locator("#ranked")).to_be_in_viewport()
    assert page.evaluate("scrollY") > before
    assert page.evaluate("[now, playing]") == [10, None]


def test_the_page_tells_races_apart_and_names_its_conditions_in_plain_words(race_page):
    page = race_page
    expect(page.locator("#corners th.race")).to_have_text(["", "Race 1", "Race 2"])
    expect(page.locator("#corners button", has_text="fault").first).to_be_visible()
    expect(page.locator("#corners tr").nth(2)).to_contain_text(re.compile(r"T1 \w+\d+ to \d+"))
    expect(page.locator("#about")).to_contain_text("wet conditions")
    expect(page.locator("#origin")).to_contain_text("racing.pace = 0.85")
    expect(page.locator("#races tr").last.locator("td").nth(2)).to_have_text("7")
    expect(page.locator("#facts")).to_contain_text("a smooth change of pedal")
    assert not re.search(r"[a-z]_[a-z]|\d{4}%", page.locator("#viewer").inner_text())
    assert not re.search("first_sight|off_road", page.locator("#faults").inner_text())
    page.locator("#races button", has_text="Race 2").click()
    expect_step(page, 61)
    for where in ("#clock", "#map-title"):
        expect(page.locator(where)).to_contain_text("Race 2")


def test_the_far_road_keeps_more_of_its_detail_than_a_small_frame_can(two_races):
    path, ticks = two_races
    blocks, frame = page_data(path), ticks[0].frame
    rows = slice(*(round(share * len(frame)) for share in blocks["report"]["layout"]["farRows"]))
    shown = decoded(blocks["chunk-0"]["fars"])[:24, :512]
    small = cv2.resize(cv2.resize(frame, (224, 168), interpolation=cv2.INTER_AREA), (512, 384))
    grey = partial(cv2.cvtColor, code=cv2.COLOR_RGB2GRAY)
    assert rows.start < len(frame) / 2 < rows.stop
    assert (
        cv2.PSNR(grey(shown), grey(frame[rows]))
        > cv2.PSNR(grey(small[rows]), grey(frame[rows])) + 3
    )


def test_a_log_without_odometry_shows_its_steering_and_no_speed(browser, tmp_path):
    run, tub = ROOT / "tests/data/format-4/run", write_tub(tmp_path / "tub")
    result = cli("report", run, "--log", tub, "--out", tmp_path / "a.html")
    replayed = cli("replay", run, tub)
    for key in ("steer_r2", "steer_r2_told_past_steering", "trained_on_pct"):
        assert result[key] == pytest.approx(replayed[key], abs=1e-6)
    page, problems = opened(browser, tmp_path / "a.html")
    expect(page.locator("#map")).to_be_hidden()
    expect(page.locator("#corners")).to_be_hidden()
    expect(page.locator("#steering")).to_be_in_viewport()
    expect(page.locator("#tint")).to_be_checked()
    expect(page.locator("#origin")).to_contain_text("as it drives by itself")
    written = page.evaluate(
        """async () => {
            const texts = [];
            CanvasRenderingContext2D.prototype.fillText = (text) => texts.push(text);
            await drawAll();
            return texts.join("|");
        }"""
    )
    assert "The recorded driver" in written
    assert "km/h" not in written
    assert not re.search(r"\|([\d.]+)\|\1 value", written)
    assert problems == []


def test_the_mask_can_be_laid_over_the_frame(race_page):
    def road_colour():
        data = race_page.evaluate("go(now).then(() => byId('camera').toDataURL())")
        return int(decoded(data)[225, 120, 2])

    plain = road_colour()
    race_page.keyboard.press("m")
    assert road_colour() > plain + 20


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda tick: {"latent": tick.latent + 0.01}, "is not from generation"),
        (lambda tick: {"latent": tick.latent[:2]}, "is not from generation"),
        (lambda tick: {"generation": tick.generation + 1}, "as it was after the drive"),
    ],
)
def test_a_bag_is_refused_with_a_run_that_did_not_drive_it(crash, change, cause):
    ticks = crash[1][:5]
    assert len(list(driven_by(STARTER, ticks))) == 5
    with pytest.raises(LogError, match=cause):
        list(driven_by(STARTER, [replace(each, **change(each)) for each in ticks]))


@pytest.mark.parametrize("change", [{"steer": 2.0}, {"episode": 10**5}])
def test_so_is_one_in_which_a_single_cited_episode_is_not_the_runs(crash, change, tmp_path):
    *ticks, last = crash[1][:8]
    cited = {point.episode for tick in crash[1][:8] for point in tick.decision.support}
    foreign = replace(last.decision.support[0], **{"episode": min({*range(99)} - cited)} | change)
    ticks.append(replace(last, decision=replace(last.decision, support=(foreign,))))
    with pytest.raises(LogError, match="give the run that drove it"):
        write_report(STARTER, tmp_path / "a.html", Origin("starter"), ticks)
    assert not list(tmp_path.iterdir())


@given(st.integers(0, 26), st.integers(-200, 100), st.integers(4, 99))
def test_a_mask_comes_back_from_its_features(first_row, left_px, width_px):
    mask = np.zeros((32, 512), bool)
    mask[first_row:, 256 + left_px : 256 + left_px + width_px] = True
    features = outline.features(outline.trace(mask))
    np.testing.assert_array_equal(outline.painted(outline.from_features(features)), mask)


def test_forgetting_what_a_decision_cites_changes_it_more_than_forgetting_others():
    cited, others = bench_forgetting(STARTER, TRACK, 12, silent)
    assert cited["mean_change"] > others["mean_change"]
