"""Mentions: the places where a batch's words name codes, and whether the note asserts them."""

import numpy as np

from . import assertion as cue
from .arrays import (
    Array,
    Columns,
    run_starts,
    shifted,
)
from .reading import Reading
from .terms import Source
from .words import stable_hash

ASSERTIONS = ("present", "uncertain", "past", "hypothetical", "family", "negated")
PRESENT, UNCERTAIN, PAST, HYPOTHETICAL, FAMILY, NEGATED = range(len(ASSERTIONS))
ORIGINS = ("term", "refined", "sided", "past", "family", "label", "learned", "whole note")
TERM, REFINED, SIDED, PAST_CODE, FAMILY_CODE, LABEL, LEARNED, WHOLE_NOTE = range(len(ORIGINS))

_QUESTION_MARK = stable_hash("?")


class Mentions(Columns):
    """A row for each span and code. `first` and `last` are tokens of the batch, both included."""

    first: Array
    last: Array
    code: Array  # The position in the system's table
    origin: Array  # An index into ORIGINS
    key: Array  # A hash of the words found
    lacking: Array  # The key of the word that is missing, or 0
    source: Array  # Source flags
    rank: Array  # Among the term's codes
    weight: Array  # Of the words found
    coverage: Array  # 1 if all of the term's words were found
    gap: Array
    commas: Array  # and conjunctions, inside the span
    routes: Array  # A bit for each Route by which a word was found
    outweighed: Array  # By how much a whole term that takes in all of these words is heavier
    superseded: Array  # Whether qualifiers nearby lead to a more specific code
    distance: Array  # To the word that gave the side, if that is outside the phrase
    cues: Array  # [mention, kind]: the distance to the cue that governs it, or 0
    assertion: Array  # An index into ASSERTIONS

    @property
    def plain(self) -> Array:
        """The mentions that a reader would take at face value: a whole term, its first code, nothing longer."""
        direct = (self.origin <= REFINED) & (self.rank == 0) & (self.source & Source.CATCH_ALL == 0)
        return (
            direct
            & (self.coverage == 1)
            & (self.outweighed == 0)
            & ~self.superseded
            & (self.gap + 2 * self.commas <= 1 + (self.source & Source.OWN > 0))
        )

    @property
    def sure(self) -> Array:
        """Whole terms, asserted of the patient, that nothing longer takes in."""
        return (self.assertion <= PAST) & (self.coverage == 1) & (self.outweighed == 0) & ~self.superseded

    @property
    def stated(self) -> Array:
        """The sure mentions of a term's first code."""
        return self.sure & (self.rank == 0)

    def distinct_plain(self) -> Array:
        """The rows of the plain mentions in order, less any that overlaps a shorter one of its code."""
        rows = np.flatnonzero(self.plain)
        rows = rows[np.lexsort((-self.first[rows], self.last[rows], self.code[rows]))]
        rows = rows[run_starts(self.code[rows]) | (self.first[rows] > shifted(self.last[rows]))]
        return rows[np.argsort(self.first[rows], kind="stable")]

    def blank(self, size: int) -> Mentions:
        return Mentions(
            **{name: np.zeros((size, *column.shape[1:]), column.dtype) for name, column in vars(self).items()}
        )


def assess(reading: Reading, first: Array, last: Array) -> tuple[Array, Array]:
    """For each span: the distance to each kind of cue, and its assertion."""
    tokens, before, after = reading.tokens, reading.cues.before(first), reading.cues.after(last)
    distance = np.where((before == 0) | (after > 0) & (after < before), after, before)
    has, in_family = distance > 0, reading.in_family_history[first]
    questioned = (tokens.form[first - 1] == _QUESTION_MARK) & (tokens.end[first - 1] == tokens.start[first])
    assertion = np.select(
        [
            has[cue.NEGATED],
            has[cue.FAMILY] | in_family,
            has[cue.HYPOTHETICAL],
            has[cue.UNCERTAIN] | questioned,
            has[cue.PAST],
        ],
        [NEGATED, FAMILY, HYPOTHETICAL, UNCERTAIN, PAST],
    )
    return distance.T, assertion
