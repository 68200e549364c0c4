"""Reads published splits: CAML's lists of admission ids, Edin's Feather tables, or any table of ids and splits."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from .columns import Column
from .files import InputError, format_of, name_of, read_list
from .labels import KEY_NAMES, join_key
from .tables import HEADER_WITHIN, RowError, cell_text, read_rows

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
    if path.suffix.lower() == ".feather":
        yield from _feather_entries(path)
        return
    named = re.split(r"[^a-z]", path.name.lower())[0]
    if named in _NAMES and format_of(path) in ("csv", "tsv", "text"):
        lines = [line.strip('",; \t\r\n') for line in read_list(path)]
        if not any("split" in line.lower() for line in lines[:HEADER_WITHIN]):
            yield from _listed_entries(lines, named, name_of(path))
            return
    for row in read_rows(path, _COLUMNS):
        if isinstance(row, RowError):
            raise InputError(f"{row.place}: {row.message}")
        yield row.get("id"), row.get("split"), row.place


def _listed_entries(lines: list[str], split: str, file: str) -> Iterator[tuple[str, str, str]]:
    if not any(lines):
        raise InputError(f"{file}: the file is empty")
    for number, key in enumerate(lines, 1):
        if not re.fullmatch(r"[\w./-]*", key):
            raise InputError(f"{file}, line {number}: not an id. A file named after a split holds one id a line")
        if key and (number > 1 or not _COLUMNS[0].matches([key])):
            yield key, split, f"{file}, line {number}"


def _feather_entries(path: Path) -> Iterator[tuple[str, str, str]]:
    import pyarrow
    from pyarrow.feather import read_table

    try:
        table = read_table(path, columns=["_id", "split"])
    except pyarrow.ArrowInvalid:
        raise InputError(f"{name_of(path)}: not a Feather table with the columns _id and split") from None
    for number, row in enumerate(table.to_pylist(), 1):
        yield cell_text(row["_id"]), cell_text(row["split"]), f"{name_of(path)}, row {number}"
