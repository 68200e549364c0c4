"""Mentions: the places where a batch's words name codes, and whether the note asserts them."""

from functools import cache, lru_cache

import numpy as np

from ..icd import get_system
from ..icd.rules import get_rules
from . import assertion as cue
from . import tokens as flag
from .arrays import (
    Array,
    Columns,
    expand,
    group_max,
    rank_in_run,
    rows_of,
    run_starts,
    shifted,
)
from .reading import Reading
from .sections import SECTIONS
from .terms import Matches, Source, get_terms
from .vocabulary import Route, get_vocabulary
from .words import stable_hash

ASSERTIONS = ("present", "uncertain", "past", "hypothetical", "family", "negated")
PRESENT, UNCERTAIN, PAST, HYPOTHETICAL, FAMILY, NEGATED = range(len(ASSERTIONS))
ORIGINS = ("term", "refined", "sided", "past", "family", "label", "learned", "whole note")
TERM, REFINED, SIDED, PAST_CODE, FAMILY_CODE, LABEL, LEARNED, WHOLE_NOTE = range(len(ORIGINS))

MOST_GAP = 4  # Other content words among a term's words
MOST_PARTIAL = 3  # Partial matches kept for one span
RARE_WORD = 6.4  # The weight of a word that names a condition even as part of a term, such as an eponym
QUALIFIER_REACH = 5
_PAST_SECTIONS = np.array([name.startswith("past_") for name in SECTIONS])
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

    def distinct_plain(self) -> Array:
        """The rows of the plain mentions in order, less any that overlaps a shorter one of its code."""
        rows = np.flatnonzero(self.plain)
        rows = rows[np.lexsort((-self.first[rows], self.last[rows], self.code[rows]))]
        rows = rows[run_starts(self.code[rows]) | (self.first[rows] > shifted(self.last[rows]))]
        return rows[np.argsort(self.first[rows], kind="stable")]

    def blank(self, size: int) -> "Mentions":
        return Mentions(
            **{name: np.zeros((size, *column.shape[1:]), column.dtype) for name, column in vars(self).items()}
        )


def find_mentions(reading: Reading, system: str) -> Mentions:
    terms = get_terms(system)
    matches = _compete(reading, _coherent(reading, terms.match(reading.words)))
    cues, assertion = assess(reading, matches.first, matches.last)

    lacking = get_vocabulary().keys[terms.words[:, matches.term]].sum(axis=0) - matches.key
    rows, entries = expand(terms.code_bounds[matches.term], terms.code_bounds[matches.term + 1])
    rank = rank_in_run(rows)
    wanted = (rank == 0) | (matches.coverage[rows] == 1)
    rows, entries, rank = rows[wanted], entries[wanted], rank[wanted]
    mentions = Mentions(**{name: vars(matches)[name] for name in Mentions.__annotations__ if name in vars(matches)})
    mentions = mentions.replace(cues=cues, assertion=assertion, lacking=lacking).take(rows)
    mentions = mentions.replace(
        code=terms.codes[entries], source=terms.sources[entries], rank=rank, origin=np.zeros_like(rank)
    )
    mentions = _refine(reading, mentions, system)
    return mentions.join(*(_as_history(reading, mentions, system, origin) for origin in (PAST_CODE, FAMILY_CODE)))


class _Measured(Matches):
    """Matches with the columns of the same names in Mentions, and the number of tokens that their words came from."""

    used: Array
    gap: Array
    commas: Array
    routes: Array


def _coherent(reading: Reading, matches: Matches) -> _Measured:
    """Drops matches that are scattered, that run into a negation, or whose missing word was the condition."""
    tokens, words, vocabulary = reading.tokens, reading.words, get_vocabulary()
    first, last, found, whole = matches.first, matches.last, matches.found, matches.coverage == 1

    def inside(mask: Array) -> Array:
        totals = np.cumsum(mask)
        return totals[last] - totals[first] + mask[first]

    places = np.sort(np.append(words.first, -1)[found], axis=1)
    used = (places[:, 1:] != places[:, :-1]).sum(axis=1) + (places[:, 0] >= 0)
    gap = np.maximum(inside(tokens.has(flag.WORD) & ~tokens.has(flag.FUNCTION)) - used, 0)
    commas = inside(tokens.has(flag.COMMA | flag.CONJUNCTION | flag.COLON))
    denial = reading.cues.denied(last)
    lines = inside(reading.breaks.doubtful) - reading.breaks.doubtful[first]
    word = np.append(words.word, -1)[found]
    telling = vocabulary.is_condition[word].any(axis=1) & (used > 1) | (matches.weight >= RARE_WORD * used) & (
        tokens.end[last] - tokens.start[first] >= 8
    )
    kept = np.where(whole, (gap + 2 * commas <= MOST_GAP + 2) & (gap <= MOST_GAP), telling & (gap + 2 * commas <= 2))
    kept &= ((denial == 0) | (denial >= last - first)) & ((lines == 0) | whole & (gap == 0))
    routes = np.bitwise_or.reduce(np.append(1 << words.route, 0)[found], axis=1)
    kept &= (routes != 1 << Route.IMPLIED) | (found[:, 1] >= 0)
    key = vocabulary.keys[word].sum(axis=1)
    measured = _Measured(**vars(matches), used=used, gap=gap, commas=commas, routes=routes, key=key).take(kept)
    return measured.take((measured.coverage == 1) | ~np.isin(measured.key, vocabulary.non_terms))


def _strained(reading: Reading, matches: _Measured) -> Array:
    """The matches that take "pulmonary" alone from "COPD", or both "leg" and the "lower" that it implies."""
    words, strained = reading.words, np.zeros(len(matches), bool)
    rows = np.flatnonzero((matches.routes & (1 << Route.ABBREVIATED | 1 << Route.IMPLIED) > 0) & (matches.used > 1))
    is_condition = get_vocabulary().is_condition[words.word]
    found = matches.found[rows]
    place, route, condition = (np.append(column, -1)[found] for column in (words.first, words.route, is_condition))
    together = place[:, :, None] == place[:, None, :]
    names_condition = np.bincount(words.first[is_condition], minlength=len(reading.tokens)) > 0
    borrowed = (
        (route == Route.ABBREVIATED) & names_condition[place] & ~(together & (condition[:, None] == 1)).any(axis=2)
    )
    doubled = (route == Route.IMPLIED) & (together & (route[:, None] == Route.WRITTEN) & (condition[:, None] == 0)).any(
        axis=2
    )
    strained[rows] = (borrowed | doubled).any(axis=1)
    return strained


def _compete(reading: Reading, matches: _Measured) -> _Measured:
    """Keeps whole terms, and the best partial ones that say more than a whole one. Adds `outweighed`.

    A match is stronger for each token that it explains, then by the weight of the words as written.
    """
    words = reading.words
    places = np.append(words.first, len(reading.tokens))[matches.found]
    weights = get_vocabulary().weights[words.word] * np.where(words.route == Route.IMPLIED, 0.1, 1)
    strength = matches.used + np.append(weights, 0)[matches.found].sum(axis=1) / 20
    whole = matches.coverage == 1
    strength -= 0.5 * _strained(reading, matches) * matches.used
    tight = whole & (matches.gap <= 1) & (matches.commas == 0)
    strongest = group_max(places[tight].ravel(), np.repeat(strength[tight], places.shape[1]), len(reading.tokens) + 1)
    strongest[-1] = np.inf
    margin = strongest[places].min(axis=1) - strength
    partial = np.flatnonzero(~whole & (margin < -0.001))
    spans = matches.first[partial] << 8 | (matches.last - matches.first)[partial]
    order = np.lexsort((matches.term[partial], -matches.coverage[partial], spans))
    kept = whole & (
        (margin <= 0.001) | (matches.routes >> Route.IMPLIED & 1 == 0) | (margin >= 0.9) & (matches.used > 1)
    )
    kept[partial[order][rank_in_run(spans[order]) < MOST_PARTIAL]] = True
    return matches.replace(outweighed=np.where(margin > 0.001, margin, 0)).take(kept)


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


def _refine(reading: Reading, mentions: Mentions, system: str) -> Mentions:
    """Adds the codes that qualifiers in the same phrase lead to: a side, an acuity, a stage, a seventh character."""
    tokens, words, terms = reading.tokens, reading.words, get_terms(system)
    bits = get_vocabulary().qualifiers[words.word]
    places, bits = words.first[bits > 0], bits[bits > 0]

    # Commas and conjunctions part phrases, but not in "acute and chronic", nor before a bare ", left".
    qualifies = np.zeros(len(tokens), bool)
    qualifies[places] = True
    parts = tokens.has(flag.COMMA | flag.CONJUNCTION) & ~(shifted(qualifies) & shifted(qualifies, -1))
    parts = np.flatnonzero(parts | reading.opens_sentence | reading.breaks.doubtful)
    others = np.cumsum(
        np.append(
            0,
            (tokens.words[:, 0] >= 0)
            & tokens.has(flag.WORD)
            & ~qualifies
            & ~shifted(qualifies & (tokens.words[:, 0] < 0)),
        )
    )
    parts = parts[(np.diff(others[np.append(parts, len(tokens))]) > 0) | reading.opens_sentence[parts]]
    edges = np.append(parts, len(tokens))
    low = np.maximum(edges[np.searchsorted(parts, mentions.first, "right") - 1], mentions.first - QUALIFIER_REACH)
    high = np.minimum(edges[np.searchsorted(parts, mentions.last, "right")], mentions.last + QUALIFIER_REACH + 3)

    rows, near = expand(np.searchsorted(places, low), np.searchsorted(places, high))
    denied = reading.cues.denied(places) > 0
    agree = ~denied[near] | (mentions.assertion[rows] == NEGATED)
    context = np.zeros(len(mentions), np.int64)
    np.bitwise_or.at(context, rows[agree], bits[near[agree]])
    refined = _specify(system, mentions.code, context)
    changed = refined != mentions.code
    mentions = mentions.replace(superseded=np.zeros_like(changed), distance=np.zeros_like(mentions.first))
    added = mentions.replace(code=refined, origin=np.full_like(mentions.origin, REFINED)).take(changed)

    # Where a condition has no code for both sides, it takes one for each.
    (left, right), both = _sides()
    twice = np.flatnonzero((context & both > 0) | (context & left > 0) & (context & right > 0))
    twice = twice[terms.qualifiers[refined[twice]] & both == 0]
    rows, side = np.tile(twice, 2), np.repeat([left, right], len(twice))
    each = _specify(system, mentions.code[rows], context[rows] & ~(left | right | both) | side)
    each_side = mentions.take(rows).replace(code=each, origin=np.full(len(rows), REFINED))
    added = added.join(each_side.take((each != mentions.code[rows]) & (each != refined[rows])))

    # The side is often given once, and taken as read from then on.
    sides = left | right | both
    places, bits = places[bits & sides > 0], bits[bits & sides > 0]
    unsided = (
        np.flatnonzero((context & sides == 0) & (mentions.outweighed == 0) & (mentions.coverage == 1))
        if len(places)
        else places
    )
    first = mentions.first[unsided]
    after = np.minimum(np.searchsorted(places, first), len(places) - 1)
    nearest = np.where(
        reading.sentence[places[after]] == reading.sentence[first],
        after,
        np.maximum(np.searchsorted(places, first) - 1, 0),
    )
    given = (tokens.note[places[nearest]] == tokens.note[first]) & (
        (places[nearest] < first) | (reading.sentence[places[nearest]] == reading.sentence[first])
    )
    sided = mentions.take(unsided).replace(
        code=_specify(system, refined[unsided], bits[nearest] * given), origin=np.full(len(first), SIDED)
    )
    sided = sided.replace(distance=np.abs(places[nearest] - first)).take(sided.code != refined[unsided])
    return mentions.replace(superseded=changed).join(added, sided)


def _specify(system: str, codes: Array, context: Array) -> Array:
    terms, codes = get_terms(system), codes.copy()
    context = context & terms.family_qualifiers[terms.families[codes]]
    asked = np.flatnonzero(context & ~terms.qualifiers[codes])
    codes[asked] = [_most_specific(system, *key) for key in rows_of(codes[asked], context[asked])]
    return codes


@cache
def _sides() -> tuple[tuple[int, int], int]:
    vocabulary = get_vocabulary()
    left, right, both = (
        int(vocabulary.qualifiers[vocabulary.expand(side, Route.WRITTEN)[0][0]])
        for side in ("left", "right", "bilateral")
    )
    return (left, right), both


@lru_cache(2**16)
def _most_specific(system: str, code: int, context: int) -> int:
    """The code's relative that has most of the context's qualifiers, and none that neither the context nor the code has."""
    terms, (sides, both) = get_terms(system), _sides()
    context |= both if context & sum(sides) == sum(sides) else 0
    own = int(terms.qualifiers[code])
    relatives = terms.family(code)
    best, merit = code, ((own & context).bit_count(), np.inf)
    for relative, bits in rows_of(relatives, terms.qualifiers[relatives]):
        if not bits & ~(context | own) and not own & context & ~bits:
            rating = ((bits & context).bit_count() + 0.5 * bool(bits & context & both), (bits & own).bit_count())
            if rating > merit:
                best, merit = relative, rating
    return best


@cache
def _history_codes(system: str, kind: str) -> Array:
    table = get_system(system)
    codes = np.full(len(table.codes), -1, np.int32)
    for code, runs in get_rules(system).history_runs(kind).items():
        for start, end in zip(runs[::2], runs[1::2], strict=True):
            codes[start:end] = table.position(code)
    return codes


def _as_history(reading: Reading, mentions: Mentions, system: str, origin: int) -> Mentions:
    """The personal or family history codes of conditions that are past, or a relative's."""
    listed = _PAST_SECTIONS[reading.section[mentions.first]]
    fits = (
        mentions.assertion == FAMILY
        if origin == FAMILY_CODE
        else (mentions.assertion == PAST) | listed & (mentions.assertion == PRESENT)
    )
    codes = _history_codes(system, ORIGINS[origin])[mentions.code]
    history = mentions.replace(code=codes, origin=np.full_like(mentions.origin, origin)).take(
        fits & mentions.plain & (codes >= 0)
    )
    return history.replace(assertion=np.full_like(history.assertion, PRESENT))
