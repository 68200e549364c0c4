"""Fits a pipeline's own config to a corpus: where to start, how long to train, and whether to stream."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path
from typing import Any

from spacy.util import load_config, registry
from thinc.api import Config

from ..data.corpus import is_corpus, list_shards, note_lengths, read_corpus
from ..icd import get_system
from ..loading import locate

FEWEST_EPOCHS, MOST_EPOCHS = 3, 20
CHECKPOINTS = 8
STREAM_ABOVE = 2_000_000  # Tokens. As Examples, these take about half a gigabyte.
VALID_TOKENS = 1_000_000  # spaCy holds the valid notes in memory, and codes them at every checkpoint.


@dataclass(frozen=True)
class TrainingOptions:
    """`base` is the pipeline to start from; by default the shipped one of the corpus's code system.

    `config` is a file to use in place of the base's config, and `overrides` changes its settings by dotted name.
    """

    base: str | Path | None = None
    from_scratch: bool = False
    chapters: tuple[int, ...] = ()
    epochs: int | None = None
    seed: int = 0
    config: Path | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    progress: bool = False


def training_config(corpus: Path, options: TrainingOptions) -> Config:
    if not is_corpus(corpus):
        raise ValueError(f"{corpus} is not a corpus: a folder with train/ in it. Make one with `icdchap convert`")
    lengths = note_lengths(corpus / "train")
    if not lengths:
        raise ValueError(f"The corpus {corpus} has no training notes")
    system = get_system(next(read_corpus(corpus / "train")).system)
    base = options.base or system.name
    source = options.config or locate(base) / "config.cfg"
    own = load_config(source, interpolate=False)
    if "icd" not in own:
        raise ValueError(f"{source} has no [icd] section, so it is not the config of a spacy-icdchap pipeline")
    if (
        not options.from_scratch
        and (theirs := load_config(locate(base) / "config.cfg").get("icd", {}).get("system")) != system.name
    ):
        raise ValueError(f"The notes are labelled in {system.name}, and {base} codes {theirs}. Choose another --base")
    valid = corpus / ("valid" if list_shards(corpus / "valid") else "train")
    valid_lengths = note_lengths(valid)
    settings: dict[str, Any] = {
        "paths.train": str(corpus / "train"),
        "paths.dev": str(valid),
        "paths.base": None if options.from_scratch else str(base),
        "icd.system": system.name,
        "system.seed": options.seed,
        "corpora.train.shuffle": True,
        "corpora.dev.limit": ceil(VALID_TOKENS * len(valid_lengths) / max(sum(valid_lengths), VALID_TOKENS)),
        "training.max_epochs": -1 if sum(lengths) > STREAM_ABOVE else 0,
    }
    if options.config is None:
        # The base already holds its expert terms, and their file was on the machine that trained it.
        settings["paths.expert_terms"] = None
    if options.chapters:
        settings["icd.chapters"] = [chapter.number for chapter in system.select_chapters(list(options.chapters))]
    chosen = load_config(source, overrides=settings | dict(options.overrides), interpolate=True)["training"]
    steps = _steps(chosen, lengths, options.epochs)
    # spaCy keeps only the steps that it evaluates, so the last one must be among them.
    every = ceil(steps / CHECKPOINTS)
    settings |= {"training.eval_frequency": every, "training.max_steps": every * ceil(steps / every)}
    return load_config(source, overrides=settings | dict(options.overrides), interpolate=False)


def _steps(training: Mapping[str, Any], lengths: list[int], epochs: int | None) -> int:
    """The config's own number of steps, unless that is too few or too many passes over these notes."""
    if epochs is not None and epochs < 1:
        raise ValueError(f"epochs is {epochs}. Give 1 or more")
    batcher = registry.resolve({"batcher": training["batcher"]})["batcher"]
    epoch = sum(1 for _ in batcher(map(range, lengths)))
    return epochs * epoch if epochs else min(max(training["max_steps"], FEWEST_EPOCHS * epoch), MOST_EPOCHS * epoch)
