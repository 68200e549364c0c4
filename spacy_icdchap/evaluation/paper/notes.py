"""Reads a corpus both ways, and keeps only what the tables need: entities and word hashes."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ...data.corpus import SPLITS, LabelledNote, list_shards, read_corpus
from ...icd import Chapter, CodeSystem
from ...loading import load
from ...ml.weighting import paper_weights
from ...pipeline.entities import EntityFinder
from ...pipeline.expert_terms import read_expert_terms
from ...pipeline.mention_finder import MentionFinder
from ...pipeline.section_extractor import PAPER, SectionExtractor
from ...pipeline.tokenizer import NoteTokenizer
from ...text.tokens import Tokens
from ..metrics import Array
from .settings import Settings

BATCH_NOTES = 32
_NOT_LETTERS = re.compile(r"[^a-z\n]+")


@dataclass(frozen=True)
class PaperNote:
    """`codes` are those in the chapter. `keys` has the word hashes of the "full" note and of the "short" summary."""

    split: str
    codes: Sequence[str]
    entities: Sequence[str]
    keys: dict[str, Array]


def clean(text: str) -> str:
    """The paper's cleaning: lower case, and no digits or symbols."""
    return _NOT_LETTERS.sub(" ", text.lower())


class NoteReader:
    def __init__(self, system: CodeSystem, chapter: Chapter, settings: Settings) -> None:
        self.system, self.chapter, self.settings = system, chapter, settings
        recogniser = settings["weights"]["recogniser"]
        self.expert = read_expert_terms(Path(settings["weights"]["expert_terms"]), system, [chapter])[chapter.number]
        self._recogniser = load(recogniser) if recogniser else None
        self._finder = EntityFinder(system, recogniser, self.expert)
        self._mentions = MentionFinder("mention_finder", system)
        self._sections = {keep: SectionExtractor("section_extractor", keep, {}) for keep in ("paper", "default")}
        self._longest = max(
            spec["tokens"] for kind in ("chapter", "code") for spec in settings[f"{kind}_networks"].values()
        )

    def weigh(self, in_chapter: dict[str, float], in_rest: dict[str, float], stage: str) -> dict[str, float]:
        if stage != "influenced" and self._recogniser is None:
            # The matcher's entities are codes. Expert terms join them at the last stage only.
            in_chapter = {name: share for name, share in in_chapter.items() if name not in self.expert}
        return paper_weights(in_chapter, in_rest, stage, self.settings["weights"]["top"], self.expert)

    def read(self, corpus: Path, progress: Callable[[str], None]) -> tuple[list[PaperNote], list[PaperNote]]:
        """The notes as published, and our way."""
        published: list[PaperNote] = []
        ours: list[PaperNote] = []
        for split in filter(lambda split: list_shards(corpus / split), SPLITS):
            progress(f"Reading the {split} split")
            for notes in batched(read_corpus(corpus / split), BATCH_NOTES, strict=False):
                full = [note.text for note in notes]
                docs = _tokenise(full)
                self._sections["paper"].annotate(docs)
                short = [doc._.short_summary for doc in docs]
                kept = [at for at, doc in enumerate(docs) if self._passes_filter(doc)]
                self._sections["default"].annotate(docs)
                names = [[entity.key for entity in entities] for entities in self._finder.find(docs)]
                ours += self._notes(split, notes, names, full, short)
                if kept:
                    full, short = ([clean(texts[at]) for at in kept] for texts in (full, short))
                    published += self._notes(split, [notes[at] for at in kept], self._every_entity(short), full, short)
        return published, ours

    def _passes_filter(self, doc: Doc) -> bool:
        found = {section.label_ for section in doc.spans["sections"]}
        return found.issuperset(PAPER) or not self.settings["published"]["require_sections"]

    def _every_entity(self, texts: Sequence[str]) -> list[list[str]]:
        """As published, a mention counts even if it is negated."""
        if self._recogniser is None:
            docs = _tokenise(texts)
            self._mentions.annotate(docs)
            found = [[mention["code"] for mention in doc._.mentions] for doc in docs]
        else:
            with self._recogniser.memory_zone():
                recognised = self._recogniser.pipe(texts)
                found = [[" ".join(e.text.split()) for e in doc.ents if e.label_ == "DISEASE"] for doc in recognised]
        for names, text in zip(found, texts, strict=True):
            words = _spaced(text)
            names += [term for term in self.expert if _spaced(clean(term)) in words]
        return found

    def _notes(
        self,
        split: str,
        notes: Sequence[LabelledNote],
        entities: Sequence[Iterable[str]],
        full: Sequence[str],
        short: Sequence[str],
    ) -> list[PaperNote]:
        return [
            PaperNote(
                split,
                [code for code in note.codes if self.system.chapter_of(code) == self.chapter.number],
                sorted(map(sys.intern, set(names))),
                dict(zip(("full", "short"), keys, strict=True)),
            )
            for note, names, *keys in zip(notes, entities, self._keys(full), self._keys(short), strict=True)
        ]

    def _keys(self, texts: Sequence[str]) -> list[Array]:
        tokens = Tokens(texts)
        return [forms[: self._longest].astype("uint32") for forms in numpy.split(tokens.form, tokens.bounds[1:-1])]


def _tokenise(texts: Sequence[str]) -> list[Doc]:
    """A new vocabulary for each batch keeps memory flat."""
    return list(map(NoteTokenizer(Vocab()), texts))


def _spaced(text: str) -> str:
    return f" {' '.join(text.split())} "
