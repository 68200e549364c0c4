"""The Doc extensions, and the one reading of a batch that the components share."""

import threading
import weakref
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from spacy.tokens import Doc, Span

from ..text.matching import find_mentions
from ..text.mentions import Mentions
from ..text.reading import LongForm, Reading, Section
from ..text.sections import PREAMBLE
from ..text.sentences import Breaks
from ..text.tokens import Tokens


def get_short_summary(doc: Doc) -> str:
    """Computed when asked for, so that a stored Doc does not hold its text twice."""
    text, layout = text_of(doc), layout_of(doc)
    ends = [start for start, *_ in layout[1:]] + [len(text)]
    if all(kept for *_, kept in layout):
        return text
    return "".join(text[start:end] for (start, _, _, kept), end in zip(layout, ends, strict=True) if kept).strip()


def layout_of(doc: Doc) -> Sequence[Sequence[Any]]:
    """(start, start of the body, name, whether it is kept) for each section, in characters."""
    group = doc.spans.get("sections")
    return (group is not None and group.attrs.get("layout")) or [(0, 0, PREAMBLE, True)]


def span_over(doc: Doc, start: int, end: int, label: str) -> Span:
    """The tokens that hold some characters."""
    span = doc.char_span(start, end, label, alignment_mode="expand")
    assert span is not None
    return span


def _set_extensions() -> None:
    defaults: dict[str, Any] = {
        "chapter_sum": 0.0,
        "chapter_band": "reject",
        "chapters": [],
        "codes": [],
        "mentions": [],
        "long_forms": [],
    }
    for name, default in defaults.items():
        if not Doc.has_extension(name):
            Doc.set_extension(name, default=default)
    if not Doc.has_extension("short_summary"):
        Doc.set_extension("short_summary", getter=get_short_summary)


_set_extensions()  # On import, because a pipeline that is sent to another process is not made by its factories.


class Batch:
    """What has been read from some Docs so far. It is a cache: everything in it follows from the Docs."""

    _last = threading.local()

    def __init__(self, docs: Sequence[Doc]) -> None:
        self._docs = [weakref.ref(doc) for doc in docs]
        self.tokens = Tokens([text_of(doc) for doc in docs])
        self._reading: Reading | None = None
        self._basis: tuple[list[Section], list[LongForm]] = ([], [])
        self._mentions: dict[str, Mentions] = {}

    @classmethod
    def of(cls, docs: Sequence[Doc]) -> Batch:
        last: Batch | None = getattr(cls._last, "batch", None)
        if (
            last is None
            or len(docs) != len(last._docs)
            or any(ref() is not doc for ref, doc in zip(last._docs, docs, strict=True))
        ):
            last = cls._last.batch = cls(docs)
        return last

    @cached_property
    def breaks(self) -> Breaks:
        return Breaks(self.tokens)

    def _live(self) -> Iterator[tuple[int, Any]]:
        return enumerate(ref() for ref in self._docs)

    def read(self, system: str) -> tuple[Reading, Mentions]:
        """Reads again if a component has changed the sections or the long forms since."""
        sections = [Section(note, *row) for note, doc in self._live() for row in layout_of(doc)]
        forms = [LongForm(note, form["start"], form["text"]) for note, doc in self._live() for form in doc._.long_forms]
        if self._reading is None or (sections, forms) != self._basis:
            self._reading = Reading(self.tokens, self.breaks, sections, forms)
            self._basis, self._mentions = (sections, forms), {}
        if system not in self._mentions:
            self._mentions[system] = find_mentions(self._reading, system)
        return self._reading, self._mentions[system]


_texts: weakref.WeakKeyDictionary[Doc, str] = weakref.WeakKeyDictionary()


def remember_text(doc: Doc, text: str) -> None:
    """`Doc.text` joins its tokens anew each time, which takes as long as finding every mention."""
    _texts[doc] = text


def text_of(doc: Doc) -> str:
    return _texts.get(doc) or doc.text
