"""Terms learned from training notes, for codes that the terminologies' words miss. Only their hashes are kept."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ml.tally import Tally
from ..text import tokens as flag
from ..text.arrays import Array, Columns, KeyIndex, appended, mix, rank_in_run, rows_of
from ..text.mentions import LEARNED, PAST, Mentions, assess
from ..text.reading import Reading
from .component import Answers
from .labels import Labels
from .targets import Targets

LEAST_SUPPORT = 2  # Notes in which the term stands and nothing else names the code. A short quote as evidence is two.
LONGEST_QUOTE = 60
LEAST_PRECISION = 0.2
MOST_KEPT = 150  # for one code
MOST_TERMS = 3  # for one code in one note


class Grams(Columns):
    """Single words, pairs of near words, and the codes that whole terms name."""

    key: Array
    first: Array
    last: Array


def find_grams(reading: Reading, mentions: Mentions, labels: Labels) -> Grams:
    tokens = reading.tokens
    places = np.flatnonzero(tokens.has(flag.WORD) & ~tokens.has(flag.FUNCTION) & reading.readable)
    places = places[reading.cues.denied(places) == 0]
    named = np.flatnonzero(mentions.plain & (mentions.assertion <= PAST))
    parts = [
        (tokens.stem[places], places, places),
        (labels.keys[mentions.code[named]], mentions.first[named], mentions.last[named]),
    ]
    for step in (1, 2):
        near = (reading.sentence[places[:-step]] == reading.sentence[places[step:]]) & (
            places[step:] - places[:-step] <= 4
        )
        first, last = places[:-step][near], places[step:][near]
        parts.append((tokens.stem[first] + tokens.stem[last], first, last))
    key, first, last = map(np.concatenate, zip(*parts, strict=True))
    return Grams(key=key, first=first, last=last)


class LearnedTerms:
    """Pairs of a gram and a code, with each pair's support and precision."""

    def __init__(self, labels: Labels, state: dict[str, Any] | None = None) -> None:
        self.labels = labels
        self._support, self._precision = (
            Tally.from_dict(state[name]) if state else Tally() for name in ("support", "precision")
        )
        numbers = np.array([labels.number(code) for code in state["names"]] if state else [], np.int64)
        self._set_pairs(state["grams"] if state else numbers, numbers[state["codes"]] if state else numbers)
        self._notes: list[tuple[Array, Array, int]] = []
        self._votes: dict[int, list[tuple[Array, int]]] = defaultdict(list)

    def _set_pairs(self, grams: Array, codes: Array) -> None:
        self._grams, self._codes = np.unique(np.stack([grams, codes]), axis=1)
        self._index = KeyIndex(self._grams)

    def to_dict(self) -> dict[str, Any]:
        numbers, codes = np.unique(self._codes, return_inverse=True)
        pairs = {
            "grams": self._grams.copy(),
            "codes": codes.astype(np.int32),
            "names": [self.labels.names[number] for number in numbers],
        }
        return pairs | {"support": self._support.to_dict(), "precision": self._precision.to_dict()}

    def observe(self, reading: Reading, mentions: Mentions, answers: Sequence[Answers], targets: Targets) -> None:
        """Notes the grams of training notes, and for each code that no term names, those of its evidence."""
        tokens, labels, grams = reading.tokens, self.labels, find_grams(reading, mentions, self.labels)
        sure = mentions.sure
        named = set(rows_of(tokens.note[mentions.first[sure]], mentions.code[sure]))
        for note, (codes, _, evidence, fold) in enumerate(answers):
            own, proposed = (
                grams.take(tokens.note[grams.first] == note),
                mentions.code[tokens.note[mentions.first] == note],
            )
            everything, numbers = np.unique(own.key), [labels.number(code) for code in codes]
            self._notes.append((everything, np.array(numbers, np.int64), fold))
            for code, number in zip(codes, numbers, strict=True):
                if (
                    number is None
                    or (note, number) in named
                    or not labels.wanted[number]
                    or targets.is_combined(note, code)
                ):
                    continue
                spans = evidence.get(code, ())
                inside = [(tokens.end[own.first] > start) & (tokens.start[own.last] < end) for start, end in spans]
                keys = np.unique(own.key[np.any(inside, axis=0)]) if spans else everything
                # These count twice: the words of a short quote, and the codes of the same category.
                quoted = bool(spans) and all(end - start <= LONGEST_QUOTE for start, end in spans)
                relatives = labels.keys[proposed[labels.category_keys[proposed] == labels.category_keys[number]]]
                self._votes[number] += [(keys, fold), (keys if quoted else np.intersect1d(keys, relatives), fold)]

    def fit(self) -> None:
        """Keeps each code's best supported grams, and counts how often each such pair is right."""
        notes, votes, self._notes, self._votes = self._notes, self._votes, [], defaultdict(list)
        if not votes:
            return
        seen, frequency = np.unique(np.concatenate([keys for keys, _, _ in notes]), return_counts=True)
        chosen = []
        for number, ballots in sorted(votes.items()):
            keys = np.concatenate([keys for keys, _ in ballots])
            folds = np.repeat([fold for _, fold in ballots], [len(keys) for keys, _ in ballots])
            distinct, gram, support = np.unique(keys, return_inverse=True, return_counts=True)
            share = support / frequency[np.searchsorted(seen, distinct)]
            merit = support * np.minimum(share, 1) * (support >= LEAST_SUPPORT) * (share >= LEAST_PRECISION / 2)
            merit[np.argsort(-merit, kind="stable")[MOST_KEPT:]] = 0
            kept = merit[gram] > 0
            chosen.append((keys[kept], np.full(kept.sum(), number), folds[kept]))
        grams, codes, folds = map(np.concatenate, zip(*chosen, strict=True))
        self._set_pairs(appended(self._grams, grams), appended(self._codes, codes))
        self._support.add(self._pair_keys(grams, codes), folds, np.ones(len(grams), bool))
        rows = []
        for keys, numbers, fold in notes:
            entries = self._index.search(keys)[1]
            rows.append((entries, np.full(len(entries), fold), np.isin(self._codes[entries], numbers)))
        entries, folds, right = map(np.concatenate, zip(*rows, strict=True))
        self._precision.add(self._pair_keys(self._grams[entries], self._codes[entries]), folds, right)

    def _pair_keys(self, grams: Array, codes: Array) -> Array:
        return mix(grams, self.labels.keys[codes])

    def find(self, reading: Reading, mentions: Mentions, folds: Array) -> Mentions:
        """Mentions whose `coverage` is the learned term's precision, and whose `weight` is its support."""
        grams = find_grams(reading, mentions, self.labels)
        rows, entries = self._index.search(grams.key)
        grams, code = grams.take(rows), self._codes[entries]
        note, keys = reading.tokens.note[grams.first], self._pair_keys(grams.key, code)
        support, _ = self._support.counts(keys, folds[note])
        seen, right = self._precision.counts(keys, folds[note])
        precision = right / (seen + 1)
        rows = np.flatnonzero((support >= LEAST_SUPPORT) & (precision >= LEAST_PRECISION))
        candidate = note[rows] << 32 | code[rows]
        order = np.lexsort((keys[rows], -precision[rows], candidate))
        rows = rows[order[rank_in_run(candidate[order]) < MOST_TERMS]]
        grams = grams.take(rows)
        cues, assertion = assess(reading, grams.first, grams.last)
        return mentions.blank(len(rows)).replace(
            first=grams.first, last=grams.last, key=grams.key, code=code[rows], origin=np.full(len(rows), LEARNED),
            weight=support[rows], coverage=precision[rows], cues=cues, assertion=assertion,
        )  # fmt: skip
