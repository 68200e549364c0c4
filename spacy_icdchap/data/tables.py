"""Streams the rows of CSV, TSV, Excel, JSON Lines, JSON and Parquet files, as strings.

    for row in read_rows(path, [Column("id", ("id note_id",), "--id-column"), ...], TableOptions()):
        if isinstance(row, RowError): ...
        else: row.get("id"), row.place

A file that cannot be read at all raises `InputError`. A bad row gives a `RowError`, and reading goes on.
"""

import csv
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from .columns import Column, find_columns, header_fit
from .files import (
    READ_FAILURES,
    InputError,
    describe_failure,
    encoding_advice,
    format_of,
    is_undecoded,
    name_of,
    open_bytes,
    open_text,
)

__all__ = ["Column", "InputError", "Row", "RowError", "TableOptions", "cell_text", "read_rows"]

HEADER_WITHIN = 50
DELIMITERS = ",;\t|"
_LONGEST_CELL = 2**24
_EXCEL_CELL_LIMIT = 32_767
_LIKE_AN_ID = re.compile(r"(?=.*\d)[\w./:#-]{1,64}")


@dataclass(frozen=True)
class TableOptions:
    format: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None


@dataclass(frozen=True)
class Row:
    """`values` maps roles to cells as typed. It lacks absent columns, and the nulls of JSON and Parquet."""

    values: dict[str, str] = field(repr=False)
    place: str
    header: Sequence[str] = field(default=(), repr=False)

    def get(self, role: str) -> str:
        """The cell without surrounding space; the empty string if there is none."""
        return self.values.get(role, "").strip()


@dataclass(frozen=True)
class RowError:
    """`values` holds the cells that are safe to show, such as the row's id."""

    message: str
    place: str
    values: dict[str, str] = field(default_factory=dict, repr=False)


def read_rows(path: Path, columns: Sequence[Column], options: TableOptions | None = None) -> Iterator[Row | RowError]:
    options = options or TableOptions()
    kind = format_of(path, options.format)
    if kind in ("json", "jsonl"):
        for item in read_objects(path, options):
            yield item if isinstance(item, RowError) else object_row(*item, columns, options)
    else:
        reader = {"excel": _read_excel, "parquet": _read_parquet}.get(kind, _read_delimited)
        yield from _until_failure(reader(path, columns, options), path, options)


def _until_failure(items: Iterator[Any], path: Path, options: TableOptions) -> Iterator[Any]:
    """A file that fails at once raises; one that fails part way keeps its earlier rows."""
    count = 0
    try:
        for item in items:
            count += 1
            yield item
    except READ_FAILURES as error:
        cause = describe_failure(error, options.encoding)
        if not count:
            raise InputError(f"{name_of(path)}: {cause}") from None
        yield RowError(f"{cause}; the rest of the file was not read", f"{name_of(path)}, after {count} rows")


def cell_text(cell: Any) -> str:
    """A typed cell as a person would write it: 12.0 is 12, and midnight is a date."""
    if isinstance(cell, float):
        return "" if cell != cell else str(int(cell)) if cell.is_integer() else repr(float(cell))
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return "" if cell is None else str(cell)


def _make_row(
    cells: dict[str, Any], place: str, header: Sequence[str], columns: Sequence[Column], options: TableOptions
) -> Row | RowError:
    values, problem = {}, None
    for role, cell in cells.items():
        if cell is None:
            continue
        if isinstance(cell, list | dict):
            column = next(column for column in columns if column.role == role)
            if not column.many or isinstance(cell, dict) or any(isinstance(item, list | dict) for item in cell):
                if column.needed:
                    problem = f"the {role} is a list or an object, where a string belongs"
                continue
            cell = ";".join(map(cell_text, cell))
        elif isinstance(cell, bytes):
            cell = cell.decode(options.encoding, errors="surrogateescape")
        text = cell if isinstance(cell, str) else cell_text(cell)
        if is_undecoded(text):
            problem = encoding_advice(options.encoding)
        else:
            values[role] = text
    return Row(values, place, header) if problem is None else RowError(problem, place, values)


def _choose_header(rows: Sequence[Sequence[str]], columns: Sequence[Column]) -> tuple[tuple[int, int], int]:
    """The fit and position of the first row that names the most columns, which skips any title above it."""
    fits = [header_fit(cells, columns) for cells in rows] or [(0, 0)]
    return max(fits), fits.index(max(fits))


def _is_filler(cells: Sequence[str], header: Sequence[str]) -> bool:
    """An empty row, or the header again where files were joined."""
    if cells and cells[1:] == header[1:] and cells[0].lstrip("\ufeff").strip('"') == header[0]:
        return True
    return all(not cell or cell.isspace() for cell in cells)


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])


def _read_delimited(path: Path, columns: Sequence[Column], options: TableOptions) -> Iterator[Row | RowError]:
    name = name_of(path)
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    with open_text(path, options.encoding) as stream:
        head = list(islice(stream, HEADER_WITHIN))
        if not "".join(head).strip():
            raise InputError(f"{name}: the file is empty")
        usual = "\t" if format_of(path, options.format) == "tsv" else ","
        choices = {mark: _choose_header([_split(line, mark) for line in head], columns) for mark in usual + DELIMITERS}
        delimiter = max(choices, key=lambda mark: choices[mark][0])
        _, start = choices[delimiter]
        if is_undecoded("".join(head[: start + 1])):
            raise InputError(f"{name}: {encoding_advice(options.encoding)}")
        header = _split(head[start], delimiter)
        positions = find_columns(header, columns, name)
        width = max(at for at, cell in enumerate(header) if cell.strip()) + 1
        least = max((positions[column.role] + 1 for column in columns if column.needed), default=0)
        lines, spaced = chain(head[start + 1 :], stream), f"{delimiter} " in head[start]
        for number, cells, problem in _parse(lines, start + 2, delimiter, spaced, width):
            if problem is None and _is_filler(cells, header):
                continue
            place = f"{name}, line {number}"
            picked = {role: cells[at] for role, at in positions.items() if at < len(cells)}
            if problem is None and (len(cells) < least or "".join(cells[width:]).strip()):
                problem = (
                    f"the row has {len(cells)} cells and the header {width}. Put double quotes around "
                    f"a cell that holds {delimiter!r} or a line break"
                )
            if problem is None:
                yield _make_row(picked, place, header, columns, options)
            else:  # The cells are out of line, so any of them may be a piece of a note.
                yield RowError(problem, place, {k: v for k, v in picked.items() if _LIKE_AN_ID.fullmatch(v)})


def _parse(
    lines: Iterator[str], number: int, delimiter: str, spaced: bool, width: int
) -> Iterator[tuple[int, list[str], str | None]]:
    """Each row's first line number, cells and problem. Rows that a stray quote swallowed are read again."""
    taken: list[str] = []
    again: deque[str] = deque()

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            yield line

    reader = csv.reader(feed(), delimiter=delimiter, skipinitialspace=spaced, strict=True)
    doubtful_until = 0
    while True:
        taken.clear()
        problem = None
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            problem = 'a double quote is unbalanced, or a cell is far too long. Write a quote inside a cell as ""'
            cells = _split(taken[0], delimiter)
        # Among swallowed lines, only what looks like a row is one: the rest belongs to the row already reported.
        if number >= doubtful_until or (len(cells) >= width and any(map(_LIKE_AN_ID.fullmatch, cells))):
            yield number, cells, problem
        if problem:
            doubtful_until = max(doubtful_until, number + len(taken))
            again.extendleft(reversed(taken[1:]))
            reader = csv.reader(feed(), delimiter=delimiter, skipinitialspace=spaced, strict=True)
        number += 1 if problem else len(taken)


def _excel_text(cell: Any) -> str:
    """A cell as Excel shows it, where a format such as 000 or 0.00 pads a number."""
    value = cell.value
    if isinstance(value, str):
        return value.replace("_x000D_", "\r")
    if type(value) in (int, float) and (form := re.fullmatch(r"(0+)(?:\.(0+))?", cell.number_format)):
        whole, _, fraction = cell_text(value).partition(".")
        return f"{whole.zfill(len(form[1]))}.{fraction.ljust(len(form[2] or ''), '0')}".rstrip(".")
    return cell_text(value)


def _sheet_rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()
    return ([_excel_text(cell) for cell in cells] for cells in sheet.iter_rows())


def _choose_sheet(book: Any, name: str, columns: Sequence[Column], chosen: str | None) -> tuple[Any, int]:
    """The sheet that holds the table, and the position of its header."""
    sheets = [s for s in book.worksheets if (s.title == chosen if chosen else s.sheet_state == "visible")]
    if not sheets:
        raise InputError(f"{name}: no sheet is named {chosen!r}. Give --sheet one of {book.sheetnames}")
    found = [(*_choose_header(list(islice(_sheet_rows(s), HEADER_WITHIN)), columns), s) for s in sheets]
    fit, start, sheet = max(found, key=lambda item: item[0])
    rivals = [other.title for (needed, count), _, other in found if needed == fit[0] > 0 and count >= min(fit[1], 2)]
    if len(rivals) > 1:
        raise InputError(f"{name}: the sheets {rivals} could each be the table. Choose with --sheet")
    return sheet, start


def _read_excel(path: Path, columns: Sequence[Column], options: TableOptions) -> Iterator[Row | RowError]:
    from xml.etree.ElementTree import ParseError
    from zipfile import BadZipFile

    from openpyxl import load_workbook

    name = name_of(path)
    with open_bytes(path) as stream:
        try:
            book = load_workbook(stream, read_only=True, data_only=True)
            sheet, start = _choose_sheet(book, name, columns, options.sheet)
            rows = islice(_sheet_rows(sheet), start, None)
            header = next(rows, [])
            positions = find_columns(header, columns, name)
            for number, cells in enumerate(rows, start + 2):
                if _is_filler(cells, header):
                    continue
                place = f"{name}, sheet {sheet.title}, row {number}"
                picked = {role: cells[at] if at < len(cells) else "" for role, at in positions.items()}
                if _EXCEL_CELL_LIMIT in map(len, picked.values()):
                    problem = f"Excel cut a cell off at {_EXCEL_CELL_LIMIT:,} characters. Export the table as CSV"
                    yield RowError(problem, place, picked)
                else:
                    yield _make_row(picked, place, header, columns, options)
        except BadZipFile, KeyError, ParseError:
            raise OSError from None


def _read_parquet(path: Path, columns: Sequence[Column], options: TableOptions) -> Iterator[Row | RowError]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    name = name_of(path)
    with open_bytes(path) as stream:
        try:
            table = ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            header = table.schema_arrow.names
            names = {role: header[at] for role, at in find_columns(header, columns, name).items()}
            batches = table.iter_batches(256, columns=list(dict.fromkeys(names.values())), use_threads=False)
            for number, cells in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1):
                picked = {role: cells[column] for role, column in names.items()}
                yield _make_row(picked, f"{name}, row {number}", header, columns, options)
        except pyarrow.ArrowException:
            raise OSError from None


# Numbers stay as typed: 285.90 is not 285.9.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)


def read_objects(path: Path, options: TableOptions) -> Iterator[tuple[dict[str, Any], str] | RowError]:
    """Each JSON object with its place. JSON Lines stream; any other JSON is read whole."""

    def items() -> Iterator[tuple[dict[str, Any], str] | RowError]:
        with open_text(path, options.encoding) as stream:
            read = _json_document if format_of(path, options.format) == "json" else _json_lines
            yield from read(stream, name_of(path), options.encoding)

    return _until_failure(items(), path, options)


def _json_document(stream: IO[str], name: str, encoding: str) -> Iterator[tuple[dict[str, Any], str] | RowError]:
    first = stream.readline()
    if first.lstrip().startswith("{") and first.rstrip().endswith("}"):
        yield from _json_lines(chain([first], stream), name, encoding)  # Spark and BigQuery name JSON Lines `.json`.
        return
    if not first:
        raise InputError(f"{name}: the file is empty")
    try:
        value = _DECODER.decode(first + stream.read())
    except (json.JSONDecodeError, RecursionError) as error:
        cause = encoding_advice(encoding) if is_undecoded(first[:100]) else "not valid JSON"
        raise InputError(f"{name}, line {getattr(error, 'lineno', 1)}: {cause}") from None
    for number, item in enumerate(value if isinstance(value, list) else [value], 1):
        yield _placed(item, f"{name}, item {number}" if isinstance(value, list) else name)


def _json_lines(lines: Iterable[str], name: str, encoding: str) -> Iterator[tuple[dict[str, Any], str] | RowError]:
    for number, line in enumerate(lines, 1):
        if not line or line.isspace():
            continue
        place = f"{name}, line {number}"
        try:
            yield _placed(_DECODER.decode(line.lstrip("\ufeff")), place)
        except json.JSONDecodeError, RecursionError:
            if number == 1 and is_undecoded(line[:8]):
                raise InputError(f"{name}: {encoding_advice(encoding)}") from None
            if number == 1 and line.strip() in ("[", "{"):
                raise InputError(f"{name}: this JSON spans several lines. Give --input-format json") from None
            known = re.match(r'\s*\{\s*"id"\s*:\s*"?([\w./:#-]{1,64})[",]', line)
            problem = "not valid JSON. Each line must hold one whole object"
            yield RowError(problem, place, {"id": known[1]} if known else {})


def _placed(value: Any, place: str) -> tuple[dict[str, Any], str] | RowError:
    return (value, place) if isinstance(value, dict) else RowError("not a JSON object", place)


def object_row(item: dict[str, Any], place: str, columns: Sequence[Column], options: TableOptions) -> Row | RowError:
    header = tuple(item)
    positions, problem = _object_layout(header, tuple(columns))
    row = _make_row({role: item[header[at]] for role, at in positions.items()}, place, header, columns, options)
    return row if problem is None else RowError(problem, place, row.values)


@lru_cache(maxsize=256)
def _object_layout(header: tuple[str, ...], columns: tuple[Column, ...]) -> tuple[dict[str, int], str | None]:
    """Objects may differ in their keys, so a missing one is that row's problem alone."""
    positions: dict[str, int] = {}
    problem = None
    for column in columns:
        try:
            positions |= find_columns(header, [column], "")
        except InputError as error:
            problem = problem or str(error).removeprefix(": ")
    return positions, problem
