"""Keeps the words of notes out of saved pipelines. spaCy would write every token that it has seen."""

from collections.abc import Iterable
from pathlib import Path

import srsly
from spacy.lang.en import English
from spacy.language import Language
from spacy.strings import StringStore


class DiscreetEnglish(English):
    """Saves no string but its components' labels."""

    def _strings(self) -> StringStore:
        return StringStore([label for labels in self.pipe_labels.values() for label in labels])

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        super().to_disk(path, exclude=[*exclude, "strings"])
        if "vocab" not in exclude:
            srsly.write_json(Path(path, "vocab", "strings.json"), sorted(self._strings()))

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return super().to_bytes(exclude=[*exclude, "strings"])


def make_discreet(nlp: Language) -> None:
    """Each factory calls this, so that a pipeline is safe however it was put together."""
    if nlp.lang != "en":
        raise ValueError(f"spacy-icdchap reads English only, and this pipeline's language is {nlp.lang!r}")
    nlp.__class__ = DiscreetEnglish
