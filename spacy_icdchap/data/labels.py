"""Reads label tables: a row a code, a list in a cell, or a column a code."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from ..icd import get_system
from .columns import Column, fold
from .files import InputError, format_of, name_of
from .findings import Findings
from .label_cells import parse_code, parse_system, split_cell
from .lost_zeros import ZeroWatch
from .note import NoteError
from .notes import ADMISSION_NAMES, PATIENT_NAMES, list_files
from .tables import Row, RowError, TableOptions, read_rows

# A bare `id` may number the rows of a label table, so it does not win over an admission's id.
KEY_NAMES = (
    "note_id document_id doc_id report_id summary_id note_no note_number",
    "id record_id case_id article_id identifier " + " ".join(ADMISSION_NAMES[:-1]),
    ADMISSION_NAMES[-1],
    *PATIENT_NAMES,
    "file_name file note",
)
_CODE_NAMES = "code codes icd_code icd_codes icd diagnosis_code diagnosis_codes dx_code dx_codes condition_source_value"
_VAGUE_CODE_NAMES = "label labels target targets dx diagnosis diagnoses"
_SYSTEM_NAMES = "icd_version code_system coding_system system icd_type code_type vocabulary_id version"
_SEQUENCE_NAMES = "seq_num seq sequence sequence_no sequence_number seq_no dx_seq rank position priority"
_ENDINGS = ("", "_code", "_codes", "_dx", "_dx_code", "_diagnosis", "_diagnoses", "_diagnosis_code", "_diagnosis_codes")
# icd9 and icd10 name a system; icd9_1 and icd10_1 are numbered.
_NUMBERED = re.compile(
    r"(?!icd(?:9|10)$)(?=\D)(?:secondary|other)?(?:icd(?:9|10)?(?:cm)?)?(?:dx|diag|diagnosis)?(?:code)?(\d{1,2})"
)
_MOST_CODE_COLUMNS = 99
_CODE_ROLES = ("code", "principal")
_YES = {"1", "1.0", "y", "yes", "true", "t", "x", "p", "principal", "primary"}
_NO = {"", "0", "0.0", "n", "no", "false", "f", "s", "secondary"}


@dataclass(frozen=True)
class LabelOptions(TableOptions):
    """`system` is needed unless a column gives it; with both, rows of the other system are passed over."""

    system: str | None = None
    id_column: str | None = None
    code_columns: tuple[str, ...] = ()
    system_column: str | None = None
    sequence_column: str | None = None
    principal_column: str | None = None
    first_is_principal: bool = False
    codes_as_typed: bool = False


@dataclass(slots=True)
class Coding:
    """The labels of one note or admission. `faulty` marks one with a bad row, whose codes are not all known."""

    codes: list[str] = field(default_factory=list)
    principal: str | None = None
    patient: str | None = None
    quotes: list[tuple[str, str]] = field(default_factory=list, repr=False)
    faulty: bool = False


@dataclass
class Labels:
    """`key_column` is the heading over the ids. `others` holds the ids coded only in the other system."""

    system: str
    key_column: str
    codings: dict[str, Coding]
    others: set[str]


def join_key(value: str) -> str:
    """An id as it is matched. pandas writes 12 as 12.0 in a column with gaps, and a note's file is named 12.txt."""
    return re.sub(r"(?<=^\d)(\d*)\.0$|\.txt$", r"\1", value) if "." in value else value


def label_columns(options: LabelOptions) -> list[Column]:
    """The columns that hold codes have roles that start with "code"."""

    def optional(role: str, names: str, option: str, chosen: str | None = None) -> Column:
        return Column(role, (names,), option, chosen, required=False, many=role.startswith("code"))

    def spelt(*starts: str) -> str:
        return " ".join(start + ending for start in starts for ending in _ENDINGS)

    columns = [
        optional("system", _SYSTEM_NAMES, "--system-column", options.system_column),
        optional("sequence", _SEQUENCE_NAMES, "--sequence-column", options.sequence_column),
        optional(
            "principal",
            spelt("principal", "primary", "is_principal", "is_primary"),
            "--principal-column",
            options.principal_column,
        ),
        optional("evidence", "evidence", ""),
        Column("patient", PATIENT_NAMES, required=False),
    ]
    if options.code_columns:
        return columns + [optional(f"code {name}", "", "--code-column", name) for name in options.code_columns]
    nine, ten = spelt("icd9", "icd9cm"), spelt("icd10", "icd10cm")
    own, other = {"icd9cm": (nine, ten), "icd10cm": (ten, nine)}.get(options.system or "", (f"{nine} {ten}", ""))
    names = (f"{_CODE_NAMES} {own}", _VAGUE_CODE_NAMES, other)
    columns.append(Column("code", names, "--code-column", required=False, many=True))
    columns.append(
        optional(
            "code (secondary)",
            spelt("secondary", "additional").removeprefix("secondary ") + " secondary other_codes other_diagnoses",
            "--code-column",
        )
    )
    numbers = range(1, _MOST_CODE_COLUMNS + 1)
    return columns + [_Numbered(f"code {n}", (), "--code-column", required=False, many=True) for n in numbers]


class _Numbered(Column):
    """One of dx1, dx2 and so on."""

    def matches(self, header: Sequence[str]) -> list[int]:
        return [at for at, name in enumerate(header) if _numbered_role(name[:40]) == self.role]


@lru_cache(maxsize=4096)
def _numbered_role(heading: str) -> str | None:
    match = _NUMBERED.fullmatch(fold(heading))
    return match and f"code {int(match[1])}"


def read_labels(
    paths: Iterable[Path | str],
    options: LabelOptions,
    findings: Findings,
    *,
    key: Column | None = None,
    procedures: bool = False,
) -> Labels:
    """`key` replaces the usual id column. Where it is optional and absent, each row's place is its id."""
    reader = _Reader(options, findings, key, procedures)
    files = list_files(paths)
    for file in files:
        reader.read(file)
    return reader.finish(", ".join(map(name_of, files[:3])))


def _safe(row: Row) -> dict[str, str]:
    """The id of a broken row, unless it may be a piece of a note."""
    return {"id": row.get("id")} if re.fullmatch(r"\S{0,30}\d\S{0,30}", row.get("id")) else {}


class _Reader:
    def __init__(self, options: LabelOptions, findings: Findings, key: Column | None, procedures: bool) -> None:
        self.options, self.findings, self.procedures = options, findings, procedures
        self.system = options.system and get_system(options.system).name
        self.key = key or Column("id", KEY_NAMES, "--label-id-column", options.id_column)
        self.columns = [self.key, *label_columns(options)]
        self.key_column = ""
        self.codings: dict[str, Coding] = {}
        self.others: set[str] = set()
        self.rows: Counter[str] = Counter()
        self.errors: list[NoteError] = []
        self.header: object = None
        self.headings: set[str] = set()

    def read(self, path: Path) -> None:
        zeros, key, kind = ZeroWatch(), "", format_of(path, self.options.format)
        for row in read_rows(path, self.columns, self.options):
            if isinstance(row, Row):
                self._check_header(row)
                if kind in ("csv", "tsv", "text") and not any(role.startswith(_CODE_ROLES) for role in row.values):
                    row = RowError(
                        "the row ends before its codes. Put double quotes around a cell with a line break",
                        row.place,
                        _safe(row),
                    )
            # A row with no id may continue the one above, as under merged cells.
            own = join_key(row.values.get("id", "").strip()) if self.key.names or self.key.chosen else row.place
            if isinstance(row, Row) and not self.key_column:
                own = row.place
            key = own or key
            try:
                if isinstance(row, RowError) or not own:
                    raise ValueError(row.message if isinstance(row, RowError) else "the id is empty. Fill it in")
                self._add(row, key, zeros)
            except InputError:
                raise
            except ValueError as error:
                self.errors.append(NoteError(own or None, str(error), row.place))
                self.rows["bad"] += 1
                if key:
                    self.codings.setdefault(key, Coding()).faulty = True
        if self.system == "icd9cm" and not (self.procedures or self.options.codes_as_typed):
            zeros.check(path if kind == "excel" else None, self.headings)

    def _check_header(self, row: Row) -> None:
        if row.header == self.header:
            return
        self.header = row.header
        found = {column.role: row.header[at[0]] for column in self.columns if (at := column.matches(row.header))}
        headings = {name for role, name in found.items() if role.startswith(_CODE_ROLES)}
        file = row.place.rpartition(", ")[0] or row.place
        if not (headings - {found.get("principal")} or self.headings or self._holds_code(row)):
            advice = next(column for column in self.columns if column.role == "code").advice()
            raise InputError(f"{file}: {advice}, or give the file that has the codes with --labels")
        if not self.options.system and "system" not in found:
            raise InputError(
                f"{file}: no column gives the code system, and it is never guessed, as some codes are in both. "
                "Give --system icd10cm or --system icd9cm"
            )
        self.headings |= headings
        self.key_column = self.key_column or found.get("id", "")

    @staticmethod
    def _holds_code(row: Row) -> bool:
        """Whether the principal column has a code in this row, and not a flag."""
        cell = row.get("principal").lower()
        return cell not in _YES and cell not in _NO

    def _add(self, row: Row, key: str, zeros: ZeroWatch) -> None:
        cells = [cell.strip() for role, cell in row.values.items() if role.startswith("code")]
        if named := self._holds_code(row):
            cells.insert(0, row.get("principal"))
        system = parse_system(row.get("system")) if row.get("system") else self.options.system
        if system is None and any(cells):
            raise ValueError("the code system is empty. Fill it in, or give --system")
        self.system = self.system or system
        if system not in (None, self.system):
            if not self.options.system:
                raise InputError(f"{row.place}: the labels mix ICD-9-CM and ICD-10-CM. Choose one with --system")
            self.others.add(key)
            return
        for cell in cells:
            zeros.see(cell, row.place)
        codes = [parse_code(item, system, self.procedures) for cell in cells for item in split_cell(cell)]
        coding = self.codings.setdefault(key, Coding())
        first = not coding.codes
        coding.codes += codes
        coding.patient = coding.patient or row.get("patient") or None
        if quote := row.get("evidence"):
            coding.quotes += [(code, quote) for code in codes]
        if "principal" in row.values:
            principal = named or row.get("principal").lower() in _YES
        elif "sequence" in row.values:
            principal = row.get("sequence").lstrip("0") in ("1", "1.0")
        else:
            principal = first and self.options.first_is_principal
        if row.get("sequence") in ("0", "0.0") and "principal" not in row.values and codes:
            coding.principal = codes[0]  # Counted from 0.
        elif principal and codes:
            coding.principal = coding.principal or codes[0]
        self.rows["good"] += bool(codes)

    def finish(self, files: str) -> Labels:
        if self.rows["bad"] > self.rows["good"]:
            raise InputError(
                f"Most rows of labels cannot be read, so check --system and --code-column. The first: {self.errors[0]}"
            )
        if self.system is None or not self.rows["good"]:
            raise InputError(f"{files}: found no {get_system(self.system).title + ' ' if self.system else ''}codes")
        self.findings.errors += self.errors
        return Labels(self.system, self.key_column, self.codings, self.others - self.codings.keys())
