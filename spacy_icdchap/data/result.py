"""What coding gives for a note, and what the writers of results take."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

from .note import Note, NoteError

Record = dict[str, Any]
"""Plain JSON data: `{id, system, codes, chapters}`. An error record has empty lists, `error` and `place`."""


class Result(NamedTuple):
    """`doc` is a serialised DocBin of the one annotated Doc, where that was asked for."""

    note: Note | NoteError
    record: Record
    doc: bytes | None = None


@dataclass(frozen=True)
class Provenance:
    """What gave the codes, and when. `confirmed` says that a person has accepted the assigned ones."""

    pipeline: str
    date: str = field(default_factory=lambda: date.today().isoformat())
    confirmed: bool = False


def error_result(error: NoteError, system: str) -> Result:
    record: Record = {"id": error.id, "system": system, "codes": [], "chapters": []}
    return Result(error, record | {"error": error.message, "place": error.place})


def assigned_codes(record: Record) -> list[dict[str, Any]]:
    """The assigned diagnoses. A procedure label has no chapter, and is no condition."""
    return [entry for entry in record["codes"] if entry["assigned"] and entry["chapter"] is not None]
