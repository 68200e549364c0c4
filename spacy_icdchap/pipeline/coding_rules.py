"""Applies the inpatient coding rules to a note's codes."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..icd import Chapter, CodeSystem
from ..icd.rules import Combination, get_rules
from ..icd.system import lineage
from ..text.terms import get_terms
from ..text.words import stems_of
from .code_records import Record, new_record
from .component import Component

WITHHELD = 0.15  # A withheld code keeps this share of its score: about as often as such codes are right.


class CodingRules(Component):
    """Adds and withholds codes in `doc._.codes` and `doc.cats`. Each such code names its rule."""

    def __init__(self, name: str, system: CodeSystem, chapters: Sequence[Chapter]) -> None:
        self.name, self.system = name, system
        self._chapters = {chapter.number for chapter in chapters}

    def annotate(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            records = doc._.codes
            if records and records[0]["assigned"]:
                _Sheet(self.system, self._chapters, doc, records).apply()


class _Sheet:
    """One note's codes while the rules work on them."""

    def __init__(self, system: CodeSystem, chapters: set[int], doc: Doc, records: list[Record]) -> None:
        self.system, self.chapters, self.doc, self.records = system, chapters, doc, records
        self.rules = get_rules(system.name)
        self.assigned = {record["code"]: record for record in records if record["assigned"] and record["chapter"]}

    def apply(self) -> None:
        self._withhold_where(partial(_is_more_specific, self.system), "specific over general")
        self._combine()
        self._withhold_where(partial(_is_more_specific, self.system), "specific over general")
        self._withhold_where(self.rules.explains, "routine symptom")
        self._withhold_where(self._excludes, "excludes1")
        self.records.sort(key=lambda record: (not record["assigned"], -record["score"]))

    def _withhold_where(self, wins: Callable[[str, str], bool], rule: str) -> None:
        for code in reversed(list(self.assigned)):
            if winner := next((other for other in self.assigned if other != code and wins(other, code)), None):
                self._withhold(code, rule, winner)

    def _withhold(self, code: str, rule: str, heir: str | None = None) -> None:
        record = self.assigned.pop(code)
        if heir and record["principal"]:
            self.assigned[heir]["principal"] = True
        record.update(assigned=False, principal=False, rule=rule, score=round(record["score"] * WITHHELD, 4))
        self.doc.cats[code] = record["score"]

    def _excludes(self, other: str, code: str) -> bool:
        """An Excludes1 note sends the coder from its code to the other. It binds only if both name one condition."""
        vague = (
            self.system.is_unspecified(code)
            or self.system.as_icd10(code)[:1] > ["R"]
            and self.system.as_icd10(code)[:1] < ["S"]
        )
        if not self.system.clashes(code, other):
            return False
        if self.system.excludes(other, code):
            return (
                self.system.excludes(code, other)
                and self.assigned[other]["score"] >= self.assigned[code]["score"]
                or vague
                and code[:3] == other[:3]
            )
        return True

    def _combine(self) -> None:
        while found := next(self._combinations(), None):
            combination, parts = found
            code, score = combination.code, min(part["score"] for part in parts)
            if code not in self.assigned:
                evidence = list({span["start"]: span for part in parts for span in part["evidence"][:1]}.values())
                self.records[:] = [record for record in self.records if record["code"] != code]
                self.assigned[code] = new_record(self.system, code, score, True, evidence) | {"rule": combination.rule}
                self.records.append(self.assigned[code])
                self.doc.cats[code] = score
            for number in combination.replaces:
                if parts[number]["code"] in self.assigned and parts[number]["code"] != code:
                    self._withhold(parts[number]["code"], combination.rule, code)

    def _combinations(self) -> Iterable[tuple[Combination, list[Record]]]:
        """Those whose parts are all there, and that would change something."""
        withheld = {record["code"] for record in self.records if record["rule"] and not record["assigned"]}
        for code, record in list(self.assigned.items()):
            for combination in self.rules.combinations_led_by(code):
                if (
                    combination.code in withheld
                    or combination.code == code
                    or self.system.chapter_of(combination.code) not in self.chapters
                ):
                    continue
                parts = [
                    record,
                    *(
                        next((self.assigned[c] for c in self.assigned if c in part), None)
                        for part in combination.parts[1:]
                    ),
                ]
                if None not in parts and (combination.code not in self.assigned or combination.replaces):
                    yield combination, parts


@lru_cache(2**16)
def _is_more_specific(system: CodeSystem, specific: str, general: str) -> bool:
    if general in lineage(specific):
        return True
    at, other = system.position(general), system.position(specific)
    if at is None or other is None or system.chapter_of(general) != system.chapter_of(specific):
        return False
    terms = get_terms(system.name)
    if terms.families[at] == terms.families[other] >= 0:
        return bool(
            terms.qualifiers[at] & ~terms.qualifiers[other] == 0 and terms.qualifiers[at] != terms.qualifiers[other]
        )
    words, more = (stems_of(system.description(code).partition(" with")[0]) for code in (general, specific))
    return system.is_unspecified(general) and words < more
