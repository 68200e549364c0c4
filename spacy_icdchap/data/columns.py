"""Finds columns by their usual names, whatever the case and spacing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .files import InputError


@dataclass(frozen=True)
class Column:
    """A column to find. `names` holds groups of space-separated names, best group first.

    The first group with a match decides; two matches in it are ambiguous. `chosen` is the name that the
    user gave with `option`: it replaces `names` and must exist. With `many`, a list cell is joined by ";".
    """

    role: str
    names: tuple[str, ...]
    option: str = ""
    chosen: str | None = None
    required: bool = True
    many: bool = False

    @property
    def needed(self) -> bool:
        return self.required or self.chosen is not None

    def matches(self, header: Sequence[str]) -> list[int]:
        if self.chosen is not None and self.chosen in header:
            return [at for at, name in enumerate(header) if name == self.chosen]
        keys = [fold(name) for name in header]
        groups = [[self.chosen]] if self.chosen is not None else [group.split() for group in self.names]
        for group in groups:
            wanted = {fold(name) for name in group}
            if found := [at for at, key in enumerate(keys) if key in wanted]:
                return found
        return []

    def advice(self) -> str:
        """What to do when the column is absent. The header is not listed: a file without one has a note there."""
        if self.chosen is not None:
            return f"no column is named {self.chosen!r}. Check {self.option} against the header"
        usual = ", ".join(" ".join(self.names).split()[:4])
        mend = f"Name it with {self.option}" if self.option else "Add it"
        return f"found no {self.role} column (looked for names such as {usual}). {mend}"


def fold(name: str) -> str:
    """A name without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", name[:200].casefold().replace("#", "no"))


def find_columns(header: Sequence[str], columns: Sequence[Column], place: str) -> dict[str, int]:
    """The position of each role that the header has."""
    positions = {}
    for column in columns:
        found = column.matches(header)
        if len(found) > 1 and (column.option or column.required):
            names = [repr(header[at].strip()) for at in found]
            mend = f"Choose with {column.option}" if column.option and len(set(names)) > 1 else "Rename one"
            raise InputError(f"{place}: {' and '.join(names)} could each be the {column.role} column. {mend}")
        if found:
            positions[column.role] = found[0]
        elif column.needed:
            raise InputError(f"{place}: {column.advice()}")
    return positions


def header_fit(cells: Sequence[str], columns: Sequence[Column]) -> tuple[int, int]:
    """How well a row serves as the header: how many needed columns it names, then how many in all."""
    found = [column for column in columns if column.matches(cells)]
    return sum(column.needed for column in found), len(found)
