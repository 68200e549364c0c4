"""The figures for codes: overall, one by one, by frequency in training, calibration and the principal diagnosis."""

from collections.abc import Mapping
from typing import Any

import numpy

from .metrics import (
    MIN_POSITIVES,
    Array,
    Bootstrap,
    area_under_roc,
    constant_baseline,
    divide,
    harmonic_mean,
    overlap,
    rounded,
)
from .tally import ASSIGNED, CUTS, LABELLED, RANKED, Tally

CONFIDENT = 0.9
FREQUENT_FROM = 10
RELIABILITY_BINS = 10


class CodeFigures:
    def __init__(self, tally: Tally, bootstrap: Bootstrap) -> None:
        self.tally, self.bootstrap = tally, bootstrap
        self.names = list(tally.code_numbers)
        self.notes, self.codes, self.scores, flags = tally.pairs()
        self.truth, self.guess, self.ranked = ((flags & flag) > 0 for flag in (LABELLED, ASSIGNED, RANKED))
        order = numpy.argsort(self.codes, kind="stable")
        self.rows_of = numpy.split(order, numpy.bincount(self.codes).cumsum())[:-1]
        self.positives = self._by_code(self.truth)

    def _by_code(self, chosen: Array) -> Array:
        return numpy.bincount(self.codes[chosen], minlength=len(self.names))

    def _by_note(self, chosen: Array) -> Array:
        return numpy.bincount(self.notes[chosen], minlength=self.tally.notes)

    def _auc(self, rows: Array, cells: int) -> float:
        truth, scores = self.truth[rows], self.scores[rows]
        return area_under_roc(scores[truth], scores[~truth], cells - len(scores))

    def overall(self) -> dict[str, Any]:
        """Macro means and both AUCs are over the codes that occur in the labels."""
        bootstrap, notes = self.bootstrap, self.tally.notes
        has_labels, average_precision, *at_cuts = self.tally.column("ranking").T
        occurs = self.positives > 0
        right = self._by_code(self.truth & self.guess)[occurs]
        precision, recall = divide(right, self._by_code(self.guess)[occurs], 0), right / self.positives[occurs]
        aucs = numpy.array([self._auc(self.rows_of[code], notes) for code in numpy.flatnonzero(occurs)])
        return bootstrap.scores(self.tally.column("codes")) | {
            "constant": constant_baseline(self.positives, notes),
            "distinct": int(occurs.sum()),
            "macro_f1": rounded(_mean(harmonic_mean(precision, recall))),
            "macro_f1_of_means": rounded(harmonic_mean(_mean(precision), _mean(recall))),
            "micro_auc": rounded(self._auc(occurs[self.codes], notes * int(occurs.sum()))),
            "macro_auc": rounded(_mean(aucs[numpy.isfinite(aucs)])),
            "map": bootstrap.ratio(average_precision, has_labels),
            "precision_at": {
                str(cut): bootstrap.ratio(values, numpy.ones(notes)) for cut, values in zip(CUTS, at_cuts, strict=True)
            },
        }

    def each_code(self) -> list[dict[str, Any]]:
        """Every code that is labelled or assigned, the most often labelled first."""
        table = []
        for name, rows in zip(self.names, self.rows_of, strict=True):
            rows = rows[self.truth[rows] | self.guess[rows]]
            if len(rows):
                scores = self.bootstrap.binary_scores(overlap(self.truth[rows], self.guess[rows]), self.notes[rows])
                table.append({"code": name, "description": self.tally.scope.system.description(name)} | scores)
        return sorted(table, key=lambda row: (-row["labelled"], -row["assigned"], row["code"]))

    def by_frequency(self, training_counts: Mapping[str, int]) -> dict[str, Any]:
        seen = numpy.array([training_counts.get(name, 0) for name in self.names])
        groups = {"unseen": seen == 0, "rare": (seen > 0) & (seen < FREQUENT_FROM), "frequent": seen >= FREQUENT_FROM}
        figures = {}
        for name, members in groups.items():
            truth, guess = self.truth & members[self.codes], self.guess & members[self.codes]
            right = self._by_note(truth & guess)
            counts = numpy.stack([right, self._by_note(guess), right, self._by_note(truth)], axis=1)
            figures[name] = self.bootstrap.scores(counts) | {"distinct": int((self.positives[members] > 0).sum())}
        return figures

    def calibration(self) -> dict[str, Any]:
        # Scores are kept in 32 bits, so edges are too: 0.9 must not fall below its own edge.
        edges = (numpy.arange(RELIABILITY_BINS + 1) / RELIABILITY_BINS).astype("float32")
        confident = self.guess & (self.scores >= numpy.float32(CONFIDENT))
        reliability = []
        for low, high in zip(edges[:-1], edges[1:], strict=True):
            inside = self.ranked & (self.scores >= low) & ((self.scores < high) | (high == 1))
            count = int(inside.sum())
            reliability.append(
                {
                    "from": rounded(low),
                    "below": rounded(high) if high < 1 else None,
                    "codes": count,
                    "mean_score": rounded(_mean(self.scores[inside])),
                    "right": rounded(_mean(self.truth[inside])) if count >= MIN_POSITIVES else None,
                }
            )
        return {
            "confident_from": CONFIDENT,
            "confident": int(confident.sum()),
            "share": self.bootstrap.ratio(self._by_note(confident), self._by_note(self.guess)),
            "precision": self.bootstrap.ratio(self._by_note(confident & self.truth), self._by_note(confident)),
            "reliability": reliability,
        }

    def principal(self) -> dict[str, Any] | None:
        """The share of notes right at three characters, where the labels name a principal diagnosis."""
        named, suggested, first_listed, first_assigned = self.tally.column("principal").T
        if not named.any():
            return None
        hits = {
            "suggested": suggested,
            "first_listed": first_listed,
            "first_assigned": first_assigned,
            "gain_on_first_listed": suggested - first_listed,
        }
        return {"notes": int(named.sum())} | {name: self.bootstrap.ratio(hit, named) for name, hit in hits.items()}


def _mean(values: Array) -> float:
    return float(divide(values.sum(dtype=float), len(values)))
