"""By how long one signal follows another, and with which sign."""

from typing import NamedTuple

import numpy as np

from l2r_planner.core.types import Floats

_LAGS_S = np.arange(-50, 51) * 0.025
_LEAST_SAMPLES, _FLAT = 10, 1e-6
_RIVAL_FACTOR, _BETTER_SHARE, _NEGLIGIBLE = 2, 0.8, 0.005


class Match(NamedTuple):
    r: float
    lag_s: float
    is_off: bool
    """Whether no usual lag fits nearly as well."""


def correlation(first: Floats, second: Floats) -> float:
    """Over the samples that both know; 0 where those are few or do not vary."""
    known = np.isfinite(first + second)
    first, second = first[known], second[known]
    if len(first) < _LEAST_SAMPLES or min(first.std(), second.std()) < _FLAT:
        return 0.0
    return float(np.corrcoef(first, second)[0, 1])


def later(times_s: Floats, signal: Floats, lag_s: float) -> Floats:
    return np.asarray(np.interp(times_s + lag_s, times_s, signal, np.nan, np.nan))


def best_match(
    times_s: Floats, cause: Floats, effect: Floats, usual_s: tuple[float, float]
) -> Match:
    """A slalom fits at several lags and with either sign; the one with the fewest faults wins."""
    known_s = times_s[np.isfinite(cause + effect)]
    lags_s = _LAGS_S[np.abs(_LAGS_S) <= (np.ptp(known_s) / 4 if len(known_s) else 0)]
    rs = np.array([correlation(cause, later(times_s, effect, lag_s)) for lag_s in lags_s])
    misfits = 1 - rs**2
    padded = np.pad(misfits, 1, constant_values=np.inf)
    rivals = (misfits <= padded[:-2]) & (misfits <= padded[2:])
    rivals &= misfits <= _RIVAL_FACTOR * misfits.min() + 4 * _NEGLIGIBLE
    is_usual = (lags_s >= usual_s[0] - _FLAT) & (lags_s <= usual_s[1] + _FLAT)
    faults = (rs < 0) * 1.1 + ~is_usual + np.abs(lags_s) / 100 + misfits * 2
    best = int(np.where(rivals, faults, np.inf).argmin())
    usual_misfit = misfits[is_usual & (rs * rs[best] > 0)].min(initial=1)
    is_off = misfits[best] + _NEGLIGIBLE < _BETTER_SHARE * usual_misfit
    return Match(float(rs[best]), round(float(lags_s[best]), 3), bool(is_off))
