"""What the agents of one benchmark share: the test, and the form of a result."""

from dataclasses import dataclass

from pydantic import BaseModel

from l2r_planner.core.config import Config
from l2r_planner.core.plan import Phase, Plan, Score
from l2r_planner.evaluation.evaluate import Driver, evaluate
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track


@dataclass(frozen=True)
class Trial:
    """One seed. The first of `test_tracks` is raced; masks are scored on all."""

    config: Config
    test_tracks: list[str]
    laps: int
    checkpoints: int

    @property
    def seed(self) -> int:
        return self.config.training.seed

    @property
    def marks(self) -> list[int]:
        """The steps after which a learner is tested."""
        steps, count = self.config.training.steps, self.checkpoints
        return [steps * number // count for number in range(1, count + 1)]

    def test(self, driver: Driver) -> Score:
        plan = Plan(phase=Phase.RACE, track=self.test_tracks[0], seed=self.seed, laps=self.laps)
        return evaluate(driver, Simulator(load_track(plan.track)), plan)[0]


class Result(BaseModel):
    """One agent under one seed."""

    score: Score
    curve: list[tuple[int, float]] = []
    """Steps, and the success then."""
    crashes: int | None = None
    wall_s: float | None = None
    """Of training, without the tests."""
    peak_mb: float | None = None
    mask_iou: dict[str, float] = {}
