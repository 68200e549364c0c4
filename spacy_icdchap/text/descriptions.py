"""Official descriptions that a note gives word for word, as a record system's problem list does.

Terms are bags of words, so they cannot tell "other shock" from "shock", nor read "without complications".
"""

from functools import cache

import numpy as np

from ..icd.storage import arrays_path
from . import tokens as flag
from .arrays import Array, KeyIndex, appended, mix
from .reading import Reading

FREE_STANDING = 4  # A description of fewer words counts only where no word comes before it.


def fingerprints(forms: Array) -> tuple[Array, Array]:
    """A key for each word and the next, and running totals whose differences are the keys of runs of words."""
    pairs = mix(mix(forms[:-1], 0) ^ forms[1:], 0)
    return pairs >> 32, appended(0, np.cumsum(pairs))


class Descriptions:
    def __init__(self, system: str) -> None:
        with np.load(arrays_path(f"{system}.descriptions")) as table:
            self._openings, self._lengths = KeyIndex(table["openings"].astype(np.int64)), table["lengths"]
            self._keys, self._codes = KeyIndex(table["keys"]), table["codes"]

    def find(self, reading: Reading) -> tuple[Array, Array, Array]:
        """The first token, the last token and the code of each description that fills its phrase."""
        tokens = reading.tokens
        is_word = tokens.has(flag.WORD | flag.NUMBER)
        places = np.flatnonzero(is_word)
        pairs, totals = fingerprints(tokens.form[places])
        start, entries = self._openings.search(pairs)
        end = start + self._lengths[entries] - 1
        start, end = start[end < len(places)], end[end < len(places)]
        rows, entries = self._keys.search(totals[end] - totals[start])
        first, last, length = places[start[rows]], places[end[rows]], (end - start)[rows] + 1

        runs_on = appended(is_word & ~reading.opens_sentence, False)
        after_word = runs_on[first] & is_word[first - 1]
        kept = ~runs_on[last + 1] & (
            ~after_word | (length >= FREE_STANDING) & (tokens.flags[first - 1] & flag.FUNCTION > 0)
        )
        kept &= (reading.sentence[first] == reading.sentence[last]) & reading.in_body[first]
        return first[kept], last[kept], self._codes[entries[kept]]


@cache
def get_descriptions(system: str) -> Descriptions:
    return Descriptions(system)
