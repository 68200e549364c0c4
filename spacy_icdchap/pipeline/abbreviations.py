"""Resolves a note's own abbreviations with scispaCy's detector."""

from collections.abc import Sequence

from spacy.language import Language
from spacy.tokens import Doc

from .component import Upstream

# scispaCy 0.6.2 asks for Python 3.12 or older and NumPy 1. Its detector needs neither.
INSTALL = "pip install --no-deps --ignore-requires-python scispacy==0.6.2"


class NoteAbbreviations(Upstream):
    """Sets `doc._.long_forms`. After "aplastic anemia (AA)", each "AA" is read as its long form."""

    def __init__(self, nlp: Language, name: str) -> None:
        try:
            from scispacy.abbreviation import AbbreviationDetector
        except ImportError:
            raise ImportError(f"{name} needs scispaCy: {INSTALL}") from None
        self.name = name
        self._detector = AbbreviationDetector(nlp, name)

    def annotate(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            shorts = sorted(self._detector(doc)._.abbreviations, key=lambda short: short.start_char)
            doc._.long_forms = [{"start": s.start_char, "end": s.end_char, "text": s._.long_form.text} for s in shorts]
            # The detector leaves Spans in extensions, which no Doc could be saved with.
            for key in [key for key in doc.user_data if key[:2] in (("._.", "abbreviations"), ("._.", "long_form"))]:
                del doc.user_data[key]
