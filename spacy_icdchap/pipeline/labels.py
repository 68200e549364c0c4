"""The codes that a pipeline can predict, by number: the system's own, then those that only its training notes use."""

from collections.abc import Sequence

import numpy as np

from ..icd import PROCEDURE_PREFIX, Chapter, CodeSystem
from ..icd.system import lineage
from ..text.arrays import Array, KeyIndex
from ..text.words import stable_hash

FEWEST_SHORTENED = FEWEST_RETIRED = 10


class Labels:
    def __init__(self, system: CodeSystem, chapters: Sequence[Chapter], trained: Sequence[str]) -> None:
        self.system, self.trained = system, list(trained)
        trained = sorted({*trained, *_without_sevenths(system, trained), *_retired(system, trained)})
        added = [code for code in trained if not system.is_known(code)]
        self._added = {code: number for number, code in enumerate(added, len(system.codes))}
        self.names = system.codes + added

        # A key is the code's own bytes, so what was learned under it outlives a new release of the tables.
        spelt = np.array(self.names, "S8")
        self.keys = spelt.view(np.int64).copy()
        self.category_keys = spelt.astype("S3").astype("S8").view(np.int64) + (1 << 62)
        self.chapters = np.zeros(len(self.names), np.intp)
        for number, first, last, _ in system.chapters:
            self.chapters[
                slice(*np.searchsorted(spelt[: len(system.codes)], [first.encode(), last.encode() + b"~"]))
            ] = number
        for code, number in self._added.items():
            self.chapters[number] = system.chapter_of(code) or 0
            if code.startswith(PROCEDURE_PREFIX):
                self.keys[number], self.category_keys[number] = stable_hash(code), stable_hash(code[:7] + "*")
        self.wanted = np.isin(self.chapters, [chapter.number for chapter in chapters]) | (
            len(chapters) == len(system.chapters)
        )

        flags = [
            system.flags(name).encode() + b"0" * len(added)
            for name in ("billable", "chronic", "unspecified", "residual", "recent")
        ]
        self.flags = np.stack([np.frombuffer(row, np.uint8) == ord("1") for row in flags], axis=1)
        pairs = sorted(
            (system.position(member), self.number(code)) for code in trained for member in self._stands_for(code)
        )
        members, self._aliases = np.array(pairs, np.int64).reshape(-1, 2).T
        self._alias_index = KeyIndex(members)

    def number(self, code: str) -> int | None:
        return self._added.get(code) or self.system.position(code)

    def _stands_for(self, code: str) -> list[str]:
        """The billable codes whose terms also name a label that is a category, or that the code set has dropped."""
        if self.system.is_billable(code) or code.startswith(PROCEDURE_PREFIX):
            return []
        return next(filter(None, map(self.system.billable_under, lineage(code))), [])

    def aliases(self, codes: Array) -> tuple[Array, Array]:
        """(index in `codes`, a trained label that stands for that code)."""
        rows, entries = self._alias_index.search(codes.astype(np.int64))
        return rows, self._aliases[entries]


def _retired(system: CodeSystem, trained: Sequence[str]) -> list[str]:
    """If the labels come from an older release, all the codes that have been retired since are offered."""
    return system.retired if len(set(system.retired).intersection(trained)) >= FEWEST_RETIRED else []


def _without_sevenths(system: CodeSystem, trained: Sequence[str]) -> set[str]:
    """If the labels mostly leave the seventh character off, every code that has one is also offered without it."""
    short = sum(len(code) == 7 and system.is_billable(f"{code}A") for code in trained)
    if short <= max(sum(len(code) == 8 and code.endswith("A") for code in trained), FEWEST_SHORTENED):
        return set()
    return {code[:7] for code in system.billable_under("") if len(code) == 8 and code.endswith("A")}
