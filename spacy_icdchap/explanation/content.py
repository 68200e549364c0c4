"""What an explanation shows, whatever it is shown on."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from spacy.tokens import Doc

from ..coding import select_codes


class Piece(NamedTuple):
    """A stretch of the note. `section` opens before it; it is evidence for `codes`; that for `ending` ends with it."""

    text: str
    section: str | None
    codes: list[str]
    ending: list[str]
    assigned: bool


@dataclass(frozen=True)
class Content:
    title: str
    codes: list[dict[str, Any]]
    chapters: list[dict[str, Any]]
    pieces: list[Piece]


def content_of(doc: Doc, title: str, top: int | None) -> Content:
    if not Doc.has_extension("codes") or not (doc._.codes or doc._.chapters):
        raise ValueError("This Doc has no codes. Make it with a pipeline from spacy_icdchap.load()")
    codes = [{**entry, "status": _status(entry), "quotes": _quotes(entry)} for entry in select_codes(doc._.codes, top)]
    coded = {entry["chapter"] for entry in codes}
    every = sorted(doc._.chapters, key=lambda chapter: -chapter["probability"])
    chapters = [
        {**chapter, "terms": _terms(chapter)}
        for chapter in every
        if chapter["band"] != "reject" or chapter["entities"] or chapter["number"] in coded or len(every) == 1
    ]
    return Content(title, codes, chapters, _pieces(doc, codes))


def _status(entry: dict[str, Any]) -> str:
    if entry["assigned"]:
        return "principal" if entry["principal"] else "assigned"
    return "withheld" if entry["rule"] else "not assigned"


def _quotes(entry: dict[str, Any]) -> list[str]:
    return list(dict.fromkeys(" ".join(span["text"].split()) for span in entry["evidence"]))


def _terms(chapter: dict[str, Any]) -> str:
    entities = sorted(chapter["entities"], key=lambda entity: -entity["weight"])
    return ", ".join(dict.fromkeys(f"{entity['name']} {entity['weight']:.2f}" for entity in entities))


def _pieces(doc: Doc, codes: list[dict[str, Any]]) -> list[Piece]:
    """The text, cut wherever a section or a span of evidence starts or ends. Spans may overlap."""
    text = doc.text
    sections = {span.start_char: span.label_ for span in doc.spans.get("sections", ())}
    changes: dict[int, Counter[str]] = {at: Counter() for at in (0, len(text), *sections)}
    for entry in codes:
        for span in entry["evidence"]:
            changes.setdefault(span["start"], Counter())[entry["code"]] += 1
            changes.setdefault(span["end"], Counter())[entry["code"]] -= 1
    assigned = {entry["code"] for entry in codes if entry["assigned"]}
    pieces = []
    active: Counter[str] = Counter()
    for start, end in pairwise(sorted(changes)):
        active += changes[start]
        ending = [code for code in active if active[code] + changes[end][code] <= 0]
        pieces.append(Piece(text[start:end], sections.get(start), list(active), ending, bool(assigned & set(active))))
    return pieces
