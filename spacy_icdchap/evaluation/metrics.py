"""The measures, on arrays with a row for each note, and their bootstrap intervals."""

from collections.abc import Callable
from typing import Any

import numpy
from numpy.typing import NDArray

Array = NDArray[Any]
Figure = dict[str, float | None]
"""`value`, and the 95% interval from `low` to `high`. All are None where the measure is undefined."""

MIN_POSITIVES = 10
"""A code or chapter with fewer positive notes shows its counts and no score."""

RESAMPLES = 1000
_CELLS = 2**21  # Weights turned into floats at once.


def rounded(value: Any) -> float | None:
    """A number that JSON can hold."""
    return round(float(value), 6) if numpy.isfinite(value) else None


def divide(top: Any, bottom: Any, otherwise: float = numpy.nan) -> Any:
    top, bottom = numpy.broadcast_arrays(numpy.asarray(top, dtype=float), bottom)
    return numpy.divide(top, bottom, out=numpy.full(top.shape, float(otherwise)), where=bottom != 0)


def harmonic_mean(precision: Any, recall: Any) -> Any:
    return divide(2 * precision * recall, precision + recall, 0)


def overlap(truth: Array, guess: Array) -> Array:
    """For each note, from yes-or-no answers, the four counts that `Bootstrap.scores` takes."""
    return numpy.stack([truth & guess, guess, truth & guess, truth], axis=1)


class Bootstrap:
    """Percentile intervals over notes. Every figure sees the same resamples, so differences are paired."""

    def __init__(self, notes: int, resamples: int = RESAMPLES, seed: int = 0) -> None:
        rng = numpy.random.default_rng(seed)
        # How often each note is drawn. The first column is the sample itself.
        self._weights = numpy.ones((notes, resamples + 1), dtype="uint8")
        for column in range(1, resamples + 1 if notes else 0):
            self._weights[:, column] = numpy.bincount(rng.integers(notes, size=notes), minlength=notes)

    def _apply(self, statistic: Callable[[Array], Array], notes: Array) -> Array:
        """The statistic of each resample, given the weights [resample, note] of these notes."""
        weights, step = self._weights[notes], max(1, _CELLS // max(len(notes), 1))
        starts = range(0, weights.shape[1], step)
        return numpy.concatenate([statistic(weights[:, at : at + step].T.astype(float)) for at in starts])

    def _totals(self, counts: Array, notes: Array | None = None) -> Array:
        if notes is None:
            notes = numpy.flatnonzero(counts.any(axis=1))
            counts = counts[notes]
        return self._apply(lambda weights: weights @ counts, notes).T

    def ratio(self, top: Array, bottom: Array) -> Figure:
        """The sum of `top` over the sum of `bottom`."""
        return _figure(divide(*self._totals(numpy.stack([top, bottom], axis=1))))

    def scores(self, counts: Array, notes: Array | None = None) -> dict[str, Any]:
        """Precision, recall and F1, from each note's [right, assigned, hit, labelled].

        `right` and `hit` differ only across code systems. If `notes` is given, it names the note of each row.
        """
        totals = self._totals(counts, notes)
        right, assigned, hit, labelled = totals
        precision, recall = divide(right, assigned), divide(hit, labelled)
        f1 = numpy.where(assigned + labelled > 0, harmonic_mean(*numpy.nan_to_num([precision, recall])), numpy.nan)
        named = dict(zip(("right", "assigned", "hit", "labelled"), map(int, totals[:, 0]), strict=True))
        return named | {"precision": _figure(precision), "recall": _figure(recall), "f1": _figure(f1)}

    def binary_scores(self, counts: Array, notes: Array | None = None) -> dict[str, Any]:
        """`scores` for one code or chapter, beside always answering yes. Too few positives give counts alone."""
        right, assigned, _, labelled = map(int, counts.sum(axis=0))
        if labelled < MIN_POSITIVES:
            blank = dict.fromkeys(("precision", "recall", "f1", "constant_f1"))
            return {"right": right, "assigned": assigned, "hit": right, "labelled": labelled} | blank
        return self.scores(counts, notes) | {"constant_f1": rounded(2 * labelled / (labelled + len(self._weights)))}

    def average_precision(self, truth: Array, scores: Array) -> Figure | None:
        """The area under the precision-recall steps; equal scores make one step. None for too few positives."""
        if truth.sum() < MIN_POSITIVES:
            return None
        order, ends = _steps(scores)

        def statistic(weights: Array) -> Array:
            hits = (weights * truth[order]).cumsum(axis=1)[:, ends]
            precision = divide(hits, weights.cumsum(axis=1)[:, ends], 0)
            return divide((numpy.diff(hits, prepend=0) * precision).sum(axis=1), hits[:, -1])

        return _figure(self._apply(statistic, order))


def _figure(values: Array) -> Figure:
    resampled = values[1:][numpy.isfinite(values[1:])]
    low, high = numpy.percentile(resampled, [2.5, 97.5]) if len(resampled) else (numpy.nan, numpy.nan)
    return {"value": rounded(values[0]), "low": rounded(low), "high": rounded(high)}


def _steps(scores: Array) -> tuple[Array, Array]:
    """The order from the highest score down, and where in it each run of equal scores ends."""
    order = numpy.argsort(-scores, kind="stable")
    return order, numpy.append(numpy.flatnonzero(numpy.diff(scores[order])), [len(scores) - 1])


def best_threshold(truth: Array, scores: Array, positives: int | None = None) -> float | None:
    """The score from which answering yes gives the highest F1; None where nothing is positive.

    Give `positives` if some have no score.
    """
    if not truth.any():
        return None
    order, ends = _steps(scores)
    f1 = truth[order].cumsum()[ends] / (ends + 1 + (positives or truth.sum()))
    return float(scores[order][ends[f1.argmax()]])


def area_under_roc(positives: Array, negatives: Array, unscored: int = 0) -> float:
    """The chance that a positive outscores a negative, with ties as half. `unscored` more negatives score 0."""
    negatives = numpy.sort(negatives)
    beaten = (numpy.searchsorted(negatives, positives, "left") + numpy.searchsorted(negatives, positives, "right")) / 2
    beaten += unscored * numpy.where(positives > 0, 1, 0.5)
    return float(divide(beaten.sum(), len(positives) * (len(negatives) + unscored)))


def constant_baseline(positives: Array, notes: int) -> dict[str, Any]:
    """The best micro scores from giving every note the same labels, knowing how many notes have each."""
    hits = numpy.append([0], numpy.sort(positives)[::-1].cumsum())
    f1 = divide(2 * hits, numpy.arange(len(hits)) * notes + hits[-1], 0)
    size = int(f1.argmax())
    precision, recall = divide(hits[size], [size * notes, hits[-1]])
    return {"size": size, "precision": rounded(precision), "recall": rounded(recall), "f1": rounded(f1[size])}
