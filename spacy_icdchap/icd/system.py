"""A code system: its codes, their descriptions and chapters, and the GEMs to the other system."""

import re
from bisect import bisect_left
from collections import defaultdict
from functools import cache, cached_property, lru_cache
from typing import Any

from .chapters import CHAPTERS, Chapter
from .storage import read_table

SYSTEMS = tuple(CHAPTERS)
PROCEDURE_PREFIX = "proc:"
"""Marks a procedure label, so that procedure 40.19 is never diagnosis 401.9. Procedures have no chapter."""

_FORMS = {
    "icd10cm": re.compile(r"([A-Z][0-9][0-9A-Z]|QA[0-9])\.?([0-9A-Z]{0,4})"),
    "icd9cm": re.compile(r"(E[0-9]{3}(?=\.?[0-9]?$)|V[0-9]{2}|[0-9]{3})\.?([0-9]{0,2})"),
}
_TITLES = {"icd10cm": "ICD-10-CM", "icd9cm": "ICD-9-CM"}


class CodeSystem:
    """Every method but `normalise` takes dotted, upper-case codes. Tables load on first use."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.title = _TITLES[name]
        self.chapters: tuple[Chapter, ...] = CHAPTERS[name]
        self._chapter_of: dict[str, int | None] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return get_system, (self.name,)

    @cached_property
    def _table(self) -> dict[str, Any]:
        return read_table(f"{self.name}.codes")

    @property
    def release(self) -> str:
        """The releases of the terminologies behind the tables."""
        return self._table["release"]

    @property
    def codes(self) -> list[str]:
        """Every code and category, sorted."""
        return self._table["codes"]

    def flags(self, name: str) -> str:
        """A "1" or "0" for each of `codes`: billable, chronic, unspecified, residual or recent (since the GEMs)."""
        return self._table[name]

    @property
    def retired(self) -> list[str]:
        """The codes that were billable when the GEMs were last published, and are not now."""
        return self._table["retired"]

    def position(self, code: str) -> int | None:
        """The code's index in `codes`, or None if the current code set lacks it."""
        codes = self.codes
        at = bisect_left(codes, code)
        return at if at < len(codes) and codes[at] == code else None

    def normalise(self, code: str) -> str:
        """The dotted, upper-case form of a well-formed code, which the current code set may lack."""
        match = _FORMS[self.name].fullmatch(code.strip().upper())
        if match is None or self.chapter_of(match[1]) is None:
            raise ValueError(f"{code[:12]!r} is not a well-formed {self.title} code")
        return f"{match[1]}.{match[2]}".rstrip(".")

    def chapter_of(self, code: str) -> int | None:
        """The chapter's number; None for a procedure label."""
        category = code.partition(".")[0]
        if category not in self._chapter_of:
            numbers = (c.number for c in self.chapters if c.first <= category <= c.last)
            self._chapter_of[category] = next(numbers, None)
        return self._chapter_of[category]

    def select_chapters(self, numbers: list[int] | None) -> tuple[Chapter, ...]:
        """The chapters with these numbers; all of them for None."""
        if numbers is None:
            return self.chapters
        if not numbers or not set(numbers) <= {chapter.number for chapter in self.chapters}:
            raise ValueError(f"{self.title} has chapters 1 to {len(self.chapters)}; got {numbers}")
        return tuple(chapter for chapter in self.chapters if chapter.number in numbers)

    def is_known(self, code: str) -> bool:
        return self.position(code) is not None

    def is_billable(self, code: str) -> bool:
        return self._has("billable", code)

    def is_chronic(self, code: str) -> bool:
        """Whether AHRQ's chronic condition indicator lists the code."""
        return self._has("chronic", code)

    def is_unspecified(self, code: str) -> bool:
        return self._has("unspecified", code)

    def _has(self, flag: str, code: str) -> bool:
        at = self.position(code)
        return at is not None and self._table[flag][at] == "1"

    def description(self, code: str) -> str:
        """The code's description, else its nearest described ancestor's, else the empty string."""
        for ancestor in lineage(code):
            at = self.position(ancestor)
            if at is not None and self._table["descriptions"][at]:
                return self._table["descriptions"][at]
        return ""

    def billable_under(self, prefix: str) -> list[str]:
        """The billable codes that start with a prefix; all of them for the empty string."""
        codes, flags = self.codes, self._table["billable"]
        return [
            codes[i] for i in range(bisect_left(codes, prefix), bisect_left(codes, prefix + "~")) if flags[i] == "1"
        ]

    def billable_in(self, chapter: Chapter) -> list[str]:
        return [code for code in self.billable_under("") if self.chapter_of(code) == chapter.number]

    def siblings(self, code: str) -> list[str]:
        """The other billable codes under the nearest ancestor that has any."""
        for ancestor in lineage(code):
            if others := [other for other in self.billable_under(ancestor) if other != code]:
                return others
        return []

    def clashes(self, code: str, other: str) -> bool:
        """Whether an Excludes1 note at either code names the other."""
        return self.excludes(code, other) or self.excludes(other, code)

    def excludes(self, code: str, other: str) -> bool:
        """Whether an Excludes1 note at `code` names `other`. ICD-9-CM codes take their notes through the GEMs."""
        ones, twos = self.as_icd10(code), self.as_icd10(other)
        # ICD-9-CM codes a diabetic complication apart from the diabetes, and the GEMs give it a type that it lacks.
        apart = self.name == "icd9cm" and self.chapter_of(code) != self.chapter_of(other)
        if apart and all("E08" <= each < "E14" for each in ones + twos):
            return False
        for one in ones:
            for two in twos:
                if not any(first <= two <= last for first, last in _excluded_by(one).get(two[0], ())):
                    return False
        return bool(ones and twos)

    def as_icd10(self, code: str) -> list[str]:
        return [code] if self.name == "icd10cm" else self.gem(code)[:4]

    @cached_property
    def _gems(self) -> dict[str, list[str]]:
        return read_table(f"{self.name}.gems")

    @cached_property
    def _mapped(self) -> list[str]:
        return sorted(self._gems)

    def gem(self, code: str) -> list[str]:
        """The GEM targets in the other system. A code with no row takes its nearest mapped relative's."""
        mapped = self._mapped
        for ancestor in lineage(code):
            if ancestor in self._gems:
                return self._gems[ancestor]
            if relatives := mapped[bisect_left(mapped, ancestor) : bisect_left(mapped, ancestor + "~")]:
                nearest = max(relatives, key=lambda other: (other[7:] == code[7:], -len(other), other))
                return self._gems[nearest]
        return []


@cache
def _excludes1_notes() -> dict[str, list[list[str]]]:
    return read_table("icd10cm.excludes1")


@lru_cache(2**14)
def _excluded_by(code: str) -> dict[str, list[tuple[str, str]]]:
    """The ranges named by the notes at an ICD-10-CM code and above it, by first letter, less any that holds it."""
    ranges = defaultdict(list)
    for ancestor in lineage(code):
        for first, last in _excludes1_notes().get(ancestor, ()):
            if not first <= code <= last + "~":
                for letter in range(ord(first[0]), ord(last[0]) + 1):
                    ranges[chr(letter)].append((first, last + "~"))
    return ranges


def lineage(code: str) -> list[str]:
    """The code, then each shorter form of it down to its category."""
    category, _, detail = code.partition(".")
    return [f"{category}.{detail[:n]}" for n in range(len(detail), 0, -1)] + [category]


@cache
def get_system(name: str) -> CodeSystem:
    if name not in SYSTEMS:
        raise ValueError(f"Unknown code system {name!r}: use one of {', '.join(SYSTEMS)}")
    return CodeSystem(name)
