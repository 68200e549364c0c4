"""When one code makes another needless."""

from functools import lru_cache

from ..icd import CodeSystem
from ..icd.rules import get_rules
from ..icd.system import lineage
from ..text.terms import get_terms
from ..text.words import stems_of


def overrules(system: CodeSystem, winner: str, code: str) -> bool:
    """Whether the coding rules withhold `code` wherever `winner` is assigned."""
    return is_more_specific(system, winner, code) or get_rules(system.name).explains(winner, code)


@lru_cache(2**16)
def is_more_specific(system: CodeSystem, specific: str, general: str) -> bool:
    """Whether one code only adds to the other: a side or a stage, or the words that an unspecified code lacks."""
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
    if not system.is_unspecified(general):
        return False
    return _condition(system, general) < _condition(system, specific) or (
        general[:-1] == specific[: len(general) - 1]
        and general.endswith("9")
        and len(general) > 4
        and not system.is_unspecified(specific)
    )


@lru_cache(2**14)
def _condition(system: CodeSystem, code: str) -> frozenset[str]:
    return stems_of(system.description(code).partition(" with")[0])
