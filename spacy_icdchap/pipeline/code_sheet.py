"""One note's codes while the rules work on them."""

import re
from collections.abc import Callable
from typing import Any

from spacy.tokens import Doc

from ..icd import CodeSystem
from ..wordlists import read_phrases
from .annotations import layout_of, text_of
from .code_records import Record, new_record

Span = dict[str, Any]
WITHHELD = 0.15  # A withheld code keeps this share of its score, so that it ranks among the unlikely ones.

_DENIALS = "|".join(re.escape(phrase) for label, phrase in read_phrases("cues") if label == "unlinked >")
_DENIED_LINK = re.compile(rf"\b(?:{_DENIALS})\b[^.;\n]{{0,40}}", re.IGNORECASE)
_VALUE = re.compile(r"[ ,(]*(?:(?:levels?|at|of|to|was) )*\d")


class CodeSheet:
    def __init__(self, system: CodeSystem, doc: Doc) -> None:
        self.system, self.doc = system, doc
        self.records: list[Record] = doc._.codes
        self.assigned = {record["code"]: record for record in self.records if record["assigned"] and record["chapter"]}
        self.withheld: set[str] = set()
        self.mentions: dict[str, list[Span]] = {}
        for mention in doc._.mentions:
            self.mentions.setdefault(mention["code"], []).append(mention)

    def quote(self, span: Span) -> Span:
        return {"start": span["start"], "end": span["end"], "text": text_of(self.doc)[span["start"] : span["end"]]}

    def section(self, span: Span) -> str:
        return [name for start, _, name, _ in layout_of(self.doc) if start <= span["start"]][-1]

    def is_listed(self, span: Span) -> bool:
        return self.section(span) == "discharge_diagnosis"

    def is_unnamed(self, code: str) -> bool:
        """Whether no whole term has this as its first code."""
        return code not in self.mentions

    def has_value(self, span: Span) -> bool:
        """Whether a number follows, as in "potassium was low at 3.1"."""
        return _VALUE.match(text_of(self.doc), span["end"]) is not None

    def denies_link(self, parts: list[Record]) -> bool:
        """Whether a mention of one part follows words such as "not due to"."""
        starts = [span["start"] for part in parts for span in self.mentions.get(part["code"]) or part["evidence"]]
        text = text_of(self.doc)
        denials = (denial for start in starts for denial in _DENIED_LINK.finditer(text, max(start - 60, 0), start + 1))
        return any(denial.end() - 1 in starts for denial in denials)

    def add(self, code: str, score: float, evidence: list[Span], rule: str) -> None:
        self.assigned[code] = new_record(self.system, code, score, True, evidence) | {"rule": rule}
        self.records = [*(record for record in self.records if record["code"] != code), self.assigned[code]]
        self.doc.cats[code] = score

    def withhold(self, code: str, rule: str, heir: str | None = None) -> None:
        """If the code was the principal diagnosis, `heir` becomes it."""
        record = self.assigned.pop(code)
        if heir and record["principal"]:
            self.make_principal(heir)
        record.update(assigned=False, principal=False, rule=rule, score=round(record["score"] * WITHHELD, 4))
        self.withheld.add(code)
        self.doc.cats[code] = record["score"]

    def withhold_where(
        self, wins: Callable[[str, str], bool], rule: str, at_risk: Callable[[str], bool] = bool
    ) -> None:
        """Withholds each code `at_risk` for which another assigned code `wins(other, code)`."""
        for code in filter(at_risk, reversed(list(self.assigned))):
            for other in self.assigned:
                if other != code and wins(other, code):
                    self.withhold(code, rule, heir=other)
                    break

    def make_principal(self, code: str) -> None:
        for record in self.assigned.values():
            record["principal"] = record["code"] == code

    def close(self, principal: bool) -> None:
        """Writes the codes back in order. With `principal`, one of the assigned codes is the principal diagnosis."""
        if principal and self.assigned and not any(record["principal"] for record in self.assigned.values()):
            self.make_principal(next(iter(self.assigned)))
        self.doc._.codes = sorted(self.records, key=lambda record: (not record["assigned"], -record["score"]))
