"""Takes the noise out of a closed line that was traced from pixels or logged by a GPS.

Noise makes a line turn to and fro, so it shows as turning that a little more smoothing removes.
A true bend turns just as far after smoothing.
"""

import numpy as np

from l2r_planner.core.road import stations_m
from l2r_planner.core.types import Floats, Points

_SPACING_M = 0.25
_LENGTHS_M = 2 ** np.arange(0, 4.1, 0.5)
_CHORD_SHARE, _SPARSE_M = 0.55, 10.0
_SETTLED = 1.03  # The line's turning, over that at the next length.


def smoothed(table: Floats) -> Floats | None:
    """Evenly spaced rows, smoothed no more than their noise needs. Each begins with x and y.

    None if the points are so far apart that noise cannot be told from bends.
    """
    if (chord_m := np.median(np.abs(_chords(table)))) > _SPARSE_M:
        return None
    steps: list[Floats] = []
    # Smoothing over less than the points' own spacing would only round off each zigzag.
    for length_m in _LENGTHS_M[np.searchsorted(_LENGTHS_M, _CHORD_SHARE * chord_m) :]:
        # Zigzags lengthen the line, so each round spaces the last one's points anew.
        steps.append(_low_pass(_even(steps[-1] if steps else table), length_m))
    turns = np.array([turning_rad(each) for each in steps])
    falls = np.maximum(turns[:-1] / turns[1:], _SETTLED)
    return steps[int(falls.argmin())]


def turning_rad(loop: Floats) -> float:
    """How far a closed line turns in all, to the left and to the right."""
    chords = _chords(loop)
    return float(np.abs(np.angle(chords * np.roll(chords, 1).conj())).sum())


def _chords(loop: Floats) -> Points:
    points = loop[:, 0] + 1j * loop[:, 1]
    return np.diff(points, append=points[0])


def _even(table: Floats) -> Floats:
    closed = np.vstack([table, table[:1]])
    along_m = stations_m(closed[:, 0] + 1j * closed[:, 1])
    wanted_m = np.linspace(0, along_m[-1], round(along_m[-1] / _SPACING_M) + 8, endpoint=False)
    return np.column_stack([np.interp(wanted_m, along_m, column) for column in closed.T])


def _low_pass(table: Floats, length_m: float) -> Floats:
    """A Butterworth filter, since a Gaussian would pull every hairpin inwards."""
    waves = 2 * np.pi * np.fft.rfftfreq(len(table), _SPACING_M)[:, None]
    spectrum = np.fft.rfft(table, axis=0) / (1 + (waves * length_m) ** 6)
    return np.fft.irfft(spectrum, len(table), axis=0)
