"""Whether the note asserts what it mentions: cues govern their clause, up to a word that ends their scope."""

from collections import defaultdict
from functools import cache
from itertools import takewhile

import numpy as np

from ..wordlists import read_phrases
from . import tokens as flag
from .arrays import Array, Columns, expand, shifted
from .phrases import PhraseTable
from .tokens import Tokens
from .words import forms_of, stable_hash

# For each kind of cue: how many tokens it reaches forward, and backward.
REACH = {
    "negated": (32, 10),
    "hypothetical": (30, 1),
    "family": (24, 12),
    "uncertain": (10, 5),
    "past": (20, 6),
    "resolved": (4, 4),
    "unlinked": (6, 0),
    "cause": (4, 0),
    "affirmed": (5, 0),
}
KINDS = tuple(REACH)
NEGATED, HYPOTHETICAL, FAMILY, UNCERTAIN, PAST, RESOLVED, UNLINKED, CAUSE, AFFIRMED = range(len(KINDS))

NEAR = 3  # Tokens between a negation and a cue that carries it on
AROUND = 6  # Tokens read on each side of a relative
_LEAD_INS = {NEGATED: 1, HYPOTHETICAL: 4}  # Cues that govern a list, if its colon is among this many tokens after them
_LISTED = np.isin(range(len(KINDS)), (NEGATED, FAMILY))  # After a comma, these cues are one item of a list.
_MARKS = flag.COMMA | flag.AND | flag.OR | flag.OPENING | flag.BRACKET
_FORWARD_REACH = np.array([forward for forward, _ in REACH.values()])
_KIND_BITS = 1 << np.arange(len(KINDS))[:, None]
_STRETCH = 32  # All kinds share one sorted array of places: a place is `kind << _STRETCH | token`.
_STRETCHES = np.arange(len(KINDS))[:, None] << _STRETCH
_BEYOND = 2**62

_ROLES = {
    ">": "forward",
    "<": "backward",
    ".": "final",
    "stop": "stops",
    "subject": "subject",
    "predicate": "predicate",
}
_TRAITS = ("mask", "title", "relative", "narrow", "either", "unless_wide")


class _Found(Columns):
    """The cues in a batch. Roles are sets of kinds, as bits; traits are 0 or 1. cues.tsv says what each means."""

    first: Array
    end: Array
    forward: Array
    backward: Array
    final: Array
    stops: Array
    subject: Array
    predicate: Array
    mask: Array
    title: Array
    relative: Array
    narrow: Array
    either: Array
    unless_wide: Array


@cache
def _cue_table() -> tuple[PhraseTable[dict[str, int]], dict[str, int], Array]:
    """The cues, the row of each role and trait, and a column of those for each cue."""
    cues: dict[tuple[str, ...], dict[str, int]] = defaultdict(lambda: dict.fromkeys([*_ROLES.values(), *_TRAITS], 0))
    for label, phrase in read_phrases("cues"):
        for parts in map(str.split, [] if label.startswith("words") else label.split(", ")):
            cue = cues[forms_of(phrase)]
            kinds = sum(1 << kind for kind, name in enumerate(KINDS) if name in parts or "all" in parts)
            for part in parts:
                if part in _ROLES:
                    cue[_ROLES[part]] |= kinds
                elif part in _TRAITS:
                    cue[part] = 1
    names = {name: row for row, name in enumerate([*_ROLES.values(), *_TRAITS])}
    return PhraseTable(cues), names, np.array([list(cue.values()) for cue in cues.values()]).T.copy()


@cache
def _words(*names: str) -> frozenset[int]:
    """The forms of some classes of words in cues.tsv."""
    labels = [f"words {name}" for name in names]
    return frozenset(stable_hash(forms_of(word)[0]) for label, word in read_phrases("cues") if label in labels)


def _next(places: Array, asked: Array) -> Array:
    """The first of some sorted places at or after each one asked. There must be one."""
    return places[places.searchsorted(asked)]


def _last(places: Array, asked: Array) -> Array:
    """The last at or before each one asked; if there is none, the last of all."""
    return places[places.searchsorted(asked, "right") - 1]


class Cues:
    """The scopes of the cues in a batch. `clause` marks the tokens that no scope runs into."""

    def __init__(self, tokens: Tokens, clause: Array) -> None:
        table, names, columns = _cue_table()
        first, end, rows = table.search(tokens.form, clause)
        found = _Found(first=first, end=end, **dict(zip(names, columns.take(rows, axis=1), strict=True)))
        # One more token, which has every flag, ends every search.
        self._tokens, self._flags = tokens, np.concatenate([tokens.flags, [-1]])
        clauses = np.concatenate([clause.nonzero()[0], [len(tokens)]])
        at = clauses.searchsorted(end)
        self._clause_start, self._clause_end = clauses[at - 1], clauses[at]
        self._marks = (self._flags & _MARKS != 0).nonzero()[0]
        separator = _last(self._places(flag.COMMA | flag.AND), first)
        self._phrase_start = np.maximum((separator + 1) * (separator <= first), self._clause_start)

        self.masked = np.zeros(len(tokens), bool)
        """The tokens of phrases that only seem to name a disease, and names such as that of Dr. Parkinson."""
        if (masks := found.mask.nonzero()[0]).size:
            self.masked[expand(first[masks], end[masks])[1]] = True
        for cue in found.title.nonzero()[0].tolist():
            title, name = self._flags[first[cue]], self._flags[end[cue]]
            if title & flag.TITLE and title & name & flag.CAPITAL and end[cue] < self._clause_end[cue]:
                self.masked[end[cue]] = True

        self._choose_directions(found)
        self._read_relatives(found)
        self._starts, self._limits = self._forward_scopes(found)
        self._ends, self._floors = self._backward_scopes(found)

    def before(self, tokens: Array, kinds: slice = slice(None)) -> Array:
        """[kind, token]: how far back the cue is that governs the token: 1 if adjacent, 0 if there is none."""
        places = _STRETCHES[kinds] + tokens
        cue = self._starts.searchsorted(places, "right") - 1
        return (places - self._starts[cue] + 1) * (places < self._limits[cue])

    def denied(self, tokens: Array) -> Array:
        return self.before(tokens, slice(NEGATED, NEGATED + 1))[0]

    def after(self, tokens: Array) -> Array:
        """The same for the cues that follow what they govern."""
        places = _STRETCHES + tokens
        cue = self._ends.searchsorted(places, "right")
        return (self._ends[cue] - places) * (places >= self._floors[cue])

    def _places(self, marks: int) -> Array:
        return self._marks[self._flags[self._marks] & marks != 0]

    def _choose_directions(self, found: _Found) -> None:
        """Most cues look one way only: "ruled out" looks back at the end of a phrase, and forward before a word."""
        following, one_way = self._flags[found.end], found.either == 0
        closes = (self._clause_end == found.end) | (following & (flag.STOP | flag.COMMA | flag.BRACKET) != 0)
        before_word = (following & (flag.WORD | flag.FUNCTION) == flag.WORD) & ~closes
        looks_ahead = (before_word | (found.first == self._clause_start)) & one_way
        gap = found.first - shifted(found.end)
        overlapped = shifted(found.forward * (gap < 0), -1)  # "was negative" in "was negative for"
        found.backward = (found.backward | found.final * closes) & ~(found.forward * looks_ahead | overlapped)
        found.forward = found.forward & ~(found.backward * one_way)

        # In "not consistent with" or "no history of", the second cue carries the first one on.
        follows_closely = gap <= np.minimum(found.first - self._phrase_start, NEAR)
        after_negation = follows_closely & (shifted(found.forward) & 1 << NEGATED != 0)
        found.stops[after_negation & (found.forward & ~(1 << CAUSE) != 0)] = 0

    def _read_relatives(self, found: _Found) -> None:
        """A relative is a cue in "mother has", "mother's" and "in her mother"; not in "her mother brought her in"."""
        forms = self._tokens.form
        for cue in found.relative.nonzero()[0].tolist():
            first, end, low, high = found.first[cue], found.end[cue], self._clause_start[cue], self._clause_end[cue]
            earlier = forms[max(first - AROUND, low) : first].tolist()
            while earlier and earlier[-1] in _words("modifier"):
                earlier.pop()
            governor = earlier[-1] if earlier else None
            later = list(
                takewhile(_words("link", "filler").__contains__, forms[end : min(end + AROUND, high)].tolist())
            )
            links = [place for place, form in enumerate(later, 1) if form in _words("link")]
            is_companion = governor in _words("companion") and _words("pronoun").isdisjoint(later)
            if self._flags[end - 1] & flag.POSSESSIVE:
                found.forward[cue], found.narrow[cue] = 1 << FAMILY, 1
            elif governor in _words("bearer") or (governor in _words("label") and end == high):
                found.backward[cue], found.first[cue] = 1 << FAMILY, max(first - AROUND, low) + len(earlier) - 1
            elif links and not is_companion:
                found.forward[cue], found.end[cue] = 1 << FAMILY, end + links[-1]

    def _forward_scopes(self, found: _Found) -> tuple[Array, Array]:
        """The place where each scope starts, and the place after it."""
        cues = found.forward.nonzero()[0]
        kind, among = (found.forward[cues] & _KIND_BITS).nonzero()
        cue = cues[among]
        first, end, limit = found.first[cue], found.end[cue], self._clause_end[cue]

        bracket = _next(self._places(flag.OPENING | flag.BRACKET), end)
        limit = np.where((self._flags[bracket] & flag.BRACKET != 0) & (bracket < limit), bracket, limit)
        for scope in (self._flags[limit - 1] & flag.COLON).nonzero()[0].tolist():
            if 0 < limit[scope] - end[scope] <= _LEAD_INS.get(kind[scope], 0):
                limit[scope] = self._list_end(int(limit[scope]))

        # "Sepsis without shock, hypertension" is two items, but "without fever, chills or cough" is one list.
        narrow = found.narrow[cue] == 1
        is_item = (self._flags[first - 1] & flag.COMMA != 0) & (first > self._clause_start[cue]) & _LISTED[kind]
        has_alternatives = _next(self._places(flag.OR), end) < limit
        np.minimum(limit, _next(self._places(flag.COMMA), end), out=limit, where=(narrow | is_item) & ~has_alternatives)

        # In "no cough, cellulitis improving", the last phrase is a statement of its own.
        stretch = kind << _STRETCH
        stops = _spread((found.stops, found.end), (found.predicate, self._phrase_start))
        starts = stretch + end
        limits = np.minimum(stretch + np.minimum(limit, end + _FORWARD_REACH[kind]), _next(stops, starts + 1))
        breaks = np.concatenate([found.end[found.unless_wide == 1], [len(self._flags)]])
        np.minimum(limits, stretch + _next(breaks, end + 1), out=limits, where=narrow)
        order = starts.argsort(kind="stable")
        return np.concatenate([[-1], starts[order]]), np.maximum.accumulate(np.concatenate([[-1], limits[order]]))

    def _list_end(self, start: int) -> int:
        """After "no evidence of:" or "return if you have:", a scope takes in the marked lines that follow."""
        flags, tokens = self._flags, self._tokens
        stop = min(start + REACH["negated"][0], int(tokens.bounds[tokens.note[start - 1] + 1]))
        for token in range(start, stop):
            unmarked_line = flags[token - 1] & flag.LINE and not flags[token] & (flag.BULLET | flag.NUMBER)
            if unmarked_line or (token > start and flags[token - 1] & flag.BLANK):
                return token
        return stop

    def _backward_scopes(self, found: _Found) -> tuple[Array, Array]:
        """The place of each cue that looks back, and the first place in its scope."""
        scopes = []
        stops = found.stops | -(found.forward >> CAUSE & 1) | found.forward & 1 << FAMILY
        for cue in found.backward.nonzero()[0].tolist():
            kinds, first, clause_start = int(found.backward[cue]), int(found.first[cue]), int(self._clause_start[cue])
            opening, start = first, clause_start
            if not kinds & (1 << FAMILY | 1 << HYPOTHETICAL):
                opening, start = self._find_subject(first, int(found.end[cue]), clause_start)
            for kind in [kind for kind in range(len(KINDS)) if kinds >> kind & 1]:
                floor, other = max(start, opening - REACH[KINDS[kind]][1]), cue - 1
                while other >= 0 and (place := found.first[other]) > floor:
                    if place < opening and stops[other] >> kind & 1:
                        floor = place
                    elif found.subject[other] >> kind & 1:
                        floor = place - 1  # Right after a condition, a test is for it: "DVT ultrasound was negative".
                    other -= 1
                scopes.append((kind << _STRETCH | first, kind << _STRETCH | floor))
        ends, floors = np.array([*sorted(scopes), (_BEYOND, _BEYOND)]).T.copy()
        return ends, floors

    def _find_subject(self, first: int, end: int, clause_start: int) -> tuple[int, int]:
        """Where a cue opens, as at the comma of ", which was later ruled out", and where its subject may start."""
        low = max(clause_start, first - REACH["negated"][0])
        forms, flags, at = self._tokens.form[low:end].tolist(), self._flags[low:first].tolist(), first - low
        while at and (forms[at - 1] in _words("lead") or flags[at - 1] & flag.PAUSE):
            at -= 1
        parting = flag.PAUSE | flag.AND
        if not _words("plural").isdisjoint(forms[at:]):
            is_bare_list = not any(each & (flag.FUNCTION | flag.CONJUNCTION) == flag.FUNCTION for each in flags[:at])
            parting &= ~(flag.AND | flag.COMMA * is_bare_list)
        start = next((place + 1 for place in reversed(range(at)) if flags[place] & parting), 0)
        return low + at, low + start


def _spread(*stops: tuple[Array, Array]) -> Array:
    """The sorted places of stops that are given as (their kinds, their tokens)."""
    kinds, tokens = map(np.concatenate, zip(*stops, strict=True))
    places = np.concatenate([(_STRETCHES + tokens)[kinds & _KIND_BITS != 0], [_BEYOND]])
    places.sort(kind="stable")
    return places
