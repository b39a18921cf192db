"""The rig that runs everything in this process."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from l2r_planner.core.episode import Episode, Recorder
from l2r_planner.core.errors import SimulatorError
from l2r_planner.core.plan import Phase, Plan, Score
from l2r_planner.core.progress import Progress, silent
from l2r_planner.learning.agent import Agent
from l2r_planner.learning.demonstrations import learn_from
from l2r_planner.learning.learner import Learner
from l2r_planner.learning.schedule import Tally
from l2r_planner.learning.weights import device_of
from l2r_planner.logs.dataset import Dataset
from l2r_planner.perception.view import view_image, view_mask
from l2r_planner.planning.pilot import drive_straight
from l2r_planner.sim.world import World
from l2r_planner.sim.worlds import Worlds, open_worlds
from l2r_planner.store.generation import Networks
from l2r_planner.store.run import Run


class LocalRig:
    """The simulator, the agent and the learner; `local_rig` makes one."""

    def __init__(self, run: Run, worlds: Worlds, progress: Progress) -> None:
        self._run, self._learner = run, Learner(run, progress)
        self._worlds, self._progress = worlds, progress
        self._recorded: list[Episode] = []
        self._agent: Agent | None = None

    def _current_agent(self) -> Agent:
        generation = self._run.trained()
        if self._agent is None or self._agent.generation != generation:
            self._agent = Agent(generation, self._run.config)
        return self._agent

    def run_episode(self, plan: Plan) -> Score:
        recorder = Recorder(plan.phase, self._recorded)
        try:
            return self._drive(self._worlds(plan.track), plan, recorder)
        except SimulatorError:
            recorder.close()
            self._learner.store(self._recorded)
            raise

    def _drive(self, simulator: World, plan: Plan, recorder: Recorder) -> Score:
        config = self._run.config
        agent = None if plan.phase is Phase.STRAIGHT else self._current_agent()
        if agent:
            agent.begin(plan)
        simulator.reset(plan)
        while True:
            seen = simulator.observe()
            if agent:
                image, (mask, _, decision) = None, agent.think(seen)
            else:
                image = view_image(seen.frame, config.view)
                mask = view_mask(simulator.true_mask(), config.view)
                decision = drive_straight(seen.odometry, config.planner)
            outcome = simulator.step(decision.action)
            recorder.add(mask, seen.odometry, outcome, image)
            if outcome.done:
                return simulator.score()

    def learn_from(
        self, datasets: Sequence[Dataset], adds: bool = False, networks: Networks | None = None
    ) -> None:
        learn_from(self._run, self._learner, datasets, self._progress, adds, networks)

    def update(self, last: bool = False) -> Tally:
        return self._learner.update(self._recorded, last)


@contextmanager
def local_rig(
    run: Run, progress: Progress = silent, save_config: bool = True
) -> Iterator[LocalRig]:
    """Holds the run for writing, and its simulator. One that is not there leaves no new run."""
    device_of(run.config)
    with open_worlds(run.config) as worlds, run.writing(save_config):
        yield LocalRig(run, worlds, progress)
