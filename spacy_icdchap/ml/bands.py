"""From a chapter's sum to a probability, a decision and a review band."""

import math
from typing import NamedTuple

import numpy as np

from ..text.arrays import Array, appended

_LEAST = 0.001  # The smallest sum that counts as evidence.


class Bands(NamedTuple):
    """Half-open ranges of the sum: reject below `reject_below`, accept from `accept_from`, review between."""

    threshold: float = 0.7
    reject_below: float = 0.3
    accept_from: float = 2.0
    slope: float = 1.5
    intercept: float = 0.5

    def band(self, total: float) -> str:
        return "reject" if total < self.reject_below else "review" if total < self.accept_from else "accept"

    def probability(self, total: float) -> float:
        return round(1 / (1 + math.exp(-self.slope * math.log(total + 0.1) - self.intercept)), 4)


def fit_bands(sums: Array, positive: Array, error_rate: float) -> Bands:
    """The threshold with the best F1, and around it the narrowest review band that leaves each side `error_rate`.

    A sum of zero is always rejected: there is no entity to show a coder.
    """
    values = np.unique(appended(sums, 0))
    cuts = np.maximum(np.round(appended((values[1:] + values[:-1]) / 2, values[-1] + 1), 4), _LEAST)
    below = np.searchsorted(np.sort(sums), cuts)
    missed = np.searchsorted(np.sort(sums[positive]), cuts)
    above, hit = len(sums) - below, positive.sum() - missed
    best = int(np.argmax(2 * hit / np.maximum(above + positive.sum(), 1)))
    safe_below = np.flatnonzero(missed[: best + 1] <= error_rate * below[: best + 1])
    safe_above = best + np.flatnonzero(above[best:] - hit[best:] <= error_rate * above[best:])
    lowest = float(cuts[safe_below[-1]]) if len(safe_below) else _LEAST
    return Bands(float(cuts[best]), lowest, float(cuts[safe_above[0]]), *_fit_logistic(np.log(sums + 0.1), positive))


def _fit_logistic(x: Array, y: Array) -> tuple[float, float]:
    """Newton's method, with a weak pull toward the default curve."""
    inputs, start = np.stack([x, np.ones_like(x)], axis=1), np.array(Bands()[-2:])
    weights = start / 3
    for _ in range(50):
        p = 1 / (1 + np.exp(-inputs @ weights))
        curvature = (inputs.T * (p * (1 - p))) @ inputs + np.eye(2) / 2
        weights = weights - np.clip(np.linalg.solve(curvature, inputs.T @ (p - y) + (weights - start) / 2), -1, 1)
    return round(max(float(weights[0]), 0.01), 4), round(float(weights[1]), 4)
