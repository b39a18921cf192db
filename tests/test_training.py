import shutil
import signal
import subprocess
import time
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TINY, cli, command, stored

from l2r_planner.core.config import PRESETS, TrainingConfig
from l2r_planner.core.episode import Episode
from l2r_planner.core.errors import ConfigError
from l2r_planner.core.plan import Ending, Phase
from l2r_planner.evaluation.masks import segmentation_iou
from l2r_planner.learning.schedule import Tally, next_plan
from l2r_planner.learning.start import run_to_train
from l2r_planner.perception.view import shrink_masks
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track
from l2r_planner.store.run import Run


@pytest.mark.parametrize("name", ["paper", "racing"])
@given(st.integers(200, 50_000), st.integers(1, 1000), st.integers(1, 50), st.integers(30, 2000))
def test_any_schedule_has_all_phases_and_keeps_to_its_budgets(
    name, steps, straight, unsafe, survives
):
    training = TrainingConfig(steps=steps, straight_episodes=straight, unsafe_episodes=unsafe)
    config = PRESETS[name].model_copy(update={"training": training})
    tally, phases, true_masks = Tally(), [], 0
    while plan := next_plan(config, tally):
        rows = np.empty(min(survives, plan.max_steps))
        tally.count(Episode(plan.phase, Ending.CUT, rows, rows, rows, rows))
        phases.append(plan.phase)
        true_masks += len(rows) * (plan.phase is Phase.STRAIGHT)
    assert [phase for phase, _ in groupby(phases)] == [Phase.STRAIGHT, Phase.UNSAFE, Phase.EXPLORE]
    assert tally.steps == steps
    assert true_masks <= 2000


def test_each_episode_of_phase_three_makes_a_generation_that_encodes_everything(tiny_run):
    run = Run.open(tiny_run)
    episodes, newest = list(run.episodes()), run.trained()
    assert newest.number == 2 + sum(each.phase is Phase.EXPLORE for each in episodes)
    assert all((each.images is None) != (each.phase is Phase.STRAIGHT) for each in episodes)
    assert newest.networks().encoder != run.generation(newest.number - 1).networks().encoder
    memory = newest.memory(run.config.memory)
    masks = np.array([mask for each in episodes for mask in each.masks()])
    steers = np.concatenate([each.actions[:, 0] for each in episodes])
    for mirrored, way in ((False, 1), (True, -1)):
        latents = newest.encoder().latents(shrink_masks(masks)[..., ::way])
        np.testing.assert_allclose(memory.latents[memory.mirrored == mirrored], latents, atol=1e-4)
        np.testing.assert_array_equal(memory.steers[memory.mirrored == mirrored], way * steers)


def test_training_that_is_stopped_again_and_again_ends_as_an_unbroken_run(tiny_run, tmp_path):
    for stop, after in (
        (signal.SIGKILL, "episodes/000003.npz"),  # While the U-Net learns.
        (signal.SIGINT, "generations/000003.npz"),
        (signal.SIGKILL, "episodes/000008.npz"),
    ):
        child = subprocess.Popen(command("train", "--out", tmp_path, *TINY), stderr=subprocess.PIPE)
        while not (tmp_path / after).exists() and child.poll() is None:
            time.sleep(0.002)
        child.send_signal(stop)
        assert b"Traceback" not in child.communicate()[1]
        assert child.returncode == (130 if stop is signal.SIGINT else -stop)
    assert cli("train", "--out", tmp_path)["steps"] == 600
    np.testing.assert_equal(stored(tmp_path), stored(tiny_run))


def test_a_finished_run_can_be_given_more_steps(tiny_run, tmp_path):
    longer = shutil.copytree(tiny_run, tmp_path / "longer")
    assert cli("train", "--out", longer, "--steps", 650)["steps"] == 650
    assert Run.open(longer).config.training.steps == 650


def test_a_run_that_goes_on_still_needs_200_steps(tiny_run):
    with pytest.raises(ConfigError, match="200 or more"):
        run_to_train(tiny_run, {"training.steps": 10})


def test_another_seed_and_continuous_actions_give_another_run(tiny_run, tmp_path):
    cli("train", "--out", tmp_path, *TINY, "--seed", 1, "--set", "planner.actions=continuous")
    discrete, continuous = (list(Run.open(path).episodes()) for path in (tiny_run, tmp_path))
    assert discrete[0].rewards[5] != continuous[0].rewards[5]
    assert {abs(steer) for each in discrete for steer in each.actions[:, 0]} == {0, 1}
    assert any(0 < abs(steer) < 1 for each in continuous for steer in each.actions[:, 0])


def test_it_learns_to_drive_a_circuit_that_it_has_never_seen(tmp_path):
    unseen = "generated:2"
    smaller = ["unet.width=4", "unet.epochs=10", "vae.epochs=50", "planner.cruise_kph=32"]
    cli("train", "--out", tmp_path, "--steps", 10_000, *(f"--set={each}" for each in smaller))
    learned = cli("evaluate", tmp_path, "--track", unseen, "--laps", 1)
    assert learned["success_pct"] >= 60
    assert cli("evaluate", "random", "--track", unseen, "--laps", 1)["success_pct"] <= 10
    segmenter = Run.open(tmp_path).trained().segmenter()
    assert segmentation_iou(segmenter, Simulator(load_track(unseen)), 0, 30) > 0.9
