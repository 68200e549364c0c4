"""What the code model should say of training notes. Where coding rules follow it, that is not quite their labels."""

from collections.abc import Sequence

import numpy as np

from ..icd.rules import get_rules
from ..text.arrays import Array, rows_of
from ..text.mentions import Mentions
from ..text.reading import Reading
from .component import Answers
from .labels import Labels
from .precedence import is_more_specific


class Targets:
    """With `before_rules`, the model finds the parts of a combination code, and the rules make the code of them."""

    def __init__(
        self, labels: Labels, reading: Reading, mentions: Mentions, answers: Sequence[Answers], before_rules: bool
    ) -> None:
        self._labels, self._answers, self._before_rules = labels, answers, before_rules
        self._rules, stated = get_rules(labels.system.name), mentions.take(mentions.stated)
        self._stated: list[set[str]] = [set() for _ in answers]
        for note, code in rows_of(reading.tokens.note[stated.first], stated.code):
            self._stated[note].add(labels.names[code])
        self._combined: list[set[str]] = [set() for _ in answers]
        self._wanted = [set(each.codes) for each in answers]
        for note, each in enumerate(answers if before_rules else ()):
            for code in each.codes:
                if (parts := self._rules.replaced_by(code, {*self._stated[note], *each.codes})) is not None:
                    self._combined[note].add(code)
                    self._wanted[note].update(self._stated[note].intersection(parts))

    def is_combined(self, note: int, code: str) -> bool:
        """Whether the rules make this label out of other codes, so that it needs no term."""
        return code in self._combined[note]

    def right(self, notes: Array, codes: Array) -> Array:
        return self._among(self._wanted, notes, codes)

    def principal(self, notes: Array, codes: Array) -> Array:
        return self._among([{each.principal} if each.principal else set() for each in self._answers], notes, codes)

    def _among(self, chosen: Sequence[set[str]], notes: Array, codes: Array) -> Array:
        pairs = ((note, self._labels.number(code)) for note, each in enumerate(chosen) for code in each)
        return np.isin(notes << 20 | codes, [note << 20 | number for note, number in pairs if number is not None])

    def counted(self, notes: Array, codes: Array, sure: Array) -> Array:
        """The candidates that teach the model: all but those that the rules would settle whatever their score."""
        right = self.right(notes, codes)
        counted = np.ones(len(codes), bool)
        rows = np.flatnonzero((sure | right) & self._before_rules)
        for row, note, number, is_right in rows_of(rows, notes[rows], codes[rows], right[rows]):
            code = self._labels.names[number]
            made = self.is_combined(note, code) and code not in self._stated[note]
            counted[row] = not (made if is_right else self._is_overruled(note, code))
        return counted

    def _is_overruled(self, note: int, code: str) -> bool:
        named = self._stated[note] | self._combined[note]
        return any(
            self._rules.explains(label, code) or label in named and is_more_specific(self._labels.system, label, code)
            for label in self._answers[note].codes
        )
