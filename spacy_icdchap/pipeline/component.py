"""What the components have in common: batching, stored state, and the reading of training notes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import srsly
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..icd import PROCEDURE_PREFIX, CodeSystem
from ..loading import load
from ..ml.tally import FOLDS
from ..text.arrays import Array
from ..text.words import stable_hash

FORMAT = 1
BATCH_TOKENS = 25_000  # A batch closes at this size: larger arrays fall out of the processor's cache.
Reader = Callable[[Language], Iterable[Example]]


def in_batches(items: Iterable[Any], size: int = 256) -> Iterator[list[Any]]:
    """Docs or Examples. Every component cuts at the same places, so they can share a reading."""
    batch, tokens = [], 0
    for item in items:
        batch.append(item)
        tokens += len(item)
        if len(batch) >= size or tokens >= BATCH_TOKENS:
            yield batch
            batch, tokens = [], 0
    if batch:
        yield batch


class Component:
    """Annotates batches of Docs. A single Doc is a batch of one."""

    name: str

    def annotate(self, docs: Sequence[Doc]) -> None:
        raise NotImplementedError

    def __call__(self, doc: Doc) -> Doc:
        self.annotate([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 256) -> Iterator[Doc]:
        for docs in in_batches(stream, batch_size):
            self.annotate(docs)
            yield from docs


class Upstream(Component):
    """A component whose annotations the code model needs while it trains."""

    def update(self, examples: Iterable[Example], **kwargs: Any) -> None:
        self.annotate([example.predicted for example in examples])


class Stored:
    """Saves `get_state()` as one msgpack file, with its format version and the release of the tables."""

    name: str
    system: CodeSystem

    def get_state(self) -> dict[str, Any]:
        raise NotImplementedError

    def set_state(self, state: dict[str, Any]) -> None:
        raise NotImplementedError

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.msgpack_dumps(
            {"format": FORMAT, "system": self.system.name, "tables": self.system.release} | self.get_state()
        )

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        state = srsly.msgpack_loads(data)
        if state["format"] > FORMAT:
            raise ValueError(
                f"{self.name} was saved in format {state['format']}; this version reads {FORMAT}. Upgrade spacy-icdchap"
            )
        if state["system"] != self.system.name:
            raise ValueError(
                f"{self.name} is set to {self.system.name}, and cannot take what was learned for {state['system']}"
            )
        self.set_state(state)
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(parents=True, exist_ok=True)
        Path(path, "state.msgpack").write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self.from_bytes(Path(path, "state.msgpack").read_bytes())

    def start_from(self, base: str) -> None:
        """Takes what this component learned in another pipeline."""
        others: list[Any] = [pipe for _, pipe in load(base).components if type(pipe) is type(self)]
        if not others:
            raise ValueError(f"The pipeline {base} has no {self.name} to start from")
        self.from_bytes(others[0].to_bytes())


class Answers(NamedTuple):
    """A training note's labels. Codes that are absent mean "no"."""

    codes: list[str]
    principal: str | None
    evidence: dict[str, Sequence[Sequence[int]]]
    fold: int


def answers_of(example: Example, system: CodeSystem) -> Answers:
    facts = example.reference.user_data.get("icdchap", {})
    labels = [label for label, value in example.reference.cats.items() if value >= 0.5]
    codes = [label if label.startswith(PROCEDURE_PREFIX) else system.normalise(label) for label in labels]
    patient = facts.get("patient") or facts.get("id") or example.reference.text
    return Answers(codes, facts.get("principal"), facts.get("evidence", {}), stable_hash(str(patient)) % FOLDS)


def folds_of(answers: Sequence[Answers]) -> Array:
    return np.array([each.fold for each in answers], np.intp)


def training_batches(
    component: Component, nlp: Language | None, get_examples: Callable[[], Iterable[Example]], limit: int
) -> Iterator[list[Example]]:
    """The first `limit` training notes, annotated by the components before this one."""
    pipes = [pipe for _, pipe in nlp.pipeline] if nlp else []
    upstream = [
        pipe for pipe in pipes[: pipes.index(component) if component in pipes else 0] if isinstance(pipe, Upstream)
    ]
    for examples in in_batches(islice(get_examples(), limit)):
        for pipe in upstream:
            pipe.update(examples)
        yield examples
