"""Parses the cells of a label table: lists of codes, procedures, and names of code systems."""

import re
from functools import lru_cache

from ..icd import PROCEDURE_PREFIX, get_system
from .columns import fold

_SYSTEM_NAMES = {
    "icd9cm": re.compile(r"(httphl7orgfhirsid)?(icd)?0?9(cm|proc|pcs)?"),
    "icd10cm": re.compile(r"(httphl7orgfhirsid)?(icd)?10(cm|pcs)?"),
}
# Separators, and what Python, JSON, PostgreSQL and Excel (="042") put around codes.
_BETWEEN = re.compile(r"""[\s,;|\[\]{}()"'=\u200b\ufeff]+""")
_LIKE_A_CODE = re.compile(r"[A-Za-z]?\d[\w.-]{0,8}")
_ICD9_PROCEDURE = re.compile(r"([0-9]{2})\.?([0-9]{1,2})")
_PCS = re.compile(r"[0-9B-DF-HX][0-9A-HJ-NP-Z]{6}")


def parse_system(cell: str) -> str:
    key = fold(cell.removesuffix(".0"))
    for name, form in _SYSTEM_NAMES.items():
        if form.fullmatch(key):
            return name
    raise ValueError("the code system is neither ICD-9-CM nor ICD-10-CM. Write 9 or 10, or rename that column")


def split_cell(cell: str) -> list[str]:
    return [item for item in _BETWEEN.split(cell) if item]


@lru_cache(maxsize=2**16)
def parse_code(item: str, system: str, procedure: bool = False) -> str:
    """The dotted label. The error shows the item only if it looks like a code, as the column may hold notes."""
    if item.lower().startswith(PROCEDURE_PREFIX):
        item, procedure = item[len(PROCEDURE_PREFIX) :], True
    if procedure:
        if system == "icd9cm" and (match := _ICD9_PROCEDURE.fullmatch(item)):
            return f"{PROCEDURE_PREFIX}{match[1]}.{match[2]}"
        if system == "icd10cm" and _PCS.fullmatch(item.upper()):
            return PROCEDURE_PREFIX + item.upper()
    else:
        try:
            return get_system(system).normalise(item)
        except ValueError:
            pass
    kind = {"icd9cm": "ICD-9-CM procedure", "icd10cm": "ICD-10-PCS"}[system] if procedure else get_system(system).title
    shown = repr(item) if _LIKE_A_CODE.fullmatch(item) else "an item"
    raise ValueError(f"{shown} is not a well-formed {kind} code. A cell holds codes only, parted by ; or , or spaces")
