"""The coach's job when a launch file starts it."""

from l2r_planner.core.plan import Phase, Plan, Score
from l2r_planner.learning import loop
from l2r_planner.ros.nodes.coach import CoachNode
from l2r_planner.ros.options import RaceOptions, check_tracks
from l2r_planner.sim.tracks import canonical_track


def first_race(race: RaceOptions) -> Plan:
    track, phase = canonical_track(race.track), Phase.PRACTICE if race.practice else Phase.RACE
    return Plan(phase=phase, track=track, seed=race.seed, laps=race.laps, max_steps=race.steps)


def coach(node: CoachNode) -> None:
    """Train or race, and log each episode."""
    race, config = node.options.race, node.run.config
    trains = node.options.job == "train"
    check_tracks(node.options, node.run)
    episodes = (
        loop.train(node, config)
        if trains
        else loop.race(node, first_race(race), race.episodes, race.learn)
    )
    for plan, score, tally in episodes:
        held = f"; generation {tally.generation} after {tally.steps} steps" if tally else ""
        node.get_logger().info(f"episode {plan.number} ({plan.phase}): {_told(plan, score)}{held}")
    node.get_logger().info(f"finished with {node.run.path}")


def _told(plan: Plan, score: Score) -> str:
    if plan.phase.races:
        return score.summary
    return f"{score.steps} steps, {'crashed' if score.infractions else 'no crash'}"
