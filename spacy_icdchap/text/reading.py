"""A batch of notes with its sections, cues and words."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from . import tokens as flag
from .arrays import Array, appended, shifted
from .assertion import Cues
from .phrases import PhraseTable
from .sections import OTHER, SECTIONS
from .sentences import Breaks
from .terms import Words
from .tokens import WORD_SLOTS, Tokens
from .vocabulary import Route, Word, get_vocabulary
from .words import CLASSES, fold, stable_hash, stem, synonyms

CONTEXT = 10  # The tokens on each side that choose an abbreviation's sense.
_NUMBERED = {"stage": ("ckd",), "type": ("dm", "diabetes", "mellitus")}  # A bare number after these is a stage or type.


class Section(NamedTuple):
    """Character offsets: the heading runs from `start` up to `body`, the section up to the next one."""

    note: int
    start: int
    body: int
    name: str
    kept: bool


class LongForm(NamedTuple):
    """An abbreviation that the note itself spells out."""

    note: int
    start: int
    text: str


class Reading:
    def __init__(
        self, tokens: Tokens, breaks: Breaks, sections: Sequence[Section], long_forms: Sequence[LongForm] = ()
    ) -> None:
        """Every note needs a section that starts at 0."""
        self.tokens, self.breaks, self._long_forms = tokens, breaks, long_forms
        notes, starts, bodies = np.array([section[:3] for section in sections], np.intp).reshape(-1, 3).T
        first, body = tokens.at(notes, starts), tokens.at(notes, bodies)
        sizes = np.diff(first, append=len(tokens))
        names = [SECTIONS.index(section.name if section.name in SECTIONS else OTHER) for section in sections]
        self.section = np.repeat(np.array(names, np.intp), sizes)
        """Each token's section, as an index into SECTIONS."""
        self.section_body = np.repeat(body, sizes)
        self.kept = np.repeat(np.array([section.kept for section in sections], bool), sizes)
        self.in_heading = np.arange(len(tokens)) < self.section_body
        self.opens_sentence = breaks.sentence.copy()
        edges = np.concatenate([first, body])
        self.opens_sentence[edges[edges < len(tokens)]] = True
        self.sentence = np.cumsum(self.opens_sentence) - 1

    @cached_property
    def cues(self) -> Cues:
        return Cues(self.tokens, self.opens_sentence | self.breaks.doubtful)

    @cached_property
    def in_body(self) -> Array:
        """The tokens of English notes, outside headings."""
        return self.tokens.is_english()[self.tokens.note] & ~self.in_heading

    @cached_property
    def readable(self) -> Array:
        """The tokens that may name a condition by themselves."""
        return self.in_body & ~self.cues.masked

    @cached_property
    def in_family_history(self) -> Array:
        """A family history ends with its paragraph, and does not hold what is said of the patient."""
        inside = self.section == SECTIONS.index("family_history")
        if inside.any():
            paragraph = np.cumsum(shifted(self.tokens.has(flag.BLANK)))
            of_patient = np.zeros(len(inside), bool)
            of_patient[self.sentence[np.isin(self.tokens.form, [stable_hash("patient"), stable_hash("pt")])]] = True
            inside &= (paragraph == paragraph.take(self.section_body, mode="clip")) & ~of_patient[self.sentence]
        return inside

    @cached_property
    def words(self) -> Words:
        slots = self.tokens.words.copy()
        for token, words in self._chosen_senses():
            slots[token] = ([4 * word + route for word, route in words] + [-1] * WORD_SLOTS)[:WORD_SLOTS]
        allergens = (self.section == SECTIONS.index("allergies")) & (slots[:, 0] >= 0)
        slots[allergens, -1] = 4 * get_vocabulary().ids[stem("allergy")] + Route.IMPLIED
        table, phrase_words = _phrase_words()
        start, end, rows = table.search(self.tokens.form, self.opens_sentence)
        cells, phrase_cells = np.flatnonzero(slots >= 0), np.flatnonzero(phrase_words[rows] >= 0)
        phrase = phrase_cells // WORD_SLOTS
        first, last = appended(cells // WORD_SLOTS, start[phrase]), appended(cells // WORD_SLOTS, end[phrase] - 1)
        packed = appended(slots.ravel()[cells], phrase_words[rows].ravel()[phrase_cells])
        order = np.argsort(first, kind="stable")
        order = order[self.in_body[first[order]]]
        first, packed = first[order], packed[order].astype(np.intp)
        return Words(word=packed >> 2, route=packed & 3, first=first, last=last[order], sentence=self.sentence[first])

    def _chosen_senses(self) -> list[tuple[int, list[Word]]]:
        """The words of each abbreviation that depends on its context, or that the note spells out."""
        tokens, vocabulary, chosen = self.tokens, get_vocabulary(), []
        shouted = tokens.has(flag.CAPITALS) & ~tokens.has(flag.ABBREVIATION)
        in_capitals = (shifted(shouted) & ~self.opens_sentence) | shifted(shouted & ~self.opens_sentence, -1)
        for token in np.flatnonzero(tokens.has(flag.AMBIGUOUS) & ~self.in_heading).tolist():
            text, note = tokens.text(token), int(tokens.note[token])
            if not (in_capitals[token] and fold(text) in CLASSES["plain"]):
                low, high = max(token - CONTEXT, tokens.bounds[note]), min(token + CONTEXT + 1, tokens.bounds[note + 1])
                chosen.append((token, _choose_sense(text, tokens.form[low:high].tolist(), token - low)))
        for note, start, text in self._long_forms:
            chosen.append((int(tokens.at(np.array(note), np.array(start))), vocabulary.expand(text)))
        return chosen


@cache
def _senses(abbreviation: str) -> list[tuple[frozenset[int], list[Word]]]:
    vocabulary = get_vocabulary()
    senses = vocabulary.senses_of(abbreviation)
    return [
        (frozenset(stable_hash(fold(word)) for word in context), vocabulary.expand(text)) for text, context in senses
    ]


def _choose_sense(abbreviation: str, near: list[int], at: int) -> list[Word]:
    """The sense with most context words nearby, close ones counting for more; the usual sense in a tie."""

    def support(sense: tuple[frozenset[int], list[Word]]) -> float:
        return sum(1 + 2 / abs(place - at) for place, form in enumerate(near) if form in sense[0] and place != at)

    return max(_senses(abbreviation), key=support)[1]


@cache
def _phrase_words() -> tuple[PhraseTable[list[Word]], Array]:
    """Runs of tokens that also count as other words: "great toe", "type 2", "n/v", "CKD 4"."""
    vocabulary = get_vocabulary()
    phrases = {forms: vocabulary.expand(text) for forms, text in vocabulary.phrase_abbreviations().items()}
    for forms, word in synonyms().items():
        if len(forms) > 1:
            phrases[forms] = vocabulary.expand(word, Route.WRITTEN)
            for condition in _NUMBERED.get(forms[0], ()):
                phrases[condition, forms[1]] = phrases[forms]
    slots = np.full((len(phrases), WORD_SLOTS), -1, np.int32)
    for row, words in enumerate(phrases.values()):
        slots[row, : len(words)] = [4 * word + route for word, route in words[:WORD_SLOTS]]
    return PhraseTable(phrases), slots
