"""Applies the inpatient coding rules to a note's codes."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from spacy.tokens import Doc

from ..icd import Chapter, CodeSystem
from ..icd.rules import Combination, get_rules
from ..text.words import CLASSES, forms_of
from .code_records import Record
from .code_sheet import CodeSheet
from .component import Component
from .diabetes import settle_type
from .precedence import is_more_specific

DOUBT = 0.2  # A lead in score that overturns the direction of an Excludes1 note
PROBABLE = 0.15  # The least score at which a probable discharge diagnosis is added
MENTIONED = 0.9  # The score of a condition outside the pipeline's chapters, as part of a combination
_SIDE = re.compile(r"\b(?:left|right|bilateral)\b")
_UNASSERTED = {"negated", "hypothetical", "family"}
_LEADING = {"combination", "code first"}  # Codes that these rules add are sequenced before their parts.


class CodingRules(Component):
    """Adds and withholds codes in `doc._.codes` and `doc.cats`. Each such code names its rule."""

    def __init__(self, name: str, system: CodeSystem, chapters: Sequence[Chapter]) -> None:
        self.name, self.system = name, system
        self._chapters = {chapter.number for chapter in chapters}

    def annotate(self, docs: Sequence[Doc]) -> None:
        specific, rules = partial(is_more_specific, self.system), get_rules(self.system.name)
        for doc in docs:
            sheet = CodeSheet(self.system, doc)
            self._check_assertion(sheet)
            settle_type(sheet)
            sheet.withhold_where(partial(self._overclaims, sheet), "detail not documented", sheet.is_unnamed)
            sheet.withhold_where(specific, "specific over general")
            if self._combine(sheet):
                sheet.withhold_where(specific, "specific over general")
            if any(map(rules.is_combination, sheet.assigned)):
                sheet.withhold_where(rules.absorbs, "combination")
            sheet.withhold_where(partial(self._explains, sheet), "routine symptom", rules.is_symptom)
            sheet.withhold_where(partial(self._excludes, sheet), "excludes1")
            sheet.close(principal=len(self._chapters) == len(self.system.chapters))

    def _check_assertion(self, sheet: CodeSheet) -> None:
        """The rules that turn on how, and where, the note speaks of a condition."""
        for record in [record for record in sheet.records if record["score"] >= PROBABLE and record["chapter"]]:
            code, mentions = record["code"], sheet.mentions.get(record["code"], [])
            said = [mention["assertion"] for mention in mentions]
            doubted = [
                mention for mention in mentions if mention["assertion"] == "uncertain" and sheet.is_listed(mention)
            ]
            if doubted and said[-1] != "negated" and "present" not in said:
                if not record["assigned"]:
                    sheet.add(code, record["score"], record["evidence"], "probable diagnosis")
            elif not record["assigned"]:
                continue
            elif said and said[-1] == "negated" and "uncertain" in said and not {"present", "past"} & set(said):
                sheet.withhold(code, "ruled out")
            elif said and set(said) <= _UNASSERTED and _overlaps(record["evidence"][0], mentions):
                sheet.withhold(code, "not asserted")
            elif set(said) <= {"present"} and self._rests_on_lab_values(sheet, record):
                sheet.withhold(code, "lab value alone")
            elif not said and code in get_rules(self.system.name).history_codes:
                record["rule"] = "history"

    def _rests_on_lab_values(self, sheet: CodeSheet, record: Record) -> bool:
        """Abnormal findings and statuses have codes of their own; a disease needs the doctor's word."""
        for span in record["evidence"]:
            if record["code"] in sheet.mentions and not sheet.has_value(span):
                return False
            words = {*forms_of(span["text"])}
            is_term = record["code"] in sheet.mentions and not words & CLASSES["level"]
            if is_term or not words & CLASSES["analyte"] or sheet.is_listed(span):
                return False
        return all(code < "R" for code in self.system.as_icd10(record["code"]))

    def _overclaims(self, sheet: CodeSheet, general: str, specific: str) -> bool:
        """The note names the general code, and has no more words for the specific one, which scores lower.

        A side is the exception: the note may give it anywhere.
        """
        record = sheet.assigned[specific]
        return (
            general in sheet.mentions
            and record["score"] < sheet.assigned[general]["score"]
            and is_more_specific(self.system, specific, general)
            and not _SIDE.search(record["description"])
            and all(_lies_in(span, sheet.mentions[general]) for span in record["evidence"])
        )

    def _explains(self, sheet: CodeSheet, disease: str, symptom: str) -> bool:
        """A symptom that is listed as a diagnosis is not put down to a disease that is only in the past history."""
        if not get_rules(self.system.name).explains(disease, symptom):
            return False
        listed = any(map(sheet.is_listed, sheet.assigned[symptom]["evidence"]))
        return not listed or not all(
            sheet.section(span).startswith("past_") for span in sheet.assigned[disease]["evidence"]
        )

    def _excludes(self, sheet: CodeSheet, other: str, code: str) -> bool:
        """An Excludes1 note sends the coder from its own code to the other, unless that one is far less likely."""
        sends, returns = self.system.excludes(code, other), self.system.excludes(other, code)
        lead = sheet.assigned[other]["score"] - sheet.assigned[code]["score"]
        return (sends or returns) and lead >= DOUBT * (returns - sends)

    def _combine(self, sheet: CodeSheet) -> bool:
        """Whether anything changed."""
        changed = False
        outside = {
            code: {"code": code, "score": MENTIONED, "principal": False, "evidence": [sheet.quote(mention)]}
            for code, mentions in sheet.mentions.items()
            if self.system.chapter_of(code) not in self._chapters
            for mention in mentions
            if mention["assertion"] not in _UNASSERTED
        }
        while found := self._next_combination(sheet, outside):
            (code, _, replaces, rule, _), parts = found
            if code not in sheet.assigned:
                evidence = {part["evidence"][0]["start"]: part["evidence"][0] for part in parts}
                sheet.add(code, min(part["score"] for part in parts), list(evidence.values()), rule)
            if rule in _LEADING and any(part["principal"] for part in parts):
                sheet.make_principal(code)
            for replaced in {parts[number]["code"] for number in replaces} & sheet.assigned.keys() - {code}:
                sheet.withhold(replaced, rule, heir=code)
            changed = True
        return changed

    def _next_combination(
        self, sheet: CodeSheet, outside: dict[str, Record]
    ) -> tuple[Combination, list[Record]] | None:
        """The first whose parts are all there, that would change something, and whose link the note does not deny."""
        known = sheet.assigned | outside
        rules = get_rules(self.system.name)
        led = [(each, code) for code in sheet.assigned for each in rules.combinations_led_by(code)]
        for each, code in sorted(led, key=lambda pair: pair[0].order):
            parts = [known[code]]
            for wanted in each.parts[1:]:
                parts += next(([known[other]] for other in known if other in wanted), [])
            if len(parts) < len(each.parts) or each.code in sheet.withheld or each.code == code:
                continue
            replaces = any(parts[number]["code"] in sheet.assigned.keys() - {each.code} for number in each.replaces)
            if not (replaces or each.code not in sheet.assigned):
                continue
            if sheet.denies_link(parts):
                if each.code in sheet.assigned and each.code not in sheet.mentions:
                    sheet.withhold(each.code, "link denied", heir=code)
                    return self._next_combination(sheet, outside)
            elif self.system.chapter_of(each.code) in self._chapters:
                return each, parts
        return None


def _lies_in(span: dict[str, Any], others: list[dict[str, Any]]) -> bool:
    return any(other["start"] <= span["start"] and span["end"] <= other["end"] for other in others)


def _overlaps(span: dict[str, Any], others: list[dict[str, Any]]) -> bool:
    return any(other["start"] < span["end"] and span["start"] < other["end"] for other in others)
