"""Finds the headings of notes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..wordlists import read_phrases
from . import tokens as flag
from .arrays import Array, rows_of, shifted
from .phrases import PhraseTable
from .sentences import Breaks
from .tokens import Tokens
from .words import forms_of

PREAMBLE = "preamble"
OTHER = "other"
SECTIONS = (PREAMBLE, OTHER, *dict(read_phrases("headings")))

# An unknown heading is mostly a subheading. But these sections keep codes out, so they must not run on past one.
_ENDED_BY_ANY_HEADING = {"family_history", "allergies", "discharge_instructions", "followup_instructions"}
_LONGEST_UNKNOWN = 6


class Heading(NamedTuple):
    """The heading's tokens run from `first` up to `body`."""

    first: int
    body: int
    section: str


class HeadingFinder:
    def __init__(self, added: Mapping[str, Sequence[str]]) -> None:
        pairs = [*read_phrases("headings"), *((name, text) for name, texts in added.items() for text in texts)]
        phrases = {}
        for section, text in pairs:
            text = text.strip().rstrip(":").lower()
            if not text:
                raise ValueError(f"A heading of section {section!r} is empty")
            plurals = (f"{text}s", f"{text}(s)", text.replace("diagnosis", "diagnoses"), text.replace("sis", "sis(es)"))
            for variant in (*plurals, text.replace(" and ", " & "), text):
                phrases[forms_of(variant)] = section
        self._table = PhraseTable(phrases)

    def find(self, tokens: Tokens, breaks: Breaks) -> list[Heading]:
        headings: list[Heading] = []
        for heading in sorted(self._known(tokens, breaks) + _unknown(tokens, breaks), key=lambda h: h.first):
            last = headings[-1] if headings and tokens.note[headings[-1].first] == tokens.note[heading.first] else None
            if last and last.section == OTHER and heading.first < last.body:
                headings[-1] = heading._replace(first=last.first)
            elif last and heading.first < last.body:
                continue
            elif heading.section != OTHER or (
                last and last.section in _ENDED_BY_ANY_HEADING and heading.first > last.body
            ):
                headings.append(heading)
        return headings

    def _known(self, tokens: Tokens, breaks: Breaks) -> list[Heading]:
        first, end, rows = self._table.search(tokens.form, tokens.opens_note | breaks.line & breaks.sentence)
        flags = np.append(tokens.flags, [0, 0])
        closed = np.append(tokens.opens_note, [True, True])

        def has(places: Array, wanted: int) -> Array:
            return flags[places] & wanted != 0

        def follows(places: Array, wanted: int) -> Array:
            return has(places, wanted) & ~closed[end] & ~closed[places]

        after_comma = follows(end, flag.COMMA) & follows(end + 1, flag.COLON)
        colon = follows(end, flag.COLON) | after_comma
        marked = shifted(tokens.has(flag.BULLET) & (breaks.line | shifted(tokens.has(flag.BULLET))))[first]
        opens_line = (breaks.line & (breaks.sentence | breaks.doubtful | tokens.has(flag.CAPITAL)))[first] | marked
        opens = opens_line | breaks.sentence[first]
        several, capital = end - first > 1, has(first, flag.CAPITAL)
        capitals = has(first, flag.CAPITALS) & has(end - 1, flag.CAPITALS)
        in_phrase = has(first - 1, flag.FUNCTION) & ~opens
        stands_out = capitals & ~has(first - 1, flag.CAPITALS) | capital & ~has(first - 1, flag.CAPITAL)
        with_colon = colon & (opens | breaks.line[first] & ~in_phrase | ~in_phrase & (several | stands_out))

        # With no colon, a short heading such as "PE" or "Surgery" may be an item in a list.
        long = (
            several
            | (tokens.end[first] - tokens.start[first] > 7)
            | capitals & (tokens.end[first] - tokens.start[first] > 3)
        )
        ends_line = (
            has(end - 1, flag.LINE)
            | closed[end]
            | follows(end, flag.COMMA) & np.append(breaks.line, [0, 0])[end + 1].astype(bool)
        )
        dash = follows(end, flag.BULLET) & several
        alone = (
            opens_line
            & (ends_line | dash)
            & (long | follows(end, flag.CAPITAL) & shifted(tokens.has(flag.BLANK))[first])
            & (several | ~marked | capitals)
        )
        before_text = follows(end, flag.CAPITAL | flag.NUMBER) & ~follows(end, flag.CAPITALS)
        run_in = several & before_text & (opens & has(end - 1, flag.CAPITAL) | capitals & stands_out & ~in_phrase)

        body = end + colon + after_comma
        kept = np.flatnonzero(with_colon | alone | run_in)
        found = rows_of(first[kept], body[kept], rows[kept])
        return [Heading(start, stop, self._table.values[row]) for start, stop, row in found]


def _unknown(tokens: Tokens, breaks: Breaks) -> list[Heading]:
    """A few words and a colon, in capitals or after a blank line. Their words stay part of the text."""
    colons = np.flatnonzero(tokens.has(flag.COLON) & ~tokens.opens_note)
    first = np.maximum.accumulate(np.arange(len(tokens)) * breaks.sentence)[colons]
    capitals = tokens.has(flag.CAPITALS)
    set_off = capitals[first] & capitals[colons - 1] | shifted(tokens.has(flag.BLANK))[first]
    kept = set_off & (colons > first) & (colons - first <= _LONGEST_UNKNOWN)
    return [Heading(start, start, OTHER) for start in first[kept].tolist()]
