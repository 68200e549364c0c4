"""Records as a tidy table, a row for each note and code: the shape of CSV, Parquet, DataFrame and Spark output."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from .result import Record

if TYPE_CHECKING:
    import pyarrow

COLUMNS = {
    "id": "string",
    "system": "string",
    "code": "string",
    "description": "string",
    "chapter": "int32",
    "score": "double",
    "assigned": "bool",
    "principal": "bool",
    "rule": "string",
    "evidence": "string",
    "evidence_start": "int32",
    "evidence_end": "int32",
    "error": "string",
}
"""Each column's Arrow type."""

# A spreadsheet that expects semicolons or tabs starts a new cell after one, and after a line break, despite quotes.
_FORMULA = re.compile(r'(^|[;\t\r\n])(?=[ "]*[=+\-@＝＋－＠])|^(?=[\t\r])')
_NUMBER = re.compile(r"-\d+")


def rows_of(record: Record) -> list[tuple[Any, ...]]:
    """A note with no code, or an error, keeps one row with an empty code. The evidence is the first span."""
    head = (record["id"], record["system"])
    rows = []
    for entry in record["codes"]:
        span = entry["evidence"][0] if entry["evidence"] else {}
        code = (entry[name] for name in ("code", "description", "chapter", "score", "assigned", "principal", "rule"))
        rows.append((*head, *code, span.get("text"), span.get("start"), span.get("end"), None))
    error = ": ".join(filter(None, (record.get("place"), record.get("error")))) or None
    return rows or [(*head, "", None, None, None, False, False, None, None, None, None, error)]


def arrow_schema() -> pyarrow.Schema:
    import pyarrow

    return pyarrow.schema(COLUMNS.items())


def arrow_batch(rows: Sequence[tuple[Any, ...]]) -> pyarrow.RecordBatch:
    import pyarrow

    return pyarrow.record_batch(list(zip(*rows, strict=True)) or [() for _ in COLUMNS], schema=arrow_schema())


def csv_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    if isinstance(value, str):
        return value if _NUMBER.fullmatch(value) else _FORMULA.sub(r"\1'", value)
    return str(value).lower() if isinstance(value, bool) else value


def csv_bytes(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(csv_cell, row) for row in rows)
    return text.getvalue().encode()
