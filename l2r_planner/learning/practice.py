"""Practice: laps of one circuit, with an update after every few."""

import math
from collections.abc import Iterator

from l2r_planner.core.errors import ConfigError
from l2r_planner.core.plan import Phase, Plan, Score
from l2r_planner.learning.loop import Rig
from l2r_planner.learning.schedule import Tally
from l2r_planner.store.run import Run

_LAPS = 2  # A lap is closed only where the road repeats itself.
_MIN_EPISODES, _WORTHWHILE = 4, 0.007


def check_practicable(run: Run) -> None:
    if not run.config.is_racing:
        raise ConfigError(
            f"{run.path} has the planner {run.config.planner.kind}, which has no memory of place; "
            "train with --preset racing"
        )
    if run.config.sim.is_outside:
        raise ConfigError(f"practice takes laps, and {run.config.sim.name} ends after the first")


def practise(rig: Rig, track: str, steps: int, seed: int) -> Iterator[tuple[Plan, Score, Tally]]:
    """Yields after each episode's update, until the steps are used or the laps get no quicker.

    The last episode is the trial of the last update.
    """
    number, episodes, best_s = rig.update().episodes, 0, math.inf
    while steps > 0:
        plan = Plan(
            phase=Phase.PRACTICE, track=track, seed=seed, number=number, laps=_LAPS, max_steps=steps
        )
        score = rig.run_episode(plan)
        steps -= score.steps
        episodes, lap_s = episodes + 1, min(score.lap_times_s, default=math.inf)
        settled = not score.infractions and abs(lap_s / best_s - 1) < _WORTHWHILE
        if (settled and episodes >= _MIN_EPISODES) or steps < score.steps * 0.8:
            steps = 0  # With fewer, the next update could have no fair trial.
        best_s = min(best_s, lap_s)
        tally = rig.update(last=steps == 0)
        number = tally.episodes
        yield plan, score, tally
