"""A drive as it was recorded, step by step: from an evaluation, a bag or a black box."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from l2r_planner.core.config import ControlsConfig
from l2r_planner.core.decisions import decision_of
from l2r_planner.core.errors import LogError, MessageError
from l2r_planner.core.plan import Ending, Plan
from l2r_planner.core.progress import Progress, silent
from l2r_planner.core.types import (
    NO_ODOMETRY,
    NS_PER_S,
    STOP,
    Action,
    Decision,
    Floats,
    Mask,
    Observation,
    Odometry,
    Pixels,
)
from l2r_planner.evaluation.provenance import driven_by
from l2r_planner.evaluation.replay import Replayer
from l2r_planner.learning.agent import Agent, Thought
from l2r_planner.logs.bag import BagLog
from l2r_planner.logs.dataset import is_dataset
from l2r_planner.logs.log import LogOptions, Role, check_span
from l2r_planner.logs.opening import open_log
from l2r_planner.logs.self_check import checked
from l2r_planner.logs.sources import open_steps
from l2r_planner.logs.steps import Steps
from l2r_planner.perception.lens import Intrinsics, lens_for
from l2r_planner.sim.referee import SEGMENTS_PER_LAP
from l2r_planner.sim.world import Spot, World
from l2r_planner.store.run import Run

_GATE_EVENTS = ("fault", "takeover")
_LESS_PEDAL = 0.1


@dataclass(frozen=True)
class Tick:
    """One decision, at full size. What was not recorded is None or NaN."""

    time_s: float
    frame: Pixels | None
    mask: Mask | None
    latent: Floats | None
    generation: int | None
    decision: Decision
    odometry: Odometry
    applied: Action
    latency_s: float = math.nan
    spot: Spot | None = None
    """Where a simulator knew the car to be."""
    plan: Plan | None = None
    race: int = 1
    """Which of a bag's races, or of a dataset's recordings, it belongs to."""
    fault: str = ""
    """What ended the drive after this step."""
    detail: str = ""
    is_last: bool = False
    """Whether the next one does not follow on."""
    held_s: float = 0.0
    """For a drive's last step, how long its command stayed in force, if that is known."""
    is_recorded: bool = True
    """False where the log had no decisions, and they were made for this report."""
    is_trained_on: bool = False
    is_wrong_camera: bool = False
    told_steer: float = math.nan
    """In a replay, what the agent would steer if it were told the driver's past actions."""
    notes: tuple[str, ...] = ()
    """What `replay` would say of the log."""
    controls: ControlsConfig | None = None
    """Those that a log was read with, once it had put them right."""

    @property
    def held_by(self) -> str:
        """The planner's own bound holds nothing while the car gets less throttle than it asks."""
        asked = self.decision.action.accel
        if asked > 0 and self.applied.accel < asked - _LESS_PEDAL:
            return "the gate, or a person" if self.is_recorded else "the recorded driver"
        return self.decision.held_by


def evaluated(
    agent: Agent,
    world: World,
    plan: Plan,
    think: Callable[[Observation], Thought | None] | None = None,
    progress: Progress = silent,
) -> Iterator[Tick]:
    """As `evaluate` drives. `think` stands in for the agent's, and gives None for a lost frame."""
    agent.begin()
    world.reset(plan)
    action, held = STOP, None
    while True:
        seen, spot = world.observe(), world.spot
        if thought := None if world.frame_is_lost else (think or agent.think)(seen):
            if held:
                yield held
            action, number = thought.decision.action, agent.generation.number
            held = Tick(
                seen.time_s,
                seen.frame,
                *thought[:2],
                number,
                thought.decision,
                seen.odometry,
                action.as_sent,
                spot=spot,
                plan=plan,
            )
        outcome, held_s = world.step(action), seen.time_s - (held.time_s if held else 0)
        progress("Segments", outcome.segments, plan.laps * SEGMENTS_PER_LAP)
        if held and outcome.ending:
            yield replace(
                held, fault=outcome.fault or "", is_last=True, held_s=held_s + outcome.span_s
            )
            held = None
        if outcome.done:
            return


def logged(
    run: Run,
    path: Path,
    options: LogOptions,
    span_s: tuple[float, float],
    progress: Progress = silent,
) -> Iterator[Tick]:
    """Those within `span_s` of the first frame."""
    check_span(*span_s)
    options = replace(options, keeps_thoughts=True)
    if not is_dataset(path):
        with open_log(path, options, progress) as log:
            if isinstance(log, BagLog) and log.records(options, "decision"):
                yield from driven_by(run, _recorded(run, log, options, span_s, progress))
                return
    yield from _replayed(run, path, options, span_s)


def _recorded(
    run: Run, log: BagLog, options: LogOptions, span_s: tuple[float, float], progress: Progress
) -> Iterator[Tick]:
    options, notes = _checked(log, options)
    line, scale = log.timeline(options), run.config.scale
    decisions, masks, latents, steps = (
        dict(reversed(log.records(options, leaf)))
        for leaf in ("decision", "mask", "latent", "episode")
    )
    decided = np.array(sorted(decisions.keys() & set(line.stamps_ns.tolist())))
    if not len(decided):
        raise LogError(f"no decision in {log.path} has the stamp of a frame; choose --camera")
    # The gate stamps its states by the host's clock, as the odometry's driver does.
    hosts = replace(options, shifts_s={Role.COMMAND: options.shifts_s.get(Role.ODOMETRY, 0.0)})
    events = _events(log.records(hosts, "gate"), decided)
    times_s = (line.stamps_ns - line.stamps_ns[0]) / NS_PER_S * scale.time
    plan, race = None, 0
    for at, shot in enumerate(log.shots(options)):
        stamp_ns = int(line.stamps_ns[at])
        plan, race = line.plans.get(at, plan), race + (at in line.plans)
        progress("Frames", at + 1, len(times_s))
        if times_s[at] > span_s[1]:
            return
        if times_s[at] < span_s[0] or (record := decisions.pop(stamp_ns, None)) is None:
            continue
        try:
            frame = shot.frame() if shot.frame else None
        except MessageError:
            frame = None
        frame, is_wrong_camera = _as_seen(run, line.camera, frame)
        step, mask = steps.get(stamp_ns, {}), masks.get(stamp_ns)
        generation, latent = latents.get(stamp_ns, (None, None))
        fault, detail = events.get(stamp_ns, (step.get("fault") or "", ""))
        odometry = NO_ODOMETRY if line.odometry is None else Odometry(*line.odometry[at].tolist())
        yield Tick(
            float(times_s[at]),
            frame,
            mask.unpacked() if mask else None,
            latent,
            generation,
            decision_of(record),
            scale.enlarged(odometry),
            Action(*([math.nan] * 2 if line.actions is None else line.actions[at].tolist())),
            _latency_s(step) * scale.time,
            Spot(*step["spot"]) if step.get("spot") else None,
            plan,
            max(race, 1),
            str(fault),
            detail,
            bool(fault) or at in line.endings,
            is_wrong_camera=is_wrong_camera,
            notes=notes,
            controls=options.controls,
        )


def _checked(log: BagLog, options: LogOptions) -> tuple[LogOptions, tuple[str, ...]]:
    """With the odometry put right as for `import`, and the notes that say so.

    Decisions keep their frames' stamps. A black box is shown even if its streams contradict each
    other, as that may be its very fault.
    """
    with suppress(LogError):
        reading = checked(log, options)
        shifts_s = dict(options.shifts_s)
        if odometry_s := reading.options.shifts_s.get(Role.ODOMETRY):
            shifts_s[Role.ODOMETRY] = odometry_s
        return replace(reading.options, shifts_s=shifts_s), tuple(reading.notes)
    return options, ()


def _as_seen(
    run: Run, camera: Intrinsics | None, frame: Pixels | None
) -> tuple[Pixels | None, bool]:
    """The frame through the run's lens, and whether its camera cannot stand in for that."""
    if frame is None:
        return None, False
    lens = lens_for(run.config, camera, *frame.shape[:2])
    return lens.corrected(frame), bool(lens.mismatch)


def _latency_s(step: Mapping[str, Any]) -> float:
    """In lock-step the world waits, so a slow answer is not a late one."""
    return (step.get("latency_ms") or math.nan) / 1000 if step.get("late_s") else math.nan


def _events(states: list[tuple[int, Any]], decided: np.ndarray) -> dict[int, tuple[str, str]]:
    """The gate's faults and takeovers, each at the last decision before it."""
    found = {}
    for at_ns, told in states:
        before = int(np.searchsorted(decided, at_ns, "right")) - 1
        if told.get("state") in _GATE_EVENTS and before >= 0:
            found[int(decided[before])] = str(told.get("reason")), str(told.get("detail", ""))
    return found


def _replayed(
    run: Run, path: Path, options: LogOptions, span_s: tuple[float, float]
) -> Iterator[Tick]:
    replayer, recordings = Replayer(run), dict[str, int]()
    with open_steps(path, options) as steps:
        notes = steps.notes
        for step in (each for each in steps.until(span_s[1]) if each.time_s >= span_s[0]):
            moment = replayer.decide(step, replayer.look(step), steps.is_own)
            mask, latent, decision = replayer.thought
            frame, is_wrong_camera = _as_seen(run, step.camera, step.frame)
            fault = step.ending if step.ending in (Ending.CRASH, Ending.TAKEOVER) else ""
            yield Tick(
                step.time_s,
                frame,
                mask,
                latent,
                run.trained().number,
                decision,
                step.odometry,
                step.action,
                race=recordings.setdefault(step.log, len(recordings) + 1),
                fault=str(fault),
                is_last=bool(step.ending),
                is_recorded=False,
                is_trained_on=moment.trained_on,
                is_wrong_camera=is_wrong_camera,
                told_steer=moment.told_steer,
                notes=(*notes, *replayer.notes),
                controls=steps.options.controls if isinstance(steps, Steps) else None,
            )
