"""Finds fixed phrases among tokens."""

from collections.abc import Mapping

import numpy as np

from .arrays import Array, KeyIndex, group_max, shifted
from .words import stable_hash


class PhraseTable[Value]:
    """Maps runs of forms to values. A run's hash is the sum of its forms' hashes, each times a factor for its place."""

    def __init__(self, phrases: Mapping[tuple[str, ...], Value]) -> None:
        self.values = list(phrases.values())
        hashes = {form: stable_hash(form) for form in {form for forms in phrases for form in forms}}
        width = max(map(len, phrases), default=1)
        self._steps = np.arange(width)[:, None]
        self._factors = np.array([[stable_hash(str(step)) | 1] for step in range(width)])
        padded = [[hashes[form] for form in forms] + [0] * (width - len(forms)) for forms in phrases]
        table = np.array(padded, np.int64).reshape(-1, width).T

        openers, opener = np.unique(table[0], return_inverse=True)
        self._openers = KeyIndex(openers)
        self._longest = group_max(opener, np.count_nonzero(table, axis=0), len(openers))
        keys = (table * self._factors).sum(axis=0)
        self._rows = keys.argsort()
        self._phrases = KeyIndex(keys[self._rows])

    def search(self, forms: Array, breaks: Array) -> tuple[Array, Array, Array]:
        """(first token, the token after, index in `values`) of the longest phrases, in order.

        No phrase runs on into a token that `breaks` marks, or lies inside another.
        """
        firsts, entries = self._openers.search(forms)
        if not len(firsts):
            return firsts, firsts, firsts

        # [length - 1, first token]: the hash of each run that starts as some phrase does
        places = firsts + self._steps
        runs = (forms.take(places, mode="clip") * self._factors).cumsum(axis=0)
        stops = np.concatenate([breaks.nonzero()[0], [len(forms)]])
        limits = np.minimum(stops[stops.searchsorted(firsts, "right")], firsts + self._longest[entries])
        cells = (places < limits).ravel().nonzero()[0]
        asked, entries = self._phrases.search(runs.ravel()[cells])
        steps, among = np.divmod(cells[asked], len(firsts))

        # Shorter runs come first, so the longest at a place is written last.
        ends, rows = np.zeros((2, len(firsts)), np.intp)
        ends[among], rows[among] = firsts[among] + steps + 1, self._rows[entries]
        outermost = (ends > shifted(np.maximum.accumulate(ends))).nonzero()[0]
        return firsts[outermost], ends[outermost], rows[outermost]
