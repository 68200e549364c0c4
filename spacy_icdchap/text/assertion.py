"""Whether the note asserts what it mentions: cues govern their clause, up to a word that ends their scope."""

from functools import cache

import numpy as np

from ..wordlists import read_phrases
from . import tokens as flag
from .arrays import Array, expand, shifted
from .phrases import PhraseTable
from .tokens import Tokens
from .words import forms_of

# For each kind of cue: how many tokens it reaches forward, and backward.
REACH = {
    "negated": (24, 6),
    "hypothetical": (30, 1),
    "family": (24, 12),
    "uncertain": (7, 5),
    "past": (20, 6),
    "resolved": (4, 4),
    "unlinked": (6, 0),
    "cause": (4, 0),
    "affirmed": (5, 0),
}
KINDS = tuple(REACH)
NEGATED, HYPOTHETICAL, FAMILY, UNCERTAIN, PAST, RESOLVED, UNLINKED, CAUSE, AFFIRMED = range(len(KINDS))
_FORWARD, _BACKWARD, _FINAL, _STOP = range(4)
_MASK = len(KINDS)


@cache
def _cue_table() -> tuple[PhraseTable[Array], Array]:
    """The cues, and for each role a set of kinds as bits."""
    cues: dict[tuple[str, ...], Array] = {}
    for label, phrase in read_phrases("cues"):
        roles, parts = cues.setdefault(forms_of(phrase), np.zeros(4, np.int64)), label.split()
        bits = sum(1 << kind for kind, name in enumerate(KINDS) if name in parts or "all" in parts)
        roles[_FORWARD] |= bits * (">" in parts) | (label == "mask") << _MASK
        roles[_FINAL if "." in parts else _BACKWARD] |= bits * ("<" in parts)
        roles[_STOP] |= bits * ("stop" in parts)
        if label in ("cause >", "affirmed >") and len(phrase) > len("from"):
            roles[_STOP] |= 1 << NEGATED | 1 << PAST
    return PhraseTable(cues), np.array(list(cues.values()))


class Cues:
    """The cues in a batch. `clause` marks the tokens that no scope runs into."""

    def __init__(self, tokens: Tokens, clause: Array) -> None:
        table, roles = _cue_table()
        self._first, self._end, rows = table.search(tokens.form, clause)
        forward, backward, final, stops = roles[rows].T
        first, end = self._first, self._end
        closes = np.append(clause | tokens.has(flag.STOP | flag.COMMA | flag.BRACKET), True)[end]
        backward = backward | final * closes
        # "Ruled out" looks back at the end of a phrase, and forward before a word.
        content = np.append(tokens.has(flag.WORD) & ~tokens.has(flag.FUNCTION), False)[end] & ~closes
        backward = backward & ~(forward * content)
        forward = forward & ~backward

        # In "not consistent with" or "no history of", the second cue carries the first one on.
        gap = first - shifted(end)
        stops = np.where(
            (gap <= 3) & (shifted(forward) >> NEGATED & 1 == 1) & (forward > 0) & (forward >> CAUSE & 1 == 0), 0, stops
        )
        self._forward, self._backward, self._stops = forward, backward, stops

        places = np.arange(len(tokens))
        self._clause_start = np.maximum.accumulate(places * clause)
        self._phrase_start = np.maximum.accumulate(places * (clause | shifted(tokens.has(flag.COMMA))))
        self._size = len(tokens)
        self.masked = self._covered(forward >> _MASK == 1)

    def _covered(self, cues: Array) -> Array:
        mask = np.zeros(self._size, bool)
        mask[expand(self._first[cues], self._end[cues])[1]] = True
        return mask

    def before(self, kind: int, tokens: Array) -> Array:
        """For each token, how far back the cue is that governs it: 1 if adjacent, 0 if there is none."""
        cue = _last(self._end[self._forward >> kind & 1 == 1], tokens)
        stop = _last(self._end[self._stops >> kind & 1 == 1], tokens)
        distance = tokens - cue + 1
        return distance * ((cue > self._clause_start[tokens]) & (cue >= stop) & (distance <= REACH[KINDS[kind]][0]))

    def after(self, kind: int, tokens: Array) -> Array:
        """The same for the cues that follow what they govern. These do not reach back over a comma."""
        firsts = self._first[self._backward >> kind & 1 == 1]
        if not len(firsts):
            return np.zeros(len(tokens), np.intp)
        cue = np.append(firsts, 0)[np.searchsorted(firsts, tokens, "right")]
        distance = cue - tokens
        ends_scope = (self._stops >> kind & 1 == 1) | (self._forward >> CAUSE & 1 == 1)
        start = np.where((distance <= 2) | (kind == FAMILY), self._clause_start[cue], self._phrase_start[cue])
        reached = (start <= tokens) & (_last(self._first[ends_scope], cue - 1) <= tokens)
        return distance * (reached & (distance > 0) & (distance <= REACH[KINDS[kind]][1]))


def _last(places: Array, tokens: Array) -> Array:
    """The last of some sorted places at or before each token, or -1."""
    return np.append(places, -1)[np.searchsorted(places, tokens, "right") - 1]
