"""The coach's job when a launch file starts it."""

from collections.abc import Iterator

from l2r_planner.core.plan import MAX_EPISODE_STEPS, PRACTICE_STEPS, Phase, Plan, Score
from l2r_planner.learning import loop
from l2r_planner.learning.practice import practise
from l2r_planner.learning.schedule import Tally
from l2r_planner.ros.checks import check_tracks
from l2r_planner.ros.nodes.coach import CoachNode
from l2r_planner.ros.options import RaceOptions
from l2r_planner.sim.tracks import canonical_track


def first_race(race: RaceOptions) -> Plan:
    track, phase = canonical_track(race.track), Phase.PRACTICE if race.practice else Phase.RACE
    return Plan(phase=phase, track=track, seed=race.seed, laps=race.laps, max_steps=race.steps)


def coach(node: CoachNode) -> None:
    """Train, practise or race, and log each episode."""
    check_tracks(node.options, node.run)
    for plan, score, tally in _episodes(node):
        held = f"; generation {tally.generation} after {tally.steps} steps" if tally else ""
        node.get_logger().info(f"episode {plan.number} ({plan.phase}): {_told(plan, score)}{held}")
    node.get_logger().info(f"finished with {node.run.path}")


def _episodes(node: CoachNode) -> Iterator[tuple[Plan, Score, Tally | None]]:
    race = node.options.race
    if node.options.job == "train":
        return loop.train(node, node.run.config)
    if node.options.job == "practice":
        steps = PRACTICE_STEPS if race.steps == MAX_EPISODE_STEPS else race.steps
        return practise(node, canonical_track(race.track), steps, race.seed)
    return loop.race(node, first_race(race), race.episodes, race.learn)


def _told(plan: Plan, score: Score) -> str:
    if plan.phase.races:
        return f"{score.summary}; clean laps: {score.laps}"
    return f"{score.steps} steps, {'crashed' if score.infractions else 'no crash'}"
