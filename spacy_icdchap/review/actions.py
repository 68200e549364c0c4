"""What a coder can do to a sheet, and the changes that each action makes."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from .sheet import Changes, Offsets, Sheet

MOST_CODES = 300

Code = Annotated[str, Field(min_length=1, max_length=32)]


class Refused(ValueError):
    """The action makes no sense on the sheet as it stands."""


class _Action(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Accept(_Action):
    """Accepts a suggested code or adds another. `evidence` is one more passage for it."""

    kind: Literal["accept"] = "accept"
    code: Code
    evidence: tuple[int, int] | None = None

    def resolve(self, sheet: Sheet, length: int) -> tuple[str, Changes]:
        code = _normalise(sheet, self.code)
        spans = sheet.evidence.get(code, [])
        if self.evidence is None:
            return f"{'Accepted' if code in sheet.listed else 'Added'} {code}", _assign(sheet, code, spans)
        start, end = self.evidence
        if not 0 <= start < end <= length:
            raise Refused(f"The evidence must lie within the note's {length} characters")
        spans = [[start, end], *(span for span in spans if span[1] <= start or span[0] >= end)]
        return f"Added {'evidence for ' if code in sheet.codes else ''}{code}", _assign(sheet, code, spans)


class Reject(_Action):
    kind: Literal["reject"] = "reject"
    code: Code

    def resolve(self, sheet: Sheet, length: int) -> tuple[str, Changes]:
        code = _listed(sheet, self.code)
        return f"Rejected {code}", {"codes": {code: False}}


class Swap(_Action):
    """The new code takes over the old one's evidence, and its place as principal diagnosis."""

    kind: Literal["swap"] = "swap"
    code: Code
    to: Code

    def resolve(self, sheet: Sheet, length: int) -> tuple[str, Changes]:
        old, new = _listed(sheet, self.code), _normalise(sheet, self.to)
        if old == new:
            raise Refused(f"Choose a code other than {old}")
        spans = sheet.evidence.get(old, [])
        changes = _assign(sheet, new, spans + [span for span in sheet.evidence.get(new, []) if span not in spans])
        changes["codes"][old] = False
        if sheet.principal == old:
            changes["principal"] = new
        return f"Swapped {old} for {new}", changes


class Principal(_Action):
    kind: Literal["principal"] = "principal"
    code: Code

    def resolve(self, sheet: Sheet, length: int) -> tuple[str, Changes]:
        code = _listed(sheet, self.code)
        if sheet.system.chapter_of(code) is None:
            raise Refused("A procedure cannot be the principal diagnosis")
        changes = _assign(sheet, code, sheet.evidence.get(code, []))
        changes["principal"] = code
        return f"Made {code} the principal diagnosis", changes


class JudgeChapter(_Action):
    """A chapter that does not apply takes its codes with it."""

    kind: Literal["chapter"] = "chapter"
    number: int
    applies: bool

    def resolve(self, sheet: Sheet, length: int) -> tuple[str, Changes]:
        if not 1 <= self.number <= len(sheet.system.chapters):
            raise Refused(f"{sheet.system.title} has chapters 1 to {len(sheet.system.chapters)}")
        verb = "Confirmed" if self.applies else "Rejected"
        return f"{verb} chapter {self.number}", {"chapters": {str(self.number): self.applies}}


class Hold(_Action):
    """Takes the note out of the queue, as when a question has gone to the physician."""

    kind: Literal["hold"] = "hold"
    comment: str = Field("", max_length=1000)

    def resolve(self, sheet: Sheet, length: int) -> tuple[str, Changes]:
        return "Put on hold", {"status": "held", "comment": self.comment}


class Finish(_Action):
    """Accepts every code that stands. `overrule` finishes in spite of warnings."""

    kind: Literal["finish"] = "finish"
    overrule: bool = False

    def resolve(self, sheet: Sheet, length: int) -> tuple[str, Changes]:
        problems = sheet.problems()
        if standing := [problem["message"] for problem in problems if problem["blocks"] or not self.overrule]:
            raise Refused(" ".join(standing))
        return "Finished in spite of warnings" if problems else "Finished", {
            "codes": {code: code in sheet.codes for code in [*sheet.codes, *sheet.suggested]},
            "evidence": {code: sheet.evidence.get(code, []) for code in sheet.codes},
            "principal": sheet.principal,
            "status": "finished",
            "comment": "",
        }


class Undo(_Action):
    """Cancels the note's last standing decision. The history keeps both."""

    kind: Literal["undo"] = "undo"


Action = Annotated[
    Accept | Reject | Swap | Principal | JudgeChapter | Hold | Finish | Undo, Field(discriminator="kind")
]


def _normalise(sheet: Sheet, code: str) -> str:
    try:
        return code if code in sheet.listed else sheet.system.normalise(code)
    except ValueError as error:
        raise Refused(str(error)) from None


def _listed(sheet: Sheet, code: str) -> str:
    code = _normalise(sheet, code)
    if code not in sheet.listed:
        raise Refused(f"{code} is not on this note's list. Add it first")
    return code


def _assign(sheet: Sheet, code: str, evidence: Offsets) -> Changes:
    if code not in sheet.codes and len(sheet.codes) >= MOST_CODES:
        raise Refused(f"A note takes at most {MOST_CODES} codes")
    changes: Changes = {"codes": {code: True}, "evidence": {code: evidence}}
    if sheet.is_chapter_denied(code):
        # The chapter applies after all, but the other codes that went with it stay out.
        number = sheet.system.chapter_of(code)
        others = [other for other in sheet.listed if sheet.system.chapter_of(other) == number and other != code]
        changes["codes"] |= dict.fromkeys(filter(sheet.is_wanted, others), False)
        changes["chapters"] = {str(number): True}
    return changes
