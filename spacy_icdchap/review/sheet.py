"""A note's coding sheet: the pipeline's suggestion with the coder's decisions laid over it."""

from collections.abc import Iterable
from itertools import combinations
from typing import Any, Literal, TypedDict

from ..icd.system import PROCEDURE_PREFIX, CodeSystem

Status = Literal["new", "started", "held", "finished"]
Offsets = list[list[int]]


class Changes(TypedDict, total=False):
    """What one decision did. It is stored as such, so that it means the same under any later suggestion."""

    codes: dict[str, bool]
    evidence: dict[str, Offsets]
    chapters: dict[str, bool]
    principal: str | None
    status: Status
    comment: str


class Problem(TypedDict):
    """One that `blocks` must be mended before the note is finished; the coder may overrule the others."""

    message: str
    codes: list[str]
    blocks: bool


class Sheet:
    def __init__(self, system: CodeSystem, suggestion: dict[str, Any], decisions: Iterable[Changes] = ()) -> None:
        self.system = system
        self.suggestion = suggestion
        self.candidates: dict[str, dict[str, Any]] = {item["code"]: item for item in suggestion["codes"]}
        self.suggested = [code for code, item in self.candidates.items() if item["assigned"]]
        self.verdicts: dict[str, bool] = {}
        self.chapter_verdicts: dict[int, bool] = {}
        self.evidence: dict[str, Offsets] = {code: item["evidence"] for code, item in self.candidates.items()}
        self.status: Status = "new"
        self.comment = ""
        principal = next((code for code, item in self.candidates.items() if item["principal"]), None)
        for changes in decisions:
            self.verdicts |= changes.get("codes", {})
            self.evidence |= changes.get("evidence", {})
            self.chapter_verdicts |= {int(number): said for number, said in changes.get("chapters", {}).items()}
            principal = changes.get("principal", principal)
            self.status = changes.get("status", "started")
            self.comment = changes.get("comment", self.comment)
        self.listed = list(dict.fromkeys([*self.candidates, *self.verdicts]))
        final = [code for code in self.listed if self.is_wanted(code) and not self.is_chapter_denied(code)]
        self.principal = principal if principal in final else None
        self.codes = sorted(final, key=lambda code: code != self.principal)
        self.chapters = {number for code in final if (number := system.chapter_of(code)) is not None}

    def is_wanted(self, code: str) -> bool:
        """Whether the code stands, were it not for a verdict on its chapter."""
        return self.verdicts.get(code, code in self.suggested)

    def is_chapter_denied(self, code: str) -> bool:
        return self.chapter_verdicts.get(self.system.chapter_of(code) or 0) is False

    def description(self, code: str) -> str:
        return self.candidates.get(code, {}).get("description") or self.system.description(code)

    def problems(self) -> list[Problem]:
        diagnoses = [code for code in self.codes if not code.startswith(PROCEDURE_PREFIX)]
        found: list[tuple[str, list[str]]] = []
        for code in diagnoses:
            if not self.system.is_known(code):
                found.append((f"{code} is not in the current {self.system.title} code set.", [code]))
            elif not self.system.is_billable(code):
                found.append((f"{code} is not billable. Swap it for a more specific code.", [code]))
        for code, other in combinations(diagnoses, 2):
            if self.system.clashes(code, other):
                found.append((f"Excludes1: {code} and {other} go together only if they are unrelated.", [code, other]))
        if diagnoses and self.principal is None and set(self.codes) != set(self.suggested):
            found.append(("There is no principal diagnosis.", []))
        problems = [Problem(message=message, codes=codes, blocks=False) for message, codes in found]
        # A corpus says that a chapter applies only through a code, so such a note would teach the opposite.
        for number, applies in self.chapter_verdicts.items():
            if applies and number not in self.chapters:
                message = f"Chapter {number} is confirmed but has no code. Add one, or reject the chapter."
                problems.append(Problem(message=message, codes=[], blocks=True))
        return problems
