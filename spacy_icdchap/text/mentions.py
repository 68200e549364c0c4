"""Mentions: the places where a batch's words name codes, and whether the note asserts them."""

from functools import cache, lru_cache

import numpy as np

from ..icd import get_system
from ..icd.rules import get_rules
from . import assertion as cue
from . import tokens as flag
from .arrays import Array, Columns, expand, group_max, rank_in_run, run_starts, shifted
from .reading import Reading
from .sections import SECTIONS
from .terms import Matches, Source, get_terms
from .vocabulary import Route, get_vocabulary
from .words import stable_hash

ASSERTIONS = ("present", "uncertain", "past", "hypothetical", "family", "negated")
PRESENT, UNCERTAIN, PAST, HYPOTHETICAL, FAMILY, NEGATED = range(len(ASSERTIONS))
ORIGINS = ("term", "refined", "past", "family", "label", "learned", "whole note")
TERM, REFINED, PAST_CODE, FAMILY_CODE, LABEL, LEARNED, WHOLE_NOTE = range(len(ORIGINS))

MOST_GAP = 4  # Other content words among a term's words
MOST_PARTIAL = 3  # Partial matches kept for one span
QUALIFIER_REACH = 5
_PATIENT = [stable_hash(word) for word in ("patient", "pt")]


class Mentions(Columns):
    """A row for each span and code. `first` and `last` are tokens of the batch, both included."""

    first: Array
    last: Array
    code: Array  # The position in the system's table
    origin: Array  # An index into ORIGINS
    key: Array  # A hash of the words found
    source: Array  # Source flags
    rank: Array  # Among the term's codes
    weight: Array  # Of the words found
    coverage: Array  # 1 if all of the term's words were found
    gap: Array
    commas: Array  # and conjunctions, inside the span
    routes: Array  # A bit for each Route by which a word was found
    outweighed: Array  # By how much a whole term that takes in all of these words is heavier
    superseded: Array  # Whether qualifiers nearby lead to a more specific code
    cues: Array  # [mention, kind]: the distance to the cue that governs it, or 0
    assertion: Array  # An index into ASSERTIONS

    @property
    def plain(self) -> Array:
        """The mentions that a reader would take at face value: a whole term, its first code, nothing longer."""
        direct = (self.origin <= REFINED) & (self.rank == 0) & (self.source & Source.CATCH_ALL == 0)
        return direct & (self.coverage == 1) & (self.outweighed == 0) & ~self.superseded & (self.gap <= 1)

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
    matches, gap, commas = _coherent(reading, terms.match(reading.words))
    kept, outweighed = _compete(reading, matches, gap + commas)
    matches, gap, commas, outweighed = matches.take(kept), gap[kept], commas[kept], outweighed[kept]
    cues, assertion = assess(reading, matches.first, matches.last)
    routes = np.bitwise_or.reduce(np.append(1 << reading.words.route, 0)[matches.found], axis=1)

    rows, entries = expand(terms.code_bounds[matches.term], terms.code_bounds[matches.term + 1])
    rank = rank_in_run(rows)
    wanted = (rank == 0) | (matches.coverage[rows] == 1)
    rows, entries, rank = rows[wanted], entries[wanted], rank[wanted]
    by_match = {name: getattr(matches, name) for name in ("first", "last", "weight", "coverage")}
    by_match["key"] = get_vocabulary().keys[np.append(reading.words.word, -1)[matches.found]].sum(axis=1)
    by_match |= {
        "gap": gap,
        "commas": commas,
        "routes": routes,
        "outweighed": outweighed,
        "cues": cues,
        "assertion": assertion,
    }
    mentions = Mentions(**by_match).take(rows)
    mentions = mentions.replace(
        code=terms.codes[entries], source=terms.sources[entries], rank=rank, origin=np.zeros_like(rank)
    )
    mentions = _refine(reading, mentions, system)
    return mentions.join(*(_as_history(reading, mentions, system, origin) for origin in (PAST_CODE, FAMILY_CODE)))


def _coherent(reading: Reading, matches: Matches) -> tuple[Matches, Array, Array]:
    """Drops matches that are scattered, or that run into a negation. Also gives their gaps and commas."""
    tokens, first, last = reading.tokens, matches.first, matches.last

    def inside(mask: Array) -> Array:
        totals = np.cumsum(mask)
        return totals[last] - totals[first] + mask[first]

    content = tokens.has(flag.WORD) & ~tokens.has(flag.FUNCTION)
    places = np.sort(np.append(reading.words.first, -1)[matches.found], axis=1)
    used = (places[:, 1:] != places[:, :-1]).sum(axis=1) + (places[:, 0] >= 0)
    gap = np.maximum(inside(content) - used, 0)
    commas = inside(tokens.has(flag.COMMA | flag.CONJUNCTION | flag.COLON))
    denial = reading.cues.before(cue.NEGATED, last)
    split = (denial > 0) & (denial <= last - first - 1)
    lines = inside(reading.breaks.doubtful) - reading.breaks.doubtful[first]
    whole = matches.coverage == 1
    kept = (
        ~split
        & (gap + 2 * commas <= np.where(whole, MOST_GAP + 2, 2))
        & (gap <= MOST_GAP)
        & ((lines == 0) | whole & (gap == 0))
    )
    return matches.take(kept), gap[kept], commas[kept]


def _compete(reading: Reading, matches: Matches, scatter: Array) -> tuple[Array, Array]:
    """Keeps whole terms, and the best partial ones that say more than a whole one. Also gives `outweighed`."""
    places = np.append(reading.words.first, len(reading.tokens))[matches.found]
    whole = matches.coverage == 1
    tight = whole & (scatter <= 1)
    heaviest = group_max(
        places[tight].ravel(), np.repeat(matches.weight[tight], places.shape[1]), len(reading.tokens) + 1
    )
    heaviest[-1] = np.inf
    margin = heaviest[places].min(axis=1) - matches.weight
    partial = np.flatnonzero(~whole & (margin < -0.01))
    spans = matches.first[partial] << 8 | (matches.last - matches.first)[partial]
    order = np.lexsort((matches.term[partial], -matches.coverage[partial], spans))
    kept = whole.copy()
    kept[partial[order][rank_in_run(spans[order]) < MOST_PARTIAL]] = True
    return np.flatnonzero(kept), np.where(margin > 0.01, margin, 0)


def assess(reading: Reading, first: Array, last: Array) -> tuple[Array, Array]:
    """For each span: the distance to each kind of cue, and its assertion."""
    cues, tokens = reading.cues, reading.tokens
    before = np.stack([cues.before(kind, first) for kind in range(len(cue.KINDS))], axis=1)
    after = np.stack([cues.after(kind, last) for kind in range(len(cue.KINDS))], axis=1)
    distance = np.where((before == 0) | (after > 0) & (after < before), after, before)
    has = distance.T > 0

    # A family history ends with its paragraph, and does not hold what is said of the patient.
    paragraph = np.cumsum(shifted(tokens.has(flag.BLANK)))
    of_patient = np.zeros(len(tokens), bool)
    of_patient[reading.sentence[np.isin(tokens.form, _PATIENT)]] = True
    in_family = reading.section[first] == SECTIONS.index("family_history")
    in_family &= (paragraph[first] == paragraph[reading.section_body[first]]) & ~of_patient[reading.sentence[first]]
    questioned = tokens.form[first - 1] == stable_hash("?")
    questioned &= ~tokens.has(flag.SPACE)[first - 1] & ~tokens.opens_note[first]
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
    return distance, assertion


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
    denied = reading.cues.before(cue.NEGATED, places) > 0
    agree = ~denied[near] | (mentions.assertion[rows] == NEGATED)
    context = np.zeros(len(mentions), np.int64)
    np.bitwise_or.at(context, rows[agree], bits[near[agree]])
    asked = np.flatnonzero(context & ~terms.qualifiers[mentions.code])
    refined = mentions.code.copy()
    refined[asked] = [
        _most_specific(system, *key) for key in zip(refined[asked].tolist(), context[asked].tolist(), strict=True)
    ]
    changed = refined != mentions.code
    mentions = mentions.replace(superseded=np.zeros_like(changed))
    added = mentions.replace(code=refined, origin=np.full_like(mentions.origin, REFINED)).take(changed)
    return mentions.replace(superseded=changed).join(added)


@cache
def _sides() -> tuple[int, int]:
    vocabulary = get_vocabulary()
    left, right, both = (
        int(vocabulary.qualifiers[vocabulary.expand(side, Route.WRITTEN)[0][0]])
        for side in ("left", "right", "bilateral")
    )
    return left | right, both


@lru_cache(2**16)
def _most_specific(system: str, code: int, context: int) -> int:
    """The code's relative that has most of the context's qualifiers, and none that neither the context nor the code has."""
    terms, (sides, both) = get_terms(system), _sides()
    context |= both if context & sides == sides else 0
    own = int(terms.qualifiers[code])
    relatives = terms.family(code)
    best, merit = code, ((own & context).bit_count(), np.inf)
    for relative, bits in zip(relatives.tolist(), terms.qualifiers[relatives].tolist(), strict=True):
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
    listed = np.isin(
        reading.section[mentions.first], [SECTIONS.index(f"past_{kind}_history") for kind in ("medical", "surgical")]
    )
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
