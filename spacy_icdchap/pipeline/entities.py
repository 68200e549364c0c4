"""The entities that may count toward a chapter's sum."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ..icd import CodeSystem
from ..loading import load
from ..text.arrays import Array, rows_of
from ..text.mentions import PAST, assess
from ..text.phrases import PhraseTable
from ..text.reading import Reading
from ..text.words import forms_of, stable_hash, stem
from .annotations import Batch

HASHED = "#"


class Entity(NamedTuple):
    """`key` is a code, an expert term, or the hash of what a recogniser found."""

    key: str
    start: int
    end: int


class EntityFinder:
    def __init__(self, system: CodeSystem, recogniser: str | None, expert: Collection[str]) -> None:
        self.system, self._recogniser_name = system, recogniser
        self._expert = PhraseTable({_stems(term): term for term in expert})
        self._expert_keys = {_stems(term): term for term in expert}

    @cached_property
    def _recogniser(self) -> Language:
        nlp = load(str(self._recogniser_name))
        if not any("DISEASE" in labels for labels in nlp.pipe_labels.values()):
            raise ValueError(f"The recogniser {self._recogniser_name} has no DISEASE entities")
        return nlp

    def find(self, docs: Sequence[Doc]) -> list[list[Entity]]:
        """Each note's distinct entities, where each is first asserted of the patient in a kept section."""
        reading, mentions = Batch.of(docs).read(self.system.name)
        tokens = reading.tokens
        if self._recogniser_name:
            first, last, keys = self._recognised(reading)
            sources = [(first, last, assess(reading, first, last)[1], keys)]
        else:
            rows = mentions.distinct_plain()
            codes = [self.system.codes[code] for code in mentions.code[rows].tolist()]
            sources = [(mentions.first[rows], mentions.last[rows], mentions.assertion[rows], codes)]
        first, end, rows = self._expert.search(tokens.stem, reading.opens_sentence)
        if len(rows):
            sources.append(
                (first, end - 1, assess(reading, first, end - 1)[1], [self._expert.values[row] for row in rows])
            )
        found: list[dict[str, Entity]] = [{} for _ in docs]
        for first, last, assertion, keys in sources:
            rows = np.flatnonzero((assertion <= PAST) & reading.kept[first] & reading.readable[first])
            spans = rows_of(rows, tokens.note[first[rows]], tokens.start[first[rows]], tokens.end[last[rows]])
            for row, note, start, stop in spans:
                if keys[row] not in found[note]:
                    found[note][keys[row]] = Entity(keys[row], start, stop)
        return [list(entities.values()) for entities in found]

    def _recognised(self, reading: Reading) -> tuple[Array, Array, list[str]]:
        spans, keys = [], []
        with self._recogniser.memory_zone():
            for note, doc in enumerate(self._recogniser.pipe(reading.tokens.texts, batch_size=16)):
                for entity in doc.ents:
                    if entity.label_ == "DISEASE" and (stems := _stems(entity.text)):
                        spans.append((note, entity.start_char, entity.end_char))
                        keys.append(self._expert_keys.get(stems) or f"{HASHED}{stable_hash(' '.join(stems)):016x}")
        notes, starts, ends = np.array(spans, np.intp).reshape(-1, 3).T
        return reading.tokens.at(notes, starts + 1) - 1, reading.tokens.at(notes, ends) - 1, keys


def _stems(phrase: str) -> tuple[str, ...]:
    return tuple(map(stem, forms_of(phrase)))
