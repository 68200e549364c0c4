"""Reads the editable file of expert terms."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from ..icd import SYSTEMS, Chapter, CodeSystem


def read_expert_terms(path: Path, system: CodeSystem, chapters: Sequence[Chapter]) -> dict[int, list[str]]:
    """The terms of these chapters, in lower case. A row is a system, a chapter's number and a term."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8. Save it as UTF-8") from None
    terms: dict[int, list[str]] = {chapter.number: [] for chapter in chapters}
    for place, line in enumerate(lines, 1):
        cells = next(csv.reader([re.sub(r"[\t,;]", " ", line).strip()], delimiter=" ", skipinitialspace=True), [])
        name, number, term = [*" ".join(cells).lower().split(maxsplit=2), "", "", ""][:3]
        if not name or name.startswith("#") or (name, number) == ("system", "chapter"):
            continue
        if name not in SYSTEMS or not number.isdecimal() or not re.search("[a-z]", term):
            raise ValueError(
                f"{path}, line {place}: expected a system ({' or '.join(SYSTEMS)}), a chapter's number and a term"
            )
        if name == system.name and system.select_chapters([int(number)])[0] in chapters:
            terms[int(number)].append(" ".join(term.split()))
    return terms
