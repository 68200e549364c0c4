"""Streams notes from text files, tables (MIMIC and OMOP among them), FHIR resources, folders and standard input."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from .columns import Column, fold, header_fit
from .fhir_notes import read_resource
from .files import (
    READ_FAILURES,
    STDIN,
    SUFFIXES,
    InputError,
    codec_of,
    describe_failure,
    encoding_advice,
    format_of,
    is_undecoded,
    name_of,
    open_text,
    suffix_of,
)
from .note import ENTERED_IN_ERROR, Note, NoteError
from .tables import DELIMITERS, Row, RowError, TableOptions, object_row, read_objects, read_rows

__all__ = ["Note", "NoteError", "NoteOptions", "list_files", "note_columns", "read_notes"]

TEXT_NAMES = (
    "text note_text notes_text document_text report_text summary_text full_text discharge_summary clinical_note "
    "discharge_note transcription",
    "note notes summary report document body content narrative",
)
PATIENT_NAMES = ("subject_id", "person_id", "patient_id", "patient", "pat_id", "mrn", "patient_no patient_number")
ADMISSION_NAMES = ("hadm_id", "visit_occurrence_id", "admission_id", "encounter_id", "visit_id", "admission encounter")
ID_NAMES = (
    "id note_id document_id doc_id report_id summary_id note_no note_number",
    "row_id",
    "record_id case_id article_id identifier",
    *ADMISSION_NAMES[:-1],
    *PATIENT_NAMES,
    "file_name file",
)
CATEGORY_NAMES = ("category", "note_type", "note_class_concept_id", "document_type")

# Far past any pipeline's size limit, so that the note is refused without being read whole.
_LONGEST_TEXT = 2**26


@dataclass(frozen=True)
class NoteOptions(TableOptions):
    """`categories` keeps only notes of those categories. `row_ids` uses each row's place as its id."""

    id_column: str | None = None
    text_column: str | None = None
    patient_column: str | None = None
    admission_column: str | None = None
    categories: tuple[str, ...] = ()
    row_ids: bool = False


def note_columns(options: NoteOptions) -> tuple[Column, ...]:
    return (
        Column("text", TEXT_NAMES, "--text-column", options.text_column),
        Column("id", () if options.row_ids else ID_NAMES, "--id-column", options.id_column, required=False),
        Column("patient", PATIENT_NAMES, "--patient-column", options.patient_column, required=False),
        Column("admission", ADMISSION_NAMES, "--admission-column", options.admission_column, required=False),
        Column("category", CATEGORY_NAMES, required=bool(options.categories)),
        Column("withdrawn", ("iserror",), required=False),
    )


def list_files(paths: Iterable[Path | str]) -> list[Path]:
    """The files named, and those under each folder in sorted order, but for hidden files and export markers."""
    files = []
    for path in map(Path, paths):
        if path == STDIN or (path.exists() and not path.is_dir()):
            files.append(path)
        elif not path.exists():
            raise InputError(f"{name_of(path)}: no such file or folder")
        elif found := sorted(_walk(path)):
            files += found
        else:
            raise InputError(f"{name_of(path)}: the folder holds no files")
    return files


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    seen = set()
    for root, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(root)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX", "_temporary")))
        for name in names:
            if not name.startswith((".", "~$")) and name not in ("_SUCCESS", "Thumbs.db", "desktop.ini"):
                yield Path(root, name)


def read_notes(
    paths: Iterable[Path | str], options: NoteOptions | None = None, skip: Iterable[Path] = ()
) -> Iterator[Note | NoteError]:
    """One item for each note, in order. An unreadable file raises `InputError`; among several, it is one error.

    `skip` names files and folders that are not input though they may lie in an input folder, such as the output.
    """
    options = options or NoteOptions()
    codec_of(options.encoding)
    skip = [path.resolve() for path in skip]
    listed = [entry for path in map(Path, paths) for entry in _list_with_ids(path, skip)]
    uses = Counter(file_id for _, file_id in listed)
    wanted = {fold(category) for category in options.categories}
    found = False
    for name, file_id in listed:
        file = Path(name)
        try:
            for item in _read_file(file, file_id if uses[file_id] == 1 else name_of(file), options):
                if not wanted or isinstance(item, NoteError) or fold(item.category or "") in wanted:
                    found = True
                    yield item
        except InputError as error:
            if len(listed) == 1:
                raise
            yield NoteError(None, str(error).removeprefix(f"{name_of(file)}: "), name_of(file))
    if wanted and not found:
        raise InputError(f"No note has the category {' or '.join(map(repr, options.categories))}. Check --category")


def _list_with_ids(root: Path, skip: list[Path]) -> Iterator[tuple[str, str]]:
    """Each file, and the id that it has if it is one note: its path within the folder given, without its suffix."""
    skipped = [path.relative_to(root.resolve()) for path in skip if path.is_relative_to(root.resolve())]
    for file in list_files([root]):
        relative = Path(file.name) if file == root else file.relative_to(root)
        if not any(map(relative.is_relative_to, skipped)) or file == root:
            for _ in range(1 + (file.suffix.lower() == ".gz")):
                relative = relative.with_suffix("")
            yield str(file), "stdin" if file == STDIN else name_of(relative).replace(os.sep, "/")


def _read_file(path: Path, file_id: str, options: NoteOptions) -> Iterator[Note | NoteError]:
    columns = note_columns(options)
    if options.format is None and (path == STDIN or SUFFIXES.get(suffix_of(path) or ".txt") == "text"):
        options = replace(options, format=_format_from_first_line(path, options))
    kind = format_of(path, options.format)
    if kind == "text":
        yield _read_text(path, file_id, options.encoding)
    elif kind in ("json", "jsonl"):
        yield from _read_json(path, columns, options)
    else:
        wanted = {fold(category) for category in options.categories}
        for row in read_rows(path, columns, options):
            if isinstance(row, Row) and wanted and fold(row.get("category")) not in wanted:
                continue
            yield _note_of(row, columns, options, same_header=True)


def _format_from_first_line(path: Path, options: NoteOptions) -> str:
    """Standard input has no suffix, and spreadsheets save tables as `.txt`: neither must pass for one note."""
    try:
        if path == STDIN:
            head = sys.stdin.buffer.peek(4096)  # type: ignore[union-attr]
            line = head.decode(codec_of(options.encoding), errors="replace").lstrip().partition("\n")[0]
        elif path.is_file():
            with open_text(path, options.encoding) as stream:
                line = stream.readline(4096)
        else:
            return "text"
    except (AttributeError, *READ_FAILURES):
        return "text"
    if line.startswith('{"') or line.startswith('{ "'):
        return "jsonl"
    if path == STDIN and (line.strip() in ("[", "{") or line.startswith("[{")):
        return "json"
    named = note_columns(options)[:2]
    return "csv" if any(header_fit(line.split(mark), named)[1] == 2 for mark in DELIMITERS) else "text"


def _read_text(path: Path, note_id: str, encoding: str) -> Note | NoteError:
    place = name_of(path)
    try:
        with open_text(path, encoding) as stream:
            text = stream.read(_LONGEST_TEXT)
    except READ_FAILURES as error:
        return NoteError(note_id, describe_failure(error, encoding), place)
    return (
        NoteError(note_id, encoding_advice(encoding), place) if is_undecoded(text) else Note(note_id, text, place=place)
    )


def _read_json(path: Path, columns: tuple[Column, ...], options: NoteOptions) -> Iterator[Note | NoteError]:
    for item in read_objects(path, options):
        if isinstance(item, RowError):
            yield _note_of(item, columns, options)
        elif "resourceType" in item[0]:
            yield from read_resource(*item)
        else:
            yield _note_of(object_row(*item, columns, options), columns, options)


def _note_of(
    row: Row | RowError, columns: tuple[Column, ...], options: NoteOptions, same_header: bool = False
) -> Note | NoteError:
    note_id = row.place if options.row_ids else row.values.get("id", "").strip()
    if isinstance(row, RowError):
        return NoteError(note_id or None, row.message, row.place)
    if not note_id:
        if columns[1].matches(row.header):
            return NoteError(None, "the id is empty. Fill it in, or give --row-ids", row.place)
        if sum(bool(name.strip()) for name in row.header) > 1:
            problem = f"{columns[1].advice()}, or give --row-ids"
            if same_header:
                raise InputError(f"{row.place.rpartition(', ')[0]}: {problem}")
            return NoteError(None, problem, row.place)
        note_id = row.place
    if "text" not in row.values:
        return NoteError(note_id, "the text is null", row.place)
    if row.get("withdrawn").lower() in ("1", "1.0", "true"):
        return NoteError(note_id, ENTERED_IN_ERROR, row.place)
    patient, admission, category = (row.get(role) or None for role in ("patient", "admission", "category"))
    return Note(note_id, row.values["text"], patient, admission, row.place, category)
