"""The figures for chapters: by assigned codes, by the sum's threshold, and by band."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy

from .charts import ticks
from .metrics import Array, Bootstrap, constant_baseline, divide, overlap, rounded
from .tally import Tally

Bands = Mapping[str, float]
"""A chapter's `threshold`, `reject_below` and `accept_from`."""

FAULTY_FROM = 0.2
"""A range of the sum is faulty when the threshold is wrong on at least this share of its notes."""

_EDGES = ("reject_below", "threshold", "accept_from")


def chapter_figures(tally: Tally, bootstrap: Bootstrap, bands: Mapping[int, Bands]) -> dict[str, Any]:
    """`chapters` has the micro scores over notes and chapters; `each_chapter` has a row for each."""
    truth, guess, sums = tally.column("in_chapter") > 0, tally.column("given_chapter") > 0, tally.column("sums")
    table = []
    for at, chapter in enumerate(tally.scope.chapters):
        table.append(
            chapter._asdict()
            | {
                "labelled": int(truth[:, at].sum()),
                "wrong_notes": int((truth[:, at] != guess[:, at]).sum()),
                "by_codes": bootstrap.binary_scores(overlap(truth[:, at], guess[:, at])),
                "sum": None,
            }
        )
        if chapter.number in bands:
            table[-1]["sum"] = _sum_figures(truth[:, at], sums[:, at], bands[chapter.number], bootstrap)
    overall = {
        "by_codes": bootstrap.scores(overlap(truth, guess).sum(axis=2)),
        "by_threshold": None,
        "constant": constant_baseline(truth.sum(axis=0), tally.notes),
    }
    if bands:
        thresholds = numpy.array([bands[chapter.number]["threshold"] for chapter in tally.scope.chapters])
        overall["by_threshold"] = bootstrap.scores(overlap(truth, sums >= thresholds).sum(axis=2))
    return {"chapters": overall, "each_chapter": table}


def _sum_figures(truth: Array, sums: Array, bands: Bands, bootstrap: Bootstrap) -> dict[str, Any]:
    rejected, accepted = sums < bands["reject_below"], sums >= bands["accept_from"]
    decided = rejected | accepted
    edges = ticks(min(0, sums.min()), sums.max(), 20, past_end=True)
    return {name: rounded(bands[name]) for name in _EDGES} | {
        "average_precision": bootstrap.average_precision(truth, sums),
        "by_threshold": bootstrap.binary_scores(overlap(truth, sums >= bands["threshold"])),
        "review_share": bootstrap.ratio(~decided, numpy.ones(len(sums))),
        "error_outside_review": bootstrap.ratio(decided & (accepted != truth), decided),
        "distribution": {
            "edges": edges,
            "in_chapter": numpy.histogram(sums[truth], edges)[0].tolist(),
            "in_rest": numpy.histogram(sums[~truth], edges)[0].tolist(),
        },
        "ranges": faulty_thresholds(truth, sums, bands),
    }


def faulty_thresholds(truth: Array, sums: Array, bands: Bands) -> list[dict[str, Any]]:
    """Errors in each range `from <= sum < below` that holds notes. No range crosses a threshold or a band's edge."""
    grid = ticks(min(0, sums.min()), sums.max(), 8, past_end=True)
    table = []
    for low, high in pairwise(sorted({*grid, *(bands[name] for name in _EDGES if numpy.isfinite(bands[name]))})):
        inside = truth[(low <= sums) & (sums < high)]
        if not len(inside):
            continue
        errors = int((inside != (low >= bands["threshold"])).sum())
        table.append(
            {
                "from": rounded(low),
                "below": rounded(high),
                "band": "reject"
                if low < bands["reject_below"]
                else "review"
                if low < bands["accept_from"]
                else "accept",
                "notes": len(inside),
                "in_chapter": int(inside.sum()),
                "errors": errors,
                "error_rate": rounded(divide(errors, len(inside))),
                "faulty": errors / len(inside) >= FAULTY_FROM,
            }
        )
    return table
