"""What to do about a verdict: advice, and a command that runs as it is printed.

A command changes neither the run nor the log. It names them by their full paths, and makes its
own files beside the report, so each runs from any folder and whatever the others have done.
"""

import json
import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from l2r_planner.core.config import BUILT_IN, ControlsConfig
from l2r_planner.core.errors import PlannerError
from l2r_planner.core.plan import Plan
from l2r_planner.core.settings import flatten
from l2r_planner.evaluation.verdicts import Cause, Verdict
from l2r_planner.logs.dataset import is_dataset
from l2r_planner.logs.log import LogOptions
from l2r_planner.sim.tracks import canonical_track
from l2r_planner.sim.worlds import check_tracks
from l2r_planner.store.run import STARTER, Run, agent_path

REFERENCE = "reference"
_PACES = {
    "racing": {"racing.pace": 0.2, "racing.practised_pace": 0.2},
    "imitation": {"imitation.pace": 0.1},
    "paper": {"planner.cruise_kph": 1.0},
}
"""For each planner, the settings that slow it, and the least that each may be."""
_SLOWER, _BLAMED = 0.85, 3
_NOT_CARRIED = ("training.tracks", "sim.", "subgoals.", "controls.", "planner.kind")
_ODOMETRY = "Check the odometry's topic, its scale and its signs."
_CAMERA = "Check the camera's cable and driver, and the rate and the stamps of its frames."
_ALONE = "Stop the other gate, simulation or replay, or give it a ROS domain of its own."
_AFTER_STOP = {
    **dict.fromkeys(("odometry_disagrees", "overspeed", "backwards"), _ODOMETRY),
    **dict.fromkeys(("frozen_frames", "late_frames", "stale_camera"), _CAMERA),
    **dict.fromkeys(("second_gate", "simulation"), _ALONE),
    "stale_odometry": "Check the odometry's driver, and the rate and the stamps of its messages.",
    "black_frames": "Check the camera's cover, its exposure and the light.",
    "camera_disagrees": "Check that the camera is fixed to the car, looks ahead, and is at "
    "view.height_m.",
    "vehicle_disagrees": "Check that nothing holds the car. With its wheels up, check that it "
    "drives forward and steers the way that it is told.",
    "stale_heartbeat": "Check the joystick's link, or whatever else publishes enable.",
    "not_stored": "Make room on the trainer's disk, and check that it may write to the run.",
}
"""For the gate's reasons that no learning or labelling would mend."""


@dataclass(frozen=True)
class Origin:
    """What a report was asked to show, as the user gave it."""

    agent: str
    """Empty if the run is not kept."""
    log: str = ""
    track: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    conditions: str = REFERENCE
    reading: LogOptions = field(default_factory=LogOptions)


class Contents(NamedTuple):
    """What the whole of a drive offers to learn from."""

    has_frames: bool
    suits_run: bool
    """Whether it has the camera, the odometry and the steering that `episodes add` needs."""
    is_trained_on: bool
    is_recorded: bool
    controls: ControlsConfig | None
    """Those that a log was read with."""


class NextStep(NamedTuple):
    advice: str
    command: str = ""


Words = list[object]


class Adviser:
    def __init__(self, run: Run, origin: Origin, contents: Contents, page: Path) -> None:
        self._run, self._origin, self._contents, self._page = run, origin, contents, page
        self._config, self._number = run.config, 0
        is_named = origin.agent in (STARTER, "")
        self._agent = origin.agent if is_named else os.path.abspath(agent_path(origin.agent))
        self._log = origin.log and os.path.abspath(origin.log)

    def next_step(self, verdict: Verdict) -> NextStep:
        """For each fault in turn."""
        self._number += 1
        plan = self._raceable(verdict.plan)
        if advice := _AFTER_STOP.get(verdict.stop):
            return _step(advice, *self._inspect())
        if verdict.cause is Cause.UNCLEAR:
            return NextStep(f"Step through {verdict.span} s, and look at the memories it cited.")
        if plan and not self._agent:
            return self._train(plan, "This run was not kept.")
        if verdict.cause is Cause.BAD_MASK:
            return self._bad_mask(verdict, plan)
        if verdict.cause is Cause.UNFAMILIAR:
            return self._unfamiliar(plan)
        if verdict.cause is Cause.BAD_MEMORY:
            return self._bad_memory(verdict)
        if verdict.cause is Cause.WRONG_PLACE:
            if plan and self._can_practise:
                return self._practise(plan)
            return _step("Check the odometry, or set racing.places=false.", *self._inspect())
        if verdict.cause is Cause.TOO_FAST:
            return self._too_fast(plan)
        return self._late(plan)

    def _bad_mask(self, verdict: Verdict, plan: Plan | None) -> NextStep:
        if plan and self._origin.conditions in ("dusk", "tilt"):
            return self._at_reference(plan)
        if plan and not self._config.imitates:
            return self._train(plan, "A run keeps its U-Net for good.")
        advice = (
            f"Check the lens and the exposure from {verdict.span} s. If they are sound, label "
            "the road, and train a new run from that dataset."
        )
        if self._log:
            return _step(advice, *self._label(self._log) if self._contents.has_frames else [])
        if not plan:
            return NextStep(advice)
        bag = self._new("bag")
        record = ["drive", self._agent, *self._race(plan), "--episodes", 1, "--record", bag]
        return _step(advice, [*record, *_assignments(self._origin.settings)], *self._label(bag))

    def _unfamiliar(self, plan: Plan | None) -> NextStep:
        if plan and self._can_practise:
            return self._practise(plan)
        if plan and not self._config.imitates:
            return self._train(plan, "The memory has nothing like this circuit.")
        has = self._contents
        if plan or not self._log or has.is_trained_on:
            return NextStep("Record some slow, clean drives here, and add them to the run.")
        if has.suits_run:
            imports, dataset = self._imported(self._log)
            return _step(
                "Add this log to a copy of the run; some slow, clean drives here would help more.",
                *imports,
                ["episodes", "add", self._agent, dataset, "--out", self._new("run")],
            )
        return _step(
            "This run cannot learn from this log. Label the road, and train a new run from that "
            "dataset.",
            *self._label(self._log) if has.has_frames else [],
        )

    def _bad_memory(self, verdict: Verdict) -> NextStep:
        """The run that is named may be older than the one that drove, and must keep an episode."""
        generation = Run.open(agent_path(self._agent)).trained()
        held = set(range(generation.episodes)) - generation.forgotten
        blamed = [number for number in verdict.cited if number in held]
        if not (blamed := blamed[: min(_BLAMED, len(held) - 1)]):
            return _step("Look at where its memories came from.", ["episodes", "list", self._agent])
        return _step(
            "Look at the episodes that it cited most. If they are wrong, forget them in a copy.",
            ["episodes", "forget", self._agent, *blamed, "--out", self._new("run")],
        )

    def _too_fast(self, plan: Plan | None) -> NextStep:
        now = flatten(self._config)
        slower = {
            name: round(max(_SLOWER * now[name], least), 2)
            for name, least in _PACES[self._config.planner.kind].items()
        }
        lowered = " and ".join(f"{name} to {value:g}" for name, value in slower.items())
        if not plan:
            return NextStep(f"Check the tyres, the brakes and the surface, or lower {lowered}.")
        conditions = self._origin.conditions
        harder = ["--conditions", conditions] * (conditions != REFERENCE)
        return _step(f"Lower {lowered}, and race again.", [*self._evaluate(plan, slower), *harder])

    def _late(self, plan: Plan | None) -> NextStep:
        if plan and self._origin.conditions != REFERENCE:
            return self._at_reference(plan)
        if not self._contents.is_recorded:
            return _step("Check the rates and the stamps of the log's streams.", *self._inspect())
        return _step("Check the nodes, their rates and their latency.", ["doctor", self._agent])

    def _at_reference(self, plan: Plan) -> NextStep:
        advice = f"See whether the conditions ({self._origin.conditions}) are all that is to blame."
        return _step(advice, self._evaluate(plan, {}))

    def _practise(self, plan: Plan) -> NextStep:
        line = ["practice", self._agent, "--track", plan.track, "--out", self._new("run")]
        return _step("Practise this circuit.", [*line, *_assignments(self._origin.settings)])

    def _train(self, plan: Plan, reason: str) -> NextStep:
        """With the settings that were chosen for this run, but for those that need its logs."""
        config, line = self._config, ["train", "--track", plan.track, "--out", self._new("run")]
        line += ["--preset", config.planner.kind]
        line += ["--sim", config.sim.name] * (config.sim.name != BUILT_IN)
        left_out = _NOT_CARRIED + (() if config.training.steps else ("training.steps", "view."))
        chosen = {
            name: value
            for name, value in flatten(config).items()
            if name in self._run.chosen and not name.startswith(left_out)
        }
        return _step(f"{reason} Train a new run on this circuit.", [*line, *_assignments(chosen)])

    def _evaluate(self, plan: Plan, settings: Mapping[str, Any]) -> Words:
        given = _assignments({**self._origin.settings, **settings})
        return ["evaluate", self._agent, *self._race(plan), *given]

    def _race(self, plan: Plan) -> Words:
        return ["--track", plan.track, "--laps", plan.laps, "--seed", plan.seed]

    def _label(self, log: str) -> list[Words]:
        imports, dataset = self._imported(log)
        return [*imports, ["label", dataset]]

    def _imported(self, log: str) -> tuple[list[Words], str]:
        if is_dataset(Path(log)):
            return [], log
        dataset, reading = self._new("data"), self._origin.reading
        named = [f"--{role}={topic}" for role, topic in reading.topics.items()]
        named += [f"--shift={role}={shift_s}" for role, shift_s in reading.shifts_s.items()]
        named += [f"--rate={reading.rate_hz}"] * bool(reading.rate_hz)
        named += [f"--hold={reading.hold_s}"] * (reading.hold_s != LogOptions.hold_s)
        return [["import", log, "--out", dataset, *named, *self._controls()]], dataset

    def _inspect(self) -> list[Words]:
        is_log = self._log and not is_dataset(Path(self._log))
        return [["inspect", self._log, *self._controls()]] if is_log else []

    def _controls(self) -> Words:
        """So that the log is read as it was for the report."""
        reading = self._origin.reading
        used = self._contents.controls or reading.controls
        controls = {f"controls.{name}": value for name, value in used}
        return _assignments({name: controls[name] for name in sorted(reading.chosen)})

    @property
    def _can_practise(self) -> bool:
        return self._config.is_racing and not self._config.sim.is_outside

    def _raceable(self, plan: Plan | None) -> Plan | None:
        """A bag's circuit may be gone, or be that of another simulator."""
        if not (plan and plan.track):
            return None
        try:
            check_tracks(self._config, [plan.track])
        except PlannerError:
            return None
        return plan.model_copy(update={"track": canonical_track(plan.track)})

    def _new(self, what: str) -> str:
        stem = f"{os.path.abspath(self._page.with_suffix(''))}-fault-{self._number}-{what}"
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        return next(name for name in names if not os.path.lexists(name))


def _assignments(settings: Mapping[str, Any]) -> Words:
    """A value is read as YAML, of which JSON is a part."""
    return [f"--set={name}={json.dumps(value, default=str)}" for name, value in settings.items()]


def _step(advice: str, *lines: Words) -> NextStep:
    commands = (shlex.join(["l2r-planner", *map(str, line)]) for line in lines)
    return NextStep(advice, " && ".join(commands))
