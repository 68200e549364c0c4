"""When one code makes another needless."""

import re
from functools import lru_cache

from ..icd import CodeSystem
from ..icd.system import lineage
from ..text.terms import get_terms
from ..text.words import stems_of

_UNCOMPLICATED = {
    "icd10cm": re.compile(r"without complications?$|, uncomplicated$"),
    "icd9cm": re.compile(r"without mention of complication, type"),
}


@lru_cache(2**16)
def is_more_specific(system: CodeSystem, specific: str, general: str) -> bool:
    """Whether one code only adds to the other: a side, a stage, a complication, or what "unspecified" lacks."""
    if specific == general or system.chapter_of(general) != system.chapter_of(specific):
        return False
    if general in lineage(specific):
        return True
    at, other = system.position(general), system.position(specific)
    if at is None or other is None:
        return False
    terms = get_terms(system.name)
    if terms.families[at] == terms.families[other] >= 0:
        own, more = terms.qualifiers[at], terms.qualifiers[other]
        return bool(own != more and not own & ~more)
    plain = [code for code in (general, specific) if _is_uncomplicated(system, code)]
    if len(plain) == 1 and all(code.startswith(_condition_of(system, plain[0])) for code in (general, specific)):
        return plain == [general]
    if not system.is_unspecified(general):
        return False
    return _condition(system, general) < _condition(system, specific) or (
        general[:-1] == specific[: len(general) - 1]
        and general.endswith("9")
        and len(general) > 4
        and not system.is_unspecified(specific)
    )


def _is_uncomplicated(system: CodeSystem, code: str) -> bool:
    return _UNCOMPLICATED[system.name].search(system.description(code)) is not None


def _condition_of(system: CodeSystem, code: str) -> str:
    """The start that an uncomplicated code shares with its complications. In 250.00, a digit for the type follows."""
    return code[:-2] if system.name == "icd9cm" else code[:-1]


@lru_cache(2**14)
def _condition(system: CodeSystem, code: str) -> frozenset[str]:
    return stems_of(system.description(code).partition(" with")[0])
