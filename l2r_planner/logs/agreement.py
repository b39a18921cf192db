"""Whether a vehicle's commands agree with its odometry, in a log or live."""

from typing import NamedTuple

import numpy as np

from l2r_planner.core.config import ControlsConfig
from l2r_planner.core.types import Floats
from l2r_planner.logs.controls import CREEP_MPS, speed_gains_mps2
from l2r_planner.logs.correlation import Match, best_match, later

AGREEING_R = 0.3
USUAL_DELAY_S = (-0.1, 0.4)
"""From a command to the turning. Sampling can put the command a little after it."""
MOSTLY = 0.7
LEAST_TURNING_RPS = 0.03
_LEAST_FRAMES, _PRESSED, _SLOWING_MPS2 = 10, 0.02, 0.2
_BACKING_FRAMES = 100
_ECHO_LAG_S, _ECHO_ERROR = 0.075, 0.02
_DEFAULTS = ControlsConfig()


class Agreement(NamedTuple):
    """None where the log cannot tell."""

    controls: ControlsConfig = _DEFAULTS
    forward_share: float | None = None
    """The share of its distance that the odometry has the car drive forward."""
    is_pedal_reversed: bool = False
    steering: Match | None = None
    """Of the steering with the turning that followed, had the car driven forward."""
    is_echo: bool = False
    """The yaw rate is computed from the command, and so proves no sign of the steering."""

    @property
    def steer_yaw_r(self) -> float | None:
        return self.steering.r if self.steering else None

    @property
    def delay_s(self) -> float | None:
        return self.steering.lag_s if self.steering else None

    @property
    def is_backwards(self) -> bool:
        return self.forward_share is not None and self.forward_share < 0.5

    @property
    def turns_back(self) -> bool:
        return (self.steer_yaw_r or 0) < -AGREEING_R

    @property
    def is_reversed(self) -> bool:
        return self.is_backwards or self.turns_back or self.is_pedal_reversed

    @property
    def hides_yaw_sign(self) -> bool:
        """Reversing the steering of a car that negates its odometry only looks right."""
        controls = self.controls
        is_split = controls.speed_sign < controls.yaw_sign
        return self.is_echo and is_split and controls.steer_sign < 0 and not self.turns_back

    @property
    def notes(self) -> list[str]:
        pedal = f"the throttle is mostly negative or reversed; set {self._flip('drive_sign')}"
        return [note for note in (self._odometry_note(), pedal * self.is_pedal_reversed) if note]

    def _odometry_note(self) -> str:
        r, speed, yaw = self.steer_yaw_r, self._flip("speed_sign"), self._flip("yaw_sign")
        if self.is_backwards:
            told = "the odometry has the car drive backwards"
            if self.turns_back:
                return (
                    f"{told} and negates the yaw rate, as a stock VESC does; set {speed} and {yaw}"
                )
            also = f", and {yaw} too if it negates the yaw rate, as a stock VESC does"
            return f"{told}; if it did not, set {speed}{also * (r is None)}"
        if self.hides_yaw_sign:
            return (
                "the yaw rate is computed from the command and the reversed speed, so it proves "
                f"no steering sign; a stock VESC needs {yaw} and {self._flip('steer_sign')}"
            )
        if r is None or r >= AGREEING_R:
            return ""
        told = f"the steering disagrees with the yaw rate (r = {r:.2f})"
        if not self.turns_back:
            return f"{told}; check the command topic, and for a joystick controls.steer_axis"
        if self.controls.speed_sign < self.controls.yaw_sign:
            return f"{told}; an odometry that negates the speed negates that too, so set {yaw}"
        return (
            f"{told}; set {self._flip('steer_sign')} if the steering is reversed, or {yaw} if "
            "the yaw rate is negative in a left turn"
        )

    def _flip(self, name: str) -> str:
        return f"controls.{name}={-getattr(self.controls, name)}"


def agreement(
    times_s: Floats,
    actions: Floats | None,
    odometry: Floats | None,
    controls: ControlsConfig = _DEFAULTS,
) -> Agreement:
    """Both have had `controls` applied. `actions` may hold the steering alone."""
    actions = np.zeros((len(times_s), 1)) if actions is None else actions
    pedals = actions[:, 1] if actions.shape[1] > 1 else np.zeros(len(times_s))
    if odometry is None:
        return Agreement(controls, None, negative_share(pedals) > MOSTLY)
    speeds, yaws = odometry.T
    if (forward := forward_share(speeds)) is None:
        return Agreement(controls)
    # A car that is logged as reversing all the way is taken to have a speed of the wrong sign.
    speeds = speeds if forward >= 0.5 else -speeds
    told = Agreement(controls, forward, _is_reversed(pedals, times_s, speeds))
    steers, turning = actions[:, 0], actions[:, 0] * speeds
    known = np.isfinite(turning + yaws)
    if known.sum() < _LEAST_FRAMES or yaws[known].std() < LEAST_TURNING_RPS:
        return told
    if min(steers[known].std(), turning[known].std()) < 1e-6:
        return told
    match = best_match(times_s, turning, yaws, USUAL_DELAY_S)
    computed = speeds * np.tan(np.clip(steers * controls.lock_rad, -1.5, 1.5))
    is_echo = abs(match.lag_s) <= _ECHO_LAG_S and any(
        _is_proportional(computed, later(times_s, yaws, lag_s)) for lag_s in (0, match.lag_s)
    )
    return told._replace(steering=match, is_echo=is_echo)


def forward_share(speeds: Floats) -> float | None:
    moving = speeds[np.abs(speeds) > CREEP_MPS]
    if len(moving) < _LEAST_FRAMES:
        return None
    return float(moving.clip(0).sum() / np.abs(moving).sum())


def negative_share(pedals: Floats) -> float:
    """Of the frames in which the pedal is pressed. A car that mostly stands may just back up."""
    pressed = pedals[np.abs(pedals) > _PRESSED]
    least = np.clip(np.isfinite(pedals).sum() / 4, _LEAST_FRAMES, _BACKING_FRAMES)
    return float(np.mean(pressed < 0)) if len(pressed) >= least else 0.0


def _is_reversed(pedals: Floats, times_s: Floats, speeds: Floats) -> bool:
    """A negative pedal is a brake only if the car slows under it."""
    gains = speed_gains_mps2(times_s, speeds)
    rolling = (speeds > CREEP_MPS) & np.isfinite(pedals + gains)
    pedals, gains = pedals[rolling], gains[rolling]
    braked, pushed = (
        float(weights @ gains / max(weights.sum(), 1e-9))
        for weights in ((-pedals).clip(0), pedals.clip(0))
    )
    if (share := negative_share(pedals)) > MOSTLY:
        return braked > -_SLOWING_MPS2
    return share > 1 - MOSTLY and braked > _SLOWING_MPS2 and pushed < -_SLOWING_MPS2


def _is_proportional(computed: Floats, yaws: Floats) -> bool:
    """In most bends and to a fraction that no gyro reaches; a driver's clipping spoils the rest."""
    known = np.isfinite(computed + yaws)
    computed, yaws = computed[known], yaws[known]
    bends = np.abs(computed) > computed.std() / 3
    if bends.sum() < _LEAST_FRAMES:
        return False
    gains = yaws[bends] / computed[bends]
    gain = np.median(gains)
    return bool(np.median(np.abs(gains - gain)) < _ECHO_ERROR * abs(gain))
