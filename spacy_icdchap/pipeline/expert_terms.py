"""Reads the editable file of expert terms."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..icd import SYSTEMS, Chapter, CodeSystem

_GAP = r"""[\s,;|"']+"""
_ROW = re.compile(
    rf"icd-?(?P<system>\d+)(?:-?cm)?{_GAP}(?P<chapter>[0-9]{{1,4}})(?:\.0+)?(?P<gap>{_GAP})(?P<term>.*[a-z].*)"
)
_HEADER = re.compile(rf"system{_GAP}chapter{_GAP}terms?")
_PADDING = " \t\u00a0,;|\"'\ufeff"


def read_expert_terms(path: Path, system: CodeSystem, chapters: Sequence[Chapter]) -> dict[int, list[str]]:
    """The distinct terms of these chapters, in lower case. A row is a system, a chapter's number and a term."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8. Save it as UTF-8") from None
    terms: dict[int, list[str]] = {chapter.number: [] for chapter in chapters}
    for place, line in enumerate(lines, 1):
        line = line.lower().strip(_PADDING)
        if not line or line.startswith(("#", "sep=")) or _HEADER.fullmatch(line):
            continue
        try:
            name, number, term = _read_row(line)
            if name == system.name and system.select_chapters([number])[0] in chapters and term not in terms[number]:
                terms[number].append(term)
        except ValueError as error:
            raise ValueError(f"{path}, line {place}: {error}") from None
    return terms


def _read_row(line: str) -> tuple[str, int, str]:
    row = _ROW.fullmatch(line)
    if row is None or (name := f"icd{row['system']}cm") not in SYSTEMS:
        raise ValueError(f"expected a system ({' or '.join(SYSTEMS)}), a chapter's number and a term")
    if "\t" in row["term"] or (row["gap"].strip() and row["gap"].strip() in row["term"]):
        raise ValueError(
            "there are more than three columns. Give one term a line, and notes on lines that start with #"
        )
    return name, int(row["chapter"]), " ".join(row["term"].split())
