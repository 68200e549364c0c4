"""The chapter stage: a weighted sum of a note's entities for each chapter."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.tokens import Doc
from spacy.training import Example

from ..icd import Chapter, CodeSystem
from ..ml.bands import Bands, fit_bands
from ..ml.tally import FOLDS
from ..ml.weighting import Counts, Weighting, Weights
from .annotations import span_over
from .component import Reader, Stored, Upstream, answers_of, training_batches
from .entities import HASHED, Entity, EntityFinder
from .expert_terms import read_expert_terms

MOST_NOTES = 10_000  # Frequencies and bands are fitted on the first this many training notes.
FEWEST_POSITIVES = 5  # A chapter with fewer keeps the bands that it had.
INHERITED_NOTES = 100  # An earlier pipeline's frequencies count as at most this many notes.
_ALL = 0  # In the counts, the "chapter" of every note
_ANY = ""  # and the "entity" in every note.

Frequencies = dict[int, Counter[str]]


class WeightTable:
    """Every chapter's weights, looked up by entity."""

    def __init__(self, system: CodeSystem, weights: dict[int, Weights]) -> None:
        self.system, self.weights = system, weights
        self._by_entity: dict[str, dict[int, float]] = defaultdict(dict)
        for number, (listed, _) in weights.items():
            for key, weight in listed.items():
                self._by_entity[key][number] = weight

    def of(self, key: str) -> dict[int, float]:
        if key in self._by_entity:
            return self._by_entity[key]
        number = self.system.chapter_of(key) if _is_code(key) else None
        return {number: self.weights[number].unseen} if number in self.weights else {}


def _is_code(key: str) -> bool:
    return key[:1].isalnum() and key == key.upper()


class ChapterEntityScorer(Stored, Upstream):
    """Sets `doc._.chapters`, `doc._.chapter_sum`, `doc._.chapter_band` and `doc.spans["chapter_entities"]`."""

    def __init__(
        self,
        name: str,
        system: CodeSystem,
        chapters: Sequence[Chapter],
        weighting: Weighting,
        error_rate: float,
        recogniser: str | None,
    ) -> None:
        if not 0 < error_rate < 0.5:
            raise ValueError(f"error_rate is {error_rate}. Set it above 0 and below 0.5")
        self.name, self.system, self.chapters = name, system, chapters
        self.weighting, self.error_rate, self.recogniser = weighting, error_rate, recogniser
        self.set_state({"frequencies": [], "expert": [], "bands": [], "weights": []})

    def get_state(self) -> dict[str, Any]:
        return {
            "frequencies": [(number, dict(counts)) for number, counts in self._frequencies.items()],
            "expert": list(self._expert.items()),
            "bands": [(number, *bands) for number, bands in self._bands.items()],
            "weights": [(number, *weights) for number, weights in self._table.weights.items()],
        }

    def set_state(self, state: dict[str, Any]) -> None:
        self._frequencies: Frequencies = defaultdict(
            Counter, {number: Counter(counts) for number, counts in state["frequencies"]}
        )
        self._set_expert(dict(state["expert"]))
        self._bands = {chapter.number: Bands() for chapter in self.chapters}
        self._bands |= {number: Bands(*bands) for number, *bands in state["bands"] if number in self._bands}
        weights = {number: Weights(*weights) for number, *weights in state["weights"] if number in self._bands}
        self._table = WeightTable(self.system, weights)
        self._fold_tables: list[WeightTable] = []

    def _set_expert(self, expert: dict[int, list[str]]) -> None:
        self._expert = expert
        self._finder = EntityFinder(
            self.system, self.recogniser, sorted({term for terms in expert.values() for term in terms})
        )

    @property
    def bands(self) -> dict[int, dict[str, float]]:
        """For each chapter, on the scale of its sum: `threshold`, `reject_below` and `accept_from`."""
        return {number: dict(zip(Bands._fields[:3], bands, strict=False)) for number, bands in self._bands.items()}

    def entity_weights(self, number: int) -> list[dict[str, Any]]:
        """A chapter's entities, heaviest first, with their document frequencies in its notes and in the rest."""
        inside, outside = self._counts(self._frequencies, number).frequencies()
        listed = self._table.weights[number].listed
        return [
            {
                "name": self._name(key),
                "weight": listed[key],
                "in_chapter": inside.get(key, 0.0),
                "in_rest": outside.get(key, 0.0),
            }
            for key in sorted(listed, key=lambda key: (-listed[key], key))
            if listed[key] > 0
        ]

    def entity_names(self, docs: Sequence[Doc]) -> list[set[str]]:
        """Each note's distinct entities, whatever they weigh: codes, expert terms and hashes."""
        return [{entity.key for entity in entities} for entities in self._finder.find(docs)]

    def _name(self, key: str) -> str:
        return self.system.description(key) if _is_code(key) else key

    def annotate(self, docs: Sequence[Doc]) -> None:
        if not self._table.weights:
            raise ValueError(f"{self.name} has no weights yet. Train it with `spacy train`, or call nlp.initialize")
        for doc, entities in zip(docs, self._finder.find(docs), strict=True):
            self._annotate(doc, entities, self._table)

    def update(self, examples: Iterable[Example], **kwargs: Any) -> None:
        """Learns nothing more, but gives training notes the sums of weights that never saw them."""
        examples = list(examples)
        for example, entities in zip(examples, self._finder.find([each.predicted for each in examples]), strict=True):
            table = self._fold_tables[answers_of(example, self.system).fold] if self._fold_tables else self._table
            self._annotate(example.predicted, entities, table)

    def _annotate(self, doc: Doc, entities: list[Entity], table: WeightTable) -> None:
        listed: dict[int, list[dict[str, Any]]] = {chapter.number: [] for chapter in self.chapters}
        spans = []
        for key, start, end in entities:
            if weights := [(number, weight) for number, weight in table.of(key).items() if weight > 0]:
                span = span_over(doc, start, end, key if _is_code(key) else "DISEASE")
                spans.append(span)
                name = span.text.lower() if key.startswith(HASHED) else self._name(key)
                for number, weight in weights:
                    listed[number].append({"name": name, "weight": weight, "start": start, "end": end})
        chapters: list[dict[str, Any]] = []
        for number, _, _, title in self.chapters:
            total, bands = round(sum([entity["weight"] for entity in listed[number]], 0.0), 9), self._bands[number]
            chapters.append(
                {
                    "number": number,
                    "title": title,
                    "sum": total,
                    "probability": bands.probability(total),
                    "band": bands.band(total),
                    "entities": listed[number],
                }
            )
        likeliest = max(chapters, key=lambda chapter: chapter["probability"])
        doc.spans["chapter_entities"] = spans
        extensions = doc._
        extensions.chapters, extensions.chapter_sum, extensions.chapter_band = (
            chapters,
            likeliest["sum"],
            likeliest["band"],
        )

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        notes: Reader | None = None,
        base: str | None = None,
        expert_terms: str | Path | None = None,
    ) -> None:
        """Counts entities, weighs them, and fits each chapter's bands to the sums of held-out folds.

        `notes` reads the training notes in place of `get_examples`. `base` is a pipeline to start from.
        """
        self.set_state({"frequencies": [], "expert": [], "bands": [], "weights": []})
        if base:
            self.start_from(base)
        if expert_terms:
            self._set_expert(read_expert_terms(Path(expert_terms), self.system, self.chapters))
        share = INHERITED_NOTES / max(self._frequencies[_ALL][_ANY], INHERITED_NOTES)
        inherited = {
            number: {key: count * share for key, count in counts.items()}
            for number, counts in self._frequencies.items()
        }

        seen: list[tuple[set[str], set[int], int]] = []
        for examples in training_batches(self, nlp, partial(notes, nlp) if notes and nlp else get_examples, MOST_NOTES):
            for example, keys in zip(examples, self.entity_names([each.predicted for each in examples]), strict=True):
                answers = answers_of(example, self.system)
                seen.append((keys, {self.system.chapter_of(code) or _ALL for code in answers.codes}, answers.fold))

        def count(left_out: int | None) -> Frequencies:
            frequencies: Frequencies = defaultdict(
                Counter, {number: Counter(counts) for number, counts in inherited.items()}
            )
            for keys, numbers, fold in seen:
                for number in numbers & self._bands.keys() | {_ALL} if fold != left_out else ():
                    frequencies[number].update([_ANY, *sorted(keys)])
            return frequencies

        self._frequencies = count(None)
        self._table, self._fold_tables = (
            self._weigh(self._frequencies),
            [self._weigh(count(fold)) for fold in range(FOLDS)],
        )
        sums = np.zeros((len(self.system.chapters) + 1, len(seen)))
        for note, (keys, _, fold) in enumerate(seen):
            for key in sorted(keys):
                for number, weight in self._fold_tables[fold].of(key).items():
                    sums[number, note] += weight
        for number in self._bands:
            positive = np.array([number in numbers for _, numbers, _ in seen], bool)
            if min(positive.sum(), (~positive).sum()) >= FEWEST_POSITIVES:
                self._bands[number] = fit_bands(sums[number], positive, self.error_rate)

    def _counts(self, frequencies: Frequencies, number: int) -> Counts:
        inside = {key: frequencies[number][key] for key in frequencies[_ALL]}
        outside = {key: count - inside[key] for key, count in frequencies[_ALL].items()}
        expert = self._expert.get(number, [])

        def native(key: str) -> bool:
            return self.system.chapter_of(key) == number if _is_code(key) else key.startswith(HASHED) or key in expert

        return Counts(inside, outside, inside.pop(_ANY, 0), outside.pop(_ANY, 0), native, expert)

    def _weigh(self, frequencies: Frequencies) -> WeightTable:
        return WeightTable(
            self.system, {number: self.weighting(self._counts(frequencies, number)) for number in self._bands}
        )

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, float]:
        tally = PRFScore()
        for example in examples:
            predicted = {
                c["number"] for c in example.predicted._.chapters if c["sum"] >= self._bands[c["number"]].threshold
            }
            gold = {self.system.chapter_of(code) for code in answers_of(example, self.system).codes}
            tally.score_set(predicted, gold & self._bands.keys())
        return {"chapters_p": tally.precision, "chapters_r": tally.recall, "chapters_f": tally.fscore}
