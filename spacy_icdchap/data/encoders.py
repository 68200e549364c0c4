"""The output formats, and the bytes that each gives for a list of results.

    encoder = Encoder("fhir", Provenance("en_icdchap 0.1.0"))
    body, manifest = encoder.encode([Result(note, record), ...])

A file is `encoder.header` and then every body; its manifest is `MANIFEST_HEADER` and then every manifest. Each
body of Parquet or DocBin is a whole file. `output.Output` writes them to disk.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import omop_note_nlp, result_rows
from .fhir_conditions import conditions_of, why_not_fhir
from .note import Note, NoteError
from .result import Provenance, Result
from .result_rows import arrow_batch, csv_bytes, rows_of

ENDINGS = {
    ".fhir.ndjson": "fhir",
    ".condition.ndjson": "fhir",
    ".omop.csv": "omop",
    ".note_nlp.csv": "omop",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".parquet": "parquet",
    ".spacy": "docbin",
}
FORMATS = tuple(sorted(set(ENDINGS.values())))
WITH_MANIFEST = ("fhir", "omop")
WHOLE_FILES = ("parquet", "docbin")
MANIFEST_HEADER = csv_bytes([("id", "status", "codes", "place", "error")])

_HEADERS = {"csv": csv_bytes([result_rows.COLUMNS]), "omop": csv_bytes([omop_note_nlp.COLUMNS])}
_JSON = json.JSONEncoder(separators=(",", ":"), check_circular=False)


def output_format(path: Path, stated: str | None = None) -> str:
    """The stated format, or the one that the end of the name chooses, under any `.gz`."""
    name = f".{path.name.lower().removesuffix('.gz')}"
    kind = stated or next((kind for ending, kind in ENDINGS.items() if name.endswith(ending)), None)
    if kind is None:
        raise ValueError(
            f"{path}: the suffix names no output format. Use one of {' '.join(ENDINGS)}, or give --output-format"
        )
    if kind in WHOLE_FILES and path.suffix.lower() == ".gz":
        raise ValueError(f"{path}: {kind} is compressed already. Leave out .gz")
    return kind


@dataclass
class Counts:
    """`rows` counts what the formats with a manifest wrote."""

    notes: int = 0
    errors: int = 0
    rows: int = 0


@dataclass
class Encoder:
    format: str
    provenance: Provenance
    counts: Counts = field(default_factory=Counts)

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise ValueError(f"Unknown output format {self.format!r}: use one of {', '.join(FORMATS)}")

    @property
    def header(self) -> bytes:
        return _HEADERS.get(self.format, b"")

    def check(self, note: Note | NoteError) -> Note | NoteError:
        """The note, or why this format cannot hold its codes."""
        why_not = {"fhir": why_not_fhir, "omop": omop_note_nlp.why_not_omop}.get(self.format)
        if why_not and isinstance(note, Note) and (problem := why_not(note)):
            return NoteError(note.id, problem, note.place)
        return note

    def encode(self, results: Sequence[Result]) -> tuple[bytes, bytes]:
        """The body, and the lines of the manifest if the format has one."""
        self.counts.notes += len(results)
        if self.format in WITH_MANIFEST:
            return self._with_manifest(results)
        self.counts.errors += sum("error" in result.record for result in results)
        if self.format == "jsonl":
            return _json_lines(result.record for result in results), b""
        if self.format == "docbin":
            from .docbin_shards import shard_bytes

            return shard_bytes(results), b""
        rows = [row for result in results for row in rows_of(result.record)]
        return (csv_bytes if self.format == "csv" else _parquet_bytes)(rows), b""

    def _with_manifest(self, results: Sequence[Result]) -> tuple[bytes, bytes]:
        written: list[Any] = []
        manifest = []
        for given, record, _ in results:
            if isinstance(note := self.check(given), NoteError):
                self.counts.errors += 1
                manifest.append((note.id, "error", 0, note.place, note.message))
                continue
            if self.format == "fhir":
                rows: list[Any] = conditions_of(note, record, self.provenance)
            else:
                rows = omop_note_nlp.note_nlp_rows(note, record, self.provenance, self.counts.rows + 1)
            self.counts.rows += len(rows)
            written += rows
            manifest.append((note.id, "coded" if rows else "no codes", len(rows), note.place, ""))
        return (_json_lines if self.format == "fhir" else csv_bytes)(written), csv_bytes(manifest)


def _json_lines(objects: Iterable[Any]) -> bytes:
    return "".join(f"{_JSON.encode(item)}\n" for item in objects).encode()


def _parquet_bytes(rows: Sequence[tuple[Any, ...]]) -> bytes:
    import pyarrow
    from pyarrow.parquet import write_table

    sink = pyarrow.BufferOutputStream()
    write_table(pyarrow.table(arrow_batch(rows)), sink)
    return sink.getvalue().to_pybytes()
