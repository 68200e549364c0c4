"""Counts kept by fold, so that what a training note is shown of them never includes itself."""

from typing import Self

import numpy as np

from ..text.arrays import Array, KeyIndex, appended

FOLDS = 10
ALL_FOLDS = FOLDS
"""The fold of a note that was not trained on: it leaves nothing out."""
INHERITED = 2  # Where new notes have counts of their own, an earlier pipeline's count as at most this many notes.


class Tally:
    """For each key, in how many notes it was seen, and in how many of those it was right."""

    def __init__(self, keys: Array | None = None, inherited: Array | None = None) -> None:
        self.keys = np.zeros(0, np.int64) if keys is None else keys
        self._inherited = np.zeros((0, 2), np.float32) if inherited is None else inherited
        self._by_fold: Array | None = None  # [key, fold, 2], with the totals as the last fold
        self._index = KeyIndex(self.keys)

    def add(self, keys: Array, folds: Array, right: Array) -> None:
        merged, rows = np.unique(appended(self.keys, keys), return_inverse=True)
        old, new = rows[: len(self.keys)], rows[len(self.keys) :]
        inherited, by_fold = np.zeros((len(merged), 2), np.float32), np.zeros((len(merged), FOLDS + 1, 2), np.uint16)
        inherited[old] = self._inherited
        if self._by_fold is not None:
            by_fold[old] = self._by_fold
        for fold in (folds, np.full_like(folds, FOLDS)):
            np.add.at(by_fold[:, :, 0], (new, fold), 1)
            np.add.at(by_fold[:, :, 1], (new[right], fold[right]), 1)
        self.keys, self._inherited, self._by_fold, self._index = merged, inherited, by_fold, KeyIndex(merged)

    def counts(self, keys: Array, folds: Array) -> tuple[Array, Array]:
        """(seen, right) for each key, less the notes of its fold."""
        asked, rows = self._index.search(keys)
        counts = np.zeros((len(keys), 2), np.float32)
        counts[asked] = self._at(rows, folds[asked])
        return counts[:, 0], counts[:, 1]

    def _at(self, rows: Array, folds: Array) -> Array:
        inherited = self._inherited[rows]
        if self._by_fold is None:
            return inherited
        own = self._by_fold[rows, FOLDS] - self._by_fold[rows, folds] * (folds < FOLDS)[:, None]
        share = np.where(own[:, :1] > 0, INHERITED / np.maximum(inherited[:, :1], INHERITED), 1)
        return own + share * inherited

    def to_dict(self) -> dict[str, Array]:
        counts = self._at(np.arange(len(self.keys)), np.full(len(self.keys), ALL_FOLDS))
        return {"keys": self.keys, "counts": counts.astype(np.float32)}

    @classmethod
    def from_dict(cls, state: dict[str, Array]) -> Self:
        return cls(state["keys"], state["counts"])
