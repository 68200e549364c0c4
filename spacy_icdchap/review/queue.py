"""The queue: each note's place in it, and filters and search over it."""

import json
import re
import sqlite3
from collections.abc import Collection, Iterable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from .sheet import Sheet, Status

_MOST_TERMS = 8
_SHORTEST_PREFIX = 3
_CHAPTER_CLAUSES = {
    "review": "in_review & :bit",
    "accept": "in_accept & :bit",
    "reject": "NOT (in_review | in_accept) & :bit",
    None: "(in_review | in_accept | coded) & :bit",
}


class Filters(BaseModel):
    """`open` means new or started. With a chapter, `band` is that chapter's band; without, the note's."""

    model_config = ConfigDict(extra="forbid")

    status: Status | Literal["open"] | None = None
    chapter: int | None = Field(default=None, ge=1, le=62)
    band: Literal["reject", "review", "accept"] | None = None
    code: str = Field(default="", max_length=32)
    search: str = Field(default="", max_length=200)


def mask_of(chapters: Iterable[int]) -> int:
    return sum(1 << number for number in set(chapters))


def chapters_in(mask: int) -> list[int]:
    return [number for number in range(mask.bit_length()) if mask >> number & 1]


def place(connection: sqlite3.Connection, key: int, sheet: Sheet, bands: dict[str, Any], finisher: str | None) -> None:
    """Brings a note's row up to date with its sheet, and moves its revision on."""
    chapters = sheet.suggestion["chapters"]
    in_review, in_accept = (mask_of(c["number"] for c in chapters if c["band"] == b) for b in ("review", "accept"))
    # The number of chapters that the pipeline itself expects to have wrong, squeezed into [0, 1).
    doubt = sum(min(chapter["probability"], 1 - chapter["probability"]) for chapter in chapters)
    final, suggested = set(sheet.codes), set(sheet.suggested)
    columns = {
        "status": sheet.status,
        "band": "review" if in_review else "accept" if in_accept else "reject",
        "priority": bool(in_review) + doubt / (1 + doubt),
        "finisher": finisher,
        "covered": mask_of(map(int, bands)),
        "in_review": in_review,
        "in_accept": in_accept,
        "predicted": mask_of(c["number"] for c in chapters if c["sum"] >= bands[str(c["number"])]["threshold"]),
        "coded": mask_of(sheet.chapters),
        "codes": "".join(f" {code}" for code in sheet.codes),
        "kept": len(final & suggested),
        "removed": len(suggested - final),
        "added": len(final - suggested),
    }
    settings = ", ".join(f"{name} = ?" for name in columns)
    connection.execute(f"UPDATE notes SET revision = revision + 1, {settings} WHERE key = ?", [*columns.values(), key])


def list_queue(connection: sqlite3.Connection, filters: Filters, offset: int = 0, limit: int = 50) -> dict[str, Any]:
    """One page of the notes that pass the filters, and how many do."""
    keys = _matching(connection, filters)
    page = keys[offset : offset + limit]
    found = connection.execute(
        "SELECT key, id, patient, status, band, in_review, codes FROM notes "
        f"WHERE key IN ({', '.join('?' * len(page))}) ORDER BY priority DESC, key",
        page,
    )
    rows = [{**row, "in_review": chapters_in(row["in_review"]), "codes": row["codes"].split()} for row in found]
    return {"total": len(keys), "offset": offset, "notes": rows}


def neighbour(
    connection: sqlite3.Connection, filters: Filters, key: int, step: int, taken: Collection[int] = ()
) -> int | None:
    """The next note in the queue (the one before, for `step` -1), passing over those taken and wrapping around."""
    keys = _matching(connection, filters, including=key)[::step]
    at = keys.index(key) if key in keys else -1
    return next((other for other in keys[at + 1 :] + keys[: max(at, 0)] if other not in taken), None)


def _matching(connection: sqlite3.Connection, filters: Filters, including: int = 0) -> list[int]:
    """The keys of the notes that pass, in the queue's order."""
    search, code = filters.search.strip(), filters.code.strip().upper().replace(".", "")
    values = {**vars(filters), "search": search, "code": f" {code}", "bit": 1 << (filters.chapter or 0)}
    clauses = ["1"]
    if filters.status:
        clauses.append("status IN ('new', 'started')" if filters.status == "open" else "status = :status")
    if filters.chapter:
        clauses.append(_CHAPTER_CLAUSES[filters.band])
    elif filters.band:
        clauses.append("band = :band")
    if code:
        clauses.append("instr(replace(codes, '.', ''), :code)")
    scan = "SELECT key FROM notes INDEXED BY queue WHERE"
    passing = f"{scan} key = :including OR {' AND '.join(clauses)} ORDER BY priority DESC, key"
    keys = _keys(connection, passing, values | {"including": including})
    if not search:
        return keys
    named = f"{scan} instr(lower(id), lower(:search)) OR patient = :search OR admission = :search"
    found = {including, *_keys(connection, named, values)}
    if words := _full_text_query(search):
        found.update(_keys(connection, "SELECT rowid AS key FROM words WHERE words MATCH :words", {"words": words}))
    return list(filter(found.__contains__, keys))


def _keys(connection: sqlite3.Connection, query: str, values: dict[str, Any]) -> list[int]:
    """Fetched as one value: each row by itself would cost a turn at the interpreter's lock."""
    return json.loads(connection.execute(f"SELECT json_group_array(key) FROM ({query})", values).fetchone()[0])


def _full_text_query(search: str) -> str:
    """Every word or "quoted phrase" must occur; the last word may be unfinished. Nothing typed acts as an operator."""
    terms = [re.findall(r"[^\W_]+", term)[:_MOST_TERMS] for term in re.findall(r'"[^"]*"|\S+', search)]
    terms = [words for words in terms if words][:_MOST_TERMS]
    unfinished = terms and len(terms[-1][-1]) >= _SHORTEST_PREFIX and not search.endswith('"')
    return " ".join(f'"{" ".join(words)}"' for words in terms) + ("*" if unfinished else "")
