"""Reads published splits: CAML's lists of admission ids, Edin's Feather tables, or any table of ids and splits."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from .columns import Column
from .files import InputError, name_of, open_text
from .labels import KEY_NAMES, join_key
from .tables import RowError, cell_text, read_rows

_NAMES = {"train": "train", "training": "train", "test": "test"} | dict.fromkeys(
    ("dev", "val", "valid", "validation"), "valid"
)
_COLUMNS = (Column("id", KEY_NAMES), Column("split", ("split",)))


def read_splits(paths: Iterable[Path | str]) -> dict[str, str]:
    """Each id's split."""
    splits: dict[str, str] = {}
    for path in map(Path, paths):
        for key, name, place in _entries(path):
            split = _NAMES.get(name.lower())
            if split is None:
                raise InputError(f"{place}: the split must be train, dev, val, valid or test")
            if splits.setdefault(join_key(key), split) != split:
                raise InputError(
                    f"{place}: id {key} is in both {splits[join_key(key)]} and {split}. Give one set of splits"
                )
    return splits


def _entries(path: Path) -> Iterator[tuple[str, str, str]]:
    named = re.match(r"[a-z]*", path.name.lower())
    if path.suffix.lower() == ".feather":
        yield from _feather_entries(path)
    elif named and named[0] in _NAMES and all(re.fullmatch(r"[\w./-]*", line) for line in _lines(path)):
        keys = enumerate(_lines(path), 1)
        yield from (
            (key, named[0], f"{name_of(path)}, line {n}") for n, key in keys if key and not _COLUMNS[0].matches([key])
        )
    else:
        for row in read_rows(path, _COLUMNS):
            if isinstance(row, RowError):
                raise InputError(f"{row.place}: {row.message}")
            yield row.get("id"), row.get("split"), row.place


def _lines(path: Path) -> list[str]:
    with open_text(path, "utf-8") as stream:
        return [line.strip().strip('"') for line in stream]


def _feather_entries(path: Path) -> Iterator[tuple[str, str, str]]:
    import pyarrow
    from pyarrow.feather import read_table

    try:
        table = read_table(path, columns=["_id", "split"])
    except pyarrow.ArrowInvalid:
        raise InputError(f"{name_of(path)}: not a Feather table with the columns _id and split") from None
    for number, row in enumerate(table.to_pylist(), 1):
        yield cell_text(row["_id"]), cell_text(row["split"]), f"{name_of(path)}, row {number}"
