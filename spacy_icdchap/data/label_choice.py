"""Narrows a corpus's labels: to a list, to prefixes, or across the GEMs to the other code system."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..icd import PROCEDURE_PREFIX, get_system
from .columns import Column
from .corpus import LabelledNote
from .files import SUFFIXES, InputError, name_of, read_list, suffix_of
from .label_cells import parse_code, split_cell
from .lost_zeros import other_readings
from .tables import DELIMITERS, HEADER_WITHIN, RowError, TableOptions, read_rows

_CODES = Column("code", ("code codes icd_code icd9_code icd10_code", "label labels"), many=True)


def relabel(note: LabelledNote, labels_of: Callable[[str], Iterable[str]]) -> LabelledNote:
    """Replaces each code with its labels, if any. Evidence and the principal diagnosis follow."""
    evidence: dict[str, list] = {}
    for code, spans in note.evidence.items():
        for label in labels_of(code):
            evidence.setdefault(label, []).extend(spans)
    principal = max(labels_of(note.principal), key=len, default=None) if note.principal else None
    codes = [label for code in note.codes for label in labels_of(code)]
    return replace(note, codes=codes, principal=principal, evidence=evidence)


def map_note(note: LabelledNote, system: str) -> LabelledNote:
    """Each code becomes its first GEM target."""
    if note.system == system:
        return note
    return replace(relabel(note, lambda code: get_system(note.system).gem(code)[:1]), system=system)


def by_prefix(prefixes: Iterable[str], system: str, present: Collection[str]) -> dict[str, list[str]]:
    """The labels of each code: the prefixes that it starts with. One shorter than a category gives the category."""
    labels: dict[str, list[str]] = {}
    for prefix in prefixes:
        bare = prefix.strip().upper().replace(".", "")
        matches = [code for code in present if bare and code.replace(".", "").startswith(bare)]
        if not matches:
            raise InputError(f"No {get_system(system).title} code in the labels starts with {prefix!r}. Check --prefix")
        for code in matches:
            category = code.partition(".")[0]
            labels.setdefault(code, []).append(category if len(bare) <= len(category) else code[: len(bare) + 1])
    return labels


def read_label_list(path: Path, system: str, present: Collection[str]) -> set[str]:
    """An item that could be a diagnosis or a procedure is whichever is `present`."""
    labels = set()
    for item, place in _listed_items(path):
        readings = set()
        for procedure in (False, True):
            with suppress(ValueError):
                readings.add(parse_code(item, system, procedure))
        found = sorted(code for code in readings if code in present)
        if len(found) > 1:
            raise InputError(f"{place}: {item} could be {' or '.join(found)}. Write one of those")
        if system == "icd9cm" and not found and (meant := [c for c in other_readings(item) if c in present]):
            raise InputError(
                f"{place}: no note has {item}, which may be {' or '.join(meant)} with zeros lost, as happens when a "
                "spreadsheet takes codes for numbers. Write the code in full, or take it off the list"
            )
        try:
            labels.add(
                found[0] if found else min(readings, key=_is_procedure) if readings else parse_code(item, system)
            )
        except ValueError as error:
            raise InputError(f"{place}: {error}") from None
    if not labels.intersection(present):
        raise InputError(f"{name_of(path)}: no note has any code of this list")
    return labels


def _listed_items(path: Path) -> Iterator[tuple[str, str]]:
    """Each item with its place: those in the code column of a table, or all those of a file with no heading."""
    kind = SUFFIXES.get(suffix_of(path), "text")
    if kind not in ("excel", "parquet"):
        lines = read_list(path)
        headings = (line.split(mark) for line in lines[:HEADER_WITHIN] for mark in DELIMITERS)
        if not any(map(_CODES.matches, headings)):
            for number, line in enumerate(lines, 1):
                yield from ((item, f"{name_of(path)}, line {number}") for item in split_cell(line))
            return
    for row in read_rows(path, [_CODES], TableOptions(format=kind)):
        if isinstance(row, RowError):
            raise InputError(f"{row.place}: {row.message}")
        yield from ((item, row.place) for item in split_cell(row.get("code")))


def _is_procedure(code: str) -> bool:
    return code.startswith(PROCEDURE_PREFIX)
