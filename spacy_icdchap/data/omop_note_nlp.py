"""Assigned codes as rows of the OMOP CDM 5.4 NOTE_NLP table."""

import re
from typing import Any

from .note import Note
from .result import Provenance, Record, assigned_codes

COLUMNS = (
    "note_nlp_id",
    "note_id",
    "section_concept_id",
    "snippet",
    "offset",
    "lexical_variant",
    "note_nlp_concept_id",
    "note_nlp_source_concept_id",
    "nlp_system",
    "nlp_date",
    "nlp_datetime",
    "term_exists",
    "term_temporal",
    "term_modifiers",
)
_NO_CONCEPT = 0
_LONGEST = 250
_CONTEXT = 60


def why_not_omop(note: Note) -> str | None:
    if not re.fullmatch(r"-?[0-9]{1,19}", note.id):
        return "OMOP's note_id is an integer, and this note's id is not. Name the right column with --id-column"
    return None


def note_nlp_rows(note: Note, record: Record, provenance: Provenance, first_id: int) -> list[tuple[Any, ...]]:
    """A row for each assigned code, at its first evidence. The code is in `term_modifiers`."""
    rows = []
    for row_id, entry in enumerate(assigned_codes(record), first_id):
        snippet, offset, words = None, None, entry["description"] or entry["code"]
        if entry["evidence"]:
            offset, end = entry["evidence"][0]["start"], entry["evidence"][0]["end"]
            snippet, words = _fit(note.text[max(offset - _CONTEXT, 0) : end + _CONTEXT]), note.text[offset:end]
        modifiers = {
            "vocabulary_id": record["system"].upper(),
            "concept_code": entry["code"],
            "score": entry["score"],
            "principal": str(entry["principal"]).lower(),
            "confirmed": str(provenance.confirmed).lower(),
        }
        terms = ";".join(f"{name}={value}" for name, value in modifiers.items() if value is not None)
        found = (row_id, note.id, _NO_CONCEPT, snippet, offset, _fit(words), _NO_CONCEPT, _NO_CONCEPT)
        rows.append((*found, _fit(provenance.pipeline), provenance.date, None, "Y", None, terms))
    return rows


def _fit(text: str) -> str:
    """One line, with room for the apostrophes that keep it from being a formula."""
    line = " ".join(text.replace("\0", " ").split())[:_LONGEST]
    return line[: _LONGEST - 1 - line.count(";")]
