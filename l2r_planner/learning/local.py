"""The rig that runs everything in this process."""

from l2r_planner.core.episode import Episode, Recorder
from l2r_planner.core.plan import Phase, Plan, Score
from l2r_planner.core.progress import Progress, silent
from l2r_planner.learning.agent import Agent
from l2r_planner.learning.learner import Learner
from l2r_planner.learning.schedule import Tally
from l2r_planner.perception.view import view_image, view_mask
from l2r_planner.planning.pilot import drive_straight
from l2r_planner.sim.simulator import simulator_cache
from l2r_planner.store.run import Run


class LocalRig:
    """The built-in simulator, the agent and the learner; the caller holds `run.writing()`."""

    def __init__(self, run: Run, progress: Progress = silent) -> None:
        self._run, self._learner = run, Learner(run, progress)
        self._simulator = simulator_cache()
        self._recorded: list[Episode] = []
        self._agent: Agent | None = None

    def _current_agent(self) -> Agent:
        generation = self._run.trained()
        if self._agent is None or self._agent.generation != generation:
            self._agent = Agent(generation, self._run.config)
        return self._agent

    def run_episode(self, plan: Plan) -> Score:
        config, simulator = self._run.config, self._simulator(plan.track)
        agent = None if plan.phase is Phase.STRAIGHT else self._current_agent()
        if agent:
            agent.begin(plan)
        recorder = Recorder(plan.phase, self._recorded)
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
                return simulator.referee.score()

    def update(self, last: bool = False) -> Tally:
        return self._learner.update(self._recorded, last)
