"""Lines up a Spanish clinical text with its English translation, which has a sentence a line.

Clinical words and numbers are spelt much alike in the two languages, so shared letter trigrams are enough.
"""

import re
import unicodedata

import numpy

Span = tuple[int, int]

_SENTENCE = re.compile(r"\S.*?(?:[.?!](?=\s+[^\sa-záéíóúñ])|$)", re.MULTILINE)
_LINE = re.compile(r"\S(?:.*\S)?")
_WORD = re.compile(r"\w+")
_LEAST_LIKENESS = 0.15
_COGNATE = 0.3
_LONGEST_RUN = 4


def _trigrams(text: str) -> set[str]:
    plain = unicodedata.normalize("NFKD", text.lower()).encode("ascii", "ignore").decode()
    plain = plain.replace("ph", "f").replace("th", "t").replace("y", "i")
    return {plain[at : at + 3] for at in range(len(plain) - 2)}


class Alignment:
    def __init__(self, spanish: str, english: str) -> None:
        self._spanish, self._english = spanish, english
        self._sentences = [match.span() for match in _SENTENCE.finditer(spanish)]
        self._lines = [match.span() for match in _LINE.finditer(english)]
        self._line_grams = [_trigrams(english[start:end]) for start, end in self._lines]
        sentence_grams = [_trigrams(spanish[start:end]) for start, end in self._sentences]
        likeness = numpy.zeros((len(self._sentences), len(self._lines)))
        for row, grams in enumerate(sentence_grams):
            likeness[row] = [_likeness(grams, line) for line in self._line_grams]
        self._pairs = [pair for pair in _best_path(likeness - _LEAST_LIKENESS) if likeness[pair] >= _LEAST_LIKENESS]

    def english_line(self, start: int, end: int) -> Span | None:
        """The line that translates a Spanish span; None where no line is enough like its sentence."""
        lines = [line for row, line in self._pairs if self._sentences[row][0] <= start < self._sentences[row][1]]
        phrase, around = _trigrams(self._spanish[start:end]), _trigrams(self._spanish[max(start - 30, 0) : end + 30])
        best = max(
            lines, key=lambda at: sum(len(self._line_grams[at] & grams) for grams in (phrase, around)), default=None
        )
        return None if best is None else self._lines[best]

    def english_words(self, line: Span, phrase: str) -> Span:
        """The few words of a line that are spelt most like a Spanish phrase; the whole line if none come close."""
        wanted, words = _trigrams(phrase), [match.span() for match in _WORD.finditer(self._english, *line)]
        runs = [(start, end) for at, (start, _) in enumerate(words) for _, end in words[at : at + _LONGEST_RUN]]
        likeness = {run: _likeness(wanted, _trigrams(self._english[slice(*run)])) for run in runs}
        best = max(runs, key=likeness.__getitem__, default=line)
        return best if likeness.get(best, 0) >= _COGNATE else line


def _likeness(one: set[str], other: set[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) + 1)


def _best_path(gains: numpy.ndarray) -> list[tuple[int, int]]:
    """The path of greatest gain from corner to corner that never turns back (dynamic time warping)."""
    totals = numpy.full((gains.shape[0] + 1, gains.shape[1] + 1), -numpy.inf)
    totals[0, 0] = 0
    for row, line in numpy.ndindex(gains.shape):
        totals[row + 1, line + 1] = gains[row, line] + max(
            totals[row, line], totals[row, line + 1], totals[row + 1, line]
        )
    path = []
    row, line = gains.shape
    while row and line:
        path.append((row - 1, line - 1))
        row, line = max((row - 1, line - 1), (row - 1, line), (row, line - 1), key=totals.__getitem__)
    return path
