"""Every command that a verdict prints is run, from another folder and with spaces in each path."""

import re
import shlex
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from logs import drives
from sim_logs import write_bag, write_tub
from support import ROOT, command, ring_points, stored

from l2r_planner.cli.main import main
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.evaluation.next_steps import Adviser, Origin
from l2r_planner.evaluation.ticks import evaluated, logged
from l2r_planner.evaluation.verdicts import Cause, Verdict
from l2r_planner.learning.agent import Agent
from l2r_planner.logs.log import LogOptions
from l2r_planner.report.overview import Overview
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track
from l2r_planner.store.run import Run, agent_path

MINE = "my run's"
# Only to keep them short.
SHORTER = {
    "train": "--steps 200 --set=unet.epochs=1 --set=vae.epochs=1 --set=vae.images=256",
    "practice": "--steps 20",
    "drive": "--steps 20",
    "doctor": "--seconds 1",
}


def commands(agent, source):
    """Those of each kind of verdict, once each."""
    run = Run.open(agent_path(agent))
    driver = Agent(run.trained(), run.config)
    if source == "race":
        np.savetxt(
            "a circuit.csv",
            np.pad(ring_points(25), ((0, 0), (0, 2)), constant_values=5),
            delimiter=",",
        )
        origin = Origin(
            agent, track="a circuit.csv", conditions="reference" if agent == MINE else "wet"
        )
        plan = Plan(phase=Phase.RACE, track=origin.track, seed=1, laps=1, max_steps=3)
        ticks = evaluated(driver, Simulator(load_track(origin.track)), plan)
    else:
        log = {"bag": write_bag, "tub": write_tub}[source](agent_path(f"a {source}"))
        origin, plan = (
            Origin(agent, str(log), reading=LogOptions(controls=run.config.controls)),
            None,
        )
        ticks = logged(run, log, origin.reading, (0, 1))
    overview = Overview(run, driver.mind)
    for tick in ticks:
        overview.add(tick)
    adviser = Adviser(run, origin, overview.contents(), agent_path("the page.html"))
    cited = [10**6, *range(run.episode_count())]
    found = {
        cause: adviser.next_step(Verdict(cause, [], "1 to 2", cited, plan)).command
        for cause in Cause
    }
    assert all(found[cause] for cause in (Cause.BAD_MASK, Cause.BAD_MEMORY, Cause.LATE))
    if not run.config.is_racing:  # Only that planner has the signs of these.
        del found[Cause.BAD_MEMORY], found[Cause.WRONG_PLACE]
        del found[Cause.TOO_FAST]  # And a lap of this one takes long.
    return {re.sub(r"fault-\d", "", text): text for text in found.values() if text}.values()


def carry_out(words, monkeypatch):
    assert words[0] == "l2r-planner"
    words = words + SHORTER.get(words[1], "").split()
    if words[1] == "label":
        with subprocess.Popen(command(*words[1:]), stderr=subprocess.PIPE, text=True) as page:
            is_served = any("http://127.0.0.1" in line for line in page.stderr)
            page.send_signal(signal.SIGTERM)
        assert is_served
    elif words[1] in ("drive", "doctor"):
        subprocess.run(command(*words[1:]), check=True, timeout=600)
    else:
        monkeypatch.setattr(sys, "argv", words)
        with pytest.raises(SystemExit, match=r"^0$"):
            sys.exit(main())


@pytest.mark.parametrize(
    ("agent", "source", "expected"),
    [
        ("starter", "race", "train practice episodes evaluate"),
        ("starter", "bag", "import label episodes inspect"),
        ("starter", "tub", "import label episodes inspect"),
        (MINE, "race", "drive import label doctor"),
        (MINE, "bag", "import label episodes inspect"),
        (MINE, "tub", "import label episodes inspect"),
    ],
)
def test_each_verdicts_command_runs(agent, source, expected, request, tmp_path, monkeypatch):
    """A small run stands where the starter does, and is as read-only; the user's run imitates."""
    home = tmp_path / "my files"
    run = request.getfixturevalue("demo_run" if agent == MINE else "tiny_racing")
    run = shutil.copytree(run, home / MINE if agent == MINE else tmp_path / "package")
    monkeypatch.setattr("l2r_planner.store.run.STARTER_PATH", tmp_path / "package")
    monkeypatch.chdir(home if home.exists() else home.mkdir() or home)
    printed, before, programs = commands(agent, source), stored(run).keys(), set()
    monkeypatch.chdir(tmp_path)
    for text in printed:
        for part in text.split(" && "):
            carry_out(words := shlex.split(part), monkeypatch)
            programs.add(words[1])
    assert programs == set(expected.split())
    assert stored(run).keys() == before


def test_the_import_reads_a_log_as_the_report_did(tmp_path, monkeypatch):
    """The run's own logs had the opposite sign, which this one belies."""
    run, log = Run.open(ROOT / "tests/data/format-4/run"), drives.write_drive(tmp_path / "bag")
    controls = run.config.controls.model_copy(update={"steer_sign": -1, "wheelbase_m": 0.33})
    reading = LogOptions(controls=controls, hold_s=0.5, inherited={"controls.steer_sign"})
    overview = Overview(run, Agent(run.trained(), run.config).mind)
    overview.add(next(logged(run, log, reading, (0, 1))))
    origin = Origin(str(run.path), str(log), reading=reading)
    adviser = Adviser(run, origin, overview.contents(), tmp_path / "a.html")
    text = adviser.next_step(Verdict(Cause.BAD_MASK, [], "1 to 2", [], None)).command
    words = shlex.split(text.partition(" && ")[0])
    assert {"--hold=0.5", "--set=controls.steer_sign=1"} <= set(words)
    carry_out(words, monkeypatch)
