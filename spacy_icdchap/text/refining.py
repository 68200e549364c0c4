"""From a term's code to the more specific one that the words around it call for."""

from functools import cache, lru_cache

import numpy as np

from . import tokens as flag
from .arrays import (
    Array,
    appended,
    expand,
    rows_of,
    shifted,
)
from .mentions import NEGATED, REFINED, SIDED, Mentions
from .reading import Reading
from .terms import get_terms
from .vocabulary import Route, get_vocabulary

QUALIFIER_REACH = 5


def refine(reading: Reading, mentions: Mentions, system: str) -> Mentions:
    """Adds the codes that qualifiers in the same phrase lead to: a side, an acuity, a stage, a seventh character."""
    tokens, words, terms = reading.tokens, reading.words, get_terms(system)
    bits = get_vocabulary().qualifiers[words.word] * reading.readable[words.first]
    places, bits = words.first[bits > 0], bits[bits > 0]

    # Commas and conjunctions part phrases, but not in "acute and chronic", nor before a bare ", left".
    qualifies = np.zeros(len(tokens), bool)
    qualifies[places] = True
    parting = tokens.has(flag.COMMA | flag.CONJUNCTION) & ~(shifted(qualifies) & shifted(qualifies, -1))
    parts = np.flatnonzero(parting | reading.opens_sentence | reading.breaks.doubtful)
    others = np.cumsum(
        appended(
            0,
            (tokens.words[:, 0] >= 0)
            & tokens.has(flag.WORD)
            & ~qualifies
            & ~shifted(qualifies & (tokens.words[:, 0] < 0)),
        )
    )
    parts = parts[(np.diff(others[appended(parts, len(tokens))]) > 0) | reading.opens_sentence[parts]]
    edges = appended(parts, len(tokens))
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
    """The code's relative with most of the context's qualifiers, and none beyond those and the code's own."""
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
