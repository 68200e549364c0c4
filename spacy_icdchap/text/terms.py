"""A code system's terms, and where a batch's words hold them."""

from enum import IntFlag
from functools import cache

import numpy as np

from ..icd import get_system
from ..icd.storage import arrays_path
from .arrays import Array, Columns, KeyIndex, appended, expand, mix, run_starts
from .vocabulary import get_vocabulary

LONGEST_TERM = 8
DESCRIBED_WORDS = 6
WINDOW = 8  # A term's words lie at most this many tokens from its two rarest, and those from each other.
PAIRED = 9  # Each word is paired with at most this many that follow it.
LEAST_COVERAGE = 0.66  # The share of a term's weight that must be present. At most one word may be missing.


class Source(IntFlag):
    DESCRIPTION = 1
    INCLUSION = 2
    INDEX = 4
    REFERENCE = 8
    ONTOLOGY = 16
    OWN = 32
    CATCH_ALL = 64  # The term stands under "other" or "specified NEC".
    SHORTENED = 128  # It lost a word that notes leave out, or is a second choice in the GEMs.


class Words(Columns):
    """The vocabulary's words in a batch, in order. A token may count as several, and several as one."""

    word: Array
    route: Array
    first: Array
    last: Array
    sentence: Array


class Matches(Columns):
    term: Array
    found: Array  # [match, LONGEST_TERM]: the row in Words of each of the term's words, or -1
    first: Array
    last: Array
    weight: Array
    coverage: Array


class Terms:
    """A term is a bag of words, rarest first, with up to three codes. Codes are positions in the system's table."""

    def __init__(self, system: str) -> None:
        with np.load(arrays_path(f"{system}.terms")) as table:
            self.words, counts = table["words"], table["counts"]
            self.codes, self.sources = table["codes"], table["sources"]
            self.families, self.qualifiers = table["families"], table["qualifiers"]
            self.described = table["described"]
            """[code, DESCRIBED_WORDS]: the rarest words of each code's description, or -1."""
        self.code_bounds = appended(0, np.cumsum(counts))
        self._weights = get_vocabulary().weights.astype(np.float32)
        weights = self._weights[self.words]
        self.weight = weights.sum(axis=0)
        self.size = (self.words >= 0).sum(axis=0, dtype=np.int8)
        self._bits = appended(
            np.uint64(1) << (np.arange(len(self._weights) - 1, dtype=np.uint64) * 37 % 64), np.uint64(0)
        )
        self._signatures = np.bitwise_or.reduce(self._bits[self.words], axis=0)

        # A term is filed under its two rarest words, and under another pair for each of those that it can do without.
        spare = (weights[:2] <= (1 - LEAST_COVERAGE) * self.weight) & (self.size > 1)
        filings = [
            (np.arange(len(self.size)), 0, 1),
            (np.flatnonzero(spare[1]), 0, 2),
            (np.flatnonzero(spare[0]), 1, 2),
        ]
        keys = np.concatenate([_pair_keys(self.words[a, terms], self.words[b, terms]) for terms, a, b in filings])
        entries = np.sort(keys << 24 | np.concatenate([terms for terms, _, _ in filings]))
        self._index, self._filed = KeyIndex(entries >> 24), entries & (2**24 - 1)
        self.family_qualifiers = np.zeros(self.families.max() + 2, np.int64)
        np.bitwise_or.at(self.family_qualifiers, self.families, self.qualifiers)
        members = np.sort(self.families.astype(np.int64) << 24 | np.arange(len(self.families)))
        self._family_of_member, self._members = members >> 24, members & (2**24 - 1)

    def family(self, code: int) -> Array:
        """The billable codes that differ from this one only in side, acuity, stage and the like."""
        first, end = np.searchsorted(self._family_of_member, [self.families[code], self.families[code] + 1])
        return self._members[first:end]

    def match(self, words: Words) -> Matches:
        """The terms whose words stand close together in a sentence, in any order."""
        left, right = _pairs(words)
        asked, entries = self._index.search(
            _pair_keys(words.word[left], np.where(left == right, -1, words.word[right]))
        )
        term, left, right = self._filed[entries], left[asked], right[asked]

        starts = run_starts(words.sentence)
        signatures = (
            np.bitwise_or.reduceat(self._bits[words.word], np.flatnonzero(starts)) if len(words) else self._bits
        )
        absent = self._signatures[term] & ~signatures[np.cumsum(starts) - 1][left]
        likely = np.flatnonzero(absent & (absent - np.uint64(1)) == 0)
        term, left, right = term[likely], left[likely], right[likely]

        found, missing = self._locate(words, term, words.first[left], words.first[right])
        coverage = 1 - missing / self.weight[term]
        kept = np.flatnonzero(coverage >= LEAST_COVERAGE)
        term, found, coverage = term[kept], found[:, kept], coverage[kept]
        first = appended(words.first, np.iinfo(np.intp).max)[found].min(axis=0)
        last = appended(words.last, -1)[found].max(axis=0)
        _, distinct = np.unique(mix(mix(first, last), term), return_index=True)
        matches = Matches(
            term=term, found=found.T, first=first, last=last, weight=self.weight[term] * coverage, coverage=coverage
        )
        return matches.take(np.sort(distinct))

    def _locate(self, words: Words, term: Array, left: Array, right: Array) -> tuple[Array, Array]:
        """Where each word of each term is nearest to the tokens from `left` to `right`; and the weight missing."""
        order = np.argsort(words.word.astype(np.int16), kind="stable")
        places = np.concatenate([[-1], words.word[order].astype(np.int64) << 32 | words.first[order], [2**62]])
        sentences = np.concatenate([[-1], words.sentence[order], [-1]])
        sentence = words.sentence[np.searchsorted(words.first, left)]
        found, missing = np.full((LONGEST_TERM, len(term)), -1), np.zeros(len(term), np.float32)
        rows = np.arange(len(term))
        for column, column_words in enumerate(self.words):
            rows = rows[self.size[term[rows]] > column]
            if not len(rows):
                break
            word = column_words[term[rows]].astype(np.int64)
            low, high = word << 32 | left[rows], word << 32 | right[rows]
            after = np.searchsorted(places, low)
            behind = np.where(sentences[after - 1] == sentence[rows], low - places[after - 1], WINDOW + 1)
            ahead = np.where(sentences[after] == sentence[rows], places[after] - high, WINDOW + 1)
            near = np.minimum(behind, ahead) <= WINDOW
            found[column, rows[near]] = order[(after - 1 - (behind < ahead))[near]]
            lost = rows[~near]
            missing[lost] = np.where(missing[lost] > 0, np.inf, self._weights[word[~near]])
            rows = rows[missing[rows] <= (1 - LEAST_COVERAGE) * self.weight[term[rows]]]
        return found, missing


def _pair_keys(one: Array, other: Array) -> Array:
    return (np.maximum(one, other).astype(np.int64) << 16) + np.minimum(one, other) + 1


def _pairs(words: Words) -> tuple[Array, Array]:
    """Each word with itself, and with each near word after it in its sentence."""
    rows = np.arange(len(words))
    places = words.first + words.sentence * (WINDOW + 1)
    return expand(rows, np.minimum(np.searchsorted(places, places + WINDOW, "right"), rows + PAIRED + 1))


@cache
def get_terms(system: str) -> Terms:
    return Terms(get_system(system).name)
