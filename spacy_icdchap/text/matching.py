"""Finds the mentions in a batch: weighs the terms that match against each other, and gives each its codes."""

from bisect import bisect_left
from functools import cache

import numpy as np

from ..icd import get_system
from ..icd.rules import get_rules
from . import assertion as cue
from . import tokens as flag
from .arrays import (
    Array,
    KeyIndex,
    appended,
    expand,
    group_max,
    mix,
    rank_in_run,
)
from .descriptions import get_descriptions
from .mentions import FAMILY, FAMILY_CODE, PAST, PAST_CODE, PRESENT, Mentions, assess
from .reading import Reading
from .refining import refine
from .sections import SECTIONS
from .terms import Matches, Source, get_terms
from .vocabulary import Route, get_vocabulary

MOST_GAP = 4  # Other content words among a term's words
MOST_PARTIAL = 3  # Partial matches kept for one span
RARE_WORD = 6.4  # The weight of a word that names a condition even as part of a term, such as an eponym
DESCRIPTION_WEIGHT = 15.0  # Of an official description, given word for word
_PAST_SECTIONS = np.array([name.startswith("past_") for name in SECTIONS])


def find_mentions(reading: Reading, system: str) -> Mentions:
    terms = get_terms(system)
    found = terms.match(reading.words)
    is_own = terms.sources[terms.code_bounds[found.term]] & Source.OWN > 0
    matches = _compete(reading, _coherent(reading, found, is_own))
    cues, assertion = assess(reading, matches.first, matches.last)

    lacking = get_vocabulary().keys[terms.words[:, matches.term]].sum(axis=0) - matches.key
    rows, entries = expand(terms.code_bounds[matches.term], terms.code_bounds[matches.term + 1])
    rank = rank_in_run(rows)
    # A term's later codes count if it is whole, and if the note has their further qualifiers, such as "type 1".
    further = terms.qualifiers[terms.codes[entries]] & ~terms.qualifiers[terms.codes[entries - rank]]
    unsaid = further & ~_qualifiers_by_note(reading)[reading.tokens.note[matches.first[rows]]]
    wanted = (rank == 0) | (matches.coverage[rows] == 1) & (unsaid == 0)
    rows, entries, rank = rows[wanted], entries[wanted], rank[wanted]
    mentions = Mentions(**{name: vars(matches)[name] for name in Mentions.__annotations__ if name in vars(matches)})
    mentions = mentions.replace(cues=cues, assertion=assertion, lacking=lacking).take(rows)
    mentions = mentions.replace(
        code=terms.codes[entries], source=terms.sources[entries], rank=rank, origin=np.zeros_like(rank)
    )
    mentions = _with_descriptions(reading, refine(reading, mentions, system), system)
    return mentions.join(_as_history(reading, mentions, system))


def _qualifiers_by_note(reading: Reading) -> Array:
    words, said = reading.words, np.zeros(len(reading.tokens.texts), np.int64)
    bits = get_vocabulary().qualifiers[words.word]
    np.bitwise_or.at(said, reading.tokens.note[words.first[bits > 0]], bits[bits > 0])
    return said


def _with_descriptions(reading: Reading, mentions: Mentions, system: str) -> Mentions:
    """Adds the official descriptions that no plain term has found. Each replaces the mentions inside it."""
    first, last, code = get_descriptions(system).find(reading)
    if len(code):
        plain = mentions.plain
        new = ~KeyIndex(np.sort(mentions.last[plain] << 20 | mentions.code[plain])).has(last << 20 | code)
        first, last, code = first[new], last[new], code[new]
    if not len(code):
        return mentions
    rows, covered = expand(first, last + 1)
    reach = group_max(covered, last[rows], len(reading.tokens), -1)
    longest = reach[first] == last
    first, last, code = first[longest], last[longest], code[longest]
    cues, assertion = assess(reading, first, last)
    ones = np.ones_like(code)
    added = mentions.blank(len(code)).replace(
        first=first, last=last, code=code, key=mix(reading.tokens.form[first], reading.tokens.form[last]),
        source=ones * (Source.DESCRIPTION | Source.INDEX | Source.OWN), weight=ones * DESCRIPTION_WEIGHT,
        coverage=ones, routes=ones << Route.WRITTEN, cues=cues, assertion=assertion,
    )  # fmt: skip
    return mentions.take(reach[mentions.first] < mentions.last).join(added)


class _Measured(Matches):
    """Matches with the columns of the same names in Mentions, and the number of tokens that their words came from."""

    used: Array
    key: Array
    gap: Array
    commas: Array
    routes: Array


def _coherent(reading: Reading, matches: Matches, is_own: Array) -> _Measured:
    """Drops matches that are scattered, that run into a negation, or whose missing word was the condition."""
    tokens, words, vocabulary = reading.tokens, reading.words, get_vocabulary()
    first, last, found, whole = matches.first, matches.last, matches.found, matches.coverage == 1

    def inside(mask: Array) -> Array:
        totals = np.cumsum(mask)
        return totals[last] - totals[first] + mask[first]

    places = np.sort(appended(words.first, -1)[found], axis=1)
    used = (places[:, 1:] != places[:, :-1]).sum(axis=1) + (places[:, 0] >= 0)
    gap = np.maximum(inside(tokens.has(flag.WORD) & ~tokens.has(flag.FUNCTION) & ~reading.cues.masked) - used, 0)
    commas = inside(tokens.has(flag.COMMA | flag.CONJUNCTION | flag.COLON))
    denial = reading.cues.denied(last)
    lines = inside(reading.breaks.doubtful) - reading.breaks.doubtful[first]
    word = appended(words.word, -1)[found]
    commas -= _is_apposition(reading, matches, word) & (commas > 0)
    telling = vocabulary.is_condition[word].any(axis=1) & (used > 1) | (matches.weight >= RARE_WORD * used) & (
        tokens.end[last] - tokens.start[first] >= 8
    )
    kept = np.where(whole, (gap + 2 * commas <= MOST_GAP + 2) & (gap <= MOST_GAP), telling & (gap + 2 * commas <= 2))
    unlinked = reading.cues.before(last, slice(cue.UNLINKED, cue.UNLINKED + 1))[0]
    kept &= (unlinked == 0) | (unlinked > last - first)
    kept &= ((denial == 0) | (denial >= last - first)) & ((lines == 0) | whole & (gap == 0))
    # A masked phrase counts only whole, in a term of our own: "reduced ejection fraction".
    masked = appended(reading.cues.masked, False)[places] & (places != np.roll(places, 1, axis=1))
    kept &= ~masked.any(axis=1) | whole & (gap == 0) & (masked.sum(axis=1) > 1) & is_own
    routes = np.bitwise_or.reduce(appended(1 << words.route, 0)[found], axis=1)
    kept &= (routes != 1 << Route.IMPLIED) | (found[:, 1] >= 0)
    key = vocabulary.keys[word].sum(axis=1)
    measured = _Measured(**vars(matches), used=used, gap=gap, commas=commas, routes=routes, key=key).take(kept)
    return measured.take((measured.coverage == 1) | ~vocabulary.non_terms.has(measured.key))


def _is_apposition(reading: Reading, matches: Matches, word: Array) -> Array:
    """The whole terms whose last comma only sets off a site or a qualifier, as in "Cellulitis, left leg."."""
    tokens, last = reading.tokens, matches.last
    commas = appended(-1, np.flatnonzero(tokens.has(flag.COMMA)))
    comma = commas[np.searchsorted(commas, last) - 1]
    follows = appended(reading.words.first, -1)[matches.found] > comma[:, None]
    names_condition = (get_vocabulary().is_condition[word] & follows).any(axis=1)
    ends_phrase = appended((tokens.words[:, 0] < 0) | reading.opens_sentence, True)[last + 1]
    return (matches.coverage == 1) & (comma > matches.first) & ~names_condition & ends_phrase


def _strained(reading: Reading, matches: _Measured) -> Array:
    """The matches that take "pulmonary" alone from "COPD", or both "leg" and the "lower" that it implies."""
    words, strained = reading.words, np.zeros(len(matches), bool)
    rows = np.flatnonzero((matches.routes & (1 << Route.ABBREVIATED | 1 << Route.IMPLIED) > 0) & (matches.used > 1))
    is_condition = get_vocabulary().is_condition[words.word]
    found = matches.found[rows]
    place, route, condition = (appended(column, -1)[found] for column in (words.first, words.route, 1 * is_condition))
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
    places = appended(words.first, len(reading.tokens))[matches.found]
    weights = get_vocabulary().weights[words.word] * np.where(words.route == Route.IMPLIED, 0.1, 1)
    strength = matches.used + appended(weights, 0)[matches.found].sum(axis=1) / 20
    whole = matches.coverage == 1
    strained = _strained(reading, matches)
    strength -= 0.5 * strained * matches.used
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
    return matches.replace(outweighed=np.where(margin > 0.001, margin, 0)).take(
        kept & ~(strained & (matches.commas > 0))
    )


@cache
def _history_codes(system: str, kind: str) -> Array:
    table = get_system(system)
    codes = np.full(len(table.codes), -1, np.int32)
    for code, runs in get_rules(system).history_runs(kind).items():
        for start, end in zip(runs[::2], runs[1::2], strict=True):
            codes[start:end] = bisect_left(table.codes, code)
    return codes


def _as_history(reading: Reading, mentions: Mentions, system: str) -> Mentions:
    """The personal or family history codes of conditions that are past, or a relative's."""
    of_relative, assertion = mentions.assertion == FAMILY, mentions.assertion
    past = (assertion == PAST) | _PAST_SECTIONS[reading.section[mentions.first]] & (assertion == PRESENT)
    codes = np.where(of_relative, *(_history_codes(system, kind)[mentions.code] for kind in ("family", "past")))
    history = mentions.replace(
        code=codes, origin=np.where(of_relative, FAMILY_CODE, PAST_CODE), assertion=np.full_like(assertion, PRESENT)
    )
    return history.take((of_relative | past) & (codes >= 0) & mentions.plain)
