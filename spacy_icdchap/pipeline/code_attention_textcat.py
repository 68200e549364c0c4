"""The code stage: a calibrated probability, and evidence, for each candidate code."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.scorer import PRFScore
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Model, Optimizer

from ..icd import Chapter, CodeSystem
from ..ml.note_attention import add_codes
from ..ml.ranker import Scores, sigmoid
from ..text.arrays import Array
from .code_records import write_codes
from .coding_rules import CodingRules
from .component import (
    Answers,
    Component,
    Reader,
    Stored,
    answers_of,
    training_batches,
)
from .features import N_FEATURES
from .proposer import Proposals, Proposer

PRINCIPAL_WEIGHT = 0.5  # Of the principal diagnosis in the loss


class Prediction(NamedTuple):
    proposals: Proposals
    scores: Scores | None


class CodeAttentionTextcat(Stored, Component, TrainablePipe):  # type: ignore[misc]
    """Sets `doc.cats` and `doc._.codes`."""

    def __init__(
        self,
        nlp: Language,
        name: str,
        model: Model,
        proposer: Proposer,
        threshold: float,
        train_on: str,
        negatives: int | dict[str, int],
    ) -> None:
        if not 0 < threshold < 1:
            raise ValueError(f"threshold is {threshold}. Set it above 0 and below 1")
        if train_on not in ("all", "chapter"):
            raise ValueError(f"train_on is {train_on!r}. Set it to 'all' or 'chapter'")
        self.vocab, self.name, self.model, self.proposer = nlp.vocab, name, model, proposer
        self.system: CodeSystem = proposer.system
        self.chapters: Sequence[Chapter] = proposer.chapters
        self.train_on, self.negatives = train_on, negatives
        self.cfg = {"threshold": threshold}
        self._negative_rates: Array | None = None
        model.set_dim("nI", N_FEATURES)

    @property
    def labels(self) -> tuple[str, ...]:
        """The codes of the training notes. Any other code of the pipeline's chapters can be predicted too."""
        return tuple(self.proposer.labels.trained)

    def get_state(self) -> dict[str, Any]:
        return {"proposer": self.proposer.to_dict(), "model": self.model.to_bytes()}

    def set_state(self, state: dict[str, Any]) -> None:
        self.proposer.from_dict(state["proposer"])
        self.model.from_bytes(state["model"])

    def annotate(self, docs: Sequence[Doc]) -> None:
        self.set_annotations(docs, self.predict(docs))

    def predict(self, docs: Iterable[Doc]) -> Prediction:
        if not self.model.get_ref("first").has_param("W"):
            raise ValueError(f"{self.name} has no weights yet. Train it with `spacy train`, or call nlp.initialize")
        proposals = self.proposer.propose(list(docs))
        return Prediction(proposals, self.model.predict(proposals.inputs) if proposals.inputs else None)

    def set_annotations(self, docs: Iterable[Doc], prediction: Prediction) -> None:
        write_codes(list(docs), *prediction, self.proposer, self.cfg["threshold"])

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """The model's own config sets its dropout."""
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = [example for example in examples if self._trains_on(example)]
        answers = [self._answers(example) for example in examples]
        docs = [example.predicted for example in examples]
        proposals = self.proposer.propose(docs, answers, self._negative_rates)
        if proposals.inputs:
            scores, backprop = self.model.begin_update(proposals.inputs)
            loss, gradient = self.get_loss(examples, Prediction(proposals, scores))
            backprop(gradient)
            losses[self.name] += loss
            if sgd is not None:
                self.finish_update(sgd)
        return losses

    def _trains_on(self, example: Example) -> bool:
        numbers = {chapter.number for chapter in self.chapters}
        return self.train_on == "all" or any(
            self.system.chapter_of(code) in numbers for code in self._answers(example).codes
        )

    def _answers(self, example: Example) -> Answers:
        return answers_of(example, self.system)

    def get_loss(self, examples: Iterable[Example], prediction: Prediction) -> tuple[float, Array]:
        """Cross-entropy of both readings, and of the principal diagnosis among a note's right codes."""
        proposals, scores = prediction
        targets, notes, codes, size = proposals.targets, proposals.notes, proposals.codes, len(list(examples))
        assert scores is not None and targets is not None
        right, counted = targets.right(notes, codes), targets.counted(notes, codes, proposals.sure)
        logits = scores.logits[:, :2].astype(np.float64)
        if self._negative_rates is not None:
            # Sampling raises the odds by a known factor. Taking it out keeps scores calibrated.
            logits -= np.where(proposals.unnamed, np.log(self._negative_rates[codes]), 0)[:, None]
        loss = np.logaddexp(0, np.where(right, -logits[:, 1], logits[:, 1]))[counted].sum()
        principal = targets.principal(notes, codes)
        odds = (
            np.exp(np.clip(scores.logits[:, 2], -30, 30), dtype=np.float64)
            * right
            * np.bincount(notes, principal)[notes]
        )
        d_principal = odds / np.maximum(np.bincount(notes, odds)[notes], 1e-30) - principal
        gradient = np.column_stack(
            [(sigmoid(logits) - right[:, None]) * counted[:, None], PRINCIPAL_WEIGHT * d_principal]
        )
        return float(loss) / size, (gradient / size).astype(np.float32)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        notes: Reader | None = None,
        base: str | None = None,
    ) -> None:
        """Collects the labels, learns terms and their records, and sets up the network.

        `notes` reads the training notes in place of `get_examples`. `base` is a pipeline to start from.
        """
        get_examples = partial(notes, nlp) if notes and nlp else get_examples
        self.proposer.before_rules = nlp is not None and any(isinstance(pipe, CodingRules) for _, pipe in nlp.pipeline)
        self.model.initialize()
        self.proposer.from_dict(None)
        if base:
            self.start_from(base)
        frequencies: Counter[str] = Counter()
        n_notes = 0
        for example in filter(self._trains_on, get_examples()):
            frequencies.update(self._answers(example).codes)
            n_notes += 1

        def batches(limit: int) -> Iterable[tuple[list[Doc], list[Answers]]]:
            for examples in training_batches(self, nlp, lambda: filter(self._trains_on, get_examples()), limit):
                yield [example.predicted for example in examples], [self._answers(example) for example in examples]

        added = self.proposer.learn(frequencies, n_notes, batches)
        add_codes(self.model.get_ref("note"), [0.0] * added)
        self._negative_rates = np.ones(len(self.proposer.labels.names))
        for code in self.proposer.attended:
            kept = self.negatives.get(code, n_notes) if isinstance(self.negatives, dict) else self.negatives
            self._negative_rates[self.proposer.labels.number(code)] = min(kept / max(n_notes - frequencies[code], 1), 1)

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, float]:
        """Of the pipeline's final codes, and the mean average precision of their order."""
        tally, precisions = PRFScore(), []
        for example in examples:
            gold = {code for code in answers_of(example, self.system).codes if self.proposer.wants(code)}
            records = example.predicted._.codes
            tally.score_set({record["code"] for record in records if record["assigned"]}, gold)
            ranks = [rank for rank, record in enumerate(records, 1) if record["code"] in gold]
            precisions += [sum(hits / rank for hits, rank in enumerate(ranks, 1)) / len(gold)] if gold else []
        mean = sum(precisions) / max(len(precisions), 1)
        return {"codes_p": tally.precision, "codes_r": tally.recall, "codes_f": tally.fscore, "codes_map": mean}
