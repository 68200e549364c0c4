"""A batch of notes as one run of tokens. What a piece of text is gets worked out once, and is then looked up."""

from collections.abc import Sequence
from itertools import chain
from threading import Lock

import numpy as np

from .arrays import Array, appended
from .vocabulary import get_vocabulary
from .words import CLASSES, PIECE, fold, stable_hash, stem

(
    WORD,  # starts with a letter
    NUMBER,
    CAPITAL,  # starts with a capital
    CAPITALS,  # two or more letters, all capitals
    LETTER,  # a single letter
    FUNCTION,
    TITLE,  # a full stop after it ends no sentence
    FOREIGN,
    ABBREVIATION,
    AMBIGUOUS,  # an abbreviation with several senses, or one that is also a plain word
    STOP,
    COMMA,
    COLON,
    BULLET,
    BRACKET,  # a closing one
    OPENING,
    CONJUNCTION,
    AND,
    OR,
    POSSESSIVE,
    SPACE,  # this and the next two: what follows the token
    LINE,
    BLANK,
) = (1 << bit for bit in range(23))
PAUSE = COMMA | COLON | BULLET | OPENING  # Marks that part the phrases of a clause

WORD_SLOTS = 8
MAX_PIECES = 200_000
_MARKS = {
    **dict.fromkeys(".!?;", STOP),
    **dict.fromkeys("-*•#–—·>=▪◦●", BULLET),
    **dict.fromkeys(("and", "&"), CONJUNCTION | AND),
    "or": CONJUNCTION | OR,
    "nor": OR,
    "/": CONJUNCTION,
    "(": OPENING,
    ",": COMMA,
    ":": COLON,
    ")": BRACKET,
}


class Lexicon(dict[str, int]):
    """Numbers each piece, and holds a row of facts for it. It starts afresh when full, so memory stays flat."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._facts = np.zeros((5, 0), np.int64)
        self._words = np.zeros((0, WORD_SLOTS), np.int32)
        self._new: list[tuple[int, ...]] = []

    def __missing__(self, piece: str) -> int:
        self._new.append(describe(piece))
        self[piece] = number = len(self)
        return number

    def look_up(self, pieces: list[str]) -> tuple[Array, Array]:
        with self._lock:
            if len(self) > MAX_PIECES or self._new:  # Rows are left over only if the last call was interrupted.
                self.clear()
                self._new.clear()
            numbers = np.fromiter(map(self.__getitem__, pieces), np.intp, len(pieces))
            if self._new:
                if len(self) > len(self._words):
                    self._facts = np.pad(self._facts, ((0, 0), (0, len(self))))
                    self._words = np.pad(self._words, ((0, len(self)), (0, 0)))
                rows, added = np.array(self._new), slice(len(self) - len(self._new), len(self))
                self._facts[:, added], self._words[added] = rows[:, :5].T, rows[:, 5:]
                self._new.clear()
            return self._facts.take(numbers, axis=1), self._words.take(numbers, axis=0)


def describe(piece: str) -> tuple[int, ...]:
    """Length, the token's length, flags, hashes of its form and stem, then its words as 4 * id + route, or -1."""
    token = piece.rstrip().rstrip("\u200b")
    gap = piece[len(token) :]
    token = token[:-1] if len(token) > 1 and token[-1] in "-\u2010\u2011" else token
    form = fold(token)
    lines = len(f"{gap}.".splitlines()) - 1
    flags = _MARKS.get(form, 0) | SPACE * bool(gap) | LINE * (lines > 0) | BLANK * (lines > 1)
    words = []
    if form[:1].isalnum():
        vocabulary = get_vocabulary()
        senses = vocabulary.senses_of(token)
        ambiguous = len(senses) > 1 or bool(senses and form in CLASSES["plain"])
        words = vocabulary.read(token, form)
        if senses and not ambiguous:
            words = list(dict(reversed(words + vocabulary.expand(senses[0].expansion))).items())
        flags |= (
            (WORD if form[0].isalpha() else NUMBER)
            | CAPITAL * token.lstrip("\ufeff")[:1].isupper()
            | CAPITALS * (len(token) > 1 and token.isupper())
            | LETTER * (len(form) == 1 and form.isalpha())
            | FUNCTION * (form in CLASSES["function"])
            | TITLE * (form in CLASSES["title"] and not token.isupper())
            | FOREIGN * ((form in CLASSES["foreign"] and not token.isupper()) or (len(form) > 1 and form[0] > "\u036f"))
            | POSSESSIVE * token.lower().endswith(("'s", "’s"))
            | ABBREVIATION * bool(senses)
            | AMBIGUOUS * ambiguous
        )
    slots = [4 * word + route for word, route in words[:WORD_SLOTS]]
    slots += [-1] * (WORD_SLOTS - len(slots))
    root = "0" if flags & NUMBER else stem(form)
    return len(piece), len(token), flags, stable_hash(form), stable_hash(root), *slots


_lexicon = Lexicon()


class Tokens:
    """Arrays with an element for each token. `start` and `end` are character offsets in the token's own note."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        pieces = [PIECE.findall(text) for text in texts]
        counts = np.array([len(note) for note in pieces], np.intp)
        self.bounds = appended(0, np.cumsum(counts))
        """Note i has the tokens from bounds[i] up to bounds[i + 1]."""
        self.note = np.repeat(np.arange(len(texts)), counts)
        (length, size, self.flags, self.form, self.stem), self.words = _lexicon.look_up(list(chain(*pieces)))
        self._note_offsets = np.cumsum([0, *map(len, texts)])
        self._offsets = np.cumsum(length) - length
        self.start = self._offsets - self._note_offsets[self.note]
        self.end = self.start + size
        self.opens_note = self.start == 0

    def __len__(self) -> int:
        return len(self.note)

    def has(self, flags: int) -> Array:
        """A mask of the tokens with any of these flags."""
        return self.flags & flags != 0

    def text(self, token: int) -> str:
        return self.texts[self.note.item(token)][self.start[token] : self.end[token]]

    def at(self, notes: Array, characters: Array) -> Array:
        """The first token that starts at or after each character offset."""
        return np.searchsorted(self._offsets, self._note_offsets[notes] + characters)

    def is_english(self) -> Array:
        """For each note: whether it has at least as many English function words as foreign words, or only one."""
        foreign, english = (
            np.bincount(self.note[self.has(flag)], minlength=len(self.texts)) for flag in (FOREIGN, FUNCTION)
        )
        return foreign <= np.maximum(english, 1)
