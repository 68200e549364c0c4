"""Progress, and how the pipeline compares with the coders on finished notes."""

import sqlite3
from typing import Any, get_args

import numpy

from ..icd.system import CodeSystem
from .queue import chapters_in, mask_of
from .sheet import Status

_CURVE_STEPS = 100


def count_statuses(connection: sqlite3.Connection) -> dict[str, int]:
    found = dict(connection.execute("SELECT status, count(*) FROM notes GROUP BY status").fetchall())
    return {"total": sum(found.values())} | {status: found.get(status, 0) for status in get_args(Status)}


def training_options(connection: sqlite3.Connection, system: CodeSystem) -> str:
    """What `icdchap train` needs so that a chapter which no coder was shown is not learned as absent."""
    every = shown = mask_of(chapter.number for chapter in system.chapters)
    for (covered,) in connection.execute("SELECT DISTINCT covered FROM notes WHERE status = 'finished'"):
        shown &= covered
    return "" if shown == every else "".join(f" --chapter {number}" for number in chapters_in(shown))


def summarise(connection: sqlite3.Connection, system: CodeSystem) -> dict[str, Any]:
    """A pipeline is not blamed for a chapter that it does not cover."""
    rows = connection.execute(
        "SELECT covered, predicted, coded, in_review, kept, removed, added FROM notes "
        "WHERE status = 'finished' ORDER BY priority DESC, key"
    )
    table = numpy.array(list(map(tuple, rows)), dtype=numpy.int64).reshape(-1, 7)
    scope, predicted, coded, in_review, kept, removed, added = table.T
    chapters = []
    for chapter in system.chapters:
        covered, said, true, doubted = (
            mask >> chapter.number & 1 == 1 for mask in (scope, predicted, coded, in_review)
        )
        cells = {"both": said & true, "pipeline_only": said & ~true, "coder_only": covered & true & ~said}
        if any(cell.any() for cell in cells.values()):
            counts = {name: int(cell.sum()) for name, cell in cells.items()}
            caught = int(((said != true) & doubted).sum())
            chapters.append({"number": chapter.number, "caught": caught, **counts})
    changed = (removed + added) > 0
    coders = connection.execute(
        "SELECT finisher, count(*) FROM notes WHERE status = 'finished' GROUP BY 1 ORDER BY 2 DESC"
    )
    waiting = connection.execute("SELECT count(*) FROM notes WHERE band = 'review' AND +status IN ('new', 'started')")
    return {
        "progress": count_statuses(connection),
        "in_review": waiting.fetchone()[0],
        "unchanged": int((~changed).sum()),
        "codes": {"kept": int(kept.sum()), "removed": int(removed.sum()), "added": int(added.sum())},
        "coders": list(map(tuple, coders)),
        "chapters": chapters,
        "training_options": training_options(connection, system),
        "curves": {"chapters": _error_curve((predicted ^ coded) & scope != 0), "codes": _error_curve(changed)},
    }


def _error_curve(wrong: numpy.ndarray) -> list[tuple[float, float]]:
    """(share reviewed, share of all notes still wrong), when coders mend notes from the top of the queue."""
    total = len(wrong)
    if not total:
        return []
    left = wrong.sum() - numpy.concatenate([[0], wrong.cumsum()])
    stops = numpy.unique(numpy.linspace(0, total, _CURVE_STEPS + 1).round().astype(int))
    return [(float(stop / total), float(left[stop] / total)) for stop in stops]
