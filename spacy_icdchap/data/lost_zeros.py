"""Notices ICD-9-CM codes that a spreadsheet has turned into numbers: 038.9 into 38.9, 428.0 into 428, 0389 into 389."""

import re
from pathlib import Path

from ..icd import get_system
from .files import InputError, open_bytes
from .tables import cell_text

_NUMBER = re.compile(r"[0-9]{1,5}(\.[0-9]{1,2})?")
_KEPT_A_ZERO = re.compile(r"0.*|.*\..*0")


def other_readings(cell: str) -> list[str]:
    """The billable codes that turn into this cell as numbers, other than the code that it spells."""
    system = get_system("icd9cm")
    whole, _, fraction = cell.partition(".")
    spellings = [f"{whole:0>3}.{fraction:0<{width}}" for width in (0, 1, 2) if len(whole) <= 3]
    spellings += [f"{whole:0>{width}}" for width in (4, 5) if not fraction]
    readings = {_spelt(spelling) for spelling in spellings} - {_spelt(cell)}
    return sorted(code for code in readings if code and system.is_billable(code))


def _spelt(cell: str) -> str | None:
    try:
        return get_system("icd9cm").normalise(cell)
    except ValueError:
        return None


class ZeroWatch:
    """Sees each cell of one file that holds a lone number, and then judges the file."""

    def __init__(self) -> None:
        self._places: dict[str, str] = {}

    def see(self, cell: str, place: str) -> None:
        if cell not in self._places and _NUMBER.fullmatch(cell):
            self._places[cell] = place

    def check(self, workbook: Path | None, headings: set[str]) -> None:
        """One such cell stops the run: the others cannot be trusted, as 4111 may be 411.1 or 041.11."""
        doubtful = {cell: other_readings(cell) for cell in self._places if not _KEPT_A_ZERO.fullmatch(cell)}
        typed_as_text = len(doubtful) < len(self._places)
        categories_only = all(len(cell) == 3 for cell in self._places)
        numbers = _number_cells(workbook, headings) if workbook and any(doubtful.values()) else set()
        for cell, readings in doubtful.items():
            code = _spelt(cell)
            incomplete = code and not (get_system("icd9cm").is_billable(code) or typed_as_text or categories_only)
            if readings and (code is None or incomplete or cell in numbers):
                raise InputError(
                    f"{self._places[cell]}: {cell} may be {' or '.join(readings)} with zeros lost, as happens when a "
                    "spreadsheet takes codes for numbers. Export the codes again with the column formatted as text, "
                    "or give --codes-as-typed if they are right"
                )


def _number_cells(workbook: Path, headings: set[str]) -> set[str]:
    """The cells under these headings that Excel stores as numbers."""
    import pandas

    with open_bytes(workbook) as stream:
        sheets = pandas.read_excel(stream, sheet_name=None, header=None, dtype=object, engine="openpyxl")
    columns = [column.tolist() for sheet in sheets.values() for _, column in sheet.items()]
    cells = (cell for column in columns if headings.intersection(column) for cell in column)
    return {cell_text(cell) for cell in cells if isinstance(cell, int | float)}
