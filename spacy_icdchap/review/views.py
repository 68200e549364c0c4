"""What the page is sent about a note, and about the codes that a coder can choose from."""

from contextlib import suppress
from typing import Any

from rapidfuzz.distance import Prefix

from ..text.search import search_codes
from .sheet import Sheet
from .store import StoredNote

_MOST_CHOICES = 60


def note_view(stored: StoredNote) -> dict[str, Any]:
    sheet, note, pipeline = stored.sheet, stored.note, stored.pipeline
    standing = {decision.key for decision in stored.standing}
    return {
        "key": stored.key,
        "revision": stored.revision,
        "id": note.id,
        "patient": note.patient,
        "admission": note.admission,
        "text": note.text,
        "status": sheet.status,
        "comment": sheet.comment,
        "pipeline": pipeline.name,
        "sections": stored.suggestion["sections"],
        "mentions": stored.suggestion["mentions"],
        "codes": [_code_view(sheet, code) for code in sheet.listed],
        "chapters": [
            {
                **chapter,
                **pipeline.bands[str(chapter["number"])],
                "coded": chapter["number"] in sheet.chapters,
                "verdict": sheet.chapter_verdicts.get(chapter["number"]),
            }
            for chapter in stored.suggestion["chapters"]
        ],
        "problems": sheet.problems(),
        "history": [
            {"who": d.who, "at": d.at, "label": d.label, "undone": d.undoes is None and d.key not in standing}
            for d in stored.history
        ],
        "can_undo": bool(standing),
    }


def _code_view(sheet: Sheet, code: str) -> dict[str, Any]:
    candidate = sheet.candidates.get(code, {})
    return {
        "code": code,
        "description": sheet.description(code),
        "chapter": sheet.system.chapter_of(code),
        "score": candidate.get("score"),
        "rule": candidate.get("rule"),
        "suggested": code in sheet.suggested,
        "assigned": code in sheet.codes,
        "verdict": False if sheet.is_wanted(code) and code not in sheet.codes else sheet.verdicts.get(code),
        "principal": code == sheet.principal,
        "evidence": sheet.evidence.get(code, []),
    }


def code_choices(sheet: Sheet, query: str, replacing: str | None) -> list[dict[str, Any]]:
    """Codes that match the query, each with what it would clash with. Relatives of `replacing` come first."""
    system = sheet.system
    found = search_codes(system.name, query, _MOST_CHOICES) if query.strip() else []
    with suppress(ValueError):
        # A retired code is in no table, but may be what an older note needs.
        found = [typed, *found] if system.is_known(typed := system.normalise(query)) else [*found, typed]
    if replacing:
        words = query.lower().split()
        family = system.billable_under(replacing.partition(".")[0])
        family.sort(key=lambda code: -Prefix.similarity(code, replacing))
        names = ((code, f"{code} {system.description(code)}".lower()) for code in system.siblings(replacing) + family)
        found = [code for code, name in names if all(word in name for word in words)] + found
    others = [code for code in sheet.codes if code != replacing]
    return [
        {
            "code": code,
            "description": system.description(code),
            "known": system.is_known(code),
            "billable": system.is_billable(code),
            "assigned": code in others,
            "clashes": [other for other in others if other != code and system.clashes(code, other)],
        }
        for code in [code for code in dict.fromkeys(found) if code != replacing][:_MOST_CHOICES]
    ]
