"""Finds the headings of notes."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ..wordlists import read_phrases
from . import tokens as flag
from .arrays import Array, appended, rows_of
from .phrases import PhraseTable
from .sentences import Breaks
from .tokens import Tokens
from .words import forms_of, stable_hash

PREAMBLE = "preamble"
OTHER = "other"
SECTIONS = (PREAMBLE, OTHER, *dict(read_phrases("headings")))

LONGEST_UNKNOWN = 6  # Tokens in a heading that is not listed
LONG_WORD = 8  # Letters in a word that makes a heading with no colon: "PE" or "Surgery" may be an item in a list.
LONG_CAPITALS = 4
MOST_MARKS = 3  # after a heading, as in "**Allergies**:"

# An unknown heading is mostly a subheading. But these sections keep codes out, so they must not run on.
_ONE_PARAGRAPH = {"family_history", "allergies"}
_INSTRUCTIONS = {"discharge_instructions", "followup_instructions"}
LEFT_OUT = frozenset(_ONE_PARAGRAPH | _INSTRUCTIONS)

# A sentence that opens like this takes up the patient's story again.
_SUBJECTS = ("", "he", "she", "patient", "pt", "the patient")
_EVENTS = ("admitted", "was admitted", "is admitted", "presented", "presents", "treated for", "was treated for")
_STORY = ""
_HASH, _OF = stable_hash("#"), stable_hash("of")


class Heading(NamedTuple):
    """The heading's tokens run from `first` up to `body`. A section may start without any."""

    first: int
    body: int
    section: str


class HeadingFinder:
    def __init__(self, added: Mapping[str, Sequence[str]]) -> None:
        for section, texts in added.items():
            if not section or isinstance(texts, str):
                raise ValueError(f"The headings of section {section!r} need a section's name and a list of headings")
        pairs = [*read_phrases("headings"), *((name, text) for name, texts in added.items() for text in texts)]
        phrases = {forms_of(" ".join(words)): _STORY for words in product(_SUBJECTS, _EVENTS)}
        for section, text in pairs:
            text = text.strip().rstrip(": ").lower()
            if not forms_of(text):
                raise ValueError(f"A heading of section {section!r} is empty")
            phrases |= {forms_of(variant): section for variant in _variants(text)}
        self._table = PhraseTable(phrases)
        self._is_story = np.array([section == _STORY for section in self._table.values])

    def find(self, tokens: Tokens, breaks: Breaks) -> list[Heading]:
        """The headings of a batch, in order."""
        first, end, rows = self._table.search(tokens.form, tokens.opens_note | breaks.line & breaks.sentence)
        is_heading, start, body = _judge(tokens, breaks, first, end)
        story = self._is_story[rows]
        kept = (is_heading & ~story).nonzero()[0]
        known: list[Heading] = []
        for opening, closing, row in rows_of(start[kept], body[kept], rows[kept]):
            if not known or opening >= known[-1].body:
                known.append(Heading(opening, closing, self._table.values[row]))

        stories = first[story & breaks.sentence[first]]
        headings = []
        for heading, limit in zip(known, [*(each.first for each in known[1:]), len(tokens)], strict=False):
            headings.append(heading)
            if heading.section in LEFT_OUT:
                limit = min(limit, int(tokens.bounds[tokens.note[heading.first] + 1]))
                headings += _early_end(tokens, breaks, heading, limit, stories)
        return headings


def _variants(text: str) -> Iterator[str]:
    plurals = f"{text}s", f"{text}(s)", text.replace("diagnosis", "diagnoses"), text.replace("sis", "sis(es)")
    yield from (*plurals, text.replace(" and ", " & "), text.replace(" of ", " of the "), text)


def _judge(tokens: Tokens, breaks: Breaks, first: Array, end: Array) -> tuple[Array, Array, Array]:
    """For each run of a heading's words: whether it is a heading, and where that and its body start."""
    notes = tokens.note[first]
    low, high = tokens.bounds[notes], tokens.bounds[notes + 1]

    def flags_at(places: Array) -> Array:
        return tokens.flags.take(places, mode="clip") * ((low <= places) & (places < high))

    def has(flags: Array, wanted: int) -> Array:
        return flags & wanted != 0

    opening, closing, previous = tokens.flags[first], tokens.flags[end - 1], flags_at(first - 1)
    several, capital = end - first > 1, has(opening, flag.CAPITAL)
    capitals, titled = has(opening & closing, flag.CAPITALS), has(opening & closing, flag.CAPITAL)

    # What stands before it on its line: nothing, a number, or marks such as "-", "##" and "**".
    lines, sentences = breaks.line.nonzero()[0], breaks.sentence.nonzero()[0]
    line_start = lines[lines.searchsorted(first, "right") - 1]
    unmarked = appended((~tokens.has(flag.BULLET) | breaks.line).nonzero()[0], len(tokens))
    marked = has(tokens.flags[line_start], flag.BULLET) & (unmarked[unmarked.searchsorted(line_start + 1)] == first)
    numbered = breaks.numbered[line_start] & (first == line_start + 2)
    is_item = marked & (first == line_start + 1)
    opens_sentence = breaks.sentence[first]
    opens_line = (first == line_start) & (opens_sentence | breaks.doubtful[first] | capital) | marked
    opens = opens_line | opens_sentence | numbered

    # What follows it, past any closing marks
    past_marks = unmarked[unmarked.searchsorted(end)]
    following, second = flags_at(past_marks), flags_at(past_marks + 1)
    after_comma = has(following, flag.COMMA) & has(second, flag.COLON)
    colon = (has(following, flag.COLON) | after_comma) & (past_marks - end <= MOST_MARKS)
    starts_line = appended(breaks.line, [True, True])
    ends_line = starts_line[past_marks] | has(following, flag.COMMA) & starts_line[past_marks + 1]
    before_marks = (past_marks > end) & (several | marked & ~is_item)

    # With a colon it needs no line of its own, as line breaks get lost; but it must not be part of a sentence.
    in_phrase = has(previous, flag.FUNCTION) & ~opens
    stands_out = capitals & ~has(previous, flag.CAPITALS) | capital & ~has(previous, flag.CAPITAL)
    in_cased_prose = ~capital & has(tokens.flags[sentences[sentences.searchsorted(first, "right") - 1]], flag.CAPITAL)
    set_off = (first == line_start) | stands_out | several & ~in_cased_prose
    with_colon = colon & (opens | set_off & ~in_phrase)

    long = several | (tokens.end[first] - tokens.start[first] >= np.where(capitals, LONG_CAPITALS, LONG_WORD))
    tops_paragraph = (has(previous, flag.BLANK) | (first == low)) & has(following, flag.CAPITAL | flag.NUMBER)
    heads_line = opens_line & (several | capitals | ~is_item) | numbered & (several & titled | capitals)
    alone = heads_line & (ends_line | before_marks) & (long | tops_paragraph | marked & ~is_item)

    # "Hospital Course She was ...", but not "Family History Of Asthma"
    before_text = has(following, flag.CAPITAL | flag.NUMBER) & ~has(following, flag.CAPITALS) & (past_marks == end)
    before_text &= tokens.form.take(end, mode="clip") != _OF
    run_in = several & before_text & (opens & titled | capitals & stands_out & ~in_phrase)

    body = np.where(colon | alone, past_marks, end) + colon + (colon & after_comma)
    return with_colon | alone | run_in, np.where(marked | numbered, line_start, first), body


def _early_end(tokens: Tokens, breaks: Breaks, heading: Heading, limit: int, stories: Array) -> Iterator[Heading]:
    """The section, if any, that starts between a left-out one and the next known heading, at `limit`."""
    low, one_paragraph = heading.body, heading.section in _ONE_PARAGRAPH
    starts = breaks.sentence[low:limit].nonzero()[0].tolist()
    flags = tokens.flags[low - 1 : limit].tolist()
    has_body = False
    for start, stop in zip(starts, [*starts[1:], limit - low], strict=False):
        token, previous, sentence = low + start, flags[start], flags[start + 1 : stop + 1]
        has_body = has_body or any(each & (flag.WORD | flag.NUMBER) for each in flags[1 : start + 1])
        if not has_body:
            continue
        opens_line, opens_paragraph = previous & flag.LINE, previous & flag.BLANK
        label = _label(sentence)
        capitals = all(each & flag.CAPITALS or not each & flag.WORD for each in label or sentence)
        is_title = opens_paragraph and capitals and sentence[-1] & flag.WORD and len(sentence) <= LONGEST_UNKNOWN
        is_labelled = label and (capitals or opens_paragraph or (opens_line and heading.section != "family_history"))
        if opens_line and tokens.form[token] == _HASH and len(sentence) > 1 and sentence[1] & flag.WORD:
            yield Heading(token, token, "hospital_course" if heading.section in _INSTRUCTIONS else OTHER)
            return
        if is_title or is_labelled or (one_paragraph and (opens_paragraph or token in stories)):
            yield Heading(token, token, OTHER)
            return


def _label(sentence: list[int]) -> list[int]:
    """The flags of the few words before a sentence's colon; none if it opens otherwise."""
    colon = next((at for at, flags in enumerate(sentence[: LONGEST_UNKNOWN + 1]) if flags & flag.COLON), 0)
    return sentence[:colon] if sentence[0] & flag.WORD else []
