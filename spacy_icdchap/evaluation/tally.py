"""Keeps what the figures need from a stream of coded notes: a few numbers for each note and each candidate."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy

from .metrics import Array
from .prediction import Prediction
from .scope import Scope, category_of

DEPTH = 1000
"""How far down a note's ranking is read, as in CodiEsp. Codes below that score 0, unless they are assigned."""

CUTS = (5, 8, 15)
LABELLED, ASSIGNED, RANKED = 1, 2, 4


class Tally:
    """`column(name)` has a row for each note. `pairs()` has one for each note and code that is ranked or labelled."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.notes = 0
        self.unmapped = 0
        self.code_numbers: dict[str, int] = {}
        self._columns: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._sizes, self._codes, self._scores, self._flags = array("i"), array("i"), array("f"), array("B")

    def column(self, name: str) -> Array:
        return numpy.array(self._columns[name]).reshape(self.notes, -1)

    def pairs(self) -> tuple[Array, Array, Array, Array]:
        """Note numbers, code numbers, scores and flags."""
        notes = numpy.arange(self.notes, dtype="int32").repeat(self._sizes)
        return notes, numpy.asarray(self._codes), numpy.asarray(self._scores), numpy.asarray(self._flags)

    def add(self, labels: Iterable[str], principal: str | None, prediction: Prediction) -> None:
        scope = self.scope
        labels = sorted(set(labels))
        self.notes += 1
        self.unmapped += sum(map(scope.is_unmapped, labels))
        answers = {label: codes for label in labels if (codes := scope.answers(label))}
        accepted = frozenset().union(*answers.values())
        entries: dict[str, Mapping[str, Any]] = {}
        for entry in prediction.codes:
            if entry["code"] in accepted or scope.is_scored(entry["code"]):
                entries.setdefault(entry["code"], entry)
        ranking = list(entries)[:DEPTH]
        assigned = {code for code, entry in entries.items() if entry["assigned"]}
        truth = _settle(answers.values(), assigned, ranking)
        categories: dict[str, set[str]] = defaultdict(set)
        for label, codes in answers.items():
            categories[category_of(label)].update(map(category_of, codes))
        true_chapters, given_chapters = ({scope.system.chapter_of(c) for c in codes} for codes in (truth, assigned))

        row: dict[str, Iterable[float]] = {
            "codes": _overlap(answers.values(), assigned),
            "categories": _overlap(categories.values(), set(map(category_of, assigned))),
            "ranking": _ranking_scores(ranking, truth),
            "principal": self._judge_principal(principal, prediction, entries, assigned),
            "in_chapter": [chapter.number in true_chapters for chapter in scope.chapters],
            "given_chapter": [chapter.number in given_chapters for chapter in scope.chapters],
            "sums": [prediction.sums.get(chapter.number, 0) for chapter in scope.chapters],
        }
        for name, values in row.items():
            self._columns[name].extend(values)

        scores = {code: entries[code]["score"] for code in (*ranking, *sorted(assigned))}
        kept = [*scores, *sorted(truth - scores.keys())]
        self._sizes.append(len(kept))
        self._codes.extend(self.code_numbers.setdefault(code, len(self.code_numbers)) for code in kept)
        self._scores.extend(scores.get(code, 0) for code in kept)
        self._flags.extend(LABELLED * (c in truth) + ASSIGNED * (c in assigned) + RANKED * (c in scores) for c in kept)

    def _judge_principal(
        self, principal: str | None, prediction: Prediction, entries: Mapping[str, Any], assigned: set[str]
    ) -> list[bool]:
        """Whether there is one to find; then whether the suggestion, the first listed and the first assigned hit it."""
        wanted = set(map(category_of, self.scope.answers(principal))) if principal and self.scope.whole else set()
        guesses = (
            (code for code, entry in entries.items() if entry.get("principal")),
            filter(self.scope.is_scored, prediction.listed),
            (code for code in prediction.listed if code in assigned),
        )
        return [bool(wanted), *(category_of(next(codes, "")) in wanted for codes in guesses)]


def _settle(answers: Iterable[frozenset[str]], assigned: set[str], ranking: Sequence[str]) -> set[str]:
    """The labels as codes of the pipeline. Of several GEM targets: those assigned, else the best ranked."""
    truth: set[str] = set()
    for codes in answers:
        if len(codes) > 1:
            codes = codes & assigned or frozenset([next((code for code in ranking if code in codes), max(codes))])
        truth |= codes
    return truth


def _overlap(answers: Collection[Collection[str]], assigned: set[str]) -> list[int]:
    hit = [found for codes in answers if (found := assigned.intersection(codes))]
    return [len(set().union(*hit)), len(assigned), len(hit), len(answers)]


def _ranking_scores(ranking: Sequence[str], truth: set[str]) -> list[float]:
    """Whether the note has labels, its average precision, and its precision at each cut."""
    ranks = [rank for rank, code in enumerate(ranking, 1) if code in truth]
    average = sum(hits / rank for hits, rank in enumerate(ranks, 1)) / max(len(truth), 1)
    return [bool(truth), average, *(sum(rank <= cut for rank in ranks) / cut for cut in CUTS)]
