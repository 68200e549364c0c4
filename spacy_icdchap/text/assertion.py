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
_REACH = np.array(list(REACH.values()))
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
        first, end, rows = table.search(tokens.form, clause)
        forward, backward, final, stops = roles[rows].T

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
        self.masked = np.zeros(len(tokens), bool)
        self.masked[expand(first[forward >> _MASK == 1], end[forward >> _MASK == 1])[1]] = True
        """The tokens of phrases that only seem to name a disease."""

        # All kinds share one sorted array of places, each kind in its own stretch.
        self._stretches = np.arange(len(KINDS))[:, None] << 32

        def places(bits: Array, at: Array) -> Array:
            return np.concatenate(
                [[-1], (self._stretches + at)[bits >> np.arange(len(KINDS))[:, None] & 1 == 1], [2**62]]
            )

        self._forward, self._forward_stops = places(forward, end), places(stops, end)
        self._backward, self._backward_stops = places(backward, first), places(stops | -(forward >> CAUSE & 1), first)
        counted = np.arange(len(tokens))
        self._clause_start = np.maximum.accumulate(counted * clause)
        self._phrase_start = np.maximum.accumulate(counted * (clause | shifted(tokens.has(flag.COMMA))))

    def before(self, tokens: Array, kinds: slice = slice(None)) -> Array:
        """[kind, token]: how far back the cue is that governs the token: 1 if adjacent, 0 if there is none."""
        places = self._stretches[kinds] + tokens
        cue = _last(self._forward, places)
        distance = places - cue + 1
        in_clause = distance <= np.minimum(tokens - self._clause_start[tokens], _REACH[kinds, :1])
        return distance * (in_clause & (cue >= _last(self._forward_stops, places)))

    def denied(self, tokens: Array) -> Array:
        return self.before(tokens, slice(NEGATED, NEGATED + 1))[0]

    def after(self, tokens: Array) -> Array:
        """The same for the cues that follow what they govern. Few of these reach back over a comma."""
        places = self._stretches + tokens
        distance = self._backward[np.searchsorted(self._backward, places, "right")] - places
        distance *= distance <= _REACH[:, 1:]
        wide = (distance <= 2) | (self._stretches >> 32 == FAMILY)
        start = np.where(wide, self._clause_start[tokens + distance], self._phrase_start[tokens + distance])
        return distance * ((start <= tokens) & (_last(self._backward_stops, places + distance - 1) <= places))


def _last(places: Array, asked: Array) -> Array:
    """The last of some sorted places at or before each one asked."""
    return places[np.searchsorted(places, asked, "right") - 1]
