"""Finds fixed phrases among tokens."""

from collections.abc import Mapping
from typing import Generic, TypeVar

import numpy as np

from .arrays import Array, KeyIndex, mix, run_starts, shifted
from .words import stable_hash

Value = TypeVar("Value")


class PhraseTable(Generic[Value]):
    """Maps runs of forms to values. It holds a hash for each phrase and for each start of one."""

    def __init__(self, phrases: Mapping[tuple[str, ...], Value]) -> None:
        self.values = list(phrases.values())
        hashes = {form: stable_hash(form) for form in {form for forms in phrases for form in forms}}
        lengths = np.array([len(forms) for forms in phrases], np.intp)
        state, rows = np.zeros(len(phrases), np.int64), {}
        for depth in range(lengths.max(initial=0)):
            state = mix(state, np.array([hashes[forms[depth]] if depth < len(forms) else 0 for forms in phrases]))
            rows |= dict.fromkeys(state[lengths > depth + 1].tolist(), -1)
            rows |= zip(
                state[lengths == depth + 1].tolist(), np.flatnonzero(lengths == depth + 1).tolist(), strict=True
            )
        self._index = KeyIndex(np.array(sorted(rows), np.int64))
        self._rows = np.array([rows[key] for key in sorted(rows)], np.intp)

    def search(self, forms: Array, breaks: Array) -> tuple[Array, Array, Array]:
        """(first token, the token after, index in `values`) of the longest phrases, in order.

        No phrase runs on into a token that `breaks` marks, or lies inside another.
        """
        firsts, state = np.arange(len(forms)), forms
        goes_on = shifted(~breaks, -1)
        found = [np.zeros((3, 0), np.intp)]
        while len(firsts):
            size = len(found)
            alive, entries = self._index.search(state)
            firsts, state, rows = firsts[alive], state[alive], self._rows[entries]
            found.append(np.array([firsts, firsts + size, rows])[:, rows >= 0])
            alive = goes_on[firsts + size - 1]
            firsts = firsts[alive]
            state = mix(state[alive], forms[firsts + size])
        matches = np.concatenate(found[::-1], axis=1)
        matches = matches[:, np.argsort(matches[0], kind="stable")]
        firsts, ends, rows = matches[:, run_starts(np.maximum.accumulate(matches[1]))]
        return firsts, ends, rows
