"""Keeps the words of notes out of saved pipelines. spaCy would write every token that it has seen."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.strings import StringStore


class Discreet(Language):
    """Saves no string but its components' labels."""

    def _strings(self) -> StringStore:
        return StringStore([label for labels in self.pipe_labels.values() for label in labels])

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        exclude = [*exclude, "strings"]
        super().to_disk(path, exclude=exclude)
        if "vocab" not in exclude:
            srsly.write_json(Path(path, "vocab", "strings.json"), sorted(self._strings()))

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return super().to_bytes(exclude=[*exclude, "strings"])

    def __reduce__(self) -> tuple[Any, ...]:
        """For other processes, which cannot import a class that was made at run time."""
        return _new, (type(self).__bases__[-1],), vars(self)


@cache
def _discreet(language: type) -> type[Language]:
    """The pipeline's own class, which may be a user's, with Discreet's methods in front."""
    return type(language.__name__, (Discreet, language), {})


def _new(language: type) -> Language:
    return object.__new__(_discreet(language))


def make_discreet(nlp: Language) -> None:
    """Each factory calls this, so that a pipeline is safe however it was put together."""
    if nlp.lang != "en":
        raise ValueError(f"spacy-icdchap reads English only, and this pipeline's language is {nlp.lang!r}")
    if not isinstance(nlp, Discreet):
        language: type = type(nlp)
        nlp.__class__ = _discreet(language)
