"""Which phase comes next. It depends on the stored episodes alone, so training can resume."""

from pydantic import BaseModel

from l2r_planner.core.config import MAX_TRUE_MASKS, Config
from l2r_planner.core.episode import Episode
from l2r_planner.core.plan import Ending, Phase, Plan
from l2r_planner.core.seeds import stream

STRAIGHT_EPISODE_STEPS = 100  # Short episodes show the U-Net more places and more kinds of light.
UNSAFE_EPISODE_STEPS = 300
RACING_UPDATES = (0.45, 0.65, 0.85, 1.0)
"""The shares of the steps at which phase III of the racing planner stops for an update."""


class Tally(BaseModel):
    """What a run holds."""

    generation: int = 0
    undone: int = 0
    """Updates that drove worse, and were not kept."""
    episodes: int = 0
    steps: int = 0
    """In a simulator."""
    demo_steps: int = 0
    driving_s: float = 0.0
    """Of both kinds of step, at full size."""
    crashes: int = 0
    phase: Phase = Phase.STRAIGHT
    """That of the last episode."""
    phase_episodes: int = 0

    def count(self, episode: Episode) -> None:
        self.episodes += 1
        if episode.phase is Phase.DEMO:
            self.demo_steps += len(episode)
        else:
            self.steps += len(episode)
        self.driving_s += float(episode.spans_s.sum(dtype=float))
        self.crashes += episode.ending is Ending.CRASH
        self.phase_episodes = self.phase_episodes + 1 if episode.phase is self.phase else 1
        self.phase = episode.phase


def next_plan(settings: Config, tally: Tally) -> Plan | None:
    """The next training episode, or None when the steps are used up.

    Phase I ends by a quarter of the steps and phase II by half, or by a third for racing, so a
    short run has all three.
    """
    config, racing = settings.training, settings.is_racing
    frames = max(settings.unet.images // config.straight_episodes, 1)
    update = min((at for at in _updates(settings) if at > tally.steps), default=config.steps)
    phases = [
        # Phase, its episodes at most, the step at which it ends, its longest episode.
        (
            Phase.STRAIGHT,
            config.straight_episodes,
            min(config.steps // 4, MAX_TRUE_MASKS),
            frames if racing else STRAIGHT_EPISODE_STEPS,
        ),
        (
            Phase.UNSAFE,
            config.unsafe_episodes,
            config.steps // (3 if racing else 2),
            UNSAFE_EPISODE_STEPS,
        ),
        (Phase.EXPLORE, config.steps, update, config.episode_steps),
    ]
    reached = min(list(Phase).index(tally.phase), len(phases) - 1)
    for phase, episodes, end_step, longest in phases[reached:]:
        done = tally.phase_episodes if phase is tally.phase else 0
        if done < episodes and tally.steps < end_step:
            steps = min(longest, config.episode_steps, end_step - tally.steps)
            return training_plan(settings, phase, tally.episodes, steps)
    return None


def training_plan(settings: Config, phase: Phase, number: int, max_steps: int) -> Plan:
    config = settings.training
    # For racing, only the U-Net needs to face the grass.
    straighter = settings.is_racing and phase is not Phase.STRAIGHT
    draw = stream("varied", config.seed, number).random()
    return Plan(
        phase=phase,
        track=config.tracks[number % len(config.tracks)],
        seed=config.seed,
        number=number,
        start_yaw_rad=config.start_yaw_rad / (2 if straighter else 1),
        varied=phase is Phase.STRAIGHT and draw < config.varied_share,
        max_steps=max_steps,
    )


def learning_is_due(config: Config, tally: Tally) -> bool:
    """When a phase ends and after each race; in phase III, after each episode or at set steps."""
    if tally.phase.races or tally.phase is Phase.DEMO:
        return True
    if tally.phase is Phase.EXPLORE and (not config.is_racing or tally.steps in _updates(config)):
        return True
    plan = next_plan(config, tally)
    return plan is None or plan.phase is not tally.phase


def _updates(config: Config) -> list[int]:
    return [round(share * config.training.steps) for share in RACING_UPDATES if config.is_racing]
