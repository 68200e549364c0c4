"""Small array idioms that the readers share."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


class Columns:
    """A table whose columns are equally long arrays, held as attributes."""

    def __init__(self, **columns: Array) -> None:
        vars(self).update(columns)

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def take(self, rows: Array) -> Self:
        """The rows with these indices, or under this mask."""
        rows = rows.nonzero()[0] if rows.dtype == bool else rows
        return type(self)(**{name: column.take(rows, axis=0) for name, column in vars(self).items()})

    def replace(self, **columns: Array) -> Self:
        return type(self)(**vars(self) | columns)

    def join(self, *others: Self) -> Self:
        tables = [vars(table) for table in (self, *others)]
        return type(self)(**{name: np.concatenate([table[name] for table in tables]) for name in tables[0]})


def rows_of(*columns: Array) -> Iterator[tuple[Any, ...]]:
    """The rows of some columns, as plain Python values."""
    return zip(*(column.tolist() for column in columns), strict=True)


def appended(head: ArrayLike, tail: ArrayLike) -> Array:
    """One flat array. A number takes the type of the array beside it."""
    return np.concatenate((head, tail), axis=None)


def expand(starts: Array, ends: Array) -> tuple[Array, Array]:
    """Every index in each half-open range, as (the range's row, the index)."""
    counts = ends - starts
    rows = np.arange(len(starts)).repeat(counts)
    return rows, np.arange(len(rows)) + (ends - counts.cumsum())[rows]


def run_starts(keys: Array) -> Array:
    """A mask of the places where sorted keys change."""
    starts = np.ones(len(keys), bool)
    starts[1:] = keys[1:] != keys[:-1]
    return starts


def rank_in_run(keys: Array) -> Array:
    """0 for the first of equal sorted keys, 1 for the second, and so on."""
    places = np.arange(len(keys))
    return places - np.maximum.accumulate(places * run_starts(keys))


def shifted(array: Array, by: int = 1) -> Array:
    """Each element's predecessor, or with a negative shift its successor; zero past the ends."""
    result = np.zeros(len(array), array.dtype)
    if by > 0:
        result[by:] = array[:-by]
    else:
        result[:by] = array[-by:]
    return result


def mix(first: Array, second: Array | int) -> Array:
    """A hash of two integers, in order."""
    mixed = first.astype(np.int64) * 6364136223846793005
    return (mixed ^ (mixed >> 29)) * 2862933555777941757 + second


def group_max(groups: Array, values: Array, size: int, empty: float = 0) -> Array:
    result = np.full(size, empty, values.dtype)
    np.maximum.at(result, groups, values)
    return result


class KeyIndex:
    """Finds keys among sorted keys that may repeat. A table of bits turns most absent keys away at once."""

    def __init__(self, keys: Array) -> None:
        starts = np.flatnonzero(run_starts(keys))
        self._keys, self._bounds = keys[starts], appended(starts, len(keys))
        self._bits = np.zeros(2 ** (len(starts).bit_length() + 4), bool)
        self._bits[self._slots(self._keys)] = True

    def _slots(self, keys: Array) -> Array:
        return (keys * 6364136223846793005 >> 30) & (len(self._bits) - 1)

    def search(self, keys: Array) -> tuple[Array, Array]:
        """Every match, as (index in `keys`, index in the table)."""
        asked = self._bits[self._slots(keys)].nonzero()[0]
        keys = keys[asked]
        at = self._keys.searchsorted(keys)
        known = self._keys.take(at, mode="clip") == keys if len(at) else at
        asked, at = asked[known], at[known]
        if len(self._keys) == self._bounds[-1]:
            return asked, at
        rows, entries = expand(self._bounds[at], self._bounds[at + 1])
        return asked[rows], entries

    def has(self, keys: Array) -> Array:
        found = np.zeros(len(keys), bool)
        found[self.search(keys)[0]] = True
        return found
