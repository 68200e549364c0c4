"""A quick tokenizer. The components work on characters, so any other tokenizer gives the same codes."""

import re
from collections.abc import Callable

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import DummyTokenizer
from spacy.vocab import Vocab

from .annotations import remember_text

_TOKEN = re.compile(r"(\w+(?:[.'’](?<=\d\.)\d+|['’]\w+)?|\S|\s+)( ?)")
_SURROGATE = re.compile("[\ud800-\udfff]")


class NoteTokenizer(DummyTokenizer):
    """Words, decimal numbers, single marks, and white space other than one space."""

    def __init__(self, vocab: Vocab) -> None:
        self.vocab = vocab

    def __call__(self, text: str) -> Doc:
        if not text.isascii():  # spaCy cannot store half a surrogate pair. One character in its place keeps offsets.
            text = _SURROGATE.sub("\ufffd", text)
        parts = _TOKEN.split(text)
        doc = Doc(self.vocab, words=parts[1::3], spaces=list(map(bool, parts[2::3])))
        remember_text(doc, text)
        return doc


def build_note_tokenizer_v1() -> Callable[[Language], NoteTokenizer]:
    return _make_tokenizer


def _make_tokenizer(nlp: Language) -> NoteTokenizer:
    return NoteTokenizer(nlp.vocab)
